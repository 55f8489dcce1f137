//! What must not change an answer.

use super::{Sample, for_every_model};
use crate::support::{assert_close, normal_matrix};
use kernfit::{
    Capability, Context, Dataset, Matrix, MatrixView, Model, Parameters, Quantity, Table, Task,
};

/// The targets span about 5. Tuning ends at an optimiser's tolerance, so it repeats less exactly.
const TUNED: f64 = 1e-5;
const EXACT: f64 = 5e-9;

/// How exactly `model` can repeat: an iterative solver does so only to about its own `tol`.
fn tolerance(model: &Model, floor: f64) -> f64 {
    model
        .parameters()
        .get("tol")
        .and_then(|tol| tol.as_f64())
        .map_or(floor, |tol| floor.max(10.0 * tol))
}

#[test]
fn units_and_offsets_of_features() {
    let convert = |sample: &Sample| Sample {
        a: sample.a.iter().map(|a| a * 1000.0 + 1.7e9).collect(),
        b: sample.b.iter().map(|b| b * 3.0 / 1073741824.0).collect(),
        ..sample.clone()
    };
    for_every_model(|entry| {
        let (plain, converted) =
            (Sample::training().fit(entry), convert(&Sample::training()).fit(entry));
        let expected = Sample::queries().predicted_by(&plain);
        assert_close(
            &convert(&Sample::queries()).predicted_by(&converted),
            &expected,
            tolerance(&plain, TUNED),
            entry.name(),
        );
    });
}

#[test]
fn units_and_offsets_of_the_target() {
    for_every_model(|entry| {
        if entry.declaration().task != Task::Regression {
            return;
        }
        let mut sample = Sample::training();
        let plain = sample.fit(entry);
        for (factor, offset) in [(1e-9, 0.0), (1e6, 1e9)] {
            sample.y = Sample::training().y.iter().map(|y| y * factor + offset).collect();
            let found: Vec<f64> = Sample::queries()
                .predicted_by(&sample.fit(entry))
                .iter()
                .map(|y| (y - offset) / factor)
                .collect();
            assert_close(
                &found,
                &Sample::queries().predicted_by(&plain),
                tolerance(&plain, TUNED),
                entry.name(),
            );
        }
    });
}

#[test]
fn the_order_of_rows() {
    for_every_model(|entry| {
        let sample = Sample::training();
        let mut order: Vec<usize> = (0..sample.y.len()).collect();
        fastrand::Rng::with_seed(3).shuffle(&mut order);
        let (plain, shuffled) = (sample.fit(entry), sample.select(&order).fit(entry));
        let queries = Sample::queries();
        assert_close(
            &queries.predicted_by(&shuffled),
            &queries.predicted_by(&plain),
            tolerance(&plain, TUNED),
            entry.name(),
        );
    });
}

#[test]
fn passing_resolved_parameters_back() {
    for_every_model(|entry| {
        let tuned = Sample::training().fit(entry);
        let again = Sample::training().fit_with(entry, tuned.parameters().clone()).unwrap();
        let queries = Sample::queries();
        assert_close(
            &queries.predicted_by(&again),
            &queries.predicted_by(&tuned),
            tolerance(&tuned, EXACT),
            entry.name(),
        );
    });
}

#[test]
fn rows_of_zero_weight_or_no_target() {
    for_every_model(|entry| {
        let mut padded = Sample::new(140, 1);
        padded.weights = Some((0..140).map(|i| f64::from(i % 7 != 0)).collect());
        (padded.a[0], padded.kind[7], padded.y[14]) = (f64::NAN, "elm", 1e9);
        let mut kept: Vec<usize> = (0..140).filter(|i| i % 7 != 0).collect();
        if entry.declaration().task != Task::Transformation {
            padded.y[kept.remove(9)] = f64::NAN;
        }
        let clean = Sample { weights: None, ..padded.select(&kept) }.fit(entry);
        let (model, queries) = (padded.fit(entry), Sample::queries());
        assert_eq!((model.rows().used, model.rows().total()), (kept.len(), 140));
        assert_close(
            &queries.predicted_by(&model),
            &queries.predicted_by(&clean),
            tolerance(&clean, TUNED),
            entry.name(),
        );
    });
}

