//! The kernel between two boxes of one level, as a polynomial in the difference of their points.
//!
//! Each k zᵉ is interpolated at Chebyshev points over the differences that can occur. Cutting that
//! series off at a total degree costs at most the absolute sum of the coefficients left out, so one
//! interpolation prices every degree. It depends only on the level and on how far apart the boxes are.

use super::lattice::Place;
use super::monomials::{Monomials, degree};
use super::problem::Multipole;
use crate::base::matrix::{Matrix, MatrixView};
use crate::kernels::profile::Response;
use crate::numeric::lanes::LANES;
use crate::numeric::linalg::product;
use fearless_simd::Level;
use rustc_hash::FxHashMap;
use std::f64::consts::{PI, SQRT_2};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// The coefficients past the highest degree that are computed, to see how fast they fall.
const SPARE: usize = 6;

/// A level, and the steps from a box of queries to a box of rows along each column, all positive.
pub type Offset = (usize, [u64; 3]);

/// The translations made so far.
#[derive(Debug)]
pub struct Translations {
    made: Mutex<FxHashMap<Offset, Arc<Translation>>>,
    points: Vec<f64>,
    /// Turns values at `points` into Chebyshev coefficients, from the right.
    analysis: Matrix,
    /// Row m has the coefficients of the Chebyshev polynomial of degree m.
    expansions: Matrix,
}

#[derive(Debug)]
pub struct Translation {
    /// For each even degree, a bound on the error in any sum for rows of weight 1.
    errors: Vec<f64>,
    /// For each sum's monomial, its Chebyshev coefficients in the order of the monomials.
    series: Matrix,
    tables: Vec<OnceLock<Matrix>>,
}

impl Translations {
    pub fn new(most: usize) -> Self {
        let count = most + SPARE;
        let angle = |point: usize| PI * (point as f64 + 0.5) / count as f64;
        // Whole turns are taken out first, or large angles would round the cosines badly.
        let cosine = |point: usize, m: usize| {
            (PI * ((2 * point + 1) * m % (4 * count)) as f64 / (2 * count) as f64).cos()
        };
        let mut expansions = Matrix::from_fn(most + 1, most + 1, |m, i| f64::from(m == i && m < 2));
        for (m, i) in (2..=most).flat_map(|m| (0..=m).map(move |i| (m, i))) {
            let raised = if i > 0 { 2.0 * expansions[(m - 1, i - 1)] } else { 0.0 };
            expansions[(m, i)] = raised - expansions[(m - 2, i)];
        }
        Self {
            made: Mutex::default(),
            points: (0..count).map(|point| angle(point).cos()).collect(),
            analysis: Matrix::from_fn(count, count, |point, m| {
                cosine(point, m) * if m == 0 { 1.0 } else { 2.0 } / count as f64
            }),
            expansions,
        }
    }
}

impl Multipole {
    pub(super) fn translation(&self, offset: Offset, level: Level) -> Arc<Translation> {
        let made = || self.translations.made.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(translation) = made().get(&offset) {
            return Arc::clone(translation);
        }
        let translation = Arc::new(self.interpolate(offset, level));
        Arc::clone(made().entry(offset).or_insert(translation))
    }

    fn interpolate(&self, (depth, steps): Offset, level: Level) -> Translation {
        let Translations { points, analysis, .. } = &self.translations;
        let (cols, side, sums) = (self.monomials.cols, points.len(), self.sums.monomials);
        let (size, widths) = (side.pow(cols as u32), self.lattice.levels[depth].widths);
        let mut values = Matrix::zeros(size, sums);
        let mut similarities = vec![[0.0; LANES]; size.div_ceil(LANES)];
        for (node, (digits, squared)) in
            cube(side, cols).zip(similarities.as_flattened_mut()).enumerate()
        {
            let difference: Place = std::array::from_fn(|j| {
                (steps[j] as f64 + points[digits[j]]) * widths[j] * self.lattice.factors[j]
            });
            *squared = difference.iter().map(|z| z * z).sum();
            self.monomials.evaluate(1.0, &difference, values.row_mut(node));
        }
        self.profile.apply(level, Response::Similarity, &mut similarities, 0.0);
        for (node, similarity) in (0..size).zip(similarities.as_flattened()) {
            values.row_mut(node).iter_mut().for_each(|value| *value *= similarity);
        }
        let coefficients = along_each_axis(values, cols, analysis.view());
        let most = self.monomials.most();
        let mut errors = vec![0.0_f64; most / 2 + 1];
        for (sum, emphasis) in self.sums.emphases[..sums].iter().enumerate() {
            let bounds = error_by_degree(coefficients.row(sum), side, cols);
            for (error, bound) in errors.iter_mut().zip(bounds.iter().step_by(2)) {
                *error = error.max(bound * emphasis);
            }
        }
        let exponents = &self.monomials.exponents;
        Translation {
            series: Matrix::from_fn(sums, exponents.len(), |sum, m| {
                coefficients[(sum, position(exponents[m], side))]
            }),
            tables: errors.iter().map(|_| OnceLock::new()).collect(),
            errors,
        }
    }
}

