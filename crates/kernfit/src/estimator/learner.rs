//! From settings and raw rows to a fitted [`Model`]. A model's file supplies only [`Learner::learn`].

use super::declaration::{Capability, Declaration, Task};
use super::linear::least_squares::needs_earlier_rows;
use super::model::{Model, Record};
use super::parameter::Parameters;
use super::predictor::Predictor;
use super::tunable::TuningCurve;
use crate::base::context::Context;
use crate::base::dataset::{Dataset, Source};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::notes::{Note, NoteKind};
use crate::base::text::counted;
use crate::numeric::moments::Moments;
use crate::prepare::options::{Common, Missing};
use crate::prepare::pass::Glance;
use crate::prepare::schema::{Coding, Field, Form, Schema};
use crate::prepare::survey;
use crate::prepare::training::{Statistics, Training};
use serde_json::Value;
use std::fmt::Debug;
use std::sync::Arc;

/// The settings of any model, chosen at run time. Every model's own type also has a plain `fit`.
pub trait Estimator: Debug + Send + Sync {
    /// What the model is called, what it does and what it takes.
    fn declaration(&self) -> &'static Declaration;

    /// The settings, by name.
    fn parameters(&self) -> Parameters;

    /// Fits the model on `data`, which may carry weights or come in batches.
    fn fit_with(&self, data: &dyn Source, context: &Context) -> Result<Model>;

    /// Goes on fitting `earlier`, a model of this kind, on more rows.
    fn partial_fit(&self, earlier: &Model, data: &dyn Source, context: &Context) -> Result<Model>;

    /// Cheaper settings that predict about as well, to be fitted in its place on each fold.
    fn for_folds(&self) -> Option<Box<dyn Estimator>> {
        None
    }

    /// Simpler models that may replace this one, if it is free to choose and they do better on new groups
    /// or later times than its own choice, made on shuffled rows, does.
    fn fallbacks(&self) -> Vec<Box<dyn Estimator>> {
        Vec::new()
    }
}

/// A fitted predictor, and what its fit has to report.
pub struct Learned<P> {
    pub predictor: P,
    pub notes: Vec<Note>,
    /// The values found for parameters that were left to the model.
    pub resolved: Vec<(&'static str, Value)>,
    pub tuning: Option<TuningCurve>,
}

impl<P> Learned<P> {
    pub fn new(predictor: P) -> Self {
        Self { predictor, notes: Vec::new(), resolved: Vec::new(), tuning: None }
    }

    pub fn resolve(&mut self, parameter: &'static str, value: impl Into<Value>) {
        self.resolved.push((parameter, value.into()));
    }

    pub fn note(&mut self, kind: NoteKind, message: impl Into<String>) {
        self.notes.push(Note::new(kind, message));
    }
}

/// What a settings type implements. [`declare_estimator!`] then gives it its public methods.
pub(crate) trait Learner {
    /// The name in the shell and in model files.
    const NAME: &'static str;
    const TASK: Task = Task::Regression;
    const CODING: Coding;
    const CAPABILITIES: &'static [Capability];

    type Fitted: Predictor;

    /// Parameters are within their declared limits. Errors from `training` must be passed on as they
    /// are: the first missing cell in a table assumed complete makes the fit start again.
    fn learn(&self, training: &Training<'_>) -> Result<Learned<Self::Fitted>>;

    /// See [`Estimator::fallbacks`].
    fn simpler_choices(&self) -> Vec<Box<dyn Estimator>> {
        Vec::new()
    }

    /// See [`Estimator::for_folds`].
    fn stand_in(&self) -> Option<Box<dyn Estimator>> {
        None
    }

    /// Goes on from `earlier` with more rows, encoded as its own were.
    fn resume(
        &self,
        _earlier: &Self::Fitted,
        _training: &Training<'_>,
    ) -> Result<Learned<Self::Fitted>> {
        Err(Error::new(
            ErrorKind::Unsupported,
            format!("the {} model cannot be fitted in parts", Self::NAME),
        ))
    }
}

type Learn<'a> = &'a dyn Fn(&Training<'_>) -> Result<Learned<Arc<dyn Predictor>>>;

/// Hides the predictor's type, so that the rest of a fit is compiled once.
pub(crate) fn erased<P: Predictor>(
    Learned { predictor, notes, resolved, tuning }: Learned<P>,
) -> Learned<Arc<dyn Predictor>> {
    Learned { predictor: Arc::new(predictor), notes, resolved, tuning }
}

/// One fit of one model.
pub(crate) struct Fit<'a> {
    pub estimator: &'a dyn Estimator,
    pub options: &'a Common,
    pub source: &'a dyn Source,
    pub context: &'a Context,
}

impl Fit<'_> {
    pub fn run(&self, coding: Coding, learn: Learn<'_>) -> Result<Model> {
        let parameters = self.checked_parameters()?;
        let draft = self.draft()?;
        if !survey::needs_survey(&draft) {
            survey::check_usable(&draft, &[])?;
            match self.learn(&draft, learn) {
                Err(error)
                    if error.kind() == ErrorKind::MissingValue
                        && self.options.missing != Missing::Error => {}
                outcome => return Ok(self.assemble(parameters, draft, Vec::new(), outcome?)),
            }
        }
        let (schema, notes) =
            survey::survey(self.source, &draft, self.options, coding, self.context)?;
        survey::check_usable(&schema, &notes)?;
        let outcome = self.learn(&schema, learn)?;
        Ok(self.assemble(parameters, schema, notes, outcome))
    }

