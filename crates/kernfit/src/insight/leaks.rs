//! A column, or a pair, from which the target can be worked out.
//!
//! An exact law looks just the same, so the other columns decide. Where a column was worked out from the
//! target, the real causes are there beside it: they go with the target, yet add nothing to that column.
//! Beside a law, other columns are either needed too or have nothing to do with the target.

use super::findings::Finding;
use super::variable::{FEWEST_ROWS, Sample, Variable, correlation};
use crate::base::table::ColumnKind;

/// The most of the target's variance that a leaking column leaves unexplained, and that a pair does.
const UNEXPLAINED: [f64; 2] = [5e-3, 1e-3];

/// The most columns whose pairs are tried, and the rows on which a pair is tried first.
const PAIRED_COLUMNS: usize = 200;
const SCREENING_ROWS: usize = 48;

/// The most near-perfect fits that are looked into.
const MOST_SUSPECTS: usize = 8;

/// Columns that all but determine the target.
struct Suspect<'a> {
    columns: Vec<&'a Variable>,
    /// What they leave of the target; nothing, if that is only rounding.
    residuals: Vec<f64>,
    /// Whether the target is simply a copy, a sum or a difference of them, or the same classes.
    is_plain: bool,
}

pub fn find_leaks(sample: &Sample) -> Vec<Finding> {
    let mut findings = Vec::new();
    for target in &sample.targets {
        let ranks = target.ranks();
        let is_candidate = |column: &&Variable| {
            2 * column.order.len() >= sample.rows && !(column.is_time() && is_regular(column))
        };
        let mut candidates: Vec<&Variable> = sample.features.iter().filter(is_candidate).collect();
        let mut found: Vec<Vec<&Variable>> = Vec::new();
        let singles = candidates.iter().flat_map(|column| alone(column, target, &ranks));
        for suspect in singles.take(MOST_SUSPECTS).collect::<Vec<_>>() {
            let place =
                candidates.iter().position(|column| column.position == suspect.columns[0].position);
            if let Some(place) = place.filter(|_| suspect.is_leak(sample, &ranks)) {
                found.push(vec![candidates.remove(place)]);
            }
        }
        if target.kind != ColumnKind::Category {
            candidates.retain(|column| column.kind != ColumnKind::Category);
            let pair =
                pairs(candidates, target).into_iter().find(|pair| pair.is_leak(sample, &ranks));
            found.extend(pair.map(|pair| pair.columns));
        }
        findings.extend(found.into_iter().map(|columns| Finding::Leak {
            columns: columns.iter().map(|column| column.name.clone()).collect(),
            target: target.name.clone(),
        }));
    }
    findings
}

/// Whether a column that reads as a time is dates, or runs one way down the table.
fn is_regular(column: &Variable) -> bool {
    let values = || column.values.iter().filter(|value| !value.is_nan());
    column.kind == ColumnKind::Date || values().is_sorted() || values().rev().is_sorted()
}

impl Suspect<'_> {
    fn is_leak(&self, sample: &Sample, target_ranks: &[f64]) -> bool {
        let is_other =
            |other: &&Variable| self.columns.iter().all(|column| column.position != other.position);
        let (others, tries) = (|| sample.features.iter().filter(is_other), sample.features.len());
        let any_explains = |response: &[f64], share: f64| {
            others().any(|other| other.explains(response, tries) > share)
        };
        let others_add = || !self.residuals.is_empty() && any_explains(&self.residuals, 0.05);
        others().next().is_some()
            && (self.is_plain || any_explains(target_ranks, 0.0))
            && !others_add()
    }
}

/// The ways in which `column` determines `target`: level by level, in proportion, or in the same order.
fn alone<'a>(column: &'a Variable, target: &Variable, target_ranks: &[f64]) -> Vec<Suspect<'a>> {
    let suspect = |(residuals, is_plain)| Suspect { columns: vec![column], residuals, is_plain };
    let has_few_values = 5 * column.distinct <= column.order.len();
    if target.kind == ColumnKind::Category {
        let class = |run: &[usize]| target.values[run[0]];
        let is_pure =
            column.runs().all(|run| run.iter().all(|&row| target.values[row] == class(run)));
        let changes = || {
            column.runs().zip(column.runs().skip(1)).filter(|(a, b)| class(a) != class(b)).count()
        };
        let is_simple = || {
            has_few_values || (column.kind != ColumnKind::Category && changes() < target.distinct)
        };
        let found = is_pure && is_simple();
        return found
            .then(|| suspect((Vec::new(), column.distinct == target.distinct)))
            .into_iter()
            .collect();
    }
    if column.kind == ColumnKind::Category {
        let mut means = vec![f64::NAN; column.values.len()];
        for run in column.runs().filter(|_| has_few_values) {
            let mean = run.iter().map(|&row| target.values[row]).sum::<f64>() / run.len() as f64;
            run.iter().for_each(|&row| means[row] = mean);
        }
        let is_relabelling = column.distinct == target.distinct;
        return fit(&[&means], &target.values)
            .map(|fit| suspect((fit.0, is_relabelling)))
            .into_iter()
            .collect();
    }
    let in_order = fit(&[&column.ranks()], target_ranks).map(|fit| (fit.0, false));
    fit(&[&column.values], &target.values).into_iter().chain(in_order).map(suspect).collect()
}

