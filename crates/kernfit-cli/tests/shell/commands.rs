use crate::support::{Folder, assert_has};
use serde_json::json;

#[test]
fn a_saved_model_predicts_from_a_file_a_pipe_and_the_command_line() {
    let folder = Folder::new();
    let summary = folder.output("fit houses.csv --target price --model constant -o m.kf");
    assert_has(&summary, &["constant model of price", "new rows by the mean", "Saved to m.kf"]);
    assert_eq!(
        folder.output("predict m.kf --at size=1100 --at 900"),
        "prediction\n324000\n324000\n"
    );

    folder.write("new.csv", "id;SIZE\n007;1100\n008;\n");
    let expected = "id,prediction\n007,324000\n008,324000\n";
    let (out, err) = folder.run("predict m.kf new.csv --keep id", 0);
    assert_eq!(out, expected);
    assert_has(&err, &["note: 1 row", "\"size\""]);
    let piped = folder
        .command("predict m.kf - --keep id -o out.csv")
        .stdin(std::fs::File::open(folder.path("new.csv")).unwrap())
        .output()
        .unwrap();
    assert!(piped.status.success() && piped.stdout.is_empty());
    assert_eq!(folder.read("out.csv"), expected.as_bytes());
}

#[test]
fn columns_play_the_parts_that_flags_give_them() {
    let folder = Folder::new();
    let fit = |flags: &str| {
        folder.json(&format!("fit penguins.csv --target body_mass_g --model constant {flags}"))
    };
    assert_eq!(
        fit("--features sex,year --features island")["features"],
        json!(["sex", "year", "island"])
    );
    assert_eq!(fit("--features sex --group island")["metrics"]["cv_folds"], 3);
    let features = |flags| fit(flags)["features"].to_string();
    assert!(!features("--group island").contains("island"));
    assert!(
        features("--time year").contains("year")
            && !features("--time year --ignore Year").contains("year")
    );
    assert_eq!(fit("--folds 0")["metrics"], json!({}));
    let ordered = fit(
        "--ordinal island=Dream,Biscoe,Torgersen --ordinal year=2007,2008,2009 --loss absolute",
    );
    assert_eq!(ordered["parameters"]["ordinal"]["year"], json!(["2007", "2008", "2009"]));
    assert_eq!(ordered["rows"], 342);
    assert_has(&ordered["notes"].to_string(), &["2 rows with no target"]);
}

#[test]
fn weights_count_in_fitting_and_in_scoring() {
    let folder = Folder::new();
    folder.write("w.csv", "x,w,y\n1,3,10\n2,1,50\n3,0,1000\n");
    let fitted = folder.json("fit w.csv --target y --sample-weight w --model constant -o m.kf");
    assert_eq!((&fitted["features"], &fitted["rows"]), (&json!(["x"]), &json!(2)));
    assert_eq!(folder.output("predict m.kf --at x=1"), "prediction\n20\n");
    assert_eq!(folder.json("score m.kf w.csv --sample-weight w")["mae"], 15.0);
    folder.write("renamed.csv", "truth,x\n23,1\n");
    assert_eq!(folder.json("score m.kf renamed.csv --target truth")["rmse"], 3.0);
}

#[test]
fn several_targets_each_get_a_column() {
    let folder = Folder::new();
    folder.write("two.csv", "x,a,b\n1,1,10\n2,3,30\n");
    folder.output("fit two.csv --target a --target b --model constant -o m.kf");
    assert_eq!(folder.output("predict m.kf --at x=0"), "a,b\n2,20\n");
}

#[test]
fn a_long_table_keeps_its_order_and_gets_each_note_once() {
    let folder = Folder::new();
    folder.output("fit houses.csv --target price --model constant -o m.kf");
    let rows: String = (0..1_000_000)
        .map(|i| format!("{i},{}\n", if i % 1000 == 0 { "" } else { "1234.5" }))
        .collect();
    folder.write("long.csv", format!("id,size\n{rows}"));
    let (out, err) = folder.run("predict m.kf long.csv --keep id", 0);
    assert!(out.lines().skip(1).eq((0..1_000_000).map(|i| format!("{i},324000"))));
    assert_eq!(err.matches("\"size\"").count(), 1, "{err}");
    assert_has(&err, &["note: 1,000 rows"]);
}

#[test]
fn inspect_gives_each_column_its_type() {
    let folder = Folder::new();
    let rows: String = (1..=9)
        .map(|i| {
            format!(
                "{i},2020-01-0{i},{},name {}\n",
                ["a", "B", "b"][i % 3],
                (b'a' + i as u8) as char
            )
        })
        .collect();
    folder.write("t.csv", format!("n,day,kind,name\n{rows},2020-02-01,a,\n"));
    let report = folder.json("inspect t.csv");
    let field = |key: &str| {
        json!(
            report["columns"]
                .as_array()
                .unwrap()
                .iter()
                .map(|column| &column[key])
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(field("type"), json!(["number", "date", "category", "text"]));
    assert_eq!(field("missing"), json!([1, 0, 0, 1]));
    assert_eq!(
        (&report["rows"], &field("mean")[0], &field("levels")[2]),
        (&json!(10), &json!(5.0), &json!(2))
    );
    assert_has(&folder.output("inspect t.csv"), &["10 rows, 4 columns", "2020-02-01"]);
}

#[test]
fn explain_takes_one_row() {
    let folder = Folder::new();
    folder.output("fit houses.csv --target price --model constant -o m.kf");
    assert_eq!(folder.json("explain m.kf houses.csv --row 5")["terms"][0]["share"], 324_000.0);
    assert_has(&folder.output("explain m.kf --at size=1"), &["Prediction: 324,000", "intercept"]);
    assert_has(&folder.run("explain m.kf houses.csv --row 6", 1).1, &["no row 6", "5 rows"]);
}

#[test]
fn the_houses_give_their_worked_values() {
    let folder = Folder::new();
    let explained = |flags: &str| {
        folder.output(&format!("fit houses.csv --target price {flags} -o m.kf"));
        folder.json("explain m.kf --at size=1100")
    };
    assert_eq!(explained("--model knn --n-neighbors 2")["prediction"], 225_000.0);
    assert_eq!(
        folder
            .output("predict m.kf --at 2150 --neighbors 1")
            .lines()
            .nth(1)
            .unwrap()
            .rsplit(',')
            .next(),
        Some("5")
    );
    let kernel = explained("--model kernel --bandwidth size=300");
    assert_eq!(kernel["prediction"].as_f64().unwrap().round(), 242_825.0);
    assert_eq!(kernel["rows"][2]["row"], 3);
    assert!((kernel["rows"][2]["similarity"].as_f64().unwrap() - 0.411_112).abs() < 1e-6);
    assert_has(&folder.output("explain m.kf --at 1100 --top 2"), &["0.40856", "3 more rows"]);
    let line = folder.json("fit houses.csv --target price --model linear --no-fit-intercept");
    assert_eq!(line["coefficients"][0]["term"], "size");
}
