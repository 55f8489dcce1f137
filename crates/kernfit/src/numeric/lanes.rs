//! Vectors of eight `f64`, whatever the processor: one register with AVX-512, two with AVX2.
//!
//! A fixed width lets data be laid out once for every processor. See [`super::simd`] for how to enter
//! and write vector code.

use crate::base::pages;
use fearless_simd::{f64x8, prelude::*};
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
pub fn get_each<S: Simd, const N: usize>(simd: S, lanes: &[Lane; N]) -> [Vector<S>; N] {
    let mut vectors = [all(simd, 0.0); N];
    for (vector, lane) in vectors.iter_mut().zip(lanes) {
        *vector = get(simd, lane);
    }
    vectors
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
        let buffer: Vec<T> = pages::zeros((rows + 1) * N);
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
