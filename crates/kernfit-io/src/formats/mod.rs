//! The file formats, each of which yields its rows as [`Block`]s. They find the table in the file;
//! what its cells mean is left to [`crate::columns`].

mod block;
mod parquet;
mod text;
mod workbook;

pub use block::{Block, Cells, Texts};

use crate::ReadOptions;
use crate::bytes::{self, Search, Store};
use kernfit::{Context, Error, Note, NoteKind, Origin, Result};
use std::ops::ControlFlow;

/// Which rows a pass visits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// The first few hundred.
    Head,
    /// A few from each of many places. Where cells hold line breaks, some may be cut wrongly.
    Stripes,
    All,
}

/// One visit to the rows: `work` runs on the blocks side by side, and `take` gets the results in
/// order, a wave at a time. Where waves end depends on the file alone, never on the threads.
pub struct Pass<'a, T> {
    pub extent: Extent,
    /// The columns that `work` looks at.
    pub columns: &'a [usize],
    pub context: &'a Context,
    pub work: &'a (dyn Fn(&Block) -> T + Sync),
    pub take: &'a mut dyn FnMut(Wave<T>) -> Result<ControlFlow<()>>,
}

pub struct Wave<T> {
    /// Each block's number of rows, and its result.
    pub blocks: Vec<(usize, T)>,
    /// The share of the table that this wave and the earlier ones cover.
    pub share: f64,
}

enum Body {
    Text(text::TextTable),
    Parquet(parquet::ParquetTable),
    /// Blocks of text in memory, each with its number of rows.
    Held(Vec<(usize, Vec<Cells<'static>>)>),
}

/// A table found in a file.
pub struct Sheet {
    body: Body,
    /// The column names as the file has them; empty where it has none.
    pub names: Vec<String>,
    /// Whether the first column only names the rows.
    pub has_row_names: bool,
    /// Whether only the start of the file was seen to be UTF-8.
    pub assumes_utf8: bool,
    pub origin: Origin,
    pub notes: Vec<Note>,
}

impl Sheet {
    /// Finds the table in `raw`. Its first bytes tell the format, whatever the file is called.
    pub fn open(
        raw: &Store,
        options: &ReadOptions,
        search: Search,
        context: &Context,
    ) -> Result<Self> {
        let origin = Origin { file: Some(raw.name.clone()), first_row: options.first_row };
        let magic = raw.read(0..5)?;
        if magic.starts_with(b"PK\x03\x04") {
            let (rows, note) = workbook::to_text(raw, options.sheet.as_deref(), context)?;
            let mut sheet =
                text::open(rows, Some(text::Dialect::WORKBOOK), origin, options, context)?;
            sheet.notes.splice(..0, note);
            return Ok(sheet);
        }
        if magic.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err(Error::data(format!("{} is an old or encrypted Excel workbook", raw.name))
                .with_help("save it as .xlsx with no password, or as CSV"));
        }
        // A header may begin with PAR1 too, but goes on in text.
        if matches!(magic[..], [b'P', b'A', b'R', b'1', next] if next < b' ' && !next.is_ascii_whitespace())
        {
            return parquet::open(raw.clone(), origin);
        }
        let (decoded, guess) = bytes::decode(raw, options.encoding.as_deref(), search, context)?;
        let assumes_utf8 = search == Search::Start && guess.is_none() && raw.len() > bytes::WINDOW;
        let mut sheet = match text::open(decoded, None, origin, options, context) {
            Err(_) if assumes_utf8 => return Self::open(raw, options, Search::WholeFile, context),
            sheet => Self { assumes_utf8, ..sheet? },
        };
        let remark =
            |name| note(format!("read {} as {name} text; `encoding` chooses another", raw.name));
        sheet.notes.splice(..0, guess.map(remark));
        Ok(sheet)
    }

    /// A table of text in memory, whose `cell` is found by row and column.
    pub fn of_cells<'a>(
        names: Vec<String>,
        rows: usize,
        cell: impl Fn(usize, usize) -> &'a str,
        origin: Origin,
    ) -> Self {
        const BLOCK_ROWS: usize = 4096;
        let block = |start: usize| {
            let range = start..rows.min(start + BLOCK_ROWS);
            let column = |j| Cells::Text(range.clone().map(|row| cell(row, j)).collect());
            (range.len(), (0..names.len()).map(column).collect())
        };
        Self {
            body: Body::Held((0..rows.max(1)).step_by(BLOCK_ROWS).map(block).collect()),
            names,
            has_row_names: false,
            assumes_utf8: false,
            origin,
            notes: Vec::new(),
        }
    }

    /// Whether the table is so small that sampling it would save nothing.
    pub fn is_small(&self) -> bool {
        match &self.body {
            Body::Text(table) => table.is_small(),
            Body::Parquet(table) => table.is_small(),
            Body::Held(_) => true,
        }
    }

    /// Whether semicolons part the cells, as they do where 1.234 is over a thousand.
    pub fn has_semicolons(&self) -> bool {
        matches!(&self.body, Body::Text(table) if table.has_semicolons())
    }

    /// The error for a pass that finds other cells than an earlier one did.
    pub fn changed(&self) -> Error {
        Error::data(format!("{} changed while it was being read", self.origin.describe()))
            .with_help("try again once it has been written")
    }

    /// Makes the pass, and tells of the rows that it found irregular.
    pub fn run<T: Send>(&self, pass: Pass<'_, T>) -> Result<Vec<Note>> {
        match &self.body {
            Body::Text(table) => table.run(pass),
            Body::Parquet(table) => table.run(pass).map(|()| Vec::new()),
            Body::Held(blocks) => {
                let work = pass.work;
                let blocks =
                    pass.context.map_items(blocks.iter().collect(), |(rows, columns)| {
                        Ok((*rows, work(&Block::Columns { columns, rows: *rows })))
                    })?;
                (pass.take)(Wave { blocks, share: 1.0 }).map(|_| Vec::new())
            }
        }
    }
}

/// A note on how the file was read.
pub fn note(message: String) -> Note {
    Note::new(NoteKind::Reading, message)
}
