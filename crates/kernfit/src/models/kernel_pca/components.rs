//! From a kernel and weighted rows to the expansions that give their principal components.
//!
//! With S the diagonal matrix of the weights' roots, and P the projection that removes its diagonal's
//! direction, the centred and weighted kernel matrix is P S K S P. An eigenpair (λ, v) gives the
//! coefficients S v / √λ, which add up to 0, and an intercept that makes the mean score 0.

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::kernels::family::KernelFunction;
use crate::numeric::linalg::dot;
use crate::prepare::merged::Merged;
use crate::solvers::eigen::kernel_product::KernelProduct;
use crate::solvers::eigen::{Eigenpairs, Eigenproblem};
use faer::{Mat, MatMut, MatRef};

pub struct Components {
    /// From the largest. One that is lost in rounding is 0, and so is its component.
    pub eigenvalues: Vec<f64>,
    /// The sum of all eigenvalues.
    pub trace: f64,
    pub coefficients: Matrix,
    pub intercepts: Vec<f64>,
    pub products: usize,
    pub converged: bool,
}

impl Components {
    pub fn find(
        kernel: &KernelFunction,
        rows: &Merged,
        count: usize,
        context: &Context,
    ) -> Result<Self> {
        let (order, total) = (rows.rows(), rows.weights.iter().sum::<f64>());
        // The weights are taken as parts of their total, so that these make a unit vector.
        let roots: Vec<f64> = rows.weights.iter().map(|weight| (weight / total).sqrt()).collect();
        let mut matrix = KernelProduct::new(kernel, &rows.x, context)?;
        let diagonal: Vec<f64> =
            (0..order).map(|i| roots[i].powi(2) * matrix.diagonal(i)).collect();
        let size: f64 = diagonal.iter().map(|entry| entry.abs()).sum();
        let problem =
            Eigenproblem { order, count: count.min(order), noise: 8.0 * f64::EPSILON * size };

        // Each row's mean kernel value, which rides along with the first product.
        let mut means: Vec<f64> = Vec::new();
        let mut product = |block: MatRef<'_, f64>| {
            let (mut block, width) = (block.to_owned(), block.ncols());
            project(&mut block, &roots, context);
            block.resize_with(order, width + usize::from(means.is_empty()), |i, _| roots[i]);
            weigh(&mut block, &roots);
            let mut images = matrix.times(block.as_ref(), context)?;
            means.extend(images.col_iter().skip(width).flat_map(|column| column.iter()));
            images.truncate(order, width);
            weigh(&mut images, &roots);
            project(&mut images, &roots, context);
            Ok(images)
        };
        let Eigenpairs { mut values, mut vectors, products, converged } =
            problem.solve(&mut product, context)?;

        values.retain(|&value| !problem.tied(value, 0.0));
        vectors.truncate(order, values.len());
        project(&mut vectors, &roots, context);
        let mut first = 0;
        for equal in values.chunk_by(|&larger, &smaller| problem.tied(larger, smaller)) {
            orient(vectors.subcols_mut(first, equal.len()), &roots);
            first += equal.len();
        }
        let coefficients = Matrix::from_fn(order, count, |i, j| {
            values.get(j).map_or(0.0, |value| roots[i] * vectors[(i, j)] / value.sqrt())
        });
        let intercept = |j| -(0..order).map(|i| coefficients[(i, j)] * means[i]).sum::<f64>();
        Ok(Self {
            eigenvalues: (0..count)
                .map(|j| values.get(j).map_or(0.0, |value| value * total))
                .collect(),
            trace: total
                * (0..order).map(|i| diagonal[i] - roots[i].powi(2) * means[i]).sum::<f64>(),
            intercepts: (0..count).map(intercept).collect(),
            coefficients,
            products,
            converged,
        })
    }
}

fn weigh(block: &mut Mat<f64>, roots: &[f64]) {
    for j in 0..block.ncols() {
        block.col_as_slice_mut(j).iter_mut().zip(roots).for_each(|(entry, root)| *entry *= root);
    }
}

/// Removes from each column its part along the unit vector `roots`.
fn project(block: &mut Mat<f64>, roots: &[f64], context: &Context) {
    for j in 0..block.ncols() {
        let column = block.col_as_slice_mut(j);
        let along = dot(context.simd_level(), column, roots);
        column.iter_mut().zip(roots).for_each(|(entry, root)| *entry -= along * root);
    }
}

/// Settles what the eigenvalues leave open: the sign of a lone vector, and the rotation of several
/// with one eigenvalue. Each in turn is pointed at the row that lies farthest out in what is left of
/// their space; of rows equally far, at the last, whose values sort highest.
fn orient(mut vectors: MatMut<'_, f64>, roots: &[f64]) {
    for first in 0..vectors.ncols() {
        let (_, mut rest) = vectors.as_mut().split_at_col_mut(first);
        let reach: Vec<f64> = roots
            .iter()
            .enumerate()
            .map(|(i, root)| rest.as_ref().row(i).norm_l2() / root)
            .collect();
        let farthest = reach.iter().copied().fold(0.0, f64::max);
        let row = reach.iter().rposition(|&reach| reach >= (1.0 - 1e-6) * farthest).unwrap_or(0);
        // The reflection that takes that row onto the first axis, at the end that avoids cancellation.
        let mut normal: Mat<f64> = rest.as_ref().subrows(row, 1).to_owned();
        let length = normal.norm_l2();
        normal[(0, 0)] += length.copysign(normal[(0, 0)]);
        let scale = 2.0 / normal.squared_norm_l2();
        for mut entries in rest.as_mut().row_iter_mut() {
            let along: f64 =
                entries.as_ref().iter().zip(normal.row(0).iter()).map(|(a, b)| a * b).sum();
            entries
                .as_mut()
                .iter_mut()
                .zip(normal.row(0).iter())
                .for_each(|(entry, b)| *entry -= scale * along * b);
        }
        let sign = rest[(row, 0)].signum();
        rest.col_mut(0).iter_mut().for_each(|entry| *entry *= sign);
    }
}
