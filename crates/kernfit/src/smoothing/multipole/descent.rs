//! Walking down the boxes of queries, and choosing for each box of rows how it is to be summed.

use super::field::Field;
use super::lattice::{Cube, Place, place};
use super::leaf::{Answer, Leaf};
use super::problem::{LEAST_SIMILARITY, Multipole};
use super::transfers::{Transfer, Transfers};
use super::translation::{Offset, Translation};
use super::tree::Node;
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::MatrixView;
use crate::kernels::profile::{EDGE, Profile};
use crate::numeric::lanes::LANES;
use fearless_simd::{dispatch, prelude::*};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// The widest boxes, in bandwidths, over which a translation's points cannot miss the kernel's peak.
const WIDEST: f64 = 8.0;

/// Queries, sorted and parted into tasks.
pub struct Batch<'a> {
    problem: &'a Multipole,
    queries: MatrixView<'a>,
    order: Vec<u32>,
    tolerance: f64,
    costs: Costs,
    context: &'a Context,
}

/// A box of queries, with what is known of their sums.
#[derive(Clone)]
pub struct Cell {
    pub(super) cube: Cube,
    /// Among the sorted queries.
    pub(super) queries: Range<usize>,
    pub(super) field: Option<Arc<Field>>,
    /// The nodes of this level that are yet to be judged.
    undecided: Vec<u32>,
    /// The nodes whose rows are to be paired with the queries.
    pub(super) near: Vec<u32>,
    /// A lower bound on the field's weighted similarity anywhere in the box.
    far_mass: f64,
    /// A bound on the error so far in any sum, over its natural size.
    pub(super) error: f64,
}

/// Rough costs, in processor cycles. They choose the method and cannot make it wrong.
struct Costs {
    /// Of pairing a row with a vector of queries.
    pair: usize,
    /// Of a translation of each degree.
    translation: Vec<usize>,
    /// Of the translations that halving two boxes is likely to lead to.
    typical: usize,
}

impl<'a> Batch<'a> {
    /// Prepares to sum at `rows` of `queries`, with errors of about `tolerance` of the first sum.
    pub fn new(
        problem: &'a Multipole,
        queries: MatrixView<'a>,
        rows: impl Iterator<Item = usize>,
        tolerance: f64,
        context: &'a Context,
    ) -> Result<Self> {
        let order = problem.lattice.sorted(queries, rows, true, context)?;
        Ok(Self { problem, queries, order, tolerance, costs: Costs::of(problem), context })
    }

    /// Cells of at most `most` queries, to [`answer`](Self::answer) in any order. Queries that lie off
    /// the lattice are in none.
    pub fn cells(&self, most: usize) -> Result<Vec<Cell>> {
        let root = |(cube, queries)| Cell {
            cube,
            queries,
            field: None,
            undecided: vec![0],
            near: Vec::new(),
            far_mass: 0.0,
            error: if self.problem.profile.is_compact() { 0.0 } else { LEAST_SIMILARITY },
        };
        let roots =
            self.problem.lattice.children(0..self.order.len(), 0, |query| self.place(query));
        let (mut cells, mut small): (Vec<Cell>, _) = (roots.map(root).collect(), Vec::new());
        while !cells.is_empty() {
            small.extend(cells.extract_if(.., |cell| cell.queries.len() <= most));
            let smaller = self.context.map_items(cells, |cell| {
                let mut smaller = Vec::new();
                if let Some(last) = Walker::new(self).step(cell, &mut smaller) {
                    let first = last.queries.start;
                    let part = |part: Range<usize>| Cell {
                        queries: first + part.start..first + part.end,
                        ..last.clone()
                    };
                    smaller.extend(ranges(last.queries.len(), most).map(part));
                }
                Ok(smaller)
            })?;
            cells = smaller.into_iter().flatten().collect();
        }
        Ok(small)
    }

    /// The rows of `cell`'s queries.
    pub fn rows(&self, cell: &Cell) -> &[u32] {
        &self.order[cell.queries.clone()]
    }

