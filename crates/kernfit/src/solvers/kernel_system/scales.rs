//! Learning bandwidths, penalty and amplitude by marginal [likelihood](super::likelihood).
//!
//! A small sample gives a start, and damped Newton steps on as many rows as the budget allows finish
//! the search. Newton's steps do not shrink where the likelihood is flat, so a column that the sample
//! wrote off comes back quickly, and five to ten steps do where L-BFGS needs thirty or more.

use super::likelihood::{Evidence, Factored, informative_targets};
use super::observations::{Observations, random_subset};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::engine::order::Order;
use crate::kernels::family::KernelFunction;
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};
use std::borrow::Cow;
use std::ops::Range;

/// The work that a model spends on its scales: all the rows up to about 2,000.
pub const USUAL_WORK: f64 = 6.5e10;

/// The steps that a search is expected to take, and the most that it may.
const EXPECTED_STEPS: f64 = 8.0;
const MOST_STEPS: usize = 40;

/// The sites in the sample that gives the start, and at most in each of several parts.
const START_SITES: usize = 400;
const PART_SITES: usize = 800;

/// With more groups of columns than this, one multiple of their bandwidths is learned.
const MOST_GROUPS: usize = 256;

/// The range of the penalty, in [unit penalties](Observations::unit_penalty).
pub const LEAST_PENALTY: f64 = 1e-9;
pub const GREATEST_PENALTY: f64 = 1e5;

/// How far a bandwidth may go from that of the reference kernel, as a factor either way.
pub const BANDWIDTH_RANGE: f64 = 1e4;

/// The longest step in any logarithm.
const LONGEST_STEP: f64 = 1.5;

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
    /// The floating-point operations that were spent.
    pub work: f64,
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
fn step_work(data: &Observations, sites: usize) -> f64 {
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

/// The state of a search. A point is the logarithm of each group's multiple of its reference bandwidth,
/// then that of the penalty in unit penalties.
struct Climb<'a> {
    search: ScaleSearch<'a>,
    /// The search's groups, or one of all the columns if they are too many.
    groups: Vec<Range<usize>>,
    context: &'a Context,
    unit_penalty: f64,
    /// The variance of the first target, in which the likelihood measures amplitudes.
    unit_variance: f64,
    work: f64,
    /// No step is begun once the work has passed this.
    last_work: f64,
}

/// The loss near a point.
struct Local {
    gradient: Col<f64>,
    curvature: Mat<f64>,
}

impl<'a> Climb<'a> {
    fn new(search: ScaleSearch<'a>, data: &Observations, context: &'a Context) -> Self {
        let (deviation, mean) = (data.targets.deviations[0], data.targets.means[0]);
        // A constant target is known to its last digit, but a variance must be positive.
        let size = if deviation > 0.0 { deviation } else { (1e-16 * mean.abs()).max(1e-100) };
        let unit_penalty = data.unit_penalty(search.reference);
        let groups = match search.groups {
            groups if groups.len() > MOST_GROUPS => std::iter::once(0..data.x.cols()).collect(),
            groups => groups.to_vec(),
        };
        Self {
            search,
            groups,
            context,
            unit_penalty,
            unit_variance: size * size,
            work: 0.0,
            last_work: f64::MAX,
        }
    }

    fn groups(&self) -> usize {
        self.groups.len()
    }

    fn cold_start(&self) -> Col<f64> {
        Col::from_fn(self.groups() + 1, |i| if i < self.groups() { 0.0 } else { 0.1f64.ln() })
    }

    fn point_of(&self, estimate: &Estimate) -> Col<f64> {
        self.clamped(&Col::from_fn(self.groups() + 1, |i| match self.groups.get(i) {
            Some(group) => {
                let multiple = estimate.kernel.spreads[group.start]
                    / self.search.reference.spreads[group.start];
                if multiple.is_nan() { 0.0 } else { multiple.ln() }
            }
            None => (estimate.penalty / self.unit_penalty).ln(),
        }))
    }

    fn bounds(&self, variable: usize) -> (f64, f64) {
        if variable < self.groups() {
            (-BANDWIDTH_RANGE.ln(), BANDWIDTH_RANGE.ln())
        } else {
            (LEAST_PENALTY.ln(), GREATEST_PENALTY.ln())
        }
    }

    fn clamped(&self, point: &Col<f64>) -> Col<f64> {
        Col::from_fn(point.nrows(), |i| point[i].clamp(self.bounds(i).0, self.bounds(i).1))
    }

    fn kernel(&self, point: &Col<f64>) -> KernelFunction {
        let mut kernel = self.search.reference.clone();
        for (group, log) in self.groups.iter().zip(point.iter()) {
            kernel.spreads[group.clone()].iter_mut().for_each(|spread| *spread *= log.exp());
        }
        kernel
    }

    fn fixed_penalty(&self) -> Option<f64> {
        let least = LEAST_PENALTY * self.unit_penalty;
        match self.search.known {
            // No likelihood can be taken at a penalty that rounding swamps.
            Known::Penalty(penalty) => Some(penalty.max(1e-3 * least)),
            Known::Both { amplitude, noise } => Some((noise / amplitude).max(1e-3 * least)),
            Known::Nothing | Known::Amplitude(_) | Known::Noise(_) => None,
        }
    }

