//! The steps of a fit or a prediction on a cluster, which `kernfit.dask` makes into tasks.

use crate::input::Input;
use crate::json;
use crate::model::{Model, dataset, warn_of_fit};
use crate::running::{Resources, exception, warn};
use kernfit::cluster::{self, Partitions};
use kernfit::{Context, Dataset, Error, ErrorKind, catalogue};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict};
use std::sync::OnceLock;

/// One partition's name in messages, then its features, targets and weights.
#[derive(FromPyObject)]
pub struct Part<'py>(String, Input<'py>, Option<Input<'py>>, Option<Input<'py>>);

impl Part<'_> {
    fn run<T: Send>(
        self,
        py: Python<'_>,
        resources: &Resources<'_>,
        work: impl FnOnce(&Dataset<'_>, &Context) -> kernfit::Result<T> + Send,
    ) -> PyResult<T> {
        let Self(name, features, targets, weights) = self;
        let (features, targets) = (features.called(&name), targets.map(|y| y.called(&name)));
        let weights = weights.as_ref().map(Input::table).transpose()?;
        let rows = dataset(&features, targets.as_ref(), weights.as_ref())?;
        resources.run(py, |context| work(&rows, context))
    }
}

/// Fits the model called `name` on partitions that have the `columns` of this one. `run` takes a
/// request to them all, and gives their merged reply.
#[pyfunction]
pub fn fit_partitions<'py>(
    name: &str,
    parameters: &Bound<'py, PyDict>,
    columns: Part<'py>,
    run: Py<PyAny>,
    resources: Resources<'py>,
) -> PyResult<Model> {
    let (py, parameters) = (parameters.py(), json::parameters(parameters)?);
    let estimator =
        catalogue::find(name).and_then(|entry| entry.estimator(parameters)).map_err(exception)?;
    let raised = OnceLock::new();
    let run = |request: &[u8]| {
        Python::attach(|py| run.call1(py, (request,))?.extract(py)).map_err(|error| {
            raised.get_or_init(|| error);
            Error::new(ErrorKind::Cancelled, "interrupted")
        })
    };
    let outcome = columns.run(py, &resources, |columns, context| {
        estimator.fit_with(&Partitions::new(columns.clone(), &run), context)
    });
    let model = raised.into_inner().map_or(outcome, Err)?;
    warn_of_fit(py, &model, &[])?;
    Ok(Model(model))
}

#[pyfunction]
pub fn absorb<'py>(
    py: Python<'py>,
    request: &[u8],
    part: Part<'py>,
    resources: Resources<'py>,
) -> PyResult<Vec<u8>> {
    part.run(py, &resources, |rows, context| cluster::absorb(request, rows, context))
}

#[pyfunction]
pub fn merge(py: Python<'_>, replies: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    Resources::default().run(py, |context| cluster::merge(&slices(&replies), context))
}

#[pyfunction]
pub fn merge_findings(py: Python<'_>, findings: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    Resources::default().run(py, |_| cluster::merge_findings(&slices(&findings)))
}

fn slices(all: &[PyBackedBytes]) -> Vec<&[u8]> {
    all.iter().map(|bytes| &**bytes).collect()
}

#[pyfunction]
pub fn spread_queries<'py>(
    py: Python<'py>,
    model: &Model,
    features: Input<'py>,
    resources: Resources<'py>,
) -> PyResult<Vec<u8>> {
    let table = features.table()?;
    resources.run(py, |context| cluster::queries(&model.0, &table, context))
}

#[pyfunction]
pub fn spread_predictions<'py>(
    py: Python<'py>,
    model: &Model,
    features: Input<'py>,
    findings: &[u8],
    resources: Resources<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let table = features.table()?;
    let answers =
        resources.run(py, |context| cluster::predictions(&model.0, &table, findings, context))?;
    warn(py, &answers.notes)?;
    Ok(crate::model::matrix(py, answers.values))
}

#[pyclass(frozen, module = "kernfit._native")]
pub struct Shard(cluster::Shard);

#[pymethods]
impl Shard {
    #[staticmethod]
    fn of<'py>(
        py: Python<'py>,
        model: &Model,
        part: Part<'py>,
        resources: Resources<'py>,
    ) -> PyResult<Self> {
        part.run(py, &resources, |rows, context| cluster::Shard::new(&model.0, rows, context))
            .map(Self)
    }

    fn find(&self, py: Python<'_>, queries: &[u8], resources: Resources<'_>) -> PyResult<Vec<u8>> {
        resources.run(py, |context| self.0.find(queries, context))
    }

    /// From what a pickle holds.
    #[new]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        Resources::default().run(py, |_| cluster::Shard::from_bytes(bytes)).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((PyBytes::new(py, &Resources::default().run(py, |_| self.0.to_bytes())?),))
    }

    /// Dask goes by this in taking the queries to the shard, and in spilling to disk.
    fn __sizeof__(&self) -> usize {
        self.0.size()
    }
}
