//! Layer 8: measuring a model's error, on rows that it has and has not seen.

pub mod folds;
pub mod score;
pub mod validation;
