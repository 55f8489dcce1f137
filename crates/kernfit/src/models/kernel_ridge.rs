//! Kernel ridge regression: f(x) = Σ αᵢ k(x, xᵢ) + b, minimising Σ wᵢ (yᵢ - f(xᵢ))² + alpha ‖f‖².
//!
//! Exactly, it costs O(n²) memory and up to O(n³) time; see [`crate::solvers::kernel_system`].

use crate::base::error::Result;
use crate::estimator::declaration::Capability;
use crate::estimator::kernel_options::{KernelOptions, declare_kernel_setters};
use crate::estimator::kernel_system::fitted::KernelSystemFit;
use crate::estimator::kernel_system::{Problem, Retune, SolverOptions, declare_solver_setters};
use crate::estimator::learner::{Learned, Learner, declare_estimator};
use crate::estimator::tunable::{Tunable, TuningCurve};
use crate::kernels::family::KernelFunction;
use crate::prepare::options::Common;
use crate::prepare::schema::Coding;
use crate::prepare::training::Training;
use crate::solvers::kernel_system::penalty::{PenaltyPath, Score, leave_one_out_error};
use crate::solvers::kernel_system::scales::{Known, Parts};
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Fits a smooth surface as a penalised sum of kernels, one at each training row.
///
/// Left to itself, it learns a bandwidth for each column by marginal likelihood, and then the penalty by
/// leave-one-out error. Past 10,000 distinct rows it approximates, and says so.
///
/// ```
/// use kernfit::KernelRidge;
///
/// let x: Vec<f64> = (0..40).map(|i| f64::from(i) / 8.0).collect();
/// let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
/// let model = KernelRidge::new().fit(&x, &y)?;
/// assert!((model.predict(&[1.3])?[0] - 1.3f64.sin()).abs() < 1e-3);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
pub struct KernelRidge {
    /// The penalty on the size of the fitted function. Left to itself, or given candidates, the model
    /// takes the one with the lowest leave-one-out error.
    #[schemars(extend("minimum" = 0))]
    #[setters(into)]
    alpha: Tunable<f64>,
    #[serde(flatten)]
    #[setters(skip)]
    kernel: KernelOptions,
    #[serde(flatten)]
    #[setters(skip)]
    solver: SolverOptions,
    #[serde(flatten)]
    #[setters(skip)]
    common: Common,
}

declare_estimator!(KernelRidge);
declare_kernel_setters!(KernelRidge);
declare_solver_setters!(KernelRidge);

impl Learner for KernelRidge {
    const NAME: &'static str = "kernel-ridge";
    const CODING: Coding = Coding::OneHot;
    const CAPABILITIES: &'static [Capability] = &[Capability::SeveralTargets];

    type Fitted = KernelSystemFit;

    fn learn(&self, training: &Training<'_>) -> Result<Learned<KernelSystemFit>> {
        let tunes = !matches!(self.alpha, Tunable::Value(_));
        let problem = Problem::new(&self.kernel, &self.solver, tunes, training)?;
        let (kernel, mut path, mut criterion) = self.tune(&problem, training)?;
        let (start, unit) = (path.best.0, problem.data.unit_penalty(&kernel));
        let retune: Retune<'_> = &mut |score| {
            path = self.path(start, unit, score)?;
            criterion = "leave-one-out RMSE of a sample of the rows";
            Ok(path.best.0)
        };
        let mut learned = problem.solve(&kernel, start, false, tunes.then_some(retune))?;
        learned.resolve("alpha", path.best.0);
        learned.tuning =
            tunes.then(|| TuningCurve::new("alpha", criterion, path.points, path.best.0));
        Ok(learned)
    }
}

impl KernelRidge {
    /// The best kernel, the penalties tried with it, and what their errors are.
    fn tune(
        &self,
        problem: &Problem<'_>,
        training: &Training<'_>,
    ) -> Result<(KernelFunction, PenaltyPath, &'static str)> {
        let fixed = if let Tunable::Value(alpha) = self.alpha { Some(alpha) } else { None };
        let (mut kernels, mut likely, mut parts) = (problem.choice.candidates.clone(), None, None);
        if problem.choice.is_free() {
            let (estimate, _, used) =
                problem.most_likely(&[fixed.map_or(Known::Nothing, Known::Penalty)])?;
            (kernels, likely, parts) = (vec![estimate.kernel], Some(estimate.penalty), Some(used));
        }
        if let (Some(alpha), [_]) = (fixed, &kernels[..]) {
            return Ok((kernels.remove(0), PenaltyPath::among(&[alpha], &|_| Ok(f64::NAN))?, ""));
        }
        training.context.stage("choosing the penalty");
        let parts = match parts {
            // Whoever lists candidates is owed their exact errors.
            _ if problem.is_exact() && self.alpha != Tunable::Auto => Parts::whole(&problem.data),
            Some(parts) => parts,
            None => problem.parts()?,
        };
        let mut best: Option<(KernelFunction, PenaltyPath)> = None;
        for kernel in kernels {
            let unit = problem.data.unit_penalty(&kernel);
            let score = |penalty| leave_one_out_error(&parts, &kernel, penalty, training.context);
            let path = self.path(likely.unwrap_or(0.03 * unit), unit, &score)?;
            if best.as_ref().is_none_or(|(_, leader)| path.best.1 < leader.best.1) {
                best = Some((kernel, path));
            }
        }
        let (kernel, path) = best.expect("there is at least one candidate");
        let whole = parts.is_whole();
        Ok((
            kernel,
            path,
            if whole { "leave-one-out RMSE" } else { "leave-one-out RMSE within neighbourhoods" },
        ))
    }

    fn path(&self, start: f64, unit: f64, score: Score<'_>) -> Result<PenaltyPath> {
        match &self.alpha {
            Tunable::Auto => PenaltyPath::from(start, unit, score),
            Tunable::Value(alpha) => PenaltyPath::among(&[*alpha], score),
            Tunable::Candidates(alphas) => PenaltyPath::among(alphas, score),
        }
    }
}
