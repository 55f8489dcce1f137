//! Rows that are copies of others.

use super::findings::Finding;
use super::variable::{Sample, Variable, cell, gather, is_used};
use crate::base::dataset::Dataset;
use crate::base::matrix::MatrixView;
use crate::numeric::distinct::Distinct;
use crate::prepare::copies::find_copies;
use std::hash::Hasher;

/// About the most cells that are compared.
const CELLS: usize = 500_000;

/// Fewer copies than this share, or this number, change no figure by much.
const LEAST_SHARE: f64 = 0.05;
const LEAST_COPIES: usize = 10;

pub fn find_repeats(data: &Dataset<'_>, sample: &Sample) -> Option<Finding> {
    let columns: Vec<usize> = sample.features.iter().map(|column| column.position).collect();
    let wanted = (CELLS / columns.len().max(1)).max(2000);
    let rows = rows_with_their_copies(data, sample, wanted);
    if columns.is_empty() || rows.len() > 4 * wanted {
        return None;
    }
    let (cells, width) = (gather(data, &columns, &rows), columns.len() + data.targets().cols());
    let part = |from: usize, count| {
        MatrixView::strided(cells.as_slice().get(from..)?, rows.len(), count, (width, 1)).ok()
    };
    let (x, y) = (part(0, columns.len())?, part(columns.len(), data.targets().cols())?);
    let copies = rows.len() - find_copies(&Distinct::rows_of(x), y)?.count();
    let share = copies as f64 / rows.len() as f64;
    (copies >= LEAST_COPIES && share >= LEAST_SHARE).then_some(Finding::Repeats { share })
}

/// About `wanted` rows. A random sample would part rows from their copies, so they are chosen by a hash
/// of the columns that vary most.
fn rows_with_their_copies(data: &Dataset<'_>, sample: &Sample, wanted: usize) -> Vec<usize> {
    let mut keys: Vec<&Variable> = sample.features.iter().collect();
    keys.sort_by_key(|column| std::cmp::Reverse(column.distinct));
    let keys: Vec<_> =
        keys.iter().take(3).map(|column| data.features().cells(column.position)).collect();
    let cut = (wanted as f64 / data.rows() as f64 * u64::MAX as f64) as u64;
    let is_chosen = |&row: &usize| {
        let mut hasher = rustc_hash::FxHasher::default();
        keys.iter()
            .for_each(|&cells| hasher.write_u64((cell(cells, row) + 0.0).to_bits().swap_bytes()));
        fastrand::Rng::with_seed(hasher.finish()).u64(..) <= cut && is_used(data, row)
    };
    (0..data.rows()).filter(is_chosen).collect()
}
