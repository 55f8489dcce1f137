//! Kernel regression at many queries, to a stated tolerance.
//!
//! Routes are tried from the quickest to the most exact. Each gives a query's sums with their error,
//! and the query moves on to the next unless the solved prediction is surely within the tolerance.

use super::gauss_grid::gather::Gatherer;
use super::gauss_grid::line::Tabulated;
use super::gauss_grid::plan::{ERROR_GROWTH, MOST_COLUMNS, Plan};
use super::gauss_grid::spread::GaussGrid;
use super::local_fit::{LocalFit, Outcome, Uncertainty};
use super::local_sums::local_sums;
use super::multipole::{self, Batch, Multipole};
use super::terms::Terms;
use super::weighted_points::{Extent, WeightedPoints};
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::lazy::get_or_build;
use crate::base::matrix::{Matrix, MatrixView};
use crate::engine::sweep::Sweep;
use crate::kernels::profile::{Profile, Response};
use crate::neighbors::index::NEAREST;
use crate::neighbors::samples::Samples;
use crate::neighbors::sites::Layout;
use crate::numeric::lanes::LANES;
use fearless_simd::{dispatch, prelude::*};
use std::sync::OnceLock;

/// A tolerance at which skipped rows change nothing, even in the least term that the rule keeps.
pub const NEGLIGIBLE: f64 = 1e-24;

/// The queries that one task solves.
const TASK: usize = 2048;

/// What to report of each query's polynomial.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Report {
    /// Its value, for each output.
    Values,
    /// Its slope along every column, for each output, in their own units.
    Slopes,
}

#[derive(Debug)]
pub struct Smoother {
    pub samples: Samples,
    /// One over each column's bandwidth.
    pub factors: Vec<f64>,
    pub profile: Profile,
    pub terms: Terms,
    /// The error allowed in a prediction, as a part of the target's range. At 0 nothing is approximated.
    pub tolerance: f64,
    extent: Extent,
    points: OnceLock<WeightedPoints>,
    grid: OnceLock<GaussGrid>,
    multipole: OnceLock<Option<Multipole>>,
}

/// A row and an outcome for each query.
pub struct Smoothed {
    pub values: Matrix,
    pub outcomes: Vec<Outcome>,
    report: Report,
}

impl Smoothed {
    pub fn with_outcome(&self, outcome: Outcome) -> Vec<usize> {
        // Most runs have none, and are passed over by vector code.
        let runs = self
            .outcomes
            .chunks(256)
            .enumerate()
            .filter(|(_, run)| run.iter().fold(false, |any, &found| any | (found == outcome)));
        runs.flat_map(|(index, run)| (256 * index..).zip(run))
            .filter(|(_, found)| **found == outcome)
            .map(|(query, _)| query)
            .collect()
    }

    /// Puts the answers of `part` in the places `queries`.
    fn fill(&mut self, queries: impl Iterator<Item = usize>, part: &Smoothed) {
        for (i, query) in queries.enumerate() {
            self.values.row_mut(query).copy_from_slice(part.values.row(i));
            self.outcomes[query] = part.outcomes[i];
        }
    }
}

impl Smoother {
    pub fn new(
        samples: Samples,
        factors: Vec<f64>,
        profile: Profile,
        terms: Terms,
        tolerance: f64,
    ) -> Self {
        let extent = Extent::of(&samples);
        Self {
            samples,
            factors,
            profile,
            terms,
            tolerance,
            extent,
            points: OnceLock::new(),
            grid: OnceLock::new(),
            multipole: OnceLock::new(),
        }
    }

    /// Which routes are taken depends on the rows and the queries alone, never on what is cached.
    pub fn smooth(
        &self,
        queries: MatrixView<'_>,
        report: Report,
        context: &Context,
    ) -> Result<Smoothed> {
        let grid = self.grid(queries, context)?;
        let mut all = match grid {
            Some(grid) => self.by_grid(grid, queries, report, context)?,
            None => self.blank(queries.rows(), report),
        };
        if let Some(grid) = grid {
            self.by_rows_nearby(grid, queries, &mut all, context)?;
        }
        self.by_multipole(queries, &mut all, context)?;
        let waiting = all.with_outcome(Outcome::Uncertain);
        if !waiting.is_empty() {
            self.by_sweeps(self.points(context)?, queries, waiting, &mut all, context)?;
        }
        let empty = all.with_outcome(Outcome::Empty);
        if report == Report::Values && !empty.is_empty() {
            let values = self.points(context)?.index.means(
                queries.select_rows(&empty).view(),
                NEAREST,
                context,
            )?;
            all.fill(
                empty.iter().copied(),
                &Smoothed { values, outcomes: vec![Outcome::Empty; empty.len()], report },
            );
        }
        Ok(all)
    }

