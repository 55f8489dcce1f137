//! Files that are read in batches, or many at once, give what one table in memory gives.

use crate::support::*;
use serde_json::Value;
use std::fmt::Write;
use std::process::Stdio;

/// Too little for the tables here to be held, and enough for their fits.
const TIGHT: &str = "--memory-limit 8MB";

const HEADER: &str = "id,a,b,town,shop,w,y\n";

/// Rows of [`HEADER`], of which a tenth are copies. They fill several batches.
fn rows(count: usize) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut row = |id: usize| {
        let (a, b, town) = (random.f64() * 10.0, 1e6 + random.f64(), random.usize(..3));
        let y = 2.0 * a + 0.1 * a * a - b + town as f64 + a * random.f64();
        let (shop, weight) = (random.usize(..40), random.usize(..4));
        format!("{id},{a},{b},{},shop {shop},{weight},{y}\n", ["Ely", "Wells", "Bath"][town])
    };
    let mut rows: Vec<String> = (0..count - count / 10).map(&mut row).collect();
    rows.extend_from_within(..count / 10);
    rows
}

/// Asserts that two summaries agree, their numbers to `tolerance`.
#[track_caller]
fn assert_alike(found: &Value, wanted: &Value, tolerance: f64) {
    match (found, wanted) {
        (Value::Number(a), Value::Number(b)) => {
            let (a, b) = (a.as_f64().unwrap(), b.as_f64().unwrap());
            assert!((a - b).abs() <= tolerance * b.abs().max(1e-3), "{a} against {b}");
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).for_each(|(a, b)| assert_alike(a, b, tolerance));
        }
        (Value::Object(a), Value::Object(b)) if a.len() == b.len() => {
            b.iter().for_each(|(key, b)| assert_alike(&found[key], b, tolerance));
        }
        _ => assert_eq!(found, wanted),
    }
}

#[test]
fn a_streamed_fit_reports_what_one_in_memory_does() {
    let folder = Folder::new();
    // The last row brings a new level and the first missing cell.
    folder.write(
        "t.csv",
        [HEADER, &rows(56_000).concat(), "7,,1000000.5,York,shop 1,1,-999990\n"].concat(),
    );
    for (flags, tolerance) in [
        ("-m linear --ignore shop", 1e-8),
        ("-m linear --features a,b --missing drop --sample-weight w --group shop", 1e-8),
        ("-m ridge --features a,b,town --time id", 1e-7),
        ("-m polynomial --features a,town --degree 1,2,3", 1e-7),
        ("-m descent --features a,b,town", 1e-6),
    ] {
        let fit = |more: &str| folder.json(&format!("fit t.csv -t y {flags} {more}"));
        let (streamed, held) = (fit(&format!("{TIGHT} -o s.kf")), fit("-o h.kf"));
        assert_alike(&streamed, &held, tolerance);
        assert!(streamed["metrics"]["cv_rmse"].is_number());
        let at = "--at id=1,a=3,b=1000000,town=York,w=1 --interval 0.9";
        let [streamed, held] = ["s", "h"].map(|name| {
            let answer = folder.output(&format!("predict {name}.kf {at}"));
            serde_json::from_str(&format!("[{}]", answer.lines().nth(1).unwrap())).unwrap()
        });
        assert_alike(&streamed, &held, 1e-6);
    }
    let notes = folder.run(&format!("fit t.csv -t y -m linear --ignore shop {TIGHT}"), 0).1;
    assert_has(&notes, &["1 row had no \"a\"", "\"id\" looks like", "% of the rows are copies"]);
    let refusal = folder.run("fit t.csv -t y -m knn --memory-limit 1MB", 1).1;
    assert_has(&refusal, &["reading t.csv needs about", "linear, ridge"]);
}

#[test]
fn a_nystrom_fit_streams() {
    let folder = Folder::new();
    folder.write("t.csv", [HEADER, &rows(56_000).concat()].concat());
    let fit =
        "fit t.csv -t y --features a,b -m kernel-ridge --rank 30 --alpha 1 --bandwidth a=3,b=9";
    let streamed = folder.json(&format!("{fit} {TIGHT}"));
    assert_alike(&streamed, &folder.json(fit), 1e-6);
}

