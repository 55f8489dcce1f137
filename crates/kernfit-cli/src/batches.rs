//! Training rows that stay in their files, and are read again for each pass.

use crate::training::TrainingData;
use kernfit::{BatchVisitor, Context, Dataset, Estimator, Model, Note, Result, Source, Split};
use kernfit_io::{Habits, Visitor};
use std::sync::{Mutex, PoisonError};

type Scan<'a> = &'a (dyn Fn(Visitor<'_>) -> Result<()> + Sync);

pub struct Batches<'a> {
    roles: &'a TrainingData,
    scan: Scan<'a>,
    /// What the latest batch had to say. A pass ends with all that there is.
    remarks: Mutex<(Vec<Note>, Habits)>,
}

impl<'a> Batches<'a> {
    pub fn new(roles: &'a TrainingData, scan: Scan<'a>) -> Self {
        Self { roles, scan, remarks: Mutex::default() }
    }

    /// The model, with all that it would know of a table in memory.
    pub fn fit(&self, estimator: &dyn Estimator, context: &Context) -> Result<Model> {
        context.stage("fitting");
        let model = estimator.fit_with(self, context)?;
        let validation = self.roles.validation(Split::Shuffled);
        let scan = |visit: BatchVisitor<'_>| self.scan_with_splits(visit);
        let model = kernfit::review(model, estimator, &scan, validation.as_ref(), context)?;
        let (notes, habits) = &*self.remarks.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(habits.attach_to(model.with_notes(notes.clone())))
    }

    fn scan_with_splits(&self, visit: BatchVisitor<'_>) -> Result<()> {
        (self.scan)(&mut |reading| {
            visit(&self.roles.dataset(&reading.table)?, &self.roles.split(&reading.table)?)?;
            *self.remarks.lock().unwrap_or_else(PoisonError::into_inner) =
                (reading.notes, reading.habits);
            Ok(())
        })
    }
}

impl Source for Batches<'_> {
    fn scan(&self, visit: &mut dyn FnMut(&Dataset<'_>) -> Result<()>) -> Result<()> {
        self.scan_with_splits(&mut |batch, _| visit(batch))
    }
}
