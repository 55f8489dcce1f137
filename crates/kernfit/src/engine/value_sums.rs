//! The plainest reducer: weighted sums of the rows' values.

use super::panels::Span;
use super::sweep::{Pairs, Reducer};

use crate::numeric::lanes::{Lanes, all, get, get_each};
use fearless_simd::{dispatch, prelude::*};

/// The sum of each column of values, weighted by the responses.
pub struct ValueSums(pub usize);

impl Reducer for ValueSums {
    fn sum_count(&self) -> usize {
        self.0
    }

    fn absorb(&self, pairs: &Pairs<'_>, sums: &mut [f64], _: &mut Lanes) {
        dispatch!(pairs.level, simd => {
            let (twos, odd) = sums.as_chunks_mut::<2>();
            for (two, sums) in twos.iter_mut().enumerate() {
                add_columns(simd, pairs, 2 * two, sums);
            }
            if let Some(sum) = odd.first_chunk_mut::<1>() {
                add_columns(simd, pairs, self.0 - 1, sum);
            }
        });
    }

    fn sums_the_values(&self) -> bool {
        true
    }
}

/// Adds to `sums` the `N` columns of values from `first`, loading each response once.
#[inline(always)]
fn add_columns<S: Simd, const N: usize>(
    simd: S,
    pairs: &Pairs<'_>,
    first: usize,
    sums: &mut [f64; N],
) {
    let Span { lanes, cols, .. } = pairs.values;
    let mut parts = [[all(simd, 0.0); 2]; N];
    for (four, responses) in pairs.responses.as_chunks::<4>().0.iter().enumerate() {
        let leaf = &lanes[4 * four * cols..][..4 * cols];
        for (panel, responses) in get_each(simd, responses).into_iter().enumerate() {
            let values = &leaf[panel * cols + first..][..N];
            for (parts, values) in parts.iter_mut().zip(values) {
                parts[panel % 2] = responses.mul_add(get(simd, values), parts[panel % 2]);
            }
        }
    }
    for (sum, [a, b]) in sums.iter_mut().zip(parts) {
        *sum += (a + b).reduce_sum();
    }
}
