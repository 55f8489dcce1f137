//! A parameter that can tune itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A value, candidates to choose among, or leave to choose freely. Setters take a plain number, an
/// array or a vector.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tunable<T> {
    /// Let the model choose.
    #[default]
    Auto,
    /// Use this value.
    #[serde(untagged)]
    Value(T),
    /// Use the best of these.
    #[serde(untagged)]
    Candidates(Vec<T>),
}

impl<T> From<T> for Tunable<T> {
    fn from(value: T) -> Self {
        Self::Value(value)
    }
}

impl<T> From<Vec<T>> for Tunable<T> {
    fn from(candidates: Vec<T>) -> Self {
        Self::Candidates(candidates)
    }
}

impl<T, const N: usize> From<[T; N]> for Tunable<T> {
    fn from(candidates: [T; N]) -> Self {
        Self::Candidates(candidates.into())
    }
}

/// The scores that tuning saw. They chose the parameter, so they flatter it: they are not the
/// model's error.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TuningCurve {
    /// What was varied, such as `n_neighbors`.
    pub parameter: String,
    /// What was measured, such as "leave-one-out RMSE". Lower is better.
    pub criterion: String,
    /// Each value tried with its score, by rising value.
    pub points: Vec<(f64, f64)>,
    /// The value chosen.
    pub chosen: f64,
}

impl TuningCurve {
    pub(crate) fn new(
        parameter: &str,
        criterion: &str,
        mut points: Vec<(f64, f64)>,
        chosen: f64,
    ) -> Self {
        points.retain(|(value, score)| value.is_finite() && score.is_finite());
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self { parameter: parameter.to_owned(), criterion: criterion.to_owned(), points, chosen }
    }
}
