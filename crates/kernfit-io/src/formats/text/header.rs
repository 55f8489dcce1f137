//! Where the table starts: which row names the columns, and which is the first of data.
//!
//! The later rows show which columns hold numbers or dates. A header is then a row that has text in
//! those columns and comes before the first row that has values in them.

use super::records::Records;
use crate::ReadOptions;
use crate::cells::{Cell, Convention, Units, trim};
use kernfit::text::match_key;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Empty,
    Missing,
    Number,
    Date,
    Text,
}

impl Class {
    pub fn of(text: &[u8]) -> Self {
        match Cell::of(text) {
            Cell::Empty => Self::Empty,
            Cell::Missing(_) => Self::Missing,
            cell if cell.value(Convention::NUMBERS).is_some() => Self::Number,
            cell if cell.value(Convention::DATES).is_some() => Self::Date,
            _ => Self::Text,
        }
    }

    pub fn is_value(self) -> bool {
        matches!(self, Self::Number | Self::Date)
    }
}

/// A record that is not blank.
pub struct Line<'a> {
    /// Its place among all the records.
    pub record: usize,
    pub cells: Vec<&'a [u8]>,
    classes: Vec<Class>,
}

impl Line<'_> {
    fn filled(&self) -> usize {
        self.classes.iter().filter(|&&class| class != Class::Empty).count()
    }

    /// The number of cells up to the last that is not empty.
    pub fn used(&self) -> usize {
        self.classes.iter().rposition(|&class| class != Class::Empty).map_or(0, |last| last + 1)
    }

    fn class(&self, j: usize) -> Class {
        self.classes.get(j).copied().unwrap_or(Class::Empty)
    }

    fn is_remark(&self) -> bool {
        let first = self.cells[0];
        first.starts_with(b"# ") || first.starts_with(b"```") || first.ends_with(b":")
    }

    fn numbers(&self) -> Vec<f64> {
        self.cells.iter().filter_map(|cell| Cell::of(cell).value(Convention::NUMBERS)).collect()
    }
}

/// The first rows of a file.
pub struct Head<'a> {
    pub lines: Vec<Line<'a>>,
    /// What each column mostly holds.
    pub columns: Vec<Class>,
    /// How many cells a row usually fills.
    usually_filled: usize,
}

/// Places in [`Head::lines`].
pub struct Start {
    pub header: Option<usize>,
    pub data: usize,
}

impl<'a> Head<'a> {
    pub fn new(records: &'a Records) -> Self {
        let line = |record| {
            let cells: Vec<&[u8]> = records.cells(record).map(trim).collect();
            Line { record, classes: cells.iter().map(|cell| Class::of(cell)).collect(), cells }
        };
        let lines: Vec<Line> =
            (0..records.len()).map(line).filter(|line| line.filled() > 0).collect();
        let body = &lines[lines.len() / 2..];
        let column = |j| {
            let count = |class| body.iter().filter(|line| line.class(j) == class).count();
            let commonest = [Class::Text, Class::Date, Class::Number]
                .into_iter()
                .max_by_key(|&class| count(class));
            commonest.filter(|&class| count(class) > 0).unwrap_or(Class::Empty)
        };
        let mut filled: Vec<usize> = body.iter().map(Line::filled).collect();
        filled.sort_unstable();
        Self {
            columns: (0..body.iter().map(Line::used).max().unwrap_or(0)).map(column).collect(),
            usually_filled: filled.get(filled.len() / 2).copied().unwrap_or(0),
            lines,
        }
    }

    /// Finds the start of the table. There is at least one line.
    pub fn start(&self, options: &ReadOptions) -> Start {
        if options.no_header {
            let is_title = |line: &&Line| options.skip_rows.is_none() && line.is_remark();
            return Start { header: None, data: self.lines.iter().take_while(is_title).count() };
        }
        let header = match self.find_header(options) {
            _ if options.header && options.skip_rows.is_some() => 0,
            Some(_) if options.skip_rows.is_some() && self.fit(&self.lines[0]).0 == 0 => 0,
            Some(header) => header,
            None => {
                let data = self.lines.iter().position(|line| self.fit(line).0 > 0).unwrap_or(0);
                if !options.header {
                    return Start { header: None, data };
                }
                data
            }
        };
        let has_data_below =
            |at: usize| self.lines.get(at + 1).is_some_and(|line| self.fit(line).0 > 0);
        let has_units = has_data_below(header + 1) && self.is_units(&self.lines[header + 1]);
        Start { header: Some(header), data: header + 1 + usize::from(has_units) }
    }

    /// Of the cells of `line` in columns of values, how many are such values and how many are not.
    fn fit(&self, line: &Line) -> (usize, usize) {
        let cells = self.columns.iter().zip(&line.classes).filter(|(column, _)| column.is_value());
        cells.fold((0, 0), |(values, others), (column, cell)| match cell {
            Class::Empty | Class::Missing => (values, others),
            _ if cell == column => (values + 1, others),
            _ => (values, others + 1),
        })
    }

