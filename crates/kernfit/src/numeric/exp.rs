//! The exponential of a vector, which is most of a kernel's cost.

use super::lanes::{Lane, Vector, all, get};
use fearless_simd::{prelude::*, u64x8};

/// Powers below this give 0 and those above its negative are capped, so that products of results with
/// ordinary numbers neither overflow nor become subnormal, which is slow.
const LOWEST_POWER: f64 = -600.0;

/// `2^power`, to two units in the last place, and exact for whole powers.
#[inline(always)]
pub fn exp2<S: Simd>(simd: S, power: Vector<S>) -> Vector<S> {
    exp2_each(simd, [power])[0]
}

/// A bound on the relative error of a rough exponential.
pub const ROUGH_ERROR: f64 = 4e-12;

/// [`exp2`] of several vectors, which is quicker than one by one: each is a long chain of dependent steps.
#[inline(always)]
pub fn exp2_each<S: Simd, const N: usize>(simd: S, powers: [Vector<S>; N]) -> [Vector<S>; N] {
    exp2_for_sums::<S, N, false>(simd, powers)
}

/// [`exp2_each`], or, if `ROUGH`, a third quicker and within [`ROUGH_ERROR`]. Large powers may then
/// overflow.
#[inline(always)]
pub fn exp2_for_sums<S: Simd, const N: usize, const ROUGH: bool>(
    simd: S,
    mut powers: [Vector<S>; N],
) -> [Vector<S>; N] {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        let mut lanes = [[0.0; 8]; N];
        for (lane, power) in lanes.iter_mut().zip(powers) {
            power.store_array(lane);
        }
        for (power, lane) in powers.iter_mut().zip(exp2_by_table::<N, ROUGH>(avx512, lanes)) {
            *power = get(simd, &lane);
        }
        return powers;
    }
    for power in &mut powers {
        *power = exp2_by_series::<S, ROUGH>(simd, *power);
    }
    powers
}

#[inline(always)]
fn exp2_by_series<S: Simd, const ROUGH: bool>(simd: S, power: Vector<S>) -> Vector<S> {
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
    const ROUGH_SERIES: [f64; 8] = [
        1.325080551750225e-06,
        1.5303700711365693e-05,
        0.00015403475186530786,
        0.0013333478473685416,
        0.00961812913523614,
        0.055504109063258665,
        0.24022650695888503,
        0.6931471805568324,
    ];
    /// Adding this rounds to a whole number, and leaves that number in the low bits.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    let capped = power.min(all(simd, -LOWEST_POWER));
    let rounded = capped + ROUNDER;
    let fraction = capped - (rounded - ROUNDER);
    let series: &[f64] = if ROUGH { &ROUGH_SERIES } else { &SERIES };
    let mut sum = all(simd, series[0]);
    for coefficient in &series[1..] {
        sum = sum.mul_add(fraction, *coefficient);
    }
    let bits =
        sum.mul_add(fraction, 1.0).bitcast::<u64x8<S>>() + (rounded.bitcast::<u64x8<S>>() << 52);
    power.simd_ge(LOWEST_POWER).select(bits.bitcast::<Vector<S>>(), all(simd, 0.0))
}

