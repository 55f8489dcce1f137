//! Prediction intervals from a model's out-of-sample residuals.
//!
//! An end of an interval is `prediction + score × spread`. The spread is the size of a large residual of
//! that sign at that row, and the score is a quantile of residuals over their spreads.
//! [`assess`](crate::assess) learns both; this is the form in which a model keeps and applies them.

use super::predictor::{Dimensions, Predictor};
use crate::base::archive::{Archive, require};
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::Tally;
use crate::numeric::distributions::{normal_quantile, t_critical};
use serde::{Deserialize, Serialize};

/// The most questions that a tree asks.
pub const TREE_DEPTH: usize = 3;

/// The rows that go through the trees together, few enough to stay in cache.
const BLOCK_ROWS: usize = 512;

/// What a spread may depend on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    /// 1 for a target above its prediction, and 0 for one below.
    Side,
    Prediction,
    /// An encoded column.
    Column(usize),
}

/// A tree that asks the same questions on every branch, so that a block of rows takes no jumps.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tree {
    /// Whether an input exceeds a threshold. The first answer is the highest bit of the leaf's number.
    pub questions: Vec<(Input, f64)>,
    /// What each leaf adds to the logarithm of the spread.
    pub leaves: Vec<f64>,
}

/// The size of a large residual, as a product of trees.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spread {
    pub base: f64,
    pub trees: Vec<Tree>,
}

/// The inputs of some rows, each gathered when a tree first asks for it.
pub struct Inputs<'a> {
    rows: usize,
    value: &'a dyn Fn(Input, usize) -> f64,
    gathered: Vec<(Input, Vec<f64>)>,
}

impl<'a> Inputs<'a> {
    pub fn new(rows: usize, value: &'a dyn Fn(Input, usize) -> f64) -> Self {
        Self { rows, value, gathered: Vec::new() }
    }

    fn get(&mut self, input: Input) -> &[f64] {
        let at = self.gathered.iter().position(|known| known.0 == input).unwrap_or_else(|| {
            self.gathered.push((input, (0..self.rows).map(|i| (self.value)(input, i)).collect()));
            self.gathered.len() - 1
        });
        &self.gathered[at].1
    }

    /// The leaf of `tree` that each row falls in.
    pub fn leaves(&mut self, tree: &Tree) -> Vec<u8> {
        let mut leaves = vec![0; self.rows];
        for &(input, threshold) in &tree.questions {
            for (leaf, &value) in leaves.iter_mut().zip(self.get(input)) {
                *leaf = 2 * *leaf + u8::from(value > threshold);
            }
        }
        leaves
    }
}

impl Spread {
    pub fn at(&self, inputs: &mut Inputs<'_>) -> Vec<f64> {
        let mut logs = vec![0.0; inputs.rows];
        for tree in &self.trees {
            for (log, leaf) in logs.iter_mut().zip(inputs.leaves(tree)) {
                *log += tree.leaves[usize::from(leaf)];
            }
        }
        logs.into_iter().map(|log: f64| self.base * log.exp()).collect()
    }

    fn is_sound(&self, features: usize) -> bool {
        let known =
            |(input, _): &(Input, f64)| !matches!(input, Input::Column(j) if *j >= features);
        self.base >= 0.0
            && self.trees.iter().all(|Tree { questions, leaves }| {
                questions.len() <= TREE_DEPTH
                    && leaves.len() == 1 << questions.len()
                    && questions.iter().all(known)
            })
    }
}

/// The distribution of residuals over their spreads.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scores {
    /// The number of equally weighted rows that the residuals are worth.
    rows: f64,
    /// Their root mean square.
    size: f64,
    /// Quantiles from the least score to the greatest, at even steps of the normal distribution's.
    knots: Vec<f64>,
}

impl Scores {
    const KNOTS: usize = 129;

    /// Summarises `(score, weight)` pairs, of which there is at least one. A new score falls below the
    /// `i`-th of `n` with probability `i / (n + 1)`, which is what makes the intervals cover.
    pub fn new(mut scores: Vec<(f64, f64)>) -> Self {
        scores.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let total: f64 = scores.iter().map(|score| score.1).sum();
        let rows = 1.0 / scores.iter().map(|score| (score.1 / total).powi(2)).sum::<f64>();
        let size = scores.iter().map(|(z, weight)| weight / total * z * z).sum::<f64>().sqrt();
        let mut below = 0.0;
        let place = |score: &(f64, f64)| {
            below += score.1;
            (rows * (below - score.1 / 2.0) / total + 0.5) / (rows + 1.0)
        };
        let places: Vec<f64> = scores.iter().map(place).collect();
        let reach = -normal_quantile(1.0 / (rows + 1.0));
        let knot = |k: usize| {
            let normal = reach * (2.0 * k as f64 / (Self::KNOTS - 1) as f64 - 1.0);
            let probability = 0.5 * statrs::function::erf::erfc(-normal / std::f64::consts::SQRT_2);
            let next = places.partition_point(|&place| place < probability);
            let (a, b) = (next.saturating_sub(1), next.min(places.len() - 1));
            let part =
                if a == b { 0.0 } else { (probability - places[a]) / (places[b] - places[a]) };
            scores[a].0 + part * (scores[b].0 - scores[a].0)
        };
        Self { rows, size, knots: (0..Self::KNOTS).map(knot).collect() }
    }

