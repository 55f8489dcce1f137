//! The rows in the lattice's order, the boxes that hold any, and their moments.

use super::lattice::{Cube, Lattice, Place, place};
use super::monomials::{BUNCH, Monomials};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::pages;
use crate::neighbors::samples::Samples;
use crate::numeric::lanes::{LANES, Lane, Lanes, get, get_each};
use crate::smoothing::weighted_points::Extent;
use fearless_simd::{Level, dispatch, prelude::*};
use std::ops::Range;
use std::sync::OnceLock;

/// A box with more rows than this is halved.
const LEAF_ROWS: usize = 48;

/// A box gives at most this many moments for each row, which bounds the memory that a task takes.
const MOMENTS_A_ROW: usize = 20;

/// The rows that are read at a time. Every column has this many spare entries at its end.
const STEP: usize = LANES * BUNCH;

#[derive(Debug)]
pub struct Node {
    pub cube: Cube,
    pub weight: f64,
    rows: Range<u32>,
    pub children: Range<u32>,
    /// The degree up to which it can give moments.
    pub degree: usize,

    moments: OnceLock<Box<[f64]>>,
}

#[derive(Debug)]
pub struct Tree {
    /// By level, from the root.
    pub nodes: Vec<Node>,
    /// The first nodes, whose moments fit in the room set aside for them.
    kept: usize,
    /// The coordinates of each distinct position, and then its rows' summed [`Extent::values`].
    pub columns: Vec<Vec<f64>>,
    cols: usize,
}

impl Node {
    #[inline(always)]
    pub fn rows(&self) -> Range<usize> {
        self.rows.start as usize..self.rows.end as usize
    }
}

impl Tree {
    pub fn new(
        lattice: &Lattice,
        monomials: &Monomials,
        samples: &Samples,
        extent: &Extent,
        context: &Context,
    ) -> Result<Self> {
        let (cols, width) = (samples.x.cols(), samples.x.cols() + 1 + samples.y.cols());
        let numbers = samples.rows() * (width + 5);
        context.check_memory(8.0 * numbers as f64, "indexing the training rows")?;
        let order = lattice.sorted(samples.x.view(), 0..samples.rows(), false, context)?;
        let columns = context.map(width, |j| {
            let mut column = pages::with_room(order.len() + STEP);
            let rows = order.iter().map(|&row| row as usize);
            match j.checked_sub(cols) {
                None => column.extend(rows.map(|row| samples.x[(row, j)])),
                Some(channel) => column.extend(
                    rows.map(|row| extent.value(samples.weight(row), samples.y.row(row), channel)),
                ),
            }
            Ok(column)
        })?;
        drop(order);
        let mut tree = Self { nodes: Vec::new(), kept: 0, columns, cols };
        tree.merge_equal_rows();
        tree.grow(lattice, monomials);
        tree.columns.iter_mut().for_each(|column| column.extend([0.0; STEP]));
        Ok(tree)
    }

    /// No box could part them, and they would all be paired with the queries nearby.
    fn merge_equal_rows(&mut self) {
        let (positions, values) = self.columns.split_at_mut(self.cols);
        let mut last = 0;
        for next in 1..positions[0].len() {
            if positions.iter().all(|column| column[last] == column[next]) {
                values.iter_mut().for_each(|column| column[last] += column[next]);
            } else {
                last += 1;
                if last != next {
                    positions
                        .iter_mut()
                        .chain(&mut *values)
                        .for_each(|column| column[last] = column[next]);
                }
            }
        }
        self.columns.iter_mut().for_each(|column| column.truncate(last + 1));
    }

