//! Ridge regression: least squares plus `alpha` times the squared length of the scaled coefficients.
//!
//! Costs O(n·d²), or O(n²·d) with more columns than rows. Choosing `alpha` takes one more pass for all
//! the candidates together, and one to find copied rows.

use crate::base::error::Result;
use crate::base::notes::NoteKind;
use crate::estimator::declaration::Capability;
use crate::estimator::learner::{Learned, Learner, declare_estimator};
use crate::estimator::linear::fitted::LinearFit;
use crate::estimator::linear::inference::Covariance;
use crate::estimator::linear::least_squares::{
    LeastSquares, needs_earlier_rows, share_among_dependent, spreads,
};
use crate::estimator::linear::leave_one_out::choose;
use crate::estimator::linear::state::State;
use crate::estimator::linear::wide::{Wide, is_wide};
use crate::estimator::tunable::{Tunable, TuningCurve};
use crate::numeric::double::{Double, DoubleMatrix};
use crate::prepare::options::Common;
use crate::prepare::scaling::Scale;
use crate::prepare::schema::Coding;
use crate::prepare::training::Training;
use crate::solvers::least_squares::{Candidates, Problem, Terms};
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The number of penalties that `"auto"` tries.
const GRID: usize = 48;

/// Fits a line or plane by least squares, with a penalty that shrinks the coefficients.
///
/// It predicts better than plain least squares when columns are many or nearly dependent. The
/// penalty is chosen by exact leave-one-out error, and the intercept is not penalised.
///
/// ```
/// use kernfit::{Ridge, Scale};
///
/// let model = Ridge::new().alpha(2.0).scale(Scale::None).fit(&[-1.0, 0.0, 1.0], &[-4.0, 0.0, 4.0])?;
/// assert_eq!(model.predict(&[1.0])?[0], 2.0);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
pub struct Ridge {
    /// The penalty on the sum of squares of the scaled columns' coefficients, or candidates for it.
    #[schemars(extend("minimum" = 0))]
    #[setters(into)]
    alpha: Tunable<f64>,
    /// Whether to fit a constant term. Without one the fit passes through zero.
    fit_intercept: bool,
    /// How columns are scaled before they are penalised. Coefficients are reported in their own units.
    scale: Scale,
    #[serde(flatten)]
    #[setters(skip)]
    common: Common,
}

impl Default for Ridge {
    fn default() -> Self {
        Self {
            alpha: Tunable::Auto,
            fit_intercept: true,
            scale: Scale::Auto,
            common: Common::default(),
        }
    }
}

declare_estimator!(Ridge);

impl Learner for Ridge {
    const NAME: &'static str = "ridge";
    const CODING: Coding = Coding::Contrasts;
    const CAPABILITIES: &'static [Capability] = &[
        Capability::Coefficients,
        Capability::Diagnostics,
        Capability::PartialFit,
        Capability::SeveralTargets,
    ];

    type Fitted = LinearFit;

    fn learn(&self, training: &Training<'_>) -> Result<Learned<LinearFit>> {
        if !is_wide(training)? {
            return self.solve(training, None);
        }
        let spreads = spreads(self.scale, training, &training.statistics()?.features)?;
        let wide = Wide::new(training, &spreads, self.fit_intercept)?;
        let terms = Terms::Columns(training.width());
        let (alpha, tuning) = self
            .choose_alpha(training, &terms, &spreads, &|alphas| Ok(wide.dual.candidates(alphas)))?;
        Ok(self.report(wide.fit(training, alpha, Covariance::Unknown), alpha, tuning))
    }

    fn resume(&self, earlier: &LinearFit, training: &Training<'_>) -> Result<Learned<LinearFit>> {
        if !matches!(self.alpha, Tunable::Value(_)) {
            return Err(needs_earlier_rows("tuning `alpha`", "give `alpha` one value"));
        }
        self.solve(training, Some(earlier.state()?))
    }
}

