//! The training rows in the compact form that the search works on.

use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::prepare::copies::find_copies;
use crate::prepare::schema::{Group, Role};
use crate::prepare::training::{Block, Training};
use crate::solvers::kernel_system::observations::Observations;
use serde::{Deserialize, Serialize};

/// A column that the search sees: one group of encoded columns.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    /// The first of its encoded columns.
    pub first: usize,
    /// How many levels it has, if it is a category.
    pub levels: Option<usize>,
    /// Whether it only marks where another column was missing.
    pub is_mark: bool,
}

impl Source {
    pub fn of(group: &Group) -> Self {
        let levels = (group.role == Role::Category).then(|| group.columns.len());
        Self {
            name: group.name.clone(),
            first: group.columns.start,
            levels,
            is_mark: group.role == Role::MissingMark,
        }
    }

    pub fn is_quantity(&self) -> bool {
        self.levels.is_none() && !self.is_mark
    }
}

/// Encoded rows with one column for each source. A category's is the index of its level, or one past
/// the last for a level unseen in training, so that many levels take no more room than two.
pub fn compact(sources: &[Source], x: MatrixView<'_>) -> Matrix {
    Matrix::from_fn(x.rows(), sources.len(), |i, j| match sources[j].levels {
        None => x.get(i, sources[j].first),
        Some(levels) => (0..levels)
            .position(|level| x.get(i, sources[j].first + level) == 1.0)
            .unwrap_or(levels) as f64,
    })
}

/// Rows sorted by their values, each merged with its copies, so that neither the order of the input
/// nor the choice between a weight and a repeat can change the search.
#[derive(Debug, Clone)]
pub struct Rows {
    pub x: Matrix,
    pub y: Vec<f64>,
    /// Their mean is 1.
    pub weights: Vec<f64>,
}

/// Where each training row went.
pub struct Lineage {
    /// For each training row: its number in the input, its target and its weight, on the scale of [`Rows`].
    pub facts: Matrix,
    /// For each training row, its row among the [`Rows`].
    pub merged: Vec<usize>,
}

impl Rows {
    pub fn gather(sources: &[Source], training: &Training<'_>) -> Result<(Self, Lineage)> {
        let used = training.statistics()?.counts.used;
        training
            .context
            .check_memory(80.0 * used as f64 * (sources.len() + 8) as f64, "choosing a model")?;
        let absorb = |all: &mut [Vec<f64>; 3], block: Block<'_>| {
            all[0].extend(compact(sources, block.x).as_slice());
            all[1].extend((0..block.rows()).map(|i| block.y.get(i, 0)));
            all[2].extend((0..block.rows()).map(|i| block.weight(i)));
        };
        let merge = |all: &mut [Vec<f64>; 3], later: [Vec<f64>; 3]| {
            all.iter_mut().zip(later).for_each(|(all, later)| all.extend(later))
        };
        let [x, y, weights] = training.fold(training.width(), Default::default, absorb, merge)?;
        let x = MatrixView::row_major(&x, used, sources.len())?;
        let (merged, map) =
            Observations::new(x, MatrixView::from_column(&y), Some(&weights), false, find_copies);
        let sites: Vec<usize> =
            (0..merged.sites()).flat_map(|site| merged.at(site).map(move |_| site)).collect();
        let unit = merged.targets.mean_weight;
        let (targets, shares) = (0..merged.count())
            .map(|i| merged.observation(i))
            .map(|(y, weight)| (y[0], weight / unit))
            .unzip();
        let input_rows = training.usable_rows()?;
        let facts =
            Matrix::from_fn(used, 3, |i, j| [input_rows[i] as f64, y[i], weights[i] / unit][j]);
        Ok((
            Self { x: merged.x.view().select_rows(&sites), y: targets, weights: shares },
            Lineage { facts, merged: map.observations },
        ))
    }

    pub fn count(&self) -> usize {
        self.y.len()
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            x: self.x.view().select_rows(rows),
            y: pick(&self.y, rows),
            weights: pick(&self.weights, rows),
        }
    }

    pub fn column(&self, j: usize) -> Vec<f64> {
        (0..self.count()).map(|i| self.x[(i, j)]).collect()
    }

    /// The weighted mean of `value(row)`.
    pub fn mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        // About the first value, so that a constant is exact.
        let origin = value(0);
        origin
            + self
                .weights
                .iter()
                .enumerate()
                .map(|(i, weight)| weight * (value(i) - origin))
                .sum::<f64>()
                / self.weights.iter().sum::<f64>()
    }

    /// The weighted mean and deviation of `value(row)`.
    pub fn mean_and_deviation(&self, value: impl Fn(usize) -> f64) -> (f64, f64) {
        let mean = self.mean(&value);
        (mean, self.mean(|i| (value(i) - mean).powi(2)).sqrt())
    }
}

pub fn pick(values: &[f64], rows: &[usize]) -> Vec<f64> {
    rows.iter().map(|&row| values[row]).collect()
}
