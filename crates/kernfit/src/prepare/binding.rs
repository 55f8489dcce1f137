//! An [`Encoder`] applied to one table: columns found, labels looked up, blocks of rows encoded.

use super::levels::as_categories;
use super::options::Missing;
use super::schema::{Encoder, Field, Form};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::MatrixView;
use crate::base::notes::{NoteKind, Tally};
use crate::base::table::{Categories, Cells, ColumnKind, Table};
use crate::base::text::{counted, label_value, quoted_list, spells_missing, suggest};
use std::borrow::Cow;
use std::ops::Range;

/// The largest size of a number that is accepted. Squares and their sums then stay finite.
pub const LARGEST_VALUE: f64 = 1e100;

/// Stands for a label that has no level or number. It is not NaN, which stands for a missing one.
const UNKNOWN: f64 = f64::NEG_INFINITY;

/// Rows of a table.
#[derive(Debug, Clone)]
pub enum Selection<'a> {
    Range(Range<usize>),
    Listed(&'a [usize]),
}

impl Selection<'_> {
    pub fn count(&self) -> usize {
        match self {
            Self::Range(range) => range.len(),
            Self::Listed(rows) => rows.len(),
        }
    }

    /// The table's row for the `i`-th of the selection.
    #[inline]
    pub fn row(&self, i: usize) -> usize {
        match self {
            Self::Range(range) => range.start + i,
            Self::Listed(rows) => rows[i],
        }
    }
}

/// A source column as one number a row: its value, or the index of its level.
enum Reader<'a> {
    Values(MatrixView<'a>),
    Labels { categories: Cow<'a, Categories>, values: Vec<f64> },
}

impl<'a> Reader<'a> {
    fn new(field: &Field, cells: Cells<'a>, table: &Table<'_>) -> Result<Self> {
        let labels = |value_of: &dyn Fn(&str) -> Option<f64>| {
            let categories = as_categories(cells);
            let value = |label: &String| {
                if label.trim().is_empty() { f64::NAN } else { value_of(label).unwrap_or(UNKNOWN) }
            };
            Self::Labels { values: categories.levels().iter().map(value).collect(), categories }
        };
        Ok(match (field.levels(), field.kind(), cells) {
            // One file's reader may take "NA" for a missing cell where another's keeps it as a level.
            (Some(levels), ..) => labels(&|label| {
                levels
                    .find(label)
                    .map(|level| level as f64)
                    .or((levels.count() > 0 && spells_missing(label)).then_some(f64::NAN))
            }),
            (None, ColumnKind::Date, Cells::Categories(_)) => labels(&|_| None),
            (None, _, Cells::Categories(_)) => labels(&label_value),
            (None, kind, Cells::Numbers(values) | Cells::Dates(values)) => {
                let has_values = || (0..table.rows()).any(|row| !cells.is_missing(row));
                if kind != cells.kind() && table.names().is_some() && has_values() {
                    let (name, place) = (&field.name, table.origin().describe());
                    let (wanted, found) = (plural(kind), plural(cells.kind()));
                    return Err(Error::data(format!(
                        "column {name:?} should hold {wanted}, but {place} has {found}")).with_help(format!("convert the column to {wanted}, or read the file as the training file was read")));
                }
                Self::Values(values)
            }
        })
    }

    #[inline]
    fn get(&self, row: usize) -> f64 {
        match self {
            Self::Values(values) => values.get(row, 0),
            Self::Labels { categories, values } => {
                values.get(categories.codes()[row] as usize).copied().unwrap_or(f64::NAN)
            }
        }
    }

    fn read(&self, rows: &Selection<'_>, out: &mut [f64]) {
        match (self, rows) {
            (Self::Values(values), Selection::Range(range)) => {
                values.row_range(range.clone()).copy_rows_into(out)
            }
            _ => out.iter_mut().enumerate().for_each(|(i, out)| *out = self.get(rows.row(i))),
        }
    }

    fn label(&self, row: usize) -> Option<&str> {
        match self {
            Self::Values(_) => None,
            Self::Labels { categories, .. } => categories.label(row),
        }
    }
}

fn plural(kind: ColumnKind) -> &'static str {
    if kind == ColumnKind::Date { "dates" } else { "numbers" }
}

pub struct Binding<'a> {
    encoder: &'a Encoder,
    table: &'a Table<'a>,
    readers: Vec<Reader<'a>>,
    /// The table as a matrix, where complete rows need no encoding.
    in_place: Option<MatrixView<'a>>,
}

