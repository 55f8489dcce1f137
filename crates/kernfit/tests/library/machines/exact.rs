//! Exact solutions with every parameter given.

use super::{DISTANCE_KERNELS, Rows, explicit, has_note, plain_kernel, plain_posterior};
use crate::support::{assert_close, normal_matrix};
use kernfit::{
    Context, ErrorKind, GaussianProcessRegressor, Kernel, Matrix, Model, Quantity, Scale,
};
use serde_json::json;

#[test]
fn means_deviations_and_intervals_are_the_textbook_ones() {
    let mut rows = Rows::new(300, 4, 0.1, 1).weighted().select((0..300).chain(0..20));
    rows.y[305] += 1.0;
    let queries = normal_matrix(70, 4, 2);
    for name in DISTANCE_KERNELS.into_iter().chain(["linear", "polynomial"]) {
        let (means, covariance) = plain_posterior(name, &rows, 0.05, &queries);
        let ridge = rows.fit("kernel-ridge", explicit(name, json!({"alpha": 0.05})));
        assert_close(&ridge.predict(&queries).unwrap(), &means, 1e-9, name);
        let gp = rows.fit("gp", explicit(name, json!({"amplitude": 4.0, "noise": 0.2})));
        let gp = Model::from_bytes(&gp.to_bytes().unwrap()).unwrap();
        let deviations: Vec<f64> = (0..70).map(|i| 2.0 * covariance[(i, i)].sqrt()).collect();
        let found = gp.compute(Quantity::Deviation, &(&queries).into(), &Context::new()).unwrap();
        assert_close(&found, &deviations, 1e-9, name);
        let reach = 1.959_963_984_540_054 * (deviations[0].powi(2) + 0.2).sqrt();
        let interval = gp.predict_interval(&queries, 0.95).unwrap();
        assert_close(&interval[..2], &[means[0] - reach, means[0] + reach], 1e-8, name);
    }
}

#[test]
fn conjugate_gradients_agree_with_a_factorisation() {
    let cases = [
        ("gaussian", 8, 1.0),
        ("gaussian", 10, 1e-3),
        ("gaussian", 2, 1e-5),
        ("laplace", 3, 1e-3),
        ("matern52", 6, 0.01),
        ("polynomial", 4, 0.1),
    ];
    for (name, cols, alpha) in cases {
        let (rows, queries) =
            (Rows::new(2603, cols, 0.1, 3).weighted(), normal_matrix(20, cols, 4));
        let expected = plain_posterior(name, &rows, alpha, &queries).0;
        for bits in [512, 128] {
            let settings = explicit(name, json!({"alpha": alpha}));
            let model =
                rows.fit_in("kernel-ridge", settings, &Context::new().vector_bits(bits)).unwrap();
            assert_close(&model.predict(&queries).unwrap(), &expected, 2e-8, name);
        }
    }
}

#[test]
fn samples_have_the_posterior_mean_and_covariance() {
    let (rows, count) = (Rows::new(30, 2, 0.1, 5), 20_000);
    let queries = Matrix::from_fn(4, 2, |i, _| [2.0, 2.5, 2.5, -3.0][i]);
    let (means, covariance) = plain_posterior("matern32", &rows, 0.05, &queries);
    for solver in ["exact", "local", "nystrom"] {
        let model = rows.fit(
            "gp",
            explicit("matern32", json!({"amplitude": 4.0, "noise": 0.2, "solver": solver})),
        );
        let draws = model.compute(
            Quantity::Samples { count, seed: 1 },
            &(&queries).into(),
            &Context::new(),
        );
        let draws = draws.unwrap().values;
        for (i, j) in [(0, 0), (0, 1), (1, 2), (0, 3), (3, 3)] {
            let products =
                (0..count).map(|k| (draws[(i, k)] - means[i]) * (draws[(j, k)] - means[j]));
            assert_close(
                &[products.sum::<f64>() / count as f64],
                &[4.0 * covariance[(i, j)]],
                0.12,
                solver,
            );
        }
    }
}

