//! A scale for each column, learned from the target by marginal likelihood.

use super::sample;
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::estimator::kernel_options::KernelOptions;
use crate::kernels::family::{Kernel, KernelFunction};
use crate::numeric::bulk::spread_of_the_bulk;
use crate::prepare::training::Training;
use crate::solvers::kernel_system::scales::{Known, ScaleSearch, USUAL_WORK};
use std::ops::Range;

/// The rows from which a neighbour model's scales are learned.
const SAMPLE_ROWS: usize = 50_000;

/// Where a search for bandwidths starts, whatever the columns' units.
pub struct Reference {
    pub kernel: KernelFunction,
    /// The encoded columns of each source column that varies.
    pub groups: Vec<Range<usize>>,
}

impl Reference {
    /// `kernel` is a distance kernel, and `x` the training rows or a sample of them.
    pub fn new(kernel: Kernel, x: &Matrix, training: &Training<'_>) -> Result<Self> {
        let mut standard = KernelOptions { kernel, ..Default::default() }.choice(training)?;
        let columns = &training.statistics()?.features;
        let groups = training.schema.features.groups().into_iter().map(|group| group.columns);
        let varies =
            |group: &Range<usize>| columns[group.clone()].iter().any(|column| column.range() > 0.0);
        let mut kernel = standard.candidates.remove(0);
        for (j, (spread, column)) in kernel.spreads.iter_mut().zip(columns).enumerate() {
            // A wild value would make the other rows look alike at the start, with no slope to follow.
            let share = spread_of_the_bulk(x, j, column.deviation()) / column.deviation();
            if share < 0.1 {
                *spread *= share;
            }
        }
        Ok(Self { kernel, groups: groups.filter(varies).collect() })
    }
}

/// What to multiply each encoded column by, so that distances count it as much as it tells of the target.
pub fn learned_factors(training: &Training<'_>) -> Result<Vec<f64>> {
    training.context.stage("learning the columns' scales");
    let data = sample::draw(training, SAMPLE_ROWS, true)?;
    let Reference { kernel, groups } = Reference::new(Kernel::Laplace, &data.x, training)?;
    let search = ScaleSearch {
        reference: &kernel,
        groups: &groups,
        known: Known::Nothing,
        work: USUAL_WORK / 4.0,
        seed: training.options.random_state,
    };

    Ok(search.run(&data, None, training.context)?.0.kernel.factors())
}
