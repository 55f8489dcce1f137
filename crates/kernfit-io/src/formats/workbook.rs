//! Excel workbooks. A sheet is laid out as freely as a CSV file, so it is turned into one and read
//! by the same rules.

use super::note;
use crate::bytes::{Cursor, Spool, Store, unpacked_too_large};
use crate::cells::STORED_NUMBER;
use crate::limits;
use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use kernfit::text::{match_key, quoted_list, suggest};
use kernfit::{Context, Error, Note, Result};
use std::io::{self, BufReader, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The size of a sheet in Excel.
const MOST_ROWS: u32 = 1 << 20;
const MOST_COLUMNS: u32 = 1 << 14;

type Workbook = Xlsx<BufReader<Cursor>>;

/// The sheet called `wanted`, or else the first visible one that holds a table, as CSV.
pub fn to_text(
    raw: &Store,
    wanted: Option<&str>,
    context: &Context,
) -> Result<(Store, Option<Note>)> {
    let convert = || {
        check_archive(raw, context)?;
        let mut workbook =
            Workbook::new(BufReader::new(raw.cursor(0))).map_err(|cause| damaged(raw, &cause))?;
        let sheets =
            workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        let listed =
            sheets.filter(|sheet| wanted.is_some() || sheet.visible == SheetVisible::Visible);
        let names: Vec<String> = listed.map(|sheet| sheet.name.clone()).collect();
        if let Some(wanted) = wanted {
            return Ok((
                convert_sheet(&mut workbook, find(&names, wanted, raw)?, raw, context)?.0,
                None,
            ));
        }
        let mut chosen = None;
        for name in &names {
            let (text, is_table) = convert_sheet(&mut workbook, name, raw, context)?;
            if is_table || chosen.is_none() && text.len() > 0 {
                chosen = Some((name, text));
            }
            if is_table {
                break;
            }
        }
        let (name, text) = chosen.ok_or_else(|| Error::data(format!("{} is empty", raw.name)))?;
        let remark =
            format!("read the sheet {name:?}; `sheet` chooses among {}", quoted_list(&names));
        Ok((text, (names.len() > 1).then(|| note(remark))))
    };
    catch_unwind(AssertUnwindSafe(convert))
        .unwrap_or_else(|_| Err(damaged(raw, &"its contents make no sense")))
}

fn damaged(raw: &Store, cause: &dyn ToString) -> Error {
    Error::data(format!(
        "{} is damaged, or is no xlsx workbook: {}",
        raw.name,
        cause.to_string().escape_debug()
    ))
    .with_help("save it again as xlsx or CSV; if it is a zip archive, unpack it")
}

/// Unpacks every part to nowhere. The workbook reader sets no limit on their size, and stops
/// reading a sheet before its checksum.
fn check_archive(raw: &Store, context: &Context) -> Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(raw.cursor(0)))
        .map_err(|cause| damaged(raw, &cause))?;
    let mut total = 0;
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(|cause| damaged(raw, &cause))?;
        let is_kept = part.name_raw().ends_with(b"sharedStrings.xml");
        let before = total;
        loop {
            context.check_cancelled()?;
            match io::copy(&mut (&mut part).take(1 << 22), &mut io::sink()) {
                Ok(0) => break,
                Ok(count) => total += count,
                Err(cause) => return Err(damaged(raw, &cause)),
            }
            if total > limits::unpacked_bytes(raw.len()) {
                return Err(unpacked_too_large(raw));
            }
        }
        if is_kept {
            context.check_memory(
                2.0 * (total - before) as f64,
                &format!("the text in {}", raw.name),
            )?;
        }
    }
    Ok(())
}

fn find<'a>(names: &'a [String], wanted: &str, raw: &Store) -> Result<&'a str> {
    let by_name = names.iter().find(|name| match_key(name) == match_key(wanted));
    let by_number = || names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
    by_name.or_else(by_number).map(String::as_str).ok_or_else(|| {
        Error::data(format!("{} has no sheet {wanted:?}", raw.name))
            .with_help(suggest(wanted, names.iter().map(String::as_str)))
    })
}

