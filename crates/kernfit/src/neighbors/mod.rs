//! Layer 5: exact nearest neighbours.
//!
//! Equal rows of the [`samples`] share one of the [`sites`]. A [`search`] finds each query's nearest
//! sites by walking the [`tree`] alone, by [`screening`] whole blocks in single precision, or by
//! [`offload`]ing that to a device. All feed a [`shortlist`] and end on the same exact distances, so they
//! find the same sites, ties included. The [`index`] turns those into each row's share of a prediction.

pub mod held_out;
pub mod index;
pub mod k_search;
pub mod median;
pub mod offload;
pub mod samples;
pub mod screening;
pub mod search;
pub mod shortlist;
pub mod sites;
pub mod tree;
