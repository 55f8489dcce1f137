//! What stays the same from one batch of queries to the next.

use super::lattice::Lattice;
use super::monomials::Monomials;
use super::translation::Translations;
use super::tree::Tree;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::kernels::profile::{EDGE, Profile, Response};
use crate::neighbors::samples::Samples;
use crate::numeric::bulk::spread_of_the_bulk;
use crate::numeric::lanes::LANES;
use crate::smoothing::terms::Terms;
use crate::smoothing::weighted_points::Extent;

/// The most columns that the method takes.
pub const MOST_COLUMNS: usize = 3;

/// By columns, the highest degree of a translation. Past it, halving the boxes costs less.
const MOST_DEGREE: [usize; MOST_COLUMNS] = [22, 26, 18];

/// Similarities are not taken relative to the nearest row's here, so those under this count as error.
pub(super) const LEAST_SIMILARITY: f64 = 1e-150;

/// Rows, ready to be summed at any queries.
#[derive(Debug)]
pub struct Multipole {
    pub(super) lattice: Lattice,
    pub(super) tree: Tree,
    pub(super) monomials: Monomials,
    pub(super) translations: Translations,
    pub(super) profile: Profile,
    pub(super) envelope: Envelope,
    pub(super) sums: Sums,
    /// For each column, what a power of its difference multiplies a sum's error by.
    pub error_growth: Vec<f64>,
}

/// The sums wanted, Σ k v zᵉ: v is a column of values, called a channel, and zᵉ a monomial in the
/// difference from the query. They are numbered channel by channel.
#[derive(Debug)]
pub(super) struct Sums {
    /// For each channel, the degree up to which monomials are wanted, and its first sum.
    pub channels: Vec<(usize, usize)>,
    /// For each sum, what its error is multiplied by to compare with the first's; 0 if no term needs it.
    pub emphases: Vec<f64>,
    /// The monomials of the first channel, which has the most.
    pub monomials: usize,
    /// The number of each sum that [`Terms`] lists.
    pub listed: Vec<usize>,
}

impl Multipole {
    /// `None` if the rows suit no lattice.
    pub fn new(
        samples: &Samples,
        extent: &Extent,
        factors: &[f64],
        profile: Profile,
        terms: &Terms,
        context: &Context,
    ) -> Result<Option<Self>> {
        let cols = factors.len();
        // About the distance at which rows weigh most in the highest powers.
        let usual = match profile {
            Profile::Laplace => 3.0,
            _ if profile.is_compact() => 1.0,
            _ => 2.0,
        };
        let half_span = |j: usize| extent.columns[j].range() * factors[j] / 2.0;
        // Errors must be small beside the sums of the bulk, even if a few wild rows lie far from it.
        let bulk = |j: usize| {
            4.0 * spread_of_the_bulk(&samples.x, j, extent.columns[j].deviation()) * factors[j]
        };
        let growth = |j: usize| {
            if terms.columns.contains(&j) { half_span(j).min(usual).min(bulk(j)) } else { 1.0 }
        };
        let error_growth: Vec<f64> = (0..cols).map(growth).collect();
        let snug = |j: usize| terms.columns.contains(&j) && half_span(j) < usual;
        let Some(lattice) = Lattice::over(samples.x.view(), &extent.columns, factors, snug) else {
            return Ok(None);
        };
        let most = match profile {
            Profile::Uniform => 2 * terms.degree,
            Profile::Epanechnikov => 2 * terms.degree + 2,
            Profile::Tricube => 16,
            _ => MOST_DEGREE[cols - 1],
        };
        let monomials = Monomials::new(cols, most);
        let emphasis =
            |j: usize| if terms.columns.contains(&j) { 1.0 / error_growth[j] } else { 0.0 };
        let sums = Sums::new(terms, &monomials, emphasis);
        let emphasis_at = |distance: f64| {
            // Queries lie at most an eighth of a snug column's span beyond it.
            let difference = |j: usize| if snug(j) { 2.25 * half_span(j) } else { distance };
            let largest = (0..cols).map(|j| difference(j) * emphasis(j)).fold(1.0, f64::max);
            largest.powi(2 * terms.degree as i32)
        };
        Ok(Some(Self {
            tree: Tree::new(&lattice, &monomials, samples, extent, context)?,
            translations: Translations::new(most),
            envelope: Envelope::new(profile, emphasis_at),
            lattice,
            monomials,
            profile,
            sums,
            error_growth,
        }))
    }
}

