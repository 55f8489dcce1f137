//! Searching many columns: whole blocks are screened in single precision, and only the few points that
//! may be among the nearest get exact distances.
//!
//! Each block is centred and scaled to radius 1, so neither offsets nor units matter. With u = 2⁻²⁴,
//! rounding the coordinates and summing d products in any order changes |q - x|² by at most
//! (d + 4) u (|q| + 1)² to first order. The Manhattan distance, taken as Σ 2 max(q, x) - x - q, changes
//! by at most 3 (d + 4) u (|q|₁ + 1). A point is ruled out only if twice that cannot save it.

use super::shortlist::Shortlist;
use super::tree::Space;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::engine::groups::{GROUP, GROUP_LANES, Group, PerQuery};
use crate::engine::panels::{BLOCK, LEAF, distances};
use crate::engine::points::{BLOCK_LEVEL, Node};
use crate::kernels::metric::Metric;
use crate::numeric::lanes::{Aligned, LANES, all, get, is_wide, set_bits};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};

const WIDE: usize = 16;
type Singles = Aligned<f32, WIDE>;

/// The vectors that hold one column of a block.
const BLOCK_VECTORS: usize = BLOCK / WIDE;

/// The queries in a tile.
const QUERIES: usize = 4;

/// The vectors of rows that lie together: a tile's worth on the widest processor.
const STRIP: usize = 4;

/// The training points in single precision.
#[derive(Debug)]
pub struct Screen {
    /// For each block and each strip of it: a row of what the sums start from, then one for each column.
    strips: Singles,
    /// For each block, its centre and then one over its radius.
    frames: Vec<f64>,
}

impl Screen {
    pub fn new(space: Space<'_>, context: &Context) -> Result<Self> {
        let (blocks, stride) = (space.points.node_count(BLOCK_LEVEL), space.points.cols() + 1);
        context
            .check_memory(12.0 * (blocks * BLOCK * stride) as f64, "indexing the training rows")?;
        let mut screen = Self {
            strips: Singles::zeros(blocks * BLOCK_VECTORS * stride),
            frames: vec![0.0; blocks * stride],
        };
        let tasks = screen
            .strips
            .chunks_exact_mut(BLOCK_VECTORS * stride)
            .zip(screen.frames.chunks_exact_mut(stride))
            .enumerate();
        context.map_items(tasks.collect(), |(index, (strips, frame))| {
            dispatch!(context.simd_level(), simd => pack_block(simd, space, Node { level: BLOCK_LEVEL, index }, strips, frame));
            Ok(())
        })?;
        Ok(screen)
    }
}

#[inline(always)]
fn pack_block<S: Simd>(
    simd: S,
    space: Space<'_>,
    node: Node,
    strips: &mut [[f32; WIDE]],
    frame: &mut [f64],
) {
    let Space { points, factors, metric } = space;
    let (span, cols) = (points.coordinates().span(node.points()), points.cols());
    let (centre, scale) = frame.split_at_mut(cols);
    for (col, centre) in centre.iter_mut().enumerate() {
        let (low, high) = points.bounds(node, col);
        *centre = low.midpoint(high);
    }
    let mut reach = all(simd, 0.0);
    for panel in 0..span.panel_count() {
        reach = reach.max(distances::<S, 1>(simd, metric, span.panel(panel), centre, factors)[0]);
    }
    scale[0] = 1.0 / metric.distance(reach.reduce_max()).max(1e-140);
    for panel in 0..BLOCK / LANES {
        let (vector, half) = (panel / 2, panel % 2 * LANES);
        let strip = &mut strips[vector / STRIP * STRIP * (cols + 1)..][..STRIP * (cols + 1)];
        let mut start = all(simd, 0.0);
        for (col, lane) in span.panel(panel.min(span.panel_count() - 1)).iter().enumerate() {
            let offset = (get(simd, lane) - centre[col]) * (factors[col] * scale[0]);
            start = if metric == Metric::Euclidean {
                offset.mul_add(offset, start)
            } else {
                start - offset
            };
            narrow(offset.to_array(), &mut strip[(col + 1) * STRIP + vector % STRIP][half..]);
        }
        narrow(start.to_array(), &mut strip[vector % STRIP][half..]);
    }
}

