//! Distances between rows.

use crate::numeric::lanes::Vector;
use fearless_simd::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How the distance between two rows is measured.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// The root of the sum of squared differences.
    #[default]
    Euclidean,
    /// The sum of absolute differences.
    Manhattan,
}

// Searches compare *reduced* distances, the sums before any root is taken.
impl Metric {
    /// `sum` with one column's `difference` added.
    #[inline(always)]
    pub(crate) fn add<S: Simd>(self, sum: Vector<S>, difference: Vector<S>) -> Vector<S> {
        match self {
            Self::Euclidean => difference.mul_add(difference, sum),
            Self::Manhattan => sum + difference.abs(),
        }
    }

    #[inline]
    pub(crate) fn distance(self, reduced: f64) -> f64 {
        match self {
            Self::Euclidean => reduced.sqrt(),
            Self::Manhattan => reduced,
        }
    }
}
