//! The honest error: each fold is predicted by a model whose encoding, scaling and tuning never saw it.

use super::folds::{Fold, Split};
use super::score::{Errors, Scorer};
use crate::base::context::Context;
use crate::base::dataset::Dataset;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::notes::{Note, NoteKind};
use crate::base::text::grouped;
use crate::estimator::declaration::Task;
use crate::estimator::learner::Estimator;
use crate::estimator::metrics::Metrics;
use crate::estimator::model::Model;
use crate::numeric::moments::Moments;
use crate::prepare::options::Common;
use crate::prepare::training::{Block, Training};

/// How the out-of-sample error is measured.
#[derive(Debug, Clone)]
pub struct Validation<'a> {
    /// The number of folds, at least 2.
    pub folds: usize,
    /// How rows are dealt into them.
    pub split: Split<'a>,
    /// A larger table is measured on a random sample of this many rows.
    pub max_rows: usize,
}

impl Default for Validation<'_> {
    fn default() -> Self {
        Self { folds: 5, split: Split::Shuffled, max_rows: 50_000 }
    }
}

/// Measures the error of `model`, which `estimator` fitted on `data`, and returns it with these
/// [`metrics`](Model::metrics):
///
/// | Name | Meaning |
/// |---|---|
/// | `rmse`, `mae`, `r2` | On the training rows, which flatters the model |
/// | `cv_rmse`, `cv_mae`, `cv_r2` | Out of sample |
/// | `cv_rmse_se` | The standard error of `cv_rmse`, from its spread over the folds |
/// | `baseline_rmse` | Of predicting the mean, on the same folds |
/// | `cv_rows`, `cv_folds` | The rows and folds behind those |
///
/// A classifier has `accuracy` in place of `rmse`, and its baseline predicts the commonest class. If
/// the folds cannot be fitted, for too few rows say, a note takes the place of their figures.
///
/// ```
/// use kernfit::{ConstantRegressor, Context, Dataset, Estimator, Validation};
///
/// let data = Dataset::new(&[1.0, 2.0, 3.0, 4.0], &[1.0, 3.0, 2.0, 6.0])?;
/// let (estimator, context) = (ConstantRegressor::new(), Context::new());
/// let model = estimator.fit_with(&data, &context)?;
/// let metrics = kernfit::assess(model, &estimator, &data, &Validation::default(), &context)?.metrics();
/// assert!(metrics.get("cv_rmse") > metrics.get("rmse"));
/// # Ok::<(), kernfit::Error>(())
/// ```
pub fn assess(
    mut model: Model,
    estimator: &dyn Estimator,
    data: &Dataset<'_>,
    validation: &Validation<'_>,
    context: &Context,
) -> Result<Model> {
    if model.declaration().task == Task::Transformation {
        return Ok(model);
    }
    let trial = Trial::new(&model, data, validation, context)?;
    let training_rows = if model.predictor().is_cheap_per_row() { data } else { &trial.sample };
    let mut metrics = model.score(training_rows, context)?.metrics;
    let note = match trial.run(estimator, context) {
        Ok(measured) => {
            metrics.extend(measured);
            (model.rows().used > validation.max_rows).then(|| {
                let rows = grouped(trial.sample.rows());
                format!("the error was measured on a sample of {rows} rows; fitted on all of them, the model may do better")
            })
        }
        Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
        Err(error) => {
            Some(format!("the out-of-sample error could not be measured: {}", error.message()))
        }
    };
    let record = model.record_mut();
    record.metrics = metrics;
    record.notes.extend(note.map(|message| Note::new(NoteKind::Approximation, message)));
    Ok(model)
}

/// Usable rows, at most as many as are allowed, divided into folds.
pub(crate) struct Trial {
    sample: Dataset<'static>,
    folds: Vec<Fold>,
    baseline: Vec<Errors>,
}

