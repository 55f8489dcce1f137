//! Opening a text file: its dialect, its header, and the range of bytes that holds its rows.

use super::header::{Class, Head, Line, Start};
use super::records::{Fault, Records};
use super::rows::Shape;
use super::{Dialect, TextTable, dialect, fault_error, line_after};
use crate::bytes::Store;
use crate::cells::{Cell, Convention, excerpt};
use crate::formats::{Body, Sheet, note};
use crate::{ReadOptions, limits};
use kernfit::text::counted;
use kernfit::{Context, Error, Note, Origin, Result};
use rustc_hash::FxHashSet;

/// The start of a table is looked for in this many records, and bytes if its lines are short.
const HEAD_RECORDS: usize = 400;
const HEAD_BYTES: u64 = 1 << 16;

/// Finds the table in `store`, which holds UTF-8.
pub fn open(
    store: Store,
    dialect: Option<Dialect>,
    origin: Origin,
    options: &ReadOptions,
    context: &Context,
) -> Result<Sheet> {
    let (offset, hinted) = skip_opening(&store, options, context)?;
    let text = read_head(&store, offset)?;
    let stated = options.delimiter.as_deref().map(dialect::named).transpose()?.or(hinted);
    let dialect = dialect
        .map_or_else(|| check_is_text(&text, &store).map(|()| Dialect::of(&text, stated)), Ok)?;
    if memchr::memchr(dialect.delimiter, &text).is_some() && has_too_many_cells(&text, dialect) {
        return Err(limits::too_many_columns(&store.name));
    }
    let records = Records::of(&text, dialect, HEAD_RECORDS);
    let head = Head::new(&records);
    if head.lines.is_empty() {
        return Err(no_table(&text, dialect, &origin));
    }
    let start = head.start(options);
    let first_record = match (start.header, head.lines.get(start.data)) {
        (None, Some(line)) => line.record,
        _ => head.lines[start.data - 1].record + 1,
    };
    let body_start = records.offsets.get(first_record).copied().unwrap_or(records.length);
    let is_quoted = |line: &Line| text.get(records.offsets[line.record]) == Some(&b'"');
    let (cells, rows) = (start.header.map(|at| &head.lines[at]), &head.lines[start.data..]);
    let names = names(cells, rows, dialect, rows.iter().all(is_quoted));
    let repeatable =
        cells.filter(|line| line.cells.iter().any(|cell| Class::of(cell) == Class::Text));
    let shape = Shape {
        width: names.len(),
        header: repeatable.map(|line| line.cells.iter().map(|cell| cell.to_vec()).collect()),
        keeps_rows: options.keep_rows,
    };
    let body = (offset + body_start as u64).min(store.len())..store.len();
    let mut table = TextTable { store, dialect, shape, body, origin: origin.clone() };
    let mut notes = start_notes(&head, &start, dialect, options);
    notes.extend(table.cut_footer(&head.columns, options.skip_footer, context)?);
    let has_row_names = start.header.is_some() && has_row_names(&names, rows);
    Ok(Sheet { body: Body::Text(table), names, has_row_names, assumes_utf8: false, origin, notes })
}

/// The offset after a byte-order mark, skipped lines and Excel's `sep=;` line, and that delimiter.
fn skip_opening(
    store: &Store,
    options: &ReadOptions,
    context: &Context,
) -> Result<(u64, Option<u8>)> {
    let mut offset = if store.read(0..3)? == b"\xef\xbb\xbf" { 3 } else { 0 };
    for _ in 0..options.skip_rows.unwrap_or(0) {
        context.check_cancelled()?;
        offset = line_after(store, offset)?;
        if offset == store.len() {
            return Err(Error::data(format!(
                "{} has nothing below the lines that `skip_rows` skips",
                store.name
            )));
        }
    }
    match store.read(offset..offset + 6)?[..] {
        [b's', b'e', b'p', b'=', mark, b'\r' | b'\n']
            if mark.is_ascii_punctuation() && mark != b'"' || mark == b'\t' =>
        {
            Ok((line_after(store, offset)?, Some(mark)))
        }
        _ => Ok((offset, None)),
    }
}

/// Whole lines from `offset`: several, however long they are.
fn read_head(store: &Store, offset: u64) -> Result<Vec<u8>> {
    let mut end = offset;
    for _ in 0..8 {
        if end - offset < limits::LINE_BYTES as u64 / 2 {
            end = line_after(store, end)?;
        }
    }
    store.read(offset..end.max(line_after(store, offset + HEAD_BYTES)?))
}

