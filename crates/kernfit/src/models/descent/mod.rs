//! A linear model fitted by gradient descent; see [`crate::solvers::descent`].
//!
//! The squared error's full gradient comes from sums of products, so after one pass over the rows an
//! iteration costs O(d²). The absolute error's takes a pass each time, and mini-batches hold the rows; for
//! a long stream, [`streamed`] makes a sample do for both.

mod streamed;

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::MatrixView;
use crate::base::notes::NoteKind;
use crate::base::text::counted;
use crate::estimator::declaration::Capability;
use crate::estimator::learner::{Learned, Learner, declare_estimator};
use crate::estimator::linear::fitted::LinearFit;
use crate::estimator::linear::form::Form;
use crate::estimator::linear::inference::{Covariance, Goodness, Inference};
use crate::estimator::linear::least_squares::{LeastSquares, needs_earlier_rows, whitened};
use crate::estimator::linear::state::{State, Summed};
use crate::estimator::loss::Loss;
use crate::numeric::moments::Moments;
use crate::prepare::options::{Common, WeightType};
use crate::prepare::pass::Pass;
use crate::prepare::schema::Coding;
use crate::prepare::training::{Block, Training};
use crate::solvers::descent::{
    Batches, Coordinates, Criterion, Descent, Evaluate, Outcome, Point, Quadratic, RowSums,
    largest_curvature,
};
use crate::solvers::least_squares::{Gram, Terms};
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// With more columns than this, nothing of their number squared is formed.
const MOST_SUMMED: usize = 1000;

/// The size of a step. Setters take a plain number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LearningRate {
    /// Work it out from the columns.
    #[default]
    Auto,
    /// Use this one.
    #[serde(untagged)]
    Value(f64),
}

impl From<f64> for LearningRate {
    fn from(rate: f64) -> Self {
        Self::Value(rate)
    }
}

/// Fits a line or plane by batch, mini-batch or stochastic gradient descent.
///
/// It standardises the columns and the target itself, uses momentum, and stops when the gradient shows
/// that it is at the optimum. The linear and quantile models reach the same answers exactly.
///
/// ```
/// let (x, y) = ([1000.0, 2000.0, 3000.0], [2001.0, 4001.0, 6001.0]);
/// let model = kernfit::GradientDescentRegressor::new().fit(&x, &y)?;
/// assert!((model.coefficients().unwrap()[1].estimate - 2.0).abs() < 1e-9);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
pub struct GradientDescentRegressor {
    /// The error to make least: squared aims at the mean, and absolute at the median.
    loss: Loss,
    /// The step on standardised columns, for half the mean squared error. For the absolute error it is
    /// only the first step, and adapts.
    #[schemars(extend("exclusiveMinimum" = 0))]
    #[setters(into)]
    learning_rate: LearningRate,
    /// The rows in each step: 1 for stochastic descent. Without it, every step uses all the rows.
    #[schemars(extend("minimum" = 1))]
    #[setters(strip_option)]
    batch_size: Option<usize>,
    /// The most iterations, each worth one pass over the rows.
    #[schemars(extend("minimum" = 1))]
    max_iter: usize,
    /// When to stop: the gradient's length relative to the root mean squared error, or for the absolute
    /// error, roughly the share of it that could still be saved.
    #[schemars(extend("exclusiveMinimum" = 0))]
    tol: f64,
    /// Whether to fit a constant term. Without one the fit passes through zero.
    fit_intercept: bool,
    #[serde(flatten)]
    #[setters(skip)]
    common: Common,
}

impl Default for GradientDescentRegressor {
    fn default() -> Self {
        let (loss, learning_rate, common) = Default::default();
        Self {
            loss,
            learning_rate,
            batch_size: None,
            max_iter: 20_000,
            tol: 1e-6,
            fit_intercept: true,
            common,
        }
    }
}

declare_estimator!(GradientDescentRegressor);

impl Learner for GradientDescentRegressor {
    const NAME: &'static str = "descent";
    const CODING: Coding = Coding::Contrasts;
    const CAPABILITIES: &'static [Capability] = &[Capability::Coefficients, Capability::PartialFit];

    type Fitted = LinearFit;

    fn learn(&self, training: &Training<'_>) -> Result<Learned<LinearFit>> {
        let few_columns = training.width() <= MOST_SUMMED;
        if self.loss == Loss::Squared && few_columns {
            return self.descend_on_sums(training, None);
        }
        let whitening = few_columns.then(|| whitened(training, self.fit_intercept)).transpose()?;
        let statistics = training.statistics()?;
        let mut frame = Frame::standard(
            &statistics.features,
            statistics.targets[0],
            statistics.counts.used,
            self.fit_intercept,
        );
        let mut notes = Vec::new();
        // Near its optimum the absolute error depends on a few rows, and correlated columns slow it badly.
        if let Some((gram, mut solution, rank_notes)) = whitening {
            solution
                .whitening
                .as_mut_slice()
                .iter_mut()
                .for_each(|entry| *entry *= gram.weight().sqrt());
            (frame.origin, frame.coordinates, notes) =
                (solution.origin, Coordinates::Whitened(solution.whitening), rank_notes);
        }
        let evaluate = |theta, criterion| frame.evaluate(training, theta, criterion);
        let mut learned = match self.descend_in_rounds(training, &frame)? {
            Some(learned) => learned,
            None => self.descend(training, &frame, &evaluate, self.batch_size)?,
        };
        learned.notes.extend(notes);
        Ok(learned)
    }