impl Translation {
    /// The least degree whose error is at most `allowed`, with that error.
    #[inline(always)]
    pub fn degree_for(&self, allowed: f64) -> Option<(usize, f64)> {
        self.errors
            .iter()
            .position(|&error| error <= allowed)
            .map(|half| (2 * half, self.errors[half]))
    }

    /// For each sum's monomial, m! times the coefficient of each monomial tᵐ up to `degree`.
    /// Here t is a row's place in its box less a query's in its own, in widths.
    #[inline(always)]
    pub fn table(&self, degree: usize, monomials: &Monomials, all: &Translations) -> &Matrix {
        self.tables[degree / 2].get_or_init(|| self.expand(degree, monomials, all))
    }

    fn expand(&self, degree: usize, monomials: &Monomials, all: &Translations) -> Matrix {
        let (side, sums, count) = (degree + 1, self.series.rows(), monomials.count(degree));
        let mut kept = Matrix::zeros(side.pow(monomials.cols as u32), sums);
        let entries = || (0..count).flat_map(|m| (0..sums).map(move |sum| (m, sum)));
        let place = |m: usize| position(monomials.exponents[m], side);
        entries().for_each(|(m, sum)| kept[(place(m), sum)] = self.series[(sum, m)]);
        let expansions = Matrix::from_fn(side, side, |m, i| all.expansions[(m, i)]);
        let powers = along_each_axis(kept, monomials.cols, expansions.view());
        Matrix::from_fn(sums, count, |sum, m| powers[(sum, place(m))] * monomials.factorials[m])
    }
}

/// For each total degree, a bound on the error of cutting off there a cube of Chebyshev coefficients.
fn error_by_degree(coefficients: &[f64], side: usize, cols: usize) -> Vec<f64> {
    let (mut by_degree, mut last) = (vec![0.0; cols * side], 0.0);
    for (digits, coefficient) in cube(side, cols).zip(coefficients) {
        by_degree[degree(&digits)] += coefficient.abs();
        if digits.iter().any(|digit| digit + 2 >= side) {
            last += coefficient.abs();
        }
    }
    // Where a kernel is smooth, its coefficients more than halve from each to the next. The last that
    // were computed therefore bound the rest, and what those alias.
    let mut errors = vec![2.0 * last; by_degree.len()];
    for kept in (0..by_degree.len() - 1).rev() {
        errors[kept] = errors[kept + 1] + by_degree[kept + 1];
    }
    // In powers, a Chebyshev polynomial's coefficients grow by 1 + √2 a degree, and rounding with them.
    let (mut rounding, mut growth) = (0.0, 2.0 * f64::EPSILON);
    for (error, size) in errors.iter_mut().zip(by_degree) {
        rounding += growth * size;
        growth *= 1.0 + SQRT_2;
        *error += rounding;
    }
    errors
}

/// The digits of each entry of a cube, the first varying fastest.
fn cube(side: usize, cols: usize) -> impl Iterator<Item = [usize; 3]> {
    let along = move |j: usize| 0..if j < cols { side } else { 1 };
    along(2).flat_map(move |c| along(1).flat_map(move |b| along(0).map(move |a| [a, b, c])))
}

fn position([a, b, c]: [usize; 3], side: usize) -> usize {
    (c * side + b) * side + a
}

/// Multiplies by `matrix` along each axis of the cubes in the columns of `cubes`, and returns them as
/// rows. Each product moves the slowest axis to the end.
fn along_each_axis(cubes: Matrix, cols: usize, matrix: MatrixView<'_>) -> Matrix {
    let (size, count, side) = (cubes.rows(), cubes.cols(), matrix.rows());
    let mut data = cubes.into_vec();
    for _ in 0..cols {
        let lines = MatrixView::column_major(&data, data.len() / side, side)
            .expect("a cube has whole lines");
        data = product(lines, matrix).into_vec();
    }
    Matrix::new(data, count, size).expect("the product of a square matrix keeps the size")
}
