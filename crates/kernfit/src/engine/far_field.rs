//! Sums for many queries in few columns, in linear time: a fast multipole method.
//!
//! [Proxies](super::proxies) stand in for crowds of rows. The same serves for crowds of queries: what
//! distant rows add to the sums is smooth over the queries' box, so it is computed only on a Chebyshev
//! grid there, and interpolated. Cells of queries are halved again and again, each handing its field
//! and the rows still too near to its halves; the smallest cells sweep those rows directly.

use super::chebyshev::{Chebyshev, ORDERS};
use super::order::{Order, left_leaves};
use super::panels::BLOCK;
use super::points::{BLOCK_LEVEL, Node};
use super::proxies::Proxies;
use super::sweep::{Accuracy, Reducer, Sweep, Swept};
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::kernels::profile::Response;
use crate::numeric::lanes::all;
use crate::numeric::linalg::product;
use fearless_simd::dispatch;
use std::sync::Arc;

/// Fields are not shifted as a query's own sums are, so they take no similarity near to underflow.
const LEAST_SIMILARITY: f64 = 1e-100;

/// What [`Sweep::reduce`] gives, by way of far fields if they apply and would save work.
pub fn reduce(sweep: &Sweep<'_>, reducer: &dyn Reducer, context: &Context) -> Result<Swept> {
    let (Some(proxies), Accuracy::Relative { tolerance, total_weight, moment }) =
        (sweep.proxies, sweep.accuracy)
    else {
        return sweep.reduce(reducer, context);
    };
    let (count, cols) = (sweep.queries.rows(), sweep.factors.len());
    let leaf = (2 * ORDERS[cols - 1].pow(cols as u32)).max(256);
    // A compact kernel's work is along the edge of its reach, where nothing is smooth.
    if sweep.profile.is_compact() || sweep.excluded.is_some() || count < 16 * leaf {
        return sweep.reduce(reducer, context);
    }
    let order =
        Order::spatial(sweep.queries, (0..count as u32).collect(), sweep.factors, leaf, context)?
            .rows;
    let block_weights = ranges(sweep.points.count(), BLOCK)
        .map(|rows| rows.map(|row| sweep.values.get(row, 0)).sum())
        .collect();
    let descent = Descent {
        sweep,
        reducer,
        proxies,
        block_weights,
        tolerance,
        total_weight,
        moment,
        leaf,
        context: context.single_threaded(),
    };
    let mut swept = Swept { sums: Matrix::zeros(count, reducer.sum_count() + 1), pairs: 0 };
    let mut cells = vec![Cell {
        queries: &order,
        field: None,
        near: vec![sweep.points.root()],
        far_mass: 0.0,
        pairs: 0,
    }];
    while !cells.is_empty() {
        for step in context.map_items(std::mem::take(&mut cells), |cell| descent.step(cell))? {
            match step {
                Step::Halves(halves) => cells.extend(halves),
                Step::Done(queries, Swept { sums, pairs }) => {
                    queries.iter().enumerate().for_each(|(i, &query)| {
                        swept.sums.row_mut(query as usize).copy_from_slice(sums.row(i))
                    });
                    swept.pairs += pairs;
                }
            }
        }
    }
    Ok(swept)
}

/// The sums of some rows, at each point of a grid.
struct Field {
    grid: Chebyshev,
    sums: Matrix,
}

impl Field {
    fn at(&self, places: &Matrix) -> Matrix {
        let mut shares = Matrix::zeros(places.rows(), self.grid.size());
        (0..places.rows())
            .for_each(|i| self.grid.shares(|col| places[(i, col)], shares.row_mut(i)));
        product(shares.view(), self.sums.view())
    }
}

struct Cell<'a> {
    queries: &'a [u32],
    field: Option<Arc<Field>>,
    /// The nodes that are not in the field, and not negligible.
    near: Vec<Node>,
    /// A lower bound on the field's weighted similarity anywhere in the cell.
    far_mass: f64,
    pairs: u64,
}

