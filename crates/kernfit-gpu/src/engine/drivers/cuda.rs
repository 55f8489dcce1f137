//! NVIDIA's cards, through CUDA.

#![allow(unsafe_code, reason = "the driver is a C library")]

use crate::engine::card::{Card, Limits};
use cubecl::cuda::{CudaDevice, CudaRuntime, install};
use cubecl::prelude::*;
use cubecl::server::Handle;
use cudarc::driver::{CudaContext, DriverError, result};
use kernfit::Backend;
use std::path::Path;
use std::sync::Arc;

/// About a tenth of a second's work on a card that is quick at float64, and a few seconds' on others.
const OPERATIONS_A_LAUNCH: usize = 1 << 40;

/// Smaller uploads are not worth waiting for the card to fall idle.
const LEAST_DIRECT_BYTES: usize = 1 << 20;

pub fn open(memory: Option<u64>) -> Result<Arc<dyn Backend>, String> {
    // SAFETY: this only loads the driver's library, as every use of CUDA does.
    if !unsafe { cudarc::driver::sys::is_culib_present() } {
        return Err("NVIDIA's driver is not installed".to_owned());
    }
    let refused = |error: DriverError| format!("NVIDIA's driver answers {:?}", error.0);
    let context = CudaContext::new(0).map_err(refused)?;
    let (free, _) = result::mem_get_info().map_err(refused)?;
    find_compiler()?;
    check_versions()?;
    let client = CudaRuntime::client(&CudaDevice::new(0));
    let limits = Limits {
        memory: memory.unwrap_or(free as u64 / 2),
        operations: OPERATIONS_A_LAUNCH,
        is_strict: true,
    };
    let upload = move |client: &ComputeClient<CudaRuntime>, bytes: &[u8]| {
        if bytes.len() < LEAST_DIRECT_BYTES {
            return Ok(client.create_from_slice(bytes));
        }
        upload_directly(&context, client, bytes)
    };
    Ok(Arc::new(Card::new(client, limits, Box::new(upload))))
}

/// Kernels are compiled when they are first used, by NVRTC and against CUDA's headers.
fn find_compiler() -> Result<(), String> {
    let has_headers = |home: &Path| home.join("include/cuda_runtime.h").is_file();
    let home = install::cuda_path()
        .filter(|home| has_headers(home))
        .ok_or("CUDA's headers are not found in CUDA_PATH or /usr/local/cuda")?;
    // NVRTC and its library of built-ins are looked up by name, which finds copies that are loaded already.
    let folders = ["lib64", "lib"].into_iter().flat_map(|folder| home.join(folder).read_dir());
    for file in folders.flatten().flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        if name.starts_with("libnvrtc.so.") || name.starts_with("libnvrtc-builtins.so.") {
            // SAFETY: this loads NVIDIA's library from the installation that the user named.
            std::mem::forget(unsafe { libloading::Library::new(file.path()) });
        }
    }
    // SAFETY: as above.
    if unsafe { cudarc::nvrtc::sys::is_culib_present() } {
        Ok(())
    } else {
        Err(format!("CUDA's compiler, NVRTC, is not found in {}", home.display()))
    }
}

/// A driver refuses code from a compiler that is newer than itself.
fn check_versions() -> Result<(), String> {
    let (mut driver, mut major, mut minor) = (0, 0, 0);
    // SAFETY: both libraries are loaded, and these only write the numbers.
    unsafe {
        cudarc::driver::sys::cuDriverGetVersion(&raw mut driver);
        cudarc::nvrtc::sys::nvrtcVersion(&raw mut major, &raw mut minor);
    }
    let known = (driver / 1000, driver % 1000 / 10);
    if (major, minor) <= known {
        return Ok(());
    }
    Err(format!(
        "NVRTC is {major}.{minor}, but NVIDIA's driver runs only up to CUDA {}.{}",
        known.0, known.1
    ))
}

/// cubecl's own upload first copies the bytes twice on the host, which takes far longer than sending them.
fn upload_directly(
    context: &CudaContext,
    client: &ComputeClient<CudaRuntime>,
    bytes: &[u8],
) -> Result<Handle, String> {
    let handle = client.empty(bytes.len());
    let buffer = client.get_resource(handle.clone()).map_err(|error| error.to_string())?;
    // The memory is allocated in the order of cubecl's stream, and an earlier kernel may still be using it.
    cubecl::future::block_on(client.sync()).map_err(|error| error.to_string())?;
    let copy = || {
        context.bind_to_thread()?;
        // SAFETY: the buffer has at least this many bytes, and nothing else uses it yet. cubecl
        // allocated it in the card's primary context, which is also ours.
        unsafe { result::memcpy_htod_sync(buffer.resource().ptr, bytes) }?;
        // The copy may return before its last bytes arrive, and cubecl's stream would not wait for them.
        context.synchronize()
    };
    copy().map_err(|error| format!("{:?}", error.0))?;
    Ok(handle)
}
