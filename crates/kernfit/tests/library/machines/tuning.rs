//! What the models choose for themselves.

use super::{DISTANCE_KERNELS, Rows, explicit, plain_kernel, plain_posterior};
use crate::support::{assert_close, shared_columns};
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};
use kernfit::{Attribute, Matrix, Model};
use serde_json::json;

fn number(model: &Model, name: &str) -> f64 {
    model.parameters()[name].as_f64().unwrap()
}

fn bandwidths(model: &Model) -> Vec<f64> {
    let by_column = model.parameters()["bandwidth"].as_object().unwrap();
    by_column.values().map(|value| value.as_f64().unwrap()).collect()
}

#[test]
fn leave_one_out_is_refitting_without_a_row_and_its_copies() {
    // Rows 40 to 44 are copies; rows 45 to 49 share only their positions.
    let mut rows = Rows::new(40, 3, 0.2, 1).weighted().select((0..40).chain(0..10));
    (45..50).for_each(|i| rows.y[i] += 0.3);
    let square = |i: usize| {
        let rest = rows.select((0..50).filter(|&j| rows.y[j] != rows.y[i]));
        rows.weights[i]
            * (plain_posterior("matern32", &rest, 0.1, &rows.select([i]).x).0[0] - rows.y[i])
                .powi(2)
    };
    let expected = ((0..50).map(square).sum::<f64>() / rows.weights.iter().sum::<f64>()).sqrt();
    for solver in ["exact", "nystrom"] {
        let model = rows.fit(
            "kernel-ridge",
            explicit("matern32", json!({"alpha": [0.1, 1e4], "solver": solver})),
        );
        assert_eq!(number(&model, "alpha"), 0.1);
        assert_close(&[model.tuning_curve().unwrap().points[0].1], &[expected], 1e-8, solver);
    }
}

/// The log likelihood at each column's bandwidth, then the amplitude, then the noise.
fn plain_likelihood(name: &str, rows: &Rows, scales: &[f64]) -> f64 {
    let (count, cols) = (rows.y.len(), rows.x.cols());
    let z = Matrix::from_fn(count, cols, |i, j| 1.5 * rows.x[(i, j)] / scales[j]);
    let noise = |i, j| if i == j { scales[cols + 1] / rows.weights[i] } else { 0.0 };
    let covariance = Mat::from_fn(count, count, |i, j| {
        scales[cols] * plain_kernel(name, z.row(i), z.row(j)) + noise(i, j)
    });
    let (factor, y) = (covariance.llt(Side::Lower).unwrap(), Col::from_fn(count, |i| rows.y[i]));
    let logs: f64 = (0..count).map(|i| factor.L()[(i, i)].ln()).sum();
    -0.5 * (y.transpose() * factor.solve(&y))
        - logs
        - 0.5 * count as f64 * std::f64::consts::TAU.ln()
}

#[test]
fn the_learned_scales_are_a_peak_of_the_likelihood() {
    let mut rows = Rows::new(300, 2, 0.2, 2).weighted().select((0..300).chain(0..30));
    (300..330).for_each(|i| rows.y[i] += 0.2 * (i as f64).sin());
    let given = [json!({}), json!({"noise": 0.2}), json!({"amplitude": 9.0}), json!({})];
    for (name, mut settings) in DISTANCE_KERNELS.into_iter().zip(given) {
        let is_free = |k: usize| settings.get(["", "", "amplitude", "noise"][k]).is_none();
        let free: Vec<usize> = (0..4).filter(|&k| is_free(k)).collect();
        (settings["kernel"], settings["fit_intercept"]) = (name.into(), false.into());
        let model = rows.fit("gp", settings);
        let scales =
            [bandwidths(&model), vec![number(&model, "amplitude"), number(&model, "noise")]]
                .concat();
        let peak = plain_likelihood(name, &rows, &scales);
        let [(_, Attribute::Number(reported))] = model.attributes()[..] else {
            panic!("no likelihood")
        };
        assert_close(&[reported], &[peak], 1e-6, name);
        for (k, factor) in free.into_iter().flat_map(|k| [(k, 0.8), (k, 1.25)]) {
            let mut moved = scales.clone();
            moved[k] *= factor;
            assert!(plain_likelihood(name, &rows, &moved) < peak + 0.05, "{name}: scale {k}");
        }
    }
}

#[test]
fn a_doubled_table_gives_the_same_model() {
    let rows = Rows::new(100, 3, 0.3, 3);
    let doubled = rows.select((0..100).chain(0..100));
    for name in ["kernel-ridge", "gp"] {
        let [once, twice] = [&rows, &doubled].map(|rows| rows.fit(name, json!({})));
        assert_close(&twice.predict(&rows.x).unwrap(), &once.predict(&rows.x).unwrap(), 1e-7, name);
        if name == "gp" {
            let [once, twice] =
                [once, twice].map(|model| model.predict_interval(&rows.x, 0.9).unwrap());
            assert_close(&twice, &once, 1e-7, "intervals");
        }
    }
}

