//! Kernel-weighted sums over training rows, for many queries.

use super::fused::Fused;
use super::groups::{GROUP, GROUP_LANES, Group, Groups, PerQuery};
use super::panels::{BLOCK, LEAF, Panels, Span};
use super::points::{BLOCK_LEVEL, Node, Points};
use super::proxies::Proxies;
use super::tile::{Tiler, exact_row, least};
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::kernels::metric::Metric;
use crate::kernels::profile::{Profile, Response};
use crate::numeric::exp::ROUGH_ERROR;
use crate::numeric::lanes::{LANES, Lane, Lanes, all, get, set_bits};
use fearless_simd::{Level, dispatch, prelude::*};

/// The squared distance given to a row that must not count. Unlike infinity, it times 0 is 0.
const OUT_OF_REACH: f64 = 1e300;

/// Sums are rescaled when a row is found whose similarity would pass `e` to this power.
const LARGEST_EXPONENT: f64 = 100.0;

/// How far sums may be from those over every row.
#[derive(Debug, Clone, Copy)]
pub enum Accuracy {
    /// The first column of values holds weights, which add up to `total_weight`, and the errors in the
    /// weighted similarities add up to at most `tolerance` of their sum, the first that the reducer
    /// keeps. Each query's sums share a factor that keeps them from underflowing, so only their
    /// ratios have meaning. Errors count `r^moment` times at a distance of r > 1 bandwidths.
    Relative { tolerance: f64, total_weight: f64, moment: u32 },
    /// Each similarity is within `tolerance`.
    Absolute { tolerance: f64 },
}

/// What to sum, in plain data.
#[derive(Debug, Clone, Copy)]
pub struct Sweep<'a> {
    pub points: &'a Points,
    /// A row of values for each point.
    pub values: &'a Panels,
    /// Stand-ins made for these points and values.
    pub proxies: Option<&'a Proxies>,
    /// One over each column's bandwidth.
    pub factors: &'a [f64],
    pub profile: Profile,
    pub response: Response,
    pub accuracy: Accuracy,
    pub queries: MatrixView<'a>,
    /// For each query, a point to leave out of its sums.
    pub excluded: Option<&'a [u32]>,
}

/// One query against one block.
#[derive(Clone, Copy)]
pub struct Pairs<'a> {
    pub level: Level,
    /// The query's row among all the queries.
    pub row: usize,
    pub query: &'a [f64],
    pub coordinates: Span<'a>,
    pub values: Span<'a>,
    /// The kernel's response for each row of the block, and 0 for the padding.
    pub responses: &'a [Lane],
}

/// Turns responses into sums that are linear in them.
pub trait Reducer: Sync {
    fn sum_count(&self) -> usize;
    fn absorb(&self, pairs: &Pairs<'_>, sums: &mut [f64], scratch: &mut Lanes);

    /// Whether its sums are just those of the columns of values, which a tile can make by itself.
    fn sums_the_values(&self) -> bool {
        false
    }
}

pub struct Swept {
    /// For each query its sums, then its shift. The sums are too large by `exp(profile.rate() * shift)`.
    pub sums: Matrix,
    /// The pairs that were computed: a measure of the work that does not depend on the machine.
    pub pairs: u64,
}

impl Sweep<'_> {
    pub fn reduce(&self, reducer: &dyn Reducer, context: &Context) -> Result<Swept> {
        let groups = Groups {
            queries: self.queries,
            points: self.points,
            factors: self.factors,
            width: reducer.sum_count() + 1,
        };
        let start = || Walker::new(self, reducer, context);
        let (sums, pairs) = groups.answer(
            context,
            start,
            |walker, group, out| walker.answer(group, out),
            |walker| walker.pairs,
        )?;
        Ok(Swept { sums, pairs: pairs.iter().sum() })
    }
}

/// One thread's walk down the tree with one group after another.
struct Walker<'a> {
    sweep: &'a Sweep<'a>,
    context: &'a Context,
    tiler: Tiler<'a>,
    /// If the sums are of its kind.
    fused: Option<Fused<'a>>,
    state: State<'a>,
    pairs: u64,
}