fn check_is_text(head: &[u8], store: &Store) -> Result<()> {
    let start = &head[..head.len().min(4096)];
    let controls = start.iter().filter(|&&byte| matches!(byte, 0..=8 | 14..=26)).count();
    if controls < 4 || 16 * controls < start.len() {
        return Ok(());
    }
    Err(Error::data(format!("{} is not a CSV, Parquet or xlsx file", store.name))
        .with_help("save it as one of them; if it is UTF-16 text, pass `encoding=utf-16le`"))
}

fn has_too_many_cells(head: &[u8], dialect: Dialect) -> bool {
    let parts = |line: &[u8]| {
        line.split(|&byte| byte == dialect.delimiter)
            .filter(|cell| !(dialect.aligned && cell.is_empty()))
            .count()
    };
    head.len() >= limits::COLUMNS
        && head
            .split(|&byte| super::records::is_line_end(byte))
            .any(|line| parts(line) > limits::COLUMNS)
}

fn no_table(head: &[u8], dialect: Dialect, origin: &Origin) -> Error {
    let mut records = Records::default();
    records.text = [head, b"\n"].concat();
    let fault = match records.cut(dialect) {
        Ok(length) if length > head.len() => {
            return Error::data(format!("{} is empty", origin.describe()));
        }
        Ok(_) => Fault::OpenQuote,
        Err(fault) => fault,
    };
    fault_error(fault, &format!("the header of {}", origin.describe()), 0)
}

/// A name for each column: empty where the header has none, or there is no header.
fn names(header: Option<&Line>, rows: &[Line], dialect: Dialect, are_quoted: bool) -> Vec<String> {
    let mut widths: Vec<usize> = rows.iter().map(|row| row.cells.len()).collect();
    widths.sort_unstable();
    let usual_width = widths.get(widths.len() / 2).copied().unwrap_or(1);
    let Some(header) = header else { return vec![String::new(); usual_width] };
    let name = |cell: &&[u8]| {
        String::from_utf8_lossy(cell).split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let mut names: Vec<String> = header.cells.iter().map(name).collect();
    // NumPy writes its header as a comment.
    if names[0] == "#" && dialect.delimiter == b' ' && names.len() == usual_width + 1 {
        names.remove(0);
    } else if names[0].starts_with("# ") && !names[0].starts_with("# of ") {
        names[0].drain(..2);
    }
    // R gives the row names no header cell. Unless it quoted them, an extra cell in every row of a
    // comma file is more likely the fraction of a number.
    let mut seen = FxHashSet::default();
    let are_named = !rows.is_empty()
        && rows.iter().all(|row| row.cells.len() == names.len() + 1 && seen.insert(row.cells[0]))
        && rows.iter().any(|row| row.used() > names.len());
    if are_named && (are_quoted || dialect.delimiter != b',') {
        names.insert(0, String::new());
    }
    names
}

/// Whether the first column has no name of its own and holds neither measurements nor groups.
fn has_row_names(names: &[String], rows: &[Line]) -> bool {
    let is_measurement = |row: &Line| match Class::of(row.cells[0]) {
        Class::Number => Cell::of(row.cells[0])
            .value(Convention::NUMBERS)
            .is_some_and(|value| value.fract() != 0.0),
        class => class == Class::Date,
    };
    let labels = rows.iter().map(|row| row.cells[0]).filter(|cell| Class::of(cell) == Class::Text);
    let are_groups = 2 * labels.clone().collect::<FxHashSet<_>>().len() < labels.count();
    names.len() > 1
        && !are_groups
        && matches!(names[0].as_str(), "" | "Unnamed: 0" | "...1")
        && rows.iter().any(|row| !row.cells[0].is_empty())
        && 2 * rows.iter().filter(|row| is_measurement(row)).count() < rows.len()
}

fn start_notes(head: &Head, start: &Start, dialect: Dialect, options: &ReadOptions) -> Vec<Note> {
    let text_of = |at: usize| {
        let line = &head.lines[at];
        excerpt(&line.cells[..line.used().min(60)].join(&dialect.delimiter))
    };
    let mut notes = Vec::new();
    let titles = start.header.unwrap_or(start.data);
    if titles > 0 {
        let (count, first) = (counted(titles, "line"), text_of(0));
        notes.push(format!(
            "skipped {count} above the table, from {first:?}; `skip_rows` sets how many"
        ));
    }
    match start.header {
        None if !options.no_header => notes.push(
            "the first row looks like data, so the columns are called x0, x1 and so on; `header` reads it as names".to_owned(),
        ),
        Some(at) if start.data > at + 1 => notes.push(format!("skipped the units below the header, {:?}", text_of(at + 1))),
        Some(at) if !options.header && head.is_data(&head.lines[at]) => {
            notes.push(format!("read {:?} as the names of the columns; `no_header` reads it as data", text_of(at)));
        }
        _ => {}
    }
    notes.into_iter().map(note).collect()
}