/// The sheet as CSV, and whether it has the rows and columns of a table, as a cover sheet has not.
fn convert_sheet(
    workbook: &mut Workbook,
    name: &str,
    raw: &Store,
    context: &Context,
) -> Result<(Store, bool)> {
    let mut cells = workbook.worksheet_cells_reader(name).map_err(|cause| damaged(raw, &cause))?;
    // Rows are filled out so that a column with no header is no error. Formatting can stretch the
    // stated width to the edge of the sheet, hence the bound.
    let last_column = cells.dimensions().end.1.min(255);
    let (mut spool, mut text) = (Spool::new(raw.name.clone()), Vec::new());
    let mut previous: Option<(u32, u32)> = None;
    let (mut wide_rows, mut last_wide_row) = (0, None);
    while let Some(cell) = cells.next_cell().map_err(|cause| damaged(raw, &cause))? {
        context.check_cancelled()?;
        let (row, column) = cell.get_position();
        if *cell.get_value() == DataRef::Empty {
            continue;
        }
        if row >= MOST_ROWS || column >= MOST_COLUMNS || previous >= Some((row, column)) {
            return Err(damaged(raw, &"a cell is out of place"));
        }
        if previous.is_some_and(|(above, _)| above == row)
            && last_wide_row.replace(row) != Some(row)
        {
            wide_rows += 1;
        }
        let (at_row, mut at_column) = previous.replace((row, column)).unwrap_or((0, 0));
        text.clear();
        if row > at_row {
            text.resize(last_column.saturating_sub(at_column) as usize, b',');
            text.resize(text.len() + (row - at_row) as usize, b'\n');
            at_column = 0;
        }
        text.resize(text.len() + (column - at_column) as usize, b',');
        write_cell(&mut text, cell.get_value()).map_err(|cause| damaged(raw, &cause))?;
        spool.push(&text)?;
        if spool.len() > limits::unpacked_bytes(raw.len()) {
            return Err(unpacked_too_large(raw));
        }
    }
    Ok((spool.finish()?, wide_rows > 1))
}

fn write_cell(text: &mut Vec<u8>, value: &DataRef) -> io::Result<()> {
    let mut quoted = |cell: &str| write!(text, "\"{}\"", cell.replace('"', "\"\""));
    match value {
        DataRef::String(cell) | DataRef::DateTimeIso(cell) | DataRef::DurationIso(cell) => {
            quoted(cell)
        }
        DataRef::SharedString(cell) => quoted(cell),
        DataRef::Int(number) => write!(text, "{number}"),
        DataRef::Float(number) => write_number(text, *number),
        DataRef::Bool(truth) => write!(text, "{truth}"),
        DataRef::DateTime(time) => write_time(text, time),
        DataRef::Error(error) => write!(text, "{error}"),
        DataRef::Empty => Ok(()),
    }
}

fn write_number(text: &mut Vec<u8>, number: f64) -> io::Result<()> {
    if number.fract() != 0.0 {
        text.push(STORED_NUMBER);
    }
    write!(text, "{number}")
}

fn write_time(text: &mut Vec<u8>, time: &ExcelDateTime) -> io::Result<()> {
    // Excel's calendar ends with the year 9999.
    let days = time.as_f64();
    if !(0.0..2_958_466.0).contains(&days) {
        return write_number(text, days);
    }
    if time.is_duration() || days < 1.0 {
        let millis = (days * 86_400e3).round() as u64;
        let (hours, minutes, seconds) =
            (millis / 3_600_000, millis / 60_000 % 60, millis / 1000 % 60);
        return write!(text, "{hours:02}:{minutes:02}:{seconds:02}.{:03}", millis % 1000);
    }
    let (year, month, day, hour, minute, second, millis) = time.to_ymd_hms_milli();
    write!(text, "{year:04}-{month:02}-{day:02}")?;
    match (hour, minute, second, millis) {
        (0, 0, 0, 0) => Ok(()),
        (.., 0) => write!(text, "T{hour:02}:{minute:02}:{second:02}"),
        _ => write!(text, "T{hour:02}:{minute:02}:{second:02}.{millis:03}"),
    }
}
