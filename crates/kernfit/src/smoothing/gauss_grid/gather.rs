//! Gathering a query's sums from the grid.

use super::plan::{MOST_COLUMNS, MOST_VECTORS, Plan, Window};
use super::spread::GaussGrid;
use crate::base::matrix::MatrixView;
use crate::numeric::lanes::{LANES, Lane, Lanes, all, get};
use crate::smoothing::terms::Terms;
use fearless_simd::prelude::*;
use std::f64::consts::FRAC_PI_2;

/// The powers, from 0, that one difference can have in a sum.
const POWERS: usize = 5;

/// One thread's means of gathering sums from a grid.
pub struct Gatherer<'a> {
    grid: &'a GaussGrid,
    strides: ([usize; 2], usize),
    decay: f64,
    degree: usize,
    /// For each sum, its place among the moments.
    sources: Vec<usize>,
    /// For each axis and power, the window to gather with.
    windows: [[Window; POWERS]; MOST_COLUMNS],
    plane: Lanes,
    /// By channel, and by the power along each axis, the last axis varying fastest.
    moments: Vec<f64>,
    /// The first sum is off by at most this part of itself, and this much more.
    pub(super) errors: (f64, f64),
    pub sums: Vec<f64>,
}

impl<'a> Gatherer<'a> {
    pub fn new(grid: &'a GaussGrid, terms: &Terms) -> Self {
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
        let absolute = cols as f64 * cut_off * (FRAC_PI_2.sqrt() / plan.spacing).powi(cols as i32);
        let (relative, (magnification, added)) = (plan.relative_error(), grid.condensing_error());
        Self {
            grid,
            strides: plan.strides(),
            decay: plan.decay(),
            degree: terms.degree,
            sources: products.chain(targets).collect(),
            windows: Default::default(),
            plane: Lanes::zeros(MOST_VECTORS * MOST_VECTORS * LANES),
            moments: vec![0.0; plan.channels * POWERS.pow(3)],
            errors: (relative * magnification + added, absolute * magnification),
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
        (self.sums[0] > 0.0).then(|| self.errors.0 + self.errors.1 / self.sums[0])
    }

    /// Fills `sums` for a point `position` steps along a grid of one axis.
    #[inline(always)]
    pub(super) fn gather_at<S: Simd>(&mut self, simd: S, position: f64) {
        let (start, place) = Plan::locate_step(position);
        if self.grid.plan.is_fine() {
            self.gather_window::<S, 6>(simd, start, [place, 0.0, 0.0], 1, self.degree);
        } else {
            self.gather_window::<S, 5>(simd, start, [place, 0.0, 0.0], 1, 0);
        }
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
        self.sums
            .iter_mut()
            .zip(&self.sources)
            .for_each(|(sum, &source)| *sum = self.moments[source]);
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
