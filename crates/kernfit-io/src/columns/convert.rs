//! Turning cells into columns by a plan.

use super::plan::Rule;
use super::selection::Na;
use super::tally::each_cell;
use super::{Plan, Selection};
use crate::cells::{Cell, Convention, MissingWords, lanes, plain, trim};
use crate::formats::{Block, Cells, Texts};
use fearless_simd::Level;
use indexmap::IndexSet;
use kernfit::{Categories, Column, ColumnKind, Context, Origin, Result, Table};
use rustc_hash::FxBuildHasher;
use std::ops::Range;

/// One block's columns: first those of the plan, then the verbatim ones.
pub struct Converted {
    /// The columns of numbers and dates, one after another.
    values: Vec<f64>,
    parts: Vec<Part>,
}

enum Part {
    Values(Range<usize>),
    /// Each row's place in a list of labels, of which `None` is missing.
    Labels(Vec<u32>, Vec<Option<String>>),
}

impl Plan {
    /// `None` if a cell is not what the plan expects.
    pub fn convert(&self, block: &Block, selection: &Selection) -> Option<Converted> {
        let count = self.rules.iter().filter(|rule| rule.convention.is_some()).count();
        let (mut values, mut filled) = (vec![0.0; count * block.rows()], 0);
        let planned = self.rules.iter().map(|rule| {
            let cells = block.column(rule.column);
            match rule.convention {
                Some(convention) => {
                    let reader = ValueReader {
                        rule,
                        convention,
                        na: &selection.na,
                        is_provisional: self.is_provisional,
                    };
                    let own = filled..filled + block.rows();
                    filled = own.end;
                    reader.fill(&mut values[own.clone()], cells).map(|()| Part::Values(own))
                }
                None => {
                    labels(&cells.into_text(), |cell| self.label(trim(cell), rule, &selection.na))
                }
            }
        });
        let verbatim = selection.verbatim.iter().map(|&j| {
            let untouched = |cell: &[u8]| {
                let cell = cell.strip_prefix(&[crate::cells::STORED_NUMBER]).unwrap_or(cell);
                Some((!cell.is_empty()).then(|| String::from_utf8_lossy(cell).into_owned()))
            };
            labels(&block.column(j).into_text(), untouched)
        });
        let parts = planned.chain(verbatim).collect::<Option<_>>()?;
        Some(Converted { values, parts })
    }

    /// The label in `cell`, which may be missing; `None` if only the whole file can tell.
    fn label(&self, cell: &[u8], rule: &Rule, na: &Na) -> Option<Option<String>> {
        let word = MissingWords::of(cell).unwrap_or_default().written_by_programs();
        match self.missing_labels.filter(|_| word != MissingWords::default()) {
            _ if cell.is_empty() || na.has(cell) => Some(None),
            // A word that the sample lacked would go without its note.
            Some(used) if used.contains(word) && rule.tally.missing_words.contains(word) => {
                Some(None)
            }
            Some(_) if self.is_provisional => None,
            _ => Some(Some(String::from_utf8_lossy(cell).into_owned())),
        }
    }
}

/// Asks `label` once about each distinct cell.
fn labels(texts: &Texts, label: impl Fn(&[u8]) -> Option<Option<String>>) -> Option<Part> {
    let mut distinct: IndexSet<&[u8], FxBuildHasher> = IndexSet::default();
    let codes = texts.iter().map(|cell| distinct.insert_full(cell).0 as u32).collect();
    Some(Part::Labels(codes, distinct.into_iter().map(label).collect::<Option<_>>()?))
}

struct ValueReader<'a> {
    rule: &'a Rule,
    convention: Convention,
    na: &'a Na,
    is_provisional: bool,
}

