//! Parquet files, read a column to a thread. Numbers and dates come as stored; text goes through
//! the same rules as in a CSV file, since programs often leave dates and numbers as text.

use super::{Block, Body, Cells, Extent, Pass, Sheet, Texts, Wave, note};
use crate::bytes::{Cursor, Store};
use crate::cells::date;
use crate::limits;
use ::bytes::Bytes;
use kernfit::text::{quoted_list, readable_bytes};
use kernfit::{Error, Origin, Result};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;
use std::io::BufReader;
use std::panic::{AssertUnwindSafe, catch_unwind};

const WAVE_CELLS: usize = 1 << 20;
const SAMPLE_ROWS: usize = 1024;

pub struct ParquetTable {
    file: SerializedFileReader<Store>,
    store: Store,
    /// The place of each of the table's columns among the file's.
    leaves: Vec<usize>,
    rows: usize,
}

pub fn open(store: Store, origin: Origin) -> Result<Sheet> {
    let file = guarded(&store, || SerializedFileReader::new(store.clone()))?;
    let schema = file.metadata().file_metadata().schema_descr_ptr();
    if schema.num_columns() > limits::COLUMNS {
        return Err(limits::too_many_columns(&store.name));
    }
    let name = |&leaf: &usize| schema.column(leaf).path().string();
    let (mut leaves, lists): (Vec<usize>, Vec<usize>) =
        (0..schema.num_columns()).partition(|&leaf| schema.column(leaf).max_rep_level() == 0);
    // pandas stores an index that has no name under this one, and last.
    let index = leaves.iter().position(|leaf| name(leaf) == "__index_level_0__");
    leaves[..index.map_or(0, |index| index + 1)].rotate_right(usize::from(index.is_some()));
    let remark = || note(format!("left out the lists in {}", quoted_list(lists.iter().map(name))));
    let stated = usize::try_from(file.metadata().file_metadata().num_rows()).ok();
    let counted = file
        .metadata()
        .row_groups()
        .iter()
        .try_fold(0_usize, |rows, group| rows.checked_add(group.num_rows().try_into().ok()?));
    let rows = counted
        .filter(|_| counted == stated)
        .ok_or_else(|| damaged(&store, "its counts of rows differ"))?;
    if leaves.is_empty() {
        return Err(Error::data(format!("{} has no column of numbers, dates or text", store.name)));
    }
    Ok(Sheet {
        names: leaves.iter().map(name).collect(),
        has_row_names: index.is_some(),
        assumes_utf8: false,
        origin,
        notes: (!lists.is_empty()).then(remark).into_iter().collect(),
        body: Body::Parquet(ParquetTable { file, store, leaves, rows }),
    })
}

impl ParquetTable {
    pub fn is_small(&self) -> bool {
        self.rows <= SAMPLE_ROWS
    }

