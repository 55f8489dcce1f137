//! One query's walk down the tree, eight boxes at a time, nearest first.

use super::shortlist::{Neighbor, Shortlist};
use crate::engine::panels::{LEAF, distances};
use crate::engine::points::{Node, Points};
use crate::kernels::metric::Metric;
use crate::numeric::lanes::{LANES, Vector, all, get, set_bits};
use fearless_simd::{Level, dispatch, mask64x8, prelude::*};

/// The space that a search works in.
#[derive(Debug, Clone, Copy)]
pub struct Space<'a> {
    pub points: &'a Points,
    /// What each column's differences are multiplied by.
    pub factors: &'a [f64],
    pub metric: Metric,
}

/// The work that walks have done.
#[derive(Debug, Clone, Copy, Default)]
pub struct Visits {
    pub blocks: usize,
    pub leaves: usize,
}

/// Ten levels of eight children hold more leaves than row numbers can count.
const DEEPEST: usize = 10;

impl Space<'_> {
    /// Offers `shortlist` every point that can be among the nearest to `query`.
    #[inline(always)]
    pub fn walk<S: Simd>(
        &self,
        simd: S,
        query: &[f64],
        shortlist: &mut Shortlist,
        visits: &mut Visits,
    ) {
        // Each arm is compiled with its metric known.
        match self.metric {
            Metric::Euclidean => Space { metric: Metric::Euclidean, ..*self }
                .walk_known(simd, query, shortlist, visits),
            Metric::Manhattan => Space { metric: Metric::Manhattan, ..*self }
                .walk_known(simd, query, shortlist, visits),
        }
    }

    #[inline(always)]
    fn walk_known<S: Simd>(
        &self,
        simd: S,
        query: &[f64],
        shortlist: &mut Shortlist,
        visits: &mut Visits,
    ) {
        // At depth `d` are the eight nodes of level `3d` that start at `8 * eight`; a visited one is
        // marked as infinitely far.
        let top = self.points.root().level.div_ceil(3) - 1;
        let mut gaps = [all(simd, 0.0); DEEPEST];
        let (mut depth, mut eight) = (top, 0);
        gaps[top] = self.eight_gaps(simd, 3 * top, 0, query);
        loop {
            let nearest = gaps[depth].reduce_min();
            if nearest > shortlist.bound() {
                if depth == top {
                    return;
                }
                (depth, eight) = (depth + 1, eight / LANES);
                continue;
            }
            let child = gaps[depth].simd_eq(nearest).to_bitmask().trailing_zeros() as usize;
            gaps[depth] = mask64x8::from_bitmask(simd, 1 << child)
                .select(all(simd, f64::INFINITY), gaps[depth]);
            if depth == 0 {
                visits.leaves += 1;
                self.scan_leaf(simd, eight * LANES + child, query, shortlist);
            } else {
                (depth, eight) = (depth - 1, eight * LANES + child);
                visits.blocks += usize::from(depth == 0);
                gaps[depth] = self.eight_gaps(simd, 3 * depth, eight, query);
            }
        }
    }

    #[inline(always)]
    fn eight_gaps<S: Simd>(&self, simd: S, level: usize, eight: usize, query: &[f64]) -> Vector<S> {
        let ends = self.points.eight_boxes(level, eight).as_chunks::<2>().0;
        let mut sum = all(simd, 0.0);
        for (([low, high], &value), &factor) in ends.iter().zip(query).zip(self.factors) {
            let gap = (get(simd, low) - value).max(all(simd, value) - get(simd, high)).max(0.0);
            sum = self.metric.add(sum, gap * factor);
        }
        // An empty box in a column whose factor is 0 gives NaN.
        sum.simd_ge(0.0).select(sum, all(simd, f64::INFINITY))
    }

    /// Gives each of `candidates` its exact distance from `query`.
    pub fn measure(&self, level: Level, query: &[f64], candidates: &mut [Neighbor]) {
        dispatch!(level, simd => {
            for candidate in candidates {
                let point = candidate.point as usize;
                let panel = self.points.coordinates().panel_of(point);
                candidate.distance = distances::<_, 1>(simd, self.metric, panel, query, self.factors)[0][point % LANES];
            }
        });
    }

    /// Offers `shortlist` the points of leaf `leaf` that are within its bound.
    #[inline(always)]
    pub fn scan_leaf<S: Simd>(
        &self,
        simd: S,
        leaf: usize,
        query: &[f64],
        shortlist: &mut Shortlist,
    ) {
        let points = Node { level: 0, index: leaf }.points();
        let span = self.points.coordinates().span(points.clone());
        let mut found = [[0.0; LANES]; LEAF / LANES];
        let mut within = 0;
        for (panel, vector) in
            distances::<S, { LEAF / LANES }>(simd, self.metric, span.lanes, query, self.factors)
                .into_iter()
                .enumerate()
        {
            vector.store_array(&mut found[panel]);
            within |= vector.simd_le(shortlist.bound()).to_bitmask() << (panel * LANES);
        }
        for position in set_bits(within & ((1 << span.rows) - 1)) {
            let distance = found.as_flattened()[position % LEAF];
            shortlist.offer(simd, points.start + position, distance, distance);
        }
        shortlist.tighten();
    }
}
