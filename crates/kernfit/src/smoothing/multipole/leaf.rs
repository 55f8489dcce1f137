//! Finishing a box of queries: its field, and the near rows paired with eight queries at a time.

use super::descent::Cell;
use super::lattice::Place;
use super::monomials::{BUNCH, add_total};
use super::problem::Multipole;
use crate::base::context::ranges;
use crate::kernels::profile::Response;
use crate::numeric::lanes::{LANES, Lane, Lanes, Vector, all, get, get_each};
use fearless_simd::{Level, dispatch, prelude::*};
use std::ops::Range;

/// Takes a query's number, its sums, and the error in the first as a part of it.
pub type Answer<'a> = &'a mut dyn FnMut(usize, &[f64], f64);

/// The rows that are paired at a time.
const CHUNK: usize = 8 * BUNCH;

/// The most rows that wait to be paired.
const QUEUE: usize = 4 * CHUNK;

/// Rows within this squared distance are paired first, to see how far off the rest can matter.
const CLOSE: f64 = 16.0;

/// One thread's space to finish boxes in.
pub struct Leaf<'a> {
    problem: &'a Multipole,
    tolerance: f64,

    totals: Lanes,
    /// The tree's columns for the rows waiting to be paired, and how many those are.
    queue: Vec<[f64; QUEUE + LANES]>,
    queued: usize,
    /// Each near node's least squared distance from the queries.
    gaps: Vec<f64>,
    similarities: Lanes,
    /// By bunch of rows, and by column.
    differences: Lanes,
    sums: Vec<f64>,
}

impl<'a> Leaf<'a> {
    pub fn new(problem: &'a Multipole, tolerance: f64) -> Self {
        let sums = &problem.sums;
        Self {
            problem,
            tolerance,
            totals: Lanes::zeros(sums.count()),
            queue: vec![[0.0; QUEUE + LANES]; problem.tree.columns.len()],
            queued: 0,
            gaps: Vec::new(),
            similarities: Lanes::zeros(CHUNK),
            differences: Lanes::zeros(3 * CHUNK),
            sums: vec![0.0; sums.listed.len()],
        }
    }

    /// Answers the queries of `cell`, which has no undecided nodes. `at` gives their places.
    pub fn answer(
        &mut self,
        level: Level,
        cell: &Cell,
        at: &dyn Fn(usize) -> Place,
        answer: Answer<'_>,
    ) {
        dispatch!(level, simd => self.answer_with(simd, cell, at, answer));
    }

    #[inline(always)]
    fn answer_with<S: Simd>(
        &mut self,
        simd: S,
        cell: &Cell,
        at: &dyn Fn(usize) -> Place,
        answer: Answer<'_>,
    ) {
        let (problem, mut basis) = (self.problem, Vec::new());
        for eight in ranges(cell.queries.len(), LANES) {
            let (first, count) = (cell.queries.start + eight.start, eight.len());
            let mut columns = [[0.0; LANES]; 3];
            for lane in 0..LANES {
                let place = at(first + lane.min(count - 1));
                columns.iter_mut().zip(place).for_each(|(column, value)| column[lane] = value);
            }
            let queries = get_each(simd, &columns);
            match &cell.field {
                Some(field) => field.evaluate(
                    simd,
                    problem,
                    &cell.cube,
                    &queries,
                    &mut basis,
                    &mut self.totals,
                ),
                None => self.totals.fill([0.0; LANES]),
            }
            let error = cell.error + self.add_near_rows(simd, cell, &queries, &columns);
            for lane in 0..count {
                let totals = &self.totals[..];
                for (sum, &number) in self.sums.iter_mut().zip(&problem.sums.listed) {
                    *sum = totals[number][lane % LANES];
                }
                if error == 0.0 || self.sums[0] > error {
                    answer(
                        first + lane,
                        &self.sums,
                        if error == 0.0 { 0.0 } else { error / (self.sums[0] - error) },
                    );
                }
            }
        }
    }

    /// Adds the near rows that matter to these queries, and returns a bound on what the others would add.
    #[inline(always)]
    fn add_near_rows<S: Simd>(
        &mut self,
        simd: S,
        cell: &Cell,
        queries: &[Vector<S>; 3],
        columns: &[Lane; 3],
    ) -> f64 {
        let Multipole { lattice, tree, envelope, profile, .. } = self.problem;
        let (mut centre, mut radii) = ([0.0; 3], [0.0; 3]);
        for j in 0..3 {
            let (low, high) = (queries[j].reduce_min(), queries[j].reduce_max());
            centre[j] = low + (high - low) / 2.0;
            radii[j] = (high - centre[j]).max(centre[j] - low) * lattice.factors[j];
        }
        let (mut gaps, mut beyond) = (std::mem::take(&mut self.gaps), 0.0);
        gaps.clear();
        let close = if profile.is_compact() { envelope.reach(0.0).0 } else { CLOSE };
        for node in cell.near.iter().map(|&index| &tree.nodes[index as usize]) {
            let [gap, _] = lattice.distances(&node.cube, &centre, &radii);
            if gap < close {
                self.queue(simd.level(), node.rows(), columns);
            } else {
                beyond += node.weight;
            }
            gaps.push(gap);
        }
        self.pair_queued(simd.level(), columns);
        let mut error = 0.0;
        if beyond > 0.0 && !profile.is_compact() {
            let mass = get(simd, &self.totals[0]).reduce_min();
            let (reach, bound) = envelope.reach(self.tolerance / 4.0 * mass / beyond);
            for (&index, _) in
                cell.near.iter().zip(&gaps).filter(|(_, gap)| (close..reach).contains(gap))
            {
                self.queue(simd.level(), tree.nodes[index as usize].rows(), columns);
            }
            self.pair_queued(simd.level(), columns);
            error = beyond * bound;
        }
        self.gaps = gaps;
        error
    }

