//! Which training rows are used, and the count of those that are not.

use super::binding::{Binding, LARGEST_VALUE};
use super::schema::Schema;
use crate::base::dataset::Dataset;
use crate::base::error::{Error, Result};
use crate::base::table::Table;
use crate::base::text::quoted_list;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// What became of the training rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RowCounts {
    /// Rows that the model was fitted on.
    pub used: usize,
    /// Rows left out because their weight is 0.
    pub zero_weight: usize,
    /// Rows left out because they have no target.
    pub no_target: usize,
    /// Rows left out because they lack a number and `missing` is `"drop"`.
    pub incomplete: usize,
}

impl RowCounts {
    /// All rows, used or not.
    pub fn total(&self) -> usize {
        self.used + self.zero_weight + self.no_target + self.incomplete
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.used += other.used;
        self.zero_weight += other.zero_weight;
        self.no_target += other.no_target;
        self.incomplete += other.incomplete;
    }

    /// Fails, saying why, if no row is left.
    pub(crate) fn check_some_used(&self, schema: &Schema) -> Result<()> {
        let targets = || quoted_list(schema.targets.fields.iter().map(|field| &field.name));
        Err(match self {
            Self { used: 1.., .. } => return Ok(()),
            Self { incomplete: 1.., .. } => {
                Error::data("every row lacks some number, so dropping them leaves none")
                    .with_help("pass `missing=\"impute\"`, or leave out the emptiest columns")
            }
            Self { no_target: 1.., .. } => {
                Error::data(format!("the target {} is missing in every row", targets()))
                    .with_help("check that it is the right column")
            }
            Self { zero_weight: 1.., .. } => Error::data("every row's weight is zero")
                .with_help("give some rows a positive weight"),
            _ => Error::data("the data has no rows"),
        })
    }
}

/// A batch, bound to a schema.
pub struct BoundBatch<'a> {
    pub batch: &'a Dataset<'a>,
    pub x: Binding<'a>,
    pub y: Binding<'a>,
    weights: Option<&'a [f64]>,
}

impl<'a> BoundBatch<'a> {
    pub fn new(batch: &'a Dataset<'a>, schema: &'a Schema) -> Result<Self> {
        let numbers = |table: &'a Table<'a>| {
            let weights = table.as_matrix().and_then(|weights| weights.as_row_major());
            weights.ok_or_else(|| Error::data("the weights must be numbers"))
        };
        Ok(Self {
            batch,
            x: Binding::new(&schema.features, batch.features())?,
            y: Binding::new(&schema.targets, batch.targets())?,
            weights: batch.weights().map(numbers).transpose()?,
        })
    }

    pub fn weights(&self) -> Option<&'a [f64]> {
        self.weights
    }

    /// Whether every row of `range` surely has a target and a usable, positive weight.
    pub fn is_plain(&self, range: Range<usize>) -> bool {
        let positive = |weights: &[f64]| {
            weights[range.clone()]
                .iter()
                .fold(true, |all, &w| all & (w > 0.0) & (w <= LARGEST_VALUE))
        };
        self.weights.is_none_or(positive) && self.y.is_complete(range)
    }

    /// Puts the usable rows of `range` into `rows`, and counts them and the others.
    pub fn sift(
        &self,
        range: Range<usize>,
        drop_incomplete: bool,
        rows: &mut Vec<usize>,
        counts: &mut RowCounts,
    ) -> Result<()> {
        rows.clear();
        rows.extend(range);
        let mut dropped_by = |retain: &dyn Fn(&mut Vec<usize>)| {
            let before = rows.len();
            retain(rows);
            before - rows.len()
        };
        if let Some(weights) = self.weights {
            counts.zero_weight += dropped_by(&|rows| rows.retain(|&row| weights[row] != 0.0));
        }
        counts.no_target += dropped_by(&|rows| self.y.retain_complete(rows, true));
        if drop_incomplete {
            counts.incomplete += dropped_by(&|rows| self.x.retain_complete(rows, false));
        }
        counts.used += rows.len();
        let weighted = rows.iter().filter_map(|&row| Some((row, self.weights?[row])));
        match { weighted }.find(|(_, weight)| !(0.0..=LARGEST_VALUE).contains(weight)) {
            None => Ok(()),
            Some((row, weight)) => {
                let found = if weight.is_nan() { "missing".to_owned() } else { weight.to_string() };
                Err(Error::data(format!(
                    "the weight in {} is {found}",
                    self.batch.features().origin().describe_row(row)
                ))
                .with_help("weights must be finite numbers of 0 or more; 0 leaves a row out"))
            }
        }
    }
}
