//! Putting rows in the order of a k-d tree, so that near rows lie together.
//!
//! The tree is implicit: a run of rows is cut after the largest power of two times the leaf size, so
//! node `i` of level `l` holds leaves `i·2^l` up to `(i+1)·2^l`. The order only makes searches quick;
//! they are right with any.

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::MatrixView;
use crate::base::pages;

/// The plane at which a run of rows was cut.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cut {
    pub column: usize,
    pub value: f64,
}

#[derive(Debug)]
pub struct Order {
    pub rows: Vec<u32>,
    /// `cuts[i]` parted leaf `i` from the one before it.
    pub cuts: Vec<Cut>,
}

impl Order {
    /// `rows` of `x`, ordered down to runs of `leaf`. Columns are compared after scaling by `factors`.
    pub fn spatial(
        x: MatrixView<'_>,
        mut rows: Vec<u32>,
        factors: &[f64],
        leaf: usize,
        context: &Context,
    ) -> Result<Self> {
        let mut cuts = vec![Cut::default(); rows.len().div_ceil(leaf)];
        if rows.len() <= leaf {
            return Ok(Self { rows, cuts });
        }
        // A sorting key above each row's number, so that one integer comparison orders them.
        let mut keyed = pages::with_room(rows.len());
        keyed.extend(rows.iter().map(|&row| u64::from(row)));
        let cutter = Cutter { x, factors, leaf };
        let task_rows = (keyed.len() / 64).max(4096);
        let mut runs = vec![Run { keyed: &mut keyed, cuts: &mut cuts }];
        while !runs.is_empty() {
            let halves = context.map_items(runs, |run| {
                let mut scratch = Vec::new();
                if run.keyed.len() > task_rows.max(leaf) {
                    return Ok(Some(cutter.halve(run, &mut scratch)));
                }
                cutter.finish_in_cache(run, &mut scratch);
                Ok(None)
            })?;
            runs = halves.into_iter().flatten().flatten().collect();
        }
        rows.iter_mut().zip(keyed).for_each(|(row, keyed)| *row = keyed as u32);
        Ok(Self { rows, cuts })
    }
}

/// Of `leaves` leaves, how many go before the cut.
#[inline]
pub fn left_leaves(leaves: usize) -> usize {
    leaves.next_power_of_two() / 2
}

struct Run<'a> {
    keyed: &'a mut [u64],
    cuts: &'a mut [Cut],
}

struct Cutter<'a> {
    x: MatrixView<'a>,
    factors: &'a [f64],
    leaf: usize,
}

impl Cutter<'_> {
    /// Finishes a run on a compact copy of its rows, if they are narrow enough for one to fit in cache.
    fn finish_in_cache(&self, Run { keyed, cuts }: Run<'_>, scratch: &mut Vec<f64>) {
        if self.x.cols() > 8 || self.x.rows() <= 4 * keyed.len() {
            return self.finish(Run { keyed, cuts }, scratch);
        }
        let rows: Vec<usize> = keyed.iter().map(|&entry| entry as u32 as usize).collect();
        let copy = self.x.select_rows(&rows);
        keyed.iter_mut().zip(0..).for_each(|(entry, place)| *entry = place);
        Cutter { x: copy.view(), ..*self }.finish(Run { keyed, cuts }, scratch);
        keyed.iter_mut().for_each(|entry| *entry = rows[*entry as u32 as usize] as u64);
    }

    fn finish(&self, run: Run<'_>, scratch: &mut Vec<f64>) {
        if run.cuts.len() > 1 {
            self.halve(run, scratch).into_iter().for_each(|half| self.finish(half, scratch));
        }
    }

    fn halve<'a>(&self, Run { keyed, cuts }: Run<'a>, scratch: &mut Vec<f64>) -> [Run<'a>; 2] {
        let (column, origin, spread) = self.widest_column(keyed, scratch);
        let (values, scale) =
            (self.x.column(column), if spread > 1e-200 { 1.0 / spread } else { 1.0 });
        for entry in keyed.iter_mut() {
            let row = *entry as u32;
            let bits = (((values.get(row as usize, 0) - origin) * scale) as f32).to_bits();
            // Flipped so, floats sort as unsigned integers.
            let key = bits ^ ((bits as i32 >> 31) as u32 | 1 << 31);
            *entry = u64::from(key) << 32 | u64::from(row);
        }
        let leaves = left_leaves(cuts.len());
        let (_, middle, _) = keyed.select_nth_unstable(leaves * self.leaf);
        cuts[leaves] = Cut { column, value: values.get(*middle as u32 as usize, 0) };
        let ((left, right), (left_cuts, right_cuts)) =
            (keyed.split_at_mut(leaves * self.leaf), cuts.split_at_mut(leaves));
        [Run { keyed: left, cuts: left_cuts }, Run { keyed: right, cuts: right_cuts }]
    }

    /// The column in which a sample of the rows is most spread out, with its mean and spread there.
    fn widest_column(&self, keyed: &[u64], scratch: &mut Vec<f64>) -> (usize, f64, f64) {
        let cols = self.x.cols();
        let samples = (keyed.len() / 4).clamp(1, if cols == 1 { 4 } else { 64 });
        scratch.resize((samples + 2) * cols, 0.0);
        let (means, rest) = scratch.split_at_mut(cols);
        let (spreads, sample) = rest.split_at_mut(cols);
        for (i, out) in sample.chunks_exact_mut(cols).enumerate() {
            self.x.copy_row_into(
                keyed[(2 * i + 1) * keyed.len() / (2 * samples)] as u32 as usize,
                out,
            );
        }
        means.fill(0.0);
        spreads.fill(0.0);
        let share = 1.0 / samples as f64;
        sample.chunks_exact(cols).for_each(|row| {
            means.iter_mut().zip(row).for_each(|(mean, value)| *mean += value * share)
        });
        for row in sample.chunks_exact(cols) {
            spreads
                .iter_mut()
                .zip(&*means)
                .zip(row)
                .for_each(|((spread, mean), value)| *spread += (value - mean) * (value - mean));
        }
        let scaled = |j: usize| spreads[j] * self.factors[j] * self.factors[j];
        let column = (0..cols).fold(0, |best, j| if scaled(j) > scaled(best) { j } else { best });
        (column, means[column], (spreads[column] * share).sqrt())
    }
}