    #[inline(always)]
    fn queue(&mut self, level: Level, mut rows: Range<usize>, queries: &[Lane; 3]) {
        while !rows.is_empty() {
            let count = rows.len().min(QUEUE - self.queued);
            // Whole vectors are copied, and what runs over is overwritten later.
            for (queue, column) in self.queue.iter_mut().zip(&self.problem.tree.columns) {
                for step in (0..count).step_by(LANES) {
                    queue[self.queued + step..][..LANES]
                        .copy_from_slice(&column[rows.start + step..][..LANES]);
                }
            }
            (self.queued, rows.start) = (self.queued + count, rows.start + count);
            if self.queued == QUEUE {
                self.pair_queued(level, queries);
            }
        }
    }

    #[inline(never)]
    fn pair_queued(&mut self, level: Level, queries: &[Lane; 3]) {
        let (cols, count) = (self.problem.monomials.cols, std::mem::take(&mut self.queued));
        // Copies of the first row, with no weight, fill the last bunch.
        for (j, queue) in self.queue.iter_mut().enumerate() {
            let padding = if j < cols { queue[0] } else { 0.0 };
            queue[count..][..BUNCH].fill(padding);
        }
        dispatch!(level, simd => for bunches in ranges(count.div_ceil(BUNCH), CHUNK / BUNCH) {
            match cols {
                1 => self.measure::<_, 1>(simd, bunches.clone(), queries),
                2 => self.measure::<_, 2>(simd, bunches.clone(), queries),
                _ => self.measure::<_, 3>(simd, bunches.clone(), queries),
            }
            self.add_measured(simd, bunches);
        });
    }

    /// Writes the squared distances to some `bunches` of the queue in place of the similarities, and the
    /// differences if they are needed.
    #[inline(always)]
    fn measure<S: Simd, const COLS: usize>(
        &mut self,
        simd: S,
        bunches: Range<usize>,
        queries: &[Lane; 3],
    ) {
        let Multipole { lattice, sums, .. } = self.problem;
        let (queries, factors, keep) =
            (get_each(simd, queries), lattice.factors, sums.monomials > 1);
        let differences = self.differences.as_chunks_mut::<BUNCH>().0.as_chunks_mut::<3>().0;
        let outs = self.similarities.as_chunks_mut::<BUNCH>().0.iter_mut().zip(differences);
        for (bunch, (squares, differences)) in bunches.zip(outs) {
            let rows: [&[f64; BUNCH]; COLS] =
                std::array::from_fn(|j| &self.queue[j].as_chunks().0[bunch]);
            for i in 0..BUNCH {
                let mut squared = all(simd, 0.0);
                for j in 0..COLS {
                    let difference = (all(simd, rows[j][i]) - queries[j]) * factors[j];
                    squared = difference.mul_add(difference, squared);
                    if keep {
                        difference.store_array(&mut differences[j][i]);
                    }
                }
                squared.store_array(&mut squares[i]);
            }
        }
    }

    #[inline(always)]
    fn add_measured<S: Simd>(&mut self, simd: S, bunches: Range<usize>) {
        let Multipole { monomials, sums, profile, .. } = self.problem;
        let similarities = &mut self.similarities[..bunches.len() * BUNCH];
        profile.apply(simd.level(), Response::Similarity, similarities, 0.0);
        let differences = self.differences.as_chunks::<BUNCH>().0.as_chunks::<3>().0;
        for (values, &(degree, first)) in self.queue[monomials.cols..].iter().zip(&sums.channels) {
            let totals = &mut self.totals[first..];
            let bunches = similarities
                .as_chunks::<BUNCH>()
                .0
                .iter()
                .zip(&values.as_chunks::<BUNCH>().0[bunches.clone()]);
            if degree == 0 {
                let mut parts = [all(simd, 0.0); BUNCH];
                for (similarities, values) in bunches {
                    for i in 0..BUNCH {
                        parts[i] = get(simd, &similarities[i]).mul_add(values[i], parts[i]);
                    }
                }
                add_total(simd, parts, &mut totals[0]);
                continue;
            }
            for ((similarities, values), differences) in bunches.zip(differences) {
                let mut weights = get_each(simd, similarities);
                for i in 0..BUNCH {
                    weights[i] *= values[i];
                }
                monomials.add_powers(simd, degree, weights, differences, totals);
            }
        }
    }
}
