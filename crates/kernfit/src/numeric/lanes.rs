//! Vectors of eight `f64`, whatever the processor: one register with AVX-512, two with AVX2.
//!
//! A fixed width lets data be laid out once for every processor. See [`super::simd`] for how to enter
//! and write vector code.

use fearless_simd::{f64x8, prelude::*, u64x8};
use std::ops::{Deref, DerefMut};

pub const LANES: usize = 8;

/// A vector as it lies in memory.
pub type Lane = [f64; LANES];

/// A vector as it is computed with.
pub type Vector<S> = f64x8<S>;

#[inline(always)]
pub fn get<S: Simd>(simd: S, lane: &Lane) -> Vector<S> {
    f64x8::load_array_ref(simd, lane)
}

#[inline(always)]
pub fn all<S: Simd>(simd: S, value: f64) -> Vector<S> {
    f64x8::splat(simd, value)
}

/// Whether a [`Vector`] is one register, so that sixteen of them can be held at once.
#[inline(always)]
pub const fn is_wide<S: Simd>() -> bool {
    S::f64s::LEN >= LANES
}

/// The positions of the set bits, from the lowest.
#[inline(always)]
pub fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        position
    })
}

/// Powers below this give 0 and those above its negative are capped, so that products of results with
/// ordinary numbers neither overflow nor become subnormal, which is slow.
const LOWEST_POWER: f64 = -600.0;

/// `2^power`, to two units in the last place, and exact for whole powers.
#[inline(always)]
pub fn exp2<S: Simd>(simd: S, power: Vector<S>) -> Vector<S> {
    /// The Chebyshev interpolant of (2^f - 1)/f on [-1/2, 1/2], highest power first.
    const SERIES: [f64; 11] = [
        4.4549605981865186e-10,
        7.072585949269223e-09,
        1.0178062445845774e-07,
        1.321544258792169e-06,
        1.525273382983612e-05,
        0.0001540353044173605,
        0.0013333558146416936,
        0.009618129107606888,
        0.0555041086648216,
        0.24022650695910097,
        std::f64::consts::LN_2,
    ];
    /// Adding this rounds to a whole number, and leaves that number in the low bits.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    let capped = power.min(all(simd, -LOWEST_POWER));
    let rounded = capped + ROUNDER;
    let fraction = capped - (rounded - ROUNDER);
    let mut sum = all(simd, SERIES[0]);
    for coefficient in &SERIES[1..] {
        sum = sum.mul_add(fraction, *coefficient);
    }
    let bits =
        sum.mul_add(fraction, 1.0).bitcast::<u64x8<S>>() + (rounded.bitcast::<u64x8<S>>() << 52);
    power.simd_ge(LOWEST_POWER).select(bits.bitcast::<Vector<S>>(), all(simd, 0.0))
}

/// A buffer of 64-byte rows that starts on a cache line, so that no vector straddles two.
#[derive(Debug, Default)]
pub struct Aligned<T, const N: usize> {
    buffer: Vec<T>,
    start: usize,
    rows: usize,
}

pub type Lanes = Aligned<f64, LANES>;

impl<T: Copy + Default, const N: usize> Aligned<T, N> {
    pub fn zeros(rows: usize) -> Self {
        // Plain zeroed memory comes untouched from the system, and threads then fault it in together.
        let buffer = vec![T::default(); (rows + 1) * N];
        Self { start: buffer.as_ptr().align_offset(64).min(N), buffer, rows }
    }

    /// At least `rows` rows of scratch space, with any contents.
    pub fn room(&mut self, rows: usize) -> &mut [[T; N]] {
        if self.rows < rows {
            *self = Self::zeros(rows);
        }
        &mut self[..rows]
    }
}

impl<T, const N: usize> Deref for Aligned<T, N> {
    type Target = [[T; N]];

    #[inline(always)]
    fn deref(&self) -> &[[T; N]] {
        self.buffer[self.start..self.start + self.rows * N].as_chunks().0
    }
}

impl<T, const N: usize> DerefMut for Aligned<T, N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [[T; N]] {
        self.buffer[self.start..self.start + self.rows * N].as_chunks_mut().0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::context::Context;
    use fearless_simd::dispatch;

    #[test]
    fn exp2_matches_the_standard_library_at_every_width() {
        let mut rng = fastrand::Rng::with_seed(1);
        for bits in [128, 256, 512] {
            let level = Context::new().vector_bits(bits).simd_level();
            let exp2 =
                |powers: Lane| dispatch!(level, simd => exp2(simd, get(simd, &powers)).to_array());
            for _ in 0..2000 {
                let powers: Lane =
                    std::array::from_fn(|_| (rng.f64() - 0.5) * 1200.0 * rng.f64().powi(4));
                assert!(
                    powers
                        .iter()
                        .zip(exp2(powers))
                        .all(|(power, found)| (found / power.exp2() - 1.0).abs() < 4.5e-16)
                );
            }
            let edges = [0.0, -3.0, 10.0, -601.0, -1e300, f64::NEG_INFINITY, f64::NAN, 1e300];
            assert_eq!(exp2(edges), [1.0, 0.125, 1024.0, 0.0, 0.0, 0.0, 0.0, 600f64.exp2()]);
        }
    }
}
