//! A kernel of degree 1 as explicit features, through which a product with its matrix costs O(n·d).

use crate::base::matrix::{Matrix, MatrixView};
use crate::kernels::family::{Form, KernelFunction, Power};

/// Rows whose dot products are the values of `kernel` less its constant, if it is of degree 1.
pub fn linear_features(kernel: &KernelFunction, points: MatrixView<'_>) -> Option<Matrix> {
    let Form::Product(Power { gamma, degree: 1, .. }) = kernel.form else { return None };
    let feature = |i, j| gamma.sqrt() * kernel.scaled(j, points.get(i, j));
    Some(Matrix::from_fn(points.rows(), points.cols(), feature))
}