impl Ridge {
    fn solve(
        &self,
        training: &Training<'_>,
        earlier: Option<&State>,
    ) -> Result<Learned<LinearFit>> {
        let (terms, intercept) = (Terms::Columns(training.width()), self.fit_intercept);
        let earlier_sums = earlier.map(|state| state.gram(training, &terms)).transpose()?;
        let squares = LeastSquares { training, terms: &terms, earlier: earlier_sums.as_deref() };
        let gram = squares.gather()?;
        let columns = State::columns_after(earlier, training)?;
        let spreads = spreads(self.scale, training, &columns)?;
        let (alpha, tuning) = self.choose_alpha(training, &terms, &spreads, &|alphas| {
            // From the middle of their range, rounding matters least to the candidates at both ends.
            let least = alphas.iter().copied().rfind(|&alpha| alpha > 0.0).unwrap_or(0.0);
            let base = least.sqrt() * alphas[0].sqrt();
            let problem =
                Problem { intercept, penalty: Some(&penalty(base, &spreads)), magnification: None };
            Candidates::penalised(
                training.context,
                &gram.solve(training.context, problem)?,
                &spreads,
                base,
                alphas,
            )
        })?;
        let problem =
            Problem { intercept, penalty: Some(&penalty(alpha, &spreads)), magnification: None };
        let (gram, mut solution) = squares.solve(gram, problem)?;
        let notes = share_among_dependent(training, &gram, &mut solution, intercept);
        let fit = LinearFit::new(training, terms, intercept, (gram, solution), Covariance::Unknown);
        let mut learned = self.report(fit.remembering(columns), alpha, tuning);
        learned.notes.extend(notes);
        Ok(learned)
    }

    /// `candidates` is given the penalties in falling order.
    fn choose_alpha(
        &self,
        training: &Training<'_>,
        terms: &Terms,
        spreads: &[f64],
        candidates: &dyn Fn(&[f64]) -> Result<Candidates>,
    ) -> Result<(f64, Option<TuningCurve>)> {
        let mut alphas = match &self.alpha {
            Tunable::Value(alpha) => return Ok((*alpha, None)),
            Tunable::Candidates(alphas) => alphas.clone(),
            Tunable::Auto => grid(training, spreads)?,
        };
        alphas.sort_by(|a, b| b.total_cmp(a));
        alphas.dedup();
        let curve = choose(training, terms, candidates(&alphas)?, ("alpha", &alphas), false)?;
        Ok((curve.chosen, Some(curve)))
    }

    fn report(
        &self,
        fit: LinearFit,
        alpha: f64,
        tuning: Option<TuningCurve>,
    ) -> Learned<LinearFit> {
        let mut learned = Learned::new(fit);
        learned.resolve("alpha", alpha);
        if self.scale == Scale::Auto {
            learned.resolve("scale", "standard");
        }
        let points = tuning.as_ref().map_or(&[][..], |curve| &curve.points);
        if points.len() > 2 && points[points.len() - 1].0 == alpha {
            let message = match self.alpha {
                Tunable::Auto => {
                    "the largest penalty did best: no straight-line effect stands out from the noise"
                }
                _ => "`alpha` is the largest of its candidates; a larger one may do better",
            };
            learned.note(NoteKind::Tuning, message);
        }
        Learned { tuning, ..learned }
    }
}

fn penalty(alpha: f64, spreads: &[f64]) -> DoubleMatrix {
    let mut penalty = DoubleMatrix::zeros(1 + spreads.len(), 1 + spreads.len());
    for (j, &spread) in spreads.iter().enumerate() {
        penalty.set(1 + j, 1 + j, Double::from(alpha * spread * spread));
    }
    penalty
}

/// Penalties from one that changes almost nothing to one that leaves almost nothing.
fn grid(training: &Training<'_>, spreads: &[f64]) -> Result<Vec<f64>> {
    let statistics = training.statistics()?;
    let sizes = statistics
        .features
        .iter()
        .zip(spreads)
        .map(|(column, spread)| column.squares / (spread * spread));
    let (least, total) = sizes
        .filter(|&size| size > 0.0)
        .fold((f64::INFINITY, 0.0), |(least, total), size| (size.min(least), total + size));
    if total == 0.0 {
        return Ok(vec![1.0]);
    }
    let (rows, high) = (statistics.counts.used, 100.0 * total);
    // Near interpolation, leverages under a smaller penalty would differ from 1 only by rounding.
    let low =
        if rows > 2 * spreads.len() { 1e-8 * least } else { 1e-4 * least.max(total / rows as f64) };
    let low = low.max(1e-20 * high);
    Ok((0..GRID).map(|k| low * (high / low).powf(k as f64 / (GRID - 1) as f64)).collect())
}
