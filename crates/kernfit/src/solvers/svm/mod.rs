//! The dual problem of every support vector machine:
//!
//! ```text
//! minimise    ½ βᵀKβ - yᵀβ + ε Σ|βᵢ|
//! subject to  Σβᵢ = 0,  lowerᵢ ≤ βᵢ ≤ upperᵢ
//! ```
//!
//! The machine is f(x) = Σ βᵢ k(xᵢ, x) + b. Regression has bounds ±C·weight. Classification has
//! y = ±1, ε = 0, and bounds that give βᵢ the sign of yᵢ. See Chang and Lin, "LIBSVM: a library for
//! support vector machines" (2011), whose two multipliers for a row are here the two signs of one.
//!
//! The [`decomposition`] solves it on large working sets, as in Wen and others, "ThunderSVM" (2018),
//! and leaves out rows that are settled. A working set is a dense [`block`], solved by exchanges
//! between [`pairs`] and, where those crawl, by [`newton`] steps, which also make the end exact.

mod block;
mod cache;
mod decomposition;
pub mod kernel_matrix;
mod newton;
mod pairs;
mod variable;

use crate::base::context::Context;
use crate::base::error::Result;
use decomposition::{Decomposition, LARGEST_SET};
use kernel_matrix::KernelMatrix;
use variable::Variable;

/// A dual problem. Its slices have an entry for each row of the kernel matrix.
pub struct Dual<'a> {
    pub kernel: &'a dyn KernelMatrix,
    pub targets: &'a [f64],
    /// The lower and the upper bound, between which lies 0.
    pub bounds: &'a [(f64, f64)],
    pub epsilon: f64,
}

/// When to stop. Gaps are violations of the conditions for an optimum, in the targets' units.
#[derive(Debug, Clone, Copy)]
pub struct Stopping {
    /// The gap that must be reached.
    pub gap: f64,
    /// A smaller gap to go on to, if few enough coefficients are free for that to cost little.
    pub polished_gap: f64,
    /// The most exchanges of pairs, or their worth in Newton steps.
    pub iterations: usize,
}

#[derive(Debug, Clone, Default)]
pub struct Solution {
    pub coefficients: Vec<f64>,
    pub intercept: f64,
    pub iterations: usize,
    pub gap: f64,
    /// Whether βᵀKβ came out negative, which no valid kernel allows.
    pub indefinite: bool,
}

/// The bytes that the solver needs for `rows` rows, beside the kernel matrix's own.
pub fn memory_needed(rows: usize) -> f64 {
    128.0 * rows as f64 + 12.0 * rows.min(LARGEST_SET).pow(2) as f64
}

impl Dual<'_> {
    /// Solves the problem, from 0 or from `start`, which adds up to 0 and keeps the bounds.
    pub fn solve(
        &self,
        start: Option<&[f64]>,
        stopping: Stopping,
        context: &Context,
    ) -> Result<Solution> {
        let variable = |(i, &(lower, upper)): (usize, &(f64, f64))| Variable {
            value: start.map_or(0.0, |start| start[i].clamp(lower, upper)),
            lower,
            upper,
        };
        let variables = self.bounds.iter().enumerate().map(variable).collect();
        Decomposition::new(self, variables, stopping.iterations, context)?.finish(stopping)
    }
}
