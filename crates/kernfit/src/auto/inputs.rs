//! The columns that a kernel sees, made from the sources.

use super::rows::{Rows, Source};
use super::trend::{Effect, MOST_JOINT_LEVELS, Trend};
use super::warp::Scaled;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::numeric::linalg::symmetric_eigen;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A level needs this much weight for its effect to say more of the level than of its own rows.
const FEWEST_FOR_EFFECT: f64 = 30.0;

/// Quantities this correlated, directly or through others, are rotated together.
const CORRELATED: f64 = 0.7;

/// With more quantities than this, none are rotated.
const MOST_ROTATED: usize = 100;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Input {
    /// A weighted sum of scaled sources, most often of one.
    Sum(Vec<(usize, f64)>),
    /// An indicator for each of a source's levels.
    Indicators { source: usize, levels: usize },
    /// A number for each of a source's levels; 0 for an unseen one.
    Codes { source: usize, codes: Vec<f64> },
}

impl Input {
    fn width(&self) -> usize {
        if let Self::Indicators { levels, .. } = self { *levels } else { 1 }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Inputs {
    /// One for each source.
    scales: Vec<Scaled>,
    inputs: Vec<Input>,
}

impl Inputs {
    /// Categories are coded by their effect in `trend` if they have many levels, or if `by_effect`.
    pub fn new(
        rows: &Rows,
        sources: &[Source],
        scales: &[Scaled],
        trend: &Trend,
        by_effect: bool,
    ) -> Self {
        let input = |(j, source): (usize, &Source)| match (source.levels, trend.effects.get(j)) {
            (None, _) => Some(Input::Sum(vec![(j, 1.0)])),
            (Some(levels), _) if levels <= if by_effect { 2 } else { MOST_JOINT_LEVELS } => {
                Some(Input::Indicators { source: j, levels })
            }
            (_, Some(Effect::Levels(effects))) => {
                Some(Input::Codes { source: j, codes: codes(rows, j, effects) })
            }
            _ => None,
        };
        Self {
            scales: scales.to_vec(),
            inputs: sources.iter().enumerate().filter_map(input).collect(),
        }
    }

    /// These inputs with each set of correlated quantities turned to its principal axes, so that what
    /// they share and how they differ each get a bandwidth. `None` if there is no such set.
    pub fn rotated(
        &self,
        rows: &Rows,
        sources: &[Source],
        context: &Context,
    ) -> Result<Option<Self>> {
        let quantities: Vec<usize> =
            (0..sources.len()).filter(|&j| sources[j].is_quantity()).collect();
        if quantities.len() > MOST_ROTATED {
            return Ok(None);
        }
        let values = Matrix::from_fn(quantities.len(), rows.count(), |a, i| {
            self.scales[quantities[a]].apply(rows.x[(i, quantities[a])])
        });
        let means: Vec<f64> = (0..values.rows()).map(|a| rows.mean(|i| values[(a, i)])).collect();
        let covariance = Matrix::from_fn(values.rows(), values.rows(), |a, b| {
            rows.mean(|i| (values[(a, i)] - means[a]) * (values[(b, i)] - means[b]))
        });
        let mut set_of: Vec<usize> = (0..quantities.len()).collect();
        for (a, b) in (0..set_of.len())
            .flat_map(|a| (0..a).map(move |b| (a, b)))
            .filter(|&pair| covariance[pair].abs() >= CORRELATED)
        {
            let (from, to) = (set_of[a], set_of[b]);
            set_of.iter_mut().filter(|set| **set == from).for_each(|set| *set = to);
        }
        let mut rotated = None;
        for set in 0..set_of.len() {
            let members: Vec<usize> = (0..set_of.len()).filter(|&a| set_of[a] == set).collect();
            if members.len() < 2 {
                continue;
            }
            let (variances, axes) = symmetric_eigen(
                context,
                &Matrix::from_fn(members.len(), members.len(), |a, b| {
                    covariance[(members[a], members[b])]
                }),
            )?;
            let inputs = &mut rotated.get_or_insert_with(|| self.clone()).inputs;
            inputs.retain(|input| !matches!(input, Input::Sum(parts) if parts.len() == 1 && members.iter().any(|&a| quantities[a] == parts[0].0)));
            for (k, variance) in
                variances.iter().enumerate().filter(|(_, variance)| **variance > 1e-6)
            {
                inputs.push(Input::Sum(
                    members
                        .iter()
                        .zip(axes.row(k))
                        .map(|(&a, share)| (quantities[a], share / variance.sqrt()))
                        .collect(),
                ));
            }
        }
        Ok(rotated)
    }

    /// The columns that share a bandwidth.
    pub fn groups(&self) -> Vec<Range<usize>> {
        let next = |end: &mut usize, input: &Input| {
            *end += input.width();
            Some(*end - input.width()..*end)
        };
        self.inputs.iter().scan(0, next).collect()
    }

    pub fn width(&self) -> usize {
        self.inputs.iter().map(Input::width).sum()
    }

    /// The inputs for rows in compact form.
    pub fn apply(&self, x: &Matrix) -> Matrix {
        let (mut out, mut scaled) = (Matrix::zeros(x.rows(), self.width()), vec![0.0; x.cols()]);
        for i in 0..x.rows() {
            let (row, mut rest) = (x.row(i), out.row_mut(i));
            scaled
                .iter_mut()
                .zip(&self.scales)
                .zip(row)
                .for_each(|((scaled, scale), &value)| *scaled = scale.apply(value));
            for input in &self.inputs {
                let own = rest.split_off_mut(..input.width()).unwrap_or_default();
                match input {
                    Input::Sum(parts) => {
                        own[0] = parts.iter().map(|&(source, share)| share * scaled[source]).sum()
                    }
                    Input::Indicators { source, .. } => own
                        .get_mut(row[*source] as usize)
                        .into_iter()
                        .for_each(|indicator| *indicator = 1.0),
                    Input::Codes { source, codes } => {
                        own[0] = codes.get(row[*source] as usize).copied().unwrap_or(0.0)
                    }
                }
            }
        }
        out
    }

    /// Whether these inputs, read from a file, suit `sources`.
    pub fn is_sound(&self, sources: &[Source]) -> bool {
        let fits = |input: &Input| match input {
            Input::Sum(parts) => parts.iter().all(|part| part.0 < sources.len()),
            Input::Indicators { source, levels } => {
                sources.get(*source).is_some_and(|source| source.levels == Some(*levels))
            }
            Input::Codes { source, .. } => *source < sources.len(),
        };
        self.scales.len() == sources.len()
            && self.inputs.len() <= sources.len()
            && self.width() > 0
            && self.inputs.iter().all(fits)
    }
}

/// The standardised effects of the levels of column `j`, rare levels having the average.
fn codes(rows: &Rows, j: usize, effects: &[f64]) -> Vec<f64> {
    let mut weights = vec![0.0; effects.len() + 1];
    (0..rows.count()).for_each(|i| weights[rows.x[(i, j)] as usize] += rows.weights[i]);
    let codes: Vec<f64> = effects
        .iter()
        .zip(weights)
        .map(|(&effect, weight)| if weight > FEWEST_FOR_EFFECT + 1e-6 { effect } else { 0.0 })
        .collect();
    let (_, deviation) =
        rows.mean_and_deviation(|i| codes.get(rows.x[(i, j)] as usize).copied().unwrap_or(0.0));
    codes.into_iter().map(|code| if deviation > 1e-9 { code / deviation } else { 0.0 }).collect()
}
