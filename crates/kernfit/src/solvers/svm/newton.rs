//! An active-set method: Newton steps on all the free coefficients at once, each as far as the first
//! bound, and one more coefficient set free whenever those are at their best (Scheinberg, 2006).
//!
//! A step costs as much as hundreds of exchanges, but their number does not grow with the condition of
//! the kernel matrix, and the end is exact.

use super::block::Block;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::numeric::panel::dot;
use fearless_simd::{Simd, dispatch};

/// Added to the diagonal, in proportion to it. The step along a direction without curvature is then
/// long instead of undefined, and the line search makes up for the bias.
const RIDGE: f64 = 2e-14;

/// Takes steps until the block's gap is within `goal`, but at most `budget`. Gives their cost, in
/// exchanges of pairs.
pub fn descend(
    block: &mut Block<'_>,
    goal: f64,
    budget: usize,
    context: &Context,
) -> Result<usize> {
    let shift = (0..block.size()).map(|i| block.entry(i, i)).fold(f64::INFINITY, f64::min);
    let mean = (0..block.size()).map(|i| block.entry(i, i)).sum::<f64>() / block.size() as f64;
    let shift = shift.max(1e-3 * mean).max(1e-100);
    dispatch!(context.simd_level(), simd => {
        let factor = Factor { simd, columns: Vec::new() };
        ActiveSet { block, members: Vec::new(), factor, shift }.run(goal, budget, context)
    })
}

/// A variable that the steps may move, on one side of the kink.
#[derive(Clone, Copy)]
struct Member {
    index: usize,
    floor: f64,
    ceiling: f64,
    price: f64,
}

struct ActiveSet<'a, 'k, S> {
    block: &'a mut Block<'k>,
    members: Vec<Member>,
    /// Of the members' kernel matrix plus `shift`.
    factor: Factor<S>,
    /// Steps add up to 0, so a constant added to the kernel changes none; but it makes the matrix
    /// regular whenever the step is unique.
    shift: f64,
}

impl<S: Simd> ActiveSet<'_, '_, S> {
    #[inline(always)]
    fn run(&mut self, goal: f64, budget: usize, context: &Context) -> Result<usize> {
        for index in 0..self.block.size() {
            context.check_cancelled()?;
            if self.block.variables[index].is_free() && !self.admit(index, true) {
                return Ok(0);
            }
        }
        let mut cost = self.members.len().pow(2) / 32;
        for _ in 0..budget {
            context.check_cancelled()?;
            cost += 1 + self.members.len() / 2;
            if self.members.len() > 1 && self.step() {
                continue;
            }
            if self.block.extremes().gap() <= goal {
                break;
            }
            if let Some((index, rising)) = self.most_wanted(goal)
                && !self.admit(index, rising)
            {
                break;
            }
        }
        Ok(cost)
    }

    /// Makes a member of `index`, to move as `rising` says. Fails if the kernel is indefinite.
    #[inline(always)]
    fn admit(&mut self, index: usize, rising: bool) -> bool {
        let (variable, epsilon) = (self.block.variables[index], self.block.epsilon);
        let positive = variable.value > 0.0 || (variable.value == 0.0 && rising);
        let (floor, ceiling, price) =
            if positive { (0.0, variable.upper, -epsilon) } else { (variable.lower, 0.0, epsilon) };
        self.members.push(Member { index, floor, ceiling, price });
        let entry = |member: &Member| self.block.entry(index, member.index) + self.shift;
        self.factor.append(self.members.iter().map(entry).collect())
    }

    /// The members' rates, less their mean, and that mean, which estimates the intercept.
    #[inline(always)]
    fn rates(&self) -> (Vec<f64>, f64) {
        let rate = |member: &Member| self.block.residual(member.index) + member.price;
        let mut rates: Vec<f64> = self.members.iter().map(rate).collect();
        let mean = centre(&mut rates);
        (rates, mean)
    }

    /// The variable outside the set that most wants to move, and whether that is upward; `None` if the
    /// members themselves are further from their best.
    #[inline(always)]
    fn most_wanted(&self, goal: f64) -> Option<(usize, bool)> {
        let (rates, mean) = self.rates();
        let intercept = if rates.is_empty() { self.block.extremes().middle() } else { mean };
        let unsettled = rates.iter().fold(0.0, |most: f64, rate| most.max(rate.abs()));
        let (mut wanted, mut most) = (None, (2.0 * unsettled).max(goal / 4.0));
        for (index, variable) in self.block.variables.iter().enumerate() {
            let (residual, epsilon) = (self.block.residual(index) - intercept, self.block.epsilon);
            let rise = residual + variable.rise_price(epsilon);
            let fall = -(residual + variable.fall_price(epsilon));
            if rise.max(fall) > most {
                (wanted, most) = (Some((index, rise > fall)), rise.max(fall));
            }
        }
        wanted
    }

