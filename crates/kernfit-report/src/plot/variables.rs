//! A table's columns as numbers to place on an axis, and places on axes as rows to predict.

use super::Plot;
use crate::drawing::axis::{Axis, Ruling};
use kernfit::text::{label_value, match_key};
use kernfit::{Column, ColumnKind, Error, Matrix, Model, Quantity, Result, Table};
use std::borrow::Cow;
use std::collections::HashMap;

/// A column. A label is the index of its level, and whatever cannot be placed is NaN.
pub struct Variable<'a> {
    pub name: String,
    pub values: Cow<'a, [f64]>,
    pub ruling: Ruling,
}

impl<'a> Variable<'a> {
    /// `column` as `levels` if there are any, and otherwise as numbers.
    fn new(name: &str, column: Column<'a>, levels: Option<&[String]>) -> Self {
        let ruling = match (levels, column.kind()) {
            (Some(levels), _) => Ruling::Labels(levels.to_vec()),
            (None, ColumnKind::Date) => Ruling::Dates,
            (None, _) => Ruling::Numbers,
        };
        // As in the library, "1", "1.0" and the number 1 are the same level.
        let number_key = |value: f64| (value + 0.0).to_string();
        let key = |label: &str| label_value(label).map_or_else(|| match_key(label), number_key);
        let mut index = HashMap::new();
        for (k, level) in levels.into_iter().flatten().enumerate() {
            index.entry(key(level)).or_insert(k as f64);
            index.insert(level.clone(), k as f64);
        }
        let level = |key: &str| index.get(key).copied();
        let values = match column {
            Column::Numbers(values) | Column::Dates(values) if levels.is_none() => values,
            Column::Numbers(values) | Column::Dates(values) => {
                values.iter().map(|&value| level(&number_key(value)).unwrap_or(f64::NAN)).collect()
            }
            Column::Categories(labels) => {
                let place = |label: &String| match levels {
                    Some(_) => level(label).or_else(|| level(&key(label))),
                    None => label_value(label),
                };
                let places: Vec<Option<f64>> = labels.levels().iter().map(place).collect();
                let of_code = |code: &u32| places.get(*code as usize).copied().flatten();
                labels.codes().iter().map(|code| of_code(code).unwrap_or(f64::NAN)).collect()
            }
        };
        Self { name: name.to_owned(), values, ruling }
    }

    pub fn axis(&self) -> Axis {
        Axis::new(&self.name, self.ruling.clone(), self.values.iter().copied())
    }

    /// The values of `rows`.
    pub fn pick(&self, rows: &[usize]) -> Vec<f64> {
        rows.iter().map(|&row| self.values[row]).collect()
    }

    /// The points of `rows`, with this across and `other` up.
    pub fn against(&self, other: &Self, rows: &[usize]) -> Vec<(f64, f64)> {
        rows.iter().map(|&row| (self.values[row], other.values[row])).collect()
    }
}

impl Plot<'_> {
    /// The model's feature number `index`.
    pub(super) fn feature(&self, index: usize) -> Result<Variable<'_>> {
        let (table, columns) = (self.data.features(), self.model.features());
        let column = columns[index];
        let position = if table.names().is_some() && self.model.has_names() {
            table.position(column.name)?
        } else if table.cols() == self.model.input_width() {
            column.position
        } else if table.cols() == columns.len() {
            index
        } else {
            let (width, found) = (self.model.input_width(), table.cols());
            return Err(Error::data(format!(
                "the model takes {width} columns, but the data has {found}"
            )));
        };
        let mut feature = Variable::new(column.name, table.column(position), column.levels);
        self.weights.mask(&mut feature.values);
        Ok(feature)
    }

    /// The first target.
    pub(super) fn target(&self) -> Result<Variable<'_>> {
        let (table, name) = (self.data.targets(), self.target_name());
        if table.cols() == 0 {
            return Err(Error::data("this plot needs each row's true value")
                .with_help("give the target too"));
        }
        let column = table.column(table.position(name).unwrap_or(0));
        let mut target = match (&column, self.model.targets().is_empty()) {
            (Column::Categories(labels), true) => {
                let mut levels = labels.levels().to_vec();
                levels.sort_unstable();
                Variable::new(&table.name(0), column, Some(&levels))
            }
            (_, true) => Variable::new(&table.name(0), column, None),
            (_, false) => Variable::new(name, column, self.model.classes()),
        };
        self.weights.mask(&mut target.values);
        Ok(target)
    }

    /// What `model` answers at made-up rows, given as a list of values for each of its numeric columns.
    pub(super) fn ask(
        &self,
        model: &Model,
        quantity: Quantity,
        values: &[Vec<f64>],
    ) -> Result<Matrix> {
        let features = model.features();
        let columns = features.iter().zip(values).map(|(column, values)| match column.kind {
            ColumnKind::Date => Column::Dates(values.into()),
            _ => Column::Numbers(values.into()),
        });
        let mut table = Table::unnamed(columns.collect())?;
        if model.has_names() {
            table =
                table.with_names(features.iter().map(|column| column.name.to_owned()).collect())?;
        }
        Ok(model.compute(quantity, &table, self.context)?.values)
    }

    /// The numbers of all the rows that have weight, or of a random `most` of them.
    pub(super) fn sample(&self, most: usize) -> Vec<usize> {
        let rows: Vec<usize> =
            (0..self.data.rows()).filter(|&row| self.weights.get(row) > 0.0).collect();
        if rows.len() <= most {
            rows
        } else {
            fastrand::Rng::with_seed(0).choose_multiple(rows, most)
        }
    }

    /// The predictions for `rows`.
    pub(super) fn predict(&self, rows: &[usize]) -> Result<Matrix> {
        let all = self.data.features();
        let table = if rows.len() == all.rows() { all.into() } else { all.select_rows(rows) };
        Ok(self.model.compute(Quantity::Prediction, &table, self.context)?.values)
    }
}

/// The output that predicts the first target: of several quantiles, the nearest to the median.
pub fn main_output(model: &Model) -> usize {
    let distance = |name: &String| Some((name.strip_prefix('q')?.parse::<f64>().ok()? - 0.5).abs());
    let distances: Option<Vec<f64>> = model.output_names().iter().map(distance).collect();
    let distances = distances.filter(|_| model.targets().len() == 1).unwrap_or_default();
    (0..distances.len()).min_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap_or(0)
}

/// Those of `rows` that have a value, or a class that the model knows, in all of `variables`.
pub fn drawable(mut rows: Vec<usize>, variables: &[&Variable<'_>]) -> Vec<usize> {
    rows.retain(|&row| variables.iter().all(|variable| variable.values[row].is_finite()));
    rows
}

pub fn column(matrix: &Matrix, j: usize) -> Vec<f64> {
    (0..matrix.rows()).map(|i| matrix[(i, j)]).collect()
}

pub fn paired(x: &[f64], y: &[f64]) -> Vec<(f64, f64)> {
    x.iter().copied().zip(y.iter().copied()).collect()
}