    pub fn run<T: Send>(&self, pass: Pass<'_, T>) -> Result<()> {
        let Pass { extent, columns, context, work, take } = pass;
        let (step, mut done) = match extent {
            Extent::Stripes => return Ok(()),
            Extent::Head => (SAMPLE_ROWS, 0),
            Extent::All => ((WAVE_CELLS / columns.len().max(1)).clamp(64, 1 << 16), 0),
        };
        // Starting threads would take longer than reading a small table.
        let context = &if self.is_small() { context.clone().threads(1) } else { context.clone() };
        let mut cells: Vec<Cells> =
            self.leaves.iter().map(|_| Cells::Numbers(Vec::new().into())).collect();
        if self.rows == 0 {
            let result = work(&Block::Columns { columns: &cells, rows: 0 });
            return take(Wave { blocks: vec![(0, result)], share: 1.0 }).map(drop);
        }
        for (index, group) in self.file.metadata().row_groups().iter().enumerate() {
            let mut readers = guarded(&self.store, || self.readers(index, columns))?;
            let mut left = group.num_rows() as usize;
            while left > 0 {
                let rows = left.min(step);
                let read = context
                    .map_items(readers.iter_mut().collect(), |(column, reader)| {
                        guarded(&self.store, || read_cells(reader, column, rows))
                    })?;
                columns.iter().zip(read).for_each(|(&j, read)| cells[j] = read);
                (left, done) = (left - rows, done + rows);
                let blocks = vec![(rows, work(&Block::Columns { columns: &cells, rows }))];
                if take(Wave { blocks, share: done as f64 / self.rows as f64 })?.is_break()
                    || extent == Extent::Head
                {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn readers(
        &self,
        group: usize,
        columns: &[usize],
    ) -> ParquetResult<Vec<(&ColumnDescriptor, ColumnReader)>> {
        let schema = self.file.metadata().file_metadata().schema_descr();
        let group = self.file.get_row_group(group)?;
        let reader = |&j: &usize| {
            let leaf = self.leaves[j];
            let pages = Box::new(CheckedPages(group.get_column_page_reader(leaf)?));
            Ok((&*schema.columns()[leaf], get_column_reader(schema.column(leaf), pages)))
        };
        columns.iter().map(reader).collect()
    }
}

/// Runs a call into the Parquet library, which panics on some damaged files.
fn guarded<T>(store: &Store, call: impl FnOnce() -> ParquetResult<T>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(result) => result.map_err(|cause| damaged(store, &cause.to_string())),
        Err(_) => Err(damaged(store, "its contents make no sense")),
    }
}

fn damaged(store: &Store, cause: &str) -> Error {
    Error::data(format!("cannot read {} as Parquet: {}", store.name, cause.escape_debug()))
        .with_help(
            "if it is not damaged, write it again with snappy, zstd, gzip or lz4 compression",
        )
}

fn read_cells(
    reader: &mut ColumnReader,
    column: &ColumnDescriptor,
    rows: usize,
) -> ParquetResult<Cells<'static>> {
    let meaning = Meaning::of(column);
    let present = column.max_def_level();
    Ok(match reader {
        ColumnReader::BoolColumnReader(reader) => Values::read(reader, present, rows)?
            .texts(|&truth| if truth { "true" } else { "false" }),
        ColumnReader::Int32ColumnReader(reader) => {
            let widen = |&value: &i32| {
                if meaning == Meaning::Unsigned { i128::from(value as u32) } else { value.into() }
            };
            Values::read(reader, present, rows)?.integers(meaning, widen)
        }
        ColumnReader::Int64ColumnReader(reader) => {
            let widen = |&value: &i64| {
                if meaning == Meaning::Unsigned { i128::from(value as u64) } else { value.into() }
            };
            Values::read(reader, present, rows)?.integers(meaning, widen)
        }
        ColumnReader::Int96ColumnReader(reader) => Values::read(reader, present, rows)?
            .integers(Meaning::Time(1_000_000), |time| time.to_micros().into()),
        ColumnReader::FloatColumnReader(reader) => {
            Cells::Numbers(Values::read(reader, present, rows)?.numbers(|&value| value.into()))
        }
        ColumnReader::DoubleColumnReader(reader) => {
            Cells::Numbers(Values::read(reader, present, rows)?.numbers(|&value| value))
        }
        ColumnReader::ByteArrayColumnReader(reader) => {
            Values::read(reader, present, rows)?.bytes(meaning, |value| value.data())?
        }
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            Values::read(reader, present, rows)?.bytes(meaning, |value| value.data())?
        }
    })
}

/// What a column's stored integers or bytes stand for.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Themselves,
    Unsigned,
    Days,
    /// A time, in so many ticks to the second.
    Time(i64),
    /// A number with so many decimal places.
    Decimal(i32),
    HalfFloat,
    Uuid,
}

impl Meaning {
    fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType as Old;
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(time) | LogicalType::Time(time)), _) => {
                Self::Time(match time.unit {
                    TimeUnit::MILLIS => 1_000,
                    TimeUnit::MICROS => 1_000_000,
                    TimeUnit::NANOS => 1_000_000_000,
                })
            }
            (Some(LogicalType::Float16), _) => Self::HalfFloat,
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, Old::TIMESTAMP_MILLIS | Old::TIME_MILLIS) => Self::Time(1_000),
            (_, Old::TIMESTAMP_MICROS | Old::TIME_MICROS) => Self::Time(1_000_000),
            (_, Old::DATE) => Self::Days,
            (_, Old::DECIMAL) => Self::Decimal(column.type_scale()),
            (_, Old::UINT_8 | Old::UINT_16 | Old::UINT_32 | Old::UINT_64) => Self::Unsigned,
            _ => Self::Themselves,
        }
    }
}

/// The values of some rows, without their nulls.
struct Values<T> {
    values: Vec<T>,
    /// For each row, whether it has a value; empty if all have.
    levels: Vec<i16>,
    present: i16,
}

impl<T> Values<T> {
    fn read<D: DataType<T = T>>(
        reader: &mut ColumnReaderImpl<D>,
        present: i16,
        rows: usize,
    ) -> ParquetResult<Self> {
        let (mut values, mut levels) = (Vec::with_capacity(rows), Vec::new());
        if reader.read_records(rows, Some(&mut levels), None, &mut values)?.0 != rows {
            return Err(ParquetError::General("a column ends before the others".into()));
        }
        if values.len() == rows {
            levels.clear();
        }
        Ok(Self { values, levels, present })
    }

