//! The tallies of several files that are read as one table, added up by column name.

use super::{Selection, Tally};
use rustc_hash::FxHashMap;

/// One file's columns and their tallies.
#[derive(Clone, Copy)]
pub struct Counted<'a> {
    pub selection: &'a Selection,
    pub tallies: &'a [Tally],
    pub has_semicolons: bool,
}

/// It is empty for a single file.
#[derive(Default)]
pub struct Pool {
    columns: FxHashMap<String, Tally>,
    /// Whether one file's decimal mark says something of another's.
    pub is_uniform: bool,
}

impl Pool {
    pub fn of(files: &[Counted<'_>]) -> Self {
        let mut pool = Self::default();
        for file in files.iter().filter(|_| files.len() > 1) {
            for (key, tally) in file.selection.keys().into_iter().zip(file.tallies) {
                pool.columns.entry(key).or_default().merge(tally);
            }
        }
        pool.is_uniform = files.iter().all(|file| file.has_semicolons == files[0].has_semicolons);
        pool
    }

    /// For each column of `file`, the tally of all the columns of its name.
    pub fn tallies_for(&self, file: Counted<'_>) -> Vec<Tally> {
        if self.columns.is_empty() {
            return file.tallies.to_vec();
        }
        file.selection.keys().iter().map(|key| self.columns[key]).collect()
    }
}
