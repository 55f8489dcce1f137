//! Choosing the penalty by leave-one-out error.
//!
//! Each penalty costs a factorisation. An eigendecomposition would serve them all, but costs as much
//! as fifteen, and from the likelihood's estimate three or four are enough.

use super::exact::solve;
use super::observations::SquaredError;
use super::scales::{GREATEST_PENALTY, LEAST_PENALTY, Parts};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::kernels::family::KernelFunction;

/// The ratio of neighbouring penalties on a walk.
const STRIDE: f64 = 3.0;

/// The part of the error that a step must gain.
const LEAST_GAIN: f64 = 3e-4;

/// Gives the error at a penalty.
pub type Score<'a> = &'a dyn Fn(f64) -> Result<f64>;

/// Penalties with their errors.
#[derive(Debug, Clone)]
pub struct PenaltyPath {
    pub points: Vec<(f64, f64)>,
    /// The chosen penalty, and its error.
    pub best: (f64, f64),
}

impl PenaltyPath {
    /// Tries each of `penalties`, of which there is at least one.
    pub fn among(penalties: &[f64], score: Score<'_>) -> Result<Self> {
        let points: Vec<(f64, f64)> = penalties
            .iter()
            .map(|&penalty| Ok((penalty, score(penalty)?)))
            .collect::<Result<_>>()?;
        let best = points
            .iter()
            .fold(points[0], |best, &point| if point.1 < best.1 { point } else { best });
        Ok(Self { points, best })
    }

    /// Walks downhill from `start`, within the range that `unit`, the unit penalty, sets.
    pub fn from(start: f64, unit: f64, score: Score<'_>) -> Result<Self> {
        let mut path = Self::among(&[start], score)?;
        for stride in [STRIDE, 1.0 / STRIDE] {
            let mut penalty = start * stride;
            while (LEAST_PENALTY..GREATEST_PENALTY).contains(&(penalty / unit)) {
                let error = score(penalty)?;
                path.points.push((penalty, error));
                if error
                    .partial_cmp(&(path.best.1 * (1.0 - LEAST_GAIN)))
                    .is_none_or(|order| order.is_ge())
                {
                    break;
                }
                (path.best, penalty) = ((penalty, error), penalty * stride);
            }
            if path.best.0 != start {
                break;
            }
        }
        Ok(path)
    }
}

/// The leave-one-out RMSE of exact fits to each of `parts`. Of several parts the first, a sparse sample,
/// is left out: its errors are large, and unlike those of the final fit.
pub fn leave_one_out_error(
    parts: &Parts<'_>,
    kernel: &KernelFunction,
    penalty: f64,
    context: &Context,
) -> Result<f64> {
    let errors = parts.map(context, |index, part, context| {
        if index == 0 && parts.0.len() > 1 {
            return Ok(SquaredError::default());
        }
        Ok(part.error(&solve(part, kernel, penalty, 0, context)?.residuals, 0))
    })?;
    Ok(SquaredError::rms(errors))
}