    fn resume(&self, earlier: &LinearFit, training: &Training<'_>) -> Result<Learned<LinearFit>> {
        match &earlier.state {
            Some(state) if self.loss == Loss::Squared => {
                self.descend_on_sums(training, Some(state))
            }
            _ if training.width() > MOST_SUMMED => Err(needs_earlier_rows(
                &format!("descent on more than {}", counted(MOST_SUMMED, "column")),
                "use the ridge model",
            )),
            _ => Err(needs_earlier_rows("the absolute error", "use `loss=\"squared\"`")),
        }
    }
}

impl GradientDescentRegressor {
    fn descend_on_sums(
        &self,
        training: &Training<'_>,
        earlier: Option<&State>,
    ) -> Result<Learned<LinearFit>> {
        let (terms, level) = (Terms::Columns(training.width()), training.context.simd_level());
        let earlier_sums = earlier.map(|state| state.gram(training, &terms)).transpose()?;
        let squares = LeastSquares { training, terms: &terms, earlier: earlier_sums.as_deref() };
        let gram = squares.total(squares.gather()?);
        let columns = State::columns_after(earlier, training)?;
        let frame = Frame::standard(&columns, target_of(&gram), gram.rows, self.fit_intercept);
        let mut centred = gram.clone();
        centred.move_origin(level, &frame.origin);
        let factors =
            [frame.coordinates.coefficients(&vec![1.0; 1 + columns.len()]), vec![1.0 / frame.unit]]
                .concat();
        let quadratic = Quadratic::new(level, &centred, &factors);
        // Mini-batches of the new rows alone would not stand for the earlier ones.
        let batch_size = self.batch_size.filter(|_| earlier.is_none());
        let mut learned =
            self.descend(training, &frame, &|theta, _| Ok(quadratic.at(theta)), batch_size)?;
        learned.predictor.state = Some(State { summed: Summed::Gram(gram), columns });
        Ok(learned)
    }

    fn descend(
        &self,
        training: &Training<'_>,
        frame: &Frame,
        evaluate: Evaluate<'_>,
        batch_size: Option<usize>,
    ) -> Result<Learned<LinearFit>> {
        let batches = batch_size.map(|size| frame.batches(training, size)).transpose()?;
        Ok(self.report(frame, self.run(training, frame, evaluate, batches, self.max_iter)?))
    }

    /// The outcome, and the rate that it began with.
    fn run(
        &self,
        training: &Training<'_>,
        frame: &Frame,
        evaluate: Evaluate<'_>,
        batches: Option<Batches>,
        max_iter: usize,
    ) -> Result<(Outcome, f64)> {
        let dimensions = frame.coordinates.count();
        let rate = match self.learning_rate {
            LearningRate::Value(rate) => rate,
            LearningRate::Auto => {
                let curvature = if self.loss == Loss::Squared {
                    largest_curvature(evaluate, dimensions)?
                } else {
                    1.0
                };
                batches.as_ref().map_or(1.0 / curvature, |batches| batches.rate(curvature))
            }
        };
        let criterion = if self.loss == Loss::Squared {
            Criterion::Squared
        } else {
            Criterion::Absolute { width: 1.0 }
        };
        let descent = Descent {
            context: training.context,
            evaluate,
            batches,
            criterion,
            rate,
            max_iter,
            tol: self.tol,
        };
        Ok((descent.run(dimensions)?, rate))
    }

    fn report(&self, frame: &Frame, (outcome, rate): (Outcome, f64)) -> Learned<LinearFit> {
        let Outcome { point, mut losses, converged, .. } = outcome;
        let unit = if self.loss == Loss::Squared { frame.unit * frame.unit } else { frame.unit };
        losses.iter_mut().for_each(|loss| *loss *= unit);
        let mut learned = Learned::new(LinearFit {
            losses,
            ..frame.fit(&point, self.fit_intercept, self.common.weight_type)
        });
        learned.resolve("learning_rate", rate);
        if !converged {
            let exact = if self.loss == Loss::Squared { "linear" } else { "quantile" };
            let iterations = counted(self.max_iter, "iteration");
            learned.note(NoteKind::Convergence, format!("descent was still short of the optimum after {iterations}; raise `max_iter`, or use the {exact} model"));
        }
        learned
    }
}

