//! Layer 5: exact nearest neighbours.
//!
//! Equal rows of the [`samples`] share one of the [`sites`]. A [`search`] finds each query's nearest
//! sites either by walking the [`tree`] alone or by [`screening`] whole blocks in single precision. Both
//! feed a [`shortlist`] and end on the same exact distances, so they find the same sites, ties
//! included. The [`index`] turns those into each row's share of a prediction.

pub mod held_out;
pub mod index;
pub mod k_search;
pub mod median;
pub mod samples;
pub mod screening;
pub mod search;
pub mod shortlist;
pub mod sites;
pub mod tree;