    fn is_wide(&self, line: &Line) -> bool {
        2 * line.filled() >= self.usually_filled
    }

    pub fn is_data(&self, line: &Line) -> bool {
        let (values, others) = self.fit(line);
        values > others && 2 * line.filled() > self.usually_filled
    }

    /// Whether `line` has a name for every column in use but perhaps the first, and few repeats.
    fn is_complete(&self, line: &Line) -> bool {
        let in_use = self.columns.iter().enumerate().filter(|(_, class)| **class != Class::Empty);
        let distinct: FxHashSet<&[u8]> =
            line.cells.iter().copied().filter(|cell| !cell.is_empty()).collect();
        in_use.skip(1).all(|(j, _)| line.class(j) != Class::Empty)
            && 2 * distinct.len() > line.filled()
    }

    fn find_header(&self, options: &ReadOptions) -> Option<usize> {
        let Some(data) = self.lines.iter().position(|line| self.is_data(line)) else {
            let rank = |&at: &usize| {
                let line = &self.lines[at];
                (
                    !line.is_remark(),
                    self.is_complete(line)
                        || line.filled() > 1 && line.filled() + 1 >= self.usually_filled,
                    Reverse(at),
                )
            };
            return (0..self.lines.len()).max_by_key(rank);
        };
        let asked: FxHashSet<String> = options.column_names().map(match_key).collect();
        let asked_in = |line: &Line, class: Option<Class>| {
            let cells = line
                .cells
                .iter()
                .zip(&line.classes)
                .filter(|(_, found)| class.is_none_or(|class| class == **found));
            cells
                .filter(|(cell, _)| asked.contains(&match_key(&String::from_utf8_lossy(cell))))
                .count()
        };
        // Details of an export may look like data, so the names that the user gave outrank the place.
        let is_candidate = |&at: &usize| {
            let (line, (values, others)) = (&self.lines[at], self.fit(&self.lines[at]));
            let is_asked = || asked_in(line, None) > 0;
            self.is_wide(line)
                && if at < data {
                    others > 0 && others >= values
                        || values == 0
                            && at == 0
                            && line.classes.contains(&Class::Missing)
                            && is_asked()
                } else {
                    others > 0 && values == 0 && is_asked() && self.follows_gap(at)
                }
        };
        let rank = |&at: &usize| {
            let line = &self.lines[at];
            let section = (1..=at).filter(|&at| self.follows_gap(at)).count();
            let is_complete = self.is_complete(line);
            let filled = if is_complete { 0 } else { line.filled() };
            (
                asked_in(line, None),
                !line.is_remark(),
                self.fit(line).0 == 0,
                is_complete,
                filled,
                section,
                Reverse(at),
            )
        };
        let named = (0..self.lines.len()).filter(is_candidate).max_by_key(rank);
        let is_named_fully = named
            .is_some_and(|at| self.is_complete(&self.lines[at]) || self.lines[at].filled() > 1);
        let first = &self.lines[data];
        let is_asked =
            asked_in(first, Some(Class::Number)) + asked_in(first, Some(Class::Date)) > 0;
        if !is_named_fully && (is_asked || self.has_numbers_as_names(data)) {
            Some(data)
        } else {
            named
        }
    }

    fn follows_gap(&self, at: usize) -> bool {
        at > 0 && self.lines[at].record > self.lines[at - 1].record + 1
    }

    /// Whether line `at` counts the columns, or lists years or wavelengths, and the next does not.
    fn has_numbers_as_names(&self, at: usize) -> bool {
        let is_series = |line: &Line| {
            let numbers = line.numbers();
            let rises = numbers.is_sorted_by(|a, b| a < b);
            let counts =
                numbers.iter().zip(0_u32..).all(|(&number, count)| number == f64::from(count));
            let are_years =
                numbers.iter().all(|year| year.fract() == 0.0 && (1900.0..2100.0).contains(year));
            let has_words = line.classes.iter().any(|class| !class.is_value());
            match numbers.len() {
                0 | 1 => false,
                2 => rises && has_words && (are_years || counts && line.cells[0].is_empty()),
                3..12 => counts || rises && are_years,
                _ => rises,
            }
        };
        self.lines.get(at + 1).is_some_and(|next| is_series(&self.lines[at]) && !is_series(next))
    }

    /// Whether `line` gives units, like `,kg,(m/s)`, or rules the header off.
    fn is_units(&self, line: &Line) -> bool {
        let is_unit = |cell: &[u8]| {
            matches!(cell, [b'(', .., b')'] | [b'[', .., b']'])
                || Units::of(cell).is_some()
                || cell.len() > 3 && cell.iter().all(|byte| b"-=:".contains(byte))
        };
        let (values, others) = self.fit(line);
        let over_values =
            self.columns.iter().zip(&line.cells).filter(|(column, _)| column.is_value());
        let units = over_values.filter(|(_, cell)| is_unit(cell)).count();
        values == 0 && units > 0 && 3 * units >= others
    }
}
