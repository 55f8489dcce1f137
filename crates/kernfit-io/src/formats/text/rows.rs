//! From records to a rectangle: blank rows and repeated headers go, and short rows are filled out.

use super::Dialect;
use super::records::{Fault, Records};
use crate::cells::trim;
use crate::formats::block::Span;
use crate::formats::note;
use kernfit::text::counted;
use kernfit::{Note, Origin};

/// What the rows of a table look like.
pub struct Shape {
    pub width: usize,
    /// The header's cells, if a row that repeats them cannot be data.
    pub header: Option<Vec<Vec<u8>>>,
    /// Whether bare separators, totals and the like are rows too, as far as they can be.
    pub keeps_rows: bool,
}

#[derive(Clone, Copy)]
enum Oddity {
    Blank,
    Header,
    Comment,
    Short,
}

/// For each [`Oddity`], how many rows had it and how many rows of data came before the first.
#[derive(Clone, Copy, Default)]
pub struct Oddities([(usize, usize); 4]);

impl Oddities {
    fn add(&mut self, kind: usize, count: usize, rows_before: usize) {
        let (total, first) = &mut self.0[kind];
        if *total == 0 {
            *first = rows_before;
        }
        *total += count;
    }

    /// Adds those of a block that follows `rows_before` rows.
    pub fn merge(&mut self, later: Self, rows_before: usize) {
        for (kind, (count, first)) in later.0.into_iter().enumerate() {
            self.add(kind, count, rows_before + first);
        }
    }

    pub fn notes(&self, origin: &Origin) -> Vec<Note> {
        let phrases = [
            ("skipped", "blank row", ", the first before"),
            ("skipped", "repeated header", ", the first before"),
            ("skipped", "comment line", ", the first before"),
            ("read the absent last cells of", "short row", " as missing, the first being"),
        ];
        let found = phrases.into_iter().zip(self.0).filter(|(_, (count, _))| *count > 0);
        let remark = |((verb, noun, link), (count, first))| {
            note(format!("{verb} {}{link} {}", counted(count, noun), origin.describe_row(first)))
        };
        found.map(remark).collect()
    }
}

impl Shape {
    /// Leaves `records.spans` with `width` cells for each row of data. A fault comes with the
    /// number of rows before it.
    pub fn square(
        &self,
        records: &mut Records,
        dialect: Dialect,
    ) -> Result<Oddities, (Fault, usize)> {
        let mut oddities = Oddities::default();
        let is_regular = |record| {
            let cells = records.range(record);
            cells.len() == self.width
                && (self.begins_with_number(records, cells.start)
                    || self.not_data(records, record).is_none())
        };
        let Some(first) = (0..records.len()).position(|record| !is_regular(record)) else {
            return Ok(oddities);
        };
        let mut spans: Vec<Span> = Vec::with_capacity(records.spans.len());
        spans.extend_from_slice(&records.spans[..first * self.width]);
        for record in first..records.len() {
            let (rows, cells) = (spans.len() / self.width, &records.spans[records.range(record)]);
            if let Some(oddity) = self.not_data(records, record) {
                oddities.add(oddity as usize, 1, rows);
                continue;
            }
            let is_short = cells.len() < self.width && self.width > 1;
            let is_long = records.cells(record).skip(self.width).any(|cell| !trim(cell).is_empty());
            // Between aligned columns there is no telling which cell is the absent one.
            if is_long || is_short && dialect.aligned {
                return Err((Fault::Width(cells.len()), rows));
            }
            if spans.len() > 8 * records.text.len() + (1 << 20) {
                return Err((Fault::Sparse, rows));
            }
            oddities.add(Oddity::Short as usize, usize::from(is_short && !dialect.ragged), rows);
            spans.extend(cells.iter().copied().chain(std::iter::repeat([0, 0])).take(self.width));
        }
        records.spans = spans;
        Ok(oddities)
    }

    fn not_data(&self, records: &Records, record: usize) -> Option<Oddity> {
        let mut cells = records.cells(record);
        let first = cells.clone().next().unwrap_or_default();
        // In a table of one column, a blank line is a missing cell.
        if self.width == 1 {
            return None;
        }
        let repeats = |names: &Vec<Vec<u8>>| {
            let mut cells = cells.clone().map(trim);
            names.iter().all(|name| cells.next().unwrap_or_default().eq_ignore_ascii_case(name))
        };
        if self.header.as_ref().is_some_and(repeats) {
            Some(Oddity::Header)
        } else if first.starts_with(b"# ") && cells.len() == 1 {
            Some(Oddity::Comment)
        } else {
            let is_kept = self.keeps_rows && cells.len() > 1;
            (!is_kept && cells.all(|cell| trim(cell).is_empty())).then_some(Oddity::Blank)
        }
    }

    /// Whether the cell at `span` shows at a glance that its row is data, as most first cells do.
    #[inline(always)]
    fn begins_with_number(&self, records: &Records, span: usize) -> bool {
        let [start, end] = records.spans[span];
        let like_header =
            |byte| self.header.as_ref().is_some_and(|names| names[0].first() == Some(byte));
        start < end
            && records
                .text
                .get(start as usize)
                .is_some_and(|byte| matches!(byte, b'-'..=b'9') && !like_header(byte))
    }
}
