//! The route through the multipole method.

use super::{Smoothed, Smoother};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::lazy::get_or_build;
use crate::base::matrix::MatrixView;
use crate::smoothing::local_fit::Outcome;
use crate::smoothing::multipole::{self, Batch, Multipole};

impl Smoother {
    /// Answers the uncertain queries, if they are many and the columns few, with finer sums for those left.
    pub(super) fn by_multipole(
        &self,
        queries: MatrixView<'_>,
        all: &mut Smoothed,
        context: &Context,
    ) -> Result<()> {
        /// Rounding leaves no room for a finer tolerance.
        const FINEST: f64 = 2e-13;
        let mut waiting = all.with_outcome(Outcome::Uncertain);
        // With a kernel of unbounded reach in three columns most pairs stay direct, which suits a device.
        let is_for_device = context.device().is_some() && !self.profile.is_compact();
        if self.factors.len() > multipole::MOST_COLUMNS - usize::from(is_for_device)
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
}
