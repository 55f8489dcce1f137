//! Tables as users have them: named columns of numbers, dates and categories, borrowed where possible.

use super::error::{Error, Result};
use super::matrix::{Matrix, MatrixView};
use super::text::{self, match_key};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::sync::Arc;

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnKind {
    /// Numbers.
    Number,
    /// Dates and times, as days since 1970-01-01.
    Date,
    /// Labels.
    Category,
}

/// A column of labels, each row holding a code into the list of levels.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Categories {
    codes: Vec<u32>,
    levels: Arc<[String]>,
}

impl Categories {
    /// The code of a missing label.
    pub const MISSING: u32 = u32::MAX;

    /// Rows whose labels are `levels[code]`. Levels may repeat or go unused.
    pub fn new(codes: Vec<u32>, levels: Vec<String>) -> Result<Self> {
        match codes.iter().find(|&&code| code != Self::MISSING && code as usize >= levels.len()) {
            Some(code) => Err(Error::data(format!("category code {code} has no level"))),
            None => Ok(Self { codes, levels: levels.into() }),
        }
    }

    /// Rows with the given labels; `None` is a missing one.
    pub fn from_labels<T: AsRef<str>>(labels: impl IntoIterator<Item = Option<T>>) -> Self {
        let mut known: FxHashMap<String, u32> = FxHashMap::default();
        let mut levels = Vec::new();
        let mut code_of = |label: &str| {
            known.get(label).copied().unwrap_or_else(|| {
                known.insert(label.to_owned(), levels.len() as u32);
                levels.push(label.to_owned());
                levels.len() as u32 - 1
            })
        };
        let codes = labels
            .into_iter()
            .map(|label| label.map_or(Self::MISSING, |label| code_of(label.as_ref())))
            .collect();
        Self { codes, levels: levels.into() }
    }

    /// Each row's code, or [`Self::MISSING`].
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// The labels that the codes stand for.
    pub fn levels(&self) -> &[String] {
        &self.levels
    }

    /// The label in `row`, unless it is missing.
    pub fn label(&self, row: usize) -> Option<&str> {
        self.levels.get(self.codes[row] as usize).map(String::as_str)
    }
}

/// One column of a [`Table`]. A missing number or date is NaN.
#[derive(Debug, Clone, PartialEq)]
pub enum Column<'a> {
    /// Numbers.
    Numbers(Cow<'a, [f64]>),
    /// Dates and times, as days since 1970-01-01.
    Dates(Cow<'a, [f64]>),
    /// Labels.
    Categories(Cow<'a, Categories>),
}

/// A column read in place, whether it belongs to a table or to a matrix.
#[derive(Debug, Clone, Copy)]
pub enum Cells<'a> {
    Numbers(MatrixView<'a>),
    Dates(MatrixView<'a>),
    Categories(&'a Categories),
}

impl Column<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(values) | Self::Dates(values) => values.len(),
            Self::Categories(categories) => categories.codes.len(),
        }
    }

    /// What the column holds.
    pub fn kind(&self) -> ColumnKind {
        self.cells().kind()
    }

    pub(crate) fn cells(&self) -> Cells<'_> {
        match self {
            Self::Numbers(values) => Cells::Numbers(MatrixView::from_column(values)),
            Self::Dates(values) => Cells::Dates(MatrixView::from_column(values)),
            Self::Categories(categories) => Cells::Categories(categories),
        }
    }
}

impl<'a> Cells<'a> {
    pub fn kind(&self) -> ColumnKind {
        match self {
            Self::Numbers(_) => ColumnKind::Number,
            Self::Dates(_) => ColumnKind::Date,
            Self::Categories(_) => ColumnKind::Category,
        }
    }

