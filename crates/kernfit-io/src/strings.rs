//! Reading strings that are already in memory, whole or in parts, as a file's cells would be read.

use crate::cells::Cell;
use crate::columns::{
    Complaint, Counted, Exhibits, Gathered, Plan, Pool, Selection, Tally, survey,
};
use crate::formats::{Extent, Sheet};
use crate::planned::convert;
use crate::{ReadOptions, Reading};
use kernfit::{Categories, Context, Error, Origin, Result, Table};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

type Named<'a> = (String, &'a Categories);

/// A table of one row, from the name and the text of each cell.
pub fn read_pairs<N: AsRef<str>, T: AsRef<str>>(
    pairs: &[(N, T)],
    options: &ReadOptions,
) -> Result<Reading> {
    let names = pairs.iter().map(|pair| pair.0.as_ref().trim().to_owned()).collect();
    let sheet = Sheet::of_cells(names, 1, |_, j| pairs[j].1.as_ref(), origin(None, options));
    Strings::new(sheet, options)?.read_alone(options, &Context::new())
}

/// Reads named columns of text, such as a data frame's, as a file's cells would be read. A column
/// with no number or date in it is left out, unless [`ReadOptions::kinds`] names it.
pub fn read_text_columns(
    columns: &[(String, &Categories)],
    options: &ReadOptions,
    context: &Context,
) -> Result<Reading> {
    let columns =
        columns.iter().filter(|(name, text)| is_stated(name, options) || has_values(text));
    Strings::of_columns(columns, None, options)?.read_alone(options, context)
}

/// What columns of text hold, when their rows are in several parts. Each part is surveyed, the surveys
/// are merged, and the whole then reads every part as [`read_text_columns`] would read those rows among
/// all the others. Its size does not grow with the rows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TextSurvey(BTreeMap<String, Surveyed>);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Surveyed {
    tally: Tally,
    has_values: bool,
    exhibits: Exhibits,
}

impl TextSurvey {
    /// The survey of one part, which messages call `part`.
    pub fn of(
        columns: &[(String, &Categories)],
        part: &str,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Self> {
        let strings = Strings::of_columns(columns.iter(), Some(part), options)?;
        let surveyed = |((name, text), mut tally): (&Named<'_>, Tally)| {
            // JSON has no infinity.
            tally.largest_certain = tally.largest_certain.min(f64::MAX);
            let exhibits = Exhibits::of(text, part, &strings.selection.na);
            (name.clone(), Surveyed { tally, has_values: has_values(text), exhibits })
        };
        Ok(Self(columns.iter().zip(strings.tallies(context)?).map(surveyed).collect()))
    }

    /// Adds the survey of `later` rows. A column that one of the two lacks counts as empty there.
    pub fn merge(&mut self, later: Self) {
        for (name, later) in later.0 {
            let column = self.0.entry(name).or_default();
            column.tally.merge(&later.tally);
            column.has_values |= later.has_values;
            column.exhibits.merge(later.exhibits);
        }
    }

    /// Reads one of the surveyed parts, which must bring all the columns, but may have no rows. The kinds,
    /// notes, habits and errors are those of all the parts together.
    pub fn read(
        &self,
        columns: &[(String, &Categories)],
        part: &str,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Reading> {
        let empty = Surveyed::default();
        let (columns, surveyed): (Vec<_>, Vec<_>) = columns
            .iter()
            .map(|column| (column, self.0.get(&column.0).unwrap_or(&empty)))
            .filter(|((name, _), surveyed)| is_stated(name, options) || surveyed.has_values)
            .unzip();
        let strings = Strings::of_columns(columns.into_iter(), Some(part), options)?;
        let tallies: Vec<Tally> = surveyed.iter().map(|column| column.tally).collect();
        let refuse = |complaint: Complaint| {
            let exhibits = &surveyed[complaint.column].exhibits;
            complaint.citing(exhibits, &strings.selection)
        };
        strings.read(&tallies, refuse, options, context)
    }
}

fn is_stated(name: &str, options: &ReadOptions) -> bool {
    options.kinds.iter().any(|(stated, _)| stated == name)
}

fn has_values(text: &Categories) -> bool {
    text.levels().iter().any(|label| matches!(Cell::of(label.as_bytes()), Cell::Value(_)))
}

fn origin(part: Option<&str>, options: &ReadOptions) -> Origin {
    Origin { file: part.map(Into::into), first_row: options.first_row }
}

struct Strings {
    sheet: Sheet,
    selection: Selection,
}

impl Strings {
    fn new(sheet: Sheet, options: &ReadOptions) -> Result<Self> {
        // A file's repeated names are numbered, but these are refused.
        let header = sheet.names.iter().map(|name| (name.clone(), Vec::<f64>::new().into()));
        Table::from_columns(header)?;
        let selection = Selection::new(&sheet, options)?;
        selection.unknown.iter().try_for_each(|(_, error)| Err(error.clone()))?;
        Ok(Self { sheet, selection })
    }

    fn of_columns<'a>(
        columns: impl Iterator<Item = &'a Named<'a>>,
        part: Option<&str>,
        options: &ReadOptions,
    ) -> Result<Self> {
        let (names, texts): (Vec<String>, Vec<&Categories>) = columns.cloned().unzip();
        let rows = texts.first().map_or(0, |text| text.codes().len());
        let cell = |row: usize, j: usize| texts[j].label(row).unwrap_or("");
        Self::new(Sheet::of_cells(names, rows, cell, origin(part, options)), options)
    }

    fn tallies(&self, context: &Context) -> Result<Vec<Tally>> {
        Ok(survey(&self.sheet, &self.selection.na, Extent::All, context)?.tallies)
    }

    fn read_alone(&self, options: &ReadOptions, context: &Context) -> Result<Reading> {
        let refuse =
            |complaint: Complaint| complaint.into_error(&self.sheet, &self.selection, context);
        self.read(&self.tallies(context)?, refuse, options, context)
    }

    /// Reads the cells by the plan that `tallies` give.
    fn read(
        &self,
        tallies: &[Tally],
        refuse: impl FnOnce(Complaint) -> Error,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Reading> {
        let Self { sheet, selection } = self;
        let counted = Counted { selection, tallies, has_semicolons: false };
        let plan = Plan::new(counted, &Pool::default(), options).map_err(refuse)?;
        let mut gathered = Gathered::new(&plan, selection);
        let notes = convert(sheet, selection, &plan, context, &mut |blocks, rows, _| {
            gathered.push(blocks, rows, rows, context)
        })?;
        let notes = notes.ok_or_else(|| sheet.changed())?;
        let [table, verbatim] = gathered.into_tables(&plan, selection, &sheet.origin, 0)?;
        Ok(Reading { table, verbatim, notes, habits: plan.habits(&plan.names(selection)) })
    }
}
