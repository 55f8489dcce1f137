//! Finishing a least-squares fit: coefficients, rank, and the factor that inference needs.

use super::elimination::Elimination;
use super::gram::{Correction, Gram};
use crate::base::context::Context;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::Matrix;
use crate::numeric::double::{Double, DoubleMatrix};

/// A column is dependent if changes of this size, relative to the columns' spreads, would make it so.
const DEPENDENT_WITHIN: f64 = 1e-12;

/// What to solve for.
#[derive(Debug, Clone, Copy, Default)]
pub struct Problem<'a> {
    pub intercept: bool,
    /// `b'Pb` is added to the sum of squares, where `b` has the intercept first. Only the upper
    /// triangle of `P` is read.
    pub penalty: Option<&'a DoubleMatrix>,
    /// For terms computed from the data, how many times each magnifies the data's rounding.
    pub magnification: Option<&'a [f64]>,
}

/// Whether the precision of the sums was enough for a solution.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Accuracy {
    Enough,
    /// One [`Correction`] will do.
    NeedsCorrection,
    NeedsExactSums,
}

/// A fit. Its vectors have an entry for the constant, then one for each term less its origin.
#[derive(Debug, Clone)]
pub struct Solution {
    /// Of each term, then of each target. Without an intercept it is zero.
    pub origin: Vec<f64>,
    /// A row for each target, which gives the target less its origin.
    pub coefficients: DoubleMatrix,
    /// `W`, with `W'W` the inverse of the penalised Gram matrix. Without a penalty, its rows make
    /// orthonormal combinations of the terms.
    pub whitening: Matrix,
    /// A row for each target: its product with each of those combinations.
    pub effects: Matrix,
    /// The entry that each row of `whitening` adds to those before it.
    pub kept: Vec<usize>,
    /// For each dependent term, a combination that is zero in every row and ends with that term.
    pub dependencies: Vec<Vec<f64>>,
    pub residual_squares: Vec<f64>,
    /// About the mean, or without an intercept about zero.
    pub total_squares: Vec<f64>,
    /// The trace of the hat matrix: the rank, unless there is a penalty.
    pub degrees: f64,
    pub accuracy: Accuracy,
}

impl Gram {
    pub fn solve(&self, context: &Context, problem: Problem<'_>) -> Result<Solution> {
        let (columns, first) = (1 + self.terms, usize::from(!problem.intercept));
        if !(0..self.size()).all(|j| self.sums.high[(j, j)] < 1e300) {
            return Err(Error::new(
                ErrorKind::Numerical,
                "the weighted sums of squares overflowed",
            )
            .with_help("give the weights or the columns in larger units"));
        }
        let (origin, mut sums) = if problem.intercept {
            (self.origin.clone(), self.sums.clone())
        } else {
            let mut moved = self.clone();
            moved.move_origin(context.simd_level(), &vec![0.0; self.origin.len()]);
            (moved.origin, moved.sums)
        };
        let total_squares = (columns..self.size()).map(|j| match problem.intercept {
            true => self.centred(j, j),
            false => sums.high[(j, j)],
        });
        let total_squares = total_squares.collect();
        if let Some(penalty) = problem.penalty {
            (0..columns).for_each(|i| sums.add_to_row(i, i, penalty.part(i, i..columns).iter()));
        }
        let noise = self.noise(problem.magnification);
        let done = Elimination::new(context, sums, first..columns, &noise)?;
        let mut solution = Solution {
            origin,
            total_squares,
            accuracy: self.accuracy(&done, first),
            ..Solution::read(done, first..columns)
        };
        problem.penalty.into_iter().for_each(|penalty| solution.discount(penalty));
        Ok(solution)
    }

    /// The sum of the products of columns `i` and `j` about their means.
    pub fn centred(&self, i: usize, j: usize) -> f64 {
        (self.entry(i, j) - self.entry(0, i) / self.entry(0, 0) * self.entry(0, j)).high
    }

    /// For each column, the sum of squares of what may be only rounding in the data.
    fn noise(&self, magnification: Option<&[f64]>) -> Vec<f64> {
        let of_column = |j: usize| {
            let (spread, origin) = (self.sums.high[(j, j)], self.origin[j - 1]);
            let magnified = magnification.and_then(|all| all.get(j - 1)).unwrap_or(&1.0);
            let rounding = (2.0 * f64::EPSILON * magnified).powi(2);
            DEPENDENT_WITHIN.powi(2) * spread
                + rounding * (spread + self.weight() * origin * origin)
        };
        (0..self.size()).map(|j| if j == 0 { 0.0 } else { of_column(j) }).collect()
    }

    /// Judged by how many times elimination magnified the rounding errors of the plain sums.
    fn accuracy(&self, done: &Elimination, first: usize) -> Accuracy {
        let exceeds = |mut rows: std::ops::Range<usize>, limit: f64| {
            rows.any(|i| done.carried(i, &self.rounded) > limit * done.squares(i).max(0.0))
        };
        let (terms, targets) = (first..1 + self.terms, 1 + self.terms..self.size());
        if exceeds(terms.clone(), 1e7) {
            Accuracy::NeedsExactSums
        } else if exceeds(terms, 1e3) || exceeds(targets, 1e6) {
            Accuracy::NeedsCorrection
        } else {
            Accuracy::Enough
        }
    }

    /// Starts a correction of `solution`, for the rows that were absorbed here.
    pub fn correction(&self, solution: &Solution) -> Correction {
        let mut coefficients = solution.coefficients.high.clone();
        for output in 0..self.outputs() {
            let target = self.terms + output;
            let value = solution.value_at(output, &self.origin[..self.terms]);
            coefficients[(output, 0)] = (value - self.origin[target]).high;
        }
        Correction::new(coefficients)
    }
}

