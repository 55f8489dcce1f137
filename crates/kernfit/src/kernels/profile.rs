//! Distance kernels: similarity as a function of `r`, the distance in bandwidths.
//!
//! | Profile | Similarity |
//! |---|---|
//! | Gaussian | exp(-r²/2) |
//! | Laplace | exp(-r) |
//! | Matérn 3/2 | (1 + s) exp(-s), s = √3 r |
//! | Matérn 5/2 | (1 + s + s²/3) exp(-s), s = √5 r |
//! | Epanechnikov | 1 - r², within r < 1 |
//! | Tricube | (1 - r³)³, within r < 1 |
//! | Uniform | 1, within r ≤ 1 |

use crate::numeric::exp::exp2_each;
use crate::numeric::lanes::{Lane, Vector, all, get, get_each, is_wide};
use fearless_simd::{Level, dispatch, prelude::*};
use serde::{Deserialize, Serialize};
use std::f64::consts::LOG2_E;

/// Rows this near the edge of a compact kernel, in r², are on it, however their distance was rounded.
pub const EDGE: f64 = 1e-11;

/// How similarity falls with distance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the table above gives each")]
pub enum Profile {
    Gaussian,
    Laplace,
    Matern32,
    Matern52,
    Epanechnikov,
    Tricube,
    Uniform,
}

/// What is computed from a squared distance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Response {
    /// The similarity, k.
    Similarity,
    /// -2 dk/d(r²). Times a column's squared difference in bandwidths, it is the derivative of k by
    /// the logarithm of that column's bandwidth.
    Sensitivity,
}

impl Profile {
    /// Whether similarity is 0 beyond one bandwidth.
    pub fn is_compact(self) -> bool {
        matches!(self, Self::Epanechnikov | Self::Tricube | Self::Uniform)
    }

    /// The similarity's exponential factor is `exp(-rate * depth)`.
    #[inline(always)]
    pub fn rate(self) -> f64 {
        match self {
            Self::Gaussian => 0.5,
            Self::Laplace => 1.0,
            Self::Matern32 => 3f64.sqrt(),
            Self::Matern52 => 5f64.sqrt(),
            Self::Epanechnikov | Self::Tricube | Self::Uniform => 0.0,
        }
    }

    /// How far into the exponential tail a squared distance is: r², r, or 0 where there is no tail.
    #[inline(always)]
    pub fn depth(self, squared: f64) -> f64 {
        match self {
            Self::Gaussian => squared,
            Self::Laplace | Self::Matern32 | Self::Matern52 => squared.sqrt(),
            Self::Epanechnikov | Self::Tricube | Self::Uniform => 0.0,
        }
    }

    /// The squared distance that has this [`depth`](Self::depth) in an exponential tail.
    pub(crate) fn squared_at(self, depth: f64) -> f64 {
        if self == Self::Gaussian { depth } else { depth * depth }
    }

    /// The response at each squared distance, times `exp(rate * shift)`. Shifting by the
    /// [`depth`](Self::depth) of the nearest row keeps a far query's similarities from underflowing.
    #[inline(always)]
    pub(crate) fn respond<S: Simd>(
        self,
        simd: S,
        response: Response,
        squared: Vector<S>,
        shift: Vector<S>,
    ) -> Vector<S> {
        self.respond_each(simd, response, [squared], shift)[0]
    }

    /// [`respond`](Self::respond) for several vectors, which is quicker than one by one.
    #[inline(always)]
    pub(crate) fn respond_each<S: Simd, const N: usize>(
        self,
        simd: S,
        response: Response,
        squared: [Vector<S>; N],
        shift: Vector<S>,
    ) -> [Vector<S>; N] {
        let (mut depths, mut powers) = (squared, squared);
        for (depth, power) in depths.iter_mut().zip(&mut powers) {
            *depth = if self == Self::Gaussian { *depth } else { depth.sqrt() };
            *power = (shift - *depth) * (self.rate() * LOG2_E);
        }
        let mut responses = exp2_each(simd, powers);
        for (i, tail) in responses.iter_mut().enumerate() {
            *tail = self.combine(simd, response, [squared[i], depths[i], *tail]);
        }
        responses
    }

