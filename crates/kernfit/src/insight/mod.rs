//! Layer 8: what an expert would point out in a table before trusting a model of it. It is all found
//! from the values, never from the columns' names, and on a sample of bounded size.

pub mod findings;
mod identifiers;
mod leaks;
mod repeats;
mod variable;
