//! How much each row counts in a plot.

use kernfit::{Column, Dataset, Error, Result};
use std::borrow::Cow;

pub struct Weights<'a> {
    given: Option<Cow<'a, [f64]>>,
    /// The mean of those that are not 0.
    unit: f64,
}

impl<'a> Weights<'a> {
    pub fn of(data: &'a Dataset<'_>) -> Self {
        let given = data.weights().map(|table| match table.column(0) {
            Column::Numbers(values) => values,
            _ => vec![f64::NAN; table.rows()].into(),
        });
        let positive =
            || given.iter().flat_map(|given| given.iter()).filter(|&&weight| weight > 0.0);
        Self { unit: positive().sum::<f64>() / positive().count() as f64, given }
    }

    pub fn check(&self, data: &Dataset<'_>) -> Result<()> {
        let Some(given) = &self.given else { return Ok(()) };
        let problem = match given.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
            Some(row) => {
                let row = data.features().origin().describe_row(row);
                format!("the weight in {row} is not a number of 0 or more")
            }
            None if self.unit.is_nan() => "every row's weight is zero".to_owned(),
            None => return Ok(()),
        };
        Err(Error::data(problem).with_help("give weights of 0 or more; 0 leaves a row out"))
    }

    pub fn are_given(&self) -> bool {
        self.given.is_some()
    }

    pub fn get(&self, row: usize) -> f64 {
        self.given.as_ref().map_or(1.0, |given| given[row])
    }

    /// The weight of each of `rows`, as a multiple of the mean.
    pub fn relative(&self, rows: &[usize]) -> Vec<f64> {
        let unit = if self.are_given() { self.unit } else { 1.0 };
        rows.iter().map(|&row| self.get(row) / unit).collect()
    }

    /// Makes NaN of the `values` of rows that have no weight, so that neither marks nor axes show them.
    pub fn mask(&self, values: &mut Cow<'_, [f64]>) {
        let weights = self.given.iter().flat_map(|given| given.iter()).enumerate();
        for (row, _) in weights.filter(|(_, weight)| **weight == 0.0) {
            values.to_mut()[row] = f64::NAN;
        }
    }
}
