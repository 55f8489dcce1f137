//! Parameters and reports between Python's values and JSON's.

use kernfit::Parameters;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};
use serde_json::Value;

/// No parameter nests deeper, and a list that holds itself must not overflow the stack.
const DEEPEST: usize = 4;

pub fn parameters(given: &Bound<'_, PyDict>) -> PyResult<Parameters> {
    let entry = |(name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)| match to_json(&value, 0) {
        Some(json) => Ok((name.to_string(), json)),
        None => Err(PyValueError::new_err(format!("`{name}` cannot be {value:?}"))),
    };
    given.iter().map(entry).collect()
}

fn to_json(value: &Bound<'_, PyAny>, depth: usize) -> Option<Value> {
    if depth > DEEPEST {
        None
    } else if value.is_none() {
        Some(Value::Null)
    } else if let Ok(flag) = value.cast::<PyBool>() {
        Some(flag.is_true().into())
    } else if value.is_instance_of::<PyInt>() {
        value
            .extract::<u64>()
            .map(Value::from)
            .or_else(|_| value.extract::<i64>().map(Value::from))
            .ok()
    } else if let Ok(number) = value.cast::<PyFloat>() {
        serde_json::Number::from_f64(number.value()).map(Value::Number)
    } else if let Ok(text) = value.cast::<PyString>() {
        text.to_str().ok().map(Value::from)
    } else if let Ok(items) = value.call_method0("items") {
        let entry = |item: PyResult<Bound<'_, PyAny>>| {
            let (key, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) = item.ok()?.extract().ok()?;
            Some((key.to_string(), to_json(&value, depth + 1)?))
        };
        items.try_iter().ok()?.map(entry).collect()
    } else if let Ok(plain) = value.call_method0("tolist") {
        // NumPy's arrays and scalars.
        to_json(&plain, depth + 1)
    } else {
        value.len().ok()?;
        value.try_iter().ok()?.map(|item| to_json(&item.ok()?, depth + 1)).collect()
    }
}

pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Null => py.None().into_bound_py_any(py),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Number(number) => match number.as_i128() {
            Some(whole) => whole.into_bound_py_any(py),
            None => number.as_f64().into_bound_py_any(py),
        },
        Value::String(text) => text.into_bound_py_any(py),
        Value::Array(items) => {
            let items: PyResult<Vec<_>> = items.iter().map(|item| to_python(py, item)).collect();
            Ok(PyList::new(py, items?)?.into_any())
        }
        Value::Object(entries) => {
            let dict = PyDict::new(py);
            for (key, value) in entries {
                dict.set_item(key, to_python(py, value)?)?;
            }
            Ok(dict.into_any())
        }
    }
}
