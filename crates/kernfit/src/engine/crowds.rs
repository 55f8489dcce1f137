//! Dealing queries into the crowds that a device takes, and finding the points within a crowd's reach.

use super::backend::Crowd;
use super::order::Order;
use super::panels::{BLOCK, LEAF};
use super::points::{BLOCK_LEVEL, Points};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::MatrixView;
use crate::kernels::metric::Metric;
use crate::numeric::lanes::LANES;
use std::ops::Range;

/// The queries of a job, and how their distances are measured.
#[derive(Clone, Copy)]
pub struct Crowding<'a> {
    pub queries: MatrixView<'a>,
    pub factors: &'a [f64],
    pub metric: Metric,
    /// The most queries in a crowd.
    pub size: usize,
}

/// The points that a crowd is given.
#[derive(Clone, Copy)]
pub enum Reach<'a> {
    /// All of this many.
    All(usize),
    /// The blocks that may lie within some query's own reduced distance.
    Within(&'a Points, &'a [f64]),
}

impl Crowding<'_> {
    /// Deals the `chosen` queries into crowds of near neighbours.
    pub fn deal(
        &self,
        chosen: Vec<u32>,
        reach: Reach<'_>,
        context: &Context,
    ) -> Result<Vec<Crowd>> {
        let order = Order::spatial(self.queries, chosen, self.factors, self.size, context)?.rows;
        context.map_items(order.chunks(self.size).collect(), |rows| Ok(self.crowd(rows, reach)))
    }

    fn crowd(&self, rows: &[u32], reach: Reach<'_>) -> Crowd {
        let queries: Vec<usize> = rows.iter().map(|&row| row as usize).collect();
        let members = self.queries.select_rows(&queries);
        let members = || members.as_slice().chunks_exact(self.factors.len());
        let mut ends = vec![(f64::INFINITY, f64::NEG_INFINITY); self.factors.len()];
        for query in members() {
            for ((low, high), &value) in ends.iter_mut().zip(query) {
                (*low, *high) = (low.min(value), high.max(value));
            }
        }
        let centre: Vec<f64> = ends.iter().map(|(low, high)| low.midpoint(*high)).collect();
        let from_centre = |query: &[f64]| -> f64 {
            let columns = query.iter().zip(&centre).zip(self.factors);
            columns.map(|((value, centre), factor)| self.part((value - centre) * factor)).sum()
        };
        let radius = members().map(from_centre).fold(0.0, f64::max);
        let mut runs = Vec::new();
        match reach {
            Reach::All(count) => runs.push(0..count.next_multiple_of(LEAF)),
            Reach::Within(points, reaches) => {
                // Widened for the rounding of the distances to boxes.
                let reach = queries.iter().map(|&row| reaches[row]).fold(0.0, f64::max) * 1.000001;
                let top = (points.root().level.next_multiple_of(3) - 3).max(BLOCK_LEVEL);
                Descent { crowding: self, points, ends: &ends, reach }.visit(top, 0, &mut runs);
            }
        }
        Crowd { queries, centre, radius, points: runs }
    }

    /// What one column's difference adds to a reduced distance.
    fn part(&self, difference: f64) -> f64 {
        match self.metric {
            Metric::Euclidean => difference * difference,
            Metric::Manhattan => difference.abs(),
        }
    }
}

/// One crowd's walk down the tree, eight boxes at a time.
struct Descent<'a> {
    crowding: &'a Crowding<'a>,
    points: &'a Points,
    /// The crowd's box.
    ends: &'a [(f64, f64)],
    reach: f64,
}

impl Descent<'_> {
    fn visit(&self, level: usize, eight: usize, runs: &mut Vec<Range<usize>>) {
        let Self { crowding, points, ends, reach } = *self;
        let (mut gaps, mut offsets) = ([0.0; LANES], [0.0; LANES]);
        let boxes = points.eight_boxes(level, eight).as_chunks::<2>().0;
        for (([lows, highs], (low, high)), factor) in boxes.iter().zip(ends).zip(crowding.factors) {
            for i in 0..LANES {
                let (above, below) = (lows[i] - high, low - highs[i]);
                gaps[i] += crowding.part(above.max(below).max(0.0) * factor);
                offsets[i] += crowding.part((above - below) * factor);
            }
        }
        let existing = (points.node_count(level) - eight * LANES).min(LANES);
        let mut near: Vec<usize> = (0..existing).filter(|&i| gaps[i] <= reach).collect();
        if level > BLOCK_LEVEL {
            near.sort_by(|&a, &b| offsets[a].total_cmp(&offsets[b]));
            return near.iter().for_each(|i| self.visit(level - 3, eight * LANES + i, runs));
        }
        for start in near.into_iter().map(|i| (eight * LANES + i) * BLOCK) {
            let end = (start + BLOCK).min(points.count().next_multiple_of(LEAF));
            match runs.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => runs.push(start..end),
            }
        }
    }
}
