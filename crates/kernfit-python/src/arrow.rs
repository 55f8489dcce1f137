//! Tables to and from the Arrow C stream interface, which Polars, PyArrow, DuckDB and others speak.

use crate::input::Input;
use crate::tables::{Columns, Parts, parts};
use crate::text::date_label;
use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, DictionaryArray, Float64Array, RecordBatch, RecordBatchIterator,
    RecordBatchReader, StringArray, TimestampMicrosecondArray,
};
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};
use kernfit::{Categories, Column};
use numpy::PyArray1;
use numpy::ndarray::ArrayView1;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use std::ffi::CStr;
use std::sync::Arc;

const STREAM: &CStr = c"arrow_array_stream";

fn exception(error: ArrowError) -> PyErr {
    PyValueError::new_err(format!("cannot exchange the table through Arrow: {error}"))
}

/// The columns in `stream`: only those in `wanted`, if it has them all.
#[pyfunction]
pub fn from_arrow<'py>(
    stream: &Bound<'py, PyCapsule>,
    wanted: Option<Vec<String>>,
) -> PyResult<Columns<'py>> {
    let pointer = stream.pointer_checked(Some(STREAM))?.cast::<FFI_ArrowArrayStream>();
    // SAFETY: a capsule of this name holds a stream, which its consumer moves out and marks as released.
    #[expect(unsafe_code, reason = "the C stream interface")]
    let reader =
        unsafe { RecordBatchStreamReader::from_raw(pointer.as_ptr()) }.map_err(exception)?;
    let schema = reader.schema();
    let batches = reader.collect::<Result<Vec<_>, _>>().map_err(exception)?;
    let found = |wanted: Vec<String>| {
        wanted.iter().map(|name| Some(schema.fields().find(name)?.0)).collect()
    };
    let positions: Vec<usize> =
        wanted.and_then(found).unwrap_or_else(|| (0..schema.fields().len()).collect());
    let column = |j: usize| {
        let chunks: Vec<&dyn Array> =
            batches.iter().map(|batch| batch.column(j).as_ref()).collect();
        Ok((schema.field(j).name().clone(), convert(stream.py(), schema.field(j), &chunks)?))
    };
    positions.into_iter().map(column).collect()
}

fn convert<'py>(py: Python<'py>, field: &Field, chunks: &[&dyn Array]) -> PyResult<Parts<'py>> {
    let kind = field.data_type();
    if let [chunk] = chunks
        && let Some(values) =
            chunk.as_primitive_opt::<Float64Type>().filter(|values| values.null_count() == 0)
    {
        return Ok(("number", lend(py, values.clone())?, Vec::new()));
    }
    let unsupported = || {
        PyTypeError::new_err(format!(
            "column {:?} holds {kind}, not numbers, dates or text: leave it out",
            field.name()
        ))
    };
    let column = if kind.is_string() || matches!(kind, DataType::Dictionary(..)) {
        categories(chunks).ok_or_else(unsupported)?.into()
    } else {
        let mut values = Vec::with_capacity(chunks.iter().map(|chunk| chunk.len()).sum());
        chunks
            .iter()
            .try_for_each(|chunk| push_numbers(*chunk, &mut values))
            .ok_or_else(unsupported)?;
        if is_date(kind) { Column::Dates(values.into()) } else { values.into() }
    };
    let (held, values, levels) = parts(py, column);
    Ok((if kind.is_string() { "text" } else { held }, values, levels))
}

fn is_date(kind: &DataType) -> bool {
    matches!(kind, DataType::Date32 | DataType::Date64 | DataType::Timestamp(..))
}

