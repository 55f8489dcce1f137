//! Quantile regression: the plane below which a given share of the targets lie. For the median, it is
//! the plane of least absolute errors.
//!
//! Holds the rows in memory, and costs about O(n·d²); see [`crate::solvers::quantile`].

use crate::base::archive::{Archive, require};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::Tally;
use crate::estimator::declaration::Capability;
use crate::estimator::explanation::Parts;
use crate::estimator::learner::{Learned, Learner, declare_estimator};
use crate::estimator::linear::fitted::coefficient_attributes;
use crate::estimator::linear::form::Form;
use crate::estimator::linear::inference::{Covariance, Goodness, Inference};
use crate::estimator::linear::least_squares::whitened;
use crate::estimator::metrics::Metrics;
use crate::estimator::predictor::{Attribute, Coefficient, Dimensions, Predictor};
use crate::numeric::linalg::product;
use crate::prepare::options::{Common, WeightType};
use crate::prepare::schema::Coding;
use crate::prepare::training::Training;
use crate::solvers::quantile::Rows;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One quantile or several. Setters take a plain number, an array or a vector.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Quantiles {
    /// One prediction for each row.
    One(f64),
    /// A column of predictions for each, in this order.
    Several(Vec<f64>),
}

impl From<f64> for Quantiles {
    fn from(quantile: f64) -> Self {
        Self::One(quantile)
    }
}

impl From<Vec<f64>> for Quantiles {
    fn from(quantiles: Vec<f64>) -> Self {
        Self::Several(quantiles)
    }
}

impl<const N: usize> From<[f64; N]> for Quantiles {
    fn from(quantiles: [f64; N]) -> Self {
        Self::Several(quantiles.into())
    }
}

/// Fits the line or plane of least absolute errors, or of any other quantile, exactly.
///
/// Outlying targets do not pull it. Several quantiles can be fitted together, and their predictions
/// never cross.
///
/// ```
/// let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0], [0.0, 1.0, 2.0, 3.0, 100.0]);
/// let model = kernfit::QuantileRegressor::new().fit(&x, &y)?;
/// assert!((model.predict(&[4.0])?[0] - 4.0).abs() < 1e-12);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
pub struct QuantileRegressor {
    /// The share of the targets that should lie below the prediction, or a list of such shares. 0.5
    /// gives the least absolute errors.
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    #[setters(into)]
    quantile: Quantiles,
    /// Whether to fit a constant term. Without one the fit passes through zero.
    fit_intercept: bool,
    #[serde(flatten)]
    #[setters(skip)]
    common: Common,
}

impl Default for QuantileRegressor {
    fn default() -> Self {
        Self { quantile: Quantiles::One(0.5), fit_intercept: true, common: Common::default() }
    }
}

declare_estimator!(QuantileRegressor);

impl Learner for QuantileRegressor {
    const NAME: &'static str = "quantile";
    const CODING: Coding = Coding::Contrasts;
    const CAPABILITIES: &'static [Capability] = &[Capability::Coefficients];

    type Fitted = Planes;

    fn learn(&self, training: &Training<'_>) -> Result<Learned<Planes>> {
        let (quantiles, context) = (self.quantiles()?, training.context);
        let (gram, mut solution, notes) = whitened(training, self.fit_intercept)?;
        let mut coordinates = std::mem::take(&mut solution.whitening);
        coordinates.as_mut_slice().iter_mut().for_each(|entry| *entry *= gram.weight().sqrt());
        let held = training.rows()?;
        let block = held.block();
        let rows =
            Rows::new(context, (block.x, block.y), block.weights, &solution.origin, &coordinates)?;
        drop(held);

        let (mut thetas, mut spreads) =
            (Matrix::zeros(quantiles.len(), coordinates.rows()), Vec::new());
        let counts = self.common.weight_type == WeightType::Frequency;
        for (output, &quantile) in quantiles.iter().enumerate() {
            thetas.row_mut(output).copy_from_slice(&rows.minimise(context, quantile)?);
            spreads.push(rows.spread(context, quantile, thetas.row(output), counts)?);
        }
        let goodness = Goodness {
            residual_squares: spreads.iter().map(|spread| spread.squares).collect(),
            total_squares: vec![solution.total_squares[0]; quantiles.len()],
            ..Goodness::new(&gram, &solution, self.common.weight_type)
        };
        let roots =
            spreads.iter().map(|spread| product(spread.root.view(), coordinates.view())).collect();
        let covariance = Covariance::Sandwich { roots, wald: None };
        let planes = Planes {
            form: Form::of_columns(
                self.fit_intercept,
                &solution.origin,
                product(thetas.view(), coordinates.view()),
            ),
            inference: Inference {
                goodness,
                whitening: Matrix::zeros(0, coordinates.cols()),
                covariance,
            },
            losses: spreads.iter().map(|spread| spread.loss / gram.weight()).collect(),
            quantiles,
        };
        Ok(Learned { notes, ..Learned::new(planes) })
    }
}

