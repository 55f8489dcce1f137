//! Choosing the number of neighbours. One search scores every k, under both weightings, by
//! leave-one-out error: running sums over a row's neighbours give each prediction in turn.

use super::held_out::{HeldOut, held_out_rows, thinned};
use super::index::{NeighborIndex, Rule};
use super::samples::Samples;
use super::shortlist::{Neighbor, tie_classes};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::numeric::distinct::Distinct;
use crate::numeric::median::median_of_sorted;
use crate::numeric::moments::Moments;

/// The largest k of the first search, and of any.
const FIRST_REACH: usize = 32;
pub const FARTHEST_REACH: usize = 8192;

/// Rows are sampled so that one search lists at most this many neighbours, and computes about at most
/// this many differences; but never fewer rows than this are scored.
const MOST_NEIGHBORS: usize = 6_000_000;
const MOST_DIFFERENCES: f64 = 1e11;
const FEWEST_ROWS: usize = 2000;

/// How a prediction is made from neighbours, and so how its error is measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Criterion {
    /// The squared error of the mean, each target in units of its own deviation.
    Squared,
    /// The squared error of class probabilities: the Brier score.
    Brier,
    /// The absolute error of the median, each target in units of its own deviation.
    Absolute,
}

#[derive(Debug)]
pub struct Choice {
    pub rule: Rule,
    /// Each k tried under the chosen weighting, with its error: in the target's units if there is one.
    pub curve: Vec<(f64, f64)>,
    /// Whether the error was still falling at the largest k that could be tried.
    pub at_limit: bool,
}

pub struct KSearch<'a> {
    samples: &'a Samples,
    index: &'a NeighborIndex,
    criterion: Criterion,
    /// The values of [`Rule::by_distance`] to try, the preferred one first.
    weightings: &'a [bool],
    units: Vec<HeldOut>,
    targets: Vec<Moments>,
    /// What each target's errors are multiplied by.
    scales: Vec<f64>,
    seed: u64,
}

/// Rows at one distance from a held-out row.
#[derive(Clone, Copy)]
struct Ring {
    rows: usize,
    /// What their weights are multiplied by when weighing by distance.
    nearness: f64,
}

#[derive(Default)]
struct Scratch {
    /// For each weighting and each k, the weighted sum of losses; then that of predicting the global mean.
    losses: Vec<f64>,
    rings: Vec<Ring>,
    /// For each ring, its weight and its weighted sum of each target's difference from the held-out one.
    sums: Vec<f64>,
    /// For medians: each row's difference in one target, its weight, and its ring.
    items: Vec<(f64, f64, usize)>,
    shares: Vec<f64>,
}

impl<'a> KSearch<'a> {
    /// Equal positions must share a site in `index`.
    pub fn new(
        samples: &'a Samples,
        index: &'a NeighborIndex,
        copies: Option<&Distinct>,
        criterion: Criterion,
        weightings: &'a [bool],
        seed: u64,
    ) -> Self {
        let targets = samples.moments(&samples.y);
        let scale = |target: &Moments| {
            if criterion == Criterion::Brier || target.range() == 0.0 {
                1.0
            } else {
                1.0 / target.deviation()
            }
        };
        let units = held_out_rows(samples, &index.sites, copies);
        Self {
            samples,
            index,
            criterion,
            weightings,
            units,
            scales: targets.iter().map(scale).collect(),
            targets,
            seed,
        }
    }

    /// The best of `candidates`, which are sorted and at most the number of rows; or of any k, the
    /// range widening while the best is near its edge.
    pub fn choose(&self, candidates: Option<&[usize]>, context: &Context) -> Result<Choice> {
        let rows = self.samples.rows();
        let mut reach = FIRST_REACH.min(rows);
        loop {
            let ks = candidates.map_or_else(|| self.ladder(reach), <[usize]>::to_vec);
            let mut losses = self.losses(&ks, context)?;
            let of_global_mean = losses.pop().filter(|_| {
                candidates.is_none() && self.criterion != Criterion::Absolute && !self.weightings[0]
            });
            // The first of those equal but for rounding, so that neither units nor order decide.
            let least = losses.iter().copied().fold(f64::INFINITY, f64::min);
            let best =
                losses.iter().position(|&loss| loss <= least * (1.0 + 1e-10) + 1e-24).unwrap_or(0);
            let (weighting, k) = (best / ks.len(), ks[best % ks.len()]);
            let near_edge = candidates.is_none() && 2 * k > reach && reach < rows;
            if near_edge && reach < FARTHEST_REACH {
                reach = (4 * reach).min(rows);
                continue;
            }
            let mut curve: Vec<_> = ks
                .iter()
                .zip(&losses[weighting * ks.len()..])
                .map(|(&k, &loss)| (k as f64, self.error(loss)))
                .collect();
            if let Some(loss) =
                of_global_mean.filter(|&loss| reach < rows && loss < least * (1.0 - 1e-10))
            {
                curve.push((rows as f64, self.error(loss)));
                return Ok(Choice {
                    rule: Rule { k: rows, by_distance: false },
                    curve,
                    at_limit: false,
                });
            }
            return Ok(Choice {
                rule: Rule { k, by_distance: self.weightings[weighting] },
                curve,
                at_limit: near_edge,
            });
        }
    }

