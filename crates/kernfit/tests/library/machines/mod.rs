//! Kernel ridge, Gaussian processes and the kernel toolkit, against plain references.

mod approximate;
mod exact;
mod toolkit;
mod tuning;

use crate::support::{normal, normal_matrix, parameters};
use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use kernfit::{Context, Dataset, Matrix, Model, Result, catalogue};
use serde_json::Value;

const DISTANCE_KERNELS: [&str; 4] = ["gaussian", "laplace", "matern32", "matern52"];

/// Rows with a curved target, which the last column does not affect.
#[derive(Clone)]
struct Rows {
    x: Matrix,
    y: Vec<f64>,
    weights: Vec<f64>,
}

impl Rows {
    fn new(rows: usize, cols: usize, noise: f64, seed: u64) -> Self {
        let (x, mut rng) = (normal_matrix(rows, cols, seed), fastrand::Rng::with_seed(!seed));
        let target =
            |i| 5.0 + (2.0 * x[(i, 0)]).sin() + 0.3 * x[(i, 1)].powi(2) + noise * normal(&mut rng);
        Self { y: (0..rows).map(target).collect(), x, weights: vec![1.0; rows] }
    }

    fn weighted(self) -> Self {
        Self { weights: (0..self.y.len()).map(|i| 0.5 + (i % 4) as f64).collect(), ..self }
    }

    fn select(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let rows: Vec<usize> = rows.into_iter().collect();
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect();
        let x = Matrix::from_fn(rows.len(), self.x.cols(), |i, j| self.x[(rows[i], j)]);
        Self { x, y: pick(&self.y), weights: pick(&self.weights) }
    }

    fn dataset(&self) -> Dataset<'_> {
        Dataset::new(&self.x, &self.y).unwrap().with_weights(&self.weights).unwrap()
    }

    fn fit_in(&self, model: &str, settings: Value, context: &Context) -> Result<Model> {
        catalogue::find(model)?.estimator(parameters(settings))?.fit_with(&self.dataset(), context)
    }

    fn fit(&self, model: &str, settings: Value) -> Model {
        self.fit_in(model, settings, &Context::new()).unwrap()
    }

    fn rmse(&self, model: &Model) -> f64 {
        let predictions = model.predict(&self.x).unwrap();
        let squares = predictions.iter().zip(&self.y).map(|(a, b)| (a - b).powi(2));
        (squares.sum::<f64>() / self.y.len() as f64).sqrt()
    }
}

/// A kernel by its definition, with a bandwidth of 1.5 or the default polynomial.
fn plain_kernel(name: &str, a: &[f64], b: &[f64]) -> f64 {
    let product: f64 = a.iter().zip(b).map(|(a, b)| a * b).sum();
    let r = a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt() / 1.5;
    let (s3, s5) = (3f64.sqrt() * r, 5f64.sqrt() * r);
    match name {
        "gaussian" => (-r * r / 2.0).exp(),
        "laplace" => (-r).exp(),
        "matern32" => (1.0 + s3) * (-s3).exp(),
        "matern52" => (1.0 + s5 + s5 * s5 / 3.0) * (-s5).exp(),
        "linear" => product,
        _ => (product + 1.0).powi(2),
    }
}

/// The parameters that give [`plain_kernel`], and `more`.
fn explicit(name: &str, more: Value) -> Value {
    let mut settings = parameters(serde_json::json!({"kernel": name, "scale": "none"}));
    if DISTANCE_KERNELS.contains(&name) {
        settings.insert("bandwidth".to_owned(), 1.5.into());
    }
    settings.extend(parameters(more));
    settings.into()
}

/// The posterior mean and covariance at `queries` for an amplitude of 1, with the target centred.
fn plain_posterior(
    name: &str,
    rows: &Rows,
    penalty: f64,
    queries: &Matrix,
) -> (Vec<f64>, Mat<f64>) {
    let gram = |a: &Matrix, b: &Matrix| {
        Mat::from_fn(a.rows(), b.rows(), |i, j| plain_kernel(name, a.row(i), b.row(j)))
    };
    let (mut system, cross) = (gram(&rows.x, &rows.x), gram(&rows.x, queries));
    rows.weights.iter().enumerate().for_each(|(i, weight)| system[(i, i)] += penalty / weight);
    let shares = system.llt(Side::Lower).unwrap().solve(&cross);
    let mean = rows.y.iter().zip(&rows.weights).map(|(y, w)| y * w).sum::<f64>()
        / rows.weights.iter().sum::<f64>();
    let predict =
        |j| mean + rows.y.iter().enumerate().map(|(i, y)| shares[(i, j)] * (y - mean)).sum::<f64>();
    (
        (0..queries.rows()).map(predict).collect(),
        gram(queries, queries) - cross.transpose() * &shares,
    )
}

fn has_note(model: &Model, words: &str) -> bool {
    model.notes().iter().any(|note| note.message.contains(words))
}
