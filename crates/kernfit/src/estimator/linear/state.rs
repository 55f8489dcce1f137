//! What a least-squares fit keeps of its rows, in order to go on with more.

use super::least_squares::check_size;
use crate::base::archive::{Archive, require};
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::estimator::predictor::Dimensions;
use crate::numeric::moments::Moments;
use crate::prepare::training::Training;
use crate::solvers::least_squares::{Gram, Precision, Terms};
use std::borrow::Cow;

#[derive(Debug, Clone)]
pub enum Summed {
    Gram(Gram),
    /// The rows of a wide table, which are smaller than their sums would be.
    Rows {
        x: Matrix,
        y: Matrix,
        weights: Matrix,
    },
}

#[derive(Debug, Clone)]
pub struct State {
    pub summed: Summed,
    /// A summary of each encoded column, if the model needs one.
    pub columns: Vec<Moments>,
}

impl State {
    pub fn gram(&self, training: &Training<'_>, terms: &Terms) -> Result<Cow<'_, Gram>> {
        match &self.summed {
            Summed::Gram(gram) => {
                require(gram.terms == terms.count(), "sums").map(|()| Cow::Borrowed(gram))
            }
            Summed::Rows { x, y, weights } => {
                check_size(training, terms)?;
                let (mut gram, level) =
                    (Gram::new(terms.count(), y.cols()), training.context.simd_level());
                gram.absorb(
                    level,
                    Precision::Exact,
                    terms,
                    (x.view(), y.view()),
                    Some(weights.as_slice()),
                );
                Ok(Cow::Owned(gram))
            }
        }
    }

    /// A summary of each column over the `earlier` rows and those of `training`.
    pub fn columns_after(earlier: Option<&Self>, training: &Training<'_>) -> Result<Vec<Moments>> {
        let mut columns = training.statistics()?.features.clone();
        let earlier = earlier.iter().flat_map(|state| &state.columns);
        columns.iter_mut().zip(earlier).for_each(|(column, earlier)| column.merge(earlier));
        Ok(columns)
    }

    pub fn to_archive(&self) -> Archive {
        let mut archive = Archive::default();
        archive.put("columns", &self.columns);
        match &self.summed {
            Summed::Gram(gram) => gram.save(&mut archive),
            Summed::Rows { x, y, weights } => {
                for (name, matrix) in [("x", x), ("y", y), ("weights", weights)] {
                    archive.put_matrix(name, matrix.clone());
                }
            }
        }
        archive
    }

    pub fn load(archive: &mut Archive, dimensions: Dimensions, terms: usize) -> Result<Self> {
        let columns: Vec<Moments> = archive.take("columns")?;
        require(columns.is_empty() || columns.len() == dimensions.features, "columns")?;
        if !archive.has_matrix("x") {
            return Ok(Self {
                summed: Summed::Gram(Gram::load(archive, terms, dimensions.targets)?),
                columns,
            });
        }
        let x = archive.take_matrix("x", None, dimensions.features)?;
        require(x.rows() > 0, "rows")?;
        let y = archive.take_matrix("y", Some(x.rows()), dimensions.targets)?;
        let weights = archive.take_matrix("weights", Some(x.rows()), 1)?;
        Ok(Self { summed: Summed::Rows { x, y, weights }, columns })
    }
}
