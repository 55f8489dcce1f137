//! Queries in groups of near neighbours, which want much the same training rows.

use super::order::Order;
use super::points::{Node, Points};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::kernels::metric::Metric;
use crate::numeric::lanes::{LANES, Lane, Lanes, all, get};
use fearless_simd::prelude::*;

/// The most queries in a group. A set of them is the bits of a `u64`.
pub const GROUP: usize = 64;

/// The vectors that hold a number for each query of a group.
pub const GROUP_LANES: usize = GROUP / LANES;

/// A number for each query of a group.
pub type PerQuery = [Lane; GROUP_LANES];

/// Up to [`GROUP`] queries, each in a slot.
#[derive(Debug, Default)]
pub struct Group {
    /// Each slot's row among all the queries.
    pub queries: Vec<usize>,
    by_slot: Vec<f64>,
    /// For each column its values by slot, the last query filling the spare slots.
    by_column: Lanes,
    pub centre: Vec<f64>,
}

impl Group {
    pub fn load(&mut self, queries: MatrixView<'_>, rows: impl Iterator<Item = usize>) {
        self.queries.clear();
        self.queries.extend(rows);
        let (count, cols) = (self.queries.len(), queries.cols());
        self.by_slot.resize(count * cols, 0.0);
        self.by_slot
            .chunks_exact_mut(cols)
            .zip(&self.queries)
            .for_each(|(out, &row)| queries.copy_row_into(row, out));
        self.centre.clear();
        for (j, column) in
            self.by_column.room(cols * GROUP_LANES).chunks_exact_mut(GROUP_LANES).enumerate()
        {
            let column = column.as_flattened_mut();
            column
                .iter_mut()
                .enumerate()
                .for_each(|(slot, out)| *out = self.by_slot[slot.min(count - 1) * cols + j]);
            self.centre.push(column[..count].iter().sum::<f64>() / count as f64);
        }
    }

    /// The set of all its slots.
    pub fn everyone(&self) -> u64 {
        u64::MAX >> (GROUP - self.queries.len())
    }

    #[inline(always)]
    pub fn query(&self, slot: usize) -> &[f64] {
        &self.by_slot[slot * self.centre.len()..][..self.centre.len()]
    }

    /// Each column's values, by slot.
    #[inline(always)]
    pub fn columns(&self) -> &[PerQuery] {
        &self.by_column.as_chunks().0[..self.centre.len()]
    }

    /// Each query's reduced distance to the nearest point of `node`'s box or, with `FARTHEST`, to the
    /// farthest. Rounding is monotonic, so these bound the computed distances to the rows inside.
    #[inline(always)]
    pub fn box_distances<S: Simd, const FARTHEST: bool>(
        &self,
        simd: S,
        metric: Metric,
        points: &Points,
        node: Node,
        factors: &[f64],
    ) -> PerQuery {
        let mut sums = [all(simd, 0.0); GROUP_LANES];
        let ends = points.eight_boxes(node.level, node.index / LANES).as_chunks::<2>().0;
        for ((column, [low, high]), &factor) in self.columns().iter().zip(ends).zip(factors) {
            let (low, high) =
                (all(simd, low[node.index % LANES]), all(simd, high[node.index % LANES]));
            for (sum, lane) in sums.iter_mut().zip(column) {
                let value = get(simd, lane);
                let difference = if FARTHEST {
                    (value - low).max(high - value)
                } else {
                    value - value.max(low).min(high)
                };
                *sum = metric.add(*sum, difference * factor);
            }
        }
        let mut distances = [[0.0; LANES]; GROUP_LANES];
        for (sum, out) in sums.into_iter().zip(&mut distances) {
            sum.store_array(out);
        }
        distances
    }
}

/// Answers queries group by group, on all threads.
pub struct Groups<'a> {
    pub queries: MatrixView<'a>,
    pub points: &'a Points,
    pub factors: &'a [f64],
    /// The numbers in each query's answer.
    pub width: usize,
}

impl Groups<'_> {
    /// `answer(worker, group, out)` writes a row of `out` for each slot. Workers come from `start`, and
    /// are reused from group to group. Returns the answers in the order of the queries, and what `keep`
    /// takes from each worker. Neither depends on the threads.
    pub fn answer<W, T: Send>(
        &self,
        context: &Context,
        start: impl Fn() -> W + Sync,
        answer: impl Fn(&mut W, &Group, &mut [f64]) + Sync,
        keep: impl Fn(W) -> T + Sync,
    ) -> Result<(Matrix, Vec<T>)> {
        let (count, width) = (self.queries.rows(), self.width);
        context.check_memory(16.0 * count as f64 * width as f64, "holding the answers")?;
        let order = Order::spatial(
            self.queries,
            (0..count as u32).collect(),
            self.factors,
            GROUP,
            context,
        )?
        .rows;
        let work_a_group = GROUP * (self.points.count().min(4096) + 256);
        let groups_a_task = (count / GROUP / 256).max(200_000 / work_a_group).max(1);
        let mut ordered = Matrix::zeros(count, width);
        let outputs = ordered.as_mut_slice().chunks_mut(groups_a_task * GROUP * width);
        let kept = context.map_items(
            order.chunks(groups_a_task * GROUP).zip(outputs).collect(),
            |(rows, out): (&[u32], &mut [f64])| {
                let (mut worker, mut group) = (start(), Group::default());
                for (rows, out) in rows.chunks(GROUP).zip(out.chunks_mut(GROUP * width)) {
                    context.check_cancelled()?;
                    group.load(self.queries, rows.iter().map(|&row| row as usize));
                    answer(&mut worker, &group, out);
                }
                // A worker that is cancelled leaves its answers unfinished.
                context.check_cancelled().map(|()| keep(worker))
            },
        )?;
        if count <= GROUP {
            return Ok((ordered, kept));
        }
        let mut answers = Matrix::zeros(count, width);
        order
            .iter()
            .enumerate()
            .for_each(|(i, &row)| answers.row_mut(row as usize).copy_from_slice(ordered.row(i)));
        Ok((answers, kept))
    }
}
