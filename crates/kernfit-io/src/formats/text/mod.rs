//! Delimited text, read in blocks on all cores.
//!
//! Blocks are cut at line ends without regard to quotes. A block that turns out to end inside a
//! quoted cell says so, and the next one is then read again from the start of that row.

mod dialect;
mod footer;
mod header;
mod layout;
mod records;
mod rows;

pub use dialect::Dialect;
pub use layout::open;

use super::{Block, Extent, Pass, Wave};
use crate::bytes::Store;
use crate::limits;
use kernfit::text::{counted, readable_bytes};
use kernfit::{Error, Note, Origin, Result};
use records::{Fault, Records, is_line_end};
use rows::{Oddities, Shape};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// A block's text and spans stay in a core's own cache while its columns are converted.
const BLOCK_BYTES: u64 = 192 << 10;
const WAVE_BYTES: u64 = 12 << 20;
/// Short cells take more memory as numbers than as text, so a wave has about this many at most.
const WAVE_CELLS: u64 = 1 << 20;
/// The first wave of a long file is short: it shows how long the cells are, and often is all that is wanted.
const FIRST_WAVE_BYTES: u64 = 4 * BLOCK_BYTES;
const SAMPLE_BYTES: u64 = 48 << 10;
const STRIPES: u64 = 32;

pub struct TextTable {
    store: Store,
    dialect: Dialect,
    shape: Shape,
    /// The bytes that hold the rows.
    body: Range<u64>,
    origin: Origin,
}

/// What came of reading a block.
struct Outcome<T> {
    /// Where its last whole row ends.
    end: u64,
    rows: usize,
    oddities: Oddities,
    result: T,
}

/// A fault, and the number of rows before it in its block.
type Attempt<T> = Result<Outcome<T>, (Fault, usize)>;

impl TextTable {
    pub fn is_small(&self) -> bool {
        self.body.end - self.body.start <= 2 * SAMPLE_BYTES
    }

    pub fn has_semicolons(&self) -> bool {
        self.dialect.delimiter == b';'
    }

    pub fn run<T: Send>(&self, pass: Pass<'_, T>) -> Result<Vec<Note>> {
        let Pass { extent, context, work, take, .. } = pass;
        let spare = Mutex::new(Vec::<Records>::new());
        let attempt = |range: Range<u64>| {
            let spare = || spare.lock().unwrap_or_else(PoisonError::into_inner);
            let mut records = spare().pop().unwrap_or_default();
            let attempt = self.read_block(range, &mut records, work);
            spare().push(records);
            attempt
        };
        if extent == Extent::Stripes {
            for range in self.stripes()? {
                let blocks =
                    attempt(range)?.map(|block| (block.rows, block.result)).into_iter().collect();
                let _ = take(Wave { blocks, share: 0.0 })?;
            }
            return Ok(Vec::new());
        }
        let (mut planned, mut done) = (self.body.start, self.body.start);
        let (mut rows, mut oddities) = (0, Oddities::default());
        loop {
            let ranges = self.next_wave(planned, rows, extent)?;
            let attempts = context.map_items(ranges.clone(), attempt)?;
            let mut blocks = Vec::with_capacity(ranges.len());
            for (range, guessed) in ranges.into_iter().zip(attempts) {
                context.check_cancelled()?;
                planned = range.end;
                let block = if range.start == done { guessed } else { attempt(done..range.end)? };
                let block = block.map_err(|(fault, before)| self.error(fault, rows + before))?;
                oddities.merge(block.oddities, rows);
                (done, rows) = (block.end, rows + block.rows);
                blocks.push((block.rows, block.result));
            }
            let is_last = planned == self.body.end;
            if done < planned && (is_last || planned - done > limits::LINE_BYTES as u64) {
                return Err(self.error(Fault::OpenQuote, rows));
            }
            let share = (planned - self.body.start + 1) as f64
                / (self.body.end - self.body.start + 1) as f64;
            if take(Wave { blocks, share })?.is_break() || is_last || extent == Extent::Head {
                return Ok(oddities.notes(&self.origin));
            }
        }
    }

    /// The length of the wave that follows `rows` rows and begins at `start`.
    fn wave_bytes(&self, start: u64, rows: usize) -> u64 {
        let cells = (rows * self.shape.width) as u64;
        match (start - self.body.start).checked_div(cells) {
            Some(cell_bytes) => WAVE_BYTES.min(WAVE_CELLS * (cell_bytes + 1)),
            None if self.body.end - start > WAVE_BYTES / 4 => FIRST_WAVE_BYTES,
            None => WAVE_BYTES,
        }
    }

