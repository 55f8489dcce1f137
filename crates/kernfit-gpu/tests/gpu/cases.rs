//! Cases with known answers, fitted and predicted with the device.

use crate::support::{Gpu, assert_close, column, compute, fit, uniform};
use kernfit::Quantity::{self, Neighbors, Prediction};
use kernfit::{Context, Matrix};
use serde_json::{Value, json};

/// A model, its parameters, and one column of features with their targets.
type Case<'a> = (&'a str, Value, &'a [f64], &'a [f64]);

#[track_caller]
fn gives(
    (name, parameters, x, y): Case<'_>,
    quantity: Quantity,
    at: &[f64],
    expected: &[f64],
    tolerance: f64,
) {
    let Some(gpu) = Gpu::shared() else { return };
    let [x, y, at] = [x, y, at].map(|values| column(values.iter().copied()));
    gpu.run(|context| {
        let model = fit(name, &parameters, &x, &y, context);
        assert_close(&compute(&model, quantity, &at, context), expected, tolerance, &model);
    });
}

#[test]
fn houses() {
    let (x, y) = (&[1000.0, 1200.0, 1500.0, 2000.0, 2200.0], &[200e3, 250e3, 320e3, 400e3, 450e3]);
    gives(("kernel", json!({"bandwidth": 300}), x, y), Prediction, &[1100.0], &[242_825.0], 2e-6);
    gives(("knn", json!({"n_neighbors": 2}), x, y), Prediction, &[1100.0], &[225e3], 1e-15);
    gives(("knn", json!({"n_neighbors": 5}), x, y), Prediction, &[0.0], &[324e3], 1e-15);
}

#[test]
fn offsets() {
    let (x, parameters) = ([1e9, 1e9 + 1.0, 1e9 + 3.0], json!({"n_neighbors": 3, "scale": "none"}));
    let expected = [0.25, 1.75, 2.75, 2.0, 1.0, 0.0];
    gives(("knn", parameters, &x, &[0.0; 3]), Neighbors(3), &[1e9 + 2.75], &expected, 0.0);
}

#[test]
fn ties() {
    let (x, y): (Vec<f64>, Vec<f64>) =
        (0..100).map(|i| (f64::from(1 - i % 2 * 2), f64::from(i))).unzip();
    gives(("knn", json!({"n_neighbors": 3}), &x, &y), Prediction, &[0.0], &[49.5], 1e-14);
    let parameters = json!({"n_neighbors": 3, "weights": "distance"});
    gives(("knn", parameters, &[0.0, 0.0, 1.0], &[2.0, 4.0, 9.0]), Prediction, &[0.0], &[3.0], 0.0);
    let x: Vec<f64> = (0..1_000_000).map(|i| f64::from(i % 2)).collect();
    gives(("knn", json!({"n_neighbors": 3}), &x, &x), Prediction, &[0.1, 0.5], &[0.0, 0.5], 0.0);
}

#[test]
fn underflow() {
    let (x, y) = (&[0.0, 1.0, 2.0], &[1.0, 2.0, 3.0]);
    for kernel in ["gaussian", "laplace", "matern52", "epanechnikov"] {
        let parameters = json!({"bandwidth": 0.01, "kernel": kernel});
        gives(("kernel", parameters, x, y), Prediction, &[10.0, -1e9], &[3.0, 1.0], 1e-14);
    }
    gives(("kernel", json!({"bandwidth": 0.1}), x, y), Prediction, &[10.0], &[3.0], 1e-14);
}

#[test]
fn tuning_on_repeated_positions() {
    let mut rng = fastrand::Rng::with_seed(1);
    let x: Vec<f64> = (0..3000).map(|_| f64::from(rng.u8(..3))).collect();
    let y: Vec<f64> = x.iter().map(|x| x + f64::from(rng.bool())).collect();
    for name in ["kernel", "knn"] {
        gives((name, json!({}), &x, &y), Prediction, &[0.0, 1.0, 2.0], &[0.5, 1.5, 2.5], 0.02);
    }
}

#[test]
fn doubling_every_row_keeps_the_bandwidth() {
    let Some(gpu) = Gpu::shared() else { return };
    let noise = uniform(60, 2, 2);
    let bandwidth = |rows: usize| {
        let x = column((0..rows).map(|i| noise[(i % 60, 0)]));
        let y = column((0..rows).map(|i| (9.0 * x[(i, 0)]).sin() + noise[(i % 60, 1)]));
        let model = gpu.run(|context| fit("kernel", &json!({}), &x, &y, context));
        compute(&model, Prediction, &column([0.2, 0.5]), &Context::new())
    };
    assert!(
        bandwidth(60).iter().zip(bandwidth(120)).all(|(once, twice)| (once - twice).abs() < 1e-6)
    );
}

#[test]
fn constants_and_round_off() {
    let x: Vec<f64> = (100..108).map(f64::from).collect();
    for name in ["kernel-ridge", "gp"] {
        gives((name, json!({}), &x, &[1000.0; 8]), Prediction, &[103.5, 1e6], &[1000.0; 2], 1e-14);
    }
    let y: Vec<f64> = (0..8).map(f64::from).collect();
    let parameters = json!({"kernel": "polynomial", "scale": "none", "noise": 1e-10});
    gives(("gp", parameters, &x, &y), Prediction, &[100.5], &[0.5], 0.02);
}

#[test]
fn batches_and_threads() {
    let Some(gpu) = Gpu::shared() else { return };
    let (x, y, at) = (uniform(300, 4, 3), uniform(300, 1, 4), uniform(4097, 4, 5));
    for (name, parameters) in [
        ("kernel", json!({"bandwidth": 0.5, "scale": "standard"})),
        ("knn", json!({"n_neighbors": 4})),
    ] {
        let model = fit(name, &parameters, &x, &y, &Context::new());
        let together = gpu.compute(&model, Prediction, &at);
        let alone =
            |context: &Context| compute(&model, Prediction, &at, &context.clone().threads(1));
        assert_eq!(gpu.run(alone), together);
        for i in [0, 2000, 4096] {
            let one = gpu.compute(&model, Prediction, &Matrix::from_fn(1, 4, |_, j| at[(i, j)]));
            assert_close(&one, &together[i..=i], 1e-12, &model);
        }
    }
}