    fn grow(&mut self, lattice: &Lattice, monomials: &Monomials) {
        let channels = self.columns.len() - self.cols;
        let node = |(cube, rows): (Cube, Range<usize>)| Node {
            cube,
            weight: 0.0,
            degree: (2..=monomials.most())
                .step_by(2)
                .take_while(|&degree| {
                    channels * monomials.count(degree) <= MOMENTS_A_ROW * rows.len()
                })
                .last()
                .unwrap_or(0),
            rows: rows.start as u32..rows.end as u32,
            children: 0..0,
            moments: OnceLock::new(),
        };
        let all = 0..self.columns[0].len();
        let mut nodes: Vec<Node> =
            lattice.children(all, 0, |row| self.place(row)).map(node).collect();
        let mut next = 0;
        while let Some(Node { cube, rows, .. }) = nodes.get(next) {
            let (rows, first) = (rows.start as usize..rows.end as usize, nodes.len() as u32);
            if rows.len() > LEAF_ROWS && cube.level < lattice.depth() {
                nodes.extend(
                    lattice.children(rows, cube.level + 1, |row| self.place(row)).map(node),
                );
            }
            nodes[next].children = first..nodes.len() as u32;
            next += 1;
        }
        for index in (0..nodes.len()).rev() {
            let node = &nodes[index];
            nodes[index].weight = if node.children.is_empty() {
                self.columns[self.cols][node.rows()].iter().sum()
            } else {
                node.children.clone().map(|child| nodes[child as usize].weight).sum()
            };
        }
        let mut room = self.columns[0].len().max(1 << 20) as i64;
        self.kept = nodes
            .iter()
            .take_while(|node| {
                room -= (channels * monomials.count(node.degree)) as i64;
                room > 0
            })
            .count();
        self.nodes = nodes;
    }

    #[inline(always)]
    fn place(&self, row: usize) -> Place {
        place(self.cols, |j| self.columns[j][row])
    }

    /// The [moments](Self::moments) of node `index`, if the tree has room to keep them.
    #[inline]
    pub fn kept_moments(
        &self,
        index: u32,
        lattice: &Lattice,
        monomials: &Monomials,
        level: Level,
    ) -> Option<&[f64]> {
        let node = self.nodes[..self.kept].get(index as usize)?;
        Some(node.moments.get_or_init(|| self.moments(node, lattice, monomials, level)))
    }

    /// For each column of values v and each monomial sᵇ up to the node's degree, Σ v sᵇ / b!, where s is
    /// a row's place about the box's centre, in widths.
    pub fn moments(
        &self,
        node: &Node,
        lattice: &Lattice,
        monomials: &Monomials,
        level: Level,
    ) -> Box<[f64]> {
        let widths = &lattice.levels[node.cube.level].widths;
        dispatch!(level, simd => self.sum_moments(simd, node, widths, monomials))
    }

    #[inline(always)]
    fn sum_moments<S: Simd>(
        &self,
        simd: S,
        node: &Node,
        widths: &Place,
        monomials: &Monomials,
    ) -> Box<[f64]> {
        let ((positions, values), count) =
            (self.columns.split_at(self.cols), monomials.count(node.degree));
        let mut sums = Lanes::zeros(values.len() * count);
        let mut points = [[[0.0; LANES]; BUNCH]; 3];
        for first in node.rows().step_by(STEP) {
            let read = |column: &[f64], padding: f64| {
                let mut lanes: [Lane; BUNCH] = Default::default();
                lanes.as_flattened_mut().copy_from_slice(&column[first..][..STEP]);
                lanes.as_flattened_mut()[(node.rows().end - first).min(STEP)..].fill(padding);
                lanes
            };
            for (j, (points, column)) in points.iter_mut().zip(positions).enumerate() {
                let (centre, scale) = (node.cube.centre[j], 1.0 / widths[j]);
                for (out, lane) in points.iter_mut().zip(&read(column, centre)) {
                    ((get(simd, lane) - centre) * scale).store_array(out);
                }
            }
            for (column, sums) in values.iter().zip(sums.chunks_exact_mut(count)) {
                monomials.add_powers(
                    simd,
                    node.degree,
                    get_each(simd, &read(column, 0.0)),
                    &points,
                    sums,
                );
            }
        }
        let mut moments = vec![0.0; sums.len()].into_boxed_slice();
        let factorials = monomials.factorials[..count].iter().cycle();
        for ((moment, sum), factorial) in moments.iter_mut().zip(sums.iter()).zip(factorials) {
            *moment = get(simd, sum).reduce_sum() / factorial;
        }
        moments
    }
}
