//! Tests of the library through its public API, in one binary because linking is slow.

mod auto;
mod comparing;
mod contract;
mod encoding;
mod explaining;
mod findings;
mod intervals;
mod kernel;
mod kernel_pca;
mod knn;
mod linear;
mod machines;
mod partitions;
mod saved_files;
mod shapes;
mod support;
mod svm;
