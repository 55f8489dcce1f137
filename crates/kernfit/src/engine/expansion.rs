//! What every kernel machine predicts with: f(x) = Σ αᵢ k(x, xᵢ) + b.

use super::gram::Gram;
use super::offload::weighted_sums;
use super::order::Order;
use super::panels::{LEAF, Padding, Panels};
use super::points::Points;
use super::sweep::{Accuracy, Sweep};
use crate::base::archive::{Archive, require};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::lazy::get_or_build;
use crate::base::matrix::{Matrix, MatrixView};
use crate::kernels::family::{Form, KernelFunction, Power};
use crate::kernels::profile::{Profile, Response};
use std::sync::OnceLock;

/// Similarities below this are skipped. Coefficients of both signs cancel, so it lies below rounding.
const NEGLIGIBLE: f64 = 1e-18;

#[derive(Debug)]
pub struct Expansion {
    kernel: KernelFunction,
    centres: Matrix,
    coefficients: Matrix,
    intercepts: Vec<f64>,
    /// The centres and their coefficients, as a sweep wants them.
    packed: OnceLock<(Points, Panels)>,
    gram: OnceLock<Gram>,
    slopes: OnceLock<Matrix>,
}

impl Expansion {
    /// `coefficients` has a row for each of `centres`, of which there may be none, and a column for each
    /// of `intercepts`.
    pub fn new(
        kernel: &KernelFunction,
        centres: Matrix,
        coefficients: Matrix,
        intercepts: Vec<f64>,
    ) -> Self {
        // The training table is of no use to prediction, and is large.
        let kernel = match kernel.form {
            Form::Table(_) => KernelFunction::table(Matrix::default()),
            _ => kernel.clone(),
        };
        let (packed, gram, slopes) = Default::default();
        Self { kernel, centres, coefficients, intercepts, packed, gram, slopes }
    }

    pub fn kernel(&self) -> &KernelFunction {
        &self.kernel
    }

    pub fn centres(&self) -> &Matrix {
        &self.centres
    }

    pub fn coefficients(&self) -> &Matrix {
        &self.coefficients
    }

    pub fn intercepts(&self) -> &[f64] {
        &self.intercepts
    }

    /// A row of outputs for each query. With a precomputed kernel, a query is its kernel values.
    pub fn predict(&self, queries: MatrixView<'_>, context: &Context) -> Result<Matrix> {
        let (rows, outputs) = (queries.rows(), self.intercepts.len());
        let sums = match self.kernel.form {
            _ if rows == 0 || self.centres.rows() == 0 => Matrix::zeros(rows, outputs),
            Form::Distance(profile) => self.sweep(profile, queries, context)?,
            Form::Product(power @ Power { degree: 1, .. }) => self.linear(power, queries),
            Form::Product(_) => {
                self.gram(context)?.times(queries, self.coefficients.view(), context)?
            }
            Form::Table(_) => Matrix::from_fn(rows, outputs, |i, output| {
                let term = |centre| {
                    queries.get(i, self.centres[(centre, 0)] as usize)
                        * self.coefficients[(centre, output)]
                };
                (0..self.centres.rows()).map(term).sum()
            }),
        };
        Ok(Matrix::from_fn(rows, outputs, |i, output| sums[(i, output)] + self.intercepts[output]))
    }

    /// Each query's kernel value with each centre.
    pub fn similarities(&self, queries: MatrixView<'_>, context: &Context) -> Result<Matrix> {
        match self.kernel.form {
            Form::Table(_) => Ok(Matrix::from_fn(queries.rows(), self.centres.rows(), |i, j| {
                queries.get(i, self.centres[(j, 0)] as usize)
            })),
            _ => self.gram(context)?.block(queries, context),
        }
    }

    fn gram(&self, context: &Context) -> Result<&Gram> {
        get_or_build(&self.gram, || Gram::new(&self.kernel, self.centres.view(), context))
    }

