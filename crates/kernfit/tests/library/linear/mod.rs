//! The linear family: certified values, hard cases, and agreement with plain references.

mod descent;
mod in_parts;
mod least_squares;
mod nist;
mod quantile;
mod tuning;

use crate::support::{normal, normal_matrix};
use kernfit::{Context, Dataset, Estimator, Matrix, Model, NoteKind};

/// Features, a target and weights.
#[derive(Clone)]
struct Rows {
    x: Matrix,
    y: Vec<f64>,
    weights: Vec<f64>,
}

impl Rows {
    /// A plane with noise of deviation `noise`.
    fn random(rows: usize, cols: usize, noise: f64, seed: u64) -> Self {
        let (x, mut rng) = (normal_matrix(rows, cols, seed), fastrand::Rng::with_seed(!seed));
        let plane = |i| x.row(i).iter().zip(1..).map(|(x, j)| x / f64::from(j)).sum::<f64>();
        let y = (0..rows).map(|i| 3.0 + plane(i) + noise * normal(&mut rng)).collect();
        Self { x, y, weights: vec![1.0; rows] }
    }

    fn of_columns(y: &[f64], columns: &[Vec<f64>]) -> Self {
        let x = Matrix::from_fn(y.len(), columns.len(), |i, j| columns[j][i]);
        Self { x, y: y.to_vec(), weights: vec![1.0; y.len()] }
    }

    fn weighted(self, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self { weights: self.y.iter().map(|_| 0.2 + 3.0 * rng.f64()).collect(), ..self }
    }

    fn select(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let rows: Vec<usize> = rows.into_iter().collect();
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect();
        let x = Matrix::from_fn(rows.len(), self.x.cols(), |i, j| self.x[(rows[i], j)]);
        Self { x, y: pick(&self.y), weights: pick(&self.weights) }
    }

    fn dataset(&self) -> Dataset<'_> {
        let data = Dataset::new(self.x.view(), &self.y).unwrap();
        let plain = self.weights.iter().all(|&weight| weight == 1.0);
        if plain { data } else { data.with_weights(&self.weights).unwrap() }
    }

    fn fit(&self, estimator: &dyn Estimator) -> Model {
        estimator.fit_with(&self.dataset(), &Context::new()).unwrap()
    }

    /// Fits the first `size` rows, then goes on with each `size` more, through a file.
    fn fit_in_parts(&self, estimator: &dyn Estimator, size: usize) -> Model {
        let part = |start: usize| self.select(start..self.y.len().min(start + size));
        (size..self.y.len()).step_by(size).fold(part(0).fit(estimator), |model, start| {
            let model = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
            estimator.partial_fit(&model, &part(start).dataset(), &Context::new()).unwrap()
        })
    }

    fn fitted(&self, model: &Model) -> Vec<f64> {
        model.predict(self.x.view()).unwrap().to_vec()
    }

    /// The weighted mean of `loss` over the residuals.
    fn mean_loss(&self, model: &Model, loss: impl Fn(f64) -> f64) -> f64 {
        let residuals = self.y.iter().zip(self.fitted(model)).map(|(y, fitted)| y - fitted);
        let total: f64 = residuals.zip(&self.weights).map(|(r, weight)| weight * loss(r)).sum();
        total / self.weights.iter().sum::<f64>()
    }
}

fn estimates(model: &Model) -> Vec<f64> {
    model.coefficients().unwrap().iter().map(|coefficient| coefficient.estimate).collect()
}

fn errors(model: &Model) -> Vec<f64> {
    model.coefficients().unwrap().iter().map(|coefficient| coefficient.std_error.unwrap()).collect()
}

fn note(model: &Model, kind: NoteKind) -> Option<&str> {
    model.notes().iter().find(|note| note.kind == kind).map(|note| note.message.as_str())
}

/// The fewest significant digits that any of `found` shares with its entry of `expected`, zeros aside.
fn digits(found: &[f64], expected: &[f64]) -> f64 {
    assert!(
        found.len() == expected.len() && found.iter().all(|value| value.is_finite()),
        "{found:?}"
    );
    let pairs = found.iter().zip(expected).filter(|pair| *pair.1 != 0.0);
    pairs
        .map(|(found, expected)| -((found - expected) / expected).abs().log10())
        .fold(16.0, f64::min)
}

#[track_caller]
fn assert_digits(found: &[f64], expected: &[f64], least: f64, what: &str) {
    let digits = digits(found, expected);
    assert!(digits >= least, "{what}: {digits:.1} digits in {found:?}, for {expected:?}");
}
