//! Tests of the library through its public API, in one binary because linking is slow.

mod contract;
mod encoding;
mod intervals;
mod kernel;
mod kernel_pca;
mod knn;
mod linear;
mod saved_files;
mod shapes;
mod support;
mod svm;
