//! Training positions, packed in tree order, with the bounding box of every node.

use super::order::{Cut, Order, left_leaves};
use super::panels::{BLOCK, LEAF, Padding, Panels};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::MatrixView;
use crate::numeric::lanes::{LANES, Lane, Lanes};
use std::ops::Range;

/// The level of the nodes that are blocks. Leaves are level 0.
pub const BLOCK_LEVEL: usize = (BLOCK / LEAF).ilog2() as usize;

/// A node of the tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Node {
    pub level: usize,
    pub index: usize,
}

impl Node {
    /// Its points; the range may run past the last one.
    #[inline(always)]
    pub fn points(self) -> Range<usize> {
        (self.index * LEAF) << self.level..((self.index + 1) * LEAF) << self.level
    }
}

#[derive(Debug)]
pub struct Points {
    coordinates: Panels,
    cuts: Vec<Cut>,
    /// For each level, its nodes' boxes in eights: for each column a lane of lower ends, then one of
    /// upper ends. A node that does not exist has an empty box, infinitely far from everything.
    boxes: Vec<Lanes>,
}

impl Points {
    /// Point `i` is row `order.rows[i]` of `x`. There is at least one.
    pub fn new(x: MatrixView<'_>, order: &Order, context: &Context) -> Result<Self> {
        let (count, cols) = (order.rows.len(), x.cols());
        context.check_memory(
            8.0 * count as f64 * (1.2 * cols as f64 + 2.0),
            "indexing the training rows",
        )?;
        let coordinates = Panels::pack(count, cols, Padding::LastRow, context, |i, out| {
            x.copy_row_into(order.rows[i] as usize, out)
        })?;
        let mut points = Self {
            boxes: vec![leaf_boxes(&coordinates, context)?],
            coordinates,
            cuts: order.cuts.clone(),
        };
        // Searches that take eight nodes at a time start from a level that is a multiple of three.
        for level in 1..=points.root().level.next_multiple_of(3) {
            points.boxes.push(points.merged_boxes(level));
        }
        Ok(points)
    }

    pub fn count(&self) -> usize {
        self.coordinates.rows()
    }

    pub fn cols(&self) -> usize {
        self.coordinates.cols()
    }

    pub fn coordinates(&self) -> &Panels {
        &self.coordinates
    }

    /// The root, which is a block at least.
    pub fn root(&self) -> Node {
        Node {
            level: (self.cuts.len().next_power_of_two().ilog2() as usize).max(BLOCK_LEVEL),
            index: 0,
        }
    }

    pub fn node_count(&self, level: usize) -> usize {
        self.cuts.len().div_ceil(1 << level)
    }

    /// The one or two children of `node`, the one on `query`'s side of their cut first.
    #[inline]
    pub fn children(&self, node: Node, query: &[f64]) -> impl Iterator<Item = Node> + use<> {
        let [left, right] =
            [0, 1].map(|side| Node { level: node.level - 1, index: 2 * node.index + side });
        let pair = match self.cuts.get(right.index << right.level) {
            None => [Some(left), None],
            Some(cut) if query[cut.column] < cut.value => [Some(left), Some(right)],
            Some(_) => [Some(right), Some(left)],
        };
        pair.into_iter().flatten()
    }

    /// The lower and upper ends of `node`'s box in column `col`.
    #[inline(always)]
    pub fn bounds(&self, node: Node, col: usize) -> (f64, f64) {
        let ends = &self.eight_boxes(node.level, node.index / LANES)[2 * col..];
        (ends[0][node.index % LANES], ends[1][node.index % LANES])
    }

    /// The boxes of nodes `8 * eight` onward of `level`.
    #[inline(always)]
    pub fn eight_boxes(&self, level: usize, eight: usize) -> &[Lane] {
        &self.boxes[level][eight * 2 * self.cols()..][..2 * self.cols()]
    }

    /// The leaf in whose cell `query` falls.
    pub fn home_leaf(&self, query: &[f64]) -> Node {
        let (mut first, mut leaves) = (0, self.cuts.len());
        while leaves > 1 {
            let left = left_leaves(leaves);
            let cut = self.cuts[first + left];
            (first, leaves) = std::hint::select_unpredictable(
                query[cut.column] < cut.value,
                (first, left),
                (first + left, leaves - left),
            );
        }
        Node { level: 0, index: first }
    }

    fn merged_boxes(&self, level: usize) -> Lanes {
        let (cols, count) = (self.cols(), self.node_count(level));
        let mut boxes = Lanes::zeros(count.div_ceil(LANES) * 2 * cols);
        for (eight, ends) in boxes.chunks_exact_mut(2 * cols).enumerate() {
            fill_boxes(ends, count - eight * LANES, |lane, col| {
                let child = |side| {
                    self.bounds(
                        Node { level: level - 1, index: 2 * (eight * LANES + lane) + side },
                        col,
                    )
                };
                (child(0).0.min(child(1).0), child(0).1.max(child(1).1))
            });
        }
        boxes
    }
}

fn leaf_boxes(coordinates: &Panels, context: &Context) -> Result<Lanes> {
    const EIGHTS_A_TASK: usize = 64;
    let (cols, leaves) = (coordinates.cols(), coordinates.rows().div_ceil(LEAF));
    let mut boxes = Lanes::zeros(leaves.div_ceil(LANES) * 2 * cols);
    context.map_items(
        boxes.chunks_mut(EIGHTS_A_TASK * 2 * cols).enumerate().collect(),
        |(task, boxes): (usize, &mut [Lane])| {
            for (eight, ends) in (task * EIGHTS_A_TASK..).zip(boxes.chunks_exact_mut(2 * cols)) {
                fill_boxes(ends, leaves - eight * LANES, |lane, col| {
                    let leaf =
                        coordinates.span(Node { level: 0, index: eight * LANES + lane }.points());
                    let extreme = |beats: fn(f64, f64) -> bool| {
                        let better = |a: f64, b: f64| if beats(a, b) { a } else { b };
                        let lanes = (1..LEAF / LANES).fold(leaf.panel(0)[col], |best, panel| {
                            std::array::from_fn(|i| better(best[i], leaf.panel(panel)[col][i]))
                        });
                        lanes.into_iter().fold(lanes[0], better)
                    };
                    (extreme(|a, b| a < b), extreme(|a, b| a > b))
                });
            }
            Ok(())
        },
    )?;
    Ok(boxes)
}

/// Writes eight boxes, of which the first `existing` have `bounds(lane, col)`.
fn fill_boxes(ends: &mut [Lane], existing: usize, bounds: impl Fn(usize, usize) -> (f64, f64)) {
    for lane in 0..LANES {
        for (col, ends) in ends.chunks_exact_mut(2).enumerate() {
            (ends[0][lane], ends[1][lane]) = if lane < existing {
                bounds(lane, col)
            } else {
                (f64::INFINITY, f64::NEG_INFINITY)
            };
        }
    }
}
