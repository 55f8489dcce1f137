//! What [`assess`](super::validation::assess) does for a table, for rows that pass by once in batches.
//!
//! The fit has counted the rows, so the sample for the folds is known beforehand. It is the one that a
//! table in memory would give, unless the rows are so wide that fewer must do.

use super::folds::Split;
use super::score::Scorer;
use super::trial::{Trial, draw_places};
use super::validation::{Validation, folds_to_run, record_results, sampling_note};
use crate::base::context::Context;
use crate::base::dataset::Dataset;
use crate::base::error::Result;
use crate::base::excerpt::{ColumnExcerpt, Excerpt, Places};
use crate::estimator::learner::Estimator;
use crate::estimator::model::Model;
use crate::prepare::options::Common;
use crate::prepare::training::Training;

/// About the most encoded numbers in the sample. The folds make a few copies of it.
const SAMPLE_CELLS: usize = 1_600_000;

/// The fewest rows in the sample for each column. With fewer, the folds' errors would be those of a far
/// worse model than the one that is measured.
const ROWS_A_COLUMN: usize = 20;

/// A random sample of the usable rows.
struct Drawn {
    places: Places,
    rows: Excerpt,
}

impl Drawn {
    fn new(model: &Model, most: usize) -> Self {
        let places = Places::new(draw_places(model.rows().used, most, model.seed()));
        Self { places, rows: Excerpt::default() }
    }

    /// Keeps its part of the `usable` rows of `batch`, and says which that is.
    fn absorb(&mut self, batch: &Dataset<'_>, usable: &[usize]) -> Result<Vec<usize>> {
        let places = self.places.among_next(usable.len());
        let rows: Vec<usize> = places.into_iter().map(|place| usable[place]).collect();
        self.rows.push(batch, &rows).map(|()| rows)
    }
}

pub struct Assessor<'a> {
    model: &'a Model,
    validation: &'a Validation<'a>,
    scorer: Scorer<'a>,
    /// The rows to score, if predicting them all would be slow.
    scored: Option<Drawn>,
    sample: Drawn,
    /// The sample's groups or times.
    keys: Option<ColumnExcerpt>,
    by_time: bool,
}

impl<'a> Assessor<'a> {
    pub fn new(model: &'a Model, validation: &'a Validation<'a>) -> Result<Self> {
        validation.check_folds()?;
        let width = model.schema().features.width().max(model.input_width());
        let most = validation.max_rows.min((SAMPLE_CELLS / width).max(ROWS_A_COLUMN * width));
        let scores_all =
            model.predictor().is_cheap_per_row() || model.rows().total() <= validation.max_rows;
        Ok(Self {
            model,
            validation,
            scorer: Scorer::new(model)?,
            scored: (!scores_all).then(|| Drawn::new(model, validation.enough_rows.max(1))),
            sample: Drawn::new(model, most),
            keys: None,
            by_time: false,
        })
    }

    pub fn absorb(
        &mut self,
        batch: &Dataset<'_>,
        split: &Split<'_>,
        context: &Context,
    ) -> Result<()> {
        split.check(batch.features())?;
        let usable = match &mut self.scored {
            None => self.scorer.absorb(batch, context)?,
            Some(scored) => {
                let options = Common::default();
                let usable =
                    Training::new(batch, self.model.schema(), &options, context).usable_rows()?;
                scored.absorb(batch, &usable).map(|_| usable)?
            }
        };
        let rows = self.sample.absorb(batch, &usable)?;
        self.by_time = matches!(split, Split::Time(_));
        if let Split::Groups(column) | Split::Time(column) = split {
            let keys = self.keys.get_or_insert_with(|| ColumnExcerpt::new(column.kind()));
            keys.push(column.cells(), &rows)?;
        }
        Ok(())
    }

    /// Gives `model`, a copy of the one that was shown the rows, its figures and intervals.
    pub fn finish(
        mut self,
        mut model: Model,
        estimator: &dyn Estimator,
        context: &Context,
    ) -> Result<Model> {
        if let Some(scored) = self.scored {
            self.scorer.absorb(&scored.rows.finish()?, context)?;
        }
        let split = match self.keys.map(ColumnExcerpt::finish).transpose()? {
            Some(times) if self.by_time => Split::Time(times),
            Some(groups) => Split::Groups(groups),
            None => Split::Shuffled,
        };
        let validation = Validation { split, ..self.validation.clone() };
        let sample = self.sample.rows.finish()?;
        let rows: Vec<usize> = (0..sample.rows()).collect();
        let trial =
            Trial::of_sample(model.schema(), sample, &rows, &validation, model.seed(), context)?;
        let results = trial.run(estimator, folds_to_run(&model, &trial, &validation), context);
        let note = sampling_note(&trial, model.rows().used).filter(|_| results.is_ok());
        model.record_mut().notes.extend(note);
        record_results(model, self.scorer.finish()?.metrics, &trial, results, &validation, context)
    }
}