/// The sums of the current group.
struct State<'a> {
    sweep: &'a Sweep<'a>,
    reducer: &'a dyn Reducer,
    level: Level,
    sum_count: usize,
    sums: Vec<f64>,
    shifts: PerQuery,
    /// A lower bound on each query's final sum of weighted similarities.
    masses: PerQuery,
    scratch: Lanes,
}

impl<'a> Walker<'a> {
    fn new(sweep: &'a Sweep<'a>, reducer: &'a dyn Reducer, context: &'a Context) -> Self {
        let (level, sum_count) = (context.simd_level(), reducer.sum_count());
        let (sums, shifts, masses, scratch) = Default::default();
        let state = State { sweep, reducer, level, sum_count, sums, shifts, masses, scratch };
        let fuses =
            sweep.profile == Profile::Gaussian && reducer.sums_the_values() && sum_count <= 2;
        let rough = matches!(sweep.accuracy, Accuracy::Relative { tolerance, .. } if tolerance >= 100.0 * ROUGH_ERROR);
        Self {
            sweep,
            context,
            fused: fuses.then(|| Fused::new(level, sweep.factors, rough)),
            tiler: Tiler::new(level, sweep.factors, sweep.profile),
            state,
            pairs: 0,
        }
    }

    fn answer(&mut self, group: &Group, out: &mut [f64]) {
        self.tiler.start(group);
        self.fused.iter_mut().for_each(|fused| fused.start(group));
        self.state.start(group);
        self.visit(group, self.sweep.points.root(), group.everyone());
        let count = self.state.sum_count;
        for ((sums, shift), out) in self
            .state
            .sums
            .chunks_exact(count)
            .zip(self.state.shifts.as_flattened())
            .zip(out.chunks_exact_mut(count + 1))
        {
            out[..count].copy_from_slice(sums);
            out[count] = *shift;
        }
    }

    fn visit(&mut self, group: &Group, node: Node, slots: u64) {
        let Sweep { points, values, proxies, excluded, .. } = *self.sweep;
        let proxy = proxies.and_then(|proxies| proxies.of(node));
        // Of two levels in a row, one is enough to skip most of what can be skipped.
        let unjudged = proxy.is_none() && (node.level - BLOCK_LEVEL) % 2 == 1;
        let (needed, mut smooth) = if unjudged {
            (slots, 0)
        } else {
            dispatch!(self.state.level, simd => self.state.judge(simd, group, node, slots, proxies.filter(|_| proxy.is_some())))
        };
        if let Some(excluded) = excluded.filter(|_| smooth != 0) {
            let holds_excluded =
                |slot: &usize| node.points().contains(&(excluded[group.queries[*slot]] as usize));
            (0..group.queries.len()).filter(holds_excluded).for_each(|slot| smooth &= !(1 << slot));
        }
        if let Some(proxy) = proxy.filter(|_| needed & smooth != 0) {
            for rows in ranges(proxy.values.rows(), BLOCK) {
                self.absorb(
                    group,
                    needed & smooth,
                    proxy.coordinates.span(rows.clone()),
                    proxy.values.span(rows),
                    None,
                );
            }
            // Part of a grid can add up to more than the whole, so masses wait for all of it.
            self.state.raise_masses(needed & smooth);
        }
        let slots = needed & !smooth;
        if slots == 0 || self.context.check_cancelled().is_err() {
            return;
        }
        if node.level == BLOCK_LEVEL {
            self.absorb(
                group,
                slots,
                points.coordinates().span(node.points()),
                values.span(node.points()),
                Some(node.points().start),
            );
            self.state.raise_masses(slots);
        } else {
            points.children(node, &group.centre).for_each(|child| self.visit(group, child, slots));
        }
    }

