//! Cutting text into records and cells.
//!
//! `csv-core` defines the syntax. Text whose quotes, if any, are all in their proper places is cut by
//! a vector search for the separators instead, which gives the same cells several times faster.

use super::Dialect;
use crate::formats::block::Span;
use crate::limits;
use csv_core::ReadFieldResult;
use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64};
use std::ops::Range;

/// What is wrong with the record after the last whole one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    OpenQuote,
    LongCell,
    /// It has this number of cells, which do not fit the columns.
    Width(usize),
    /// Most records are a small part of the header's width.
    Sparse,
    NotUtf8,
}

/// Text and the records in it. An empty line is a record of no cells.
#[derive(Default)]
pub struct Records {
    /// What the spans point into.
    pub text: Vec<u8>,
    pub spans: Vec<Span>,
    /// For each record, the end of its cells in `spans`.
    ends: Vec<u32>,
    /// Where each record began in the text as it was given. Only [`Self::parse`] fills it.
    pub offsets: Vec<usize>,
    /// Where the last of those records ended.
    pub length: usize,
    unquoted: Vec<u8>,
}

impl Records {
    /// Up to `most` records from the start of `text`, as far as they are sound.
    pub fn of(text: &[u8], dialect: Dialect, most: usize) -> Self {
        let mut records = Self { text: [text, b"\n"].concat(), ..Self::default() };
        let _ = records.parse(dialect, most);
        records
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Where the cells of `record` are in `spans`.
    pub fn range(&self, record: usize) -> Range<usize> {
        let start = record.checked_sub(1).map_or(0, |before| self.ends[before]);
        start as usize..self.ends[record] as usize
    }

    pub fn cells(&self, record: usize) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        let cell = |&[start, end]: &Span| &self.text[start as usize..end as usize];
        self.spans[self.range(record)].iter().map(cell)
    }

    /// Cuts `self.text`, which ends in a line end, and gives the number of bytes in whole records.
    /// It is less than all if the text ends inside quotes.
    pub fn cut(&mut self, dialect: Dialect) -> Result<usize, Fault> {
        let length = self.text.len();
        // `parse` reports a cell that is too long.
        let has_long_cell = |records: &Self| {
            length > limits::CELL_BYTES
                && records
                    .spans
                    .iter()
                    .any(|[start, end]| (end - start) as usize > limits::CELL_BYTES)
        };
        let quotes = dispatch!(Level::new(), simd => self.split(simd, dialect));
        if !has_long_cell(self) && (quotes == 0 || self.strip_quotes(quotes)) {
            return Ok(length);
        }
        self.parse(dialect, usize::MAX)
    }

    /// Cuts at every separator that follows an even number of quotes, and counts those.
    #[inline(always)]
    fn split<S: Simd>(&mut self, simd: S, dialect: Dialect) -> usize {
        // Locals, so that the compiler can keep their lengths in registers.
        let (mut spans, mut ends) =
            (std::mem::take(&mut self.spans), std::mem::take(&mut self.ends));
        spans.clear();
        ends.clear();
        let (whole, rest) = self.text.as_chunks::<64>();
        let mut last = [b'x'; 64];
        last[..rest.len()].copy_from_slice(rest);
        let (mut start, mut quotes, mut after_return, mut after_line) = (0, 0, 0, 1);
        let mut quoted = 0_u64;
        for (base, bytes) in (0_u32..).step_by(64).zip(whole.iter().chain([&last])) {
            let bytes = u8x64::from_slice(simd, bytes);
            let marks = positions(simd, bytes, b'"');
            quoted = (quoted >> 63).wrapping_neg();
            if marks != 0 {
                quotes += marks.count_ones() as usize;
                quoted ^= [1, 2, 4, 8, 16, 32].iter().fold(marks, |odd, step| odd ^ odd << step);
            }
            let returns = positions(simd, bytes, b'\r') & !quoted;
            let lines = positions(simd, bytes, b'\n') & !quoted | returns;
            let mut separators = positions(simd, bytes, dialect.delimiter) & !quoted | lines;
            // The rest of a line end such as CR LF ends nothing, and an empty line holds no cell.
            let record_ends = lines & !(returns << 1 | after_return);
            let empty = lines & (lines << 1 | after_line);
            (after_return, after_line) = (returns >> 63, lines >> 63);
            if empty == 0 && !dialect.aligned {
                start = push_cells(&mut spans, &mut ends, (start, base), separators, record_ends);
                continue;
            }
            while separators != 0 {
                let bit = separators.trailing_zeros();
                let end = base + bit;
                if empty >> bit & 1 == 0 && !(dialect.aligned && start == end) {
                    spans.push([start, end]);
                }
                if record_ends >> bit & 1 == 1 {
                    ends.push(spans.len() as u32);
                }
                start = end + 1;
                separators &= separators - 1;
            }
        }
        (self.spans, self.ends) = (spans, ends);
        quotes
    }

