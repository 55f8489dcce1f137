//! What every command runs within: its threads and memory, the console, and the rules for output files.

use crate::console::Console;
use clap::{Args, ValueEnum};
use kernfit::{Context, Error, Result};
use same_file::Handle;
use signal_hook::consts::{SIGINT, SIGTERM};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

#[derive(Debug, Args)]
#[command(about = None, long_about = None, next_help_heading = "Resources")]
pub struct Resources {
    /// The most threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N", alias = "n-jobs")]
    threads: Option<NonZeroUsize>,
    /// Refuse work that needs more memory than this, such as 4GB [default: 3/4 of the machine's]
    #[arg(long, global = true, value_name = "SIZE", value_parser = |text: &str| parse_size::parse_size(text))]
    memory_limit: Option<u64>,
    /// Where neighbour and kernel models compute their sums and searches
    #[arg(long, global = true, value_enum, default_value_t = Device::Cpu)]
    device: Device,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Device {
    Cpu,
    Gpu,
}

pub struct Session {
    pub context: Context,
    pub console: Arc<Console>,
    cancelled: Arc<AtomicBool>,
    /// The signal that arrived while a file was being written, or 0.
    signal: Arc<AtomicUsize>,
}

impl Session {
    pub fn new(resources: &Resources) -> Self {
        let (console, cancelled) = (Arc::new(Console::new()), Arc::<AtomicBool>::default());
        let mut context = Context::new().cancel_flag(cancelled.clone());
        if console.shows_progress() {
            context = context.progress(console.clone());
        }
        if let Some(threads) = resources.threads {
            context = context.threads(threads.get());
        }
        if let Some(bytes) = resources.memory_limit {
            context = context.memory_limit(bytes);
        }
        Self { context, console, cancelled, signal: Arc::default() }
    }

    /// Opens the GPU, if `resources` ask for it.
    pub fn open_device(&mut self, resources: &Resources) -> Result<()> {
        if resources.device == Device::Gpu {
            self.context = self.context.clone().backend(kernfit_gpu::open()?);
        }
        Ok(())
    }

    /// Call before writing a file. Until then Ctrl-C simply ends the process; from then on it first
    /// cancels the work, so that the half-written temporary file is removed.
    pub fn defer_interrupts(&self) {
        for signal in [SIGINT, SIGTERM] {
            // If registering fails, the signal ends the process as before.
            let _ = signal_hook::flag::register_usize(signal, self.signal.clone(), signal as usize)
                .and_then(|_| signal_hook::flag::register(signal, self.cancelled.clone()));
        }
        // Work that is blocked, on a pipe say, never sees that it was cancelled.
        let signal = self.signal.clone();
        std::thread::spawn(move || {
            while signal.load(SeqCst) == 0 {
                std::thread::sleep(Duration::from_millis(50));
            }
            std::thread::sleep(Duration::from_millis(600));
            obey(&signal);
        });
    }

    pub fn finish(&self) {
        self.console.clear_progress();
        obey(&self.signal);
    }
}

/// Dies of the deferred signal, if there was one, so that a calling script stops too.
fn obey(signal: &AtomicUsize) {
    if let signal @ 1.. = signal.load(SeqCst) {
        let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
    }
}

/// Refuses, before any work is done, an output that cannot be made or that would replace one of `inputs`.
pub fn check_output<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let refuse = |cause: std::io::Error| Error::io("write", output, &cause);
    if output.is_dir() {
        return Err(refuse(std::io::ErrorKind::IsADirectory.into()));
    }
    // Pipes and devices are not replaced, and opening one to identify it could block.
    if !output.is_file() {
        let folder = output.parent().filter(|folder| !folder.as_os_str().is_empty());
        return folder.map_or(Ok(()), |folder| folder.metadata().map(drop).map_err(refuse));
    }
    let identity = Handle::from_path(output).ok();
    let is_output = |input: &Path| match input {
        _ if input == Path::new("-") => Handle::stdin().ok() == identity,
        _ => input.is_file() && Handle::from_path(input).ok() == identity,
    };
    if identity.is_some() && inputs.into_iter().any(is_output) {
        return Err(Error::parameter(format!("the output {} is also an input", output.display()))
            .with_help("write to another file"));
    }
    Ok(())
}
