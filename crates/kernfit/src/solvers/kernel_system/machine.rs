//! A solved kernel system, whichever way it was solved.

use super::exact::ExactFit;
use super::factor::{Factor, System};
use super::local::LocalFit;
use super::nystrom::NystromFit;
use crate::base::archive::{Archive, damaged};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::kernels::family::KernelFunction;
use crate::numeric::linalg::from_faer;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat};

#[derive(Debug)]
pub enum Machine {
    Exact(ExactFit),
    Local(LocalFit),
    Nystrom(NystromFit),
}

impl Machine {
    pub fn kernel(&self) -> &KernelFunction {
        match self {
            Self::Exact(fit) => fit.expansion.kernel(),
            Self::Local(fit) => &fit.kernel,
            Self::Nystrom(fit) => fit.expansion.kernel(),
        }
    }

    /// The penalty that was used: more than was asked for, if rounding called for jitter.
    pub fn penalty(&self) -> f64 {
        match self {
            Self::Exact(fit) => fit.penalty,
            Self::Local(fit) => fit.penalty(),
            Self::Nystrom(fit) => fit.penalty,
        }
    }

    pub fn predict(&self, queries: MatrixView<'_>, context: &Context) -> Result<Matrix> {
        match self {
            Self::Exact(fit) => fit.expansion.predict(queries, context),
            Self::Local(fit) => fit.predict(queries, context),
            Self::Nystrom(fit) => fit.expansion.predict(queries, context),
        }
    }

    /// The posterior variance at each query, for an amplitude of 1.
    pub fn variances(&self, queries: MatrixView<'_>, context: &Context) -> Result<Vec<f64>> {
        match self {
            Self::Exact(fit) => fit.variances(queries, context),
            Self::Nystrom(fit) => fit.variances(queries, context),
            Self::Local(fit) => {
                let blended =
                    fit.blend(queries, 1, |weight| weight, context, &|_, cell, x, context| {
                        Matrix::new(cell.variances(x, context)?, x.rows(), 1)
                    });
                Ok(blended?.into_vec())
            }
        }
    }

    /// `count` joint draws, one in each column, of the posterior's departure from its mean, for an
    /// amplitude of 1.
    pub fn draws(
        &self,
        queries: MatrixView<'_>,
        count: usize,
        seed: u64,
        context: &Context,
    ) -> Result<Matrix> {
        context.check_memory(32.0 * queries.rows() as f64 * count as f64, "holding the samples")?;
        let draw = |covariance, x: MatrixView<'_>, seed, context: &Context| {
            let x = x.to_matrix();
            let prior = (0..x.rows()).map(|i| self.kernel().diagonal(x.row(i))).fold(0.0, f64::max);
            draw(covariance, prior, count, seed, context)
        };
        match self {
            _ if queries.rows() == 0 => Ok(Matrix::zeros(0, count)),
            Self::Exact(fit) => draw(fit.covariance(queries, context)?, queries, seed, context),
            Self::Nystrom(fit) => draw(fit.covariance(queries, context)?, queries, seed, context),
            // Cells draw independently, so the roots of their weights give the blended variance.
            Self::Local(fit) => {
                fit.blend(queries, count, f64::sqrt, context, &|index, cell, x, context| {
                    draw(cell.covariance(x, context)?, x, seed ^ (index as u64) << 32, context)
                })
            }
        }
    }

    pub fn save(&self, archive: &mut Archive) {
        let solver = match self {
            Self::Exact(fit) => (fit.save(archive), "exact"),
            Self::Local(fit) => (fit.save(archive), "local"),
            Self::Nystrom(fit) => (fit.save(archive), "nystrom"),
        };
        archive.put("solver", &solver.1);
    }

    pub fn load(archive: &mut Archive, columns: usize, outputs: usize) -> Result<Self> {
        match archive.take::<String>("solver")?.as_str() {
            "exact" => ExactFit::load(archive, columns, outputs).map(Self::Exact),
            "local" => LocalFit::load(archive, columns, outputs).map(Self::Local),
            "nystrom" => NystromFit::load(archive, columns, outputs).map(Self::Nystrom),
            _ => Err(damaged("solver")),
        }
    }
}

/// Normal draws with the given covariance, which was found by subtraction from variances near `prior`
/// and so is positive only to their rounding.
fn draw(
    covariance: Matrix,
    prior: f64,
    count: usize,
    seed: u64,
    context: &Context,
) -> Result<Matrix> {
    let size = covariance.rows();
    let (points, weights) = (Matrix::from_fn(size, 1, |i, _| i as f64), vec![1.0; size]);
    let kernel = KernelFunction::table(covariance);
    let system =
        System { kernel: &kernel, x: points.view(), weights: &weights, penalty: 1e-12 * prior };
    let factor = Factor::new(system, context)
        .or_else(|_| Factor::new(System { penalty: 1e-8 * prior, ..system }, context))?;
    let mut rng = fastrand::Rng::with_seed(seed);
    let normals = Mat::from_fn(size, count, |_, _| {
        (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
    });
    let mut draws = Mat::zeros(size, count);
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    context.with_faer(|par| {
        let (out, normals) = (draws.as_mut(), normals.as_ref());
        triangular::matmul(
            out,
            full,
            Accum::Replace,
            factor.lower(),
            lower,
            normals,
            full,
            1.0,
            par,
        )
    });
    Ok(from_faer(draws.as_ref()))
}