    pub fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numbers(values) | Self::Dates(values) => values.get(row, 0).is_nan(),
            Self::Categories(categories) => categories.codes[row] == Categories::MISSING,
        }
    }

    fn to_column(self) -> Column<'a> {
        let dense = |values: MatrixView<'a>| match values.as_row_major() {
            Some(values) => Cow::Borrowed(values),
            None => Cow::Owned(values.to_matrix().into_vec()),
        };
        match self {
            Self::Numbers(values) => Column::Numbers(dense(values)),
            Self::Dates(values) => Column::Dates(dense(values)),
            Self::Categories(categories) => Column::Categories(Cow::Borrowed(categories)),
        }
    }

    fn select_rows(&self, rows: &[usize]) -> Column<'static> {
        match self {
            Self::Numbers(values) => values.select_rows(rows).into_vec().into(),
            Self::Dates(values) => Column::Dates(values.select_rows(rows).into_vec().into()),
            Self::Categories(Categories { codes, levels }) => Categories {
                codes: rows.iter().map(|&row| codes[row]).collect(),
                levels: levels.clone(),
            }
            .into(),
        }
    }
}

impl From<Vec<f64>> for Column<'_> {
    fn from(values: Vec<f64>) -> Self {
        Self::Numbers(values.into())
    }
}

impl<'a, T: AsRef<[f64]> + ?Sized> From<&'a T> for Column<'a> {
    fn from(values: &'a T) -> Self {
        Self::Numbers(values.as_ref().into())
    }
}

impl From<Categories> for Column<'_> {
    fn from(categories: Categories) -> Self {
        Self::Categories(Cow::Owned(categories))
    }
}

impl From<Vec<&str>> for Column<'_> {
    fn from(labels: Vec<&str>) -> Self {
        Categories::from_labels(labels.into_iter().map(Some)).into()
    }
}

/// Where a table's rows came from, so that messages can point at them.
#[derive(Debug, Clone, Default)]
pub struct Origin {
    /// The name of the file, if there is one.
    pub file: Option<Arc<str>>,
    /// The number by which messages call the table's first row: 0 in code, 1 in the shell.
    pub first_row: usize,
}

impl Origin {
    /// "row 212 of sales.csv", for the table's row `row`.
    pub fn describe_row(&self, row: usize) -> String {
        let number = self.first_row + row;
        self.file
            .as_ref()
            .map_or_else(|| format!("row {number}"), |file| format!("row {number} of {file}"))
    }

    /// The file's name, or "the data".
    pub fn describe(&self) -> &str {
        self.file.as_deref().unwrap_or("the data")
    }
}

#[derive(Debug, Clone)]
enum Storage<'a> {
    Columns(Vec<Column<'a>>),
    Matrix(MatrixView<'a>),
}

/// Columns of equal length.
///
/// Named columns are matched by name when a model predicts. A table made from a slice or a matrix
/// has no names: its columns are matched by position, and messages call them `x0`, `x1` and so on.
///
/// ```
/// use kernfit::Table;
///
/// let houses = Table::new()
///     .with("size", &[1000.0, 1200.0, f64::NAN])?
///     .with("town", vec!["Ely", "Ely", "Wells"])?;
/// assert_eq!((houses.rows(), houses.cols()), (3, 2));
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Table<'a> {
    storage: Storage<'a>,
    names: Option<Vec<String>>,
    rows: usize,
    origin: Origin,
}