#[test]
fn rows_that_repeat_by_chance_are_separate_observations() {
    let mut rng = fastrand::Rng::with_seed(4);
    let x = Matrix::from_fn(3000, 1, |_, _| rng.u8(..3).into());
    let y = x.as_slice().iter().map(|x| x + f64::from(rng.bool())).collect();
    let rows = Rows { x, y, weights: vec![1.0; 3000] };
    for (name, solver) in [("kernel-ridge", "auto"), ("gp", "auto"), ("gp", "nystrom")] {
        let model = rows.fit(name, json!({"solver": solver}));
        assert_close(&model.predict(&[0.0, 1.0, 2.0]).unwrap(), &[0.5, 1.5, 2.5], 0.05, name);
        assert!(
            name != "gp" || (model.predict_interval(&[1.0], 0.9).unwrap()[1] - 2.32).abs() < 0.1
        );
    }
}

#[test]
fn detail_too_fine_for_the_first_guess_is_found() {
    let mut rows = Rows::new(700, 2, 0.0, 5);
    rows.y = (0..700).map(|i| (25.0 * rows.x[(i, 0)]).sin() + 0.1 * rows.x[(i, 1)]).collect();
    rows.x = Matrix::from_fn(700, 1, |i, _| rows.x[(i, 0)]);
    let model = rows.fit("gp", json!({}));
    assert_close(&[number(&model, "noise").sqrt()], &[0.1], 0.015, "noise");
}

#[test]
fn learned_scales_free_neighbours_from_useless_columns() {
    let (rows, test) = (Rows::new(500, 8, 0.1, 6), Rows::new(300, 8, 0.1, 7));
    let [standard, learned] =
        ["standard", "learned"].map(|scale| test.rmse(&rows.fit("knn", json!({"scale": scale}))));
    assert!(learned < 0.5 * standard, "{learned} against {standard}");
}

#[test]
fn defaults_beat_ridge_on_real_tables() {
    // Ridge's error on the same split stands last.
    let tables = [
        ("real/concrete.csv", 11.832),
        ("real/airfoil.csv", 4.7689),
        ("real/power_plant.csv", 4.5442),
    ];
    for (file, ridge) in tables {
        let path = format!("{}/../../../shared/data/{file}", env!("CARGO_MANIFEST_DIR"));
        let text = std::fs::read_to_string(path).unwrap_or_default();
        let header = text.lines().next().unwrap_or_default().split(',');
        let names: Vec<&str> = header.map(|name| name.trim_matches(['"', '\u{feff}'])).collect();
        let Some(mut columns) = shared_columns(file, &names) else { return };
        let y = columns.pop().unwrap();
        let x = Matrix::from_fn(y.len(), columns.len(), |i, j| columns[j][i]);
        let all = Rows { x, weights: vec![1.0; y.len()], y };
        let [rows, test] =
            [false, true].map(|held| all.select((0..all.y.len()).filter(|i| (i % 5 == 4) == held)));
        for name in ["kernel-ridge", "gp"] {
            let error = test.rmse(&rows.fit(name, json!({})));
            assert!(error < 0.9 * ridge, "{name} on {file}: {error}");
        }
    }
}

#[test]
fn a_tiny_given_noise_does_not_cap_the_amplitude() {
    let mut rows = Rows::new(150, 2, 0.0, 8);
    rows.y.iter_mut().for_each(|y| *y *= 1000.0);
    let [tiny, free] =
        [json!({"kernel": "matern32", "noise": 1e-10}), json!({"kernel": "matern32"})]
            .map(|settings| rows.fit("gp", settings));
    let ratio = number(&tiny, "amplitude") / number(&free, "amplitude");
    assert!((0.3..3.0).contains(&ratio), "{ratio}");
}

#[test]
fn a_straight_trend_does_not_draw_the_noise_down_to_rounding() {
    let mut rows = Rows::new(500, 5, 0.3, 3);
    for i in 0..500 {
        rows.y[i] += rows.x.row(i).iter().sum::<f64>() - 0.3 * rows.x[(i, 1)].powi(2);
    }
    let queries = Rows::new(100, 5, 0.0, 4).x;
    for kernel in ["matern32", "matern52"] {
        let model = rows.fit("gp", json!({"kernel": kernel}));
        // Each width of vector rounds the kernel's values and their sums in its own way.
        let given = serde_json::Value::from(model.parameters().clone());
        let other = rows.fit_in("gp", given, &kernfit::Context::new().vector_bits(128)).unwrap();
        let predictions = [&model, &other].map(|model| model.predict(&queries).unwrap());
        assert_close(&predictions[0], &predictions[1], 5e-8, kernel);
        assert!(number(&model, "noise") / number(&model, "amplitude") > 1e-7, "{kernel}");
        assert!((number(&model, "noise").sqrt() - 0.3).abs() < 0.03, "{kernel}");
    }
}

#[test]
fn a_wild_cell_does_not_hide_its_column() {
    let mut rng = fastrand::Rng::with_seed(4);
    let mut x: Vec<f64> = (0..300).map(|_| 6.0 * rng.f64()).collect();
    let y: Vec<f64> = x.iter().map(|x| x.sin() + 0.1 * (rng.f64() - 0.5)).collect();
    x[7] = 1e9;
    let model = kernfit::GaussianProcessRegressor::new().fit(&x, &y).unwrap();
    let found = model.predict(&[1.5, 4.5]).unwrap();
    assert_close(&found, &[1.5_f64.sin(), 4.5_f64.sin()], 0.1, "the sine");
}
