//! Layer 2: vector helpers, linear algebra, and plain statistics of columns.

pub mod bulk;
pub mod distinct;
pub mod distributions;
pub mod double;
pub mod exp;
pub mod lanes;
pub mod linalg;
pub mod median;
pub mod moments;
pub mod panel;
pub mod polynomial;
pub mod prefetch;
pub mod products;
pub mod selection;
pub mod simd;