impl Default for Table<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> Table<'a> {
    /// A table with no columns yet.
    pub fn new() -> Self {
        Self {
            storage: Storage::Columns(Vec::new()),
            names: Some(Vec::new()),
            rows: 0,
            origin: Origin::default(),
        }
    }

    /// A table of the given named columns.
    pub fn from_columns(columns: impl IntoIterator<Item = (String, Column<'a>)>) -> Result<Self> {
        let (names, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        Self::unnamed(columns)?.with_names(names)
    }

    /// A table whose columns are known by position.
    pub fn unnamed(columns: Vec<Column<'a>>) -> Result<Self> {
        let rows = columns.first().map_or(0, Column::rows);
        if let Some(j) = columns.iter().position(|column| column.rows() != rows) {
            let found = columns[j].rows();
            return Err(Error::data(format!(
                "column {j} has {found} rows, but column 0 has {rows}"
            )));
        }
        Ok(Self {
            storage: Storage::Columns(columns),
            names: None,
            rows,
            origin: Origin::default(),
        })
    }

    /// Adds a named column.
    pub fn with(self, name: impl Into<String>, column: impl Into<Column<'a>>) -> Result<Self> {
        let origin = self.origin.clone();
        let columns = self.into_columns().into_iter().chain([(name.into(), column.into())]);
        Ok(Self::from_columns(columns)?.with_origin(origin))
    }

    /// Names the columns, in order.
    pub fn with_names(mut self, names: Vec<String>) -> Result<Self> {
        if names.len() != self.cols() {
            return Err(Error::data(format!(
                "{} names were given for {} columns",
                names.len(),
                self.cols()
            )));
        }
        let mut seen = rustc_hash::FxHashSet::default();
        if let Some(name) = names.iter().find(|name| !seen.insert(name.as_str())) {
            return Err(Error::data(format!("two columns are named {name:?}"))
                .with_help("rename one of them"));
        }
        self.names = Some(names);
        Ok(self)
    }

    /// Says where the rows came from.
    #[must_use]
    pub fn with_origin(mut self, origin: Origin) -> Self {
        self.origin = origin;
        self
    }

    /// Where the rows came from.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        match &self.storage {
            Storage::Columns(columns) => columns.len(),
            Storage::Matrix(matrix) => matrix.cols(),
        }
    }

    /// The columns' names, if they have any.
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// The name of column `j`, or `x{j}` if it has none.
    pub fn name(&self, j: usize) -> Cow<'_, str> {
        self.names().map_or_else(|| format!("x{j}").into(), |names| names[j].as_str().into())
    }

    /// Column `j`.
    pub fn column(&self, j: usize) -> Column<'_> {
        self.cells(j).to_column()
    }

    /// The position of the column called `name`. Case, padding, Unicode form, and whether words
    /// are parted by spaces, underscores or dots are ignored unless they tell two columns apart.
    /// Columns without names answer to their position, as `2` or `x2`.
    pub fn position(&self, name: &str) -> Result<usize> {
        self.positions([name]).map(|found| found[0])
    }

    /// The [`position`](Self::position) of each of `wanted`.
    pub fn positions<T: AsRef<str>>(
        &self,
        wanted: impl IntoIterator<Item = T>,
    ) -> Result<Vec<usize>> {
        let names: Vec<Cow<str>> = (0..self.cols()).map(|j| self.name(j)).collect();
        let index = NameIndex::new(names.iter().map(AsRef::as_ref), self.names.is_none());
        wanted.into_iter().map(|name| index.find(name.as_ref(), self.origin.describe())).collect()
    }

    /// The listed columns, borrowed.
    pub fn select(&self, columns: &[usize]) -> Table<'_> {
        Table {
            storage: Storage::Columns(columns.iter().map(|&j| self.column(j)).collect()),
            names: Some(columns.iter().map(|&j| self.name(j).into_owned()).collect()),
            rows: self.rows,
            origin: self.origin.clone(),
        }
    }

    /// A copy of the listed rows.
    pub fn select_rows(&self, rows: &[usize]) -> Table<'static> {
        Table {
            storage: Storage::Columns(
                (0..self.cols()).map(|j| self.cells(j).select_rows(rows)).collect(),
            ),
            names: self.names.clone(),
            rows: rows.len(),
            origin: Origin::default(),
        }
    }

    /// Takes the table apart.
    pub fn into_columns(self) -> Vec<(String, Column<'a>)> {
        let names: Vec<String> = (0..self.cols()).map(|j| self.name(j).into_owned()).collect();
        let columns = match self.storage {
            Storage::Columns(columns) => columns,
            Storage::Matrix(matrix) => {
                (0..matrix.cols()).map(|j| Cells::Numbers(matrix.column(j)).to_column()).collect()
            }
        };
        names.into_iter().zip(columns).collect()
    }

    /// A matrix of one column as a matrix of one row. Any other table is left as it is.
    pub(crate) fn into_row(self) -> Self {
        match self.storage {
            Storage::Matrix(column) if column.cols() == 1 => column.transposed().into(),
            _ => self,
        }
    }

    pub(crate) fn cells(&self, j: usize) -> Cells<'_> {
        match &self.storage {
            Storage::Columns(columns) => columns[j].cells(),
            Storage::Matrix(matrix) => Cells::Numbers(matrix.column(j)),
        }
    }

    /// The table as one matrix, if it lies in memory as one.
    pub(crate) fn as_matrix(&self) -> Option<MatrixView<'_>> {
        match &self.storage {
            Storage::Matrix(matrix) => Some(*matrix),
            Storage::Columns(columns) => match &columns[..] {
                [Column::Numbers(values)] => Some(MatrixView::from_column(values)),
                _ => None,
            },
        }
    }
}

