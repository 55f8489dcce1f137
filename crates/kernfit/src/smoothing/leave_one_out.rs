//! Kernel regression's leave-one-out error, and its gradient by the logarithm of each bandwidth.
//!
//! A held-out row's site is left out of the sweep, and the site's other rows are then added back. If a
//! row's similarity k grows by dk, the prediction grows by dk · w · (influence · φ) · (y - coefficients · φ),
//! whatever the degree; a second sweep adds that up against each column's squared differences.

use super::local_fit::{LocalFit, Outcome, Uncertainty};
use super::local_sums::local_sums;
use super::terms::Terms;
use super::weighted_points::{Extent, WeightedPoints};
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::lazy::get_or_build;
use crate::base::matrix::Matrix;
use crate::engine::backend::{Reduction, Term};
use crate::engine::sweep::{Pairs, Reducer, Sweep};
use crate::kernels::profile::{Profile, Response};
use crate::neighbors::held_out::{HeldOut, held_out_rows, thinned};
use crate::neighbors::index::{NEAREST, Share};
use crate::neighbors::samples::Samples;
use crate::neighbors::shortlist::Neighbor;
use crate::neighbors::sites::Layout;
use crate::numeric::distinct::Distinct;
use crate::numeric::lanes::{Lanes, all, get};
use fearless_simd::{dispatch, prelude::*};
use std::sync::OnceLock;

/// Tuning needs fewer digits than predictions do.
const TOLERANCE: f64 = 1e-7;

/// Groups the rows that are held out together, given those at equal positions.
pub type FindCopies<'a> = &'a (dyn Fn(&Distinct, &Samples) -> Option<Distinct> + Sync);

/// Rows, indexed once for all the bandwidths that will be tried.
pub struct Problem<'a> {
    samples: &'a Samples,
    terms: &'a Terms,
    extent: Extent,
    points: WeightedPoints,
    units: Vec<HeldOut>,
    context: &'a Context,
}

/// The rows that are scored, each against all the others.
pub struct Trial<'a> {
    problem: &'a Problem<'a>,
    units: Vec<HeldOut>,
    sites: Vec<u32>,
    queries: Matrix,
    /// Each one's nearest other row's targets, for when a compact kernel reaches none.
    nearest: OnceLock<Matrix>,
}

impl<'a> Problem<'a> {
    /// `factors` shape the tree.
    pub fn new(
        samples: &'a Samples,
        terms: &'a Terms,
        factors: &[f64],
        find_copies: FindCopies<'_>,
        context: &'a Context,
    ) -> Result<Self> {
        let (positions, extent) = (Distinct::rows_of(samples.x.view()), Extent::of(samples));
        let points =
            WeightedPoints::new(samples, &extent, factors, Layout::Merged(&positions), context)?;
        let units =
            held_out_rows(samples, &points.index.sites, find_copies(&positions, samples).as_ref());
        Ok(Self { samples, terms, extent, points, units, context })
    }

    /// The rows that differ from one another, as far as holding out goes.
    pub fn unit_count(&self) -> usize {
        self.units.len()
    }

    /// A trial on at most `most` rows.
    pub fn trial(&self, most: usize, seed: u64) -> Trial<'_> {
        let units = thinned(&self.units, most, seed);
        let sites: Vec<u32> = units.iter().map(|unit| unit.site).collect();
        Trial {
            problem: self,
            queries: self.points.index.sites.positions(&sites),
            units,
            sites,
            nearest: OnceLock::new(),
        }
    }

    /// A loss as a root mean square: in the target's units, if there is one target.
    pub fn error(&self, loss: f64) -> f64 {
        loss.sqrt() * if let [target] = self.extent.targets[..] { target.deviation() } else { 1.0 }
    }

    /// Adds to `sums`, whose shift is `shift`, the rows that stay at `unit`'s site. Returns the new shift.
    fn add_back(&self, unit: &HeldOut, profile: Profile, sums: &mut [f64], shift: f64) -> f64 {
        let (index, site) = (&self.points.index, unit.site as usize);
        if index.sites.range(site).len() == unit.count as usize {
            return shift;
        }
        let (unshift, total) = ((-profile.rate() * shift).exp(), self.extent.targets[0].weight);
        sums.iter_mut().for_each(|sum| *sum *= unshift);
        sums[0] += (index.summary(site).0 - unit.weight).max(0.0) / total;
        for (output, &own) in self.samples.y.row(unit.row as usize).iter().enumerate() {
            sums[self.terms.target_sum(output, 0)] += self.points.values.get(site, 1 + output)
                - unit.weight / total * self.extent.scaled(output, own);
        }
        0.0
    }
}

