//! A model file saved by any release opens in every later one.
//!
//! `tests/saved/v<format version>/` holds a file for each model, beside what it then reported and
//! predicted. Never change them. Set `KERNFIT_SAVE_MISSING=1` to add those of a new model or version.

use crate::contract::{Sample, for_every_model};
use crate::support::assert_close;
use kernfit::{Context, Model, Parameters, Validation, catalogue};
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};

const CURRENT_VERSION: &str = "v1";

fn saved() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/saved")
}

fn queries() -> Sample {
    let (a, b) = (vec![-1.0, 0.25, 2.0, 0.5], vec![0.5, f64::NAN, -1.0, 0.0]);
    Sample { a, b, kind: vec!["ash", "oak", "yew", "elm"], y: vec![0.0; 4], weights: None }
}

#[test]
fn every_model_has_a_file_of_the_current_version() {
    for_every_model(|entry| {
        let path = saved().join(CURRENT_VERSION).join(entry.name()).with_extension("kf");
        if !path.exists() && std::env::var_os("KERNFIT_SAVE_MISSING").is_some() {
            let model = Sample::new(40, 1).fit(entry);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            let record = json!({"parameters": model.parameters(), "predictions": queries().predicted_by(&model)});
            fs::write(path.with_extension("json"), format!("{record}\n")).unwrap();
            model.save(&path).unwrap();
        }
        assert!(path.exists(), "{} is missing", path.display());
    });
}

#[test]
fn every_saved_file_opens_and_predicts_as_it_did() {
    let files = fs::read_dir(saved())
        .unwrap()
        .flat_map(|version| fs::read_dir(version.unwrap().path()).unwrap());
    for path in files
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "kf"))
    {
        let model = Model::load(&path).unwrap();
        let record: Value =
            serde_json::from_slice(&fs::read(path.with_extension("json")).unwrap()).unwrap();
        let expected: Vec<f64> = serde_json::from_value(record["predictions"].clone()).unwrap();
        assert_close(&queries().predicted_by(&model), &expected, 1e-8, &path.display().to_string());
        assert!(
            record["parameters"]
                .as_object()
                .unwrap()
                .iter()
                .all(|(name, value)| model.parameters()[name] == *value)
        );
    }
}

#[test]
fn saved_intervals_are_as_they_were() {
    let path = saved().join(CURRENT_VERSION).join("calibrated.kf");
    let intervals =
        |model: &Model| model.predict_interval(queries().features(), 0.9).unwrap().to_vec();
    if !path.exists() && std::env::var_os("KERNFIT_SAVE_MISSING").is_some() {
        let (entry, sample) = (catalogue::find("linear").unwrap(), Sample::new(600, 1));
        let (estimator, data) =
            (entry.estimator(Parameters::new()).unwrap(), sample.dataset(entry));
        let model = kernfit::assess(
            sample.fit(entry),
            &*estimator,
            &data,
            &Validation::default(),
            &Context::new(),
        )
        .unwrap();
        let record = json!({"parameters": {}, "predictions": queries().predicted_by(&model), "intervals": intervals(&model)});
        fs::write(path.with_extension("json"), format!("{record}\n")).unwrap();
        model.save(&path).unwrap();
    }
    let record: Value =
        serde_json::from_slice(&fs::read(path.with_extension("json")).unwrap()).unwrap();
    let expected: Vec<f64> = serde_json::from_value(record["intervals"].clone()).unwrap();
    assert_close(&intervals(&Model::load(&path).unwrap()), &expected, 1e-8, "intervals");
}
