//! Standard errors, tests and intervals, computed on demand from a few stored sums and a factor.

use super::form::Form;
use crate::base::archive::{Archive, require};
use crate::base::error::{Error, Result};
use crate::base::matrix::{Matrix, MatrixView};
use crate::estimator::metrics::Metrics;
use crate::estimator::predictor::{Coefficient, Quantity};
use crate::numeric::distributions::{f_tail, t_critical, t_tails};
use crate::prepare::options::WeightType;
use crate::solvers::least_squares::{Gram, Solution};
use fearless_simd::Level;
use serde::{Deserialize, Serialize};

/// How well a fit meets its training rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Goodness {
    /// The rows, or the sum of their weights if those count repeats.
    pub observations: f64,
    pub weight_type: WeightType,
    /// The sum of the logarithms of precision weights.
    pub log_weights: f64,
    /// The degrees of freedom that the fit spent.
    pub degrees: f64,
    pub residual_squares: Vec<f64>,
    pub total_squares: Vec<f64>,
}

impl Goodness {
    pub fn new(gram: &Gram, solution: &Solution, weight_type: WeightType) -> Self {
        let (observations, log_weights) = match weight_type {
            WeightType::Precision => (gram.rows as f64, gram.log_weights),
            WeightType::Frequency => (whole_if_near(gram.weight()), 0.0),
        };
        Self {
            observations,
            weight_type,
            log_weights,
            degrees: solution.degrees,
            residual_squares: solution.residual_squares.clone(),
            total_squares: solution.total_squares.clone(),
        }
    }

    pub fn freedom(&self) -> f64 {
        (self.observations - self.degrees).max(0.0)
    }

    /// The noise's variance in a row of weight 1; NaN if the fit has spent every degree of freedom.
    pub fn variance(&self, output: usize) -> f64 {
        if self.freedom() > 0.0 { self.residual_squares[output] / self.freedom() } else { f64::NAN }
    }
}

/// The solver works with the roots of weights, so a sum of counts comes back whole only to rounding.
fn whole_if_near(value: f64) -> f64 {
    if (value - value.round()).abs() < 1e-13 * value { value.round() } else { value }
}

/// What is known of the covariance of the working coefficients.
#[derive(Debug, Clone)]
pub enum Covariance {
    /// Nothing that would make a valid test: the fit is penalised, or only near its optimum.
    Unknown,
    /// The noise's variance times `W'W`, where `W` is the whitening.
    Classical,
    /// `R'R`, with an `R` for each output; `wald` is the F statistic that goes with the first.
    Sandwich { roots: Vec<Matrix>, wald: Option<f64> },
}

#[derive(Debug, Clone)]
pub struct Inference {
    pub goodness: Goodness,
    /// As in [`Solution`]. It has no rows unless the fit is a linear smoother.
    pub whitening: Matrix,
    pub covariance: Covariance,
}

impl Inference {
    /// The covariance of output `output` as `factor · R'R`.
    fn root(&self, output: usize) -> Option<(f64, &Matrix)> {
        match &self.covariance {
            _ if self.goodness.freedom() == 0.0 => None,
            Covariance::Unknown => None,
            Covariance::Classical => Some((self.goodness.variance(output), &self.whitening)),
            Covariance::Sandwich { roots, .. } => Some((1.0, &roots[output])),
        }
    }

    pub fn coefficients(
        &self,
        form: &Form,
        columns: &[String],
        output: usize,
        level: f64,
    ) -> Vec<Coefficient> {
        let freedom = self.goodness.freedom();
        let spread = self
            .root(output)
            .map(|(factor, root)| (factor.sqrt(), form.report(root), t_critical(level, freedom)));
        let coefficient = |(j, term): (usize, String)| {
            let estimate = form.reported[(output, j)];
            let mut coefficient = Coefficient { term, estimate, ..Default::default() };
            let Some((factor, root, critical)) = &spread else { return coefficient };
            let length = (0..root.rows()).map(|k| root[(k, j)]).fold(0.0, f64::hypot);
            // A term that was left out has no length.
            if length > 0.0 && length.is_finite() {
                let error = factor * length;
                coefficient.std_error = Some(error);
                coefficient.t = Some(estimate / error).filter(|t| t.is_finite());
                coefficient.p_value =
                    Some(t_tails(estimate / error, freedom)).filter(|p| p.is_finite());
                coefficient.lower = Some(estimate - critical * error);
                coefficient.upper = Some(estimate + critical * error);
            }
            coefficient
        };
        form.names(columns)
            .into_iter()
            .enumerate()
            .skip(form.shown().start)
            .map(coefficient)
            .collect()
    }

