//! From a query's nearest sites to each one's share of its prediction.
//!
//! Rows nearer than the k-th count in full, and rows tied with it share what is left of k equally, so
//! the order of the training rows never matters. Shares are then multiplied by the rows' weights.

use super::samples::Samples;
use super::screening::Screen;
use super::search::Search;
use super::shortlist::{Neighbor, tie_classes};
use super::sites::{Layout, Sites};
use super::tree::Space;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::kernels::metric::Metric;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

/// Which rows make a prediction, and how much each counts.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Rule {
    pub k: usize,
    /// Whether rows count by one over their distance. Rows at distance 0 then leave none for others.
    pub by_distance: bool,
}

impl Rule {
    /// Replaces `shares` by those of a query's `neighbors`, some of which hold `row_count` rows.
    #[inline]
    pub fn shares(
        self,
        metric: Metric,
        neighbors: &[Neighbor],
        row_count: impl Fn(&[Neighbor]) -> usize,
        shares: &mut Vec<Share>,
    ) {
        shares.clear();
        let mut left = self.k;
        for class in tie_classes(neighbors) {
            let rows = row_count(class);
            let membership = if rows <= left { 1.0 } else { left as f64 / rows as f64 };
            let on_query = self.by_distance && class[0].distance == 0.0;
            // Relative to the nearest, so that no units overflow it.
            let nearness = if self.by_distance && !on_query {
                metric.distance(neighbors[0].distance / class[0].distance)
            } else {
                1.0
            };
            shares.extend(class.iter().map(|neighbor| Share {
                site: neighbor.point as usize,
                membership,
                factor: membership * nearness,
            }));
            left = left.saturating_sub(rows);
            if left == 0 || on_query {
                break;
            }
        }
    }
}

/// The nearest row, with any tied with it.
pub const NEAREST: Rule = Rule { k: 1, by_distance: false };

/// A row's part in one prediction.
#[derive(Debug, Clone, Copy)]
pub struct RowWeight {
    pub row: usize,
    /// Its part of the total weight.
    pub weight: f64,
    pub membership: f64,
}

/// A site's part in one prediction.
#[derive(Debug, Clone, Copy)]
pub struct Share {
    pub site: usize,
    /// How much of each of its rows is among the k nearest, from 0 to 1.
    pub membership: f64,
    /// What its rows' weights are multiplied by.
    pub factor: f64,
}

#[derive(Debug)]
pub struct NeighborIndex {
    pub sites: Sites,
    pub factors: Vec<f64>,
    pub metric: Metric,
    /// For each site, its rows' total weight and then their weighted mean of each target.
    summaries: Matrix,
    screen: OnceLock<Screen>,
}

impl NeighborIndex {
    pub fn new(
        samples: &Samples,
        factors: Vec<f64>,
        metric: Metric,
        layout: Layout<'_>,
        context: &Context,
    ) -> Result<Self> {
        const SITES_A_TASK: usize = 1 << 14;
        let sites = Sites::new(samples.x.view(), &factors, layout, context)?;
        let width = 1 + samples.y.cols();
        let mut summaries = Matrix::zeros(sites.count(), width);
        context.map_items(
            summaries.as_mut_slice().chunks_mut(SITES_A_TASK * width).enumerate().collect(),
            |(task, out): (usize, &mut [f64])| {
                for (site, summary) in (task * SITES_A_TASK..).zip(out.chunks_exact_mut(width)) {
                    for row in sites.rows(site) {
                        summary[0] += samples.weight(row);
                        let share = samples.weight(row) / summary[0];
                        summary[1..]
                            .iter_mut()
                            .zip(samples.y.row(row))
                            .for_each(|(mean, target)| *mean += (target - *mean) * share);
                    }
                }
                Ok(())
            },
        )?;
        Ok(Self { sites, factors, metric, summaries, screen: OnceLock::new() })
    }

    /// A search that finds at least the `k` nearest rows.
    pub fn search<'a>(&'a self, queries: MatrixView<'a>, k: usize) -> Search<'a> {
        let space =
            Space { points: &self.sites.points, factors: &self.factors, metric: self.metric };
        Search { space, screen: &self.screen, queries, k: k.min(self.sites.count()) }
    }