    fn penalty(&self, point: &Col<f64>) -> f64 {
        self.fixed_penalty().unwrap_or(self.unit_penalty * point[self.groups()].exp())
    }

    /// In [`unit_variance`](Self::unit_variance)s. A free amplitude has its most likely value.
    fn amplitude(&self, point: &Col<f64>, evidence: Option<&Evidence>) -> f64 {
        match self.search.known {
            Known::Amplitude(amplitude) | Known::Both { amplitude, .. } => {
                amplitude / self.unit_variance
            }
            Known::Noise(noise) => noise / self.penalty(point) / self.unit_variance,
            Known::Nothing | Known::Penalty(_) => {
                evidence.map_or(1.0, |evidence| (evidence.misfit / evidence.count).max(1e-100))
            }
        }
    }

    fn estimate(&self, point: &Col<f64>, evidence: Option<&Evidence>) -> Estimate {
        let amplitude = self.amplitude(point, evidence);
        let loss = |evidence: &Evidence| {
            evidence.loss(amplitude) + 0.5 * evidence.count * self.unit_variance.ln()
        };
        Estimate {
            kernel: self.kernel(point),
            penalty: self.penalty(point),
            amplitude: amplitude * self.unit_variance,
            log_likelihood: evidence
                .map(|evidence| -loss(evidence))
                .filter(|value| value.is_finite()),
            work: self.work,
        }
    }

    /// The precision of a prior that draws the log bandwidths to their mean. It keeps a few rows from
    /// fitting many bandwidths to their noise, and fades as rows come to outnumber them.
    fn shrinkage(&self, evidence: &Evidence) -> f64 {
        let strength: f64 = 1.0;
        let per: f64 = 20.0;
        strength * (per * self.groups() as f64 / evidence.count).min(1.0).powi(2)
    }

    /// Each log bandwidth less their mean, and 0 for the penalty.
    fn spread(&self, point: &Col<f64>) -> Col<f64> {
        let mean = point.iter().take(self.groups()).sum::<f64>() / self.groups().max(1) as f64;
        Col::from_fn(point.nrows(), |i| if i < self.groups() { point[i] - mean } else { 0.0 })
    }

    fn loss(&self, point: &Col<f64>, evidence: &Evidence) -> f64 {
        evidence.loss(self.amplitude(point, Some(evidence)))
            + 0.5 * self.shrinkage(evidence) * self.spread(point).squared_norm_l2()
    }

