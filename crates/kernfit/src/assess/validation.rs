//! The honest error: each fold is predicted by a model whose encoding, scaling and tuning never saw it.

use super::folds::Split;
use super::trial::{Results, Trial, sample_rows};
use crate::base::context::Context;
use crate::base::dataset::Dataset;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::notes::{Note, NoteKind};
use crate::base::text::grouped;
use crate::estimator::declaration::{Capability, Task};
use crate::estimator::learner::Estimator;
use crate::estimator::metrics::Metrics;
use crate::estimator::model::Model;

/// On fewer residuals than this, a model's own formula gives better intervals than they would.
const FORMULA_ROWS: usize = 100;

/// How the out-of-sample error is measured.
#[derive(Debug, Clone)]
pub struct Validation<'a> {
    /// The number of folds, at least 2.
    pub folds: usize,
    /// How rows are dealt into them.
    pub split: Split<'a>,
    /// A larger table is measured on a random sample of this many rows.
    pub max_rows: usize,
    /// A model that is slow to fit runs no more folds once this many rows have been scored.
    pub enough_rows: usize,
    /// Whether to calibrate a regressor's prediction intervals on the residuals.
    pub calibrate: bool,
}

impl Default for Validation<'_> {
    fn default() -> Self {
        Self {
            folds: 5,
            split: Split::Shuffled,
            max_rows: 50_000,
            enough_rows: 8000,
            calibrate: true,
        }
    }
}

impl Validation<'_> {
    pub(crate) fn check(&self, data: &Dataset<'_>) -> Result<()> {
        self.check_folds()?;
        self.split.check(data.features())
    }

    pub(crate) fn check_folds(&self) -> Result<()> {
        if self.folds < 2 {
            return Err(Error::parameter(format!("`folds` cannot be {}", self.folds))
                .with_help("give 2 or more"));
        }
        Ok(())
    }
}

/// Measures the error of `model`, which `estimator` fitted on `data`, and returns it with calibrated
/// [intervals](Model::predict_interval) and these [`metrics`](Model::metrics):
///
/// | Name | Meaning |
/// |---|---|
/// | `rmse`, `mae`, `r2` | On the training rows, which flatters the model |
/// | `cv_rmse`, `cv_mae`, `cv_r2` | Out of sample |
/// | `cv_rmse_se` | The standard error of `cv_rmse` |
/// | `baseline_rmse` | Of predicting the mean, on the same folds |
/// | `cv_rows`, `cv_folds` | The rows and folds that were scored |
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
    validation.check(data)?;
    let (schema, seed) = (model.schema(), model.seed());
    let held_out =
        model.predictor().held_out().filter(|_| matches!(validation.split, Split::Shuffled));
    if let Some(held_out) = held_out {
        let (trial, folds) = (
            Trial::of_rows(schema, data, &held_out.rows, validation, seed, context)?,
            held_out.folds,
        );
        if let Ok(results) = trial.adopt(held_out) {
            let mut model = conclude(model, data, &trial, Ok(results), validation, context)?;
            model.record_mut().metrics.set("cv_folds", folds);
            return Ok(model);
        }
    }
    let mut trial = Trial::new(schema, data, validation, seed, context)?;
    let folds = folds_to_run(&model, &trial, validation);
    let mut results = trial.run(estimator, folds, context);
    if !matches!(validation.split, Split::Shuffled)
        && let Ok(own) = &results
        && let Some((simpler, better)) = better_fallback(estimator, &trial, (own, folds), context)?
    {
        let about_data = model
            .notes()
            .iter()
            .filter(|note| matches!(note.kind, NoteKind::Reading | NoteKind::Insight))
            .cloned();
        let message = format!(
            "{} chose the {} model, since its own first choice did worse on these folds",
            model.name(),
            simpler.declaration().name
        );
        model = simpler.fit_with(data, context)?.with_notes(
            about_data.chain([Note::new(NoteKind::Tuning, message)]).collect::<Vec<_>>(),
        );
        trial.encode_for(model.schema(), context)?;
        results = Ok(better);
    }
    let note = sampling_note(&trial, model.rows().used).filter(|_| results.is_ok());
    model.record_mut().notes.extend(note);
    conclude(model, data, &trial, results, validation, context)
}

/// All the folds, unless `model` is slow to fit.
pub(crate) fn folds_to_run(model: &Model, trial: &Trial, validation: &Validation<'_>) -> usize {
    let is_quick = model.predictor().is_cheap_per_row();
    trial.folds_for(if is_quick { usize::MAX } else { validation.enough_rows })
}

