//! Overlapping cells of sites, and weights that blend them continuously.
//!
//! Cells come from k-means. A point's *gap* to a cell is its squared distance to that centre less its
//! squared distance to the nearest one: 0 inside, and growing linearly outside. A cell's members are the
//! sites of least gap, and its weight fades to 0 at a gap, its *reach*, well inside its members.

use super::observations::random_subset;
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::engine::gram::{Entry, Gram};
use crate::engine::groups::GROUP;
use crate::engine::order::Order;
use crate::kernels::family::KernelFunction;
use crate::kernels::profile::Profile;
use crate::numeric::distinct::group_by_key;

/// The part of a cell's members that lie inside it, on average and at most.
pub const CORE_SHARE: f64 = 0.3;
const LARGEST_CORE_SHARE: f64 = 0.55;

/// The part of the members outside a cell at which it still has weight.
const BLENDED_SHARE: f64 = 0.6;

const KMEANS_ROUNDS: usize = 5;
const KMEANS_SITES_A_CELL: usize = 64;

/// Where the cells are, and how far each one's weight reaches.
#[derive(Debug)]
pub struct Blend {
    pub centres: Matrix,
    pub reaches: Vec<f64>,
}

/// The sites that one cell is fitted on.
#[derive(Debug)]
pub struct Members {
    /// By falling gap, so that those with weight come last, and those inside the cell last of all.
    pub sites: Vec<usize>,
    /// The cell's weight at each of the last sites, before weights are made to add up to 1.
    pub weights: Vec<f64>,
    /// How many lie inside the cell.
    pub core: usize,
}

fn fade(gap: f64, reach: f64) -> f64 {
    (1.0 - gap / reach).max(0.0).powi(2)
}

/// Squared distances to the rows of `x`, in the kernel's bandwidths.
fn distances_to(x: MatrixView<'_>, kernel: &KernelFunction, context: &Context) -> Result<Gram> {
    // Any profile but Laplace, which would have small distances recomputed with needless care.
    let plain = KernelFunction::distance(Profile::Gaussian, kernel.spreads.clone());
    Ok(Gram::new(&plain, x, context)?.of(Entry::SquaredDistance))
}

/// What `read` makes of each query's squared distances to the centres.
fn read_distances<T: Send>(
    centres: &Matrix,
    queries: MatrixView<'_>,
    kernel: &KernelFunction,
    context: &Context,
    read: impl Fn(&[f64], f64) -> T + Sync,
) -> Result<Vec<T>> {
    let (gram, alone) = (distances_to(centres.view(), kernel, context)?, context.single_threaded());
    let parts = context.map_items(ranges(queries.rows(), 4 * GROUP).collect(), |rows| {
        let block = gram.block(queries.row_range(rows), &alone)?;
        let rows = (0..block.rows()).map(|i| block.row(i));
        Ok(rows.map(|row| read(row, least(row))).collect::<Vec<_>>())
    })?;
    Ok(parts.into_iter().flatten().collect())
}

fn least(values: &[f64]) -> f64 {
    let lesser = |a: f64, b: f64| if b < a { b } else { a };
    let (lanes, rest) = values.as_chunks::<8>();
    let lanes = lanes
        .iter()
        .fold([f64::INFINITY; 8], |least, lane| std::array::from_fn(|i| lesser(least[i], lane[i])));
    lanes.iter().chain(rest).copied().fold(f64::INFINITY, lesser)
}

impl Blend {
    /// For each query, the cells that have weight there, with weights that add up to 1.
    pub fn weights(
        &self,
        queries: MatrixView<'_>,
        kernel: &KernelFunction,
        context: &Context,
    ) -> Result<Vec<Vec<(usize, f64)>>> {
        read_distances(&self.centres, queries, kernel, context, |squared, nearest| {
            // So far out that distances overflow, every cell predicts the mean.
            if nearest == f64::INFINITY {
                return vec![(0, 1.0)];
            }
            let cells = squared.iter().zip(&self.reaches).enumerate();
            let mut weights: Vec<(usize, f64)> = cells
                .filter(|(_, (squared, reach))| *squared - nearest < **reach)
                .map(|(cell, (squared, &reach))| (cell, fade(squared - nearest, reach)))
                .collect();
            let total: f64 = weights.iter().map(|(_, weight)| weight).sum();
            weights.iter_mut().for_each(|(_, weight)| *weight /= total);
            weights
        })
    }
}

