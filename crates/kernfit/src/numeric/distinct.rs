//! Finding the rows of a matrix that are equal.

use crate::base::matrix::MatrixView;
use hashbrown::HashTable;
use std::hash::Hasher;

/// A numbering of the distinct rows, in order of first appearance.
#[derive(Debug, Clone)]
pub struct Distinct {
    /// For each row, the number of its distinct row.
    pub ids: Vec<u32>,
    /// For each distinct row, the first row that equals it.
    pub firsts: Vec<u32>,
}

impl Distinct {
    pub fn rows_of(matrix: MatrixView<'_>) -> Self {
        Self::within(matrix, |_| 0)
    }

    /// Splits these groups further, by the rows of `matrix`.
    pub fn refined_by(&self, matrix: MatrixView<'_>) -> Self {
        if self.count() == self.ids.len() {
            self.clone()
        } else {
            Self::within(matrix, |row| self.ids[row])
        }
    }

    pub fn count(&self) -> usize {
        self.firsts.len()
    }

    /// The rows sorted by their distinct row, and where each one's run starts, with the end last.
    pub fn runs(&self) -> (Vec<u32>, Vec<u32>) {
        group_by_key(&self.ids, self.count())
    }

    fn within(matrix: MatrixView<'_>, group: impl Fn(usize) -> u32) -> Self {
        // Adding zero makes -0.0 and 0.0 one value.
        let bits = |row: usize, j: usize| (matrix.get(row, j) + 0.0).to_bits();
        let hash = |row: usize| {
            let mut hasher = rustc_hash::FxHasher::with_seed(group(row) as usize);
            // Round numbers differ only in their high bits, which a multiplicative hash mixes worst.
            (0..matrix.cols())
                .map(|j| bits(row, j))
                .for_each(|bits| hasher.write_u64(bits ^ (bits >> 32)));
            hasher.finish()
        };
        let same = |a: usize, b: usize| {
            group(a) == group(b) && (0..matrix.cols()).all(|j| bits(a, j) == bits(b, j))
        };
        let mut table: HashTable<u32> = HashTable::with_capacity(matrix.rows());
        let mut firsts: Vec<u32> = Vec::new();
        let mut ids = Vec::with_capacity(matrix.rows());
        for row in 0..matrix.rows() {
            let first = |id: &u32| firsts[*id as usize] as usize;
            let entry = table.entry(hash(row), |id| same(first(id), row), |id| hash(first(id)));
            let id = *entry.or_insert(firsts.len() as u32).get();
            if id as usize == firsts.len() {
                firsts.push(row as u32);
            }
            ids.push(id);
        }
        Self { ids, firsts }
    }
}

/// The positions in `keys` sorted stably by key, and where each of the `count` keys starts, with the
/// end last.
pub fn group_by_key(keys: &[u32], count: usize) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0; count + 1];
    keys.iter().for_each(|&key| starts[key as usize + 1] += 1);
    (0..count).for_each(|key| starts[key + 1] += starts[key]);
    let mut next = starts.clone();
    let mut order = vec![0; keys.len()];
    for (position, &key) in keys.iter().enumerate() {
        order[next[key as usize] as usize] = position as u32;
        next[key as usize] += 1;
    }
    (order, starts)
}