    /// `first` is the number of the block's first point, unless the block is a proxy's.
    fn absorb(
        &mut self,
        group: &Group,
        slots: u64,
        coordinates: Span<'_>,
        values: Span<'_>,
        first: Option<usize>,
    ) {
        self.pairs += u64::from(slots.count_ones()) * coordinates.rows as u64;
        let slots = self.absorb_fused(group, slots, [coordinates, values], first);
        let state = &mut self.state;
        self.tiler.for_each_row(group, slots, coordinates, |slot, row| {
            state.rule_out(group.queries[slot], row, coordinates.rows, first);
            let shift = state.shift_for(slot, row);
            state.sweep.profile.apply(state.level, state.sweep.response, row, shift);
            let (level, sums) =
                (state.level, &mut state.sums[slot * state.sum_count..][..state.sum_count]);
            let pairs = Pairs {
                level,
                row: group.queries[slot],
                query: group.query(slot),
                coordinates,
                values,
                responses: row,
            };
            state.reducer.absorb(&pairs, sums, &mut state.scratch);
        });
    }

    /// Absorbs a block in one step, for as many of `slots` as it can, and returns the others.
    fn absorb_fused(
        &mut self,
        group: &Group,
        slots: u64,
        [coordinates, values]: [Span<'_>; 2],
        first: Option<usize>,
    ) -> u64 {
        let State { sweep, sum_count, sums, shifts, .. } = &mut self.state;
        let Some(fused) = self.fused.as_mut().filter(|_| self.tiler.is_quick_for(slots)) else {
            return slots;
        };
        let mut left = 0;
        if let Some((excluded, first)) = sweep.excluded.zip(first) {
            let leaves_one_out = |slot: &usize| {
                (first..first + BLOCK).contains(&(excluded[group.queries[*slot]] as usize))
            };
            set_bits(slots).filter(leaves_one_out).for_each(|slot| left |= 1 << slot);
        }
        let (mut done, largest) = (
            0,
            if matches!(sweep.accuracy, Accuracy::Relative { .. }) {
                LARGEST_EXPONENT.exp()
            } else {
                f64::INFINITY
            },
        );
        if left == slots {
            return slots;
        }
        fused.sums(group, slots & !left, [coordinates, values], shifts, |slot, found| {
            // Otherwise a far nearer row has appeared, and the slot needs a new shift.
            if found[0].abs() < largest {
                sums[slot * *sum_count..][..*sum_count]
                    .iter_mut()
                    .zip(found)
                    .for_each(|(sum, part)| *sum += part);
                done |= 1 << slot;
            }
        });
        slots & !done
    }
}

impl State<'_> {
    /// Starts each query from the nearest row of its own leaf, so that distant nodes can be skipped
    /// before anything has been summed.
    fn start(&mut self, group: &Group) {
        let Sweep { points, values, factors, profile, response, .. } = *self.sweep;
        self.sums.clear();
        self.sums.resize(group.queries.len() * self.sum_count, 0.0);
        (self.shifts, self.masses) = Default::default();
        if matches!(self.sweep.accuracy, Accuracy::Absolute { .. }) {
            return;
        }
        for (slot, &row) in group.queries.iter().enumerate() {
            let leaf = points.home_leaf(group.query(slot)).points();
            let (span, mut squared) =
                (points.coordinates().span(leaf.clone()), [[0.0; LANES]; LEAF / LANES]);
            exact_row(self.level, span, group.query(slot), factors, &mut squared);
            self.rule_out(row, &mut squared, span.rows, Some(leaf.start));
            let nearest = least(self.level, &squared);
            let shift = profile.depth(nearest);
            self.shifts.as_flattened_mut()[slot] = shift;
            if nearest < OUT_OF_REACH && points.count() > BLOCK {
                let point = leaf.start
                    + squared
                        .as_flattened()
                        .iter()
                        .position(|&squared| squared == nearest)
                        .unwrap_or(0);
                self.masses.as_flattened_mut()[slot] =
                    values.get(point, 0) * profile.at(response, nearest, shift);
            }
        }
    }

    /// Puts the padding, and the point that query `query` leaves out, beyond reach.
    #[inline]
    fn rule_out(&self, query: usize, squared: &mut [Lane], rows: usize, first: Option<usize>) {
        let squared = squared.as_flattened_mut();
        if rows < squared.len() {
            squared[rows..].fill(OUT_OF_REACH);
        }
        let excluded = self
            .sweep
            .excluded
            .zip(first)
            .and_then(|(excluded, first)| (excluded[query] as usize).checked_sub(first));
        if let Some(entry) = excluded.and_then(|position| squared.get_mut(position)) {
            *entry = OUT_OF_REACH;
        }
    }

