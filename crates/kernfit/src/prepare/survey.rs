//! Learning a [`Schema`] from training rows.
//!
//! Most tables of numbers are complete, and for them the column types alone give the schema. Only
//! categories and missing cells cost a pass over the rows.

use super::levels::{Levels, as_categories, is_free_text};
use super::options::{Common, Label, Missing};
use super::schema::{Coding, Encoder, Field, Form, Schema};
use super::sieve::{BoundBatch, RowCounts};
use crate::base::context::Context;
use crate::base::dataset::{Dataset, Source};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::notes::{Note, NoteKind};
use crate::base::table::{Cells, ColumnKind, NameIndex, Table};
use crate::base::text::{counted, grouped, label_value, match_key, quoted_list};
use crate::numeric::moments::Moments;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// The most levels that a category may have.
const MOST_LEVELS: usize = 10_000;

/// Distinct labels beyond this many are only counted, which bounds memory on a column of identifiers.
const MOST_LABELS_KEPT: usize = 1_000_000;

/// A note on labels that were merged shows at most this many spellings.
const MOST_SPELLINGS: usize = 6;

/// The schema that the column types suggest: every number present, and no category's levels known.
pub fn draft(batch: &Dataset<'_>, options: &Common, classify: bool) -> Result<Schema> {
    let mut features = plain_encoder(batch.features(), options.missing);
    let declared = |parameter: &str, name: &str| {
        batch.features().position(name).map_err(|error| error.within(format_args!("`{parameter}`")))
    };
    for name in options.categorical.iter().flatten() {
        features.fields[declared("categorical", &name.text())?].form = unknown_levels();
    }
    for (name, order) in options.ordinal.iter().flatten() {
        let levels = Levels::in_order(order.iter().map(Label::text).collect());
        if order.is_empty()
            || levels
                .labels()
                .iter()
                .enumerate()
                .any(|(rank, label)| levels.find(label) != Some(rank))
        {
            return Err(Error::parameter(format!(
                "`ordinal` must list each level of {name:?} once"
            )));
        }
        features.fields[declared("ordinal", name)?].form = Form::Ordinal { levels, marked: false };
    }
    let mut targets = plain_encoder(batch.targets(), Missing::Error);
    let count = targets.fields.len();
    for field in &mut targets.fields {
        if !targets.named {
            field.name = if count == 1 { "y".to_owned() } else { format!("y{}", field.position) };
        }
        if classify {
            field.form = unknown_levels();
        } else if field.kind() == ColumnKind::Category {
            check_numeric_target(field, batch.targets())?;
            field.form = Form::Number { kind: ColumnKind::Number, marked: false };
        }
    }
    Ok(Schema { features, targets })
}

fn plain_encoder(table: &Table<'_>, missing: Missing) -> Encoder {
    let field = |position| {
        let form = match table.cells(position).kind() {
            ColumnKind::Category => unknown_levels(),
            kind => Form::Number { kind, marked: false },
        };
        Field { name: table.name(position).into_owned(), position, form }
    };
    let fields = (0..table.cols()).map(field).collect();
    Encoder {
        fields,
        named: table.names().is_some(),
        source_width: table.cols(),
        missing,
        means: Vec::new(),
    }
}

fn unknown_levels() -> Form {
    Form::Indicators { levels: Levels::in_order(Vec::new()), marked: false, drop_first: false }
}

/// A target of nothing but text calls for a classifier; a stray cell is reported where it is read.
fn check_numeric_target(field: &Field, table: &Table<'_>) -> Result<()> {
    match table.cells(field.position) {
        Cells::Categories(labels)
            if !labels.levels().is_empty()
                && labels.levels().iter().all(|label| label_value(label).is_none()) =>
        {
            Err(Error::data(format!(
                "the target {:?} holds text such as {:?}, not numbers",
                field.name,
                labels.levels()[0]
            ))
            .with_help("to predict a category, use a classifier such as knn-classifier"))
        }
        _ => Ok(()),
    }
}

/// Whether `draft` cannot be used without a survey, even if no cell is missing.
pub fn needs_survey(draft: &Schema) -> bool {
    draft.features.fields.iter().chain(&draft.targets.fields).any(|field| field.levels().is_some())
}