    /// The scores between which a new one falls with probability `level`, as often missed on each side.
    fn between(&self, level: f64) -> [f64; 2] {
        let last = self.knots.len() - 1;
        let widest = (self.rows - 1.0) / (self.rows + 1.0);
        if level >= widest {
            // The residuals say nothing of so rare a miss, so their tails are continued as Student's.
            let critical = |level| t_critical(level, self.rows);
            let beyond = self.size * (critical(level) - critical(widest.max(1e-9)));
            return [self.knots[0] - beyond, self.knots[last] + beyond];
        }
        let part = normal_quantile(0.5 - level / 2.0) / normal_quantile(0.5 - widest / 2.0);
        [-part, part].map(|part| {
            let at = (1.0 + part) / 2.0 * last as f64;
            let below = (at as usize).min(last - 1);
            self.knots[below] + (at - below as f64) * (self.knots[below + 1] - self.knots[below])
        })
    }
}

/// The intervals of one target.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Band {
    pub spread: Spread,
    pub scores: Scores,
    /// Whether no training target was below zero.
    pub never_negative: bool,
}

/// A band for each target.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Calibration(pub Vec<Band>);

impl Calibration {
    /// The lower and upper ends for each row of `x`, target after target.
    pub fn intervals(
        &self,
        predictor: &dyn Predictor,
        level: f64,
        x: MatrixView<'_>,
        context: &Context,
        tally: &mut Tally,
    ) -> Result<Matrix> {
        let predictions = predictor.predict(x, context, tally)?;
        let mut ends = Matrix::zeros(x.rows(), 2 * self.0.len());
        for (target, band) in self.0.iter().enumerate() {
            let (output, scores) = (predictor.scored_output(target), band.scores.between(level));
            let floor = if band.never_negative { 0.0 } else { f64::NEG_INFINITY };
            let blocks = ends.as_mut_slice().chunks_mut(BLOCK_ROWS * 2 * self.0.len());
            context.map_items(
                ranges(x.rows(), BLOCK_ROWS).zip(blocks).collect(),
                |(rows, ends)| {
                    // Each row is asked about twice, once for each end.
                    let value = |input, i: usize| match input {
                        Input::Side => f64::from(scores[i % 2] > 0.0),
                        Input::Prediction => predictions[(rows.start + i / 2, output)],
                        Input::Column(j) => x.get(rows.start + i / 2, j),
                    };
                    let spreads = band.spread.at(&mut Inputs::new(2 * rows.len(), &value));
                    for (i, spread) in spreads.into_iter().enumerate() {
                        let end = value(Input::Prediction, i) + scores[i % 2] * spread;
                        // Unlike `max`, this lets an overflow show.
                        ends[2 * (i / 2 * self.0.len() + target) + i % 2] =
                            if end < floor { floor } else { end };
                    }
                    Ok(())
                },
            )?;
        }
        Ok(ends)
    }

    /// Takes the calibration of a saved model, if it has one.
    pub fn load(archive: &mut Archive, dimensions: Dimensions) -> Result<Option<Self>> {
        let calibration: Option<Self> = archive.take("calibration")?;
        let sound = |Band { spread, scores, .. }: &Band| {
            spread.is_sound(dimensions.features)
                && (0.5..1e15).contains(&scores.rows)
                && scores.knots.len() >= 2
        };
        let whole =
            |Self(bands): &Self| bands.len() == dimensions.targets && bands.iter().all(sound);
        require(calibration.as_ref().is_none_or(whole), "calibration").map(|()| calibration)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_are_read_at_conformal_ranks_and_widen_with_the_level() {
        let scores = Scores::new((1..=99).map(|i| (f64::from(i), 3.0)).collect());
        let [lower, upper] = scores.between(0.9);
        assert!((lower - 5.0).abs() < 0.01 && (upper - 95.0).abs() < 0.01, "{lower} {upper}");
        let ends = [0.01, 0.5, 0.97, 0.98, 0.99, 0.9999].map(|level| scores.between(level));
        assert!(ends.windows(2).all(|pair| pair[1][0] < pair[0][0] && pair[0][1] < pair[1][1]));
    }
}
