//! The route through the Gaussian grid.

use super::answers::Task;
use super::{Report, Smoothed, Smoother};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::lazy::get_or_build;
use crate::base::matrix::MatrixView;
use crate::kernels::profile::Profile;
use crate::neighbors::sites::Layout;
use crate::smoothing::gauss_grid::gather::Gatherer;
use crate::smoothing::gauss_grid::line::Tabulated;
use crate::smoothing::gauss_grid::plan::{ERROR_GROWTH, MOST_COLUMNS, Plan};
use crate::smoothing::gauss_grid::spread::GaussGrid;
use crate::smoothing::local_fit::Outcome;
use crate::smoothing::weighted_points::WeightedPoints;
use fearless_simd::{dispatch, prelude::*};

impl Smoother {
    /// The grid, if there can be one and it would take less work than sweeping.
    pub(super) fn grid(
        &self,
        queries: MatrixView<'_>,
        context: &Context,
    ) -> Result<Option<&GaussGrid>> {
        let (rows, count) = (self.samples.rows() as f64, queries.rows() as f64);
        if self.profile != Profile::Gaussian
            || self.factors.len() > MOST_COLUMNS
            || rows.min(count) < 512.0
        {
            return Ok(None);
        }
        let Some(plan) = Plan::new(
            &self.samples,
            &self.extent,
            &self.factors,
            self.terms.degree,
            self.tolerance,
        ) else {
            return Ok(None);
        };
        // In vector operations, of which a pair takes about three, and sorting a row or a query 300.
        let by_degree = 1.0 + 1.5 * self.terms.degree as f64;
        let by_sweep = 300.0 * (rows + count)
            + count * (512.0 + rows * self.share_in_reach(queries)) * 3.0 * by_degree;
        if (rows + count * by_degree) * plan.work_a_row() > by_sweep {
            return Ok(None);
        }
        get_or_build(&self.grid, || GaussGrid::new(plan, &self.samples, &self.extent, context))
            .map(Some)
    }

    /// An estimate of the share of all pairs that a sweep could not skip.
    fn share_in_reach(&self, queries: MatrixView<'_>) -> f64 {
        const PAIRS: usize = 4096;
        let mut rng = fastrand::Rng::with_seed(0);
        let mut is_near = || {
            let (row, query) =
                (self.samples.x.row(rng.usize(..self.samples.rows())), rng.usize(..queries.rows()));
            row.iter()
                .zip(&self.factors)
                .enumerate()
                .map(|(j, (value, factor))| ((value - queries.get(query, j)) * factor).powi(2))
                .sum::<f64>()
                < 64.0
        };
        (0..PAIRS).filter(|_| is_near()).count() as f64 / PAIRS as f64
    }

    pub(super) fn by_grid(
        &self,
        grid: &GaussGrid,
        queries: MatrixView<'_>,
        report: Report,
        context: &Context,
    ) -> Result<Smoothed> {
        let order = grid.order_for(queries);
        let table = Tabulated::new(grid, &self.terms, queries, context)?;
        let ordered = self.in_tasks(queries.rows(), report, context, |first, mut out| {
            let rows = (first..).map(|i| order.as_ref().map_or(i, |order| order[i] as usize));
            dispatch!(context.simd_level(), simd => self.gather(simd, grid, table.as_ref(), queries, rows, &mut out));
        })?;
        let Some(order) = order else { return Ok(ordered) };
        let mut all = self.blank(queries.rows(), report);
        all.fill(order.iter().map(|&query| query as usize), &ordered);
        Ok(all)
    }

    #[inline(always)]
    fn gather<S: Simd>(
        &self,
        simd: S,
        grid: &GaussGrid,
        table: Option<&Tabulated>,
        queries: MatrixView<'_>,
        rows: impl Iterator<Item = usize>,
        out: &mut Task<'_>,
    ) {
        let mut gatherer = Gatherer::new(grid, &self.terms);
        for (i, row) in (0..out.outcomes.len()).zip(rows) {
            let mut found = None;
            if let Some(table) = table {
                found = table.sums(simd, queries.get(row, 0), &mut gatherer.sums);
            }
            if found.is_none() {
                found = gatherer.gather(simd, queries, row);
            }
            if let Some(relative) = found {
                out.solve(
                    i,
                    |j| queries.get(row, j),
                    &gatherer.sums,
                    relative,
                    Some(&[ERROR_GROWTH; MOST_COLUMNS]),
                );
            }
        }
    }

    /// Answers the few queries that the grid left, from an index of only the rows around them.
    /// Indexing all the rows would take longer than the grid did.
    pub(super) fn by_rows_nearby(
        &self,
        grid: &GaussGrid,
        queries: MatrixView<'_>,
        all: &mut Smoothed,
        context: &Context,
    ) -> Result<()> {
        /// Rows this much farther than the nearest, in squared bandwidths, have under 1e-38 of its similarity.
        const FARTHER: f64 = 175.0;
        let mut reaches = None;
        loop {
            let waiting = all.with_outcome(Outcome::Uncertain);
            if waiting.is_empty() || waiting.len() > queries.rows() / 4 {
                return Ok(());
            }
            let left = queries.select_rows(&waiting);
            let second_try = reaches.is_some();
            let reach: Vec<f64> = reaches.take().unwrap_or_else(|| vec![20.0; waiting.len()]);
            let rows = grid.rows_around(&self.samples.x, &left, &reach, context)?;
            if rows.len() > self.samples.rows() / 2 {
                return Ok(());
            }
            let points = WeightedPoints::new(
                &self.samples.select(&rows),
                &self.extent,
                &self.factors,
                Layout::Quick,
                context,
            )?;
            let nearest = points.index.nearest_rows(left.view(), 1, context)?;
            let needed = |i: usize| nearest[(i, 0)].hypot(FARTHER.sqrt());
            let (covered, short): (Vec<usize>, Vec<usize>) =
                (0..waiting.len()).partition(|&i| needed(i) <= reach[i]);
            self.by_sweeps(
                &points,
                queries,
                covered.iter().map(|&i| waiting[i]).collect(),
                all,
                context,
            )?;
            if second_try {
                return Ok(());
            }
            // The truly nearest rows are no farther than those found, so these reaches will do.
            reaches = Some(short.into_iter().map(|i| 1.01 * needed(i)).collect());
        }
    }
}