impl Trial<'_> {
    pub fn rows(&self) -> usize {
        self.units.len()
    }

    /// The pairs that a loss takes on the processor, so that no budget depends on the device.
    pub fn pairs(&self, profile: Profile, factors: &[f64]) -> Result<u64> {
        let Problem { terms, context, .. } = *self.problem;
        Ok(local_sums(&self.sweep(profile, factors)?, terms, &context.without_device())?.pairs)
    }

    /// The mean squared error, each target in units of its own deviation.
    pub fn loss(&self, profile: Profile, factors: &[f64]) -> Result<f64> {
        Ok(self.fit_all(profile, factors, false)?.0)
    }

    /// The loss, and its derivative by the logarithm of each column's bandwidth.
    pub fn loss_and_gradient(&self, profile: Profile, factors: &[f64]) -> Result<(f64, Vec<f64>)> {
        let Problem { terms, context, .. } = *self.problem;
        let (loss, fits) = self.fit_all(profile, factors, true)?;
        let sweep = Sweep { response: Response::Sensitivity, ..self.sweep(profile, factors)? };
        let sums = match context.device() {
            Some(device) => {
                let terms: Vec<Term> = terms.factors().collect();
                let fits = fits.view().transposed().row_range(1..fits.cols()).transposed();
                sweep.reduce_on(device, Reduction::Gradient { terms: &terms, fits }, context)?.sums
            }
            None => sweep.reduce(&GradientSums { terms, factors, fits: &fits }, context)?.sums,
        };
        let mut gradient = vec![0.0; factors.len()];
        for query in 0..self.rows() {
            // Either way a row ends in each column's part, and then the shift.
            let (parts, shift) =
                sums.row(query)[sums.cols() - 1 - factors.len()..].split_at(factors.len());
            let reshift = (profile.rate() * (fits[(query, 0)] - shift[0])).min(700.0).exp();
            gradient.iter_mut().zip(parts).for_each(|(slope, sum)| *slope += sum * reshift);
        }
        Ok((loss, gradient))
    }

    fn sweep<'s>(&'s self, profile: Profile, factors: &'s [f64]) -> Result<Sweep<'s>> {
        let Problem { points, terms, context, .. } = self.problem;
        let sweep = points.sweep(
            self.queries.view(),
            factors,
            profile,
            TOLERANCE / [1.0, 10.0, 100.0][terms.degree],
            terms.degree,
        );
        Ok(Sweep {
            proxies: points.proxies(usize::MAX, context)?,
            excluded: Some(&self.sites),
            ..sweep
        })
    }

    /// The loss and, if `keep`, for each query what [`GradientSums`] needs.
    fn fit_all(&self, profile: Profile, factors: &[f64], keep: bool) -> Result<(f64, Matrix)> {
        const TASK: usize = 1024;
        let Problem { samples, terms, ref extent, context, .. } = *self.problem;
        let swept = local_sums(&self.sweep(profile, factors)?, terms, context)?;
        let nearest = profile.is_compact().then(|| self.nearest()).transpose()?;
        let (count, sum_count) = (terms.count(), terms.sum_count());
        let scale =
            1.0 / self.units.iter().map(|unit| unit.weight).sum::<f64>() / terms.outputs as f64;
        let importance: Vec<f64> = extent
            .targets
            .iter()
            .map(|target| {
                if target.range() > 0.0 {
                    scale * (target.range() / target.deviation()).powi(2)
                } else {
                    0.0
                }
            })
            .collect();
        let mut fits =
            Matrix::zeros(self.rows(), if keep { 1 + 2 * count + terms.outputs } else { 1 });
        let width = fits.cols();
        let tasks =
            ranges(self.rows(), TASK).zip(fits.as_mut_slice().chunks_mut(TASK * width)).collect();
        let losses =
            context.map_items(tasks, |(queries, fits): (std::ops::Range<usize>, &mut [f64])| {
                let (mut fit, mut sizes, mut sums, mut loss) = (
                    LocalFit::new(terms, 0.0),
                    vec![0.0; factors.len()],
                    vec![0.0; sum_count],
                    0.0,
                );
                for (query, kept) in queries.zip(fits.chunks_exact_mut(width)) {
                    let unit = &self.units[query];
                    sums.copy_from_slice(&swept.sums.row(query)[..sum_count]);
                    kept[0] = self.problem.add_back(
                        unit,
                        profile,
                        &mut sums,
                        swept.sums[(query, sum_count)],
                    );
                    extent.sizes(|j| self.queries[(query, j)], factors, &mut sizes);
                    let empty = fit
                        .solve(&sums, Uncertainty { relative: 0.0, sizes: &sizes, growth: None })
                        == Outcome::Empty;
                    for (output, &own) in samples.y.row(unit.row as usize).iter().enumerate() {
                        let fallback = || {
                            nearest
                                .map(|nearest| extent.scaled(output, nearest[(query, output)]))
                                .filter(|value| !value.is_nan())
                        };
                        let residual =
                            if empty { fallback().unwrap_or(0.0) } else { fit.prediction(output) }
                                - extent.scaled(output, own);
                        loss += unit.weight * importance[output] * residual * residual;
                        if keep && !empty {
                            let pull = 2.0 * unit.weight * importance[output] * residual;
                            kept[1..][..count].copy_from_slice(&fit.influence);
                            kept[1 + count..][..count]
                                .iter_mut()
                                .zip(&fit.coefficients[output * count..])
                                .for_each(|(sum, coefficient)| *sum += pull * coefficient);
                            kept[1 + 2 * count + output] = pull;
                        }
                    }
                }
                Ok(loss)
            })?;
        Ok((losses.iter().sum(), fits))
    }

    fn nearest(&self) -> Result<&Matrix> {
        let (index, Problem { terms, context, .. }) = (&self.problem.points.index, self.problem);
        let mean =
            |shares: &mut Vec<Share>, query: usize, neighbors: &[Neighbor], out: &mut [f64]| {
                let others: Vec<Neighbor> = neighbors
                    .iter()
                    .copied()
                    .filter(|neighbor| neighbor.point != self.sites[query])
                    .collect();
                index.shares(&others, NEAREST, shares);
                index.mean(shares, out);
            };
        get_or_build(&self.nearest, || {
            Ok(index.search(self.queries.view(), 2).answer(terms.outputs, context, mean)?.0)
        })
    }
}

