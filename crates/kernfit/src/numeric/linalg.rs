//! The bridge between our matrices and faer's.

use crate::base::matrix::{Matrix, MatrixView};
use faer::MatRef;

/// Lends `view` to faer, or, if its entries are scattered, a copy of it made in `spare`.
pub fn as_faer<'a>(view: MatrixView<'a>, spare: &'a mut Matrix) -> MatRef<'a, f64> {
    view.as_faer().unwrap_or_else(|| {
        *spare = view.to_matrix();
        MatRef::from_row_major_slice(spare.as_slice(), view.rows(), view.cols())
    })
}

pub fn from_faer(matrix: MatRef<'_, f64>) -> Matrix {
    Matrix::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)])
}
