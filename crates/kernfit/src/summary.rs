//! Everything about a fitted model that a person or a script would ask first.

use crate::estimator::metrics::Metrics;
use crate::estimator::model::Model;
use crate::estimator::parameter::Parameters;
use crate::estimator::predictor::Coefficient;
use serde::Serialize;

/// A fitted model in brief. Serialised, it is what `kernfit fit --json` prints.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The model's name in the shell.
    pub model: &'static str,
    /// The target's name; several are joined by commas.
    pub target: Option<String>,
    /// The number of rows used.
    pub rows: usize,
    /// The columns used.
    pub features: Vec<String>,
    /// A classifier's classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classes: Option<Vec<String>>,
    /// The settings, every `auto` resolved.
    pub parameters: Parameters,
    /// What is known of the error.
    pub metrics: Metrics,
    /// The coefficients of the output that is scored, if the model has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coefficients: Option<Vec<Coefficient>>,
    /// What the fit had to say.
    pub notes: Vec<String>,
}

impl Model {
    /// The model in brief.
    pub fn summary(&self) -> Summary {
        let targets: Vec<&str> = self.targets().iter().map(|target| target.name).collect();
        Summary {
            model: self.name(),
            target: (!targets.is_empty()).then(|| targets.join(", ")),
            rows: self.rows().used,
            features: self.features().iter().map(|feature| feature.name.to_owned()).collect(),
            classes: self.classes().map(<[String]>::to_vec),
            parameters: self.parameters().clone(),
            metrics: self.metrics(),
            coefficients: self.coefficients_of(self.predictor().scored_output(0), 0.95),
            notes: self.notes().iter().map(ToString::to_string).collect(),
        }
    }
}
