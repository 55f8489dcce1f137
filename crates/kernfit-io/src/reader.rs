//! Reading a table, whole or in batches.
//!
//! A large file is planned from a sample and then read once. If the sample leaves anything open, or
//! a later cell is unlike it, the whole file is surveyed and planned again. So a clean file pays for
//! one pass, and an odd cell has the same effect in the last row as in the first.

use crate::bytes::{self, Search, Store};
use crate::cells::Cell;
use crate::columns::{Converted, Gathered, Plan, Selection, survey};
use crate::formats::{Extent, Pass, Sheet};
use crate::{Habits, Input, ReadOptions};
use kernfit::{Categories, Context, Error, ErrorKind, Note, Origin, Progress, Result, Table};
use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

/// Rows of a table, and what there is to say about how they were read.
#[derive(Debug, Clone)]
pub struct Reading {
    /// The columns that were asked for.
    pub table: Table<'static>,
    /// The untouched text of the columns in [`ReadOptions::verbatim`].
    pub verbatim: Table<'static>,
    /// Every decision that is not obvious. Of several batches, only the last has notes.
    pub notes: Vec<Note>,
    /// How the file was written, for a model to remember.
    pub habits: Habits,
}

/// Reads a whole table into memory.
pub fn read_table(input: &Input, options: &ReadOptions, context: &Context) -> Result<Reading> {
    TableReader::open(input, options, context)?.read()
}

/// A table of one row, from the name and the text of each cell.
pub fn read_pairs<N: AsRef<str>, T: AsRef<str>>(
    pairs: &[(N, T)],
    options: &ReadOptions,
) -> Result<Reading> {
    let names = pairs.iter().map(|pair| pair.0.as_ref().trim().to_owned()).collect();
    read_cells(names, 1, |_, j| pairs[j].1.as_ref(), options, &Context::new())
}

/// Reads named columns of text, such as a data frame's, as a file's cells would be read. A column
/// with no number or date in it is left out, unless [`ReadOptions::kinds`] names it.
pub fn read_text_columns(
    columns: &[(String, &Categories)],
    options: &ReadOptions,
    context: &Context,
) -> Result<Reading> {
    let may_hold_values = |(name, text): &&(String, &Categories)| {
        options.kinds.iter().any(|(stated, _)| stated == name)
            || text
                .levels()
                .iter()
                .any(|label| matches!(Cell::of(label.as_bytes()), Cell::Value(_)))
    };
    let columns: Vec<_> = columns.iter().filter(may_hold_values).collect();
    let names = columns.iter().map(|column| column.0.clone()).collect();
    let rows = columns.first().map_or(0, |column| column.1.codes().len());
    read_cells(names, rows, |row, j| columns[j].1.label(row).unwrap_or(""), options, context)
}

fn read_cells<'a>(
    names: Vec<String>,
    rows: usize,
    cell: impl Fn(usize, usize) -> &'a str,
    options: &ReadOptions,
    context: &Context,
) -> Result<Reading> {
    // A file's repeated names are numbered, but these are refused.
    Table::from_columns(names.iter().map(|name| (name.clone(), Vec::<f64>::new().into())))?;
    let origin = Origin { file: None, first_row: options.first_row };
    let sheet = Sheet::of_cells(names, rows, cell, origin);
    let planned = Planned::from_survey(Arc::new(sheet), options, context)?;
    planned.read(context)?.ok_or_else(|| planned.sheet.changed())
}

/// An open table that can be read any number of times.
pub struct TableReader {
    raw: Store,
    options: ReadOptions,
    context: Context,
    first: Planned,
    /// The plan from the whole file, once the first has proved too narrow.
    settled: OnceLock<Planned>,
}

impl std::fmt::Debug for TableReader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TableReader").field("file", &self.raw.name).finish_non_exhaustive()
    }
}

/// Waves would each fill the progress bar, and so say nothing of the whole.
struct Unreported;

impl Progress for Unreported {
    fn stage(&self, _: &str) {}
    fn advance(&self, _: usize, _: usize) {}
}

