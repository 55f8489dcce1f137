//! Choosing among least-squares fits by their leave-one-out error, a row going out with its copies.

use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::estimator::tunable::TuningCurve;
use crate::numeric::distinct::Distinct;
use crate::numeric::panel::Panel;
use crate::prepare::copies::find_copies;
use crate::prepare::training::{Block, Training};
use crate::solvers::least_squares::{Candidates, Terms};
use fearless_simd::{Level, dispatch};
use rustc_hash::FxHashMap;

/// Looking for copies takes memory for each row, which a long stream of rows is not given.
const MOST_STREAMED_ROWS: usize = 1 << 20;

/// Scores `candidates`, whose values of `parameter` are `values`, from the simplest fit to the most
/// flexible. The curve's choice is the simplest that no other beats by more than rounding.
pub fn choose(
    training: &Training<'_>,
    terms: &Terms,
    candidates: &Candidates,
    (parameter, values): (&str, &[f64]),
) -> Result<TuningCurve> {
    training.context.stage(&format!("choosing the {parameter}"));
    let (level, targets) = (training.context.simd_level(), &training.statistics()?.targets);
    let copies = weights_of_copies(training)?;
    let origins = &candidates.origin[terms.count()..];
    let means: Vec<f64> =
        targets.iter().zip(origins).map(|(target, origin)| target.mean() - origin).collect();
    let absorb = |errors: &mut Matrix, block: Block<'_>| {
        let weights: Vec<f64> = (0..block.rows()).map(|i| block.weight(i)).collect();
        let mut held = weights.clone();
        if !copies.is_empty() {
            for (held, key) in held.iter_mut().zip(fingerprints(level, block).1) {
                *held = copies.get(&key).copied().unwrap_or(*held);
            }
        }
        let panel = terms.panel(level, block.x, Some(block.y), &candidates.origin);
        candidates.absorb(&panel, &weights, &held, &means, errors);
    };
    let errors = training.fold(
        terms.count().max(values.len()),
        || Matrix::zeros(targets.len(), values.len()),
        absorb,
        |errors, later| {
            errors.as_mut_slice().iter_mut().zip(later.as_slice()).for_each(|(a, b)| *a += b)
        },
    )?;
    // Each target counts by its error relative to its spread, and the score is in the first one's units.
    let varying: Vec<usize> = (0..targets.len()).filter(|&k| targets[k].squares > 0.0).collect();
    let relative = |c: usize| {
        let sum: f64 = varying.iter().map(|&k| errors[(k, c)] / targets[k].squares).sum();
        (sum / varying.len().max(1) as f64).sqrt()
    };
    let least = (0..values.len()).map(relative).fold(f64::INFINITY, f64::min);
    let chosen =
        (0..values.len()).find(|&c| relative(c) <= least * (1.0 + 1e-10) + 1e-13).unwrap_or(0);
    let unit = varying.first().map_or(0.0, |&k| targets[k].deviation());
    let points = values.iter().enumerate().map(|(c, &value)| (value, unit * relative(c))).collect();
    Ok(TuningCurve::new(parameter, "leave-one-out RMSE", points, values[chosen]))
}

/// For each row that has copies, by its fingerprint, the weight of them all.
fn weights_of_copies(training: &Training<'_>) -> Result<FxHashMap<u64, f64>> {
    let mut weights = FxHashMap::default();
    if training.rows_in_memory().is_none()
        && training.statistics()?.counts.used > MOST_STREAMED_ROWS
    {
        return Ok(weights);
    }
    let level = training.context.simd_level();
    // For each row: the fingerprint of its features, that of its targets, and its weight.
    let absorb = |rows: &mut Vec<[f64; 3]>, block: Block<'_>| {
        let (features, whole) = fingerprints(level, block);
        rows.extend(
            (0..block.rows())
                .map(|i| [features[i] as f64, (features[i] ^ whole[i]) as f64, block.weight(i)]),
        );
    };
    let rows =
        training.fold(training.width(), Vec::new, absorb, |rows, later| rows.extend(later))?;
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
