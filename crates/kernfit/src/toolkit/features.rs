//! The explicit features of a linear or polynomial kernel.

use super::{KernelFormula, finite, numbers};
use crate::base::context::Context;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::Matrix;
use crate::base::table::Table;
use crate::kernels::family::{Form, Power};

/// The most terms in a feature map.
const MOST_TERMS: f64 = 1e6;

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

impl KernelFormula {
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