impl Trial {
    /// `model` was fitted on `data`, and tells which rows are usable and which are copies.
    pub fn new(
        model: &Model,
        data: &Dataset<'_>,
        validation: &Validation<'_>,
        context: &Context,
    ) -> Result<Self> {
        if validation.folds < 2 {
            return Err(Error::parameter(format!("`folds` cannot be {}", validation.folds))
                .with_help("give 2 or more"));
        }
        validation.split.check(data.features())?;
        let seed =
            model.parameters().get("random_state").and_then(|seed| seed.as_u64()).unwrap_or(0);
        let options = Common::default();
        let mut chosen = Training::new(data, model.schema(), &options, context).usable_rows()?;
        if chosen.len() > validation.max_rows {
            chosen = fastrand::Rng::with_seed(seed).choose_multiple(chosen, validation.max_rows);
            chosen.sort_unstable();
        }
        let sample = data.select_rows(&chosen);
        let rows = Training::new(&sample, model.schema(), &options, context).rows()?;
        let folds = validation.split.folds(rows.block(), &chosen, validation.folds, seed);
        let baseline = baseline_errors(rows.block(), &folds, model.declaration().task);
        drop(rows);
        Ok(Self { sample, folds, baseline })
    }

    pub fn run(&self, estimator: &dyn Estimator, context: &Context) -> Result<Metrics> {
        if self.folds.is_empty() {
            return Err(Error::data(
                "there are too few distinct rows, groups or times to hold any out",
            ));
        }
        let task = estimator.declaration().task;
        let headline = if task == Task::Classification { "accuracy" } else { "rmse" };
        let mut total = vec![Errors::default(); self.baseline.len()];
        let mut spread = Moments::default();
        for (number, fold) in self.folds.iter().enumerate() {
            let context = &context.within_stage(&format!(
                "measuring the error, fold {} of {}",
                number + 1,
                self.folds.len()
            ));
            let model = estimator
                .fit_with(&self.sample.select_rows(&fold.train), context)
                .map_err(|error| error.within("in a fold"))?;
            let mut scorer = Scorer::default();
            scorer.absorb(&model, &self.sample.select_rows(&fold.test), context)?;
            total.iter_mut().zip(&scorer.errors).for_each(|(total, errors)| total.merge(errors));
            if let Some(figure) = Errors::metrics(&scorer.errors, task).get(headline) {
                spread.merge(&Moments::of_value(figure, 1.0));
            }
        }
        let mut metrics = Metrics::default();
        Errors::metrics(&total, task)
            .iter()
            .for_each(|(name, value)| metrics.set(&format!("cv_{name}"), value));
        metrics
            .set(&format!("cv_{headline}_se"), spread.deviation() / (spread.weight - 1.0).sqrt());
        metrics.set(
            &format!("baseline_{headline}"),
            Errors::metrics(&self.baseline, task).get(headline),
        );
        metrics.set("cv_rows", self.sample.rows());
        metrics.set("cv_folds", self.folds.len());
        Ok(metrics)
    }
}

/// The errors of predicting, in each fold, the mean or the commonest class of its training rows.
fn baseline_errors(block: Block<'_>, folds: &[Fold], task: Task) -> Vec<Errors> {
    let mut errors =
        vec![Errors::default(); if task == Task::Classification { 1 } else { block.y.cols() }];
    for fold in folds {
        let mut columns = vec![Moments::default(); block.y.cols()];
        for (j, column) in columns.iter_mut().enumerate() {
            fold.train.iter().for_each(|&row| {
                column.merge(&Moments::of_value(block.y.get(row, j), block.weight(row)))
            });
        }
        let commonest = (0..columns.len())
            .rev()
            .max_by(|&a, &b| columns[a].mean().total_cmp(&columns[b].mean()))
            .unwrap_or(0);
        for (j, errors) in errors.iter_mut().enumerate() {
            let (j, predicted) = if task == Task::Classification {
                (commonest, 1.0)
            } else {
                (j, columns[j].mean())
            };
            fold.test.iter().for_each(|&row| {
                errors.absorb(
                    predicted - block.y.get(row, j),
                    block.y.get(row, j),
                    block.weight(row),
                )
            });
        }
    }
    errors
}
