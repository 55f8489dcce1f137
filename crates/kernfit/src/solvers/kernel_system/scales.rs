//! Learning bandwidths, penalty and amplitude by marginal [likelihood](super::likelihood).
//!
//! A small sample gives a start, and damped Newton steps on as many rows as the budget allows finish
//! the search. Newton's steps do not shrink where the likelihood is flat, so a column that the sample
//! wrote off comes back quickly, and five to ten steps do where L-BFGS needs thirty or more.

use super::climb::Climb;
use super::likelihood::informative_targets;
use super::observations::{Observations, random_subset};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::engine::order::Order;
use crate::kernels::family::KernelFunction;
use std::borrow::Cow;
use std::ops::Range;

/// The work that a model spends on its scales: all the rows up to about 2,000.
pub const USUAL_WORK: f64 = 6.5e10;

/// The steps that a search is expected to take.
const EXPECTED_STEPS: f64 = 8.0;

/// The sites in the sample that gives the start, and at most in each of several parts.
const START_SITES: usize = 400;
const PART_SITES: usize = 800;

/// The range of the penalty, in [unit penalties](Observations::unit_penalty).
pub const LEAST_PENALTY: f64 = 1e-9;
pub const GREATEST_PENALTY: f64 = 1e5;

/// How far a bandwidth may go from that of the reference kernel, as a factor either way.
pub const BANDWIDTH_RANGE: f64 = 1e4;

/// What is known of the two variances, in the units of the first target. The penalty is their ratio.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Known {
    Nothing,
    Penalty(f64),
    Amplitude(f64),
    Noise(f64),
    Both { amplitude: f64, noise: f64 },
}

#[derive(Debug, Clone)]
pub struct Estimate {
    pub kernel: KernelFunction,
    pub penalty: f64,
    /// The variance of the signal, in the units of the first target.
    pub amplitude: f64,
    /// Of the rows that the search ended on. A constant target has none.
    pub log_likelihood: Option<f64>,
}

/// Some of the sites, in sets that are treated as independent.
pub struct Parts<'a>(pub Vec<Cow<'a, Observations>>);

impl<'a> Parts<'a> {
    pub fn whole(data: &'a Observations) -> Self {
        Self(vec![Cow::Borrowed(data)])
    }

    /// As much of `data` as can be factored and inverted in `work` operations. If that is not all, it is
    /// a random sample, which shows the broad shape of the target, and some neighbourhoods under
    /// `kernel`, which show it as closely as the final fit will see it.
    pub fn within(
        work: f64,
        data: &'a Observations,
        kernel: &KernelFunction,
        seed: u64,
        context: &Context,
    ) -> Result<Self> {
        let sites = data.sites();
        if sites <= START_SITES || step_work(data, sites) <= work {
            return Ok(Self::whole(data));
        }
        let size = ((work / 4.0).cbrt() as usize).clamp(START_SITES / 2, PART_SITES);
        let size = sites.div_ceil(sites.div_ceil(size));
        let mut parts = vec![Cow::Owned(data.sample(size, seed))];
        if kernel.profile().is_some() {
            let all = (0..sites as u32).collect();
            let order = Order::spatial(data.x.view(), all, &kernel.factors(), size, context)?;
            let leaves: Vec<&[u32]> = order.rows.chunks(size).collect();
            let count = ((work / step_work(data, size)) as usize).saturating_sub(1).max(1);
            for leaf in random_subset(leaves.len(), count, seed) {
                let mut members: Vec<usize> = leaves[leaf].iter().map(|&i| i as usize).collect();
                members.sort_unstable();
                parts.push(Cow::Owned(data.select(&members)));
            }
        }
        Ok(Self(parts))
    }

    pub fn is_whole(&self) -> bool {
        matches!(self.0[..], [Cow::Borrowed(_)])
    }

    /// Runs `task` on each part: side by side, or with all threads if there is one.
    pub fn map<'s, T: Send>(
        &'s self,
        context: &Context,
        task: impl Fn(usize, &'s Observations, &Context) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let alone = self.0.len() == 1 && self.0[0].sites() > START_SITES;
        let inner = if alone { context.clone() } else { context.single_threaded() };
        context.map(self.0.len(), |part| task(part, &self.0[part], &inner))
    }
}

/// The operations in one step on `sites` sites.
pub(super) fn step_work(data: &Observations, sites: usize) -> f64 {
    let products = 6 * data.x.cols() * (1 + informative_targets(data).len());
    (sites as f64).powi(2) * (sites + products) as f64
}

/// A search for the most likely scales.
#[derive(Debug, Clone, Copy)]
pub struct ScaleSearch<'a> {
    /// The kernel whose bandwidths are natural for the columns: multiples of their deviations.
    pub reference: &'a KernelFunction,
    /// The columns that share each bandwidth to be learned. With none, the kernel is kept as it is.
    pub groups: &'a [Range<usize>],
    pub known: Known,
    /// The budget, in floating-point operations.
    pub work: f64,
    pub seed: u64,
}

impl ScaleSearch<'_> {
    /// Searches from `warm`, an estimate for a like problem, of which only the bandwidths and the penalty
    /// are read; or else from nothing. Also gives the rows that the search ended on.
    pub fn run<'d>(
        &self,
        data: &'d Observations,
        warm: Option<&Estimate>,
        context: &Context,
    ) -> Result<(Estimate, Parts<'d>)> {
        let mut climb = Climb::new(*self, data, context);
        let mut point = warm.map_or_else(|| climb.cold_start(), |warm| climb.point_of(warm));
        if informative_targets(data).is_empty() {
            let parts = Parts::within(0.0, data, self.reference, self.seed, context)?;
            return Ok((climb.estimate(&point, None), parts));
        }
        if warm.is_none() && data.sites() > START_SITES * 3 / 2 {
            let sample = data.sample(START_SITES, self.seed);
            point = climb.best_width(&Parts::whole(&sample), point)?;
            point = climb.descend(&Parts::whole(&sample), point, 0.3)?.0;
        }
        let guide = climb.kernel(&point);
        let parts = Parts::within(self.work / EXPECTED_STEPS, data, &guide, self.seed, context)?;
        // Few columns may hold detail too fine for the sample to have shown.
        if warm.is_none() && (data.sites() <= START_SITES * 3 / 2 || climb.groups() <= 2) {
            point = climb.best_width(&parts, point)?;
        }
        Ok((climb.finish(&parts, point)?, parts))
    }

    /// Searches from `warm` on the given parts of `data`, so that its likelihood can be compared with
    /// those of other searches on them.
    pub fn run_on(
        &self,
        data: &Observations,
        parts: &Parts<'_>,
        warm: &Estimate,
        context: &Context,
    ) -> Result<Estimate> {
        let mut climb = Climb::new(*self, data, context);
        let point = climb.point_of(warm);
        if informative_targets(data).is_empty() {
            Ok(climb.estimate(&point, None))
        } else {
            climb.finish(parts, point)
        }
    }
}