impl Sums {
    fn new(terms: &Terms, monomials: &Monomials, emphasis: impl Fn(usize) -> f64) -> Self {
        let (mut channels, mut emphases) = (Vec::new(), Vec::new());
        for channel in 0..=terms.outputs {
            let (degree, first) =
                (if channel == 0 { 2 * terms.degree } else { terms.degree }, emphases.len());
            channels.push((degree, first));
            emphases.resize(first + monomials.count(degree), 0.0);
            monomials.evaluate(1.0, &std::array::from_fn(&emphasis), &mut emphases[first..]);
        }
        let factors: Vec<_> = terms.factors().collect();
        let product = |s: usize, t: usize| {
            let columns = || factors[s].iter().chain(&factors[t]).flatten();
            monomials.number([0, 1, 2].map(|j| columns().filter(|&&column| column == j).count()))
        };
        let matrix = (0..factors.len()).flat_map(|s| (0..=s).map(move |t| product(s, t)));
        let targets = channels[1..]
            .iter()
            .flat_map(|&(_, first)| (0..factors.len()).map(move |term| first + product(term, 0)));
        let listed = matrix.chain(targets).collect();
        Self { monomials: monomials.count(channels[0].0), channels, emphases, listed }
    }

    pub fn count(&self) -> usize {
        self.emphases.len()
    }
}

/// Bounds on the kernel, tabulated by distance.
#[derive(Debug)]
pub(super) struct Envelope {
    /// Entries in a bandwidth.
    density: f64,
    /// The most that a row of weight 1 adds to any sum, from each entry's distance outward.
    above: Vec<f64>,
    /// The least similarity up to the next entry's distance.
    below: Vec<f64>,
}

impl Envelope {
    const ENTRIES: usize = 2048;

    /// `emphasis` gives the most that a monomial multiplies an error by, at a distance.
    fn new(profile: Profile, emphasis: impl Fn(f64) -> f64) -> Self {
        let end = match profile {
            Profile::Gaussian => 28.0,
            _ if profile.is_compact() => 1.0 + EDGE,
            _ => 400.0 / profile.rate(),
        };
        let density = Self::ENTRIES as f64 / end;
        let mut lanes = vec![[0.0; LANES]; Self::ENTRIES / LANES + 1];
        (0..)
            .zip(lanes.as_flattened_mut())
            .for_each(|(i, out)| *out = (f64::from(i) / density).powi(2));
        profile.apply(fearless_simd::Level::new(), Response::Similarity, &mut lanes, 0.0);
        let similarities = lanes.as_flattened();
        let mut above = vec![0.0; Self::ENTRIES + 1];
        for i in (0..Self::ENTRIES).rev() {
            above[i] = (similarities[i] * emphasis((i + 1) as f64 / density)).max(above[i + 1]);
        }
        Self { density, above, below: similarities[1..=Self::ENTRIES + 1].to_vec() }
    }

    #[inline(always)]
    fn entry(&self, squared: f64) -> usize {
        ((squared.sqrt() * self.density) as u32 as usize).min(Self::ENTRIES)
    }

    /// A bound on what a row of weight 1 adds to any sum from this squared distance outward, but for
    /// [`LEAST_SIMILARITY`].
    #[inline(always)]
    pub fn above(&self, squared: f64) -> f64 {
        self.above[self.entry(squared)]
    }

    /// A lower bound on the similarity within this squared distance, but for [`LEAST_SIMILARITY`].
    #[inline(always)]
    pub fn below(&self, squared: f64) -> f64 {
        self.below[self.entry(squared)]
    }

    /// A squared distance from which on a row of weight 1 adds at most `allowed`, and that bound.
    #[inline(always)]
    pub fn reach(&self, allowed: f64) -> (f64, f64) {
        let entry = self.above.partition_point(|&bound| bound > allowed).min(Self::ENTRIES);
        ((entry as f64 / self.density).powi(2), self.above[entry])
    }
}
