//! The exact solution of a kernel system.

use super::factor::{Factor, System, fill_columns, product, split_columns};
use super::iterative;
use super::observations::Observations;
use crate::base::archive::{Archive, require};
use crate::base::context::{Context, ranges};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::lazy::get_or_build;
use crate::base::matrix::{Matrix, MatrixView};
use crate::engine::expansion::Expansion;
use crate::engine::gram::Gram;
use crate::kernels::family::{Form, KernelFunction};
use crate::numeric::linalg::from_faer;
use faer::prelude::ReborrowMut;
use faer::{Mat, MatMut};
use std::sync::OnceLock;

impl Observations {
    pub fn system<'a>(&'a self, kernel: &'a KernelFunction, penalty: f64) -> System<'a> {
        System { kernel, x: self.x.view(), weights: &self.weights, penalty }
    }
}

/// A solution by factorisation.
pub struct Solved {
    /// A row for each site.
    pub coefficients: Matrix,
    /// The leave-one-out residuals that were asked for, a row for each observation.
    pub residuals: Matrix,
    pub factor: Factor,
}

/// Solves the system, and finds the leave-one-out residuals of the observations at the sites from
/// `first_scored` on. Those of the last third of the sites come almost free.
pub fn solve(
    data: &Observations,
    kernel: &KernelFunction,
    penalty: f64,
    first_scored: usize,
    context: &Context,
) -> Result<Solved> {
    let factor = Factor::new(data.system(kernel, penalty), context)?;
    let (system, outputs) = (data.system(kernel, factor.penalty), data.outputs());
    // The last column is for a target of 1: holding a row out moves the mean of the others.
    let mut solution =
        Mat::from_fn(data.sites(), outputs + 1, |i, j| *data.y.row(i).get(j).unwrap_or(&1.0));
    factor.solve(solution.as_mut());
    let mut residuals = Vec::new();
    for (site, inverse) in (first_scored..).zip(factor.inverse_diagonal(first_scored, context)?) {
        let ridge = system.ridge(site);
        for (targets, weight) in data.at(site).map(|index| data.observation(index)) {
            let share = weight / data.weights[site];
            let unexplained = (1.0 - share) + share * ridge * inverse;
            let drift = data.mean_shift(weight) * solution[(site, outputs)];
            residuals.extend(targets.iter().enumerate().map(|(j, target)| {
                (target - data.y[(site, j)] + ridge * (solution[(site, j)] - drift * target))
                    / unexplained
            }));
        }
    }
    let (scored, coefficients) =
        (residuals.len() / outputs, from_faer(solution.get(.., ..outputs)));
    Ok(Solved { coefficients, residuals: Matrix::new(residuals, scored, outputs)?, factor })
}

#[derive(Debug)]
pub struct ExactFit {
    pub expansion: Expansion,
    /// Each site's weight.
    weights: Vec<f64>,
    pub penalty: f64,
    /// Only variances, and the explanations of small models, need it, and it is too large to save.
    factor: OnceLock<Factor>,
}

impl ExactFit {
    pub fn from_parts(expansion: Expansion, weights: Vec<f64>, penalty: f64) -> Self {
        Self { expansion, weights, penalty, factor: OnceLock::new() }
    }

    /// With `keep_factor`, a factor made on the way is kept for variances.
    pub fn new(
        data: &Observations,
        kernel: &KernelFunction,
        penalty: f64,
        keep_factor: bool,
        context: &Context,
    ) -> Result<Self> {
        let least_ranges: Vec<f64> =
            data.targets.deviations.iter().map(|deviation| 1e-4 * deviation).collect();
        if let Some(coefficients) =
            iterative::solve(data.system(kernel, penalty), &data.y, &least_ranges, context)?
        {
            return Ok(Self::with_coefficients(data, kernel, penalty, coefficients));
        }
        let Solved { coefficients, factor, .. } =
            solve(data, kernel, penalty, data.sites(), context)?;
        let fit = Self::with_coefficients(data, kernel, factor.penalty, coefficients);
        if keep_factor {
            fit.factor.get_or_init(|| factor);
        }
        Ok(fit)
    }

    /// The fit whose `coefficients` [`solve`] has found.
    pub fn with_coefficients(
        data: &Observations,
        kernel: &KernelFunction,
        penalty: f64,
        coefficients: Matrix,
    ) -> Self {
        let means = data.targets.means.clone();
        let expansion = Expansion::new(kernel, data.x.clone(), coefficients, means);
        Self::from_parts(expansion, data.weights.clone(), penalty)
    }

