//! Tables as delimited text.

use crate::cells::{Cell, Convention, date};
use kernfit::{Column, Table};
use std::io::{self, Write};

pub fn write(out: &mut dyn Write, table: &Table, delimiter: u8, header: bool) -> io::Result<()> {
    let columns: Vec<Column> = (0..table.cols()).map(|j| table.column(j)).collect();
    let mut text = Vec::new();
    if header {
        push_line(&mut text, columns.len(), delimiter, |text, j| push_text(text, &table.name(j)));
    }
    for row in 0..table.rows() {
        push_line(&mut text, columns.len(), delimiter, |text, j| match &columns[j] {
            Column::Numbers(values) => push_number(text, values[row]),
            Column::Dates(days) => match date::format(days[row]) {
                Some(date) => text.extend_from_slice(date.as_bytes()),
                None => push_number(text, days[row]),
            },
            Column::Categories(labels) => push_text(text, labels.label(row).unwrap_or("")),
        });
        if text.len() >= 1 << 16 {
            out.write_all(&text)?;
            text.clear();
        }
    }
    out.write_all(&text)
}

fn push_line(
    text: &mut Vec<u8>,
    cells: usize,
    delimiter: u8,
    mut push_cell: impl FnMut(&mut Vec<u8>, usize),
) {
    let start = text.len();
    for j in 0..cells {
        if j > 0 {
            text.push(delimiter);
        }
        push_cell(text, j);
    }
    // Most readers skip an empty line, which would lose the row.
    if text.len() == start {
        text.extend_from_slice(b"\"\"");
    }
    text.push(b'\n');
}

fn push_number(text: &mut Vec<u8>, value: f64) {
    if !value.is_nan() {
        let mut buffer = zmij::Buffer::new();
        let digits = buffer.format(value);
        text.extend_from_slice(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
    }
}

fn push_text(text: &mut Vec<u8>, cell: &str) {
    if !cell.bytes().any(|byte| b",;\t\"\n\r".contains(&byte)) && !could_run(cell) {
        return text.extend_from_slice(cell.as_bytes());
    }
    // A spreadsheet shows a cell that begins with an apostrophe as text.
    let guard = if could_run(cell) { "'" } else { "" };
    text.extend_from_slice(format!("\"{guard}{}\"", cell.replace('"', "\"\"")).as_bytes());
}

/// Whether a spreadsheet could take `cell` for a formula. A negative number is none.
fn could_run(cell: &str) -> bool {
    let cell = cell.trim_start_matches(|c: char| c.is_whitespace() || c.is_control());
    cell.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        && cell.len() > 1
        && Cell::of(cell.as_bytes()).value(Convention::NUMBERS).is_none()
}
