//! Partial dependence: the mean prediction when every row is given the same value of one column.

use super::probe::Probe;
use crate::base::context::Context;
use crate::base::dataset::Dataset;
use crate::base::error::{Error, Result};
use crate::base::matrix::Matrix;
use crate::base::table::{ColumnKind, NameIndex, Table};
use crate::estimator::model::Model;
use crate::prepare::binding::Binding;
use crate::prepare::schema::{Field, Form};
use serde::Serialize;

/// The most points on a curve.
const MOST_POINTS: usize = 41;

/// The rows from which a curve's points are chosen.
const SURVEYED_ROWS: usize = 10_000;

/// The rows that are predicted at each point.
const AVERAGED_ROWS: usize = 300;

/// How a model's prediction changes along one column, the others staying as they are in the data.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Effect {
    /// The column's name.
    pub column: String,
    /// What it holds.
    pub kind: ColumnKind,
    /// The points of the curve, rising: numbers, days since 1970, or the indices of a category's levels.
    pub values: Vec<f64>,
    /// For a category, the label of each point.
    pub labels: Option<Vec<String>>,
    /// The share of the rows that lie nearest each point. Where it is small, the curve is a guess.
    pub shares: Vec<f64>,
    /// The model's outputs; for a classifier, its classes.
    pub outputs: Vec<String>,
    /// For each output, the mean prediction at each point, in the target's units. For a classifier,
    /// the share of the rows that are given that class.
    pub curves: Vec<Vec<f64>>,
}

impl Model {
    /// The effect of `column` on the rows of `features`. The curve spans the middle 99% of a column of
    /// many values, and at most the 41 commonest levels of a category. A large table is sampled.
    ///
    /// ```
    /// let x = [[1.0, 5.0], [2.0, 3.0], [3.0, 7.0]];
    /// let model = kernfit::LinearRegression::new().fit(&x, &x.map(|[a, b]| 10.0 * a + b))?;
    /// let effect = model.effect(&(&x).into(), "x0", &kernfit::Context::new())?;
    /// assert_eq!(effect.values, [1.0, 2.0, 3.0]);
    /// assert!((effect.curves[0][2] - 35.0).abs() < 1e-9);
    /// # Ok::<(), kernfit::Error>(())
    /// ```
    pub fn effect(&self, features: &Table<'_>, column: &str, context: &Context) -> Result<Effect> {
        self.weighted_effect(&Dataset::without_target(features), column, context)
    }

    /// Like [`effect`](Self::effect), with each row of `data` counted by its weight. Targets are not read.
    pub fn weighted_effect(
        &self,
        data: &Dataset<'_>,
        column: &str,
        context: &Context,
    ) -> Result<Effect> {
        let mut rows = Dataset::without_target(data.features());
        if let Some(weights) = data.weights() {
            rows = rows.with_weights(weights.column(0))?;
        }
        let encoder = &self.schema().features;
        let number = self.feature_number(column)?;
        let field = &encoder.fields[number];
        let probe = Probe::new(self, &rows, SURVEYED_ROWS, context)?;
        let (binding, weights) = (Binding::new(encoder, probe.features())?, probe.weights());
        let cells = (0..probe.x.rows()).map(|row| (binding.value(number, row), weights[row]));
        let mut present: Vec<(f64, f64)> = cells.filter(|cell| cell.0.is_finite()).collect();
        if present.is_empty() {
            return Err(Error::data(format!(
                "column {:?} has no value that the model knows",
                field.name
            )));
        }
        present.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (values, shares) = points(&present, field.levels().is_some());

        let mut rows: Vec<usize> = (0..probe.x.rows()).collect();
        fastrand::Rng::with_seed(self.seed()).shuffle(&mut rows);
        rows.truncate(if self.predictor().is_cheap_per_row() {
            SURVEYED_ROWS
        } else {
            AVERAGED_ROWS
        });
        let (mut x, columns) = (probe.x.view().select_rows(&rows), probe.columns_of(number));
        let weights: Vec<f64> = rows.iter().map(|&row| weights[row]).collect();
        let outputs = self.classes().map_or_else(|| self.output_names(), <[String]>::to_vec);
        let mut curves = vec![Vec::new(); outputs.len()];
        for &value in &values {
            (0..x.rows()).for_each(|i| encode(field, value, &mut x.row_mut(i)[columns.clone()]));
            let answers = probe.predict(x.view(), context)?;
            for (output, curve) in curves.iter_mut().enumerate() {
                curve.push(mean_answer(&answers, &weights, output, self.classes().is_some()));
            }
        }
        let labels = field.levels().map(|levels| {
            values.iter().map(|&level| levels.labels()[level as usize].clone()).collect()
        });
        Ok(Effect {
            column: field.name.clone(),
            kind: field.kind(),
            values,
            labels,
            shares,
            outputs,
            curves,
        })
    }

    /// The place among the model's features of the one with this name, or this position in training.
    fn feature_number(&self, column: &str) -> Result<usize> {
        let fields = &self.schema().features.fields;
        let names = NameIndex::new(fields.iter().map(|field| field.name.as_str()), false);
        let placed = || fields.iter().position(|field| column.parse() == Ok(field.position));
        names.find(column, "the model").or_else(|error| placed().ok_or(error))
    }
}

/// The points at which to draw a column whose values, with their weights, are `sorted`, and the share of
/// the weight at each.
fn points(sorted: &[(f64, f64)], is_category: bool) -> (Vec<f64>, Vec<f64>) {
    let weight = |rows: &[(f64, f64)]| rows.iter().map(|row| row.1).sum::<f64>();
    let total = weight(sorted);
    let mut runs: Vec<(f64, f64)> =
        sorted.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, weight(run) / total)).collect();
    if is_category || runs.len() <= MOST_POINTS {
        runs.sort_by(|a, b| b.1.total_cmp(&a.1));
        runs.truncate(MOST_POINTS);
        runs.sort_by(|a, b| a.0.total_cmp(&b.0));
        return runs.into_iter().unzip();
    }
    let ends = |trim: usize| (sorted[trim].0, sorted[sorted.len() - 1 - trim].0);
    let (low, high) =
        Some(ends(sorted.len() / 200)).filter(|(low, high)| low < high).unwrap_or(ends(0));
    let step = (high - low) / (MOST_POINTS - 1) as f64;
    let mut shares = vec![0.0; MOST_POINTS];
    for (value, share) in runs {
        shares[(((value - low) / step).round() as usize).min(MOST_POINTS - 1)] += share;
    }
    ((0..MOST_POINTS).map(|k| high.min(low + step * k as f64)).collect(), shares)
}

/// Writes `value`, a number or the index of a level, as the encoded columns of `field`.
fn encode(field: &Field, value: f64, columns: &mut [f64]) {
    columns.fill(0.0);
    match field.form {
        Form::Indicators { drop_first, .. } => {
            if let Some(column) = (value as usize).checked_sub(drop_first.into()) {
                columns[column] = 1.0;
            }
        }
        _ => columns[0] = value,
    }
}

fn mean_answer(answers: &Matrix, weights: &[f64], output: usize, classify: bool) -> f64 {
    let answer = |i| {
        if classify { f64::from(answers[(i, 0)] == output as f64) } else { answers[(i, output)] }
    };
    (0..answers.rows()).map(|i| weights[i] * answer(i)).sum::<f64>() / weights.iter().sum::<f64>()
}