    fn sweep(
        &self,
        profile: Profile,
        queries: MatrixView<'_>,
        context: &Context,
    ) -> Result<Matrix> {
        let factors = self.kernel.factors();
        let (points, values) = get_or_build(&self.packed, || {
            let (x, count) = (self.centres.view(), self.centres.rows());
            let order = Order::spatial(x, (0..count as u32).collect(), &factors, LEAF, context)?;
            let values =
                Panels::pack(count, self.intercepts.len(), Padding::Zeros, context, |i, out| {
                    out.copy_from_slice(self.coefficients.row(order.rows[i] as usize))
                })?;
            Ok((Points::new(x, &order, context)?, values))
        })?;
        let sweep = Sweep {
            points,
            values,
            proxies: None,
            factors: &factors,
            profile,
            response: Response::Similarity,
            accuracy: Accuracy::Absolute { tolerance: NEGLIGIBLE },
            queries,
            excluded: None,
        };
        Ok(weighted_sums(&sweep, context)?.sums)
    }

    /// A kernel of degree 1 sums to one slope for each column, and a constant, which comes last.
    fn linear(&self, power: Power, queries: MatrixView<'_>) -> Matrix {
        let (cols, outputs) = (self.centres.cols(), self.intercepts.len());
        let slopes = self.slopes.get_or_init(|| {
            Matrix::from_fn(outputs, cols + 1, |output, j| {
                let feature = |i| match self.centres.row(i).get(j) {
                    Some(&value) => power.gamma * self.kernel.scaled(j, value),
                    None => power.coef0,
                };
                (0..self.centres.rows()).map(|i| feature(i) * self.coefficients[(i, output)]).sum()
            })
        });
        Matrix::from_fn(queries.rows(), outputs, |i, output| {
            let term = |j| slopes[(output, j)] * self.kernel.scaled(j, queries.get(i, j));
            (0..cols).map(term).sum::<f64>() + slopes[(output, cols)]
        })
    }

    pub fn save(&self, archive: &mut Archive) {
        self.kernel.save(archive);
        archive.put_matrix("centres", self.centres.clone());
        archive.put_matrix("coefficients", self.coefficients.clone());
        archive.put_vector("intercepts", &self.intercepts);
    }

    /// Reads an expansion whose queries have `columns` columns, and which has `outputs` outputs if
    /// that is given.
    pub fn load(archive: &mut Archive, columns: usize, outputs: Option<usize>) -> Result<Self> {
        let kernel = KernelFunction::load(archive, columns)?;
        let centres = archive.take_matrix("centres", None, kernel.spreads.len())?;
        let intercepts = archive.take_vector("intercepts", outputs)?;
        let coefficients =
            archive.take_matrix("coefficients", Some(centres.rows()), intercepts.len())?;
        let in_table = !matches!(kernel.form, Form::Table(_))
            || centres.as_slice().iter().all(|column| (0.0..columns as f64).contains(column));
        let finite = [centres.as_slice(), coefficients.as_slice(), &intercepts]
            .iter()
            .all(|values| values.iter().all(|value| value.is_finite()));
        require(in_table && finite && !intercepts.is_empty(), "kernel expansion")?;
        Ok(Self::new(&kernel, centres, coefficients, intercepts))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::gram::tests::{kernels, plain};

    #[test]
    fn a_reloaded_expansion_is_the_plain_sum() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut draw = |rows, cols| Matrix::from_fn(rows, cols, |_, _| rng.f64());
        let (x, queries, coefficients) = (draw(300, 4), draw(70, 4), draw(300, 2));
        for kernel in kernels(4, 0.0) {
            let mut archive = Archive::default();
            Expansion::new(&kernel, x.clone(), coefficients.clone(), vec![1.0, 2.0])
                .save(&mut archive);
            let expansion = Expansion::load(&mut archive, 4, Some(2)).unwrap();
            let found = expansion.predict(queries.view(), &Context::new()).unwrap();
            for i in 0..70 {
                let term = |j| coefficients[(j, 1)] * plain(&kernel, queries.row(i), x.row(j));
                assert!((found[(i, 1)] - 2.0 - (0..300).map(term).sum::<f64>()).abs() < 1e-11);
            }
        }
    }
}
