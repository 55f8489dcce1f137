//! The state of a least-squares fit: start, absorb, merge.

use super::terms::Terms;
use crate::base::archive::{Archive, require};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::numeric::double::{Double, DoubleMatrix};
use crate::numeric::polynomial::Expansion;
use crate::numeric::prefetch::Prefetch;
use crate::numeric::products::{add_exact_products, add_products_fetching};
use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};

/// How a block's products are summed. Totals over blocks always keep 32 digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Precision {
    Plain,
    Exact,
}

/// Weighted sums of the products of the constant, the terms and the targets, in that order.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gram {
    /// What each term and target is measured from, so that an offset costs no digits.
    pub origin: Vec<f64>,
    /// Only the upper triangle is used.
    pub(super) sums: DoubleMatrix,
    /// The part of each diagonal entry that was summed in plain precision, which bounds its error.
    pub(super) rounded: Vec<f64>,
    pub terms: usize,
    pub rows: usize,
    /// The sum of the logarithms of the weights, which the likelihood needs.
    pub log_weights: f64,
}

impl Gram {
    pub fn new(terms: usize, outputs: usize) -> Self {
        let size = 1 + terms + outputs;
        let (sums, rounded) = (DoubleMatrix::zeros(size, size), vec![0.0; size]);
        Self { origin: vec![0.0; size - 1], sums, rounded, terms, rows: 0, log_weights: 0.0 }
    }

    pub fn outputs(&self) -> usize {
        self.origin.len() - self.terms
    }

    pub fn weight(&self) -> f64 {
        self.sums.high[(0, 0)]
    }

    pub(super) fn size(&self) -> usize {
        self.sums.rows()
    }

    /// The entry in row `i` and column `j`, on either side of the diagonal.
    pub fn entry(&self, i: usize, j: usize) -> Double {
        self.sums.get(i.min(j), i.max(j))
    }

    pub fn absorb(
        &mut self,
        level: Level,
        precision: Precision,
        terms: &Terms,
        (x, y): (MatrixView<'_>, MatrixView<'_>),
        weights: Option<&[f64]>,
    ) {
        if self.rows == 0 {
            self.origin = terms.origin_in(x, y);
        }
        self.rows += x.rows();
        self.log_weights += weights.map_or(0.0, sum_of_logarithms);
        // Rounding a root only changes its weight in the last place.
        let roots: Option<Vec<f64>> =
            weights.map(|weights| weights.iter().map(|w| w.sqrt()).collect());
        if precision == Precision::Exact {
            let (high, low) = terms.exact_panel(level, x, y, &self.origin, roots.as_deref());
            return add_exact_products(&high, &low, &mut self.sums);
        }
        let mut panel = terms.panel(level, x, Some(y), &self.origin);
        roots.iter().for_each(|roots| panel.scale_rows(roots));
        (1..self.size()).for_each(|j| self.rounded[j] -= self.sums.high[(j, j)]);
        add_products_fetching(&panel, &mut self.sums, Prefetch::after(x.as_row_major()));
        (1..self.size()).for_each(|j| self.rounded[j] += self.sums.high[(j, j)]);
    }

    pub fn merge(&mut self, level: Level, mut later: Self) {
        if self.rows == 0 {
            *self = later;
        } else if later.rows > 0 {
            later.move_origin(level, &self.origin);
            dispatch!(level, _ => for i in 0..self.size() {
                self.sums.add_to_row(i, i, later.sums.part(i, i..later.size()).iter());
                self.rounded[i] += later.rounded[i];
            });
            self.rows += later.rows;
            self.log_weights += later.log_weights;
        }
    }

    /// Measures from `origin` instead: each column gains a multiple of the constant.
    pub fn move_origin(&mut self, level: Level, origin: &[f64]) {
        let size = self.size();
        // The first row holds each column's step, and the second its new sum.
        let mut moved = DoubleMatrix::zeros(2, size);
        dispatch!(level, _ => {
            for j in 1..size {
                let step = Double::sum_of(self.origin[j - 1], -origin[j - 1]);
                moved.set(0, j, step);
                moved.set(1, j, self.sums.get(0, j) + step * self.sums.get(0, 0));
            }
            for i in 1..size {
                self.sums.add_multiple(i, i, self.sums.get(0, i), moved.part(0, i..size));
                self.sums.add_multiple(i, i, moved.get(0, i), moved.part(1, i..size));
                self.sums.set(0, i, moved.get(1, i));
            }
        });
        self.origin.copy_from_slice(origin);
    }

    /// The sums as if there were only the first `count` terms.
    pub fn first_terms(&self, count: usize) -> Self {
        let kept: Vec<usize> = (0..=count).chain(1 + self.terms..self.size()).collect();
        let select =
            |all: &Matrix| Matrix::from_fn(kept.len(), kept.len(), |i, j| all[(kept[i], kept[j])]);
        Self {
            origin: kept[1..].iter().map(|j| self.origin[j - 1]).collect(),
            sums: DoubleMatrix { high: select(&self.sums.high), low: select(&self.sums.low) },
            rounded: kept.iter().map(|&j| self.rounded[j]).collect(),
            terms: count,
            ..*self
        }
    }

