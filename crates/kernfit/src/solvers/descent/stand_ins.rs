//! A bounded, weighted sample that stands in for rows too many to hold.
//!
//! It is drawn in one pass by priority sampling (Duffield, Lund and Thorup, 2007): a row's priority is its
//! importance over a uniform number, the highest are kept, and each counts for as many as it stands for.

use super::objective::{Criterion, RowSums};
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::numeric::panel::Panel;
use crate::solvers::least_squares::Terms;
use fearless_simd::Level;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The rows in each panel of a sample.
const PANEL_ROWS: usize = 2048;

pub struct Lottery {
    capacity: usize,
    /// The columns and the target.
    width: usize,
    seed: u64,
    /// The bits of the highest priority that has lost so far. It only saves work until the end.
    floor: AtomicU64,
}

/// The rows that are still in the draw.
#[derive(Default)]
pub struct Entries {
    /// Each row's columns and target, then its weight, its importance and its priority.
    rows: Vec<f64>,
}

impl Lottery {
    pub fn new(capacity: usize, columns: usize, seed: u64) -> Self {
        Self { capacity, width: columns + 1, seed, floor: AtomicU64::new(0) }
    }

    fn floor(&self) -> f64 {
        f64::from_bits(self.floor.load(Relaxed))
    }

    /// `importance` is for a weight of 1.
    pub fn absorb(
        &self,
        entries: &mut Entries,
        (x, y): (MatrixView<'_>, MatrixView<'_>),
        weights: Option<&[f64]>,
        importance: &[f64],
    ) {
        // A block does not know its place in the stream, so its own numbers make its luck.
        let seed = importance.iter().fold(self.seed, |seed, own| {
            (seed ^ own.to_bits()).rotate_left(23).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        });
        let (mut rng, floor) = (fastrand::Rng::with_seed(seed), self.floor());
        for (i, importance) in importance.iter().enumerate() {
            let weight = weights.map_or(1.0, |weights| weights[i]);
            let priority = weight * importance / (1.0 - rng.f64());
            if priority > floor {
                entries.rows.extend((0..x.cols()).map(|j| x.get(i, j)));
                entries.rows.extend([y.get(i, 0), weight, weight * importance, priority]);
            }
        }
    }

    pub fn merge(&self, entries: &mut Entries, later: Entries) {
        entries.rows.extend(later.rows);
        if entries.rows.len() > (self.width + 3) * (self.capacity + self.capacity / 2) {
            self.thin(entries);
        }
    }

    /// Keeps the highest priorities, in the order of their rows.
    fn thin(&self, Entries { rows }: &mut Entries) {
        let size = self.width + 3;
        let mut priorities: Vec<f64> = rows.chunks(size).map(|row| row[size - 1]).collect();
        if priorities.len() > self.capacity {
            let lost = *priorities.select_nth_unstable_by(self.capacity, |a, b| b.total_cmp(a)).1;
            self.floor.fetch_max(lost.to_bits(), Relaxed);
        }
        let (floor, mut kept) = (self.floor(), 0);
        for start in (0..rows.len()).step_by(size) {
            if rows[start + size - 1] > floor {
                rows.copy_within(start..start + size, kept);
                kept += size;
            }
        }
        rows.truncate(kept);
    }

    pub fn finish(&self, mut entries: Entries) -> Result<StandIns> {
        self.thin(&mut entries);
        let (size, floor) = (self.width + 3, self.floor());
        let weight = |row: &[f64]| row[self.width] * (floor / row[self.width + 1]).max(1.0);
        let weights: Vec<f64> = entries.rows.chunks(size).map(weight).collect();
        Ok(StandIns { rows: Matrix::new(entries.rows, weights.len(), size)?, weights })
    }
}

pub struct StandIns {
    rows: Matrix,
    pub weights: Vec<f64>,
}

impl StandIns {
    /// The columns and the target.
    pub fn rows(&self) -> (MatrixView<'_>, MatrixView<'_>) {
        let target = self.rows.cols() - 4;
        (
            self.rows.view().transposed().row_range(0..target).transposed(),
            self.rows.view().column(target),
        )
    }

    /// The rows as [`RowSums`] takes them. `origin` has an entry for each column, then the target's.
    pub fn panels(&self, level: Level, origin: &[f64]) -> Panels<'_> {
        let (x, y) = self.rows();
        let panel = |rows: std::ops::Range<usize>| {
            let (x, y) = (x.row_range(rows.clone()), y.row_range(rows.clone()));
            (Terms::Columns(x.cols()).panel(level, x, Some(y), origin), &self.weights[rows])
        };
        Panels(ranges(self.weights.len(), PANEL_ROWS).map(panel).collect())
    }
}

pub struct Panels<'a>(Vec<(Panel, &'a [f64])>);

impl Panels<'_> {
    pub fn sums(
        &self,
        combination: &[f64],
        criterion: Criterion,
        context: &Context,
    ) -> Result<RowSums> {
        let blank = || RowSums::new(combination.len() - 1);
        let parts = context.map_items(self.0.iter().collect(), |(panel, weights)| {
            let mut sums = blank();
            sums.absorb(panel, Some(weights), combination, criterion);
            Ok(sums)
        })?;
        let mut total = blank();
        parts.into_iter().for_each(|part| total.merge(part));
        Ok(total)
    }
}
