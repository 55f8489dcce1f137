//! A few points that stand in for a crowd of rows, in up to three columns.
//!
//! Where a kernel is smooth over a node's box, it equals its interpolant on a Chebyshev grid there. A
//! sum over the node's rows is then a sum over the grid, each row's values having been shared among
//! the grid's points by their Lagrange polynomials. The shares depend on no kernel or bandwidth, and
//! the grid goes through the same tiles and reducers as rows do. A query so meets O(log n) nodes,
//! or, with a compact kernel, those and the rows along the edge of its reach.

use super::chebyshev::{Chebyshev, ORDERS};
use super::panels::{Padding, Panels};
use super::points::{BLOCK_LEVEL, Node, Points};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::kernels::profile::{EDGE, Profile, Response};
use crate::numeric::lanes::{Vector, all};
use fearless_simd::prelude::*;

/// The grid of one node.
#[derive(Debug)]
pub struct Proxy {
    pub coordinates: Panels,
    pub values: Panels,
}

#[derive(Debug)]
pub struct Proxies {
    order: usize,
    /// By level and index. A node with few rows, or with a box too thin to hold a grid, has none.
    nodes: Vec<Vec<Option<Proxy>>>,
}

impl Proxies {
    /// Whether `points` can have proxies, and so many queries could repay them. Sharing a row out costs
    /// about as much as pairing it with as many queries as the grid has points.
    pub fn repay(points: &Points, queries: usize) -> bool {
        let size = ORDERS.get(points.cols() - 1).map(|order| order.pow(points.cols() as u32));
        size.is_some_and(|size| queries >= 2 * size && points.count() >= 32 * size)
    }

    /// `points` has at most three columns.
    pub fn new(points: &Points, values: &Panels, context: &Context) -> Result<Self> {
        let order = ORDERS[points.cols() - 1];
        let fewest_rows = 2 * order.pow(points.cols() as u32);
        let mut proxies = Self { order, nodes: Vec::new() };
        let alone = context.single_threaded();
        for level in 0..=points.root().level {
            let worthwhile = |node: &Node| {
                node.points().end.min(points.count()) - node.points().start >= fewest_rows
            };
            let count = if level >= BLOCK_LEVEL && worthwhile(&Node { level, index: 0 }) {
                points.node_count(level)
            } else {
                0
            };
            let nodes = context.map(count, |index| {
                let node = Some(Node { level, index }).filter(worthwhile);
                let grid =
                    node.and_then(|node| Some((node, Grid::over(points, node, values.cols())?)));
                let fill = |(node, mut grid)| {
                    proxies.share(node, points, values, &mut grid);
                    grid.pack(points.cols(), &alone)
                };
                grid.map(fill).transpose()
            })?;
            proxies.nodes.push(nodes);
        }
        Ok(proxies)
    }

    pub fn of(&self, node: Node) -> Option<&Proxy> {
        self.nodes.get(node.level)?.get(node.index)?.as_ref()
    }

    /// Adds `node`'s rows to `grid`, through the proxies below it where there are any. That loses
    /// nothing: a smaller grid of the same order reproduces the larger one's polynomials.
    fn share(&self, node: Node, points: &Points, values: &Panels, grid: &mut Grid) {
        if let Some(proxy) = self.of(node) {
            (0..proxy.values.rows())
                .for_each(|row| grid.add(&proxy.coordinates, &proxy.values, row));
        } else if node.level > BLOCK_LEVEL {
            points
                .children(node, &[0.0; 3])
                .for_each(|child| self.share(child, points, values, grid));
        } else {
            node.points()
                .take_while(|&row| row < points.count())
                .for_each(|row| grid.add(points.coordinates(), values, row));
        }
    }

