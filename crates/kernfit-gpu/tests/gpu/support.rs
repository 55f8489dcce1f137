//! The device under test, made-up data, and comparisons.

use kernfit::backend::{Screened, Screening, Sums};
use kernfit::{Backend, Context, Dataset, Matrix, Model, Quantity, Result, catalogue};
use kernfit_gpu::Driver;
use serde_json::Value;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

/// Opens the driver under test. Only lavapipe may be missing, and only if it was not asked for.
pub fn open(memory: Option<u64>) -> Option<Arc<dyn Backend>> {
    let named = std::env::var("KERNFIT_GPU").ok();
    let driver = match named.as_deref() {
        Some("cuda") => Driver::Cuda,
        Some("wgpu") => Driver::Wgpu,
        _ => Driver::Software,
    };
    let skip = |error: &kernfit::Error| {
        assert!(named.is_none(), "{error}");
        // Written directly, because the test harness hides what a passing test prints.
        let _ = writeln!(std::io::stderr(), "skipped: {}", error.message());
    };
    driver.open(memory).inspect_err(skip).ok()
}

/// A backend that counts its work, so that no test passes on the processor alone.
pub struct Gpu {
    backend: Arc<dyn Backend>,
    jobs: AtomicUsize,
    /// The queries whose candidates outgrew their room, once for each time.
    pub spills: AtomicUsize,
}

impl Backend for Gpu {
    fn sums(&self, job: &Sums<'_>, context: &Context) -> Result<Matrix> {
        self.jobs.fetch_add(1, Relaxed);
        self.backend.sums(job, context)
    }

    fn screen(&self, job: &Screening<'_>, context: &Context) -> Result<Vec<Screened>> {
        self.jobs.fetch_add(1, Relaxed);
        let found = self.backend.screen(job, context)?;
        let spilled = found.iter().filter(|found| matches!(found, Screened::Within(_)));
        self.spills.fetch_add(spilled.count(), Relaxed);
        Ok(found)
    }
}

impl Gpu {
    pub fn shared() -> Option<Arc<Self>> {
        static SHARED: LazyLock<Option<Arc<dyn Backend>>> = LazyLock::new(|| open(None));
        SHARED.clone().map(Self::over)
    }

    pub fn over(backend: Arc<dyn Backend>) -> Arc<Self> {
        Arc::new(Self { backend, jobs: 0.into(), spills: 0.into() })
    }

    /// Runs `work` with the device, which it must use.
    #[track_caller]
    pub fn run<T>(self: &Arc<Self>, work: impl FnOnce(&Context) -> T) -> T {
        let before = self.jobs.load(Relaxed);
        let outcome = work(&Context::new().backend(self.clone()));
        assert!(self.jobs.load(Relaxed) > before, "the device was given nothing to do");
        outcome
    }

    #[track_caller]
    pub fn compute(self: &Arc<Self>, model: &Model, quantity: Quantity, at: &Matrix) -> Vec<f64> {
        self.run(|context| compute(model, quantity, at, context))
    }

    /// Asserts that both devices give the same `quantity`, to `tolerance` of its largest.
    #[track_caller]
    pub fn agrees(
        self: &Arc<Self>,
        model: &Model,
        quantity: Quantity,
        at: &Matrix,
        tolerance: f64,
    ) {
        let expected = compute(model, quantity, at, &Context::new());
        assert_close(&self.compute(model, quantity, at), &expected, tolerance, model);
    }
}

pub fn fit(name: &str, parameters: &Value, x: &Matrix, y: &Matrix, context: &Context) -> Model {
    let parameters = parameters.as_object().unwrap().clone();
    let estimator = catalogue::find(name).unwrap().estimator(parameters).unwrap();
    let data = match y.cols() {
        0 => Dataset::without_target(x.view()),
        _ => Dataset::new(x.view(), y.view()).unwrap(),
    };
    estimator.fit_with(&data, context).unwrap()
}

pub fn compute(model: &Model, quantity: Quantity, at: &Matrix, context: &Context) -> Vec<f64> {
    model.compute(quantity, &at.view().into(), context).unwrap().to_vec()
}

pub fn uniform(rows: usize, cols: usize, seed: u64) -> Matrix {
    let mut rng = fastrand::Rng::with_seed(seed);
    Matrix::from_fn(rows, cols, |_, _| rng.f64())
}

pub fn column(values: impl IntoIterator<Item = f64>) -> Matrix {
    let values: Vec<f64> = values.into_iter().collect();
    Matrix::from_fn(values.len(), 1, |i, _| values[i])
}

pub fn mapped(x: &Matrix, change: impl Fn(usize, f64) -> f64) -> Matrix {
    Matrix::from_fn(x.rows(), x.cols(), |i, j| change(i, x[(i, j)]))
}

/// Smooth targets with some noise. `x` is of about unit size.
pub fn targets(x: &Matrix, outputs: usize) -> Matrix {
    let noise = uniform(x.rows(), outputs, 99);
    Matrix::from_fn(x.rows(), outputs, |i, j| {
        (4.0 * x[(i, j % x.cols())]).sin() + x[(i, x.cols() - 1)] + 0.3 * noise[(i, j)]
    })
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, model: &Model) {
    assert_eq!(found.len(), expected.len());
    let allowed = tolerance * expected.iter().fold(0.0, |most, value| value.abs().max(most));
    for (i, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= allowed,
            "entry {i} is {found}, not {expected} ± {allowed:e}, for {} {}",
            model.name(),
            Value::from(model.parameters().clone())
        );
    }
}
