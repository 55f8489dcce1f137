//! The weighted median of the targets at some sites, without listing a crowded site's rows.

use super::index::Share;
use super::samples::Samples;
use super::sites::Sites;
use crate::numeric::median::{median_by, weighted_median};

/// One target's values, sorted within each site.
#[derive(Debug)]
pub struct SortedTargets {
    /// By member: its value, and the weight of its site's members up to and including it.
    entries: Vec<(f64, f64)>,
}

impl SortedTargets {
    pub fn new(samples: &Samples, sites: &Sites, target: usize) -> Self {
        let mut entries: Vec<(f64, f64)> = sites
            .members
            .iter()
            .map(|&row| (samples.y[(row as usize, target)], samples.weight(row as usize)))
            .collect();
        for site in (0..sites.count()).filter(|_| sites.are_shared()) {
            let run = &mut entries[sites.range(site)];
            run.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            (1..run.len()).for_each(|i| run[i].1 += run[i - 1].1);
        }
        Self { entries }
    }

    /// NaN if there are no shares.
    pub fn median(&self, sites: &Sites, shares: &[Share], items: &mut Vec<(f64, f64)>) -> f64 {
        let runs =
            || shares.iter().map(|share| (&self.entries[sites.range(share.site)], share.factor));
        let rows: usize = runs().map(|(run, _)| run.len()).sum();
        if rows <= 32 * shares.len() * shares.len() {
            items.clear();
            for (run, factor) in runs() {
                items.extend((0..run.len()).map(|i| {
                    (run[i].0, factor * (run[i].1 - if i > 0 { run[i - 1].1 } else { 0.0 }))
                }));
            }
            return weighted_median(items);
        }
        let weight_up_to = |value: f64| {
            let within = |run: &[(f64, f64)]| {
                run[..run.partition_point(|entry| entry.0 <= value)]
                    .last()
                    .map_or(0.0, |entry| entry.1)
            };
            runs().map(|(run, factor)| factor * within(run)).sum::<f64>()
        };
        median_by(runs().map(|(run, factor)| factor * run[run.len() - 1].1).sum(), |threshold| {
            let is_short = |entry: &(f64, f64)| {
                threshold
                    >= if let [only] = shares {
                        only.factor * entry.1
                    } else {
                        weight_up_to(entry.0)
                    }
            };
            runs()
                .filter_map(|(run, _)| run.get(run.partition_point(is_short)))
                .map(|entry| entry.0)
                .fold(f64::NAN, f64::min)
        })
    }
}
