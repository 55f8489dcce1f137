//! Comparing predictions with targets.

use crate::base::context::Context;
use crate::base::dataset::{Dataset, Source};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::notes::{Note, NoteKind};
use crate::base::text::counted;
use crate::estimator::declaration::Task;
use crate::estimator::metrics::Metrics;
use crate::estimator::model::Model;
use crate::estimator::predictor::Quantity;
use crate::numeric::moments::Moments;
use crate::prepare::options::Missing;
use crate::prepare::sieve::{BoundBatch, RowCounts};

/// How well a model predicted some rows.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// `rmse`, `mae` and `r2`, averaged over the targets; for a classifier, `accuracy`.
    pub metrics: Metrics,
    /// The rows that were scored, and those that were not.
    pub rows: RowCounts,
    /// What predicting had to say.
    pub notes: Vec<Note>,
}

/// Weighted sums of the errors in one target. A classifier's error is 1 for a wrong class.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Errors {
    squared: f64,
    absolute: f64,
    target: Moments,
}

impl Errors {
    pub fn of(outcomes: &[Outcome]) -> Self {
        let mut errors = Self::default();
        outcomes
            .iter()
            .for_each(|outcome| errors.absorb(outcome.error, outcome.truth, outcome.weight));
        errors
    }

    pub fn absorb(&mut self, error: f64, target: f64, weight: f64) {
        self.merge(&Self {
            squared: weight * error * error,
            absolute: weight * error.abs(),
            target: Moments::of_value(target, weight),
        });
    }

    pub fn merge(&mut self, other: &Self) {
        self.squared += other.squared;
        self.absolute += other.absolute;
        self.target.merge(&other.target);
    }

    /// The figures for `task`, each averaged over `targets`.
    pub fn metrics(targets: &[Self], task: Task) -> Metrics {
        let average = |figure: fn(&Self) -> f64| {
            targets.iter().map(figure).sum::<f64>() / targets.len() as f64
        };
        let mut metrics = Metrics::default();
        if task == Task::Classification {
            metrics.set("accuracy", average(|errors| 1.0 - errors.absolute / errors.target.weight));
        } else {
            metrics.set("rmse", average(|errors| (errors.squared / errors.target.weight).sqrt()));
            metrics.set("mae", average(|errors| errors.absolute / errors.target.weight));
            metrics.set("r2", average(|errors| 1.0 - errors.squared / errors.target.squares));
        }
        metrics
    }
}

/// How one target of one row was predicted.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Outcome {
    pub row: usize,
    /// The target less its prediction; for a classifier, 1 if the class is wrong.
    pub error: f64,
    /// The target; for a classifier, 0.
    pub truth: f64,
    pub weight: f64,
}

/// For each target, how the usable rows of `batch` were predicted.
pub(crate) fn outcomes(
    model: &Model,
    batch: &Dataset<'_>,
    context: &Context,
) -> Result<Vec<Vec<Outcome>>> {
    let mut targets = vec![Vec::new(); model.schema().targets.fields.len()];
    visit_outcomes(model, batch, context, |target, outcome| targets[target].push(outcome))?;
    Ok(targets)
}

/// Predicts `batch`, and shows `visit` the outcome for each target of each usable row.
fn visit_outcomes(
    model: &Model,
    batch: &Dataset<'_>,
    context: &Context,
    mut visit: impl FnMut(usize, Outcome),
) -> Result<(RowCounts, Vec<Note>)> {
    let schema = model.schema();
    let bound = BoundBatch::new(batch, schema)?;
    let (mut rows, mut counts) = (Vec::new(), RowCounts::default());
    bound.sift(
        0..batch.rows(),
        schema.features.missing == Missing::Drop,
        &mut rows,
        &mut counts,
    )?;
    let predictions = model.compute(Quantity::Prediction, batch.features(), context)?;
    for target in 0..schema.targets.fields.len() {
        // A class that training never saw is no fault in the data, only a sure miss.
        let classify = schema.classes().is_some();
        if !classify {
            bound.y.check_cells(target, &rows)?;
        }
        let output = model.predictor().scored_output(target);
        for &row in &rows {
            let (truth, predicted) =
                (bound.y.value(target, row), predictions.values[(row, output)]);
            let (error, truth) = if classify {
                (f64::from(truth != predicted), 0.0)
            } else {
                (truth - predicted, truth)
            };
            let weight = bound.weights().map_or(1.0, |weights| weights[row]);
            visit(target, Outcome { row, error, truth, weight });
        }
    }
    Ok((counts, predictions.notes))
}

impl Model {
    /// Predicts the rows of `data` and compares with their targets. Rows with none are left out.
    pub fn score(&self, data: &dyn Source, context: &Context) -> Result<Score> {
        let task = self.declaration().task;
        if task == Task::Transformation {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("the {} model has no target to score", self.name()),
            ));
        }
        let mut errors = vec![Errors::default(); self.schema().targets.fields.len()];
        let (mut counts, mut notes) = (RowCounts::default(), Vec::new());
        data.scan(&mut |batch| {
            let (scored, remarks) = visit_outcomes(self, batch, context, |target, outcome| {
                errors[target].absorb(outcome.error, outcome.truth, outcome.weight);
            })?;
            counts.merge(&scored);
            notes.extend(remarks);
            Ok(())
        })?;
        counts.check_some_used(self.schema())?;
        if counts.no_target > 0 {
            notes.push(Note::new(
                NoteKind::Dropped,
                format!("{} had no target to score against", counted(counts.no_target, "row")),
            ));
        }
        Ok(Score { metrics: Errors::metrics(&errors, task), rows: counts, notes })
    }
}

/// The standard error of the RMSE, or of the accuracy, of `outcomes` that are independent.
pub(crate) fn standard_error(outcomes: &[Outcome], task: Task) -> f64 {
    let Errors { squared, target: Moments { weight, .. }, .. } = Errors::of(outcomes);
    let mean = squared / weight;
    if mean == 0.0 {
        return 0.0;
    }
    // In units of the mean, since a fourth power could overflow.
    let departure = |o: &Outcome| (o.weight / weight * (o.error * o.error / mean - 1.0)).powi(2);
    let rows = outcomes.len() as f64;
    let relative = (outcomes.iter().map(departure).sum::<f64>() * rows / (rows - 1.0)).sqrt();
    if task == Task::Classification { relative * mean } else { relative * mean.sqrt() / 2.0 }
}
