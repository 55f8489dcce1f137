//! The extension module behind the Python package, `kernfit._native`.
//!
//! It moves tables and values across the boundary, and nothing more. `python/kernfit/_native.pyi`
//! gives its signatures.

mod arrow;
mod assessing;
mod cluster;
mod declarations;
mod input;
mod json;
mod kernels;
mod model;
mod pages;
mod plots;
mod running;
mod tables;
mod text;

use pyo3::prelude::*;
use std::ffi::OsString;

/// Runs the `kernfit` command, and gives its exit code.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| kernfit_cli::run(arguments))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("KernfitWarning", module.py().get_type::<running::KernfitWarning>())?;
    module.add_class::<model::Model>()?;
    module.add_function(wrap_pyfunction!(run_command, module)?)?;
    module.add_function(wrap_pyfunction!(declarations::declarations, module)?)?;
    module.add_function(wrap_pyfunction!(model::fit, module)?)?;
    module.add_function(wrap_pyfunction!(model::load, module)?)?;
    module.add_class::<cluster::Shard>()?;
    module.add_function(wrap_pyfunction!(cluster::fit_partitions, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::absorb, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::merge, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::merge_findings, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::spread_queries, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::spread_predictions, module)?)?;
    module.add_function(wrap_pyfunction!(assessing::calibrate, module)?)?;
    module.add_function(wrap_pyfunction!(assessing::compare, module)?)?;
    module.add_function(wrap_pyfunction!(assessing::importance, module)?)?;
    module.add_function(wrap_pyfunction!(assessing::effect, module)?)?;
    module.add_function(wrap_pyfunction!(kernels::kernel_gram, module)?)?;
    module.add_function(wrap_pyfunction!(kernels::kernel_features, module)?)?;
    module.add_function(wrap_pyfunction!(kernels::kernel_check, module)?)?;
    module.add_function(wrap_pyfunction!(arrow::from_arrow, module)?)?;
    module.add_function(wrap_pyfunction!(arrow::to_arrow, module)?)?;
    module.add_function(wrap_pyfunction!(text::read_text, module)?)?;
    module.add_function(wrap_pyfunction!(text::survey_text, module)?)?;
    module.add_function(wrap_pyfunction!(text::merge_text_surveys, module)?)?;
    module.add_function(wrap_pyfunction!(text::first_number, module)?)?;
    module.add_function(wrap_pyfunction!(text::date_label, module)?)?;
    module.add_function(wrap_pyfunction!(pages::lay_out, module)?)?;
    module.add_class::<plots::Picture>()?;
    module.add_function(wrap_pyfunction!(plots::plot, module)?)?;
    module.add_function(wrap_pyfunction!(tables::read_table, module)?)
}
