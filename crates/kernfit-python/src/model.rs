//! Fitting, and the fitted model that a Python estimator holds.

use crate::input::Input;
use crate::json::{self, to_python};
use crate::pages::{Rendered, render};
use crate::running::{Resources, exception, warn};
use crate::tables::{Columns, parts};
use kernfit::{
    Attribute, Categories, Column, Dataset, Matrix, Note, NoteKind, Quantity, Table, catalogue,
};
use numpy::IntoPyArray;
use numpy::ndarray::Array2;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use serde_json::json;
use std::path::PathBuf;

/// The reading option that marks a model fitted on a data frame with the labels 0, 1, 2 and so on.
const NUMBERED: &str = "numbered_columns";

#[pyclass(frozen, module = "kernfit._native")]
pub struct Model(pub kernfit::Model);

/// Fits the model called `name`, going on from `earlier` if there is one.
#[pyfunction]
pub fn fit<'py>(
    name: &str,
    parameters: &Bound<'py, PyDict>,
    features: Input<'py>,
    targets: Option<Input<'py>>,
    weights: Option<Input<'py>>,
    earlier: Option<&Model>,
    resources: Resources<'py>,
) -> PyResult<Model> {
    let py = parameters.py();
    let parameters = json::parameters(parameters)?;
    let estimator =
        catalogue::find(name).and_then(|entry| entry.estimator(parameters)).map_err(exception)?;
    let weights = weights.as_ref().map(Input::table).transpose()?;
    let data = dataset(&features, targets.as_ref(), weights.as_ref())?;
    let model = resources.run(py, |context| match earlier {
        Some(earlier) => estimator.partial_fit(&earlier.0, &data, context),
        None => estimator.fit_with(&data, context),
    })?;
    warn_of_fit(py, &model, earlier.map_or(&[], |earlier| earlier.0.notes()))?;
    Ok(Model(model))
}

/// Warns of what `model` did to its data, unless that was `said` of an earlier part.
pub fn warn_of_fit(py: Python<'_>, model: &kernfit::Model, said: &[Note]) -> PyResult<()> {
    use NoteKind::{Convergence, Dropped, Imputed, Rank, Reading};
    let notes = model.notes().iter().filter(|note| !said.contains(note));
    warn(
        py,
        notes.filter(|note| matches!(note.kind, Convergence | Dropped | Imputed | Rank | Reading)),
    )
}

pub fn dataset<'a>(
    features: &'a Input<'_>,
    targets: Option<&'a Input<'_>>,
    weights: Option<&'a Table<'_>>,
) -> PyResult<Dataset<'a>> {
    let data = match targets {
        Some(targets) => Dataset::new(features.table()?, complete(targets.table()?)?),
        None => Ok(Dataset::without_target(features.table()?)),
    };
    match weights {
        Some(weights) => data.and_then(|data| data.with_weights(weights.column(0))),
        None => data,
    }
    .map_err(exception)
}

