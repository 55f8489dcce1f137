//! Searching with a device, which lists a few candidates for each query. Their exact distances are then
//! taken as in any other search, so the same points are found, ties included.

use super::search::Search;
use super::shortlist::Shortlist;
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::engine::backend::{Backend, Screened, Screening};
use crate::engine::crowds::{Crowding, Reach};
use crate::engine::panels::{BLOCK, LEAF};
use fearless_simd::dispatch;

/// The most candidates that a query may have at a time.
const MOST_ROOM: usize = 2048;

/// The largest k that a device takes. Beyond it the work is in selecting, which suits the processor.
pub const MOST_NEIGHBORS: usize = MOST_ROOM / 4;

impl Search<'_> {
    /// Each query's candidates. A query has none listed if it has thousands of ties, or lies so far
    /// away that its distances overflow.
    pub(super) fn screen_on(
        &self,
        device: &dyn Backend,
        context: &Context,
    ) -> Result<Vec<Screened>> {
        let Self { space, queries, k, .. } = *self;
        let (factors, metric, count) = (space.factors, space.metric, queries.rows());
        context.check_memory(count as f64 * (64.0 + 4.0 * k as f64), "listing the neighbours")?;
        let crowding = Crowding { queries, factors, metric, size: Screening::CROWD };
        let mut bounds = self.bounds_at_home(context)?;
        let mut waiting: Vec<u32> =
            (0..count as u32).filter(|&query| bounds[query as usize] < f64::MAX).collect();
        let mut found = vec![Screened::Skipped; count];
        // Those that outgrow the usual room try again with more, and with the bounds that they reached.
        for room in [(8 * k).clamp(256, MOST_ROOM), MOST_ROOM] {
            if waiting.is_empty() {
                break;
            }
            let crowds = &crowding.deal(waiting, Reach::Within(space.points, &bounds), context)?;
            let points = space.points.coordinates().packed();
            let job =
                Screening { points, factors, metric, k, room, queries, bounds: &bounds, crowds };
            waiting = Vec::new();
            for (query, screened) in device.screen(&job, context)?.into_iter().enumerate() {
                match screened {
                    Screened::Points(_) => found[query] = screened,
                    Screened::Within(bound) => {
                        bounds[query] = bounds[query].min(bound);
                        waiting.push(query as u32);
                    }
                    Screened::Skipped => {}
                }
            }
        }
        Ok(found)
    }

    /// Each query's bound from the leaves around its own.
    fn bounds_at_home(&self, context: &Context) -> Result<Vec<f64>> {
        let Self { space, queries, k, .. } = *self;
        let all = space.points.node_count(0);
        // In many columns a tighter bound costs more and rules out less.
        let rows = (4096 / queries.cols()).clamp(LEAF, BLOCK).max(2 * k);
        let leaves = rows.div_ceil(LEAF).next_power_of_two();
        let parts = context.map_items(ranges(queries.rows(), 256).collect(), |rows| {
            let (mut query, mut shortlist) = (vec![0.0; queries.cols()], Shortlist::new(k));
            let bound = |row: usize| {
                queries.copy_row_into(row, &mut query);
                let home = space.points.home_leaf(&query).index;
                let first = (home / leaves * leaves).min(all.saturating_sub(leaves));
                shortlist.clear();
                dispatch!(context.simd_level(), simd => {
                    for leaf in first..all.min(first + leaves) {
                        space.scan_leaf(simd, leaf, &query, &mut shortlist);
                    }
                });
                shortlist.close();
                shortlist.bound()
            };
            Ok(rows.map(bound).collect::<Vec<_>>())
        })?;
        Ok(parts.concat())
    }
}
