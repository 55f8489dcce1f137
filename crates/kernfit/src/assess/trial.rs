//! Rows divided into folds, and what becomes of a model that must predict each fold from the others.

use super::calibrate::calibrate;
use super::folds::{Fold, Split};
use super::score::{Errors, Outcome, outcomes, standard_error};
use super::spread::Residuals;
use super::validation::Validation;
use crate::base::context::Context;
use crate::base::dataset::Dataset;
use crate::base::error::{Error, Result};
use crate::base::matrix::{Matrix, MatrixView};
use crate::estimator::calibration::Calibration;
use crate::estimator::declaration::{Capability, Task};
use crate::estimator::held_out::HeldOut;
use crate::estimator::learner::Estimator;
use crate::estimator::metrics::Metrics;
use crate::estimator::model::Model;
use crate::estimator::parameter::Parameters;
use crate::numeric::median::weighted_median;
use crate::numeric::moments::Moments;
use crate::prepare::options::Common;
use crate::prepare::schema::Schema;
use crate::prepare::training::{Block, Training};
use rustc_hash::FxHashMap;
use std::cmp::Ordering;

/// The sizes of sample whose folds of a least-squares model run side by side, each with its own copy.
const LIGHT_CELLS: std::ops::RangeInclusive<usize> = 20_000..=2_000_000;

/// Usable rows, at most as many as are allowed, divided into folds.
pub(crate) struct Trial {
    pub sample: Dataset<'static>,
    /// The sample, encoded.
    x: Matrix,
    y: Matrix,
    weights: Option<Vec<f64>>,
    /// In the order in which they are worth running.
    folds: Vec<Fold>,
    /// Whether the rows of a fold are as unlike each other as any.
    independent: bool,
    task: Task,
}

/// How one estimator fared.
pub(crate) struct Results {
    /// Whether the fit itself made the predictions, holding rows out one by one.
    adopted: bool,
    /// For each fold that was run, the outcomes for each target. Rows are numbered as in the sample.
    folds: Vec<Vec<Vec<Outcome>>>,
    /// The settings that the first fold was fitted with.
    pub parameters: Parameters,
}

impl Trial {
    /// `schema` tells which rows of `data` are usable, and which are copies.
    pub fn new(
        schema: &Schema,
        data: &Dataset<'_>,
        validation: &Validation<'_>,
        seed: u64,
        context: &Context,
    ) -> Result<Self> {
        let chosen = sample_rows(schema, data, validation.max_rows, seed, context)?;
        Self::of_rows(schema, data, &chosen, validation, seed, context)
    }

    /// Like [`new`](Self::new), on the usable rows `chosen`.
    pub fn of_rows(
        schema: &Schema,
        data: &Dataset<'_>,
        chosen: &[usize],
        validation: &Validation<'_>,
        seed: u64,
        context: &Context,
    ) -> Result<Self> {
        Self::of_sample(schema, data.select_rows(chosen), chosen, validation, seed, context)
    }

    /// Of all the rows of `sample`, which are usable. They are the rows `chosen` of the split's column.
    pub fn of_sample(
        schema: &Schema,
        sample: Dataset<'static>,
        chosen: &[usize],
        validation: &Validation<'_>,
        seed: u64,
        context: &Context,
    ) -> Result<Self> {
        let options = Common::default();
        let rows = Training::new(&sample, schema, &options, context).rows()?;
        let block = rows.block();
        let mut folds = validation.split.folds(block, chosen, validation.folds, seed);
        if matches!(validation.split, Split::Time(_)) {
            // The latest have the most to learn from, as the model itself had.
            folds.reverse();
        }
        let (x, y, weights) =
            (block.x.to_matrix(), block.y.to_matrix(), block.weights.map(<[f64]>::to_vec));
        drop(rows);
        let task = if schema.classes().is_some() { Task::Classification } else { Task::Regression };
        let independent = matches!(validation.split, Split::Shuffled);
        Ok(Self { sample, x, y, weights, folds, independent, task })
    }

