//! Comparing predictions with targets.

use crate::base::context::Context;
use crate::base::dataset::{Dataset, Source};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::notes::{Note, NoteKind};
use crate::base::text::counted;
use crate::estimator::declaration::Task;
use crate::estimator::metrics::Metrics;
use crate::estimator::model::Model;
use crate::estimator::predictions::Predictions;
use crate::estimator::predictor::Quantity;
use crate::numeric::moments::Moments;
use crate::prepare::options::Missing;
use crate::prepare::sieve::{BoundBatch, RowCounts};

/// The rows whose errors one task sums.
const SUMMED_ROWS: usize = 4096;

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
    let predicted = Predicted::new(model, batch, context)?;
    let targets = 0..model.schema().targets.fields.len();
    targets.map(|target| predicted.outcomes(target, &predicted.rows)).collect()
}

/// A batch and its predictions.
struct Predicted<'a> {
    model: &'a Model,
    bound: BoundBatch<'a>,
    /// The usable rows.
    rows: Vec<usize>,
    counts: RowCounts,
    predictions: Predictions,
}

impl<'a> Predicted<'a> {
    fn new(model: &'a Model, batch: &'a Dataset<'a>, context: &Context) -> Result<Self> {
        let bound = BoundBatch::new(batch, model.schema())?;
        let (all, mut counts) = (0..batch.rows(), RowCounts::default());
        let (mut rows, drops) = (Vec::new(), model.schema().features.missing == Missing::Drop);
        if !drops && bound.is_plain(all.clone()) {
            (rows, counts.used) = (all.collect(), batch.rows());
        } else {
            bound.sift(all, drops, &mut rows, &mut counts)?;
        }
        let predictions = model.compute(Quantity::Prediction, batch.features(), context)?;
        Ok(Self { model, bound, rows, counts, predictions })
    }

    /// The outcomes of `target` in some of the usable `rows`.
    fn outcomes(&self, target: usize, rows: &[usize]) -> Result<Vec<Outcome>> {
        // A class that training never saw is no fault in the data, only a sure miss.
        let classify = self.model.classes().is_some();
        if !classify {
            self.bound.y.check_cells(target, rows)?;
        }
        let output = self.model.predictor().scored_output(target);
        let outcome = |&row: &usize| {
            let (truth, predicted) =
                (self.bound.y.value(target, row), self.predictions.values[(row, output)]);
            let (error, truth) = if classify {
                (f64::from(truth != predicted), 0.0)
            } else {
                (truth - predicted, truth)
            };
            let weight = self.bound.weights().map_or(1.0, |weights| weights[row]);
            Outcome { row, error, truth, weight }
        };
        Ok(rows.iter().map(outcome).collect())
    }
}

/// A score that grows batch by batch.
pub(crate) struct Scorer<'a> {
    model: &'a Model,
    errors: Vec<Errors>,
    counts: RowCounts,
    notes: Vec<Note>,
}

impl<'a> Scorer<'a> {
    pub fn new(model: &'a Model) -> Result<Self> {
        if model.declaration().task == Task::Transformation {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("the {} model has no target to score", model.name()),
            ));
        }
        let errors = vec![Errors::default(); model.schema().targets.fields.len()];
        Ok(Self { model, errors, counts: RowCounts::default(), notes: Vec::new() })
    }

    /// Scores the usable rows of `batch`, and says which they are.
    pub fn absorb(&mut self, batch: &Dataset<'_>, context: &Context) -> Result<Vec<usize>> {
        let predicted = Predicted::new(self.model, batch, context)?;
        for (target, errors) in self.errors.iter_mut().enumerate() {
            let parts = context
                .map_items(predicted.rows.chunks(SUMMED_ROWS).collect(), |rows| {
                    predicted.outcomes(target, rows).map(|outcomes| Errors::of(&outcomes))
                })?;
            parts.iter().for_each(|part| errors.merge(part));
        }
        self.counts.merge(&predicted.counts);
        self.notes = Note::merged(self.notes.drain(..).chain(predicted.predictions.notes));
        Ok(predicted.rows)
    }

    pub fn finish(self) -> Result<Score> {
        let Self { model, errors, counts, mut notes } = self;
        counts.check_some_used(model.schema())?;
        if counts.no_target > 0 {
            notes.push(Note::new(
                NoteKind::Dropped,
                format!("{} had no target to score against", counted(counts.no_target, "row")),
            ));
        }
        Ok(Score {
            metrics: Errors::metrics(&errors, model.declaration().task),
            rows: counts,
            notes,
        })
    }
}

impl Model {
    /// Predicts the rows of `data` and compares with their targets. Rows with none are left out.
    pub fn score(&self, data: &dyn Source, context: &Context) -> Result<Score> {
        let mut scorer = Scorer::new(self)?;
        data.scan(&mut |batch| scorer.absorb(batch, context).map(drop))?;
        scorer.finish()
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
