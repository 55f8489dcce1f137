//! Gaussian elimination of a Gram matrix in double-double, which regresses each column on the
//! independent ones before it. For a target, that is the fit.

use crate::base::context::Context;
use crate::base::error::Result;
use crate::numeric::double::{Double, DoubleMatrix};
use fearless_simd::dispatch;
use std::ops::Range;

/// The rows that are eliminated at a time, and those of them in one task.
const BLOCK: usize = 32;
const PART: usize = 4;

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
        for first in (candidates.start..size).step_by(BLOCK) {
            // A row's multiple of an earlier one depends on that one alone. So the rows of a block take those
            // of all earlier blocks side by side, and each earlier row is read once for several of them.
            let (block, earlier) = (first..size.min(first + BLOCK), this.kept.len());
            let parts =
                block.clone().step_by(PART).map(|top| top..block.end.min(top + PART)).collect();
            let context = if size < 256 { &context.single_threaded() } else { context };
            let parts = context.map_items(parts, |rows: Range<usize>| {
let mut part = this.upper_part(rows.clone());
dispatch!(context.simd_level(), _ => for (&k, &reciprocal) in this.kept.iter().zip(&reciprocals) {
                    for (place, i) in rows.clone().enumerate() {
                        this.subtract(k, reciprocal, i, &mut part, place);
                    }
                });
Ok((rows, part))
})?;
            dispatch!(context.simd_level(), _ => for (rows, mut part) in parts {
                for (place, i) in rows.enumerate() {
                    for (&k, &reciprocal) in this.kept.iter().zip(&reciprocals).skip(earlier) {
                        this.subtract(k, reciprocal, i, &mut part, place);
                    }
                    this.rows.high.row_mut(i).copy_from_slice(part.high.row(place));
                    this.rows.low.row_mut(i).copy_from_slice(part.low.row(place));
                    if i < candidates.end && this.squares(i) > this.carried(i, noise) {
                        this.kept.push(i);
                        reciprocals.push(Double::ONE / this.rows.get(i, i));
                    }
                }
            });
        }
        Ok(this)
    }

    /// A copy of `rows` from the diagonal on.
    fn upper_part(&self, rows: Range<usize>) -> DoubleMatrix {
        let mut part = DoubleMatrix::zeros(rows.len(), self.rows.cols());
        for (place, i) in rows.enumerate() {
            part.high.row_mut(place)[i..].copy_from_slice(&self.rows.high.row(i)[i..]);
            part.low.row_mut(place)[i..].copy_from_slice(&self.rows.low.row(i)[i..]);
        }
        part
    }

    /// Takes column `k`'s residual out of column `i`'s, which is row `place` of `part`.
    #[inline(always)]
    fn subtract(
        &self,
        k: usize,
        reciprocal: Double,
        i: usize,
        part: &mut DoubleMatrix,
        place: usize,
    ) {
        let factor = -(self.rows.get(k, i) * reciprocal);
        if factor.high != 0.0 {
            part.add_multiple(place, 0, factor, self.rows.part(k, 0..k));
            part.set(place, k, factor);
            part.add_multiple(place, i, factor, self.rows.part(k, i..self.rows.cols()));
        }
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