fearless_simd::kernel!(
    /// AVX-512 looks up sixteenths of a power in two registers, which halves the polynomial.
    #[inline(always)]
    fn exp2_by_table<const N: usize, const ROUGH: bool>(
        avx512: Avx512,
        powers: [Lane; N],
    ) -> [Lane; N] {
        use std::arch::x86_64::{_mm512_maskz_scalef_pd, _mm512_permutex2var_pd};
        const SIXTEENTHS: [Lane; 2] = [
            [
                1.0,
                1.0442737824274138,
                1.0905077326652577,
                1.1387886347566916,
                1.189207115002721,
                1.241857812073484,
                1.2968395546510096,
                1.3542555469368927,
            ],
            [
                std::f64::consts::SQRT_2,
                1.4768261459394993,
                1.5422108254079407,
                1.6104903319492543,
                1.681792830507429,
                1.7562521603732995,
                1.8340080864093424,
                1.9152065613971474,
            ],
        ];
        /// As for `exp2_by_series`, on [-1/32, 1/32].
        const SERIES: [f64; 6] = [
            0.00015403723980749256,
            0.0013333781576784268,
            0.009618129106919537,
            0.0555041086566393,
            0.24022650695910075,
            0.6931471805599457,
        ];
        /// The interpolant of 2^f there of degree 4, as its first coefficient and the others over that. The
        /// table takes the first, which leaves an addition in place of a multiplication.
        const ROUGH_SERIES: (f64, [f64; 4]) = (
            0.009618317140580765,
            [5.770836571860276, 24.97593949149913, 72.06532806431413, 103.96829147802656],
        );
        const ROUNDER: f64 = 1.5 * (1u64 << 48) as f64;
        let lead = if ROUGH { ROUGH_SERIES.0 } else { 1.0 };
        let (low, high) = (get(avx512, &SIXTEENTHS[0]) * lead, get(avx512, &SIXTEENTHS[1]) * lead);
        let [mut sums, mut rounded, mut fractions] = [[all(avx512, SERIES[0]); N]; 3];
        for i in 0..N {
            let power = get(avx512, &powers[i]);
            let capped = if ROUGH { power } else { power.min(-LOWEST_POWER) };
            rounded[i] = capped + ROUNDER;
            fractions[i] = capped - (rounded[i] - ROUNDER);
            if ROUGH {
                sums[i] = fractions[i] + ROUGH_SERIES.1[0];
            }
        }
        for coefficient in if ROUGH { &ROUGH_SERIES.1[1..] } else { &SERIES[1..] } {
            for (sum, fraction) in sums.iter_mut().zip(fractions) {
                *sum = sum.mul_add(fraction, *coefficient);
            }
        }
        let mut results = powers;
        for (i, result) in results.iter_mut().enumerate() {
            let index = rounded[i].bitcast::<u64x8<_>>();
            let entry = _mm512_permutex2var_pd(low.into(), index.into(), high.into());
            let (entry, whole): (Vector<_>, _) = (entry.simd_into(avx512), rounded[i] - ROUNDER);
            let within = get(avx512, result).simd_ge(LOWEST_POWER).to_bitmask() as u8;
            let value =
                if ROUGH { sums[i] * entry } else { sums[i].mul_add(fractions[i] * entry, entry) };
            // This instruction multiplies by two to the whole part of its last argument.
            let scaled = _mm512_maskz_scalef_pd(within, value.into(), whole.into());
            Vector::simd_from(avx512, scaled).store_array(result);
        }
        results
    }
);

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
            let rough = |powers: Lane| dispatch!(level, simd => exp2_for_sums::<_, 1, true>(simd, [get(simd, &powers)])[0].to_array());
            for _ in 0..2000 {
                let powers: Lane =
                    std::array::from_fn(|_| (rng.f64() - 0.5) * 1200.0 * rng.f64().powi(4));
                assert!(
                    powers
                        .iter()
                        .zip(exp2(powers))
                        .all(|(power, found)| (found / power.exp2() - 1.0).abs() < 4.5e-16)
                );
                assert!(
                    powers
                        .iter()
                        .zip(rough(powers))
                        .all(|(power, found)| (found / power.exp2() - 1.0).abs() < ROUGH_ERROR)
                );
            }
            let edges = [0.0, -3.0, 10.0, -601.0, -1e300, f64::NEG_INFINITY, f64::NAN, 1e300];
            assert_eq!(rough(edges)[3..6], [0.0; 3]);
            assert_eq!(exp2(edges), [1.0, 0.125, 1024.0, 0.0, 0.0, 0.0, 0.0, 600f64.exp2()]);
        }
    }
}
