//! How far a query may lie outside the training data before its prediction is a guess.

use crate::base::matrix::MatrixView;
use crate::base::notes::{NoteKind, Tally};
use crate::base::table::ColumnKind;
use crate::base::text::readable;
use crate::numeric::moments::Moments;
use crate::prepare::schema::{Encoder, Form};
use fearless_simd::{Level, dispatch};

/// A value is far outside if it passes an end of its column's range by this part of the range.
const MARGIN: f64 = 0.5;

/// The same for a date. Most series drift, so even a short forecast is far worse than the error on
/// shuffled rows suggests.
const DATE_MARGIN: f64 = 0.02;

/// The bounds are repeated to about this length, so that narrow rows fill whole vectors too.
const STRIDE: usize = 128;

/// The bounds of each encoded column, over and over.
#[derive(Debug, Clone)]
pub struct Reach {
    lowest: Vec<f64>,
    highest: Vec<f64>,
}

impl Reach {
    /// `columns` summarises the encoded training columns.
    pub fn new(encoder: &Encoder, columns: &[Moments]) -> Self {
        let (mut lowest, mut highest) =
            (vec![f64::MIN; columns.len()], vec![f64::MAX; columns.len()]);
        let mut j = 0;
        for field in &encoder.fields {
            if let (Form::Number { .. }, Some(column)) = (&field.form, columns.get(j)) {
                let share = if field.kind() == ColumnKind::Date { DATE_MARGIN } else { MARGIN };
                let margin = (share * column.range()).max(1e-12 * column.max.abs());
                (lowest[j], highest[j]) = (column.min - margin, column.max + margin);
            }
            j += field.width();
        }
        let times = STRIDE.div_ceil(columns.len().max(1));
        Self { lowest: lowest.repeat(times), highest: highest.repeat(times) }
    }

    /// Counts in `tally` the rows of `x` that are far outside, column by column.
    pub fn check(
        &self,
        encoder: &Encoder,
        columns: &[Moments],
        x: MatrixView<'_>,
        tally: &mut Tally,
    ) {
        if x.as_row_major().is_some_and(|values| self.holds(values))
            || (x.cols() > 1
                && (0..x.rows()).all(|i| x.row_slice(i).is_some_and(|row| self.holds(row))))
        {
            return;
        }
        for (j, column) in columns.iter().enumerate() {
            let (lowest, highest) = (self.lowest[j], self.highest[j]);
            let is_far = move |value: f64| (value < lowest) | (value > highest);
            let rows = match x.column_slice(j) {
                _ if lowest == f64::MIN => 0,
                Some(values) => {
                    dispatch!(Level::new(), _ => values.iter().filter(|&&value| is_far(value)).count())
                }
                None => (0..x.rows()).filter(|&i| is_far(x.get(i, j))).count(),
            };
            tally.add(NoteKind::Insight, rows, || {
                let field = encoder.field_of(j);
                let name = &field.name;
                if field.kind() == ColumnKind::Date {
                    return format!("had a {name:?} outside the training data's dates; only folds by `time` measure the error of a forecast, and intervals from other folds are too narrow for one");
                }
                let (least, greatest) = (readable(column.min), readable(column.max));
                format!("had a {name:?} far outside the training data ({least} to {greatest}), where a prediction is a guess")
            });
        }
    }

    /// Whether `values`, which are whole rows, are all within bounds.
    fn holds(&self, values: &[f64]) -> bool {
        // No early exit, so that the loop becomes vector code.
        dispatch!(Level::new(), _ => {
            let mut far = 0_u64;
            for chunk in values.chunks(self.lowest.len()) {
                for ((value, lowest), highest) in chunk.iter().zip(&self.lowest).zip(&self.highest) {
                    far |= u64::from(value < lowest) | u64::from(value > highest);
                }
            }
            far == 0
        })
    }
}
