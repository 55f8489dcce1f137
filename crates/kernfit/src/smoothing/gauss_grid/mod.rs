//! Gaussian sums in linear time, in up to three columns.
//!
//! A Gaussian is the convolution of two narrower ones: exp(-(x - q)²/2) ∝ ∫ exp(-(u - x)²) exp(-(u - q)²) du.
//! On a grid of spacing δ the trapezoid rule gives that integral to a *relative* 2 exp(-π²/2δ²) for every
//! pair. So each row is spread once onto the grid points around it, and each query gathers from those
//! around itself. Gathering with the Hermite polynomial Heₐ(2(u - q)) as a factor gives the sum of
//! (x - q)ᵃ too, so one grid serves every degree.
//!
//! Cutting the windows off leaves a tiny *absolute* error. Each query's sums come with their error, and
//! one far out in a tail, where that matters, is left for another method. In one column, [`line`]
//! lets a few points stand in for crowds of rows and of queries.

pub mod gather;
pub mod line;
pub mod plan;
pub mod spread;
