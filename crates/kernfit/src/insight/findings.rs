//! The findings, as data and in words.

use super::identifiers::find_identifiers;
use super::leaks::find_leaks;
use super::repeats::find_repeats;
use super::variable::Sample;
use crate::base::context::Context;
use crate::base::dataset::Dataset;
use crate::base::error::Result;
use crate::base::notes::{Note, NoteKind};
use crate::estimator::model::Model;
use crate::prepare::schema::Schema;

/// Something about a table that can make a model look better than it is.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Finding {
    /// A column that only tells the rows apart: row numbers, or unique codes.
    Identifier {
        /// The column's name.
        column: String,
        /// Whether rows that are close in it have similar targets, as in a file that is sorted by
        /// something. If not, leaving the column out can lose nothing.
        follows_target: bool,
    },
    /// One column, or two together, from which the target can be worked out.
    Leak {
        /// The columns' names.
        columns: Vec<String>,
        /// The target's name.
        target: String,
    },
    /// Many rows are copies of others, beyond what chance would give.
    Repeats {
        /// The share of the rows that repeat an earlier one.
        share: f64,
    },
}

impl Finding {
    /// The finding in plain words.
    pub fn note(&self) -> Note {
        let message = match self {
            Self::Identifier { column, follows_target: false } => format!(
                "column {column:?} looks like a row number or an identifier, which says nothing about new rows; leave it out"
            ),
            Self::Identifier { column, follows_target: true } => format!(
                "column {column:?} looks like a row number or an identifier; it follows the target here, but may not on new rows, so leave it out unless its order has a meaning"
            ),
            Self::Leak { columns, target } => {
                let (subject, it_is, it) = match &columns[..] {
                    [first, second] => (
                        format!("columns {first:?} and {second:?} together give"),
                        "they are",
                        "them",
                    ),
                    _ => (format!("column {:?} gives", columns.concat()), "it is", "it"),
                };
                format!(
                    "{subject} the target {target:?} away; unless {it_is} known before the target is, leave {it} out, or the measured error is far too low"
                )
            }
            Self::Repeats { share } => format!(
                "{:.0}% of the rows are copies of other rows; each is kept in one fold with its copies, so the measured error is that on rows not seen before",
                100.0 * share
            ),
        };
        Note::new(NoteKind::Insight, message)
    }
}

/// Looks for identifiers, leaks and repeated rows in `data`. It takes some milliseconds, and passes over
/// all the rows of only three columns.
///
/// ```
/// use kernfit::{Context, Dataset, Finding, Table};
///
/// let numbers: Vec<f64> = (1..=100).map(f64::from).collect();
/// let sizes: Vec<f64> = numbers.iter().map(|i| (i * i).sin()).collect();
/// let data = Dataset::new(Table::new().with("n", &numbers)?.with("size", &sizes)?, &sizes)?;
/// let findings = kernfit::examine(&data, &Context::new())?;
/// assert!(matches!(&findings[0], Finding::Identifier { column, .. } if column == "n"));
/// # Ok::<(), kernfit::Error>(())
/// ```
pub fn examine(data: &Dataset<'_>, context: &Context) -> Result<Vec<Finding>> {
    let all: Vec<usize> = (0..data.features().cols()).collect();
    examine_among(data, &all, &[], false, context)
}

/// Like [`examine`], for the columns that `schema` uses and as it takes them.
pub(crate) fn examine_columns(
    data: &Dataset<'_>,
    schema: &Schema,
    context: &Context,
) -> Result<Vec<Finding>> {
    let fields =
        || schema.features.fields.iter().filter(|field| field.position < data.features().cols());
    let used: Vec<usize> = fields().map(|field| field.position).collect();
    let coded: Vec<usize> =
        fields().filter(|field| field.levels().is_some()).map(|field| field.position).collect();
    examine_among(data, &used, &coded, schema.classes().is_some(), context)
}

fn examine_among(
    data: &Dataset<'_>,
    columns: &[usize],
    categories: &[usize],
    classify: bool,
    context: &Context,
) -> Result<Vec<Finding>> {
    context.check_cancelled()?;
    let Some(sample) = Sample::new(data, columns, categories, classify) else {
        return Ok(Vec::new());
    };
    let mut findings = find_identifiers(&sample);
    findings.extend(find_leaks(&sample));
    findings.extend(find_repeats(data, &sample));
    Ok(findings)
}

impl Model {
    /// The same model with a note on each [finding](examine) in the columns that it uses of `data`,
    /// the table that it was fitted on. A note that it already has is not made again.
    pub fn with_findings(mut self, data: &Dataset<'_>, context: &Context) -> Result<Self> {
        for note in examine_columns(data, self.schema(), context)?.iter().map(Finding::note) {
            if !self.notes().contains(&note) {
                self.record_mut().notes.push(note);
            }
        }
        Ok(self)
    }
}