impl TableReader {
    /// Opens `input` and finds its columns.
    pub fn open(input: &Input, options: &ReadOptions, context: &Context) -> Result<Self> {
        let context = context.clone().progress(Arc::new(Unreported));
        let mut raw = Store::open(input, &context)?;
        if raw.read(0..2)? == b"\x1f\x8b" {
            raw = bytes::gunzip(&raw, &context)?;
        }
        let sheet = Arc::new(Sheet::open(&raw, options, Search::Start, &context)?);
        let first = match Planned::from_sample(&sheet, options, &context)? {
            Some(planned) => planned,
            None => Planned::settled(&raw, sheet, options, &context)?,
        };
        Ok(Self { raw, options: options.clone(), context, first, settled: OnceLock::new() })
    }

    /// The names of all the table's columns, whether or not they were asked for.
    pub fn column_names(&self) -> &[String] {
        &self.first.plan.column_names
    }

    /// Reads all the rows into memory.
    pub fn read(&self) -> Result<Reading> {
        match self.settled.get().unwrap_or(&self.first).read(&self.context)? {
            Some(reading) => Ok(reading),
            None => self.settle()?.read(&self.context)?.ok_or_else(|| self.first.sheet.changed()),
        }
    }

    /// Shows `visit` the rows in order, in one or more batches with the same kinds of column.
    pub fn scan(&self, visit: &mut dyn FnMut(Reading) -> Result<()>) -> Result<()> {
        let (planned, mut shown) = (self.settled.get().unwrap_or(&self.first), 0);
        if planned.scan(&mut shown, &self.context, visit)? {
            return Ok(());
        }
        let settled = self.settle()?;
        if let Some(j) = planned.plan.disagreement(&settled.plan).filter(|_| shown > 0) {
            let (name, file) = (&settled.selection.names[j], &self.raw.name);
            return Err(Error::data(format!(
                "column {name:?} is written one way early in {file}, and another way later"
            ))
            .with_help(format!(
                "say how to read it, with `categorical={name:?}`, `decimal` or `date_order`"
            )));
        }
        settled
            .scan(&mut shown, &self.context, visit)?
            .then_some(())
            .ok_or_else(|| settled.sheet.changed())
    }

    fn settle(&self) -> Result<&Planned> {
        if let Some(settled) = self.settled.get() {
            return Ok(settled);
        }
        let settled =
            Planned::settled(&self.raw, self.first.sheet.clone(), &self.options, &self.context)?;
        Ok(self.settled.get_or_init(|| settled))
    }
}

/// A table and the plan for reading it.
struct Planned {
    sheet: Arc<Sheet>,
    selection: Selection,
    plan: Plan,
}

/// Converted blocks, their number of rows, and the share of the table that has been read.
type Receiver<'a> = &'a mut dyn FnMut(Vec<Converted>, usize, f64) -> Result<()>;

