//! A sum of one effect for each column: straight or bent lines for quantities, and a value for each
//! level of a category. It is a model in itself, a trend under a kernel, and a coding of categories.

use super::rows::{Rows, Source};
use super::warp::{Scaled, sorted_distinct};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::numeric::linalg::{product_on_threads, symmetric_eigen};
use serde::{Deserialize, Serialize};

/// A category with more levels than this is fitted afterwards, level by level, on what the rest leave.
pub const MOST_JOINT_LEVELS: usize = 40;

/// With more terms than this and more rows too, the lines are not bent, and then there is no trend.
const MOST_TERMS: usize = 1200;

/// The size of a bend's term beside a slope's, which makes bends the more reluctant.
const BEND_SCALE: f64 = 0.5;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// slope · z + Σ change · |z - knot| - mean, for the scaled value z.
    Line { scaled: Scaled, slope: f64, bends: Vec<(f64, f64)>, mean: f64 },
    /// A value for each level. An unseen one has the average effect, which is 0.
    Levels(Vec<f64>),
}

impl Effect {
    pub fn at(&self, value: f64) -> f64 {
        match self {
            Self::Levels(effects) => effects.get(value as usize).copied().unwrap_or(0.0),
            Self::Line { scaled, slope, bends, mean } => {
                let z = scaled.apply(value);
                slope * z
                    + bends.iter().map(|(knot, change)| change * (z - knot).abs()).sum::<f64>()
                    - mean
            }
        }
    }

    /// The terms that are fitted together with the other effects'.
    fn term_count(&self) -> usize {
        match self {
            Self::Line { bends, .. } => 1 + bends.len(),
            Self::Levels(effects) if effects.len() <= MOST_JOINT_LEVELS => effects.len(),
            Self::Levels(_) => 0,
        }
    }

    /// Writes the terms at `value` into `out`, which is zero.
    fn terms(&self, value: f64, out: &mut [f64]) {
        match self {
            Self::Levels(_) => {
                out.get_mut(value as usize).into_iter().for_each(|indicator| *indicator = 1.0)
            }
            Self::Line { scaled, bends, .. } => {
                let z = scaled.apply(value);
                out[0] = z;
                out[1..]
                    .iter_mut()
                    .zip(bends)
                    .for_each(|(out, (knot, _))| *out = BEND_SCALE * (z - knot).abs());
            }
        }
    }