    /// The values of k to try up to `reach`: every one while they are few, then ever wider steps.
    fn ladder(&self, reach: usize) -> Vec<usize> {
        let fineness = if self.criterion == Criterion::Absolute { 6 } else { 128 };
        std::iter::successors(Some(1), |&k| (k < reach).then(|| reach.min(k + 1 + k / fineness)))
            .collect()
    }

    fn error(&self, loss: f64) -> f64 {
        let unit = if let [scale] = self.scales[..] { 1.0 / scale } else { 1.0 };
        match self.criterion {
            Criterion::Squared => (loss / self.scales.len() as f64).sqrt() * unit,
            Criterion::Absolute => loss / self.scales.len() as f64 * unit,
            Criterion::Brier => loss,
        }
    }

    /// The mean loss for each weighting and each of `ks`, then that of the global mean.
    fn losses(&self, ks: &[usize], context: &Context) -> Result<Vec<f64>> {
        // One more site than k, since the nearest is the row's own.
        let sites = ks[ks.len() - 1] + 1;
        let mut most =
            (MOST_NEIGHBORS / sites / if self.criterion == Criterion::Absolute { 8 } else { 1 })
                .max(FEWEST_ROWS);
        if self.samples.rows() > 20_000 {
            let (_, leaves) = self.index.search(self.samples.x.view(), sites).probe(context);
            most = most
                .min((MOST_DIFFERENCES / (32.0 * leaves * self.samples.x.cols() as f64)) as usize)
                .max(FEWEST_ROWS);
        }
        let units = thinned(&self.units, most, self.seed);
        let queries =
            self.index.sites.positions(&units.iter().map(|unit| unit.site).collect::<Vec<_>>());
        let count = self.weightings.len() * ks.len() + 1;
        let (_, parts) = self.index.search(queries.view(), sites).answer(
            1,
            context,
            |scratch: &mut Scratch, query, neighbors, _| {
                scratch.losses.resize(count, 0.0);
                self.score(&units[query], neighbors, ks, scratch);
            },
        )?;
        let weight: f64 = units.iter().map(|unit| unit.weight).sum();
        Ok((0..count)
            .map(|i| parts.iter().map(|part| part.losses[i]).sum::<f64>() / weight)
            .collect())
    }

    fn score(&self, unit: &HeldOut, neighbors: &[Neighbor], ks: &[usize], scratch: &mut Scratch) {
        let own = self.samples.y.row(unit.row as usize);
        let total = self.targets[0].weight;
        let from_mean = own
            .iter()
            .zip(&self.targets)
            .zip(&self.scales)
            .map(|((own, target), scale)| ((target.mean() - own) * scale).powi(2));
        *scratch.losses.last_mut().expect("losses were sized") +=
            unit.weight * from_mean.sum::<f64>() * (total / (total - unit.weight)).powi(2);
        self.gather_rings(unit, neighbors, ks[ks.len() - 1], scratch);
        if scratch.rings.is_empty() {
            return;
        }
        for target in 0..own.len() {
            if self.criterion == Criterion::Absolute {
                self.gather_items(unit, neighbors, target, scratch);
            }
            for (weighting, &by_distance) in self.weightings.iter().enumerate() {
                let first = weighting * ks.len();
                if self.criterion == Criterion::Absolute {
                    scratch.score_medians(
                        ks,
                        by_distance,
                        first,
                        unit.weight * self.scales[target],
                    );
                } else {
                    scratch.score_means(
                        ks,
                        by_distance,
                        first,
                        target,
                        unit.weight * self.scales[target].powi(2),
                    );
                }
            }
        }
    }