    /// Each training row's weight in the prediction at `query`, and its similarity, summed directly.
    pub fn row_weights(&self, query: &[f64], context: &Context) -> Result<Vec<(f64, f64)>> {
        let (points, queries) =
            (self.points(context)?, MatrixView::from_column(query).transposed());
        let sums = local_sums(
            &points.sweep(queries, &self.factors, self.profile, 0.0, self.terms.degree),
            &self.terms,
            context,
        )?
        .sums;
        let (mut fit, mut sizes) = (LocalFit::new(&self.terms, 0.0), vec![0.0; query.len()]);
        self.extent.sizes(|j| query[j], &self.factors, &mut sizes);
        if fit.solve(sums.row(0), Uncertainty { relative: 0.0, sizes: &sizes, growth: None })
            == Outcome::Empty
        {
            let mut weights = vec![(0.0, 0.0); self.samples.rows()];
            points
                .index
                .row_weights(&self.samples, query, NEAREST, context)?
                .into_iter()
                .for_each(|found| weights[found.row].0 = found.weight);
            return Ok(weights);
        }
        let (shift, total) = (sums[(0, self.terms.sum_count())], self.extent.targets[0].weight);
        let difference =
            |row: usize, j: usize| (self.samples.x[(row, j)] - query[j]) * self.factors[j];
        let similarities = |shift: f64| {
            let mut lanes = vec![[0.0; LANES]; self.samples.rows().div_ceil(LANES)];
            for (row, squared) in (0..self.samples.rows()).zip(lanes.as_flattened_mut()) {
                *squared = (0..query.len())
                    .fold(0.0, |sum, j| difference(row, j).mul_add(difference(row, j), sum));
            }
            self.profile.apply(context.simd_level(), Response::Similarity, &mut lanes, shift);
            lanes.into_flattened()
        };
        let (shifted, plain, terms) =
            (similarities(shift), similarities(0.0), self.terms.factors().collect::<Vec<_>>());
        let weigh = |row: usize| {
            let term = |columns: &[Option<usize>; 2]| {
                columns.iter().flatten().map(|&j| difference(row, j)).product::<f64>()
            };
            let reach: f64 = terms
                .iter()
                .zip(&fit.influence)
                .map(|(columns, influence)| term(columns) * influence)
                .sum();
            (shifted[row] * self.samples.weight(row) / total * reach, plain[row])
        };
        Ok((0..self.samples.rows()).map(weigh).collect())
    }

    fn points(&self, context: &Context) -> Result<&WeightedPoints> {
        get_or_build(&self.points, || {
            WeightedPoints::new(&self.samples, &self.extent, &self.factors, Layout::Quick, context)
        })
    }

    fn blank(&self, queries: usize, report: Report) -> Smoothed {
        let width =
            self.terms.outputs * if report == Report::Slopes { self.factors.len() } else { 1 };
        Smoothed {
            values: Matrix::zeros(queries, width),
            outcomes: vec![Outcome::Uncertain; queries],
            report,
        }
    }