/// Sites divided into cells.
pub struct Cells {
    pub blend: Blend,
    pub members: Vec<Members>,
}

impl Cells {
    /// Cells of `size` members each for the sites `x`.
    pub fn new(
        x: MatrixView<'_>,
        kernel: &KernelFunction,
        size: usize,
        seed: u64,
        context: &Context,
    ) -> Result<Self> {
        let clustering = Clustering { kernel, context };
        let core = if x.rows() <= size { size } else { (CORE_SHARE * size as f64).ceil() as usize };
        let mut centres = clustering.kmeans(x, x.rows().div_ceil(core), seed)?;
        let mut nearest = clustering.assign(&centres, x)?;
        let largest = core.max((LARGEST_CORE_SHARE * size as f64) as usize);
        for _ in 0..8 {
            let Some(more) = clustering.split_crowded(&centres, x, &nearest, core, largest)? else {
                break;
            };
            nearest = clustering.assign(&more, x)?;
            centres = more;
        }
        let to_sites = distances_to(x, kernel, context)?;
        let found = context.map_items(ranges(centres.rows(), GROUP / 2).collect(), |cells| {
            let mut lists: Vec<_> = cells.clone().map(|_| Shortlist::new(size)).collect();
            let queries = centres.view().row_range(cells.clone());
            to_sites.visit(context, queries, 0..x.rows(), &mut |slot, first, squared| {
                lists[slot].offer(cells.start + slot, first, squared, &nearest[first..])
            });
            Ok(lists.into_iter().map(|list| list.finish(&nearest)).collect::<Vec<_>>())
        })?;
        let (members, reaches) = found.into_iter().flatten().unzip();
        Ok(Self { blend: Blend { centres, reaches }, members })
    }
}

/// A site's nearest centre, and its squared distance from it.
type Nearest = (u32, f64);

struct Clustering<'a> {
    kernel: &'a KernelFunction,
    context: &'a Context,
}

impl Clustering<'_> {
    /// Lloyd's rounds on a sample, from the leaves of a k-d tree, which are of equal size.
    fn kmeans(&self, x: MatrixView<'_>, count: usize, seed: u64) -> Result<Matrix> {
        let sample = x.select_rows(&random_subset(x.rows(), count * KMEANS_SITES_A_CELL, seed));
        let all: Vec<u32> = (0..sample.rows() as u32).collect();
        let mut centres = Matrix::with_room(count, x.cols());
        self.add_leaf_means(sample.view(), &all, count, &mut centres)?;
        for _ in 0..KMEANS_ROUNDS {
            let (order, starts) = by_cell(&self.assign(&centres, sample.view())?, centres.rows());
            centres = Matrix::with_room(count, x.cols());
            for ends in starts.windows(2).filter(|ends| ends[0] < ends[1]) {
                add_mean(sample.view(), &order[ends[0] as usize..ends[1] as usize], &mut centres);
            }
        }
        Ok(centres)
    }

    fn assign(&self, centres: &Matrix, x: MatrixView<'_>) -> Result<Vec<Nearest>> {
        read_distances(centres, x, self.kernel, self.context, |squared, nearest| {
            // Of centres that are equally near but for rounding, the first.
            let limit = nearest * (1.0 + 1e-9);
            (squared.iter().position(|&squared| squared <= limit).unwrap_or(0) as u32, nearest)
        })
    }

    /// The centres with each of more than `largest` sites replaced by several, if there is any such.
    fn split_crowded(
        &self,
        centres: &Matrix,
        x: MatrixView<'_>,
        nearest: &[Nearest],
        core: usize,
        largest: usize,
    ) -> Result<Option<Matrix>> {
        let (order, starts) = by_cell(nearest, centres.rows());
        let mut more = Matrix::with_room(centres.rows(), x.cols());
        for (cell, ends) in starts.windows(2).enumerate() {
            let sites = &order[ends[0] as usize..ends[1] as usize];
            if sites.len() > largest {
                self.add_leaf_means(x, sites, sites.len().div_ceil(core), &mut more)?;
            } else {
                more.append(centres.view().row_range(cell..cell + 1));
            }
        }
        Ok((more.rows() > centres.rows()).then_some(more))
    }

    fn add_leaf_means(
        &self,
        x: MatrixView<'_>,
        rows: &[u32],
        count: usize,
        out: &mut Matrix,
    ) -> Result<()> {
        let leaf = rows.len().div_ceil(count);
        let order = Order::spatial(x, rows.to_vec(), &self.kernel.factors(), leaf, self.context)?;
        order.rows.chunks(leaf).for_each(|rows| add_mean(x, rows, out));
        Ok(())
    }
}