    /// The slot's shift, lowered, and its sums rescaled, if `squared` has a far nearer row than any yet.
    #[inline]
    fn shift_for(&mut self, slot: usize, squared: &[Lane]) -> f64 {
        let (profile, shift) = (self.sweep.profile, &mut self.shifts.as_flattened_mut()[slot]);
        if profile.rate() * *shift > LARGEST_EXPONENT {
            let nearest = profile.depth(least(self.level, squared));
            if profile.rate() * (*shift - nearest) > LARGEST_EXPONENT {
                let factor = (profile.rate() * (nearest - *shift)).exp();
                self.sums[slot * self.sum_count..][..self.sum_count]
                    .iter_mut()
                    .for_each(|sum| *sum *= factor);
                self.masses.as_flattened_mut()[slot] *= factor;
                *shift = nearest;
            }
        }
        *shift
    }

    fn raise_masses(&mut self, slots: u64) {
        let masses = self.masses.as_flattened_mut();
        set_bits(slots).for_each(|slot| {
            masses[slot % GROUP] = masses[slot % GROUP].max(self.sums[slot * self.sum_count])
        });
    }

    /// Of `slots`, those for which `node` matters, and those for which its proxy is accurate enough.
    ///
    /// Each row may be off by its weight's share of the tolerance, so the errors of all nodes add up
    /// to no more than that. Half goes by the whole mass, and half by the row's own similarity.
    #[inline(always)]
    fn judge<S: Simd>(
        &self,
        simd: S,
        group: &Group,
        node: Node,
        slots: u64,
        proxies: Option<&Proxies>,
    ) -> (u64, u64) {
        let Sweep { points, factors, profile, response, accuracy, .. } = *self.sweep;
        let (absolute, by_mass, by_similarity, moment) = match accuracy {
            Accuracy::Absolute { tolerance } => (tolerance, 0.0, 0.0, 0),
            Accuracy::Relative { tolerance, total_weight, moment } => {
                (0.0, tolerance / 2.0 / total_weight, tolerance / 2.0, moment)
            }
        };
        let nearest =
            group.box_distances::<S, false>(simd, Metric::Euclidean, points, node, factors);
        let farthest = if proxies.is_some() || moment > 0 {
            group.box_distances::<S, true>(simd, Metric::Euclidean, points, node, factors)
        } else {
            nearest
        };
        let mut half_widths = [0.0; 3];
        for (col, half_width) in half_widths.iter_mut().enumerate().take(if proxies.is_some() {
            factors.len()
        } else {
            0
        }) {
            let (low, high) = points.bounds(node, col);
            *half_width = (high - low) / 2.0 * factors[col];
        }
        let (mut needed, mut smooth) = (0, 0);
        for lane in (0..GROUP_LANES).filter(|lane| (slots >> (lane * LANES)) as u8 != 0) {
            let (nearest, farthest, shift) = (
                get(simd, &nearest[lane]),
                get(simd, &farthest[lane]),
                get(simd, &self.shifts[lane]),
            );
            let mut emphasis = all(simd, 1.0);
            for _ in 0..moment.div_ceil(2) {
                emphasis *= farthest.max(1.0);
            }
            let allowed = get(simd, &self.masses[lane]).mul_add(by_mass, absolute);
            // Sensitivity is not monotonic, but beyond one bandwidth it is at most five times this.
            let peak = profile.respond(simd, Response::Similarity, nearest, shift)
                * if response == Response::Similarity { 1.0 } else { 5.0 };
            needed |= (peak * emphasis).simd_gt(allowed).to_bitmask() << (lane * LANES);
            if let Some(proxies) = proxies {
                let allowed = profile
                    .respond(simd, Response::Similarity, farthest, shift)
                    .mul_add(by_similarity, allowed);
                let error = proxies.error(
                    simd,
                    profile,
                    &half_widths[..factors.len()],
                    [nearest, farthest],
                    shift,
                );
                smooth |= (error * emphasis).simd_le(allowed).to_bitmask() << (lane * LANES);
            }
        }
        (needed & slots, smooth & slots)
    }
}
