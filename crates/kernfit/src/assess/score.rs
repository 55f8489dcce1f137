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

/// The errors of a model over batches of rows.
#[derive(Debug, Default)]
pub(crate) struct Scorer {
    pub errors: Vec<Errors>,
    counts: RowCounts,
    notes: Vec<Note>,
}

impl Scorer {
    pub fn absorb(&mut self, model: &Model, batch: &Dataset<'_>, context: &Context) -> Result<()> {
        let schema = model.schema();
        let bound = BoundBatch::new(batch, schema)?;
        let mut rows = Vec::new();
        bound.sift(
            0..batch.rows(),
            schema.features.missing == Missing::Drop,
            &mut rows,
            &mut self.counts,
        )?;
        let predictions = model.compute(Quantity::Prediction, batch.features(), context)?;
        self.errors.resize(schema.targets.fields.len(), Errors::default());
        for (target, errors) in self.errors.iter_mut().enumerate() {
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
                    (predicted - truth, truth)
                };
                errors.absorb(error, truth, bound.weights().map_or(1.0, |weights| weights[row]));
            }
        }
        self.notes.extend(predictions.notes);
        Ok(())
    }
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
        let mut scorer = Scorer::default();
        data.scan(&mut |batch| scorer.absorb(self, batch, context))?;
        let Scorer { errors, counts, mut notes } = scorer;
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
