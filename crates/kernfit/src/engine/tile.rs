//! Squared distances between a group of queries and a block of rows, computed in registers.
//!
//! The quick form, |q|² + |x|² - 2 q·x, takes one multiply-add a column but cancels. It is therefore
//! taken about the group's own centre, and only while the group is small enough, in bandwidths, for
//! the error to stay near 1e-12. Otherwise differences are taken first, at up to three times the cost.
//!
//! Without its norms, the quick form gives the dot products that linear and polynomial kernels need.

use super::groups::{GROUP_LANES, Group, PerQuery};
use super::panels::{BLOCK, LEAF, Span, distances};
use crate::kernels::metric::Metric;
use crate::kernels::profile::Profile;
use crate::numeric::lanes::{LANES, Lane, Lanes, Vector, all, get, is_wide, set_bits};
use fearless_simd::{Level, dispatch, prelude::*};

/// The queries in a tile.
pub(super) const QUERIES: usize = 4;

const BLOCK_PANELS: usize = BLOCK / LANES;

/// Packing a block for the quick form pays from this many queries, and this many columns.
const FEWEST_QUERIES: u32 = 6;
const FEWEST_COLUMNS: usize = 3;

/// Scratch space and guards for one thread.
pub struct Tiler<'a> {
    level: Level,
    factors: &'a [f64],
    profile: Profile,
    /// Whether the current group may use the quick form.
    quick: bool,
    /// Whether the current group gets dot products, always by the quick form, in place of distances.
    products: bool,
    /// Results of the quick form below this are computed again from differences.
    too_near: f64,
    /// The queries about their centre, in bandwidths, times -2; by column.
    queries: Lanes,
    query_norms: PerQuery,
    /// The block about the same centre, in bandwidths, as [`pack_panels`] leaves it.
    block: Lanes,
    block_norms: Lanes,
    rows: Lanes,
}

impl<'a> Tiler<'a> {
    /// `factors` turn each column's differences into bandwidths. `profile` decides the accuracy needed.
    pub fn new(level: Level, factors: &'a [f64], profile: Profile) -> Self {
        let (queries, block, block_norms) = Default::default();
        let (query_norms, rows) = (PerQuery::default(), Lanes::zeros(QUERIES * BLOCK_PANELS));
        Self {
            level,
            factors,
            profile,
            quick: false,
            products: false,
            too_near: 0.0,
            queries,
            query_norms,
            block,
            block_norms,
            rows,
        }
    }

    /// Prepares for tiles of `group`.
    pub fn start(&mut self, group: &Group) {
        self.products = false;
        self.quick = group.everyone().count_ones() >= FEWEST_QUERIES;
        if !self.quick {
            return;
        }
        self.scale_queries(group, -2.0);
        let reach = self.query_norms.as_flattened().iter().copied().fold(0.0, f64::max);
        // A compact kernel's small values, near its edge, are differences from 1 and need more digits.
        self.quick = reach <= if self.profile.is_compact() { 32.0 } else { 2048.0 };
        // The root of a squared distance near 0 magnifies its error, and Laplace is linear in that root.
        self.too_near = if self.profile == Profile::Laplace { 1e-4 * reach } else { 0.0 };
    }

    /// Prepares for tiles of `gamma q·x + constant`, with `q` and `x` taken about the group's centre.
    pub fn start_products(&mut self, group: &Group, gamma: f64, constant: f64) {
        (self.products, self.too_near) = (true, 0.0);
        self.scale_queries(group, gamma);
        self.query_norms = [[constant; LANES]; GROUP_LANES];
    }

    fn scale_queries(&mut self, group: &Group, multiplier: f64) {
        self.query_norms = PerQuery::default();
        let scaled =
            self.queries.room(self.factors.len() * GROUP_LANES).as_chunks_mut::<GROUP_LANES>().0;
        for (j, (column, scaled)) in group.columns().iter().zip(scaled).enumerate() {
            let slots = column
                .as_flattened()
                .iter()
                .zip(scaled.as_flattened_mut())
                .zip(self.query_norms.as_flattened_mut());
            for ((value, scaled), norm) in slots {
                let offset = (value - group.centre[j]) * self.factors[j];
                *scaled = multiplier * offset;
                *norm += offset * offset;
            }
        }
    }

