//! Kernel regression at many queries, to a stated tolerance.
//!
//! Routes are tried from the quickest to the most exact. Each gives a query's sums with their error,
//! and the query moves on to the next unless the solved prediction is surely within the tolerance.

mod answers;
mod by_grid;
mod by_multipole;
mod by_sweeps;

pub use answers::Smoothed;
pub use by_sweeps::NEGLIGIBLE;

use super::gauss_grid::spread::GaussGrid;
use super::local_fit::{LocalFit, Outcome, Uncertainty};
use super::local_sums::local_sums;
use super::multipole::Multipole;
use super::terms::Terms;
use super::weighted_points::{Extent, WeightedPoints};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::lazy::get_or_build;
use crate::base::matrix::MatrixView;
use crate::kernels::metric::Metric;
use crate::kernels::profile::{Profile, Response};
use crate::neighbors::index::{NEAREST, NeighborIndex};
use crate::neighbors::samples::Samples;
use crate::neighbors::sites::Layout;
use crate::numeric::lanes::LANES;
use std::sync::OnceLock;

/// What to report of each query's polynomial.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Report {
    /// Its value, for each output.
    Values,
    /// Its slope along every column, for each output, in their own units.
    Slopes,
}

#[derive(Debug)]
pub struct Smoother {
    pub samples: Samples,
    /// One over each column's bandwidth.
    pub factors: Vec<f64>,
    pub profile: Profile,
    pub terms: Terms,
    /// The error allowed in a prediction, as a part of the target's range. At 0 nothing is approximated.
    pub tolerance: f64,
    extent: Extent,
    points: OnceLock<WeightedPoints>,
    grid: OnceLock<GaussGrid>,
    multipole: OnceLock<Option<Multipole>>,
}

impl Smoother {
    pub fn new(
        samples: Samples,
        factors: Vec<f64>,
        profile: Profile,
        terms: Terms,
        tolerance: f64,
    ) -> Self {
        let extent = Extent::of(&samples);
        Self {
            samples,
            factors,
            profile,
            terms,
            tolerance,
            extent,
            points: OnceLock::new(),
            grid: OnceLock::new(),
            multipole: OnceLock::new(),
        }
    }

    /// Which routes are taken depends on the rows and the queries alone, never on what is cached.
    pub fn smooth(
        &self,
        queries: MatrixView<'_>,
        report: Report,
        context: &Context,
    ) -> Result<Smoothed> {
        let grid = self.grid(queries, context)?;
        let mut all = match grid {
            Some(grid) => self.by_grid(grid, queries, report, context)?,
            None => self.blank(queries.rows(), report),
        };
        if let Some(grid) = grid {
            self.by_rows_nearby(grid, queries, &mut all, context)?;
        }
        let multipole = self.by_multipole(queries, &mut all, context)?;
        let waiting = all.with_outcome(Outcome::Uncertain);
        if !waiting.is_empty() {
            self.by_sweeps(self.points(context)?, queries, waiting, &mut all, context)?;
        }
        let empty = all.with_outcome(Outcome::Empty);
        if report == Report::Values && !empty.is_empty() {
            let chosen = queries.select_rows(&empty);
            // Indexing all the rows for a few queries would take as long again, and as much memory.
            let nearest = multipole
                .filter(|_| empty.len() < self.samples.rows() / 64)
                .and_then(|multipole| multipole.rows_nearest(chosen.view(), &self.extent));
            let values = match nearest {
                Some(rows) => NeighborIndex::new(
                    &rows,
                    self.factors.clone(),
                    Metric::Euclidean,
                    Layout::Quick,
                    context,
                )?
                .means(chosen.view(), NEAREST, context)?,
                None => self.points(context)?.index.means(chosen.view(), NEAREST, context)?,
            };
            all.fill(
                empty.iter().copied(),
                &Smoothed { values, outcomes: vec![Outcome::Empty; empty.len()], report },
            );
        }
        Ok(all)
    }

    /// Each training row's weight in the prediction at `query`, and its similarity, summed directly.
    pub fn row_weights(&self, query: &[f64], context: &Context) -> Result<Vec<(f64, f64)>> {
        let (points, queries) =
            (self.points(context)?, MatrixView::from_column(query).transposed());
        let sums = local_sums(
            &points.sweep(queries, &self.factors, self.profile, 0.0, self.terms.degree),
            &self.terms,
            context,
        )?
        .sums;
        let (mut fit, mut sizes) = (LocalFit::new(&self.terms, 0.0), vec![0.0; query.len()]);
        self.extent.sizes(|j| query[j], &self.factors, &mut sizes);
        if fit.solve(sums.row(0), Uncertainty { relative: 0.0, sizes: &sizes, growth: None })
            == Outcome::Empty
        {
            let mut weights = vec![(0.0, 0.0); self.samples.rows()];
            points
                .index
                .row_weights(&self.samples, query, NEAREST, context)?
                .into_iter()
                .for_each(|found| weights[found.row].0 = found.weight);
            return Ok(weights);
        }
        let (shift, total) = (sums[(0, self.terms.sum_count())], self.extent.targets[0].weight);
        let difference =
            |row: usize, j: usize| (self.samples.x[(row, j)] - query[j]) * self.factors[j];
        let similarities = |shift: f64| {
            let mut lanes = vec![[0.0; LANES]; self.samples.rows().div_ceil(LANES)];
            for (row, squared) in (0..self.samples.rows()).zip(lanes.as_flattened_mut()) {
                *squared = (0..query.len())
                    .fold(0.0, |sum, j| difference(row, j).mul_add(difference(row, j), sum));
            }
            self.profile.apply(context.simd_level(), Response::Similarity, &mut lanes, shift);
            lanes.into_flattened()
        };
        let (shifted, plain, terms) =
            (similarities(shift), similarities(0.0), self.terms.factors().collect::<Vec<_>>());
        let weigh = |row: usize| {
            let term = |columns: &[Option<usize>; 2]| {
                columns.iter().flatten().map(|&j| difference(row, j)).product::<f64>()
            };
            let reach: f64 = terms
                .iter()
                .zip(&fit.influence)
                .map(|(columns, influence)| term(columns) * influence)
                .sum();
            (shifted[row] * self.samples.weight(row) / total * reach, plain[row])
        };
        Ok((0..self.samples.rows()).map(weigh).collect())
    }

