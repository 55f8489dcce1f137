//! Dense matrices of `f64`: an owned one, and a borrowed view of any layout.

use super::error::{Error, Result};
use super::pages;
use std::ops::{Index, IndexMut, Range};

/// An owned matrix, stored row after row.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Matrix {
    data: Vec<f64>,
    rows: usize,
    cols: usize,
}

impl Matrix {
    /// Takes `data` as `rows` rows of `cols` numbers each.
    pub fn new(data: Vec<f64>, rows: usize, cols: usize) -> Result<Self> {
        MatrixView::row_major(&data, rows, cols)?;
        Ok(Self { data, rows, cols })
    }

    /// A matrix of zeros.
    pub fn zeros(rows: usize, cols: usize) -> Self {
        Self { data: pages::zeros(rows * cols), rows, cols }
    }

    /// The matrix whose entry in row `i` and column `j` is `entry(i, j)`.
    pub fn from_fn(rows: usize, cols: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Self {
        let mut data = pages::with_room(rows * cols);
        (0..rows).for_each(|i| data.extend((0..cols).map(|j| entry(i, j))));
        Self { data, rows, cols }
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline]
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// Row `i`.
    #[inline]
    pub fn row(&self, i: usize) -> &[f64] {
        &self.data[i * self.cols..][..self.cols]
    }

    /// Row `i`, to change.
    #[inline]
    pub fn row_mut(&mut self, i: usize) -> &mut [f64] {
        &mut self.data[i * self.cols..][..self.cols]
    }

    /// All entries, row after row.
    #[inline]
    pub fn as_slice(&self) -> &[f64] {
        &self.data
    }

    /// All entries, row after row, to change.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [f64] {
        &mut self.data
    }

    /// Gives up the entries, row after row.
    pub fn into_vec(self) -> Vec<f64> {
        self.data
    }

    /// A view of the whole matrix.
    #[inline]
    pub fn view(&self) -> MatrixView<'_> {
        MatrixView { data: &self.data, rows: self.rows, cols: self.cols, strides: (self.cols, 1) }
    }

    /// A matrix with no rows yet, and room to append `rows`.
    pub(crate) fn with_room(rows: usize, cols: usize) -> Self {
        Self { data: pages::with_room(rows * cols), rows: 0, cols }
    }

    /// Adds the rows of `more`, which has as many columns.
    pub(crate) fn append(&mut self, more: MatrixView<'_>) {
        let start = self.data.len();
        self.data.resize(start + more.rows * self.cols, 0.0);
        more.copy_rows_into(&mut self.data[start..]);
        self.rows += more.rows;
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    #[inline]
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.row(i)[j]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    #[inline]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.row_mut(i)[j]
    }
}

/// A borrowed matrix of any layout. Fitting and predicting read it in place.
///
/// ```
/// use kernfit::MatrixView;
///
/// let numbers = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
/// assert_eq!(MatrixView::row_major(&numbers, 2, 3)?.get(1, 0), 4.0);
/// assert_eq!(MatrixView::column_major(&numbers, 2, 3)?.get(1, 0), 2.0);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct MatrixView<'a> {
    data: &'a [f64],
    rows: usize,
    cols: usize,
    strides: (usize, usize),
}

impl<'a> MatrixView<'a> {
    /// Views `data` as `rows` rows, one after another.
    pub fn row_major(data: &'a [f64], rows: usize, cols: usize) -> Result<Self> {
        if rows.checked_mul(cols) != Some(data.len()) {
            let count = data.len();
            return Err(Error::data(format!(
                "{count} numbers do not make a {rows} × {cols} matrix"
            )));
        }
        Ok(Self { data, rows, cols, strides: (cols, 1) })
    }

    /// Views `data` as `cols` columns, one after another.
    pub fn column_major(data: &'a [f64], rows: usize, cols: usize) -> Result<Self> {
        Ok(Self { strides: (1, rows), ..Self::row_major(data, rows, cols)? })
    }

    /// Views `data` with entry `(i, j)` at `i * strides.0 + j * strides.1`.
    pub fn strided(
        data: &'a [f64],
        rows: usize,
        cols: usize,
        strides: (usize, usize),
    ) -> Result<Self> {
        let last =
            || (rows - 1).checked_mul(strides.0)?.checked_add((cols - 1).checked_mul(strides.1)?);
        if rows > 0 && cols > 0 && last().is_none_or(|last| last >= data.len()) {
            return Err(Error::data(format!(
                "a {rows} × {cols} matrix with strides {strides:?} does not fit in {} numbers",
                data.len()
            )));
        }
        Ok(Self { data, rows, cols, strides })
    }