/// The target's weight, mean and spread.
fn target_of(gram: &Gram) -> Moments {
    let target = 1 + gram.terms;
    let mut moments = Moments::of_value(
        gram.origin[gram.terms] + gram.entry(0, target).high / gram.weight(),
        gram.weight(),
    );
    moments.squares = gram.centred(target, target).max(0.0);
    moments
}

/// Sums the loss and its gradient at one point.
#[derive(Serialize, Deserialize)]
pub struct Gradient {
    /// Of each column, then of the target.
    origin: Vec<f64>,
    /// What makes the scaled residual of the constant, the columns and the target.
    combination: Vec<f64>,
    criterion: Criterion,
}

impl Pass for Gradient {
    const NAME: &'static str = "gradient";
    type Sums = RowSums;

    fn start(&self) -> RowSums {
        RowSums::new(self.origin.len())
    }

    fn absorb(&self, sums: &mut RowSums, Block { x, y, weights }: Block<'_>, context: &Context) {
        let panel = Terms::Columns(x.cols()).panel(context.simd_level(), x, Some(y), &self.origin);
        sums.absorb(&panel, weights, &self.combination, self.criterion);
    }

    fn merge(sums: &mut RowSums, later: RowSums, _: &Context) {
        sums.merge(later);
    }
}

/// The units in which the descent takes place.
struct Frame {
    /// Of each column, then of the target.
    origin: Vec<f64>,
    coordinates: Coordinates,
    /// The target's scale.
    unit: f64,
    total_squares: f64,
    weight: f64,
    rows: usize,
}

impl Frame {
    fn standard(columns: &[Moments], target: Moments, rows: usize, intercept: bool) -> Self {
        let spread = |column: &Moments| {
            column.deviation().hypot(if intercept { 0.0 } else { column.mean() })
        };
        // A column that varies only by rounding is left out.
        let factor = |column: &Moments| {
            if spread(column) > 2.0 * f64::EPSILON * column.mean().abs() {
                1.0 / spread(column)
            } else {
                0.0
            }
        };
        Self {
            origin: columns
                .iter()
                .chain([&target])
                .map(|column| if intercept { column.mean() } else { 0.0 })
                .collect(),
            coordinates: Coordinates::Scaled(
                std::iter::once(f64::from(intercept)).chain(columns.iter().map(factor)).collect(),
            ),
            unit: if spread(&target) > 0.0 { spread(&target) } else { 1.0 },
            total_squares: spread(&target).powi(2) * target.weight,
            weight: target.weight,
            rows,
        }
    }

    /// What makes the scaled residual of the constant, the columns and the target.
    fn combination(&self, theta: &[f64]) -> Vec<f64> {
        let fitted = self.coordinates.coefficients(theta);
        fitted.iter().map(|coefficient| -coefficient).chain([1.0 / self.unit]).collect()
    }

    /// One pass over the rows.
    fn evaluate(
        &self,
        training: &Training<'_>,
        theta: Vec<f64>,
        criterion: Criterion,
    ) -> Result<Point> {
        let combination = self.combination(&theta);
        let sums =
            training.reduce(&Gradient { origin: self.origin.clone(), combination, criterion })?;
        Ok(sums.finish(theta, &self.coordinates, criterion))
    }

    fn batches(&self, training: &Training<'_>, size: usize) -> Result<Batches> {
        if self.is_long_stream(training) {
            return Ok(self.batches_of(&self.draw_for_batches(training)?, training, size));
        }
        let bytes = 8.0 * self.rows as f64 * (2 * training.width() + 8) as f64;
        training.context.check_memory(bytes, "descent by mini-batches")?;
        let rows = training.rows()?;
        let (block, seed) = (rows.block(), training.options.random_state);
        Ok(Batches::new(
            (block.x, block.y),
            block.weights,
            (&self.origin, self.unit),
            &self.coordinates,
            size,
            seed,
        ))
    }

    fn fit(&self, point: &Point, intercept: bool, weight_type: WeightType) -> LinearFit {
        let coefficients: Vec<f64> = self
            .coordinates
            .coefficients(&point.theta)
            .iter()
            .map(|value| value * self.unit)
            .collect();
        let working = MatrixView::from_column(&coefficients).transposed();
        let goodness = Goodness {
            observations: if weight_type == WeightType::Frequency {
                self.weight
            } else {
                self.rows as f64
            },
            weight_type,
            log_weights: 0.0,
            degrees: self.coordinates.degrees() as f64,
            residual_squares: vec![point.squared_error * self.unit * self.unit * self.weight],
            total_squares: vec![self.total_squares],
        };
        let inference = Inference {
            goodness,
            whitening: working.row_range(0..0).to_matrix(),
            covariance: Covariance::Unknown,
        };
        LinearFit {
            form: Form::of_columns(intercept, &self.origin, working.to_matrix()),
            inference,
            state: None,
            losses: Vec::new(),
        }
    }
}