    fn points(&self, context: &Context) -> Result<&WeightedPoints> {
        get_or_build(&self.points, || {
            WeightedPoints::new(&self.samples, &self.extent, &self.factors, Layout::Quick, context)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::matrix::Matrix;

    /// Sweeps would still give the right answers, but in quadratic time.
    #[test]
    fn awkward_columns_need_no_sweeps() {
        let mut rng = fastrand::Rng::with_seed(1);
        let cases: [(&[f64], f64); 4] =
            [(&[289.0, 0.1], 0.5), (&[1e7], 0.5), (&[100.0], 1e4), (&[0.2, 0.3], 0.5)];
        for (bandwidths, first) in cases {
            let mut x = Matrix::from_fn(3000, bandwidths.len(), |_, _| rng.f64());
            x[(0, 0)] = first;
            let samples =
                Samples { y: Matrix::from_fn(x.rows(), 1, |_, _| rng.f64()), x, weights: None };
            for (profile, degree) in [Profile::Gaussian, Profile::Laplace, Profile::Epanechnikov]
                .into_iter()
                .zip([2, 1, 2])
            {
                let (factors, terms) = (
                    bandwidths.iter().map(|width| 1.0 / width).collect(),
                    Terms::new((0..bandwidths.len()).collect(), degree, 1),
                );
                let smoother = Smoother::new(samples.clone(), factors, profile, terms, 1e-9);
                smoother
                    .smooth(samples.x.view().row_range(1..3000), Report::Values, &Context::new())
                    .unwrap();
                assert!(smoother.points.get().is_none(), "{profile:?} at {bandwidths:?}");
            }
        }
    }

    #[test]
    fn a_few_queries_out_of_reach_get_the_nearest_rows_and_their_ties() {
        let mut rng = fastrand::Rng::with_seed(2);
        // The middle of the hole is as far from the rows on each of its sides.
        let x = Matrix::from_fn(6000, 2, |_, _| {
            f64::from([rng.u8(..9), rng.u8(12..21)][rng.usize(..2)])
        });
        let mut queries = x.view().row_range(0..400).to_matrix();
        for (i, place) in [[10.0, 3.0], [10.0, 10.0], [-2.0, 4.5], [25.0, 30.0]].iter().enumerate()
        {
            queries.row_mut(i).copy_from_slice(place);
        }
        let weights = Some((0..x.rows()).map(|_| 0.1 + rng.f64()).collect());
        let samples = Samples { y: Matrix::from_fn(x.rows(), 2, |_, _| rng.f64()), x, weights };
        let [quick, exact] = [1e-9, 0.0].map(|tolerance| {
            let smoother = Smoother::new(
                samples.clone(),
                vec![0.7; 2],
                Profile::Tricube,
                Terms::new(Vec::new(), 0, 2),
                tolerance,
            );
            let found = smoother.smooth(queries.view(), Report::Values, &Context::new()).unwrap();
            assert_eq!(found.with_outcome(Outcome::Empty), [0, 1, 2, 3]);
            assert_eq!(smoother.points.get().is_none(), tolerance > 0.0);
            found.values.into_vec()
        });
        assert!(quick.iter().zip(exact).all(|(quick, exact)| (quick - exact).abs() < 1e-9));
    }

    #[test]
    fn a_grid_too_long_to_count_is_refused() {
        let mut x = Matrix::from_fn(4_100_000, 1, |i, _| (i % 1000) as f64 / 1000.0);
        let y = x.clone();
        x[(5, 0)] = 1e6;
        let samples = Samples { x, y, weights: None };
        let smoother = Smoother::new(
            samples,
            vec![100.0],
            Profile::Gaussian,
            Terms::new(Vec::new(), 0, 1),
            1e-6,
        );
        let found =
            smoother.smooth(MatrixView::from_column(&[0.5; 2000]), Report::Values, &Context::new());
        assert!((found.unwrap().values[(0, 0)] - 0.5).abs() < 1e-6);
    }
}
