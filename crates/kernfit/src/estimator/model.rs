//! A fitted model, and what it remembers of its fit.

use super::calibration::Calibration;
use super::declaration::{Declaration, Task};
use super::metrics::Metrics;
use super::parameter::Parameters;
use super::predictor::{Attribute, Coefficient, Dimensions, Predictor};
use super::reach::Reach;
use super::spread::Spread;
use super::tunable::TuningCurve;
use crate::base::archive::{Archive, require};
use crate::base::error::Result;
use crate::base::matrix::MatrixView;
use crate::base::notes::{Note, Tally};
use crate::base::table::ColumnKind;
use crate::numeric::moments::Moments;
use crate::prepare::levels::Levels;
use crate::prepare::schema::{Encoder, Schema};
use crate::prepare::sieve::RowCounts;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::any::Any;
use std::sync::{Arc, OnceLock};

/// What a fit reported.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub parameters: Parameters,
    pub counts: RowCounts,
    pub notes: Vec<Note>,
    pub metrics: Metrics,
    pub tuning: Option<TuningCurve>,
    /// A summary of each encoded feature column.
    pub columns: Vec<Moments>,
    /// A summary of each encoded target column.
    pub targets: Vec<Moments>,
}

/// A column that a model was fitted on.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ColumnInfo<'a> {
    /// Its name; `x0`, `x1` and so on if the training table had none.
    pub name: &'a str,
    /// Its place in the training table, from 0.
    pub position: usize,
    /// What it holds.
    pub kind: ColumnKind,
    /// A category's levels.
    pub levels: Option<&'a [String]>,
}

/// A fitted model of any kind. It takes raw rows, like those it was fitted on, and never changes.
///
/// ```
/// use kernfit::{LinearRegression, Table};
///
/// let houses = Table::new()
///     .with("size", &[1000.0, 1200.0, 1500.0, 2000.0])?
///     .with("town", vec!["Ely", "Wells", "Ely", "Wells"])?;
/// let model = LinearRegression::new().fit(&houses, &[200e3, 290e3, 300e3, 450e3])?;
///
/// // Columns are matched by name.
/// let new = Table::new().with("town", vec!["Wells"])?.with("size", &[1100.0])?;
/// assert!((model.predict(&new)?[0] - 270e3).abs() < 1e-6);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Model {
    declaration: &'static Declaration,
    schema: Schema,
    record: Record,
    predictor: Arc<dyn Predictor>,
    calibration: Option<Arc<Calibration>>,
    reading: Map<String, Value>,
    /// Worked out from the record at the first prediction.
    reach: OnceLock<Reach>,
}

/// Rebuilds the predictor of one kind of model.
pub(crate) type LoadPredictor = fn(&mut Archive, Dimensions) -> Result<Arc<dyn Predictor>>;

impl Model {
    pub(crate) fn new(
        declaration: &'static Declaration,
        schema: Schema,
        record: Record,
        predictor: Arc<dyn Predictor>,
    ) -> Self {
        Self {
            declaration,
            schema,
            record,
            predictor,
            calibration: None,
            reading: Map::new(),
            reach: OnceLock::new(),
        }
    }