    /// The ends of the interval for each row and output. A new observation is taken to have weight 1.
    pub fn intervals(
        &self,
        form: &Form,
        quantity: Quantity,
        level: Level,
        x: MatrixView<'_>,
    ) -> Result<Matrix> {
        let (coverage, with_noise) = match quantity {
            Quantity::Interval(coverage) => (coverage, true),
            Quantity::MeanInterval(coverage) => (coverage, false),
            _ => return Err(quantity.unsupported()),
        };
        let roots: Option<Vec<_>> = (0..form.outputs()).map(|output| self.root(output)).collect();
        let roots = roots.ok_or_else(|| {
            Error::data("the fit has as many coefficients as rows, so nothing is left to measure the noise by")
                .with_help("fit on more rows or fewer terms")
        })?;
        let critical = t_critical(coverage, self.goodness.freedom());
        Ok(form.by_panels(level, x, 2 * form.outputs(), |panel| {
            let (values, mut ends) =
                (form.values(panel), Matrix::zeros(panel.rows(), 2 * form.outputs()));
            for (output, (factor, root)) in roots.iter().enumerate() {
                let noise = if with_noise { self.goodness.variance(output) } else { 0.0 };
                for (i, squares) in panel.mapped(root).row_squares().into_iter().enumerate() {
                    let reach = critical * (factor * squares + noise).sqrt();
                    ends[(i, 2 * output)] = values[(i, output)] - reach;
                    ends[(i, 2 * output + 1)] = values[(i, output)] + reach;
                }
            }
            ends
        }))
    }

    /// The figures of output `output`. Those of tests and likelihood hold only for plain `least_squares`.
    pub fn metrics(&self, intercept: bool, output: usize, least_squares: bool) -> Metrics {
        let Goodness { observations, degrees, log_weights, .. } = self.goodness;
        let (residual, total) =
            (self.goodness.residual_squares[output], self.goodness.total_squares[output]);
        let (freedom, variance) = (self.goodness.freedom(), self.goodness.variance(output));
        let mut metrics = Metrics::default();
        metrics.set("r2", (total - residual) / total);
        metrics.set("residual_sd", variance.sqrt());
        metrics.set("df_residual", freedom);
        if !least_squares {
            return metrics;
        }
        let tested = degrees - f64::from(intercept);
        let f = match &self.covariance {
            Covariance::Sandwich { wald, .. } => wald.unwrap_or(f64::NAN),
            _ => (total - residual).max(0.0) / tested / variance,
        };
        let deviance = observations
            * ((std::f64::consts::TAU * residual / observations).ln() + 1.0)
            - log_weights;
        let deviance = if freedom > 0.0 { deviance } else { f64::NAN };
        metrics.set("adjusted_r2", 1.0 - variance / total * (observations - f64::from(intercept)));
        metrics.set("f_statistic", f);
        metrics.set("f_p_value", (tested > 0.0 && !f.is_nan()).then(|| f_tail(f, tested, freedom)));
        metrics.set("log_likelihood", -deviance / 2.0);
        metrics.set("aic", deviance + 2.0 * degrees);
        metrics.set("bic", deviance + observations.ln() * degrees);
        metrics
    }

    pub fn save(&self, archive: &mut Archive) {
        archive.put("goodness", &self.goodness);
        archive.put_matrix("whitening", self.whitening.clone());
        let kind = match &self.covariance {
            Covariance::Unknown => "unknown",
            Covariance::Classical => "classical",
            Covariance::Sandwich { roots, wald } => {
                archive.put("wald", wald);
                for (output, root) in roots.iter().enumerate() {
                    archive.put_matrix(&format!("root_{output}"), root.clone());
                }
                "sandwich"
            }
        };
        archive.put("covariance", &kind);
    }

    pub fn load(archive: &mut Archive, form: &Form) -> Result<Self> {
        let (goodness, columns): (Goodness, _) = (archive.take("goodness")?, form.working.cols());
        let lengths = [goodness.residual_squares.len(), goodness.total_squares.len()];
        require(lengths == [form.outputs(); 2], "goodness")?;
        let covariance = match archive.take::<String>("covariance")?.as_str() {
            "classical" => Covariance::Classical,
            "sandwich" => Covariance::Sandwich {
                wald: archive.take("wald")?,
                roots: (0..form.outputs())
                    .map(|output| archive.take_matrix(&format!("root_{output}"), None, columns))
                    .collect::<Result<_>>()?,
            },
            _ => Covariance::Unknown,
        };
        Ok(Self {
            goodness,
            whitening: archive.take_matrix("whitening", None, columns)?,
            covariance,
        })
    }
}
