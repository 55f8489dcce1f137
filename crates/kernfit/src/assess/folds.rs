//! Dividing rows into those that fit a model and those that score it.

use crate::base::error::{Error, Result};
use crate::base::matrix::MatrixView;
use crate::base::table::{Cells, Column, Table};
use crate::numeric::distinct::Distinct;
use crate::prepare::deal::Deal;
pub(crate) use crate::prepare::deal::Fold;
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
            Self::Shuffled => Deal::with_copies(block, count, usize::MAX, seed).folds(),
            Self::Groups(column) => {
                let values = values(column);
                let values = MatrixView::from_column(&values);
                Deal::of(&Distinct::rows_of(values), &[values], count, usize::MAX, seed).folds()
            }
            Self::Time(column) => forward(&values(column), count),
        }
    }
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
