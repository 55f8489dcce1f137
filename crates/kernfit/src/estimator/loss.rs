//! The choice of error that several models offer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The error that a model makes least.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// The sum of squared errors, which aims at the mean.
    #[default]
    Squared,
    /// The sum of absolute errors, which aims at the median and resists outliers.
    Absolute,
}
