//! The kernels' profiles on the card. They mirror the library's, against which the tests hold them.

use super::shape::{Form, Shape};
use cubecl::prelude::*;
use kernfit::backend::{EDGE, Profile, Response};
use std::f64::consts::{LN_2, LOG2_E};

/// The entries in the table of powers of two. One row of shared memory holds them, so no two clash.
pub const STEPS: usize = 16;

/// Adding this rounds to a whole number of steps, and leaves that number in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 48) as f64;

/// Beyond this power of two, as on the processor, a similarity is 0.
const FARTHEST_POWER: f64 = 600.0;

/// Two to each step, less the step's own bits: one addition then restores them and sets the exponent.
pub fn table() -> impl Iterator<Item = f64> {
    let power = |step| (step as f64 / STEPS as f64).exp2();
    (0..STEPS as u64).map(move |step| f64::from_bits(power(step).to_bits() - (step << 48)))
}

/// The coefficient of `f^order` in the series of `2^f`.
fn series(order: usize) -> f64 {
    (1..=order).map(|factor| LN_2 / factor as f64).product()
}

/// `exp(-rate * depth)`. The drivers' own is slower, and lavapipe's is wrong in float64.
#[cube]
fn tail(depth: f64, table: &SharedMemory<f64>, #[comptime] shape: Shape) -> f64 {
    let scale = comptime!(-shape.profile.rate() * LOG2_E);
    let mut rounded = fma(depth, scale, ROUNDER);
    let bits = u64::reinterpret(rounded);
    if comptime!(!shape.is_strict) {
        // Clearing the sign changes nothing, but stops a compiler from cancelling the two ROUNDERs.
        rounded = f64::reinterpret(bits & 0x7fff_ffff_ffff_ffffu64);
    }
    let fraction = fma(depth, scale, ROUNDER - rounded);
    let mut sum = comptime!(series(6)).runtime();
    #[unroll]
    for order in 1..6usize {
        sum = fma(sum, fraction, comptime!(series(6 - order)));
    }
    let entry = u64::reinterpret(table[usize::cast_from(bits & 15u64)]);
    let entry = f64::reinterpret(entry + (bits << 48u64));
    // Compared as integers, which leaves the float64 units free and rules out NaN too.
    let size = u32::cast_from(u64::reinterpret(depth) >> 32u64) & 0x7fff_ffffu32;
    let farthest = comptime!(((FARTHEST_POWER / -scale).to_bits() >> 32) as u32);
    select(size < farthest, fma(sum * fraction, entry, entry), 0.0f64)
}

#[cube]
fn root(squared: f64, #[comptime] shape: Shape) -> f64 {
    let mut root = squared.sqrt();
    if comptime!(!shape.is_strict) {
        #[unroll]
        for _ in 0..2usize {
            root += fma(-root, root, squared) / fma(root, 2.0f64, 1e-300f64);
        }
    }
    root
}

/// The response to what a pair's columns add up to. A quick Gaussian's shift is part of that already.
#[cube]
pub fn respond(total: f64, shift: f64, table: &SharedMemory<f64>, #[comptime] shape: Shape) -> f64 {
    if comptime!(shape.form == Form::Product) {
        let mut raised = total;
        #[unroll]
        for _ in 1..shape.power {
            raised *= total;
        }
        raised
    } else if comptime!(shape.profile.is_compact()) {
        compact(total, shape)
    } else if comptime!(shape.profile != Profile::Gaussian) {
        rooted(clamp(total, 0.0f64, 1e305f64), shift, table, shape)
    } else if comptime!(shape.form == Form::Quick) {
        tail(total, table, shape)
    } else {
        tail(total - shift, table, shape)
    }
}

/// Laplace's and Matérn's profiles.
#[cube]
fn rooted(squared: f64, shift: f64, table: &SharedMemory<f64>, #[comptime] shape: Shape) -> f64 {
    let depth = root(squared, shape);
    let tail = tail(depth - shift, table, shape);
    let scaled = depth * comptime!(shape.profile.rate());
    match comptime!((shape.profile, shape.response)) {
        (Profile::Laplace, Response::Similarity) => tail,
        (Profile::Laplace, _) => select(depth > 1e-100f64, tail / depth, 0.0f64),
        (Profile::Matern32, Response::Similarity) => fma(scaled, tail, tail),
        (Profile::Matern32, _) => tail * 3.0f64,
        (_, Response::Similarity) => {
            fma(fma(scaled, comptime!(1.0f64 / 3.0), 1.0f64), scaled, 1.0f64) * tail
        }
        _ => fma(scaled, tail, tail) * comptime!(5.0f64 / 3.0),
    }
}

#[cube]
fn compact(squared: f64, #[comptime] shape: Shape) -> f64 {
    let is_similarity = comptime!(shape.response == Response::Similarity);
    if comptime!(shape.profile == Profile::Uniform) {
        select(squared <= comptime!(1.0 + EDGE), comptime!(f64::from(is_similarity)), 0.0f64)
    } else {
        let mut inside = 2.0f64;
        if comptime!(shape.profile == Profile::Tricube) {
            let depth = root(squared, shape);
            let cubic = 1.0f64 - squared * depth;
            inside = cubic * cubic * if is_similarity { cubic } else { depth * 9.0f64 };
        } else if is_similarity {
            inside = 1.0f64 - squared;
        }
        select(squared < comptime!(1.0 - EDGE), inside, 0.0f64)
    }
}
