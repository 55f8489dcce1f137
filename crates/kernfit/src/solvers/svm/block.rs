//! The dual problem on a working set, whose kernel matrix is at hand.

use super::variable::{Extremes, Variable};
use crate::numeric::lanes::{LANES, Lane};

/// A working set. Rows of the kernel matrix, and the residuals, are padded to whole lanes.
pub struct Block<'a> {
    pub kernel: &'a [Lane],
    pub variables: Vec<Variable>,
    pub residuals: Vec<Lane>,
    pub epsilon: f64,
}

impl<'a> Block<'a> {
    pub fn size(&self) -> usize {
        self.variables.len()
    }

    #[inline(always)]
    pub fn row(&self, i: usize) -> &'a [Lane] {
        &self.kernel[i * self.residuals.len()..][..self.residuals.len()]
    }

    #[inline(always)]
    pub fn entry(&self, i: usize, j: usize) -> f64 {
        self.row(i)[j / LANES][j % LANES]
    }

    #[inline(always)]
    pub fn residual(&self, i: usize) -> f64 {
        self.residuals[i / LANES][i % LANES]
    }

    pub fn free_count(&self) -> usize {
        self.variables.iter().filter(|variable| variable.is_free()).count()
    }

    pub fn extremes(&self) -> Extremes {
        let residuals = self.residuals.as_flattened();
        Extremes::of(self.variables.iter().zip(residuals.iter().copied()), self.epsilon)
    }
}

/// `values` in lanes, the last filled up with `padding`.
pub fn in_lanes(values: impl ExactSizeIterator<Item = f64>, padding: f64) -> Vec<Lane> {
    let mut lanes = vec![[padding; LANES]; values.len().div_ceil(LANES)];
    lanes.as_flattened_mut().iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    lanes
}
