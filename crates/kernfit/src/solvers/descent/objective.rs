//! The loss and its gradient: from sums of products, or from a pass over the rows.

use crate::base::matrix::Matrix;
use crate::numeric::panel::{Panel, dot};
use crate::solvers::least_squares::Gram;
use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Criterion {
    Squared,
    /// Quadratic within `width` of zero.
    Absolute {
        width: f64,
    },
}

impl Criterion {
    /// The objective's slope at a residual.
    #[inline(always)]
    pub(super) fn slope(self, residual: f64) -> f64 {
        match self {
            Self::Squared => residual,
            Self::Absolute { width } => (residual / width).clamp(-1.0, 1.0),
        }
    }
}

/// Coefficients, and weighted means over the rows there.
#[derive(Debug, Clone, Default)]
pub struct Point {
    pub theta: Vec<f64>,
    pub(super) gradient: Vec<f64>,
    /// What is minimised: half the squared error, or the smoothed absolute error.
    objective: f64,
    /// The squared or the absolute error.
    pub loss: f64,
    pub squared_error: f64,
    /// What smoothing hides of the absolute error, and the share of rows that it touches.
    pub(super) bias: f64,
    pub(super) within: f64,
}

impl Point {
    pub(super) fn falls_to(&self, next: &Self) -> bool {
        let change = next.objective - self.objective;
        if change.abs() > 1e-12 || change.is_nan() {
            return change < 0.0;
        }
        // The change is lost in rounding, but the gradients at its two ends still measure it.
        let steps = next.theta.iter().zip(&self.theta).map(|(after, before)| after - before);
        steps
            .zip(next.gradient.iter().zip(&self.gradient))
            .map(|(step, (a, b))| step * (a + b))
            .sum::<f64>()
            <= 0.0
    }

    /// This point of a sample's objective, tilted to have the gradient of `all` the rows where the sample
    /// has that of `sampled`.
    pub fn tilted(mut self, all: &Self, sampled: &Self) -> Self {
        for k in 0..self.theta.len() {
            let tilt = all.gradient[k] - sampled.gradient[k];
            self.gradient[k] += tilt;
            self.objective += tilt * (self.theta[k] - all.theta[k]);
        }
        self
    }

    /// The most that the objective, being convex, can fall on the way to `theta`.
    pub fn most_gained_at(&self, theta: &[f64]) -> f64 {
        (0..theta.len()).map(|k| self.gradient[k] * (self.theta[k] - theta[k])).sum()
    }

    /// A measure of the largest curvature met on the way to `next`.
    pub(super) fn curvature_to(&self, next: &Self) -> f64 {
        let (mut squares, mut along) = (0.0, 0.0);
        for k in 0..self.theta.len() {
            let change = next.gradient[k] - self.gradient[k];
            squares += change * change;
            along += change * (next.theta[k] - self.theta[k]);
        }
        squares / f64::max(along, f64::MIN_POSITIVE)
    }
}

/// How the coefficients that descend relate to those of the constant and the columns.
#[derive(Debug, Clone)]
pub enum Coordinates {
    /// Each times its factor.
    Scaled(Vec<f64>),
    /// A row for each coordinate.
    Whitened(Matrix),
}

impl Coordinates {
    pub fn count(&self) -> usize {
        match self {
            Self::Scaled(factors) => factors.len(),
            Self::Whitened(map) => map.rows(),
        }
    }

    /// The number of coordinates that move the fit.
    pub fn degrees(&self) -> usize {
        match self {
            Self::Scaled(factors) => factors.iter().filter(|&&factor| factor != 0.0).count(),
            Self::Whitened(map) => map.rows(),
        }
    }

    pub fn coefficients(&self, theta: &[f64]) -> Vec<f64> {
        match self {
            Self::Scaled(factors) => {
                factors.iter().zip(theta).map(|(factor, theta)| factor * theta).collect()
            }
            Self::Whitened(map) => (0..map.cols())
                .map(|j| theta.iter().enumerate().map(|(k, theta)| map[(k, j)] * theta).sum())
                .collect(),
        }
    }

    /// The squared length in these coordinates of each row of `panel`, which has the constant and the columns.
    pub fn squares(&self, mut panel: Panel) -> Vec<f64> {
        match self {
            Self::Whitened(map) => panel = panel.mapped(map),
            Self::Scaled(factors) => {
                for (j, factor) in factors.iter().enumerate() {
                    panel.column_mut(j).iter_mut().for_each(|entry| *entry *= factor);
                }
            }
        }
        panel.row_squares()
    }