#[test]
fn descent_on_samples_of_a_stream_ends_at_the_optimum_of_all_the_rows() {
    let folder = Folder::new();
    // One row alone settles the effect of its town.
    let rare = "7,1,1000000.5,York,shop 1,1,-999000\n";
    folder.write("t.csv", [HEADER, &rows(56_000).concat(), rare].concat());
    let fit = |flags: &str| {
        folder.json(&format!(
            "fit t.csv -t y --features a,b,town --sample-weight w --folds 2 {flags}"
        ))
    };
    for (flags, exact, figure) in [
        ("--loss absolute", "quantile", "mae"),
        ("--loss absolute --batch-size 500 --tol 1e-5", "quantile", "mae"),
        ("--batch-size 100", "linear", "rmse"),
    ] {
        let found = fit(&format!("-m descent {flags} --memory-limit 4MB"));
        assert_alike(
            &found["metrics"][figure],
            &fit(&format!("-m {exact}"))["metrics"][figure],
            1e-5,
        );
        assert!(!found["notes"].to_string().contains("short of the optimum"));
    }
}

#[test]
fn a_wide_stream_is_measured_by_leaving_rows_out_of_the_whole_fit() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(4));
    let (rows, columns) = (4000, 500);
    let mut text: String = (0..columns).map(|j| format!("x{j},")).chain(["y\n".into()]).collect();
    for _ in 0..rows {
        (0..columns).for_each(|_| text.extend([random.digit(10), ',']));
        writeln!(text, "{}", random.f64()).unwrap();
    }
    folder.write("t.csv", text);
    let metrics = &folder.json("fit t.csv -t y -m linear --memory-limit 100MB")["metrics"];
    assert_eq!(metrics["cv_rows"], 3200);
    // Every row has about the same leverage, which is the share of the rows that the fit spends.
    let expected = metrics["rmse"].as_f64().unwrap() / (1.0 - 501.0 / 4000.0);
    assert_alike(&metrics["cv_rmse"], &expected.into(), 0.02);
}

#[test]
fn a_last_row_that_changes_the_others_meaning_starts_the_fit_again() {
    let folder = Folder::new();
    let filler = "x".repeat(60);
    let usual = (0..60_000).fold(String::new(), |mut text, i| {
        writeln!(text, "{filler};0{}/04/2020;{}", 1 + i % 9, i % 9 + i % 2).unwrap();
        text
    });
    let day = "x;04/13/2020;1\n";
    folder.write("first.csv", ["f;day;y\n", day, &usual].concat());
    folder.write("last.csv", ["f;day;y\n", &usual, day].concat());
    let fit = |file| {
        folder.json(&format!("fit {file} -t y -m linear --ignore f --folds 0 --memory-limit 4MB"))
    };
    assert_alike(&fit("last.csv"), &fit("first.csv"), 1e-9);

    // A column that seemed to be one of numbers, all missing, proves to hold labels.
    let usual = (0..60_000).fold(String::new(), |mut text, i| {
        writeln!(text, "{filler},{},{}.5", if i % 2 == 0 { "" } else { "NA" }, i % 7).unwrap();
        text
    });
    folder.write("last.csv", ["f,late,y\n", &usual, "x,text,1\n"].concat());
    folder.write("first.csv", ["f,late,y\n", "x,text,1\n", &usual].concat());
    assert_alike(&fit("last.csv"), &fit("first.csv"), 1e-9);
}

#[test]
fn many_files_are_one_table() {
    let (folder, rows) = (Folder::new(), rows(30_000));
    folder.write("all.csv", [HEADER, &rows.concat()].concat());
    folder.write("1.csv", [HEADER, &rows[..3].concat()].concat());
    folder.write("2.csv", HEADER);
    // Another order and spelling of the names, semicolons and decimal commas.
    let turned = rows[3..].iter().map(|row| {
        row.trim_end().split(',').rev().collect::<Vec<_>>().join(";").replace('.', ",") + "\n"
    });
    folder.write("3.csv", "Y;w;shop;Town;b;a;id\n".to_owned() + &turned.collect::<String>());
    for flags in ["-m linear", &format!("-m linear {TIGHT}"), "-m knn --n-neighbors 3 --folds 0"] {
        let fit = |files| folder.json(&format!("fit {files} -t y --ignore shop {flags}"));
        let mut several = fit("1.csv 2.csv 3.csv");
        let notes = several["notes"].as_array_mut().unwrap();
        assert_has(notes.remove(0).as_str().unwrap(), &["decimal commas"]);
        assert_alike(&several, &fit("all.csv"), 1e-8);
    }
}

