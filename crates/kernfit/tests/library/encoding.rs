//! How tables become numbers.
