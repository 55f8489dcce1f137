//! A sweep on a device. The guards are kept here, so that the device only has tiles to compute.

use super::backend::{Backend, Line, Pairing, Reduction, Sums, Term};
use super::crowds::{Crowding, Reach};

use super::panels::LEAF;
use super::sweep::{Accuracy, Sweep, Swept};
use super::tile::exact_row;
use super::value_sums::ValueSums;
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::kernels::metric::Metric;
use crate::kernels::profile::EDGE;
use crate::numeric::lanes::LANES;

/// A query is shifted only if its nearest point's similarity may be under `e` to minus this power.
const DEEPEST_UNSHIFTED: f64 = 100.0;

/// A similarity under `e` to minus this power is computed as 0.
const UNDERFLOW: f64 = 420.0;

/// The squared distance to the nearest point, when there is none. Unlike infinity, it times 0 is 0.
const NO_POINT: f64 = 1e300;

/// For each query, the response-weighted sum of each column of values, then the query's shift.
pub fn weighted_sums(sweep: &Sweep<'_>, context: &Context) -> Result<Swept> {
    let Some(device) = context.device() else {
        return sweep.reduce(&ValueSums(sweep.values.cols()), context);
    };
    let lines = plain_lines(sweep.values.cols());
    sweep.reduce_on(device, Reduction::Lines { lines: &lines, terms: &[ONE] }, context)
}

/// The term with no differences in it.
pub const ONE: Term = [None; 2];

/// With [`ONE`] as the only term, a sum for each of `count` columns of values.
pub fn plain_lines(count: usize) -> Vec<Line> {
    (0..count).map(|value| Line { value, term: ONE, length: 1 }).collect()
}

impl Sweep<'_> {
    /// What [`reduce`](Self::reduce) gives, from `device`.
    pub fn reduce_on(
        &self,
        device: &dyn Backend,
        reduction: Reduction<'_>,
        context: &Context,
    ) -> Result<Swept> {
        let Self { points, factors, profile, response, queries, excluded, .. } = *self;
        let count = queries.rows();
        let crowding = Crowding { queries, factors, metric: Metric::Euclidean, size: Sums::CROWD };
        let mut shifts = vec![0.0; count];
        let unshifted = vec![0.0; count];
        let job = Sums {
            points: points.coordinates().packed(),
            values: self.values.packed(),
            factors,
            pairing: Pairing::Distance { profile, response, shifts: &unshifted },
            reduction,
            queries,
            excluded,
            crowds: &[],
        };
        let width = job.width();
        context.check_memory(16.0 * count as f64 * (width + 1) as f64, "holding the answers")?;

        // A device cannot rescale sums as it goes, so a far query's nearest point is found first.
        let mut nearest = self.nearest_at_home(context)?;
        let is_far = |squared: f64| profile.rate() * profile.depth(squared) > DEEPEST_UNSHIFTED;
        let far: Vec<u32> = (0..count as u32).filter(|&i| is_far(nearest[i as usize])).collect();
        if !far.is_empty() {
            let crowds = &crowding.deal(far.clone(), Reach::Within(points, &nearest), context)?;
            let least =
                device.sums(&Sums { reduction: Reduction::Least, crowds, ..job }, context)?;
            for i in far.into_iter().map(|i| i as usize) {
                nearest[i] = least[(i, 0)].min(NO_POINT);
                shifts[i] = profile.depth(nearest[i]);
            }
        }

        let reach = self.reach();
        let reaches: Vec<f64> = nearest.into_iter().map(reach).collect();
        let everyone = (0..count as u32).collect();
        let crowds = &crowding.deal(everyone, Reach::Within(points, &reaches), context)?;
        let pairing = Pairing::Distance { profile, response, shifts: &shifts };
        let sums = device.sums(&Sums { pairing, crowds, ..job }, context)?;
        let pairs = crowds.iter().flat_map(|crowd| {
            crowd.points.iter().map(|run| (run.len() * crowd.queries.len()) as u64)
        });
        let entry = |i: usize, j: usize| if j < width { sums[(i, j)] } else { shifts[i] };
        Ok(Swept { sums: Matrix::from_fn(count, width + 1, entry), pairs: pairs.sum() })
    }

    /// Each query's least squared distance within its own leaf; 0 where no shift could be needed.
    fn nearest_at_home(&self, context: &Context) -> Result<Vec<f64>> {
        let Self { points, factors, queries, excluded, .. } = *self;
        if self.profile.is_compact() || matches!(self.accuracy, Accuracy::Absolute { .. }) {
            return Ok(vec![0.0; queries.rows()]);
        }
        let level = context.simd_level();
        let parts = context.map_items(ranges(queries.rows(), 2048).collect(), |rows| {
            let (mut query, mut squared) = (vec![0.0; factors.len()], [[0.0; LANES]; LEAF / LANES]);
            let nearest = |row: usize| {
                queries.copy_row_into(row, &mut query);
                let leaf = points.home_leaf(&query).points();
                let span = points.coordinates().span(leaf.clone());
                exact_row(level, span, &query, factors, &mut squared);
                leaf.zip(&squared.as_flattened()[..span.rows])
                    .filter(|(point, _)| excluded.is_none_or(|all| all[row] as usize != *point))
                    .fold(f64::INFINITY, |least, (_, &squared)| least.min(squared))
            };
            Ok(rows.map(nearest).collect::<Vec<_>>())
        })?;
        Ok(parts.concat())
    }

    /// From the squared distance to some point, the one beyond which all points together are negligible.
    fn reach(&self) -> impl Fn(f64) -> f64 {
        let (negligible, moment) = match self.accuracy {
            Accuracy::Absolute { tolerance } => (tolerance, 0),
            Accuracy::Relative { tolerance, total_weight, moment } => {
                let weights = (0..self.points.count()).map(|point| self.values.get(point, 0));
                (tolerance * weights.fold(f64::INFINITY, f64::min) / total_weight, moment)
            }
        };
        let profile = self.profile;
        // Any response is under 15 (1 + r²) times its exponential, and a gradient has one more r².
        let (fall, power) = ((15.0 / negligible).ln().max(0.0), f64::from(2 + moment.div_ceil(2)));
        move |nearest: f64| {
            if profile.is_compact() {
                return 1.0 + EDGE;
            }
            // The reach stands on both sides of its equation, and rises to the solution from below.
            (0..4).fold(nearest, |squared, _| {
                let fall = (fall + power * squared.ln_1p() + 1.0).min(UNDERFLOW);
                profile.squared_at(profile.depth(nearest) + fall / profile.rate())
            })
        }
    }
}
