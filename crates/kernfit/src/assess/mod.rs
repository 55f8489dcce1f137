//! Layer 8: measuring a model's error, on rows that it has and has not seen, and calibrating its
//! intervals on the residuals.

mod calibrate;
pub mod folds;
pub mod score;
mod spread;
pub mod streamed;
pub mod trial;
pub mod validation;
