//! Gaussian sums in linear time, in up to three columns.
//!
//! A Gaussian is the convolution of two narrower ones: exp(-(x - q)²/2) ∝ ∫ exp(-(u - x)²) exp(-(u - q)²) du.
//! On a grid of spacing δ the trapezoid rule gives that integral to a *relative* 2 exp(-π²/2δ²) for every
//! pair. So each row is spread once onto the grid points around it, and each query gathers from those
//! around itself. Gathering with the Hermite polynomial Heₐ(2(u - q)) as a factor gives the sum of
//! (x - q)ᵃ too, so one grid serves every degree.
//!
//! Cutting the windows off leaves a tiny *absolute* error. Each query's sums come with their error, and
//! one far out in a tail, where that matters, is left for the pairwise engine.

use super::terms::Terms;
use super::weighted_points::Extent;
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::neighbors::samples::Samples;
use crate::numeric::distinct::group_by_key;
use crate::numeric::exp::exp2;
use crate::numeric::lanes::{LANES, Lane, Lanes, Vector, all, get};
use fearless_simd::{dispatch, prelude::*};
use std::f64::consts::{FRAC_PI_2, LOG2_E, PI};
use std::ops::Range;

pub const MOST_COLUMNS: usize = 3;

/// The highest power of one difference that a sum can have.
const MOST_POWER: usize = 4;

/// The vectors in the longest window.
const MOST_VECTORS: usize = 6;

/// Windows start at multiples of this many points along the outer axes, and of a vector along the
/// last, so that near rows share a window.
const OUTER_STEP: usize = 4;

/// Rows that share a window are spread this many at a time.
const BATCH: usize = 4;

/// Beyond this many bandwidths a row's similarity is under the windows' own error.
const REACH: f64 = 9.0;

/// What each power of a difference multiplies a sum's error by.
pub const ERROR_GROWTH: f64 = 1.7;

/// The spacing in bandwidths, and the vectors in a window along the last axis. Both leave 6.3 bandwidths
/// or more on each side.
const COARSE: (f64, usize) = (0.45, 5);
const FINE: (f64, usize) = (0.36, 6);

type Window = [Lane; MOST_VECTORS];

#[derive(Debug, Clone, Copy)]
struct Axis {
    /// The rows and queries that the grid holds lie between these, in the column's own units.
    low: f64,
    high: f64,
    /// Queries between these have every row in reach on the grid.
    trusted: (f64, f64),
    /// Grid points per unit of the column.
    density: f64,
    /// The grid's points along this axis.
    length: usize,
}

/// The shape of a grid, which is cheap to find.
#[derive(Debug, Clone)]
pub struct Plan {
    axes: Vec<Axis>,
    spacing: f64,
    vectors: usize,
    /// The numbers that the grids of all tasks may hold together.
    budget: usize,
    channels: usize,
    degree: usize,
}

/// The weights, then each weighted target, spread on the grid. The last axis varies fastest.
#[derive(Debug)]
pub struct GaussGrid {
    plan: Plan,
    lanes: Lanes,
}

