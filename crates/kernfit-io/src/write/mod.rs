//! Writing tables, whole or batch by batch.

mod csv;
mod parquet;

use ::parquet::errors::ParquetError;
use flate2::{Compression, write::GzEncoder};
use kernfit::{ColumnKind, Error, ErrorKind, Result, Table, write_atomically};
use std::io::{self, Write};
use std::path::Path;

/// Writes one table in batches that all have the same columns.
pub struct TableWriter<'a> {
    sink: Sink<'a>,
    /// What messages call the destination.
    name: &'a Path,
    /// The kinds of the first batch's columns.
    kinds: Option<Vec<ColumnKind>>,
}

enum Sink<'a> {
    Text(&'a mut dyn Write, u8),
    /// The file, until the first batch gives the schema and the writer takes it.
    Parquet(Option<&'a mut (dyn Write + Send)>, Option<Box<parquet::Writer<'a>>>),
}

impl<'a> TableWriter<'a> {
    /// Writes CSV to `out`, with a header before the first batch.
    pub fn csv(out: &'a mut dyn Write) -> Self {
        Self { sink: Sink::Text(out, b','), name: Path::new("the table"), kinds: None }
    }

    /// Adds the rows of `batch`.
    pub fn write(&mut self, batch: &Table) -> Result<()> {
        let is_first = self.kinds.is_none();
        let kinds: Vec<ColumnKind> = (0..batch.cols()).map(|j| batch.column(j).kind()).collect();
        if *self.kinds.get_or_insert_with(|| kinds.clone()) != kinds {
            return Err(
                Error::data("a batch has other columns than the first").within(self.name.display())
            );
        }
        let written = match &mut self.sink {
            Sink::Text(out, delimiter) => csv::write(out, batch, *delimiter, is_first),
            Sink::Parquet(out, writer) => {
                let mut write = || {
                    if let Some(out) = out.take() {
                        *writer = Some(Box::new(parquet::start(out, batch)?));
                    }
                    writer.iter_mut().try_for_each(|writer| parquet::write(writer, batch))
                };
                write().map_err(io_error)
            }
        };
        written.map_err(|cause| Error::io("write", self.name, &cause))
    }

    fn finish(mut self) -> Result<()> {
        if let Sink::Parquet(Some(_), _) = self.sink {
            self.write(&Table::new())?;
        }
        let Sink::Parquet(_, Some(writer)) = self.sink else { return Ok(()) };
        writer.close().map(drop).map_err(|cause| Error::io("write", self.name, &io_error(cause)))
    }
}

/// Keeps the kind of a failure such as a full disk.
fn io_error(cause: ParquetError) -> io::Error {
    match cause {
        ParquetError::External(cause) => {
            cause.downcast().map_or_else(io::Error::other, |cause| *cause)
        }
        cause => io::Error::other(cause),
    }
}

/// Writes `table` as CSV. Numbers read back exactly, a missing value is an empty cell, and text
/// cannot run as a spreadsheet formula.
pub fn write_csv(out: &mut dyn Write, table: &Table, header: bool) -> Result<()> {
    csv::write(out, table, b',', header)
        .map_err(|cause| Error::io("write", Path::new("the table"), &cause))
}

/// Replaces the file at `path` by `table`, or leaves it whole. The extension chooses the format:
/// `.parquet`, `.tsv`, or else CSV; a further `.gz` compresses text.
pub fn write_table(path: &Path, table: &Table) -> Result<()> {
    write_batches(path, |writer| writer.write(table))
}

/// Like [`write_table`], for a table that `fill` writes batch by batch. If `fill` fails, the file
/// is left as it was.
pub fn write_batches(
    path: &Path,
    fill: impl FnOnce(&mut TableWriter<'_>) -> Result<()>,
) -> Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is_packed = name.ends_with(".gz");
    let extension =
        name.trim_end_matches(".gz").rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_parquet = matches!(extension, "parquet" | "pq");
    if matches!(extension, "xlsx" | "xls") || is_parquet && is_packed {
        let message =
            format!("cannot write {}: kernfit does not write that format", path.display());
        return Err(Error::new(ErrorKind::Parameter, message)
            .with_help("end the name in .csv, .tsv, .csv.gz or .parquet"));
    }
    let delimiter = if extension == "tsv" { b'\t' } else { b',' };
    let mut failure = None;
    let written = write_atomically(path, |out| {
        let mut packed = None;
        let sink = match out {
            out if is_parquet => Sink::Parquet(Some(out), None),
            out if is_packed => {
                Sink::Text(packed.insert(GzEncoder::new(out, Compression::fast())), delimiter)
            }
            out => Sink::Text(out, delimiter),
        };
        let mut writer = TableWriter { sink, name: path, kinds: None };
        let filled = fill(&mut writer).and_then(move |()| writer.finish());
        filled.map_err(|error| io::Error::other(failure.insert(error).clone()))?;
        packed.map_or(Ok(()), |packed| packed.finish().map(drop))
    });
    failure.map_or(written, Err)
}