/// Programs turn the spaces in a name into underscores or, as R does, into dots.
fn name_key(name: &str) -> String {
    match_key(&name.replace(['_', '.'], " "))
}

/// Finds names by the rules of [`Table::position`].
pub(crate) struct NameIndex<'a> {
    names: Vec<&'a str>,
    exact: FxHashMap<&'a str, usize>,
    /// `None` marks a key that several names share.
    loose: std::cell::OnceCell<FxHashMap<String, Option<usize>>>,
    by_position: bool,
}

impl<'a> NameIndex<'a> {
    pub fn new(names: impl IntoIterator<Item = &'a str>, by_position: bool) -> Self {
        let names: Vec<&str> = names.into_iter().collect();
        let exact = names.iter().copied().zip(0..).collect();
        Self { names, exact, loose: Default::default(), by_position }
    }

    /// The position of `name`; `holder` is what the error calls the owner of the names.
    pub fn find(&self, name: &str, holder: &str) -> Result<usize> {
        let loose = || {
            let keys = self.loose.get_or_init(|| {
                let mut keys = FxHashMap::default();
                for (j, name) in self.names.iter().enumerate() {
                    keys.entry(name_key(name))
                        .and_modify(|shared| *shared = None)
                        .or_insert(Some(j));
                }
                keys
            });
            keys.get(&name_key(name)).copied().flatten()
        };
        let numbered = || name.parse().ok().filter(|&j| self.by_position && j < self.names.len());
        self.exact.get(name).copied().or_else(numbered).or_else(loose).ok_or_else(|| {
            Error::data(format!("{holder} has no column {name:?}"))
                .with_help(text::suggest(name, self.names.iter().copied()))
        })
    }
}

impl<'a> From<MatrixView<'a>> for Table<'a> {
    fn from(matrix: MatrixView<'a>) -> Self {
        Self {
            rows: matrix.rows(),
            storage: Storage::Matrix(matrix),
            names: None,
            origin: Origin::default(),
        }
    }
}

impl<'a> From<Column<'a>> for Table<'a> {
    fn from(column: Column<'a>) -> Self {
        Self {
            rows: column.rows(),
            storage: Storage::Columns(vec![column]),
            names: None,
            origin: Origin::default(),
        }
    }
}

impl<'a> From<&'a Table<'_>> for Table<'a> {
    fn from(table: &'a Table<'_>) -> Self {
        let storage = match &table.storage {
            Storage::Matrix(matrix) => Storage::Matrix(*matrix),
            Storage::Columns(columns) => {
                Storage::Columns(columns.iter().map(|column| column.cells().to_column()).collect())
            }
        };
        Self { storage, names: table.names.clone(), rows: table.rows, origin: table.origin.clone() }
    }
}

impl<'a> From<&'a Matrix> for Table<'a> {
    fn from(matrix: &'a Matrix) -> Self {
        matrix.view().into()
    }
}

/// What a slice can hold to be read as a table: numbers make one column, arrays make rows.
pub trait Row: Sized {
    /// `rows` as a matrix.
    fn as_matrix(rows: &[Self]) -> MatrixView<'_>;
}

impl Row for f64 {
    fn as_matrix(rows: &[Self]) -> MatrixView<'_> {
        MatrixView::from_column(rows)
    }
}

impl<const COLS: usize> Row for [f64; COLS] {
    fn as_matrix(rows: &[Self]) -> MatrixView<'_> {
        MatrixView::row_major(rows.as_flattened(), rows.len(), COLS)
            .expect("arrays are rectangular")
    }
}

impl<'a, R: Row> From<&'a [R]> for Table<'a> {
    fn from(rows: &'a [R]) -> Self {
        R::as_matrix(rows).into()
    }
}

impl<'a, R: Row, const ROWS: usize> From<&'a [R; ROWS]> for Table<'a> {
    fn from(rows: &'a [R; ROWS]) -> Self {
        rows.as_slice().into()
    }
}

impl<'a, R: Row> From<&'a Vec<R>> for Table<'a> {
    fn from(rows: &'a Vec<R>) -> Self {
        rows.as_slice().into()
    }
}
