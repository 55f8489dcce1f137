//! A sample of the training rows, drawn in one pass and in bounded memory.
//!
//! It is the distinct rows of least hash, so it is the same however the rows are ordered or divided.
//! The hash is of standardised and rounded values, so it does not depend on units either.

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::neighbors::samples::Samples;
use crate::numeric::moments::Moments;
use crate::prepare::copies::find_copies;
use crate::prepare::pass::Pass;
use crate::prepare::training::{Block, Training};
use crate::solvers::kernel_system::observations::Observations;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Steps to a standard deviation. It is no round number, so that round data avoids the steps' edges.
const RESOLUTION: f64 = 1e7 * std::f64::consts::SQRT_2;

/// A row with more copies than this is written out as this many, which is enough to show that they arise
/// by chance.
const MOST_COPIES: usize = 32;

/// A distinct row, with the number and total weight of its copies.
#[derive(Serialize, Deserialize)]
struct Kept {
    values: Vec<f64>,
    count: usize,
    weight: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Sample {
    limit: usize,
    rows: BTreeMap<u64, Kept>,
}

impl Sample {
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

/// Keeps the `limit` distinct rows of least hash.
#[derive(Serialize, Deserialize)]
pub struct Draw {
    /// The mean and steps to a unit of each feature, then of each target.
    grid: Vec<(f64, f64)>,
    seed: u64,
    limit: usize,
}

impl Draw {
    fn hash(&self, values: &[f64]) -> u64 {
        values.iter().zip(&self.grid).fold(self.seed, |hash, (value, (mean, steps))| {
            fastrand::Rng::with_seed(hash ^ ((value - mean) * steps).round() as i64 as u64).u64(..)
        })
    }
}

impl Pass for Draw {
    const NAME: &'static str = "sample";
    type Sums = Sample;

    fn start(&self) -> Sample {
        Sample { limit: self.limit, rows: BTreeMap::new() }
    }

    fn absorb(&self, sample: &mut Sample, block: Block<'_>, _: &Context) {
        let mut values = vec![0.0; self.grid.len()];
        for row in 0..block.rows() {
            let (x, y) = values.split_at_mut(block.x.cols());
            block.x.copy_row_into(row, x);
            block.y.copy_row_into(row, y);
            let hash = self.hash(&values);
            let is_low = sample.rows.last_key_value().is_none_or(|(&highest, _)| hash <= highest);
            if is_low || sample.rows.len() < self.limit {
                let weight = block.weight(row);
                sample.keep(hash, Kept { values: values.clone(), count: 1, weight });
            }
        }
    }

    fn merge(sample: &mut Sample, later: Sample, _: &Context) {
        later.rows.into_iter().for_each(|(hash, row)| sample.keep(hash, row));
    }
}

/// At most `limit` distinct rows, each with the weight of all its copies.
pub fn draw(training: &Training<'_>, limit: usize, centred: bool) -> Result<Observations> {
    let Samples { x, y, weights } = draw_rows(training, limit, false)?;
    Ok(Observations::new(x.view(), y.view(), weights.as_deref(), centred, find_copies).0)
}

/// The same, with the copies written out. If their number matters (`counted`), all are while there is room.
pub fn draw_rows(training: &Training<'_>, limit: usize, counted: bool) -> Result<Samples> {
    let statistics = training.statistics()?;
    let line = |column: &Moments| {
        (column.mean(), if column.range() > 0.0 { RESOLUTION / column.deviation() } else { 0.0 })
    };
    let grid = statistics.features.iter().chain(&statistics.targets).map(line).collect();
    let sample = training.reduce(&Draw { grid, seed: training.options.random_state, limit })?;
    let (distinct, width) = (sample.rows.len(), training.width());
    let most = match counted {
        true if statistics.counts.used <= limit => limit,
        true => MOST_COPIES.max(limit / distinct),
        false => MOST_COPIES,
    };
    let [mut x, mut y] = [width, training.outputs()].map(|cols| Matrix::with_room(distinct, cols));
    let mut weights = Vec::new();
    for Kept { values, count, weight } in sample.rows.into_values() {
        let copies = count.min(most);
        for _ in 0..copies {
            x.append(MatrixView::from_column(&values[..width]).transposed());
            y.append(MatrixView::from_column(&values[width..]).transposed());
        }
        weights.resize(x.rows(), weight / copies as f64);
    }
    Ok(Samples { x, y, weights: Some(weights) })
}