impl<'a> Binding<'a> {
    pub fn new(encoder: &'a Encoder, table: &'a Table<'a>) -> Result<Self> {
        let positions = locate(encoder, table)?;
        let bound = encoder.fields.iter().zip(&positions);
        let readers = bound
            .map(|(field, &j)| Reader::new(field, table.cells(j), table))
            .collect::<Result<_>>()?;
        let in_order = encoder.is_identity() && positions.iter().copied().eq(0..table.cols());
        Ok(Self { encoder, table, readers, in_place: table.as_matrix().filter(|_| in_order) })
    }

    pub fn in_place(&self) -> Option<MatrixView<'a>> {
        self.in_place
    }

    pub fn describe_row(&self, row: usize) -> String {
        self.table.origin().describe_row(row)
    }

    /// The value of field `field` in `row`, or its level's index; NaN if it is missing.
    pub fn value(&self, field: usize, row: usize) -> f64 {
        self.readers[field].get(row)
    }

    /// Fails if one of `rows` has a cell in field `field` that is neither usable nor missing.
    pub fn check_cells(&self, field: usize, rows: &[usize]) -> Result<()> {
        let (reader, field) = (&self.readers[field], &self.encoder.fields[field]);
        let bad = rows
            .iter()
            .map(|&row| (row, reader.get(row)))
            .find(|(_, value)| value.abs() > LARGEST_VALUE);
        bad.map_or(Ok(()), |(row, value)| {
            Err(bad_cell(field, self.table, row, value, reader.label(row)))
        })
    }

    /// Whether every cell of these rows is present and usable.
    pub fn is_complete(&self, rows: Range<usize>) -> bool {
        self.readers.iter().all(|reader| match reader {
            Reader::Values(values) if values.as_row_major().is_some() => {
                all_within_limit(values.row_range(rows.clone()))
            }
            _ => rows.clone().all(|row| reader.get(row).abs() <= LARGEST_VALUE),
        })
    }

    /// Removes from `rows` those with a missing number, and with `labels` those with a missing label.
    pub fn retain_complete(&self, rows: &mut Vec<usize>, labels: bool) {
        for (field, reader) in self.encoder.fields.iter().zip(&self.readers) {
            if labels || !matches!(field.form, Form::Indicators { .. }) {
                rows.retain(|&row| !reader.get(row).is_nan());
            }
        }
    }

    /// The rows encoded: in place if they can be, else in `scratch`, column after column.
    pub fn encode<'s>(
        &self,
        rows: &Selection<'_>,
        scratch: &'s mut Vec<f64>,
        tally: &mut Tally,
    ) -> Result<MatrixView<'s>>
    where
        'a: 's,
    {
        if let (Some(matrix), Selection::Range(range)) = (self.in_place, rows) {
            let block = matrix.row_range(range.clone());
            if all_within_limit(block) {
                return Ok(block);
            }
        }
        let (count, width) = (rows.count(), self.encoder.width());
        scratch.resize(count * width, 0.0);
        let mut first = 0;
        for (field, reader) in self.encoder.fields.iter().zip(&self.readers).filter(|_| count > 0) {
            let columns = first..first + field.width();
            let means = self.encoder.means.get(columns.clone()).unwrap_or_default();
            let out = &mut scratch[columns.start * count..columns.end * count];
            FieldBlock { binding: self, field, reader, rows, means }.encode(out, tally)?;
            first = columns.end;
        }
        MatrixView::column_major(scratch, count, width)
    }
}

/// Whether no entry is missing, infinite or too large.
fn all_within_limit(block: MatrixView<'_>) -> bool {
    match block.as_row_major() {
        Some(values) => within_limit(values),
        None if block.row_slice(0).is_some() => {
            (0..block.rows()).all(|i| block.row_slice(i).is_some_and(within_limit))
        }
        None => (0..block.cols()).all(|j| block.column_slice(j).is_some_and(within_limit)),
    }
}

fn within_limit(values: &[f64]) -> bool {
    // No early exit, so that the loop becomes vector code.
    fearless_simd::dispatch!(fearless_simd::Level::new(), _ => {
        let mut sound = true;
        for value in values {
            sound &= value.abs() <= LARGEST_VALUE;
        }
        sound
    })
}

/// The position in `table` of each of the encoder's fields.
fn locate(encoder: &Encoder, table: &Table<'_>) -> Result<Vec<usize>> {
    let fields = &encoder.fields;
    let as_in_training = || fields.iter().map(|field| field.position).collect();
    if let Some(names) = table.names() {
        if fields.iter().all(|field| names.get(field.position) == Some(&field.name)) {
            return Ok(as_in_training());
        }
        let by_name = table.positions(fields.iter().map(|field| &field.name));
        if encoder.named || by_name.is_ok() {
            return by_name;
        }
    }
    if table.cols() == encoder.source_width {
        Ok(as_in_training())
    } else if table.cols() == fields.len() {
        Ok((0..fields.len()).collect())
    } else {
        let (found, wanted) = (counted(table.cols(), "column"), encoder.source_width);
        Err(Error::data(format!(
            "{} has {found}, but the model was fitted on {wanted}",
            table.origin().describe()
        ))
        .with_help(format!(
            "give the columns {}",
            quoted_list(fields.iter().map(|field| &field.name))
        )))
    }
}