impl ValueReader<'_> {
    fn fill(&self, values: &mut [f64], cells: Cells) -> Option<()> {
        let is_number = Convention::NUMBERS.contains(&self.convention);
        let na = &self.na.numbers
            [usize::from(self.convention == Convention::Comma && matches!(cells, Cells::Text(_)))];
        match cells {
            Cells::Text(texts) if is_number && self.rule.tally.units.are_optional() => {
                self.plain_numbers(values, &texts)?;
            }
            Cells::Text(texts) => {
                for (value, cell) in values.iter_mut().zip(texts.iter()) {
                    *value = self.read(cell)?;
                }
            }
            Cells::Numbers(stored) if is_number => values.copy_from_slice(&stored),
            Cells::Dates(days) if self.convention.is_date() => values.copy_from_slice(&days),
            stored => {
                let mut read = Vec::new();
                each_cell(&stored, self.na, |cell, _| read.push(self.value(cell)));
                for (value, read) in values.iter_mut().zip(read) {
                    *value = read?;
                }
            }
        }
        if is_number && !na.is_empty() {
            values
                .iter_mut()
                .filter(|value| na.contains(value))
                .for_each(|value| *value = f64::NAN);
        }
        if let Some([times, over]) = self.rule.rescale {
            values.iter_mut().for_each(|value| *value = *value * times / over);
        }
        Some(())
    }

    /// Numbers of which most are expected to be as programs write them.
    fn plain_numbers(&self, values: &mut [f64], texts: &Texts) -> Option<()> {
        let seen = &self.rule.tally;
        let were_whole = seen.doubtful == 0
            && seen.accepted(Convention::Point) == seen.accepted(Convention::Comma);
        let mark = match self.convention {
            // No text holds this byte, so that every fraction goes the slow way, and is judged.
            _ if self.awaits_evidence() || self.is_provisional && were_whole => 0xff,
            Convention::Comma => b',',
            _ => b'.',
        };
        let text = texts.text();
        lanes::parse_column(Level::new(), text, texts.spans(), mark, values);
        if values.iter().fold(false, |any, value| any | value.is_nan()) {
            for (value, (start, end)) in values.iter_mut().zip(texts.spans()) {
                if value.is_nan() && start < end {
                    let quickly = plain::parse_quickly(text, start, end, mark);
                    *value = quickly.or_else(|| self.read_rarer(&text[start..end], mark))?;
                }
            }
        }
        Some(())
    }

    #[cold]
    fn read_rarer(&self, cell: &[u8], mark: u8) -> Option<f64> {
        let plain = if mark == b'.' { plain::parse_with_point(cell) } else { None };
        plain.or_else(|| self.read(cell))
    }

    fn read(&self, cell: &[u8]) -> Option<f64> {
        if self.na.has_text(cell) {
            return Some(f64::NAN);
        }
        self.value(&Cell::of(cell)).or_else(|| self.na.has(cell).then_some(f64::NAN))
    }

    fn awaits_evidence(&self) -> bool {
        self.is_provisional && self.rule.awaits_evidence()
    }

    /// The cell's value, unless it breaks the rule or shows something that the rule's sample did not.
    fn value(&self, cell: &Cell) -> Option<f64> {
        let seen = &self.rule.tally;
        match cell {
            Cell::Empty => Some(f64::NAN),
            Cell::Missing(word) => {
                seen.missing_words.contains(word.unfamiliar()).then_some(f64::NAN)
            }
            Cell::Text => None,
            Cell::Value(readings) => {
                let is_usual = seen.marks.contains(readings.marks)
                    && seen.units.union(readings.unit) == seen.units
                    && (seen.units.are_optional() || !readings.is_bare())
                    && !(self.awaits_evidence() && readings.depends_on_convention());
                readings.under(self.convention).filter(|_| is_usual)
            }
        }
    }
}

/// The columns of consecutive blocks, joined.
pub struct Gathered {
    columns: Vec<Joined>,
    pub rows: usize,
}

#[derive(Default)]
struct Joined {
    values: Vec<f64>,
    codes: Vec<u32>,
    levels: IndexSet<String, FxBuildHasher>,
    level_bytes: usize,
}

