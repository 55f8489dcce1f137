//! Each query's nearest rows, as lists that merge.
//!
//! A list holds its rows' k nearest and all that could be tied with them. The k-th of all the rows is
//! no farther than the k-th of some, so nothing that a merged list needs has been dropped.

use super::Voting;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::MatrixView;
use crate::neighbors::index::NeighborIndex;
use crate::neighbors::samples::Samples;
use crate::neighbors::shortlist::{Neighbor, TIE};
use crate::numeric::median::weighted_median;
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

// An entry stands for rows at one distance: their reduced distance, number, weight and mean targets.
const DISTANCE: usize = 0;
const ROWS: usize = 1;
const WEIGHT: usize = 2;
const TARGETS: usize = 3;

#[derive(Serialize, Deserialize)]
pub struct Nearest {
    voting: Voting,
    outputs: usize,
    /// For each query its entries, nearest first.
    pub lists: Vec<Vec<f64>>,
}

impl Nearest {
    pub fn among(
        (samples, index): (&Samples, &NeighborIndex),
        voting: Voting,
        queries: MatrixView<'_>,
        context: &Context,
    ) -> Result<Self> {
        let mut nearest = Self { voting, outputs: samples.y.cols(), lists: Vec::new() };
        // A median needs every tied target, so only the search itself shows how long its lists are.
        let (bytes, budget) = (AtomicU64::new(0), context.memory_budget());
        let list = |(lists, entries): &mut (Vec<(usize, Vec<f64>)>, Vec<f64>),
                    query,
                    neighbors: &[Neighbor],
                    _: &mut [f64]| {
            if bytes.load(Relaxed) > budget {
                return;
            }
            entries.clear();
            for &Neighbor { distance, point } in neighbors {
                let site = point as usize;
                if voting.by_median {
                    for row in index.sites.rows(site) {
                        entries.extend([distance, 1.0, samples.weight(row)]);
                        entries.extend(samples.y.row(row));
                    }
                } else {
                    let (weight, means) = index.summary(site);
                    entries.extend([distance, index.sites.range(site).len() as f64, weight]);
                    entries.extend(means);
                }
            }
            let list = nearest.shortlist(entries);
            // Each number is held once here, and once in the message.
            bytes.fetch_add(17 * list.len() as u64, Relaxed);
            lists.push((query, list));
        };
        let runs = index.search(queries, voting.rule.k).answer(1, context, list)?.1;
        context
            .check_memory(bytes.into_inner() as f64, "listing these queries' neighbours")
            .map_err(|error| error.with_help("put the queries in smaller partitions"))?;
        nearest.lists.resize(queries.rows(), Vec::new());
        for (query, list) in runs.into_iter().flat_map(|run| run.0) {
            nearest.lists[query] = list;
        }
        Ok(nearest)
    }

    pub fn merge(&mut self, later: Self) {
        for (query, mut entries) in later.lists.into_iter().enumerate() {
            entries.extend(&self.lists[query]);
            self.lists[query] = self.shortlist(&entries);
        }
    }

    /// The entries that may matter, in order. Those that the prediction cannot tell apart become one.
    fn shortlist(&self, entries: &[f64]) -> Vec<f64> {
        let width = TARGETS + self.outputs;
        let order = |a: &&[f64], b: &&[f64]| {
            let by_targets = || a[TARGETS..].partial_cmp(&b[TARGETS..]).unwrap_or(Ordering::Equal);
            (a[DISTANCE].total_cmp(&b[DISTANCE]))
                .then_with(|| if self.voting.by_median { by_targets() } else { Ordering::Equal })
        };
        let mut sorted: Vec<&[f64]> = entries.chunks_exact(width).collect();
        sorted.sort_by(order);
        let mut list = Vec::with_capacity(width * sorted.len().min(self.voting.rule.k));
        let (mut rows, mut bound) = (0.0, f64::INFINITY);
        for alike in sorted.chunk_by(|a, b| order(a, b).is_eq()) {
            if alike[0][DISTANCE] > bound {
                break;
            }
            let start = list.len();
            list.extend(alike[0]);
            let entry = &mut list[start..];
            for other in &alike[1..] {
                entry[ROWS] += other[ROWS];
                entry[WEIGHT] += other[WEIGHT];
                let share = other[WEIGHT] / entry[WEIGHT];
                (TARGETS..width).for_each(|j| entry[j] += (other[j] - entry[j]) * share);
            }
            rows += entry[ROWS];
            if rows >= self.voting.rule.k as f64 {
                bound = bound.min(entry[DISTANCE] * (TIE * TIE));
            }
        }
        list
    }

    /// Writes the prediction for `query`; NaN if every distance overflowed.
    pub fn predict(&self, query: usize, out: &mut [f64]) {
        let Voting { rule, metric, by_median } = self.voting;
        let entries: Vec<&[f64]> = self.lists[query].chunks_exact(TARGETS + self.outputs).collect();
        let neighbors = entries.iter().zip(0..);
        let neighbors: Vec<_> =
            neighbors.map(|(entry, point)| Neighbor { distance: entry[DISTANCE], point }).collect();
        let rows = |class: &[Neighbor]| {
            class.iter().map(|neighbor| entries[neighbor.point as usize][ROWS] as usize).sum()
        };
        let mut shares = Vec::new();
        rule.shares(metric, &neighbors, rows, &mut shares);
        for (target, out) in (TARGETS..).zip(out) {
            let items = shares.iter().map(|share| {
                (entries[share.site][target], share.factor * entries[share.site][WEIGHT])
            });
            *out = if by_median {
                weighted_median(&mut items.collect::<Vec<_>>())
            } else {
                // About one of the values, so that equal targets give that very number.
                let origin = entries.first().map_or(f64::NAN, |entry| entry[target]);
                let total: f64 = items.clone().map(|item| item.1).sum();
                origin + items.map(|(value, weight)| weight * (value - origin)).sum::<f64>() / total
            };
        }
    }
}
