//! Gradient descent with Nesterov's momentum, restarted whenever the objective would rise
//! (O'Donoghue and Candès, 2015).
//!
//! The absolute error is smoothed near zero, as Huber's loss, over a width that shrinks until the
//! smoothing no longer matters. Mini-batches estimate only how the gradient has changed since the start
//! of their epoch (Johnson and Zhang's SVRG), so they converge as the full gradient does, with no
//! schedule for the step.

mod batches;
mod objective;
mod stand_ins;

pub use batches::Batches;
pub use objective::{Coordinates, Criterion, Point, Quadratic, RowSums};
pub use stand_ins::{Entries, Lottery, StandIns};

use crate::base::context::Context;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::readable;

/// This many plain steps in a row that all raise the squared error are no accident of sampling.
const MOST_FAILURES: usize = 8;

/// The objective and its gradient at some coefficients. The target has a spread of about 1.
pub type Evaluate<'a> = &'a dyn Fn(Vec<f64>, Criterion) -> Result<Point>;

pub struct Descent<'a> {
    pub context: &'a Context,
    pub evaluate: Evaluate<'a>,
    /// None for the full gradient.
    pub batches: Option<Batches>,
    pub criterion: Criterion,
    pub rate: f64,
    pub max_iter: usize,
    pub tol: f64,
}

pub struct Outcome {
    pub point: Point,
    /// The loss after each iteration.
    pub losses: Vec<f64>,
    pub converged: bool,
    /// As it was at the end, and the gain in the absolute error that then counted as none.
    pub criterion: Criterion,
    pub negligible: f64,
}

impl Descent<'_> {
    pub fn run(mut self, dimensions: usize) -> Result<Outcome> {
        let mut point = (self.evaluate)(vec![0.0; dimensions], self.criterion)?;
        let (mut previous, mut streak, mut failures) = (point.theta.clone(), 0.0, 0);
        let (mut losses, mut typical) = (Vec::new(), None);
        loop {
            self.context.check_cancelled()?;
            let converged = match self.judge(&point, &mut typical) {
                Verdict::Narrow(width) => {
                    self.criterion = Criterion::Absolute { width };
                    (point, streak) = ((self.evaluate)(point.theta, self.criterion)?, 0.0);
                    continue;
                }
                verdict => verdict == Verdict::Optimal,
            };
            if (converged && !losses.is_empty()) || losses.len() == self.max_iter {
                let (criterion, negligible) = (self.criterion, self.tol * scale(&point, typical));
                return Ok(Outcome { point, losses, converged, criterion, negligible });
            }
            let stepped = match &mut self.batches {
                Some(batches) => batches.epoch(self.context, &point, self.criterion, self.rate)?,
                None => point
                    .theta
                    .iter()
                    .zip(&point.gradient)
                    .map(|(theta, slope)| theta - self.rate * slope)
                    .collect(),
            };
            let momentum = streak / (streak + 3.0);
            let ahead =
                stepped.iter().zip(&previous).map(|(now, before)| now + momentum * (now - before));
            let next = (self.evaluate)(ahead.collect(), self.criterion)?;
            let fell = point.falls_to(&next);
            if self.criterion != Criterion::Squared {
                self.adapt(point.curvature_to(&next), fell, streak == 0.0);
            }
            if fell {
                (point, previous, streak, failures) = (next, stepped, streak + 1.0, 0);
            } else {
                failures += usize::from(
                    streak == 0.0 && !converged && self.criterion == Criterion::Squared,
                );
                streak = 0.0;
            }
            losses.push(point.loss);
            if failures == if self.batches.is_some() { MOST_FAILURES } else { 1 } {
                let message = format!(
                    "gradient descent diverged: a step of {} raises the loss",
                    readable(self.rate)
                );
                return Err(Error::new(ErrorKind::Numerical, message)
                    .with_help("lower `learning_rate`, or pass `learning_rate=\"auto\"`"));
            }
        }
    }

    /// `typical` keeps the size of a middling residual, which outliers do not inflate as they do the loss.
    fn judge(&self, point: &Point, typical: &mut Option<f64>) -> Verdict {
        let slope = point.gradient.iter().map(|slope| slope * slope).sum::<f64>().sqrt();
        let Criterion::Absolute { width } = self.criterion else {
            let settled = slope <= (self.tol * point.loss.sqrt()).max(1e-14);
            return if settled { Verdict::Optimal } else { Verdict::Continue };
        };
        if point.within <= 0.5 {
            typical.get_or_insert(4.0 * width);
        }
        // Where the gradient is zero, the bias is the duality gap of the unsmoothed problem.
        let gap = point.bias / scale(point, *typical);
        if slope > (0.1 * gap.sqrt()).min(0.02).max(0.1 * self.tol.sqrt()) {
            Verdict::Continue
        } else if gap <= self.tol || width < 1e-13 {
            Verdict::Optimal
        } else {
            Verdict::Narrow(width / 4.0)
        }
    }

    /// The smoothed absolute error curves only where a row is near the plane, so no one step suits it.
    fn adapt(&mut self, curvature: f64, fell: bool, plain: bool) {
        let reach = self.rate
            * curvature
            * self.batches.as_ref().map_or(1.0, |batches| batches.steps() as f64);
        self.rate *= match fell {
            true if reach < 0.5 => 1.1,
            true if reach > 1.3 => 0.8,
            false if plain || reach > 1.3 => 0.5,
            _ => 1.0,
        };
    }
}

/// What gains in the absolute error are measured against.
fn scale(point: &Point, typical: Option<f64>) -> f64 {
    typical.unwrap_or(0.0).min(point.loss).max(1e-9)
}

#[derive(PartialEq)]
enum Verdict {
    Continue,
    /// The smoothed problem is solved well enough to go on with this narrower width.
    Narrow(f64),
    Optimal,
}

/// The squared error's largest curvature, by power iteration. A step of its inverse is the textbook's.
pub fn largest_curvature(evaluate: Evaluate<'_>, dimensions: usize) -> Result<f64> {
    let start = evaluate(vec![0.0; dimensions], Criterion::Squared)?;
    let mut rng = fastrand::Rng::with_seed(0);
    let mut direction: Vec<f64> = (0..dimensions).map(|_| rng.f64() - 0.3).collect();
    let length = |vector: &[f64]| vector.iter().map(|entry| entry * entry).sum::<f64>().sqrt();
    for _ in 0..30 {
        let size = length(&direction);
        if size == 0.0 {
            break;
        }
        let moved =
            evaluate(direction.iter().map(|entry| entry / size).collect(), Criterion::Squared)?;
        direction = moved
            .gradient
            .iter()
            .zip(&start.gradient)
            .map(|(after, before)| after - before)
            .collect();
    }
    // Each standardised column has a curvature of 1 by itself.
    Ok(length(&direction).max(1.0))
}
