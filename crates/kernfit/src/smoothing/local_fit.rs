//! Solving one query's normal equations, lowering the degree where they are ill-conditioned.
//!
//! **The rule**, which every path shares. Terms are taken in order. A degree is given up, for the next
//! lower one, if one of its terms
//! - varies hardly at all: its weighted mean square is under 1e-12 of its natural size, which is one
//!   bandwidth, or the farthest that any row lies from the query in that column if that is less; or
//! - is nearly a combination of the earlier terms: under 1e-6 of its mean square is left by them;
//!
//! or if with it the query lies over 100 weighted standard deviations from the rows around it. That keeps
//! the absolute weights of the targets from adding up to more than 100.

use super::terms::Terms;

const LEAST_SIZE: f64 = 1e-12;
const LEAST_PIVOT: f64 = 1e-6;
const MOST_LEVERAGE: f64 = 1e4;

/// What became of a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// The sums were not accurate enough for the tolerance, or for the rule to be sure.
    Uncertain,
    /// No row is within reach.
    Empty,
    Fitted,
    /// Fitted, with a lower degree than was asked for.
    Lowered,
}

/// How far the sums may be off.
#[derive(Debug, Clone, Copy)]
pub struct Uncertainty<'a> {
    /// The error in the first sum, as a part of it.
    pub relative: f64,
    /// Each column's natural size, in bandwidths.
    pub sizes: &'a [f64],
    /// If given, each difference in a term multiplies its error by its column's entry, rather than by
    /// its natural size.
    pub growth: Option<&'a [f64]>,
}

/// Space to solve in, which afterwards holds the solution.
#[derive(Debug)]
pub struct LocalFit<'a> {
    terms: &'a Terms,
    factors: Vec<[Option<usize>; 2]>,
    /// The error allowed in a prediction, for targets of range 1.
    tolerance: f64,
    /// The Cholesky factor of the normal matrix over its first entry, row by row.
    lower: Vec<f64>,
    /// For each term, the error in its sums over that in the first.
    error_scales: Vec<f64>,
    /// A row's weight in the prediction is its weighted similarity times this dotted with its terms.
    pub influence: Vec<f64>,
    /// For each output, the coefficient of each term; 0 for those given up. The first is the prediction.
    pub coefficients: Vec<f64>,
}

impl<'a> LocalFit<'a> {
    pub fn new(terms: &'a Terms, tolerance: f64) -> Self {
        let zeros = |count| vec![0.0; count];
        let (count, factors) = (terms.count(), terms.factors().collect());
        Self {
            terms,
            factors,
            tolerance,
            lower: zeros(Terms::product_sum(count, 0)),
            error_scales: zeros(count),
            influence: zeros(count),
            coefficients: zeros(count * terms.outputs),
        }
    }

    #[inline]
    pub fn prediction(&self, output: usize) -> f64 {
        self.coefficients[output * self.influence.len()]
    }

    #[inline]
    pub fn solve(&mut self, sums: &[f64], uncertainty: Uncertainty<'_>) -> Outcome {
        if !(sums[0] > 0.0 && sums[0].is_finite()) {
            return Outcome::Empty;
        }
        let scale = 1.0 / sums[0];
        if self.terms.degree > 0 {
            return self.solve_polynomial(sums, scale, uncertainty);
        }
        self.influence[0] = scale;
        self.coefficients.iter_mut().zip(&sums[1..]).for_each(|(mean, sum)| *mean = sum * scale);
        if uncertainty.relative <= self.tolerance { Outcome::Fitted } else { Outcome::Uncertain }
    }

