//! What a survey counts in each column: its labels, its missing cells and its mean. Counts merge.

use super::levels::{Levels, as_categories};
use super::schema::{Form, Schema};
use super::sieve::{BoundBatch, RowCounts};
use crate::base::context::Context;
use crate::base::dataset::Source;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::notes::{Note, NoteKind};
use crate::base::table::Cells;
use crate::base::text::{counted, grouped, match_key, quoted_list};
use crate::numeric::moments::Moments;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The most levels that a category may have.
const MOST_LEVELS: usize = 10_000;

/// Distinct labels beyond this many are only counted, which bounds memory on a column of identifiers.
const MOST_LABELS_KEPT: usize = 200_000;

/// A note on labels that were merged shows at most this many spellings.
const MOST_SPELLINGS: usize = 6;

/// What has been seen of one column.
#[derive(Default, Serialize, Deserialize)]
pub struct Census {
    pub present: usize,
    pub missing: usize,
    pub values: Moments,
    /// For each match key, the spelling that sorts first, so that the order of rows cannot matter.
    pub labels: FxHashMap<String, String>,
    /// The first few spellings of each key that has more than one.
    merged: BTreeMap<String, BTreeSet<String>>,
    uncounted_labels: usize,
}

impl Census {
    fn absorb_labels(&mut self, cells: Cells<'_>, rows: &[usize]) {
        let categories = as_categories(cells);
        let mut counts = vec![0; categories.levels().len()];
        rows.iter().for_each(|&row| {
            counts
                .get_mut(categories.codes()[row] as usize)
                .into_iter()
                .for_each(|count| *count += 1)
        });
        let before = self.present;
        for (label, count) in categories.levels().iter().map(|label| label.trim()).zip(counts) {
            if count == 0 || label.is_empty() {
                continue;
            }
            self.present += count;
            self.add_label(label);
        }
        self.missing += rows.len() - (self.present - before);
    }

    fn add_label(&mut self, label: &str) {
        if self.labels.len() >= MOST_LABELS_KEPT {
            self.uncounted_labels += 1;
            return;
        }
        let spelling = self.labels.entry(match_key(label)).or_insert_with(|| label.to_owned());
        if label != spelling {
            let spellings = self.merged.entry(match_key(label)).or_default();
            spellings.extend([label.to_owned(), spelling.clone()]);
            while spellings.len() > MOST_SPELLINGS {
                spellings.pop_last();
            }
        }
        if label < spelling.as_str() {
            label.clone_into(spelling);
        }
    }

    fn merge(&mut self, later: Self) {
        self.present += later.present;
        self.missing += later.missing;
        self.values.merge(&later.values);
        self.uncounted_labels += later.uncounted_labels;
        let spellings = later.labels.values().chain(later.merged.values().flatten());
        spellings.for_each(|label| self.add_label(label));
    }

    fn absorb_values(
        &mut self,
        rows: &[usize],
        value: impl Fn(usize) -> f64,
        weight: impl Fn(usize) -> f64,
    ) {
        let present = || {
            rows.iter().map(|&row| (value(row), weight(row))).filter(|(value, _)| !value.is_nan())
        };
        let origin = present().next().map_or(0.0, |first| first.0);
        let (count, sum, total) =
            present().fold((0, 0.0, 0.0), |(count, sum, total), (value, weight)| {
                (count + 1, sum + weight * (value - origin), total + weight)
            });
        if count > 0 {
            self.values.merge(&Moments::of_value(origin + sum / total, total));
        }
        self.present += count;
        self.missing += rows.len() - count;
    }

    pub fn distinct(&self) -> usize {
        self.labels.len() + self.uncounted_labels
    }

    /// Says so if labels that are spelled differently share a level.
    pub fn merger_note(&self, name: &str) -> Option<Note> {
        let spellings = quoted_list(self.merged.values().next()?);
        let others = match self.merged.len() - 1 {
            0 => String::new(),
            more => format!(", and likewise for {}", counted(more, "other level")),
        };
        let message = format!(
            "in column {name:?}, {spellings} count as one level, since case, spacing and Unicode form are ignored{others}"
        );
        Some(Note::new(NoteKind::Reading, message))
    }

    pub fn levels(self, name: &str) -> Result<Levels> {
        if self.distinct() > MOST_LEVELS {
            let (found, limit) = (grouped(self.distinct()), grouped(MOST_LEVELS));
            return Err(Error::new(
                ErrorKind::Limit,
                format!("column {name:?} has {found} categories; the limit is {limit}"),
            )
            .with_help("leave the column out, or merge its rare categories"));
        }
        Ok(Levels::sorted(self.labels.into_values().collect()))
    }
}

/// A census of each feature over the usable rows, and of the target if it is a category.
#[derive(Serialize, Deserialize)]
pub struct Censuses {
    pub features: Vec<Census>,
    pub classes: Option<Census>,
    pub counts: RowCounts,
}

impl Censuses {
    /// What partitions know this pass by.
    pub const NAME: &str = "census";

    pub fn of(
        source: &dyn Source,
        schema: &Schema,
        drop_incomplete: bool,
        context: &Context,
    ) -> Result<Self> {
        let fields = &schema.features.fields;
        let mut features: Vec<Census> = fields.iter().map(|_| Census::default()).collect();
        let mut classes = schema.classes().map(|_| Census::default());
        let mut counts = RowCounts::default();
        source.scan(&mut |batch| {
            let bound = BoundBatch::new(batch, schema)?;
            let mut rows = Vec::new();
            bound.sift(0..batch.rows(), drop_incomplete, &mut rows, &mut counts)?;
            let weight = |row: usize| bound.weights().map_or(1.0, |weights| weights[row]);
            let absorb = |(j, census): (usize, &mut Census)| {
                if matches!(fields[j].form, Form::Indicators { .. }) {
                    census.absorb_labels(batch.features().cells(fields[j].position), &rows);
                } else {
                    bound.x.check_cells(j, &rows)?;
                    census.absorb_values(&rows, |row| bound.x.value(j, row), weight);
                }
                Ok(())
            };
            let context = if rows.len() < 10_000 { &context.single_threaded() } else { context };
            context.map_items(features.iter_mut().enumerate().collect(), absorb)?;
            classes
                .iter_mut()
                .for_each(|census| census.absorb_labels(batch.targets().cells(0), &rows));
            Ok(())
        })?;
        Ok(Self { features, classes, counts })
    }

    pub fn merge(&mut self, later: Self) {
        let own = self.features.iter_mut().chain(&mut self.classes);
        own.zip(later.features.into_iter().chain(later.classes))
            .for_each(|(own, later)| own.merge(later));
        self.counts.merge(&later.counts);
    }
}