#[inline(always)]
fn narrow(lane: [f64; LANES], out: &mut [f32]) {
    for (out, value) in out[..LANES].iter_mut().zip(lane) {
        *out = value as f32;
    }
}

/// One thread's search for one group after another.
pub struct Screener<'a> {
    space: Space<'a>,
    screen: &'a Screen,
    context: &'a Context,
    level: Level,
    pub shortlists: Vec<Shortlist>,
    /// Each shortlist's bound.
    bounds: PerQuery,
    /// The block that each query searched first.
    homes: [usize; GROUP],
    /// The queries in the current block's frame, by column; times -2 for the Euclidean distance.
    queries: Vec<[f32; GROUP]>,
    /// What each query adds to a tile's sums to make a distance in that frame.
    remainders: PerQuery,
    /// The most by which rounding can change such a distance.
    errors: PerQuery,
    /// What turns it into a reduced distance.
    unit: f64,
}

impl<'a> Screener<'a> {
    pub fn new(space: Space<'a>, screen: &'a Screen, k: usize, context: &'a Context) -> Self {
        let (bounds, remainders, errors) = Default::default();
        let (shortlists, queries) =
            (vec![Shortlist::new(k); GROUP], vec![[0.0; GROUP]; space.factors.len()]);
        Self {
            space,
            screen,
            context,
            level: context.simd_level(),
            shortlists,
            bounds,
            homes: [0; GROUP],
            queries,
            remainders,
            errors,
            unit: 0.0,
        }
    }

    /// Leaves in each slot's shortlist its nearest points, with exact distances.
    pub fn search(&mut self, group: &Group) {
        let points = self.space.points;
        for slot in 0..group.queries.len() {
            self.shortlists[slot].clear();
            self.homes[slot] = points.home_leaf(group.query(slot)).index >> BLOCK_LEVEL;
            self.scan_exactly(group, slot, self.homes[slot]);
        }
        self.visit(group, points.root(), group.everyone());
        for (slot, shortlist) in self.shortlists.iter_mut().enumerate().take(group.queries.len()) {
            shortlist.close();
            self.space.measure(self.level, group.query(slot), &mut shortlist.candidates);
        }
    }

    fn visit(&mut self, group: &Group, node: Node, slots: u64) {
        let Space { points, factors, metric } = self.space;
        // Every third level is enough to skip most of what can be skipped.
        let slots = if !node.level.is_multiple_of(3) {
            slots
        } else {
            slots
                & dispatch!(self.level, simd => {
                    let gaps = match metric {
                        Metric::Euclidean => group.box_distances::<_, false>(simd, Metric::Euclidean, points, node, factors),
                        Metric::Manhattan => group.box_distances::<_, false>(simd, Metric::Manhattan, points, node, factors),
                    };
                    at_most(simd, &gaps, &self.bounds, 1.0)
                })
        };
        if slots == 0 || self.context.check_cancelled().is_err() {
            return;
        }
        if node.level > BLOCK_LEVEL {
            return points
                .children(node, &group.centre)
                .for_each(|child| self.visit(group, child, slots));
        }
        let at_home = self
            .homes
            .iter()
            .enumerate()
            .fold(0, |bits, (slot, &home)| bits | u64::from(home == node.index) << slot);
        let slots = slots & !at_home;
        let screened = if slots.count_ones() > 1 {
            slots & dispatch!(self.level, simd => self.enter_frame(simd, group, node.index))
        } else {
            0
        };
        set_bits(slots & !screened).for_each(|slot| self.scan_exactly(group, slot, node.index));
        dispatch!(self.level, simd => self.screen_block(simd, screened, node.index));
    }

    fn scan_exactly(&mut self, group: &Group, slot: usize, block: usize) {
        let leaves = block * (BLOCK / LEAF)
            ..self.space.points.node_count(0).min((block + 1) * (BLOCK / LEAF));
        dispatch!(self.level, simd => {
            for leaf in leaves {
                self.space.scan_leaf(simd, leaf, group.query(slot), &mut self.shortlists[slot]);
            }
        });
        self.bounds.as_flattened_mut()[slot] = self.shortlists[slot].bound();
    }