    /// Views `data` as a single column.
    #[inline]
    pub fn from_column(data: &'a [f64]) -> Self {
        Self { data, rows: data.len(), cols: 1, strides: (1, 1) }
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline]
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The entry in row `i` and column `j`.
    #[inline]
    pub fn get(&self, i: usize, j: usize) -> f64 {
        debug_assert!(i < self.rows && j < self.cols);
        self.data[i * self.strides.0 + j * self.strides.1]
    }

    /// A copy, stored row after row.
    pub fn to_matrix(&self) -> Matrix {
        let mut copy = Matrix::zeros(self.rows, self.cols);
        self.copy_rows_into(copy.as_mut_slice());
        copy
    }

    /// The same numbers with rows and columns exchanged.
    #[inline]
    pub fn transposed(self) -> Self {
        Self { rows: self.cols, cols: self.rows, strides: (self.strides.1, self.strides.0), ..self }
    }

    /// Some consecutive rows.
    #[inline]
    pub(crate) fn row_range(self, rows: Range<usize>) -> Self {
        assert!(rows.end <= self.rows);
        let start = (rows.start * self.strides.0).min(self.data.len());
        Self { data: &self.data[start..], rows: rows.len(), ..self }
    }

    /// Column `j`, as a matrix of one column.
    #[inline]
    pub(crate) fn column(self, j: usize) -> Self {
        self.transposed().row_range(j..j + 1).transposed()
    }

    /// The entries row after row, if that is how they lie.
    #[inline]
    pub(crate) fn as_row_major(&self) -> Option<&'a [f64]> {
        let dense = (self.cols <= 1 || self.strides.1 == 1)
            && (self.rows <= 1 || self.strides.0 == self.cols);
        dense.then(|| &self.data[..self.rows * self.cols])
    }

    /// Row `i`, if its entries lie side by side.
    #[inline]
    pub(crate) fn row_slice(&self, i: usize) -> Option<&'a [f64]> {
        (self.strides.1 == 1 || self.cols == 1)
            .then(|| &self.data[i * self.strides.0..][..self.cols])
    }

    /// Column `j`, if its entries lie side by side.
    #[inline]
    pub(crate) fn column_slice(&self, j: usize) -> Option<&'a [f64]> {
        self.transposed().row_slice(j)
    }

    /// The view as faer's, if its rows or its columns lie side by side without overlap.
    pub(crate) fn as_faer(&self) -> Option<faer::MatRef<'a, f64>> {
        let Self { data, rows, cols, strides } = *self;
        match (self.as_row_major(), strides) {
            (Some(all), _) if cols == 1 => {
                Some(faer::MatRef::from_column_major_slice(all, rows, 1))
            }
            (Some(all), _) => Some(faer::MatRef::from_row_major_slice(all, rows, cols)),
            (None, (1, stride)) if stride >= rows => {
                Some(faer::MatRef::from_column_major_slice_with_stride(data, rows, cols, stride))
            }
            (None, (stride, 1)) if stride >= cols => {
                Some(faer::MatRef::from_row_major_slice_with_stride(data, rows, cols, stride))
            }
            _ => None,
        }
    }

    /// Writes row `i` into `out`.
    #[inline]
    pub(crate) fn copy_row_into(&self, i: usize, out: &mut [f64]) {
        match self.row_slice(i) {
            // A call to copy memory costs more than a few entries do.
            Some(row) if self.cols > 4 => out.copy_from_slice(row),
            _ => out.iter_mut().enumerate().for_each(|(j, out)| *out = self.get(i, j)),
        }
    }

    /// Writes the entries into `out`, row after row.
    pub(crate) fn copy_rows_into(&self, out: &mut [f64]) {
        match self.as_row_major() {
            Some(all) => out.copy_from_slice(all),
            None if self.cols == 0 => {}
            None => out
                .chunks_exact_mut(self.cols)
                .enumerate()
                .for_each(|(i, out)| self.copy_row_into(i, out)),
        }
    }

    /// A copy of the listed rows.
    pub(crate) fn select_rows(&self, rows: &[usize]) -> Matrix {
        let mut copy = Matrix::zeros(rows.len(), self.cols);
        copy.data
            .chunks_exact_mut(self.cols.max(1))
            .zip(rows)
            .for_each(|(out, &row)| self.copy_row_into(row, out));
        copy
    }
}