    /// The sums for as many other terms, each a combination of these, whose origin is zero.
    pub fn rebased(&self, level: Level, expansion: &Expansion) -> Self {
        let size = self.size();
        let unchanged: Expansion =
            (expansion.len()..size).map(|j| vec![(j, Double::ONE)]).collect();
        let combinations = || expansion.iter().chain(&unchanged);
        let combine_rows = |entry: &dyn Fn(usize, usize) -> Double| {
            let [mut source, mut out] = [(); 2].map(|()| DoubleMatrix::zeros(size, size));
            (0..size).for_each(|i| (0..size).for_each(|j| source.set(i, j, entry(i, j))));
            dispatch!(level, _ => for (i, parts) in combinations().enumerate() {
                for &(j, multiple) in parts {
                    out.add_multiple(i, 0, multiple, source.row(j));
                }
            });
            out
        };
        let half = combine_rows(&|i, j| self.entry(i, j));
        let rounded = combinations().map(|parts| {
            parts.iter().map(|(j, multiple)| multiple.high.powi(2) * self.rounded[*j]).sum()
        });
        Self {
            origin: self.origin.clone(),
            sums: combine_rows(&|i, j| half.get(j, i)),
            rounded: rounded.collect(),
            ..*self
        }
    }

    /// Rebuilds the targets' sums from those of their residuals, whose rounding errors are as much
    /// smaller as the residuals are. Solving again is then a step of iterative refinement.
    pub fn correct(&mut self, correction: &Correction) {
        let columns = 1 + self.terms;
        for output in 0..self.outputs() {
            let (fit, sums) = (correction.coefficients.row(output), correction.sums.row(output));
            let mut squares = Double::from(sums[columns]);
            for i in 0..columns {
                let fitted: Double = (0..columns).map(|j| self.entry(i, j) * fit[j]).sum();
                self.sums.set(i, columns + output, fitted + sums[i]);
                squares = squares + (fitted + 2.0 * sums[i]) * fit[i];
            }
            self.sums.set(columns + output, columns + output, squares);
        }
    }

    pub fn save(&self, archive: &mut Archive) {
        archive.put_vector("origin", &self.origin);
        archive.put_vector("rounded", &self.rounded);
        archive.put("rows", &self.rows);
        archive.put("log_weights", &self.log_weights);
        self.sums.save(archive, "sums");
    }

    pub fn load(archive: &mut Archive, terms: usize, outputs: usize) -> Result<Self> {
        let size = 1 + terms + outputs;
        let gram = Self {
            origin: archive.take_vector("origin", Some(size - 1))?,
            rounded: archive.take_vector("rounded", Some(size))?,
            sums: DoubleMatrix::load(archive, "sums", size, size)?,
            terms,
            rows: archive.take("rows")?,
            log_weights: archive.take("log_weights")?,
        };
        require(gram.rows > 0, "rows").map(|()| gram)
    }
}

/// Multiplies the mantissas and adds the exponents, to take one logarithm for hundreds of values.
fn sum_of_logarithms(values: &[f64]) -> f64 {
    const FRACTION: u64 = (1 << 52) - 1;
    let of_chunk = |chunk: &[f64]| {
        let (product, exponent) = chunk.iter().fold((1.0, 0), |(product, exponent), value| {
            let bits = value.max(f64::MIN_POSITIVE).to_bits();
            let mantissa = f64::from_bits(bits & FRACTION | 1f64.to_bits());
            (product * mantissa, exponent + (bits >> 52) as i64 - 1023)
        });
        f64::ln(product) + exponent as f64 * std::f64::consts::LN_2
    };
    values.chunks(512).map(of_chunk).sum()
}

/// The products of a fit's residuals with the terms and with themselves: see [`Gram::correct`].
#[derive(Clone, Serialize, Deserialize)]
pub struct Correction {
    /// The fit, from and to the Gram's origin.
    coefficients: Matrix,
    sums: Matrix,
}

impl Correction {
    pub(super) fn new(coefficients: Matrix) -> Self {
        Self { sums: Matrix::zeros(coefficients.rows(), coefficients.cols() + 1), coefficients }
    }

    pub fn absorb(
        &mut self,
        level: Level,
        origin: &[f64],
        terms: &Terms,
        (x, y): (MatrixView<'_>, MatrixView<'_>),
        weights: Option<&[f64]>,
    ) {
        let (panel, columns) = (terms.panel(level, x, Some(y), origin), 1 + terms.count());
        let mut residuals = vec![0.0; x.rows()];
        for output in 0..y.cols() {
            panel.combine(self.coefficients.row(output), &mut residuals);
            let mut squares = 0.0;
            for (i, (entry, target)) in
                residuals.iter_mut().zip(panel.column(columns + output)).enumerate()
            {
                let residual = target - *entry;
                *entry = residual * weights.map_or(1.0, |weights| weights[i]);
                squares += *entry * residual;
            }
            self.sums[(output, columns)] += squares;
            panel.add_dots(&residuals, &mut self.sums.row_mut(output)[..columns]);
        }
    }

    pub fn merge(&mut self, later: &Self) {
        let pairs = self.sums.as_mut_slice().iter_mut().zip(later.sums.as_slice());
        pairs.for_each(|(sum, later)| *sum += later);
    }
}
