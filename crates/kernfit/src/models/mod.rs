//! Layer 7: the models, one file or folder each. None imports another.

pub mod constant;
pub mod descent;
pub mod gp;
pub mod kernel;
pub mod kernel_pca;
pub mod kernel_ridge;
pub mod knn;
pub mod linear;
pub mod polynomial;
pub mod quantile;
pub mod ridge;
pub mod svm;
