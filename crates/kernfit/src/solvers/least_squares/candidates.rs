//! The exact leave-one-out error of many fits at once.
//!
//! Holding a row out turns its residual `e` into `e / (1 - h)`, where `h` is its leverage. Ridge fits
//! of every penalty, like polynomials of every degree, are diagonal in one set of coordinates, so a
//! row is brought into those once, and each candidate costs two more dot products.

use super::solution::Solution;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::numeric::linalg::{product, symmetric_eigen};
use crate::numeric::panel::Panel;
use fearless_simd::dispatch;
use serde::{Deserialize, Serialize};

/// A row whose leverage is this near 1 is fitted exactly whatever its target, and tells nothing of
/// its noise.
pub const SATURATED: f64 = 1e-10;

/// Well above the rounding in a leverage, which was seen to reach 5e-15.
const LEVERAGE_ROUNDING: f64 = 1e-13;

#[derive(Serialize, Deserialize)]
pub struct Candidates {
    /// As in [`Solution`].
    pub origin: Vec<f64>,
    /// From the constant and the terms to the coordinates.
    rotation: Matrix,
    /// A row for each candidate: how much of each coordinate it fits.
    shares: Matrix,
    /// For each target, a row for each candidate: its coefficients in the coordinates.
    fits: Vec<Matrix>,
}

impl Candidates {
    /// `effects` has a row for each target: its product with each coordinate.
    pub(super) fn new(
        origin: Vec<f64>,
        rotation: Matrix,
        effects: &Matrix,
        shares: Matrix,
    ) -> Self {
        let fit = |output| {
            Matrix::from_fn(shares.rows(), shares.cols(), |c, k| {
                shares[(c, k)] * effects[(output, k)]
            })
        };
        Self { origin, rotation, fits: (0..effects.rows()).map(fit).collect(), shares }
    }

    /// The fits on the first so many of `solution`'s terms, for each of `counts`.
    pub fn nested(solution: &Solution, counts: &[usize]) -> Self {
        let shares = Matrix::from_fn(counts.len(), solution.kept.len(), |c, k| {
            f64::from(solution.kept[k] <= counts[c])
        });
        Self::new(solution.origin.clone(), solution.whitening.clone(), &solution.effects, shares)
    }

    /// The fits whose penalty is each of `alphas` times the squared length of the coefficients, each
    /// times its entry of `spreads`. `solution` is the one for `base`.
    pub fn penalised(
        context: &Context,
        solution: &Solution,
        spreads: &[f64],
        base: f64,
        alphas: &[f64],
    ) -> Result<Self> {
        // With WPW' = USU', the inverse of G + αP is W'U (I + (α - base)S)⁻¹ U'W.
        let whitening = &solution.whitening;
        let root = Matrix::from_fn(whitening.rows(), spreads.len(), |k, j| {
            whitening[(k, 1 + j)] * spreads[j]
        });
        let (values, vectors) =
            symmetric_eigen(context, &product(root.view(), root.view().transposed()))?;
        let shares = Matrix::from_fn(alphas.len(), values.len(), |c, k| {
            let ratio = 1.0 + (alphas[c] - base) * values[k].max(0.0);
            // Only a direction that no row takes has so small a ratio.
            if ratio > 1e-12 { 1.0 / ratio } else { 0.0 }
        });
        let effects = product(solution.effects.view(), vectors.view().transposed());
        Ok(Self::new(
            solution.origin.clone(),
            product(vectors.view(), whitening.view()),
            &effects,
            shares,
        ))
    }

    pub fn count(&self) -> usize {
        self.shares.rows()
    }

    /// For the rows of `panel` (terms and targets), a column for each candidate: its squared errors as
    /// shares of the targets' variances, summed over the targets. `held` is the weight that goes out with
    /// each row, and `targets` has each one's mean, from its origin, and the inverse of its deviation.
    pub fn errors(&self, panel: &Panel, held: &[f64], targets: &[(f64, f64)]) -> Panel {
        let mut errors = Panel::new(panel.level, panel.rows(), self.count());
        (0..self.count()).for_each(|candidate| errors.column_mut(candidate).fill(0.0));
        let mut coordinates = panel.mapped(&self.rotation);
        let fitted: Vec<Panel> = self.fits.iter().map(|fit| coordinates.mapped(fit)).collect();
        dispatch!(panel.level, _ => for k in 0..coordinates.cols() {
            for value in coordinates.column_mut(k) {
                *value *= *value;
            }
        });
        let leverages = coordinates.mapped(&self.shares);
        dispatch!(panel.level, _ => for (output, (fitted, &(mean, scale))) in fitted.iter().zip(targets).enumerate() {
            let targets = panel.column(self.rotation.cols() + output);
            let mut squares = vec![0.0; targets.len()];
            for candidate in 0..self.count() {
                let fits = fitted.column(candidate).iter().zip(leverages.column(candidate));
                for ((square, (target, held)), (fit, leverage)) in squares.iter_mut().zip(targets.iter().zip(held)).zip(fits) {
                    // Taken at its least, so that rounding in a leverage near 1 cannot make a candidate win.
                    let rest = (1.0 - LEVERAGE_ROUNDING) - held * leverage;
                    let spread = ((target - mean) * scale).powi(2);
                    // What the other rows cannot predict at all counts as no better than the mean's
                    // error, or the previous candidate's.
                    let unknown = if *square > spread { *square } else { spread };
                    let error = (target - fit) * scale / rest;
                    *square = if rest > SATURATED { error * error } else { unknown };
                }
                for (error, square) in errors.column_mut(candidate).iter_mut().zip(&squares) {
                    *error += square;
                }
            }
        });
        errors
    }
}
