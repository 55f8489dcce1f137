//! The route through the multipole method.

use super::{Smoothed, Smoother};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::lazy::get_or_build;
use crate::base::matrix::MatrixView;
use crate::smoothing::local_fit::Outcome;
use crate::smoothing::multipole::{self, Batch, Multipole};
use std::sync::{Mutex, PoisonError};

impl Smoother {
    /// Answers the uncertain queries, if they are many and the columns few, with finer sums for those left.
    /// Returns the method if it was used.
    pub(super) fn by_multipole(
        &self,
        queries: MatrixView<'_>,
        all: &mut Smoothed,
        context: &Context,
    ) -> Result<Option<&Multipole>> {
        /// Rounding leaves no room for a finer tolerance.
        const FINEST: f64 = 2e-13;
        let count = all.outcomes.iter().filter(|&&outcome| outcome == Outcome::Uncertain).count();
        // With a kernel of unbounded reach in three columns most pairs stay direct, which suits a device.
        let is_for_device = context.device().is_some() && !self.profile.is_compact();
        if self.factors.len() > multipole::MOST_COLUMNS - usize::from(is_for_device)
            || self.tolerance < FINEST
            || self.samples.rows().min(count) < 256
        {
            return Ok(None);
        }
        let Self { samples, extent, factors, profile, terms, .. } = self;
        let build = || Multipole::new(samples, extent, factors, *profile, terms, context);
        let Some(multipole) = get_or_build(&self.multipole, build)? else { return Ok(None) };
        let report = all.report;
        let most = (count / 64).max(256);
        // A polynomial magnifies the errors in its sums: a little for most queries, and far more in a tail.
        let usual = self.tolerance / f64::from(1 << self.terms.degree);
        for tolerance in [usual, usual / 100.0, 0.0].map(|tolerance| tolerance.max(FINEST)) {
            let waiting =
                (0..queries.rows()).filter(|&query| all.outcomes[query] == Outcome::Uncertain);
            let batch = Batch::new(multipole, queries, waiting, tolerance, context)?;
            let answers = Mutex::new(&mut *all);
            context.map_items(batch.cells(most)?, |cell| {
                let rows = batch.rows(&cell);
                let mut part = self.blank(rows.len(), report);
                let mut task = self.task(report, part.values.as_mut_slice(), &mut part.outcomes);
                batch.answer(cell, &mut |i, sums, error| {
                    task.solve(
                        i,
                        |j| queries.get(rows[i] as usize, j),
                        sums,
                        error,
                        Some(&multipole.error_growth),
                    )
                })?;
                let mut answers = answers.lock().unwrap_or_else(PoisonError::into_inner);
                answers.fill(rows.iter().map(|&row| row as usize), &part);
                Ok(())
            })?;
        }
        Ok(Some(multipole))
    }
}