    pub fn resume(&self, earlier: &Model, learn: Learn<'_>) -> Result<Model> {
        let parameters = self.checked_parameters()?;
        let schema = earlier.schema().clone();
        check_encoding_is_settled(&schema)?;
        let record = earlier.record().clone();
        let training = Training::new(self.source, &schema, self.options, self.context);
        let (learned, later) = match self.learn(&schema, learn) {
            Err(error) if error.kind() == ErrorKind::Data => match training.reduce_here(&Glance) {
                // A part with no row to use adds only to the counts.
                Ok(((), Statistics { counts, .. })) if counts.used == 0 => {
                    let mut model = earlier.clone();
                    model.record_mut().counts.merge(&counts);
                    return Ok(model);
                }
                _ => return Err(error),
            },
            outcome => outcome?,
        };
        if let Some(note) = later.tally.clone().into_notes().first() {
            return Err(Error::data(format!("a fit in parts cannot encode rows that are unlike the first part's ({note})"))
                .with_help("imputing or adding a category needs the earlier rows again: fit all the rows at once"));
        }
        let Record { counts, columns, targets, .. } = record;
        let mut statistics =
            Statistics { counts, features: columns, targets, ..Default::default() };
        statistics.merge(later);
        let model = self.assemble(parameters, schema, Vec::new(), (learned, statistics));
        Ok(model.with_reading_options(earlier.reading_options().clone()))
    }

    fn checked_parameters(&self) -> Result<Parameters> {
        let parameters = self.estimator.parameters();
        self.estimator.declaration().check(&parameters)?;
        Ok(parameters)
    }

    /// The schema that the first batch's column types suggest.
    fn draft(&self) -> Result<Schema> {
        let draft = |batch: &Dataset<'_>| {
            self.check_targets(batch)?;
            let classify = self.estimator.declaration().task == Task::Classification;
            survey::draft(batch, self.options, classify)
        };
        if let Some(partitions) = self.source.partitions() {
            return draft(partitions.columns());
        }
        let mut schema = None;
        let scanned = self.source.scan(&mut |batch| {
            schema = Some(draft(batch)?);
            Err(Error::new(ErrorKind::Cancelled, ""))
        });
        schema.ok_or_else(|| scanned.err().unwrap_or_else(|| Error::data("the data has no rows")))
    }

    fn check_targets(&self, batch: &Dataset<'_>) -> Result<()> {
        let declaration = self.estimator.declaration();
        let wanted = match (declaration.task, batch.targets().cols()) {
            (Task::Transformation, 1..) => "no target",
            (Task::Transformation, 0) | (_, 1) => return Ok(()),
            (_, 2..) if declaration.offers(Capability::SeveralTargets) => return Ok(()),
            _ => "one target",
        };
        Err(Error::data(format!(
            "the {} model takes {wanted}, but got {}",
            declaration.name,
            batch.targets().cols()
        )))
    }

    fn learn(
        &self,
        schema: &Schema,
        learn: Learn<'_>,
    ) -> Result<(Learned<Arc<dyn Predictor>>, Statistics)> {
        let training = Training::new(self.source, schema, self.options, self.context);
        let mut learned = learn(&training)?;
        if training.is_partitioned()
            && let Some(spread) = learned.predictor.without_rows()
        {
            learned.predictor = Arc::new(spread);
        }
        Ok((learned, training.into_statistics()?))
    }

    fn assemble(
        &self,
        mut parameters: Parameters,
        mut schema: Schema,
        mut notes: Vec<Note>,
        (learned, statistics): (Learned<Arc<dyn Predictor>>, Statistics),
    ) -> Model {
        let Statistics { counts, features, targets, tally, .. } = statistics;
        schema.features.means = features.iter().map(Moments::mean).collect();
        for (count, reason) in
            [(counts.no_target, "no target"), (counts.incomplete, "a missing number")]
        {
            if count > 0 {
                let verb = if count == 1 { "was" } else { "were" };
                notes.push(Note::new(
                    NoteKind::Dropped,
                    format!("{} with {reason} {verb} left out", counted(count, "row")),
                ));
            }
        }
        notes.extend(tally.into_notes().into_iter().chain(learned.notes));
        parameters
            .extend(learned.resolved.into_iter().map(|(name, value)| (name.to_owned(), value)));
        let record = Record {
            parameters,
            counts,
            notes,
            metrics: Default::default(),
            tuning: learned.tuning,
            columns: features,
            targets,
        };
        Model::new(self.estimator.declaration(), schema, record, learned.predictor)
    }
}

