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

/// `a` times `b`, on one thread.
pub fn product(a: MatrixView<'_>, b: MatrixView<'_>) -> Matrix {
    let mut out = Matrix::zeros(a.rows(), b.cols());
    let (mut spare_a, mut spare_b) = (Matrix::default(), Matrix::default());
    faer::linalg::matmul::matmul(
        faer::MatMut::from_row_major_slice_mut(out.as_mut_slice(), a.rows(), b.cols()),
        faer::Accum::Replace,
        as_faer(a, &mut spare_a),
        as_faer(b, &mut spare_b),
        1.0,
        faer::Par::Seq,
    );
    out
}

/// The upper triangular `R` with `R'R` the positive semi-definite matrix whose upper triangle is in
/// `matrix`. Where a pivot is lost in rounding, its row is zero.
pub fn cholesky(matrix: &Matrix) -> Matrix {
    let size = matrix.rows();
    let mut factor = Matrix::zeros(size, size);
    for i in 0..size {
        let mut row = matrix.row(i)[i..].to_vec();
        for earlier in (0..i).map(|k| &factor.row(k)[i..]) {
            row.iter_mut().zip(earlier).for_each(|(entry, other)| *entry -= earlier[0] * other);
        }
        if row[0] > 1e-14 * matrix[(i, i)] {
            let scale = 1.0 / row[0].sqrt();
            factor.row_mut(i)[i..]
                .iter_mut()
                .zip(row)
                .for_each(|(out, entry)| *out = scale * entry);
        }
    }
    factor
}