    fn system(&self) -> Result<System<'_>> {
        let (kernel, x) = (self.expansion.kernel(), self.expansion.centres().view());
        if matches!(kernel.form, Form::Table(_)) {
            let message = "a model with a precomputed kernel gives only predictions";
            return Err(Error::new(ErrorKind::Unsupported, message)
                .with_help("deviations, intervals and explanations need a built-in `kernel`"));
        }
        Ok(System { kernel, x, weights: &self.weights, penalty: self.penalty })
    }

    fn factor(&self, context: &Context) -> Result<&Factor> {
        let system = self.system()?;
        get_or_build(&self.factor, || Factor::new(system, context))
    }

    /// The posterior variance at each query, for an amplitude of 1.
    pub fn variances(&self, queries: MatrixView<'_>, context: &Context) -> Result<Vec<f64>> {
        let whitener = Whitener::new(&self.expansion, self.factor(context)?, context)?;
        whitener.variances(queries, context, |_| None)
    }

    /// The posterior covariance of the queries, for an amplitude of 1.
    pub fn covariance(&self, queries: MatrixView<'_>, context: &Context) -> Result<Matrix> {
        let whitener = Whitener::new(&self.expansion, self.factor(context)?, context)?;
        whitener.covariance(queries, context, |_| None)
    }

    /// What a unit of weight at each site multiplies its centred target by, in the prediction at `query`.
    pub fn influences(&self, query: &[f64], context: &Context) -> Result<Vec<f64>> {
        let (system, query) = (self.system()?, MatrixView::from_column(query).transposed());
        let column =
            Matrix::new(self.expansion.similarities(query, context)?.into_vec(), system.size(), 1)?;
        let iterated = match self.factor.get() {
            Some(_) => None,
            None => iterative::solve(system, &column, &[1e-4 * column[(0, 0)].abs()], context)?,
        };
        let column = match iterated {
            Some(solved) => solved.into_vec(),
            None => {
                let mut column = column.into_vec();
                self.factor(context)?.solve(MatMut::from_column_major_slice_mut(
                    &mut column,
                    system.size(),
                    1,
                ));
                column
            }
        };
        Ok(column.iter().zip(&self.weights).map(|(share, weight)| share / weight).collect())
    }

    pub fn save(&self, archive: &mut Archive) {
        self.expansion.save(archive);
        archive.put_vector("site_weights", &self.weights);
        archive.put("penalty", &self.penalty);
    }

    pub fn load(archive: &mut Archive, columns: usize, outputs: usize) -> Result<Self> {
        let expansion = Expansion::load(archive, columns, Some(outputs))?;
        let weights = load_weights(archive, expansion.centres().rows())?;
        Ok(Self::from_parts(expansion, weights, archive.take("penalty")?))
    }
}

pub fn load_weights(archive: &mut Archive, sites: usize) -> Result<Vec<f64>> {
    let weights = archive.take_vector("site_weights", Some(sites))?;
    require(sites > 0 && weights.iter().all(|&weight| weight > 0.0), "weights").map(|()| weights)
}

/// Maps a query to φ = L⁻¹k, its kernel values with some centres whitened by their factor. The centres
/// account for φ·φ' of the prior covariance of two queries.
pub struct Whitener<'a> {
    kernel: &'a KernelFunction,
    gram: Gram,
    factor: &'a Factor,
}

impl<'a> Whitener<'a> {
    pub fn new(expansion: &'a Expansion, factor: &'a Factor, context: &Context) -> Result<Self> {
        Self::over(expansion.kernel(), expansion.centres(), factor, context)
    }

    pub fn over(
        kernel: &'a KernelFunction,
        centres: &Matrix,
        factor: &'a Factor,
        context: &Context,
    ) -> Result<Self> {
        Ok(Self { kernel, gram: Gram::new(kernel, centres.view(), context)?, factor })
    }

    fn write(&self, queries: MatrixView<'_>, mut out: MatMut<'_, f64>, context: &Context) {
        fill_columns(&self.gram, queries, 0, out.rb_mut(), context);
        self.factor.whiten(out);
    }

    /// k(x, x) - φ·φ + ψ·ψ for each query, where `restore` may give the columns ψ from the columns φ.
    pub fn variances(
        &self,
        queries: MatrixView<'_>,
        context: &Context,
        restore: impl Fn(&Mat<f64>) -> Option<Mat<f64>> + Sync,
    ) -> Result<Vec<f64>> {
        let tasks = ranges(queries.rows(), self.factor.task_width()).collect();
        let parts = context.map_items(tasks, |rows| {
            let queries = queries.row_range(rows).to_matrix();
            let mut features = Mat::zeros(self.factor.size(), queries.rows());
            self.write(queries.view(), features.as_mut(), context);
            let restored = restore(&features);
            let variance = |i| {
                let left = self.kernel.diagonal(queries.row(i)) - features.col(i).squared_norm_l2();
                left.max(0.0) + restored.as_ref().map_or(0.0, |all| all.col(i).squared_norm_l2())
            };
            Ok((0..queries.rows()).map(variance).collect::<Vec<_>>())
        })?;
        Ok(parts.concat())
    }

    /// The matrix whose diagonal [`variances`](Self::variances) gives.
    pub fn covariance(
        &self,
        queries: MatrixView<'_>,
        context: &Context,
        restore: impl Fn(&Mat<f64>) -> Option<Mat<f64>>,
    ) -> Result<Matrix> {
        let (count, width) = (queries.rows(), self.factor.task_width());
        let bytes = 16.0 * count as f64 * (count + self.factor.size()) as f64;
        context.check_memory(bytes, "holding the covariance of the queries")?;
        let mut features = Mat::zeros(self.factor.size(), count);
        context.map_items(split_columns(features.as_mut(), width), |(first, out)| {
            self.write(queries.row_range(first..first + out.ncols()), out, context);
            Ok(())
        })?;
        let restored = restore(&features);
        let mut covariance = Gram::new(self.kernel, queries, context)?.block(queries, context)?;
        let all = MatMut::from_column_major_slice_mut(covariance.as_mut_slice(), count, count);
        context.map_items(split_columns(all, width), |(first, mut out)| {
            let width = out.ncols();
            let products = |all: &Mat<f64>| product(all.transpose(), all.subcols(first, width));
            out -= products(&features);
            restored.iter().for_each(|restored| out += products(restored));
            Ok(())
        })?;
        Ok(covariance)
    }
}
