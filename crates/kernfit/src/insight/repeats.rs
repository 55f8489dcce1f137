//! Rows that are copies of others.

use super::findings::Finding;
use super::variable::{cell, is_used};
use crate::base::context::{Context, ranges};
use crate::base::dataset::Dataset;
use crate::base::error::Result;
use crate::base::matrix::MatrixView;
use crate::base::table::Cells;
use crate::numeric::distinct::Distinct;
use crate::prepare::copies::find_copies;
use std::hash::BuildHasher;

/// About the most cells that are compared.
const CELLS: usize = 500_000;

/// The rows that one task hashes.
const HASHED_ROWS: usize = 8192;

/// The rows on which columns are judged for how much they vary.
const PROBED_ROWS: usize = 256;

/// Fewer copies than this share, or this number, change no figure by much.
const LEAST_SHARE: f64 = 0.05;
const LEAST_COPIES: usize = 10;

/// Hashes of some of the rows. A random sample would part rows from their copies, so they are chosen by
/// a hash of the target and of the columns that vary most.
pub struct Repeats {
    columns: Vec<usize>,
    keys: Vec<usize>,
    /// The number of rows aimed at, and the largest hash of the keys that is chosen.
    wanted: usize,
    cut: u64,
    /// Of each chosen row's features, and of its targets.
    hashes: Vec<[f64; 2]>,
}

impl Repeats {
    /// For `columns` of a table of `rows` rows.
    pub fn new(columns: Vec<usize>, rows: usize) -> Self {
        let wanted = (CELLS / columns.len().max(1)).clamp(2000, 50_000);
        let cut = (wanted as f64 / rows as f64 * u64::MAX as f64) as u64;
        Self { columns, keys: Vec::new(), wanted, cut, hashes: Vec::new() }
    }

    pub fn absorb(&mut self, batch: &Dataset<'_>, context: &Context) -> Result<()> {
        if batch.rows() == 0 || self.is_swamped() {
            return Ok(());
        }
        if self.keys.is_empty() && self.cut < u64::MAX {
            self.keys = most_varied(batch, &self.columns);
        }
        let features = |columns: &[usize]| -> Vec<Cells<'_>> {
            columns.iter().map(|&j| batch.features().cells(j)).collect()
        };
        let targets: Vec<_> =
            (0..batch.targets().cols()).map(|j| batch.targets().cells(j)).collect();
        let keys = [features(&self.keys), targets.clone()].concat();
        let features = features(&self.columns);
        let parts = context.map_items(ranges(batch.rows(), HASHED_ROWS).collect(), |part| {
            let keyed = hashes(&keys, part.clone()).into_iter().zip(part);
            let chosen = keyed.filter(|&(hash, row)| hash <= self.cut && is_used(batch, row));
            let rows: Vec<usize> = chosen.map(|(_, row)| row).collect();
            let [x, y] = [&features, &targets].map(|cells| hashes(cells, rows.iter().copied()));
            // An `f64` holds 53 bits, at which no two of so few rows match by chance.
            Ok(x.into_iter()
                .zip(y)
                .map(|(x, y)| [(x >> 11) as f64, (y >> 11) as f64])
                .collect::<Vec<_>>())
        })?;
        self.hashes.extend(parts.into_iter().flatten());
        Ok(())
    }

    /// Whether the keys have so few values that one of them brought too many rows.
    fn is_swamped(&self) -> bool {
        self.hashes.len() > 4 * self.wanted
    }

    pub fn finish(&self) -> Option<Finding> {
        if self.columns.is_empty() || self.is_swamped() {
            return None;
        }
        let rows = MatrixView::row_major(self.hashes.as_flattened(), self.hashes.len(), 2).ok()?;
        let distinct = find_copies(&Distinct::rows_of(rows.column(0)), rows.column(1))?.count();
        let copies = rows.rows() - distinct;
        let share = copies as f64 / rows.rows() as f64;
        (copies >= LEAST_COPIES && share >= LEAST_SHARE).then_some(Finding::Repeats { share })
    }
}

/// The three of `columns` with the most different values.
fn most_varied(batch: &Dataset<'_>, columns: &[usize]) -> Vec<usize> {
    let rows = (0..batch.rows()).step_by(batch.rows().div_ceil(PROBED_ROWS));
    let mut columns = columns.to_vec();
    columns.sort_by_cached_key(|&j| {
        let mut values = hashes(&[batch.features().cells(j)], rows.clone());
        values.sort_unstable();
        values.dedup();
        std::cmp::Reverse(values.len())
    });
    columns.truncate(3);
    columns
}

/// A hash of each of `rows`. A label counts by its text, since each batch has codes of its own.
fn hashes(columns: &[Cells<'_>], rows: impl Iterator<Item = usize> + Clone) -> Vec<u64> {
    let mix = |hash: &mut u64, bits: u64| {
        let mixed = (*hash ^ bits ^ (bits >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        *hash = (mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    };
    let mut hashes = vec![0x243f_6a88_85a3_08d3; rows.clone().count()];
    for &cells in columns {
        let pairs = hashes.iter_mut().zip(rows.clone());
        match cells {
            Cells::Categories(labels) => pairs.for_each(|(hash, row)| {
                mix(hash, rustc_hash::FxBuildHasher.hash_one(labels.label(row)));
            }),
            // Adding zero makes -0.0 and 0.0 one value.
            _ => pairs.for_each(|(hash, row)| mix(hash, (cell(cells, row) + 0.0).to_bits())),
        }
    }
    hashes
}
