//! Which character parts the cells.

use super::records::{Records, is_line_end};
use crate::cells::{Cell, Convention, trim};
use kernfit::{Error, Result};

/// The marks that may be delimiters, the one least likely to be in a cell first.
const MARKS: [u8; 4] = *b"\t;|,";
const LINES_JUDGED: usize = 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dialect {
    pub delimiter: u8,
    /// A run of spaces is one delimiter, so no cell can be left empty.
    pub aligned: bool,
    /// Rows may stop at their last value without remark.
    pub ragged: bool,
}

impl Dialect {
    /// The text that a workbook is turned into.
    pub const WORKBOOK: Self = Self { ragged: true, ..Self::new(b',') };

    pub const fn new(delimiter: u8) -> Self {
        Self { delimiter, aligned: false, ragged: false }
    }

    /// The dialect of a file that begins with the lines in `head`.
    pub fn of(head: &[u8], stated: Option<u8>) -> Self {
        let lines = head.split(|&byte| is_line_end(byte)).filter(|line| !trim(line).is_empty());
        let mut lines: Vec<&[u8]> = lines.take(LINES_JUDGED).collect();
        // Comments are prose, but a header may be dressed as the last of them.
        let comments = lines.iter().take_while(|line| line.starts_with(b"#")).count();
        lines.drain(..comments.saturating_sub(1));
        match stated.unwrap_or_else(|| delimiter(&lines)) {
            b' ' => Self { aligned: is_aligned(&lines), ..Self::new(b' ') },
            delimiter => Self::new(delimiter),
        }
    }
}

/// The delimiter that the `delimiter` option names.
pub fn named(name: &str) -> Result<u8> {
    match name.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        b"comma" => Ok(b','),
        b"semicolon" => Ok(b';'),
        b"pipe" => Ok(b'|'),
        &[mark] if mark != b'"' && !is_line_end(mark) && !mark.is_ascii_alphanumeric() => Ok(mark),
        _ => Err(Error::parameter(format!("`delimiter={name:?}` cannot part cells"))
            .with_help("give one ASCII punctuation mark, or \"tab\" or \"space\"")),
    }
}

fn delimiter(lines: &[&[u8]]) -> u8 {
    let lines_with = |mark: u8| {
        let unquoted = |line: &[u8]| {
            line.split(|&byte| byte == b'"').step_by(2).any(|part| part.contains(&mark))
        };
        lines.iter().filter(|line| unquoted(line)).count()
    };
    let counts = MARKS.map(lines_with);
    let most = counts.into_iter().max().unwrap_or(0);
    let common: Vec<u8> = MARKS
        .into_iter()
        .zip(counts)
        .filter(|&(_, count)| 2 * count > most)
        .map(|(mark, _)| mark)
        .collect();
    match common[..] {
        [] => space_or(b',', lines),
        [mark, ..] if 4 * most < lines.len() => space_or(mark, lines),
        [b',']
            if !lines[0].contains(&b',') && lines.iter().all(|line| has_decimal_commas(line)) =>
        {
            let is_one_column = lines[1..]
                .iter()
                .all(|line| is_value(line, Convention::NUMBERS) || !line.contains(&b','));
            space_or(if is_one_column { b'\t' } else { b',' }, lines)
        }
        [mark] => mark,
        // The sniffer takes decimal commas for delimiters when every row has as many.
        [mark, b',']
            if lines_with(mark) == most
                && lines[lines.len() / 2..].iter().all(|line| has_decimal_commas(line)) =>
        {
            mark
        }
        _ => sniff(lines).filter(|mark| common.contains(mark)).unwrap_or(common[0]),
    }
}

/// The sniffer's choice. It takes milliseconds to start, so it is asked only when marks compete.
fn sniff(lines: &[&[u8]]) -> Option<u8> {
    let mut sample = lines.join(&b'\n');
    sample.truncate(1 << 16);
    // In rayon's global pool it would ignore the thread limit, and hang after a fork.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().ok()?;
    let found = pool.install(|| csv_nose::Sniffer::new().sniff_bytes(&sample));
    found.ok().map(|found| found.dialect.delimiter)
}

/// Whether every comma in `line`, if it has any, stands between digits.
fn has_decimal_commas(line: &[u8]) -> bool {
    let is_digit = |at: usize| line.get(at).is_some_and(u8::is_ascii_digit);
    memchr::memchr_iter(b',', line).all(|at| is_digit(at.wrapping_sub(1)) && is_digit(at + 1))
}

fn is_value(text: &[u8], conventions: &[Convention]) -> bool {
    Cell::of(text).value(conventions).is_some()
}

/// A space, if spaces make a table of the lines; if not they are one column, and `mark` will do.
fn space_or(mark: u8, lines: &[&[u8]]) -> u8 {
    let body = &lines[lines.len() / 2..];
    let all_are = |conventions| body.iter().all(|line| is_value(line, conventions));
    let has_header_words = lines.first().is_some_and(|first| trim(first).contains(&b' '));
    if all_are(Convention::DATES) || all_are(Convention::NUMBERS) && !has_header_words {
        return mark;
    }
    let dialect = Dialect { aligned: is_aligned(lines), ..Dialect::new(b' ') };
    let records = Records::of(&body.join(&b'\n'), dialect, usize::MAX);
    let is_row = |&row: &usize| {
        let mut cells = records.cells(row);
        cells.len() > 1 && cells.any(|cell| is_value(cell, Convention::NUMBERS))
    };
    let mut widths: Vec<usize> =
        (0..records.len()).filter(is_row).map(|row| records.cells(row).len()).collect();
    widths.sort_unstable();
    let commonest = widths.chunk_by(|a, b| a == b).map(<[usize]>::len).max().unwrap_or(0);
    if 2 * commonest > body.len() && has_header_words { b' ' } else { mark }
}

/// Whether spaces line the columns up, as opposed to parting cells of which some may be empty.
fn is_aligned(lines: &[&[u8]]) -> bool {
    let records = Records::of(&lines.join(&b'\n'), Dialect::new(b' '), usize::MAX);
    let width = |row| records.cells(row).len();
    records.len() == 0
        || records.cells(0).skip(1).any(<[u8]>::is_empty)
        || (0..records.len()).all(|row| records.cells(row).next().is_some_and(<[u8]>::is_empty))
        || (1..records.len()).any(|row| width(row) != width(0))
}
