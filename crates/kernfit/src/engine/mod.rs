//! Layer 4: the pairwise engine. For each query, visit training rows, turn a distance into a value,
//! and reduce.
//!
//! Training rows are put in spatial [`order`] and packed into [`panels`] under a tree of boxes, which
//! together are [`points`]. Queries go in [`groups`] of neighbours. A [`sweep`] walks the tree once for
//! a group, skips what cannot matter, lets [`proxies`] stand in for distant crowds, and for the rest
//! computes a [`tile`] of distances, applies the kernel's profile, and hands each query's row of
//! similarities to a reducer. For Gaussian means the last three steps are [`fused`].
//! No matrix of all pairs ever exists.
//!
//! With a [`backend`] in the context, sweeps are [`offload`]ed to it, their queries dealt into [`crowds`].
//!
//! Rows keep their own units throughout, and differences are scaled only after they are taken, so an
//! offset costs no digits and a change of bandwidth needs no new packing.

pub mod backend;
mod chebyshev;
pub mod crowds;
pub mod expansion;

pub mod fused;
pub mod gram;
pub mod groups;
pub mod offload;
pub mod order;
pub mod panels;
pub mod points;
pub mod proxies;
pub mod sweep;
pub mod tile;
pub mod value_sums;
