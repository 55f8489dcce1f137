//! Finding each query's nearest sites, by whichever method suits the data.

use super::offload::MOST_NEIGHBORS;
use super::screening::{Screen, Screener};
use super::shortlist::{Neighbor, Shortlist};
use super::tree::{Space, Visits};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::lazy::get_or_build;
use crate::base::matrix::{Matrix, MatrixView};
use crate::engine::backend::Screened;
use crate::engine::groups::{GROUP, Group, Groups};
use crate::engine::points::BLOCK_LEVEL;
use fearless_simd::dispatch;
use std::sync::OnceLock;

/// The queries that are tried on the tree to see how well it prunes.
const PROBES: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Tree,
    Screening,
    /// On the context's device; the tree takes the queries for which that lists no candidates.
    Device,
}

/// A search for the `k` nearest points.
#[derive(Debug, Clone, Copy)]
pub struct Search<'a> {
    pub space: Space<'a>,
    /// Where the single-precision points for this space are kept, once a search has wanted them.
    pub screen: &'a OnceLock<Screen>,
    pub queries: MatrixView<'a>,
    pub k: usize,
}

impl Search<'_> {
    /// A row of `width` numbers for each query, which `answer(state, query, neighbors, out)` writes from
    /// its `k` nearest points and any tied with them, nearest first. There are fewer only if there are
    /// no more points within a distance whose square is finite. Each run of queries has its own state, and
    /// these are returned too.
    pub fn answer<T: Default + Send>(
        &self,
        width: usize,
        context: &Context,
        answer: impl Fn(&mut T, usize, &[Neighbor], &mut [f64]) + Sync,
    ) -> Result<(Matrix, Vec<T>)> {
        self.answer_by(self.choose_method(context), width, context, answer)
    }

    pub fn answer_by<T: Default + Send>(
        &self,
        method: Method,
        width: usize,
        context: &Context,
        answer: impl Fn(&mut T, usize, &[Neighbor], &mut [f64]) + Sync,
    ) -> Result<(Matrix, Vec<T>)> {
        let Space { points, factors, .. } = self.space;
        let screen = (method == Method::Screening)
            .then(|| get_or_build(self.screen, || Screen::new(self.space, context)))
            .transpose()?;
        let listed = match context.device().filter(|_| method == Method::Device) {
            Some(device) => self.screen_on(device, context)?,
            None => Vec::new(),
        };
        let start = || {
            (
                screen.map(|screen| Screener::new(self.space, screen, self.k, context)),
                Shortlist::new(self.k),
                T::default(),
            )
        };
        let answer_group = |(screener, shortlist, state): &mut (Option<Screener>, Shortlist, T),
                            group: &Group,
                            out: &mut [f64]| {
            screener.iter_mut().for_each(|screener| screener.search(group));
            for (slot, out) in out.chunks_exact_mut(width).enumerate() {
                let shortlist = match (&mut *screener, listed.get(group.queries[slot])) {
                    (Some(screener), _) => &mut screener.shortlists[slot],
                    (None, Some(Screened::Points(points))) => {
                        let unmeasured = |&point| Neighbor { distance: 0.0, point };
                        shortlist.candidates.clear();
                        shortlist.candidates.extend(points.iter().map(unmeasured));
                        let level = context.simd_level();
                        self.space.measure(level, group.query(slot), &mut shortlist.candidates);
                        &mut *shortlist
                    }
                    (None, _) => {
                        self.walk(group.query(slot), shortlist, &mut Visits::default(), context)
                    }
                };
                answer(state, group.queries[slot], shortlist.nearest(), out);
            }
        };
        Groups { queries: self.queries, points, factors, width }.answer(
            context,
            start,
            answer_group,
            |worker| worker.2,
        )
    }

    fn walk<'s>(
        &self,
        query: &[f64],
        shortlist: &'s mut Shortlist,
        visits: &mut Visits,
        context: &Context,
    ) -> &'s mut Shortlist {
        shortlist.clear();
        dispatch!(context.simd_level(), simd => self.space.walk(simd, query, shortlist, visits));
        shortlist.close();
        shortlist
    }

    /// The blocks and leaves that the tree visits for a typical query.
    pub fn probe(&self, context: &Context) -> (f64, f64) {
        let (mut shortlist, mut visits) = (Shortlist::new(self.k), Visits::default());
        let mut query = vec![0.0; self.queries.cols()];
        for probe in 0..PROBES {
            self.queries
                .copy_row_into((2 * probe + 1) * self.queries.rows() / (2 * PROBES), &mut query);
            self.walk(&query, &mut shortlist, &mut visits, context);
        }
        (visits.blocks as f64 / PROBES as f64, visits.leaves as f64 / PROBES as f64)
    }

    /// Screening a block costs about as much as scanning one or two of its eight leaves, but only if
    /// many queries of a group want the same block, and if there are queries enough to repay packing.
    fn choose_method(&self, context: &Context) -> Method {
        if context.device().is_some() && self.k <= MOST_NEIGHBORS {
            return Method::Device;
        }
        let all_blocks = self.space.points.node_count(BLOCK_LEVEL) as f64;
        if self.queries.rows() < GROUP || all_blocks < 4.0 || self.queries.cols() < 4 {
            return Method::Tree;
        }
        let (blocks, leaves) = self.probe(context);
        let queries_a_block = self.queries.rows() as f64 * blocks / all_blocks;
        let gain = (leaves - self.k as f64 / 4.0) / blocks.max(1.0);
        if blocks >= (0.6 * all_blocks).min(16.0) && queries_a_block >= 32.0 && gain >= 1.5 {
            Method::Screening
        } else {
            Method::Tree
        }
    }
}