    /// Calls `visit(slot, squared)` for each of the group's `slots`, with its squared distances to the
    /// rows of `block`, padding included. The block has at most [`BLOCK`] rows.
    pub fn for_each_row(
        &mut self,
        group: &Group,
        slots: u64,
        block: Span<'_>,
        mut visit: impl FnMut(usize, &mut [Lane]),
    ) {
        let panels = block.panel_count();
        let mut waiting = set_bits(slots);
        let is_quick = self.is_quick_for(slots) && self.factors.len() >= FEWEST_COLUMNS;
        if !self.products && !is_quick {
            let row = &mut self.rows[..panels];
            for slot in waiting {
                exact_row(self.level, block, group.query(slot), self.factors, row);
                visit(slot, row);
            }
            return;
        }
        self.pack(&group.centre, block);
        while let Some(first) = waiting.next() {
            let members = [Some(first), waiting.next(), waiting.next(), waiting.next()];
            self.quick_rows(members.map(|slot| slot.unwrap_or(first)), panels);
            for (slot, row) in
                members.into_iter().flatten().zip(self.rows.chunks_exact_mut(BLOCK_PANELS))
            {
                let row = &mut row[..panels];
                if self.too_near > 0.0 && least(self.level, row) < self.too_near {
                    exact_row(self.level, block, group.query(slot), self.factors, row);
                }
                visit(slot, row);
            }
        }
    }

    /// Whether the quick form is accurate for the current group, and `slots` are enough to repay it.
    pub fn is_quick_for(&self, slots: u64) -> bool {
        self.quick && slots.count_ones() >= FEWEST_QUERIES
    }

    fn pack(&mut self, centre: &[f64], block: Span<'_>) {
        self.block.room(block.lanes.len());
        self.block_norms.room(BLOCK_PANELS);
        dispatch!(self.level, simd => self.pack_with(simd, centre, block));
        if self.products {
            self.block_norms.fill([0.0; LANES]);
        }
    }

    #[inline(always)]
    fn pack_with<S: Simd>(&mut self, simd: S, centre: &[f64], block: Span<'_>) {
        if is_wide::<S>() {
            self.pack_tiles::<S, 4>(simd, centre, block)
        } else {
            self.pack_tiles::<S, 1>(simd, centre, block)
        }
    }

    #[inline(always)]
    fn pack_tiles<S: Simd, const N: usize>(&mut self, simd: S, centre: &[f64], block: Span<'_>) {
        let outs = self
            .block
            .as_chunks_mut::<N>()
            .0
            .chunks_exact_mut(block.cols)
            .zip(self.block_norms.as_chunks_mut::<N>().0);
        for (panels, (packed, norms)) in block.lanes.chunks_exact(N * block.cols).zip(outs) {
            pack_panels(simd, panels, centre, self.factors, packed, norms);
        }
    }

    fn quick_rows(&mut self, slots: [usize; QUERIES], panels: usize) {
        dispatch!(self.level, simd => self.quick_rows_with(simd, slots, panels));
    }

    #[inline(always)]
    fn quick_rows_with<S: Simd>(&mut self, simd: S, slots: [usize; QUERIES], panels: usize) {
        if is_wide::<S>() {
            self.quick_tiles::<S, 4>(simd, slots, panels)
        } else {
            self.quick_tiles::<S, 1>(simd, slots, panels)
        }
    }

