//! Whether a matrix is symmetric and positive semi-definite, as a kernel's must be.

use super::{KernelFormula, numbers};
use crate::base::context::Context;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::Matrix;
use crate::base::table::Table;
use crate::base::text::{counted, grouped};
use crate::kernels::family::Kernel;
use faer::{Mat, Side};
use serde::Serialize;

/// The most rows in a check, whose eigenvalues take cubic time and cannot be interrupted.
const MOST_CHECKED_ROWS: usize = 4000;

/// Whether a matrix could be a kernel's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct KernelCheck {
    /// Whether it is both symmetric and positive semi-definite.
    pub valid: bool,
    /// Whether it equals its transpose, but for rounding.
    pub symmetric: bool,
    /// Whether no eigenvalue of its symmetric part is negative, but for rounding.
    pub positive_semidefinite: bool,
    /// The smallest eigenvalue of its symmetric part.
    pub smallest_eigenvalue: f64,
    /// The largest.
    pub largest_eigenvalue: f64,
}

impl KernelFormula {
    /// Checks the kernel's matrix on the rows `x`; or, if the kernel is precomputed, `x` itself.
    pub fn check<'a>(&self, x: impl Into<Table<'a>>, context: &Context) -> Result<KernelCheck> {
        let table = x.into();
        let size = table.rows();
        if size == 0 {
            return Err(Error::data("the data has no rows"));
        } else if size > MOST_CHECKED_ROWS {
            let (size, limit) = (grouped(size), grouped(MOST_CHECKED_ROWS));
            let message = format!("a check takes at most {limit} rows, but got {size}");
            return Err(Error::new(ErrorKind::Limit, message).with_help("check a sample of them"));
        }
        context.check_memory(32.0 * (size * size) as f64, "checking the kernel")?;
        if self.kernel != Kernel::Precomputed {
            return KernelCheck::of(&self.gram(&table, &table, context)?);
        }
        self.check_parameters()?;
        if table.cols() != size {
            let (rows, columns) = (counted(size, "row"), counted(table.cols(), "column"));
            return Err(Error::data(format!(
                "a kernel matrix is square, but this has {rows} and {columns}"
            ))
            .with_help("to check a built-in kernel on these rows, name it with `kernel`"));
        }
        KernelCheck::of(&numbers(&table)?)
    }
}

impl KernelCheck {
    fn of(matrix: &Matrix) -> Result<Self> {
        let size = matrix.rows();
        let largest = matrix
            .as_slice()
            .iter()
            .fold(f64::MIN_POSITIVE, |largest, entry| entry.abs().max(largest));
        let entry = |i, j| matrix[(i, j)] / largest;
        let symmetric =
            (0..size).all(|i| (0..i).all(|j| (entry(i, j) - entry(j, i)).abs() <= 1e-11));
        let eigenvalues = Mat::from_fn(size, size, |i, j| (entry(i, j) + entry(j, i)) / 2.0)
            .self_adjoint_eigenvalues(Side::Lower)
            .map_err(|_| Error::new(ErrorKind::Numerical, "the eigenvalues did not converge"))?;
        // An error of 1e-13 in each entry moves an eigenvalue by no more than this.
        let positive_semidefinite = eigenvalues[0] >= -1e-13 * size as f64;
        Ok(Self {
            valid: symmetric && positive_semidefinite,
            symmetric,
            positive_semidefinite,
            smallest_eigenvalue: eigenvalues[0] * largest,
            largest_eigenvalue: eigenvalues[size - 1] * largest,
        })
    }
}
