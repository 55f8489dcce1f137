//! Tables on their way to Python, as NumPy arrays.

use crate::json;
use crate::running::Resources;
use kernfit::{Categories, Column, Table};
use kernfit_io::{Input, ReadOptions};
use numpy::IntoPyArray;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Deserialize;
use std::path::PathBuf;

/// A column as Python holds it: its kind, its values or codes, and its levels.
pub type Parts<'py> = (&'static str, Bound<'py, PyAny>, Vec<String>);

/// Names and columns.
pub type Columns<'py> = (Vec<String>, Vec<Parts<'py>>);

pub fn parts<'py>(py: Python<'py>, column: Column<'_>) -> Parts<'py> {
    match column {
        Column::Numbers(values) => {
            ("number", values.into_owned().into_pyarray(py).into_any(), Vec::new())
        }
        Column::Dates(days) => ("date", days.into_owned().into_pyarray(py).into_any(), Vec::new()),
        Column::Categories(labels) => {
            let code = |&code: &u32| if code == Categories::MISSING { -1 } else { i64::from(code) };
            let codes: Vec<i64> = labels.codes().iter().map(code).collect();
            ("category", codes.into_pyarray(py).into_any(), labels.levels().to_vec())
        }
    }
}

pub fn columns<'py>(py: Python<'py>, table: Table<'_>) -> Columns<'py> {
    table.into_columns().into_iter().map(|(name, column)| (name, parts(py, column))).unzip()
}

/// The table in the file at `path`, the reader's notes, and the file's habits.
#[pyfunction]
pub fn read_table<'py>(
    path: PathBuf,
    options: &Bound<'py, PyDict>,
    resources: Resources<'py>,
) -> PyResult<(Columns<'py>, Vec<String>, Bound<'py, PyAny>)> {
    let py = options.py();
    let options = ReadOptions::deserialize(json::parameters(options)?).map_err(|error| {
        PyValueError::new_err(format!("cannot read with these options: {error}"))
    })?;
    let reading = resources
        .run(py, |context| kernfit_io::read_table(&Input::Path(path), &options, context))?;
    let notes = reading.notes.iter().map(ToString::to_string).collect();
    Ok((
        columns(py, reading.table),
        notes,
        json::to_python(py, &serde_json::json!(reading.habits))?,
    ))
}
