//! Each query's kernel sums, which merge.
//!
//! Every shard scales its weights and targets by the [`Extent`] of all the rows, and takes differences
//! from the query itself, so sums differ only by the shift that keeps each from underflowing.

use super::nearest::Nearest;
use super::{Smoothing, Voting};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::engine::sweep::Sweep;
use crate::kernels::metric::Metric;
use crate::neighbors::index::NEAREST;
use crate::neighbors::samples::Samples;
use crate::smoothing::local_fit::{LocalFit, Outcome, Uncertainty};
use crate::smoothing::local_sums::local_sums;
use crate::smoothing::smoother::NEGLIGIBLE;
use crate::smoothing::weighted_points::{Extent, WeightedPoints};
use serde::{Deserialize, Serialize};

/// Below this tolerance, stand-ins for crowds of rows cannot be trusted.
const LEAST_TOLERANCE: f64 = 1e-13;

#[derive(Serialize, Deserialize)]
pub struct KernelSums {
    smoothing: Smoothing,
    /// For each query its sums, then its shift.
    sums: Matrix,
    /// For the queries that have no row in reach, in case no other shard has one.
    nearest: Nearest,
}

impl KernelSums {
    pub fn over(
        (samples, points): (&Samples, &WeightedPoints),
        smoothing: &Smoothing,
        queries: MatrixView<'_>,
        context: &Context,
    ) -> Result<Self> {
        let terms = smoothing.terms(samples.y.cols());
        let bytes = 24.0 * queries.rows() as f64 * (terms.sum_count() + 8) as f64;
        context
            .check_memory(bytes, "these queries' sums")
            .map_err(|error| error.with_help("put the queries in smaller partitions"))?;
        // A mean is as accurate as each shard's sums. How far a polynomial magnifies their errors is
        // known only once they have merged, so its sums are exact.
        let (tolerance, proxies) = match smoothing.tolerance {
            tolerance if terms.degree == 0 && tolerance >= LEAST_TOLERANCE => {
                (tolerance, points.proxies(queries.rows(), context)?)
            }
            tolerance => (tolerance.min(NEGLIGIBLE), None),
        };
        let factors = &points.index.factors;
        let sweep = points.sweep(queries, factors, smoothing.profile, tolerance, terms.degree);
        let sums = local_sums(&Sweep { proxies, ..sweep }, &terms, context)?.sums;

        let alone: Vec<usize> = (0..sums.rows()).filter(|&i| is_empty(sums.row(i))).collect();
        let voting = Voting { rule: NEAREST, metric: Metric::Euclidean, by_median: false };
        let asked = queries.select_rows(&alone);
        let mut nearest = Nearest::among((samples, &points.index), voting, asked.view(), context)?;
        let lists = std::mem::replace(&mut nearest.lists, vec![Vec::new(); sums.rows()]);
        alone.into_iter().zip(lists).for_each(|(query, list)| nearest.lists[query] = list);
        Ok(Self { smoothing: smoothing.clone(), sums, nearest })
    }

    pub fn merge(&mut self, later: Self) {
        let (rate, last) = (self.smoothing.profile.rate(), self.sums.cols() - 1);
        for query in 0..self.sums.rows() {
            let (sums, later) = (self.sums.row_mut(query), later.sums.row(query));
            if is_empty(sums) {
                sums.copy_from_slice(later);
            } else if !is_empty(later) {
                let shift = sums[last].min(later[last]);
                let [own, other] = [sums[last], later[last]].map(|s| (rate * (shift - s)).exp());
                (0..last).for_each(|j| sums[j] = own * sums[j] + other * later[j]);
                sums[last] = shift;
            }
        }
        self.nearest.merge(later.nearest);
    }

    /// The prediction and the outcome for each of `queries`, which are those from number `first` on.
    pub fn predict(
        &self,
        (first, queries): (usize, MatrixView<'_>),
        extent: &Extent,
        factors: &[f64],
    ) -> (Matrix, Vec<Outcome>) {
        let terms = self.smoothing.terms(extent.targets.len());
        let (mut fit, mut sizes) = (LocalFit::new(&terms, 0.0), vec![0.0; factors.len()]);
        let mut values = Matrix::zeros(queries.rows(), terms.outputs);
        let solve = |i: usize| {
            extent.sizes(|j| queries.get(i, j), factors, &mut sizes);
            let exact = Uncertainty { relative: 0.0, sizes: &sizes, growth: None };
            let (outcome, out) = (fit.solve(self.sums.row(first + i), exact), values.row_mut(i));
            if outcome == Outcome::Empty {
                self.nearest.predict(first + i, out);
            } else {
                (0..out.len()).for_each(|j| out[j] = extent.unscaled(j, fit.prediction(j)));
            }
            outcome
        };
        let outcomes = (0..queries.rows()).map(solve).collect();
        (values, outcomes)
    }
}

fn is_empty(sums: &[f64]) -> bool {
    !(sums[0] > 0.0 && sums[0].is_finite())
}
