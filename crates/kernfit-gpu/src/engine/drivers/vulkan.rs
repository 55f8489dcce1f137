//! Any card with float64, through wgpu. Of the interfaces that wgpu speaks, only Vulkan has that.

use crate::engine::card::{Card, Limits};
use cubecl::future::block_on;
use cubecl::prelude::*;
use cubecl::wgpu::{RuntimeOptions, WgpuRuntime, WgpuSetup, init_device};
use kernfit::Backend;
use std::sync::Arc;
use wgpu::{DeviceType, Features};

/// Vulkan does not say how much is free.
const MEMORY: u64 = 2_000_000_000;

/// A card that drives a display is reset if one launch takes a few seconds.
const OPERATIONS_A_LAUNCH: usize = 1 << 36;
const SOFTWARE_OPERATIONS_A_LAUNCH: usize = 1 << 30;

/// The shared memory that the kernels' tiles need.
const SHARED_BYTES: u32 = 32 << 10;

/// A `software` driver is no GPU, so it is taken only when asked for, and then nothing else is.
pub fn open(software: bool, memory: Option<u64>) -> Result<Arc<dyn Backend>, String> {
    let backends = wgpu::Backends::VULKAN;
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let mut adapters = block_on(instance.enumerate_adapters(backends));
    adapters.retain(|adapter| (adapter.get_info().device_type == DeviceType::Cpu) == software);
    adapters.sort_by_key(|adapter| adapter.get_info().device_type != DeviceType::DiscreteGpu);
    let serves = |adapter: &&wgpu::Adapter| {
        adapter.features().contains(Features::SHADER_F64 | Features::SHADER_INT64)
            && adapter.limits().max_compute_workgroup_storage_size >= SHARED_BYTES
    };
    let adapter = adapters.iter().find(serves).cloned().ok_or_else(|| match adapters.first() {
        Some(first) => format!("{} lacks 64-bit numbers or shared memory", first.get_info().name),
        None if software => "Vulkan has no software driver".to_owned(),
        None => "Vulkan finds no card".to_owned(),
    })?;
    let unwanted = Features::MAPPABLE_PRIMARY_BUFFERS | Features::all_experimental_mask();
    let (device, queue) = block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_features: adapter.features().difference(unwanted),
        required_limits: adapter.limits(),
        memory_hints: wgpu::MemoryHints::MemoryUsage,
        ..Default::default()
    }))
    .map_err(|error| format!("Vulkan cannot open {}: {error}", adapter.get_info().name))?;
    let setup = WgpuSetup { instance, adapter, device, queue, backend: wgpu::Backend::Vulkan };
    let client = WgpuRuntime::client(&init_device(setup, RuntimeOptions::default()));
    let limits = Limits {
        memory: memory.unwrap_or(MEMORY),
        operations: if software { SOFTWARE_OPERATIONS_A_LAUNCH } else { OPERATIONS_A_LAUNCH },
        is_strict: false,
    };
    let upload = |client: &ComputeClient<_>, bytes: &[u8]| Ok(client.create_from_slice(bytes));
    Ok(Arc::new(Card::new(client, limits, Box::new(upload))))
}