    /// Takes a Newton step, and tells whether a member's bound cut it short. That member leaves.
    #[inline(always)]
    fn step(&mut self) -> bool {
        let (rates, _) = self.rates();
        let direction = self.factor.solve_with_zero_sum(&rates);
        let mut change = vec![0.0; self.block.size()];
        for (member, &amount) in self.members.iter().zip(&direction) {
            add_multiple(&mut change, amount, self.block.row(member.index).as_flattened());
        }
        let moves = || self.members.iter().zip(&direction);
        let slope = dot(self.factor.simd, &rates, &direction);
        let curvature: f64 = moves().map(|(member, amount)| amount * change[member.index]).sum();
        if slope <= 0.0 || !slope.is_finite() {
            return false;
        }
        // A far longer step than Newton's would rest on a curvature that is only rounding.
        let mut length = slope / curvature.max(slope / 16.0);
        let mut blocked = None;
        for (position, (member, &amount)) in moves().enumerate() {
            let end = if amount > 0.0 { member.ceiling } else { member.floor };
            let room = (end - self.block.variables[member.index].value) / amount;
            if amount != 0.0 && room < length {
                (length, blocked) = (room, Some((position, end)));
            }
        }
        for (member, amount) in self.members.iter().zip(&direction) {
            let value = &mut self.block.variables[member.index].value;
            *value = (*value + length * amount).clamp(member.floor, member.ceiling);
        }
        add_multiple(self.block.residuals.as_flattened_mut(), -length, &change);
        if let Some((position, end)) = blocked {
            self.block.variables[self.members.remove(position).index].value = end;
            self.factor.remove(position);
        }
        blocked.is_some()
    }
}

/// A Cholesky factor `L` that gains and loses rows, kept by columns: each from the diagonal down.
struct Factor<S> {
    simd: S,
    columns: Vec<Vec<f64>>,
}

impl<S: Simd> Factor<S> {
    /// Adds a last `row` to the matrix. Fails if that makes it plainly indefinite.
    #[inline(always)]
    fn append(&mut self, mut row: Vec<f64>) -> bool {
        let diagonal = row.pop().unwrap_or_default();
        self.forward([&mut row]);
        let pivot = diagonal - dot(self.simd, &row, &row);
        self.columns.iter_mut().zip(row).for_each(|(column, entry)| column.push(entry));
        self.columns.push(vec![(pivot.abs() + RIDGE * diagonal).sqrt()]);
        diagonal > 0.0 && pivot > -1e-6 * diagonal
    }

    /// Takes out a row and its column, which the later columns absorb by rotations.
    #[inline(always)]
    fn remove(&mut self, position: usize) {
        let mut spare = self.columns.remove(position);
        for (j, column) in self.columns.iter_mut().enumerate() {
            if j < position {
                column.remove(position - j);
                continue;
            }
            let spare = &mut spare[j - position + 1..];
            let length = column[0].hypot(spare[0]);
            let (cosine, sine) = (column[0] / length, spare[0] / length);
            for (a, b) in column.iter_mut().zip(spare) {
                (*a, *b) = (cosine * *a + sine * *b, cosine * *b - sine * *a);
            }
        }
    }

    /// Multiplies each of `sides` by the inverse of `L`.
    #[inline(always)]
    fn forward<const N: usize>(&self, mut sides: [&mut [f64]; N]) {
        for (j, column) in self.columns.iter().enumerate() {
            for side in &mut sides {
                let value = side[j] / column[0];
                side[j] = value;
                add_multiple(&mut side[j + 1..], -value, &column[1..]);
            }
        }
    }

    /// The `x` that adds up to 0 and for which `L L' x` is `side` plus a constant.
    #[inline(always)]
    fn solve_with_zero_sum(&self, side: &[f64]) -> Vec<f64> {
        let (mut x, mut ones) = (side.to_vec(), vec![1.0; side.len()]);
        self.forward([&mut x, &mut ones]);
        let constant = dot(self.simd, &x, &ones) / dot(self.simd, &ones, &ones);
        add_multiple(&mut x, -constant, &ones);
        for (j, column) in self.columns.iter().enumerate().rev() {
            x[j] = (x[j] - dot(self.simd, &column[1..], &x[j + 1..])) / column[0];
        }
        centre(&mut x);
        x
    }
}

/// Subtracts the mean, and gives it.
#[inline(always)]
fn centre(values: &mut [f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    mean
}

#[inline(always)]
fn add_multiple(sums: &mut [f64], factor: f64, values: &[f64]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += factor * value;
    }
}
