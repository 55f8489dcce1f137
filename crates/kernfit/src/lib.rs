//! Fast, exact regression: linear, nearest-neighbour and kernel models that tune themselves.
//!
//! Settings are one type and a fitted [`Model`] another. A model takes raw rows: what it learned
//! about categories, missing cells and scales goes with it, into its file too.
//!
//! ```
//! use kernfit::KernelRegression;
//!
//! let sizes = [1000.0, 1200.0, 1500.0, 2000.0, 2200.0];
//! let prices = [200e3, 250e3, 320e3, 400e3, 450e3];
//! let model = KernelRegression::new().bandwidth(300.0).fit(&sizes, &prices)?;
//! assert_eq!(model.predict(&[1100.0])?[0].round(), 242_825.0);
//! # Ok::<(), kernfit::Error>(())
//! ```
//!
//! Features may be a slice of numbers (one column), a slice of arrays (rows), a [`MatrixView`] of
//! any layout, or a [`Table`] of named columns. For weights, threads and cancellation, pass a
//! [`Dataset`] and a [`Context`] to [`Estimator::fit_with`]; for the out-of-sample error, see [`assess`].

// Each module imports only from those before it here; see docs/architecture.md.
mod base;

mod numeric;

mod kernels;

mod engine;

mod neighbors;
mod smoothing;
mod solvers;

mod prepare;

mod estimator;

mod models;

mod assess;
mod explain;
mod insight;

mod auto;

pub mod catalogue;
pub mod cluster;
mod compare;
mod model_file;
mod review;
mod summary;
mod toolkit;

/// The jobs of a [`Backend`]. They are shared with `kernfit-gpu` alone, and change with it.
#[doc(hidden)]
pub mod backend {
    pub use crate::engine::backend::*;
    pub use crate::kernels::family::Power;
    pub use crate::kernels::profile::{EDGE, Profile, Response};
}

pub use assess::folds::Split;
pub use assess::score::Score;
pub use assess::validation::{Validation, assess};
pub use auto::AutoRegressor;
pub use base::atomic_file::write_atomically;
pub use base::context::{Context, Progress};
pub use base::dataset::{Dataset, Source};
pub use base::error::{Error, ErrorKind, Result};
pub use base::matrix::{Matrix, MatrixView};
pub use base::notes::{Note, NoteKind};
pub use base::table::{Categories, Column, ColumnKind, Origin, Row, Table};
pub use base::text;
pub use compare::{Comparison, Contest, Skipped, Standing, compare};
pub use engine::backend::Backend;
pub use estimator::bandwidth::Bandwidth;
pub use estimator::declaration::{Capability, Declaration, Task};
pub use estimator::explanation::{Explanation, Influence, TermShare};
pub use estimator::kernel_system::KernelSolver;
pub use estimator::learner::Estimator;
pub use estimator::linear::diagnostics::Diagnostics;
pub use estimator::loss::Loss;
pub use estimator::metrics::Metrics;
pub use estimator::model::{ColumnInfo, Model};
pub use estimator::parameter::{Limit, Parameter, Parameters, Shape};
pub use estimator::predictions::Predictions;
pub use estimator::predictor::{Attribute, Coefficient, Quantity};
pub use estimator::tunable::{Tunable, TuningCurve};
pub use explain::effect::Effect;
pub use explain::importance::Importance;
pub use insight::findings::{Finding, examine};
pub use kernels::family::Kernel;
pub use kernels::metric::Metric;
pub use prepare::levels::is_free_text;
pub use prepare::options::{Missing, WeightType};
pub use prepare::scaling::Scale;
pub use prepare::sieve::RowCounts;
pub use review::{BatchVisitor, review, streams};
pub use summary::Summary;
pub use toolkit::{FeatureMap, KernelCheck, KernelFormula};

pub use models::constant::ConstantRegressor;
pub use models::descent::{GradientDescentRegressor, LearningRate};
pub use models::gp::GaussianProcessRegressor;
pub use models::kernel::{KernelRegression, SmoothingKernel};
pub use models::kernel_pca::KernelPCA;
pub use models::kernel_ridge::KernelRidge;
pub use models::knn::{
    Aggregate, KNeighborsClassifier, KNeighborsRegressor, NeighborScale, NeighborWeights,
};
pub use models::linear::{CovType, LinearRegression};
pub use models::polynomial::PolynomialRegression;
pub use models::quantile::{QuantileRegressor, Quantiles};
pub use models::ridge::Ridge;
pub use models::svm::{SVC, SVR};
