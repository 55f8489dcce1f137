//! The parameters that every model takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What to do with a missing number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Missing {
    /// Use the column's mean, and add a column that marks where.
    #[default]
    Impute,
    /// Leave the row out of the fit, and give it an empty prediction.
    Drop,
    /// Stop with an error.
    Error,
}

/// What a weight says about its row. Predictions are the same for both; standard errors differ.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WeightType {
    /// The row's noise variance is inversely proportional to it, as in R's `lm`.
    #[default]
    Precision,
    /// The row was seen that many times.
    Frequency,
}

/// A column or a level, which users may write as text or as a number.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Label {
    Text(String),
    Number(f64),
}

impl Label {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
        }
    }
}

/// Flattened into each model's settings.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Common {
    /// What to do with a missing number: use the column's mean and mark the row with an indicator,
    /// drop the row, or stop with an error.
    pub missing: Missing,
    /// Columns to treat as categories even though they hold numeric codes, or text that seldom repeats.
    pub categorical: Option<Vec<Label>>,
    /// Categories that have an order: for each such column, its levels from lowest to highest.
    pub ordinal: Option<BTreeMap<String, Vec<Label>>>,
    /// Whether weights give each row's precision, or count its repeats. Only standard errors differ.
    pub weight_type: WeightType,
    /// The seed for shuffling and sampling.
    pub random_state: u64,
}