    /// A bound on the error in the similarity of any row of a node, for queries whose squared distances
    /// to its box range from `nearest` to `farthest`. `half_widths` are the box's, in bandwidths.
    ///
    /// A function bounded by M in the ellipse of parameter ρ about an interval is interpolated on
    /// p Chebyshev points to within 4 M ρ^(1-p) / (ρ - 1). The ellipse may reach out to the query,
    /// where every kernel but the Gaussian and the polynomial ones has its singularity.
    #[inline(always)]
    pub fn error<S: Simd>(
        &self,
        simd: S,
        profile: Profile,
        half_widths: &[f64],
        [nearest, farthest]: [Vector<S>; 2],
        shift: Vector<S>,
    ) -> Vector<S> {
        /// The grid's Lebesgue constant, by which one column's error grows in each further column.
        const LEBESGUE: f64 = 2.8;

        let (gap, far, order) = (nearest.sqrt(), farthest.sqrt(), self.order as f64);
        let reach = match profile {
            Profile::Gaussian => all(simd, 0.9 * order.sqrt()),
            Profile::Laplace | Profile::Matern32 | Profile::Matern52 => {
                gap.min(order / profile.rate())
            }
            Profile::Epanechnikov | Profile::Tricube | Profile::Uniform => gap,
        };
        let (inner, outer) = ((gap - reach).max(0.0), far + reach);
        let peak = profile.respond(simd, Response::Similarity, inner * inner, shift);
        let growth = outer.mul_add(profile.rate(), 1.0) / inner.mul_add(profile.rate(), 1.0);
        let cubic = (outer * outer).mul_add(outer, 1.0);
        let bound = match profile {
            Profile::Gaussian => peak * (0.405 * order).exp(),
            Profile::Laplace => peak,
            Profile::Matern32 => peak * growth,
            Profile::Matern52 => peak * growth * growth,
            Profile::Tricube => cubic * cubic * cubic,
            Profile::Epanechnikov | Profile::Uniform => all(simd, 0.0),
        };
        let mut relative = all(simd, 0.0);
        for &half_width in half_widths {
            // 1/ρ for the ellipse whose minor half-axis is `reach`.
            let ratio = all(simd, half_width)
                / (reach + reach.mul_add(reach, half_width * half_width).sqrt()).max(1e-300);
            let fourth = (ratio * ratio) * (ratio * ratio);
            let mut power = fourth;
            for _ in 1..self.order / 4 {
                power *= fourth;
            }
            relative =
                relative.mul_add(LEBESGUE, power * 4.0 / (all(simd, 1.0) - ratio).max(1e-30));
        }
        let error = bound * relative;
        if profile.is_compact() {
            farthest.simd_lt(1.0 - EDGE).select(error, all(simd, f64::INFINITY))
        } else {
            error
        }
    }
}

/// A node's grid while rows are being shared out on it.
struct Grid {
    points: Chebyshev,
    /// For each column of values, its share at each point.
    values: Vec<f64>,
    shares: Vec<f64>,
}

impl Grid {
    fn over(points: &Points, node: Node, value_cols: usize) -> Option<Self> {
        let points = Chebyshev::over((0..points.cols()).map(|col| points.bounds(node, col)))?;
        Some(Self {
            values: vec![0.0; value_cols * points.size()],
            shares: vec![0.0; points.size()],
            points,
        })
    }

    fn add(&mut self, coordinates: &Panels, values: &Panels, row: usize) {
        self.points.shares(|col| coordinates.get(row, col), &mut self.shares);
        for (col, sums) in self.values.chunks_exact_mut(self.shares.len()).enumerate() {
            let value = values.get(row, col);
            sums.iter_mut().zip(&self.shares).for_each(|(sum, share)| *sum += value * share);
        }
    }

    fn pack(self, cols: usize, context: &Context) -> Result<Proxy> {
        let size = self.shares.len();
        let position = |point: usize, out: &mut [f64]| self.points.position(point, out);
        let values = |point: usize, out: &mut [f64]| {
            out.iter_mut().enumerate().for_each(|(col, out)| *out = self.values[col * size + point])
        };
        Ok(Proxy {
            coordinates: Panels::pack(size, cols, Padding::LastRow, context, position)?,
            values: Panels::pack(size, self.values.len() / size, Padding::Zeros, context, values)?,
        })
    }
}
