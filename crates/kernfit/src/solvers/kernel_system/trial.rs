//! Trying both approximations on a small part of the work, to see which suits the data.

use super::cells::{Cells, Members};
use super::local::probe;
use super::nystrom::Landmarks;
use super::observations::{Observations, SquaredError, random_subset};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::kernels::family::KernelFunction;

/// About how many sites both are scored on.
const SCORED_SITES: usize = 5000;

/// The sites that the Nyström trial is fitted on.
const FITTED_SITES: usize = 25_000;

/// Each method's out-of-sample RMSE, on the same sites.
#[derive(Debug, Clone, Copy)]
pub struct Trial {
    pub local: f64,
    pub nystrom: f64,
}

impl Trial {
    pub fn run(
        data: &Observations,
        (kernel, penalty): (&KernelFunction, f64),
        cells: &Cells,
        landmarks: &Landmarks,
        seed: u64,
        context: &Context,
    ) -> Result<Self> {
        let count = (SCORED_SITES * cells.members.len()).div_ceil(data.sites());
        let inhabited: Vec<&Members> = cells.members.iter().filter(|cell| cell.core > 0).collect();
        let listed = random_subset(inhabited.len(), count, seed);
        let listed: Vec<&Members> = listed.into_iter().map(|cell| inhabited[cell]).collect();
        let local = probe(data, &listed, kernel, penalty, context)?;

        let cores = listed.iter().flat_map(|cell| &cell.sites[cell.sites.len() - cell.core..]);
        let scored: Vec<usize> = cores.copied().collect();
        let (fitted, part) =
            (random_subset(data.sites(), FITTED_SITES, seed), data.select(&scored));
        let sums = landmarks.sums_of(&data.select(&fitted), context)?;
        let was_fitted = |site: usize| fitted.binary_search(&scored[site]).is_ok();
        let (residuals, leverage) =
            landmarks.finish(&sums, penalty, context)?.residuals(&part, was_fitted, context)?;
        // Estimating the coefficients adds the mean leverage to the squared error; all rows add less.
        let share = fitted.len() as f64 / data.sites() as f64;
        let gain = ((1.0 + leverage * share) / (1.0 + leverage)).sqrt();
        Ok(Self { local, nystrom: gain * SquaredError::rms([part.error(&residuals, 0)]) })
    }
}
