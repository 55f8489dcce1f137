//! A model's description of itself, derived from its settings type.
//!
//! The type's doc comment, its fields' doc comments, types, defaults and `schemars` limits are the one
//! source of flags, help, Python signatures and the reference manual.

use super::parameter::{Parameter, Parameters};
use crate::base::error::{Error, Result};
use crate::base::text::nearest_name;
use crate::prepare::options::Common;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};

/// What a model is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// Predicts numbers.
    Regression,
    /// Predicts a category.
    Classification,
    /// Maps rows to new columns, and has no target.
    Transformation,
}

/// Something that a model offers beyond predictions. Front ends show a method or flag for each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// [`Model::coefficients`](crate::Model::coefficients).
    Coefficients,
    /// [`Quantity::Interval`](crate::Quantity::Interval), by a formula.
    Interval,
    /// [`Quantity::MeanInterval`](crate::Quantity::MeanInterval).
    MeanInterval,
    /// [`Quantity::Deviation`](crate::Quantity::Deviation).
    Deviation,
    /// [`Quantity::Probability`](crate::Quantity::Probability).
    Probability,
    /// [`Quantity::Decision`](crate::Quantity::Decision).
    Decision,
    /// [`Quantity::Slope`](crate::Quantity::Slope).
    Slope,
    /// [`Quantity::Neighbors`](crate::Quantity::Neighbors).
    Neighbors,
    /// Leverage, influence and other figures for each training row.
    Diagnostics,
    /// Draws from the predictive distribution.
    Samples,
    /// [`Estimator::partial_fit`](crate::Estimator::partial_fit).
    PartialFit,
    /// Several targets in one fit.
    SeveralTargets,
}

/// What a model is called, what it does, and what it takes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Declaration {
    /// Its name in the shell, such as `knn`.
    pub name: &'static str,
    /// The name of its Rust type and Python class, such as `KNeighborsRegressor`.
    pub class: String,
    /// What it does, in one sentence.
    pub summary: String,
    /// More about it, in paragraphs; possibly empty.
    pub details: String,
    /// What it is for.
    pub task: Task,
    /// What it offers beyond predictions.
    pub capabilities: &'static [Capability],
    /// Its own parameters, then those that every model takes.
    pub parameters: Vec<Parameter>,
}

impl Declaration {
    pub(crate) fn derive<S: JsonSchema + Serialize + Default>(
        name: &'static str,
        task: Task,
        capabilities: &'static [Capability],
    ) -> Self {
        let generator = SchemaSettings::default()
            .with(|settings| settings.inline_subschemas = true)
            .into_generator();
        Self::from_schema(
            name,
            task,
            capabilities,
            generator.into_root_schema_for::<S>().as_value(),
            to_parameters(&S::default()),
        )
    }

    fn from_schema(
        name: &'static str,
        task: Task,
        capabilities: &'static [Capability],
        schema: &serde_json::Value,
        defaults: Parameters,
    ) -> Self {
        // What follows the first code block is for Rust's readers alone.
        let prose = schema["description"]
            .as_str()
            .and_then(|text| text.split("```").next())
            .unwrap_or_default();
        let mut paragraphs = prose
            .trim()
            .split("\n\n")
            .map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
        let common = to_parameters(&Common::default());
        let parameter = |(name, default): (String, _)| {
            Parameter::from_schema(
                &name,
                &schema["properties"][&name],
                default,
                common.contains_key(&name),
            )
        };
        Self {
            name,
            class: schema["title"].as_str().unwrap_or(name).to_owned(),
            summary: paragraphs.next().unwrap_or_default(),
            details: paragraphs.collect::<Vec<_>>().join("\n\n"),
            task,
            capabilities,
            parameters: defaults.into_iter().map(parameter).collect(),
        }
    }

    /// Whether the model offers `capability`.
    pub fn offers(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// The parameter called `name`, or an error that says which the model has.
    pub fn parameter(&self, name: &str) -> Result<&Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name).ok_or_else(|| {
            let names = || self.parameters.iter().map(|parameter| parameter.name.as_str());
            let help = match nearest_name(name, names()) {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => format!("it takes `{}`", names().collect::<Vec<_>>().join("`, `")),
            };
            Error::parameter(format!(
                "the {} model has no parameter `{}`",
                self.name,
                name.escape_debug()
            ))
            .with_help(help)
        })
    }

    /// Fails unless the model has each of `parameters`, and each can take its value.
    pub fn check(&self, parameters: &Parameters) -> Result<()> {
        parameters.iter().try_for_each(|(name, value)| self.parameter(name)?.check(value))
    }
}

pub(crate) fn to_parameters(settings: &impl Serialize) -> Parameters {
    match serde_json::to_value(settings) {
        Ok(serde_json::Value::Object(parameters)) => parameters,
        _ => unreachable!("settings are structs with text keys"),
    }
}
