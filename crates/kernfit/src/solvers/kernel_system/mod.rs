//! Kernel systems: (K + λW⁻¹) α = y, for a kernel matrix K, a penalty λ and row weights W.
//!
//! Kernel ridge regression and the mean of a Gaussian process both solve it, the latter with
//! λ = noise / amplitude. Everything here works on plain matrices:
//!
//! 1. [`observations`] merges the rows that share a position.
//! 2. [`scales`] learns bandwidths and λ by marginal [`likelihood`], and [`penalty`] refines λ by
//!    leave-one-out error. On many rows both work on a few [`scales::Parts`] of them.
//! 3. A [`machine`] is then fitted in one of three ways, each with exact leave-one-out residuals:
//!    [`exact`], by a Cholesky [`factor`] or [`iterative`]ly; [`local`], exactly on overlapping
//!    [`cells`]; or [`nystrom`], in the span of some landmark rows.
//!
//! Budgets are in floating-point operations, so that results do not depend on the machine.

pub mod cells;
mod climb;
pub mod exact;
pub mod factor;
mod iterative;
mod likelihood;
pub mod local;
pub mod machine;
pub mod nystrom;
pub mod observations;
pub mod penalty;
mod preconditioner;
pub mod scales;
mod single;
mod stored;
pub mod trial;
