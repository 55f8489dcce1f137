//! Dates as whole numbers.
//!
//! A time is held as a fraction of a day, which is rounded, so the hours before and after a given one
//! would not be equally far from it. Counted in ticks they are, and tie as they should.

use crate::base::matrix::{Matrix, MatrixView};
use crate::base::table::ColumnKind;
use crate::prepare::schema::Encoder;
use serde::{Deserialize, Serialize};

/// A tick is ten microseconds, which is well above that rounding.
const TICKS_A_DAY: f64 = 8.64e9;

/// The encoded columns that hold dates.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct DateColumns(Vec<usize>);

impl DateColumns {
    pub fn of(encoder: &Encoder) -> Self {
        let (mut first, mut columns) = (0, Vec::new());
        for field in &encoder.fields {
            columns.extend((field.kind() == ColumnKind::Date).then_some(first));
            first += field.width();
        }
        Self(columns)
    }

    pub fn are_within(&self, width: usize) -> bool {
        self.0.iter().all(|&column| column < width)
    }

    /// `x` with its dates in ticks, if it has any dates.
    pub fn in_ticks(&self, x: MatrixView<'_>) -> Option<Matrix> {
        let mut ticks = (!self.0.is_empty()).then(|| x.to_matrix())?;
        for row in 0..x.rows() {
            self.0.iter().for_each(|&column| {
                ticks[(row, column)] = (x.get(row, column) * TICKS_A_DAY).round()
            });
        }
        Some(ticks)
    }

    /// Makes `factors`, which are for days, apply to ticks.
    pub fn adjust(&self, factors: &mut [f64]) {
        self.0.iter().for_each(|&column| factors[column] /= TICKS_A_DAY);
    }
}
