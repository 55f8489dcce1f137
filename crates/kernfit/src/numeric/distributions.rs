//! Tails and quantiles of the normal, t and F distributions, for any degrees of freedom.

use statrs::function::beta::{checked_beta_reg, ln_beta};
use statrs::function::erf::erfc_inv;
use statrs::function::gamma::checked_gamma_ur;
use std::f64::consts::{SQRT_2, TAU};

/// Beyond this, the incomplete beta function loses digits to the logarithms of huge gamma functions.
const MANY_DEGREES: f64 = 2e5;

pub fn normal_quantile(probability: f64) -> f64 {
    -SQRT_2 * erfc_inv(2.0 * probability)
}

pub fn normal_density(z: f64) -> f64 {
    (-0.5 * z * z).exp() / TAU.sqrt()
}

/// The probability that Student's t is larger than `t` in size.
pub fn t_tails(t: f64, freedom: f64) -> f64 {
    f_tail(t * t, 1.0, freedom)
}

/// The probability that Fisher's F, with `upper` and `lower` degrees of freedom, exceeds `f`.
pub fn f_tail(f: f64, upper: f64, lower: f64) -> f64 {
    if f <= 0.0 || f == f64::INFINITY {
        return f64::from(f <= 0.0);
    }
    let (a, b, odds) = (lower / 2.0, upper / 2.0, upper * f / lower);
    if lower > MANY_DEGREES.max(1e3 * upper) {
        // The first two terms of DiDonato and Morris's expansion of the beta tail in gamma tails.
        let size = a + (b - 1.0) / 2.0;
        let tail = |shape| checked_gamma_ur(shape, size * odds.ln_1p()).unwrap_or(f64::NAN);
        let second = (b - 1.0) * b * (b + 1.0) / (24.0 * size * size);
        return (tail(b) + second * tail(b + 2.0)) / (1.0 + second);
    }
    // Near a probability of 1, the complement of 1/(1 + odds) would round away.
    let tail = if f < 1.0 {
        checked_beta_reg(b, a, odds / (1.0 + odds)).map(|below| 1.0 - below)
    } else {
        checked_beta_reg(a, b, 1.0 / (1.0 + odds))
    };
    tail.unwrap_or(f64::NAN)
}

/// The `t` for which Student's t lies within `±t` with probability `level`.
pub fn t_critical(level: f64, freedom: f64) -> f64 {
    let log_peak = match freedom > MANY_DEGREES {
        true => -0.5 * TAU.ln(),
        false => -ln_beta(freedom / 2.0, 0.5) - 0.5 * freedom.ln(),
    };
    // The tail is convex and heavier than the normal's, so Newton's steps rise steadily to the root.
    let mut t = SQRT_2 * erfc_inv(1.0 - level);
    for _ in 0..200 {
        let density = (log_peak - (freedom + 1.0) / 2.0 * (t * t / freedom).ln_1p()).exp();
        let step = (t_tails(t, freedom) - (1.0 - level)) / (2.0 * density);
        t += step;
        if step.abs() <= 1e-9 * t {
            break;
        }
    }
    t
}
