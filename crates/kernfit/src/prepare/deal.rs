//! Dealing rows into folds at random, so that neither their order nor their units change the deal.

use super::copies::find_copies;
use super::training::Block;
use crate::base::matrix::MatrixView;
use crate::numeric::distinct::Distinct;
use std::cmp::Ordering;

/// Rows to fit on, and rows to score.
#[derive(Debug, Clone)]
pub struct Fold {
    pub train: Vec<usize>,
    pub test: Vec<usize>,
}

#[derive(Debug)]
pub struct Deal {
    /// Each row's fold, if it was dealt.
    hands: Vec<Option<u32>>,
    count: usize,
}

impl Deal {
    /// Like [`of`](Self::of), each row being grouped with its exact copies.
    pub fn with_copies(block: Block<'_>, count: usize, most_groups: usize, seed: u64) -> Self {
        let alone = || {
            let rows: Vec<u32> = (0..block.rows() as u32).collect();
            Distinct { ids: rows.clone(), firsts: rows }
        };
        let groups = find_copies(&Distinct::rows_of(block.x), block.y).unwrap_or_else(alone);
        Self::of(&groups, &[block.x, block.y], count, most_groups, seed)
    }

    /// Deals up to `most_groups` whole groups into at most `count` folds of about equal size. The
    /// groups are first sorted by their rows of `keys`.
    pub fn of(
        groups: &Distinct,
        keys: &[MatrixView<'_>],
        count: usize,
        most_groups: usize,
        seed: u64,
    ) -> Self {
        let mut order = sorted_groups(groups, keys);
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        order.truncate(most_groups);
        let (_, starts) = groups.runs();
        let mut sizes = vec![0; count.min(order.len())];
        let mut fold_of = vec![None; groups.count()];
        for group in order {
            let fold = (0..sizes.len()).min_by_key(|&fold| sizes[fold]).unwrap_or(0);
            sizes[fold] += starts[group + 1] - starts[group];
            fold_of[group] = Some(fold as u32);
        }
        let hands = groups.ids.iter().map(|&group| fold_of[group as usize]).collect();
        Self { hands, count: sizes.len() }
    }

    /// The folds that leave some rows to fit on.
    pub fn folds(&self) -> Vec<Fold> {
        let fold = |fold: u32| {
            let dealt = (0..self.hands.len()).filter(|&row| self.hands[row].is_some());
            let (test, train) = dealt.partition(|&row| self.hands[row] == Some(fold));
            Fold { train, test }
        };
        (0..self.count as u32).map(fold).filter(|fold| !fold.train.is_empty()).collect()
    }
}

/// The groups' numbers, sorted by their first rows of `keys`.
pub fn sorted_groups(groups: &Distinct, keys: &[MatrixView<'_>]) -> Vec<usize> {
    let compare = |a: &usize, b: &usize| {
        let (a, b) = (groups.firsts[*a] as usize, groups.firsts[*b] as usize);
        let differing = |key: &MatrixView<'_>| {
            (0..key.cols()).map(|j| (key.get(a, j), key.get(b, j))).find(|(a, b)| a != b)
        };
        keys.iter().find_map(differing).map_or(Ordering::Equal, |(a, b)| a.total_cmp(&b))
    };
    let mut order: Vec<usize> = (0..groups.count()).collect();
    order.sort_by(compare);
    order
}
