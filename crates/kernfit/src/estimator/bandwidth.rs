//! The `bandwidth` and `gamma` parameters, which every model with a distance kernel reads alike.

use super::tunable::Tunable;
use crate::base::error::{Error, Result};
use crate::base::table::NameIndex;
use crate::base::text::{counted, quoted_list, readable};
use crate::prepare::scaling::{Scale, Scaling};
use crate::prepare::schema::{Group, Role};
use crate::prepare::training::Training;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// The distance over which a kernel's similarity fades. Setters take a number, an array or vector of
/// candidates, or an array of `(column, bandwidth)` pairs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Bandwidth {
    /// Let the model choose.
    #[default]
    Auto,
    /// One for all columns, after scaling; with one column and no `scale`, in that column's own units.
    #[serde(untagged)]
    Value(f64),
    /// The best of these values.
    #[serde(untagged)]
    Candidates(Vec<f64>),
    /// One for each column, in its own units.
    #[serde(untagged)]
    PerColumn(BTreeMap<String, f64>),
}

impl From<f64> for Bandwidth {
    fn from(value: f64) -> Self {
        Self::Value(value)
    }
}

impl From<Vec<f64>> for Bandwidth {
    fn from(candidates: Vec<f64>) -> Self {
        Self::Candidates(candidates)
    }
}

impl<const N: usize> From<[f64; N]> for Bandwidth {
    fn from(candidates: [f64; N]) -> Self {
        Self::Candidates(candidates.into())
    }
}

impl<const N: usize> From<[(&str, f64); N]> for Bandwidth {
    fn from(columns: [(&str, f64); N]) -> Self {
        Self::PerColumn(columns.map(|(name, value)| (name.to_owned(), value)).into())
    }
}

/// What the user asked for. Bandwidths are one for each group of columns, in its own units; an
/// infinite one ignores its group.
#[derive(Debug, Clone)]
pub enum Request {
    Auto,
    Fixed(Vec<f64>),
    /// The best of these multiples of [`Bandwidths::spreads`].
    Among(Vec<f64>),
}

/// A request, with the columns that it is about.
#[derive(Debug, Clone)]
pub struct Bandwidths {
    pub request: Request,
    pub groups: Vec<Group>,
    /// For each group, what is 1 after scaling. Infinite for a scaled column that never varied.
    pub spreads: Vec<f64>,
    /// The scale in force, never `Auto`.
    pub scale: Scale,
    named: bool,
    /// Whether one number was given for one column, with no scale.
    in_own_units: bool,
}

impl Bandwidths {
    /// `gamma` is 1/2σ² after scaling, and the caller has checked that its kernel takes one.
    pub fn new(
        bandwidth: &Bandwidth,
        gamma: Option<&Tunable<f64>>,
        scale: Scale,
        training: &Training<'_>,
    ) -> Result<Self> {
        let encoder = &training.schema.features;
        let groups = encoder.groups();
        if gamma.is_some() && *bandwidth != Bandwidth::Auto {
            return Err(Error::parameter("`bandwidth` and `gamma` set the same thing")
                .with_help("give only one of them"));
        }
        if matches!(bandwidth, Bandwidth::Value(_) | Bandwidth::Candidates(_))
            && scale == Scale::Auto
            && encoder.fields.len() > 1
        {
            return Err(Error::parameter(format!("one `bandwidth` for {} needs an explicit `scale`, since their units differ", counted(encoder.fields.len(), "column")))
                .with_help("pass `scale=\"standard\"` to measure it in standard deviations or `scale=\"none\"` to use the columns as they are, or give each column its own"));
        }
        let in_own_units = scale == Scale::Auto && *bandwidth != Bandwidth::Auto;
        let scale = match (scale, bandwidth) {
            (Scale::Auto, Bandwidth::Auto) => Scale::Standard,
            (Scale::Auto, _) => Scale::None,
            _ => scale,
        };
        let scaling = Scaling::new(scale, training)?;
        let spreads = groups.iter().map(|group| scaling.spreads[group.columns.start]).collect();
        let mut bandwidths = Self {
            request: Request::Auto,
            groups,
            spreads,
            scale,
            named: encoder.named,
            in_own_units,
        };
        let sigma = |gamma: &f64| (0.5 / gamma).sqrt();
        bandwidths.request = match (bandwidth, gamma) {
            (_, Some(Tunable::Value(gamma))) => Request::Fixed(bandwidths.multiple(sigma(gamma))),
            (_, Some(Tunable::Candidates(gammas))) => {
                Request::Among(gammas.iter().map(sigma).collect())
            }
            (Bandwidth::Auto, _) => Request::Auto,
            (Bandwidth::Value(value), _) => Request::Fixed(bandwidths.multiple(*value)),
            (Bandwidth::Candidates(values), _) => Request::Among(values.clone()),
            (Bandwidth::PerColumn(given), _) => {
                Request::Fixed(bandwidths.for_each_group(given, training)?)
            }
        };
        bandwidths.check_not_too_narrow(training)?;
        Ok(bandwidths)
    }