/// The pairs that determine `target` by a weighted sum, or by a product of powers.
fn pairs<'a>(mut columns: Vec<&'a Variable>, target: &Variable) -> Vec<Suspect<'a>> {
    if columns.len() > PAIRED_COLUMNS {
        let likeness = |column: &Variable| {
            correlation(column.values.iter().copied().zip(target.values.iter().copied())).abs()
        };
        columns.sort_by_cached_key(|column| std::cmp::Reverse(likeness(column).to_bits()));
        columns.truncate(PAIRED_COLUMNS);
        columns.sort_by_key(|column| column.position);
    }
    let (mut suspects, mut tried) = (Vec::new(), 0);
    for logarithms in [false, true] {
        let scale = |&value: &f64| match logarithms {
            true if value > 0.0 => value.ln(),
            true => f64::NAN,
            false => value,
        };
        let scaled = |column: &Variable, step: usize| {
            column.values.iter().step_by(step).map(scale).collect::<Vec<_>>()
        };
        let step = (target.values.len() / SCREENING_ROWS).max(1);
        let (few, y): (Vec<_>, _) =
            (columns.iter().map(|column| scaled(column, step)).collect(), scaled(target, step));
        for (a, b) in (0..columns.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
            let is_close = Plane::through(&[&few[a], &few[b]], &y)
                .is_some_and(|plane| plane.unexplained < 5.0 * UNEXPLAINED[1]);
            if !is_close || tried >= 8 * MOST_SUSPECTS || suspects.len() >= MOST_SUSPECTS {
                continue;
            }
            tried += 1;
            let (x, y) = ([a, b].map(|j| scaled(columns[j], 1)), scaled(target, 1));
            // A column that does it alone has had its turn.
            let needs_both = || x.iter().all(|x| fit(&[x], &y).is_none());
            if let Some((residuals, is_plain)) = fit(&[&x[0], &x[1]], &y).filter(|_| needs_both()) {
                suspects.push(Suspect {
                    columns: vec![columns[a], columns[b]],
                    residuals,
                    is_plain: is_plain && !logarithms,
                });
            }
        }
    }
    suspects
}

/// If one or two columns `x` all but determine `y` in a straight line: the residuals, unless they are
/// only rounding, and whether every slope is 1 or -1.
fn fit(x: &[&[f64]], y: &[f64]) -> Option<(Vec<f64>, bool)> {
    let limit = UNEXPLAINED[x.len() - 1];
    let plane = Plane::through(x, y)
        .filter(|plane| plane.unexplained <= limit && plane.rows >= FEWEST_ROWS)?;
    let residual = |row: usize| {
        let terms = x.iter().enumerate().map(|(j, x)| plane.slopes[j] * (x[row] - plane.means[j]));
        y[row] - plane.means[2] - terms.sum::<f64>()
    };
    let residuals: Vec<f64> = (0..y.len()).map(residual).collect();
    // One huge row can make up nearly all the variance, so the typical row must be fitted as well.
    let (middle, is_exact) = (median(y.iter().copied()), plane.unexplained < 1e-12);
    let typical = median(y.iter().map(|y| (y - middle).abs()).filter(|&gap| gap > 0.0));
    let is_close =
        median(residuals.iter().map(|residual| residual.abs())) <= 2.0 * limit.sqrt() * typical;
    let is_plain = plane.slopes[..x.len()].iter().all(|slope| (slope.abs() - 1.0).abs() < 0.02);
    is_close.then(|| (if is_exact { Vec::new() } else { residuals }, is_plain))
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
    match values.len() {
        0 => f64::NAN,
        count => *values.select_nth_unstable_by(count / 2, f64::total_cmp).1,
    }
}

/// The least-squares fit on one or two columns.
struct Plane {
    /// Of the two columns, and of the target.
    means: [f64; 3],
    slopes: [f64; 2],
    /// The share of the target's variance that is left.
    unexplained: f64,
    rows: usize,
}

impl Plane {
    /// Over the rows that lack nothing, if they are a fair part of all.
    fn through(x: &[&[f64]], y: &[f64]) -> Option<Self> {
        let rows = (0..y.len()).map(|i| [x[0][i], x.get(1).map_or(0.0, |second| second[i]), y[i]]);
        let rows = rows.filter(|[a, b, y]| !(a + b + y).is_nan());
        let (count, sums) = rows.clone().fold((0, [0.0; 3]), |(count, sums), row| {
            (count + 1, [0, 1, 2].map(|j| sums[j] + row[j]))
        });
        let (means, mut products) = (sums.map(|sum| sum / count as f64), [0.0; 6]);
        for row in rows {
            let [a, b, y] = [0, 1, 2].map(|j| row[j] - means[j]);
            products
                .iter_mut()
                .zip([a * a, a * b, b * b, a * y, b * y, y * y])
                .for_each(|(sum, term)| *sum += term);
        }
        let [aa, ab, bb, ay, by, yy] = products;
        // The second column counts only for what the first does not already say.
        let rest = bb - ab / aa * ab;
        let second = if rest > 1e-9 * bb { (by - ab / aa * ay) / rest } else { 0.0 };
        let slopes = [(ay - second * ab) / aa, second];
        let unexplained = 1.0 - (slopes[0] * ay + second * by) / yy;
        (2 * count >= y.len() && unexplained.is_finite()).then_some(Self {
            means,
            slopes,
            unexplained,
            rows: count,
        })
    }
}
