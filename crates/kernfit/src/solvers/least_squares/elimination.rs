//! Gaussian elimination of a Gram matrix in double-double, which regresses each column on the
//! independent ones before it. For a target, that is the fit.

use crate::base::context::Context;
use crate::base::error::Result;
use crate::numeric::double::{Double, DoubleMatrix};
use fearless_simd::dispatch;
use std::ops::Range;

pub struct Elimination {
    /// Left of the diagonal, row `i` has the multiples of earlier columns that turn column `i` into its
    /// residual. From the diagonal on, it has that residual's products with the columns.
    pub rows: DoubleMatrix,
    /// The independent columns.
    pub kept: Vec<usize>,
}

impl Elimination {
    /// Of the `candidates`, keeps each whose residual is more than the `noise` in the columns (sums of
    /// squares) would explain. Columns before the candidates are ignored.
    pub fn new(
        context: &Context,
        sums: DoubleMatrix,
        candidates: Range<usize>,
        noise: &[f64],
    ) -> Result<Self> {
        let size = sums.rows();
        let mut this = Self { rows: sums, kept: Vec::with_capacity(candidates.len()) };
        let mut reciprocals: Vec<Double> = Vec::with_capacity(candidates.len());
        let mut row = DoubleMatrix::zeros(1, size);
        for i in candidates.start..size {
            context.check_cancelled()?;
            dispatch!(context.simd_level(), _ => {
                this.reduce(i, &reciprocals, &mut row);
                if i < candidates.end && this.squares(i) > this.carried(i, noise) {
                    this.kept.push(i);
                    reciprocals.push(Double::ONE / this.rows.get(i, i));
                }
            });
        }
        Ok(this)
    }

    #[inline(always)]
    fn reduce(&mut self, i: usize, reciprocals: &[Double], row: &mut DoubleMatrix) {
        let size = self.rows.cols();
        for (part, from) in [(&mut row.high, &self.rows.high), (&mut row.low, &self.rows.low)] {
            part.row_mut(0)[..i].fill(0.0);
            part.row_mut(0)[i..].copy_from_slice(&from.row(i)[i..]);
        }
        for (&k, &reciprocal) in self.kept.iter().zip(reciprocals) {
            let factor = -(self.rows.get(k, i) * reciprocal);
            if factor.high != 0.0 {
                row.add_multiple(0, 0, factor, self.rows.part(k, 0..k));
                row.set(0, k, factor);
                row.add_multiple(0, i, factor, self.rows.part(k, i..size));
            }
        }
        self.rows.high.row_mut(i).copy_from_slice(row.high.row(0));
        self.rows.low.row_mut(i).copy_from_slice(row.low.row(0));
    }

    /// The sum of squares of column `i`'s residual.
    #[inline(always)]
    pub fn squares(&self, i: usize) -> f64 {
        self.rows.high[(i, i)]
    }

    /// The sum of squares that independent errors in the columns, of these sums of squares, would put
    /// into column `i`'s residual.
    #[inline(always)]
    pub fn carried(&self, i: usize, errors: &[f64]) -> f64 {
        let multiples = self.rows.high.row(i)[..i].iter().zip(errors);
        errors[i] + multiples.map(|(multiple, error)| multiple * error * multiple).sum::<f64>()
    }

    /// The multiple of column `j` in column `i`'s residual.
    pub fn multiple(&self, i: usize, j: usize) -> f64 {
        if j < i { self.rows.high[(i, j)] } else { f64::from(i == j) }
    }
}
