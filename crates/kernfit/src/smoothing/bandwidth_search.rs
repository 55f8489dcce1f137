//! Choosing a bandwidth for each column by leave-one-out error.
//!
//! The error has local minima, so a scan over one width for all columns comes first. L-BFGS then frees
//! the columns from one another, and a last scan widens or narrows them together. A large table is
//! searched on a sample of its rows; only the last scan sees them all. Every budget counts pairs, not
//! seconds, so the choice does not depend on the machine.

use super::leave_one_out::{FindCopies, Problem, Trial};
use super::terms::Terms;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::kernels::profile::Profile;
use crate::neighbors::samples::Samples;
use crate::solvers::minimize::Minimize;
use std::ops::Range;

/// The range of a width, as a multiple of its column's spread. At the widest, the column is ignored.
const NARROWEST: f64 = 1e-6;
const WIDEST: f64 = 1e3;

/// One evaluation scores at least this many rows, and more while that takes under this many pairs.
const FEWEST_ROWS: usize = 2000;
const PAIRS: f64 = 4e7;

/// Losses closer than this ratio differ by rounding or by approximation alone.
const ALIKE: f64 = 1.0 + 1e-7;

/// Columns that share a bandwidth.
#[derive(Debug, Clone)]
pub struct ColumnGroup {
    pub columns: Range<usize>,
    /// The unit of its width. It is infinite for a column that is ignored.
    pub spread: f64,
    pub is_indicator: bool,
    /// Whether its bandwidth stays at its spread.
    pub is_fixed: bool,
}

#[derive(Debug)]
pub struct Found {
    /// For each group, in its own units.
    pub bandwidths: Vec<f64>,
    /// Multiples of those bandwidths, each with its leave-one-out error.
    pub curve: Vec<(f64, f64)>,
    /// Whether narrower bandwidths, as far as they were tried, are no worse.
    pub flat_below: bool,
    /// The groups whose bandwidth is so wide that they hardly count.
    pub smoothed_away: Vec<usize>,
}

pub struct BandwidthSearch<'a> {
    pub samples: &'a Samples,
    pub terms: &'a Terms,
    pub profile: Profile,
    pub groups: &'a [ColumnGroup],
    pub find_copies: FindCopies<'a>,
    pub seed: u64,
    pub context: &'a Context,
}

/// Multiples of some widths, with their losses, by rising multiple.
struct Scan(Vec<(f64, f64)>);

impl Scan {
    fn add(&mut self, multiple: f64, loss: f64) {
        self.0.insert(self.0.partition_point(|point| point.0 < multiple), (multiple, loss));
    }

    /// The position of the widest of the best.
    fn best(&self) -> usize {
        let least = self.0.iter().map(|point| point.1).fold(f64::INFINITY, f64::min);
        self.0.iter().rposition(|point| point.1 <= least * ALIKE + 1e-24).unwrap_or(0)
    }

    fn best_point(&self) -> (f64, f64) {
        self.0[self.best()]
    }
}