    /// `N` is as many panels as leave all the sums in registers.
    #[inline(always)]
    fn quick_tiles<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        slots: [usize; QUERIES],
        panels: usize,
    ) {
        let cols = self.factors.len();
        let floor = if self.products { f64::NEG_INFINITY } else { 0.0 };
        let queries = &self.queries.as_chunks::<GROUP_LANES>().0[..cols];
        let slots = slots.map(|slot| slot % (GROUP_LANES * LANES));
        let starts = slots.map(|slot| self.query_norms.as_flattened()[slot]);
        let tiles = self
            .block
            .as_chunks::<N>()
            .0
            .chunks_exact(cols)
            .zip(self.block_norms.as_chunks::<N>().0);
        let rows = &mut self.rows[..QUERIES * BLOCK_PANELS];
        for (first, (packed, norms)) in (0..panels.min(BLOCK_PANELS)).step_by(N).zip(tiles) {
            let fours = queries.iter().map(
                #[inline(always)]
                |column| {
                    let ([a, b, c, d], column) = (slots, column.as_flattened());
                    [column[a], column[b], column[c], column[d]]
                },
            );
            let sums = add_products(simd, packed, norms, fours, starts);
            for (query, sums) in sums.into_iter().enumerate() {
                for (panel, sum) in sums.into_iter().enumerate() {
                    sum.max(floor).store_array(&mut rows[query * BLOCK_PANELS + first + panel]);
                }
            }
        }
    }
}

/// Writes `N` `panels` about `centre`, in bandwidths and column by column, and their squared norms.
#[inline(always)]
pub(super) fn pack_panels<S: Simd, const N: usize>(
    simd: S,
    panels: &[Lane],
    centre: &[f64],
    factors: &[f64],
    packed: &mut [[Lane; N]],
    norms: &mut [Lane; N],
) {
    for (i, (panel, norm)) in panels.chunks_exact(factors.len()).zip(norms).enumerate() {
        let mut sum = all(simd, 0.0);
        for (((lane, packed), &centre), &factor) in
            panel.iter().zip(&mut *packed).zip(centre).zip(factors)
        {
            let offset = (get(simd, lane) - centre) * factor;
            offset.store_array(&mut packed[i]);
            sum = offset.mul_add(offset, sum);
        }
        sum.store_array(norm);
    }
}

/// For each of four queries and `N` packed panels: the query's start, plus the row's, plus their dot product.
#[inline(always)]
pub(super) fn add_products<S: Simd, const N: usize>(
    simd: S,
    packed: &[[Lane; N]],
    row_starts: &[Lane; N],
    queries: impl Iterator<Item = [f64; QUERIES]>,
    starts: [f64; QUERIES],
) -> [[Vector<S>; N]; QUERIES] {
    let mut sums = [[all(simd, 0.0); N]; QUERIES];
    for (sums, start) in sums.iter_mut().zip(starts) {
        for (sum, row_start) in sums.iter_mut().zip(row_starts) {
            *sum = get(simd, row_start) + start;
        }
    }
    for (column, queries) in packed.iter().zip(queries) {
        for (sums, query) in sums.iter_mut().zip(queries) {
            for (sum, lane) in sums.iter_mut().zip(column) {
                *sum = get(simd, lane).mul_add(query, *sum);
            }
        }
    }
    sums
}

/// Writes the squared distances from `query` to the rows of `block`, from differences.
pub fn exact_row(level: Level, block: Span<'_>, query: &[f64], factors: &[f64], row: &mut [Lane]) {
    const PANELS: usize = LEAF / LANES;
    dispatch!(level, simd => {
        for (leaf, out) in block.lanes.chunks_exact(PANELS * block.cols).zip(row.as_chunks_mut::<PANELS>().0) {
            for (squared, out) in distances::<_, PANELS>(simd, Metric::Euclidean, leaf, query, factors).into_iter().zip(out) {
                squared.store_array(out);
            }
        }
    });
}

/// The least number in `row`, which is whole leaves.
pub fn least(level: Level, row: &[Lane]) -> f64 {
    dispatch!(level, simd => {
        let mut least = all(simd, f64::INFINITY);
        for [a, b, c, d] in row.as_chunks().0 {
            least = least.min(get(simd, a).min(get(simd, b)).min(get(simd, c).min(get(simd, d))));
        }
        least.reduce_min()
    })
}
