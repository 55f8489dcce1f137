//! The kernels on their own: values, Gram matrices, explicit [`features`], and a [`check`] of validity.

mod check;
mod features;

pub use check::KernelCheck;
pub use features::FeatureMap;

use crate::base::context::Context;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::table::{Column, Table};
use crate::base::text::counted;
use crate::engine::gram::Gram;
use crate::estimator::bandwidth::Bandwidth;
use crate::estimator::kernel_options::KernelOptions;
use crate::kernels::family::{Form, HIGHEST_DEGREE, Kernel, KernelFunction, Power};
use derive_setters::Setters;
use serde::Deserialize;

/// A kernel to compute with. Unlike a model, it takes columns as they stand, with no scaling.
///
/// ```
/// use kernfit::{Context, Kernel, KernelFormula};
///
/// let square = KernelFormula::new(Kernel::Polynomial).degree(2).coef0(1.0);
/// assert_eq!(square.evaluate(&[2.0, 1.0], &[1.0, 3.0])?, 36.0);
/// let map = square.features(&[[2.0, 1.0]], &Context::new())?;
/// assert_eq!(map.terms, ["x0^2", "x1^2", "x0*x1", "x0", "x1", "1"]);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
pub struct KernelFormula {
    #[setters(skip)]
    kernel: Kernel,
    /// A distance kernel's bandwidth, 1 if not given: one for all columns, or one for each.
    #[setters(into)]
    bandwidth: Option<Vec<f64>>,
    /// The Gaussian kernel's 1/(2 bandwidth²), or the polynomial kernel's multiplier, 1 if not given.
    gamma: Option<f64>,
    /// The polynomial kernel's degree, 2 if not given.
    degree: Option<u32>,
    /// What the polynomial kernel adds to the dot product, 1 if not given.
    coef0: Option<f64>,
}

impl KernelFormula {
    /// `kernel`, with its default parameters.
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, ..Self::default() }
    }

    /// The kernel's value for two rows.
    pub fn evaluate(&self, x: &[f64], y: &[f64]) -> Result<f64> {
        let [x, y] = [x, y].map(|row| MatrixView::from_column(row).transposed());
        Ok(self.gram(x, y, &Context::new())?[(0, 0)])
    }

    /// The kernel's value for each row of `x` with each row of `y`. Columns are matched by name if both
    /// have names.
    pub fn gram<'a>(
        &self,
        x: impl Into<Table<'a>>,
        y: impl Into<Table<'a>>,
        context: &Context,
    ) -> Result<Matrix> {
        let (x, y): (Table<'_>, Table<'_>) = (x.into(), y.into());
        if x.cols() != y.cols() {
            let (first, second) = (counted(x.cols(), "column"), y.cols());
            return Err(Error::data(format!(
                "a kernel compares like rows, but these have {first} and {second}"
            )));
        }
        let order = match (x.names(), y.names()) {
            (Some(names), Some(_)) => y.positions(names)?,
            _ => (0..y.cols()).collect(),
        };
        let (kernel, x, y) = (self.function(x.cols())?, numbers(&x)?, numbers(&y.select(&order))?);
        finite(Gram::new(&kernel, y.view(), context)?.block(x.view(), context)?)
    }

    fn check_parameters(&self) -> Result<KernelOptions> {
        let refuse = |name: &str, value: f64, range: &str| {
            Err(Error::parameter(format!("`{name}` cannot be {value}"))
                .with_help(format!("give a number {range}")))
        };
        let usual = KernelOptions::default();
        let (degree, coef0) =
            (self.degree.unwrap_or(usual.degree), self.coef0.unwrap_or(usual.coef0));
        let widths = self.bandwidth.iter().flatten().map(|&width| ("bandwidth", width));
        let mut sizes = widths.chain(self.gamma.map(|gamma| ("gamma", gamma)));
        if let Some((name, value)) = sizes.find(|(_, value)| !(value.is_normal() && *value > 0.0)) {
            return refuse(name, value, "above 0");
        } else if !(1..=HIGHEST_DEGREE).contains(&degree) {
            return refuse("degree", degree.into(), &format!("from 1 to {HIGHEST_DEGREE}"));
        } else if !(0.0..f64::INFINITY).contains(&coef0) {
            return refuse("coef0", coef0, "of at least 0");
        } else if self.bandwidth.is_some() && self.gamma.is_some() {
            return Err(Error::parameter("`bandwidth` and `gamma` cannot both be given"));
        }
        let bandwidth = self.bandwidth.clone().map_or(Bandwidth::Auto, Bandwidth::from);
        let gamma = self.gamma.map(Into::into);
        let options =
            KernelOptions { kernel: self.kernel, bandwidth, gamma, degree, coef0, ..usual };
        options.check_relevant().map(|()| options)
    }

    fn function(&self, columns: usize) -> Result<KernelFunction> {
        let KernelOptions { degree, coef0, .. } = self.check_parameters()?;
        if columns == 0 {
            return Err(Error::data("the rows have no columns"));
        }
        let power = match (self.kernel, self.kernel.profile()) {
            (_, Some(profile)) => {
                let bandwidths = match self.bandwidth.as_deref() {
                    None => vec![self.gamma.map_or(1.0, |gamma| (0.5 / gamma).sqrt()); columns],
                    Some(&[bandwidth]) => vec![bandwidth; columns],
                    Some(each) if each.len() == columns => each.to_vec(),
                    Some(other) => {
                        let (given, columns) =
                            (counted(other.len(), "value"), counted(columns, "column"));
                        return Err(Error::parameter(format!(
                            "`bandwidth` has {given} for {columns}"
                        ))
                        .with_help("give one, or one for each column"));
                    }
                };
                return Ok(KernelFunction::distance(profile, bandwidths));
            }
            (Kernel::Linear, _) => Power::LINEAR,
            (Kernel::Polynomial, _) => Power { gamma: self.gamma.unwrap_or(1.0), coef0, degree },
            _ => {
                return Err(Error::parameter("a precomputed kernel has no formula")
                    .with_help("choose another `kernel`"));
            }
        };
        Ok(KernelFunction {
            form: Form::Product(power),
            offsets: vec![0.0; columns],
            spreads: vec![1.0; columns],
        })
    }
}

/// The table's cells, all of which must be finite numbers.
fn numbers(table: &Table<'_>) -> Result<Matrix> {
    let mut matrix = Matrix::zeros(table.rows(), table.cols());
    for j in 0..table.cols() {
        let (Column::Numbers(values) | Column::Dates(values)) = table.column(j) else {
            return Err(Error::data(format!(
                "a kernel takes numbers, but column {:?} holds text",
                table.name(j)
            ))
            .with_help("leave it out, or encode it as numbers"));
        };
        if let Some(row) = values.iter().position(|value| !value.is_finite()) {
            let (name, row) = (table.name(j), table.origin().describe_row(row));
            return Err(Error::data(format!("column {name:?} has no finite number in {row}"))
                .with_help("fill the cell, or leave the row out"));
        }
        values.iter().enumerate().for_each(|(i, &value)| matrix[(i, j)] = value);
    }
    Ok(matrix)
}

fn finite(values: Matrix) -> Result<Matrix> {
    if values.as_slice().iter().all(|value| value.is_finite()) {
        return Ok(values);
    }
    Err(Error::new(ErrorKind::Numerical, "the kernel's values overflow")
        .with_help("scale the columns down"))
}
