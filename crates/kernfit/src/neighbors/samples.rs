//! Training rows that a model keeps.

use crate::base::context::ranges;
use crate::base::matrix::Matrix;
use crate::numeric::moments::{Moments, absorb_columns};
use serde::{Deserialize, Serialize};

/// At least one row, in the columns' own units. All values are finite, and weights positive.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Samples {
    pub x: Matrix,
    pub y: Matrix,
    pub weights: Option<Vec<f64>>,
}

impl Samples {
    pub fn rows(&self) -> usize {
        self.x.rows()
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let weights =
            self.weights.as_ref().map(|weights| rows.iter().map(|&row| weights[row]).collect());
        Self { x: self.x.view().select_rows(rows), y: self.y.view().select_rows(rows), weights }
    }

    /// The moments of each column of `matrix`, which is `x` or `y`.
    pub fn moments(&self, matrix: &Matrix) -> Vec<Moments> {
        let mut columns = vec![Moments::default(); matrix.cols()];
        for rows in ranges(matrix.rows(), 2048) {
            let weights = self.weights.as_ref().map(|weights| &weights[rows.clone()]);
            absorb_columns(
                fearless_simd::Level::new(),
                matrix.view().row_range(rows),
                weights,
                &mut columns,
            );
        }
        columns
    }
}