    pub fn block(&self) -> Block<'_> {
        Block { x: self.x.view(), y: self.y.view(), weights: self.weights.as_deref() }
    }

    /// The folds that it takes to score `rows` rows. Groups and times differ too much for one to do.
    pub fn folds_for(&self, rows: usize) -> usize {
        let mut scored = 0;
        let needed = self.folds.iter().take_while(|fold| {
            scored += fold.test.len();
            scored - fold.test.len() < rows
        });
        needed.count().max(if self.independent { 1 } else { 3 }).min(self.folds.len())
    }

    /// Fails if no row can be held out.
    pub fn check(&self) -> Result<()> {
        match self.folds.is_empty() {
            true => {
                Err(Error::data("there are too few distinct rows, groups or times to hold any out"))
            }
            false => Ok(()),
        }
    }

    /// Predicts each of the first `count` folds by `estimator`, fitted on the rest.
    pub fn run(
        &self,
        estimator: &dyn Estimator,
        count: usize,
        context: &Context,
    ) -> Result<Results> {
        self.check()?;
        let cheaper = estimator.for_folds();
        let estimator = cheaper.as_deref().unwrap_or(estimator);
        let run = |number: usize, context: &Context| {
            let fold = &self.folds[number];
            let model = estimator
                .fit_with(&self.sample.select_rows(&fold.train), context)
                .map_err(|error| error.within("in a fold"))?;
            let mut targets = outcomes(&model, &self.sample.select_rows(&fold.test), context)?;
            targets.iter_mut().flatten().for_each(|outcome| outcome.row = fold.test[outcome.row]);
            Ok((targets, model.parameters().clone()))
        };
        // Copying a fold's rows takes one thread about as long as summing their products takes them all.
        let cells = self.x.as_slice().len();
        let is_light =
            estimator.declaration().offers(Capability::PartialFit) && LIGHT_CELLS.contains(&cells);
        let runs = if is_light {
            context.stage("measuring the error");
            context.map(count, |number| run(number, &context.single_threaded()))?
        } else {
            let stage = |number| format!("measuring the error, fold {} of {count}", number + 1);
            let runs = (0..count).map(|number| run(number, &context.within_stage(&stage(number))));
            runs.collect::<Result<_>>()?
        };
        let parameters = runs.first().map(|first| first.1.clone()).unwrap_or_default();
        Ok(Results {
            folds: runs.into_iter().map(|run| run.0).collect(),
            parameters,
            adopted: false,
        })
    }

    /// The results that `held_out`, whose rows are this trial's, amounts to.
    pub fn adopt(&self, held_out: &HeldOut) -> Result<Results> {
        self.check()?;
        let outcome = |row: usize, target: usize| Outcome {
            row,
            error: self.y[(row, target)] - held_out.predictions[(row, target)],
            truth: self.y[(row, target)],
            weight: self.block().weight(row),
        };
        let fold = |fold: &Fold| {
            let of_target = |target| fold.test.iter().map(|&row| outcome(row, target)).collect();
            (0..self.y.cols()).map(of_target).collect()
        };
        Ok(Results {
            folds: self.folds.iter().map(fold).collect(),
            parameters: Parameters::new(),
            adopted: true,
        })
    }

    /// The `cv_` and `baseline_` figures.
    pub fn metrics(&self, results: &Results) -> Metrics {
        let headline = if self.task == Task::Classification { "accuracy" } else { "rmse" };
        let mut total = vec![Errors::default(); results.folds[0].len()];
        let mut over_folds = Moments::default();
        for targets in &results.folds {
            let errors: Vec<Errors> = targets.iter().map(|outcomes| Errors::of(outcomes)).collect();
            total.iter_mut().zip(&errors).for_each(|(total, errors)| total.merge(errors));
            if let Some(figure) = Errors::metrics(&errors, self.task).get(headline) {
                over_folds.merge(&Moments::of_value(figure, 1.0));
            }
        }
        let mut metrics = Metrics::default();
        for (name, value) in Errors::metrics(&total, self.task).iter() {
            metrics.set(&format!("cv_{name}"), value);
        }
        let over_rows = (0..total.len()).map(|target| {
            let folds = results.folds.iter().flat_map(|targets| &targets[target]);
            standard_error(&folds.copied().collect::<Vec<_>>(), self.task)
        });
        let mut standard_error = over_rows.sum::<f64>() / total.len() as f64;
        if !self.independent {
            standard_error =
                standard_error.max(over_folds.deviation() / (over_folds.weight - 1.0).sqrt());
        }
        metrics.set(&format!("cv_{headline}_se"), standard_error);
        let baseline = baseline_errors(self.block(), &self.folds[..results.folds.len()], self.task);
        metrics.set(
            &format!("baseline_{headline}"),
            Errors::metrics(&baseline, self.task).get(headline),
        );
        metrics.set("cv_rows", results.rows());
        metrics.set("cv_folds", results.folds.len());
        metrics
    }

    /// Intervals for `model`, from the `results` of its estimator. It has the trial's encoding.
    pub fn calibration(
        &self,
        model: &Model,
        results: &Results,
        context: &Context,
    ) -> Result<Calibration> {
        let band = |(target, range): (usize, &Moments)| {
            let numbered = results.folds.iter().enumerate();
            let mut outcomes: Vec<(usize, &Outcome)> = numbered
                .flat_map(|(fold, targets)| {
                    targets[target].iter().map(move |outcome| (fold, outcome))
                })
                .collect();
            // Whatever is done by position from here on does not depend on the order of the input.
            outcomes.sort_unstable_by(|a, b| {
                compare_rows(&[self.y.view(), self.x.view()], a.1.row, b.1.row)
            });
            let rows: Vec<usize> = outcomes.iter().map(|(_, outcome)| outcome.row).collect();
            let mean_weight =
                outcomes.iter().map(|(_, o)| o.weight).sum::<f64>() / rows.len() as f64;
            let weights: Vec<f64> = outcomes.iter().map(|(_, o)| o.weight / mean_weight).collect();
            let (x, y) = (self.x.view().select_rows(&rows), self.y.view().select_rows(&rows));
            let mut folds: Vec<usize> = outcomes.iter().map(|(fold, _)| *fold).collect();
            if self.independent && results.folds.len() < 4 {
                let block = Block { x: x.view(), y: y.view(), weights: None };
                for (number, fold) in Split::Shuffled.folds(block, &rows, 4, 0).iter().enumerate() {
                    fold.test.iter().for_each(|&i| folds[i] = number);
                }
            }
            let blur = if results.adopted { 0.4 } else { 0.0 };
            let residuals = Residuals {
                x: x.view(),
                predictions: blurred_predictions(
                    outcomes.iter().map(|(_, outcome)| *outcome),
                    blur,
                ),
                values: outcomes.iter().map(|(_, outcome)| outcome.error).collect(),
                weights: &weights,
            };
            calibrate(&residuals, &folds, range.min >= 0.0, context)
        };
        model.record().targets.iter().enumerate().map(band).collect::<Result<_>>().map(Calibration)
    }

    /// The same rows and folds, encoded as `schema` has it.
    pub fn encode_for(&mut self, schema: &Schema, context: &Context) -> Result<()> {
        let options = Common::default();
        self.x =
            Training::new(&self.sample, schema, &options, context).rows()?.block().x.to_matrix();
        Ok(())
    }

    /// Whether the loss in `other` exceeds that in `best` by more than two standard errors of the
    /// difference. Both are of the same folds.
    pub fn clearly_beats(&self, best: &Results, other: &Results) -> bool {
        let loss = |outcome: &Outcome| outcome.weight * outcome.error * outcome.error;
        let mut differences = Moments::default();
        for (best, other) in best.folds.iter().zip(&other.folds) {
            let rows = (0..best[0].len().min(other[0].len())).map(|i| {
                best.iter()
                    .zip(other)
                    .map(|(best, other)| loss(&other[i]) - loss(&best[i]))
                    .sum::<f64>()
            });
            // Rows of one group or time go together, and count as one observation.
            let observations: Vec<f64> =
                if self.independent { rows.collect() } else { vec![rows.sum()] };
            observations
                .into_iter()
                .for_each(|value| differences.merge(&Moments::of_value(value, 1.0)));
        }
        // One huge difference makes the standard error as large as the mean, though every fold agrees.
        (!self.independent && differences.weight >= 4.0 && differences.min > 0.0)
            || differences.mean()
                > 2.0 * differences.deviation() / (differences.weight - 1.0).sqrt()
    }
}