fn by_cell(nearest: &[Nearest], cells: usize) -> (Vec<u32>, Vec<u32>) {
    group_by_key(&nearest.iter().map(|nearest| nearest.0).collect::<Vec<_>>(), cells)
}

fn add_mean(x: MatrixView<'_>, rows: &[u32], out: &mut Matrix) {
    let mean = Matrix::from_fn(1, x.cols(), |_, j| {
        let origin = x.get(rows[0] as usize, j);
        origin
            + rows.iter().map(|&row| x.get(row as usize, j) - origin).sum::<f64>()
                / rows.len() as f64
    });
    out.append(mean.view());
}

/// The sites of least gap to one cell, among those seen so far.
struct Shortlist {
    size: usize,
    /// Gaps are rounded, so that on gridded data their ties go by site and not by rounding error.
    sites: Vec<(f32, u32)>,
    worst: f64,
}

impl Shortlist {
    fn new(size: usize) -> Self {
        Self { size, sites: Vec::new(), worst: f64::INFINITY }
    }

    fn offer(&mut self, cell: usize, first: usize, squared: &[f64], nearest: &[Nearest]) {
        for (i, (squared, &(own, least))) in squared.iter().zip(nearest).enumerate() {
            let gap = squared - least;
            if gap <= self.worst {
                let gap =
                    if own as usize == cell { 0.0 } else { (gap as f32).max(f32::MIN_POSITIVE) };
                self.sites.push((gap, (first + i) as u32));
            }
        }
        if self.sites.len() >= 2 * self.size {
            let worst = self.sites.select_nth_unstable_by_key(self.size - 1, rank).1.0;
            self.worst = f64::from(worst) * (1.0 + 1e-6);
            self.sites.truncate(self.size);
        }
    }

    /// The members, and the cell's reach.
    fn finish(mut self, nearest: &[Nearest]) -> (Members, f64) {
        self.sites.sort_unstable_by_key(rank);
        self.sites.truncate(self.size);
        let (count, core) = (self.sites.len(), self.sites.partition_point(|site| site.0 == 0.0));
        let edge = (core + (BLENDED_SHARE * (count - core) as f64) as usize).min(count - 1);
        let radius =
            self.sites.iter().map(|site| nearest[site.1 as usize].1).sum::<f64>() / count as f64;
        // Many sites may lie on the very border, but the weight must still fade over some distance.
        let reach = f64::from(self.sites[edge].0).max(1e-3 * radius).max(1e-30);
        let falling = || self.sites.iter().rev();
        let weights =
            falling().map(|site| fade(site.0.into(), reach)).filter(|&weight| weight > 0.0);
        let sites = falling().map(|site| site.1 as usize).collect();
        (Members { sites, weights: weights.collect(), core }, reach)
    }
}

/// Gaps are never negative, so their bits sort as they do.
fn rank(site: &(f32, u32)) -> (u32, u32) {
    (site.0.to_bits(), site.1)
}
