//! Dividing rows into those that fit a model and those that score it.

use crate::base::error::{Error, Result};
use crate::base::matrix::MatrixView;
use crate::base::table::{Cells, Column, Table};
use crate::numeric::distinct::Distinct;
use crate::prepare::copies::find_copies;
use crate::prepare::training::Block;

/// How rows are dealt into folds.
#[derive(Debug, Clone, Default)]
pub enum Split<'a> {
    /// At random, keeping each row with its exact copies.
    #[default]
    Shuffled,
    /// At random, keeping together the rows that have the same value in this column.
    Groups(Column<'a>),
    /// Forward in time: each fold is predicted from the rows before it in this column.
    Time(Column<'a>),
}

/// Rows to fit on, and rows to score.
#[derive(Debug, Clone)]
pub(crate) struct Fold {
    pub train: Vec<usize>,
    pub test: Vec<usize>,
}

impl Split<'_> {
    /// Fails unless the split's column suits `features`, the table that it belongs to.
    pub(crate) fn check(&self, features: &Table<'_>) -> Result<()> {
        let (role, column) = match self {
            Self::Shuffled => return Ok(()),
            Self::Groups(column) => ("group", column),
            Self::Time(Column::Categories(_)) => {
                return Err(Error::data("the `time` column must hold dates or numbers"));
            }
            Self::Time(column) => ("time", column),
        };
        if column.rows() != features.rows() {
            return Err(Error::data(format!(
                "the `{role}` column has {} rows, but the features have {}",
                column.rows(),
                features.rows()
            )));
        }
        match (0..column.rows()).find(|&row| column.cells().is_missing(row)) {
            Some(row) => Err(Error::data(format!(
                "the `{role}` column has no value in {}",
                features.origin().describe_row(row)
            ))
            .with_help("fill the cell, or remove the row")),
            None => Ok(()),
        }
    }

    /// At most `count` folds of the rows of `block`, which are the rows `input_rows` of the input.
    pub(crate) fn folds(
        &self,
        block: Block<'_>,
        input_rows: &[usize],
        count: usize,
        seed: u64,
    ) -> Vec<Fold> {
        let values = |column: &Column<'_>| -> Vec<f64> {
            match column.cells() {
                Cells::Numbers(values) | Cells::Dates(values) => {
                    values.select_rows(input_rows).into_vec()
                }
                Cells::Categories(labels) => {
                    let keys: Vec<String> = labels
                        .levels()
                        .iter()
                        .map(|label| crate::base::text::match_key(label))
                        .collect();
                    let mut sorted: Vec<&String> = keys.iter().collect();
                    sorted.sort_unstable();
                    let rank = |row: &usize| {
                        sorted.partition_point(|key| **key < keys[labels.codes()[*row] as usize])
                            as f64
                    };
                    input_rows.iter().map(rank).collect()
                }
            }
        };
        match self {
            Self::Shuffled => {
                let alone = || Distinct {
                    ids: (0..block.rows() as u32).collect(),
                    firsts: (0..block.rows() as u32).collect(),
                };
                let groups =
                    find_copies(&Distinct::rows_of(block.x), block.y).unwrap_or_else(alone);
                shuffled(&groups, &[block.x, block.y], count, seed)
            }
            Self::Groups(column) => {
                let values = values(column);
                let values = MatrixView::from_column(&values);
                shuffled(&Distinct::rows_of(values), &[values], count, seed)
            }
            Self::Time(column) => forward(&values(column), count),
        }
    }
}

/// Deals whole groups into folds of about equal size. The groups are first sorted by their rows of
/// `keys`, so that neither the order of the rows nor their units change the deal.
fn shuffled(groups: &Distinct, keys: &[MatrixView<'_>], count: usize, seed: u64) -> Vec<Fold> {
    let key = |group: usize| {
        keys.iter().flat_map(move |key| {
            (0..key.cols()).map(move |j| key.get(groups.firsts[group] as usize, j))
        })
    };
    let mut order: Vec<usize> = (0..groups.count()).collect();
    order.sort_by(|&a, &b| key(a).partial_cmp(key(b)).unwrap_or(std::cmp::Ordering::Equal));
    fastrand::Rng::with_seed(seed).shuffle(&mut order);
    let (_, starts) = groups.runs();
    let mut sizes = vec![0; count.min(groups.count())];
    let mut fold_of = vec![0; groups.count()];
    for group in order {
        fold_of[group] = (0..sizes.len()).min_by_key(|&fold| sizes[fold]).unwrap_or(0);
        sizes[fold_of[group]] += starts[group + 1] - starts[group];
    }
    let fold = |fold: usize| {
        let (test, train) =
            (0..groups.ids.len()).partition(|&row| fold_of[groups.ids[row] as usize] == fold);
        Fold { train, test }
    };
    (0..sizes.len()).map(fold).filter(|fold| !fold.train.is_empty()).collect()
}

/// Cuts time into `count + 1` spans of about equal rows, and scores each but the first.
fn forward(times: &[f64], count: usize) -> Vec<Fold> {
    let mut sorted = times.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let count = count.min(times.len());
    let cuts: Vec<f64> = (1..=count)
        .map(|cut| sorted[cut * times.len() / (count + 1)])
        .chain([f64::INFINITY])
        .collect();
    let within = |from: f64, to: f64| {
        (0..times.len()).filter(|&row| (from..to).contains(&times[row])).collect()
    };
    let folds = cuts.windows(2).map(|span| Fold {
        train: within(f64::NEG_INFINITY, span[0]),
        test: within(span[0], span[1]),
    });
    folds.filter(|fold| !fold.train.is_empty() && !fold.test.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folds(split: &Split<'_>, x: &[f64]) -> Vec<Fold> {
        let view = MatrixView::from_column(x);
        split.folds(
            Block { x: view, y: view, weights: None },
            &(0..x.len()).collect::<Vec<_>>(),
            4,
            0,
        )
    }

    #[test]
    fn copies_and_groups_stay_on_one_side() {
        let x: Vec<f64> = (0..60).map(|i| f64::from(i % 30)).collect();
        let groups: Vec<f64> = x.iter().map(|x| x % 7.0).collect();
        for (split, key) in [(Split::Shuffled, &x), (Split::Groups((&groups).into()), &groups)] {
            let folds = folds(&split, &x);
            assert_eq!(folds.iter().map(|fold| fold.test.len()).sum::<usize>(), 60);
            assert!(folds.iter().all(|fold| {
                fold.test.iter().all(|&a| fold.train.iter().all(|&b| key[a] != key[b]))
            }));
        }
    }

    #[test]
    fn time_folds_look_only_backward() {
        let times: Vec<f64> = (0..50).map(|i| f64::from(i * 7 % 25)).collect();
        let folds = folds(&Split::Time((&times).into()), &times);
        assert_eq!(folds.len(), 4);
        assert!(folds.iter().all(|fold| {
            fold.test.iter().all(|&a| fold.train.iter().all(|&b| times[b] < times[a]))
        }));
    }
}
