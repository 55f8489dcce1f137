//! The reasons for one prediction.

use serde::Serialize;

/// A training row's part in the prediction of a linear smoother.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Influence {
    /// The row's number in the training input, from 0, dropped rows included.
    pub row: usize,
    /// Its target.
    pub target: f64,
    /// What its target is multiplied by; for a support vector, all that it adds.
    pub weight: f64,
    /// Its kernel similarity to the query; for a neighbour, the share of it that is among the nearest.
    pub similarity: f64,
}

/// A term's part in the prediction of a linear model.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TermShare {
    /// The term's name.
    pub term: String,
    /// Its value at the query.
    pub value: f64,
    /// Its coefficient.
    pub coefficient: f64,
    /// What it adds to the prediction.
    pub share: f64,
}

/// What a predictor says that a prediction is made of.
#[derive(Debug, Clone, Default)]
pub struct Parts {
    pub rows: Vec<Influence>,
    pub terms: Vec<TermShare>,
}

/// A prediction, and the parts that add up to it: each row's weight times its target, and each term's share.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The prediction, of the first target if there are several.
    pub prediction: f64,
    /// The training rows behind it, by falling absolute weight.
    pub rows: Vec<Influence>,
    /// The terms behind it, in the model's order.
    pub terms: Vec<TermShare>,
}

impl Explanation {
    pub(crate) fn new(prediction: f64, Parts { mut rows, terms }: Parts) -> Self {
        rows.sort_by(|a, b| b.weight.abs().total_cmp(&a.weight.abs()).then(a.row.cmp(&b.row)));
        Self { prediction, rows, terms }
    }
}
