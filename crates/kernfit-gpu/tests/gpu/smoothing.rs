//! Kernel regression.

use crate::support::{Gpu, assert_close, compute, fit, mapped, targets, uniform};
use kernfit::Quantity::{Prediction, Slope};
use kernfit::{Context, Matrix, Model};
use serde_json::{Value, json};

const KERNELS: [&str; 7] =
    ["gaussian", "laplace", "matern32", "matern52", "epanechnikov", "tricube", "uniform"];

fn exact(kernel: &str, degree: usize, bandwidth: f64, x: &Matrix, y: &Matrix) -> Model {
    let parameters = json!({"kernel": kernel, "degree": degree, "bandwidth": bandwidth, "scale": "none", "tol": 0});
    fit("kernel", &parameters, x, y, &Context::new())
}

#[test]
fn every_kernel_and_degree_gives_the_same_sums() {
    let Some(gpu) = Gpu::shared() else { return };
    let (x, at) = (uniform(1500, 4, 1), uniform(150, 4, 2));
    let y = targets(&x, 2);
    for (kernel, degree) in KERNELS.into_iter().flat_map(|kernel| (0..3).map(move |d| (kernel, d)))
    {
        let model = exact(kernel, degree, 0.6, &x, &y);
        gpu.agrees(&model, Prediction, &at, 1e-10);
        if degree > 0 {
            gpu.agrees(&model, Slope, &at, 1e-10);
        }
    }
}

#[test]
fn any_number_of_columns_and_targets_gives_the_same_sums() {
    let Some(gpu) = Gpu::shared() else { return };
    // Queries in registers, queries in memory, and points too wide for a tile.
    for (cols, outputs, degree) in [(1, 1, 2), (20, 37, 0), (45, 1, 0), (30, 1, 1), (500, 1, 0)] {
        let (x, at) = (uniform(333, cols, 3), uniform(41, cols, 4));
        let model =
            exact("gaussian", degree, 0.2 * (cols as f64).sqrt(), &x, &targets(&x, outputs));
        gpu.agrees(&model, Prediction, &at, 1e-10);
    }
}

#[test]
fn offsets_units_and_far_queries_cost_no_digits() {
    let Some(gpu) = Gpu::shared() else { return };
    let (x, near) = (uniform(6000, 4, 5), uniform(1100, 4, 6));
    let y = targets(&x, 2);
    let far = mapped(&near, |i, value| value + (i % 3) as f64);
    // The narrow bandwidth skips most blocks, and shifts most queries' sums.
    for (kernel, bandwidth) in
        [("gaussian", 0.2), ("gaussian", 0.01), ("matern32", 0.002), ("tricube", 0.1)]
    {
        for (offset, unit, at) in [(1e9, 1.0, &near), (0.0, 1e-90, &far)] {
            let moved = |x| mapped(x, |_, value| offset + unit * value);
            let model = exact(kernel, 0, bandwidth * unit, &moved(&x), &y);
            gpu.agrees(&model, Prediction, &moved(at), 1e-10);
        }
    }
}

#[test]
fn tuning_finds_the_same_bandwidths() {
    let Some(gpu) = Gpu::shared() else { return };
    // Rounded, so that some rows share a position.
    let x = mapped(&uniform(250, 2, 7), |_, value| (value * 30.0).round() / 30.0);
    let (y, at) = (targets(&x, 2), uniform(50, 2, 8));
    let degrees = [0, 1, 0, 2, 0, 1, 0];
    for (kernel, degree) in KERNELS.into_iter().zip(degrees) {
        let parameters: Value = json!({"kernel": kernel, "degree": degree});
        let expected = fit("kernel", &parameters, &x, &y, &Context::new());
        let found = gpu.run(|context| fit("kernel", &parameters, &x, &y, context));
        let [found_at, expected_at] =
            [&found, &expected].map(|model| compute(model, Prediction, &at, &Context::new()));
        // Tuning's own sums are good to 1e-7.
        assert_close(&found_at, &expected_at, 1e-6, &found);
    }
}
