//! The terms of a local polynomial, and where their sums are kept.

use crate::numeric::lanes::{Lane, Vector, all, get};
use fearless_simd::prelude::*;

/// The most terms allowed. A pair costs half their square.
pub const MOST_TERMS: usize = 300;

/// The terms 1, then each u, then each product of two, where u is a row's difference from the query in
/// one column, in bandwidths. Those of a lower degree come first, so dropping the rest lowers it.
#[derive(Debug, Clone)]
pub struct Terms {
    /// The columns that the polynomial is in. Other columns only weigh the rows.
    pub columns: Vec<usize>,
    pub degree: usize,
    pub outputs: usize,
}

impl Terms {
    pub fn new(columns: Vec<usize>, degree: usize, outputs: usize) -> Self {
        let degree = if columns.is_empty() { 0 } else { degree };
        Self { columns: if degree == 0 { Vec::new() } else { columns }, degree, outputs }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.count_up_to(self.degree)
    }

    #[inline]
    pub fn count_up_to(&self, degree: usize) -> usize {
        let columns = self.columns.len();
        [1, 1 + columns, (1 + columns) * (2 + columns) / 2][degree]
    }

    /// For each term, the columns whose differences it multiplies.
    pub fn factors(&self) -> impl Iterator<Item = [Option<usize>; 2]> {
        let linear = self.columns.iter().map(|&column| [Some(column), None]);
        let pairs = self.columns.iter().enumerate().flat_map(|(a, &first)| {
            self.columns[..=a].iter().map(move |&second| [Some(first), Some(second)])
        });
        std::iter::once([None; 2]).chain(linear).chain(pairs).take(self.count())
    }

    /// The sums are the lower triangle of Σ k w φφᵀ, row by row, then Σ k w y φ for each output.
    #[inline]
    pub fn sum_count(&self) -> usize {
        self.target_sum(self.outputs, 0)
    }

    /// Where the sum for terms `s` and `t <= s` is.
    #[inline]
    pub fn product_sum(s: usize, t: usize) -> usize {
        s * (s + 1) / 2 + t
    }

    #[inline]
    pub fn target_sum(&self, output: usize, term: usize) -> usize {
        Self::product_sum(self.count(), 0) + output * self.count() + term
    }

    /// Writes term `t`'s values for the rows of `panel` to `out[t * stride]`.
    #[inline(always)]
    pub fn evaluate<S: Simd>(
        &self,
        simd: S,
        panel: &[Lane],
        query: &[f64],
        factors: &[f64],
        out: &mut [Lane],
        stride: usize,
    ) {
        all(simd, 1.0).store_array(&mut out[0]);
        let mut product = self.count_up_to(1);
        for (a, &column) in self.columns.iter().enumerate() {
            let difference: Vector<S> =
                (get(simd, &panel[column]) - query[column]) * factors[column];
            difference.store_array(&mut out[(1 + a) * stride]);
            for b in 0..if self.degree == 2 { a + 1 } else { 0 } {
                (difference * get(simd, &out[(1 + b) * stride]))
                    .store_array(&mut out[product * stride]);
                product += 1;
            }
        }
    }
}