    fn solve_polynomial(
        &mut self,
        sums: &[f64],
        scale: f64,
        uncertainty: Uncertainty<'_>,
    ) -> Outcome {
        let Some(sound) = self.factorise(sums, scale, uncertainty) else {
            return Outcome::Uncertain;
        };
        let count = (0..=self.terms.degree)
            .map(|degree| self.terms.count_up_to(degree))
            .filter(|&count| count <= sound)
            .max()
            .unwrap_or(1);
        self.influence[count..].fill(0.0);
        back_substitute(&self.lower, &mut self.influence[..count]);
        let weighed = |values: &[f64]| {
            values
                .iter()
                .zip(&self.error_scales)
                .map(|(value, scale)| value.abs() * scale)
                .sum::<f64>()
        };
        let mut largest: f64 = 0.0;
        for (output, coefficients) in
            self.coefficients.chunks_exact_mut(self.terms.count()).enumerate()
        {
            coefficients.fill(0.0);
            for term in 0..count {
                coefficients[term] = forward_step(
                    &self.lower,
                    term,
                    sums[self.terms.target_sum(output, term)] * scale,
                    coefficients,
                );
            }
            back_substitute(&self.lower, &mut coefficients[..count]);
            largest = largest.max(weighed(coefficients));
        }
        // To first order, the prediction is off by influence · (errors in target sums - errors in the matrix · coefficients).
        let error = uncertainty.relative * weighed(&self.influence) * (1.0 + largest);
        self.influence.iter_mut().for_each(|influence| *influence *= scale);
        if error > self.tolerance {
            Outcome::Uncertain
        } else if count < self.terms.count() {
            Outcome::Lowered
        } else {
            Outcome::Fitted
        }
    }

    /// Factorises as far as the rule allows, and returns how many terms that is, or `None` if errors in
    /// the sums could change it. Leaves in `influence` the first half of its solution.
    fn factorise(
        &mut self,
        sums: &[f64],
        scale: f64,
        Uncertainty { relative, sizes, growth }: Uncertainty<'_>,
    ) -> Option<usize> {
        let (mut leverage, mut least_pivot, mut worst_error) = (0.0, 1.0_f64, 0.0_f64);
        for (term, columns) in self.factors.iter().enumerate() {
            let size: f64 = columns.iter().flatten().map(|&column| sizes[column]).product();
            self.error_scales[term] =
                columns.iter().flatten().map(|&column| growth.unwrap_or(sizes)[column]).product();
            let (earlier, row) = self.lower.split_at_mut(Terms::product_sum(term, 0));
            let (square, error) = (
                sums[Terms::product_sum(term, term)] * scale,
                relative * self.error_scales[term].powi(2),
            );
            if !is_surely_above(square, LEAST_SIZE * size * size, error)? {
                return Some(term);
            }
            for other in 0..term {
                row[other] = forward_step(
                    earlier,
                    other,
                    sums[Terms::product_sum(term, other)] * scale,
                    row,
                );
            }
            let left = square - row[..term].iter().map(|entry| entry * entry).sum::<f64>();
            worst_error = worst_error.max(error / square);
            // Elimination magnifies errors by about one over the least pivot so far.
            if !is_surely_above(left / square, LEAST_PIVOT, 4.0 * worst_error / least_pivot)? {
                return Some(term);
            }
            least_pivot = least_pivot.min(left / square);
            row[term] = left.sqrt();
            self.influence[term] =
                forward_step(&self.lower, term, f64::from(term == 0), &self.influence);
            leverage += self.influence[term].powi(2);
            if is_surely_above(leverage, MOST_LEVERAGE, 4.0 * leverage * worst_error / least_pivot)?
            {
                return Some(term);
            }
        }
        Some(self.factors.len())
    }
}

/// Whether `value` is above `limit`, unless it is within `error` of it.
#[inline]
fn is_surely_above(value: f64, limit: f64, error: f64) -> Option<bool> {
    (error == 0.0 || (value - limit).abs() > error).then_some(value > limit)
}

/// Entry `row` of the solution of `lower · z = b`, from `b`'s entry and the earlier ones of `z`.
#[inline]
fn forward_step(lower: &[f64], row: usize, entry: f64, solved: &[f64]) -> f64 {
    let entries = &lower[Terms::product_sum(row, 0)..][..=row];
    (entry - entries[..row].iter().zip(solved).map(|(a, b)| a * b).sum::<f64>()) / entries[row]
}

/// Solves `lowerᵀ · x = values` in place.
#[inline]
fn back_substitute(lower: &[f64], values: &mut [f64]) {
    for row in (0..values.len()).rev() {
        let entries = &lower[Terms::product_sum(row, 0)..][..=row];
        values[row] /= entries[row];
        let (earlier, solved) = values.split_at_mut(row);
        earlier.iter_mut().zip(entries).for_each(|(value, entry)| *value -= entry * solved[0]);
    }
}
