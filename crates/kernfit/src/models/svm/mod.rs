//! Support vector machines: f(x) = Σ βᵢ k(xᵢ, x) + b, where only the rows on or outside a tube around the
//! fit, or on or inside the margin between two classes, have a βᵢ other than 0.
//!
//! A fit costs some passes over all pairs of a row and a support row, and memory in proportion to the
//! rows; see [`crate::solvers::svm`].

mod explanation;
mod fitted;
mod folds;
mod machine;
mod training;
mod tuning;

use crate::base::error::Result;
use crate::estimator::declaration::{Capability, Task};
use crate::estimator::kernel_options::{KernelOptions, declare_kernel_setters};
use crate::estimator::learner::{Learned, Learner, declare_estimator};
use crate::estimator::tunable::Tunable;
use crate::prepare::options::Common;
use crate::prepare::schema::Coding;
use crate::prepare::training::Training;
use derive_setters::Setters;
use fitted::SupportVectors;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use training::Settings;

const TOLERANCE: f64 = 1e-3;

/// Fits a kernel function that ignores errors within epsilon and counts larger ones by their size.
///
/// Outliers therefore pull on it less than on least squares, and only the rows on or outside the tube,
/// the support rows, are stored. Left to itself, it chooses the bandwidth, C and epsilon by
/// cross-validation on a sample of the rows.
///
/// ```
/// use kernfit::{Kernel, SVR, Scale};
///
/// let svr = SVR::new().kernel(Kernel::Linear).scale(Scale::None).c(1.0).epsilon(0.1);
/// let model = svr.fit(&[0.0, 1.0, 2.0, 3.0], &[0.0, 1.0, 2.0, 3.0])?;
/// assert!((model.predict(&[3.0])?[0] - 2.9).abs() < 1e-9);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
pub struct SVR {
    #[serde(flatten)]
    #[setters(skip)]
    kernel: KernelOptions,
    /// The cost of an error beyond epsilon, in the target's units. A higher one follows the rows more closely.
    #[serde(rename = "C")]
    #[schemars(extend("exclusiveMinimum" = 0))]
    #[setters(into)]
    c: Tunable<f64>,
    /// The size of error that costs nothing, in the target's units.
    #[schemars(extend("minimum" = 0))]
    #[setters(into)]
    epsilon: Tunable<f64>,
    /// The most that the conditions for an optimum may be violated, as a part of the target's spread.
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    tol: f64,
    /// The most steps of the solver, after which it stops with a note. If not given, 10 million or 200 for
    /// each row, whichever is more.
    #[schemars(extend("minimum" = 1))]
    #[setters(strip_option)]
    max_iter: Option<usize>,
    #[serde(flatten)]
    #[setters(skip)]
    common: Common,
}

impl Default for SVR {
    fn default() -> Self {
        let (kernel, c, epsilon, common) = Default::default();
        Self { kernel, c, epsilon, tol: TOLERANCE, max_iter: None, common }
    }
}

declare_estimator!(SVR);
declare_kernel_setters!(SVR);

impl Learner for SVR {
    const NAME: &'static str = "svr";
    const CODING: Coding = Coding::OneHot;
    const CAPABILITIES: &'static [Capability] = &[];

    type Fitted = SupportVectors;

    fn learn(&self, training: &Training<'_>) -> Result<Learned<SupportVectors>> {
        let Self { kernel, c, epsilon, tol, max_iter, .. } = self;
        Settings { kernel, c, epsilon: Some(epsilon), tol: *tol, max_iter: *max_iter }
            .learn(training)
    }
}

/// Separates classes by the widest margin that a kernel allows.
///
/// With more than two classes, a machine is fitted for each pair and they vote; a tie goes to the class
/// that sorts first. Left to itself, it chooses the bandwidth and C by cross-validation on a sample of the
/// rows.
///
/// ```
/// let sizes = [1.0, 2.0, 3.0, 7.0, 8.0, 9.0];
/// let kinds = kernfit::Table::new().with("kind", vec!["s", "s", "s", "l", "l", "l"])?;
/// let model = kernfit::SVC::new().fit(&sizes, &kinds)?;
/// assert_eq!(model.predict_labels(&[2.5, 7.5])?, [Some("s"), Some("l")]);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
pub struct SVC {
    #[serde(flatten)]
    #[setters(skip)]
    kernel: KernelOptions,
    /// The cost of a row inside the margin or beyond it. A higher one follows the rows more closely.
    #[serde(rename = "C")]
    #[schemars(extend("exclusiveMinimum" = 0))]
    #[setters(into)]
    c: Tunable<f64>,
    /// The most that the conditions for an optimum may be violated, as a part of the margin.
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    tol: f64,
    /// The most steps of the solver for a pair of classes, after which it stops with a note. If not given,
    /// 10 million or 200 for each row, whichever is more.
    #[schemars(extend("minimum" = 1))]
    #[setters(strip_option)]
    max_iter: Option<usize>,
    #[serde(flatten)]
    #[setters(skip)]
    common: Common,
}

impl Default for SVC {
    fn default() -> Self {
        let (kernel, c, common) = Default::default();
        Self { kernel, c, tol: TOLERANCE, max_iter: None, common }
    }
}

declare_estimator!(SVC);
declare_kernel_setters!(SVC);

impl Learner for SVC {
    const NAME: &'static str = "svc";
    const TASK: Task = Task::Classification;
    const CODING: Coding = Coding::OneHot;
    const CAPABILITIES: &'static [Capability] = &[Capability::Decision];

    type Fitted = SupportVectors;

    fn learn(&self, training: &Training<'_>) -> Result<Learned<SupportVectors>> {
        let Self { kernel, c, tol, max_iter, .. } = self;
        Settings { kernel, c, epsilon: None, tol: *tol, max_iter: *max_iter }.learn(training)
    }
}
