//! Layer 5: the solvers, one file or folder each. They see numbers, never tables or settings.

pub mod descent;
pub mod eigen;
pub mod kernel_system;
pub mod least_squares;
pub mod linear_features;
pub mod minimize;
pub mod quantile;
pub mod svm;