/// The predictions, each moved at random within `blur` typical errors. Among like rows a leave-one-out
/// prediction falls slightly as the row's own target rises, and a spread that saw those last digits
/// would read the residual from them.
fn blurred_predictions<'a>(
    outcomes: impl Iterator<Item = &'a Outcome> + Clone,
    blur: f64,
) -> Vec<f64> {
    let mut sizes: Vec<(f64, f64)> =
        outcomes.clone().map(|outcome| (outcome.error.abs(), 1.0)).collect();
    let (typical, mut rng) = (weighted_median(&mut sizes), fastrand::Rng::with_seed(0));
    outcomes
        .map(|outcome| outcome.truth - outcome.error + blur * typical * (rng.f64() - 0.5))
        .collect()
}

impl Results {
    /// The rows that were scored.
    pub fn rows(&self) -> usize {
        self.folds.iter().map(|targets| targets[0].len()).sum()
    }
}

/// The usable rows of `data`, or a random `most` of them, in order.
pub(crate) fn sample_rows(
    schema: &Schema,
    data: &Dataset<'_>,
    most: usize,
    seed: u64,
    context: &Context,
) -> Result<Vec<usize>> {
    let usable = Training::new(data, schema, &Common::default(), context).usable_rows()?;
    Ok(draw_places(usable.len(), most, seed).into_iter().map(|place| usable[place]).collect())
}

