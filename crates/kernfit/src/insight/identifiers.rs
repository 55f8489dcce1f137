//! Columns that only tell the rows apart.
//!
//! Measurements in whole numbers collide now and then, at a rate that their spacing foretells; numbers
//! that were handed out never do. A count of time looks the same, and is told apart by what it explains.

use super::findings::Finding;
use super::variable::{Sample, Variable, correlation};
use crate::base::table::ColumnKind;

pub fn find_identifiers(sample: &Sample) -> Vec<Finding> {
    // A lone column is what the user means to predict from, whatever it looks like.
    if sample.features.len() < 2 {
        return Vec::new();
    }
    let is_unique = |column: &&Variable| {
        10 * column.order.len() >= 9 * sample.rows
            && 100 * column.distinct >= 98 * column.order.len()
    };
    let mut unique =
        sample.features.iter().filter(is_unique).filter(|column| is_whole(column)).peekable();
    let ranks: Vec<Vec<f64>> =
        unique.peek().into_iter().flat_map(|_| &sample.targets).map(Variable::ranks).collect();
    let identifier = |column: &Variable| {
        // A stronger column can hide this one's effect, so what the others leave is looked at too.
        let left: Vec<Vec<f64>> = sample
            .targets
            .iter()
            .filter_map(|target| left_by_others(target, column, sample))
            .collect();
        let follows_target = column.kind != ColumnKind::Category
            && ranks.iter().chain(&left).any(|ranks| follows(column, ranks));
        let found = match column.kind {
            ColumnKind::Category => true,
            _ if column.is_time() => false,
            _ if avoids_collisions(column) => {
                let mut responses = ranks.iter().chain(&left);
                !(ranks.iter().all(|ranks| !is_sorted_by(column, ranks))
                    && responses.any(|ranks| is_axis(column, ranks, sample)))
            }
            _ => !follows_target && is_random_code(column),
        };
        found.then(|| Finding::Identifier { column: column.name.clone(), follows_target })
    };
    unique.filter_map(identifier).collect()
}

/// The ranks of what straight lines in the other complete, numeric columns leave of `target`.
fn left_by_others(target: &Variable, column: &Variable, sample: &Sample) -> Option<Vec<f64>> {
    let is_line =
        |other: &&Variable| other.kind != ColumnKind::Category && other.order.len() == sample.rows;
    let others: Vec<&Variable> = sample
        .features
        .iter()
        .filter(is_line)
        .filter(|other| other.position != column.position)
        .collect();
    if !is_line(&target) || 10 * others.len() > sample.rows {
        return None;
    }
    let mut left = target.values.clone();
    // A few rounds of backfitting come near enough.
    for other in others.iter().cycle().take(3 * others.len()) {
        let mean = other.values.iter().sum::<f64>() / sample.rows as f64;
        let centred = || other.values.iter().map(|value| value - mean);
        let slope = centred().zip(&left).map(|(x, y)| x * y).sum::<f64>()
            / centred().map(|x| x * x).sum::<f64>();
        left.iter_mut().zip(centred()).for_each(|(left, x)| *left -= slope * x);
    }
    left.iter()
        .all(|value| value.is_finite())
        .then(|| Variable::new(String::new(), 0, ColumnKind::Number, left).ranks())
}

fn is_whole(column: &Variable) -> bool {
    column.order.iter().all(|&row| column.values[row] >= 0.0 && column.values[row].fract() == 0.0)
}

/// Whether values are equal far less often than values so closely spaced would be by chance.
fn avoids_collisions(column: &Variable) -> bool {
    const NEIGHBOURS: usize = 4;
    let density = |near: &[usize]| {
        NEIGHBOURS as f64
            / (column.values[near[NEIGHBOURS]] - column.values[near[0]]).max(NEIGHBOURS as f64)
    };
    let expected = column.order.windows(NEIGHBOURS + 1).map(density).sum::<f64>() / 2.0;
    expected >= 8.0 + 10.0 * (column.order.len() - column.distinct) as f64
}

/// Whether the values are long, nearly all equally long, and spread evenly over their range.
fn is_random_code(column: &Variable) -> bool {
    let ((least, most), rows) = (column.range(), column.order.len() as f64);
    let shortest = 10_f64.powf(most.log10().floor());
    let full_length =
        column.order.iter().filter(|&&row| column.values[row] >= shortest).count() as f64;
    let departure = |(rank, &row): (usize, &usize)| {
        ((column.values[row] - least) / (most - least) - (rank as f64 + 0.5) / rows).abs()
    };
    // Kolmogorov's test, which so few rows would pass whatever their shape.
    let is_even = rows >= 100.0
        && column.order.iter().enumerate().map(departure).all(|gap| gap * rows.sqrt() < 1.8);
    most >= 1e5 && full_length >= 0.7 * rows && is_even
}

/// Whether the target, given by its `ranks`, is more alike between rows that are close in `column`.
fn follows(column: &Variable, ranks: &[f64]) -> bool {
    let neighbours = column.order.windows(2).map(|pair| (ranks[pair[0]], ranks[pair[1]]));
    correlation(neighbours).abs() * (column.order.len() as f64).sqrt() > 3.5
        || column.explains(ranks, 1) > 0.0
}

/// The steps that `values` take against their prevailing direction, in the order of `column`.
fn steps_back(column: &Variable, values: &[f64]) -> usize {
    let count = |holds: fn(f64, f64) -> bool| {
        column.order.windows(2).filter(|pair| holds(values[pair[0]], values[pair[1]])).count()
    };
    count(|a, b| a < b).min(count(|a, b| a > b))
}

/// Whether the rows were just sorted by the target, given by its `ranks`, and numbered.
fn is_sorted_by(column: &Variable, ranks: &[f64]) -> bool {
    20 * steps_back(column, ranks) <= column.order.len()
}

/// Whether `column` is an axis, such as a count of days, that a response runs along. It is not if
/// another column keeps the same order.
fn is_axis(column: &Variable, ranks: &[f64], sample: &Sample) -> bool {
    let keeps_order = |other: &Variable| {
        other.position != column.position
            && other.kind != ColumnKind::Category
            && other.distinct >= 10
            && steps_back(column, &other.values) == 0
    };
    let trend = correlation(column.values.iter().copied().zip(ranks.iter().copied())).powi(2);
    (trend >= 0.25 || column.explains(ranks, 1) >= 0.6) && !sample.features.iter().any(keeps_order)
}
