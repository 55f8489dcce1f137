//! An open card: its buffers, the rows that it keeps, and turning its faults into errors.

use super::{drivers, screening, sums};
use bytemuck::Pod;
use cubecl::prelude::*;
use cubecl::server::Handle;
use kernfit::backend::{Packed, Screened, Screening, Sums};
use kernfit::{Backend, Context, Error, ErrorKind, Matrix, Result};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The rows to a multiple of which all rows are padded, and all runs of them are cut.
pub const LEAF: usize = 32;

/// The most turns that one thread's loops may take in all: lavapipe silently ends them at 65,535.
pub const MOST_TURNS: usize = 50_000;

/// The most cubes along one side of a launch, which every driver allows.
pub const MOST_CUBES: usize = 32_768;

/// The largest buffer. Kernels index with 32 bits, and a driver may allow less.
const MOST_BYTES: u64 = 256 << 20;

/// What differs from driver to driver.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The bytes of rows that may stay on the card.
    pub memory: u64,
    /// The most arithmetic in one launch. Cancellation is noticed between launches.
    pub operations: usize,
    /// Whether arithmetic is done as written. Vulkan may regroup it, and may take roots in float32.
    pub is_strict: bool,
}

/// Copies bytes into a new buffer.
pub type Upload<R> = Box<dyn Fn(&ComputeClient<R>, &[u8]) -> Result<Handle, String> + Send + Sync>;

pub struct Card<R: Runtime> {
    pub client: ComputeClient<R>,
    pub limits: Limits,
    upload: Upload<R>,
    /// The bytes of rows that are on the card now.
    kept: Arc<AtomicU64>,
    /// Held while launching, since a fault is reported to whichever thread next asks for a result.
    turn: Mutex<()>,
}

/// An array on the card.
#[derive(Clone)]
pub struct Buffer {
    handle: Handle,
    length: usize,
}

impl Buffer {
    #[allow(unsafe_code, reason = "cubecl cannot know a buffer's length")]
    pub fn argument<R: Runtime>(&self) -> ArrayArg<R> {
        // SAFETY: the length is that with which the buffer was made.
        unsafe { ArrayArg::from_raw_parts(self.handle.clone(), self.length) }
    }
}

/// The blocks of some rows that stay on a card. They are freed with the rows.
struct Kept {
    block_rows: usize,
    blocks: Vec<Option<Buffer>>,
    bytes: u64,
    /// The card's [`Card::kept`].
    total: Arc<AtomicU64>,
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Relaxed);
    }
}

impl<R: Runtime> Card<R> {
    #[allow(unsafe_code, reason = "cubecl marks the choice of a stream so")]
    pub fn new(mut client: ComputeClient<R>, limits: Limits, upload: Upload<R>) -> Self {
        // Otherwise each thread would get a stream, and a pool of memory, of its own.
        // SAFETY: with one stream for all buffers and launches, there are none to keep in step.
        unsafe { client.set_stream(client.empty(8).stream) };
        Self { client, limits, upload, kept: Arc::default(), turn: Mutex::default() }
    }

    /// Waits for other threads' launches. The holder must not use the context's threads, which may be
    /// among those waiting.
    pub fn take_turn(&self) -> MutexGuard<'_, ()> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How many items of `bytes` each go in a buffer; at least one. A launch uses a few buffers.
    pub fn fitting(&self, bytes: usize) -> usize {
        let most = self.client.properties().memory.max_page_size.min(MOST_BYTES);
        (most.min(self.limits.memory / 8) as usize / bytes).max(1)
    }

    /// The rows of `points` in blocks, each of which fits a buffer even with `cols` columns.
    pub fn blocks(&self, points: Packed<'_>, cols: usize) -> Vec<Range<usize>> {
        let (size, rows) =
            (self.fitting(8 * cols * LEAF) * LEAF, points.rows.next_multiple_of(LEAF));
        (0..rows).step_by(size).map(|first| first..rows.min(first + size)).collect()
    }

