//! Layer 3: kernels and metrics, as pure mathematics.

pub mod family;
pub mod metric;
pub mod profile;
