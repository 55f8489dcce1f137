//! Columns that cannot be read, and the errors that point at their cells.

use super::exhibits::{CELLS_SHOWN, Exhibits};
use super::tally::each_cell;
use super::{Selection, Tally};
use crate::cells::{Cell, Convention, Readings, Units, excerpt};
use crate::formats::{Block, Extent, Pass, Sheet};
use kernfit::text::grouped;
use kernfit::{ColumnKind, Context, Error, Origin, Result};
use std::ops::ControlFlow;

pub enum Problem {
    /// Some cells cannot be read by the convention that suits the others.
    BadCells(Convention),
    MixedUnits,
    /// The column has another unit, or none, in the training file or in one that is read with this.
    OtherUnit {
        unit: Units,
        in_training: bool,
    },
    /// Some cells have two likely values, and nothing settles which.
    Doubt(ColumnKind),
}

pub struct Complaint {
    pub column: usize,
    pub tally: Box<Tally>,
    pub problem: Problem,
}

/// A cell's row, its text, and the table that it is in.
type Found = (usize, String, Origin);

impl Complaint {
    /// The error for the user. Tallies keep no cells, so this reads the file again to find some.
    pub fn into_error(self, sheet: &Sheet, selection: &Selection, context: &Context) -> Error {
        self.error(Rows::Sheet(sheet, context), selection)
    }

    /// The same error, for a column whose rows are elsewhere.
    pub fn citing(self, exhibits: &Exhibits, selection: &Selection) -> Error {
        self.error(Rows::Exhibits(exhibits), selection)
    }

    fn error(self, rows: Rows<'_>, selection: &Selection) -> Error {
        let search = Search { rows, selection, column: self.column };
        let error = match self.problem {
            Problem::BadCells(convention) => search.bad_cells(convention, &self.tally),
            Problem::MixedUnits => search.mixed_units(),
            Problem::OtherUnit { unit, in_training } => {
                search.other_unit(self.tally.units, unit, in_training)
            }
            Problem::Doubt(kind) => search.doubt(kind),
        };
        error.unwrap_or_else(|failure| failure)
    }
}

#[derive(Clone, Copy)]
enum Rows<'a> {
    Sheet(&'a Sheet, &'a Context),
    Exhibits(&'a Exhibits),
}

fn describe((row, text, origin): &Found) -> String {
    format!("{} has {text:?}", origin.describe_row(*row))
}

struct Search<'a> {
    rows: Rows<'a>,
    selection: &'a Selection,
    column: usize,
}