#[test]
fn a_precomputed_kernel_gives_the_built_in_answer_with_rows_dropped() {
    let (mut rows, queries) = (Rows::new(50, 3, 0.1, 6).weighted(), normal_matrix(9, 3, 7));
    (rows.weights[0], rows.weights[17]) = (0.0, 0.0);
    let gram = |a: &Matrix| {
        Matrix::from_fn(a.rows(), 50, |i, j| plain_kernel("laplace", a.row(i), rows.x.row(j)))
    };
    let mut table = Rows { x: gram(&rows.x), ..rows.clone() };
    for model in ["kernel-ridge", "gp"] {
        let expected = rows.fit(model, explicit("laplace", json!({}))).predict(&queries).unwrap();
        let fitted = table.fit(model, json!({"kernel": "precomputed"}));
        let fitted = Model::from_bytes(&fitted.to_bytes().unwrap()).unwrap();
        assert_close(&fitted.predict(&gram(&queries)).unwrap(), &expected, 1e-7, model);
    }
    let refusal = |rows: &Rows| {
        rows.fit_in("gp", json!({"kernel": "precomputed"}), &Context::new()).unwrap_err()
    };
    assert!(refusal(&rows).message().contains("50 rows and 3 columns"));
    table.x[(1, 2)] = 5.0;
    assert!(refusal(&table).message().contains("symmetric"));
    table.x[(2, 1)] = 5.0;
    assert!(refusal(&table).message().contains("not positive semi-definite"));
}

#[test]
fn rounding_gets_a_noted_jitter_and_no_negative_variance() {
    let (x, y): (Vec<f64>, Vec<f64>) = (0..8).map(|i| (100.0 + f64::from(i), f64::from(i))).unzip();
    let settings =
        GaussianProcessRegressor::new().kernel(Kernel::Polynomial).scale(Scale::None).noise(1e-10);
    for settings in [
        settings.clone(),
        settings.clone().amplitude(1.0),
        settings.amplitude(1.0).fit_intercept(false),
    ] {
        let model = settings.fit(&x, &y).unwrap();
        assert_close(&model.predict(&[100.5]).unwrap(), &[0.5], 0.01, "mean");
        let deviation =
            model.compute(Quantity::Deviation, &(&[100.5]).into(), &Context::new()).unwrap();
        assert!((0.0..0.1).contains(&deviation[0]));
        assert!(model.parameters()["amplitude"] != 1.0 || has_note(&model, "jitter"));
    }
}

#[test]
fn no_penalty_interpolates_even_with_repeated_rows() {
    let rows = Rows::new(40, 3, 0.1, 8).select((0..40).chain(0..40));
    let model = rows.fit("kernel-ridge", explicit("laplace", json!({"alpha": 0.0})));
    assert!(rows.rmse(&model) < 1e-12 && model.notes().is_empty());
}

#[test]
fn an_exact_solution_that_cannot_fit_is_refused_with_its_size() {
    let (rows, context) = (Rows::new(5000, 2, 0.1, 9), Context::new().memory_limit(100_000_000));
    let error = rows.fit_in("gp", json!({"solver": "exact"}), &context).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.to_string().contains("200.0 MB") && error.to_string().contains("local"));
}

#[test]
fn parameters_that_would_be_ignored_are_refused() {
    let cases = [
        (json!({"kernel": "laplace", "gamma": 1.0}), "`gamma`"),
        (json!({"kernel": "linear", "bandwidth": 1.0}), "`bandwidth`"),
        (json!({"degree": 3}), "`degree`"),
        (json!({"solver": "exact", "rank": 3}), "`rank`"),
        (json!({"solver": "local", "kernel": "linear"}), "nystrom"),
    ];
    for (settings, word) in cases {
        let error =
            Rows::new(9, 2, 0.1, 1).fit_in("kernel-ridge", settings, &Context::new()).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Parameter && error.to_string().contains(word),
            "{error}"
        );
    }
}
