//! The steps of a [search for scales](super::scales): damped Newton steps on the marginal likelihood.

use super::likelihood::{Evidence, Factored};
use super::observations::Observations;
use super::scales::{
    BANDWIDTH_RANGE, Estimate, GREATEST_PENALTY, Known, LEAST_PENALTY, Parts, ScaleSearch,
    step_work,
};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::kernels::family::KernelFunction;
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};
use std::ops::Range;

const MOST_STEPS: usize = 40;

/// With fewer observations than this for each bandwidth, the prior on them has its full strength.
const ROWS_A_BANDWIDTH: f64 = 20.0;

/// With more groups of columns than this, one multiple of their bandwidths is learned.
const MOST_GROUPS: usize = 256;

/// The longest step in any logarithm.
const LONGEST_STEP: f64 = 1.5;

/// The rounding error that a learned fit may have, in deviations of the target.
const MOST_ROUNDING: f64 = 3e-9;

/// The state of a search. A point is the logarithm of each group's multiple of its reference bandwidth,
/// then that of the penalty in unit penalties.
pub struct Climb<'a> {
    search: ScaleSearch<'a>,
    /// The search's groups, or one of all the columns if they are too many.
    groups: Vec<Range<usize>>,
    context: &'a Context,
    unit_penalty: f64,
    mean_weight: f64,
    /// The observations of the final fit, of which a search may see only some.
    observations: f64,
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
    pub fn new(search: ScaleSearch<'a>, data: &Observations, context: &'a Context) -> Self {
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
            mean_weight: data.targets.mean_weight,
            observations: data.count() as f64,
            unit_variance: size * size,
            work: 0.0,
            last_work: f64::MAX,
        }
    }

    pub fn groups(&self) -> usize {
        self.groups.len()
    }

    pub fn cold_start(&self) -> Col<f64> {
        let share = match self.search.known {
            Known::Noise(noise) => noise / self.mean_weight / self.unit_variance,
            _ => 0.1,
        };
        self.clamped(&Col::from_fn(self.groups() + 1, |i| {
            if i < self.groups() { 0.0 } else { share.ln() }
        }))
    }

    pub fn point_of(&self, estimate: &Estimate) -> Col<f64> {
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

    pub fn kernel(&self, point: &Col<f64>) -> KernelFunction {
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

    /// Whether a given noise is so small that the likeliest amplitude would take the penalty below its
    /// range. The penalty then stays at the end of that, and the amplitude is free.
    fn is_noiseless(&self, point: &Col<f64>, evidence: Option<&Evidence>) -> bool {
        let (Known::Noise(noise), Some(evidence)) = (self.search.known, evidence) else {
            return false;
        };
        point[self.groups()] <= self.bounds(self.groups()).0
            && evidence.misfit / evidence.count * self.unit_variance > noise / self.penalty(point)
    }

    /// In [`unit_variance`](Self::unit_variance)s. A free amplitude has its most likely value.
    fn amplitude(&self, point: &Col<f64>, evidence: Option<&Evidence>) -> f64 {
        match self.search.known {
            Known::Amplitude(amplitude) | Known::Both { amplitude, .. } => {
                amplitude / self.unit_variance
            }
            Known::Noise(noise) if !self.is_noiseless(point, evidence) => {
                noise / self.penalty(point) / self.unit_variance
            }
            _ => evidence.map_or(1.0, |evidence| (evidence.misfit / evidence.count).max(1e-100)),
        }
    }

    pub fn estimate(&self, point: &Col<f64>, evidence: Option<&Evidence>) -> Estimate {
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
        }
    }

    /// The precision of a prior that draws the log bandwidths to their mean. It keeps a few rows from
    /// fitting many bandwidths to their noise, and fades as rows come to outnumber them.
    fn shrinkage(&self, evidence: &Evidence) -> f64 {
        (ROWS_A_BANDWIDTH * self.groups() as f64 / evidence.count).min(1.0).powi(2)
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
    pub fn best_width(&mut self, parts: &Parts<'_>, point: Col<f64>) -> Result<Col<f64>> {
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

    pub fn finish(&mut self, parts: &Parts<'_>, point: Col<f64>) -> Result<Estimate> {
        self.last_work = self.work + 2.0 * self.search.work;
        let (point, evidence) = self.descend(parts, point, 0.02)?;
        Ok(self.estimate(&point, Some(&evidence)))
    }

    /// Takes steps until one promises to lower the loss by less than `tolerance`.
    pub fn descend(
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
            let room = self.room_to_fall(&point, &evidence);
            let Some(mut step) = self.step(&point, &local, room == 0.0) else { break };
            let (promise, loss) =
                (-0.5 * (step.transpose() * &local.gradient), self.loss(&point, &evidence));
            if -step[self.groups()] > room {
                step = &step * (room / -step[self.groups()]);
            }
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

    /// How far the log penalty may fall before rounding spoils the predictions.
    ///
    /// A straight trend is ever a little likelier under a wider kernel and a smaller penalty, so the loss
    /// has a valley that falls without end while the fit hardly changes. But the coefficients, which are
    /// the residuals over the penalty, grow along it, and a prediction is off by ε times their length.
    fn room_to_fall(&self, point: &Col<f64>, evidence: &Evidence) -> f64 {
        let squares = evidence.coefficient_squares * self.observations / evidence.count;
        let room = (MOST_ROUNDING / (f64::EPSILON * squares.sqrt())).ln();
        // Under a given noise the penalty stands for the amplitude, which must stay free.
        let has_valley = self.groups() > 0 && !matches!(self.search.known, Known::Noise(_));
        if !has_valley || point[self.groups()] - room < LEAST_PENALTY.ln() {
            f64::INFINITY
        } else if room < 0.5 {
            // Steps cut so short would gain nothing.
            0.0
        } else {
            room
        }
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
        let is_noiseless = self.is_noiseless(point, Some(&evidence));
        let moves = |i: usize| f64::from(i < count || !is_noiseless);
        // How the log amplitude follows each variable.
        let follows = |i: usize| match if is_noiseless { Known::Nothing } else { self.search.known }
        {
            Known::Nothing | Known::Penalty(_) => {
                -information[(i, last)] / information[(last, last)]
            }
            Known::Noise(_) if i == count => -1.0,
            _ => 0.0,
        };
        let slope = |i: usize| 0.5 * evidence.traces[i] - information[(i, last)];
        let (shrinkage, spread) = (self.shrinkage(&evidence), self.spread(point));
        let gradient = Col::from_fn(last, |i| {
            moves(i) * (slope(i) + follows(i) * slope(last)) + shrinkage * spread[i]
        });
        let curvature = Mat::from_fn(last, last, |i, j| {
            let prior = if i.max(j) < count { f64::from(i == j) - 1.0 / count as f64 } else { 0.0 };
            let row = |i| information[(i, j)] + follows(j) * information[(i, last)];
            moves(i) * moves(j) * (row(i) + follows(i) * row(last)) + shrinkage * prior
        });
        Ok(Local { gradient, curvature })
    }

    /// Newton's step in the variables that are free to move, damped so that none goes much farther than
    /// [`LONGEST_STEP`] however flat the loss is. If `floored`, the penalty may only rise.
    fn step(&self, point: &Col<f64>, local: &Local, floored: bool) -> Option<Col<f64>> {
        let step = self.step_with(point, local, self.fixed_penalty().is_none())?;
        if floored && step[self.groups()] < 0.0 {
            return self.step_with(point, local, false);
        }
        Some(step)
    }

    fn step_with(&self, point: &Col<f64>, local: &Local, penalty_moves: bool) -> Option<Col<f64>> {
        let Local { gradient, curvature } = local;
        let is_free = |i: usize| {
            let (lower, upper) = self.bounds(i);
            let blocked = if gradient[i] > 0.0 { point[i] <= lower } else { point[i] >= upper };
            !blocked && (i < self.groups() || penalty_moves)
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
            if predicted > 1e-9 {
                // Where the loss turned out straight or concave, Powell's damping keeps a fifth of the
                // curvature, so that steps lengthen but still go downhill.
                let trust =
                    if seen < 0.2 * predicted { 0.8 * predicted / (predicted - seen) } else { 1.0 };
                let (change, seen) =
                    (&change * trust + &expected * (1.0 - trust), seen.max(0.2 * predicted));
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