    /// A row of the constant and the columns, or a gradient with respect to their coefficients, in
    /// these coordinates.
    pub(super) fn of(&self, row: &[f64]) -> Vec<f64> {
        match self {
            Self::Scaled(_) => self.coefficients(row),
            Self::Whitened(map) => (0..map.rows())
                .map(|k| map.row(k).iter().zip(row).map(|(a, b)| a * b).sum())
                .collect(),
        }
    }
}

/// The squared error as a function of the coefficients, which costs O(d²) whatever the rows.
pub struct Quadratic {
    level: Level,
    /// The mean products of the coordinates and, last, the scaled target.
    products: Matrix,
}

impl Quadratic {
    /// The constant, the columns and the target are each multiplied by their entry of `factors`.
    pub fn new(level: Level, gram: &Gram, factors: &[f64]) -> Self {
        let entry =
            |i: usize, j: usize| factors[i] * (gram.entry(i, j).high / gram.weight()) * factors[j];
        Self { level, products: Matrix::from_fn(factors.len(), factors.len(), entry) }
    }

    pub fn at(&self, theta: Vec<f64>) -> Point {
        let count = theta.len();
        let (mut gradient, target) = (vec![0.0; count], self.products.row(count));
        let loss = dispatch!(self.level, simd => {
            for (k, slope) in gradient.iter_mut().enumerate() {
                *slope = dot(simd, &theta, self.products.row(k)) - target[k];
            }
            target[count] - dot(simd, &theta, target) + dot(simd, &theta, &gradient)
        });
        let (objective, loss) = (loss / 2.0, loss.max(0.0));
        Point { theta, gradient, objective, loss, squared_error: loss, ..Point::default() }
    }
}

/// The sums that make a [`Point`], over some of the rows.
#[derive(Serialize, Deserialize)]
pub struct RowSums {
    gradient: Vec<f64>,
    /// Of the weights, and of each weight times the residual's square, its size, what smoothing hides of that,
    /// the slope's square, and whether it is within the width.
    totals: [f64; 6],
}

impl RowSums {
    pub fn new(columns: usize) -> Self {
        Self { gradient: vec![0.0; columns], totals: [0.0; 6] }
    }

    /// `panel` has the constant, the columns and the target; `combination` makes the scaled residual of them.
    pub fn absorb(
        &mut self,
        panel: &Panel,
        weights: Option<&[f64]>,
        combination: &[f64],
        criterion: Criterion,
    ) {
        let mut figures = Panel::new(panel.level, panel.rows(), self.totals.len());
        let mut values = vec![0.0; panel.rows()];
        panel.combine(combination, &mut values);
        let weights = weights.unwrap_or(panel.column(0));
        dispatch!(panel.level, _ => {
            let slopes: Vec<f64> = values.iter().map(#[inline(always)] |&residual| criterion.slope(residual)).collect();
            for k in 0..self.totals.len() {
                for ((figure, residual), slope) in figures.column_mut(k).iter_mut().zip(&values).zip(&slopes) {
                    *figure = match k {
                        0 => 1.0,
                        1 => residual * residual,
                        2 => residual.abs(),
                        3 => residual.abs() - residual * slope,
                        4 => slope * slope,
                        _ => f64::from(slope.abs() < 1.0),
                    };
                }
            }
            for ((value, slope), weight) in values.iter_mut().zip(slopes).zip(weights) {
                *value = -slope * weight;
            }
        });
        figures.add_dots(weights, &mut self.totals);
        panel.add_dots(&values, &mut self.gradient);
    }

    pub fn merge(&mut self, later: Self) {
        let sums = self
            .gradient
            .iter_mut()
            .zip(later.gradient)
            .chain(self.totals.iter_mut().zip(later.totals));
        sums.for_each(|(sum, later)| *sum += later);
    }

    pub fn finish(self, theta: Vec<f64>, coordinates: &Coordinates, criterion: Criterion) -> Point {
        let weight = self.totals[0];
        let [_, squared_error, size, bias, slopes, within] =
            self.totals.map(|total| total / weight);
        let gradient = coordinates.of(&self.gradient).iter().map(|slope| slope / weight).collect();
        let (objective, loss) = match criterion {
            Criterion::Squared => (squared_error / 2.0, squared_error),
            Criterion::Absolute { width } => (size - bias - width * slopes / 2.0, size),
        };
        Point { theta, gradient, objective, loss, squared_error, bias, within }
    }
}
