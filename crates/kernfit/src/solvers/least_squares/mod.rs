//! Least squares from sums of products, in as much precision as the problem needs.
//!
//! Rows are summed into a [`Gram`], which merges, so threads, files and clusters only drive it. Solving
//! from such sums squares the condition number, which costs nothing that matters when they hold 30
//! digits. Plain sums are about five times cheaper, and each [`Solution`] says whether they were enough.

mod candidates;
mod dual;
mod elimination;
mod gram;
mod solution;
mod terms;

pub use candidates::{Candidates, SATURATED};
pub use dual::Dual;
pub use gram::{Correction, Gram, Precision};
pub use solution::{Accuracy, Problem, Solution};
pub use terms::Terms;