    /// The total weight of the rows at `site`, and their weighted mean of each target.
    #[inline]
    pub fn summary(&self, site: usize) -> (f64, &[f64]) {
        let summary = self.summaries.row(site);
        (summary[0], &summary[1..])
    }

    /// The number of rows at the sites of `class`.
    #[inline]
    pub fn row_count(&self, class: &[Neighbor]) -> usize {
        if self.sites.are_shared() {
            class.iter().map(|neighbor| self.sites.range(neighbor.point as usize).len()).sum()
        } else {
            class.len()
        }
    }

    /// Replaces `shares` by those of a query's `neighbors`.
    pub fn shares(&self, neighbors: &[Neighbor], rule: Rule, shares: &mut Vec<Share>) {
        rule.shares(self.metric, neighbors, |class| self.row_count(class), shares);
    }

    /// Writes the mean of each target, weighted by `shares`; NaN if there are none.
    pub fn mean(&self, shares: &[Share], out: &mut [f64]) {
        for (target, out) in out.iter_mut().enumerate() {
            // About one of the values, so that equal targets give that very number.
            let origin =
                shares.first().map_or(f64::NAN, |share| self.summary(share.site).1[target]);
            let (sum, total) = shares.iter().fold((0.0, 0.0), |(sum, total), share| {
                let (weight, means) = self.summary(share.site);
                (
                    sum + share.factor * weight * (means[target] - origin),
                    total + share.factor * weight,
                )
            });
            *out = origin + sum / total;
        }
    }

    /// The mean by `rule` for each of `queries`.
    pub fn means(&self, queries: MatrixView<'_>, rule: Rule, context: &Context) -> Result<Matrix> {
        let mean = |shares: &mut Vec<Share>, _, neighbors: &[Neighbor], out: &mut [f64]| {
            self.shares(neighbors, rule, shares);
            self.mean(shares, out);
        };
        Ok(self.search(queries, rule.k).answer(self.summaries.cols() - 1, context, mean)?.0)
    }

    /// The rows that make the prediction at `query` by `rule`.
    pub fn row_weights(
        &self,
        samples: &Samples,
        query: &[f64],
        rule: Rule,
        context: &Context,
    ) -> Result<Vec<RowWeight>> {
        let search = self.search(MatrixView::from_column(query).transposed(), rule.k);
        let shares: Vec<Share> = search
            .answer(1, context, |shares, _, neighbors, _| self.shares(neighbors, rule, shares))?
            .1
            .concat();
        let total: f64 = shares.iter().map(|share| share.factor * self.summary(share.site).0).sum();
        let weigh = |share: &Share, row| RowWeight {
            row,
            weight: share.factor * samples.weight(row) / total,
            membership: share.membership,
        };
        Ok(shares
            .iter()
            .flat_map(|share| self.sites.rows(share.site).map(move |row| weigh(share, row)))
            .collect())
    }

    /// For each query, the distances to its `k` nearest rows, then their numbers. Here alone ties are
    /// broken, by row.
    pub fn nearest_rows(
        &self,
        queries: MatrixView<'_>,
        k: usize,
        context: &Context,
    ) -> Result<Matrix> {
        let list = |found: &mut Vec<(usize, f64)>, _, neighbors: &[Neighbor], out: &mut [f64]| {
            found.clear();
            for class in tie_classes(neighbors) {
                let (start, wanted) = (found.len(), k - found.len());
                for neighbor in class {
                    found.extend(
                        self.sites
                            .rows(neighbor.point as usize)
                            .take(wanted)
                            .map(|row| (row, neighbor.distance)),
                    );
                }
                found[start..].sort_unstable_by_key(|(row, _)| *row);
                found.truncate(k);
            }
            out.fill(f64::NAN);
            for (i, &(row, reduced)) in found.iter().enumerate() {
                (out[i], out[k + i]) = (self.metric.distance(reduced), row as f64);
            }
        };
        Ok(self.search(queries, k).answer(2 * k, context, list)?.0)
    }
}
