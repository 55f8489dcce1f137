//! Tables with more columns than rows, for which sums of products would outgrow the table itself.

use super::fitted::LinearFit;
use super::inference::Covariance;
use super::state::{State, Summed};
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::prepare::training::Training;
use crate::solvers::least_squares::{Dual, Terms};

/// Up to this many columns, sums of products are cheap however few the rows.
const FEW_COLUMNS: usize = 200;

/// Partitions are summed however wide they are, since their rows stay where they lie.
pub fn is_wide(training: &Training<'_>) -> Result<bool> {
    Ok(training.width() > FEW_COLUMNS
        && !training.is_partitioned()
        && training.width() > training.statistics()?.counts.used)
}

pub struct Wide {
    pub dual: Dual,
    intercept: bool,
    state: State,
}

impl Wide {
    /// Column `j` is scaled by dividing it by `spreads[j]`.
    pub fn new(training: &Training<'_>, spreads: &[f64], intercept: bool) -> Result<Self> {
        let rows = training.rows()?;
        let block = rows.block();
        let dual =
            Dual::new(training.context, (block.x, block.y), block.weights, spreads, intercept)?;
        let weights = Matrix::from_fn(block.rows(), 1, |i, _| block.weight(i));
        let summed = Summed::Rows { x: block.x.to_matrix(), y: block.y.to_matrix(), weights };
        Ok(Self {
            dual,
            intercept,
            state: State { summed, columns: training.statistics()?.features.clone() },
        })
    }

    pub fn fit(self, training: &Training<'_>, alpha: f64, covariance: Covariance) -> LinearFit {
        let (terms, solution) = (Terms::Columns(training.width()), self.dual.solution(alpha));
        let fit = LinearFit::new(
            training,
            terms,
            self.intercept,
            (self.dual.targets, solution),
            covariance,
        );
        LinearFit { state: Some(self.state), ..fit }
    }
}
