//! Intervals, `compare`, `explain` on a table, and what is pointed out in the data.

use crate::support::{Folder, assert_has};
use std::path::Path;

const FIT: &str = "fit penguins.csv --target body_mass_g -o m.kf --model";

#[test]
fn fit_calibrates_unless_told_not_to() {
    let folder = Folder::new();
    let ends = |flag: &str| folder.output(&format!("predict m.kf penguins.csv {flag} 0.9"));
    assert_has(&folder.output(&format!("{FIT} linear")), &["Intervals", "calibrated"]);
    let (calibrated, formula) = (ends("--interval"), ends("--formula-interval"));
    assert!(calibrated.starts_with("prediction,lower,upper\n"));
    folder.output(&format!("{FIT} linear --no-calibrate"));
    assert_eq!(ends("--interval"), formula.replace("formula_", ""));
    assert_ne!(ends("--interval"), calibrated);
    folder.output(&format!("{FIT} knn --no-calibrate"));
    assert_has(&folder.run("predict m.kf penguins.csv --interval 0.9", 1).1, &["--calibrate"]);
}

#[test]
fn compare_ranks_models_and_saves_the_best() {
    let folder = Folder::new();
    let line =
        "compare penguins.csv --target body_mass_g --models knn,knn-classifier --n-neighbors 7";
    let report = folder.json(&format!("{line} -o best.kf"));
    let models = report["models"].as_array().unwrap();
    assert_eq!((models.len(), &models[2]["model"]), (3, &"constant".into()));
    assert!(
        models.iter().all(|model| ["cv_rmse", "cv_rmse_se", "seconds"]
            .iter()
            .all(|key| model[key].is_f64()))
    );
    let saved = folder.json("show best.kf");
    assert_eq!(
        (&saved["model"], &saved["metrics"]["cv_rmse"]),
        (&models[0]["model"], &models[0]["cv_rmse"])
    );
    folder.output("predict best.kf penguins.csv --interval 0.9");
    assert_has(
        &folder.output(&format!("{line} --group island")),
        &["n_neighbors=7", "3 folds", "Not knn-classifier"],
    );
    assert_has(
        &folder.output("compare penguins.csv --target species"),
        &["Accuracy", "knn-classifier"],
    );
    folder.run(&format!("{line} --folds 0"), 2);
}

#[test]
fn a_whole_table_is_explained_column_by_column() {
    let folder = Folder::new();
    folder.output("fit penguins.csv --target body_mass_g --features flipper_length_mm,island -m linear -o m.kf");
    let report = folder.json("explain m.kf penguins.csv --effect island");
    assert_eq!(report["importance"][0]["column"], "flipper_length_mm");
    assert_eq!(report["effects"][0]["labels"], serde_json::json!(["Biscoe", "Dream", "Torgersen"]));
    assert_has(
        &folder.output("explain m.kf penguins.csv --effect island"),
        &["Rise in RMSE", "Dream"],
    );
    folder.write("new.csv", "island,flipper_length_mm\nDream,190\nBiscoe,220\n");
    assert_has(&folder.output("explain m.kf new.csv"), &["Typical change"]);
    assert_has(
        &folder.run("predict m.kf --at island=Dream,flipper_length_mm=19", 0).1,
        &["far outside"],
    );
}

#[test]
fn real_tables_have_their_known_faults_and_no_others() {
    let tables: [(&str, &str, &[&str]); 17] = [
        ("bike_hour", "cnt", &["\"instant\" looks like", "\"casual\" and \"registered\" together"]),
        ("ames", "SalePrice", &["\"Order\" looks like", "\"PID\" looks like"]),
        ("winequality-white", "quality", &["19% of the rows are copies"]),
        ("california_housing", "median_house_value", &[]),
        ("diamonds", "price", &[]),
        ("mcycle", "accel", &[]),
        ("engel", "foodexp", &[]),
        ("stackloss", "STACKLOSS", &[]),
        ("cps71", "logwage", &[]),
        ("co2_mauna_loa", "co2", &[]),
        ("auto_mpg", "mpg", &[]),
        ("concrete", "strength", &[]),
        ("airfoil", "Scaled+Sound+Pressure+Level", &[]),
        ("abalone", "rings", &[]),
        ("power_plant", "PE", &[]),
        ("protein_casp", "RMSD", &[]),
        ("penguins", "body_mass_g", &[]),
    ];
    let folder = Folder::new();
    for (name, target, expected) in tables {
        let file = format!("../../../shared/data/real/{name}.csv");
        let Ok(table) = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)) else {
            // Written directly, because the test harness hides what a passing test prints.
            let _ = std::io::Write::write_all(
                &mut std::io::stderr(),
                b"skipped: ../shared/data is not there\n",
            );
            return;
        };
        folder.write("table.csv", table);
        folder
            .output(&format!("fit table.csv --target {target} --model constant --folds 0 -o m.kf"));
        let model = kernfit::Model::load(folder.path("m.kf")).unwrap();
        let notes: Vec<_> =
            model.notes().iter().filter(|note| note.kind == kernfit::NoteKind::Insight).collect();
        assert_eq!(notes.len(), expected.len(), "{name}: {notes:?}");
        notes.iter().zip(expected).for_each(|(note, part)| assert_has(&note.message, &[part]));
    }
}
