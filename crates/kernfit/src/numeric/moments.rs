//! The weighted mean, spread and range of columns, in a form that merges.

use super::simd::{MAX_LANES, lanes, load, splat};
use crate::base::matrix::MatrixView;
use fearless_simd::{Level, dispatch, prelude::*};
use serde::{Deserialize, Serialize};

/// A summary of one column. Sums are taken about one of its values, so an offset costs no digits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    pub weight: f64,
    origin: f64,
    mean_from_origin: f64,
    /// The weighted sum of squares about the mean.
    pub squares: f64,
    pub min: f64,
    pub max: f64,
}

impl Moments {
    pub fn of_value(value: f64, weight: f64) -> Self {
        Self { weight, origin: value, mean_from_origin: 0.0, squares: 0.0, min: value, max: value }
    }

    /// NaN if any value was.
    pub fn mean(&self) -> f64 {
        self.origin + self.mean_from_origin
    }

    /// The population deviation.
    pub fn deviation(&self) -> f64 {
        (self.squares / self.weight).sqrt()
    }

    pub fn range(&self) -> f64 {
        self.max - self.min
    }

    /// Chan, Golub and LeVeque's update.
    pub fn merge(&mut self, other: &Self) {
        if self.weight == 0.0 {
            *self = *other;
        } else if other.weight > 0.0 {
            let step =
                (other.origin - self.origin) + (other.mean_from_origin - self.mean_from_origin);
            let share = other.weight / (self.weight + other.weight);
            self.squares += other.squares + step * step * self.weight * share;
            self.mean_from_origin += step * share;
            self.weight += other.weight;
            self.min = self.min.min(other.min);
            self.max = self.max.max(other.max);
        }
    }
}

/// Sums about an origin, before they become [`Moments`].
#[derive(Clone, Copy)]
struct Sums {
    origin: f64,
    first: f64,
    second: f64,
    min: f64,
    max: f64,
}

impl Sums {
    fn about(origin: f64) -> Self {
        Self { origin, first: 0.0, second: 0.0, min: origin, max: origin }
    }

    #[inline(always)]
    fn add(&mut self, value: f64, weight: f64) {
        let step = value - self.origin;
        self.add_sums(weight * step, weight * step * step, value, value);
    }

    #[inline(always)]
    fn add_sums(&mut self, first: f64, second: f64, min: f64, max: f64) {
        self.first += first;
        self.second += second;
        self.min = if min < self.min { min } else { self.min };
        self.max = if max > self.max { max } else { self.max };
    }
}

/// Merges each column of `block` into its entry of `columns`. Weights are positive.
pub fn absorb_columns(
    level: Level,
    block: MatrixView<'_>,
    weights: Option<&[f64]>,
    columns: &mut [Moments],
) {
    if block.rows() == 0 || block.cols() == 0 {
        return;
    }
    // About the heaviest row, the squares cancel by at most a factor of the block's length.
    let heaviest =
        weights.and_then(|w| (0..w.len()).max_by(|&a, &b| w[a].total_cmp(&w[b]))).unwrap_or(0);
    let mut sums: Vec<Sums> =
        (0..block.cols()).map(|j| Sums::about(block.get(heaviest, j))).collect();
    match block.as_row_major().filter(|_| weights.is_none()) {
        Some(values) => dispatch!(level, simd => add_interleaved(simd, values, None, &mut sums)),
        None => {
            let mut gathered = Vec::new();
            for (j, sums) in sums.chunks_mut(1).enumerate() {
                let column = block.column_slice(j).unwrap_or_else(|| {
                    gathered.clear();
                    gathered.extend((0..block.rows()).map(|i| block.get(i, j)));
                    &gathered
                });
                dispatch!(level, simd => add_interleaved(simd, column, weights, sums));
            }
        }
    }
    let weight = weights.map_or(block.rows() as f64, |weights| weights.iter().sum());
    for (column, Sums { origin, first, second, min, max }) in columns.iter_mut().zip(sums) {
        let mean_from_origin = first / weight;
        let squares = (second - first * mean_from_origin).max(0.0);
        column.merge(&Moments { weight, origin, mean_from_origin, squares, min, max });
    }
}

/// Adds `values`, whose entry `i` belongs to column `i % sums.len()`. As many rows as a vector has
/// lanes fill a whole number of vectors, so each lane stays with one column whatever the width.
#[inline(always)]
fn add_interleaved<S: Simd>(simd: S, values: &[f64], weights: Option<&[f64]>, sums: &mut [Sums]) {
    let (width, lanes) = (sums.len(), lanes::<S>());
    let period = width * lanes;
    let whole = values.len() / period * period;
    let mut column = 0;
    for start in (0..period.min(whole)).step_by(lanes) {
        let mut owners = [0; MAX_LANES];
        for owner in &mut owners[..lanes] {
            *owner = column;
            column = if column + 1 == width { 0 } else { column + 1 };
        }
        let origin = S::f64s::from_fn(
            simd,
            #[inline(always)]
            |lane| sums[owners[lane]].origin,
        );
        let (mut first, mut second, mut min, mut max) =
            (splat(simd, 0.0), splat(simd, 0.0), origin, origin);
        for at in (start..whole).step_by(period) {
            let value = load(simd, values, at);
            let step = value - origin;
            let weighted =
                if let Some(weights) = weights { step * load(simd, weights, at) } else { step };
            first += weighted;
            second = weighted.mul_add(step, second);
            (min, max) = (min.min(value), max.max(value));
        }
        for lane in 0..lanes {
            sums[owners[lane]].add_sums(first[lane], second[lane], min[lane], max[lane]);
        }
    }
    for (row, at) in values[whole..].chunks_exact(width).zip(whole..) {
        let weight = weights.map_or(1.0, |weights| weights[at]);
        sums.iter_mut().zip(row).for_each(|(sums, &value)| sums.add(value, weight));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::matrix::Matrix;

    #[test]
    fn every_layout_agrees_with_two_plain_passes() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (rows, cols, weighted) in
            [(1, 1, false), (37, 5, false), (37, 5, true), (100, 1, true), (64, 11, false)]
        {
            let small = Matrix::from_fn(rows, cols, |_, _| rng.i32(-50..50).into());
            let shifted = Matrix::from_fn(rows, cols, |i, j| small[(i, j)] + 1e12);
            let by_column = shifted.view().transposed().to_matrix();
            let weights: Vec<f64> =
                (0..rows).map(|_| if weighted { rng.f64() + 0.1 } else { 1.0 }).collect();
            for view in [shifted.view(), by_column.view().transposed()] {
                let mut columns = vec![Moments::default(); cols];
                for part in [0..rows / 3, rows / 3..rows] {
                    let weights = weighted.then(|| &weights[part.clone()]);
                    absorb_columns(Level::new(), view.row_range(part), weights, &mut columns);
                }
                for (j, found) in columns.iter().enumerate() {
                    let sum = |f: &dyn Fn(f64) -> f64| {
                        (0..rows).map(|i| weights[i] * f(small[(i, j)])).sum::<f64>()
                    };
                    let mean = sum(&|x| x) / sum(&|_| 1.0);
                    assert!((found.mean() - 1e12 - mean).abs() < 2e-4);
                    assert!((found.squares - sum(&|x| (x - mean).powi(2))).abs() < 1e-8);
                    assert_eq!(found.max, (0..rows).map(|i| shifted[(i, j)]).fold(0.0, f64::max));
                }
            }
        }
    }
}