    fn set(&mut self, coefficients: &[f64], term_means: &[f64]) {
        let average: f64 =
            coefficients.iter().zip(term_means).map(|(coefficient, mean)| coefficient * mean).sum();
        match self {
            Self::Levels(effects) => effects
                .iter_mut()
                .zip(coefficients)
                .for_each(|(effect, coefficient)| *effect = coefficient - average),
            Self::Line { slope, bends, mean, .. } => {
                (*slope, *mean) = (coefficients[0], average);
                bends
                    .iter_mut()
                    .zip(&coefficients[1..])
                    .for_each(|(bend, coefficient)| bend.1 = BEND_SCALE * coefficient);
            }
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trend {
    pub intercept: f64,
    /// One for each source, or none for a trend that is only its intercept.
    pub effects: Vec<Effect>,
}

impl Trend {
    pub fn at(&self, row: &[f64]) -> f64 {
        self.intercept
            + self.effects.iter().zip(row).map(|(effect, &value)| effect.at(value)).sum::<f64>()
    }
}

/// A trend, and what it leaves of each row's target.
#[derive(Debug, Clone)]
pub struct FittedTrend {
    pub trend: Trend,
    pub residuals: Vec<f64>,
    /// How many times larger each residual would be if its row were held out: one over one less its leverage.
    pub stretches: Vec<f64>,
}

impl FittedTrend {
    /// Makes leave-one-out residuals of `residuals`, which were found with the rows `rows` in the trend.
    pub fn hold_out(&self, residuals: &[f64], rows: impl Iterator<Item = usize>) -> Vec<f64> {
        residuals.iter().zip(rows).map(|(residual, row)| residual * self.stretches[row]).collect()
    }
}

/// The terms of some rows, in the coordinates in which ridge regression of any penalty is diagonal.
pub struct Design<'a> {
    rows: &'a Rows,
    effects: Vec<Effect>,
    term_means: Vec<f64>,
    /// The centred terms times the roots of the weights.
    terms: Matrix,
    /// Those in the principal coordinates, and each coordinate's sum of squares.
    scores: Matrix,
    squares: Vec<f64>,
}

impl<'a> Design<'a> {
    /// A design with no effects, whose trend is the mean.
    pub fn empty(rows: &'a Rows) -> Self {
        let nothing = || Matrix::zeros(rows.count(), 0);
        Self {
            rows,
            effects: Vec::new(),
            term_means: Vec::new(),
            terms: nothing(),
            scores: nothing(),
            squares: Vec::new(),
        }
    }

    /// `scales` has one for each source. Each quantity gets at most `bends` bends. `None` if it is too large.
    pub fn new(
        rows: &'a Rows,
        sources: &[Source],
        scales: &[Scaled],
        bends: usize,
        context: &Context,
    ) -> Result<Option<Self>> {
        let effect = |(j, (source, &scaled)): (usize, (&Source, &Scaled))| match source.levels {
            Some(levels) => Effect::Levels(vec![0.0; levels]),
            None => Effect::Line {
                scaled,
                slope: 0.0,
                bends: knots(&rows.column(j), &scaled, bends)
                    .into_iter()
                    .map(|knot| (knot, 0.0))
                    .collect(),
                mean: 0.0,
            },
        };
        let effects: Vec<Effect> = sources.iter().zip(scales).enumerate().map(effect).collect();
        let (count, width) = (rows.count(), effects.iter().map(Effect::term_count).sum::<usize>());
        if width == 0 {
            return Ok(Some(Self { effects, ..Self::empty(rows) }));
        } else if count.min(width) > MOST_TERMS || (bends > 0 && width > MOST_TERMS) {
            return Ok(None);
        }
        context.check_memory(16.0 * (count * width) as f64, "fitting a trend")?;
        let (mut terms, mut term_means) = (Matrix::zeros(count, width), vec![0.0; width]);
        let total: f64 = rows.weights.iter().sum();
        for i in 0..count {
            let mut rest = terms.row_mut(i);
            for (effect, &value) in effects.iter().zip(rows.x.row(i)) {
                effect.terms(value, rest.split_off_mut(..effect.term_count()).unwrap_or_default());
            }
            term_means
                .iter_mut()
                .zip(terms.row(i))
                .for_each(|(mean, term)| *mean += term * rows.weights[i] / total);
        }
        (0..count).for_each(|i| {
            terms
                .row_mut(i)
                .iter_mut()
                .zip(&term_means)
                .for_each(|(term, mean)| *term = (*term - mean) * rows.weights[i].sqrt())
        });
        let (view, product) = (terms.view(), |a, b| product_on_threads(context, a, b));
        let (squares, vectors) = symmetric_eigen(
            context,
            &if width <= count {
                product(view.transposed(), view)
            } else {
                product(view, view.transposed())
            },
        )?;
        let squares: Vec<f64> = squares.into_iter().map(|square| square.max(0.0)).collect();
        let scores = if width <= count {
            product_on_threads(context, view, vectors.view().transposed())
        } else {
            Matrix::from_fn(count, count, |i, k| vectors[(k, i)] * squares[k].sqrt())
        };
        Ok(Some(Self { rows, effects, term_means, terms, scores, squares }))
    }

    /// Fits `targets`, with the penalties that give the least leave-one-out error on the rows `scored`.
    pub fn fit(&self, targets: &[f64], scored: &[usize], context: &Context) -> FittedTrend {
        let (rows, total) = (self.rows, self.rows.weights.iter().sum::<f64>());
        let intercept = rows.mean(|i| targets[i]);
        let centred = Matrix::from_fn(1, rows.count(), |_, i| {
            (targets[i] - intercept) * rows.weights[i].sqrt()
        });
        let penalties: Vec<f64> = (-6..=12).map(|step| 3f64.powi(step)).collect();
        let product = |a: &Matrix, b| product_on_threads(context, a.view(), b);
        let (moments, shares) = (
            product(&centred, self.scores.view()),
            Matrix::from_fn(self.squares.len(), penalties.len(), |k, c| {
                1.0 / (self.squares[k] + penalties[c])
            }),
        );
        let fitted = product(
            &self.scores,
            Matrix::from_fn(shares.rows(), shares.cols(), |k, c| shares[(k, c)] * moments[(0, k)])
                .view(),
        );
        let leverages = product_on_threads(
            context,
            Matrix::from_fn(rows.count(), shares.rows(), |i, k| self.scores[(i, k)].powi(2)).view(),
            shares.view(),
        );
        let residual =
            |c: usize, i: usize| (centred[(0, i)] - fitted[(i, c)]) / rows.weights[i].sqrt();
        let stretch = |c: usize, i: usize| {
            1.0 / (1.0 - rows.weights[i] / total - leverages[(i, c)]).max(1e-9)
        };
        let best = least(penalties.len(), |c| {
            scored.iter().map(|&i| rows.weights[i] * (residual(c, i) * stretch(c, i)).powi(2)).sum()
        });

        // Ridge's coefficients are the terms' products with its residuals, over the penalty.
        let pulls = Matrix::from_fn(1, rows.count(), |_, i| {
            (centred[(0, i)] - fitted[(i, best)]) / penalties[best]
        });
        let coefficients = product_on_threads(context, pulls.view(), self.terms.view()).into_vec();
        let mut fitted = FittedTrend {
            trend: Trend { intercept, effects: self.effects.clone() },
            residuals: (0..rows.count()).map(|i| residual(best, i)).collect(),
            stretches: (0..rows.count()).map(|i| stretch(best, i)).collect(),
        };
        let mut first = 0;
        for (j, effect) in fitted.trend.effects.iter_mut().enumerate() {
            let own = first..first + effect.term_count();
            first = own.end;
            match effect {
                Effect::Levels(effects) if own.is_empty() => fit_levels(
                    rows,
                    j,
                    scored,
                    effects,
                    &mut fitted.residuals,
                    &mut fitted.stretches,
                ),
                _ => effect.set(&coefficients[own.clone()], &self.term_means[own]),
            }
        }
        fitted
    }
}

/// Gives each level of column `j` its mean residual, shrunk toward 0, and takes that from its rows' residuals.
fn fit_levels(
    rows: &Rows,
    j: usize,
    scored: &[usize],
    effects: &mut [f64],
    residuals: &mut [f64],
    stretches: &mut [f64],
) {
    let level = |i: usize| rows.x[(i, j)] as usize;
    let mut sums = vec![(0.0, 0.0); effects.len() + 1];
    for (i, (weight, residual)) in rows.weights.iter().zip(&*residuals).enumerate() {
        sums[level(i)] = (sums[level(i)].0 + weight * residual, sums[level(i)].1 + weight);
    }
    let held_out = |penalty: f64, i: usize, residual: f64| {
        residual
            - (sums[level(i)].0 - rows.weights[i] * residual)
                / (sums[level(i)].1 - rows.weights[i] + penalty)
    };
    let penalty = |c: usize| 0.01 * 3f64.powi(c as i32);
    let penalty = penalty(least(16, |c| {
        scored
            .iter()
            .map(|&i| rows.weights[i] * held_out(penalty(c), i, residuals[i]).powi(2))
            .sum()
    }));
    effects
        .iter_mut()
        .zip(&sums)
        .for_each(|(effect, (sum, weight))| *effect = sum / (weight + penalty));
    for (i, (residual, stretch)) in residuals.iter_mut().zip(stretches).enumerate() {
        let (sum, weight) = sums[level(i)];
        *residual -= sum / (weight + penalty);
        *stretch /= 1.0 - rows.weights[i] / (weight + penalty);
    }
}

/// The last of `0..count` whose loss is least but for rounding.
fn least(count: usize, loss: impl Fn(usize) -> f64) -> usize {
    let losses: Vec<f64> = (0..count).map(loss).collect();
    let least = losses.iter().copied().fold(f64::INFINITY, f64::min);
    losses.iter().rposition(|&loss| loss <= least * (1.0 + 1e-7) + 1e-24).unwrap_or(count - 1)
}

/// At most `count` scaled values that cut `values` into about equal parts.
fn knots(values: &[f64], scaled: &Scaled, count: usize) -> Vec<f64> {
    if count == 0 {
        return Vec::new();
    }
    let mut sorted: Vec<f64> = values.iter().map(|&value| scaled.apply(value)).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let mut knots = sorted_distinct(
        &(1..=count).map(|k| sorted[k * sorted.len() / (count + 1)]).collect::<Vec<_>>(),
    );
    knots.retain(|&knot| knot > sorted[0] && knot < sorted[sorted.len() - 1]);
    knots
}
