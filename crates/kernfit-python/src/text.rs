//! Columns of strings, read by the rules for a file's cells.

use crate::input::Input;
use crate::json;
use crate::model::Model;
use crate::running::{Resources, warn};
use crate::tables::{Parts, parts};
use kernfit::{Categories, Column, ColumnKind, ErrorKind, Parameters, Table};
use kernfit_io::{ReadOptions, TextSurvey};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use serde_json::Value;

/// Columns by position, and how they were written.
type Read<'py> = (Vec<(usize, Parts<'py>)>, Bound<'py, PyAny>);

/// Those of the columns at `positions` that prove to hold numbers or dates. A fitted `model` says
/// what each must hold; before a fit, `parameters` may declare categories. If these are only some of
/// the rows, `among` has their name in messages and the survey of all.
#[pyfunction]
pub fn read_text<'py>(
    features: Input<'py>,
    positions: Vec<usize>,
    parameters: &Bound<'py, PyDict>,
    model: Option<&Model>,
    among: Option<(String, PyBackedBytes)>,
    warns: bool,
    resources: Resources<'py>,
) -> PyResult<Read<'py>> {
    let (py, table) = (parameters.py(), features.table()?);
    let wanted = Wanted::new(&table, positions, parameters, model)?;
    let (texts, options) = (wanted.texts(), &wanted.options);
    if texts.is_empty() {
        return Ok((Vec::new(), PyDict::new(py).into_any()));
    }
    let among = among.map(|(part, survey)| decode(&survey).map(|all| (part, all))).transpose()?;
    // The reader's own advice names options that an estimator does not have.
    let help = "fix the cells or convert the column; if it holds labels, name it in `categorical`";
    let reading =
        resources.run(py, |context| {
            let reading = match &among {
                Some((part, survey)) => survey.read(&texts, part, options, context),
                None => kernfit_io::read_text_columns(&texts, options, context),
            };
            reading.map_err(|error| {
                if error.kind() == ErrorKind::Data { error.with_help(help) } else { error }
            })
        })?;
    warn(py, reading.notes.iter().filter(|_| warns))?;
    let read = reading.table.into_columns().into_iter();
    let values = read.filter(|(_, column)| column.kind() != ColumnKind::Category);
    let found =
        values.filter_map(|(name, column)| Some((table.position(&name).ok()?, parts(py, column))));
    Ok((found.collect(), json::to_python(py, &serde_json::json!(reading.habits))?))
}

/// What [`read_text`] needs to know of these rows, which messages call `part`, to read others with them.
#[pyfunction]
pub fn survey_text<'py>(
    features: Input<'py>,
    positions: Vec<usize>,
    parameters: &Bound<'py, PyDict>,
    model: Option<&Model>,
    part: &str,
    resources: Resources<'py>,
) -> PyResult<Vec<u8>> {
    let table = features.table()?;
    let wanted = Wanted::new(&table, positions, parameters, model)?;
    let (texts, options) = (wanted.texts(), &wanted.options);
    encode(
        &resources
            .run(parameters.py(), |context| TextSurvey::of(&texts, part, options, context))?,
    )
}

/// The survey of consecutive parts together.
#[pyfunction]
pub fn merge_text_surveys(surveys: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    let mut all = TextSurvey::default();
    for survey in surveys {
        all.merge(decode(&survey)?);
    }
    encode(&all)
}

fn encode(survey: &TextSurvey) -> PyResult<Vec<u8>> {
    serde_json::to_vec(survey).map_err(|error| PyValueError::new_err(error.to_string()))
}

fn decode(survey: &[u8]) -> PyResult<TextSurvey> {
    serde_json::from_slice(survey).map_err(|error| PyValueError::new_err(error.to_string()))
}

/// The first of `labels` that the library takes for a number when it is a target.
#[pyfunction]
pub fn first_number(labels: Vec<String>) -> Option<String> {
    labels.into_iter().find(|label| kernfit::text::label_value(label).is_some())
}

/// The columns that may be read as numbers or dates, and how.
struct Wanted<'a> {
    columns: Vec<(String, Column<'a>)>,
    options: ReadOptions,
}

impl<'a> Wanted<'a> {
    fn new(
        table: &'a Table<'_>,
        mut positions: Vec<usize>,
        parameters: &Bound<'_, PyDict>,
        model: Option<&Model>,
    ) -> PyResult<Self> {
        let name = |j: usize| table.name(j).into_owned();
        let mut options = ReadOptions { keep_labels: true, ..ReadOptions::default() };
        if let Some(Model(model)) = model {
            let mut kinds = quantities(model, table);
            kinds.retain(|(j, _)| positions.contains(j));
            positions = kinds.iter().map(|(j, _)| *j).collect();
            options.kinds = kinds.iter().map(|&(j, kind)| (name(j), kind)).collect();
            options = options.for_model(model);
        } else {
            let declared = declared(&json::parameters(parameters)?, table);
            positions.retain(|j| !declared.contains(j));
        }
        Ok(Self {
            columns: positions.iter().map(|&j| (name(j), table.column(j))).collect(),
            options,
        })
    }

    fn texts(&self) -> Vec<(String, &Categories)> {
        let texts = self.columns.iter().filter_map(|(name, column)| match column {
            Column::Categories(text) => Some((name.clone(), &**text)),
            _ => None,
        });
        texts.collect()
    }
}

/// Where `table` has the columns that `model` takes as numbers or dates.
fn quantities(model: &kernfit::Model, table: &Table<'_>) -> Vec<(usize, ColumnKind)> {
    let features = model.features().into_iter().enumerate();
    let found = features.filter(|(_, column)| column.levels.is_none()).map(|(rank, column)| {
        let position = if model.has_names() && table.names().is_some() {
            table.position(column.name).ok()?
        } else if table.cols() == model.input_width() {
            column.position
        } else {
            rank
        };
        Some((position, column.kind))
    });
    found.flatten().collect()
}

/// The columns that `parameters` make categories. The fit reports any that the table lacks.
fn declared(parameters: &Parameters, table: &Table<'_>) -> Vec<usize> {
    let name = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let names = ["categorical", "ordinal"].into_iter().flat_map(|key| match parameters.get(key) {
        Some(Value::Array(columns)) => columns.iter().map(name).collect(),
        Some(Value::Object(columns)) => columns.keys().cloned().collect(),
        other => Vec::from_iter(other.map(name)),
    });
    names.filter_map(|name| table.position(&name).ok()).collect()
}

/// A date as the library labels it when it is a category.
#[pyfunction]
pub fn date_label(days: f64) -> String {
    kernfit::text::iso_date(days).unwrap_or_else(|| days.to_string())
}
