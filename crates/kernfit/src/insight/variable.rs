//! A sample of a table's columns, and the plain statistics that the searches share.

use crate::base::dataset::Dataset;
use crate::base::matrix::Matrix;
use crate::base::table::{Categories, Cells, ColumnKind, Table};
use crate::numeric::distinct::Distinct;
use crate::numeric::distributions::f_tail;
use rustc_hash::FxHashMap;

/// About how many cells are sampled.
const CELLS: usize = 200_000;

/// In fewer rows than this, any pattern may be chance.
pub const FEWEST_ROWS: usize = 20;

/// One column of the sample.
pub struct Variable {
    pub name: String,
    /// Its place in its table.
    pub position: usize,
    pub kind: ColumnKind,
    /// Numbers, or codes of labels. What is missing or unusable is NaN.
    pub values: Vec<f64>,
    /// The rows that have a value, in its order.
    pub order: Vec<usize>,
    /// The number of different values.
    pub distinct: usize,
}

/// Different rows that have a target, in the order of the table.
pub struct Sample {
    /// The columns that vary.
    pub features: Vec<Variable>,
    pub targets: Vec<Variable>,
    pub rows: usize,
}

/// The cell in `row` as a number: its value or its label's code, and NaN if it has neither.
pub fn cell(cells: Cells<'_>, row: usize) -> f64 {
    match cells {
        Cells::Numbers(values) | Cells::Dates(values) => {
            Some(values.get(row, 0)).filter(|value| value.is_finite()).unwrap_or(f64::NAN)
        }
        Cells::Categories(labels) => match labels.codes()[row] {
            Categories::MISSING => f64::NAN,
            code => code.into(),
        },
    }
}

/// Whether a model would learn from `row`.
pub fn is_used(data: &Dataset<'_>, row: usize) -> bool {
    data.weights().is_none_or(|weights| cell(weights.cells(0), row) > 0.0)
        && (0..data.targets().cols()).all(|j| !data.targets().cells(j).is_missing(row))
}

/// The listed rows of the listed columns of `data`, and then of its targets.
fn gather(data: &Dataset<'_>, columns: &[usize], rows: &[usize]) -> Matrix {
    let features = columns.iter().map(|&j| data.features().cells(j));
    let cells: Vec<Cells<'_>> =
        features.chain((0..data.targets().cols()).map(|j| data.targets().cells(j))).collect();
    Matrix::from_fn(rows.len(), cells.len(), |i, j| cell(cells[j], rows[i]))
}

impl Sample {
    /// The rows to sample from a table of this size, spread evenly. Of just those, it samples all.
    pub fn places(rows: usize, columns: usize) -> Vec<usize> {
        let count = rows.min((CELLS / columns.max(1)).clamp(200, 20_000));
        let (mut rng, start) = (fastrand::Rng::with_seed(0), |i: usize| i * rows / count);
        (0..count).map(|i| rng.usize(start(i)..start(i + 1))).collect()
    }

    /// Samples `columns`, taking those among `categories` for labels, and the target too if `classify`.
    pub fn new(
        data: &Dataset<'_>,
        columns: &[usize],
        categories: &[usize],
        classify: bool,
    ) -> Option<Self> {
        let mut rows = Self::places(data.rows(), columns.len());
        rows.retain(|&row| is_used(data, row));
        let cells = gather(data, columns, &rows);
        let firsts = Distinct::rows_of(cells.view()).firsts;
        let variable = |table: &Table<'_>, position: usize, j: usize, coded: bool| {
            let kind = if coded { ColumnKind::Category } else { table.cells(position).kind() };
            let values = firsts.iter().map(|&row| cells[(row as usize, j)]).collect();
            Variable::new(table.name(position).into_owned(), position, kind, values)
        };
        let feature = |(j, position): (usize, &usize)| {
            variable(data.features(), *position, j, categories.binary_search(position).is_ok())
        };
        let features = columns.iter().enumerate().map(feature).filter(|column| column.distinct > 1);
        let target = |j| {
            let mut target = variable(data.targets(), j, columns.len() + j, classify);
            if data.targets().names().is_none() {
                target.name =
                    if data.targets().cols() == 1 { "y".to_owned() } else { format!("y{j}") };
            }
            target
        };
        let targets = (0..data.targets().cols()).map(target).filter(|target| target.distinct > 1);
        (firsts.len() >= FEWEST_ROWS).then(|| Self {
            features: features.collect(),
            targets: targets.collect(),
            rows: firsts.len(),
        })
    }
}

impl Variable {
    pub fn new(name: String, position: usize, kind: ColumnKind, values: Vec<f64>) -> Self {
        let mut present: Vec<(f64, usize)> =
            values.iter().copied().zip(0..).filter(|cell| !cell.0.is_nan()).collect();
        present.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let distinct = present.chunk_by(|a, b| a.0 == b.0).count();
        Self {
            name,
            position,
            kind,
            values,
            order: present.into_iter().map(|cell| cell.1).collect(),
            distinct,
        }
    }

