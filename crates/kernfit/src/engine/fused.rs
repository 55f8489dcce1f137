//! Gaussian sums of one or two columns of values, from coordinates to sums without leaving the registers.
//!
//! This is the commonest job, and the exponential is most of its cost. It uses the quick form of
//! [`tile`](super::tile), within the same limits, with every constant folded into the queries.

use super::groups::{GROUP, Group, PerQuery};
use super::panels::{LEAF, Span};
use super::tile::{QUERIES, add_products, pack_panels};
use crate::numeric::exp::exp2_for_sums;
use crate::numeric::lanes::{LANES, Lane, Lanes, Vector, get, is_wide, set_bits};
use crate::numeric::prefetch::Prefetch;
use fearless_simd::{Level, dispatch, prelude::*};

/// A Gaussian similarity is two to the power of this times the squared distance.
const POWER: f64 = -0.5 * std::f64::consts::LOG2_E;

const LEAF_PANELS: usize = LEAF / LANES;

/// Scratch space for one thread.
pub struct Fused<'a> {
    level: Level,
    factors: &'a [f64],
    /// Whether a rough exponential will do.
    rough: bool,
    /// The slots that `queries` holds, in fours.
    slots: u64,
    /// For each four, each column's offsets from the centre, scaled so that their products with a row's
    /// are its share of the power.
    queries: Vec<[f64; QUERIES]>,
    /// For each slot, the same offsets and then its squared distance from the centre.
    by_slot: Vec<f64>,
    /// One leaf about the centre, and then its squared distances from it.
    leaf: Lanes,
    /// For each of the slots, two sums.
    sums: Lanes,
}

impl<'a> Fused<'a> {
    pub fn new(level: Level, factors: &'a [f64], rough: bool) -> Self {
        let (leaf, sums) =
            (Lanes::zeros((factors.len() + 1) * LEAF_PANELS), Lanes::zeros(2 * GROUP));
        Self {
            level,
            factors,
            rough,
            slots: 0,
            queries: Vec::new(),
            by_slot: Vec::new(),
            leaf,
            sums,
        }
    }

    pub fn start(&mut self, group: &Group) {
        self.slots = 0;
        self.by_slot.clear();
        for slot in 0..group.queries.len() {
            let differences =
                group.query(slot).iter().zip(&group.centre).map(|(value, centre)| value - centre);
            let offsets =
                differences.zip(self.factors).map(|(difference, factor)| difference * factor);
            self.by_slot.extend(offsets.clone().map(|offset| -2.0 * POWER * offset));
            self.by_slot.push(offsets.map(|offset| offset * offset).sum());
        }
    }

