//! One partition's training rows, and the steps from a table of queries to its predictions.

use super::nearest::Nearest;
use super::sums::KernelSums;
use super::{Method, Spread};
use crate::base::context::Context;
use crate::base::dataset::Dataset;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::lazy::get_or_build;
use crate::base::matrix::Matrix;
use crate::base::table::Table;
use crate::base::wire::{decode, encode, unreadable};
use crate::estimator::memory::{copy_rows, note_outcomes};
use crate::estimator::model::Model;
use crate::estimator::predictions::{Predictions, best_classes};
use crate::neighbors::index::NeighborIndex;
use crate::neighbors::samples::Samples;
use crate::neighbors::sites::Layout;
use crate::numeric::moments::Moments;
use crate::prepare::options::Common;
use crate::prepare::training::Training;
use crate::smoothing::smoother::Report;
use crate::smoothing::weighted_points::{Extent, WeightedPoints};
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// One partition's part of a model that [is spread](Model::is_spread).
///
/// To predict, encode the [`queries`], have every shard [`find`](Self::find) what it can of them,
/// [merge](merge_findings) that in any tree, and finish it as [`predictions`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Shard {
    spread: Spread,
    /// Of all the rows' features, and of their targets.
    moments: (Vec<Moments>, Vec<Moments>),
    samples: Option<Samples>,
    #[serde(skip)]
    index: OnceLock<NeighborIndex>,
    #[serde(skip)]
    points: OnceLock<WeightedPoints>,
}

#[derive(Serialize, Deserialize)]
enum Findings {
    NoRows,
    Neighbors(Nearest),
    Kernel(KernelSums),
}

impl Shard {
    /// From one of the partitions that `model` was fitted on.
    pub fn new(model: &Model, rows: &Dataset<'_>, context: &Context) -> Result<Self> {
        let (spread, options, record) = (spread_of(model)?, Common::default(), model.record());
        let training = Training::of_part(rows, model.schema(), &options, context, true);
        let mut samples = training.any_rows()?.map(|rows| copy_rows(&rows, context)).transpose()?;
        if let (Some(samples), Method::Neighbors { dates, .. }) = (&mut samples, &spread.method) {
            dates.in_ticks(samples.x.view()).into_iter().for_each(|ticks| samples.x = ticks);
        }
        Ok(Self {
            spread: spread.clone(),
            moments: (record.columns.clone(), record.targets.clone()),
            samples,
            index: OnceLock::new(),
            points: OnceLock::new(),
        })
    }

    /// What these rows have to say of the encoded [`queries`].
    pub fn find(&self, queries: &[u8], context: &Context) -> Result<Vec<u8>> {
        let Some(samples) = &self.samples else { return encode(&Findings::NoRows) };
        let (x, factors): (Matrix, _) = (decode(queries)?, &self.spread.factors);
        encode(&match &self.spread.method {
            Method::Neighbors { voting, dates } => {
                let index = get_or_build(&self.index, || {
                    NeighborIndex::new(
                        samples,
                        factors.clone(),
                        voting.metric,
                        Layout::Quick,
                        context,
                    )
                })?;
                let x = dates.in_ticks(x.view()).unwrap_or(x);
                Findings::Neighbors(Nearest::among((samples, index), *voting, x.view(), context)?)
            }
            Method::Kernel(smoothing) => {
                let points = get_or_build(&self.points, || {
                    let extent = Extent::new(self.moments.0.clone(), self.moments.1.clone());
                    WeightedPoints::new(samples, &extent, factors, Layout::Quick, context)
                })?;
                Findings::Kernel(KernelSums::over((samples, points), smoothing, x.view(), context)?)
            }
        })
    }

    /// About how many bytes it holds, with the index that its first search builds.
    pub fn size(&self) -> usize {
        let size = |samples: &Samples| 20 * samples.rows() * (samples.x.cols() + samples.y.cols());
        self.samples.as_ref().map_or(0, size)
    }

    /// The shard as bytes, to be moved to another machine.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        encode(self)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        decode(bytes)
    }
}

/// The rows of `features`, as the shards of `model` take them.
pub fn queries(model: &Model, features: &Table<'_>, context: &Context) -> Result<Vec<u8>> {
    let x = model.encode(features, context)?.values;
    let complete: Vec<usize> = (0..x.rows()).filter(|&row| !x[(row, 0)].is_nan()).collect();
    encode(&x.view().select_rows(&complete))
}

/// What several shards found of the same queries, as one.
pub fn merge_findings(findings: &[&[u8]]) -> Result<Vec<u8>> {
    let mut total = Findings::NoRows;
    for later in findings {
        match (&mut total, decode(later)?) {
            (_, Findings::NoRows) => {}
            (Findings::NoRows, later) => total = later,
            (Findings::Neighbors(total), Findings::Neighbors(later)) => total.merge(later),
            (Findings::Kernel(total), Findings::Kernel(later)) => total.merge(later),
            _ => return Err(unreadable("it mixes two models' findings")),
        }
    }
    encode(&total)
}

/// The predictions for `features`, from what all the shards of `model` found of them.
pub fn predictions(
    model: &Model,
    features: &Table<'_>,
    findings: &[u8],
    context: &Context,
) -> Result<Predictions> {
    let (spread, record, findings) = (spread_of(model)?, model.record(), decode(findings)?);
    let extent = Extent::new(record.columns.clone(), record.targets.clone());
    // A predictor that is not cheap is shown its batches in order.
    let answered = AtomicUsize::new(0);
    model.answer(features, context, &|x, _, tally| {
        let first = answered.fetch_add(x.rows(), Relaxed);
        let values = match &findings {
            Findings::NoRows => {
                return Err(Error::data("the model's partitions have no rows left"));
            }
            Findings::Neighbors(nearest) => {
                let mut values = Matrix::zeros(x.rows(), record.targets.len());
                (0..x.rows()).for_each(|i| nearest.predict(first + i, values.row_mut(i)));
                values
            }
            Findings::Kernel(sums) => {
                let (values, outcomes) = sums.predict((first, x), &extent, &spread.factors);
                let count = |wanted| outcomes.iter().filter(|&&outcome| outcome == wanted).count();
                note_outcomes(count, Report::Values, tally);
                values
            }
        };
        Ok(if model.classes().is_some() { best_classes(&values) } else { values })
    })
}

fn spread_of(model: &Model) -> Result<&Spread> {
    model.fitted().ok_or_else(|| {
        Error::new(ErrorKind::Unsupported, "this model has no training rows on a cluster")
    })
}
