//! What a fitted model does, on encoded rows. [`Model`](super::model::Model) does the rest.

use super::explanation::Parts;
use super::held_out::HeldOut;
use super::metrics::Metrics;
use super::spread::Spread;
use crate::base::archive::Archive;
use crate::base::context::Context;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::Tally;
use serde::Serialize;
use std::any::Any;
use std::fmt::Debug;

/// Something to compute for each row. With several targets, each has its columns in turn.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Quantity {
    /// The prediction; for a classifier the index of the class, and for a transformer the new columns.
    Prediction,
    /// The lower and upper ends of an interval that holds a new observation with this probability:
    /// calibrated if the model [is](crate::Model::is_calibrated), and otherwise by its formula.
    Interval(f64),
    /// The same by the model's formula, even if it is calibrated.
    FormulaInterval(f64),
    /// The lower and upper ends of a confidence interval for the mean, at this level.
    MeanInterval(f64),
    /// The standard deviation of the predicted mean, without the noise.
    Deviation,
    /// The probability of each class.
    Probability,
    /// A classifier's signed scores.
    Decision,
    /// The prediction's slope along each encoded column, in the columns' own units.
    Slope,
    /// The distances to this many nearest training rows, then their row numbers, from 0.
    Neighbors(usize),
    /// Draws of the fitted function, without the noise, one in each column. Each is joint over the rows.
    Samples {
        /// How many.
        count: usize,
        /// The same seed gives the same draws.
        seed: u64,
    },
}

impl Quantity {
    /// The error of a model that does not compute this.
    pub(crate) fn unsupported(self) -> Error {
        let what = match self {
            Self::Prediction => "predictions",
            Self::Interval(_) => {
                return Error::new(
                    ErrorKind::Unsupported,
                    "this model gives no prediction intervals: it has no formula for them, and was not calibrated",
                )
                .with_help("fit a regression model with `calibrate=True`");
            }
            Self::FormulaInterval(_) => "formula for its prediction intervals",
            Self::MeanInterval(_) => "intervals for the mean",
            Self::Deviation => "predictive deviations",
            Self::Probability => "probabilities",
            Self::Decision => "decision scores",
            Self::Slope => "slopes",
            Self::Neighbors(_) => "neighbours",
            Self::Samples { .. } => "samples",
        };
        Error::new(ErrorKind::Unsupported, format!("this model gives no {what}"))
    }
}

/// One term of a model that is linear in its coefficients. Figures that the model cannot give are `None`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Coefficient {
    /// The term's name: `intercept`, `size`, `cut[Good]`, `x^2`.
    pub term: String,
    /// Its coefficient, in the columns' own units.
    pub estimate: f64,
    /// The estimate's standard error.
    pub std_error: Option<f64>,
    /// The estimate over its standard error.
    pub t: Option<f64>,
    /// The two-sided probability of so large a `t` if the true coefficient were 0.
    pub p_value: Option<f64>,
    /// The lower end of its confidence interval.
    pub lower: Option<f64>,
    /// The upper end of its confidence interval.
    pub upper: Option<f64>,
}

/// Something that a fit found. Python shows the one named `coef` as `coef_`.
#[derive(Debug, Clone, PartialEq)]
pub enum Attribute {
    /// A number.
    Number(f64),
    /// A whole number.
    Count(usize),
    /// Numbers.
    Vector(Vec<f64>),
    /// Row numbers or counts.
    Indices(Vec<usize>),
    /// Numbers in rows and columns.
    Matrix(Matrix),
}

impl Attribute {
    /// One number for each output: a plain number if there is one output, as scikit-learn has it.
    pub(crate) fn per_output(values: Vec<f64>) -> Self {
        if let [value] = values[..] { Self::Number(value) } else { Self::Vector(values) }
    }
}

/// The numbers of encoded columns, which a saved predictor is checked against.
#[derive(Debug, Clone, Copy)]
pub struct Dimensions {
    pub features: usize,
    pub targets: usize,
}

pub trait Predictor: Any + Debug + Send + Sync {
    /// A row for each row of `x`, which may have none. A classifier gives a score for each class, the
    /// highest winning. Rows that needed special treatment are counted in `tally`.
    fn predict(&self, x: MatrixView<'_>, context: &Context, tally: &mut Tally) -> Result<Matrix>;

    fn save(&self, archive: &mut Archive);

    fn load(archive: &mut Archive, dimensions: Dimensions) -> Result<Self>
    where
        Self: Sized;

    /// Whether a row costs little and gains nothing from company. If so, small blocks are encoded and
    /// predicted on all threads; if not, the predictor gets large batches and brings its own threads.
    fn is_cheap_per_row(&self) -> bool {
        false
    }

    /// Any quantity but the prediction.
    fn compute(
        &self,
        quantity: Quantity,
        _x: MatrixView<'_>,
        _context: &Context,
        _tally: &mut Tally,
    ) -> Result<Matrix> {
        Err(quantity.unsupported())
    }

    /// Names for the columns of a prediction, if they are not simply the targets: `q0.1`, `pc1`.
    fn output_names(&self) -> Option<Vec<String>> {
        None
    }

    /// The column of a prediction that is scored against target `target`.
    fn scored_output(&self, target: usize) -> usize {
        target
    }

    /// What the first scored output at `query` is made of. `terms` names the encoded columns.
    fn explain(&self, _query: &[f64], _terms: &[String], _context: &Context) -> Result<Parts> {
        Err(Error::new(ErrorKind::Unsupported, "this model cannot explain a single prediction"))
    }

    /// The coefficients of output `output`, with confidence intervals at `level`, intercept first.
    fn coefficients(
        &self,
        _terms: &[String],
        _output: usize,
        _level: f64,
    ) -> Option<Vec<Coefficient>> {
        None
    }

    /// Honest predictions that a regressor's fit made anyway. With shuffled folds,
    /// [`assess`](crate::assess) measures and calibrates on these and fits nothing. They need not be saved.
    fn held_out(&self) -> Option<&HeldOut> {
        None
    }

    /// For a model that stores its training rows, all the rest of it. After a fit on partitions, that
    /// takes its place.
    fn without_rows(&self) -> Option<Spread> {
        None
    }

    /// Figures that the fit itself gave for the first target, such as `residual_sd`.
    fn metrics(&self) -> Metrics {
        Metrics::default()
    }

    fn attributes(&self) -> Vec<(&'static str, Attribute)> {
        Vec::new()
    }
}
