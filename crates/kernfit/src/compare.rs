//! Several models on the same folds, ranked by their error on rows that they have not seen.

use crate::assess::trial::{Results, Trial};
use crate::assess::validation::{Validation, conclude, sampling_note};
use crate::base::context::Context;
use crate::base::dataset::Dataset;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::notes::Note;
use crate::base::table::Cells;
use crate::base::text::label_value;
use crate::catalogue::{self, Entry};
use crate::estimator::declaration::{Capability, Task};
use crate::estimator::learner::Estimator;
use crate::estimator::metrics::Metrics;
use crate::estimator::model::Model;
use crate::estimator::parameter::Parameters;
use crate::insight::findings::examine_columns;
use crate::prepare::options::Common;
use crate::prepare::schema::{Coding, Schema};
use crate::prepare::survey;
use crate::prepare::training::Training;
use serde::Serialize;
use std::time::Instant;

/// The regressors that any other has to beat. They take part whichever models are asked for.
const BASELINES: [&str; 2] = ["constant", "linear"];

type Entrants = Vec<Box<dyn Estimator>>;

/// Which models to compare, and how.
#[derive(Debug, Clone, Default)]
pub struct Contest<'a> {
    /// Names from the [`catalogue`]. If there are none, every model that suits the target takes part.
    pub models: Vec<String>,
    /// Settings, each given to the models that take it.
    pub parameters: Parameters,
    /// The folds, which are the same for all.
    pub validation: Validation<'a>,
    /// Whether to fit the best model on all the rows afterwards.
    pub fit_best: bool,
}

/// How one model fared.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Standing {
    /// Its name in the shell.
    pub model: &'static str,
    /// Its settings in the first fold, every `auto` resolved.
    pub parameters: Parameters,
    /// The `cv_` and `baseline_` figures of [`assess`](crate::assess).
    #[serde(flatten)]
    pub metrics: Metrics,
    /// The time that it took to fit and predict the folds.
    pub seconds: f64,
    /// Whether the best model beats it by no more than chance would: by at most two standard errors
    /// of their difference, row by row.
    pub as_good_as_best: bool,
}

/// A model that took no part.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Its name in the shell.
    pub model: &'static str,
    /// Why.
    pub reason: String,
}

/// The result of [`compare`]. Serialised, it is what `kernfit compare --json` prints.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The target's name; several are joined by commas.
    pub target: String,
    /// Regression, or classification for a target of text.
    pub task: Task,
    /// The number of usable rows.
    pub rows: usize,
    /// The models, best first. There is at least one.
    pub models: Vec<Standing>,
    /// The models that were unsuitable or refused.
    pub skipped: Vec<Skipped>,
    /// What there is to say about the data.
    #[serde(serialize_with = "messages")]
    pub notes: Vec<Note>,
    /// The best model, fitted on all the rows and calibrated, if the contest asked for it.
    #[serde(skip)]
    pub best: Option<Model>,
}

fn messages<S: serde::Serializer>(notes: &[Note], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(notes.iter().map(|note| &note.message))
}

/// Ranks models by their out-of-sample error on `data`. A model that cannot take the data is listed
/// among the [skipped](Comparison::skipped); only if none can is that an error.
///
/// ```
/// use kernfit::{Contest, Context, Dataset};
///
/// let x: Vec<f64> = (0..60).map(|i| f64::from(i) / 10.0).collect();
/// let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
/// let contest = Contest { models: vec!["kernel".into()], ..Contest::default() };
/// let comparison = kernfit::compare(&Dataset::new(&x, &y)?, &contest, &Context::new())?;
/// let ranking: Vec<_> = comparison.models.iter().map(|standing| standing.model).collect();
/// assert_eq!(ranking, ["kernel", "linear", "constant"]);
/// # Ok::<(), kernfit::Error>(())
/// ```
pub fn compare(data: &Dataset<'_>, contest: &Contest<'_>, context: &Context) -> Result<Comparison> {
    let validation = &contest.validation;
    validation.check(data)?;
    let task = contest.task(data)?;
    let (entrants, mut skipped) = contest.entrants(task, data)?;
    let options: Common = serde_json::from_value(contest.parameters.clone().into())
        .map_err(|error| Error::parameter(error.to_string()))?;
    let (schema, mut notes) = encoding(data, &options, task, context)?;
    let rows = Training::new(data, &schema, &options, context).usable_rows()?.len();
    let mut trial = Trial::new(&schema, data, validation, options.random_state, context)?;
    trial.check()?;
    let findings = examine_columns(data, &schema, context)?;
    notes.extend(findings.iter().map(|finding| finding.note()).chain(sampling_note(&trial, rows)));

    let mut finishers = race(entrants, &trial, validation, &mut skipped, context)?;
    let models = finishers.iter().map(|finisher| finisher.standing.clone()).collect();
    let mut best = None;
    if contest.fit_best {
        let Finisher { estimator, results, .. } = finishers.swap_remove(0);
        context.stage("fitting the best model");
        let mut model = estimator.fit_with(data, context)?.with_findings(data, context)?;
        model.record_mut().notes.extend(sampling_note(&trial, rows));
        trial.encode_for(model.schema(), context)?;
        best = Some(conclude(model, data, &trial, Ok(results), validation, context)?);
    }
    let targets: Vec<&str> = schema.targets.fields.iter().map(|field| &*field.name).collect();
    Ok(Comparison { target: targets.join(", "), task, rows, models, skipped, notes, best })
}

