//! What a device other than the processor must do to run the engine: [`Sums`] and [`Screening`].
//!
//! A job is plain data, never a closure. The device only computes tiles. Which rows matter, the guard
//! against underflow, exact distances and ties are settled around it, by code that all devices share.

use super::panels::Panels;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::kernels::family::Power;
use crate::kernels::metric::Metric;
use crate::kernels::profile::{Profile, Response};
use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// A device that runs the pairwise engine. The `kernfit-gpu` crate opens one.
pub trait Backend: Send + Sync {
    /// A row of sums for each query.
    #[doc(hidden)]
    fn sums(&self, job: &Sums<'_>, context: &Context) -> Result<Matrix>;

    /// What was found for each query.
    #[doc(hidden)]
    fn screen(&self, job: &Screening<'_>, context: &Context) -> Result<Vec<Screened>>;
}

impl Context {
    /// Runs kernel-weighted sums and searches for neighbours on `backend`.
    #[must_use]
    pub fn backend(mut self, backend: Arc<dyn Backend>) -> Self {
        self.backend = Some(Arc::new(backend));
        self
    }

    /// The backend, unless all work is the processor's.
    pub(crate) fn device(&self) -> Option<&dyn Backend> {
        Some(&**self.backend.as_ref()?.downcast_ref::<Arc<dyn Backend>>()?)
    }

    pub(crate) fn without_device(&self) -> Self {
        let mut context = self.clone();
        context.backend = None;
        context
    }
}

/// Where a backend keeps its copy of some rows, for as long as they live.
pub type DeviceCopy = Mutex<Option<Box<dyn Any + Send>>>;

/// Rows that never change.
#[derive(Debug, Clone, Copy)]
pub struct Packed<'a> {
    /// Row `i` of column `j` is at `(i / 8 * cols + j) * 8 + i % 8`. Finite padding fills the last 32 rows.
    pub numbers: &'a [f64],
    /// The rows before the padding.
    pub rows: usize,
    /// The numbers in a row.
    pub cols: usize,
    /// The backend's to use.
    pub copy: &'a DeviceCopy,
}

impl Panels {
    pub fn packed(&self) -> Packed<'_> {
        let numbers = self.span(0..self.rows()).lanes.as_flattened();
        Packed { numbers, rows: self.rows(), cols: self.cols(), copy: &self.device_copy }
    }
}

/// Queries that lie near one another, and the points that can matter to them.
#[derive(Debug)]
pub struct Crowd {
    /// Their rows among all the queries.
    pub queries: Vec<usize>,
    /// The middle of their box.
    pub centre: Vec<f64>,
    /// The greatest reduced distance from the centre to one of them.
    pub radius: f64,
    /// Runs of points, roughly the nearest first. Each starts and ends at a multiple of 32.
    pub points: Vec<Range<usize>>,
}

/// How a pair's response is made.
#[derive(Debug, Clone, Copy)]
pub enum Pairing<'a> {
    /// From its distance, and times `exp(rate * shift)`.
    Distance {
        /// The kernel.
        profile: Profile,
        /// What is taken of it.
        response: Response,
        /// Each query's shift.
        shifts: &'a [f64],
    },
    /// From its dot product, taken about `origin`.
    Product {
        /// The kernel.
        power: Power,
        /// A number for each column.
        origin: &'a [f64],
    },
}

/// The columns in which a point's differences from the query, in bandwidths, are multiplied together.
pub type Term = [Option<usize>; 2];

/// The sums of response × value × `term` × t, for each t of the first `length` terms.
#[derive(Debug, Clone, Copy)]
pub struct Line {
    /// The column of values.
    pub value: usize,
    /// What all the line's sums are multiplied by.
    pub term: Term,
    /// The number of sums.
    pub length: usize,
}

/// What is summed over the points.
#[derive(Debug, Clone, Copy)]
pub enum Reduction<'a> {
    /// No sum, but the least squared distance.
    Least,
    /// Each line's sums in turn.
    Lines {
        /// At least one.
        lines: &'a [Line],
        /// At least one.
        terms: &'a [Term],
    },
    /// For each column, response × (influence · φ) × (pulls · targets - weight × coefficients · φ) × the
    /// squared difference in that column. φ is the terms, and the values are a weight and then targets.
    Gradient {
        /// The first is 1.
        terms: &'a [Term],
        /// For each query: its influence, its coefficients, and its pulls.
        fits: MatrixView<'a>,
    },
}

/// Sums over points, for many queries.
#[derive(Debug, Clone, Copy)]
pub struct Sums<'a> {
    /// Their coordinates.
    pub points: Packed<'a>,
    /// A row for each point. The padding is zeros.
    pub values: Packed<'a>,
    /// What each column's differences are multiplied by.
    pub factors: &'a [f64],
    /// How a pair's response is made.
    pub pairing: Pairing<'a>,
    /// What is summed.
    pub reduction: Reduction<'a>,
    /// A row each.
    pub queries: MatrixView<'a>,
    /// For each query, a point to leave out.
    pub excluded: Option<&'a [u32]>,
    /// Each has at most [`Sums::CROWD`] queries. A query that is in none gets zeros.
    pub crowds: &'a [Crowd],
}

impl Sums<'_> {
    /// The most queries in a crowd.
    pub const CROWD: usize = 512;

    /// The number of sums for each query.
    pub fn width(&self) -> usize {
        match self.reduction {
            Reduction::Least => 1,
            Reduction::Lines { lines, .. } => lines.iter().map(|line| line.length).sum(),
            Reduction::Gradient { .. } => self.factors.len(),
        }
    }
}

/// A search for every point that may be among a query's `k` nearest, or within a millionth of those.
#[derive(Debug, Clone, Copy)]
pub struct Screening<'a> {
    /// Their coordinates.
    pub points: Packed<'a>,
    /// What each column's differences are multiplied by.
    pub factors: &'a [f64],
    /// How they make a distance.
    pub metric: Metric,
    /// At most a quarter of `room`.
    pub k: usize,
    /// The most candidates that a query may have at a time; at least 256.
    pub room: usize,
    /// A row each.
    pub queries: MatrixView<'a>,
    /// For each query, a reduced distance within which lie at least `k` points, and all that matter.
    pub bounds: &'a [f64],
    /// Each has at most [`Screening::CROWD`] queries.
    pub crowds: &'a [Crowd],
}

impl Screening<'_> {
    /// The most queries in a crowd.
    pub const CROWD: usize = 128;
}

/// What a [`Screening`] found for one query.
#[derive(Debug, Clone, Default)]
pub enum Screened {
    /// It was in no crowd.
    #[default]
    Skipped,
    /// Its candidates, in any order.
    Points(Vec<u32>),
    /// They outgrew the room, but none lies beyond this reduced distance.
    Within(f64),
}
