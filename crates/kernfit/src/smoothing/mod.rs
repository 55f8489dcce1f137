//! Layer 5: kernel regression's numerics.
//!
//! At each query a polynomial of degree 0, 1 or 2 is fitted to the rows by least squares, each weighted
//! by its similarity. That takes the sums of [`local_sums`], which [`local_fit`] solves. The
//! [`smoother`] gets those sums by the quickest route that is accurate enough: the [`gauss_grid`],
//! the [`multipole`] method or the pairwise engine. [`leave_one_out`] and [`bandwidth_search`] tune it.

pub mod bandwidth_search;
pub mod gauss_grid;
pub mod leave_one_out;
pub mod local_fit;
pub mod local_sums;
pub mod multipole;
pub mod smoother;
pub mod terms;
pub mod weighted_points;
