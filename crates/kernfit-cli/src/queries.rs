//! Rows for a saved model to answer, from a file or from the command line, and the table of answers.

use crate::session::{Session, check_output};
use crate::spelling::split_names;
use clap::{Args, ValueHint};
use kernfit::text::quoted_list;
use kernfit::{Column, Error, Model, Note, NoteKind, Result, Table};
use kernfit_io::{Input, ReadOptions, Reading, TableReader};
use std::path::PathBuf;

/// Named columns with a cell for each row of a batch, and what there is to say about them.
pub type Answers = (Vec<(String, Column<'static>)>, Vec<Note>);

#[derive(Debug, Args)]
#[command(about = None, long_about = None)]
pub struct Queries {
    /// A model file, from `kernfit fit -o`
    #[arg(value_name = "MODEL", value_hint = ValueHint::FilePath)]
    pub model: PathBuf,
    /// A table with the model's columns, or - for standard input
    #[arg(value_name = "DATA", value_hint = ValueHint::FilePath, required_unless_present = "at")]
    pub data: Option<PathBuf>,
    /// One row in place of a table, as size=1100,beds=3; may be repeated
    #[arg(long, value_name = "COL=VALUE,…", conflicts_with = "data", allow_hyphen_values = true)]
    pub at: Vec<String>,
}

#[derive(Debug, Args)]
#[command(about = None, long_about = None)]
pub struct Output {
    /// Columns to copy, as they stand, in front of the answers
    #[arg(long, value_name = "A,B")]
    keep: Vec<String>,
    /// Write to this file (.csv, .csv.gz or .parquet) in place of standard output
    #[arg(short, long, value_name = "OUT", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
}

/// `options`, told what `model` knows of its columns.
pub fn options_for(model: &Model, options: &ReadOptions) -> ReadOptions {
    let kinds: Vec<_> =
        model.features().iter().map(|column| (column.name.to_owned(), column.kind)).collect();
    // A model fitted on an array takes its columns by position.
    let only = model.has_names().then(|| kinds.iter().map(|(name, _)| name.clone()).collect());
    ReadOptions { only, kinds, first_row: 1, ..options.clone().for_model(model) }
}

pub enum Rows {
    File(Box<TableReader>),
    Typed(Vec<Reading>),
}

impl Rows {
    pub fn scan(&self, visit: &mut dyn FnMut(Reading) -> Result<()>) -> Result<()> {
        match self {
            Self::File(reader) => reader.scan(visit),
            Self::Typed(rows) => rows.iter().cloned().try_for_each(visit),
        }
    }
}

impl Queries {
    /// Opens the rows, with the untouched text of the columns in `keep`.
    pub fn open(
        &self,
        model: &Model,
        options: &ReadOptions,
        keep: Vec<String>,
        session: &Session,
    ) -> Result<Rows> {
        let mut options =
            ReadOptions { verbatim: keep, keep_rows: true, ..options_for(model, options) };
        let Some(path) = &self.data else {
            return self
                .at
                .iter()
                .map(|row| typed_row(row, model, &options))
                .collect::<Result<_>>()
                .map(Rows::Typed);
        };
        if !model.has_names() {
            options.ignore = options.verbatim.clone();
            options.ignore.retain(|kept| !options.kinds.iter().any(|(name, _)| name == kept));
        }
        let reader = TableReader::open(&Input::from_argument(path), &options, &session.context)?;
        Ok(Rows::File(Box::new(reader)))
    }

    /// Writes what `answer` gives for each batch, so that memory does not grow with the table.
    pub fn answer(
        &self,
        model: &Model,
        options: &ReadOptions,
        output: &Output,
        session: &Session,
        answer: &dyn Fn(&Table<'_>) -> Result<Answers>,
    ) -> Result<()> {
        let file = output.output.as_deref().filter(|path| path.as_os_str() != "-");
        let inputs = || self.data.iter().chain([&self.model]).map(AsRef::as_ref);
        file.iter().try_for_each(|path| check_output(path, inputs()))?;
        let rows = self.open(model, options, split_names(&output.keep), session)?;
        let mut notes = Vec::new();
        let mut stream = |write: &mut dyn FnMut(&Table<'_>) -> Result<()>| {
            rows.scan(&mut |batch| {
                let (columns, remarks) = answer(&batch.table)?;
                notes = Note::merged(notes.drain(..).chain(batch.notes).chain(remarks));
                write(
                    &Table::from_columns(batch.verbatim.into_columns().into_iter().chain(columns))
                        .map_err(|error| error.within("`keep`"))?,
                )
            })
        };
        match file {
            Some(path) => {
                session.defer_interrupts();
                kernfit_io::write_batches(path, |writer| {
                    stream(&mut |batch| writer.write(batch))?;
                    session.context.check_cancelled()
                })?;
            }
            None => {
                let mut header = true;
                stream(&mut |batch| session.console.csv(batch, std::mem::take(&mut header)))?;
            }
        }
        session.console.notes(&notes);
        Ok(())
    }
}

/// Reads `size=1100,beds=3`, or the bare values `1100,3` in the order of the model's columns.
fn typed_row(text: &str, model: &Model, options: &ReadOptions) -> Result<Reading> {
    let names: Vec<&str> = model.features().iter().map(|column| column.name).collect();
    let pieces = split_names(&[text.to_owned()]);
    let mut pairs: Vec<(&str, String)> = Vec::new();
    for piece in &pieces {
        match (piece.split_once('='), pairs.last_mut()) {
            (Some((name, value)), _) => pairs.push((name.trim(), value.to_owned())),
            // The comma was part of a value, as in `town=Ely, Cambs`.
            (None, Some((_, value))) => *value += &format!(",{piece}"),
            (None, None) if !text.contains('=') && pieces.len() == names.len() => break,
            (None, None) => {
                return Err(Error::parameter(format!("`at` cannot be {text:?}"))
                    .with_help(format!("give COLUMN=VALUE for each of {}", quoted_list(&names))));
            }
        }
    }
    if pairs.is_empty() {
        pairs.extend(names.iter().copied().zip(pieces.iter().cloned()));
    }
    let cells =
        pairs.iter().map(|(name, value)| ((*name).to_owned(), Column::from(vec![value.as_str()])));
    let origin = kernfit::Origin { file: Some("--at".into()), first_row: 1 };
    let typed = Table::from_columns(cells)?.with_origin(origin.clone());
    let absent: Vec<&str> =
        names.iter().copied().filter(|name| typed.positions([name]).is_err()).collect();
    // With a name to spare, one is misspelt, and the search below says which.
    if !absent.is_empty() && pairs.len() + absent.len() == names.len() {
        return Err(Error::data(format!("`at` has no value for {}", quoted_list(&absent)))
            .with_help(
                "give COLUMN=VALUE for every column of the model; COLUMN= leaves one missing",
            ));
    }
    let used = typed.positions(&names)?;
    let kept = typed.positions(&options.verbatim)?;
    let unused = (0..pairs.len())
        .filter(|j| !used.contains(j) && !kept.contains(j))
        .map(|j| Note::new(NoteKind::Dropped, format!("the model does not use {:?}", pairs[j].0)));
    let only = Some(names.iter().map(|&name| name.to_owned()).collect());
    let options = ReadOptions { only, verbatim: Vec::new(), ..options.clone() };
    let reading = kernfit_io::read_pairs(&pairs, &options)?;
    Ok(Reading {
        table: reading.table.with_origin(origin),
        verbatim: typed.select(&kept).select_rows(&[0]),
        notes: unused.chain(reading.notes).collect(),
        habits: reading.habits,
    })
}
