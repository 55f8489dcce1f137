//! The outer loop: choose a working set, solve it, and bring the other residuals up to date with one
//! product, which is where the cores and the time go.

use super::block::{Block, in_lanes};
use super::kernel_matrix::KernelMatrix;
use super::variable::{Extremes, Variable};
use super::{Dual, Solution, Stopping, newton, pairs};
use crate::base::context::Context;
use crate::base::error::{Error, ErrorKind, Result};
use crate::numeric::lanes::{LANES, Lanes};

/// The size of a working set, and how many of its free variables the next one keeps.
const SET_SIZE: usize = 1024;
const KEPT: usize = 704;

/// Up to this many free variables, a working set grows to hold them all.
const MOST_FREE: usize = 1024;

/// The most variables in a working set.
pub const LARGEST_SET: usize = MOST_FREE + SET_SIZE - KEPT;

/// The part of the gap that is left when a working set is done: the rest will have moved by then.
const LEFT_OF_GAP: f64 = 0.2;

/// A variable is settled if it is this part of the gap away from wanting to move.
const SETTLED: f64 = 0.075;

/// Polishing costs about the cube of the free variables, in kernel values. So much is always allowed.
const SMALL_POLISH: usize = 400usize.pow(3);

/// The most working sets that polishing may take.
const POLISHING_ROUNDS: usize = 40;

/// When one working set holds all the variables and this many solutions of it in a row do not narrow the
/// gap, what is left is rounding.
const IDLE_ROUNDS: usize = 200;

pub struct Decomposition<'a> {
    dual: &'a Dual<'a>,
    /// The dual's own, until its rounding would matter.
    matrix: &'a dyn KernelMatrix,
    context: &'a Context,
    variables: Vec<Variable>,
    /// Each target less Kβ. Those of rows that are left out lag until the rows come back.
    residuals: Vec<f64>,
    /// The round in which each variable last joined a working set.
    joined: Vec<u32>,
    working: Vec<u32>,
    kernel: Lanes,
    /// The largest kernel value seen, which sets the rounding error.
    largest: f64,
    rounds: usize,
    most_rounds: usize,
    iterations: usize,
    most_iterations: usize,
    /// The kernel values that products have used.
    work: usize,
}

impl<'a> Decomposition<'a> {
    pub fn new(
        dual: &'a Dual<'a>,
        variables: Vec<Variable>,
        most_iterations: usize,
        context: &'a Context,
    ) -> Result<Self> {
        let count = variables.len();
        let mut solver = Self {
            dual,
            matrix: dual.kernel,
            context,
            variables,
            residuals: Vec::new(),
            joined: vec![0; count],
            working: Vec::new(),
            kernel: Lanes::default(),
            largest: 0.0,
            rounds: 0,
            most_rounds: usize::MAX,
            iterations: 0,
            most_iterations,
            work: 0,
        };
        solver.recompute_residuals()?;
        Ok(solver)
    }

    pub fn finish(mut self, stopping: Stopping) -> Result<Solution> {
        let everyone = self.everyone();
        self.reach(stopping.gap)?;
        let free = self.variables.iter().filter(|variable| variable.is_free()).count();
        let affordable = free <= MOST_FREE && free.pow(3) <= SMALL_POLISH.max(self.work);
        if stopping.polished_gap < stopping.gap && affordable {
            self.most_rounds = self.rounds + POLISHING_ROUNDS;
            self.reach(stopping.polished_gap)?;
            self.most_rounds = usize::MAX;
            self.reach(stopping.gap)?;
        }
        // Residuals that were only ever updated agree with one another even when they are wrong.
        let total: f64 = self.variables.iter().map(|variable| variable.value.abs()).sum();
        if f64::EPSILON * self.largest * total > stopping.gap {
            self.recompute_residuals()?;
        }
        let gap = self.extremes(&everyone).gap();
        let fits = self.dual.targets.iter().zip(&self.residuals).map(|(y, residual)| y - residual);
        let norm: f64 = self.variables.iter().zip(fits).map(|(beta, fit)| beta.value * fit).sum();
        let indefinite = norm < -total * (stopping.gap + 1e-9 * self.largest * total);
        self.snap_to_bounds();
        Ok(Solution {
            intercept: self.intercept(&everyone),
            coefficients: self.variables.iter().map(|variable| variable.value).collect(),
            iterations: self.iterations,
            gap,
            indefinite,
        })
    }

    fn everyone(&self) -> Vec<u32> {
        (0..self.variables.len() as u32).collect()
    }

    fn recompute_residuals(&mut self) -> Result<()> {
        self.residuals = self.dual.targets.to_vec();
        let everyone = self.everyone();
        self.catch_up(&everyone, &everyone, &vec![0.0; everyone.len()])
    }