impl Planned {
    /// A provisional plan, if a sample gives a firm one.
    fn from_sample(
        sheet: &Arc<Sheet>,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Option<Self>> {
        if sheet.is_small() {
            return Ok(None);
        }
        let selection = Selection::new(sheet, options)?;
        let firm_plan = |tallies: &[_]| {
            Plan::new(tallies, sheet, &selection, options)
                .ok()
                .filter(|plan| plan.is_firm(&selection))
        };
        let sampled = || {
            let mut tallies = survey(sheet, &selection.na, Extent::Head, context).ok()?;
            let head = firm_plan(&tallies)?;
            // Stripes may be cut inside quotes, so they can veto a plan but not make one.
            let stripes = survey(sheet, &selection.na, Extent::Stripes, context).ok()?;
            tallies.iter_mut().zip(&stripes).for_each(|(tally, more)| tally.merge(more));
            firm_plan(&tallies).filter(|plan| head.disagreement(plan).is_none())
        };
        let plan = sampled().map(|plan| Plan { is_provisional: true, ..plan });
        Ok(plan.map(|plan| Self { sheet: sheet.clone(), selection, plan }))
    }

    /// The plan from all of `raw`, whose start gave `sheet`.
    fn settled(
        raw: &Store,
        mut sheet: Arc<Sheet>,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Self> {
        if sheet.assumes_utf8 {
            sheet = Arc::new(Sheet::open(raw, options, Search::WholeFile, context)?);
        }
        Self::from_survey(sheet, options, context)
    }

    fn from_survey(sheet: Arc<Sheet>, options: &ReadOptions, context: &Context) -> Result<Self> {
        let selection = Selection::new(&sheet, options)?;
        let tallies = survey(&sheet, &selection.na, Extent::All, context)?;
        match Plan::new(&tallies, &sheet, &selection, options) {
            Ok(plan) => Ok(Self { sheet, selection, plan }),
            Err(complaint) => Err(complaint.into_error(&sheet, &selection, context)),
        }
    }

    /// All the rows, or `None` if the plan does not hold.
    fn read(&self, context: &Context) -> Result<Option<Reading>> {
        let mut gathered = Gathered::new(&self.plan, &self.selection);
        let work = format!("reading {}", self.sheet.origin.describe());
        let notes = self.convert(context, &mut |blocks, rows, share| {
            let expected = ((gathered.rows + rows) as f64 / share) as usize;
            context.check_memory(gathered.bytes_at(expected, &self.plan), &work)?;
            // Room to spare at first saves moving the columns later, and costs nothing untouched.
            let capacity = if gathered.rows == 0 && share < 1.0 {
                expected + expected / 16
            } else {
                gathered.rows + rows
            };
            gathered.push(blocks, rows, capacity, context)
        })?;
        notes.map(|notes| self.reading(gathered, 0, 0, notes)).transpose()
    }

    /// Shows `visit` the rows after the first `shown`, counting them; false if the plan does not hold.
    fn scan(
        &self,
        shown: &mut usize,
        context: &Context,
        visit: &mut dyn FnMut(Reading) -> Result<()>,
    ) -> Result<bool> {
        let fresh = || Gathered::new(&self.plan, &self.selection);
        let (mut gathered, mut passed) = (fresh(), 0);
        let notes = self.convert(context, &mut |blocks, rows, share| {
            gathered.push(blocks, rows, rows, context)?;
            // The last batch waits for the notes.
            if share < 1.0 {
                let (batch, start) = (std::mem::replace(&mut gathered, fresh()), passed);
                passed += rows;
                if passed > *shown {
                    visit(self.reading(batch, start, *shown - start, Vec::new())?)?;
                    *shown = passed;
                }
            }
            Ok(())
        })?;
        let Some(notes) = notes else { return Ok(false) };
        let skipped = (*shown - passed).min(gathered.rows);
        visit(self.reading(gathered, passed, skipped, notes)?).map(|()| true)
    }

    /// Hands every wave to `receive`, and gives the notes; or stops where the plan does not hold.
    fn convert(&self, context: &Context, receive: Receiver) -> Result<Option<Vec<Note>>> {
        let Self { sheet, selection, plan } = self;
        let mut columns: Vec<usize> = plan
            .rules
            .iter()
            .map(|rule| rule.column)
            .chain(selection.verbatim.iter().copied())
            .collect();
        columns.sort_unstable();
        columns.dedup();
        if !sheet.is_small() {
            keep_freed_memory();
        }
        let (mut holds, mut received) = (true, Ok(()));
        let row_notes = sheet.run(Pass {
            extent: Extent::All,
            columns: &columns,
            context,
            work: &|block| plan.convert(block, selection),
            take: &mut |wave| {
                let rows = wave.blocks.iter().map(|block| block.0).sum();
                match wave.blocks.into_iter().map(|block| block.1).collect() {
                    Some(blocks) => received = receive(blocks, rows, wave.share),
                    None => holds = false,
                }
                Ok(if holds && received.is_ok() {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                })
            },
        });
        received?;
        match row_notes {
            // The fault may lie in the encoding that the first rows suggested.
            Err(error) if error.kind() == ErrorKind::Data && plan.is_provisional => Ok(None),
            row_notes => {
                let notes = [
                    sheet.notes.clone(),
                    selection.notes.clone(),
                    row_notes?,
                    plan.notes(selection),
                ];
                Ok(holds.then(|| notes.concat()))
            }
        }
    }

    /// The rows of `gathered`, which begin at row `start` of the table, less the first `skipped`.
    fn reading(
        &self,
        gathered: Gathered,
        start: usize,
        skipped: usize,
        notes: Vec<Note>,
    ) -> Result<Reading> {
        let first_row = self.sheet.origin.first_row + start + skipped;
        let origin = Origin { first_row, ..self.sheet.origin.clone() };
        let [table, verbatim] =
            gathered.into_tables(&self.plan, &self.selection, &origin, skipped)?;
        Ok(Reading { table, verbatim, notes, habits: self.plan.habits.clone() })
    }
}

/// glibc returns each wave's buffers to the system, and faulting them in again takes a third of a
/// pass. It stops once a block larger than they are has been freed: see `M_MMAP_THRESHOLD` in
/// mallopt(3). The block is never touched, so it costs no memory.
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(24 << 20)));
}
