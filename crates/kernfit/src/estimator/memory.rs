//! Training rows that a model stores, with their numbers in the input.

use super::predictor::Dimensions;
use crate::base::archive::{Archive, require};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::neighbors::samples::Samples;
use crate::prepare::binding::LARGEST_VALUE;
use crate::prepare::training::{Block, Training};

/// Each stored row's number in the training input, from 0, dropped rows included.
#[derive(Debug, Clone)]
pub struct InputRows(Option<Vec<usize>>);

impl InputRows {
    pub fn of(&self, row: usize) -> usize {
        self.0.as_ref().map_or(row, |rows| rows[row])
    }
}

/// A copy of the encoded training rows.
pub fn memorise(training: &Training<'_>) -> Result<(Samples, InputRows)> {
    let rows = training.rows()?;
    let Block { x, y, weights } = rows.block();
    training.context.check_memory(
        20.0 * x.rows() as f64 * (x.cols() + y.cols()) as f64,
        "storing the training rows",
    )?;
    let any_dropped = rows.input_row(x.rows() - 1) >= x.rows();
    let input_rows =
        InputRows(any_dropped.then(|| (0..x.rows()).map(|row| rows.input_row(row)).collect()));
    Ok((
        Samples {
            x: copy(x, training.context)?,
            y: copy(y, training.context)?,
            weights: weights.map(<[f64]>::to_vec),
        },
        input_rows,
    ))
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
