//! Spreading rows onto the grid.

use super::line::{Cells, MAGNIFICATION};
use super::plan::{MOST_COLUMNS, Plan, Window};
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::neighbors::samples::Samples;
use crate::numeric::lanes::{LANES, Lane, Lanes, all, get};
use crate::smoothing::weighted_points::Extent;
use fearless_simd::{dispatch, prelude::*};
use std::ops::Range;

/// Rows that share a window are spread this many at a time.
const BATCH: usize = 4;

/// The weights, then each weighted target, spread on the grid. The last axis varies fastest.
#[derive(Debug)]
pub struct GaussGrid {
    pub(super) plan: Plan,
    pub(super) lanes: Lanes,
    /// If it has one axis, and accuracy to spare.
    pub(super) cells: Option<Cells>,
    /// Whether points of those cells stood in for the rows.
    condensed: bool,
}

/// A row on its way to the grid.
#[derive(Clone)]
struct Pending {
    bells: [Window; MOST_COLUMNS],
    values: Vec<f64>,
}

impl GaussGrid {
    pub fn new(plan: Plan, samples: &Samples, extent: &Extent, context: &Context) -> Result<Self> {
        let cells = Cells::of(&plan, plan.tolerance);
        let condensing = cells.filter(|cells| cells.repay(samples.rows()));
        let lanes = match condensing {
            Some(cells) => Self::spread_condensed(&plan, cells, samples, extent, context)?,
            None => Self::spread_rows(&plan, samples, extent, context)?,
        };
        Ok(Self { plan, lanes, cells, condensed: condensing.is_some() })
    }

    /// What condensing the rows multiplied the errors by, and added to the relative one.
    pub(super) fn condensing_error(&self) -> (f64, f64) {
        self.cells
            .filter(|_| self.condensed)
            .map_or((1.0, 0.0), |cells| (MAGNIFICATION, cells.error))
    }

    fn spread_condensed(
        plan: &Plan,
        cells: Cells,
        samples: &Samples,
        extent: &Extent,
        context: &Context,
    ) -> Result<Lanes> {
        let (points, outside) = cells.condense(samples, extent, context)?;
        let mut lanes = Lanes::zeros(plan.size() as usize / LANES);
        let (length, decay) = (plan.strides().1, plan.decay());
        dispatch!(context.simd_level(), simd => {
            for (position, values) in (0..points.rows()).filter_map(|i| points.row(i).split_first()) {
                let located = Plan::locate_step(*position);
                if plan.is_fine() {
                    add_to_line::<_, 6>(simd, plan, located, (length, decay), values, &mut lanes);
                } else {
                    add_to_line::<_, 5>(simd, plan, located, (length, decay), values, &mut lanes);
                }
            }
        });
        spread_some(context, plan, samples, extent, &mut outside.into_iter(), &mut lanes);
        Ok(lanes)
    }

    fn spread_rows(
        plan: &Plan,
        samples: &Samples,
        extent: &Extent,
        context: &Context,
    ) -> Result<Lanes> {
        let size = plan.size();
        let affordable = (plan.budget as f64 / size)
            .min(samples.rows() as f64 * plan.work_a_row() / (4.0 * size + 1e6));
        let tasks = 1 << (affordable as usize).clamp(2, 16).ilog2();
        context.check_memory(8.0 * size * tasks as f64, "the grid of kernel sums")?;
        let order = plan.by_window(samples.x.view());
        let mut grids = context.map_items(
            ranges(samples.rows(), samples.rows().div_ceil(tasks)).collect(),
            |range| {
                let mut lanes = Lanes::zeros(size as usize / LANES);
                for part in ranges(range.len(), 4096) {
                    context.check_cancelled()?;
                    let mut rows = (range.start + part.start..range.start + part.end)
                        .map(|i| order.as_ref().map_or(i, |order| order[i] as usize));
                    spread_some(context, plan, samples, extent, &mut rows, &mut lanes);
                }
                Ok(lanes)
            },
        )?;
        let mut lanes = grids.remove(0);
        grids.iter().for_each(|grid| {
            lanes
                .as_flattened_mut()
                .iter_mut()
                .zip(grid.as_flattened())
                .for_each(|(sum, part)| *sum += part)
        });
        Ok(lanes)
    }