    #[inline(always)]
    fn combine<S: Simd>(
        self,
        simd: S,
        response: Response,
        [squared, depth, tail]: [Vector<S>; 3],
    ) -> Vector<S> {
        use Response::{Sensitivity, Similarity};
        let (zero, one) = (all(simd, 0.0), all(simd, 1.0));
        let inside = squared.simd_lt(1.0 - EDGE);
        let scaled = depth * self.rate();
        let cubic = one - squared * depth;
        match (self, response) {
            (Self::Gaussian, _) | (Self::Laplace, Similarity) => tail,
            // At r = 0 every difference that it multiplies is 0 too.
            (Self::Laplace, Sensitivity) => depth.simd_gt(1e-100).select(tail / depth, zero),
            (Self::Matern32, Similarity) => scaled.mul_add(tail, tail),
            (Self::Matern32, Sensitivity) => tail * 3.0,
            (Self::Matern52, Similarity) => {
                scaled.mul_add(1.0 / 3.0, one).mul_add(scaled, one) * tail
            }
            (Self::Matern52, Sensitivity) => scaled.mul_add(tail, tail) * (5.0 / 3.0),
            (Self::Epanechnikov, Similarity) => inside.select(one - squared, zero),
            (Self::Epanechnikov, Sensitivity) => inside.select(all(simd, 2.0), zero),
            (Self::Tricube, Similarity) => inside.select(cubic * cubic * cubic, zero),
            (Self::Tricube, Sensitivity) => inside.select(cubic * cubic * depth * 9.0, zero),
            (Self::Uniform, Similarity) => squared.simd_le(1.0 + EDGE).select(one, zero),
            (Self::Uniform, Sensitivity) => zero,
        }
    }

    /// Replaces each of `squared` by its [response](Self::respond).
    pub(crate) fn apply(self, level: Level, response: Response, squared: &mut [Lane], shift: f64) {
        dispatch!(level, simd => self.apply_with(simd, response, squared, shift));
    }

    /// Each arm makes its own loop, with the profile and the response known at compile time.
    #[inline(always)]
    fn apply_with<S: Simd>(self, simd: S, response: Response, squared: &mut [Lane], shift: f64) {
        match self {
            Self::Gaussian => {
                Self::Gaussian.apply_known(simd, Response::Similarity, squared, shift)
            }
            Self::Laplace => Self::Laplace.apply_known(simd, response, squared, shift),
            Self::Matern32 => Self::Matern32.apply_known(simd, response, squared, shift),
            Self::Matern52 => Self::Matern52.apply_known(simd, response, squared, shift),
            Self::Epanechnikov => Self::Epanechnikov.apply_known(simd, response, squared, shift),
            Self::Tricube => Self::Tricube.apply_known(simd, response, squared, shift),
            Self::Uniform => Self::Uniform.apply_known(simd, response, squared, shift),
        }
    }

    #[inline(always)]
    fn apply_known<S: Simd>(self, simd: S, response: Response, squared: &mut [Lane], shift: f64) {
        match response {
            Response::Similarity => {
                self.apply_loop(simd, Response::Similarity, squared, all(simd, shift))
            }
            Response::Sensitivity => {
                self.apply_loop(simd, Response::Sensitivity, squared, all(simd, shift))
            }
        }
    }

    #[inline(always)]
    fn apply_loop<S: Simd>(
        self,
        simd: S,
        response: Response,
        squared: &mut [Lane],
        shift: Vector<S>,
    ) {
        // Only the table-driven exponential leaves registers for four at a time.
        let whole = if is_wide::<S>() { squared.len() / 4 * 4 } else { 0 };
        let (fours, rest) = squared.split_at_mut(whole);
        for four in fours.as_chunks_mut::<4>().0 {
            for (vector, lane) in
                self.respond_each(simd, response, get_each(simd, four), shift).into_iter().zip(four)
            {
                vector.store_array(lane);
            }
        }
        for lane in rest {
            self.respond(simd, response, get(simd, lane), shift).store_array(lane);
        }
    }

    /// The response at one squared distance.
    pub(crate) fn at(self, response: Response, squared: f64, shift: f64) -> f64 {
        let mut lane = [[squared; 8]];
        self.apply(Level::new(), response, &mut lane, shift);
        lane[0][0]
    }
}

#[cfg(test)]
mod tests {
    use super::Profile::*;
    use super::*;

    #[test]
    fn sensitivity_is_the_derivative_by_log_bandwidth() {
        for profile in [Gaussian, Laplace, Matern32, Matern52, Epanechnikov, Tricube, Uniform] {
            for squared in [0.01, 0.5, 0.9, 7.0] {
                let widened =
                    |log: f64| profile.at(Response::Similarity, squared * (-2.0 * log).exp(), 0.0);
                let expected = (widened(1e-6) - widened(-1e-6)) / 2e-6;
                assert!(
                    (profile.at(Response::Sensitivity, squared, 0.0) * squared - expected).abs()
                        < 1e-8,
                    "{profile:?}"
                );
            }
        }
    }
}