impl Plan {
    /// A grid over all the rows, or failing that over their bulk; `None` if even that would be too large.
    pub fn new(
        samples: &Samples,
        extent: &Extent,
        factors: &[f64],
        degree: usize,
        tolerance: f64,
    ) -> Option<Self> {
        const SAMPLE: usize = 2000;
        let (rows, cols, channels) = (samples.rows(), factors.len(), 1 + samples.y.cols());
        let (spacing, vectors) = if degree == 0 && tolerance >= 5e-10 { COARSE } else { FINE };
        let budget =
            if cols == MOST_COLUMNS { (8 * rows).max(1 << 23) } else { (4 * rows).max(1 << 20) };
        let sampled = |col: usize| {
            let mut values: Vec<f64> =
                (0..SAMPLE).map(|i| samples.x[(i * rows / SAMPLE, col)]).collect();
            values.sort_unstable_by(f64::total_cmp);
            values
        };
        let sorted: Vec<Vec<f64>> = (0..cols).map(sampled).collect();
        let plan = |trimmed: usize| {
            let axis = |col: usize| {
                let (column, margin) = (&extent.columns[col], REACH / factors[col]);
                let ends = if trimmed == 0 {
                    (column.min, column.max)
                } else {
                    (sorted[col][trimmed], sorted[col][SAMPLE - 1 - trimmed])
                };
                // A little past the rows, where new ones may fall.
                let spare = ((column.max - column.min) / 16.0).min(margin / 3.0);
                let (low, high) = (
                    (ends.0 - margin).max(column.min - spare),
                    (ends.1 + margin).min(column.max + spare),
                );
                let trusted = (
                    if low <= column.min { low } else { ends.0 },
                    if high >= column.max { high } else { ends.1 },
                );
                let (density, step) =
                    (factors[col] / spacing, if col + 1 == cols { LANES } else { OUTER_STEP });
                let steps = ((high - low) * density / step as f64).min(1e6) as usize;
                Axis {
                    low,
                    high,
                    trusted,
                    density,
                    length: steps * step + window_length(vectors, step),
                }
            };
            Self { axes: (0..cols).map(axis).collect(), spacing, vectors, budget, channels, degree }
        };
        let fits =
            |plan: &Self| plan.size() <= budget as f64 && plan.relative_error() < tolerance / 2.0;
        [0, 1, 4, 20, 80].into_iter().map(plan).find(fits)
    }

    /// The vector operations to spread one row; gathering takes `1 + 3 * degree / 2` times as many.
    pub fn work_a_row(&self) -> f64 {
        (self.channels * self.vectors * self.outer_length().pow(self.axes.len() as u32 - 1)) as f64
            + 60.0
    }

    fn size(&self) -> f64 {
        self.axes.iter().map(|axis| axis.length as f64).product::<f64>() * self.channels as f64
    }

    /// From the trapezoid rule, and from rounding a position along a long axis.
    fn relative_error(&self) -> f64 {
        // Each power of a difference multiplies the rule's error by its frequency.
        let frequency = PI / self.spacing;
        let aliasing = 2.0
            * (-frequency * frequency / 2.0).exp()
            * (frequency / ERROR_GROWTH).powi(2 * self.degree as i32);
        self.axes.iter().map(|axis| aliasing + 1e-14 + 1e-16 * axis.length as f64).sum()
    }

    fn outer_length(&self) -> usize {
        window_length(self.vectors, OUTER_STEP)
    }

    /// The lanes between consecutive points of each outer axis, outermost first, and between channels.
    fn strides(&self) -> ([usize; 2], usize) {
        let last = self.axes[self.axes.len() - 1].length / LANES;
        match self.axes[..] {
            [_] => ([0, 0], last),
            [outer, _] => ([last, 0], last * outer.length),
            _ => (
                [last * self.axes[1].length, last],
                last * self.axes[1].length * self.axes[0].length,
            ),
        }
    }

    /// The lane at which the window of row `row` starts, and its place in the window along each axis.
    #[inline(always)]
    fn locate(
        &self,
        x: MatrixView<'_>,
        row: usize,
        cols: usize,
        strides: [usize; 2],
    ) -> Option<(usize, [f64; MOST_COLUMNS])> {
        let (mut start, mut places) = (0, [0.0; MOST_COLUMNS]);
        for (col, (axis, place)) in self.axes[..cols].iter().zip(&mut places).enumerate() {
            let value = x.get(row, col);
            if !(value >= axis.low && value <= axis.high) {
                return None;
            }
            let position = (value - axis.low) * axis.density;
            let step = if col + 1 == cols { LANES } else { OUTER_STEP };
            let first = position as i64 as usize & !(step - 1);
            *place = position - first as i64 as f64;
            start += if step == LANES { first / LANES } else { first * strides[col % 2] };
        }
        Some((start, places))
    }

    /// The rows of `x` by window, which keeps the grid in cache; `None` for one column, whose grid is small.
    fn by_window(&self, x: MatrixView<'_>) -> Option<Vec<u32>> {
        let (strides, lanes) = self.strides();
        let key = |row| self.locate(x, row, x.cols(), strides).map_or(0, |found| found.0 as u32);
        (self.axes.len() > 1)
            .then(|| group_by_key(&(0..x.rows()).map(key).collect::<Vec<_>>(), lanes).0)
    }