    /// Some rows of `x`, among them all those that any of `queries` has within its reach, in bandwidths.
    pub fn rows_around(
        &self,
        x: &Matrix,
        queries: &Matrix,
        reaches: &[f64],
        context: &Context,
    ) -> Result<Vec<usize>> {
        let axes = &self.plan.axes;
        let bins: usize = [4096, 128, 32][axes.len() - 1];
        let scales: Vec<f64> =
            axes.iter().map(|axis| bins as f64 / (axis.high - axis.low)).collect();
        // The first and last bins also take all that is off the grid.
        let bin = |col: usize, value: f64| {
            (((value - axes[col].low) * scales[col]) as i32).clamp(0, bins as i32 - 1) as usize
        };
        let mut wanted = vec![false; bins.pow(axes.len() as u32)];
        for (query, reach) in reaches.iter().enumerate() {
            // The first column varies fastest; one that does not exist has a single bin.
            let [first, second, third] = [0, 1, 2].map(|col| {
                let Some(axis) = axes.get(col) else { return 0..1 };
                let (value, reach) =
                    (queries[(query, col)], reach / (axis.density * self.plan.spacing));
                bin(col, value - reach)..bin(col, value + reach) + 1
            });
            for line in third.flat_map(|k| second.clone().map(move |j| (k * bins + j) * bins)) {
                wanted[line..][first.clone()].fill(true);
            }
        }
        let among = |rows: Range<usize>| {
            let cell = |row: usize| {
                x.row(row)
                    .iter()
                    .enumerate()
                    .rev()
                    .fold(0, |cell, (col, &value)| cell * bins + bin(col, value))
            };
            let mut kept: Vec<usize> = match axes.len() {
                1 => rows.clone().filter(|&row| wanted[bin(0, x.as_slice()[row])]).collect(),
                _ => rows.clone().filter(|&row| wanted[cell(row)]).collect(),
            };
            // One row at least, to measure from.
            if kept.is_empty() && rows.start == 0 {
                kept.push(0);
            }
            Ok(kept)
        };
        Ok(context.map_items(ranges(x.rows(), 1 << 16).collect(), among)?.concat())
    }

    /// The order in which to gather `queries`, if theirs will not do.
    pub fn order_for(&self, queries: MatrixView<'_>) -> Option<Vec<u32>> {
        self.plan.by_window(queries)
    }
}

fn spread_some(
    context: &Context,
    plan: &Plan,
    samples: &Samples,
    extent: &Extent,
    rows: &mut dyn Iterator<Item = usize>,
    lanes: &mut [Lane],
) {
    dispatch!(context.simd_level(), simd => match (plan.vectors, plan.axes.len()) {
        (5, 1) => spread_line::<_, 5>(simd, plan, samples, extent, rows, lanes),
        (_, 1) => spread_line::<_, 6>(simd, plan, samples, extent, rows, lanes),
        (5, _) => spread::<_, 5>(simd, plan, samples, extent, rows, lanes),
        _ => spread::<_, 6>(simd, plan, samples, extent, rows, lanes),
    });
}

/// With one column a row's window is a few vectors, and nothing is gained by batches.
#[inline(always)]
fn spread_line<S: Simd, const V: usize>(
    simd: S,
    plan: &Plan,
    samples: &Samples,
    extent: &Extent,
    rows: impl Iterator<Item = usize>,
    lanes: &mut [Lane],
) {
    let ((_, length), decay) = (plan.strides(), plan.decay());
    let mut values = vec![0.0; plan.channels];
    for row in rows {
        let Some((start, [place, ..])) = plan.locate(samples.x.view(), row, 1, [0; 2]) else {
            continue;
        };
        extent.values(samples.weight(row), samples.y.row(row), &mut values);
        add_to_line::<S, V>(simd, plan, (start, place), (length, decay), &values, lanes);
    }
}

