//! Kernel principal components.

use crate::support::{assert_close, normal_matrix, parameters};
use crate::svm::{attribute, kernels, plain_kernel};
use kernfit::{Context, Dataset, Matrix, Model, NoteKind, Result};
use serde_json::{Value, json};

fn fit_within(settings: &Value, x: &Matrix, context: &Context) -> Result<Model> {
    let estimator =
        kernfit::catalogue::find("kernel-pca")?.estimator(parameters(settings.clone()))?;
    estimator.fit_with(&Dataset::without_target(x), context)
}

fn fit(settings: &Value, x: &Matrix) -> Model {
    fit_within(settings, x, &Context::new()).unwrap()
}

/// The leading eigenvalues and the training rows' scores, from the whole centred matrix.
fn plain(settings: &Value, x: &Matrix, count: usize) -> (Vec<f64>, Matrix) {
    let order = x.rows();
    let kernel =
        faer::Mat::from_fn(order, order, |i, j| plain_kernel(settings, x.row(i), x.row(j)));
    let means: Vec<f64> = kernel.col_iter().map(|column| column.sum() / order as f64).collect();
    let mean = means.iter().sum::<f64>() / order as f64;
    let centred =
        faer::Mat::from_fn(order, order, |i, j| kernel[(i, j)] - means[i] - means[j] + mean);
    let found = centred.self_adjoint_eigen(faer::Side::Lower).unwrap();
    let values: Vec<f64> = (0..count).map(|j| found.S()[order - 1 - j]).collect();
    let vectors = found.U().reverse_cols();
    let sign =
        |j| vectors.col(j).iter().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap().signum();
    let factors: Vec<f64> = (0..count).map(|j| sign(j) * values[j].sqrt()).collect();
    (values, Matrix::from_fn(order, count, |i, j| factors[j] * vectors[(i, j)]))
}

#[test]
fn components_are_those_of_the_whole_matrix() {
    // Few rows are solved directly. The narrow kernel needs restarts, and the limit leaves strips unstored.
    let tight = Context::new().threads(3).memory_limit(2 << 20);
    for (rows, bandwidth, context) in
        [(60, 2.0, Context::new()), (400, 0.5, Context::new()), (530, 2.0, tight)]
    {
        let x = normal_matrix(rows, 5, 1);
        for settings in kernels(bandwidth, &json!({"n_components": 2})) {
            let (model, (values, scores)) =
                (fit_within(&settings, &x, &context).unwrap(), plain(&settings, &x, 2));
            let what = format!("{rows} rows, {settings}");
            assert_close(&attribute(&model, "eigenvalues"), &values, 1e-10 * values[0], &what);
            assert_close(
                &model.predict(&x).unwrap(),
                scores.as_slice(),
                1e-7 * values[0].sqrt(),
                &what,
            );
            assert_eq!(model.notes(), []);
        }
    }
}

#[test]
fn a_direction_without_variance_is_zero() {
    for (rows, offset, eigenvalue) in [(3, 0.0, 4.0), (3, 1e9, 4.0), (1001, 0.0, 167_167_000.0)] {
        let x = Matrix::from_fn(rows, 2, |i, _| offset + i as f64);
        let model = fit(&json!({"kernel": "linear", "scale": "none"}), &x);
        assert_close(
            &attribute(&model, "eigenvalues"),
            &[eigenvalue, 0.0],
            1e-13 * eigenvalue,
            "eigenvalues",
        );
        assert_close(&attribute(&model, "explained_variance_ratio"), &[1.0, 0.0], 1e-12, "shares");
        let end = (rows - 1) as f64 / 2f64.sqrt();
        assert_close(&model.predict(x.row(rows - 1)).unwrap(), &[end, 0.0], 1e-9, "the last row");
        assert_eq!(model.notes()[0].kind, NoteKind::Rank);
    }
}

#[test]
fn equal_eigenvalues_give_the_same_components_in_any_order_and_units() {
    for (side, count) in [(7, 2), (20, 1), (20, 3)] {
        let grid = Matrix::from_fn(side * side, 2, |i, j| [i / side, i % side][j] as f64);
        let mut order: Vec<usize> = (0..grid.rows()).collect();
        fastrand::Rng::with_seed(2).shuffle(&mut order);
        let convert = |value: f64, j: usize| [0.3, 17.0][j] * value + 5.0;
        let shuffled = Matrix::from_fn(grid.rows(), 2, |i, j| convert(grid[(order[i], j)], j));
        let converted = Matrix::from_fn(grid.rows(), 2, |i, j| convert(grid[(i, j)], j));
        let settings = json!({"n_components": count});
        let expected = fit(&settings, &grid).predict(&grid).unwrap();
        assert_close(
            &fit(&settings, &shuffled).predict(&converted).unwrap(),
            &expected,
            1e-7,
            "grid",
        );
    }
}

#[test]
fn a_precomputed_kernel_gives_the_same_components() {
    let (x, settings) = (normal_matrix(200, 3, 3), &kernels(1.5, &json!({}))[0]);
    let table = Matrix::from_fn(200, 200, |i, j| plain_kernel(settings, x.row(i), x.row(j)));
    let found = fit(&json!({"kernel": "precomputed"}), &table).predict(&table).unwrap();
    assert_close(&found, &fit(settings, &x).predict(&x).unwrap(), 1e-7, "precomputed");
}

#[test]
fn impossible_requests_name_the_parameter() {
    let x = normal_matrix(10, 2, 4);
    for (settings, name) in
        [(json!({"n_components": 11}), "`n_components`"), (json!({"gamma": [1.0, 2.0]}), "`gamma`")]
    {
        assert!(fit_within(&settings, &x, &Context::new()).unwrap_err().message().contains(name));
    }
}
