//! Running the library's work from Python: without the GIL, open to Ctrl-C, and with ordinary exceptions.

use kernfit::{Context, Error, ErrorKind, Note};
use pyo3::exceptions::{PyRuntimeError, PyUserWarning, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

pyo3::create_exception!(
    kernfit,
    KernfitWarning,
    PyUserWarning,
    "Data was reinterpreted, imputed or dropped, or a fit is rank-deficient or did not converge."
);

/// How to run. It comes as a tuple, which leaves the device out for work that no device takes.
#[derive(Default)]
pub struct Resources<'py> {
    threads: Option<usize>,
    /// In bytes, or as text such as "4GB".
    memory_limit: Option<Bound<'py, PyAny>>,
    wants_gpu: bool,
}

impl<'py> FromPyObject<'_, 'py> for Resources<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let items = object.cast::<PyTuple>()?;
        let wants_gpu = items.iter().nth(2).map_or(Ok(false), |device| match device.extract() {
            Ok("cpu") => Ok(false),
            Ok("gpu") => Ok(true),
            _ => Err(PyValueError::new_err(format!(
                "`device` cannot be {device:?}: give \"cpu\" or \"gpu\""
            ))),
        })?;
        Ok(Self {
            threads: items.get_item(0)?.extract()?,
            memory_limit: items.get_item(1)?.extract()?,
            wants_gpu,
        })
    }
}

impl Resources<'_> {
    fn context(&self) -> PyResult<Context> {
        let mut context = Context::new();
        if let Some(threads) = self.threads {
            context = context.threads(threads);
        }
        if let Some(limit) = &self.memory_limit {
            let bytes = parse_size::parse_size(limit.str()?.to_str()?).map_err(|_| {
                PyValueError::new_err(format!(
                    "`memory_limit` cannot be {limit:?}: give bytes, or text such as \"4GB\""
                ))
            })?;
            context = context.memory_limit(bytes);
        }
        Ok(context)
    }

    /// Runs `work` on this thread with the GIL released. Python's signal handlers still run, and an
    /// exception from one cancels the work.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Context) -> kernfit::Result<T> + Send,
    ) -> PyResult<T> {
        let raised = Arc::new(OnceLock::new());
        let slot = raised.clone();
        let context = self.context()?.cancel_when(move || {
            Python::attach(|py| py.check_signals()).map_err(|error| slot.set(error)).is_err()
        });
        let wants_gpu = self.wants_gpu;
        let work =
            move || work(&if wants_gpu { context.backend(kernfit_gpu::open()?) } else { context });
        let outcome = py.detach(|| catch_unwind(AssertUnwindSafe(work)));
        match (raised.get(), outcome) {
            (Some(error), _) => Err(error.clone_ref(py)),
            (None, Ok(outcome)) => outcome.map_err(exception),
            (None, Err(_)) => Err(PyRuntimeError::new_err(
                "kernfit met a fault of its own; please report it, with the message on standard error",
            )),
        }
    }
}

pub fn exception(error: Error) -> PyErr {
    match error.kind() {
        ErrorKind::Io(kind) => std::io::Error::new(kind, error.to_string()).into(),
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// Warns of each note, at the line that called the estimator's public method.
pub fn warn<'a>(py: Python<'_>, notes: impl IntoIterator<Item = &'a Note>) -> PyResult<()> {
    notes.into_iter().try_for_each(|note| {
        let message = CString::new(kernfit_report::printable(&note.message))?;
        PyErr::warn(py, &py.get_type::<KernfitWarning>(), &message, 3)
    })
}