/// Sums the weighted sensitivities, which the sweep prunes by, and then each column's part of the gradient.
struct GradientSums<'a> {
    terms: &'a Terms,
    factors: &'a [f64],
    /// For each query: its shift, its influence, its outputs' coefficients summed by pull, and each
    /// output's pull, which is the loss's derivative by that prediction.
    fits: &'a Matrix,
}

impl Reducer for GradientSums<'_> {
    fn sum_count(&self) -> usize {
        1 + self.factors.len()
    }

    fn absorb(&self, pairs: &Pairs<'_>, sums: &mut [f64], scratch: &mut Lanes) {
        dispatch!(pairs.level, simd => self.absorb_with(simd, pairs, sums, scratch));
    }
}

impl GradientSums<'_> {
    #[inline(always)]
    fn absorb_with<S: Simd>(
        &self,
        simd: S,
        pairs: &Pairs<'_>,
        sums: &mut [f64],
        scratch: &mut Lanes,
    ) {
        let (count, cols) = (self.terms.count(), self.factors.len());
        let (influence, rest) = self.fits.row(pairs.row)[1..].split_at(count);
        let (coefficients, pulls) = rest.split_at(count);
        let (terms, changes) = scratch.room(count + pairs.responses.len()).split_at_mut(count);
        let mut mass = all(simd, 0.0);
        for (panel, (responses, change)) in pairs.responses.iter().zip(&mut *changes).enumerate() {
            let (responses, values) = (get(simd, responses), pairs.values.panel(panel));
            let (mut reach, mut fitted, mut pulled) =
                (all(simd, influence[0]), all(simd, coefficients[0]), all(simd, 0.0));
            if count > 1 {
                self.terms.evaluate(
                    simd,
                    pairs.coordinates.panel(panel),
                    pairs.query,
                    self.factors,
                    terms,
                    1,
                );
                for ((term, &influence), &coefficient) in
                    terms.iter().zip(influence).zip(coefficients).skip(1)
                {
                    (reach, fitted) = (
                        get(simd, term).mul_add(influence, reach),
                        get(simd, term).mul_add(coefficient, fitted),
                    );
                }
            }
            for (targets, &pull) in values[1..].iter().zip(pulls) {
                pulled = get(simd, targets).mul_add(pull, pulled);
            }
            mass = responses.mul_add(get(simd, &values[0]), mass);
            (responses * reach * (pulled - get(simd, &values[0]) * fitted)).store_array(change);
        }
        sums[0] += mass.reduce_sum();
        for (col, sum) in sums[1..].iter_mut().enumerate() {
            let mut parts = [all(simd, 0.0); 4];
            for (changes, leaf) in changes
                .as_chunks::<4>()
                .0
                .iter()
                .zip(pairs.coordinates.lanes.chunks_exact(4 * cols))
            {
                for (panel, part) in parts.iter_mut().enumerate() {
                    let difference = get(simd, &leaf[panel * cols + col]) - pairs.query[col];
                    *part = (difference * get(simd, &changes[panel])).mul_add(difference, *part);
                }
            }
            *sum += ((parts[0] + parts[1]) + (parts[2] + parts[3])).reduce_sum()
                * self.factors[col]
                * self.factors[col];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_matches_differences_of_the_loss() {
        let mut rng = fastrand::Rng::with_seed(1);
        // On a lattice, so that some rows share a site.
        let x = Matrix::from_fn(400, 3, |_, _| f64::from(rng.u8(..9)) / 8.0);
        let y = Matrix::from_fn(400, 2, |i, j| (3.0 * x[(i, j)]).sin() + rng.f64());
        let samples = Samples { x, y, weights: Some((0..400).map(|_| 0.5 + rng.f64()).collect()) };
        let (context, factors) = (Context::new(), [1.7, 1.3, 1.1]);
        for degree in 0..3 {
            let terms = Terms::new(vec![0, 2], degree, 2);
            let problem = Problem::new(&samples, &terms, &factors, &|_, _| None, &context).unwrap();
            let trial = problem.trial(400, 0);
            for profile in
                [Profile::Gaussian, Profile::Laplace, Profile::Matern52, Profile::Tricube]
            {
                for (col, slope) in
                    trial.loss_and_gradient(profile, &factors).unwrap().1.into_iter().enumerate()
                {
                    let widened = |log: f64| {
                        let mut factors = factors;
                        factors[col] *= (-log).exp();
                        trial.loss(profile, &factors).unwrap()
                    };
                    let expected = (widened(1e-5) - widened(-1e-5)) / 2e-5;
                    assert!(
                        (slope - expected).abs() < 1e-7,
                        "{profile:?} {degree}: {slope} is not {expected}"
                    );
                }
            }
        }
    }
}