    /// Moves the queries into a block's frame. Returns those for which single precision is fine enough
    /// there to be of use.
    #[inline(always)]
    fn enter_frame<S: Simd>(&mut self, simd: S, group: &Group, block: usize) -> u64 {
        let Space { factors, metric, .. } = self.space;
        let (cols, euclidean) = (factors.len(), metric == Metric::Euclidean);
        let frame = &self.screen.frames[block * (cols + 1)..][..cols + 1];
        let scale = frame[cols] * if euclidean { -2.0 } else { 1.0 };
        let (mut norms, mut sums) = ([all(simd, 0.0); GROUP_LANES], [all(simd, 0.0); GROUP_LANES]);
        for (col, (column, out)) in group.columns().iter().zip(&mut self.queries).enumerate() {
            for lane in 0..GROUP_LANES {
                let offset = (get(simd, &column[lane]) - frame[col]) * (factors[col] * scale);
                norms[lane] = metric.add(norms[lane], offset);
                sums[lane] += offset;
                narrow(offset.to_array(), &mut out[lane * LANES..]);
            }
        }
        let rounding = 2.0 * (cols + 4) as f64 * f64::from(f32::EPSILON / 2.0);
        self.unit = frame[cols].powi(if euclidean { -2 } else { -1 });
        for lane in 0..GROUP_LANES {
            let length = (norms[lane] * 0.25).sqrt() + 1.0;
            let (remainder, error) = if euclidean {
                (norms[lane] * 0.25, length * length * rounding)
            } else {
                (-sums[lane], (norms[lane] + 1.0) * (3.0 * rounding))
            };
            remainder.store_array(&mut self.remainders[lane]);
            // So far away, single precision could overflow.
            norms[lane]
                .simd_lt(1e30)
                .select(error, all(simd, f64::NAN))
                .store_array(&mut self.errors[lane]);
        }
        at_most(simd, &self.errors, &self.bounds, 0.02 / self.unit)
    }

    #[inline(always)]
    fn screen_block<S: Simd>(&mut self, simd: S, slots: u64, block: usize) {
        match (self.space.metric, is_wide::<S>()) {
            (Metric::Euclidean, true) => {
                self.screen_tiles::<S, STRIP>(simd, Metric::Euclidean, slots, block)
            }
            (Metric::Euclidean, false) => {
                self.screen_tiles::<S, 1>(simd, Metric::Euclidean, slots, block)
            }
            (Metric::Manhattan, true) => {
                self.screen_tiles::<S, STRIP>(simd, Metric::Manhattan, slots, block)
            }
            (Metric::Manhattan, false) => {
                self.screen_tiles::<S, 1>(simd, Metric::Manhattan, slots, block)
            }
        }
    }