impl Joined {
    /// Adds `part` of a block with these `values`, in a column that is expected to reach `capacity` rows.
    fn push(&mut self, part: Part, values: &[f64], capacity: usize) {
        match part {
            Part::Values(own) => {
                let _ = self.values.try_reserve(capacity.saturating_sub(self.values.len()));
                self.values.extend_from_slice(&values[own]);
            }
            Part::Labels(codes, labels) => {
                let mut code_of = |label: String| {
                    let bytes = label.len() + 64;
                    let (code, is_new) = self.levels.insert_full(label);
                    self.level_bytes += if is_new { bytes } else { 0 };
                    code as u32
                };
                let joined: Vec<u32> = labels
                    .into_iter()
                    .map(|label| label.map_or(Categories::MISSING, &mut code_of))
                    .collect();
                let _ = self.codes.try_reserve(capacity.saturating_sub(self.codes.len()));
                self.codes.extend(codes.into_iter().map(|code| joined[code as usize]));
            }
        }
    }

    fn into_column(mut self, kind: ColumnKind, skipped: usize) -> Result<Column<'static>> {
        if kind == ColumnKind::Category {
            self.codes.drain(..skipped);
            return Ok(Categories::new(self.codes, self.levels.into_iter().collect())?.into());
        }
        self.values.drain(..skipped);
        Ok(if kind == ColumnKind::Date {
            Column::Dates(self.values.into())
        } else {
            self.values.into()
        })
    }
}

impl Gathered {
    pub fn new(plan: &Plan, selection: &Selection) -> Self {
        let count = plan.rules.len() + selection.verbatim.len();
        Self { columns: std::iter::repeat_with(Joined::default).take(count).collect(), rows: 0 }
    }

    /// About how much memory the columns would take at `rows` rows, with the labels seen so far.
    pub fn bytes_at(&self, rows: usize, plan: &Plan) -> f64 {
        let values = plan.rules.iter().filter(|rule| rule.convention.is_some()).count();
        let labels: usize = self.columns.iter().map(|column| column.level_bytes).sum();
        rows as f64 * 4.0 * (values + self.columns.len()) as f64 + labels as f64
    }

    /// Adds blocks of `rows` rows in all, to columns that are expected to reach `capacity` rows.
    pub fn push(
        &mut self,
        mut blocks: Vec<Converted>,
        rows: usize,
        capacity: usize,
        context: &Context,
    ) -> Result<()> {
        let is_small = blocks.len() == 1 && rows < 10_000;
        let mut tasks: Vec<_> = self
            .columns
            .iter_mut()
            .map(|column| (column, Vec::with_capacity(blocks.len())))
            .collect();
        for block in &mut blocks {
            tasks.iter_mut().zip(block.parts.drain(..)).for_each(|(task, part)| task.1.push(part));
        }
        let join = |(column, parts): (&mut Joined, Vec<Part>)| {
            for (part, block) in parts.into_iter().zip(&blocks) {
                column.push(part, &block.values, capacity);
            }
            Ok(())
        };
        self.rows += rows;
        if is_small {
            tasks.into_iter().try_for_each(join)
        } else {
            context.map_items(tasks, join).map(drop)
        }
    }

    /// The planned columns and the verbatim ones, without the first `skipped` rows.
    pub fn into_tables(
        self,
        plan: &Plan,
        selection: &Selection,
        origin: &Origin,
        skipped: usize,
    ) -> Result<[Table<'static>; 2]> {
        let mut columns = self.columns.into_iter();
        let mut table = |places: Vec<(usize, ColumnKind)>| {
            let named = places.into_iter().zip(&mut columns).map(|((j, kind), column)| {
                Ok((selection.names[j].clone(), column.into_column(kind, skipped)?))
            });
            Table::from_columns(named.collect::<Result<Vec<_>>>()?)
                .map(|table| table.with_origin(origin.clone()))
        };
        Ok([
            table(plan.rules.iter().map(|rule| (rule.column, rule.kind())).collect())?,
            table(selection.verbatim.iter().map(|&j| (j, ColumnKind::Category)).collect())?,
        ])
    }
}
