//! Reading a table, whole or in batches.

use crate::{Input, ReadOptions};
use kernfit::{Categories, Column, ColumnKind, Context, Error, Note, Origin, Result, Table};
use std::io::Read;

/// Rows of a table, and what there is to say about how they were read.
#[derive(Debug, Clone)]
pub struct Reading {
    /// The columns that were asked for.
    pub table: Table<'static>,
    /// The untouched text of the columns in [`ReadOptions::verbatim`].
    pub verbatim: Table<'static>,
    /// Every decision that is not obvious. Of several batches, only the last has notes.
    pub notes: Vec<Note>,
}

/// An open table that can be read any number of times.
#[derive(Debug)]
pub struct TableReader {
    names: Vec<String>,
    reading: Reading,
}

impl TableReader {
    /// Opens `input` and finds its columns.
    pub fn open(input: &Input, options: &ReadOptions, context: &Context) -> Result<Self> {
        context.check_cancelled()?;
        let mut bytes = Vec::new();
        match input {
            Input::Path(path) => {
                std::fs::File::open(path).and_then(|mut f| f.read_to_end(&mut bytes))
            }
            Input::Stdin => std::io::stdin().read_to_end(&mut bytes),
        }
        .map_err(|cause| Error::io("read", input.name().as_ref(), &cause))?;
        let line = bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let delimiter = if line.contains(&b';') { b';' } else { b',' };
        let mut rows = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(&bytes[..]);
        let bad = |cause: csv::Error| Error::data(cause.to_string()).within(input.name());
        let names: Vec<String> = rows.headers().map_err(bad)?.iter().map(str::to_owned).collect();
        let rows: Vec<_> = rows.records().collect::<Result<_, _>>().map_err(bad)?;
        let origin = Origin { file: Some(input.name().into()), first_row: options.first_row };
        Ok(Self { reading: convert(&names, &rows, origin, options)?, names })
    }

    /// The names of all the file's columns, whether or not they were asked for.
    pub fn column_names(&self) -> &[String] {
        &self.names
    }

    /// Shows `visit` the rows in order, in one or more batches with the same kinds of column.
    pub fn scan(&self, visit: &mut dyn FnMut(Reading) -> Result<()>) -> Result<()> {
        visit(self.reading.clone())
    }
}

/// Reads a whole table into memory.
pub fn read_table(input: &Input, options: &ReadOptions, context: &Context) -> Result<Reading> {
    Ok(TableReader::open(input, options, context)?.reading)
}

/// A table of one row, from the name and the text of each cell.
pub fn read_pairs<N: AsRef<str>, T: AsRef<str>>(
    pairs: &[(N, T)],
    options: &ReadOptions,
) -> Result<Table<'static>> {
    let names: Vec<String> = pairs.iter().map(|pair| pair.0.as_ref().to_owned()).collect();
    let row = pairs.iter().map(|pair| pair.1.as_ref()).collect();
    let origin = Origin { file: None, first_row: options.first_row };
    Ok(convert(&names, &[row], origin, options)?.table)
}

fn convert(
    names: &[String],
    rows: &[csv::StringRecord],
    origin: Origin,
    options: &ReadOptions,
) -> Result<Reading> {
    let header = names.iter().map(|name| (name.clone(), Column::from(Vec::<f64>::new())));
    let header = Table::from_columns(header)?.with_origin(origin.clone());
    let only = options.only.as_ref().map(|only| header.positions(only)).transpose()?;
    let ignored = header.positions(&options.ignore)?;
    let is_na = |cell: &str| cell.is_empty() || options.na.iter().any(|na| na == cell);
    let labels = |j: usize| {
        Column::from(Categories::from_labels(
            rows.iter().map(|row| Some(&row[j]).filter(|c| !is_na(c))),
        ))
    };
    let parse = |j: usize, kind| {
        let cell = |(row, cells): (usize, &csv::StringRecord)| {
            let text = cells[j].trim();
            let value = match kind {
                _ if is_na(text) || ["NA", "NaN", "?"].contains(&text) => Some(f64::NAN),
                ColumnKind::Date => text.parse::<jiff::civil::DateTime>().ok().map(|time| {
                    time.duration_since(jiff::civil::date(1970, 1, 1).into()).as_secs_f64()
                        / 86_400.0
                }),
                _ => text.parse().ok(),
            };
            value.ok_or_else(|| {
                let what = if kind == ColumnKind::Date { "dates" } else { "numbers" };
                let place = origin.describe_row(row);
                Error::data(format!(
                    "column {:?} should hold {what}, but {place} has {text:?}",
                    names[j]
                ))
                .with_help(format!("fix the cell, or pass `na={text:?}` to read it as missing"))
            })
        };
        rows.iter().enumerate().map(cell).collect::<Result<Vec<f64>>>()
    };
    let mut columns = Vec::new();
    for (j, name) in names.iter().enumerate() {
        if ignored.contains(&j) || only.as_ref().is_some_and(|only| !only.contains(&j)) {
            continue;
        }
        let numbers = || parse(j, ColumnKind::Number).map(Column::from);
        let dates = || parse(j, ColumnKind::Date).map(|days| Column::Dates(days.into()));
        let mostly_numbers =
            || 2 * rows.iter().filter(|row| row[j].parse::<f64>().is_ok()).count() > rows.len();
        let column =
            match options.kinds.iter().find(|(name, _)| header.position(name).ok() == Some(j)) {
                Some((_, ColumnKind::Number)) => numbers()?,
                Some((_, ColumnKind::Date)) => dates()?,
                Some((_, ColumnKind::Category)) => labels(j),
                None if mostly_numbers() => numbers()?,
                None => numbers().or_else(|_| dates()).unwrap_or_else(|_| labels(j)),
            };
        columns.push((name.clone(), column));
    }
    let verbatim = header.positions(&options.verbatim)?.into_iter().map(|j| {
        (names[j].clone(), Categories::from_labels(rows.iter().map(|row| Some(&row[j]))).into())
    });
    Ok(Reading {
        verbatim: Table::from_columns(verbatim)?,
        table: Table::from_columns(columns)?.with_origin(origin),
        notes: Vec::new(),
    })
}