    /// Takes the quotes off cells that begin and end with one, and halves the pairs within. False, with
    /// the text unchanged, if those are not all the `quotes`.
    fn strip_quotes(&mut self, quotes: usize) -> bool {
        let mut found = 0;
        for [start, end] in &mut self.spans {
            if let [b'"', .., b'"'] = self.text[*start as usize..*end as usize] {
                (*start, *end) = (*start + 1, *end - 1);
                found += 2;
            }
        }
        if found == quotes {
            return true;
        }
        let mut escaped = Vec::new();
        for (index, &[start, end]) in self.spans.iter().enumerate() {
            if self.text[..start as usize].ends_with(b"\"") {
                let (cell, before) = (&self.text[start as usize..end as usize], found);
                found += 2 * cell
                    .chunk_by(|a, b| a == b)
                    .filter(|run| run[0] == b'"')
                    .map(|run| run.len() / 2)
                    .sum::<usize>();
                escaped.extend((found > before).then_some(index));
            }
        }
        for &index in escaped.iter().filter(|_| found == quotes) {
            let [start, end] = self.spans[index].map(|offset| offset as usize);
            let (mut from, mut to) = (start, start);
            while from < end {
                self.text[to] = self.text[from];
                (from, to) = (from + 1 + usize::from(self.text[to] == b'"'), to + 1);
            }
            self.spans[index][1] = to as u32;
        }
        found == quotes
    }

    /// Like [`Self::cut`], by the full syntax, and for at most `most` records.
    fn parse(&mut self, dialect: Dialect, most: usize) -> Result<usize, Fault> {
        std::mem::swap(&mut self.text, &mut self.unquoted);
        let input = std::mem::take(&mut self.unquoted);
        self.text.resize(input.len(), 0);
        self.spans.clear();
        self.ends.clear();
        self.offsets.clear();
        let mut parser = csv_core::ReaderBuilder::new().delimiter(dialect.delimiter).build();
        self.length = 0;
        let mut fault = None;
        while self.length < input.len() && self.len() < most {
            let (before, rest) = input.split_at(self.length);
            if is_line_end(rest[0]) && before.ends_with(b"\r") {
                self.length += 1;
                continue;
            }
            let parsed = self.parse_record(&mut parser, rest, dialect);
            let Ok(Some(length)) = parsed else {
                fault = parsed.err();
                break;
            };
            self.ends.push(self.spans.len() as u32);
            self.offsets.push(self.length);
            self.length += length;
        }
        self.spans.truncate(self.ends.last().map_or(0, |&end| end as usize));
        self.unquoted = input;
        fault.map_or(Ok(self.length), Err)
    }

