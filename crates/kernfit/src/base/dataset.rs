//! Rows to learn from, and the sources that yield them.

use super::error::{Error, Result};
use super::partitions::Partitions;
use super::table::{Column, Table};
use super::text::counted;

/// Features, targets and optional weights for the same rows.
///
/// ```
/// use kernfit::{Dataset, Table};
///
/// let table = Table::new()
///     .with("size", &[1000.0, 1200.0, 1500.0])?
///     .with("price", &[200e3, 250e3, 320e3])?;
/// let data = Dataset::from_table(&table, &["price"])?.with_weights(&[1.0, 2.0, 1.0])?;
/// assert_eq!(data.features().cols(), 1);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Dataset<'a> {
    features: Table<'a>,
    targets: Table<'a>,
    weights: Option<Table<'a>>,
}

impl<'a> Dataset<'a> {
    /// Pairs `features` with one or more columns of `targets`.
    pub fn new(features: impl Into<Table<'a>>, targets: impl Into<Table<'a>>) -> Result<Self> {
        let data = Self { features: features.into(), targets: targets.into(), weights: None };
        data.check_length("the target has", data.targets.rows())?;
        Ok(data)
    }

    /// Rows with no target, for a model that only transforms.
    pub fn without_target(features: impl Into<Table<'a>>) -> Self {
        Self { features: features.into(), targets: Table::new(), weights: None }
    }

    /// Takes the named columns of `table` as targets, and all the others as features.
    pub fn from_table(table: &'a Table<'_>, targets: &[&str]) -> Result<Self> {
        let targets = table.positions(targets)?;
        let features: Vec<usize> = (0..table.cols()).filter(|j| !targets.contains(j)).collect();
        Self::new(table.select(&features), table.select(&targets))
    }

    /// Weighs each row. A weight of 0 removes its row.
    pub fn with_weights(mut self, weights: impl Into<Column<'a>>) -> Result<Self> {
        let weights = Table::from(weights.into()).with_origin(self.features.origin().clone());
        self.check_length("the weights have", weights.rows())?;
        self.weights = Some(weights);
        Ok(self)
    }

    fn check_length(&self, subject: &str, rows: usize) -> Result<()> {
        if rows == self.rows() {
            return Ok(());
        }
        let (expected, found) = (counted(self.rows(), "row"), counted(rows, "row"));
        Err(Error::data(format!("the features have {expected}, but {subject} {found}")))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.features.rows()
    }

    /// The columns to predict from.
    pub fn features(&self) -> &Table<'a> {
        &self.features
    }

    /// The columns to predict.
    pub fn targets(&self) -> &Table<'a> {
        &self.targets
    }

    /// The weights, as a table of one column.
    pub fn weights(&self) -> Option<&Table<'a>> {
        self.weights.as_ref()
    }

    /// A copy of the listed rows.
    pub fn select_rows(&self, rows: &[usize]) -> Dataset<'static> {
        Dataset {
            features: self.features.select_rows(rows),
            targets: self.targets.select_rows(rows),
            weights: self.weights.as_ref().map(|weights| weights.select_rows(rows)),
        }
    }
}

/// Training rows that come in batches and can be read again. A [`Dataset`] is a source of one batch.
pub trait Source: Sync {
    /// Shows `visit` every batch in order, stopping at its first error. There is at least one batch,
    /// all have the same columns, and every scan yields the same rows.
    fn scan(&self, visit: &mut dyn FnMut(&Dataset<'_>) -> Result<()>) -> Result<()>;

    /// All the rows, if they are in memory. Models then read them in place.
    fn in_memory(&self) -> Option<&Dataset<'_>> {
        None
    }

    /// The partitions, if the rows lie on other machines. Passes over them are then made there.
    fn partitions(&self) -> Option<&Partitions<'_>> {
        None
    }
}

impl Source for Dataset<'_> {
    fn scan(&self, visit: &mut dyn FnMut(&Dataset<'_>) -> Result<()>) -> Result<()> {
        visit(self)
    }

    fn in_memory(&self) -> Option<&Dataset<'_>> {
        Some(self)
    }
}

impl Source for Vec<Dataset<'_>> {
    fn scan(&self, visit: &mut dyn FnMut(&Dataset<'_>) -> Result<()>) -> Result<()> {
        self.iter().try_for_each(visit)
    }
}