impl Search<'_> {
    fn name(&self) -> &str {
        &self.selection.names[self.column]
    }

    fn bad_cells(&self, convention: Convention, tally: &Tally) -> Result<Error> {
        let count = tally.filled - tally.accepted(convention);
        let is_bad = |cell: &Cell| {
            matches!(cell, Cell::Text | Cell::Value(_)) && cell.value(&[convention]).is_none()
        };
        let found = self.find(count.min(CELLS_SHOWN), &is_bad)?;
        let (name, text) = (self.name(), &found[0].1);
        // A cell of the right kind is bad because it is written unlike the others.
        let family = if convention.is_date() { Convention::DATES } else { Convention::NUMBERS };
        let what = match (convention, Cell::of(text.as_bytes()).value(family).is_some()) {
            (Convention::Point, true) => "numbers with a decimal point",
            (Convention::Comma, true) => "numbers with a decimal comma",
            (Convention::DayFirst, true) => "dates with the day first",
            (Convention::MonthFirst, true) => "dates with the month first",
            (Convention::YearFirst, true) => "dates with the year first",
            (Convention::Truth, _) => "true or false",
            _ if convention.is_date() => "dates",
            _ => "numbers",
        };
        let mut message =
            format!("column {name:?} should hold {what}, but {}", describe(&found[0]));
        for (before, (row, text, origin)) in found.iter().zip(&found[1..]) {
            let file = origin.file.clone().filter(|_| origin.file != before.2.file);
            let place = Origin { file, first_row: origin.first_row }.describe_row(*row);
            message += &format!(", {place} has {text:?}");
        }
        if count > found.len() {
            message += &format!(", and there are {} more", grouped(count - found.len()));
        }
        let cells = if count == 1 { "cell" } else { "cells" };
        let mut help = format!("fix the {cells}, or pass `na={text:?}` to read it as missing");
        if self.selection.kinds[self.column].is_none() && 20 * count > tally.filled {
            help += &format!("; if the column holds labels, pass `categorical={name:?}`");
        }
        if found[0].0 == 0 && count == 1 && tally.filled > 1 {
            help += "; if that row is the header, set `skip_rows` and `header`";
        }
        Ok(Error::data(message).with_help(help))
    }

    fn mixed_units(&self) -> Result<Error> {
        let first = self.find_value(&|readings| readings.unit != Units::NONE)?;
        let unit = match Cell::of(first.1.as_bytes()) {
            Cell::Value(readings) => readings.unit,
            _ => Units::NONE,
        };
        let other = self.find_value(&|readings| match readings.unit {
            Units::NONE => readings.is_bare() && !unit.are_optional(),
            other => other != unit,
        })?;
        let (name, first, other) = (self.name(), describe(&first), describe(&other));
        Ok(Error::data(format!("column {name:?} mixes units: {first}, but {other}")).with_help(
            format!("write it in one unit; if it holds labels, pass `categorical={name:?}`"),
        ))
    }

    fn other_unit(&self, own: Units, unit: Units, in_training: bool) -> Result<Error> {
        let found = self.find_value(&|readings| {
            readings.unit != Units::NONE || own == Units::NONE && readings.is_bare()
        })?;
        let place = if in_training { "the training file" } else { "another of the files" };
        let there =
            unit.spelling().map_or("has no unit".to_owned(), |sign| format!("is in {sign:?}"));
        let help = if own == Units::NONE || unit == Units::NONE {
            "write it alike, or pass `bare_percent=fraction` if 0.05 means 5%, or `bare_percent=whole` if 5 does"
        } else {
            "convert it to that unit"
        };
        let (name, found) = (self.name(), describe(&found));
        Ok(Error::data(format!("column {name:?} {there} in {place}, but {found}")).with_help(help))
    }

    fn doubt(&self, kind: ColumnKind) -> Result<Error> {
        let found = self.find_value(&Readings::is_doubtful)?;
        let cell = Cell::of(found.1.as_bytes());
        let options = [
            (Convention::Point, "decimal=point"),
            (Convention::Comma, "decimal=comma"),
            (Convention::DayFirst, "date_order=dmy"),
            (Convention::MonthFirst, "date_order=mdy"),
            (Convention::YearFirst, "date_order=ymd"),
        ];
        let choice = |(convention, option): (Convention, &str)| {
            let value = cell.value(&[convention])?;
            let shown = if convention.is_date() {
                crate::cells::date::format(value)?
            } else {
                value.to_string()
            };
            Some(format!("`{option}` to read it as {shown}"))
        };
        let choices: Vec<String> = options.into_iter().filter_map(choice).collect();
        let question = match kind {
            ColumnKind::Date => "the order of day and month",
            _ => "whether that is a decimal mark or a thousands separator",
        };
        let (name, found) = (self.name(), describe(&found));
        Ok(Error::data(format!(
            "column {name:?} is ambiguous: {found}, and the file does not settle {question}"
        ))
        .with_help(format!("pass {}", choices.join(", or "))))
    }

    fn find_value(&self, test: &(dyn Fn(&Readings) -> bool + Sync)) -> Result<Found> {
        Ok(self.find(1, &|cell| matches!(cell, Cell::Value(readings) if test(readings)))?.remove(0))
    }

    /// The first cells that pass `test`: at least one, and at most `count`.
    fn find(&self, count: usize, test: &(dyn Fn(&Cell) -> bool + Sync)) -> Result<Vec<Found>> {
        match self.rows {
            Rows::Sheet(sheet, context) => self.find_in(sheet, count, test, context),
            Rows::Exhibits(exhibits) => {
                let found: Vec<Found> = exhibits.passing(test).take(count).collect();
                let lacking = || Error::data(format!("column {:?} cannot be read", self.name()));
                if found.is_empty() { Err(lacking()) } else { Ok(found) }
            }
        }
    }

    fn find_in(
        &self,
        sheet: &Sheet,
        count: usize,
        test: &(dyn Fn(&Cell) -> bool + Sync),
        context: &Context,
    ) -> Result<Vec<Found>> {
        let in_block = |block: &Block| {
            let (cells, mut passed) = (block.column(self.column), Vec::new());
            each_cell(&cells, &self.selection.na, |cell, _| passed.push(test(cell)));
            let texts = cells.into_text();
            let found = texts.iter().enumerate().filter(|(row, _)| passed[*row]).take(count);
            found.map(|(row, text)| (row, excerpt(text))).collect::<Vec<_>>()
        };
        let (mut found, mut rows_before) = (Vec::new(), 0);
        sheet.run(Pass {
            extent: Extent::All,
            columns: &[self.column],
            context,
            work: &in_block,
            take: &mut |wave| {
                for (rows, cells) in wave.blocks {
                    let placed = |(row, text)| (rows_before + row, text, sheet.origin.clone());
                    found.extend(cells.into_iter().map(placed));
                    rows_before += rows;
                }
                Ok(if found.len() < count {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                })
            },
        })?;
        found.truncate(count);
        if found.is_empty() { Err(sheet.changed()) } else { Ok(found) }
    }
}
