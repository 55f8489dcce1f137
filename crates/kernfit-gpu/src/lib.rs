//! kernfit's pairwise engine on a GPU. The `gpu` feature builds it; without that, [`open`] only says so.
//!
//! ```no_run
//! use kernfit::{Context, Dataset, Estimator, KernelRegression};
//!
//! let context = Context::new().backend(kernfit_gpu::open()?);
//! let data = Dataset::new(&[1.0, 2.0, 3.0], &[1.0, 4.0, 9.0])?;
//! let model = KernelRegression::new().fit_with(&data, &context)?;
//! # Ok::<(), kernfit::Error>(())
//! ```

#[cfg(feature = "gpu")]
mod engine;

use kernfit::{Backend, Error, ErrorKind, Result};
use std::sync::{Arc, Mutex, PoisonError};

/// The variable that names the [`Driver`] for [`open`].
const DRIVER_VARIABLE: &str = "KERNFIT_GPU";

/// A way to reach a GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Driver {
    /// NVIDIA's, which needs NVRTC and CUDA's headers too.
    Cuda,
    /// wgpu, on any card whose Vulkan driver has 64-bit numbers.
    Wgpu,
    /// wgpu, on a Vulkan driver that runs on the processor, such as lavapipe. It is only for tests.
    Software,
}

impl Driver {
    /// Opens the first GPU. Rows stay on it between calls while they take less than `memory` bytes,
    /// by default half of what CUDA has free or 2 GB through wgpu; more are sent block by block.
    pub fn open(self, memory: Option<u64>) -> Result<Arc<dyn Backend>> {
        open_first(&[self], memory)
    }
}

/// The process's GPU: through CUDA if that works, and otherwise through wgpu. The environment variable
/// `KERNFIT_GPU` can name the one driver to try: `cuda`, `wgpu` or `software`.
pub fn open() -> Result<Arc<dyn Backend>> {
    // A failure is not kept: in a notebook, its cause can be mended before the next call.
    static OPENED: Mutex<Option<Arc<dyn Backend>>> = Mutex::new(None);
    let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
    match &*opened {
        Some(backend) => Ok(Arc::clone(backend)),
        None => Ok(Arc::clone(opened.insert(open_first(wanted_drivers()?, None)?))),
    }
}

fn wanted_drivers() -> Result<&'static [Driver]> {
    match &*std::env::var_os(DRIVER_VARIABLE).unwrap_or_default().to_string_lossy() {
        "" => Ok(&[Driver::Cuda, Driver::Wgpu]),
        "cuda" => Ok(&[Driver::Cuda]),
        "wgpu" => Ok(&[Driver::Wgpu]),
        "software" => Ok(&[Driver::Software]),
        other => Err(Error::parameter(format!("{DRIVER_VARIABLE} cannot be {other:?}"))
            .with_help("set it to cuda, wgpu or software, or leave it unset")),
    }
}

#[cfg(feature = "gpu")]
fn open_first(drivers: &[Driver], memory: Option<u64>) -> Result<Arc<dyn Backend>> {
    let mut reasons = Vec::new();
    for &driver in drivers {
        match engine::open(driver, memory) {
            Ok(backend) => return Ok(backend),
            Err(reason) => reasons.push(reason),
        }
    }
    Err(unavailable(format!("no GPU can be used: {}", reasons.join("; "))))
}

#[cfg(not(feature = "gpu"))]
fn open_first(_: &[Driver], _: Option<u64>) -> Result<Arc<dyn Backend>> {
    Err(unavailable("this kernfit was built without its \"gpu\" feature".to_owned()))
}

fn unavailable(reason: String) -> Error {
    Error::new(ErrorKind::Unsupported, format!("`device=\"gpu\"` was asked for, but {reason}"))
        .with_help("pass `device=\"cpu\"`, or see docs/gpu.md for what to install")
}