    /// Calls `answer(i, sums, error)` for query `i` of `cell`, with the sums that the terms list and the
    /// error in the first as a part of it. It passes over a query whose error could be all of that sum.
    pub fn answer(&self, cell: Cell, answer: Answer<'_>) -> Result<()> {
        let (mut walker, mut leaf) = (Walker::new(self), Leaf::new(self.problem, self.tolerance));
        let (first, mut waiting) = (cell.queries.start, vec![cell]);
        while let Some(cell) = waiting.pop() {
            self.context.check_cancelled()?;
            if let Some(cell) = walker.step(cell, &mut waiting) {
                let level = self.context.simd_level();
                leaf.answer(level, &cell, &|query| self.place(query), &mut |query, sums, error| {
                    answer(query - first, sums, error)
                });
            }
        }
        Ok(())
    }

    fn place(&self, query: usize) -> Place {
        place(self.queries.cols(), |j| self.queries.get(self.order[query] as usize, j))
    }
}

impl Costs {
    fn of(Multipole { monomials, sums, profile, .. }: &Multipole) -> Self {
        let similarity = match profile {
            Profile::Epanechnikov | Profile::Uniform => 2,
            _ => 12,
        };

        let work = |degree| {
            let arranging = monomials.count(degree) * (sums.monomials + sums.channels.len());
            100 + arranging
                + monomials.correlation_work(degree) * (sums.count() + sums.monomials) / (3 * LANES)
        };
        let translation: Vec<usize> = (0..=monomials.most()).map(work).collect();
        let typical = match profile {
            Profile::Epanechnikov | Profile::Uniform => monomials.most(),

            Profile::Tricube => 8,
            _ => [14, 18, 15][monomials.cols - 1],
        };
        Self {
            pair: monomials.cols + similarity + sums.count(),
            typical: translation[typical] + 400,
            translation,
        }
    }
}

/// One thread's means of judging.
struct Walker<'a> {
    batch: &'a Batch<'a>,
    /// The translations that it has used, so that it seldom takes their lock.
    translations: Vec<Arc<Translation>>,
    known: FxHashMap<Offset, usize>,
    transfers: Transfers<'a>,
    /// For each node being judged, bounds on what it adds to a sum: from above, and to the first from below.
    bounds: Vec<Bounds>,
}

#[derive(Clone, Copy)]
struct Bounds {
    most: f64,
    least: f64,
    /// Whether a translation could hold between the boxes.
    is_smooth: bool,
}

impl<'a> Walker<'a> {
    fn new(batch: &'a Batch<'a>) -> Self {
        Self {
            batch,
            known: FxHashMap::default(),
            translations: Vec::new(),
            transfers: Transfers::new(batch.problem),
            bounds: Vec::new(),
        }
    }

    /// Judges `cell`'s nodes. Returns it if none is left undecided; otherwise adds its children to `cells`.
    fn step(&mut self, cell: Cell, cells: &mut Vec<Cell>) -> Option<Cell> {
        if cell.undecided.is_empty() {
            return Some(cell);
        }
        dispatch!(self.batch.context.simd_level(), simd => self.step_with(simd, cell, cells))
    }

    #[inline(always)]
    fn step_with<S: Simd>(
        &mut self,
        simd: S,
        mut cell: Cell,
        cells: &mut Vec<Cell>,
    ) -> Option<Cell> {
        let Batch { problem, tolerance, .. } = *self.batch;
        let nodes = &problem.tree.nodes;
        let mass = self.bound_nodes(&mut cell);
        // Each node may spend an equal share of the error that is left. Most spend far less.
        let budget = (tolerance * mass - cell.error).max(0.0);
        let share = budget / (cell.undecided.len() + cell.near.len()) as f64;
        let (undecided, near) =
            (std::mem::take(&mut cell.undecided), std::mem::take(&mut cell.near));
        cell.near.reserve(undecided.len() + near.len());
        for (position, &index) in undecided.iter().chain(&near).enumerate() {
            let (node, bounds) = (&nodes[index as usize], self.bounds[position]);
            if bounds.most <= share {
                cell.error += bounds.most;
            } else if position >= undecided.len() {
                cell.near.push(index);
            } else if bounds.is_smooth
                && let Some(error) =
                    self.translate(simd, &cell, index, share + tolerance / 4.0 * bounds.least)
            {
                (cell.error, cell.far_mass) = (cell.error + error, cell.far_mass + bounds.least);
            } else if self.halving_pays(&cell, node) {
                cell.undecided.extend(node.children.clone());
            } else {
                cell.near.push(index);
            }
        }
        // A cell with nodes to judge has a field of its own.
        let mut field = cell.field.take().and_then(Arc::into_inner);
        if !self.transfers.waiting.is_empty() {
            self.transfers.empty_into(
                simd,
                &self.translations,
                field.get_or_insert_with(|| Field::zero(problem)),
            );
        }
        if let Some(field) = &mut field {
            cell.error += field.trim(simd, problem, budget / 8.0);
        }
        if cell.undecided.is_empty() {
            return Some(Cell { field: field.map(Arc::new), ..cell });
        }
        let place = |query| self.batch.place(query);
        for (cube, queries) in
            problem.lattice.children(cell.queries.clone(), cell.cube.level + 1, place)
        {
            let mut child = Cell { cube, queries, ..cell.clone() };
            if let Some(field) = &field {
                child.field = Some(Arc::new(field.moved(simd, problem, &cell.cube, &cube)));
            }
            cells.push(child);
        }
        None
    }

