//! Helpers for code that is generic over the processor's vectors.
//!
//! Enter such code with `fearless_simd::dispatch!(context.simd_level(), simd => ...)`. Everything
//! that it calls must be `#[inline(always)]`, closures included, or it is compiled without the
//! vector instructions and runs many times slower.

use fearless_simd::prelude::*;

/// The most `f64` lanes that any vector has. Buffers padded to it suit every processor.
pub const MAX_LANES: usize = 8;

/// The number of `f64` lanes in `S`'s vectors.
#[inline(always)]
pub const fn lanes<S: Simd>() -> usize {
    S::f64s::LEN
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> S::f64s {
    S::f64s::splat(simd, value)
}

/// The vector that starts at `values[at]`.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f64], at: usize) -> S::f64s {
    S::f64s::from_slice(simd, &values[at..at + lanes::<S>()])
}

#[inline(always)]
pub fn store<S: Simd>(vector: S::f64s, values: &mut [f64], at: usize) {
    vector.store_slice(&mut values[at..at + lanes::<S>()]);
}
