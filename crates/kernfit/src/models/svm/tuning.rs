//! Choosing the kernel, C and epsilon by cross-validation on some [`folds`](super::folds).
//!
//! The search walks a lattice, so what it finds is one of a few exact values, whatever the rounding.
//! Each fit starts from that of the best point so far, and is only as accurate as a comparison needs.

use super::folds::{Fold, folds};
use super::machine::{Formulation, Problem, Setting};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::notes::{Note, NoteKind};
use crate::estimator::tunable::{Tunable, TuningCurve};
use crate::kernels::family::{Form, KernelFunction};
use crate::prepare::training::{Block, Training};
use crate::solvers::svm::{Solution, Stopping};
use std::collections::BTreeMap;

/// The part by which a score must fall for the walk to move.
const WORTHWHILE: f64 = 3e-3;

/// Gaps, as parts of the best score so far: for most fits, and for those that a verdict hangs on.
const ROUGH: f64 = 0.02;
const FINE: f64 = 1e-6;

/// Rough scores this near a verdict's threshold might fall on the wrong side of it.
const DOUBTFUL: f64 = 5e-4;

/// The powers of 2 by which the typical bandwidth is multiplied, and the one that comes first.
const WIDTHS: (std::ops::RangeInclusive<i32>, usize) = (-7..=3, 6);

/// The values that one parameter may take.
pub struct Axis<T> {
    values: Vec<T>,
    start: usize,
    /// Whether the user gave the values. All of them are then tried.
    listed: bool,
}

impl Axis<f64> {
    /// `ladder` rises, and serves if the choice is free.
    pub fn of(asked: &Tunable<f64>, ladder: &[f64], start: usize) -> Self {
        let mut values = match asked {
            Tunable::Auto => return Self { values: ladder.to_vec(), start, listed: false },
            Tunable::Value(value) => vec![*value],
            Tunable::Candidates(values) => values.clone(),
        };
        values.sort_by(f64::total_cmp);
        values.dedup();
        Self { values, start: 0, listed: true }
    }
}

impl Axis<KernelFunction> {
    pub fn of_kernels(candidates: Vec<KernelFunction>, is_free: bool) -> Self {
        if !is_free {
            return Self { values: candidates, start: 0, listed: true };
        }
        let widened = |power: i32| {
            let spreads = candidates[0].spreads.iter().map(|spread| spread * 2f64.powi(power));
            KernelFunction { spreads: spreads.collect(), ..candidates[0].clone() }
        };
        Self { values: WIDTHS.0.map(widened).collect(), start: WIDTHS.1, listed: false }
    }
}

pub struct Space {
    pub kernels: Axis<KernelFunction>,
    pub costs: Axis<f64>,
    pub tubes: Axis<f64>,
}

/// A position on each axis, in the order of the fields.
type Point = [usize; 3];

pub struct Tuned {
    pub setting: Setting,
    pub curve: Option<TuningCurve>,
    pub notes: Vec<Note>,
    /// A regression's absolute error on the folds, by which searches with different spreads compare.
    pub absolute_error: f64,
}

impl Space {
    /// `problem` is made of the rows of `block`, and `spread` is that of their targets.
    pub fn search(
        &self,
        problem: &Problem,
        block: Block<'_>,
        spread: f64,
        training: &Training<'_>,
    ) -> Result<Tuned> {
        let start = [self.kernels.start, self.costs.start, self.tubes.start];
        let folds = match self.sizes() {
            [1, 1, 1] => Vec::new(),
            _ => folds(problem, block, training.options.random_state),
        };
        if folds.is_empty() {
            let (setting, notes) = (self.at(start), Vec::new());
            return Ok(Tuned { setting, curve: None, notes, absolute_error: 0.0 });
        }
        let context = &training.context.within_stage("choosing the parameters");
        let mut search =
            Search { space: self, folds, spread, context, best: start, trials: BTreeMap::new() };
        search.score(start, ROUGH)?;
        search.try_listed()?;
        search.walk()?;
        if search.try_narrower(start)? {
            search.walk()?;
        }
        Ok(Tuned {
            setting: self.at(search.best),
            curve: search.curve(),
            notes: search.notes(),
            absolute_error: search.trials[&search.best].absolute_error,
        })
    }