    /// `N` is as many vectors of rows as leave all the sums in registers.
    #[inline(always)]
    fn screen_tiles<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        metric: Metric,
        slots: u64,
        block: usize,
    ) {
        let cols = self.queries.len();
        let strips = self.screen.strips[block * BLOCK_VECTORS * (cols + 1)..]
            [..BLOCK_VECTORS * (cols + 1)]
            .as_chunks::<STRIP>()
            .0;
        let mut thresholds = [0.0; GROUP];
        for (slot, threshold) in thresholds.iter_mut().enumerate() {
            *threshold = self.threshold(slot);
        }
        let mut listed = [slots.trailing_zeros() as usize; GROUP];
        set_bits(slots).zip(&mut listed).for_each(|(slot, place)| *place = slot);
        let count = slots.count_ones() as usize;
        for vector in (0..BLOCK_VECTORS).step_by(N) {
            let (strip, offset) =
                (&strips[vector / STRIP * (cols + 1)..][..cols + 1], vector % STRIP / N * N);
            for (tile, members) in
                listed.as_chunks::<QUERIES>().0.iter().enumerate().take(count.div_ceil(QUERIES))
            {
                let sums = tile_sums::<S, N>(simd, metric, strip, offset, &self.queries, members);
                let mut hits = 0;
                for (member, sums) in sums.iter().enumerate() {
                    let mut least = sums[0];
                    for sum in &sums[1..] {
                        least = least.min(*sum);
                    }
                    hits |= least.simd_le(thresholds[members[member] % GROUP]).to_bitmask()
                        << (member * WIDE);
                }
                if hits == 0 {
                    continue;
                }
                for (member, sums) in sums.into_iter().enumerate() {
                    if (hits >> (member * WIDE)) as u16 != 0 && tile * QUERIES + member < count {
                        let slot = members[member] % GROUP;
                        thresholds[slot] = self.offer(
                            simd,
                            slot,
                            block * BLOCK + vector * WIDE,
                            sums,
                            thresholds[slot],
                        );
                    }
                }
            }
        }
    }

    /// Offers the points from `first` whose sums are within `threshold`, and returns the new threshold.
    #[inline(always)]
    fn offer<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        slot: usize,
        first: usize,
        sums: [f32x16<S>; N],
        threshold: f32,
    ) -> f32 {
        let (remainder, error) =
            (self.remainders.as_flattened()[slot], self.errors.as_flattened()[slot]);
        let (mut within, mut stored) = (0, [[0.0; WIDE]; N]);
        for (vector, sum) in sums.into_iter().enumerate() {
            within |= sum.simd_le(threshold).to_bitmask() << (vector * WIDE);
            sum.store_array(&mut stored[vector]);
        }
        let shortlist = &mut self.shortlists[slot];
        for position in set_bits(within) {
            let distance = f64::from(stored.as_flattened()[position]) + remainder;
            if first + position < self.space.points.count() {
                shortlist.offer(
                    simd,
                    first + position,
                    (distance - error) * self.unit,
                    (distance + error) * self.unit,
                );
            }
        }
        shortlist.tighten();
        self.bounds.as_flattened_mut()[slot] = shortlist.bound();
        self.threshold(slot)
    }

    /// The largest sum that a tile can give for a point within the slot's bound.
    #[inline(always)]
    fn threshold(&self, slot: usize) -> f32 {
        let exact = self.bounds.as_flattened()[slot] / self.unit
            - self.remainders.as_flattened()[slot]
            + self.errors.as_flattened()[slot];
        (exact + exact.abs() * f64::from(f32::EPSILON)) as f32
    }
}

/// The tile: each of the `members`' sums with `N` vectors of rows, starting `offset` into `strip`.
#[inline(always)]
fn tile_sums<S: Simd, const N: usize>(
    simd: S,
    metric: Metric,
    strip: &[[[f32; WIDE]; STRIP]],
    offset: usize,
    queries: &[[f32; GROUP]],
    members: &[usize; QUERIES],
) -> [[f32x16<S>; N]; QUERIES] {
    let mut starts = [f32x16::splat(simd, 0.0); N];
    for (vector, start) in starts.iter_mut().enumerate() {
        *start = f32x16::load_array_ref(simd, &strip[0][(offset + vector) % STRIP]);
    }
    let mut sums = [starts; QUERIES];
    for (rows, queries) in strip[1..].iter().zip(queries) {
        for (sums, member) in sums.iter_mut().zip(members) {
            let query = f32x16::splat(simd, queries[member % GROUP]);
            for (vector, sum) in sums.iter_mut().enumerate() {
                let rows = f32x16::load_array_ref(simd, &rows[(offset + vector) % STRIP]);
                *sum = if metric == Metric::Euclidean {
                    rows.mul_add(query, *sum)
                } else {
                    rows.max(query).mul_add(2.0, *sum)
                };
            }
        }
    }
    sums
}

/// The slots in which `values` is at most `limits` times `factor`.
#[inline(always)]
fn at_most<S: Simd>(simd: S, values: &PerQuery, limits: &PerQuery, factor: f64) -> u64 {
    let mut slots = 0;
    for lane in 0..GROUP_LANES {
        slots |= get(simd, &values[lane]).simd_le(get(simd, &limits[lane]) * factor).to_bitmask()
            << (lane * LANES);
    }
    slots
}
