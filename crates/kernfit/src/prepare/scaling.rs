//! Putting columns on a common scale, for models whose answer depends on units.

use super::schema::Role;
use super::training::Training;
use crate::base::error::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How columns are scaled. Indicator columns are always left as 0 and 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// Standard, unless a bandwidth is given in the columns' own units.
    #[default]
    Auto,
    /// Subtract the mean and divide by the weighted population deviation.
    Standard,
    /// Subtract the minimum and divide by the range.
    Minmax,
    /// Leave the columns as they are.
    None,
}

/// Encoded column `j` is scaled as `(x - offsets[j]) / spreads[j]`.
#[derive(Debug, Clone)]
pub struct Scaling {
    pub offsets: Vec<f64>,
    /// Infinite for a scaled column that never varied: it has no natural unit, so it is ignored.
    pub spreads: Vec<f64>,
}

impl Scaling {
    pub fn new(scale: Scale, training: &Training<'_>) -> Result<Self> {
        let columns = &training.statistics()?.features;
        let mut scaling =
            Self { offsets: vec![0.0; columns.len()], spreads: vec![1.0; columns.len()] };
        let quantities = training
            .schema
            .features
            .groups()
            .into_iter()
            .filter(|group| group.role == Role::Quantity);
        for j in quantities.flat_map(|group| group.columns) {
            let (offset, spread) = match scale {
                Scale::None => continue,
                Scale::Minmax => (columns[j].min, columns[j].range()),
                Scale::Auto | Scale::Standard => (columns[j].mean(), columns[j].deviation()),
            };
            scaling.offsets[j] = offset;
            scaling.spreads[j] =
                if spread > 0.0 && columns[j].range() > 0.0 { spread } else { f64::INFINITY };
        }
        Ok(scaling)
    }

    /// What each column is multiplied by.
    pub fn factors(&self) -> Vec<f64> {
        self.spreads.iter().map(|spread| 1.0 / spread).collect()
    }
}