impl BandwidthSearch<'_> {
    /// The best of `multiples` of the groups' spreads.
    pub fn among(&self, multiples: &[f64]) -> Result<Found> {
        let unit = vec![1.0; self.groups.len()];
        let problem = self.problem(self.samples, &unit)?;
        // Scores are compared once, so they can afford more rows than a search's.
        let trial = self.sized_trial(
            &problem,
            &vec![multiples.iter().copied().fold(0.0, f64::max); unit.len()],
            8.0,
        )?;
        let mut scan = Scan(Vec::new());
        multiples.iter().try_for_each(|&multiple| self.add(&mut scan, &trial, &unit, multiple))?;
        Ok(Found {
            flat_below: false,
            smoothed_away: Vec::new(),
            ..self.found(&problem, &unit, &scan)
        })
    }

    pub fn run(&self) -> Result<Found> {
        let unit = vec![1.0; self.groups.len()];
        let sample = self.sample();
        let problem = self.problem(sample.as_ref().unwrap_or(self.samples), &unit)?;
        let first =
            self.first_scan(&problem.trial(self.fewest_rows(), self.seed), problem.unit_count())?;
        let common = vec![first.best_point().0; unit.len()];
        let trial = self.sized_trial(&problem, &common, 1.0)?;
        let widths = self.ignore_idle_groups(&trial, self.descend(&trial, common)?)?;
        let Some(sample) = &sample else {
            // After a descent on the kernel itself, only a kernel with kinks has more to gain nearby.
            let mut scan = self.last_scan(
                &trial,
                &widths,
                2.0,
                if self.profile.is_compact() { 8 } else { 0 },
            )?;
            if unit.len() == 1 && trial.rows() <= self.fewest_rows() {
                let (best, _) = scan.best_point();
                let is_new = |multiple: f64| !(0.2..5.0).contains(&(multiple / best));
                first
                    .0
                    .iter()
                    .map(|(width, loss)| (width / widths[0], *loss))
                    .filter(|point| is_new(point.0))
                    .for_each(|(multiple, loss)| scan.add(multiple, loss));
            }
            return Ok(self.found(&problem, &widths, &scan));
        };
        // The best bandwidth shrinks as n^(-1/(d + 4)), and more slowly under a local quadratic.
        let active = widths.iter().filter(|&&width| width < 3.0).count()
            + if self.terms.degree == 2 { 8 } else { 4 };
        let shrink = (sample.rows() as f64 / self.samples.rows() as f64).powf(1.0 / active as f64);
        let widths: Vec<f64> = widths
            .iter()
            .map(|&width| if width < WIDEST { width * shrink } else { width })
            .collect();
        let problem = self.problem(self.samples, &widths)?;
        let scan = self.last_scan(&self.sized_trial(&problem, &widths, 2.0)?, &widths, 1.3, 1)?;
        Ok(self.found(&problem, &widths, &scan))
    }

    /// What a pair costs, next to one of a plain weighted mean in a few columns.
    fn pair_cost(&self) -> f64 {
        1.0 + (self.samples.x.cols() + 2 * self.terms.sum_count()) as f64 / 40.0
    }

    fn fewest_rows(&self) -> usize {
        FEWEST_ROWS.min(((1 << 23) / self.terms.sum_count()).max(200))
    }

    /// A sample of the rows to search on, if there are too many.
    fn sample(&self) -> Option<Samples> {
        let most = if self.samples.x.cols() <= 2 {
            100_000.0
        } else {
            (60_000.0 / self.pair_cost()).max(5000.0)
        };
        let share = most / self.samples.rows() as f64;
        if share > 0.75 {
            return None;
        }
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let rows: Vec<usize> = (0..self.samples.rows()).filter(|_| rng.f64() < share).collect();
        Some(self.samples.select(&rows))
    }

    fn problem<'p>(&'p self, samples: &'p Samples, widths: &[f64]) -> Result<Problem<'p>> {
        Problem::new(
            samples,
            self.terms,
            &self.factors(widths, 1.0),
            self.find_copies,
            self.context,
        )
    }

    /// A trial on as many rows as `generosity` times the budget allows at these widths.
    fn sized_trial<'p>(
        &self,
        problem: &'p Problem<'p>,
        widths: &[f64],
        generosity: f64,
    ) -> Result<Trial<'p>> {
        if problem.unit_count() <= self.fewest_rows() {
            return Ok(problem.trial(usize::MAX, self.seed));
        }
        let probe = problem.trial(128, self.seed);
        let pairs_a_row = probe.pairs(self.profile, &self.factors(widths, 1.0))? as f64
            / probe.rows() as f64
            + 1000.0;
        let affordable = (generosity * PAIRS / (pairs_a_row * self.pair_cost())) as usize;
        Ok(problem.trial(
            affordable.min((1 << 23) / self.terms.sum_count()).max(self.fewest_rows()),
            self.seed,
        ))
    }

    fn factors(&self, widths: &[f64], multiple: f64) -> Vec<f64> {
        let bandwidths = self.groups.iter().zip(self.bandwidths(widths, multiple));
        bandwidths
            .flat_map(|(group, bandwidth)| group.columns.clone().map(move |_| 1.0 / bandwidth))
            .collect()
    }

    fn bandwidths(&self, widths: &[f64], multiple: f64) -> Vec<f64> {
        self.groups
            .iter()
            .zip(widths)
            .map(|(group, width)| {
                group.spread * if group.is_fixed { 1.0 } else { width * multiple }
            })
            .collect()
    }

    fn add(&self, scan: &mut Scan, trial: &Trial<'_>, widths: &[f64], multiple: f64) -> Result<()> {
        scan.add(multiple, trial.loss(self.profile, &self.factors(widths, multiple))?);
        Ok(())
    }

    /// From the widest down, past where `rows` evenly spread rows would part, until nothing is gained.
    fn first_scan(&self, trial: &Trial<'_>, rows: usize) -> Result<Scan> {
        let (unit, mut scan) = (vec![1.0; self.groups.len()], Scan(Vec::new()));
        let apart = (rows as f64).powf(-1.0 / (self.samples.x.cols() as f64 + 0.5));
        let step = if rows <= FEWEST_ROWS && self.groups.len() <= 2 {
            std::f64::consts::SQRT_2
        } else {
            2.0
        };
        let start =
            if self.profile.is_compact() { 4.0 * (self.groups.len() as f64).sqrt() } else { 4.0 };
        let narrowing = std::iter::successors(Some(start), |width| Some(width / step))
            .take_while(|&width| width >= NARROWEST);
        for width in std::iter::once(WIDEST).chain(narrowing) {
            self.add(&mut scan, trial, &unit, width)?;
            if width < apart && width < scan.best_point().0 / 3.0 {
                break;
            }
        }
        Ok(scan)
    }

    /// The widths that L-BFGS reaches from `common`, or those if they are better.
    fn descend(&self, trial: &Trial<'_>, common: Vec<f64>) -> Result<Vec<f64>> {
        // The uniform kernel has no gradient. Epanechnikov's smooths alike at 1.27 times the radius.
        let (profile, stretch) = if self.profile == Profile::Uniform {
            (Profile::Epanechnikov, 1.27)
        } else {
            (self.profile, 1.0)
        };
        let at_common = trial.loss(self.profile, &self.factors(&common, 1.0))?;
        if at_common < 1e-24 {
            return Ok(common);
        }
        // Where a kernel is flat, or parts a category's levels entirely, there is no slope to follow.
        let indicator_floor = if profile.is_compact() { 1.6 } else { 0.7 };
        let start = |(group, width): (&ColumnGroup, &f64)| {
            // Among few rows a local polynomial's error is jagged, so it is approached from the wide side.
            let widened = width * if self.terms.degree > 0 { 2.0 } else { 1.0 };
            let width = if self.groups.len() > 1 {
                widened.min(4.0 * indicator_floor * indicator_floor)
            } else {
                *width
            };
            (if group.is_indicator { width.max(indicator_floor) } else { width }).ln()
        };
        let start: Vec<f64> = self.groups.iter().zip(&common).map(start).collect();
        let (count, small) = (self.groups.len(), trial.rows() < FEWEST_ROWS);
        let minimize = Minimize {
            lower: vec![NARROWEST.ln(); count],
            upper: vec![WIDEST.ln(); count],
            most_evaluations: if small { 60 } else { 25 },
            tolerance: if small { 1e-5 } else { 3e-4 },
        };
        let widths_of = |logs: &[f64]| logs.iter().map(|log| log.exp()).collect::<Vec<_>>();
        let minimum = minimize.from(&start, &mut |logs, gradient| {
            let (loss, by_column) =
                trial.loss_and_gradient(profile, &self.factors(&widths_of(logs), stretch))?;
            // The logarithm of the loss, whose steps mean the same whatever its size.
            let loss = loss + 1e-24;
            gradient.iter_mut().zip(self.groups).for_each(|(slope, group)| {
                *slope = by_column[group.columns.clone()].iter().sum::<f64>() / loss
            });
            Ok((loss / at_common).ln())
        })?;
        Ok(if minimum.value < -ALIKE.ln() || stretch != 1.0 {
            widths_of(&minimum.point)
        } else {
            common
        })
    }

    /// Widens to the limit those groups that gain less than chance would give them. The descent only
    /// creeps toward that limit, since the slope vanishes there.
    fn ignore_idle_groups(&self, trial: &Trial<'_>, mut widths: Vec<f64>) -> Result<Vec<f64>> {
        let mut wide: Vec<usize> = (0..widths.len())
            .filter(|&group| widths.len() > 1 && (0.5..WIDEST / 2.0).contains(&widths[group]))
            .collect();
        wide.sort_by(|&a, &b| widths[b].total_cmp(&widths[a]));
        let loss = |widths: &[f64]| trial.loss(self.profile, &self.factors(widths, 1.0));
        let allowed = if wide.is_empty() { 0.0 } else { loss(&widths)? * 1.001 };
        // As many of the widest as can go, found by bisection.
        let (mut harmless, mut harmful) = (0, wide.len() + 1);
        while harmful - harmless > 1 {
            let (count, mut trimmed) = (harmless.midpoint(harmful), widths.clone());
            wide[..count].iter().for_each(|&group| trimmed[group] = WIDEST);
            if loss(&trimmed)? <= allowed { harmless = count } else { harmful = count }
        }
        wide[..harmless].iter().for_each(|&group| widths[group] = WIDEST);
        Ok(widths)
    }

    /// Multiples of `widths` in steps of `step` until the best has worse on both sides, and then
    /// `refinements` more between those.
    fn last_scan(
        &self,
        trial: &Trial<'_>,
        widths: &[f64],
        step: f64,
        refinements: usize,
    ) -> Result<Scan> {
        let mut scan = Scan(Vec::new());
        [1.0, 1.0 / step, step]
            .into_iter()
            .try_for_each(|multiple| self.add(&mut scan, trial, widths, multiple))?;
        let narrowest = widths.iter().copied().fold(f64::INFINITY, f64::min);
        for _ in 0..12 {
            let (best, last) = (scan.best(), scan.0.len() - 1);
            let multiple = scan.0[best].0;
            match best {
                0 if narrowest * multiple > NARROWEST => {
                    self.add(&mut scan, trial, widths, multiple / step)?
                }
                _ if best == last
                    && narrowest * multiple < WIDEST
                    && scan.0[last].1 * ALIKE < scan.0[last - 1].1 =>
                {
                    self.add(&mut scan, trial, widths, multiple * step)?
                }
                _ => break,
            }
        }
        for _ in 0..refinements {
            let best = scan.best();
            let Some([below, middle, above]) =
                best.checked_sub(1).and_then(|first| scan.0[first..].first_chunk().copied())
            else {
                break;
            };
            // Halfway toward the side that is farther, or, if they are as far, toward the lower one.
            let (down, up) = (middle.0 / below.0, above.0 / middle.0);
            let toward = if (down / up - 1.0).abs() < 1e-6 {
                if below.1 < above.1 { below } else { above }
            } else if down > up {
                below
            } else {
                above
            };
            self.add(&mut scan, trial, widths, (middle.0 * toward.0).sqrt())?;
        }
        Ok(scan)
    }

    fn found(&self, problem: &Problem<'_>, widths: &[f64], scan: &Scan) -> Found {
        let (best, loss) = scan.best_point();
        let counts = |group: usize| self.groups[group].spread.is_finite();
        Found {
            bandwidths: self.bandwidths(widths, best),
            curve: scan
                .0
                .iter()
                .map(|&(multiple, loss)| (multiple / best, problem.error(loss)))
                .collect(),
            flat_below: scan.0[0].1 <= loss * (1.0 + 1e-4)
                && scan.0[scan.0.len() - 1].1 > loss * (1.0 + 1e-4),
            smoothed_away: (0..widths.len())
                .filter(|&group| counts(group) && widths[group] * best >= 20.0)
                .collect(),
        }
    }
}
