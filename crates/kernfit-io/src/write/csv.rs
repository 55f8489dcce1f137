//! Tables as CSV text.

use kernfit::{Column, Table};
use std::io::{self, Write};

pub fn write(out: &mut dyn Write, table: &Table, header: bool) -> io::Result<()> {
    let columns: Vec<Column> = (0..table.cols()).map(|j| table.column(j)).collect();
    let mut text = Vec::new();
    if header {
        push_line(&mut text, columns.len(), |text, j| push_text(text, &table.name(j)));
    }
    for row in 0..table.rows() {
        push_line(&mut text, columns.len(), |text, j| match &columns[j] {
            Column::Numbers(values) => push_number(text, values[row]),
            Column::Dates(days) => push_date(text, days[row]),
            Column::Categories(labels) => push_text(text, labels.label(row).unwrap_or("")),
        });
        if text.len() >= 1 << 16 {
            out.write_all(&text)?;
            text.clear();
        }
    }
    out.write_all(&text)
}

fn push_line(text: &mut Vec<u8>, cells: usize, mut push_cell: impl FnMut(&mut Vec<u8>, usize)) {
    let start = text.len();
    for j in 0..cells {
        if j > 0 {
            text.push(b',');
        }
        push_cell(text, j);
    }
    // Readers skip an empty line, which would lose the row.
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

fn push_date(text: &mut Vec<u8>, days: f64) {
    match jiff::Timestamp::from_millisecond((days * 86_400e3).round() as i64) {
        Ok(time) if days.is_finite() => {
            let time = time.to_string();
            text.extend_from_slice(
                time.trim_end_matches('Z').trim_end_matches("T00:00:00").as_bytes(),
            );
        }
        _ => push_number(text, days),
    }
}

fn push_text(text: &mut Vec<u8>, cell: &str) {
    let is_formula =
        cell.trim_start().starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err();
    if is_formula || cell.contains([',', ';', '\t', '"', '\n', '\r']) {
        let guard = if is_formula { "'" } else { "" };
        text.extend_from_slice(format!("\"{guard}{}\"", cell.replace('"', "\"\"")).as_bytes());
    } else {
        text.extend_from_slice(cell.as_bytes());
    }
}