/// Fails if more rows could have changed how the earlier ones were encoded.
fn check_encoding_is_settled(schema: &Schema) -> Result<()> {
    let encoder = &schema.features;
    let was_imputed = |field: &&Field| {
        matches!(field.form, Form::Number { marked: true, .. } | Form::Ordinal { marked: true, .. })
    };
    if let Some(Field { name, .. }) = encoder.fields.iter().find(was_imputed) {
        let what = format!("imputing the mean of {name:?}, which more rows change,");
        return Err(needs_earlier_rows(&what, "fill the cells, pass `missing=\"drop\"`"));
    }
    if encoder.fields.len() < encoder.source_width {
        return Err(needs_earlier_rows(
            "deciding on a column that the first part left out, as empty or as free text,",
            "leave it out of every part, name it in `categorical`",
        ));
    }
    Ok(())
}

/// Gives a [`Learner`], whose field `common` holds the [`Common`] parameters, its public methods.
macro_rules! declare_estimator {
    ($settings:ty) => {
        const _: () = {
            use $crate::base::{context::Context, dataset, error, table::Table};
            use $crate::estimator::declaration::{self, Declaration};
            use $crate::estimator::learner::{Estimator, Fit, Learner, erased};
            use $crate::estimator::{model::Model, parameter::Parameters};
            use $crate::prepare::options;

            impl $settings {
                /// The default settings.
                pub fn new() -> Self {
                    Self::default()
                }

                /// Fits the model on all cores. For weights, threads or a model without a target, see
                /// [`Estimator::fit_with`].
                pub fn fit<'a>(
                    &self,
                    features: impl Into<Table<'a>>,
                    targets: impl Into<Table<'a>>,
                ) -> error::Result<Model> {
                    self.fit_with(&dataset::Dataset::new(features, targets)?, &Context::new())
                }

                /// What to do with a missing number.
                #[must_use]
                pub fn missing(mut self, missing: options::Missing) -> Self {
                    self.common.missing = missing;
                    self
                }

                /// Treats `column` as a category, whatever it holds.
                #[must_use]
                pub fn categorical(mut self, column: &str) -> Self {
                    self.common
                        .categorical
                        .get_or_insert_default()
                        .push(options::Label::Text(column.to_owned()));
                    self
                }

                /// Treats `column` as a category with these levels, from lowest to highest.
                #[must_use]
                pub fn ordinal(mut self, column: &str, levels: &[&str]) -> Self {
                    let levels = levels
                        .iter()
                        .map(|&level| options::Label::Text(level.to_owned()))
                        .collect();
                    self.common.ordinal.get_or_insert_default().insert(column.to_owned(), levels);
                    self
                }

                /// What a weight says about its row.
                #[must_use]
                pub fn weight_type(mut self, weight_type: options::WeightType) -> Self {
                    self.common.weight_type = weight_type;
                    self
                }

                /// The seed for shuffling and sampling.
                #[must_use]
                pub fn random_state(mut self, seed: u64) -> Self {
                    self.common.random_state = seed;
                    self
                }
            }

            impl Estimator for $settings {
                fn declaration(&self) -> &'static Declaration {
                    static DECLARATION: std::sync::OnceLock<Declaration> =
                        std::sync::OnceLock::new();
                    DECLARATION.get_or_init(|| {
                        Declaration::derive::<Self>(Self::NAME, Self::TASK, Self::CAPABILITIES)
                    })
                }

                fn parameters(&self) -> Parameters {
                    declaration::to_parameters(self)
                }

                fn fit_with(
                    &self,
                    source: &dyn dataset::Source,
                    context: &Context,
                ) -> error::Result<Model> {
                    let fit = Fit { estimator: self, options: &self.common, source, context };
                    fit.run(Self::CODING, &|training| self.learn(training).map(erased))
                }

                fn for_folds(&self) -> Option<Box<dyn Estimator>> {
                    self.stand_in()
                }

                fn fallbacks(&self) -> Vec<Box<dyn Estimator>> {
                    self.simpler_choices()
                }

                fn partial_fit(
                    &self,
                    earlier: &Model,
                    source: &dyn dataset::Source,
                    context: &Context,
                ) -> error::Result<Model> {
                    let fitted = earlier.fitted().filter(|_| earlier.name() == Self::NAME);
                    let fitted = fitted.ok_or_else(|| {
                        error::Error::parameter(format!(
                            "the earlier model is not a {} model",
                            Self::NAME
                        ))
                    })?;
                    let fit = Fit { estimator: self, options: &self.common, source, context };
                    fit.resume(earlier, &|training| self.resume(fitted, training).map(erased))
                }
            }
        };
    };
}
pub(crate) use declare_estimator;
