//! Training rows that a model stores, with their numbers in the input.

use super::kernel_system::sample::draw_rows;
use super::learner::Learned;
use super::predictor::Dimensions;
use crate::base::archive::{Archive, require};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::{NoteKind, Tally};
use crate::base::text::grouped;
use crate::neighbors::samples::Samples;
use crate::numeric::moments::Moments;
use crate::prepare::binding::LARGEST_VALUE;
use crate::prepare::training::{Block, Rows, Training};
use crate::smoothing::local_fit::Outcome;
use crate::smoothing::smoother::Report;

/// The most distinct rows on which a model is tuned while its rows lie in partitions.
const TUNING_ROWS: usize = 50_000;

/// Each stored row's number in the training input, from 0, dropped rows included.
#[derive(Debug, Clone)]
pub struct InputRows(Option<Vec<usize>>);

impl InputRows {
    pub fn of(&self, row: usize) -> usize {
        self.0.as_ref().map_or(row, |rows| rows[row])
    }
}

/// A copy of the encoded training rows. Partitions keep theirs, and the model will be left
/// [without any](super::predictor::Predictor::without_rows): until then it gets a sample if it `tunes`,
/// and otherwise the mean row.
pub fn memorise(training: &Training<'_>, tunes: bool) -> Result<(Samples, InputRows)> {
    if training.is_partitioned() && tunes {
        return Ok((draw_rows(training, TUNING_ROWS, true)?, InputRows(None)));
    } else if training.is_partitioned() {
        let mean = |all: &[Moments]| Matrix::from_fn(1, all.len(), |_, j| all[j].mean());
        let statistics = training.statistics()?;
        let (x, y) = (mean(&statistics.features), mean(&statistics.targets));
        return Ok((Samples { x, y, weights: None }, InputRows(None)));
    }
    let rows = training.rows()?;
    let samples = copy_rows(&rows, training.context)?;
    let count = samples.rows();
    let any_dropped = rows.input_row(count - 1) >= count;
    Ok((
        samples,
        InputRows(any_dropped.then(|| (0..count).map(|row| rows.input_row(row)).collect())),
    ))
}

pub fn copy_rows(rows: &Rows<'_>, context: &Context) -> Result<Samples> {
    let Block { x, y, weights } = rows.block();
    let bytes = 20.0 * x.rows() as f64 * (x.cols() + y.cols()) as f64;
    context.check_memory(bytes, "storing the training rows")?;
    Ok(Samples {
        x: copy(x, context)?,
        y: copy(y, context)?,
        weights: weights.map(<[f64]>::to_vec),
    })
}

/// Says so if `parameter` was chosen on `tuned` rows, and there are more.
pub fn note_sample<P>(
    parameter: &str,
    tuned: usize,
    training: &Training<'_>,
    learned: &mut Learned<P>,
) -> Result<()> {
    let rows = training.statistics()?.counts.used;
    if tuned < rows {
        let (tuned, rows) = (grouped(tuned), grouped(rows));
        let note = format!("`{parameter}` was chosen on a sample of {tuned} of the {rows} rows");
        learned.note(NoteKind::Tuning, note);
    }
    Ok(())
}

/// Counts in `tally` the queries for which a smoother fell back on a simpler rule.
pub fn note_outcomes(count: impl Fn(Outcome) -> usize, report: Report, tally: &mut Tally) {
    let (instead, lowered) = match report {
        Report::Values => ("the nearest one's target", "a lower degree"),
        Report::Slopes => ("slopes of 0", "a lower degree; at degree 0 slopes are 0"),
    };
    tally.add(NoteKind::Approximation, count(Outcome::Empty), || {
        format!("had no training row within the bandwidth, and got {instead}")
    });
    tally.add(NoteKind::Approximation, count(Outcome::Lowered), || {
        format!(
            "had too few distinct training rows nearby for the local polynomial, and got {lowered}"
        )
    });
}

/// On all threads, since touching new memory costs more than the copying.
fn copy(view: MatrixView<'_>, context: &Context) -> Result<Matrix> {
    let (mut copy, rows_a_task) =
        (Matrix::zeros(view.rows(), view.cols()), (1 << 17) / view.cols().max(1) + 1);
    let tasks =
        copy.as_mut_slice().chunks_mut(rows_a_task * view.cols().max(1)).enumerate().collect();
    context.map_items(tasks, |(task, out): (usize, &mut [f64])| {
        view.row_range(task * rows_a_task..view.rows().min((task + 1) * rows_a_task))
            .copy_rows_into(out);
        Ok(())
    })?;
    Ok(copy)
}

pub fn save_memory(archive: &mut Archive, samples: &Samples, input_rows: &InputRows) {
    archive.put_matrix("x", samples.x.clone());
    archive.put_matrix("y", samples.y.clone());
    samples.weights.iter().for_each(|weights| archive.put_vector("weights", weights));
    input_rows.0.iter().for_each(|rows| archive.put_indices("input_rows", rows));
}

pub fn load_memory(archive: &mut Archive, dimensions: Dimensions) -> Result<(Samples, InputRows)> {
    let x = archive.take_matrix("x", None, dimensions.features)?;
    let rows = Some(x.rows());
    let y = archive.take_matrix("y", rows, dimensions.targets)?;
    let weights =
        archive.has_matrix("weights").then(|| archive.take_vector("weights", rows)).transpose()?;
    let input_rows = archive
        .has_matrix("input_rows")
        .then(|| archive.take_indices("input_rows", rows))
        .transpose()?;
    let bounded = |values: &[f64]| {
        values.iter().fold(true, |all, value| all & (value.abs() <= LARGEST_VALUE))
    };
    let weighed = weights
        .as_ref()
        .is_none_or(|weights| bounded(weights) && weights.iter().all(|&weight| weight > 0.0));
    require(
        x.rows() > 0 && bounded(x.as_slice()) && bounded(y.as_slice()) && weighed,
        "training rows",
    )?;
    Ok((Samples { x, y, weights }, InputRows(input_rows)))
}

/// Takes a factor for each encoded column, none of them negative or NaN.
pub fn load_factors(archive: &mut Archive, dimensions: Dimensions) -> Result<Vec<f64>> {
    let factors = archive.take_vector("factors", Some(dimensions.features))?;
    require(factors.iter().all(|factor| (0.0..=f64::MAX).contains(factor)), "factors")
        .map(|()| factors)
}
