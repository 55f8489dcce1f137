//! Layer 6: from raw tables to the blocks of numbers that models see.
//!
//! A [`survey`] of the training rows yields a [`Schema`](schema::Schema), which is stored with the
//! model. [`binding`] applies it to one table, and [`training`] drives a [`pass`] over a whole source.
//! Encoded columns keep their own units: a model that needs them scaled asks for a [`scaling`].

pub mod binding;
pub mod census;
pub mod copies;
pub mod deal;
pub mod levels;
pub mod merged;
pub mod options;
pub mod pass;
pub mod scaling;
pub mod schema;
pub mod sieve;
pub mod survey;
pub mod training;
