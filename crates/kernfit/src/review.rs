//! A model's error, intervals and findings, from training rows that do not fit in memory.

use crate::assess::folds::Split;
use crate::assess::streamed::Assessor;
use crate::assess::validation::Validation;
use crate::base::context::Context;
use crate::base::dataset::Dataset;
use crate::base::error::Result;
use crate::estimator::declaration::{Capability, Task};
use crate::estimator::learner::Estimator;
use crate::estimator::model::Model;
use crate::insight::findings::{Examiner, Finding};

/// Takes a batch of rows, and how they are dealt into folds.
pub type BatchVisitor<'a> = &'a mut dyn FnMut(&Dataset<'_>, &Split<'_>) -> Result<()>;

/// Whether `estimator` fits a [`Source`](crate::Source) of batches without holding its rows.
pub fn streams(estimator: &dyn Estimator) -> bool {
    let parameters = estimator.parameters();
    estimator.declaration().offers(Capability::PartialFit)
        || parameters.get("solver").is_some_and(|solver| solver == "nystrom")
        || parameters.get("rank").is_some_and(|rank| !rank.is_null())
}

/// What [`Model::with_findings`] and, given a `validation`, [`assess`](crate::assess) do, in one pass over
/// batches and in bounded memory.
///
/// `scan` shows its visitor the batches that `estimator` fitted `model` on. Each comes with its own part
/// of the column of groups or times; the [`Split`] in `validation` only says which it is.
///
/// ```
/// use kernfit::{Context, Dataset, Estimator, LinearRegression, Split, Validation};
///
/// let batches = vec![
///     Dataset::new(&[1.0, 2.0, 3.0], &[1.0, 3.0, 2.0])?,
///     Dataset::new(&[4.0, 5.0, 6.0], &[6.0, 4.0, 7.0])?,
/// ];
/// let (estimator, context) = (LinearRegression::new(), Context::new());
/// let model = kernfit::review(
///     estimator.fit_with(&batches, &context)?,
///     &estimator,
///     &|visit| batches.iter().try_for_each(|batch| visit(batch, &Split::Shuffled)),
///     Some(&Validation::default()),
///     &context,
/// )?;
/// assert!(model.metrics().get("cv_rmse") > model.metrics().get("rmse"));
/// # Ok::<(), kernfit::Error>(())
/// ```
pub fn review(
    model: Model,
    estimator: &dyn Estimator,
    scan: &dyn Fn(BatchVisitor<'_>) -> Result<()>,
    validation: Option<&Validation<'_>>,
    context: &Context,
) -> Result<Model> {
    let validation = validation.filter(|_| model.declaration().task != Task::Transformation);
    let mut assessor =
        validation.map(|validation| Assessor::new(&model, validation)).transpose()?;
    let mut examiner = Examiner::new(&model);
    context.stage("checking the fit");
    scan(&mut |batch, split| {
        assessor.iter_mut().try_for_each(|assessor| assessor.absorb(batch, split, context))?;
        examiner.absorb(batch, context)
    })?;
    let findings = examiner.finish()?;
    let copied = findings.iter().find_map(|finding| match finding {
        Finding::Repeats { share } => Some(*share),
        _ => None,
    });
    let examined = model.clone().noting(&findings);
    match assessor {
        Some(assessor) => assessor.finish(examined, estimator, copied.unwrap_or(0.0), context),
        None => Ok(examined),
    }
}
