//! Where the table ends: blank rows, footnotes and rows of totals at its foot are not data.

use super::TextTable;
use super::header::Class;
use super::records::{Records, is_line_end};
use crate::cells::{Cell, Convention, excerpt, trim};
use crate::formats::{Block, Extent, Pass, note};
use crate::limits;
use kernfit::text::{counted, match_key};
use kernfit::{Context, Note, Result};
use std::ops::ControlFlow;

#[rustfmt::skip]
const SUM_WORDS: [&str; 16] = [
    "total", "totals", "subtotal", "sum", "summe", "gesamt", "insgesamt", "totaal", "totale", "totalt",
    "somme", "suma", "итого", "合計", "合计", "总计",
];
const MEAN_WORDS: [&str; 6] = ["average", "avg", "mean", "moyenne", "mittelwert", "promedio"];
const FOOTNOTE_STARTS: [&str; 8] = ["# ", "```", "*", "(", "©", "source:", "note:", "notes:"];
/// More lines than this are no footer.
const MOST_LINES: usize = 30;

/// A line that is not blank.
struct Line {
    start: u64,
    /// Where the line before it that is not blank ends.
    previous_end: u64,
    cells: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Label {
    Sum,
    Mean,
    /// The first cell is empty.
    Absent,
}

/// The sum of a column under each number convention, and the count of its numbers.
#[derive(Clone, Copy, Default)]
struct Sum([f64; 2], usize);

impl TextTable {
    /// Moves the end of the body above the footer. `columns` is what each column mostly holds.
    pub(super) fn cut_footer(
        &mut self,
        columns: &[Class],
        stated_lines: Option<usize>,
        context: &Context,
    ) -> Result<Vec<Note>> {
        self.body.end = self.skip_blanks(self.body.end, context)?;
        if let Some(count) = stated_lines {
            for _ in 0..count {
                let Some(line) = self.last_line(self.body.end, context)? else { break };
                self.body.end = line.previous_end;
            }
            return Ok(Vec::new());
        }
        let mut notes = self.cut_footnotes(columns, context)?;
        notes.extend(self.cut_totals(columns, context)?);
        Ok(notes)
    }

    /// The end of the last line before `end` that holds more than separators.
    fn skip_blanks(&self, mut end: u64, context: &Context) -> Result<u64> {
        let mut line_end = end;
        while end > self.body.start {
            context.check_cancelled()?;
            let start = end.saturating_sub(4096).max(self.body.start);
            for (offset, &byte) in self.store.read(start..end)?.iter().enumerate().rev() {
                if is_line_end(byte) {
                    line_end = start + offset as u64;
                } else if byte != self.dialect.delimiter && !trim(&[byte]).is_empty() {
                    return Ok(line_end);
                }
            }
            end = start;
        }
        Ok(self.body.start)
    }

    /// The line that ends at `end`, unless it may be the end of a quoted cell.
    fn last_line(&self, end: u64, context: &Context) -> Result<Option<Line>> {
        let mut reach = 4096;
        let (start, text) = loop {
            let from = end.saturating_sub(reach).max(self.body.start);
            let mut text = self.store.read(from..end)?;
            match memchr::memrchr2(b'\n', b'\r', &text) {
                Some(at) => break (from + at as u64 + 1, text.split_off(at + 1)),
                None if from == self.body.start => break (from, text),
                None if reach > limits::LINE_BYTES as u64 => return Ok(None),
                None => reach *= 4,
            }
        };
        let records = Records::of(&text, self.dialect, 1);
        if text.is_empty()
            || memchr::memchr_iter(b'"', &text).count() % 2 == 1
            || records.len() == 0
        {
            return Ok(None);
        }
        let cells =
            records.cells(0).take(limits::COLUMNS).map(|cell| trim(cell).to_vec()).collect();
        Ok(Some(Line { start, previous_end: self.skip_blanks(start, context)?, cells }))
    }

    /// Cuts lines that hold one piece of text, if their wording or place shows that they are no rows.
    fn cut_footnotes(&mut self, columns: &[Class], context: &Context) -> Result<Vec<Note>> {
        let (mut end, mut footnote) = (self.body.end, None);
        for count in 1..=MOST_LINES {
            let Some(line) = self.last_line(end, context)?.filter(|_| self.shape.width > 1) else {
                break;
            };
            let words = if self.dialect.delimiter == b' ' { line.cells.len() } else { 1 };
            let text = line.cells[..words.min(line.cells.len())].join(&b' ');
            let is_alone = line.cells.iter().skip(words).all(Vec::is_empty);
            let key = match_key(&excerpt(&text));
            let is_worded = FOOTNOTE_STARTS.iter().any(|start| key.starts_with(start));
            let could_be_row = line.cells.len() == self.shape.width
                && !columns.first().is_some_and(|class| class.is_value());
            if !is_alone
                || self.shape.keeps_rows && could_be_row
                || Class::of(&text) != Class::Text
                || words > 1 && !is_worded
                || line.start == self.body.start
            {
                break;
            }
            let gap =
                self.store.read(line.previous_end..line.start.min(line.previous_end + 4096))?;
            let follows_gap = memchr::memchr_iter(b'\n', &gap).count() > 1;
            let is_prose = columns.first().is_some_and(|class| class.is_value())
                && line.cells.len() == 1
                && key.contains(' ');
            end = line.previous_end;
            if is_worded || follows_gap || is_prose {
                (self.body.end, footnote) = (end, Some((count, excerpt(&text))));
            }
        }
        let remark = |(count, text)| {
            note(format!("skipped {} below the table, from {text:?}", counted(count, "line")))
        };
        Ok(footnote.map(remark).into_iter().collect())
    }

