//! From raw rows to predictions: encode a batch, ask the predictor, put the answers in order.

use super::declaration::Capability;
use super::explanation::Explanation;
use super::model::Model;
use super::predictor::Quantity;
use crate::base::context::{Context, ranges};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::{Note, NoteKind, Tally};
use crate::base::table::Table;
use crate::base::text::counted;
use crate::prepare::binding::{Binding, Selection};
use crate::prepare::options::Missing;
use crate::prepare::training::block_rows;
use std::ops::{Deref, Range};

/// The most numbers that are encoded at once for a predictor that works on batches.
const BATCH_CELLS: usize = 1 << 24;

/// A row of answers for each input row. It reads as a slice of all the numbers, row after row.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Predictions {
    /// The answers. They are NaN only in a row that lacks a number when `missing` is `"drop"`.
    pub values: Matrix,
    /// What was done about missing cells, unseen categories and the like.
    pub notes: Vec<Note>,
}

impl Deref for Predictions {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        self.values.as_slice()
    }
}

/// Computes answers for encoded rows.
pub(crate) type Answer<'a> =
    &'a (dyn Fn(MatrixView<'_>, &Context, &mut Tally) -> Result<Matrix> + Sync);

impl Model {
    /// Predicts for each row of `features`, on all cores. For a model of several columns, a plain
    /// slice is one row. A classifier gives indices into its [`classes`](Self::classes).
    pub fn predict<'a>(&self, features: impl Into<Table<'a>>) -> Result<Predictions> {
        self.compute(Quantity::Prediction, &self.rows_from(features.into()), &Context::new())
    }

    /// A classifier's label for each row of `features`; `None` for a row that it dropped.
    pub fn predict_labels<'a>(&self, features: impl Into<Table<'a>>) -> Result<Vec<Option<&str>>> {
        let classes = self.classes().ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, "only a classifier predicts labels")
        })?;
        Ok(self
            .predict(features)?
            .iter()
            .map(|&class| (!class.is_nan()).then(|| classes[class as usize].as_str()))
            .collect())
    }

    /// The lower and upper ends, for each row, of an interval that holds a new observation with
    /// probability `level`. A model with no formula for it must first be [assessed](crate::assess).
    pub fn predict_interval<'a>(
        &self,
        features: impl Into<Table<'a>>,
        level: f64,
    ) -> Result<Predictions> {
        self.compute(Quantity::Interval(level), &self.rows_from(features.into()), &Context::new())
    }

    /// Computes `quantity` for each row of `features`.
    pub fn compute(
        &self,
        quantity: Quantity,
        features: &Table<'_>,
        context: &Context,
    ) -> Result<Predictions> {
        if let Quantity::Interval(level)
        | Quantity::FormulaInterval(level)
        | Quantity::MeanInterval(level) = quantity
            && !(level > 0.0 && level < 1.0)
        {
            return Err(Error::parameter(format!("an interval's level cannot be {level}"))
                .with_help("give a probability between 0 and 1, such as 0.9"));
        }
        self.answer(features, context, &|x, context, tally| match quantity {
            Quantity::Prediction if self.classes().is_some() => {
                Ok(best_classes(&self.predictor().predict(x, context, tally)?))
            }
            Quantity::Prediction => self.predictor().predict(x, context, tally),
            Quantity::Interval(level) if let Some(calibration) = self.calibration() => {
                calibration.intervals(self.predictor(), level, x, context, tally)
            }
            Quantity::FormulaInterval(level) if self.declaration().offers(Capability::Interval) => {
                self.predictor().compute(Quantity::Interval(level), x, context, tally)
            }
            _ => self.predictor().compute(quantity, x, context, tally),
        })
    }

    /// The reasons for the prediction at `row`, a table of one row.
    pub fn explain<'a>(&self, row: impl Into<Table<'a>>) -> Result<Explanation> {
        self.explain_with(&self.rows_from(row.into()), &Context::new())
    }

    /// Like [`explain`](Self::explain), within `context`.
    pub fn explain_with(&self, row: &Table<'_>, context: &Context) -> Result<Explanation> {
        if row.rows() != 1 {
            return Err(Error::data(format!(
                "an explanation is of one row, but got {}",
                counted(row.rows(), "row")
            )));
        }
        let prediction =
            self.compute(Quantity::Prediction, row, context)?[self.predictor().scored_output(0)];
        if prediction.is_nan() {
            return Err(Error::new(
                ErrorKind::MissingValue,
                "the row lacks a number, and the model drops such rows",
            ));
        }
        let query = self.encode(row, context)?;
        Ok(Explanation::new(prediction, self.predictor().explain(&query, &self.terms(), context)?))
    }

    /// The rows of `features` as the predictor sees them.
    pub(crate) fn encode(&self, features: &Table<'_>, context: &Context) -> Result<Predictions> {
        self.answer(features, context, &|x, _, _| Ok(x.to_matrix()))
    }

    /// Takes a lone unnamed column for one row, if the model has that many columns.
    fn rows_from<'a>(&self, table: Table<'a>) -> Table<'a> {
        if table.names().is_none() && table.cols() == 1 && table.rows() == self.input_width() {
            table.into_row()
        } else {
            table
        }
    }

    /// Encodes `features` and puts together what `answer` gives for each part of them.
    pub(crate) fn answer(
        &self,
        features: &Table<'_>,
        context: &Context,
        answer: Answer<'_>,
    ) -> Result<Predictions> {
        let binding = Binding::new(&self.schema().features, features)?;
        let (rows, width) = (features.rows(), self.schema().features.width());
        let answer_range = |range: Range<usize>, step: usize, context: &Context| {
            context.check_cancelled()?;
            let (mut scratch, mut tally) = (Vec::new(), Tally::default());
            let mut values = Stack::new(range.len());
            // Even no rows make one part, which gives the answer its width.
            for part in ranges(range.len().max(1), step) {
                let part = range.start + part.start..range.end.min(range.start + part.end);
                values.push(self.answer_part(
                    &binding,
                    part,
                    &mut scratch,
                    &mut tally,
                    &|x, tally| answer(x, context, tally),
                )?);
            }
            Ok((values.finish(), tally))
        };
        let task_rows = 16 * block_rows(width);
        let (values, tally) = if !self.predictor().is_cheap_per_row() {
            answer_range(0..rows, (BATCH_CELLS / width).max(1), context)?
        } else if rows <= task_rows {
            answer_range(0..rows, block_rows(width), context)?
        } else {
            let alone = context.single_threaded();
            // Each thread writes its own part of the result, whose width the answer for no rows gives.
            let cols = answer_range(0..0, 1, &alone)?.0.cols();
            let mut values = Matrix::zeros(rows, cols);
            let parts = values.as_mut_slice().chunks_mut((task_rows * cols).max(1));
            let tallies = context.map_items(
                ranges(rows, task_rows).zip(parts).collect(),
                |(range, out)| {
                    let (mut scratch, mut tally) = (Vec::new(), Tally::default());
                    let step = block_rows(width);
                    for (start, out) in range.step_by(step).zip(out.chunks_mut(step * cols)) {
                        let part = start..start + out.len() / cols;
                        let answer =
                            |x: MatrixView<'_>, tally: &mut Tally| answer(x, &alone, tally);
                        out.copy_from_slice(
                            self.answer_part(&binding, part, &mut scratch, &mut tally, &answer)?
                                .as_slice(),
                        );
                    }
                    Ok(tally)
                },
            )?;
            let mut tally = Tally::default();
            tallies.into_iter().for_each(|part| tally.merge(part));
            (values, tally)
        };
        Ok(Predictions { values, notes: tally.into_notes() })
    }

    fn answer_part(
        &self,
        binding: &Binding<'_>,
        range: Range<usize>,
        scratch: &mut Vec<f64>,
        tally: &mut Tally,
        answer: &dyn Fn(MatrixView<'_>, &mut Tally) -> Result<Matrix>,
    ) -> Result<Matrix> {
        let mut complete = Vec::new();
        let mut selection = Selection::Range(range.clone());
        if self.schema().features.missing == Missing::Drop {
            complete.extend(range.clone());
            binding.retain_complete(&mut complete, false);
            selection = Selection::Listed(&complete);
        }
        let x = binding.encode(&selection, scratch, tally)?;
        let values = answer(x, tally)?;
        self.note_distant_rows(x, tally);
        if values.as_slice().iter().fold(false, |any, value| any | value.is_nan()) {
            let first = values.as_slice().iter().position(|value| value.is_nan()).unwrap_or(0)
                / values.cols();
            return Err(Error::new(
                ErrorKind::Numerical,
                format!("the answer for {} overflowed", binding.describe_row(selection.row(first))),
            )
            .with_help("check that row for values far outside the training data"));
        }
        if selection.count() == range.len() {
            return Ok(values);
        }
        tally.add(NoteKind::Dropped, range.len() - selection.count(), || {
            "had a missing number and got no prediction".to_owned()
        });
        let mut all = Matrix::from_fn(range.len(), values.cols(), |_, _| f64::NAN);
        complete
            .iter()
            .enumerate()
            .for_each(|(i, row)| all.row_mut(row - range.start).copy_from_slice(values.row(i)));
        Ok(all)
    }
}

/// Matrices put one below another, with no copy if the first is the whole.
struct Stack {
    rows: usize,
    matrix: Option<Matrix>,
}

impl Stack {
    fn new(rows: usize) -> Self {
        Self { rows, matrix: None }
    }

    fn push(&mut self, part: Matrix) {
        if part.rows() == self.rows {
            self.matrix = Some(part);
        } else {
            self.matrix
                .get_or_insert_with(|| Matrix::with_room(self.rows, part.cols()))
                .append(part.view());
        }
    }

    fn finish(self) -> Matrix {
        self.matrix.unwrap_or_default()
    }
}

/// The index of each row's highest score. Scores equal but for rounding go to the first class, so
/// that the order in which they were summed cannot matter.
pub(crate) fn best_classes(scores: &Matrix) -> Matrix {
    Matrix::from_fn(scores.rows(), 1, |i, _| {
        let best = scores.row(i).iter().copied().fold(f64::NEG_INFINITY, f64::max);
        scores
            .row(i)
            .iter()
            .position(|&score| score >= best - 1e-12 * best.abs())
            .map_or(f64::NAN, |class| class as f64)
    })
}
