//! The findings, as data and in words.

use super::identifiers::find_identifiers;
use super::leaks::find_leaks;
use super::repeats::Repeats;
use super::variable::Sample;
use crate::base::context::Context;
use crate::base::dataset::Dataset;
use crate::base::error::{Error, Result};
use crate::base::excerpt::{Excerpt, Places};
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
/// all the rows of only the target and three columns.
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
    let used = (0..data.features().cols()).collect();
    Examined { used, coded: Vec::new(), classify: false }.in_table(data, context)
}

/// Like [`examine`], for the columns that `schema` uses and as it takes them.
pub(crate) fn examine_columns(
    data: &Dataset<'_>,
    schema: &Schema,
    context: &Context,
) -> Result<Vec<Finding>> {
    Examined::by(schema, data.features().cols()).in_table(data, context)
}

/// The columns to look at.
struct Examined {
    used: Vec<usize>,
    /// Those of them that count as labels, and whether the target does.
    coded: Vec<usize>,
    classify: bool,
}

impl Examined {
    /// Those that `schema` uses, of a table of `width` columns.
    fn by(schema: &Schema, width: usize) -> Self {
        let fields = || schema.features.fields.iter().filter(|field| field.position < width);
        let coded = fields().filter(|field| field.levels().is_some());
        Self {
            used: fields().map(|field| field.position).collect(),
            coded: coded.map(|field| field.position).collect(),
            classify: schema.classes().is_some(),
        }
    }

    fn in_table(&self, data: &Dataset<'_>, context: &Context) -> Result<Vec<Finding>> {
        context.check_cancelled()?;
        let mut repeats = Repeats::new(self.used.clone(), data.rows());
        repeats.absorb(data, context)?;
        Ok(self.findings(data, &repeats))
    }

    /// `data` has all the rows, or those of [`Sample::places`].
    fn findings(&self, data: &Dataset<'_>, repeats: &Repeats) -> Vec<Finding> {
        let Some(sample) = Sample::new(data, &self.used, &self.coded, self.classify) else {
            return Vec::new();
        };
        let mut findings = find_identifiers(&sample);
        findings.extend(find_leaks(&sample));
        findings.extend(repeats.finish().filter(|_| !sample.features.is_empty()));
        findings
    }
}

/// Finds what [`examine_columns`] would in a model's training rows, as they pass by in batches.
pub(crate) struct Examiner {
    columns: Examined,
    places: Places,
    sample: Excerpt,
    repeats: Repeats,
}

impl Examiner {
    pub fn new(model: &Model) -> Self {
        let (columns, rows) =
            (Examined::by(model.schema(), model.input_width()), model.rows().total());
        Self {
            places: Places::new(Sample::places(rows, columns.used.len())),
            sample: Excerpt::default(),
            repeats: Repeats::new(columns.used.clone(), rows),
            columns,
        }
    }

    pub fn absorb(&mut self, batch: &Dataset<'_>, context: &Context) -> Result<()> {
        if self.columns.used.last().is_some_and(|&last| last >= batch.features().cols()) {
            return Err(Error::data("these are not the rows that the model was fitted on"));
        }
        self.repeats.absorb(batch, context)?;
        self.sample.push(batch, &self.places.among_next(batch.rows()))
    }

    pub fn finish(self) -> Result<Vec<Finding>> {
        Ok(self.columns.findings(&self.sample.finish()?, &self.repeats))
    }
}

impl Model {
    /// The same model with a note on each [finding](examine) in the columns that it uses of `data`,
    /// the table that it was fitted on. A note that it already has is not made again.
    pub fn with_findings(self, data: &Dataset<'_>, context: &Context) -> Result<Self> {
        let findings = examine_columns(data, self.schema(), context)?;
        Ok(self.noting(&findings))
    }

    pub(crate) fn noting(mut self, findings: &[Finding]) -> Self {
        for note in findings.iter().map(Finding::note) {
            if !self.notes().contains(&note) {
                self.record_mut().notes.push(note);
            }
        }
        self
    }
}
