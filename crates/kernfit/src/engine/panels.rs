//! Rows packed for vector code.

use super::backend::DeviceCopy;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::kernels::metric::Metric;
use crate::numeric::lanes::{LANES, Lane, Lanes, Vector, all, get};
use fearless_simd::prelude::*;
use std::ops::Range;

/// The rows in a leaf of the tree. Panels are padded to whole leaves.
pub const LEAF: usize = 32;

/// The rows in a block: what a tile takes at a time.
pub const BLOCK: usize = 256;

/// Rows in panels of eight. A panel has one [`Lane`] for each column.
#[derive(Debug, Default)]
pub struct Panels {
    lanes: Lanes,
    rows: usize,
    cols: usize,
    pub(super) device_copy: DeviceCopy,
}

/// What fills the rest of the last leaf.
#[derive(Debug, Clone, Copy)]
pub enum Padding {
    /// For coordinates: it keeps boxes tight and distances finite.
    LastRow,
    /// For values: it adds nothing to a sum.
    Zeros,
}

/// Consecutive whole leaves of [`Panels`].
#[derive(Debug, Clone, Copy)]
pub struct Span<'a> {
    pub lanes: &'a [Lane],
    /// The rows before the padding.
    pub rows: usize,
    pub cols: usize,
}

impl Panels {
    /// Packs the rows that `fill(row, out)` writes.
    pub fn pack(
        rows: usize,
        cols: usize,
        padding: Padding,
        context: &Context,
        fill: impl Fn(usize, &mut [f64]) + Sync,
    ) -> Result<Self> {
        let mut lanes = Lanes::zeros(rows.next_multiple_of(LEAF) / LANES * cols);
        let panels_a_task = (8192 / cols.max(1) + 1).next_multiple_of(LEAF / LANES);
        let tasks = lanes.chunks_mut(panels_a_task * cols.max(1)).enumerate().collect();
        context.map_items(tasks, |(task, lanes): (usize, &mut [Lane])| {
            // Reading many rows before placing any lets their cache misses overlap.
            let mut staged = vec![0.0; LEAF * cols];
            for (leaf, lanes) in lanes.chunks_mut(LEAF / LANES * cols).enumerate() {
                let first = task * panels_a_task * LANES + leaf * LEAF;
                for (row, out) in (first..).zip(staged.chunks_exact_mut(cols)) {
                    match padding {
                        Padding::Zeros if row >= rows => out.fill(0.0),
                        _ => fill(row.min(rows - 1), out),
                    }
                }
                for (panel, staged) in
                    lanes.chunks_exact_mut(cols).zip(staged.chunks_exact(LANES * cols))
                {
                    panel.iter_mut().enumerate().for_each(|(j, lane)| {
                        *lane = std::array::from_fn(|i| staged[i * cols + j])
                    });
                }
            }
            Ok(())
        })?;
        Ok(Self { lanes, rows, cols, device_copy: DeviceCopy::default() })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn cols(&self) -> usize {
        self.cols
    }

    #[inline]
    pub fn get(&self, row: usize, col: usize) -> f64 {
        self.lanes[row / LANES * self.cols + col][row % LANES]
    }

    /// The panel that holds `row`.
    #[inline(always)]
    pub fn panel_of(&self, row: usize) -> &[Lane] {
        &self.lanes[row / LANES * self.cols..][..self.cols]
    }

    /// The given rows, which start at a leaf, as far as there are any.
    #[inline(always)]
    pub fn span(&self, rows: Range<usize>) -> Span<'_> {
        let count = rows.end.min(self.rows) - rows.start;
        let lanes = &self.lanes[rows.start / LANES * self.cols..]
            [..count.next_multiple_of(LEAF) / LANES * self.cols];
        Span { lanes, rows: count, cols: self.cols }
    }
}

impl<'a> Span<'a> {
    /// The number of panels, padding included.
    #[inline(always)]
    pub fn panel_count(&self) -> usize {
        self.rows.next_multiple_of(LEAF) / LANES
    }

    #[inline(always)]
    pub fn panel(&self, index: usize) -> &'a [Lane] {
        &self.lanes[index * self.cols..][..self.cols]
    }
}

/// The reduced distances from `query` to the rows of `N` consecutive panels, each difference being
/// multiplied by its column's factor. It is exact to rounding, and every exact path uses it, so they
/// agree to the bit.
#[inline(always)]
pub fn distances<S: Simd, const N: usize>(
    simd: S,
    metric: Metric,
    panels: &[Lane],
    query: &[f64],
    factors: &[f64],
) -> [Vector<S>; N] {
    let cols = query.len();
    let (panels, factors) = (&panels[..N * cols], &factors[..cols]);
    let mut sums = [all(simd, 0.0); N];
    for j in 0..cols {
        for (panel, sum) in sums.iter_mut().enumerate() {
            *sum = metric.add(*sum, (get(simd, &panels[panel * cols + j]) - query[j]) * factors[j]);
        }
    }
    sums
}