    fn sizes(&self) -> Point {
        [self.kernels.values.len(), self.costs.values.len(), self.tubes.values.len()]
    }

    fn listed(&self) -> [bool; 3] {
        [self.kernels.listed, self.costs.listed, self.tubes.listed]
    }

    fn at(&self, [kernel, cost, tube]: Point) -> Setting {
        let kernel = self.kernels.values[kernel].clone();
        Setting { kernel, c: self.costs.values[cost], epsilon: self.tubes.values[tube] }
    }

    /// The neighbour of `point`, if `step` stays on the lattice and moves along no listed axis.
    fn neighbour(&self, mut point: Point, step: [isize; 3]) -> Option<Point> {
        for axis in (0..3).filter(|&axis| step[axis] != 0) {
            let fits = |&moved: &usize| moved < self.sizes()[axis] && !self.listed()[axis];
            point[axis] = point[axis].checked_add_signed(step[axis]).filter(fits)?;
        }
        Some(point)
    }
}

struct Trial {
    score: f64,
    absolute_error: f64,
    accuracy: f64,
    /// For each fold. Dropped once the point has lost.
    solutions: Vec<Vec<Solution>>,
}

struct Search<'a> {
    space: &'a Space,
    folds: Vec<Fold>,
    spread: f64,
    context: &'a Context,
    best: Point,
    trials: BTreeMap<Point, Trial>,
}

