//! A sample of the training rows, drawn in one pass and in bounded memory.
//!
//! It is the distinct rows of least hash, so it is the same however the rows are ordered or divided.
//! The hash is of standardised and rounded values, so it does not depend on units either.

use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::numeric::moments::Moments;
use crate::prepare::copies::find_copies;
use crate::prepare::training::{Accumulator, Block, Training};
use crate::solvers::kernel_system::observations::Observations;
use std::collections::BTreeMap;

/// Steps to a standard deviation. It is no round number, so that round data avoids the steps' edges.
const RESOLUTION: f64 = 1e7 * std::f64::consts::SQRT_2;

/// A row with more copies than this is written out as this many, which is enough to show that they arise
/// by chance.
const MOST_COPIES: usize = 32;

/// A distinct row, with the number and total weight of its copies.
struct Kept {
    values: Vec<f64>,
    count: usize,
    weight: f64,
}

struct Sample<'a> {
    /// The mean and steps to a unit of each feature, then of each target.
    grid: &'a [(f64, f64)],
    seed: u64,
    limit: usize,
    rows: BTreeMap<u64, Kept>,
}

impl Sample<'_> {
    fn hash(&self, values: &[f64]) -> u64 {
        values.iter().zip(self.grid).fold(self.seed, |hash, (value, (mean, steps))| {
            fastrand::Rng::with_seed(hash ^ ((value - mean) * steps).round() as i64 as u64).u64(..)
        })
    }

    fn keep(&mut self, hash: u64, row: Kept) {
        let (count, weight) = (row.count, row.weight);
        let more = |kept: &mut Kept| {
            (kept.count, kept.weight) = (kept.count + count, kept.weight + weight)
        };
        self.rows.entry(hash).and_modify(more).or_insert(row);
        if self.rows.len() > self.limit {
            self.rows.pop_last();
        }
    }
}

impl Accumulator for Sample<'_> {
    fn absorb(&mut self, block: Block<'_>) {
        let mut values = vec![0.0; self.grid.len()];
        for row in 0..block.rows() {
            let (x, y) = values.split_at_mut(block.x.cols());
            block.x.copy_row_into(row, x);
            block.y.copy_row_into(row, y);
            let hash = self.hash(&values);
            let is_low = self.rows.last_key_value().is_none_or(|(&highest, _)| hash <= highest);
            if is_low || self.rows.len() < self.limit {
                self.keep(
                    hash,
                    Kept { values: values.clone(), count: 1, weight: block.weight(row) },
                );
            }
        }
    }

    fn merge(&mut self, later: Self) {
        later.rows.into_iter().for_each(|(hash, row)| self.keep(hash, row));
    }
}

/// At most `limit` distinct rows, each with the weight of all its copies.
pub fn draw(training: &Training<'_>, limit: usize, centred: bool) -> Result<Observations> {
    let statistics = training.statistics()?;
    let line = |column: &Moments| {
        (column.mean(), if column.range() > 0.0 { RESOLUTION / column.deviation() } else { 0.0 })
    };
    let grid: Vec<_> = statistics.features.iter().chain(&statistics.targets).map(line).collect();
    let seed = training.options.random_state;
    let sample = training.reduce(|| Sample { grid: &grid, seed, limit, rows: BTreeMap::new() })?;
    let (mut rows, mut weights) = (Matrix::with_room(sample.rows.len(), grid.len()), Vec::new());
    for Kept { values, count, weight } in sample.rows.into_values() {
        let copies = count.min(MOST_COPIES);
        (0..copies).for_each(|_| rows.append(MatrixView::from_column(&values).transposed()));
        weights.resize(rows.rows(), weight / copies as f64);
    }
    let columns = |range| rows.view().transposed().row_range(range).transposed();
    let (x, y) = (columns(0..training.width()), columns(training.width()..grid.len()));
    Ok(Observations::new(x, y, Some(&weights), centred, find_copies).0)
}
