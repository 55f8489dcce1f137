//! Learning a [`Schema`] from training rows.
//!
//! Most tables of numbers are complete, and for them the column types alone give the schema. Only
//! categories and missing cells cost a pass over the rows.

use super::census::{Census, Censuses};
use super::levels::{Levels, is_free_text};
use super::options::{Common, Label, Missing};
use super::schema::{Coding, Encoder, Field, Form, Schema};
use crate::base::context::Context;
use crate::base::dataset::{Dataset, Source};
use crate::base::error::{Error, Result};
use crate::base::notes::{Note, NoteKind};
use crate::base::table::{Cells, ColumnKind, NameIndex, Table};
use crate::base::text::{counted, grouped, label_value, quoted_list};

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
    let Censuses { features, classes, counts } = match source.partitions() {
        Some(partitions) => partitions.ask(Censuses::NAME, &(schema, drop_incomplete))?,
        None => Censuses::of(source, schema, drop_incomplete, context)?,
    };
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