    /// Fills `bounds`, and returns a lower bound on every query's weighted similarity to all the rows.
    #[inline(always)]
    fn bound_nodes(&mut self, cell: &mut Cell) -> f64 {
        let Multipole { lattice, tree, envelope, profile, .. } = self.batch.problem;
        let radii = &lattice.levels[cell.cube.level].radii;
        let smooth_within = match radii.iter().all(|radius| 2.0 * radius <= WIDEST) {
            true if profile.is_compact() => 1.0 - 2.0 * EDGE,
            true => f64::INFINITY,
            false => 0.0,
        };
        let has_kink =
            !matches!(profile, Profile::Gaussian | Profile::Epanechnikov | Profile::Uniform);
        self.bounds.clear();
        let mut mass = cell.far_mass;
        for &index in cell.undecided.iter().chain(&cell.near) {
            let node = &tree.nodes[index as usize];
            let [nearest, farthest] = lattice.distances(&node.cube, &cell.cube.centre, radii);
            let (most, least) =
                (node.weight * envelope.above(nearest), node.weight * envelope.below(farthest));
            self.bounds.push(Bounds {
                most,
                least,
                is_smooth: farthest < smooth_within && (nearest > 0.0 || !has_kink),
            });
            mass += least;
        }
        mass
    }

    /// Lists node `index` for transfer if that is within the error `allowed` and costs less than pairing its
    /// rows, and returns a bound on the error.
    #[inline(always)]
    fn translate<S: Simd>(
        &mut self,
        simd: S,
        cell: &Cell,
        index: u32,
        allowed: f64,
    ) -> Option<f64> {
        let Batch { problem, costs, .. } = self.batch;
        let node = &problem.tree.nodes[index as usize];
        let pairing = cell.queries.len().div_ceil(LANES) * node.rows().len() * costs.pair;
        if pairing <= costs.translation[0].max(costs.typical / 16) {
            return None;
        }
        let (level, mut steps, mut signs) = (cell.cube.level, [0; 3], [1.0; 3]);
        for j in 0..problem.monomials.cols {
            let apart = (node.cube.centre[j] - cell.cube.centre[j])
                / problem.lattice.levels[level].widths[j];
            steps[j] = (apart.abs() + 0.5) as i64 as u64;
            signs[j] = 1f64.copysign(apart);
        }
        let translation = *self.known.entry((level, steps)).or_insert_with(|| {
            self.translations.push(problem.translation((level, steps), simd.level()));
            self.translations.len() - 1
        });
        let (degree, error) = self.translations[translation].degree_for(allowed / node.weight)?;
        if degree > node.degree || costs.translation[degree] > pairing {
            return None;
        }
        self.transfers.waiting.push(Transfer { node: index, translation, degree, signs });
        Some(error * node.weight)
    }

    #[inline(always)]
    fn halving_pays(&self, cell: &Cell, node: &Node) -> bool {
        let Batch { problem, costs, .. } = self.batch;
        let parts = node.children.len();
        let width =
            2.0 * problem.lattice.levels[cell.cube.level].radii.iter().fold(0.0, |a, &b| b.max(a));
        // Boxes that are wide for the kernel's reach have children that can be skipped for nothing.
        let is_wide = width > if problem.profile.is_compact() { 0.5 } else { WIDEST };
        let enough = if is_wide { costs.translation[0] } else { costs.typical };
        parts > 0
            && cell.queries.len().div_ceil(LANES * parts) * node.rows().len() * costs.pair
                > enough * parts
    }
}
