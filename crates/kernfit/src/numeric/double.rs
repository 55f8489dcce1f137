//! Double-double arithmetic: a number held as the sum of two `f64`, for about 32 digits.
//!
//! Everything is inlined, so that inside `dispatch!` a loop over a [`DoubleMatrix`]'s row becomes vector
//! code with fused multiply-adds. Errors are relative to the operands, not to a difference that cancels.

use crate::base::archive::Archive;
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use serde::{Deserialize, Serialize};
use std::iter::Sum;
use std::ops::{Add, Div, Mul, Neg, Range, Sub};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Double {
    /// The nearest `f64`.
    pub high: f64,
    pub low: f64,
}

impl Double {
    pub const ONE: Self = Self { high: 1.0, low: 0.0 };

    /// `a + b` exactly (Knuth).
    #[inline(always)]
    pub fn sum_of(a: f64, b: f64) -> Self {
        let high = a + b;
        let from_b = high - a;
        Self { high, low: (a - (high - from_b)) + (b - from_b) }
    }

    #[inline(always)]
    fn normalised(high: f64, low: f64) -> Self {
        let sum = high + low;
        Self { high: sum, low: low - (sum - high) }
    }
}

impl From<f64> for Double {
    #[inline(always)]
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Neg for Double {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}

impl<T: Into<Double>> Add<T> for Double {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: T) -> Self {
        let other = other.into();
        let sum = Self::sum_of(self.high, other.high);
        Self::normalised(sum.high, sum.low + (self.low + other.low))
    }
}

impl<T: Into<Double>> Sub<T> for Double {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: T) -> Self {
        self.add(-other.into())
    }
}

impl<T: Into<Double>> Mul<T> for Double {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: T) -> Self {
        let other = other.into();
        let high = self.high * other.high;
        let error = self.high.mul_add(other.high, -high);
        Self::normalised(high, error + (self.high * other.low + self.low * other.high))
    }
}

impl<T: Into<Double>> Div<T> for Double {
    type Output = Self;

    #[inline(always)]
    fn div(self, other: T) -> Self {
        let other = other.into();
        let first = self.high / other.high;
        Self::normalised(first, (self - other * first).high / other.high)
    }
}

impl Sum for Double {
    #[inline(always)]
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), Add::add)
    }
}

/// Consecutive entries of a [`DoubleMatrix`]'s row.
#[derive(Clone, Copy)]
pub struct DoubleSlice<'a> {
    high: &'a [f64],
    low: &'a [f64],
}

impl<'a> DoubleSlice<'a> {
    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = Double> + 'a {
        self.high.iter().zip(self.low).map(|(&high, &low)| Double { high, low })
    }
}

/// A matrix with the high and the low parts of its entries kept apart.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct DoubleMatrix {
    pub high: Matrix,
    pub low: Matrix,
}

impl DoubleMatrix {
    pub fn zeros(rows: usize, cols: usize) -> Self {
        Self { high: Matrix::zeros(rows, cols), low: Matrix::zeros(rows, cols) }
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.high.rows()
    }

    #[inline(always)]
    pub fn cols(&self) -> usize {
        self.high.cols()
    }

    #[inline(always)]
    pub fn get(&self, i: usize, j: usize) -> Double {
        Double { high: self.high[(i, j)], low: self.low[(i, j)] }
    }

    #[inline(always)]
    pub fn set(&mut self, i: usize, j: usize, value: Double) {
        (self.high[(i, j)], self.low[(i, j)]) = (value.high, value.low);
    }

    #[inline(always)]
    pub fn add(&mut self, i: usize, j: usize, value: impl Into<Double>) {
        self.set(i, j, self.get(i, j) + value);
    }

    #[inline(always)]
    pub fn part(&self, i: usize, cols: Range<usize>) -> DoubleSlice<'_> {
        DoubleSlice { high: &self.high.row(i)[cols.clone()], low: &self.low.row(i)[cols] }
    }

    #[inline(always)]
    pub fn row(&self, i: usize) -> DoubleSlice<'_> {
        self.part(i, 0..self.cols())
    }

    /// Adds `values` to row `i`, from column `first` on.
    #[inline(always)]
    pub fn add_to_row(&mut self, i: usize, first: usize, values: impl Iterator<Item = Double>) {
        let entries =
            self.high.row_mut(i)[first..].iter_mut().zip(&mut self.low.row_mut(i)[first..]);
        for ((high, low), value) in entries.zip(values) {
            Double { high: *high, low: *low } = Double { high: *high, low: *low } + value;
        }
    }

    /// Adds `factor` times `values` to row `i`, from column `first` on.
    #[inline(always)]
    pub fn add_multiple(
        &mut self,
        i: usize,
        first: usize,
        factor: Double,
        values: DoubleSlice<'_>,
    ) {
        self.add_to_row(
            i,
            first,
            values.iter().map(
                #[inline(always)]
                |value| value * factor,
            ),
        );
    }

    pub fn save(&self, archive: &mut Archive, name: &str) {
        archive.put_matrix(&format!("{name}_high"), self.high.clone());
        archive.put_matrix(&format!("{name}_low"), self.low.clone());
    }

    pub fn load(archive: &mut Archive, name: &str, rows: usize, cols: usize) -> Result<Self> {
        let mut take = |part| archive.take_matrix(&format!("{name}_{part}"), Some(rows), cols);
        Ok(Self { high: take("high")?, low: take("low")? })
    }
}

/// The least power of two above `value`, which is not negative. Scaling by it is exact.
#[inline(always)]
pub fn power_of_two_above(value: f64) -> f64 {
    2.0 * f64::from_bits(value.to_bits() & f64::INFINITY.to_bits())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_keeps_thirty_digits() {
        let big = Double::from(2f64.powi(50)) + 1.0;
        assert_eq!((big * big - 2f64.powi(100) - 2f64.powi(51)).high, 1.0);
        let seventh = Double::ONE / 7.0;
        assert!((Double::from(3.0) / seventh - 21.0).high.abs() < 1e-29);
    }
}