    /// Block `index` of `blocks` of `rows`. It is sent only if it is not on the card, and then stays if
    /// there is room.
    pub fn block(&self, rows: Packed<'_>, blocks: &[Range<usize>], index: usize) -> Result<Buffer> {
        let (mut copy, block_rows) =
            (rows.copy.lock().unwrap_or_else(PoisonError::into_inner), blocks[0].len());
        let is_ours =
            |kept: &Kept| Arc::ptr_eq(&kept.total, &self.kept) && kept.block_rows == block_rows;
        let mut kept = match copy.take().map(|copy| copy.downcast::<Kept>()) {
            Some(Ok(kept)) if is_ours(&kept) => kept,
            _ => {
                let (blocks, total) = (vec![None; blocks.len()], self.kept.clone());
                Box::new(Kept { block_rows, blocks, bytes: 0, total })
            }
        };
        let numbers = &rows.numbers[blocks[index].start * rows.cols..blocks[index].end * rows.cols];
        let buffer = kept.blocks[index].clone().map_or_else(|| self.send(numbers), Ok)?;
        let bytes = size_of_val(numbers) as u64;
        if kept.blocks[index].is_none() && self.kept.load(Relaxed) + bytes <= self.limits.memory {
            self.kept.fetch_add(bytes, Relaxed);
            (kept.blocks[index], kept.bytes) = (Some(buffer.clone()), kept.bytes + bytes);
        }
        *copy = Some(kept);
        Ok(buffer)
    }

    pub fn send<T: Pod>(&self, items: &[T]) -> Result<Buffer> {
        let handle = (self.upload)(&self.client, bytemuck::cast_slice(items)).map_err(fault)?;
        self.checked(Buffer { handle, length: items.len() })
    }

    /// A buffer with any contents.
    pub fn room<T>(&self, length: usize) -> Result<Buffer> {
        self.checked(Buffer { handle: self.client.empty(length * size_of::<T>()), length })
    }

    /// cubecl allocates on a thread of its own, and tells nobody when that fails.
    fn checked(&self, buffer: Buffer) -> Result<Buffer> {
        match without_panics(|| self.client.get_resource(buffer.handle.clone())) {
            Ok(Ok(_)) => Ok(buffer),
            _ => Err(fault("it has run out of memory")),
        }
    }

    /// The first `length` items of `buffer`.
    pub fn fetch<T: Pod>(&self, buffer: &Buffer, length: usize) -> Result<Vec<T>> {
        let rest = buffer.handle.size_in_used() - (length * size_of::<T>()) as u64;
        let bytes = self.client.read_one(buffer.handle.clone().offset_end(rest)).map_err(fault)?;
        Ok(bytemuck::pod_collect_to_vec(&bytes))
    }

    /// Waits for the launches so far, and fails if one did or if the work is cancelled.
    pub fn wait(&self, context: &Context) -> Result<()> {
        cubecl::future::block_on(self.client.sync()).map_err(fault)?;
        context.check_cancelled()
    }
}

impl<R: Runtime> Backend for Card<R> {
    fn sums(&self, job: &Sums<'_>, context: &Context) -> Result<Matrix> {
        guarded(|| sums::run(self, job, context))
    }

    fn screen(&self, job: &Screening<'_>, context: &Context) -> Result<Vec<Screened>> {
        guarded(|| screening::run(self, job, context))
    }
}

fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    drivers::check_process().and_then(|()| without_panics(work)).map_err(fault)?
}

/// cubecl panics at some faults of the driver. This gives their messages instead.
pub fn without_panics<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no reason given").to_owned()
    })
}

pub fn fault(reason: impl ToString) -> Error {
    // A compiler's complaint goes on with all of the kernel's source.
    let reason: String = reason.to_string().chars().take(800).collect();
    Error::new(ErrorKind::Unsupported, format!("the GPU failed: {}", reason.trim_end()))
        .with_help("pass `device=\"cpu\"`")
}

/// The parts of `runs` that lie in `block`, counted from its start, in pieces of at most `size`.
pub fn pieces<'a>(
    runs: &'a [Range<usize>],
    block: &'a Range<usize>,
    size: usize,
) -> impl Iterator<Item = Range<usize>> + 'a {
    runs.iter().flat_map(move |run| {
        let [start, end] =
            [run.start, run.end].map(|row| row.clamp(block.start, block.end) - block.start);
        (start..end).step_by(size).map(move |first| first..end.min(first + size))
    })
}
