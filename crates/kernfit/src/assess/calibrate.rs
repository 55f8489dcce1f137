//! From out-of-sample residuals to the band of a prediction interval.
//!
//! A spread that had seen a residual would make it look ordinary, and the intervals too narrow. So the
//! residuals are held out a second time: each is scored by a spread learned from other folds.

use super::spread::{MOST_TREES, Residuals};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::estimator::calibration::{Band, Scores, Spread};

/// The most rows that a spread learns from. With this many to spare, one spread is enough.
const LEARNING_ROWS: usize = 8000;

/// The most spreads that are learned and averaged.
const MOST_SPREADS: usize = 5;

/// Fewer residuals than this say nothing of where the noise is greater.
const FEWEST_ROWS: usize = 30;

/// `folds` gives each residual's fold. Those of one fold may resemble each other, as a group's do.
pub fn calibrate(
    residuals: &Residuals<'_>,
    folds: &[usize],
    never_negative: bool,
    context: &Context,
) -> Result<Band> {
    let base = residuals.base(&thinned(&(0..folds.len()).collect::<Vec<_>>()));
    let divisions = divide(folds);
    let mut learned = context.map(divisions.len(), |k| {
        let (learning, scoring) = &divisions[k];
        let spread = residuals.boost(learning, base);
        Ok((residuals.losses(&spread, &thinned(scoring)), spread))
    })?;
    // Trees must win by a margin, or noise that is alike everywhere would get a ragged band.
    let loss = |trees: usize| {
        learned.iter().map(|(losses, _)| losses[trees]).sum::<f64>() + f64::from(trees > 0)
    };
    let trees = (0..=MOST_TREES).min_by(|&a, &b| loss(a).total_cmp(&loss(b))).unwrap_or(0);
    let (mut scores, mut average) = (Vec::new(), Spread { base, trees: Vec::new() });
    for ((_, spread), (_, scoring)) in learned.iter_mut().zip(&divisions) {
        spread.trees.truncate(trees);
        scores.extend(residuals.scores(spread, scoring));
        average.trees.append(&mut spread.trees);
    }
    let leaves = average.trees.iter_mut().flat_map(|tree| &mut tree.leaves);
    leaves.for_each(|leaf| *leaf /= divisions.len() as f64);
    Ok(Band { spread: average, scores: Scores::new(scores), never_negative })
}

/// Pairs of rows to learn a spread from and rows to score by it. No row is scored twice.
fn divide(folds: &[usize]) -> Vec<(Vec<usize>, Vec<usize>)> {
    let scoring = |is_scored: &dyn Fn(usize) -> bool| {
        let (scored, rest): (Vec<usize>, Vec<usize>) =
            (0..folds.len()).partition(|&row| is_scored(folds[row]));
        (thinned(&rest), scored)
    };
    if folds.len() < FEWEST_ROWS {
        return vec![scoring(&|_| true)];
    }
    let halves = scoring(&|fold| fold % 2 == 0);
    if halves.1.len().min(folds.len() - halves.1.len()) >= LEARNING_ROWS * 3 / 4 {
        return vec![halves];
    }
    let divisions = (0..MOST_SPREADS).map(|k| scoring(&|fold| fold % MOST_SPREADS == k));
    divisions.filter(|(_, scored)| !scored.is_empty()).collect()
}

/// At most [`LEARNING_ROWS`] of `rows`, evenly spaced.
fn thinned(rows: &[usize]) -> Vec<usize> {
    let count = rows.len().min(LEARNING_ROWS);
    (0..count).map(|i| rows[i * rows.len() / count]).collect()
}