impl Search<'_> {
    /// Tries every combination of the listed values.
    fn try_listed(&mut self) -> Result<()> {
        let (sizes, listed, start) = (self.space.sizes(), self.space.listed(), self.best);
        let range =
            |axis: usize| if listed[axis] { 0..sizes[axis] } else { start[axis]..start[axis] + 1 };
        for (kernel, tube) in range(0).flat_map(|kernel| range(2).map(move |tube| (kernel, tube))) {
            for cost in range(1) {
                self.challenge([kernel, cost, tube], 1e-5)?;
            }
        }
        Ok(())
    }

    /// Goes on in each direction while that pays, until none does.
    fn walk(&mut self) -> Result<()> {
        // A wider kernel needs a higher cost to fit as closely, so valleys run along that diagonal.
        const DIRECTIONS: [[isize; 3]; 4] = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]];
        loop {
            let before = self.best;
            for step in DIRECTIONS.into_iter().flat_map(|step| [step.map(|by| -by), step]) {
                while let Some(point) = self.space.neighbour(self.best, step)
                    && self.challenge(point, WORTHWHILE)?
                {}
            }
            if self.best == before {
                return Ok(());
            }
            self.try_listed()?;
        }
    }

    /// Tries some much narrower kernels, and tells whether one won. A kernel too wide for the target's
    /// detail takes it all for noise, as do its neighbours, so no walk leads from there.
    fn try_narrower(&mut self, start: Point) -> Result<bool> {
        let (listed, before) = (self.space.listed(), self.best);
        let [_, cost, tube] = std::array::from_fn(|i| if listed[i] { before[i] } else { start[i] });
        let narrower = if listed[0] { 0 } else { before[0].saturating_sub(1).min(start[0]) };
        for kernel in (0..narrower).step_by(2).rev() {
            self.challenge([kernel, cost, tube], WORTHWHILE)?;
        }
        Ok(self.best != before)
    }

    /// Makes `point` the best if it is new and its score is lower by the part `margin`.
    fn challenge(&mut self, point: Point, margin: f64) -> Result<bool> {
        if self.trials.contains_key(&point) {
            return Ok(false);
        }
        let mut ratio = self.score(point, ROUGH)? / self.score(self.best, ROUGH)?;
        if (ratio - (1.0 - margin)).abs() < DOUBTFUL {
            ratio = self.score(point, FINE)? / self.score(self.best, FINE)?;
        }
        let wins = ratio < 1.0 - margin;
        let loser = if wins { std::mem::replace(&mut self.best, point) } else { point };
        self.trials.entry(loser).and_modify(|trial| trial.solutions = Vec::new());
        Ok(wins)
    }

    fn score(&mut self, point: Point, accuracy: f64) -> Result<f64> {
        let known = self.trials.get(&point);
        if let Some(trial) = known.filter(|trial| trial.accuracy <= accuracy) {
            return Ok(trial.score);
        }
        let (setting, from) =
            (self.space.at(point), if known.is_some() { point } else { self.best });
        let (earlier, earlier_c) = (self.trials.get(&from), self.space.costs.values[from[1]]);
        let size = match earlier {
            Some(trial) if self.is_regression() => {
                trial.score.clamp(1e-3 * self.spread, self.spread)
            }
            _ => self.spread / 2.0,
        };
        let outcomes = self.context.map(self.folds.len(), |number| {
            let (fold, gap) = (&self.folds[number], accuracy * size);
            let iterations = 100_000 + 100 * fold.problem.rows.rows();
            let start = earlier.map(|trial| (&trial.solutions[number][..], earlier_c));
            let stopping = Stopping { gap, polished_gap: gap, iterations };
            let solutions = fold.problem.solve(&setting, start, stopping, self.context)?;
            let machine = fold.problem.machine(&setting.kernel, &solutions);
            let values = machine.values(fold.queries(&setting.kernel).view(), self.context)?;
            Ok(([fold.loss(&values, self.spread), fold.absolute_error(&values)], solutions))
        })?;
        let (losses, solutions): (Vec<[f64; 2]>, Vec<_>) = outcomes.into_iter().unzip();
        let [loss, absolute_error] = [0, 1].map(|k| losses.iter().map(|fold| fold[k]).sum::<f64>());
        let weight: f64 = self.folds.iter().flat_map(|fold| &fold.held_out.weights).sum();
        let mean = loss / weight;
        // Scores that are 0 but for rounding are all equal.
        let score = if self.is_regression() { mean.sqrt() } else { mean }.max(1e-4 * self.spread);
        self.trials.insert(point, Trial { score, absolute_error, accuracy, solutions });
        Ok(score)
    }

    fn is_regression(&self) -> bool {
        matches!(self.folds[0].problem.formulation, Formulation::Regression { .. })
    }

    /// The scores along one axis through the best point: that of C, if it had a choice.
    fn curve(&self) -> Option<TuningCurve> {
        let Space { kernels, costs, tubes } = self.space;
        let axis = [1, 0, 2].into_iter().find(|&axis| self.space.sizes()[axis] > 1)?;
        let chosen = &kernels.values[self.best[0]];
        let column = chosen.spreads.iter().position(|spread| spread.is_finite())?;
        let value = |point: &Point| match (axis, &kernels.values[point[0]]) {
            (1, _) => ("C", costs.values[point[1]]),
            (2, _) => ("epsilon", tubes.values[point[2]]),
            (_, KernelFunction { form: Form::Product(power), .. }) => ("gamma", power.gamma),
            (_, kernel) if kernel.spreads.len() == 1 => ("bandwidth", kernel.spreads[0]),
            (_, kernel) => {
                ("multiple of the bandwidths", kernel.spreads[column] / chosen.spreads[column])
            }
        };
        let on_line =
            |point: &Point| (0..3).all(|other| other == axis || point[other] == self.best[other]);
        let points = self.trials.iter().filter(|(point, _)| on_line(point));
        let points = points.map(|(point, trial)| (value(point).1, trial.score)).collect();
        let criterion = if self.is_regression() {
            "cross-validated RMSE"
        } else {
            "cross-validated smoothed error rate"
        };
        let (parameter, chosen) = value(&self.best);
        Some(TuningCurve::new(parameter, criterion, points, chosen))
    }

    fn notes(&self) -> Vec<Note> {
        let (sizes, listed) = (self.space.sizes(), self.space.listed());
        let ends = [
            (
                !listed[0] && self.best[0] == 0,
                "`bandwidth` ended at the narrowest value that is tried, and a narrower one may do better",
            ),
            (
                !listed[1] && self.best[1] + 1 == sizes[1],
                "`C` ended at the highest value that is tried, and a higher one may do better",
            ),
        ];
        ends.into_iter().filter(|end| end.0).map(|end| Note::new(NoteKind::Tuning, end.1)).collect()
    }
}