    /// The rows of each value, from the least value up.
    pub fn runs(&self) -> impl Iterator<Item = &[usize]> {
        self.order.chunk_by(|&a, &b| self.values[a] == self.values[b])
    }

    /// The least and the greatest value.
    pub fn range(&self) -> (f64, f64) {
        (self.values[self.order[0]], self.values[self.order[self.order.len() - 1]])
    }

    /// Each row's rank, ties sharing theirs. Classes have no order, so for them it marks the commonest.
    pub fn ranks(&self) -> Vec<f64> {
        let (mut ranks, mut below) = (vec![f64::NAN; self.values.len()], 0);
        let commonest = self.runs().max_by_key(|run| run.len()).map(|run| run[0]);
        for run in self.runs() {
            let rank = match self.kind {
                ColumnKind::Category => f64::from(Some(run[0]) == commonest),
                _ => below as f64 + run.len() as f64 / 2.0,
            };
            run.iter().for_each(|&row| ranks[row] = rank);
            below += run.len();
        }
        ranks
    }

    /// The share of the variance of `response` that goes with this column's level, or with the span
    /// of its range that a row lies in; 0 unless that is beyond chance in one of `tries` columns.
    pub fn explains(&self, response: &[f64], tries: usize) -> f64 {
        let (spans, rows) = ((self.order.len() / 20).clamp(2, 20), self.order.len());
        let (mut groups, mut below) = (FxHashMap::<usize, (f64, f64)>::default(), 0);
        let (mut count, mut sum, mut squares) = (0.0, 0.0, 0.0);
        for run in self.runs() {
            let key = if self.kind == ColumnKind::Category {
                below
            } else {
                (below + run.len() / 2) * spans / rows
            };
            below += run.len();
            for value in run.iter().map(|&row| response[row]).filter(|value| !value.is_nan()) {
                let group = groups.entry(key).or_default();
                *group = (group.0 + 1.0, group.1 + value);
                (count, sum, squares) = (count + 1.0, sum + value, squares + value * value);
            }
        }
        let between =
            groups.values().map(|(count, sum)| sum * sum / count).sum::<f64>() - sum * sum / count;
        let share = (between / (squares - sum * sum / count)).min(1.0);
        let (upper, lower) = (groups.len() as f64 - 1.0, count - groups.len() as f64);
        let chance = || f_tail(share / upper / ((1.0 - share) / lower), upper, lower);
        let is_real =
            upper >= 1.0 && lower >= 1.0 && share > 0.0 && chance() * (tries as f64) < 1e-3;
        if is_real { 1.0 - (1.0 - share) * (count - 1.0) / lower } else { 0.0 }
    }

    /// Whether it holds dates, or whole numbers that read as years, as YYYYMM or YYYYMMDD, or as a
    /// clock's seconds or finer since 1970 in the order that they passed.
    pub fn is_time(&self) -> bool {
        let (least, most) = self.range();
        let within = |from: f64, to: f64| from <= least && most <= to;
        let all = |holds: &dyn Fn(u64) -> bool| {
            self.order.iter().all(|&row| holds(self.values[row] as u64))
        };
        let is_month = |value: u64| (1..=12).contains(&(value % 100));
        let in_order = || self.order.is_sorted() || self.order.iter().rev().is_sorted();
        self.kind == ColumnKind::Date
            || within(1500.0, 2200.0)
            || (within(1500e2, 2200e2) && all(&is_month))
            || (within(1500e4, 2200e4)
                && all(&|day| is_month(day / 100) && (1..=31).contains(&(day % 100))))
            || ([1.0, 1e3, 1e6, 1e9].iter().any(|unit| within(3e8 * unit, 2.2e9 * unit))
                && in_order())
    }
}

/// The correlation over the pairs that lack nothing; 0 if either side is constant.
pub fn correlation(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    let pairs = pairs.filter(|(a, b)| !(a + b).is_nan());
    let (count, a, b) =
        pairs.clone().fold((0.0, 0.0, 0.0), |sums, (a, b)| (sums.0 + 1.0, sums.1 + a, sums.2 + b));
    let centred = pairs.map(|pair| (pair.0 - a / count, pair.1 - b / count));
    let (aa, ab, bb) = centred
        .fold((0.0, 0.0, 0.0), |sums, (a, b)| (sums.0 + a * a, sums.1 + a * b, sums.2 + b * b));
    Some(ab / f64::sqrt(aa) / f64::sqrt(bb)).filter(|r| r.is_finite()).unwrap_or(0.0)
}