/// The library drops a row with no target, but scikit-learn's tools expect an error.
fn complete(targets: Table<'_>) -> PyResult<Table<'_>> {
    let first_missing = |j: usize| match targets.column(j) {
        Column::Numbers(values) | Column::Dates(values) => {
            // The pass with no early exit is vector code.
            let any = values.iter().fold(false, |any, value| any | value.is_nan());
            any.then(|| values.iter().position(|value| value.is_nan()))?
        }
        Column::Categories(labels) => {
            labels.codes().iter().position(|&code| code == Categories::MISSING)
        }
    };
    match (0..targets.cols()).filter_map(first_missing).min() {
        Some(row) => Err(PyValueError::new_err(format!(
            "y has no value (NaN) in {}\n  help: leave out the rows that have no target",
            targets.origin().describe_row(row)
        ))),
        None => Ok(targets),
    }
}

#[pyfunction]
pub fn load(py: Python<'_>, path: PathBuf) -> PyResult<Model> {
    Resources::default().run(py, |_| kernfit::Model::load(path)).map(Model)
}

#[pymethods]
impl Model {
    /// From the contents of a model file, which is also what a pickle holds.
    #[new]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        Resources::default().run(py, |_| kernfit::Model::from_bytes(bytes)).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((PyBytes::new(py, &Resources::default().run(py, |_| self.0.to_bytes())?),))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        Resources::default().run(py, |_| self.0.save(path))
    }

    #[getter]
    fn class_name(&self) -> &str {
        &self.0.declaration().class
    }

    #[getter]
    fn input_width(&self) -> usize {
        self.0.input_width()
    }

    #[getter]
    fn has_names(&self) -> bool {
        self.0.has_names()
    }

    #[getter]
    fn has_numbered_columns(&self) -> bool {
        self.0.reading_options().contains_key(NUMBERED)
    }

    fn with_numbered_columns(&self) -> Self {
        let options = std::iter::once((NUMBERED.to_owned(), true.into())).collect();
        Self(self.0.clone().with_reading_options(options))
    }

    /// The same model, remembering how its training table was written.
    fn with_habits(&self, habits: &Bound<'_, PyDict>) -> PyResult<Self> {
        Ok(Self(self.0.clone().with_reading_options(json::parameters(habits)?)))
    }

    #[getter]
    fn is_spread(&self) -> bool {
        self.0.is_spread()
    }

    #[getter]
    fn is_calibrated(&self) -> bool {
        self.0.is_calibrated()
    }

    #[getter]
    fn features(&self) -> Vec<&str> {
        self.0.features().iter().map(|column| column.name).collect()
    }

    #[getter]
    fn terms(&self) -> Vec<String> {
        self.0.terms()
    }

    #[getter]
    fn outputs(&self) -> Vec<String> {
        self.0.output_names()
    }

    #[getter]
    fn classes(&self) -> Option<&[String]> {
        self.0.classes()
    }

    /// One of the library's quantities for each row. With `flat`, a single column comes as a vector.
    fn compute<'py>(
        &self,
        py: Python<'py>,
        quantity: &str,
        argument: f64,
        features: Input<'py>,
        flat: bool,
        resources: Resources<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let quantity = match quantity {
            "prediction" => Quantity::Prediction,
            "interval" => Quantity::Interval(argument),
            "formula_interval" => Quantity::FormulaInterval(argument),
            "mean_interval" => Quantity::MeanInterval(argument),
            "deviation" => Quantity::Deviation,
            "probability" => Quantity::Probability,
            "decision" => Quantity::Decision,
            "slope" => Quantity::Slope,
            "neighbors" => Quantity::Neighbors(argument as usize),
            _ => return Err(PyValueError::new_err(format!("there is no quantity {quantity:?}"))),
        };
        let table = features.table()?;
        let answers = resources.run(py, |context| self.0.compute(quantity, &table, context))?;
        warn(py, &answers.notes)?;
        Ok(if flat && answers.values.cols() == 1 {
            answers.values.into_vec().into_pyarray(py).into_any()
        } else {
            matrix(py, answers.values)
        })
    }

    fn samples<'py>(
        &self,
        py: Python<'py>,
        features: Input<'py>,
        count: usize,
        seed: u64,
        resources: Resources<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (table, quantity) = (features.table()?, Quantity::Samples { count, seed });
        let answers = resources.run(py, |context| self.0.compute(quantity, &table, context))?;
        warn(py, &answers.notes)?;
        Ok(matrix(py, answers.values))
    }

    /// The reasons for one prediction, as data and as a page with the `top` weightiest rows.
    fn explain<'py>(
        &self,
        py: Python<'py>,
        row: Input<'py>,
        top: usize,
        resources: Resources<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, Rendered)> {
        let row = row.table()?;
        let reasons = resources.run(py, |context| self.0.explain_with(&row, context))?;
        Ok((
            to_python(py, &json!(reasons))?,
            render(&kernfit_report::explanation(&self.0, &reasons, top, 0)),
        ))
    }

    /// A column for each figure of the training rows, and the figures of them all.
    fn diagnostics<'py>(
        &self,
        py: Python<'py>,
        features: Input<'py>,
        targets: Input<'py>,
        weights: Option<Input<'py>>,
        resources: Resources<'py>,
    ) -> PyResult<(Columns<'py>, Bound<'py, PyAny>)> {
        let weights = weights.as_ref().map(Input::table).transpose()?;
        let data = dataset(&features, Some(&targets), weights.as_ref())?;
        let found = resources.run(py, |context| self.0.diagnostics(&data, context))?;
        let columns = found
            .columns
            .into_iter()
            .map(|(name, values)| (name.to_owned(), parts(py, values.into())));
        Ok((columns.unzip(), to_python(py, &json!(found.metrics))?))
    }

    /// What `kernfit show --json` prints.
    fn summary<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &json!(self.0.summary()))
    }

    fn page(&self) -> Rendered {
        render(
            &kernfit_report::summary(&self.0).notes(self.0.notes().iter().map(ToString::to_string)),
        )
    }

    fn coefficients<'py>(
        &self,
        py: Python<'py>,
        output: usize,
        level: f64,
    ) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &json!(self.0.coefficients_of(output, level)))
    }

    /// The settings, every `auto` resolved.
    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &json!(self.0.parameters()))
    }

    /// What the fit found, by name.
    fn attributes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let found = PyDict::new(py);
        found.set_item(
            "notes",
            self.0.notes().iter().map(ToString::to_string).collect::<Vec<_>>(),
        )?;
        found.set_item("metrics", to_python(py, &json!(self.0.metrics()))?)?;
        if let Some(curve) = self.0.tuning_curve() {
            found.set_item("tuning_curve", to_python(py, &json!(curve))?)?;
        }
        for (name, attribute) in self.0.attributes() {
            let value = match attribute {
                Attribute::Number(value) => value.into_bound_py_any(py)?,
                Attribute::Count(count) => count.into_bound_py_any(py)?,
                Attribute::Vector(values) => values.into_pyarray(py).into_any(),
                Attribute::Indices(rows) => rows
                    .into_iter()
                    .map(|row| row as i64)
                    .collect::<Vec<_>>()
                    .into_pyarray(py)
                    .into_any(),
                Attribute::Matrix(values) => matrix(py, values),
            };
            found.set_item(name, value)?;
        }
        Ok(found)
    }
}

pub fn matrix(py: Python<'_>, values: Matrix) -> Bound<'_, PyAny> {
    let shape = (values.rows(), values.cols());
    let array = Array2::from_shape_vec(shape, values.into_vec()).expect("a matrix fills its shape");
    array.into_pyarray(py).into_any()
}