/// What has been seen of one column.
#[derive(Default)]
struct Census {
    present: usize,
    missing: usize,
    values: Moments,
    /// For each match key, the spelling that sorts first, so that the order of rows cannot matter.
    labels: FxHashMap<String, String>,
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
            if self.labels.len() >= MOST_LABELS_KEPT {
                self.uncounted_labels += 1;
                continue;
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
        self.missing += rows.len() - (self.present - before);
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

    fn distinct(&self) -> usize {
        self.labels.len() + self.uncounted_labels
    }

    /// Says so if labels that are spelled differently share a level.
    fn merger_note(&self, name: &str) -> Option<Note> {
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

    fn levels(self, name: &str) -> Result<Levels> {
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

/// Completes `draft` from the rows of `source`, with notes on the columns that it leaves out.
pub fn survey(
    source: &dyn Source,
    draft: &Schema,
    options: &Common,
    coding: Coding,
    context: &Context,
) -> Result<(Schema, Vec<Note>)> {
    let mut schema = draft.clone();
    let (mut features, mut classes) = take_census(source, &schema, false, context)?;
    let names = NameIndex::new(
        draft.features.fields.iter().map(|field| field.name.as_str()),
        !draft.features.named,
    );
    let declared =
        options.categorical.iter().flatten().map(|name| names.find(&name.text(), "the data"));
    let declared: Vec<usize> = declared.collect::<Result<_>>()?;
    let mut notes = Vec::new();
    let reason_to_omit = |field: &Field, census: &Census| match field.form {
        _ if census.present == 0 => Some("it has no values".to_owned()),
        Form::Indicators { .. }
            if !declared.contains(&field.position)
                && is_free_text(census.distinct(), census.present) =>
        {
            let (distinct, rows) = (grouped(census.distinct()), counted(census.present, "row"));
            Some(format!(
                "with {distinct} different values in {rows}, it looks like names or free text"
            ))
        }
        _ => None,
    };
    let mut kept = Vec::new();
    for (field, census) in std::mem::take(&mut schema.features.fields).into_iter().zip(features) {
        match reason_to_omit(&field, &census) {
            Some(reason) => notes.push(Note::new(
                NoteKind::Dropped,
                format!("column {:?} was left out: {reason}", field.name),
            )),
            None => kept.push((field, census)),
        }
    }
    (schema.features.fields, features) = kept.into_iter().unzip();
    // Only now is it known which columns can make a row incomplete, and a dropped row has no say in levels.
    let is_incomplete = |(field, census): (&Field, &Census)| {
        census.missing > 0 && !matches!(field.form, Form::Indicators { .. })
    };
    if options.missing == Missing::Drop
        && schema.features.fields.iter().zip(&features).any(is_incomplete)
    {
        (features, classes) = take_census(source, &schema, true, context)?;
    }
    for (field, census) in schema.features.fields.iter_mut().zip(features) {
        notes.extend(census.merger_note(&field.name));
        let (marked, mean) = (census.missing > 0, census.values.mean());
        match &mut field.form {
            Form::Number { marked: mark, .. } | Form::Ordinal { marked: mark, .. } => {
                *mark = marked
            }
            form => {
                *form = Form::Indicators {
                    levels: census.levels(&field.name)?,
                    marked,
                    drop_first: coding == Coding::Contrasts,
                }
            }
        }
        // Training reads only the means of quantities; the rest are known once it has seen the rows.
        schema.features.means.extend(std::iter::repeat_n(mean, field.width()));
    }
    if let Some((field, census)) = schema.targets.fields.first_mut().zip(classes) {
        notes.extend(census.merger_note(&field.name));
        field.form = Form::Indicators {
            levels: class_levels(census, &field.name)?,
            marked: false,
            drop_first: false,
        };
    }
    Ok((schema, notes))
}

fn class_levels(census: Census, name: &str) -> Result<Levels> {
    let is_fraction =
        |label: &&String| label.parse::<f64>().is_ok_and(|value| value.fract() != 0.0);
    match census.labels.values().filter(is_fraction).min() {
        Some(label) => Err(Error::data(format!("the target {name:?} is continuous, with values such as {label}, but a classifier needs classes"))
            .with_help("use a regression model")),
        None => census.levels(name),
    }
}

/// A census of each feature over the usable rows, and of the target if it is a category.
fn take_census(
    source: &dyn Source,
    schema: &Schema,
    drop_incomplete: bool,
    context: &Context,
) -> Result<(Vec<Census>, Option<Census>)> {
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
        classes.iter_mut().for_each(|census| census.absorb_labels(batch.targets().cells(0), &rows));
        Ok(())
    })?;
    counts.check_some_used(schema)?;
    Ok((features, classes))
}

/// Fails if `schema` leaves a model nothing to learn from. `notes` say what was left out.
pub fn check_usable(schema: &Schema, notes: &[Note]) -> Result<()> {
    if schema.features.width() > 0 {
        return Ok(());
    }
    let mut reasons: Vec<String> = notes.iter().take(3).map(Note::to_string).collect();
    if !schema.features.fields.is_empty() {
        reasons.push(format!(
            "{} never varies",
            quoted_list(schema.features.fields.iter().map(|field| &field.name))
        ));
    }
    let reasons =
        if reasons.is_empty() { String::new() } else { format!(" ({})", reasons.join("; ")) };
    Err(Error::data(format!("there is no usable column to predict from{reasons}"))
        .with_help("add a column of numbers, dates or categories, or name one in `categorical`"))
}
