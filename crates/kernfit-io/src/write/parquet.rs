//! Tables as Parquet: numbers as doubles, dates as timestamps, labels as strings, missing as null.

use kernfit::{Column, ColumnKind, Table};
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use std::io::Write;
use std::sync::Arc;

pub type Writer<'a> = SerializedFileWriter<&'a mut (dyn Write + Send)>;

/// A writer for tables with the columns of `table`.
pub fn start<'a>(out: &'a mut (dyn Write + Send), table: &Table) -> Result<Writer<'a>> {
    let (mut fields, mut properties) =
        (Vec::new(), WriterProperties::builder().set_compression(Compression::SNAPPY));
    for j in 0..table.cols() {
        let (name, kind) = (table.name(j), table.column(j).kind());
        let (physical, logical) = match kind {
            ColumnKind::Number => (Physical::DOUBLE, None),
            ColumnKind::Date => {
                (Physical::INT64, Some(LogicalType::timestamp(false, TimeUnit::MICROS)))
            }
            ColumnKind::Category => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let field = Type::primitive_type_builder(&name, physical).with_logical_type(logical);
        fields.push(Arc::new(field.with_repetition(Repetition::OPTIONAL).build()?));
        properties = properties
            .set_column_dictionary_enabled(name.as_ref().into(), kind == ColumnKind::Category);
    }
    let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
    SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties.build()))
}

/// Writes `table` as one row group.
pub fn write(writer: &mut Writer, table: &Table) -> Result<()> {
    let mut group = writer.next_row_group()?;
    let mut columns = (0..table.cols()).map(|j| table.column(j));
    while let Some((mut out, column)) = group.next_column()?.zip(columns.next()) {
        let present = |&value: &f64| (!value.is_nan()).then_some(value);
        match column {
            Column::Numbers(values) => {
                write_values::<DoubleType>(&mut out, values.iter().map(present))?
            }
            Column::Dates(days) => {
                let microseconds =
                    |days| present(days).map(|days| (days * 86_400e6).round() as i64);
                write_values::<Int64Type>(&mut out, days.iter().map(microseconds))?;
            }
            Column::Categories(labels) => {
                let levels: Vec<ByteArray> =
                    labels.levels().iter().map(|level| level.as_str().into()).collect();
                let label = |&code: &u32| levels.get(code as usize).cloned();
                write_values::<ByteArrayType>(&mut out, labels.codes().iter().map(label))?;
            }
        }
        out.close()?;
    }
    group.close().map(drop)
}

fn write_values<D: DataType>(
    out: &mut SerializedColumnWriter,
    rows: impl Iterator<Item = Option<D::T>>,
) -> Result<()> {
    let mut levels = Vec::new();
    let values: Vec<D::T> =
        rows.inspect(|value| levels.push(i16::from(value.is_some()))).flatten().collect();
    out.typed::<D>().write_batch(&values, Some(&levels), None).map(drop)
}
