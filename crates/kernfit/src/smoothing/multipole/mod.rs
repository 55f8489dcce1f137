//! Any kernel's sums in near-linear time, in up to three columns: a fast multipole method.
//!
//! Rows and queries are sorted into the boxes of one [`lattice`], which halves from level to level.
//! Between a box of rows and a box of queries a kernel is, where it is smooth, close to a polynomial
//! in their difference: a [`translation`]. Its sum over the rows then needs only their moments, which
//! the [`tree`] keeps, and is itself a polynomial in the query: [`transfers`] add it to a [`field`].
//! The [`descent`] hands each
//! box's field to its children, with the rows that are still too near, or that straddle the edge of a
//! compact kernel. The smallest boxes pair those with their queries, in [`leaf`].
//!
//! Costs choose between these, but every error is bounded and added up, so a query's sums come with
//! theirs. With a compact kernel in two columns, each query is paired with the order of √n rows.

mod descent;
mod field;
mod lattice;
mod leaf;
mod monomials;
mod problem;
mod transfers;
mod translation;
mod tree;

pub use descent::Batch;
pub use problem::{MOST_COLUMNS, Multipole};

