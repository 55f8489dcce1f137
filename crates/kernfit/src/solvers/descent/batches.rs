//! Epochs of mini-batch steps, on rows held in memory.

use super::objective::{Coordinates, Criterion, Point};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::numeric::panel::dot;
use fearless_simd::dispatch;

/// Rows are drawn in proportion to their weight times their squared length, and count for that much
/// less when they are. An outlying row then cannot force a small step on all the others.
pub struct Batches {
    /// Each row's coordinates, its scaled target, and what its gradient is multiplied by.
    rows: Matrix,
    /// The running total of the rows' chances, which ends at their number.
    chances: Vec<f64>,
    /// The weighted mean of the rows' squared lengths.
    mean_square: f64,
    size: usize,
    rng: fastrand::Rng,
}

impl Batches {
    /// `origin` has an entry for each column, then the target's; `unit` is the target's scale.
    pub fn new(
        (x, y): (MatrixView<'_>, MatrixView<'_>),
        weights: Option<&[f64]>,
        (origin, unit): (&[f64], f64),
        coordinates: &Coordinates,
        size: usize,
        seed: u64,
    ) -> Self {
        let (count, width) = (x.rows(), coordinates.count());
        let (mut rows, mut chances) = (Matrix::zeros(count, width + 2), Vec::with_capacity(count));
        let (mut row, mut total, mut total_weight) = (vec![1.0; 1 + x.cols()], 0.0, 0.0);
        for i in 0..count {
            (0..x.cols()).for_each(|j| row[1 + j] = x.get(i, j) - origin[j]);
            let (mapped, weight) =
                (coordinates.of(&row), weights.map_or(1.0, |weights| weights[i]));
            let square = mapped.iter().map(|entry| entry * entry).sum::<f64>().max(1e-12);
            rows.row_mut(i)[..width].copy_from_slice(&mapped);
            rows.row_mut(i)[width..]
                .copy_from_slice(&[(y.get(i, 0) - origin[x.cols()]) / unit, 1.0 / square]);
            (total, total_weight) = (total + weight * square, total_weight + weight);
            chances.push(total);
        }
        chances.iter_mut().for_each(|chance| *chance *= count as f64 / total);
        let (mean_square, size) = (total / total_weight, size.min(count));
        Self { rows, chances, mean_square, size, rng: fastrand::Rng::with_seed(seed) }
    }

    pub(super) fn steps(&self) -> usize {
        self.chances.len() / self.size
    }

    /// A stable step for an objective of this `curvature`; with many steps in an epoch a shorter one,
    /// which leaves less noise at its end.
    pub fn rate(&self, curvature: f64) -> f64 {
        let noise = self.mean_square / self.size as f64;
        1.0 / (curvature + 2.0 * noise).max((self.steps() as f64 * noise).sqrt())
    }

    /// As many rows as there are, each about as often as its chance says, in random order.
    fn draw(&mut self) -> Vec<u32> {
        let (mut drawn, offset) = (Vec::with_capacity(self.chances.len() + 1), self.rng.f64());
        for (row, &chance) in self.chances.iter().enumerate() {
            drawn.resize(drawn.len().max((chance + offset) as usize), row as u32);
        }
        // Rounding may have added or lost one.
        drawn.resize(self.chances.len(), self.chances.len() as u32 - 1);
        self.rng.shuffle(&mut drawn);
        drawn
    }

    /// The coefficients after one epoch from `start`.
    pub(super) fn epoch(
        &mut self,
        context: &Context,
        start: &Point,
        criterion: Criterion,
        rate: f64,
    ) -> Result<Vec<f64>> {
        let (drawn, width) = (self.draw(), start.theta.len());
        let (mut theta, mut gradient) = (start.theta.clone(), start.gradient.clone());
        // Rows are fetched a stretch at a time, so that their cache misses overlap.
        let (mut fetched, mut in_batch) = (Matrix::zeros(256, width + 2), 0);
        for stretch in drawn.chunks(fetched.rows()) {
            context.check_cancelled()?;
            for (k, &row) in stretch.iter().enumerate() {
                fetched.row_mut(k).copy_from_slice(self.rows.row(row as usize));
            }
            dispatch!(context.simd_level(), simd => for k in 0..stretch.len() {
                let (row, rest) = fetched.row(k).split_at(width);
                let (before, now) = (dot(simd, row, &start.theta), dot(simd, row, &theta));
                let change = criterion.slope(rest[0] - before) - criterion.slope(rest[0] - now);
                let amount = change * (rest[1] * self.mean_square / self.size as f64);
                for (slope, entry) in gradient.iter_mut().zip(row) {
                    *slope += amount * entry;
                }
                in_batch += 1;
                if in_batch == self.size {
                    for ((theta, slope), full) in theta.iter_mut().zip(&mut gradient).zip(&start.gradient) {
                        *theta -= rate * std::mem::replace(slope, *full);
                    }
                    in_batch = 0;
                }
            });
        }
        Ok(theta)
    }
}