/// One field of one block of rows.
struct FieldBlock<'b> {
    binding: &'b Binding<'b>,
    field: &'b Field,
    reader: &'b Reader<'b>,
    rows: &'b Selection<'b>,
    /// The training means of the field's columns, or nothing if they are not known.
    means: &'b [f64],
}

impl FieldBlock<'_> {
    fn encode(&self, out: &mut [f64], tally: &mut Tally) -> Result<()> {
        match &self.field.form {
            Form::Indicators { levels, marked, drop_first } => {
                let spelled = || levels.labels().iter().position(|label| spells_missing(label));
                self.encode_indicators(
                    marked.then_some(levels.count()).or_else(spelled),
                    *drop_first,
                    out,
                    tally,
                );
                Ok(())
            }
            _ => self.encode_quantity(out, tally),
        }
    }

    fn encode_quantity(&self, out: &mut [f64], tally: &mut Tally) -> Result<()> {
        let (values, marks) = out.split_at_mut(self.rows.count());
        self.reader.read(self.rows, values);
        marks.fill(0.0);
        if within_limit(values) {
            return Ok(());
        }
        let mut imputed = 0;
        for (i, value) in values.iter_mut().enumerate() {
            if value.abs() <= LARGEST_VALUE {
                continue;
            }
            let (row, mean) = (self.rows.row(i), self.means.first().copied());
            *value = match mean {
                Some(mean) if value.is_nan() && self.binding.encoder.missing != Missing::Error => {
                    marks.get_mut(i).into_iter().for_each(|mark| *mark = 1.0);
                    imputed += 1;
                    mean
                }
                Some(mean) if *value == UNKNOWN && self.field.levels().is_some() => {
                    self.note_unseen(tally);
                    mean
                }
                _ => {
                    return Err(bad_cell(
                        self.field,
                        self.binding.table,
                        row,
                        *value,
                        self.reader.label(row),
                    ));
                }
            };
        }
        tally.add(NoteKind::Imputed, imputed, || {
            format!("had no {:?}; its mean was used", self.field.name)
        });
        Ok(())
    }

    fn encode_indicators(
        &self,
        missing_level: Option<usize>,
        drop_first: bool,
        out: &mut [f64],
        tally: &mut Tally,
    ) {
        out.fill(0.0);
        let count = self.rows.count();
        for i in 0..count {
            let value = self.reader.get(self.rows.row(i));
            let level = if value.is_nan() {
                missing_level
            } else {
                (value != UNKNOWN).then_some(value as usize)
            };
            match level {
                Some(0) if drop_first => {}
                Some(level) => out[(level - usize::from(drop_first)) * count + i] = 1.0,
                None => {
                    self.note_unseen(tally);
                    if drop_first {
                        self.means
                            .iter()
                            .enumerate()
                            .for_each(|(j, mean)| out[j * count + i] = *mean);
                    }
                }
            }
        }
    }

    fn note_unseen(&self, tally: &mut Tally) {
        let name = &self.field.name;
        tally.add(NoteKind::Unseen, 1, || {
            format!("had a {name:?} not seen in training, and got its average effect")
        });
    }
}

/// The error for a cell that reads as `value`, which cannot be used.
fn bad_cell(
    field: &Field,
    table: &Table<'_>,
    row: usize,
    value: f64,
    label: Option<&str>,
) -> Error {
    let (name, place) = (&field.name, table.origin().describe_row(row));
    if value.is_nan() {
        return Error::new(
            ErrorKind::MissingValue,
            format!("column {name:?} has no value (NaN) in {place}"),
        )
        .with_help(
            "fill the cell, or pass `missing=\"impute\"` or `missing=\"drop\"` when fitting",
        );
    }
    match (label.filter(|_| value == UNKNOWN), field.levels()) {
        (Some(label), Some(levels)) => {
            let help = suggest(label, levels.labels().iter().map(String::as_str));
            Error::data(format!("column {name:?} has {label:?} in {place}, which `ordinal` does not list")).with_help(help)
        }
        (Some(label), None) => {
            Error::data(format!("column {name:?} should hold {}, but {place} has {label:?}", plural(field.kind())))
                .with_help("fix the cell, or leave it empty")
        }
        _ => Error::data(format!("column {name:?} has {value:e} in {place}"))
            .with_help(format!("numbers must be finite and at most {LARGEST_VALUE:e} in size: fix the cell, or leave it empty")),
    }
}
