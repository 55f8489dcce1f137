//! Keeping chosen rows of batches that pass by.

use super::dataset::Dataset;
use super::error::{Error, Result};
use super::table::{Categories, Cells, Column, ColumnKind, Table};
use rustc_hash::FxHashMap;

/// Places in a sequence that arrives a stretch at a time.
pub struct Places {
    /// Those still to come, rising.
    ahead: std::vec::IntoIter<usize>,
    passed: usize,
}

impl Places {
    /// `places` are in rising order.
    pub fn new(places: Vec<usize>) -> Self {
        Self { ahead: places.into_iter(), passed: 0 }
    }

    /// The places among the next `count` items, counted from the first of those.
    pub fn among_next(&mut self, count: usize) -> Vec<usize> {
        let start = self.passed;
        self.passed += count;
        let within = self.ahead.as_slice().partition_point(|&place| place < self.passed);
        self.ahead.by_ref().take(within).map(|place| place - start).collect()
    }
}

/// Cells of one column from several batches. It keeps only the labels that they use.
pub struct ColumnExcerpt {
    kind: ColumnKind,
    values: Vec<f64>,
    codes: Vec<u32>,
    levels: FxHashMap<String, u32>,
}

impl ColumnExcerpt {
    pub fn new(kind: ColumnKind) -> Self {
        Self { kind, values: Vec::new(), codes: Vec::new(), levels: FxHashMap::default() }
    }

    pub fn push(&mut self, cells: Cells<'_>, rows: &[usize]) -> Result<()> {
        match cells {
            _ if cells.kind() != self.kind => return Err(unlike_batches()),
            Cells::Numbers(values) | Cells::Dates(values) => {
                self.values.extend(rows.iter().map(|&row| values.get(row, 0)));
            }
            Cells::Categories(labels) => {
                for &row in rows {
                    let code = labels.label(row).map(|label| self.code_of(label));
                    self.codes.push(code.unwrap_or(Categories::MISSING));
                }
            }
        }
        Ok(())
    }

    fn code_of(&mut self, label: &str) -> u32 {
        let (known, next) = (self.levels.get(label).copied(), self.levels.len() as u32);
        known.unwrap_or_else(|| *self.levels.entry(label.to_owned()).or_insert(next))
    }

    pub fn finish(self) -> Result<Column<'static>> {
        let mut levels = vec![String::new(); self.levels.len()];
        self.levels.into_iter().for_each(|(label, code)| levels[code as usize] = label);
        Ok(match self.kind {
            ColumnKind::Number => self.values.into(),
            ColumnKind::Date => Column::Dates(self.values.into()),
            ColumnKind::Category => Categories::new(self.codes, levels)?.into(),
        })
    }
}

fn unlike_batches() -> Error {
    Error::data("the batches of the data do not all have the same columns")
}

struct TableExcerpt {
    names: Option<Vec<String>>,
    columns: Vec<ColumnExcerpt>,
}

impl TableExcerpt {
    fn like(table: &Table<'_>) -> Self {
        let columns = (0..table.cols()).map(|j| ColumnExcerpt::new(table.cells(j).kind()));
        Self { names: table.names().map(<[String]>::to_vec), columns: columns.collect() }
    }

    fn finish(self) -> Result<Table<'static>> {
        let columns = self.columns.into_iter().map(ColumnExcerpt::finish);
        let table = Table::unnamed(columns.collect::<Result<_>>()?)?;
        self.names.into_iter().try_fold(table, Table::with_names)
    }
}

/// Rows from several batches: their features, their targets and perhaps their weights.
#[derive(Default)]
pub struct Excerpt(Vec<TableExcerpt>);

impl Excerpt {
    pub fn push(&mut self, batch: &Dataset<'_>, rows: &[usize]) -> Result<()> {
        let tables = || [batch.features(), batch.targets()].into_iter().chain(batch.weights());
        if self.0.is_empty() {
            self.0 = tables().map(TableExcerpt::like).collect();
        }
        if !tables().map(Table::cols).eq(self.0.iter().map(|kept| kept.columns.len())) {
            return Err(unlike_batches());
        }
        for (kept, table) in self.0.iter_mut().zip(tables()) {
            let mut columns = kept.columns.iter_mut().enumerate();
            columns.try_for_each(|(j, column)| column.push(table.cells(j), rows))?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Dataset<'static>> {
        let mut tables = self.0.into_iter().map(TableExcerpt::finish);
        let mut next = || tables.next().unwrap_or_else(|| Ok(Table::new()));
        let data = match (next()?, next()?) {
            (features, targets) if targets.cols() == 0 => Dataset::without_target(features),
            (features, targets) => Dataset::new(features, targets)?,
        };
        let weights = next()?.into_columns().into_iter();
        weights.map(|(_, weights)| weights).try_fold(data, Dataset::with_weights)
    }
}