enum Step<'a> {
    Halves([Cell<'a>; 2]),
    Done(&'a [u32], Swept),
}

/// A node as a box of queries sees it.
struct Sight {
    /// The least and the greatest squared distance, in bandwidths.
    distances: [f64; 2],
    is_larger: bool,
}

struct Descent<'a> {
    sweep: &'a Sweep<'a>,
    reducer: &'a dyn Reducer,
    proxies: &'a Proxies,
    block_weights: Vec<f64>,
    tolerance: f64,
    total_weight: f64,
    moment: u32,
    /// The most queries in a cell that is not halved.
    leaf: usize,
    context: Context,
}

impl Descent<'_> {
    fn step<'q>(&self, mut cell: Cell<'q>) -> Result<Step<'q>> {
        let queries = self
            .sweep
            .queries
            .select_rows(&cell.queries.iter().map(|&query| query as usize).collect::<Vec<_>>());
        let ends = |col| {
            (0..queries.rows()).fold((f64::MAX, f64::MIN), |(low, high), i| {
                (low.min(queries[(i, col)]), high.max(queries[(i, col)]))
            })
        };
        let bounds: Vec<(f64, f64)> = (0..queries.cols()).map(ends).collect();
        let mass = cell.far_mass
            + cell.near.iter().map(|&node| self.least_mass(node, &bounds)).sum::<f64>();
        if let Some(grid) =
            Chebyshev::over(bounds.iter().copied()).filter(|grid| queries.rows() > grid.size())
        {
            let far = self.take_far_nodes(&mut cell.near, &bounds, mass);
            cell.far_mass += far.iter().map(|&node| self.least_mass(node, &bounds)).sum::<f64>();
            if !far.is_empty() {
                let mut places = Matrix::zeros(grid.size(), bounds.len());
                (0..grid.size()).for_each(|point| grid.position(point, places.row_mut(point)));
                // Interpolation magnifies the errors at the grid's points a few times.
                let Swept { sums, pairs } =
                    self.sums_at(&places, &far, cell.field.as_deref(), mass, self.tolerance / 8.0)?;
                let unshifted = |i: usize, j: usize| {
                    sums[(i, j)] * (-self.sweep.profile.rate() * sums[(i, sums.cols() - 1)]).exp()
                };
                cell.field = Some(Arc::new(Field {
                    sums: Matrix::from_fn(grid.size(), sums.cols() - 1, unshifted),
                    grid,
                }));
                cell.pairs += pairs;
            }
        }
        if cell.queries.len() <= self.leaf {
            let Swept { sums, pairs } =
                self.sums_at(&queries, &cell.near, cell.field.as_deref(), mass, self.tolerance)?;
            return Ok(Step::Done(cell.queries, Swept { sums, pairs: cell.pairs + pairs }));
        }
        let (left, right) =
            cell.queries.split_at(left_leaves(cell.queries.len().div_ceil(self.leaf)) * self.leaf);
        let first = Cell {
            queries: left,
            field: cell.field.clone(),
            near: cell.near.clone(),
            pairs: 0,
            ..cell
        };
        Ok(Step::Halves([first, Cell { queries: right, ..cell }]))
    }

    /// The sums at `places` of the rows under `nodes` and of `field`. `mass` is a lower bound on the
    /// weighted similarity of all rows there.
    fn sums_at(
        &self,
        places: &Matrix,
        nodes: &[Node],
        field: Option<&Field>,
        mass: f64,
        tolerance: f64,
    ) -> Result<Swept> {
        let accuracy =
            Accuracy::Relative { tolerance, total_weight: self.total_weight, moment: self.moment };
        let mut swept = Sweep { queries: places.view(), accuracy, ..*self.sweep }.reduce_under(
            nodes,
            mass,
            self.reducer,
            &self.context,
        )?;
        let Some(far) = field.map(|field| field.at(places)) else { return Ok(swept) };
        for i in 0..places.rows() {
            let (shift, sums) =
                swept.sums.row_mut(i).split_last_mut().expect("a row ends with its shift");
            let unshift = (-self.sweep.profile.rate() * std::mem::take(shift)).exp();
            sums.iter_mut().zip(far.row(i)).for_each(|(sum, far)| *sum = *sum * unshift + far);
        }
        Ok(swept)
    }

    /// Removes from `near` what is negligible over `bounds`, and returns what can be interpolated there.
    /// Errors are shared out among the rows as a sweep shares them.
    fn take_far_nodes(&self, near: &mut Vec<Node>, bounds: &[(f64, f64)], mass: f64) -> Vec<Node> {
        let Sweep { points, factors, profile, .. } = *self.sweep;
        let half_widths: Vec<f64> = bounds
            .iter()
            .zip(factors)
            .map(|((low, high), factor)| (high - low) / 2.0 * factor)
            .collect();
        let (mut waiting, mut far) = (std::mem::take(near), Vec::new());
        let by_mass = self.tolerance / 4.0 * mass / self.total_weight;
        while let Some(node) = waiting.pop() {
            let Sight { distances, is_larger } = self.sight(node, bounds);
            let [peak, least] =
                distances.map(|squared| profile.at(Response::Similarity, squared, 0.0));
            let emphasis = distances[1].max(1.0).powi(self.moment.div_ceil(2) as i32);
            let error = dispatch!(self.context.simd_level(), simd => {
                let distances = [all(simd, distances[0]), all(simd, distances[1])];
                self.proxies.error(simd, profile, &half_widths, distances, all(simd, 0.0))[0]
            });
            if mass > LEAST_SIMILARITY && peak * emphasis <= by_mass {
                continue;
            } else if least > LEAST_SIMILARITY
                && error * emphasis <= by_mass + self.tolerance / 4.0 * least
            {
                far.push(node);
            } else if is_larger && node.level > BLOCK_LEVEL {
                waiting.extend(points.children(node, &[0.0; 3]));
            } else {
                near.push(node);
            }
        }
        far
    }

    fn sight(&self, node: Node, bounds: &[(f64, f64)]) -> Sight {
        let (mut distances, mut sizes) = ([0.0; 2], [0.0; 2]);
        for (col, (&(low, high), factor)) in bounds.iter().zip(self.sweep.factors).enumerate() {
            let (node_low, node_high) = self.sweep.points.bounds(node, col);
            let squared = |length: f64| (length * factor).powi(2);
            distances[0] += squared((node_low - high).max(low - node_high).max(0.0));
            distances[1] += squared((node_high - low).max(high - node_low));
            sizes = [sizes[0] + squared(node_high - node_low), sizes[1] + squared(high - low)];
        }
        Sight { distances, is_larger: sizes[0] > sizes[1] }
    }

    /// A lower bound on `node`'s weighted similarity to any query within `bounds`.
    fn least_mass(&self, node: Node, bounds: &[(f64, f64)]) -> f64 {
        let blocks =
            node.points().start / BLOCK..(node.points().end / BLOCK).min(self.block_weights.len());
        self.block_weights[blocks].iter().sum::<f64>()
            * self.sweep.profile.at(
                Response::Similarity,
                self.sight(node, bounds).distances[1],
                0.0,
            )
    }
}
