//! A file is read for a model as its training file was, and every row gets its answer.

use crate::support::*;

/// A folder with `t.csv`, and in `m.kf` a linear model of its `y`; and what the fit noted.
fn fitted(text: &str, flags: &str) -> (Folder, String) {
    let folder = Folder::new();
    folder.write("t.csv", text);
    let notes = folder.run(&format!("fit t.csv -t y -m linear --folds 0 -o m.kf {flags}"), 0).1;
    (folder, notes)
}

/// The predictions for `text`, to six places.
#[track_caller]
fn predicted(folder: &Folder, text: &str) -> Vec<f64> {
    folder.write("q.csv", text);
    let round = |line: &str| (line.parse::<f64>().unwrap() * 1e6).round() / 1e6;
    folder.output("predict m.kf q.csv").lines().skip(1).map(round).collect()
}

#[test]
fn every_row_gets_a_prediction() {
    let (folder, _) = fitted("w,y\n1,10\n2,20\n3,30\n", "");
    assert_eq!(predicted(&folder, "w,v\n1,1\n,\n\n3,3\n,\n"), [10.0, 20.0, 30.0]);
    assert_eq!(predicted(&folder, "id,w\nlow,1\n(unknown),\n"), [10.0, 20.0]);
    assert_eq!(predicted(&folder, "id,w\nlow,1\nhigh,3\nAverage,2\n"), [10.0, 30.0, 20.0]);
    assert_has(&folder.run("predict m.kf q.csv", 0).1, &["\"Average\"", "--skip-footer 1"]);
    folder.write("q.csv", "w,v\n1,1\n3,3\nTotal,4\n");
    assert_has(&folder.run("predict m.kf q.csv", 0).1, &["left out 1 row of totals"]);
}

#[test]
fn a_model_remembers_what_was_declared_missing() {
    let (folder, _) = fitted("w,y\n1,10\n2,20\n3,30\n4,40\n-999,7\n", "--na -999");
    assert_eq!(predicted(&folder, "w\n2\n-999\n"), [20.0, 7.0]);
    assert!(folder.json("score m.kf t.csv")["rmse"].as_f64().unwrap() < 1e-9);
    let explained = folder.json("explain m.kf t.csv --row 5");
    assert_eq!(explained, folder.json("explain m.kf --at w=NA"));
}

#[test]
fn the_training_files_decimal_mark_settles_only_a_doubt() {
    let (folder, _) = fitted("w;y\n1.200,5;1200,5\n2.000;2000\n1;1\n", "");
    assert_eq!(predicted(&folder, "w\n2.300\n"), [2300.0]);
    assert_has(&folder.run("predict m.kf --at w=2.300", 0).1, &["as in the training file"]);
    assert_eq!(predicted(&folder, "w\n2.300\n1.5\n"), [2.3, 1.5]);

    let (folder, _) = fitted("w,y\n1.5,1.5\n2,2\n950,950\n", "");
    assert_eq!(predicted(&folder, "w\n2.300\n950\n"), [2.3, 950.0]);
    folder.write("q.csv", "w;v\n2.300;1\n");
    assert_has(&folder.run("predict m.kf q.csv", 1).1, &["ambiguous"]);
}

#[test]
fn a_model_remembers_its_columns_units() {
    let (folder, _) = fitted("w,y\n1%,10\n2%,20\n3%,30\n", "");
    assert_eq!(predicted(&folder, "W\n5%\n0\n"), [50.0, 0.0]);
    folder.write("q.csv", "W\n0\n0.05\n");
    assert_has(
        &folder.run("predict m.kf q.csv", 1).1,
        &["is in \"%\" in the training", "row 2 of"],
    );
    let at = |rest: &str| {
        let answer = folder.output(&format!("predict m.kf --at {rest}"));
        answer.lines().nth(1).unwrap().parse::<f64>().unwrap().round()
    };
    assert_eq!([at("w=0.05 --bare-percent fraction"), at("w=5 --bare-percent whole")], [50.0; 2]);

    folder.write("t.csv", "w,y\n0.01,10\n0.02,20\n0.03,30\n");
    folder.output("fit t.csv -t y -m linear -o m.kf");
    assert_has(&folder.run("predict m.kf --at w=5%", 1).1, &["has no unit in the training file"]);
    assert_eq!(at("w=5% --bare-percent fraction"), 50.0);

    let (folder, _) = fitted("w,y\n1 kg,10\n2 kg,20\n3 kg,30\n", "");
    assert_eq!(predicted(&folder, "w\n4\n"), [40.0]);
    assert_has(&folder.run("predict m.kf --at w=4+lb", 1).1, &["is in \"kg\"", "\"4 lb\""]);
}

#[test]
fn a_model_remembers_the_order_of_its_dates() {
    let (folder, _) = fitted("w,y\n13/04/2020,13\n14/04/2020,14\n15/04/2020,15\n", "");
    assert_eq!(predicted(&folder, "w\n03/04/2020\n"), [3.0]);
    assert_has(&folder.run("predict m.kf q.csv", 0).1, &["day first", "as in the training file"]);
    assert_eq!(predicted(&folder, "w\n04/03/2020\n04/20/2020\n"), [3.0, 20.0]);
    assert_eq!(predicted(&folder, "w,v\n04/03/2020,04/20/2020\n"), [3.0]);

    let (folder, _) = fitted("w,y\n20/04/13,13\n20/04/14,14\n20/04/15,15\n", "--date-order ymd");
    assert_eq!(predicted(&folder, "w\n20/04/03\n"), [3.0]);
}

#[test]
fn a_label_means_the_same_whatever_the_other_rows_hold() {
    let text = "region,w,y\nNA,1,101\nNA,2,102\nEU,1,1\nEU,3,3\n,1,51\n,2,52\n";
    let (folder, _) = fitted(text, "");
    assert_eq!(predicted(&folder, "region,w\nNA,2\nEU,1\n")[0], 102.0);
    assert_eq!(predicted(&folder, "region,w\nNA,2\nEU,NA\n")[0], 102.0);

    let (folder, notes) = fitted(&format!("{text}EU,NA,2\n"), "");
    assert_has(&notes, &["read \"NA\" as missing in \"region\""]);
    let both = predicted(&folder, "region,w\nNA,2\n,2\n");
    assert_eq!(both[0], both[1]);
}

#[test]
fn classes_that_are_merged_get_a_note() {
    let folder = Folder::new();
    folder.write("t.csv", "w,y\n1,AA\n2,Aa\n3,aa\n4,b\n5,b\n6,b\n");
    let notes = folder.run("fit t.csv -t y -m knn-classifier --folds 0", 0).1;
    assert_has(&notes, &["\"AA\", \"Aa\", \"aa\" count as one level"]);
}

#[test]
fn the_summary_shows_the_settings_that_matter() {
    let folder = Folder::new();
    folder.write(
        "t.csv",
        (0..30).fold("w,y\n".to_owned(), |text, w| text + &format!("{w},{}\n", w * w)),
    );
    let summary = |flags: &str| folder.output(&format!("fit t.csv -t y --folds 0 {flags}"));
    assert!(!summary("-m kernel-ridge").contains("coef0"));
    assert_has(&summary("-m kernel-ridge --kernel polynomial"), &["degree=2", "coef0=1"]);
    assert_has(&summary(""), &["Chosen"]);
}
