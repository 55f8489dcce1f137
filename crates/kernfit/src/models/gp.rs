//! Gaussian process regression: y = f(x) + noise, where f has covariance amplitude × k(x, x').
//!
//! Its mean is kernel ridge regression with the penalty noise / amplitude; see
//! [`crate::solvers::kernel_system`].

use crate::base::error::Result;
use crate::estimator::declaration::Capability;
use crate::estimator::kernel_options::{KernelOptions, declare_kernel_setters};
use crate::estimator::kernel_system::fitted::{KernelSystemFit, Process};
use crate::estimator::kernel_system::{Problem, SolverOptions, declare_solver_setters};
use crate::estimator::learner::{Learned, Learner, declare_estimator};
use crate::estimator::tunable::Tunable;
use crate::prepare::options::Common;
use crate::prepare::schema::Coding;
use crate::prepare::training::Training;
use crate::solvers::kernel_system::scales::Known;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Fits a smooth surface and says how sure it is at each point.
///
/// Left to itself, it learns a bandwidth for each column, the amplitude and the noise by marginal
/// likelihood. Deviations and samples leave the noise out; intervals include it. Past 10,000 distinct rows
/// it approximates, and says so.
///
/// ```
/// use kernfit::GaussianProcessRegressor;
///
/// let x: Vec<f64> = (0..40).map(|i| f64::from(i) / 8.0).collect();
/// let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
/// let model = GaussianProcessRegressor::new().fit(&x, &y)?;
/// let intervals = model.predict_interval(&[1.3, 20.0], 0.9)?;
/// assert!(intervals[1] - intervals[0] < 0.01 && intervals[3] - intervals[2] > 1.0);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
pub struct GaussianProcessRegressor {
    /// The variance of the function, in the target's units squared. Left to itself, or given candidates,
    /// the model takes the most likely.
    #[schemars(extend("exclusiveMinimum" = 0))]
    #[setters(into)]
    amplitude: Tunable<f64>,
    /// The variance of the noise in a row of weight 1, in the target's units squared. Left to itself, or
    /// given candidates, the model takes the most likely.
    #[schemars(extend("minimum" = 0))]
    #[setters(into)]
    noise: Tunable<f64>,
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

declare_estimator!(GaussianProcessRegressor);
declare_kernel_setters!(GaussianProcessRegressor);
declare_solver_setters!(GaussianProcessRegressor);

impl Learner for GaussianProcessRegressor {
    const NAME: &'static str = "gp";
    const CODING: Coding = Coding::OneHot;
    const CAPABILITIES: &'static [Capability] = &[
        Capability::Interval,
        Capability::MeanInterval,
        Capability::Deviation,
        Capability::Samples,
    ];

    type Fitted = KernelSystemFit;

    fn learn(&self, training: &Training<'_>) -> Result<Learned<KernelSystemFit>> {
        let candidates = self.candidates();
        let given = if let [Known::Both { amplitude, noise }] = candidates[..] {
            Some((amplitude, noise))
        } else {
            None
        };
        let problem = Problem::new(&self.kernel, &self.solver, given.is_none(), training)?;
        let (kernel, amplitude, noise, log_likelihood) =
            match (given, &problem.choice.candidates[..]) {
                (Some((amplitude, noise)), [kernel]) if !problem.choice.is_free() => {
                    (kernel.clone(), amplitude, noise, None)
                }
                _ => {
                    let (found, known, parts) = problem.most_likely(&candidates)?;
                    let (amplitude, noise) = match known {
                        Known::Nothing => (found.amplitude, found.amplitude * found.penalty),
                        Known::Penalty(penalty) => (found.amplitude, found.amplitude * penalty),
                        Known::Amplitude(amplitude) => (amplitude, amplitude * found.penalty),
                        Known::Noise(noise) => (found.amplitude, noise),
                        Known::Both { amplitude, noise } => (amplitude, noise),
                    };
                    let is_of_all = problem.is_exact() && parts.is_whole();
                    (found.kernel, amplitude, noise, found.log_likelihood.filter(|_| is_of_all))
                }
            };
        let mut learned = problem.solve(&kernel, (noise / amplitude).min(f64::MAX), true, None)?;
        learned.resolve("amplitude", amplitude);
        learned.resolve("noise", noise);
        // A learned noise is in the units of the weights, which copies add to. A new row is taken to be
        // as precise as the average one.
        let weight =
            if self.noise == Tunable::Auto { problem.data.targets.mean_weight } else { 1.0 };
        learned.predictor.process =
            Some(Process { amplitude, noise: noise / weight, log_likelihood });
        Ok(learned)
    }
}

impl GaussianProcessRegressor {
    /// Every pairing of what was given for the two variances.
    fn candidates(&self) -> Vec<Known> {
        let values = |parameter: &Tunable<f64>| match parameter {
            Tunable::Auto => vec![None],
            Tunable::Value(value) => vec![Some(*value)],
            Tunable::Candidates(values) => values.iter().copied().map(Some).collect(),
        };
        let known = |amplitude, noise| match (amplitude, noise) {
            (None, None) => Known::Nothing,
            (None, Some(0.0)) => Known::Penalty(0.0),
            (None, Some(noise)) => Known::Noise(noise),
            (Some(amplitude), None) => Known::Amplitude(amplitude),
            (Some(amplitude), Some(noise)) => Known::Both { amplitude, noise },
        };
        let with_noises =
            |amplitude| values(&self.noise).into_iter().map(move |noise| known(amplitude, noise));
        values(&self.amplitude).into_iter().flat_map(with_noises).collect()
    }
}