    /// The distances, in bandwidths, from `place` to the points of vector `vector` of its window.
    #[inline(always)]
    fn offsets<S: Simd>(&self, simd: S, place: f64, vector: usize) -> Vector<S> {
        let before = (self.vectors * LANES - 12) / 2 - 1;
        (get(simd, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0])
            + ((vector * LANES) as f64 - before as f64 - place))
            * self.spacing
    }

    /// exp(-offset²) along a window. From vector to vector it changes by a ratio, and the ratio by a
    /// constant `decay`, so two exponentials serve; starting from the middle keeps rounding small.
    #[inline(always)]
    fn bell<S: Simd, const V: usize>(&self, simd: S, place: f64, decay: f64, window: &mut Window) {
        let (offsets, stride) = (self.offsets(simd, place, 2), self.spacing * LANES as f64);
        let middle = exp2(simd, offsets * offsets * -LOG2_E);
        let mut ratio = exp2(simd, offsets.mul_add(2.0, stride) * (-stride * LOG2_E));
        let back = all(simd, decay) / ratio;
        (middle * back * (back * decay)).store_array(&mut window[0]);
        (middle * back).store_array(&mut window[1]);
        let mut current = middle;
        for lane in &mut window[2..V] {
            current.store_array(lane);
            current *= ratio;
            ratio *= decay;
        }
    }

    fn decay(&self) -> f64 {
        (-2.0 * (self.spacing * LANES as f64).powi(2)).exp()
    }
}

fn window_length(vectors: usize, step: usize) -> usize {
    if step == LANES { vectors * LANES } else { (vectors - 1) * LANES }
}

/// A row on its way to the grid.
#[derive(Clone)]
struct Pending {
    bells: [Window; MOST_COLUMNS],
    values: Vec<f64>,
}

impl GaussGrid {
    pub fn new(plan: Plan, samples: &Samples, extent: &Extent, context: &Context) -> Result<Self> {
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
                    let rows = (range.start + part.start..range.start + part.end)
                        .map(|i| order.as_ref().map_or(i, |order| order[i] as usize));
                    dispatch!(context.simd_level(), simd => match (plan.vectors, plan.axes.len()) {
                    (5, 1) => spread_line::<_, 5>(simd, &plan, samples, extent, rows, &mut lanes),
                    (_, 1) => spread_line::<_, 6>(simd, &plan, samples, extent, rows, &mut lanes),
                    (5, _) => spread::<_, 5>(simd, &plan, samples, extent, rows, &mut lanes),
                    _ => spread::<_, 6>(simd, &plan, samples, extent, rows, &mut lanes),
                });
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
        Ok(Self { plan, lanes })
    }

