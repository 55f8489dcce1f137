//! Neighbour and kernel models whose training rows stay spread over partitions.
//!
//! The model keeps only its settings, a [`Spread`]. Each [`shard`] of the rows finds for each query its
//! own [`nearest`] rows or its own kernel [`sums`]. Those merge, and finish as the prediction that
//! all the rows in one place would give.

mod nearest;
pub mod shard;
mod sums;

use super::memory::load_factors;
use super::predictor::{Dimensions, Predictor, Quantity};
use super::ticks::DateColumns;
use crate::base::archive::{Archive, require};
use crate::base::context::Context;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::Tally;
use crate::kernels::metric::Metric;
use crate::kernels::profile::Profile;
use crate::neighbors::index::Rule;
use crate::smoothing::terms::{MOST_TERMS, Terms};
use serde::{Deserialize, Serialize};

/// All of a fitted model but its rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spread {
    /// What each encoded column is multiplied by.
    pub factors: Vec<f64>,
    pub method: Method,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Method {
    Neighbors { voting: Voting, dates: DateColumns },
    Kernel(Smoothing),
}

/// How the nearest rows make a prediction.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Voting {
    pub rule: Rule,
    pub metric: Metric,
    pub by_median: bool,
}

/// As in a [`Smoother`](crate::smoothing::smoother::Smoother).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Smoothing {
    pub profile: Profile,
    pub columns: Vec<usize>,
    pub degree: usize,
    pub tolerance: f64,
}

impl Smoothing {
    fn terms(&self, outputs: usize) -> Terms {
        Terms::new(self.columns.clone(), self.degree, outputs)
    }

    /// Checks settings that were read from a file.
    pub fn check(&self, dimensions: Dimensions) -> Result<()> {
        let distinct = self.columns.is_sorted_by(|a, b| a < b)
            && self.columns.last().is_none_or(|&last| last < dimensions.features);
        let small = self.degree <= 2 && self.terms(dimensions.targets).count() <= MOST_TERMS;
        require(distinct && small && (0.0..1.0).contains(&self.tolerance), "local polynomial")
    }
}

impl Spread {
    /// The entry that marks its archive.
    pub const KEY: &str = "spread";

    pub fn lacks_rows() -> Error {
        Error::new(ErrorKind::Unsupported, "this model's training rows are spread over a cluster")
            .with_help(
                "predict with kernfit.dask.predict; for anything else, fit it on one machine",
            )
    }
}

impl Predictor for Spread {
    fn predict(&self, _: MatrixView<'_>, _: &Context, _: &mut Tally) -> Result<Matrix> {
        Err(Self::lacks_rows())
    }

    fn compute(
        &self,
        _: Quantity,
        _: MatrixView<'_>,
        _: &Context,
        _: &mut Tally,
    ) -> Result<Matrix> {
        Err(Self::lacks_rows())
    }

    fn save(&self, archive: &mut Archive) {
        archive.put_vector("factors", &self.factors);
        archive.put(Self::KEY, &self.method);
    }

    fn load(archive: &mut Archive, dimensions: Dimensions) -> Result<Self> {
        let method = archive.take(Self::KEY)?;
        match &method {
            Method::Kernel(smoothing) => smoothing.check(dimensions)?,
            Method::Neighbors { voting, dates } => {
                require(voting.rule.k > 0 && dates.are_within(dimensions.features), "neighbours")?
            }
        }
        require(dimensions.targets > 0, "targets")?;
        Ok(Self { factors: load_factors(archive, dimensions)?, method })
    }
}
