//! Least squares with more columns than rows, through the products of the rows with one another.
//!
//! Costs O(n²·d), and holds nothing larger than the table.

use super::candidates::Candidates;
use super::gram::{Gram, Precision};
use super::solution::{Accuracy, Solution};
use super::terms::Terms;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::numeric::double::DoubleMatrix;
use crate::numeric::linalg::{product, product_on_threads, symmetric_eigen};

/// The principal axes of the scaled columns, the constant first if there is one.
pub struct Dual {
    /// The sums of the targets alone.
    pub targets: Gram,
    origin: Vec<f64>,
    /// Combinations of the constant and the columns that are orthonormal over the rows.
    axes: Matrix,
    /// The sum of squares along each axis; infinite for the constant, which no penalty shrinks.
    squares: Vec<f64>,
    effects: Matrix,
    total_squares: Vec<f64>,
    /// Of each target, what lies along no axis.
    unexplained: Vec<f64>,
}

impl Dual {
    /// Column `j` is scaled by dividing it by `spreads[j]`.
    pub fn new(
        context: &Context,
        (x, y): (MatrixView<'_>, MatrixView<'_>),
        weights: Option<&[f64]>,
        spreads: &[f64],
        intercept: bool,
    ) -> Result<Self> {
        let (rows, cols) = (x.rows(), x.cols());
        context.check_memory(
            8.0 * rows as f64 * (6 * cols + 4 * rows) as f64,
            "least squares on a wide table",
        )?;
        let mut targets = Gram::new(0, y.cols());
        let no_columns = x.transposed().row_range(0..0).transposed();
        targets.absorb(
            context.simd_level(),
            Precision::Exact,
            &Terms::Columns(0),
            (no_columns, y),
            weights,
        );
        let roots: Vec<f64> =
            (0..rows).map(|i| weights.map_or(1.0, |weights| weights[i].sqrt())).collect();
        let mut origin = Terms::Columns(cols).origin_in(x, y);
        if !intercept {
            origin.fill(0.0);
        }
        let unit: Vec<f64> = roots.iter().map(|root| root / targets.weight().sqrt()).collect();
        let mut scaled =
            Matrix::from_fn(rows, cols, |i, j| roots[i] * (x.get(i, j) - origin[j]) / spreads[j]);
        let mut y =
            Matrix::from_fn(rows, y.cols(), |i, k| roots[i] * (y.get(i, k) - origin[cols + k]));
        let constant =
            intercept.then(|| (remove_along(&unit, &mut scaled), remove_along(&unit, &mut y)));

        let (values, vectors) = symmetric_eigen(
            context,
            &product_on_threads(context, scaled.view(), scaled.view().transposed()),
        )?;
        let first = values.partition_point(|&value| value <= 1e-13 * values[rows - 1]);
        let (values, vectors) = (&values[first..], vectors.view().row_range(first..rows));
        let (slopes, effects) =
            (product_on_threads(context, vectors, scaled.view()), product(vectors, y.view()));
        let explained = product(vectors.transposed(), effects.view());

        let first = usize::from(intercept);
        let mut dual = Self {
            origin,
            axes: Matrix::zeros(first + values.len(), 1 + cols),
            squares: std::iter::repeat_n(f64::INFINITY, first)
                .chain(values.iter().copied())
                .collect(),
            effects: Matrix::from_fn(y.cols(), first + values.len(), |output, k| match &constant {
                Some((_, means)) if k == 0 => means[output],
                _ => effects[(k - first, output)],
            }),
            total_squares: (0..y.cols())
                .map(|k| (0..rows).map(|i| y[(i, k)].powi(2)).sum())
                .collect(),
            unexplained: (0..y.cols())
                .map(|k| (0..rows).map(|i| (y[(i, k)] - explained[(i, k)]).powi(2)).sum())
                .collect(),
            targets,
        };
        let to_mean = 1.0 / dual.targets.weight().sqrt();
        for (k, value) in values.iter().enumerate() {
            let axis = dual.axes.row_mut(first + k);
            (0..cols).for_each(|j| axis[1 + j] = slopes[(k, j)] / (value * spreads[j]));
            if let Some((means, _)) = &constant {
                axis[0] = -to_mean / value
                    * slopes.row(k).iter().zip(means).map(|(a, b)| a * b).sum::<f64>();
            }
        }
        if intercept {
            dual.axes[(0, 0)] = to_mean;
        }
        Ok(dual)
    }

    fn share(&self, axis: usize, alpha: f64) -> f64 {
        1.0 / (1.0 + alpha / self.squares[axis])
    }

    pub fn candidates(&self, alphas: &[f64]) -> Candidates {
        let shares =
            Matrix::from_fn(alphas.len(), self.squares.len(), |c, k| self.share(k, alphas[c]));
        Candidates::new(self.origin.clone(), self.axes.clone(), &self.effects, shares)
    }

    /// The ridge fit of penalty `alpha`; for 0, the best fit with the shortest scaled coefficients.
    pub fn solution(&self, alpha: f64) -> Solution {
        let (outputs, rank) = (self.effects.rows(), self.squares.len());
        let roots: Vec<f64> = (0..rank).map(|k| self.share(k, alpha).sqrt()).collect();
        let whitening =
            Matrix::from_fn(rank, self.axes.cols(), |k, j| roots[k] * self.axes[(k, j)]);
        let effects =
            Matrix::from_fn(outputs, rank, |output, k| roots[k] * self.effects[(output, k)]);
        let residual_squares = (0..outputs).map(|output| {
            let left = (0..rank)
                .map(|k| (self.effects[(output, k)] * alpha / (alpha + self.squares[k])).powi(2));
            self.unexplained[output] + left.sum::<f64>()
        });
        let high = product(effects.view(), whitening.view());
        Solution {
            origin: self.origin.clone(),
            coefficients: DoubleMatrix { low: Matrix::zeros(outputs, high.cols()), high },
            whitening,
            effects,
            kept: Vec::new(),
            dependencies: Vec::new(),
            residual_squares: residual_squares.collect(),
            total_squares: self.total_squares.clone(),
            degrees: (0..rank).map(|k| self.share(k, alpha)).sum(),
            accuracy: Accuracy::Enough,
        }
    }
}

/// Takes out of each column its part along `unit`, and gives the sizes of those parts.
fn remove_along(unit: &[f64], matrix: &mut Matrix) -> Vec<f64> {
    let sizes = product(MatrixView::from_column(unit).transposed(), matrix.view()).into_vec();
    for (i, entry) in unit.iter().enumerate() {
        matrix.row_mut(i).iter_mut().zip(&sizes).for_each(|(value, size)| *value -= entry * size);
    }
    sizes
}