    /// Some rows of `x`, among them all those that any of `queries` has within its reach, in bandwidths.
    pub fn rows_around(
        &self,
        x: &Matrix,
        queries: &Matrix,
        reaches: &[f64],
        context: &Context,
    ) -> Result<Vec<usize>> {
        const BINS: usize = 4096;
        let axes = &self.plan.axes;
        let scales: Vec<f64> =
            axes.iter().map(|axis| BINS as f64 / (axis.high - axis.low)).collect();
        // The first and last bins also take all that is off the grid.
        let bin = |col: usize, value: f64| {
            (((value - axes[col].low) * scales[col]) as i32).clamp(0, BINS as i32 - 1) as usize
        };
        let mut wanted = vec![[false; BINS]; axes.len()];
        for (col, wanted) in wanted.iter_mut().enumerate() {
            for (query, reach) in reaches.iter().enumerate() {
                let (value, reach) =
                    (queries[(query, col)], reach / (axes[col].density * self.plan.spacing));
                wanted[bin(col, value - reach)..=bin(col, value + reach)].fill(true);
            }
        }
        let among = |rows: Range<usize>| {
            let mut kept: Vec<usize> = rows
                .clone()
                .filter(|&row| wanted[0][bin(0, x.as_slice()[row * axes.len()])])
                .collect();
            (1..axes.len())
                .for_each(|col| kept.retain(|&row| wanted[col][bin(col, x[(row, col)])]));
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
    let (mut bell, mut values) = (Window::default(), vec![0.0; plan.channels]);
    for row in rows {
        let Some((start, [place, ..])) = plan.locate(samples.x.view(), row, 1, [0; 2]) else {
            continue;
        };
        plan.bell::<S, V>(simd, place, decay, &mut bell);
        extent.values(samples.weight(row), samples.y.row(row), &mut values);
        for (channel, &value) in values.iter().enumerate() {
            for (lane, bell) in lanes[channel * length + start..][..V].iter_mut().zip(&bell) {
                get(simd, bell).mul_add(value, get(simd, lane)).store_array(lane);
            }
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

/// One thread's means of gathering sums from a grid.
pub struct Gatherer<'a> {
    grid: &'a GaussGrid,
    strides: ([usize; 2], usize),
    decay: f64,
    degree: usize,
    /// For each sum, its place among the moments.
    sources: Vec<usize>,
    /// For each axis and power, the window to gather with.
    windows: [[Window; MOST_POWER + 1]; MOST_COLUMNS],
    plane: Lanes,
    /// By channel, and by the power along each axis, the last axis varying fastest.
    moments: Vec<f64>,
    relative_error: f64,
    absolute_error: f64,
    pub sums: Vec<f64>,
}

impl<'a> Gatherer<'a> {
    pub fn new(grid: &'a GaussGrid, terms: &Terms) -> Self {
        const POWERS: usize = MOST_POWER + 1;
        let (plan, cols) = (&grid.plan, grid.plan.axes.len());
        let places: Vec<usize> = terms
            .factors()
            .map(|columns| {
                columns.iter().flatten().map(|col| POWERS.pow((cols - 1 - col) as u32)).sum()
            })
            .collect();
        let products = places
            .iter()
            .enumerate()
            .flat_map(|(s, left)| places[..=s].iter().map(move |right| left + right));
        let targets = (1..plan.channels)
            .flat_map(|channel| places.iter().map(move |place| channel * POWERS.pow(3) + place));
        // A row beyond a window's end is missed by at most this, and weights add up to 1. The powers of
        // so large a difference are more than ERROR_GROWTH allows for.
        let cut_off = (-(plan.spacing * ((plan.vectors * LANES - 12) / 2) as f64).powi(2)).exp()
            * 4f64.powi(2 * terms.degree as i32);
        Self {
            grid,
            strides: plan.strides(),
            decay: plan.decay(),
            degree: terms.degree,
            sources: products.chain(targets).collect(),
            windows: Default::default(),
            plane: Lanes::zeros(MOST_VECTORS * MOST_VECTORS * LANES),
            moments: vec![0.0; plan.channels * POWERS.pow(3)],
            relative_error: plan.relative_error(),
            absolute_error: cols as f64
                * cut_off
                * (FRAC_PI_2.sqrt() / plan.spacing).powi(cols as i32),
            sums: vec![0.0; terms.sum_count()],
        }
    }

    /// Fills `sums` for row `row` of `queries`, and returns the error in the first as a part of it; or
    /// `None` if the query is off the grid.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, simd: S, queries: MatrixView<'_>, row: usize) -> Option<f64> {
        // The first arm is compiled for its case alone, where the bookkeeping would be half the work.
        match (self.grid.plan.vectors, queries.cols(), self.degree) {
            (5, 1, 0) => self.gather_known::<S, 5>(simd, queries, row, 1, 0),
            (5, cols, _) => self.gather_known::<S, 5>(simd, queries, row, cols, 0),
            (_, cols, degree) => self.gather_known::<S, 6>(simd, queries, row, cols, degree),
        }
    }

    #[inline(always)]
    fn gather_known<S: Simd, const V: usize>(
        &mut self,
        simd: S,
        queries: MatrixView<'_>,
        row: usize,
        cols: usize,
        degree: usize,
    ) -> Option<f64> {
        let plan = &self.grid.plan;
        let (start, places) = plan.locate(queries, row, cols, self.strides.0)?;
        if plan.axes[..cols]
            .iter()
            .enumerate()
            .any(|(col, axis)| !(axis.trusted.0..=axis.trusted.1).contains(&queries.get(row, col)))
        {
            return None;
        }
        self.gather_window::<S, V>(simd, start, places, cols, degree);
        self.sums
            .iter_mut()
            .zip(&self.sources)
            .for_each(|(sum, &source)| *sum = self.moments[source]);
        (self.sums[0] > 0.0).then(|| self.relative_error + self.absolute_error / self.sums[0])
    }

    /// Contracts the window along one axis after another.
    #[inline(always)]
    fn gather_window<S: Simd, const V: usize>(
        &mut self,
        simd: S,
        start: usize,
        places: [f64; MOST_COLUMNS],
        cols: usize,
        degree: usize,
    ) {
        const POWERS: usize = MOST_POWER + 1;
        let (plan, (strides, channel_stride)) = (&self.grid.plan, self.strides);
        for (windows, place) in self.windows.iter_mut().zip(places).take(cols) {
            plan.bell::<S, V>(simd, place, self.decay, &mut windows[0]);
            let [bell, raised @ ..] = windows;
            for (vector, bell) in bell.iter().enumerate().take(if degree > 0 { V } else { 0 }) {
                let twice = plan.offsets(simd, place, vector) * 2.0;
                let (mut before, mut current) = (all(simd, 0.0), get(simd, bell));
                for (power, window) in raised.iter_mut().enumerate().take(2 * degree) {
                    (before, current) = (current, current * twice - before * power as f64);
                    current.store_array(&mut window[vector]);
                }
            }
        }
        let mut line = [[0.0; LANES]; V];
        for (channel, moments) in self.moments.chunks_exact_mut(POWERS.pow(3)).enumerate() {
            let most = if channel == 0 { 2 * degree } else { degree };
            let window = &self.grid.lanes[channel * channel_stride + start..];
            for first in 0..if cols == 3 { most + 1 } else { 1 } {
                if cols == 3 {
                    for (j, line) in self
                        .plane
                        .as_chunks_mut::<V>()
                        .0
                        .iter_mut()
                        .enumerate()
                        .take((V - 1) * LANES)
                    {
                        contract(
                            simd,
                            &window[j * strides[1]..],
                            strides[0],
                            &self.windows[0][first],
                            line,
                        );
                    }
                }
                for second in 0..if cols > 1 { most + 1 - first } else { 1 } {
                    match cols {
                        1 => line.copy_from_slice(&window[..V]),
                        2 => {
                            contract(simd, window, strides[0], &self.windows[0][second], &mut line)
                        }
                        _ => contract(simd, &self.plane, V, &self.windows[1][second], &mut line),
                    }
                    for last in 0..most + 1 - first - second {
                        let mut sum = all(simd, 0.0);
                        for (lane, weights) in line.iter().zip(&self.windows[cols - 1][last]) {
                            sum = get(simd, lane).mul_add(get(simd, weights), sum);
                        }
                        moments[(first * POWERS + second) * POWERS + last] = sum.reduce_sum();
                    }
                }
            }
        }
    }
}

/// Writes the sum of the lines that lie `stride` apart in `lanes`, each times its entry of `weights`.
#[inline(always)]
fn contract<S: Simd, const V: usize>(
    simd: S,
    lanes: &[Lane],
    stride: usize,
    weights: &Window,
    out: &mut [Lane; V],
) {
    let mut sums = [all(simd, 0.0); V];
    for (i, &weight) in weights[..V - 1].as_flattened().iter().enumerate() {
        for (sum, lane) in sums.iter_mut().zip(&lanes[i * stride..][..V]) {
            *sum = get(simd, lane).mul_add(weight, *sum);
        }
    }
    for (sum, out) in sums.into_iter().zip(out) {
        sum.store_array(out);
    }
}
