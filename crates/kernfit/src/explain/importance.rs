//! Permutation importance: how much worse a model does once one column is shuffled among the rows.

use super::probe::Probe;
use crate::base::context::Context;
use crate::base::dataset::Dataset;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::Matrix;
use crate::estimator::declaration::Task;
use crate::estimator::model::Model;
use crate::prepare::sieve::BoundBatch;
use serde::Serialize;

/// About how many rows are predicted, over all columns together.
const BUDGET: usize = 60_000;

/// The most times that a small table is shuffled.
const MOST_SHUFFLES: usize = 20;

/// How much a model needs one column.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Importance {
    /// The column's name. A category counts as one column.
    pub column: String,
    /// The rise in RMSE, in the target's units, when the column is shuffled; for a classifier, the
    /// fall in accuracy. It is near zero, on either side, for a column that does not help.
    pub importance: f64,
    /// The standard error of that figure.
    pub std_error: f64,
}

impl Model {
    /// The importance of each column on the rows of `data`, greatest first. Several targets are
    /// averaged. If `data` has no target, the model's own predictions stand in for it, and the figure is
    /// how far they move. A large table is sampled.
    ///
    /// ```
    /// use kernfit::{Context, Dataset, LinearRegression};
    ///
    /// let x = [[1.0, 5.0], [2.0, 3.0], [3.0, 8.0], [4.0, 1.0], [5.0, 4.0]];
    /// let y = x.map(|[a, b]| a + 10.0 * b);
    /// let model = LinearRegression::new().fit(&x, &y)?;
    /// assert_eq!(model.importance(&Dataset::new(&x, &y)?, &Context::new())?[0].column, "x1");
    /// # Ok::<(), kernfit::Error>(())
    /// ```
    pub fn importance(&self, data: &Dataset<'_>, context: &Context) -> Result<Vec<Importance>> {
        if self.declaration().task == Task::Transformation {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("the {} model has no target for a column to be important to", self.name()),
            ));
        }
        let fields = &self.schema().features.fields;
        let budget = if self.predictor().is_cheap_per_row() { 10 * BUDGET } else { BUDGET };
        let per_column = (budget / fields.len()).clamp(200, budget / 12);
        let probe = Probe::new(self, data, per_column, context)?;
        let rows = probe.x.rows();
        if rows < 2 {
            return Err(Error::data("importance needs two or more rows to shuffle"));
        }
        let plain = probe.predict(probe.x.view(), context)?;
        let judge = Judge::new(&probe, &plain, data)?;
        let (before, shuffles) =
            (judge.losses(&plain), (per_column / rows).clamp(1, MOST_SHUFFLES));
        let donors = donors(rows, shuffles, self.seed());
        let mut x = Matrix::from_fn(donors.len(), probe.x.cols(), |i, j| probe.x[(i % rows, j)]);
        let mut found = Vec::new();
        for (number, field) in fields.iter().enumerate() {
            context.stage(&format!("shuffling column {} of {}", number + 1, fields.len()));
            let columns = probe.columns_of(number);
            let fill = |x: &mut Matrix, source: &dyn Fn(usize) -> usize| {
                for i in 0..x.rows() {
                    x.row_mut(i)[columns.clone()]
                        .copy_from_slice(&probe.x.row(source(i))[columns.clone()]);
                }
            };
            fill(&mut x, &|i| donors[i]);
            let after = judge.losses(&probe.predict(x.view(), context)?);
            fill(&mut x, &|i| i % rows);
            let (importance, std_error) = judge.rise(&before, &after);
            found.push(Importance { column: field.name.clone(), importance, std_error });
        }
        found.sort_by(|a, b| b.importance.total_cmp(&a.importance));
        Ok(found)
    }
}

/// For each of `shuffles` copies of the rows, the row that each takes its value from: never itself.
fn donors(rows: usize, shuffles: usize, seed: u64) -> Vec<usize> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let cycle = |_| {
        let mut order: Vec<usize> = (0..rows).collect();
        (1..rows).rev().for_each(|i| order.swap(i, rng.usize(..i)));
        order
    };
    (0..shuffles).flat_map(cycle).collect()
}

/// What predictions are held against.
struct Judge {
    /// A column for each target.
    truth: Matrix,
    /// The output that predicts each target.
    outputs: Vec<usize>,
    /// They add up to 1.
    weights: Vec<f64>,
    classify: bool,
}

impl Judge {
    fn new(probe: &Probe<'_>, plain: &Matrix, data: &Dataset<'_>) -> Result<Self> {
        let (schema, rows) = (probe.model.schema(), probe.x.rows());
        let targets = 0..schema.targets.fields.len();
        let outputs: Vec<usize> =
            targets.map(|target| probe.model.predictor().scored_output(target)).collect();
        let classify = schema.classes().is_some();
        let mut truth =
            Matrix::from_fn(rows, outputs.len(), |i, target| plain[(i, outputs[target])]);
        if data.targets().cols() > 0 {
            let (whole, all) =
                (BoundBatch::new(data, schema)?, (0..data.rows()).collect::<Vec<_>>());
            (0..outputs.len())
                .filter(|_| !classify)
                .try_for_each(|target| whole.y.check_cells(target, &all))?;
            let bound = BoundBatch::new(&probe.sample, schema)?;
            truth = Matrix::from_fn(rows, outputs.len(), |i, target| bound.y.value(target, i));
        }
        let mut weights = probe.weights();
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        Ok(Self { truth, outputs, weights, classify })
    }

    /// Each row's squared error in each target, averaged over the copies of the rows in `predictions`.
    fn losses(&self, predictions: &Matrix) -> Matrix {
        let rows = self.truth.rows();
        Matrix::from_fn(rows, self.outputs.len(), |row, target| {
            let loss = |i| {
                let (predicted, truth) =
                    (predictions[(i, self.outputs[target])], self.truth[(row, target)]);
                if self.classify {
                    f64::from(predicted != truth)
                } else {
                    (predicted - truth).powi(2)
                }
            };
            (row..predictions.rows()).step_by(rows).map(loss).sum::<f64>()
                / (predictions.rows() / rows) as f64
        })
    }

    /// The rise in the error from `before` to `after`, and its standard error.
    fn rise(&self, before: &Matrix, after: &Matrix) -> (f64, f64) {
        let (mut rise, mut std_error) = (0.0, 0.0);
        for target in 0..self.outputs.len() {
            // The error, and how much each row's loss moves it.
            let measure = |losses: &Matrix| {
                let mean: f64 =
                    self.weights.iter().enumerate().map(|(i, w)| w * losses[(i, target)]).sum();
                let (error, slope) = match mean {
                    _ if self.classify => (mean, 1.0),
                    0.0 => (0.0, 0.0),
                    _ => (mean.sqrt(), 0.5 / mean.sqrt()),
                };
                let pulls = self
                    .weights
                    .iter()
                    .enumerate()
                    .map(|(i, w)| w * slope * (losses[(i, target)] - mean));
                (error, pulls.collect::<Vec<_>>())
            };
            let (before, after) = (measure(before), measure(after));
            rise += after.0 - before.0;
            std_error +=
                before.1.iter().zip(&after.1).map(|(a, b)| (b - a).powi(2)).sum::<f64>().sqrt();
        }
        (rise / self.outputs.len() as f64, std_error / self.outputs.len() as f64)
    }
}
