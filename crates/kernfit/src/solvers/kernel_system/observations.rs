//! Training rows, merged by position.
//!
//! Rows at one position make one *site*, with their total weight and mean target: the fit is the same,
//! and the kernel matrix is no longer singular. Exact copies make one *observation*, so that
//! leave-one-out holds them out together and the likelihood does not take them for proof of no noise.

use crate::base::matrix::{Matrix, MatrixView};
use crate::kernels::family::KernelFunction;
use crate::numeric::distinct::Distinct;
use std::cmp::Ordering;
use std::ops::Range;

/// Given the rows' positions and targets, the groups of copies, or `None` if each row stands alone.
pub type FindCopies = fn(&Distinct, MatrixView<'_>) -> Option<Distinct>;

/// What is known of the targets of all the rows. A selection of sites keeps it.
#[derive(Debug, Clone)]
pub struct Targets {
    /// What was subtracted from each target: its weighted mean, or 0.
    pub means: Vec<f64>,
    /// The root mean square of what is left.
    pub deviations: Vec<f64>,
    pub centred: bool,
    pub total_weight: f64,
    /// The mean weight of an observation.
    pub mean_weight: f64,
}

#[derive(Debug, Clone)]
pub struct Observations {
    /// Each site's position. Sites are sorted by it, so nothing depends on the order of the rows.
    pub x: Matrix,
    /// Each site's mean targets, less [`Targets::means`].
    pub y: Matrix,
    /// Each site's total weight.
    pub weights: Vec<f64>,
    pub targets: Targets,
    /// Where each site's observations start, and where the last one's end.
    starts: Vec<usize>,
    /// Each observation's targets, less [`Targets::means`], and its weight.
    observed: Matrix,
    observed_weights: Vec<f64>,
}

/// Where each of the original rows went.
#[derive(Debug, Clone)]
pub struct RowMap {
    pub sites: Vec<usize>,
    pub observations: Vec<usize>,
}

impl Observations {
    /// There is at least one row, and weights are positive. If `centred`, targets lose their means.
    pub fn new(
        x: MatrixView<'_>,
        y: MatrixView<'_>,
        weights: Option<&[f64]>,
        centred: bool,
        find_copies: FindCopies,
    ) -> (Self, RowMap) {
        let (rows, weight) = (x.rows(), |row: usize| weights.map_or(1.0, |weights| weights[row]));
        let positions = Distinct::rows_of(x);
        let copies = find_copies(&positions, y);
        let mut order: Vec<(f64, usize)> = (0..rows).map(|row| (x.get(row, 0), row)).collect();
        order.sort_unstable_by(|a, b| {
            let rest = || compare(x, a.1, b.1).then_with(|| compare(y, a.1, b.1));
            a.0.partial_cmp(&b.0).unwrap_or(Ordering::Equal).then_with(rest)
        });
        let mut map = RowMap { sites: vec![0; rows], observations: vec![0; rows] };
        let (mut starts, mut firsts, mut observed_weights) = (Vec::new(), Vec::new(), Vec::new());
        for (_, row) in order {
            let joins = |groups: &Distinct| {
                firsts.last().is_some_and(|&last: &usize| groups.ids[last] == groups.ids[row])
            };
            if !joins(&positions) {
                starts.push(firsts.len());
            }
            if !copies.as_ref().is_some_and(joins) {
                firsts.push(row);
                observed_weights.push(0.0);
            }
            (map.sites[row], map.observations[row]) = (starts.len() - 1, firsts.len() - 1);
            observed_weights[firsts.len() - 1] += weight(row);
        }
        let x = x.select_rows(&starts.iter().map(|&start| firsts[start]).collect::<Vec<_>>());
        starts.push(firsts.len());
        let mut observed = y.select_rows(&firsts);
        let targets = Targets::remove_means(&mut observed, &observed_weights, centred);
        (Self::assemble(x, targets, starts, observed, observed_weights), map)
    }

    fn assemble(
        x: Matrix,
        targets: Targets,
        starts: Vec<usize>,
        observed: Matrix,
        observed_weights: Vec<f64>,
    ) -> Self {
        let at = |site: usize| starts[site]..starts[site + 1];
        let weights: Vec<f64> =
            (0..x.rows()).map(|site| observed_weights[at(site)].iter().sum()).collect();
        let y = Matrix::from_fn(x.rows(), observed.cols(), |site, output| {
            at(site).map(|i| observed_weights[i] / weights[site] * observed[(i, output)]).sum()
        });
        Self { x, y, weights, targets, starts, observed, observed_weights }
    }

    /// The listed sites, in that order.
    pub fn select(&self, sites: &[usize]) -> Self {
        let (mut kept, mut starts) = (Vec::new(), vec![0]);
        for &site in sites {
            kept.extend(self.at(site));
            starts.push(kept.len());
        }
        let weights = kept.iter().map(|&i| self.observed_weights[i]).collect();
        let (x, observed) =
            (self.x.view().select_rows(sites), self.observed.view().select_rows(&kept));
        Self::assemble(x, self.targets.clone(), starts, observed, weights)
    }

    /// At most `count` sites, at random.
    pub fn sample(&self, count: usize, seed: u64) -> Self {
        self.select(&random_subset(self.sites(), count, seed))
    }

    pub fn sites(&self) -> usize {
        self.x.rows()
    }

    /// The number of observations.
    pub fn count(&self) -> usize {
        self.observed.rows()
    }

    pub fn outputs(&self) -> usize {
        self.y.cols()
    }

    /// The observations at `site`.
    pub fn at(&self, site: usize) -> Range<usize> {
        self.starts[site]..self.starts[site + 1]
    }

    /// An observation's targets, less their means, and its weight.
    pub fn observation(&self, index: usize) -> (&[f64], f64) {
        (self.observed.row(index), self.observed_weights[index])
    }

    /// How the mean of the targets moves, per unit of an observation's own, when it is held out.
    pub fn mean_shift(&self, weight: f64) -> f64 {
        let rest = self.targets.total_weight - weight;
        if self.targets.centred && rest > 0.0 { -weight / rest } else { 0.0 }
    }

    /// The penalty at which an observation's noise is as large as the kernel's signal.
    pub fn unit_penalty(&self, kernel: &KernelFunction) -> f64 {
        let total: f64 = (0..self.sites()).map(|site| kernel.diagonal(self.x.row(site))).sum();
        self.targets.mean_weight * if total > 0.0 { total / self.sites() as f64 } else { 1.0 }
    }

    /// The weighted squares of `residuals`, which has a row for each observation from `first` on.
    pub fn error(&self, residuals: &Matrix, first: usize) -> SquaredError {
        let mut error = SquaredError::default();
        for i in 0..residuals.rows() {
            let weight = self.observed_weights[first + i] / self.targets.mean_weight;
            error.sum += weight * self.targets.squared(residuals.row(i));
            error.weight += weight;
        }
        error
    }
}

impl Targets {
    fn remove_means(observed: &mut Matrix, weights: &[f64], centred: bool) -> Self {
        let (count, total_weight) = (observed.rows(), weights.iter().sum::<f64>());
        let (mut means, mut deviations) = (Vec::new(), Vec::new());
        for output in 0..observed.cols() {
            let mean_of = |value: &dyn Fn(usize) -> f64| {
                (0..count).map(|i| weights[i] / total_weight * value(i)).sum::<f64>()
            };
            // Taken about one of the values, the mean of a constant is exact.
            let origin = observed[(0, output)];
            let mean =
                if centred { origin + mean_of(&|i| observed[(i, output)] - origin) } else { 0.0 };
            (0..count).for_each(|i| observed[(i, output)] -= mean);
            means.push(mean);
            deviations.push(mean_of(&|i| observed[(i, output)].powi(2)).sqrt());
        }
        Self { means, deviations, centred, total_weight, mean_weight: total_weight / count as f64 }
    }

    /// The mean square of one residual for each target, all in the units of the first that varies.
    fn squared(&self, residuals: &[f64]) -> f64 {
        let varying = || residuals.iter().zip(&self.deviations).filter(|(_, size)| **size > 0.0);
        let Some((_, unit)) = varying().next() else { return 0.0 };
        varying().map(|(residual, size)| (residual * (unit / size)).powi(2)).sum::<f64>()
            / varying().count() as f64
    }
}

/// A weighted sum of squared errors.
#[derive(Debug, Clone, Copy, Default)]
pub struct SquaredError {
    sum: f64,
    weight: f64,
}

impl SquaredError {
    /// The root mean square of them all.
    pub fn rms(parts: impl IntoIterator<Item = Self>) -> f64 {
        let add = |total: (f64, f64), part: Self| (total.0 + part.sum, total.1 + part.weight);
        let (sum, weight) = parts.into_iter().fold((0.0, 0.0), add);
        (sum / weight).sqrt()
    }
}

/// At most `count` of `0..total`, at random, sorted.
pub fn random_subset(total: usize, count: usize, seed: u64) -> Vec<usize> {
    let (mut all, mut rng) = ((0..total).collect::<Vec<_>>(), fastrand::Rng::with_seed(seed));
    (0..count.min(total)).for_each(|i| all.swap(i, rng.u64(i as u64..total as u64) as usize));
    all.truncate(count);
    all.sort_unstable();
    all
}

fn compare(matrix: MatrixView<'_>, a: usize, b: usize) -> Ordering {
    let column = |j| matrix.get(a, j).partial_cmp(&matrix.get(b, j)).filter(|order| order.is_ne());
    (0..matrix.cols()).find_map(column).unwrap_or(Ordering::Equal)
}
