//! What [`assess`](super::validation::assess) does for a table, for rows that pass by once in batches.
//!
//! The fit has counted the rows, so the sample for the folds is known beforehand. It is the one that a
//! table in memory would give, unless the rows are so wide that fewer must do. Too few to fit on
//! can still be left out one by one from a least-squares fit of all the rows.

use super::folds::Split;
use super::score::Scorer;
use super::trial::{Trial, draw_places};
use super::validation::{Validation, folds_to_run, record_results, sampling_note};
use crate::base::context::Context;
use crate::base::dataset::Dataset;
use crate::base::error::Result;
use crate::base::excerpt::{ColumnExcerpt, Excerpt, Places};
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::{Note, NoteKind};
use crate::base::text::grouped;
use crate::estimator::held_out::HeldOut;
use crate::estimator::learner::Estimator;
use crate::estimator::linear::fitted::LinearFit;
use crate::estimator::linear::inference::Covariance;
use crate::estimator::model::Model;
use crate::prepare::options::Common;
use crate::prepare::training::{Block, Training};
use crate::solvers::least_squares::SATURATED;

/// About the most encoded numbers in the sample. The folds make a few copies of it.
const SAMPLE_CELLS: usize = 1_600_000;

const FEWEST_ROWS: usize = 1000;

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
    leaves_one_out: bool,
}

impl<'a> Assessor<'a> {
    pub fn new(model: &'a Model, validation: &'a Validation<'a>) -> Result<Self> {
        validation.check_folds()?;
        let width = model.schema().features.width().max(model.input_width());
        let (fitting, needed) = ((SAMPLE_CELLS / width).max(FEWEST_ROWS), ROWS_A_COLUMN * width);
        let leaves_one_out = fitting < (5 * needed).min(validation.max_rows).min(model.rows().used)
            && matches!(validation.split, Split::Shuffled)
            && least_squares(model).is_some();
        let most =
            validation.max_rows.min(if leaves_one_out { fitting } else { fitting.max(needed) });
        let scores_all =
            model.predictor().is_cheap_per_row() || model.rows().total() <= validation.max_rows;
        Ok(Self {
            model,
            validation,
            scorer: Scorer::new(model)?,
            scored: (!scores_all).then(|| Drawn::new(model, validation.enough_rows.max(1))),
            sample: Drawn::new(model, most),
            keys: None,
            leaves_one_out,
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
        if let Split::Groups(column) | Split::Time(column) = split {
            let keys = self.keys.get_or_insert_with(|| ColumnExcerpt::new(column.kind()));
            keys.push(column.cells(), &rows)?;
        }
        Ok(())
    }

    /// Gives `model`, a copy of the one that was shown the rows, its figures and intervals. A
    /// share `copied` of the rows repeat earlier ones.
    pub fn finish(
        mut self,
        mut model: Model,
        estimator: &dyn Estimator,
        copied: f64,
        context: &Context,
    ) -> Result<Model> {
        if let Some(scored) = self.scored {
            self.scorer.absorb(&scored.rows.finish()?, context)?;
        }
        let split = match self.keys.map(ColumnExcerpt::finish).transpose()? {
            Some(times) if matches!(self.validation.split, Split::Time(_)) => Split::Time(times),
            Some(groups) => Split::Groups(groups),
            None => Split::Shuffled,
        };
        let validation = Validation { split, ..self.validation.clone() };
        let sample = self.sample.rows.finish()?;
        let rows: Vec<usize> = (0..sample.rows()).collect();
        let trial =
            Trial::of_sample(model.schema(), sample, &rows, &validation, model.seed(), context)?;
        let metrics = self.scorer.finish()?.metrics;
        if let Some(fit) = least_squares(self.model).filter(|_| self.leaves_one_out) {
            let predictions = left_out(fit, trial.block(), 1.0 / (1.0 - copied), context);
            let (count, folds) = (grouped(rows.len()), rows.len());
            let results = trial.adopt(&HeldOut { rows, predictions, folds });
            let message = format!(
                "the error was measured by leaving out, one at a time, a sample of {count} rows"
            );
            model.record_mut().notes.push(Note::new(NoteKind::Approximation, message));
            let mut model = record_results(model, metrics, &trial, results, &validation, context)?;
            model.record_mut().metrics.set("cv_folds", folds);
            return Ok(model);
        }
        let results = trial.run(estimator, folds_to_run(&model, &trial, &validation), context);
        let note = sampling_note(&trial, model.rows().used).filter(|_| results.is_ok());
        model.record_mut().notes.extend(note);
        record_results(model, metrics, &trial, results, &validation, context)
    }
}

/// The fit, if it is plain least squares with nothing tuned, and has rows to spare.
fn least_squares(model: &Model) -> Option<&LinearFit> {
    let fit = model.fitted::<LinearFit>().filter(|_| model.tuning_curve().is_none())?;
    let has_spare_rows = model.rows().used > 2 * fit.inference.whitening.cols();
    (has_spare_rows && !matches!(fit.inference.covariance, Covariance::Unknown)).then_some(fit)
}

/// What `fit` would predict for each of its training `rows` had it lacked that row, of which the table is
/// taken to have `copies`.
fn left_out(fit: &LinearFit, rows: Block<'_>, copies: f64, context: &Context) -> Matrix {
    let level = context.simd_level();
    let mut predictions = fit.form.predict(level, rows.x);
    let squares = fit.form.by_panels(level, rows.x, 1, |panel| {
        MatrixView::from_column(&panel.mapped(&fit.inference.whitening).row_squares()).to_matrix()
    });
    for i in 0..rows.rows() {
        let spare = 1.0 - copies * rows.weight(i) * squares[(i, 0)];
        for (output, prediction) in predictions.row_mut(i).iter_mut().enumerate() {
            // A row that alone settles a coefficient shows nothing: the pooled deviation stands in.
            let pooled = || (fit.inference.goodness.variance(output) / rows.weight(i)).sqrt();
            let truth = rows.y.get(i, output);
            *prediction =
                truth - if spare > SATURATED { (truth - *prediction) / spare } else { pooled() };
        }
    }
    predictions
}
