//! Turning queries' sums into their answers.

use super::{Report, Smoother};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::smoothing::local_fit::{LocalFit, Outcome, Uncertainty};

/// The queries that one task solves.
const TASK: usize = 2048;

/// A row and an outcome for each query.
pub struct Smoothed {
    pub values: Matrix,
    pub outcomes: Vec<Outcome>,
    pub(super) report: Report,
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
    pub(super) fn fill(&mut self, queries: impl Iterator<Item = usize>, part: &Smoothed) {
        for (i, query) in queries.enumerate() {
            self.values.row_mut(query).copy_from_slice(part.values.row(i));
            self.outcomes[query] = part.outcomes[i];
        }
    }
}

impl Smoother {
    pub(super) fn blank(&self, queries: usize, report: Report) -> Smoothed {
        let width =
            self.terms.outputs * if report == Report::Slopes { self.factors.len() } else { 1 };
        Smoothed {
            values: Matrix::zeros(queries, width),
            outcomes: vec![Outcome::Uncertain; queries],
            report,
        }
    }

    pub(super) fn task<'a>(
        &'a self,
        report: Report,
        values: &'a mut [f64],
        outcomes: &'a mut [Outcome],
    ) -> Task<'a> {
        let (fit, sizes) =
            (LocalFit::new(&self.terms, self.tolerance), vec![0.0; self.factors.len()]);
        Task { smoother: self, report, fit, sizes, values, outcomes }
    }

    /// Has `work(first, task)` answer `count` queries, a task at a time.
    pub(super) fn in_tasks(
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
pub(super) struct Task<'a> {
    smoother: &'a Smoother,
    report: Report,
    fit: LocalFit<'a>,
    sizes: Vec<f64>,
    values: &'a mut [f64],
    pub outcomes: &'a mut [Outcome],
}

impl Task<'_> {
    #[inline(always)]
    pub(super) fn solve(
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