    /// Brings the gap of all the variables within `goal`, on the true matrix if a rounded one will not do.
    fn reach(&mut self, goal: f64) -> Result<()> {
        let everyone = self.everyone();
        self.descend(&everyone, goal)?;
        let Some(finer) = self.finer_matrix(goal) else { return Ok(()) };
        self.matrix = finer;
        self.recompute_residuals()?;
        self.descend(&everyone, goal)
    }

    /// The true matrix, if the rounding of the one in use could be a tenth of `goal`.
    fn finer_matrix(&self, goal: f64) -> Option<&'a dyn KernelMatrix> {
        let (error, finer) = self.matrix.rounding()?;
        let squares: f64 = self.variables.iter().map(|variable| variable.value.powi(2)).sum();
        // Entries are rounded independently, so this is five deviations of a residual's error.
        (3.0 * error * squares.sqrt() > 0.1 * goal).then_some(finer)
    }

    /// Moves the `active` variables until their gap is within `goal`, the budget is spent, or the matrix
    /// is too coarse.
    fn descend(&mut self, active: &[u32], goal: f64) -> Result<()> {
        let (mut least_gap, mut idle) = (f64::INFINITY, 0);
        loop {
            self.context.check_cancelled()?;
            let extremes = self.extremes(active);
            let is_idle = active.len() <= SET_SIZE && extremes.gap() >= least_gap;
            (least_gap, idle) = (least_gap.min(extremes.gap()), if is_idle { idle + 1 } else { 0 });
            let spent = self.iterations >= self.most_iterations
                || self.rounds >= self.most_rounds
                || idle >= IDLE_ROUNDS;
            if extremes.gap() <= goal || spent || self.finer_matrix(goal).is_some() {
                return Ok(());
            }
            let reach = SETTLED * extremes.gap();
            let (restless, settled): (Vec<u32>, Vec<u32>) = active.iter().partition(|&&i| {
                let (rise, fall) = self.rates(i);
                rise > extremes.middle() - reach || fall < extremes.middle() + reach
            });
            if active.len() > 2 * SET_SIZE && 10 * settled.len() >= 3 * active.len() {
                // Shrinking. It is a guess, so the rest are looked at again before long.
                let before = self.values(&restless);
                self.descend(&restless, goal.max(extremes.gap() / 4.0))?;
                self.catch_up(&settled, &restless, &before)?;
            } else {
                self.round(active, extremes, goal)?;
            }
        }
    }

    /// Solves one working set.
    fn round(&mut self, active: &[u32], extremes: Extremes, goal: f64) -> Result<()> {
        self.rounds += 1;
        let holds_all_free = self.choose_working_set(active);
        let (working, size) = (self.working.clone(), self.working.len());
        // Room for the largest set, so that the memory is faulted in only once.
        let largest = LARGEST_SET.min(self.variables.len());
        let room = self.kernel.room(largest * largest.div_ceil(LANES));
        let kernel = &mut room[..size * size.div_ceil(LANES)];
        self.matrix.block(&working, kernel.as_flattened_mut(), self.context)?;
        let mut block = Block {
            kernel,
            variables: working.iter().map(|&i| self.variables[i as usize]).collect(),
            residuals: in_lanes(working.iter().map(|&i| self.residuals[i as usize]), 0.0),
            epsilon: self.dual.epsilon,
        };
        self.largest = (0..size).map(|i| block.entry(i, i).abs()).fold(self.largest, f64::max);
        let share = if size == active.len() { 0.0 } else { LEFT_OF_GAP };
        let goal = (share * extremes.gap()).max(goal / 2.0);
        let budget = self.most_iterations - self.iterations;
        // Even a round that rounding brings to a halt must use up some of the budget.
        self.iterations +=
            solve_block(&mut block, goal, budget, holds_all_free, self.context)?.max(1);
        let Block { variables, .. } = block;
        let before = self.values(&working);
        working.iter().zip(variables).for_each(|(&i, moved)| self.variables[i as usize] = moved);
        self.catch_up(active, &working, &before)
    }

    /// Takes the free variables, all of them if they are few and else those that joined last, and adds
    /// the variables that most want to rise and to fall. Tells whether it holds all the free ones.
    fn choose_working_set(&mut self, active: &[u32]) -> bool {
        let is_free = |i: &u32| self.variables[*i as usize].is_free();
        let mut chosen: Vec<u32> = active.iter().copied().filter(is_free).collect();
        let holds_all_free = chosen.len() <= MOST_FREE;
        if !holds_all_free {
            chosen = self.working.iter().copied().filter(is_free).collect();
            chosen.retain(|i| active.binary_search(i).is_ok());
            chosen.sort_by_key(|&i| std::cmp::Reverse(self.joined[i as usize]));
            chosen.truncate(KEPT);
            chosen.sort_unstable();
        }
        let places = SET_SIZE - chosen.len().min(KEPT);
        if active.len() <= chosen.len() + places {
            self.working = active.to_vec();
            return true;
        }
        let mut taken = chosen.iter().peekable();
        let (mut rising, mut falling) = (Vec::new(), Vec::new());
        for &i in active.iter().filter(|i| taken.next_if_eq(i).is_none()) {
            let (rise, fall) = self.rates(i);
            rising.push((-rise, i));
            falling.push((fall, i));
        }
        for mut candidates in [rising, falling] {
            candidates.select_nth_unstable_by(places / 2, |a, b| a.0.total_cmp(&b.0));
            for &(_, i) in &candidates[..places / 2] {
                self.joined[i as usize] = self.rounds as u32;
                chosen.push(i);
            }
        }
        chosen.sort_unstable();
        chosen.dedup();
        self.working = chosen;
        holds_all_free
    }

    /// Updates the residuals of `lagging` for the moves of `moved` since their values were `before`.
    fn catch_up(&mut self, lagging: &[u32], moved: &[u32], before: &[f64]) -> Result<()> {
        let change = |(&i, before): (&u32, &f64)| (i, self.variables[i as usize].value - before);
        let (columns, changes): (Vec<u32>, Vec<f64>) =
            moved.iter().zip(before).map(change).filter(|(_, change)| *change != 0.0).unzip();
        if columns.is_empty() {
            return Ok(());
        }
        let sums = self.matrix.product(lagging, &columns, &changes, self.context)?;
        self.work += lagging.len() * columns.len();
        if !sums.iter().all(|sum| sum.abs() < 1e200) {
            return Err(Error::new(ErrorKind::Numerical, "the support vector machine overflowed")
                .with_help("scale the columns, or lower `C` or `degree`"));
        }
        lagging.iter().zip(sums).for_each(|(&i, sum)| self.residuals[i as usize] -= sum);
        Ok(())
    }

    /// A coefficient that misses a bound or 0 by rounding alone would pin the intercept.
    fn snap_to_bounds(&mut self) {
        let largest =
            self.variables.iter().map(|variable| variable.value.abs()).fold(0.0, f64::max);
        for Variable { value, lower, upper } in &mut self.variables {
            let slack = 1e-13 * largest.min(1e3 * (*upper - *lower));
            let near = [0.0, *lower, *upper].into_iter().find(|end| (*value - end).abs() <= slack);
            *value = near.unwrap_or(*value);
        }
    }

    /// What the free variables agree on; with none, the middle of the intercepts that are best.
    fn intercept(&self, everyone: &[u32]) -> f64 {
        let free = everyone.iter().filter(|&&i| self.variables[i as usize].is_free());
        match free.fold((0.0, 0.0), |(sum, count), &i| (sum + self.rates(i).0, count + 1.0)) {
            (_, 0.0) => self.extremes(everyone).middle(),
            (sum, count) => sum / count,
        }
    }

    /// The rates for raising and for lowering variable `i`.
    #[inline]
    fn rates(&self, i: u32) -> (f64, f64) {
        let (variable, residual) = (&self.variables[i as usize], self.residuals[i as usize]);
        let epsilon = self.dual.epsilon;
        (residual + variable.rise_price(epsilon), residual + variable.fall_price(epsilon))
    }

    fn extremes(&self, active: &[u32]) -> Extremes {
        let with_residual = |&i: &u32| (&self.variables[i as usize], self.residuals[i as usize]);
        Extremes::of(active.iter().map(with_residual), self.dual.epsilon)
    }

    fn values(&self, of: &[u32]) -> Vec<f64> {
        of.iter().map(|&i| self.variables[i as usize].value).collect()
    }
}

/// Exchanges pairs for as long as Newton steps would take, and then, if `exactly`, takes those. Gives
/// the iterations used.
fn solve_block(
    block: &mut Block<'_>,
    goal: f64,
    budget: usize,
    exactly: bool,
    context: &Context,
) -> Result<usize> {
    let mut used = 0;
    loop {
        context.check_cancelled()?;
        let spell = (4 * block.size()).min(budget - used);
        let done = pairs::exchange(block, goal, spell, context.simd_level());
        used += done;
        if done < spell || used == budget || !exactly {
            return Ok(used);
        }
        let free = block.free_count();
        if used >= free * free / 16 {
            let steps = (4 * block.size()).min((budget - used) / (1 + free));
            return Ok((used + newton::descend(block, goal, steps, context)?).min(budget));
        }
    }
}
