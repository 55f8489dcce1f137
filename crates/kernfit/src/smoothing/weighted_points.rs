//! Training rows as the engine wants them for a smoother.

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::lazy::get_or_build;
use crate::base::matrix::MatrixView;
use crate::engine::panels::{Padding, Panels};
use crate::engine::proxies::Proxies;
use crate::engine::sweep::{Accuracy, Sweep};
use crate::kernels::metric::Metric;
use crate::kernels::profile::{Profile, Response};
use crate::neighbors::index::NeighborIndex;
use crate::neighbors::samples::Samples;
use crate::neighbors::sites::Layout;
use crate::numeric::moments::Moments;
use std::sync::OnceLock;

/// The moments of the rows, by which weights and targets are brought near 1, whatever their units.
#[derive(Debug, Clone)]
pub struct Extent {
    pub columns: Vec<Moments>,
    pub targets: Vec<Moments>,
    /// One over each target's range.
    scales: Vec<f64>,
    /// One over the total weight.
    weight_scale: f64,
}

impl Extent {
    pub fn of(samples: &Samples) -> Self {
        Self::new(samples.moments(&samples.x), samples.moments(&samples.y))
    }

    pub fn new(columns: Vec<Moments>, targets: Vec<Moments>) -> Self {
        let scales = targets
            .iter()
            .map(|target| if target.range() > 0.0 { 1.0 / target.range() } else { 0.0 })
            .collect();
        Self { columns, weight_scale: 1.0 / targets[0].weight, targets, scales }
    }

    /// Writes the share of the total weight that `weight` is, then that times each [`scaled`](Self::scaled) target.
    #[inline]
    pub fn values(&self, weight: f64, targets: &[f64], out: &mut [f64]) {
        out.iter_mut()
            .enumerate()
            .for_each(|(channel, out)| *out = self.value(weight, targets, channel));
    }

    /// One of the [`values`](Self::values).
    #[inline]
    pub fn value(&self, weight: f64, targets: &[f64], channel: usize) -> f64 {
        let share = weight * self.weight_scale;
        channel.checked_sub(1).map_or(share, |output| share * self.scaled(output, targets[output]))
    }

    /// `target` about its mean, in units of its range.
    #[inline]
    pub fn scaled(&self, output: usize, target: f64) -> f64 {
        (target - self.targets[output].mean()) * self.scales[output]
    }

    #[inline]
    pub fn unscaled(&self, output: usize, scaled: f64) -> f64 {
        self.targets[output].mean() + scaled * self.targets[output].range()
    }

    /// Writes each column's natural size at `query`: a bandwidth, or less if no row is that far.
    #[inline]
    pub fn sizes(&self, query: impl Fn(usize) -> f64, factors: &[f64], out: &mut [f64]) {
        for (j, (column, out)) in self.columns.iter().zip(out).enumerate() {
            *out = ((query(j) - column.min).max(column.max - query(j)) * factors[j]).min(1.0);
        }
    }
}

#[derive(Debug)]
pub struct WeightedPoints {
    pub index: NeighborIndex,
    /// For each site, its [`Extent::values`].
    pub values: Panels,
    proxies: OnceLock<Proxies>,
}

impl WeightedPoints {
    /// `factors` shape the tree and the nearest neighbours. Sweeps may use others.
    pub fn new(
        samples: &Samples,
        extent: &Extent,
        factors: &[f64],
        layout: Layout<'_>,
        context: &Context,
    ) -> Result<Self> {
        let index =
            NeighborIndex::new(samples, factors.to_vec(), Metric::Euclidean, layout, context)?;
        let values = Panels::pack(
            index.sites.count(),
            1 + samples.y.cols(),
            Padding::Zeros,
            context,
            |site, out| {
                let (weight, means) = index.summary(site);
                extent.values(weight, means, out);
            },
        )?;
        Ok(Self { index, values, proxies: OnceLock::new() })
    }

    /// Stand-ins, if `queries` queries repay making them.
    pub fn proxies(&self, queries: usize, context: &Context) -> Result<Option<&Proxies>> {
        let points = &self.index.sites.points;
        let worthwhile = Proxies::repay(points, queries);
        worthwhile
            .then(|| get_or_build(&self.proxies, || Proxies::new(points, &self.values, context)))
            .transpose()
    }

    /// A sweep of similarities, with no stand-ins and nothing left out, for a polynomial of `degree`.
    pub fn sweep<'a>(
        &'a self,
        queries: MatrixView<'a>,
        factors: &'a [f64],
        profile: Profile,
        tolerance: f64,
        degree: usize,
    ) -> Sweep<'a> {
        let accuracy =
            Accuracy::Relative { tolerance, total_weight: 1.0, moment: 2 * degree as u32 };
        Sweep {
            points: &self.index.sites.points,
            values: &self.values,
            proxies: None,
            factors,
            profile,
            response: Response::Similarity,
            accuracy,
            queries,
            excluded: None,
        }
    }
}
