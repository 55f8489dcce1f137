//! Choosing among least-squares fits by their leave-one-out error, a row going out with its copies.

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::MatrixView;
use crate::estimator::tunable::TuningCurve;
use crate::numeric::distinct::Distinct;
use crate::numeric::double::DoubleMatrix;
use crate::numeric::moments::Moments;
use crate::numeric::panel::Panel;
use crate::numeric::products::add_products;
use crate::prepare::copies::find_copies;
use crate::prepare::pass::Pass;
use crate::prepare::training::{Block, Training};
use crate::solvers::least_squares::{Candidates, Terms};
use fearless_simd::{Level, dispatch};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Looking for copies takes memory for each row, which a long stream of rows is not given.
const MOST_STREAMED_ROWS: usize = 1 << 20;

/// The candidates' weighted sums of errors, and the sums of products that their differences' noise
/// follows from.
#[derive(Serialize, Deserialize)]
pub struct Scores {
    errors: Vec<f64>,
    products: DoubleMatrix,
}

impl Scores {
    /// The first candidate that the best beats by no more than rounding, or one standard error of their
    /// difference if the products were kept.
    fn choice(&self, total_weight: f64) -> usize {
        let by_error = |a: &usize, b: &usize| self.errors[*a].total_cmp(&self.errors[*b]);
        let best = (0..self.errors.len())
            .filter(|&c| !self.errors[c].is_nan())
            .min_by(by_error)
            .unwrap_or(0);
        let (least, products) = (self.errors[best], &self.products);
        let noise = |c: usize| match products.rows() {
            0 => 0.0,
            _ => (products.get(c, c) + products.get(best, best) - products.get(c, best) * 2.0)
                .high
                .max(0.0)
                .sqrt(),
        };
        // A few wild rows can make the noise look as large as any difference.
        let slack = |c: usize| noise(c).min(least) + 1e-10 * least + 1e-26 * total_weight;
        (0..best).find(|&c| self.errors[c] <= least + slack(c)).unwrap_or(best)
    }
}

/// Sums each candidate's leave-one-out errors.
#[derive(Serialize, Deserialize)]
pub struct Scoring {
    terms: Terms,
    candidates: Candidates,
    count: usize,
    /// From [`weights_of_copies`].
    copies: FxHashMap<u64, f64>,
    /// Each target's mean, from the candidates' origin, and one over its deviation.
    standards: Vec<(f64, f64)>,
    /// Whether to sum the errors' products too.
    cautious: bool,
}

impl Pass for Scoring {
    const NAME: &'static str = "leave-one-out";
    type Sums = Scores;

    fn width(&self, _: usize) -> usize {
        self.terms.count().max(self.count)
    }

    fn start(&self) -> Scores {
        let paired = if self.cautious { self.count } else { 0 };
        Scores { errors: vec![0.0; self.count], products: DoubleMatrix::zeros(paired, paired) }
    }

    fn absorb(&self, scores: &mut Scores, block: Block<'_>, context: &Context) {
        let level = context.simd_level();
        let weights: Vec<f64> = (0..block.rows()).map(|i| block.weight(i)).collect();
        let mut held = weights.clone();
        if !self.copies.is_empty() {
            for (held, key) in held.iter_mut().zip(fingerprints(level, block).1) {
                *held = self.copies.get(&key).copied().unwrap_or(*held);
            }
        }
        let panel = self.terms.panel(level, block.x, Some(block.y), &self.candidates.origin);
        let mut errors = self.candidates.errors(&panel, &held, &self.standards);
        errors.add_dots(&weights, &mut scores.errors);
        if self.cautious {
            let roots = weights.iter().zip(held).map(|(own, held)| (own * held).sqrt());
            errors.scale_rows(&roots.collect::<Vec<_>>());
            add_products(&errors, &mut scores.products);
        }
    }

    fn merge(scores: &mut Scores, later: Scores, _: &Context) {
        scores.errors.iter_mut().zip(later.errors).for_each(|(total, later)| *total += later);
        (0..scores.products.rows())
            .for_each(|i| scores.products.add_to_row(i, 0, later.products.row(i).iter()));
    }
}

/// Lists for each row the fingerprint of its features, that of its targets, and its weight. Beyond
/// memory, it is made only on up to [`MOST_STREAMED_ROWS`].
#[derive(Serialize, Deserialize)]
pub struct Fingerprints;

impl Pass for Fingerprints {
    const NAME: &'static str = "fingerprints";
    type Sums = Vec<[f64; 3]>;

