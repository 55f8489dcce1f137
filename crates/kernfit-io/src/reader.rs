//! Reading a table, whole or in batches.
//!
//! A large file is planned from a sample and then read once. If the sample leaves anything open, or
//! a later cell is unlike it, the whole file is surveyed and planned again. So a clean file pays for
//! one pass, and an odd cell has the same effect in the last row as in the first.

use crate::file::{File, Sample};
use crate::planned::Planned;
use crate::{Habits, Input, ReadOptions};
use kernfit::{Context, Error, Note, Origin, Progress, Result, Table};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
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

/// An open table, in one file or in several, that can be read any number of times.
pub struct TableReader {
    files: Vec<(File, Option<Sample>)>,
    options: ReadOptions,
    context: Context,
    /// The plans from the samples, if those gave firm ones.
    provisional: Option<Planned>,
    /// The plans from all the rows, once they are needed.
    settled: OnceLock<Planned>,
}

impl std::fmt::Debug for TableReader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TableReader").field("name", &self.name()).finish_non_exhaustive()
    }
}

/// Takes the batches of a table.
pub type Visitor<'a> = &'a mut dyn FnMut(Reading) -> Result<()>;

/// Waves would each fill the progress bar, and so say nothing of the whole.
struct Unreported;

impl Progress for Unreported {
    fn stage(&self, _: &str) {}
    fn advance(&self, _: usize, _: usize) {}
}

impl TableReader {
    /// Opens `input` and finds its columns.
    pub fn open(input: &Input, options: &ReadOptions, context: &Context) -> Result<Self> {
        Self::open_all(std::slice::from_ref(input), options, context)
    }

    /// Opens `inputs` as one table. Their columns are matched by name and hold what they would in one
    /// file, but each file may have a format and conventions of its own.
    pub fn open_all(inputs: &[Input], options: &ReadOptions, context: &Context) -> Result<Self> {
        if inputs.is_empty() {
            return Err(Error::parameter("there is no file to read"));
        }
        let context = context.clone().progress(Arc::new(Unreported));
        let open = |input| File::open(input, inputs.len() == 1, options, &context);
        let files = inputs.iter().map(open).collect::<Result<Vec<_>>>()?;
        for (name, error) in &files[0].0.selection.unknown {
            let lacks = |file: &File| file.selection.unknown.iter().any(|(other, _)| other == name);
            if files.iter().all(|(file, _)| lacks(file)) {
                return Err(error.clone());
            }
        }
        let provisional = Planned::from_samples(&files, options);
        Ok(Self { files, options: options.clone(), context, provisional, settled: OnceLock::new() })
    }

    /// What messages call the table: its file, or "the 3 files".
    pub fn name(&self) -> String {
        match &self.files[..] {
            [(file, _)] => file.name(),
            files => format!("the {} files", kernfit::text::grouped(files.len())),
        }
    }

    /// The names of all the first file's columns, whether or not they were asked for.
    pub fn column_names(&self) -> Result<&[String]> {
        Ok(&self.planned()?.lead().1.column_names)
    }

    /// About how many rows there are, judging by the first few of each file.
    pub fn expected_rows(&self) -> usize {
        self.files.iter().flat_map(|(_, sample)| sample).map(|sample| sample.rows).sum()
    }

    /// About how much memory [`read`](Self::read) would take.
    pub fn expected_bytes(&self) -> f64 {
        8.0 * self.expected_rows() as f64 * self.files[0].0.selection.wanted.len() as f64
    }

    /// Reads all the rows into memory. The rows of several files are numbered straight through.
    pub fn read(&self) -> Result<Reading> {
        // The first rows may mislead, and labels take less; but a survey of what cannot fit is a waste.
        if self.expected_bytes() > 1e9
            && self.expected_bytes() > 2.0 * self.context.memory_budget() as f64
        {
            self.context
                .check_memory(self.expected_bytes(), &format!("reading {}", self.name()))?;
        }
        let origin = Origin { file: Some(self.name().into()), first_row: self.options.first_row };
        let read = |planned: &Planned| {
            planned.read((self.expected_rows(), &origin), &self.options, &self.context)
        };
        match read(self.planned()?)? {
            Some(reading) => Ok(reading),
            None => Ok(read(self.settle()?)?.expect("settled plans hold or fail")),
        }
    }

    /// Shows `visit` the rows in order, in one or more batches with the same columns. If a late row could
    /// change what the early ones mean, all are surveyed first; [`ReadOptions::kinds`] mostly saves that.
    pub fn scan(&self, visit: Visitor<'_>) -> Result<()> {
        if !self.planned()?.is_binding {
            self.settle()?;
        }
        self.scan_unless_overturned(visit).map(drop)
    }

    /// Runs `work`, which may scan the table any number of times and must pass on the scans' errors. Unlike
    /// [`scan`](Self::scan), this surveys nothing beforehand: in the rare case that a late row changes what
    /// the early ones mean, `work` is stopped and begun again.
    pub fn with_scans<T>(
        &self,
        work: impl Fn(&(dyn Fn(Visitor<'_>) -> Result<()> + Sync)) -> Result<T>,
    ) -> Result<T> {
        let is_overturned = AtomicBool::new(false);
        let scan = |visit: Visitor<'_>| {
            if self.scan_unless_overturned(visit)? {
                return Ok(());
            }
            is_overturned.store(true, Relaxed);
            Err(Error::data(format!("{} must be read again from its start", self.name())))
        };
        let outcome = work(&scan);
        if is_overturned.load(Relaxed) { work(&scan) } else { outcome }
    }

    /// False if it stopped because the rows shown so far prove to mean something else.
    fn scan_unless_overturned(&self, visit: Visitor<'_>) -> Result<bool> {
        let (planned, mut shown) = (self.planned()?, 0);
        if planned.scan(&mut shown, &self.options, &self.context, visit)? {
            return Ok(true);
        }
        let settled = self.settle()?;
        if shown > 0 && !planned.is_binding && planned.disagrees_with(settled) {
            return Ok(false);
        }
        settled.scan(&mut shown, &self.options, &self.context, visit)
    }

    fn planned(&self) -> Result<&Planned> {
        self.settled.get().or(self.provisional.as_ref()).map_or_else(|| self.settle(), Ok)
    }

    fn settle(&self) -> Result<&Planned> {
        if let Some(settled) = self.settled.get() {
            return Ok(settled);
        }
        let settled = Planned::settled(&self.files, &self.options, &self.context)?;
        Ok(self.settled.get_or_init(|| settled))
    }
}