/// A NumPy array over Arrow's own memory.
#[expect(unsafe_code, reason = "lends memory without a copy")]
fn lend(py: Python<'_>, values: Float64Array) -> PyResult<Bound<'_, PyAny>> {
    let owner = PyCapsule::new_with_value(py, values.clone(), c"kernfit.column")?;
    // SAFETY: `owner` shares the immutable buffer, and lives as long as the new array.
    Ok(unsafe {
        PyArray1::borrow_from_array(&ArrayView1::from(&values.values()[..]), owner.into_any())
    }
    .into_any())
}

/// Appends `array` as numbers, times as days; `None` if its type has no such reading.
fn push_numbers(array: &dyn Array, out: &mut Vec<f64>) -> Option<()> {
    macro_rules! push {
        ($type:ty, $unit:expr) => {{
            let (cells, unit) = (array.as_primitive::<$type>().iter(), $unit);
            out.extend(cells.map(|cell| cell.map_or(f64::NAN, |value| value as f64 / unit)))
        }};
    }
    use {DataType::*, TimeUnit::*};
    match *array.data_type() {
        Null => out.resize(out.len() + array.len(), f64::NAN),
        Boolean => {
            out.extend(array.as_boolean().iter().map(|cell| cell.map_or(f64::NAN, f64::from)))
        }
        Float16 => out.extend(
            array.as_primitive::<Float16Type>().iter().map(|cell| cell.map_or(f64::NAN, f64::from)),
        ),
        Float32 => push!(Float32Type, 1.0),
        Float64 => push!(Float64Type, 1.0),
        Int8 => push!(Int8Type, 1.0),
        Int16 => push!(Int16Type, 1.0),
        Int32 => push!(Int32Type, 1.0),
        Int64 => push!(Int64Type, 1.0),
        UInt8 => push!(UInt8Type, 1.0),
        UInt16 => push!(UInt16Type, 1.0),
        UInt32 => push!(UInt32Type, 1.0),
        UInt64 => push!(UInt64Type, 1.0),
        Decimal32(_, scale) => push!(Decimal32Type, 10f64.powi(scale.into())),
        Decimal64(_, scale) => push!(Decimal64Type, 10f64.powi(scale.into())),
        Decimal128(_, scale) => push!(Decimal128Type, 10f64.powi(scale.into())),
        Date32 => push!(Date32Type, 1.0),
        Date64 => push!(Date64Type, 86_400e3),
        Timestamp(Second, _) => push!(TimestampSecondType, 86_400.0),
        Timestamp(Millisecond, _) => push!(TimestampMillisecondType, 86_400e3),
        Timestamp(Microsecond, _) => push!(TimestampMicrosecondType, 86_400e6),
        Timestamp(Nanosecond, _) => push!(TimestampNanosecondType, 86_400e9),
        Duration(Second) => push!(DurationSecondType, 86_400.0),
        Duration(Millisecond) => push!(DurationMillisecondType, 86_400e3),
        Duration(Microsecond) => push!(DurationMicrosecondType, 86_400e6),
        Duration(Nanosecond) => push!(DurationNanosecondType, 86_400e9),
        _ => return None,
    }
    Some(())
}

/// Each chunk brings its own levels, which may repeat another's.
fn categories(chunks: &[&dyn Array]) -> Option<Categories> {
    let (mut codes, mut levels) = (Vec::new(), Vec::new());
    for &chunk in chunks.iter().filter(|chunk| !chunk.is_empty()) {
        let dictionary = chunk.as_any_dictionary_opt();
        let labels = labels(dictionary.map_or(chunk, |dictionary| dictionary.values().as_ref()))?;
        let keys = dictionary
            .filter(|_| !labels.levels().is_empty())
            .map(|dictionary| dictionary.normalized_keys());
        codes.extend((0..chunk.len()).map(|row| {
            let code = labels.codes().get(keys.as_ref().map_or(row, |keys| keys[row]));
            code.filter(|_| chunk.is_valid(row))
                .map_or(Categories::MISSING, |code| code.saturating_add(levels.len() as u32))
        }));
        levels.extend_from_slice(labels.levels());
    }
    Categories::new(codes, levels).ok()
}

fn labels(array: &dyn Array) -> Option<Categories> {
    Some(match array.data_type() {
        DataType::Utf8 => Categories::from_labels(array.as_string::<i32>()),
        DataType::LargeUtf8 => Categories::from_labels(array.as_string::<i64>()),
        DataType::Utf8View => Categories::from_labels(array.as_string_view()),
        _ => {
            let mut values = Vec::new();
            push_numbers(array, &mut values)?;
            let are_dates = is_date(array.data_type());
            let spell = |value| if are_dates { date_label(value) } else { f64::to_string(&value) };
            Categories::from_labels(
                values.iter().map(|&value| (!value.is_nan()).then(|| spell(value))),
            )
        }
    })
}

/// A capsule with a stream of one batch, a copy of `table`.
#[pyfunction]
pub fn to_arrow<'py>(py: Python<'py>, table: Input<'py>) -> PyResult<Bound<'py, PyCapsule>> {
    let table = table.table()?;
    let fields = (0..table.cols()).map(|j| Ok((table.name(j), array(&table.column(j))?, true)));
    let batch = fields
        .collect::<Result<Vec<_>, _>>()
        .and_then(RecordBatch::try_from_iter_with_nullable)
        .map_err(exception)?;
    let schema = batch.schema();
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new([Ok(batch)], schema)));
    PyCapsule::new_with_value(py, stream, STREAM)
}

fn array(column: &Column<'_>) -> Result<ArrayRef, ArrowError> {
    let present = |&value: &f64| (!value.is_nan()).then_some(value);
    Ok(match column {
        Column::Numbers(values) => Arc::new(Float64Array::from_iter(values.iter().map(present))),
        Column::Dates(days) => {
            let times = days.iter().map(|days| Some((present(days)? * 86_400e6).round() as i64));
            Arc::new(TimestampMicrosecondArray::from_iter(times))
        }
        Column::Categories(labels) => {
            // Spelled afresh, since a dictionary's values may not repeat for pandas.
            let distinct = Categories::from_labels((0..column.rows()).map(|row| labels.label(row)));
            let keys = distinct.codes().iter().map(|&code| i32::try_from(code).ok()).collect();
            let values = Arc::new(StringArray::from_iter_values(distinct.levels()));
            Arc::new(DictionaryArray::<Int32Type>::try_new(keys, values)?)
        }
    })
}
