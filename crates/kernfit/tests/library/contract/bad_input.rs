//! Bad input gets an error that names its cause; odd input gets a finite answer.

use super::{Sample, for_every_model};
use crate::support::{assert_close, parameters};
use kernfit::catalogue::Entry;
use kernfit::{Context, ErrorKind, Model, NoteKind, Parameters, Quantity, Table, Task};
use serde_json::json;
use std::sync::Arc;

#[track_caller]
fn assert_refused(entry: &Entry, sample: &Sample, parameters: Parameters, words: &[&str]) {
    let message = sample.fit_with(entry, parameters).expect_err("the fit should fail").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{}: {message}", entry.name());
}

fn changed(change: impl FnOnce(&mut Sample)) -> Sample {
    let mut sample = Sample::training();
    change(&mut sample);
    sample
}

#[test]
fn bad_cells_are_named() {
    for_every_model(|entry| {
        let defaults = Parameters::new;
        assert_refused(
            entry,
            &changed(|sample| sample.a[17] = f64::INFINITY),
            defaults(),
            &["\"a\"", "row 17"],
        );
        assert_refused(
            entry,
            &changed(|sample| sample.b[3] = -1e300),
            defaults(),
            &["\"b\"", "row 3"],
        );
        assert_refused(
            entry,
            &Sample::training(),
            parameters(json!({"missing": "error"})),
            &["\"b\"", "row 5"],
        );
        for weight in [-1.0, f64::NAN, f64::INFINITY] {
            let weights = (0..120).map(|row| if row == 8 { weight } else { 1.0 }).collect();
            assert_refused(
                entry,
                &changed(|sample| sample.weights = Some(weights)),
                defaults(),
                &["weight", "row 8"],
            );
        }
        if entry.declaration().task == Task::Regression {
            assert_refused(
                entry,
                &changed(|sample| sample.y[2] = f64::INFINITY),
                defaults(),
                &["\"y\"", "row 2"],
            );
        }
    });
}

#[test]
fn nothing_left_says_which() {
    for_every_model(|entry| {
        let defaults = Parameters::new;
        assert_refused(entry, &Sample::new(0, 1), defaults(), &["no rows"]);
        assert_refused(
            entry,
            &changed(|sample| sample.weights = Some(vec![0.0; 120])),
            defaults(),
            &["weight is zero"],
        );
        let empty = Sample {
            a: vec![f64::NAN; 120],
            b: vec![f64::NAN; 120],
            kind: vec![""; 120],
            ..Sample::training()
        };
        assert_refused(entry, &empty, defaults(), &["no usable column"]);
        if entry.declaration().task != Task::Transformation {
            assert_refused(
                entry,
                &changed(|sample| sample.y.fill(f64::NAN)),
                defaults(),
                &["missing in every row"],
            );
        }
    });
}

#[test]
fn bad_parameters_are_named() {
    for_every_model(|entry| {
        assert_refused(
            entry,
            &Sample::training(),
            parameters(json!({"mising": "drop"})),
            &["`mising`", "`missing`"],
        );
        assert_refused(
            entry,
            &Sample::training(),
            parameters(json!({"categorical": ["knd"]})),
            &["\"knd\"", "\"kind\""],
        );
        for parameter in &entry.declaration().parameters {
            let nonsense = parameters(json!({&parameter.name: -1.5e9}));
            if parameter.minimum.is_some() || !parameter.shapes.contains(&kernfit::Shape::Number) {
                assert_refused(entry, &Sample::training(), nonsense, &[&parameter.name]);
            }
        }
    });
}

#[test]
fn a_few_rows_give_an_error_or_finite_answers() {
    for_every_model(|entry| {
        for rows in 1..6 {
            match Sample::new(rows, 7).fit_with(entry, Parameters::new()) {
                Ok(model) => assert!(
                    Sample::queries().predicted_by(&model).iter().all(|value| value.is_finite())
                ),
                Err(error) => assert!(
                    matches!(error.kind(), ErrorKind::Data | ErrorKind::Parameter),
                    "{error}"
                ),
            }
        }
    });
}

#[test]
fn constant_columns_and_targets_are_harmless() {
    for_every_model(|entry| {
        let flat = Sample {
            a: vec![0.1; 120],
            b: vec![7.0; 120],
            kind: vec!["oak"; 120],
            ..Sample::training()
        };
        assert!(
            Sample::queries().predicted_by(&flat.fit(entry)).iter().all(|value| value.is_finite())
        );
        if entry.declaration().task == Task::Regression {
            let model = changed(|sample| sample.y.fill(1000.0)).fit(entry);
            let mut queries = Sample::queries();
            queries.a[0] = 1e3;
            assert_close(&queries.predicted_by(&model), &[1000.0; 30], 1e-6, entry.name());
        }
    });
}

#[test]
fn odd_queries_get_finite_answers_and_notes() {
    for_every_model(|entry| {
        let model = Sample::training().fit(entry);
        let mut queries = Sample::queries();
        (queries.kind[0], queries.a[1], queries.a[2], queries.b[3]) = ("elm", f64::NAN, 1e9, -1e15);
        let predictions = model.predict(queries.features()).unwrap();
        assert!(predictions.iter().all(|value| value.is_finite()));
        assert!(
            [NoteKind::Unseen, NoteKind::Imputed]
                .iter()
                .all(|kind| predictions.notes.iter().any(|note| note.kind == *kind))
        );
        assert_eq!(model.predict(Sample::new(0, 1).features()).unwrap().values.rows(), 0);

        queries.a[4] = f64::NEG_INFINITY;
        assert!(model.predict(queries.features()).unwrap_err().message().contains("row 4"));
        let lacking = Table::new().with("a", &[0.0]).unwrap();
        assert!(model.predict(&lacking).unwrap_err().message().contains("no column \"b\""));
    });
}

#[test]
fn a_damaged_file_is_an_error() {
    for_every_model(|entry| {
        let bytes = Sample::training().fit(entry).to_bytes().unwrap();
        let mut rng = fastrand::Rng::with_seed(8);
        for at in (0..40).map(|_| rng.usize(..bytes.len())).chain([0, 7, bytes.len() - 1]) {
            assert_eq!(Model::from_bytes(&bytes[..at]).unwrap_err().kind(), ErrorKind::ModelFile);
            let mut altered = bytes.clone();
            altered[at] ^= 4;
            assert_eq!(Model::from_bytes(&altered).unwrap_err().kind(), ErrorKind::ModelFile);
        }
    });
}

#[test]
fn cancelled_work_stops() {
    for_every_model(|entry| {
        let context = Context::new().cancel_flag(Arc::new(true.into()));
        let (sample, estimator) = (Sample::training(), entry.estimator(Parameters::new()).unwrap());
        assert_eq!(
            estimator.fit_with(&sample.dataset(entry), &context).unwrap_err().kind(),
            ErrorKind::Cancelled
        );
        let stopped = sample.fit(entry).compute(Quantity::Prediction, &sample.features(), &context);
        assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Cancelled);
    });
}
