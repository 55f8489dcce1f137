//! Layer 2: vector helpers, linear algebra, and plain statistics of columns.

pub mod distinct;
pub mod linalg;
pub mod median;
pub mod moments;
pub mod simd;