impl Solution {
    fn read(done: Elimination, candidates: std::ops::Range<usize>) -> Self {
        let (columns, rank) = (candidates.end, done.kept.len());
        let outputs = done.rows.rows() - columns;
        let mut coefficients = DoubleMatrix::zeros(outputs, columns);
        for output in 0..outputs {
            (0..columns)
                .for_each(|j| coefficients.set(output, j, -done.rows.get(columns + output, j)));
        }
        let (mut whitening, mut effects) =
            (Matrix::zeros(rank, columns), Matrix::zeros(outputs, rank));
        for (k, &i) in done.kept.iter().enumerate() {
            let scale = 1.0 / done.squares(i).sqrt();
            (0..=i).for_each(|j| whitening[(k, j)] = scale * done.multiple(i, j));
            (0..outputs).for_each(|output| {
                effects[(output, k)] = scale * done.rows.high[(i, columns + output)]
            });
        }
        let dependent = candidates.filter(|i| done.kept.binary_search(i).is_err());
        Self {
            origin: Vec::new(),
            coefficients,
            whitening,
            effects,
            dependencies: dependent
                .map(|i| (0..=i).map(|j| done.multiple(i, j)).collect())
                .collect(),
            residual_squares: (columns..columns + outputs)
                .map(|i| done.squares(i).max(0.0))
                .collect(),
            total_squares: Vec::new(),
            degrees: rank as f64,
            accuracy: Accuracy::Enough,
            kept: done.kept,
        }
    }

    /// Takes the penalty out of the residual sums of squares and the degrees of freedom.
    fn discount(&mut self, penalty: &DoubleMatrix) {
        let size = penalty.rows();
        let entries: Vec<(usize, usize, f64)> = (0..size)
            .flat_map(|i| {
                (i..size)
                    .map(move |j| (i, j, penalty.high[(i, j)] * if i == j { 1.0 } else { 2.0 }))
            })
            .filter(|entry| entry.2 != 0.0)
            .collect();
        let cost = |b: &[f64]| entries.iter().map(|&(i, j, p)| b[i] * p * b[j]).sum::<f64>();
        for (output, squares) in self.residual_squares.iter_mut().enumerate() {
            *squares = (*squares - cost(self.coefficients.high.row(output))).max(0.0);
        }
        self.degrees -=
            (0..self.whitening.rows()).map(|k| cost(self.whitening.row(k))).sum::<f64>();
    }

    pub fn terms(&self) -> usize {
        self.coefficients.cols() - 1
    }

    /// The fitted value of target `output` where the terms have these `values`.
    pub fn value_at(&self, output: usize, values: &[f64]) -> Double {
        let share = |(j, &value): (usize, &f64)| {
            self.coefficients.get(output, 1 + j) * Double::sum_of(value, -self.origin[j])
        };
        let shares: Double = values.iter().enumerate().map(share).sum();
        shares + self.coefficients.get(output, 0) + self.origin[self.terms() + output]
    }

    /// Of all the solutions that dependent terms allow, takes the one whose coefficients, each times its
    /// entry of `spreads`, are shortest. It depends on neither the units nor the order of the terms.
    pub fn shorten(&mut self, spreads: &[f64]) {
        let product = |a: &[f64], b: &[f64]| {
            a.iter().zip(b).zip(spreads).map(|((a, b), s)| (a * s) * (b * s)).sum::<f64>()
        };
        let remove = |direction: &[f64], from: &mut [f64]| {
            let amount = product(direction, from);
            from.iter_mut().zip(direction).for_each(|(entry, step)| *entry -= amount * step);
        };
        let mut directions: Vec<Vec<f64>> = Vec::new();
        for dependency in &self.dependencies {
            // A constant term has no spread to speak of, and keeps its coefficient of zero.
            if self.partners(dependency, spreads).len() < 2 {
                continue;
            }
            let mut direction = dependency.clone();
            // Gram-Schmidt, twice over to be orthogonal to rounding.
            directions
                .iter()
                .chain(&directions)
                .for_each(|earlier| remove(earlier, &mut direction));
            let length = product(&direction, &direction).sqrt();
            direction.iter_mut().for_each(|entry| *entry /= length);
            for output in 0..self.coefficients.rows() {
                let amount = product(&direction, self.coefficients.high.row(output));
                let steps = direction.iter().map(|step| Double::from(-amount * step));
                self.coefficients.add_to_row(output, 0, steps);
            }
            (0..self.whitening.rows()).for_each(|k| remove(&direction, self.whitening.row_mut(k)));
            directions.push(direction);
        }
    }

    /// The entries that take a real part in `dependency`, the dependent one last.
    pub fn partners(&self, dependency: &[f64], spreads: &[f64]) -> Vec<usize> {
        let last = dependency.len() - 1;
        let matters = |&j: &usize| (dependency[j] * spreads[j]).abs() > 1e-8 * spreads[last];
        (1..last).filter(matters).filter(|_| spreads[last] > 0.0).chain([last]).collect()
    }
}

impl Gram {
    /// The root sum of squares of the constant (as 0) and of each term: about its mean if there is an
    /// intercept, and 0 if that is only rounding.
    pub fn spreads(&self, intercept: bool) -> Vec<f64> {
        let noise = self.noise(None);
        let spread = |j: usize| {
            let mean = self.origin[j - 1] + self.entry(0, j).high / self.weight();
            let squares =
                self.centred(j, j) + if intercept { 0.0 } else { self.weight() * mean * mean };
            if squares > noise[j] { squares.sqrt() } else { 0.0 }
        };
        (0..=self.terms).map(|j| if j == 0 { 0.0 } else { spread(j) }).collect()
    }
}