impl QuantileRegressor {
    fn quantiles(&self) -> Result<Vec<f64>> {
        let quantiles = match &self.quantile {
            Quantiles::One(quantile) => vec![*quantile],
            Quantiles::Several(quantiles) => quantiles.clone(),
        };
        match quantiles.iter().enumerate().find(|(k, quantile)| quantiles[..*k].contains(quantile))
        {
            Some((_, repeated)) => {
                Err(Error::parameter(format!("`quantile` lists {repeated} twice"))
                    .with_help("list each once"))
            }
            None => Ok(quantiles),
        }
    }
}

/// A plane for each quantile.
#[derive(Debug)]
pub(crate) struct Planes {
    quantiles: Vec<f64>,
    form: Form,
    inference: Inference,
    /// The mean loss of each on the training rows.
    losses: Vec<f64>,
}

/// The positions of `values`, from that of the least.
fn rising(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    order
}

impl Predictor for Planes {
    /// Planes that are not parallel cross somewhere. Sorting their values there can only bring them
    /// nearer the true quantiles (Chernozhukov, Fernández-Val and Galichon, 2010).
    fn predict(&self, x: MatrixView<'_>, context: &Context, _: &mut Tally) -> Result<Matrix> {
        let mut values = self.form.predict(context.simd_level(), x);
        if self.quantiles.len() > 1 {
            let (order, mut sorted) = (rising(&self.quantiles), self.quantiles.clone());
            for i in 0..values.rows() {
                sorted.copy_from_slice(values.row(i));
                sorted.sort_unstable_by(f64::total_cmp);
                order.iter().zip(&sorted).for_each(|(&output, &value)| values[(i, output)] = value);
            }
        }
        Ok(values)
    }

    fn is_cheap_per_row(&self) -> bool {
        true
    }

    fn output_names(&self) -> Option<Vec<String>> {
        (self.quantiles.len() > 1)
            .then(|| self.quantiles.iter().map(|quantile| format!("q{quantile}")).collect())
    }

    /// The quantile nearest the median.
    fn scored_output(&self, _: usize) -> usize {
        rising(&self.quantiles.iter().map(|quantile| (quantile - 0.5).abs()).collect::<Vec<_>>())[0]
    }

    fn explain(&self, query: &[f64], terms: &[String], context: &Context) -> Result<Parts> {
        let values =
            self.form.predict(context.simd_level(), MatrixView::from_column(query).transposed());
        let scored = self.quantiles[self.scored_output(0)];
        let plane =
            rising(values.row(0))[self.quantiles.iter().filter(|&&other| other < scored).count()];
        Ok(Parts { terms: self.form.shares(query, terms, plane), ..Parts::default() })
    }

    fn coefficients(
        &self,
        terms: &[String],
        output: usize,
        level: f64,
    ) -> Option<Vec<Coefficient>> {
        Some(self.inference.coefficients(&self.form, terms, output, level))
    }

    fn metrics(&self) -> Metrics {
        let mut metrics = self.inference.metrics(self.form.intercept, self.scored_output(0), false);
        metrics.set("pinball_loss", self.losses[self.scored_output(0)]);
        metrics
    }

    fn attributes(&self) -> Vec<(&'static str, Attribute)> {
        coefficient_attributes(&self.form)
    }

    fn save(&self, archive: &mut Archive) {
        archive.put_vector("quantiles", &self.quantiles);
        archive.put_vector("losses", &self.losses);
        self.form.save(archive);
        self.inference.save(archive);
    }

    fn load(archive: &mut Archive, dimensions: Dimensions) -> Result<Self> {
        require(dimensions.targets == 1, "targets")?;
        let quantiles = archive.take_vector("quantiles", None)?;
        let losses = archive.take_vector("losses", Some(quantiles.len()))?;
        let form = Form::load(archive, dimensions.features, quantiles.len())?;
        Ok(Self { inference: Inference::load(archive, &form)?, form, quantiles, losses })
    }
}