impl Contest<'_> {
    /// Classification if the target is text, or if only classifiers are asked for.
    fn task(&self, data: &Dataset<'_>) -> Result<Task> {
        if data.targets().cols() == 0 {
            return Err(Error::data("there is no target to compare models on"));
        }
        let is_text = matches!(data.targets().cells(0), Cells::Categories(labels)
            if labels.levels().iter().filter(|label| label.parse::<f64>().is_err()).count() * 2 > labels.levels().len()
                || labels.levels().iter().all(|label| label_value(label).is_some()));
        let named = self.named()?;
        let all =
            |task| !named.is_empty() && named.iter().all(|entry| entry.declaration().task == task);
        Ok(if all(Task::Classification) || (is_text && !all(Task::Regression)) {
            Task::Classification
        } else {
            Task::Regression
        })
    }

    fn named(&self) -> Result<Vec<&'static Entry>> {
        self.models.iter().map(|name| catalogue::find(name)).collect()
    }

    /// The settings of the models that suit the target, in the catalogue's order, and the others.
    fn entrants(&self, task: Task, data: &Dataset<'_>) -> Result<(Entrants, Vec<Skipped>)> {
        let invited =
            |entry: &&Entry| match self.models.is_empty() || BASELINES.contains(&entry.name()) {
                true if entry.declaration().task == task => true,
                _ => self.models.iter().any(|name| name == entry.name()),
            };
        let invited: Vec<&Entry> = catalogue::models().iter().filter(invited).collect();
        let takes = |entry: &Entry, name: &str| entry.declaration().parameter(name).is_ok();
        if let Some(name) =
            self.parameters.keys().find(|name| !invited.iter().any(|entry| takes(entry, name)))
        {
            return Err(Error::parameter(format!(
                "none of the models has a parameter `{}`",
                name.escape_debug()
            )));
        }
        let (mut entrants, mut skipped) = (Vec::new(), Vec::new());
        for entry in invited {
            let reason = match entry.declaration().task {
                Task::Transformation => "it predicts nothing",
                Task::Regression if task != Task::Regression => "it predicts numbers, not classes",
                Task::Classification if task != Task::Classification => {
                    "it predicts classes, not numbers"
                }
                _ if data.targets().cols() > 1
                    && !entry.declaration().offers(Capability::SeveralTargets) =>
                {
                    "it takes only one target"
                }
                _ => {
                    let mut parameters = self.parameters.clone();
                    parameters.retain(|name, _| takes(entry, name));
                    entrants.push(entry.estimator(parameters)?);
                    continue;
                }
            };
            skipped.push(Skipped { model: entry.name(), reason: reason.to_owned() });
        }
        Ok((entrants, skipped))
    }
}

/// An encoding of `data` that favours no model, for telling which rows are usable and which are copies.
fn encoding(
    data: &Dataset<'_>,
    options: &Common,
    task: Task,
    context: &Context,
) -> Result<(Schema, Vec<Note>)> {
    if task == Task::Classification && data.targets().cols() > 1 {
        return Err(Error::data("classifiers take one target"));
    }
    let draft = survey::draft(data, options, task == Task::Classification)?;
    let (schema, notes) = survey::survey(data, &draft, options, Coding::OneHot, context)?;
    survey::check_usable(&schema, &notes)?;
    Ok((schema, notes))
}

struct Finisher {
    estimator: Box<dyn Estimator>,
    results: Results,
    standing: Standing,
}

/// Runs every entrant on the same folds, and gives those that finish, best first.
fn race(
    entrants: Entrants,
    trial: &Trial,
    validation: &Validation<'_>,
    skipped: &mut Vec<Skipped>,
    context: &Context,
) -> Result<Vec<Finisher>> {
    let (mut finishers, mut first_error) = (Vec::new(), None);
    let (folds, count) = (trial.folds_for(validation.enough_rows), entrants.len());
    for (number, estimator) in entrants.into_iter().enumerate() {
        let (model, started) = (estimator.declaration().name, Instant::now());
        let context = &context.within_stage(&format!("trying {model}, {} of {count}", number + 1));
        match trial.run(&*estimator, folds, context) {
            Ok(results) => {
                let (seconds, parameters) =
                    (started.elapsed().as_secs_f64(), results.parameters.clone());
                let metrics = trial.metrics(&results);
                let standing =
                    Standing { model, parameters, metrics, seconds, as_good_as_best: true };
                finishers.push(Finisher { estimator, results, standing });
            }
            Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
            Err(error) => {
                skipped.push(Skipped { model, reason: error.message().to_owned() });
                first_error.get_or_insert(error);
            }
        }
    }
    // In single precision, so that models equal but for rounding keep the catalogue's order.
    let error = |Finisher { standing: Standing { metrics, .. }, .. }: &Finisher| {
        let error = metrics.get("cv_rmse").zip(metrics.get("baseline_rmse"));
        let error = error.map(|(error, baseline)| error / baseline.max(f64::MIN_POSITIVE) + 1e-2);
        error.or(metrics.get("cv_accuracy").map(|right| -right)).unwrap_or(f64::INFINITY) as f32
    };
    finishers.sort_by(|a, b| error(a).total_cmp(&error(b)));
    let Some((best, rest)) = finishers.split_first_mut() else {
        return Err(first_error
            .unwrap_or_else(|| Error::parameter("none of the `models` suits the target")));
    };
    for finisher in rest {
        finisher.standing.as_good_as_best = error(finisher) == error(best)
            || !trial.clearly_beats(&best.results, &finisher.results);
    }
    Ok(finishers)
}