    /// Adds the cells of the first record and gives its length, unless `input` ends inside it.
    fn parse_record(
        &mut self,
        parser: &mut csv_core::Reader,
        input: &[u8],
        dialect: Dialect,
    ) -> Result<Option<usize>, Fault> {
        let mut at = 0;
        loop {
            let blanks = match dialect.delimiter {
                b' ' if !dialect.aligned => 0,
                _ => input[at..].iter().take_while(|&&byte| byte == b' ').count(),
            };
            let padding =
                if dialect.aligned || input.get(at + blanks) == Some(&b'"') { blanks } else { 0 };
            let rest = &input[at + padding..];
            let Some(&first) = rest.first() else { return Ok(None) };
            if at == 0 && is_line_end(first) {
                return Ok(Some(padding + 1));
            }
            let start = self.spans.last().map_or(0, |span| span[1] as usize);
            let (result, read, written) = parser.read_field(rest, &mut self.text[start..]);
            if written > limits::CELL_BYTES {
                return Err(if first == b'"' { Fault::OpenQuote } else { Fault::LongCell });
            }
            let ReadFieldResult::Field { record_end } = result else { return Ok(None) };
            if first == b'"'
                && swallows_lines(&rest[..read - 1], &self.text[start..start + written])
            {
                return Err(Fault::OpenQuote);
            }
            if !(dialect.aligned && read == 1) {
                self.spans.push([start as u32, (start + written) as u32]);
            }
            at += padding + read;
            if record_end {
                return Ok(Some(at));
            }
        }
    }
}

/// Adds a cell for each of the `separators` in the 64 bytes from `base`, the first of which begins at
/// `start`, and says where the next begins. Four at a time, with the surplus dropped, take fewer branches.
#[inline(always)]
fn push_cells(
    spans: &mut Vec<Span>,
    ends: &mut Vec<u32>,
    (start, base): (u32, u32),
    separators: u64,
    mut record_ends: u64,
) -> u32 {
    let before = spans.len();
    while record_ends != 0 {
        ends.push(before as u32 + (separators & (record_ends ^ (record_ends - 1))).count_ones());
        record_ends &= record_ends - 1;
    }
    let (mut left, mut next) = (separators, start);
    while left != 0 {
        let mut four = [[0; 2]; 4];
        for span in &mut four {
            *span = [next, base + left.trailing_zeros()];
            (left, next) = (left & left.wrapping_sub(1), span[1] + 1);
        }
        spans.extend_from_slice(&four);
    }
    spans.truncate(before + separators.count_ones() as usize);
    if separators == 0 { start } else { base + 64 - separators.leading_zeros() }
}

#[inline(always)]
fn positions<S: Simd>(simd: S, bytes: u8x64<S>, byte: u8) -> u64 {
    bytes.simd_eq(u8x64::splat(simd, byte)).to_bitmask()
}

pub fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// Whether a stray quote ran on over line ends to some later quote. The parser forgives that, and
/// the rows between would be lost.
fn swallows_lines(raw: &[u8], cell: &[u8]) -> bool {
    let quotes = || cell.iter().filter(|&&byte| byte == b'"').count();
    memchr::memchr2(b'\n', b'\r', cell).is_some()
        && !(raw.trim_ascii_end().ends_with(b"\"") && raw.len() == cell.len() + quotes() + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_vector_search_agrees_with_the_parser() {
        let plain = ["1", "ab", ",", ",", " ", "\n", "\r\n", "\r"];
        let quoted = [",\"d,\r\n e\",", ",\"\"\"f\"\",\"\n", "\"c\"", "\"\"", "0123456789", "\""];
        let pieces = [&plain[..], &quoted].concat();
        let mut random = fastrand::Rng::with_seed(2);
        for round in 0..6000 {
            let dialect = match round % 3 {
                0 => Dialect::new(b','),
                1 => Dialect::new(b' '),
                _ => Dialect { aligned: true, ..Dialect::new(b' ') },
            };
            let kinds = random.usize(8..=pieces.len());
            let mut text: String =
                (0..random.usize(..60)).map(|_| pieces[random.usize(..kinds)]).collect();
            text.push('\n');
            let fresh = || Records { text: text.clone().into_bytes(), ..Records::default() };
            let (mut quick, mut full) = (fresh(), fresh());
            assert_eq!(quick.cut(dialect), full.parse(dialect, usize::MAX), "{text:?}");
            assert_eq!(quick.len(), full.len(), "{text:?}");
            assert!((0..full.len()).all(|row| quick.cells(row).eq(full.cells(row))), "{text:?}");
        }
    }
}
