//! Sequential minimal optimisation: exchanges between two coefficients at a time, the second chosen
//! for the greatest gain (Fan, Chen and Lin, 2005).

use super::block::{Block, in_lanes};
use super::variable::NEVER;
use crate::numeric::lanes::{LANES, Lane, Vector, all, get};
use fearless_simd::{Level, dispatch, prelude::*, u64x8};

/// The low bits of a score that hold its position, so that one maximum finds both.
const POSITION: u64 = (1 << 12) - 1;

/// The most variables that a block may have.
pub const LARGEST_BLOCK: usize = POSITION as usize + 1;

/// Makes exchanges until the block's gap is within `goal`, but at most `budget`. Gives their number.
pub fn exchange(block: &mut Block<'_>, goal: f64, budget: usize, level: Level) -> usize {
    assert!(block.size() <= LARGEST_BLOCK);
    let (variables, epsilon) = (&block.variables, block.epsilon);
    let diagonal = in_lanes((0..block.size()).map(|i| block.entry(i, i)), 0.0);
    let largest = diagonal.as_flattened().iter().copied().fold(0.0, f64::max);
    let mut exchanger = Exchanger {
        rise: in_lanes(variables.iter().map(|variable| variable.rise_price(epsilon)), -NEVER),
        fall: in_lanes(variables.iter().map(|variable| variable.fall_price(epsilon)), NEVER),
        diagonal,
        least_curvature: (1e-15 * largest).max(1e-100),
        block,
    };
    dispatch!(level, simd => exchanger.run(simd, goal, budget))
}

struct Exchanger<'a, 'k> {
    block: &'a mut Block<'k>,
    rise: Vec<Lane>,
    fall: Vec<Lane>,
    diagonal: Vec<Lane>,
    /// Two equal rows have no curvature between them, and their exchange runs to a bound.
    least_curvature: f64,
}

impl Exchanger<'_, '_> {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, goal: f64, budget: usize) -> usize {
        let mut i = self.update(simd, 0, 0, 0.0);
        for done in 0..budget {
            let rate = self.block.residual(i) + self.rise.as_flattened()[i];
            let (j, least) = self.partner(simd, i, rate);
            if rate - least <= goal || j >= self.block.size() {
                return done;
            }
            let amount = self.transfer(i, j, rate);
            i = self.update(simd, i, j, amount);
        }
        budget
    }

    /// The variable whose fall gains most against the rise of `i`, and the least rate of any fall.
    #[inline(always)]
    fn partner<S: Simd>(&self, simd: S, i: usize, rate: f64) -> (usize, f64) {
        let (mut best, mut least) = (Best::new(simd), all(simd, NEVER));
        let (own, minus_two) = (all(simd, self.diagonal.as_flattened()[i]), all(simd, -2.0));
        let rates = self.block.residuals.iter().zip(&self.fall);
        for ((residual, price), (shared, diagonal)) in
            rates.zip(self.block.row(i).iter().zip(&self.diagonal))
        {
            let fall = get(simd, residual) + get(simd, price);
            least = least.min(fall);
            let slope = (all(simd, rate) - fall).max(0.0);
            let curvature = get(simd, shared).mul_add(minus_two, get(simd, diagonal) + own);
            best.offer((slope * slope / curvature.max(self.least_curvature)).min(NEVER));
        }
        (best.position(), least.reduce_min())
    }

    /// Raises `i` and lowers `j` by the best amount, and gives it.
    #[inline(always)]
    fn transfer(&mut self, i: usize, j: usize, rate: f64) -> f64 {
        let (block, diagonal) = (&mut *self.block, self.diagonal.as_flattened());
        let slope = rate - (block.residual(j) + self.fall.as_flattened()[j]);
        let curvature = diagonal[i] + diagonal[j] - 2.0 * block.entry(i, j);
        let (rising, falling) = (block.variables[i], block.variables[j]);
        let (above, below) = (rising.ceiling() - rising.value, falling.value - falling.floor());
        let amount = (slope / curvature.max(self.least_curvature)).min(above).min(below).max(0.0);
        // One that reaches its end must sit on it exactly.
        let raised = if amount == above { rising.ceiling() } else { rising.value + amount };
        let lowered = if amount == below { falling.floor() } else { falling.value - amount };
        for (k, value) in [(i, raised), (j, lowered)] {
            block.variables[k].value = value;
            self.rise.as_flattened_mut()[k] = block.variables[k].rise_price(block.epsilon);
            self.fall.as_flattened_mut()[k] = block.variables[k].fall_price(block.epsilon);
        }
        amount
    }

    /// Brings the residuals up to date with a transfer, and gives the best variable to raise next.
    #[inline(always)]
    fn update<S: Simd>(&mut self, simd: S, i: usize, j: usize, amount: f64) -> usize {
        let (mut best, amount) = (Best::new(simd), all(simd, amount));
        let rows = self.block.row(i).iter().zip(self.block.row(j));
        for ((residual, price), (raised, lowered)) in
            self.block.residuals.iter_mut().zip(&self.rise).zip(rows)
        {
            let updated =
                (get(simd, lowered) - get(simd, raised)).mul_add(amount, get(simd, residual));
            updated.store_array(residual);
            best.offer(updated + get(simd, price));
        }
        best.position().min(self.block.size() - 1)
    }
}

/// The position of the highest of the finite scores offered, to twelve digits.
struct Best<S: Simd> {
    scores: Vector<S>,
    positions: u64x8<S>,
}

impl<S: Simd> Best<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let positions = u64x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
        Self { scores: all(simd, f64::MIN), positions }
    }

    #[inline(always)]
    fn offer(&mut self, scores: Vector<S>) {
        let marked = (scores.bitcast::<u64x8<S>>() & !POSITION) | self.positions;
        self.scores = self.scores.max(marked.bitcast::<Vector<S>>());
        self.positions += LANES as u64;
    }

    #[inline(always)]
    fn position(&self) -> usize {
        (self.scores.reduce_max().to_bits() & POSITION) as usize
    }
}
