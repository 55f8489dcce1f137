//! The catalogue as plain data, from which `scripts/generate.py` writes the classes and their manual.

use crate::json::to_python;
use kernfit::{Declaration, Parameter, Shape, catalogue};
use pyo3::prelude::*;
use serde_json::{Value, json};

#[pyfunction]
pub fn declarations(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    to_python(py, &catalogue::models().iter().map(|entry| model(entry.declaration())).collect())
}

fn model(model: &Declaration) -> Value {
    json!({
        "name": model.name,
        "class": model.class,
        "summary": model.summary,
        "details": model.details,
        "task": model.task,
        "capabilities": model.capabilities.iter().map(|offer| format!("{offer:?}")).collect::<Value>(),
        "parameters": model.parameters.iter().map(parameter).collect::<Value>(),
    })
}

fn parameter(parameter: &Parameter) -> Value {
    json!({
        "name": parameter.name,
        "help": parameter.help,
        "default": parameter.default,
        "values": parameter.describe_values(),
        "annotation": annotation(&parameter.shapes),
        "common": parameter.common,
    })
}

/// The Python type of a value with one of `shapes`.
fn annotation(shapes: &[Shape]) -> String {
    let (mut words, mut types) = (Vec::new(), Vec::new());
    for shape in shapes {
        match shape {
            Shape::Word(word) => words.push(format!("{word:?}")),
            Shape::Null => {}
            Shape::Boolean => types.push("bool".to_owned()),
            Shape::Integer => types.push("int".to_owned()),
            Shape::Number => types.push("float".to_owned()),
            Shape::Text => types.push("str".to_owned()),
            Shape::List(items) => types.push(format!("Values[{}]", annotation(items))),
            Shape::Mapping(values) => types.push(format!("ByColumn[{}]", annotation(values))),
        }
    }
    let literal = (!words.is_empty()).then(|| format!("Literal[{}]", words.join(", ")));
    let none = shapes.contains(&Shape::Null).then(|| "None".to_owned());
    literal.into_iter().chain(types).chain(none).collect::<Vec<_>>().join(" | ")
}
