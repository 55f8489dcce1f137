//! Quantile regression: the exact minimum of `Σ w·ρ(y - z·θ)`, where `ρ(r)` is `τ·r` above zero and
//! `(τ - 1)·r` below.
//!
//! A sample's solution shows which rows are surely above or below the plane. They only add a linear
//! term, so the simplex method runs on the band between them, and a last pass checks every side
//! (Portnoy and Koenker, 1997). The sample is solved in the same way. Costs about O(n·d²).
//!
//! Two tiny perturbations keep the simplex from stalling. One moves the targets apart, and is taken
//! out again before the optimum is certified. The other tilts the objective, which picks one corner of
//! a flat optimum; the answer is then midway to the opposite corner, as the median of an even count is.

mod covariance;
mod rows;
mod simplex;

pub use rows::Rows;

use crate::base::context::Context;
use crate::base::error::{Error, ErrorKind, Result};
use rows::Side;
use simplex::{Simplex, Vertex};

/// The sizes of the targets' perturbation, relative to their spread, in the order they are tried.
const JITTERS: [f64; 3] = [1e-9, 1e-12, 1e-15];

/// A sample has one row in this many.
const THINNING: usize = 6;

#[derive(Clone, Copy)]
struct Search<'a> {
    context: &'a Context,
    quantile: f64,
    jitter: f64,
    /// The sign of the objective's tilt.
    tilt: f64,
}

/// A start, and what it says of where the plane lies.
struct Guess {
    theta: Vec<f64>,
    /// The share of the rows that may still cross the plane.
    share: f64,
}

impl Rows {
    /// The coefficients, in the rows' coordinates, that minimise the loss for `quantile`.
    pub fn minimise(&self, context: &Context, quantile: f64) -> Result<Vec<f64>> {
        let search = Search { context, quantile, jitter: JITTERS[0], tilt: 1.0 };
        let guess = search.guess(self)?;
        let share = guess.share;
        let (mut theta, flat) = search.certified(self, guess)?;
        if flat {
            let guess = Guess { theta: theta.clone(), share };
            let (opposite, _) = Search { tilt: -1.0, ..search }.certified(self, guess)?;
            theta.iter_mut().zip(opposite).for_each(|(one, other)| *one = one.midpoint(other));
        }
        Ok(theta)
    }
}

impl Search<'_> {
    fn guess(&self, rows: &Rows) -> Result<Guess> {
        let (sampled, rank) = ((rows.count() / THINNING) as f64, rows.rank().max(1) as f64);
        // A sample's plane is off by about this many rows' worth, give or take three deviations.
        let spread = (self.quantile * (1.0 - self.quantile)).sqrt().max(0.15);
        let share = 5.0 * spread * (rank / sampled).sqrt();
        if share > 0.5 {
            return Ok(Guess { theta: vec![0.0; rows.rank()], share: 1.0 });
        }
        let sample = rows.sample(self.context, THINNING)?;
        Ok(Guess { theta: self.solve(&sample, self.guess(&sample)?)?.0.perturbed, share })
    }

    /// The optimum for the true targets, and whether the objective is flat there.
    fn certified(mut self, rows: &Rows, mut guess: Guess) -> Result<(Vec<f64>, bool)> {
        let mut jitters = JITTERS[1..].iter();
        loop {
            let share = guess.share;
            let (vertex, certified) = self.solve(rows, guess)?;
            match jitters.next() {
                Some(&jitter) if !certified => self.jitter = jitter,
                _ => return Ok((vertex.exact, vertex.flat)),
            }
            guess = Guess { theta: vertex.perturbed, share };
        }
    }

    /// The optimum for the perturbed targets, and whether it is one for the true targets too.
    fn solve(&self, rows: &Rows, Guess { mut theta, mut share }: Guess) -> Result<(Vertex, bool)> {
        let tilt = rows.tilt(self.quantile, self.tilt);
        let mut sides = rows.blank_sides();
        let mut reach = rows.reach(&theta, self.jitter, share);
        loop {
            let (band, pull) = rows.divide(self, &theta, reach, &mut sides)?;
            let outcome = Simplex::new(&band, self, &theta, pull, &tilt).run()?;
            let checked = outcome
                .map(|vertex| Ok((rows.check(self, &vertex, &sides)?, vertex)))
                .transpose()?;
            match checked {
                Some((check, vertex)) if check.crossed.is_empty() => {
                    return Ok((vertex, check.certified));
                }
                Some((check, vertex)) if check.crossed.len() < band.rows() / 4 => {
                    check.crossed.iter().for_each(|&row| sides[row] = Side::Band);
                    // From here on the sides stay as they are, so the band only grows.
                    (theta, reach) = (vertex.perturbed, None);
                }
                _ if band.rows() == rows.count() => {
                    return Err(Error::new(
                        ErrorKind::Numerical,
                        "the search for the quantile's plane broke down",
                    )
                    .with_help("check the weights and the columns for extreme values"));
                }
                // The band was too narrow to hold the plane.
                _ => {
                    share *= 2.0;
                    reach = rows.reach(&theta, self.jitter, share);
                }
            }
        }
    }
}
