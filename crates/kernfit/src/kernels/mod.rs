//! Layer 3: kernels and metrics, as pure mathematics.

pub mod metric;
pub mod profile;