#[test]
fn errors_name_the_file_and_its_own_row() {
    let folder = Folder::new();
    folder.write("good.csv", [HEADER, &rows(30_000).concat()].concat());
    for (text, flags, parts) in [
        ("1,1,1,Ely,s,1,1\n2,oops,1,Ely,s,1,1\n", "", &["\"a\"", "row 2 of bad.csv"][..]),
        ("1,1,1,Ely,s,1,1\n2,1,1,Ely,s,-1,1\n", "--sample-weight w", &["row 2 of bad.csv"]),
        ("1,1,1,Ely,s,1,1\n2,1,,Ely,s,1,1\n", "--missing error", &["row 2 of bad.csv"]),
        ("1,1,1,Ely,,1,1\n", "--group shop", &["row 1 of bad.csv"]),
        ("1,5%,1,Ely,s,1,1\n", "", &["\"a\" is in \"%\" in another", "row 1 of good.csv"]),
    ] {
        folder.write("bad.csv", [HEADER, text].concat());
        for limit in ["", TIGHT] {
            let fit = format!("fit good.csv bad.csv -t y -m linear {flags} {limit}");
            assert_has(&folder.run(&fit, 1).1, parts);
        }
    }
    folder.write("bad.csv", "id,a,b,town,w,y\n1,1,1,Ely,1,1\n");
    for files in ["good.csv bad.csv", "bad.csv good.csv"] {
        let fit = format!("fit {files} -t y -m linear --folds 0");
        assert_has(&folder.run(&fit, 1).1, &["bad.csv has no column \"shop\", which good.csv has"]);
        assert_eq!(folder.json(&format!("{fit} --ignore shop"))["rows"], 30_001);
    }
}

#[test]
fn one_file_settles_what_another_leaves_open() {
    let folder = Folder::new();
    folder.write("1.csv", "day,size,y\n03/04/2020,1,3\n05/04/2020,2,5\n");
    folder.write("2.csv", "day,size,y\n13/04/2020,S,13\n14/04/2020,M,14\n15/04/2020,L,15\n");
    folder.output("fit 1.csv 2.csv -t y -m linear --features day --folds 0 -o m.kf");
    let answer = folder.output("predict m.kf --at day=2020-04-20");
    assert!((answer.lines().nth(1).unwrap().parse::<f64>().unwrap() - 20.0).abs() < 1e-9);
    let summary = folder.output("fit 1.csv 2.csv -t y -m constant --features size --folds 0");
    assert_has(&summary, &["size (5 levels)"]);
}

#[test]
fn standard_input_streams_and_notes_add_up() {
    let folder = Folder::new();
    let text = [HEADER, &rows(60_000).concat()].concat();
    folder.write("t.csv", &text);
    let fit = format!("-t y -m linear --features a,town --json {TIGHT}");
    let mut child = folder.command(&format!("fit - {fit} -o m.kf"));
    let mut child =
        child.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), text.as_bytes()).unwrap();
    assert_eq!(
        child.wait_with_output().unwrap().stdout,
        folder.output(&format!("fit t.csv {fit}")).as_bytes()
    );

    folder.write("q.csv", text.replace("Ely", "York"));
    let note = format!(
        "{} rows had a \"town\" not seen",
        kernfit::text::grouped(text.matches("Ely").count())
    );
    for command in ["predict", "score"] {
        let notes = folder.run(&format!("{command} m.kf q.csv --memory-limit 1MB"), 0).1;
        assert_eq!((notes.lines().count(), notes.contains(&note)), (1, true), "{notes}");
    }
}

#[test]
fn longley_and_filip_in_pieces_keep_twelve_digits() {
    let nist = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/nist");
    let Ok(certified) = std::fs::read(format!("{nist}/certified.json")) else {
        return println!("skipped: there is no {nist}");
    };
    let (certified, folder): (Value, _) =
        (serde_json::from_slice(&certified).unwrap(), Folder::new());
    for (name, model) in [("Longley", "linear"), ("Filip", "polynomial --degree 10")] {
        let text = std::fs::read_to_string(format!("{nist}/{name}.csv")).unwrap();
        let (header, rows) = text.split_once('\n').unwrap();
        let (rows, mut files) = (rows.lines().collect::<Vec<_>>(), String::new());
        for (i, piece) in rows.chunks(3).enumerate() {
            // Copies of every row leave the coefficients as they are, and make the table too large to hold.
            folder.write(
                &format!("{i}.csv"),
                format!("{header}\n{}", (piece.join("\n") + "\n").repeat(500)),
            );
            write!(files, "{i}.csv ").unwrap();
        }
        let fit =
            folder.json(&format!("fit {files} -t y -m {model} --folds 0 --memory-limit 400KB"));
        let wanted = certified[name]["coefficients"].as_array().unwrap();
        assert_eq!(fit["coefficients"].as_array().unwrap().len(), wanted.len());
        for (j, wanted) in wanted.iter().enumerate() {
            let wanted: f64 = wanted.as_str().unwrap().parse().unwrap();
            let found = fit["coefficients"][j]["estimate"].as_f64().unwrap();
            assert!((found / wanted - 1.0).abs() < 1e-12, "{name}: {found} against {wanted}");
        }
    }
}