/// All of `0..count`, or a random `most` of them, in order. It is the start of a shuffle, of which only
/// the moved entries are stored.
pub(crate) fn draw_places(count: usize, most: usize, seed: u64) -> Vec<usize> {
    if count <= most {
        return (0..count).collect();
    }
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut moved = FxHashMap::with_capacity_and_hasher(most, Default::default());
    let draw = |i: usize| {
        let (other, own) = (rng.usize(i..count), moved.get(&i).copied().unwrap_or(i));
        moved.insert(other, own).unwrap_or(other)
    };
    let mut chosen: Vec<usize> = (0..most).map(draw).collect();
    chosen.sort_unstable();
    chosen
}

/// Orders rows `a` and `b` by their values in `keys`, which no change of units alters.
pub(crate) fn compare_rows(keys: &[MatrixView<'_>], a: usize, b: usize) -> Ordering {
    let columns = keys.iter().flat_map(|key| (0..key.cols()).map(move |j| (key, j)));
    let mut orders = columns.map(|(key, j)| key.get(a, j).total_cmp(&key.get(b, j)));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// The errors of predicting, in each fold, the mean or the commonest class of its training rows.
fn baseline_errors(block: Block<'_>, folds: &[Fold], task: Task) -> Vec<Errors> {
    let mut errors =
        vec![Errors::default(); if task == Task::Classification { 1 } else { block.y.cols() }];
    for fold in folds {
        let mut columns = vec![Moments::default(); block.y.cols()];
        for (j, column) in columns.iter_mut().enumerate() {
            fold.train.iter().for_each(|&row| {
                column.merge(&Moments::of_value(block.y.get(row, j), block.weight(row)))
            });
        }
        let commonest = (0..columns.len())
            .rev()
            .max_by(|&a, &b| columns[a].mean().total_cmp(&columns[b].mean()))
            .unwrap_or(0);
        for (j, errors) in errors.iter_mut().enumerate() {
            let (j, predicted) = if task == Task::Classification {
                (commonest, 1.0)
            } else {
                (j, columns[j].mean())
            };
            fold.test.iter().for_each(|&row| {
                errors.absorb(
                    predicted - block.y.get(row, j),
                    block.y.get(row, j),
                    block.weight(row),
                )
            });
        }
    }
    errors
}
