//! The folds of a bounded sample, on which parameters are scored.

use super::machine::{Formulation, Problem, pairs};
use crate::base::matrix::Matrix;
use crate::kernels::family::{Form, KernelFunction};
use crate::numeric::distinct::Distinct;
use crate::prepare::copies::find_copies;
use crate::prepare::deal::Deal;
use crate::prepare::merged::Merged;
use crate::prepare::training::Block;

const FOLDS: usize = 5;
const SAMPLE_ROWS: usize = 2500;

/// Further folds are left out once this many rows are scored.
const SCORED_ROWS: usize = 1000;

/// Errors are capped at this many spreads, or one wild target would drown all the others.
pub const LARGEST_ERROR: f64 = 10.0;

pub struct Fold {
    pub problem: Problem,
    pub held_out: Merged,
}

/// `whole` is made of the rows of `block`.
pub fn folds(whole: &Problem, block: Block<'_>, seed: u64) -> Vec<Fold> {
    let (Merged { x, y, weights, .. }, formulation) = (&whole.rows, whole.formulation);
    // Dealing merged rows makes a weight of 2 tune as the row twice; but rows that are equal by chance
    // are separate observations.
    let by_chance =
        x.rows() < block.rows() && find_copies(&Distinct::rows_of(block.x), block.y).is_none();
    let merged = Block { x: x.view(), y: y.view(), weights: Some(weights) };
    let block = if by_chance { block } else { merged };
    let (mut folds, mut scored) = (Vec::new(), 0);
    for rows in Deal::with_copies(block, FOLDS, SAMPLE_ROWS, seed).folds() {
        if scored < SCORED_ROWS {
            let problem = Problem::new(formulation, Merged::of_rows(block, &rows.train));
            let held_out = Merged::of_rows(block, &rows.test);
            scored += held_out.rows();
            folds.push(Fold { problem, held_out });
        }
    }
    folds
}

impl Fold {
    /// The held-out rows as a machine takes them: for a table of kernel values, their rows of it.
    pub fn queries(&self, kernel: &KernelFunction) -> Matrix {
        let points = &self.held_out.x;
        let Form::Table(table) = &kernel.form else { return points.clone() };
        let rows: Vec<usize> = points.as_slice().iter().map(|&row| row as usize).collect();
        table.view().select_rows(&rows)
    }

    /// The weighted sum of the held-out rows' losses, given the machine's `values` at them.
    pub fn loss(&self, values: &Matrix, spread: f64) -> f64 {
        let Merged { y, weights, .. } = &self.held_out;
        let loss = |row: usize| match self.problem.formulation {
            Formulation::Regression { .. } => {
                (values[(row, 0)] - y[(row, 0)]).abs().min(LARGEST_ERROR * spread).powi(2)
            }
            Formulation::Classification { classes } => {
                let class = y[(row, 0)] as usize;
                let margin = |((first, second), &value): ((usize, usize), &f64)| {
                    (first == class).then_some(value).or((second == class).then_some(-value))
                };
                let margins = pairs(classes).zip(values.row(row)).filter_map(margin);
                // A count of errors, smoothed so that it has no ties and no jumps.
                (0.5 - margins.fold(f64::INFINITY, f64::min)).clamp(0.0, 1.0)
            }
        };
        weights.iter().enumerate().map(|(row, weight)| weight * loss(row)).sum()
    }

    /// The weighted sum of a regression's absolute errors. A wild target adds the same to that of any fit.
    pub fn absolute_error(&self, values: &Matrix) -> f64 {
        let Merged { y, weights, .. } = &self.held_out;
        (0..y.rows()).map(|row| weights[row] * (values[(row, 0)] - y[(row, 0)]).abs()).sum()
    }
}
