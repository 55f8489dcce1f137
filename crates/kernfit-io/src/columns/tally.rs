//! Counts of what a column's cells can be. Those of two parts of a file add up to those of both.

use super::selection::Na;
use crate::cells::{Cell, Convention, Marks, MissingWords, Readings, Units, number, plain, trim};
use crate::formats::{Cells, Extent, Pass, Sheet};
use kernfit::{Context, Result};
use serde::{Deserialize, Serialize};
use std::hash::BuildHasher;
use std::ops::ControlFlow;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tally {
    /// Cells that are neither empty nor missing.
    pub filled: usize,
    /// Those that are numbers under some convention, and those that are dates.
    pub numbers: usize,
    pub dates: usize,
    accepted: [usize; Convention::COUNT],
    /// Those with two likely values.
    pub doubtful: usize,
    /// Numbers other than 0 that have no unit.
    pub bare: usize,
    /// The size of the largest number that reads the same under either decimal mark.
    pub largest_certain: f64,
    /// Whether a number like 1.200 ends in a zero.
    pub has_padded: bool,
    pub units: Units,
    pub marks: Marks,
    pub missing_words: MissingWords,
    pub values_seen: Variety,
    pub texts_seen: Variety,
}

/// A rough count of distinct things, good up to a few dozen: each sets one of 64 bits.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Variety(u64);

impl Variety {
    fn add(&mut self, hash: u64) {
        self.0 |= 1 << ((hash ^ hash >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58);
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }
}

impl Tally {
    /// The number of cells that `convention` can read.
    pub fn accepted(&self, convention: Convention) -> usize {
        self.accepted[convention as usize]
    }

    fn of(cells: &Cells, na: &Na) -> Self {
        let mut tally = Self::default();
        each_cell(cells, na, |cell, text| match cell {
            Cell::Empty => {}
            Cell::Missing(word) => tally.missing_words = tally.missing_words.union(*word),
            Cell::Value(readings) => tally.add_value(readings),
            Cell::Text => {
                tally.filled += 1;
                tally.texts_seen.add(rustc_hash::FxBuildHasher.hash_one(trim(text)));
            }
        });
        tally
    }

    #[inline]
    fn add_value(&mut self, readings: &Readings) {
        let (number, date) =
            (readings.under_any(Convention::NUMBERS), readings.under_any(Convention::DATES));
        self.filled += 1;
        self.numbers += usize::from(number.is_some());
        self.dates += usize::from(date.is_some());
        for (count, accepts) in self.accepted.iter_mut().zip(readings.accepted()) {
            *count += usize::from(accepts);
        }
        self.doubtful += usize::from(readings.is_doubtful());
        self.bare += usize::from(readings.is_bare());
        match (readings.under(Convention::Point), readings.under(Convention::Comma)) {
            (Some(point), Some(comma)) if point == comma => {
                self.largest_certain = self.largest_certain.max(point.abs());
            }
            (Some(_), Some(comma)) => self.has_padded |= comma as i64 % 10 == 0,
            _ => {}
        }
        self.units = self.units.union(readings.unit);
        self.marks |= readings.marks;
        match number.or(date) {
            Some(value) => self.values_seen.add(value.to_bits()),
            None => self.texts_seen.add(readings.under(Convention::Truth).map_or(0, f64::to_bits)),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.filled += other.filled;
        self.numbers += other.numbers;
        self.dates += other.dates;
        self.accepted.iter_mut().zip(other.accepted).for_each(|(count, more)| *count += more);
        self.doubtful += other.doubtful;
        self.bare += other.bare;
        self.largest_certain = self.largest_certain.max(other.largest_certain);
        self.has_padded |= other.has_padded;
        self.units = self.units.union(other.units);
        self.marks |= other.marks;
        self.missing_words = self.missing_words.union(other.missing_words);
        self.values_seen.0 |= other.values_seen.0;
        self.texts_seen.0 |= other.texts_seen.0;
    }
}

/// Shows `visit` what each cell can mean, and its text if it has any.
#[inline]
pub fn each_cell(cells: &Cells, na: &Na, mut visit: impl FnMut(&Cell, &[u8])) {
    match cells {
        Cells::Text(texts) => {
            let text = texts.text();
            for (start, end) in texts.spans() {
                let spelled = &text[start..end];
                let cell = match plain::parse_quickly(text, start, end, b'.') {
                    _ if na.has(spelled) => Cell::Empty,
                    Some(value) => Cell::Value(number::read_plain(spelled, value)),
                    None => Cell::of(spelled),
                };
                visit(&cell, spelled);
            }
        }
        Cells::Numbers(values) | Cells::Dates(values) => {
            for &value in values.iter() {
                let cell = match cells {
                    _ if value.is_nan() => Cell::Empty,
                    Cells::Dates(_) => Cell::Value(Readings::of_date(value)),
                    _ if na.numbers[0].contains(&value) => Cell::Empty,
                    _ => Cell::Value(Readings::of_number(value)),
                };
                visit(&cell, &[]);
            }
        }
    }
}

pub struct Survey {
    pub tallies: Vec<Tally>,
    /// The rows that were counted, and the share of the table that they are.
    pub rows: usize,
    pub share: f64,
}

/// The tally of every column over `extent`. Columns that nobody asked for count too, since they may
/// settle how the others are written.
pub fn survey(sheet: &Sheet, na: &Na, extent: Extent, context: &Context) -> Result<Survey> {
    let columns: Vec<usize> = (0..sheet.names.len()).collect();
    let (mut tallies, mut rows, mut share) = (vec![Tally::default(); columns.len()], 0, 1.0);
    sheet.run(Pass {
        extent,
        columns: &columns,
        context,
        work: &|block| columns.iter().map(|&j| Tally::of(&block.column(j), na)).collect::<Vec<_>>(),
        take: &mut |wave| {
            share = wave.share;
            for (count, parts) in wave.blocks {
                rows += count;
                tallies.iter_mut().zip(&parts).for_each(|(tally, part)| tally.merge(part));
            }
            Ok(ControlFlow::Continue(()))
        },
    })?;
    Ok(Survey { tallies, rows, share })
}
