//! Tables from Python, read in place. `python/kernfit/_input.py` has put them into one of a few forms.

use crate::running::exception;
use kernfit::{Categories, Column, MatrixView, Origin, Table};
use numpy::{PyArray1, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::borrow::Cow;

/// An array of float64; or names (or `None`) with such an array or with a list of columns.
pub struct Input<'py> {
    names: Option<Vec<String>>,
    cells: Cells<'py>,
    origin: Origin,
}

enum Cells<'py> {
    Matrix(Numbers<'py>),
    Columns(Vec<Held<'py>>),
}

enum Held<'py> {
    Numbers(Numbers<'py>),
    Dates(Numbers<'py>),
    Categories(Categories),
}

/// A column or a matrix that is aligned, and whose strides are whole, forward steps.
struct Numbers<'py>(Bound<'py, PyArrayDyn<f64>>);

impl<'py> Numbers<'py> {
    fn new(array: Bound<'py, PyArrayDyn<f64>>, dense: bool) -> PyResult<Self> {
        if !(1..=2).contains(&array.ndim()) {
            return Err(PyValueError::new_err("an array must have one or two dimensions"));
        }
        let forward = array.strides().iter().all(|&stride| stride >= 0 && stride % 8 == 0);
        if forward && array.data().is_aligned() && (!dense || array.is_c_contiguous()) {
            return Ok(Self(array));
        }
        Ok(Self(array.call_method0("copy")?.cast_into()?))
    }

    fn layout(&self) -> ([usize; 2], [usize; 2]) {
        let (shape, strides) = (self.0.shape(), self.0.strides());
        let stride = |axis: usize| strides.get(axis).map_or(1, |&bytes| bytes as usize / 8);
        ([shape[0], shape.get(1).copied().unwrap_or(1)], [stride(0), stride(1)])
    }

    /// The memory from the first entry to the last.
    #[expect(unsafe_code, reason = "NumPy's strided memory is lent as one slice")]
    fn span(&self) -> &[f64] {
        let ([rows, cols], strides) = self.layout();
        if rows == 0 || cols == 0 {
            return &[];
        }
        // SAFETY: the pointer is aligned, the span lies within the array's one buffer, and our reference
        // keeps that alive. As with NumPy's own functions, the caller must not write to it meanwhile.
        unsafe {
            std::slice::from_raw_parts(
                self.0.data(),
                (rows - 1) * strides[0] + (cols - 1) * strides[1] + 1,
            )
        }
    }

    fn view(&self) -> kernfit::Result<MatrixView<'_>> {
        let ([rows, cols], strides) = self.layout();
        if rows == 0 || cols == 0 {
            return MatrixView::row_major(&[], rows, cols);
        }
        MatrixView::strided(self.span(), rows, cols, strides.into())
    }
}

impl<'py> Held<'py> {
    fn new(column: &Bound<'py, PyAny>) -> PyResult<Self> {
        let (kind, values, levels): (String, Bound<'py, PyAny>, Vec<String>) = column.extract()?;
        Ok(match &*kind {
            "category" | "text" => {
                let codes = values.cast_into::<PyArray1<i64>>()?.to_owned_array();
                let code = |&code: &i64| u32::try_from(code).unwrap_or(Categories::MISSING);
                Self::Categories(
                    Categories::new(codes.iter().map(code).collect(), levels).map_err(exception)?,
                )
            }
            "date" => Self::Dates(Numbers::new(values.cast_into()?, true)?),
            _ => Self::Numbers(Numbers::new(values.cast_into()?, true)?),
        })
    }

    fn column(&self) -> Column<'_> {
        match self {
            Self::Numbers(values) => Column::Numbers(values.span().into()),
            Self::Dates(days) => Column::Dates(days.span().into()),
            Self::Categories(labels) => Column::Categories(Cow::Borrowed(labels)),
        }
    }
}

impl<'py> FromPyObject<'_, 'py> for Input<'py> {
    type Error = PyErr;

    fn extract(data: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(array) = data.cast::<PyArrayDyn<f64>>() {
            return Ok(Self {
                names: None,
                cells: Cells::Matrix(Numbers::new(array.to_owned(), false)?),
                origin: Origin::default(),
            });
        }
        let (names, cells): (_, Bound<'py, PyAny>) = data.extract()?;
        let cells = match cells.cast::<PyArrayDyn<f64>>() {
            Ok(array) => Cells::Matrix(Numbers::new(array.clone(), false)?),
            Err(_) => Cells::Columns(
                cells.try_iter()?.map(|column| Held::new(&column?)).collect::<PyResult<_>>()?,
            ),
        };
        Ok(Self { names, cells, origin: Origin::default() })
    }
}

impl Input<'_> {
    /// The same table, which messages call `name`.
    pub fn called(self, name: &str) -> Self {
        Self { origin: Origin { file: Some(name.into()), first_row: 0 }, ..self }
    }

    pub fn table(&self) -> PyResult<Table<'_>> {
        let table = match &self.cells {
            Cells::Matrix(numbers) => numbers.view().map(Table::from),
            Cells::Columns(columns) => Table::unnamed(columns.iter().map(Held::column).collect()),
        };
        match &self.names {
            Some(names) => table.and_then(|table| table.with_names(names.clone())),
            None => table,
        }
        .map(|table| table.with_origin(self.origin.clone()))
        .map_err(exception)
    }
}
