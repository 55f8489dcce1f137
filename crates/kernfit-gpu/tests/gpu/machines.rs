//! Kernel machines' predictions, and the products inside their solvers.

use crate::support::{Gpu, assert_close, compute, fit, mapped, targets, uniform};
use kernfit::Context;
use kernfit::Quantity::Prediction;
use serde_json::json;

#[test]
fn predictions_are_the_same() {
    let Some(gpu) = Gpu::shared() else { return };
    let shifted = |rows, seed| mapped(&uniform(rows, 4, seed), |_, value| 1e6 + value);
    let (x, at, y) = (shifted(400, 1), shifted(600, 2), targets(&uniform(400, 4, 1), 1));
    for (name, parameters) in [
        (
            "kernel-ridge",
            json!({"kernel": "gaussian", "bandwidth": 1.0, "scale": "standard", "alpha": 0.1}),
        ),
        ("kernel-ridge", json!({"kernel": "polynomial", "degree": 3, "alpha": 0.1})),
        (
            "kernel-ridge",
            json!({"kernel": "laplace", "bandwidth": 2.0, "scale": "standard", "alpha": 0.1}),
        ),
        ("gp", json!({"kernel": "matern52", "bandwidth": 2.0, "scale": "standard", "noise": 0.1})),
        ("svr", json!({"bandwidth": 1.0, "scale": "standard", "C": 1.0, "epsilon": 0.1})),
    ] {
        let model = fit(name, &parameters, &x, &y, &Context::new());
        gpu.agrees(&model, Prediction, &at, 1e-10);
        gpu.agrees(&model, Prediction, &x, 1e-10);
    }
}

#[test]
fn iterative_solvers_reach_the_same_answers() {
    let Some(gpu) = Gpu::shared() else { return };
    let at = uniform(100, 4, 4);
    for (name, parameters, rows, outputs) in [
        ("kernel-ridge", json!({"bandwidth": 2.5, "scale": "standard", "alpha": 1.0}), 2600, 1),
        ("kernel-pca", json!({"bandwidth": 2.0, "scale": "standard", "n_components": 3}), 700, 0),
        (
            "svr",
            json!({"bandwidth": 1.0, "scale": "standard", "C": 1.0, "epsilon": 0.05, "tol": 1e-9}),
            1500,
            1,
        ),
    ] {
        let x = uniform(rows, 4, 3);
        let y = targets(&x, outputs);
        let expected = fit(name, &parameters, &x, &y, &Context::new());
        let found = gpu.run(|context| fit(name, &parameters, &x, &y, context));
        let [found_at, expected_at] =
            [&found, &expected].map(|model| compute(model, Prediction, &at, &Context::new()));
        // Each solver stops within 1e-8 of the target's range.
        assert_close(&found_at, &expected_at, 2e-8, &found);
    }
}