    /// The model's name in the shell, such as `knn`.
    pub fn name(&self) -> &'static str {
        self.declaration.name
    }

    /// What kind of model this is.
    pub fn declaration(&self) -> &'static Declaration {
        self.declaration
    }

    /// The settings that it was fitted with, every `auto` resolved.
    pub fn parameters(&self) -> &Parameters {
        &self.record.parameters
    }

    /// The columns that it predicts from.
    pub fn features(&self) -> Vec<ColumnInfo<'_>> {
        describe(&self.schema.features)
    }

    /// The columns that it predicts.
    pub fn targets(&self) -> Vec<ColumnInfo<'_>> {
        describe(&self.schema.targets)
    }

    /// Whether its training table had column names.
    pub fn has_names(&self) -> bool {
        self.schema.features.named
    }

    /// How many feature columns its training table had, those left out included.
    pub fn input_width(&self) -> usize {
        self.schema.features.source_width
    }

    /// The names of the encoded columns, such as `size` and `town[Ely]`.
    pub fn terms(&self) -> Vec<String> {
        self.schema.features.terms()
    }

    /// A classifier's classes, sorted.
    pub fn classes(&self) -> Option<&[String]> {
        self.schema.classes().map(Levels::labels)
    }

    /// What became of the training rows.
    pub fn rows(&self) -> RowCounts {
        self.record.counts
    }

    /// What the fit had to say.
    pub fn notes(&self) -> &[Note] {
        &self.record.notes
    }

    /// The same model with `notes`, such as those of the file's reader, before its own.
    #[must_use]
    pub fn with_notes(mut self, notes: impl IntoIterator<Item = Note>) -> Self {
        self.record.notes.splice(..0, notes);
        self
    }

    /// How its training table was read. The library only keeps this for whoever reads the next one.
    pub fn reading_options(&self) -> &Map<String, Value> {
        &self.reading
    }

    /// The same model with `options` among its [`reading_options`](Self::reading_options).
    #[must_use]
    pub fn with_reading_options(mut self, options: Map<String, Value>) -> Self {
        self.reading.extend(options);
        self
    }

    /// What is known of its error: what the fit itself gave, and what [`assess`](crate::assess) measured.
    pub fn metrics(&self) -> Metrics {
        let mut metrics = self.record.metrics.clone();
        metrics.extend(self.predictor.metrics());
        metrics
    }

    /// Whether its prediction intervals come from out-of-sample residuals, as after
    /// [`assess`](crate::assess), and not from a formula.
    pub fn is_calibrated(&self) -> bool {
        self.calibration.is_some()
    }

    /// Whether its training rows stayed in their partitions, so that it predicts only through
    /// [`Shard`](crate::cluster::Shard)s.
    pub fn is_spread(&self) -> bool {
        self.fitted::<Spread>().is_some()
    }

    /// The scores that tuning saw, if anything was tuned.
    pub fn tuning_curve(&self) -> Option<&TuningCurve> {
        self.record.tuning.as_ref()
    }

    /// The coefficients of the first output with 95% confidence intervals, if the model has any.
    pub fn coefficients(&self) -> Option<Vec<Coefficient>> {
        self.coefficients_of(0, 0.95)
    }

    /// The coefficients of output `output` (a target, or a quantile), with intervals at `level`.
    pub fn coefficients_of(&self, output: usize, level: f64) -> Option<Vec<Coefficient>> {
        let possible = output < self.output_names().len() && level > 0.0 && level < 1.0;
        possible.then(|| self.predictor.coefficients(&self.terms(), output, level))?
    }

    /// What else the fit found, by name.
    pub fn attributes(&self) -> Vec<(&'static str, Attribute)> {
        self.predictor.attributes()
    }

    /// Names for the columns of a prediction: `prediction`, the targets if there are several, or the
    /// model's own, such as `q0.1`.
    pub fn output_names(&self) -> Vec<String> {
        self.predictor.output_names().unwrap_or_else(|| match &self.schema.targets.fields[..] {
            [_] => vec!["prediction".to_owned()],
            fields => fields.iter().map(|field| field.name.clone()).collect(),
        })
    }

    pub(crate) fn schema(&self) -> &Schema {
        &self.schema
    }

    pub(crate) fn record(&self) -> &Record {
        &self.record
    }

    pub(crate) fn record_mut(&mut self) -> &mut Record {
        &mut self.record
    }

    pub(crate) fn calibration(&self) -> Option<&Calibration> {
        self.calibration.as_deref()
    }

    pub(crate) fn set_calibration(&mut self, calibration: Calibration) {
        self.calibration = Some(Arc::new(calibration));
    }

    /// Counts in `tally` the encoded rows that lie far outside the training data.
    pub(crate) fn note_distant_rows(&self, x: MatrixView<'_>, tally: &mut Tally) {
        let (encoder, columns) = (&self.schema.features, &self.record.columns);
        self.reach.get_or_init(|| Reach::new(encoder, columns)).check(encoder, columns, x, tally);
    }

    /// The seed for shuffling and sampling.
    pub(crate) fn seed(&self) -> u64 {
        self.parameters().get("random_state").and_then(|seed| seed.as_u64()).unwrap_or(0)
    }

    pub(crate) fn predictor(&self) -> &dyn Predictor {
        &*self.predictor
    }

    /// The predictor, if it is a `P`.
    pub(crate) fn fitted<P: Predictor>(&self) -> Option<&P> {
        (self.predictor() as &dyn Any).downcast_ref()
    }

    pub(crate) fn to_archive(&self) -> Archive {
        let (mut archive, mut fitted) = (Archive::default(), Archive::default());
        self.predictor.save(&mut fitted);
        archive.put("model", &self.name());
        archive.put("schema", &self.schema);
        archive.put("record", &self.record);
        self.calibration().inspect(|calibration| archive.put("calibration", calibration));
        if !self.reading.is_empty() {
            archive.put("reading", &self.reading);
        }
        archive.put_nested("fitted", fitted);
        archive
    }

    /// `find` gives the declaration and the loader of the model that the archive names.
    pub(crate) fn from_archive(
        mut archive: Archive,
        find: &dyn Fn(&str) -> Result<(&'static Declaration, LoadPredictor)>,
    ) -> Result<Self> {
        let (declaration, load) = find(&archive.take::<String>("model")?)?;
        let (schema, record): (Schema, Record) = (archive.take("schema")?, archive.take("record")?);
        schema.check()?;
        let dimensions =
            Dimensions { features: schema.features.width(), targets: schema.targets.width() };
        let task = match (schema.classes(), dimensions.targets) {
            (Some(_), _) => Task::Classification,
            (None, 0) => Task::Transformation,
            (None, _) => Task::Regression,
        };
        require(
            task == declaration.task
                && record.columns.len() == dimensions.features
                && record.targets.len() == dimensions.targets,
            "record",
        )?;
        let mut fitted = archive.take_nested("fitted")?;
        let predictor = match fitted.values.contains_key(Spread::KEY) {
            true => Arc::new(Spread::load(&mut fitted, dimensions)?),
            false => load(&mut fitted, dimensions)?,
        };
        let calibration = Calibration::load(&mut archive, dimensions)?.map(Arc::new);
        require(calibration.is_none() || task == Task::Regression, "calibration")?;
        let reading = archive.take::<Option<_>>("reading")?.unwrap_or_default();
        Ok(Self { calibration, reading, ..Self::new(declaration, schema, record, predictor) })
    }
}

fn describe(encoder: &Encoder) -> Vec<ColumnInfo<'_>> {
    let fields = encoder.fields.iter();
    fields
        .map(|field| ColumnInfo {
            name: &field.name,
            position: field.position,
            kind: field.kind(),
            levels: field.levels().map(Levels::labels),
        })
        .collect()
}
