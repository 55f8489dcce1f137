//! Calibrating, comparing and probing models.

use crate::input::Input;
use crate::json::{self, to_python};
use crate::model::{Model, dataset};
use crate::pages::{Rendered, render};
use crate::running::{Resources, warn};
use kernfit::{Contest, NoteKind, Split, Validation, catalogue};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::json;

/// Features, targets and weights.
#[derive(FromPyObject)]
pub struct Rows<'py>(Input<'py>, Option<Input<'py>>, Option<Input<'py>>);

/// The number of folds, and a column of groups or of times.
#[derive(FromPyObject)]
pub struct Folds<'py>(usize, Option<Input<'py>>, Option<Input<'py>>);

/// `model`, which `parameters` fitted on `rows`, with its out-of-sample error and its intervals.
#[pyfunction]
pub fn calibrate<'py>(
    model: &Model,
    parameters: &Bound<'py, PyDict>,
    rows: Rows<'py>,
    resources: Resources<'py>,
) -> PyResult<Model> {
    let (py, parameters) = (parameters.py(), json::parameters(parameters)?);
    let weights = rows.2.as_ref().map(Input::table).transpose()?;
    let data = dataset(&rows.0, rows.1.as_ref(), weights.as_ref())?;
    let assessed = resources.run(py, |context| {
        let estimator = catalogue::find(model.0.name())?.estimator(parameters)?;
        kernfit::assess(model.0.clone(), &*estimator, &data, &Validation::default(), context)
    })?;
    // Only a failure to measure is worth a warning, and it leaves no figure.
    if assessed.metrics().get("cv_rmse").is_none() {
        warn(py, &assessed.notes()[model.0.notes().len()..])?;
    }
    Ok(Model(assessed))
}

/// The comparison as data and as a page.
#[pyfunction]
pub fn compare<'py>(
    models: Vec<String>,
    parameters: &Bound<'py, PyDict>,
    rows: Rows<'py>,
    folds: Folds<'py>,
    resources: Resources<'py>,
) -> PyResult<(Bound<'py, PyAny>, Rendered)> {
    let py = parameters.py();
    let [weights, groups, times] =
        [&rows.2, &folds.1, &folds.2].map(|column| column.as_ref().map(Input::table).transpose());
    let (weights, groups, times) = (weights?, groups?, times?);
    let data = dataset(&rows.0, rows.1.as_ref(), weights.as_ref())?;
    let split = match (&groups, &times) {
        (Some(groups), _) => Split::Groups(groups.column(0)),
        (_, Some(times)) => Split::Time(times.column(0)),
        _ => Split::Shuffled,
    };
    let validation = Validation { folds: folds.0, split, ..Validation::default() };
    let contest =
        Contest { models, parameters: json::parameters(parameters)?, validation, fit_best: false };
    let comparison = resources.run(py, |context| kernfit::compare(&data, &contest, context))?;
    warn(py, comparison.notes.iter().filter(|note| note.kind == NoteKind::Dropped))?;
    let page = kernfit_report::comparison(&comparison)
        .notes(comparison.notes.iter().map(ToString::to_string));
    Ok((to_python(py, &json!(comparison))?, render(&page)))
}

#[pyfunction]
pub fn importance<'py>(
    py: Python<'py>,
    model: &Model,
    rows: Rows<'py>,
    resources: Resources<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let weights = rows.2.as_ref().map(Input::table).transpose()?;
    let data = dataset(&rows.0, rows.1.as_ref(), weights.as_ref())?;
    to_python(py, &json!(resources.run(py, |context| model.0.importance(&data, context))?))
}

#[pyfunction]
pub fn effect<'py>(
    py: Python<'py>,
    model: &Model,
    features: Input<'py>,
    column: &str,
    resources: Resources<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let table = features.table()?;
    to_python(py, &json!(resources.run(py, |context| model.0.effect(&table, column, context))?))
}
