//! The kernels on their own: values, Gram matrices, explicit features, and a check of validity.

use crate::base::context::Context;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::table::{Column, Table};
use crate::base::text::{counted, grouped};
use crate::engine::gram::Gram;
use crate::estimator::bandwidth::Bandwidth;
use crate::estimator::kernel_options::KernelOptions;
use crate::kernels::family::{Form, HIGHEST_DEGREE, Kernel, KernelFunction, Power};
use derive_setters::Setters;
use faer::{Mat, Side};
use serde::{Deserialize, Serialize};

/// The most terms in a feature map.
const MOST_TERMS: f64 = 1e6;

/// The most rows in a check, whose eigenvalues take cubic time and cannot be interrupted.
const MOST_CHECKED_ROWS: usize = 4000;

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

/// The explicit features of a polynomial kernel: the kernel's value is the dot product of two rows of them.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct FeatureMap {
    /// Each feature's product of columns, such as `a^2*b`, from the highest degree down to `1`.
    pub terms: Vec<String>,
    /// What each product is multiplied by.
    pub coefficients: Vec<f64>,
    /// The features of each row.
    pub values: Matrix,
}

/// Whether a matrix could be a kernel's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct KernelCheck {
    /// Whether it is both symmetric and positive semi-definite.
    pub valid: bool,
    /// Whether it equals its transpose, but for rounding.
    pub symmetric: bool,
    /// Whether no eigenvalue of its symmetric part is negative, but for rounding.
    pub positive_semidefinite: bool,
    /// The smallest eigenvalue of its symmetric part.
    pub smallest_eigenvalue: f64,
    /// The largest.
    pub largest_eigenvalue: f64,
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

    /// The explicit features of each row of `x`, for a linear or polynomial kernel.
    pub fn features<'a>(&self, x: impl Into<Table<'a>>, context: &Context) -> Result<FeatureMap> {
        let table = x.into();
        let Form::Product(Power { gamma, coef0, degree }) = self.function(table.cols())?.form
        else {
            return Err(Error::parameter("a distance kernel has infinitely many features")
                .with_help("pass `kernel=\"polynomial\"` or `kernel=\"linear\"`"));
        };
        let (x, lowest) = (numbers(&table)?, if coef0 > 0.0 { 0 } else { degree });
        let variables = x.cols() - usize::from(coef0 == 0.0);
        let count: f64 = (1..=degree as usize).map(|k| (variables + k) as f64 / k as f64).product();
        if count > MOST_TERMS {
            let message = format!("this kernel has {count:.3e} features; the limit is a million");
            return Err(Error::new(ErrorKind::Limit, message)
                .with_help("lower `degree`, or use fewer columns"));
        }
        context.check_memory(count * (8.0 * x.rows() as f64 + 200.0), "holding the features")?;
        let monomials: Vec<Monomial> =
            (lowest..=degree).rev().flat_map(|total| monomials(x.cols(), total)).collect();
        let factorial = |k: u32| (1..=k).map(f64::from).product::<f64>();
        // The multinomial theorem gives each product's weight in the kernel; a feature takes its root.
        let coefficient = |monomial: &Monomial| {
            let total: u32 = monomial.iter().map(|factor| factor.1).sum();
            let repeats: f64 = monomial.iter().map(|factor| factorial(factor.1)).product();
            let ways = factorial(degree) / repeats / factorial(degree - total);
            (ways * gamma.powi(total as i32) * coef0.powi((degree - total) as i32)).sqrt()
        };
        let coefficients: Vec<f64> = monomials.iter().map(coefficient).collect();
        let values = finite(Matrix::from_fn(x.rows(), monomials.len(), |i, term| {
            let powers = monomials[term].iter().map(|&(j, power)| x[(i, j)].powi(power as i32));
            coefficients[term] * powers.product::<f64>()
        }))?;
        let terms = monomials.iter().map(|monomial| name(monomial, &table)).collect();
        Ok(FeatureMap { terms, coefficients, values })
    }

    /// Checks the kernel's matrix on the rows `x`; or, if the kernel is precomputed, `x` itself.
    pub fn check<'a>(&self, x: impl Into<Table<'a>>, context: &Context) -> Result<KernelCheck> {
        let table = x.into();
        let size = table.rows();
        if size == 0 {
            return Err(Error::data("the data has no rows"));
        } else if size > MOST_CHECKED_ROWS {
            let (size, limit) = (grouped(size), grouped(MOST_CHECKED_ROWS));
            let message = format!("a check takes at most {limit} rows, but got {size}");
            return Err(Error::new(ErrorKind::Limit, message).with_help("check a sample of them"));
        }
        context.check_memory(32.0 * (size * size) as f64, "checking the kernel")?;
        if self.kernel != Kernel::Precomputed {
            return KernelCheck::of(&self.gram(&table, &table, context)?);
        }
        self.check_parameters()?;
        if table.cols() != size {
            let (rows, columns) = (counted(size, "row"), counted(table.cols(), "column"));
            return Err(Error::data(format!(
                "a kernel matrix is square, but this has {rows} and {columns}"
            ))
            .with_help("to check a built-in kernel on these rows, name it with `kernel`"));
        }
        KernelCheck::of(&numbers(&table)?)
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

impl KernelCheck {
    fn of(matrix: &Matrix) -> Result<Self> {
        let size = matrix.rows();
        let largest = matrix
            .as_slice()
            .iter()
            .fold(f64::MIN_POSITIVE, |largest, entry| entry.abs().max(largest));
        let entry = |i, j| matrix[(i, j)] / largest;
        let symmetric =
            (0..size).all(|i| (0..i).all(|j| (entry(i, j) - entry(j, i)).abs() <= 1e-11));
        let eigenvalues = Mat::from_fn(size, size, |i, j| (entry(i, j) + entry(j, i)) / 2.0)
            .self_adjoint_eigenvalues(Side::Lower)
            .map_err(|_| Error::new(ErrorKind::Numerical, "the eigenvalues did not converge"))?;
        // An error of 1e-13 in each entry moves an eigenvalue by no more than this.
        let positive_semidefinite = eigenvalues[0] >= -1e-13 * size as f64;
        Ok(Self {
            valid: symmetric && positive_semidefinite,
            symmetric,
            positive_semidefinite,
            smallest_eigenvalue: eigenvalues[0] * largest,
            largest_eigenvalue: eigenvalues[size - 1] * largest,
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

/// Columns, each with its power.
type Monomial = Vec<(usize, u32)>;

/// Every product of degree `total`, those of fewer columns first.
fn monomials(columns: usize, total: u32) -> Vec<Monomial> {
    let (mut done, mut open) =
        (Vec::new(), std::collections::VecDeque::from([(Monomial::new(), total)]));
    while let Some((monomial, left)) = open.pop_front() {
        if left == 0 {
            done.push(monomial);
            continue;
        }
        for column in monomial.last().map_or(0, |last| last.0 + 1)..columns {
            let lowest = if column + 1 == columns { left } else { 1 };
            let extended = |power| ([&monomial[..], &[(column, power)]].concat(), left - power);
            open.extend((lowest..=left).rev().map(extended));
        }
    }
    done
}

fn name(monomial: &Monomial, table: &Table<'_>) -> String {
    let factor = |&(j, power): &(usize, u32)| match power {
        1 => table.name(j).into_owned(),
        _ => format!("{}^{power}", table.name(j)),
    };
    if monomial.is_empty() {
        "1".to_owned()
    } else {
        monomial.iter().map(factor).collect::<Vec<_>>().join("*")
    }
}