#[test]
fn a_weight_of_two_for_a_repeated_row() {
    for_every_model(|entry| {
        // Neighbour models take k rows and then weigh them, so a repeat takes up a place.
        if entry.declaration().offers(Capability::Neighbors) {
            return;
        }
        let sample = Sample::training();
        let explicit = sample.fit(entry).parameters().clone();
        let weighted = Sample {
            weights: Some((0..120).map(|i| if i % 3 == 0 { 2.0 } else { 1.0 }).collect()),
            ..sample.clone()
        };
        let repeated = sample.select(&(0..120).chain((0..120).step_by(3)).collect::<Vec<_>>());
        let [weighted, repeated] =
            [weighted, repeated].map(|sample| sample.fit_with(entry, explicit.clone()).unwrap());
        let queries = Sample::queries();
        assert_close(
            &queries.predicted_by(&weighted),
            &queries.predicted_by(&repeated),
            tolerance(&weighted, EXACT),
            entry.name(),
        );
    });
}

#[test]
fn batches_of_training_rows() {
    for_every_model(|entry| {
        let sample = Sample::training();
        // The first batch has no missing cell and lacks a category.
        let parts =
            [0..2, 2..2, 2..70, 70..120].map(|range| sample.select(&range.collect::<Vec<_>>()));
        let batches: Vec<Dataset> = parts.iter().map(|part| part.dataset(entry)).collect();
        let model = entry
            .estimator(Parameters::new())
            .unwrap()
            .fit_with(&batches, &Context::new())
            .unwrap();
        let queries = Sample::queries();
        assert_close(
            &queries.predicted_by(&model),
            &queries.predicted_by(&sample.fit(entry)),
            tolerance(&model, TUNED),
            entry.name(),
        );
    });
}

#[test]
fn batches_of_queries_threads_and_vector_widths() {
    for_every_model(|entry| {
        let (sample, queries) = (Sample::new(300, 4), Sample::new(4097, 5));
        let model = sample.fit(entry);
        let expected = queries.predicted_by(&model);
        let alone: Vec<f64> =
            (0..4097).flat_map(|row| queries.select(&[row]).predicted_by(&model)).collect();
        assert_close(&alone, &expected, EXACT, entry.name());
        let contexts = [
            Context::new().threads(1),
            Context::new().threads(3),
            Context::new().vector_bits(256),
            Context::new().vector_bits(128),
        ];
        for context in contexts {
            let found = model.compute(Quantity::Prediction, &queries.features(), &context).unwrap();
            assert_close(&found, &expected, EXACT, entry.name());
            let refitted = entry
                .estimator(Parameters::new())
                .unwrap()
                .fit_with(&sample.dataset(entry), &context)
                .unwrap();
            assert_close(
                &queries.predicted_by(&refitted),
                &expected,
                tolerance(&model, TUNED),
                entry.name(),
            );
        }
    });
}

#[test]
fn the_layout_of_a_matrix() {
    for_every_model(|entry| {
        let (padded, sample) = (normal_matrix(120, 6, 6), Sample::training());
        let x = Matrix::from_fn(120, 3, |i, j| if j == 0 { sample.a[i] } else { padded[(i, j)] });
        let spaced =
            Matrix::from_fn(120, 6, |i, j| if j % 2 == 0 { x[(i, j / 2)] } else { f64::NAN });
        let by_column = x.view().transposed().to_matrix();
        let views = [
            x.view(),
            by_column.view().transposed(),
            MatrixView::strided(spaced.as_slice(), 120, 3, (6, 2)).unwrap(),
        ];
        let labelled = sample.dataset(entry);
        let fit = |view: MatrixView| {
            let data = if labelled.targets().cols() == 0 {
                Dataset::without_target(view)
            } else {
                Dataset::new(view, labelled.targets()).unwrap()
            };
            let model = entry
                .estimator(Parameters::new())
                .unwrap()
                .fit_with(&data, &Context::new())
                .unwrap();
            (model.predict(Table::from(view)).unwrap(), tolerance(&model, TUNED))
        };
        let (expected, tolerance) = fit(views[0]);
        views[1..]
            .iter()
            .for_each(|&view| assert_close(&fit(view).0, &expected, tolerance, entry.name()));
    });
}

#[test]
fn saving_and_loading() {
    for_every_model(|entry| {
        let model = Sample::training().fit(entry);
        let bytes = model.to_bytes().unwrap();
        let loaded = Model::from_bytes(&bytes).unwrap();
        assert_eq!(Sample::queries().predicted_by(&loaded), Sample::queries().predicted_by(&model));
        assert_eq!(loaded.attributes(), model.attributes());
        assert_eq!(serde_json::json!(loaded.summary()), serde_json::json!(model.summary()));
        assert!(loaded.to_bytes().unwrap() == bytes, "saving again changed the file");
    });
}
