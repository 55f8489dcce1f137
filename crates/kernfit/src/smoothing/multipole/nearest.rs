//! The rows nearest to a few queries, so that those need no index of all the rows.

use super::lattice::place;
use super::problem::Multipole;
use crate::base::matrix::{Matrix, MatrixView};
use crate::neighbors::samples::Samples;
use crate::smoothing::weighted_points::Extent;

/// Beyond this squared distance in bandwidths, a row that the lattice left out could be nearer.
const FARTHEST: f64 = 400.0 * 400.0;

/// Squared distances within this ratio may be tied.
const ALIKE: f64 = 1.0 + 1e-6;

impl Multipole {
    /// Some positions, each with its rows' weight and mean targets, among them the nearest to each of
    /// `queries` and all tied with those. `None` if a query is too far from every row to be sure.
    pub fn rows_nearest(&self, queries: MatrixView<'_>, extent: &Extent) -> Option<Samples> {
        let (lattice, tree, cols) = (&self.lattice, &self.tree, queries.cols());
        let mut found = Vec::new();
        for query in (0..queries.rows()).map(|i| place(cols, |j| queries.get(i, j))) {
            let gap = |index: u32| {
                lattice.distances(&tree.nodes[index as usize].cube, &query, &[0.0; 3])[0]
            };
            let (mut least, mut near, mut waiting) = (FARTHEST, Vec::new(), vec![0]);
            while let Some(index) = waiting.pop() {
                let (node, first) = (&tree.nodes[index as usize], waiting.len());
                if gap(index) > least * ALIKE {
                    continue;
                }
                waiting.extend(node.children.clone());
                waiting[first..].sort_by(|&a, &b| gap(b).total_cmp(&gap(a)));
                for row in node.rows().take_while(|_| node.children.is_empty()) {
                    let difference =
                        |j: usize| (tree.columns[j][row] - query[j]) * lattice.factors[j];
                    let squared: f64 = (0..cols).map(|j| difference(j).powi(2)).sum();
                    least = least.min(squared);
                    near.push((row, squared));
                }
            }
            if least == FARTHEST || !lattice.serves(&query) {
                return None;
            }
            found.extend(near.iter().filter(|row| row.1 <= least * ALIKE).map(|row| row.0));
        }
        found.sort_unstable();
        found.dedup();
        let value = |i: usize, column: usize| tree.columns[column][found[i]];
        let mean =
            |i, output| extent.unscaled(output, value(i, cols + 1 + output) / value(i, cols));
        Some(Samples {
            x: Matrix::from_fn(found.len(), cols, value),
            y: Matrix::from_fn(found.len(), extent.targets.len(), mean),
            weights: Some((0..found.len()).map(|i| value(i, cols)).collect()),
        })
    }
}
