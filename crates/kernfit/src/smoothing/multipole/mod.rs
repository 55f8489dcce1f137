//! Any kernel's sums in near-linear time, in up to three columns: a fast multipole method.
//!
//! Rows and queries are sorted into the boxes of one [`lattice`], which halves from level to level.
//! Between a box of rows and a box of queries a kernel is, where it is smooth, close to a polynomial
//! in their difference: a [`translation`]. Its sum over the rows then needs only their moments, which
//! the [`tree`] keeps, and is itself a polynomial in the query: [`transfers`] add it to a [`field`].
//! The [`descent`] hands each
//! box's field to its children, with the rows that are still too near, or that straddle the edge of a
//! compact kernel. The smallest boxes pair those with their queries, in [`leaf`].
//!
//! Costs choose between these, but every error is bounded and added up, so a query's sums come with
//! theirs. With a compact kernel in two columns, each query is paired with the order of √n rows.

mod descent;
mod field;
mod lattice;
mod leaf;
mod monomials;
mod nearest;
mod problem;
mod transfers;
mod translation;
mod tree;

pub use descent::Batch;
pub use problem::{MOST_COLUMNS, Multipole};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::context::Context;
    use crate::base::matrix::Matrix;
    use crate::kernels::profile::Profile::*;
    use crate::neighbors::samples::Samples;
    use crate::neighbors::sites::Layout;
    use crate::smoothing::local_sums::local_sums;
    use crate::smoothing::terms::Terms;
    use crate::smoothing::weighted_points::{Extent, WeightedPoints};

    /// Coarse tolerances make translations pay on few rows, and their errors large enough to see.
    #[test]
    fn errors_keep_within_their_bounds() {
        let mut rng = fastrand::Rng::with_seed(5);
        let profiles = [Gaussian, Laplace, Matern32, Matern52, Epanechnikov, Tricube, Uniform];
        for (case, profile) in profiles.repeat(9).into_iter().enumerate() {
            let (cols, degree, outputs) = (1 + case / 7 % 3, case / 21, 1 + case % 3);
            let (offset, on_a_grid) = ([0.0, 1.7e9][rng.usize(..2)], rng.usize(..4) == 0);
            let mut draw = |rows: usize| {
                Matrix::from_fn(rows, cols, |_, _| {
                    let value = rng.f64().powi(3);
                    offset + if on_a_grid { (value * 64.0).floor() / 64.0 } else { value }
                })
            };
            let (x, queries) = (draw(4000), draw(1500));
            let y = Matrix::from_fn(x.rows(), outputs, |_, _| rng.f64());
            let weights = Some((0..x.rows()).map(|_| rng.f64().powi(4) + 1e-3).collect());
            let factors: Vec<f64> = (0..cols).map(|_| 10f64.powf(3.0 * rng.f64() - 1.5)).collect();
            let (samples, terms) =
                (Samples { x, y, weights }, Terms::new((0..cols).collect(), degree, outputs));
            let context = Context::new().vector_bits([512, 256, 128][rng.usize(..3)]);
            let (extent, tolerance) = (Extent::of(&samples), 10f64.powi(-rng.i32(3..8)));

            let points =
                WeightedPoints::new(&samples, &extent, &factors, Layout::Quick, &context).unwrap();
            let sweep = points.sweep(queries.view(), &factors, profile, 0.0, degree);
            let exact = local_sums(&sweep, &terms, &context).unwrap().sums;
            let problem = Multipole::new(&samples, &extent, &factors, profile, &terms, &context)
                .unwrap()
                .unwrap();
            let growths: Vec<f64> = terms
                .factors()
                .map(|columns| columns.iter().flatten().map(|&j| problem.error_growth[j]).product())
                .collect();
            let matrix = (0..growths.len()).flat_map(|s| (0..=s).map(move |t| (s, t)));
            let scales: Vec<f64> = matrix
                .map(|(s, t)| growths[s] * growths[t])
                .chain(growths.repeat(outputs))
                .collect();

            let batch =
                Batch::new(&problem, queries.view(), 0..queries.rows(), tolerance, &context)
                    .unwrap();
            let mut accurate = 0;
            for cell in batch.cells(500).unwrap() {
                let rows = batch.rows(&cell);
                let mut check = |i: usize, sums: &[f64], error: f64| {
                    let (shift, exact) = exact.row(rows[i] as usize).split_last().unwrap();
                    let unshift = (-profile.rate() * shift).exp();
                    for ((sum, exact), scale) in sums.iter().zip(exact).zip(&scales) {
                        let off = (sum - exact * unshift).abs();
                        assert!(
                            off <= (error + 1e-11) * sums[0] * scale,
                            "case {case}: {off} of {}",
                            sums[0]
                        );
                    }
                    accurate += usize::from(error <= 1.5 * tolerance);
                };
                batch.answer(cell, &mut check).unwrap();
            }
            assert!(accurate > queries.rows() * 9 / 10, "case {case}: {accurate} were accurate");
        }
    }
}
