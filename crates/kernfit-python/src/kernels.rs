//! The functions behind `kernfit.kernels`.

use crate::input::Input;
use crate::json::{self, to_python};
use crate::model::matrix;
use crate::running::Resources;
use kernfit::{FeatureMap, KernelFormula};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

fn formula(parameters: &Bound<'_, PyDict>) -> PyResult<KernelFormula> {
    let parameters = json::parameters(parameters)?;
    // Read one at a time first, so that an error can name its parameter.
    for (name, value) in &parameters {
        serde_json::from_value::<KernelFormula>(serde_json::json!({name: value}))
            .map_err(|error| PyValueError::new_err(format!("`{name}`: {error}")))?;
    }
    serde_json::from_value(parameters.into())
        .map_err(|error| PyValueError::new_err(error.to_string()))
}

#[pyfunction]
pub fn kernel_gram<'py>(
    parameters: &Bound<'py, PyDict>,
    x: Input<'py>,
    y: Input<'py>,
    resources: Resources<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, formula, x, y) = (parameters.py(), formula(parameters)?, x.table()?, y.table()?);
    Ok(matrix(py, resources.run(py, |context| formula.gram(&x, &y, context))?))
}

#[pyfunction]
pub fn kernel_features<'py>(
    parameters: &Bound<'py, PyDict>,
    x: Input<'py>,
    resources: Resources<'py>,
) -> PyResult<(Bound<'py, PyAny>, Vec<String>, Vec<f64>)> {
    let (py, formula, x) = (parameters.py(), formula(parameters)?, x.table()?);
    let FeatureMap { values, terms, coefficients, .. } =
        resources.run(py, |context| formula.features(&x, context))?;
    Ok((matrix(py, values), terms, coefficients))
}

#[pyfunction]
pub fn kernel_check<'py>(
    parameters: &Bound<'py, PyDict>,
    x: Input<'py>,
    resources: Resources<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, formula, x) = (parameters.py(), formula(parameters)?, x.table()?);
    to_python(py, &serde_json::json!(resources.run(py, |context| formula.check(&x, context))?))
}
