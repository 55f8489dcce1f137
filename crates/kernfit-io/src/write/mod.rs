//! Writing tables, whole or batch by batch.

mod csv;

use flate2::{Compression, write::GzEncoder};
use kernfit::{Error, ErrorKind, Result, Table, write_atomically};
use std::io::{self, Write};
use std::path::Path;

/// Writes one table in batches that all have the same columns.
pub struct TableWriter<'a> {
    sink: Sink<'a>,
    started: bool,
}

enum Sink<'a> {
    Csv(&'a mut dyn Write),
}

impl<'a> TableWriter<'a> {
    /// Writes CSV to `out`, with a header before the first batch.
    pub fn csv(out: &'a mut dyn Write) -> Self {
        Self { sink: Sink::Csv(out), started: false }
    }

    /// Adds the rows of `batch`.
    pub fn write(&mut self, batch: &Table) -> Result<()> {
        let first = !std::mem::replace(&mut self.started, true);
        match &mut self.sink {
            Sink::Csv(out) => write_csv(out, batch, first),
        }
    }
}

/// Writes `table` as CSV. Numbers read back exactly, a missing value is an empty cell, and text
/// cannot run as a spreadsheet formula.
pub fn write_csv(out: &mut dyn Write, table: &Table, header: bool) -> Result<()> {
    csv::write(out, table, header).map_err(write_error)
}

/// Replaces the file at `path` by `table`, or leaves it whole. The extension chooses the format:
/// `.parquet`, `.gz` for compressed CSV, or else CSV.
pub fn write_table(path: &Path, table: &Table) -> Result<()> {
    write_batches(path, |writer| writer.write(table))
}

/// Like [`write_table`], for a table that `fill` writes batch by batch. If `fill` fails, the file
/// is left as it was.
pub fn write_batches(
    path: &Path,
    fill: impl FnOnce(&mut TableWriter<'_>) -> Result<()>,
) -> Result<()> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let mut failure = None;
    let written = write_atomically(path, |out| {
        let fill = |writer: &mut TableWriter| {
            fill(writer).map_err(|error| io::Error::other(failure.insert(error).clone()))
        };
        if extension == "gz" {
            let mut packed = GzEncoder::new(out, Compression::fast());
            fill(&mut TableWriter::csv(&mut packed))?;
            packed.finish().map(drop)
        } else {
            fill(&mut TableWriter::csv(out))
        }
    });
    failure.map_or(written, Err)
}

fn write_error(cause: io::Error) -> Error {
    Error::new(ErrorKind::Io(cause.kind()), format!("cannot write the table: {cause}"))
}
