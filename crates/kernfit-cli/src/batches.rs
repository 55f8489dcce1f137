//! Training rows that stay in their files, and are read again for each pass.

use crate::console::Console;
use crate::training::TrainingData;
use kernfit::{BatchVisitor, Context, Dataset, Estimator, Model, Note, Progress, Result, Source};
use kernfit_io::{Habits, Visitor};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

type Scan<'a> = &'a (dyn Fn(Visitor<'_>) -> Result<()> + Sync);

pub struct Batches<'a> {
    roles: &'a TrainingData,
    scan: Scan<'a>,
    /// What the latest batch had to say. A pass ends with all that there is.
    remarks: Mutex<(Vec<Note>, Habits)>,
    progress: Option<Arc<PassProgress>>,
}

/// Shows how far a pass has come, in place of the work on each batch filling the bar anew.
struct PassProgress {
    console: Arc<Console>,
    expected_rows: usize,
    is_in_pass: AtomicBool,
}

impl Progress for PassProgress {
    fn stage(&self, name: &str) {
        self.console.stage(name);
    }

    fn advance(&self, done: usize, total: usize) {
        if !self.is_in_pass.load(Relaxed) {
            self.console.advance(done, total);
        }
    }
}

impl<'a> Batches<'a> {
    pub fn new(roles: &'a TrainingData, scan: Scan<'a>) -> Self {
        Self { roles, scan, remarks: Mutex::default(), progress: None }
    }

    /// The same, with a bar for each pass over about `expected_rows` rows if `console` shows any.
    pub fn shown_on(self, console: &Arc<Console>, expected_rows: usize) -> Self {
        let progress =
            PassProgress { console: console.clone(), expected_rows, is_in_pass: false.into() };
        Self { progress: console.shows_progress().then(|| progress.into()), ..self }
    }

    /// The model, with all that it would know of a table in memory.
    pub fn fit(&self, estimator: &dyn Estimator, context: &Context) -> Result<Model> {
        let context = &self
            .progress
            .iter()
            .fold(context.clone(), |context, bar| context.progress(bar.clone()));
        context.stage("fitting");
        let model = estimator.fit_with(self, context)?;
        let validation = self.roles.validation(self.roles.split_of_no_rows());
        let scan = |visit: BatchVisitor<'_>| self.scan_with_splits(visit);
        let model = kernfit::review(model, estimator, &scan, validation.as_ref(), context)?;
        let (notes, habits) = &*self.remarks.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(habits.attach_to(model.with_notes(notes.clone())))
    }

    fn scan_with_splits(&self, visit: BatchVisitor<'_>) -> Result<()> {
        let mut rows = 0;
        let scanned = (self.scan)(&mut |reading| {
            rows += reading.table.rows();
            if let Some(progress) = &self.progress {
                progress.is_in_pass.store(true, Relaxed);
                progress.console.advance(rows, progress.expected_rows.max(rows));
            }
            visit(&self.roles.dataset(&reading.table)?, &self.roles.split(&reading.table)?)?;
            *self.remarks.lock().unwrap_or_else(PoisonError::into_inner) =
                (reading.notes, reading.habits);
            Ok(())
        });
        self.progress.iter().for_each(|progress| progress.is_in_pass.store(false, Relaxed));
        scanned
    }
}

impl Source for Batches<'_> {
    fn scan(&self, visit: &mut dyn FnMut(&Dataset<'_>) -> Result<()>) -> Result<()> {
        self.scan_with_splits(&mut |batch, _| visit(batch))
    }
}