    /// Sums the neighbours ring by ring, without the held-out rows, until there are `most` rows.
    fn gather_rings(
        &self,
        unit: &HeldOut,
        neighbors: &[Neighbor],
        most: usize,
        Scratch { rings, sums, .. }: &mut Scratch,
    ) {
        let own = self.samples.y.row(unit.row as usize);
        rings.clear();
        sums.clear();
        let (mut rows_so_far, mut nearest) = (0, None);
        for (rows, class) in self.classes(unit, neighbors) {
            let nearest = *nearest.get_or_insert(class[0].distance);
            let nearness = if rings.is_empty() {
                1.0
            } else {
                self.index.metric.distance(nearest / class[0].distance)
            };
            rings.push(Ring { rows, nearness });
            let start = sums.len();
            sums.resize(start + 1 + own.len(), 0.0);
            for neighbor in class {
                let (weight, means) = self.index.summary(neighbor.point as usize);
                // The held-out rows add nothing to sums of differences from their own targets.
                sums[start] += if neighbor.point == unit.site {
                    (weight - unit.weight).max(weight * f64::EPSILON)
                } else {
                    weight
                };
                sums[start + 1..]
                    .iter_mut()
                    .zip(means)
                    .zip(own)
                    .for_each(|((sum, mean), own)| *sum += weight * (mean - own));
            }
            rows_so_far += rows;
            if rows_so_far >= most {
                break;
            }
        }
    }

    /// Lists the rows of the rings by rising target. A crowded site is represented by a sample.
    fn gather_items(
        &self,
        unit: &HeldOut,
        neighbors: &[Neighbor],
        target: usize,
        Scratch { rings, items, .. }: &mut Scratch,
    ) {
        const MOST_A_SITE: usize = 256;
        let (y, own) = (&self.samples.y, self.samples.y.row(unit.row as usize));
        items.clear();
        for (ring, (_, class)) in self.classes(unit, neighbors).take(rings.len()).enumerate() {
            for neighbor in class {
                let members =
                    &self.index.sites.members[self.index.sites.range(neighbor.point as usize)];
                let step = members.len().div_ceil(MOST_A_SITE);
                let is_held_out = |row: u32| {
                    row == unit.row
                        || (unit.count > 1
                            && neighbor.point == unit.site
                            && y.row(row as usize) == own)
                };
                let kept = members
                    .iter()
                    .step_by(step)
                    .filter(|&&row| !is_held_out(row))
                    .map(|&row| row as usize);
                items.extend(kept.map(|row| {
                    (y[(row, target)] - own[target], self.samples.weight(row) * step as f64, ring)
                }));
            }
        }
        items.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    }

    /// The classes of tied neighbours that have rows besides the held-out ones, each with their number.
    fn classes<'n>(
        &self,
        unit: &HeldOut,
        neighbors: &'n [Neighbor],
    ) -> impl Iterator<Item = (usize, &'n [Neighbor])> {
        let held_out = move |class: &[Neighbor]| {
            if class[0].distance == 0.0 && class.iter().any(|neighbor| neighbor.point == unit.site)
            {
                unit.count as usize
            } else {
                0
            }
        };
        tie_classes(neighbors)
            .map(move |class| (self.index.row_count(class) - held_out(class), class))
            .filter(|(rows, _)| *rows > 0)
    }
}

impl Scratch {
    fn score_means(
        &mut self,
        ks: &[usize],
        by_distance: bool,
        first: usize,
        target: usize,
        importance: f64,
    ) {
        let stride = self.sums.len() / self.rings.len();
        let (mut ring, mut rows, mut weight, mut sum) = (0, 0, 0.0, 0.0);
        for (&k, loss) in ks.iter().zip(&mut self.losses[first..]) {
            let part = |ring: usize, share: f64| {
                let factor = if by_distance { share * self.rings[ring].nearness } else { share };
                (factor * self.sums[ring * stride], factor * self.sums[ring * stride + 1 + target])
            };
            while ring < self.rings.len() && rows + self.rings[ring].rows <= k {
                let whole = part(ring, 1.0);
                (weight, sum, rows) =
                    (weight + whole.0, sum + whole.1, rows + self.rings[ring].rows);
                ring += 1;
            }
            let tied = if rows < k && ring < self.rings.len() {
                part(ring, (k - rows) as f64 / self.rings[ring].rows as f64)
            } else {
                (0.0, 0.0)
            };
            *loss += importance * ((sum + tied.1) / (weight + tied.0)).powi(2);
        }
    }

    fn score_medians(&mut self, ks: &[usize], by_distance: bool, first: usize, importance: f64) {
        // From the largest k down, so that rows out of reach can be dropped as it goes.
        let mut items = self.items.clone();
        for (&k, loss) in ks.iter().zip(&mut self.losses[first..]).rev() {
            let mut left = k;
            self.shares.clear();
            for ring in &self.rings {
                if left == 0 {
                    break;
                }
                self.shares.push(
                    left.min(ring.rows) as f64 / ring.rows as f64
                        * if by_distance { ring.nearness } else { 1.0 },
                );
                left = left.saturating_sub(ring.rows);
            }
            items.retain(|item| item.2 < self.shares.len());
            let median = median_of_sorted(
                items
                    .iter()
                    .map(|&(difference, weight, ring)| (difference, weight * self.shares[ring])),
            );
            *loss += if median.is_nan() { 0.0 } else { importance * median.abs() };
        }
    }
}