#[inline(always)]
fn add_to_line<S: Simd, const V: usize>(
    simd: S,
    plan: &Plan,
    (start, place): (usize, f64),
    (length, decay): (usize, f64),
    values: &[f64],
    lanes: &mut [Lane],
) {
    let mut bell = Window::default();
    plan.bell::<S, V>(simd, place, decay, &mut bell);
    for (channel, &value) in values.iter().enumerate() {
        for (lane, bell) in lanes[channel * length + start..][..V].iter_mut().zip(&bell) {
            get(simd, bell).mul_add(value, get(simd, lane)).store_array(lane);
        }
    }
}

#[inline(always)]
fn spread<S: Simd, const V: usize>(
    simd: S,
    plan: &Plan,
    samples: &Samples,
    extent: &Extent,
    rows: impl Iterator<Item = usize>,
    lanes: &mut [Lane],
) {
    let (strides, decay, cols) = (plan.strides(), plan.decay(), plan.axes.len());
    let mut batch: [Pending; BATCH] = std::array::from_fn(|_| Pending {
        bells: Default::default(),
        values: vec![0.0; plan.channels],
    });
    let (mut waiting, mut window) = (0, 0);
    for row in rows.chain([usize::MAX]) {
        let found = if row == usize::MAX {
            Some((usize::MAX, [0.0; MOST_COLUMNS]))
        } else {
            plan.locate(samples.x.view(), row, cols, strides.0)
        };
        let Some((start, places)) = found else { continue };
        if waiting == 1 && start != window {
            add_batch::<S, V, 1>(simd, &batch, cols, strides, &mut lanes[window..]);
            waiting = 0;
        } else if waiting == BATCH || (waiting > 0 && start != window) {
            batch[waiting..].iter_mut().for_each(|idle| idle.values.fill(0.0));
            add_batch::<S, V, BATCH>(simd, &batch, cols, strides, &mut lanes[window..]);
            waiting = 0;
        }
        if row != usize::MAX {
            let pending = &mut batch[waiting % BATCH];
            for (bell, place) in pending.bells.iter_mut().zip(places).take(cols) {
                plan.bell::<S, V>(simd, place, decay, bell);
            }
            extent.values(samples.weight(row), samples.y.row(row), &mut pending.values);
            (waiting, window) = (waiting + 1, start);
        }
    }
}

/// Adds the first `B` rows of `batch` to the window at the start of `lanes`.
#[inline(always)]
fn add_batch<S: Simd, const V: usize, const B: usize>(
    simd: S,
    batch: &[Pending; BATCH],
    cols: usize,
    (strides, channel_stride): ([usize; 2], usize),
    lanes: &mut [Lane],
) {
    let lengths = [(V - 1) * LANES, if cols > 2 { (V - 1) * LANES } else { 1 }];
    let mut last = [[all(simd, 0.0); V]; B];
    for (last, pending) in last.iter_mut().zip(batch) {
        for (vector, lane) in last.iter_mut().zip(&pending.bells[cols - 1]) {
            *vector = get(simd, lane);
        }
    }
    for channel in 0..batch[0].values.len() {
        for i in 0..lengths[0] {
            let scales: [f64; B] = std::array::from_fn(|b| {
                batch[b].values[channel] * batch[b].bells[0].as_flattened()[i]
            });
            for j in 0..lengths[1] {
                let scales: [f64; B] = std::array::from_fn(|b| {
                    scales[b] * if cols > 2 { batch[b].bells[1].as_flattened()[j] } else { 1.0 }
                });
                let line =
                    &mut lanes[channel * channel_stride + i * strides[0] + j * strides[1]..][..V];
                for (vector, lane) in line.iter_mut().enumerate() {
                    let mut sum = get(simd, lane);
                    for (last, scale) in last.iter().zip(scales) {
                        sum = last[vector].mul_add(scale, sum);
                    }
                    sum.store_array(lane);
                }
            }
        }
    }
}