    fn start(&self) -> Self::Sums {
        Vec::new()
    }

    fn absorb(&self, rows: &mut Self::Sums, block: Block<'_>, context: &Context) {
        let (features, whole) = fingerprints(context.simd_level(), block);
        rows.extend(
            (0..block.rows())
                .map(|i| [features[i] as f64, (features[i] ^ whole[i]) as f64, block.weight(i)]),
        );
    }

    fn merge(rows: &mut Self::Sums, later: Self::Sums, _: &Context) {
        rows.extend(later);
    }
}

/// Scores `candidates`, whose values of `parameter` are `values`, from the simplest fit to the most
/// flexible. If `cautious`, a more flexible one must win by more than a standard error.
pub fn choose(
    training: &Training<'_>,
    terms: &Terms,
    candidates: Candidates,
    (parameter, values): (&str, &[f64]),
    cautious: bool,
) -> Result<TuningCurve> {
    training.context.stage(&format!("choosing the {parameter}"));
    let targets = &training.statistics()?.targets;
    let copies = weights_of_copies(training)?;
    let standardise = |(target, origin): (&Moments, &f64)| {
        (target.mean() - origin, if target.squares > 0.0 { 1.0 / target.deviation() } else { 0.0 })
    };
    let standards: Vec<_> =
        targets.iter().zip(&candidates.origin[terms.count()..]).map(standardise).collect();
    let (terms, count) = (terms.clone(), values.len());
    let scores =
        training.reduce(&Scoring { terms, candidates, count, copies, standards, cautious })?;
    // With several targets, the score is their mean relative error in the first one's units.
    let varying: Vec<&Moments> = targets.iter().filter(|target| target.squares > 0.0).collect();
    let unit = varying
        .first()
        .map_or(0.0, |first| first.deviation() / (first.weight * varying.len() as f64).sqrt());
    let points = values
        .iter()
        .zip(&scores.errors)
        .map(|(&value, error)| (value, unit * error.sqrt()))
        .collect();
    Ok(TuningCurve::new(
        parameter,
        "leave-one-out RMSE",
        points,
        values[scores.choice(targets[0].weight)],
    ))
}

/// For each row that has copies, by its fingerprint, the weight of them all.
fn weights_of_copies(training: &Training<'_>) -> Result<FxHashMap<u64, f64>> {
    let mut weights = FxHashMap::default();
    if training.rows_in_memory().is_none()
        && training.statistics()?.counts.used > MOST_STREAMED_ROWS
    {
        return Ok(weights);
    }
    let rows = training.reduce(&Fingerprints)?;
    let table = MatrixView::row_major(rows.as_flattened(), rows.len(), 3)?;
    let Some(copies) = find_copies(&Distinct::rows_of(table.column(0)), table.column(1)) else {
        return Ok(weights);
    };
    let mut totals = vec![0.0; copies.count()];
    copies.ids.iter().zip(&rows).for_each(|(&id, row)| totals[id as usize] += row[2]);
    for (&first, total) in copies.firsts.iter().zip(totals) {
        let [features, targets, own] = rows[first as usize];
        if total > own {
            weights.insert(features as u64 ^ targets as u64, total);
        }
    }
    Ok(weights)
}

/// A hash of each row's features, and its exclusive or with a hash of the targets. They have 53 bits,
/// which an `f64` holds; a chance match would only hold two rows out together.
fn fingerprints(level: Level, block: Block<'_>) -> (Vec<u64>, Vec<u64>) {
    let hash = |matrix: MatrixView<'_>, seed: u64| {
        let (panel, mut hashes) = (Panel::of(level, matrix), vec![seed; block.rows()]);
        dispatch!(level, _ => for j in 0..panel.cols() {
            for (hash, value) in hashes.iter_mut().zip(panel.column(j)) {
                // Adding zero makes -0.0 and 0.0 one value.
                let bits = (value + 0.0).to_bits();
                let mixed = (*hash ^ bits ^ (bits >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                *hash = mixed ^ (mixed >> 29);
            }
        });
        hashes.iter_mut().for_each(|hash| *hash >>= 11);
        hashes
    };
    let (features, mut whole) =
        (hash(block.x, 0x243f_6a88_85a3_08d3), hash(block.y, 0x1319_8a2e_0370_7344));
    whole.iter_mut().zip(&features).for_each(|(whole, features)| *whole ^= features);
    (features, whole)
}
