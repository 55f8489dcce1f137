//! Layer 8: what any model makes of each column, found by changing the column and predicting again.

pub mod effect;
pub mod importance;
mod probe;