    fn rows(&self) -> impl Iterator<Item = Option<&T>> {
        let mut values = self.values.iter();
        let is_present = |row| self.levels.get(row).is_none_or(|&level| level == self.present);
        (0..self.levels.len().max(self.values.len()))
            .map(move |row| if is_present(row) { values.next() } else { None })
    }

    fn numbers(&self, convert: impl Fn(&T) -> f64) -> std::borrow::Cow<'static, [f64]> {
        if self.levels.is_empty() {
            return self.values.iter().map(convert).collect();
        }
        self.rows().map(|value| value.map_or(f64::NAN, &convert)).collect()
    }

    fn texts<'a, S: AsRef<[u8]> + Default>(&'a self, spell: impl Fn(&'a T) -> S) -> Cells<'static> {
        Cells::Text(
            self.rows().map(|value| value.map(&spell).unwrap_or_default()).collect::<Texts>(),
        )
    }

    fn integers(&self, meaning: Meaning, widen: impl Fn(&T) -> i128) -> Cells<'static> {
        match meaning {
            Meaning::Days => Cells::Dates(self.numbers(|value| widen(value) as i64 as f64)),
            Meaning::Time(ticks) => Cells::Dates(self.numbers(|value| {
                let time = widen(value) as i64;
                date::days(time.div_euclid(ticks), time.rem_euclid(ticks) * (1_000_000_000 / ticks))
            })),
            Meaning::Decimal(places) => {
                Cells::Numbers(self.numbers(|value| decimal(widen(value), places)))
            }
            // As text, long identifiers keep all their digits.
            _ if self.values.iter().any(|value| widen(value).abs() > 1 << 53) => {
                self.texts(|value| widen(value).to_string())
            }
            _ => Cells::Numbers(self.numbers(|value| widen(value) as i64 as f64)),
        }
    }

    fn bytes(&self, meaning: Meaning, data: impl Fn(&T) -> &[u8]) -> ParquetResult<Cells<'static>> {
        let lengths = || self.values.iter().map(|value| data(value).len());
        let longest = if matches!(meaning, Meaning::Decimal(_)) { 16 } else { limits::CELL_BYTES };
        // A dictionary can repeat one long cell in every row.
        if lengths().any(|length| length > longest) || lengths().sum::<usize>() > 1 << 29 {
            let limit = readable_bytes(limits::CELL_BYTES as f64);
            return Err(ParquetError::General(format!(
                "its cells are too long; the limit is {limit} of text, or 38 digits"
            )));
        }
        let signed = |bytes: &[u8]| {
            let sign = bytes.first().map_or(0, |&first| i128::from(first as i8 >> 7));
            bytes.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte))
        };
        let half = |bytes: &[u8]| {
            bytes.try_into().map_or(f64::NAN, |bytes| half::f16::from_le_bytes(bytes).into())
        };
        Ok(match meaning {
            Meaning::Decimal(_) => self.integers(meaning, |value| signed(data(value))),
            Meaning::HalfFloat => Cells::Numbers(self.numbers(|value| half(data(value)))),
            Meaning::Uuid => self.texts(|value| format!("{:032x}", signed(data(value)))),
            _ => self.texts(&data),
        })
    }
}

/// `digits / 10^places`, rounded as the same number in text would be.
fn decimal(digits: i128, places: i32) -> f64 {
    if digits.unsigned_abs() < 1 << 53 && (0..=18).contains(&places) {
        return digits as i64 as f64 / 10_i64.pow(places as u32) as f64;
    }
    format!("{digits}e{}", -i64::from(places)).parse().unwrap_or(f64::NAN)
}

/// Pages whose dictionaries are no larger than their bytes allow. The decoder makes room for as
/// many values as a page claims, and running out of memory cannot be caught.
struct CheckedPages(Box<dyn PageReader>);

impl PageReader for CheckedPages {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        match self.0.get_next_page()? {
            Some(Page::DictionaryPage { buf, num_values, .. })
                if num_values as usize > buf.len() + 2 =>
            {
                Err(ParquetError::General("a dictionary claims more values than it holds".into()))
            }
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        self.0.peek_next_page()
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.0.skip_next_page()
    }
}

impl Iterator for CheckedPages {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl Length for Store {
    fn len(&self) -> u64 {
        Store::len(self)
    }
}

impl ChunkReader for Store {
    type T = BufReader<Cursor>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(BufReader::with_capacity(1024, self.cursor(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        match self.read(start..start.saturating_add(length as u64)) {
            Ok(bytes) if bytes.len() == length => Ok(bytes.into()),
            Ok(_) => Err(ParquetError::EOF("the file is cut short".into())),
            Err(error) => Err(ParquetError::External(error.into())),
        }
    }
}
