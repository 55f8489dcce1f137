//! Dense algebra on our matrices, and the bridge between them and faer's.

use super::panel;
use crate::base::context::Context;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::{Matrix, MatrixView};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::matmul::matmul;
use faer::{Accum, ColMut, Mat, MatMut, MatRef, Par};
use fearless_simd::{Level, dispatch};

/// [`panel::dot`], for a caller that is not itself vector code.
pub fn dot(level: Level, a: &[f64], b: &[f64]) -> f64 {
    dispatch!(level, simd => panel::dot(simd, a, b))
}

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

/// `a` times `b`, for faer's matrices.
pub fn times(a: MatRef<'_, f64>, b: MatRef<'_, f64>, threads: Par) -> Mat<f64> {
    let mut out = Mat::zeros(a.nrows(), b.ncols());
    matmul(out.as_mut(), Accum::Replace, a, b, 1.0, threads);
    out
}

/// `a` times `b`, on one thread.
pub fn product(a: MatrixView<'_>, b: MatrixView<'_>) -> Matrix {
    multiply(a, b, Par::Seq)
}

/// `a` times `b`, on the context's threads if it is large.
pub fn product_on_threads(context: &Context, a: MatrixView<'_>, b: MatrixView<'_>) -> Matrix {
    if a.rows().saturating_mul(a.cols() * b.cols()) < 1 << 24 {
        return product(a, b);
    }
    context.with_faer(|threads| multiply(a, b, threads))
}

fn multiply(a: MatrixView<'_>, b: MatrixView<'_>, threads: Par) -> Matrix {
    let mut out = Matrix::zeros(a.rows(), b.cols());
    let (mut spare_a, mut spare_b) = (Matrix::default(), Matrix::default());
    let (a, b) = (as_faer(a, &mut spare_a), as_faer(b, &mut spare_b));
    let entries = MatMut::from_row_major_slice_mut(out.as_mut_slice(), a.nrows(), b.ncols());
    matmul(entries, Accum::Replace, a, b, 1.0, threads);
    out
}

/// The eigenvalues of a symmetric matrix, rising, and its eigenvectors as rows.
pub fn symmetric_eigen(context: &Context, matrix: &Matrix) -> Result<(Vec<f64>, Matrix)> {
    let size = matrix.rows();
    let entries = MatRef::from_column_major_slice(matrix.as_slice(), size, size);
    let context = if size < 256 { &context.single_threaded() } else { context };
    let (values, vectors) = context.with_faer(|threads| eigen_of(entries, threads))?;
    Ok((values, from_faer(vectors.transpose())))
}

/// The eigenvalues, rising, and the eigenvectors as columns, of the matrix whose lower triangle is `lower`.
pub fn eigen_of(lower: MatRef<'_, f64>, threads: Par) -> Result<(Vec<f64>, Mat<f64>)> {
    let size = lower.nrows();
    let (mut values, mut vectors) = (vec![0.0; size], Mat::zeros(size, size));
    // faer's thresholds are absolute, so it is given entries near 1.
    let largest = lower.norm_max().max(f64::MIN_POSITIVE);
    let scaled = Mat::from_fn(size, size, |i, j| lower[(i, j)] / largest);
    let scratch = self_adjoint_evd_scratch::<f64>(
        size,
        ComputeEigenvectors::Yes,
        threads,
        Default::default(),
    );
    self_adjoint_evd(
        scaled.as_ref(),
        ColMut::from_slice_mut(&mut values).as_diagonal_mut(),
        Some(vectors.as_mut()),
        threads,
        MemStack::new(&mut MemBuffer::new(scratch)),
        Default::default(),
    )
    .map_err(|_| {
        Error::new(ErrorKind::Numerical, "an eigendecomposition did not converge")
            .with_help("check the columns for extreme values, or scale them")
    })?;
    values.iter_mut().for_each(|value| *value *= largest);
    Ok((values, vectors))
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

/// Replaces `values` by `(R'R)⁻¹ values`, for `R` from [`cholesky`]. A lost pivot's entry becomes zero.
pub fn solve_with_cholesky(factor: &Matrix, values: &mut [f64]) {
    let divide = |value: f64, i| if factor[(i, i)] > 0.0 { value / factor[(i, i)] } else { 0.0 };
    for i in 0..values.len() {
        let value = divide(values[i], i);
        values[i..].iter_mut().zip(&factor.row(i)[i..]).for_each(|(entry, r)| *entry -= r * value);
        values[i] = value;
    }
    for i in (0..values.len()).rev() {
        let later: f64 =
            values[i + 1..].iter().zip(&factor.row(i)[i + 1..]).map(|(a, b)| a * b).sum();
        values[i] = divide(values[i] - later, i);
    }
}
