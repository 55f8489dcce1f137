//! What the models that are linear in their coefficients share: passes over the rows, the fitted
//! predictor, and its inference.

pub mod diagnostics;
pub mod fitted;
pub mod form;
pub mod inference;
pub mod least_squares;
pub mod leave_one_out;
pub mod robust;
pub mod state;
pub mod wide;
