//! Support vector machines.

mod classification;
mod optimality;
mod regression;

use crate::support::parameters;
use kernfit::{Attribute, Context, Dataset, Matrix, Model};
use serde_json::Value;

fn fit_within(name: &str, settings: Value, data: &Dataset<'_>, context: &Context) -> Model {
    let entry = kernfit::catalogue::find(name).unwrap();
    entry.estimator(parameters(settings)).unwrap().fit_with(data, context).unwrap()
}

fn fit(name: &str, settings: Value, x: &Matrix, y: &[f64]) -> Model {
    fit_within(name, settings, &Dataset::new(x, y).unwrap(), &Context::new())
}

fn column(values: &[f64]) -> Matrix {
    Matrix::from_fn(values.len(), 1, |i, _| values[i])
}

/// An attribute's numbers, row after row.
pub fn attribute(model: &Model, name: &str) -> Vec<f64> {
    let found = model.attributes().into_iter().find(|(known, _)| *known == name);
    match found.expect("the model has the attribute").1 {
        Attribute::Number(number) => vec![number],
        Attribute::Count(count) => vec![count as f64],
        Attribute::Vector(values) => values,
        Attribute::Indices(indices) => indices.into_iter().map(|index| index as f64).collect(),
        Attribute::Matrix(matrix) => matrix.into_vec(),
    }
}

/// The value of the kernel in `settings`, which scale nothing, by its definition.
pub fn plain_kernel(settings: &Value, a: &[f64], b: &[f64]) -> f64 {
    let product: f64 = a.iter().zip(b).map(|(a, b)| a * b).sum();
    let distance = a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt();
    let r = || distance / settings["bandwidth"].as_f64().unwrap();
    match settings["kernel"].as_str().unwrap() {
        "linear" => product,
        "polynomial" => (product + 1.0).powi(2),
        "gaussian" => (-0.5 * r() * r()).exp(),
        "laplace" => (-r()).exp(),
        "matern32" => (1.0 + 3f64.sqrt() * r()) * (-3f64.sqrt() * r()).exp(),
        other => panic!("no definition of {other}"),
    }
}

/// Settings for each of the kernels that [`plain_kernel`] knows, with `more`.
pub fn kernels(bandwidth: f64, more: &Value) -> Vec<Value> {
    let with_kernel = |kernel| {
        let mut settings = more.clone();
        (settings["kernel"], settings["scale"]) = (Value::from(kernel), "none".into());
        if !["linear", "polynomial"].contains(&kernel) {
            settings["bandwidth"] = bandwidth.into();
        }
        settings
    };
    ["gaussian", "laplace", "matern32", "linear", "polynomial"].map(with_kernel).into()
}

/// Normal rows, and a smooth function of them with noise.
fn wavy(rows: usize, cols: usize, seed: u64) -> (Matrix, Vec<f64>) {
    let x = crate::support::normal_matrix(rows, cols, seed);
    let noise = crate::support::normal_matrix(rows, 1, seed + 1000);
    let target = |i| (2.0 * x[(i, 0)]).sin() + 0.5 * x[(i, cols - 1)] + 0.2 * noise[(i, 0)];
    let y = (0..rows).map(target).collect();
    (x, y)
}