    /// The grid, if there can be one and it would take less work than sweeping.
    fn grid(&self, queries: MatrixView<'_>, context: &Context) -> Result<Option<&GaussGrid>> {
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

    fn by_grid(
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
    fn by_rows_nearby(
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

    /// Answers the uncertain queries, if they are many and the columns few, with finer sums for those left.
    fn by_multipole(
        &self,
        queries: MatrixView<'_>,
        all: &mut Smoothed,
        context: &Context,
    ) -> Result<()> {
        /// Rounding leaves no room for a finer tolerance.
        const FINEST: f64 = 2e-13;
        let mut waiting = all.with_outcome(Outcome::Uncertain);
        if self.factors.len() > multipole::MOST_COLUMNS
            || self.tolerance < FINEST
            || self.samples.rows().min(waiting.len()) < 256
        {
            return Ok(());
        }
        let Self { samples, extent, factors, profile, terms, .. } = self;
        let build = || Multipole::new(samples, extent, factors, *profile, terms, context);
        let Some(multipole) = get_or_build(&self.multipole, build)? else { return Ok(()) };
        let most = (waiting.len() / 64).max(256);
        // A polynomial magnifies the errors in its sums: a little for most queries, and far more in a tail.
        let usual = self.tolerance / f64::from(1 << self.terms.degree);
        for tolerance in [usual, usual / 100.0, 0.0].map(|tolerance| tolerance.max(FINEST)) {
            let batch = Batch::new(multipole, queries, waiting.into_iter(), tolerance, context)?;
            let parts = context.map_items(batch.cells(most)?, |cell| {
                let rows = batch.rows(&cell);
                let mut part = self.blank(rows.len(), all.report);
                let mut task =
                    self.task(all.report, part.values.as_mut_slice(), &mut part.outcomes);
                batch.answer(cell, &mut |i, sums, error| {
                    task.solve(
                        i,
                        |j| queries.get(rows[i] as usize, j),
                        sums,
                        error,
                        Some(&multipole.error_growth),
                    )
                })?;
                Ok((rows, part))
            })?;
            for (rows, part) in parts {
                all.fill(rows.iter().map(|&row| row as usize), &part);
            }
            waiting = all.with_outcome(Outcome::Uncertain);
        }
        Ok(())
    }

    /// The error in the sums that will do for most queries. A polynomial magnifies it, seldom by more than this.
    fn quick_tolerance(&self) -> f64 {
        self.tolerance / [1.0, 30.0, 150.0][self.terms.degree]
    }

    fn task<'a>(
        &'a self,
        report: Report,
        values: &'a mut [f64],
        outcomes: &'a mut [Outcome],
    ) -> Task<'a> {
        let (fit, sizes) =
            (LocalFit::new(&self.terms, self.tolerance), vec![0.0; self.factors.len()]);
        Task { smoother: self, report, fit, sizes, values, outcomes }
    }

    /// Answers the `waiting` queries from approximate sums where those will do, and the rest exactly.
    fn by_sweeps(
        &self,
        points: &WeightedPoints,
        queries: MatrixView<'_>,
        mut waiting: Vec<usize>,
        all: &mut Smoothed,
        context: &Context,
    ) -> Result<()> {
        let quick = self.quick_tolerance();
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

    /// Has `work(first, task)` answer `count` queries, a task at a time.
    fn in_tasks(
        &self,
        count: usize,
        report: Report,
        context: &Context,
        work: impl Fn(usize, Task<'_>) + Sync,
    ) -> Result<Smoothed> {
        let mut all = self.blank(count, report);
        let (width, size) =
            (all.values.cols(), (TASK * 16 / self.terms.sum_count()).clamp(1, TASK));
        let tasks = all
            .values
            .as_mut_slice()
            .chunks_mut(size * width)
            .zip(all.outcomes.chunks_mut(size))
            .enumerate()
            .collect();
        context.map_items(tasks, |(task, (values, outcomes))| {
            work(task * size, self.task(report, values, outcomes));
            Ok(())
        })?;
        Ok(all)
    }
}

/// Consecutive queries for one thread to solve.
struct Task<'a> {
    smoother: &'a Smoother,
    report: Report,
    fit: LocalFit<'a>,
    sizes: Vec<f64>,
    values: &'a mut [f64],
    outcomes: &'a mut [Outcome],
}

impl Task<'_> {
    #[inline(always)]
    fn solve(
        &mut self,
        i: usize,
        query: impl Fn(usize) -> f64,
        sums: &[f64],
        relative: f64,
        growth: Option<&[f64]>,
    ) {
        let Smoother { extent, factors, terms, .. } = self.smoother;
        if terms.degree > 0 {
            extent.sizes(query, factors, &mut self.sizes);
        }
        self.outcomes[i] =
            self.fit.solve(sums, Uncertainty { relative, sizes: &self.sizes, growth });
        for output in 0..if matches!(self.outcomes[i], Outcome::Fitted | Outcome::Lowered) {
            terms.outputs
        } else {
            0
        } {
            if self.report == Report::Values {
                self.values[i * terms.outputs + output] =
                    extent.unscaled(output, self.fit.prediction(output));
                continue;
            }
            let slopes = &mut self.values[(i * terms.outputs + output) * factors.len()..];
            for (&column, coefficient) in
                terms.columns.iter().zip(&self.fit.coefficients[output * terms.count() + 1..])
            {
                slopes[column] = coefficient * factors[column] * extent.targets[output].range();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sweeps would still give the right answers, but in quadratic time.
    #[test]
    fn awkward_columns_need_no_sweeps() {
        let mut rng = fastrand::Rng::with_seed(1);
        let cases: [(&[f64], f64); 4] =
            [(&[289.0, 0.1], 0.5), (&[1e7], 0.5), (&[100.0], 1e4), (&[0.2, 0.3], 0.5)];
        for (bandwidths, first) in cases {
            let mut x = Matrix::from_fn(3000, bandwidths.len(), |_, _| rng.f64());
            x[(0, 0)] = first;
            let samples =
                Samples { y: Matrix::from_fn(x.rows(), 1, |_, _| rng.f64()), x, weights: None };
            for (profile, degree) in [Profile::Gaussian, Profile::Laplace, Profile::Epanechnikov]
                .into_iter()
                .zip([2, 1, 2])
            {
                let (factors, terms) = (
                    bandwidths.iter().map(|width| 1.0 / width).collect(),
                    Terms::new((0..bandwidths.len()).collect(), degree, 1),
                );
                let smoother = Smoother::new(samples.clone(), factors, profile, terms, 1e-9);
                smoother
                    .smooth(samples.x.view().row_range(1..3000), Report::Values, &Context::new())
                    .unwrap();
                assert!(smoother.points.get().is_none(), "{profile:?} at {bandwidths:?}");
            }
        }
    }

    #[test]
    fn a_grid_too_long_to_count_is_refused() {
        let mut x = Matrix::from_fn(4_100_000, 1, |i, _| (i % 1000) as f64 / 1000.0);
        x[(5, 0)] = 1e6;
        let samples = Samples { y: x.clone(), x, weights: None };
        let smoother = Smoother::new(
            samples,
            vec![100.0],
            Profile::Gaussian,
            Terms::new(Vec::new(), 0, 1),
            1e-6,
        );
        let found =
            smoother.smooth(MatrixView::from_column(&[0.5; 2000]), Report::Values, &Context::new());
        assert!((found.unwrap().values[(0, 0)] - 0.5).abs() < 1.0);
    }
}
