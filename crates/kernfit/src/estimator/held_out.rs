//! Predictions that a fit made for rows it had set aside.

use crate::base::matrix::Matrix;

/// Predictions for training rows, each by a model whose encoding, scaling and tuning saw neither that
/// row nor a copy of it. A tuning score's predictions are not such.
#[derive(Debug, Clone)]
pub struct HeldOut {
    /// The rows' numbers in the input, from 0, dropped rows included. They need not be all the rows.
    pub rows: Vec<usize>,
    /// A row for each of them, and a column for each target.
    pub predictions: Matrix,
    /// The number of models that made the predictions.
    pub folds: usize,
}
