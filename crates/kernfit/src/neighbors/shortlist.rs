//! The top-k reducer: the nearest points seen so far, and how far a point may be and still matter.

use crate::numeric::lanes::{LANES, Lane, all, get};
use fearless_simd::prelude::*;

/// Reduced distances within this ratio of each other are tied. It is some hundreds of units in the last
/// place, so that rows equally far as decimals stay tied through rounding, in any units and any order.
pub const TIE: f64 = 1.0 + 1e-13;

/// Up to this `k`, the least distances are kept sorted in vectors; beyond, they are selected in batches.
const MOST_SORTED: usize = 128;

/// A point, and its reduced distance from the query.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Neighbor {
    pub distance: f64,
    pub point: u32,
}

#[derive(Debug, Clone)]
pub struct Shortlist {
    k: usize,
    /// No point beyond this is among the k nearest, or tied with them.
    bound: f64,
    /// Every point offered within the bound of its time, at the least that its distance could be.
    pub candidates: Vec<Neighbor>,
    sorted: Vec<Lane>,
    unsorted: Vec<f64>,
}

impl Shortlist {
    pub fn new(k: usize) -> Self {
        let lanes = if k <= MOST_SORTED { k.div_ceil(LANES) } else { 0 };
        Self {
            k,
            bound: f64::MAX,
            candidates: Vec::new(),
            sorted: vec![[f64::INFINITY; LANES]; lanes],
            unsorted: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        // Finite, so that the empty boxes of nodes that do not exist are beyond it.
        self.bound = f64::MAX;
        self.candidates.clear();
        self.sorted.fill([f64::INFINITY; LANES]);
        self.unsorted.clear();
    }

    #[inline(always)]
    pub fn bound(&self) -> f64 {
        self.bound
    }

    /// Offers a point whose distance is known to be from `least` to `most`.
    #[inline(always)]
    pub fn offer<S: Simd>(&mut self, simd: S, point: usize, least: f64, most: f64) {
        self.candidates.push(Neighbor { distance: least, point: point as u32 });
        if self.sorted.is_empty() {
            return self.offer_unsorted(most);
        }
        // Insertion with no branch: each place takes the middle one of itself, the one before, and the new.
        let mut before = all(simd, 0.0);
        for lane in &mut self.sorted {
            let current = get(simd, lane);
            before.slide::<7>(current).max(most).min(current).store_array(lane);
            before = current;
        }
    }

    /// Brings the bound up to date with the points offered.
    #[inline(always)]
    pub fn tighten(&mut self) {
        if let Some(&kth) = self.sorted.as_flattened().get(self.k - 1) {
            self.lower_bound_to(kth);
        }
    }

    #[inline(always)]
    fn lower_bound_to(&mut self, kth: f64) {
        // Twice the margin: the k-th row may be tied with a nearer one, from which ties are measured.
        let bound = kth * (TIE * TIE);
        self.bound = if bound < self.bound { bound } else { self.bound };
    }

    fn offer_unsorted(&mut self, distance: f64) {
        self.unsorted.push(distance);
        if self.unsorted.len() >= self.k + self.k / 2 {
            self.select();
        }
    }

    fn select(&mut self) {
        if self.unsorted.len() >= self.k {
            let kth = *self
                .unsorted
                .select_nth_unstable_by_key(self.k - 1, |distance| distance.to_bits())
                .1;
            self.unsorted.truncate(self.k);
            self.lower_bound_to(kth);
        }
    }

    /// Drops the candidates that are beyond the final bound.
    pub fn close(&mut self) {
        self.select();
        self.tighten();
        let mut kept = 0;
        for i in 0..self.candidates.len() {
            self.candidates[kept] = self.candidates[i];
            kept += usize::from(self.candidates[i].distance <= self.bound);
        }
        self.candidates.truncate(kept);
    }

    /// The k nearest points and any tied with them, nearest first. The distances must be exact by now.
    pub fn nearest(&mut self) -> &[Neighbor] {
        self.candidates.sort_unstable_by_key(|neighbor| neighbor.distance.to_bits());
        let bound =
            self.candidates.get(self.k - 1).map_or(f64::INFINITY, |kth| kth.distance * (TIE * TIE));
        &self.candidates[..self.candidates.partition_point(|neighbor| neighbor.distance <= bound)]
    }
}

/// Cuts `neighbors`, which are sorted, into runs that are tied.
pub fn tie_classes(mut neighbors: &[Neighbor]) -> impl Iterator<Item = &[Neighbor]> {
    std::iter::from_fn(move || {
        let limit = neighbors.first()?.distance * TIE;
        let class;
        (class, neighbors) = neighbors.split_at(
            1 + neighbors[1..].iter().take_while(|neighbor| neighbor.distance <= limit).count(),
        );
        Some(class)
    })
}
