//! Ordinary and weighted least squares, with the inference of R's `lm`.
//!
//! Costs O(n·d²), in one pass over the rows unless the columns are nearly dependent or the fit is
//! nearly perfect; see [`crate::solvers::least_squares`].

use crate::base::error::Result;
use crate::base::notes::NoteKind;
use crate::estimator::declaration::Capability;
use crate::estimator::learner::{Learned, Learner, declare_estimator};
use crate::estimator::linear::fitted::LinearFit;
use crate::estimator::linear::inference::Covariance;
use crate::estimator::linear::least_squares::{
    LeastSquares, deviations, needs_earlier_rows, share_among_dependent, too_few_rows,
};
use crate::estimator::linear::robust::hc3;
use crate::estimator::linear::wide::{Wide, is_wide};
use crate::prepare::options::Common;
use crate::prepare::schema::Coding;
use crate::prepare::training::Training;
use crate::solvers::least_squares::{Gram, Problem, Terms};
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How standard errors are estimated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CovType {
    /// Taking the noise to be alike in every row.
    #[default]
    Classical,
    /// From each row's own leave-one-out residual, which allows for noise that varies.
    Hc3,
}

/// Fits a straight line or plane by least squares, with standard errors, tests and intervals.
///
/// It raises its own precision when the columns are nearly dependent. Columns that are exactly
/// dependent share their effect, and are named in a note.
///
/// ```
/// let model = kernfit::LinearRegression::new().fit(&[1.0, 2.0, 3.0, 4.0], &[3.1, 4.9, 7.1, 8.9])?;
/// let slope = &model.coefficients().unwrap()[1];
/// assert!((slope.estimate - 1.96).abs() < 1e-12 && slope.p_value < Some(0.001));
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
pub struct LinearRegression {
    /// Whether to fit a constant term. Without one the fit passes through zero.
    fit_intercept: bool,
    /// How to estimate standard errors: classical takes the noise to be alike in every row, and hc3
    /// lets it vary.
    cov_type: CovType,
    #[serde(flatten)]
    #[setters(skip)]
    common: Common,
}

impl Default for LinearRegression {
    fn default() -> Self {
        Self { fit_intercept: true, cov_type: CovType::default(), common: Common::default() }
    }
}

declare_estimator!(LinearRegression);

impl Learner for LinearRegression {
    const NAME: &'static str = "linear";
    const CODING: Coding = Coding::Contrasts;
    const CAPABILITIES: &'static [Capability] = &[
        Capability::Coefficients,
        Capability::Interval,
        Capability::MeanInterval,
        Capability::Diagnostics,
        Capability::PartialFit,
        Capability::SeveralTargets,
    ];

    type Fitted = LinearFit;

    fn learn(&self, training: &Training<'_>) -> Result<Learned<LinearFit>> {
        if !is_wide(training)? {
            return self.solve(training, None);
        }
        let statistics = training.statistics()?;
        let spreads = deviations(&statistics.features, self.fit_intercept);
        let fit = Wide::new(training, &spreads, self.fit_intercept)?.fit(
            training,
            0.0,
            Covariance::Classical,
        );
        let mut learned = Learned::new(self.with_covariance(training, fit, None)?);
        learned.note(NoteKind::Rank, too_few_rows(statistics.counts.used, training.width()));
        Ok(learned)
    }

    fn resume(&self, earlier: &LinearFit, training: &Training<'_>) -> Result<Learned<LinearFit>> {
        if self.cov_type == CovType::Hc3 {
            return Err(needs_earlier_rows("`cov_type=\"hc3\"`", "use `cov_type=\"classical\"`"));
        }
        self.solve(
            training,
            Some(&*earlier.state()?.gram(training, &Terms::Columns(training.width()))?),
        )
    }
}

impl LinearRegression {
    fn solve(&self, training: &Training<'_>, earlier: Option<&Gram>) -> Result<Learned<LinearFit>> {
        let (terms, intercept) = (Terms::Columns(training.width()), self.fit_intercept);
        let squares = LeastSquares { training, terms: &terms, earlier };
        let (gram, mut solution) =
            squares.solve(squares.gather()?, Problem { intercept, ..Problem::default() })?;
        let notes = share_among_dependent(training, &gram, &mut solution, intercept);
        let effects = std::mem::take(&mut solution.effects);
        let fit =
            LinearFit::new(training, terms, intercept, (gram, solution), Covariance::Classical);
        Ok(Learned {
            notes,
            ..Learned::new(self.with_covariance(training, fit, Some(effects.row(0)))?)
        })
    }

    fn with_covariance(
        &self,
        training: &Training<'_>,
        mut fit: LinearFit,
        effects: Option<&[f64]>,
    ) -> Result<LinearFit> {
        if self.cov_type == CovType::Hc3 {
            fit.inference.covariance = hc3(training, &fit, effects)?;
        }
        Ok(fit)
    }
}
