//! How work is run: threads, memory limit, cancellation, progress, and the processor's vector width.

use super::error::{Error, ErrorKind, Result};
use super::text::readable_bytes;
use fearless_simd::Level;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

/// Receives reports of long work. Calls come from any thread.
pub trait Progress: Send + Sync {
    /// A new stage begins, such as "choosing the bandwidth".
    fn stage(&self, name: &str);
    /// `done` of the `total` steps of the current pass over the data are finished.
    fn advance(&self, done: usize, total: usize);
}

/// A question that only one thread may ask, as only Python's main thread may ask about Ctrl-C.
struct Watch {
    thread: ThreadId,
    last_asked: Mutex<Instant>,
    stopped: AtomicBool,
    should_stop: Box<dyn Fn() -> bool + Send + Sync>,
}

impl Watch {
    const PERIOD: Duration = Duration::from_millis(50);

    fn is_here(&self) -> bool {
        std::thread::current().id() == self.thread
    }

    /// Asks the question if this is the thread and the time for it, and gives the latest answer.
    fn says_stop(&self) -> bool {
        if !self.stopped.load(Relaxed) && self.is_here() {
            let mut last_asked = self.last_asked.lock().unwrap_or_else(PoisonError::into_inner);
            if last_asked.elapsed() >= Self::PERIOD {
                self.stopped.store((self.should_stop)(), Relaxed);
                *last_asked = Instant::now();
            }
        }
        self.stopped.load(Relaxed)
    }
}

/// The means with which work is done. None of them changes an answer beyond rounding, and none is
/// saved with a model.
///
/// ```
/// let context = kernfit::Context::new().threads(1).memory_limit(2 << 30);
/// assert_eq!(context.thread_count(), 1);
/// ```
#[derive(Clone, Default)]
pub struct Context {
    threads: Option<usize>,
    memory_limit: Option<u64>,
    cancelled: Option<Arc<AtomicBool>>,
    watch: Option<Arc<Watch>>,
    progress: Option<Arc<dyn Progress>>,
    within_stage: bool,
    vector_bits: Option<usize>,
    /// The pairwise backend. Its type is erased because its trait belongs to a higher layer.
    pub(crate) backend: Option<Arc<dyn Any + Send + Sync>>,
}

