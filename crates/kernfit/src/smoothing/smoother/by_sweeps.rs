//! The route through the pairwise engine, which serves any query.

use super::{Smoothed, Smoother};
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::MatrixView;
use crate::engine::sweep::Sweep;
use crate::smoothing::local_fit::Outcome;
use crate::smoothing::local_sums::local_sums;
use crate::smoothing::weighted_points::WeightedPoints;

/// A tolerance at which skipped rows change nothing, even in the least term that the rule keeps.
pub const NEGLIGIBLE: f64 = 1e-24;

impl Smoother {
    /// Answers the `waiting` queries from approximate sums where those will do, and the rest exactly.
    pub(super) fn by_sweeps(
        &self,
        points: &WeightedPoints,
        queries: MatrixView<'_>,
        mut waiting: Vec<usize>,
        all: &mut Smoothed,
        context: &Context,
    ) -> Result<()> {
        // A polynomial magnifies the errors in its sums, seldom by more than this.
        let quick = self.tolerance / [1.0, 30.0, 150.0][self.terms.degree];
        for tolerance in [Some(quick), None].into_iter().skip(usize::from(quick < 1e-13)) {
            self.by_sweep(points, queries, &waiting, tolerance, all, context)?;
            waiting.retain(|&query| all.outcomes[query] == Outcome::Uncertain);
        }
        Ok(())
    }

    /// Answers the `waiting` queries from sums good to `tolerance`, or from exact ones.
    fn by_sweep(
        &self,
        points: &WeightedPoints,
        queries: MatrixView<'_>,
        waiting: &[usize],
        tolerance: Option<f64>,
        all: &mut Smoothed,
        context: &Context,
    ) -> Result<()> {
        let proxies =
            if tolerance.is_some() { points.proxies(waiting.len(), context)? } else { None };
        let skipping = tolerance.unwrap_or(if self.tolerance > 0.0 { NEGLIGIBLE } else { 0.0 });
        // In parts, so that the sums take little memory.
        for part in ranges(waiting.len(), ((1 << 22) / (self.terms.sum_count() + 1)).max(4096)) {
            let chosen = queries.select_rows(&waiting[part.clone()]);
            let sweep = Sweep {
                proxies,
                ..points.sweep(
                    chosen.view(),
                    &self.factors,
                    self.profile,
                    skipping,
                    self.terms.degree,
                )
            };
            let sums = local_sums(&sweep, &self.terms, context)?.sums;
            let solved = self.in_tasks(part.len(), all.report, context, |first, mut out| {
                (0..out.outcomes.len()).for_each(|i| {
                    out.solve(
                        i,
                        |j| chosen[(first + i, j)],
                        sums.row(first + i),
                        tolerance.unwrap_or(0.0),
                        None,
                    )
                });
            })?;
            all.fill(waiting[part].iter().copied(), &solved);
        }
        Ok(())
    }
}