    fn cut_totals(&mut self, columns: &[Class], context: &Context) -> Result<Option<Note>> {
        let whole_end = self.body.end;
        let mut rows: Vec<(Label, usize, Line)> = Vec::new();
        while let Some(line) = self.last_line(self.body.end, context)? {
            let Some((label, j)) = label(&line) else { break };
            let is_first_row = line.start == self.body.start;
            if is_first_row || rows.len() == 4 || label == Label::Absent && !rows.is_empty() {
                break;
            }
            self.body.end = line.previous_end;
            rows.push((label, j, line));
        }
        // From the top, so that a row of data just above the totals is kept.
        while let Some((label, j, line)) = rows.pop() {
            let is_among_values =
                label != Label::Absent && columns.get(j).is_some_and(|class| class.is_value());
            if is_among_values || self.adds_up(label, &line, columns, context)? {
                let name = if label == Label::Absent {
                    String::new()
                } else {
                    format!(" ({:?})", excerpt(&line.cells[j]))
                };
                let count = counted(rows.len() + 1, "row");
                if self.shape.keeps_rows && !is_among_values {
                    self.body.end = whole_end;
                    return Ok(Some(note(format!(
                        "kept {count} at the foot{name} that may be totals; `skip_footer={}` leaves that out",
                        rows.len() + 1
                    ))));
                }
                return Ok(Some(note(format!(
                    "left out {count} of totals at the foot{name}; `skip_footer=0` keeps every row"
                ))));
            }
            self.body.end = match rows.last() {
                Some((_, _, below)) => below.previous_end,
                None => whole_end,
            };
        }
        Ok(None)
    }

    /// Whether the numbers in `line` are the sums or the means of the body.
    fn adds_up(
        &self,
        label: Label,
        line: &Line,
        columns: &[Class],
        context: &Context,
    ) -> Result<bool> {
        let cells = line.cells.iter().take(self.shape.width).map(|cell| Cell::of(cell));
        let (places, cells): (Vec<usize>, Vec<Cell>) =
            cells.enumerate().filter(|(_, cell)| cell.value(Convention::NUMBERS).is_some()).unzip();
        let count = |sums: &[Sum], holds: &dyn Fn(f64, f64, usize) -> bool| {
            let under = |cell: &Cell, sum: &Sum, at: usize| {
                cell.value(&Convention::NUMBERS[at..=at])
                    .is_some_and(|value| holds(value, sum.0[at], sum.1))
            };
            cells
                .iter()
                .zip(sums)
                .filter(|(cell, sum)| under(cell, sum, 0) || under(cell, sum, 1))
                .count()
        };
        // A last row that merely lacks its first cell must not cost a large file a pass.
        if label == Label::Absent && !self.is_small() {
            let outweighs = |value: f64, sum: f64, _| value.abs() > sum.abs();
            if 2 * count(&self.sums(&places, Extent::Head, context)?, &outweighs) <= cells.len() {
                return Ok(false);
            }
        }
        let sums = self.sums(&places, Extent::All, context)?;
        let near =
            |a: f64, b: f64, tolerance: f64| b != 0.0 && (a - b).abs() <= tolerance * b.abs();
        Ok(match label {
            Label::Sum => count(&sums, &|value, sum, rows| rows > 1 && near(value, sum, 0.01)) > 0,
            Label::Mean => {
                2 * count(&sums, &|value, sum, rows| {
                    rows > 1 && near(value, sum / rows as f64, 0.01)
                }) > cells.len()
            }
            Label::Absent => {
                let matches = count(&sums, &|value, sum, rows| rows > 2 && near(value, sum, 1e-4));
                2 * matches > cells.len()
                    && (matches > 1 || columns.first() != Some(&Class::Number))
            }
        })
    }

    fn sums(&self, columns: &[usize], extent: Extent, context: &Context) -> Result<Vec<Sum>> {
        let sum_of = |block: &Block, j: usize| {
            let mut sum = Sum::default();
            for cell in block.column(j).into_text().iter().map(Cell::of) {
                for (total, &convention) in sum.0.iter_mut().zip(Convention::NUMBERS) {
                    *total += cell.value(&[convention]).unwrap_or(0.0);
                }
                sum.1 += usize::from(cell.value(Convention::NUMBERS).is_some());
            }
            sum
        };
        let mut sums = vec![Sum::default(); columns.len()];
        self.run(Pass {
            extent,
            columns,
            context,
            work: &|block| columns.iter().map(|&j| sum_of(block, j)).collect::<Vec<_>>(),
            take: &mut |wave| {
                for (_, parts) in wave.blocks {
                    for (sum, Sum([point, comma], count)) in sums.iter_mut().zip(parts) {
                        *sum = Sum([sum.0[0] + point, sum.0[1] + comma], sum.1 + count);
                    }
                }
                Ok(ControlFlow::Continue(()))
            },
        })?;
        Ok(sums)
    }
}

/// How `line` is labelled, and in which column, if it may be a row of totals.
fn label(line: &Line) -> Option<(Label, usize)> {
    let first = line.cells.iter().position(|cell| !cell.is_empty())?;
    let key = match_key(&excerpt(&line.cells[first]));
    let words =
        || key.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(2);
    if words().any(|word| SUM_WORDS.contains(&word)) {
        Some((Label::Sum, first))
    } else if words().any(|word| MEAN_WORDS.contains(&word)) {
        Some((Label::Mean, first))
    } else {
        (first > 0).then_some((Label::Absent, 0))
    }
}