/// The best of `estimator`'s fallbacks and its results, if any has a lower error than `own` on the same folds.
fn better_fallback(
    estimator: &dyn Estimator,
    trial: &Trial,
    (own, folds): (&Results, usize),
    context: &Context,
) -> Result<Option<(Box<dyn Estimator>, Results)>> {
    let error = |results: &Results| trial.metrics(results).get("cv_rmse").unwrap_or(f64::INFINITY);
    let (mut least, mut best) = (error(own), None);
    for fallback in estimator.fallbacks() {
        if let Ok(results) = trial.run(&*fallback, folds, context)
            && error(&results) < least * (1.0 - 1e-6)
        {
            (least, best) = (error(&results), Some((fallback, results)));
        }
    }
    context.check_cancelled().map(|()| best)
}

/// Gives `model`, which was fitted on `data`, the figures and the intervals that `results` support.
pub(crate) fn conclude(
    model: Model,
    data: &Dataset<'_>,
    trial: &Trial,
    results: Result<Results>,
    validation: &Validation<'_>,
    context: &Context,
) -> Result<Model> {
    let metrics = if model.predictor().is_cheap_per_row() || data.rows() <= validation.max_rows {
        model.score(data, context)?.metrics
    } else {
        let rows = sample_rows(
            model.schema(),
            data,
            validation.enough_rows.max(1),
            model.seed(),
            context,
        )?;
        model.score(&data.select_rows(&rows), context)?.metrics
    };
    record_results(model, metrics, trial, results, validation, context)
}

/// Like [`conclude`], given the `metrics` on the training rows.
pub(crate) fn record_results(
    mut model: Model,
    mut metrics: Metrics,
    trial: &Trial,
    results: Result<Results>,
    validation: &Validation<'_>,
    context: &Context,
) -> Result<Model> {
    match results {
        Ok(results) => {
            metrics.extend(trial.metrics(&results));
            let declaration = model.declaration();
            let fewest = if declaration.offers(Capability::Interval) { FORMULA_ROWS } else { 2 };
            if validation.calibrate
                && declaration.task == Task::Regression
                && results.rows() >= fewest
            {
                context.stage("calibrating the intervals");
                model.set_calibration(trial.calibration(&model, &results, context)?);
            }
        }
        Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
        Err(error) => model.record_mut().notes.push(Note::new(
            NoteKind::Approximation,
            format!("the out-of-sample error could not be measured: {}", error.message()),
        )),
    }
    model.record_mut().metrics = metrics;
    Ok(model)
}

/// What to say if `trial` holds only a sample of the `usable` rows.
pub(crate) fn sampling_note(trial: &Trial, usable: usize) -> Option<Note> {
    (trial.sample.rows() < usable).then(|| {
        let rows = grouped(trial.sample.rows());
        Note::new(
            NoteKind::Approximation,
            format!("the error was measured on a sample of {rows} rows; fitted on all of them, the model may do better"),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::archive::Archive;
    use crate::base::matrix::{Matrix, MatrixView};
    use crate::base::notes::Tally;
    use crate::estimator::held_out::HeldOut;
    use crate::estimator::predictor::{Dimensions, Predictor};
    use crate::models::constant::ConstantRegressor;
    use std::sync::Arc;

    /// Predicts 0, and claims to have missed each held-out row by 3.
    #[derive(Debug)]
    struct Prepared(HeldOut);

    impl Predictor for Prepared {
        fn predict(&self, x: MatrixView<'_>, _: &Context, _: &mut Tally) -> Result<Matrix> {
            Ok(Matrix::zeros(x.rows(), 1))
        }

        fn held_out(&self) -> Option<&HeldOut> {
            Some(&self.0)
        }

        fn save(&self, _: &mut Archive) {}

        fn load(_: &mut Archive, _: Dimensions) -> Result<Self> {
            unreachable!("it is never saved")
        }
    }

    #[test]
    fn predictions_that_a_fit_held_out_take_the_place_of_folds() {
        let values: Vec<f64> = (-100..100).map(f64::from).collect();
        let (data, estimator) = (Dataset::new(&values, &values).unwrap(), ConstantRegressor::new());
        let rows: Vec<usize> = (0..200).step_by(2).collect();
        let predictions = Matrix::from_fn(100, 1, |i, _| values[rows[i]] + [-3.0, 3.0][i % 2]);
        let predictor = Arc::new(Prepared(HeldOut { rows, predictions, folds: 7 }));
        let fitted = estimator.fit_with(&data, &Context::new()).unwrap();
        let model = Model::new(
            fitted.declaration(),
            fitted.schema().clone(),
            fitted.record().clone(),
            predictor,
        );
        let model =
            assess(model, &estimator, &data, &Validation::default(), &Context::new()).unwrap();
        let figures = ["cv_rmse", "cv_rows", "cv_folds"].map(|name| model.metrics().get(name));
        assert_eq!(figures, [3.0, 100.0, 7.0].map(Some));
        assert_eq!(*model.predict_interval(&[5.0], 0.9).unwrap(), [-3.0, 3.0]);
    }
}