impl Context {
    /// All cores, the widest vectors, and three quarters of the machine's memory.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses at most `threads` threads.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads.max(1));
        self
    }

    /// Refuses work that would need more than `bytes` of memory.
    #[must_use]
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.memory_limit = Some(bytes);
        self
    }

    /// Stops work with [`ErrorKind::Cancelled`] soon after `flag` is set.
    #[must_use]
    pub fn cancel_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.cancelled = Some(flag);
        self
    }

    /// Stops work with [`ErrorKind::Cancelled`] once `should_stop` says so. It is asked about twenty
    /// times a second, and only on this thread, which must be the one that starts the work.
    #[must_use]
    pub fn cancel_when(mut self, should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.watch = Some(Arc::new(Watch {
            thread: std::thread::current().id(),
            last_asked: Mutex::new(Instant::now()),
            stopped: AtomicBool::new(false),
            should_stop: Box::new(should_stop),
        }));
        self
    }

    /// Reports long work to `progress`.
    #[must_use]
    pub fn progress(mut self, progress: Arc<dyn Progress>) -> Self {
        self.progress = Some(progress);
        self
    }

    /// Uses vectors of at most `bits` bits: on x86, 256 selects AVX2 and 128 selects SSE2.
    #[must_use]
    pub fn vector_bits(mut self, bits: usize) -> Self {
        self.vector_bits = Some(bits);
        self
    }

    /// The number of threads that work may use.
    pub fn thread_count(&self) -> usize {
        static CORES: OnceLock<usize> = OnceLock::new();
        let cores =
            *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from));
        // Far more threads than cores only cost memory.
        self.threads.map_or(cores, |threads| threads.min(4 * cores))
    }

    /// The most memory that work may use, in bytes.
    pub fn memory_budget(&self) -> u64 {
        static DEFAULT: OnceLock<u64> = OnceLock::new();
        self.memory_limit.unwrap_or_else(|| {
            *DEFAULT.get_or_init(|| {
                let Ok(mut system) = sysinfo::System::new() else { return u64::MAX };
                system.refresh_memory();
                let total = system
                    .cgroup_limits()
                    .map_or(system.total_memory(), |limits| limits.total_memory);
                if total == 0 { u64::MAX } else { total / 4 * 3 }
            })
        })
    }

    /// Refuses `work` (a phrase such as "encoding the table") if it needs more than the memory limit.
    pub fn check_memory(&self, bytes: f64, work: &str) -> Result<()> {
        // Asking the system for its memory takes longer than a small fit.
        let surely_fits = self.memory_limit.is_none() && bytes < 32e6;
        if surely_fits || bytes <= self.memory_budget() as f64 {
            return Ok(());
        }
        let (needed, limit) = (readable_bytes(bytes), readable_bytes(self.memory_budget() as f64));
        Err(Error::new(
            ErrorKind::Limit,
            format!("{work} needs about {needed} of memory, but the limit is {limit}"),
        )
        .with_help("use fewer rows or columns, or raise `memory_limit`"))
    }

    /// Fails if the work has been cancelled. Long loops call this at least every tenth of a second.
    pub fn check_cancelled(&self) -> Result<()> {
        if self.cancelled.as_ref().is_some_and(|flag| flag.load(Relaxed))
            || self.watch.as_ref().is_some_and(|watch| watch.says_stop())
        {
            return Err(Error::new(ErrorKind::Cancelled, "interrupted"));
        }
        Ok(())
    }

    /// Announces a stage of work.
    pub fn stage(&self, name: &str) {
        self.progress
            .iter()
            .filter(|_| !self.within_stage)
            .for_each(|progress| progress.stage(name));
    }

    /// Announces a stage, and gives a context whose own stages pass as part of it.
    pub(crate) fn within_stage(&self, name: &str) -> Self {
        self.stage(name);
        Self { within_stage: true, ..self.clone() }
    }

    /// Runs `task(0..count)` on the context's threads and gives the results in order. Of several
    /// errors, that of the first task is returned.
    pub fn map<T: Send>(
        &self,
        count: usize,
        task: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.map_items((0..count).collect(), task)
    }

    /// Like [`map`](Self::map), over items that the tasks take, such as disjoint slices to fill.
    pub fn map_items<I: Send, T: Send>(
        &self,
        items: Vec<I>,
        task: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let count = items.len();
        if count <= 1 {
            return items
                .into_iter()
                .map(|item| self.check_cancelled().and_then(|()| task(item)))
                .collect();
        }
        let slots: Vec<_> = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
        self.run(count, &|index| {
            let mut slot = slots[index].lock().unwrap_or_else(PoisonError::into_inner);
            slot.1 = slot.0.take().map(|item| self.check_cancelled().and_then(|()| task(item)));
            matches!(slot.1, Some(Ok(_)))
        });
        slots
            .into_iter()
            .map_while(|slot| slot.into_inner().unwrap_or_else(PoisonError::into_inner).1)
            .collect()
    }

    /// Hands out tasks in order until one reports failure, so all before a failed one have run.
    fn run(&self, count: usize, task: &(dyn Fn(usize) -> bool + Sync)) {
        let next = AtomicUsize::new(0);
        let work = |_| {
            while let Some(index) = Some(next.fetch_add(1, Relaxed)).filter(|&index| index < count)
            {
                self.progress.iter().for_each(|progress| progress.advance(index, count));
                if !task(index) {
                    next.store(count, Relaxed);
                }
            }
        };
        match self.pool() {
            Some(pool) => self.install(pool, || {
                (0..self.thread_count().min(count)).into_par_iter().for_each(work)
            }),
            None => work(0),
        }
    }

    /// Runs `work`, telling it the parallelism that it may pass to faer.
    pub(crate) fn with_faer<T: Send>(&self, work: impl FnOnce(faer::Par) -> T + Send) -> T {
        match self.pool() {
            Some(pool) => self.install(pool, || work(faer::Par::rayon(self.thread_count()))),
            None => work(faer::Par::Seq),
        }
    }

    /// Runs `work` in `pool`. A thread that has a watch to keep keeps it while it waits.
    fn install<T: Send>(&self, pool: &ThreadPool, work: impl FnOnce() -> T + Send) -> T {
        let Some(watch) = self.watch.as_ref().filter(|watch| watch.is_here()) else {
            return pool.install(work);
        };
        let (sender, receiver) = mpsc::sync_channel(1);
        let outcome = pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work())));
            loop {
                match receiver.recv_timeout(Watch::PERIOD) {
                    Err(mpsc::RecvTimeoutError::Timeout) => watch.says_stop(),
                    outcome => return outcome,
                };
            }
        });
        outcome.expect("the scope passes on the panic of work that sent nothing")
    }

    /// A context for one of several tasks that already run side by side.
    pub(crate) fn single_threaded(&self) -> Self {
        Self { threads: Some(1), progress: None, ..self.clone() }
    }

    /// The pool to use, or `None` to work on the calling thread.
    fn pool(&self) -> Option<&'static ThreadPool> {
        // A forked child inherits pools but not their threads, hence the process id.
        static POOLS: Mutex<Vec<((u32, usize), &'static ThreadPool)>> = Mutex::new(Vec::new());
        let threads = Some(self.thread_count()).filter(|&threads| threads > 1)?;
        let key = (std::process::id(), threads);
        // A lock held at the moment of a fork is never released in the child: do not wait for long.
        let mut pools = (0..10_000)
            .find_map(|_| POOLS.try_lock().inspect_err(|_| std::thread::yield_now()).ok())?;
        if let Some((_, pool)) = pools.iter().find(|(known, _)| *known == key) {
            return Some(pool);
        }
        let builder =
            ThreadPoolBuilder::new().num_threads(threads).thread_name(|i| format!("kernfit-{i}"));
        let pool = &*Box::leak(Box::new(builder.build().ok()?));
        pools.push((key, pool));
        Some(pool)
    }

    /// The instruction set for vector code.
    pub(crate) fn simd_level(&self) -> Level {
        let best = Level::new();
        match self.vector_bits {
            Some(..256) => Level::baseline(),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Some(256..512) => best.as_avx2().map_or(best, Level::Avx2),
            _ => best,
        }
    }
}

/// `0..total` cut into consecutive ranges of `size`, the last one shorter.
pub(crate) fn ranges(total: usize, size: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    (0..total).step_by(size).map(move |start| start..total.min(start.saturating_add(size)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_the_first_error_wins() {
        let context = Context::new().threads(3);
        assert_eq!(context.map(100, Ok).unwrap(), (0..100).collect::<Vec<_>>());
        let failing = |i| if i % 7 == 6 { Err(Error::data(format!("task {i}"))) } else { Ok(i) };
        assert_eq!(context.map(100, failing).unwrap_err().message(), "task 6");
    }

    #[test]
    fn a_watch_is_asked_on_its_own_thread_and_stops_them_all() {
        for threads in [1, 2] {
            let here = std::thread::current().id();
            let context = Context::new().threads(threads).cancel_when(move || {
                assert_eq!(std::thread::current().id(), here);
                true
            });
            let endless = |_| loop {
                context.check_cancelled()?;
                std::thread::sleep(Duration::from_millis(1));
            };
            assert_eq!(context.map::<()>(2, endless).unwrap_err().kind(), ErrorKind::Cancelled);
        }
    }
}