    fn factor<'p>(
        &mut self,
        parts: &'p Parts<'_>,
        point: &Col<f64>,
    ) -> Result<(Vec<Factored<'p>>, Evidence)> {
        let (kernel, penalty) = (self.kernel(point), self.penalty(point));
        self.work += parts.0.iter().map(|part| step_work(part, part.sites()) / 3.0).sum::<f64>();
        let factored = parts
            .map(self.context, |_, part, context| Factored::new(part, &kernel, penalty, context))?;
        let evidence = total(factored.iter().map(Factored::evidence));
        Ok((factored, evidence))
    }

    /// The best of `point` and some with narrower bandwidths: the likelihood often has one peak where
    /// detail is taken for noise, and another where it is followed.
    fn best_width(&mut self, parts: &Parts<'_>, point: Col<f64>) -> Result<Col<f64>> {
        let (groups, cold) = (self.groups(), self.cold_start());
        let narrowings = match groups {
            0 => return Ok(point),
            1 | 2 => 4,
            _ => 2,
        };
        let evidence = self.factor(parts, &point)?.1;
        let mut best = (self.loss(&point, &evidence), point);
        for narrowing in 1..=narrowings {
            let log = -1.25 * f64::from(narrowing);
            let trial = Col::from_fn(groups + 1, |i| if i < groups { log } else { cold[i] });
            let evidence = self.factor(parts, &trial)?.1;
            let loss = self.loss(&trial, &evidence);
            if loss < best.0 - 1.0 {
                best = (loss, trial);
            }
        }
        Ok(best.1)
    }

    fn finish(&mut self, parts: &Parts<'_>, point: Col<f64>) -> Result<Estimate> {
        self.last_work = self.work + 2.0 * self.search.work;
        let (point, evidence) = self.descend(parts, point, 0.02)?;
        Ok(self.estimate(&point, Some(&evidence)))
    }

    /// Takes steps until one promises to lower the loss by less than `tolerance`.
    fn descend(
        &mut self,
        parts: &Parts<'_>,
        mut point: Col<f64>,
        tolerance: f64,
    ) -> Result<(Col<f64>, Evidence)> {
        let (mut factored, mut evidence) = self.factor(parts, &point)?;
        let tolerance = tolerance * (evidence.count / 1000.0).max(1.0);
        let is_fixed = self.groups() == 0 && self.fixed_penalty().is_some();
        let mut history: Vec<(Col<f64>, Col<f64>)> = Vec::new();
        while !is_fixed && history.len() < MOST_STEPS && self.work < self.last_work {
            let mut local = self.local(parts, &factored, &point)?;
            history.push((point.clone(), local.gradient.clone()));
            local.learn_from(&history[history.len().saturating_sub(3)..]);
            let Some(step) = self.step(&point, &local) else { break };
            let (promise, loss) =
                (-0.5 * (step.transpose() * &local.gradient), self.loss(&point, &evidence));
            let mut gain = 0.0;
            for length in [1.0, 0.35, 0.1] {
                let trial = self.clamped(&(&point + &step * length));
                factored.clear();
                let found;
                (factored, found) = self.factor(parts, &trial)?;
                gain = loss - self.loss(&trial, &found);
                if gain > 0.0 {
                    (point, evidence) = (trial, found);
                }
                if gain > 0.0 || promise < tolerance {
                    break;
                }
            }
            if !(gain > 0.0 && gain.max(promise) >= tolerance) {
                break;
            }
        }
        Ok((point, evidence))
    }

    fn local(
        &mut self,
        parts: &Parts<'_>,
        factored: &[Factored<'_>],
        point: &Col<f64>,
    ) -> Result<Local> {
        self.work += parts.0.iter().map(|part| step_work(part, part.sites()) / 1.5).sum::<f64>();
        let groups = &self.groups;
        let evidence =
            total(parts.map(self.context, |part, _, context| {
                factored[part].derivatives(groups, context)
            })?);
        let (count, amplitude) = (groups.len(), self.amplitude(point, Some(&evidence)));
        let (last, information) = (count + 1, &evidence.information * (0.5 / amplitude));
        // How the log amplitude follows each variable.
        let follows = |i: usize| match self.search.known {
            Known::Nothing | Known::Penalty(_) => {
                -information[(i, last)] / information[(last, last)]
            }
            Known::Noise(_) if i == count => -1.0,
            _ => 0.0,
        };
        let slope = |i: usize| 0.5 * evidence.traces[i] - information[(i, last)];
        let (shrinkage, spread) = (self.shrinkage(&evidence), self.spread(point));
        let gradient =
            Col::from_fn(last, |i| slope(i) + follows(i) * slope(last) + shrinkage * spread[i]);
        let curvature = Mat::from_fn(last, last, |i, j| {
            let prior = if i.max(j) < count { f64::from(i == j) - 1.0 / count as f64 } else { 0.0 };
            let row = |i| information[(i, j)] + follows(j) * information[(i, last)];
            row(i) + follows(i) * row(last) + shrinkage * prior
        });
        Ok(Local { gradient, curvature })
    }

    /// Newton's step in the variables that are free to move, damped so that none goes much farther than
    /// [`LONGEST_STEP`] however flat the loss is.
    fn step(&self, point: &Col<f64>, Local { gradient, curvature }: &Local) -> Option<Col<f64>> {
        let is_free = |i: usize| {
            let (lower, upper) = self.bounds(i);
            let blocked = if gradient[i] > 0.0 { point[i] <= lower } else { point[i] >= upper };
            !blocked && (i < self.groups() || self.fixed_penalty().is_none())
        };
        let size = point.nrows();
        let downhill = Col::from_fn(size, |i| if is_free(i) { -gradient[i] } else { 0.0 });
        let mut damping = Col::from_fn(size, |i| 1e-3 + 0.5 * downhill[i].abs() / LONGEST_STEP);
        let mut step = Col::zeros(size);
        for _ in 0..6 {
            let matrix = Mat::from_fn(size, size, |i, j| {
                let entry = if is_free(i) && is_free(j) { curvature[(i, j)] } else { 0.0 };
                if i == j { entry + damping[i] } else { entry }
            });
            step = matrix.llt(Side::Lower).ok()?.solve(&downhill);
            (0..size).for_each(|i| damping[i] *= (step[i] / LONGEST_STEP).powi(2).max(1.0));
        }
        Some(&step * (LONGEST_STEP / step.norm_max()).min(1.0)).filter(|step| step.is_all_finite())
    }
}

impl Local {
    /// Corrects the curvature by the BFGS rule, from the last few points and their gradients. The
    /// average information is the Hessian only if the data truly come from the process.
    fn learn_from(&mut self, history: &[(Col<f64>, Col<f64>)]) {
        for pair in history.windows(2) {
            let (step, change) = (&pair[1].0 - &pair[0].0, &pair[1].1 - &pair[0].1);
            let expected = Col::from_fn(step.nrows(), |i| self.curvature.row(i) * &step);
            let (seen, predicted) = (step.transpose() * &change, step.transpose() * &expected);
            if predicted > 1e-9 && seen > 0.1 * predicted {
                self.curvature += Mat::from_fn(step.nrows(), step.nrows(), |i, j| {
                    change[i] * change[j] / seen - expected[i] * expected[j] / predicted
                });
            }
        }
    }
}

fn total(parts: impl IntoIterator<Item = Evidence>) -> Evidence {
    parts.into_iter().reduce(Evidence::add).expect("there is at least one part")
}
