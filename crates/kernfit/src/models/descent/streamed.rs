//! Descent on a stream too long to hold, in a few passes.
//!
//! Each pass gives the gradient over all the rows at one point, and a sample that favours the rows near
//! the plane there, which alone make the absolute error curve. Descent then runs on the sample, tilted to
//! have that gradient. So it ends only where the gradient of all the rows says that it may.

use super::{Frame, GradientDescentRegressor};
use crate::base::error::Result;
use crate::estimator::learner::Learned;
use crate::estimator::linear::fitted::LinearFit;
use crate::estimator::loss::Loss;
use crate::prepare::training::{Block, Training};
use crate::solvers::descent::{
    Batches, Criterion, Entries, Lottery, Outcome, Point, RowSums, StandIns,
};
use crate::solvers::least_squares::Terms;

/// About the most numbers in a sample, and its fewest rows for each column.
const SAMPLE_CELLS: usize = 800_000;
const ROWS_A_COLUMN: usize = 20;

/// After so many passes, or so many iterations on one sample, every iteration takes a pass.
const MOST_ROUNDS: usize = 12;
const MOST_ITERATIONS: usize = 5000;

/// A loss this small beside the target's spread is that of a perfect fit.
const ROUNDING: f64 = 1e-13;

impl GradientDescentRegressor {
    /// `None` if the rows or the loss call for no sample, or if samples fail to reach the optimum.
    pub(super) fn descend_in_rounds(
        &self,
        training: &Training<'_>,
        frame: &Frame,
    ) -> Result<Option<Learned<LinearFit>>> {
        if self.loss == Loss::Squared || !frame.is_long_stream(training) {
            return Ok(None);
        }
        let (mut theta, mut width) = (vec![0.0; frame.coordinates.count()], 1.0);
        let (context, mut losses) = (training.context, Vec::new());
        for round in 0..MOST_ROUNDS {
            let criterion = Criterion::Absolute { width };
            let (anchor, sample) = frame.draw_near(training, theta, width, round as u64)?;
            let panels = sample.panels(context.simd_level(), &frame.origin);
            let sampled = |theta: Vec<f64>, criterion| {
                let sums = panels.sums(&frame.combination(&theta), criterion, context)?;
                Ok(sums.finish(theta, &frame.coordinates, criterion))
            };
            let at_anchor: Point = sampled(anchor.theta.clone(), criterion)?;
            let tilted =
                |theta, criterion| Ok(sampled(theta, criterion)?.tilted(&anchor, &at_anchor));
            let batches = self.batch_size.map(|size| frame.batches_of(&sample, training, size));
            let most = self.max_iter.min(MOST_ITERATIONS);
            let (outcome, rate) = self.run(training, frame, &tilted, batches, most)?;
            let Criterion::Absolute { width: narrowest } = outcome.criterion else { break };
            if !outcome.converged && outcome.point.loss > ROUNDING {
                break;
            }
            // The first sample's curve shows the descent, and each later pass adds a point to it.
            losses.extend(if round == 0 {
                &outcome.losses[..]
            } else {
                std::slice::from_ref(&anchor.loss)
            });
            let is_optimal = anchor.most_gained_at(&outcome.point.theta) <= outcome.negligible;
            if round > 0 && (is_optimal || anchor.loss <= ROUNDING) {
                return Ok(Some(self.report(
                    frame,
                    (Outcome { point: anchor, losses, converged: true, ..outcome }, rate),
                )));
            }
            (theta, width) = (outcome.point.theta, narrowest);
        }
        Ok(None)
    }
}

impl Frame {
    /// The rows in a sample. The draw, its overflow and its panels each take as much again.
    fn capacity(&self, training: &Training<'_>) -> usize {
        let cells = SAMPLE_CELLS.min((training.context.memory_budget() / 32) as usize);
        (cells / (self.origin.len() + 3)).max(ROWS_A_COLUMN * self.origin.len())
    }

    pub(super) fn is_long_stream(&self, training: &Training<'_>) -> bool {
        training.in_memory().is_none()
            && !training.is_partitioned()
            && self.rows > self.capacity(training)
    }

    /// The squared length of each row, in the coordinates of the descent.
    fn squares(&self, training: &Training<'_>, block: Block<'_>) -> Vec<f64> {
        let (level, width) = (training.context.simd_level(), training.width());
        let panel = Terms::Columns(width).panel(level, block.x, None, &self.origin[..width]);
        self.coordinates.squares(panel).into_iter().map(|square| square.max(1e-12)).collect()
    }

    fn lottery(&self, training: &Training<'_>, round: u64) -> Result<Lottery> {
        let bytes = 24.0 * (self.capacity(training) * (self.origin.len() + 3)) as f64;
        training.context.check_memory(bytes, "descent on a sample of the rows")?;
        Ok(Lottery::new(
            self.capacity(training),
            training.width(),
            training.options.random_state ^ round << 32,
        ))
    }

    /// One pass, for the absolute error at `theta` and for rows that a step from there may carry across
    /// the plane.
    fn draw_near(
        &self,
        training: &Training<'_>,
        theta: Vec<f64>,
        width: f64,
        round: u64,
    ) -> Result<(Point, StandIns)> {
        let (lottery, combination) = (self.lottery(training, round)?, self.combination(&theta));
        let (criterion, level) = (Criterion::Absolute { width }, training.context.simd_level());
        let absorb = |(sums, entries): &mut (RowSums, Entries), block: Block<'_>| {
            let panel =
                Terms::Columns(block.x.cols()).panel(level, block.x, Some(block.y), &self.origin);
            sums.absorb(&panel, block.weights, &combination, criterion);
            let mut importance = vec![0.0; block.rows()];
            panel.combine(&combination, &mut importance);
            for (residual, square) in importance.iter_mut().zip(self.squares(training, block)) {
                *residual = square.sqrt() / residual.abs().max(width);
            }
            lottery.absorb(entries, (block.x, block.y), block.weights, &importance);
        };
        let merge = |(sums, entries): &mut (RowSums, Entries), later: (RowSums, Entries)| {
            sums.merge(later.0);
            lottery.merge(entries, later.1);
        };
        let start = || (RowSums::new(self.origin.len()), Entries::default());
        let (sums, entries) = training.fold(training.width(), start, absorb, merge)?;
        Ok((sums.finish(theta, &self.coordinates, criterion), lottery.finish(entries)?))
    }

    /// One pass, for rows whose mini-batches show how the gradient changes as those of all the rows would.
    pub(super) fn draw_for_batches(&self, training: &Training<'_>) -> Result<StandIns> {
        let lottery = self.lottery(training, 0)?;
        let absorb = |entries: &mut Entries, block: Block<'_>| {
            lottery.absorb(
                entries,
                (block.x, block.y),
                block.weights,
                &self.squares(training, block),
            );
        };
        let merge = |entries: &mut Entries, later| lottery.merge(entries, later);
        lottery.finish(training.fold(training.width(), Entries::default, absorb, merge)?)
    }

    pub(super) fn batches_of(
        &self,
        sample: &StandIns,
        training: &Training<'_>,
        size: usize,
    ) -> Batches {
        let (scale, seed) = ((&self.origin[..], self.unit), training.options.random_state);
        Batches::new(sample.rows(), Some(&sample.weights), scale, &self.coordinates, size, seed)
    }
}
