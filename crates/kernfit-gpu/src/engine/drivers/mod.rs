//! Opening a card. cubecl panics where a driver is missing, so each is probed first.

mod cuda;
mod vulkan;

use super::card::without_panics;
use crate::Driver;
use kernfit::Backend;
use std::sync::{Arc, OnceLock};

/// Opens the first card of `driver`, or says why that cannot be done.
pub fn open(driver: Driver, memory: Option<u64>) -> Result<Arc<dyn Backend>, String> {
    check_process()?;
    without_panics(|| match driver {
        Driver::Cuda => cuda::open(memory),
        Driver::Wgpu => vulkan::open(false, memory),
        Driver::Software => vulkan::open(true, memory),
    })?
}

/// A forked child inherits an open driver without its threads, and would wait on them for ever.
pub fn check_process() -> Result<(), String> {
    static OWNER: OnceLock<u32> = OnceLock::new();
    if *OWNER.get_or_init(std::process::id) == std::process::id() {
        return Ok(());
    }
    Err("this process was forked from one that had used the GPU; spawn workers instead".to_owned())
}
