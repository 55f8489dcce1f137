//! The plainest reducer: weighted sums of the rows' values.

use super::panels::Span;
use super::sweep::{Pairs, Reducer};
use crate::kernels::profile::{Profile, Response};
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
                add_columns(simd, pairs, None, 2 * two, sums);
            }
            if let Some(sum) = odd.first_chunk_mut::<1>() {
                add_columns(simd, pairs, None, self.0 - 1, sum);
            }
        });
    }

    fn absorb_gaussian(&self, pairs: &Pairs<'_>, shift: f64, sums: &mut [f64]) -> bool {
        if let Ok(sums) = <&mut [f64; 2]>::try_from(&mut *sums) {
            dispatch!(pairs.level, simd => add_columns(simd, pairs, Some(shift), 0, sums));
        } else if let Ok(sums) = <&mut [f64; 1]>::try_from(&mut *sums) {
            dispatch!(pairs.level, simd => add_columns(simd, pairs, Some(shift), 0, sums));
        }
        sums.len() <= 2
    }
}

/// Adds to `sums` the `N` columns of values from `first`, loading each response once. With a
/// `gaussian_shift`, the responses are first made from squared distances.
#[inline(always)]
fn add_columns<S: Simd, const N: usize>(
    simd: S,
    pairs: &Pairs<'_>,
    gaussian_shift: Option<f64>,
    first: usize,
    sums: &mut [f64; N],
) {
    let Span { lanes, cols, .. } = pairs.values;
    let cols = if gaussian_shift.is_some() { N } else { cols };
    let mut parts = [[all(simd, 0.0); 2]; N];
    for (four, responses) in pairs.responses.as_chunks::<4>().0.iter().enumerate() {
        let leaf = &lanes[4 * four * cols..][..4 * cols];
        let mut responses = get_each(simd, responses);
        if let Some(shift) = gaussian_shift {
            responses = Profile::Gaussian.respond_each(
                simd,
                Response::Similarity,
                responses,
                all(simd, shift),
            );
        }
        for (panel, responses) in responses.into_iter().enumerate() {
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