    /// Calls `visit(slot, sums)` for each of `slots`, with the sums of the block's first and last columns
    /// of values, weighted by similarities with the slot's shift. A sum that overflows is not finite.
    pub fn sums(
        &mut self,
        group: &Group,
        slots: u64,
        block: [Span<'_>; 2],
        shifts: &PerQuery,
        mut visit: impl FnMut(usize, [f64; 2]),
    ) {
        let (cols, mut starts) = (self.factors.len(), [0.0; GROUP]);
        if std::mem::replace(&mut self.slots, slots) != slots {
            self.queries
                .resize((slots.count_ones() as usize).div_ceil(QUERIES) * cols, [0.0; QUERIES]);
            for (i, slot) in set_bits(slots).enumerate() {
                let offsets = &self.by_slot[slot * (cols + 1)..][..cols];
                for (four, offset) in self.queries[i / QUERIES * cols..].iter_mut().zip(offsets) {
                    four[i % QUERIES] = *offset;
                }
            }
        }
        for (start, slot) in starts.iter_mut().zip(set_bits(slots)) {
            *start = (self.by_slot[slot * (cols + 1) + cols] - shifts.as_flattened()[slot]) * POWER;
        }
        let totals =
            dispatch!(self.level, simd => self.add_block(simd, &group.centre, block, &starts));
        set_bits(slots).zip(totals).for_each(|(slot, sums)| visit(slot, sums));
    }

    #[inline(always)]
    fn add_block<S: Simd>(
        &mut self,
        simd: S,
        centre: &[f64],
        block: [Span<'_>; 2],
        starts: &[f64; GROUP],
    ) -> [[f64; 2]; GROUP] {
        let count = 2 * (self.slots.count_ones() as usize).next_multiple_of(QUERIES);
        self.sums[..count].fill([0.0; LANES]);
        match (is_wide::<S>(), self.rough) {
            (true, true) => self.add_tiles::<S, 4, true>(simd, centre, block, starts),
            (true, false) => self.add_tiles::<S, 4, false>(simd, centre, block, starts),
            (false, true) => self.add_tiles::<S, 1, true>(simd, centre, block, starts),
            (false, false) => self.add_tiles::<S, 1, false>(simd, centre, block, starts),
        }
        let mut totals = [[0.0; 2]; GROUP];
        for (total, sum) in totals.as_flattened_mut().iter_mut().zip(&self.sums[..count]) {
            *total = get(simd, sum).reduce_sum();
        }
        totals
    }

    /// `N` is as many panels as leave a tile in registers. They meet every query while in the nearest cache.
    #[inline(always)]
    fn add_tiles<S: Simd, const N: usize, const ROUGH: bool>(
        &mut self,
        simd: S,
        centre: &[f64],
        [coordinates, values]: [Span<'_>; 2],
        starts: &[f64; GROUP],
    ) {
        let cols = self.factors.len();
        let (packed, norms) = self.leaf.split_at_mut(LEAF_PANELS * cols);
        let (packed, norms) =
            (&mut packed.as_chunks_mut::<N>().0[..cols], &mut norms.as_chunks_mut::<N>().0[0]);
        let sums = self.sums.as_chunks_mut::<2>().0.as_chunks_mut::<QUERIES>().0;
        // The next panels are asked for a few lines at a time, once for each four queries.
        let ahead = (N * cols).div_ceil(self.queries.len() / cols);
        for first in (0..values.panel_count()).step_by(N) {
            let panels = &coordinates.lanes[first * cols..][..N * cols];
            pack_panels(simd, panels, centre, self.factors, packed, norms);
            let mut weights = [[[0.0; LANES]; 2]; N];
            for (panel, (weights, norm)) in (first..).zip(weights.iter_mut().zip(&mut *norms)) {
                *weights = [values.panel(panel)[0], values.panel(panel)[values.cols - 1]];
                (get(simd, norm) * POWER).store_array(norm);
            }
            let mut next = Prefetch::after(Some(panels.as_flattened()));
            for ((queries, starts), sums) in
                self.queries.chunks_exact(cols).zip(starts.as_chunks().0).zip(&mut *sums)
            {
                // With many columns, waiting for the next panels would take a tenth of the time.
                (0..ahead).for_each(|_| next.step());
                // Written out, since a loop would keep the tile in memory.
                let [a, b, c, d] =
                    add_products(simd, packed, norms, queries.iter().copied(), *starts);
                add_powers::<S, N, ROUGH>(simd, a, &weights, &mut sums[0]);
                add_powers::<S, N, ROUGH>(simd, b, &weights, &mut sums[1]);
                add_powers::<S, N, ROUGH>(simd, c, &weights, &mut sums[2]);
                add_powers::<S, N, ROUGH>(simd, d, &weights, &mut sums[3]);
            }
        }
    }
}

/// Adds to `sums` two to each of `powers` times its two lanes of `values`.
#[inline(always)]
fn add_powers<S: Simd, const N: usize, const ROUGH: bool>(
    simd: S,
    powers: [Vector<S>; N],
    values: &[[Lane; 2]; N],
    sums: &mut [Lane; 2],
) {
    let similarities = exp2_for_sums::<S, N, ROUGH>(simd, powers);
    for (col, out) in sums.iter_mut().enumerate() {
        let mut sum = get(simd, out);
        for panel in 0..N {
            sum = similarities[panel].mul_add(get(simd, &values[panel][col]), sum);
        }
        sum.store_array(out);
    }
}