    /// The bandwidths that are `multiple` after scaling.
    pub fn multiple(&self, multiple: f64) -> Vec<f64> {
        self.groups
            .iter()
            .zip(&self.spreads)
            .map(|(group, spread)| if self.keeps_its_own(group) { 1.0 } else { spread * multiple })
            .collect()
    }

    /// Whether `group` marks missing cells of a lone column, in whose units the bandwidth is.
    pub fn keeps_its_own(&self, group: &Group) -> bool {
        self.in_own_units && group.role == Role::MissingMark
    }

    /// One over the bandwidth of each encoded column.
    pub fn factors(&self, bandwidths: &[f64]) -> Vec<f64> {
        self.groups
            .iter()
            .zip(bandwidths)
            .flat_map(|(group, bandwidth)| group.columns.clone().map(move |_| 1.0 / bandwidth))
            .collect()
    }

    /// `bandwidths` as a value of the parameter, which gives them back exactly. Ignored groups are left out.
    pub fn as_parameter(&self, bandwidths: &[f64]) -> Value {
        let key = |group: &Group| match group.name.strip_prefix('x') {
            Some(position) if !self.named && group.role != Role::MissingMark => position.to_owned(),
            _ => group.name.clone(),
        };
        self.groups
            .iter()
            .zip(bandwidths)
            .filter(|(_, bandwidth)| bandwidth.is_finite())
            .map(|(group, &bandwidth)| (key(group), bandwidth))
            .collect()
    }

    fn for_each_group(
        &self,
        given: &BTreeMap<String, f64>,
        training: &Training<'_>,
    ) -> Result<Vec<f64>> {
        let names = NameIndex::new(self.groups.iter().map(|group| group.name.as_str()), false);
        let mut found = vec![None; self.groups.len()];
        for (name, &value) in given {
            let name = if !self.named && name.parse::<usize>().is_ok() {
                &format!("x{name}")
            } else {
                name
            };
            match names.find(name, "the data") {
                Ok(group) => found[group] = Some(value),
                // These rows may lack the missing cells of those that the bandwidths were learned on.
                Err(_) if name.ends_with("[missing]") => {}
                Err(error) => {
                    return Err(Error::parameter(format!("`bandwidth`: {}", error.message()))
                        .with_help(error.help().unwrap_or_default()));
                }
            }
        }
        let columns = &training.statistics()?.features;
        let or_default = |(group, found): (&Group, Option<f64>)| match group.role {
            Role::MissingMark => found.or(Some(1.0)),
            _ => found.or(columns[group.columns.clone()]
                .iter()
                .all(|column| column.range() == 0.0)
                .then_some(f64::INFINITY)),
        };
        let found: Vec<Option<f64>> = self.groups.iter().zip(found).map(or_default).collect();
        found.iter().copied().collect::<Option<_>>().ok_or_else(|| {
            let lacking = self
                .groups
                .iter()
                .zip(&found)
                .filter(|(_, found)| found.is_none())
                .map(|(group, _)| &group.name);
            Error::parameter(format!("`bandwidth` has no value for {}", quoted_list(lacking)))
                .with_help("give one for each column, or leave the column out")
        })
    }

    /// Beyond this, squared distances in bandwidths could overflow.
    fn check_not_too_narrow(&self, training: &Training<'_>) -> Result<()> {
        let narrowest = match &self.request {
            Request::Auto => return Ok(()),
            Request::Fixed(bandwidths) => bandwidths.clone(),
            Request::Among(multiples) => {
                self.multiple(multiples.iter().copied().fold(f64::INFINITY, f64::min))
            }
        };
        let columns = &training.statistics()?.features;
        match self.groups.iter().zip(narrowest).find(|(group, bandwidth)| {
            *bandwidth < (1e-30 * columns[group.columns.start].range()).max(1e-130)
        }) {
            None => Ok(()),
            Some((group, bandwidth)) => Err(Error::parameter(format!(
                "a `bandwidth` of {} is too narrow for column {:?}",
                readable(bandwidth),
                group.name
            ))
            .with_help("give at least 1e-30 of the column's range")),
        }
    }
}