    /// The blocks of that wave: at least one, even if it is empty.
    fn next_wave(&self, mut start: u64, rows: usize, extent: Extent) -> Result<Vec<Range<u64>>> {
        // Each column costs a block a little, so a wide table gets blocks of some dozens of rows.
        let block_bytes = (512 * self.shape.width as u64).clamp(BLOCK_BYTES, WAVE_BYTES / 4);
        let (step, wave_end) = match extent {
            Extent::All => (block_bytes, start + self.wave_bytes(start, rows)),
            _ => (SAMPLE_BYTES * (block_bytes / BLOCK_BYTES), start),
        };
        let mut ranges = Vec::new();
        loop {
            let end = self.line_after(start + step)?;
            ranges.push(start..end);
            if end >= wave_end.min(self.body.end) {
                return Ok(ranges);
            }
            start = end;
        }
    }

    fn stripes(&self) -> Result<Vec<Range<u64>>> {
        let length = self.body.end - self.body.start;
        let count = STRIPES.min(length / (256 * self.shape.width as u64));
        let stripe = |index: u64| {
            let middle = self.body.start + length / count * (2 * index + 1) / 2;
            let start = self.line_after(middle)?;
            Ok(start..self.line_after(start + SAMPLE_BYTES / STRIPES)?)
        };
        (0..count).map(stripe).collect()
    }

    fn line_after(&self, offset: u64) -> Result<u64> {
        if offset >= self.body.end {
            return Ok(self.body.end);
        }
        Ok(line_after(&self.store, offset)?.min(self.body.end))
    }

    fn read_block<T>(
        &self,
        range: Range<u64>,
        records: &mut Records,
        work: &(dyn Fn(&Block) -> T + Sync),
    ) -> Result<Attempt<T>> {
        self.store.read_into(range.clone(), &mut records.text)?;
        let invalid =
            simdutf8::compat::from_utf8(&records.text).err().map(|error| error.valid_up_to());
        if let Some(at) = invalid {
            // The rows before the bad byte are still read, to count them.
            let line = memchr::memrchr2(b'\n', b'\r', &records.text[..at]);
            records.text.truncate(line.map_or(0, |end| end + 1));
        } else if records.text.last().is_some_and(|&last| !is_line_end(last)) {
            records.text.push(b'\n');
        }
        let length = records
            .cut(self.dialect)
            .and_then(|length| invalid.map_or(Ok(length), |_| Err(Fault::NotUtf8)));
        let squared = self.shape.square(records, self.dialect);
        Ok(squared.and_then(|oddities| {
            let block =
                Block::Rows { text: &records.text, spans: &records.spans, width: self.shape.width };
            let length = length.map_err(|fault| (fault, block.rows()))?;
            let end = range.end.min(range.start + length as u64);
            Ok(Outcome { end, rows: block.rows(), oddities, result: work(&block) })
        }))
    }

    fn error(&self, fault: Fault, row: usize) -> Error {
        fault_error(fault, &self.origin.describe_row(row), self.shape.width)
    }
}

/// The start of the first line after `offset`, or the end of the text.
fn line_after(store: &Store, offset: u64) -> Result<u64> {
    let mut reach = 512;
    loop {
        let text = store.read(offset..offset + reach)?;
        let is_all = offset + reach >= store.len();
        if let Some(at) = memchr::memchr2(b'\n', b'\r', &text) {
            // A line end runs to its LF, if it has one, through any CRs.
            let returns = text[at..].iter().take_while(|&&byte| byte == b'\r').count();
            match text.get(at + returns) {
                Some(&next) => {
                    return Ok(offset + (at + returns) as u64 + u64::from(next == b'\n'));
                }
                None if returns > 2 => return Ok(offset + text.len() as u64),
                None => {}
            }
        }
        if is_all {
            return Ok(store.len());
        }
        if reach >= limits::LINE_BYTES as u64 {
            let limit = readable_bytes(limits::LINE_BYTES as f64);
            let message =
                format!("{} has a line longer than {limit}, which is the limit", store.name);
            return Err(limits::exceeded(
                message,
                "check that it is a table with a row on each line",
            ));
        }
        reach = (8 * reach).min(limits::LINE_BYTES as u64);
    }
}

fn fault_error(fault: Fault, place: &str, width: usize) -> Error {
    let (columns, longest) = (counted(width, "column"), readable_bytes(limits::CELL_BYTES as f64));
    match fault {
        Fault::OpenQuote => Error::data(format!("{place} opens a quote that is not closed where a cell ends"))
            .with_help(format!("close or remove the quote; a quote within quotes is written twice, and a cell holds at most {longest}")),
        Fault::LongCell => limits::exceeded(
            format!("{place} has a cell longer than {longest}, which is the limit"),
            "shorten the cell, or set `delimiter` if the line holds many",
        ),
        Fault::Width(cells) => Error::data(format!("{place} has {}, but the table has {columns}", counted(cells, "cell")))
            .with_help("quote any cell that holds the delimiter, or set `delimiter` or `skip_rows` if the table was misread"),
        Fault::Sparse => Error::data(format!("{place} and those before it have far fewer cells than the table's {columns}"))
            .with_help("set `delimiter` or `skip_rows` if the table was misread"),
        Fault::NotUtf8 => Error::data(format!("{place} is not UTF-8 text, though the file began as such"))
            .with_help("save the whole file in one encoding, or name it, as in `encoding=windows-1252`"),
    }
}
