//! Turning the moments of boxes of rows into a field, eight boxes at a time, one to a lane.

use super::field::Field;
use super::problem::Multipole;
use super::translation::Translation;

use crate::numeric::lanes::{LANES, Lane, Lanes, all, get, get_each};
use fearless_simd::prelude::*;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::sync::Arc;

/// A box of rows that is to go into a field.
pub struct Transfer {
    pub node: u32,
    /// Its place in the list of translations.
    pub translation: usize,
    pub degree: usize,
    /// Translations are made for positive steps only, and mirrored in each column where this is -1.
    pub signs: [f64; 3],
}

/// One thread's space to transfer in.
pub struct Transfers<'a> {
    problem: &'a Multipole,
    pub waiting: Vec<Transfer>,
    /// The moments of the small boxes that it has met, which the tree does not keep.
    small: FxHashMap<u32, Box<[f64]>>,
    table: Lanes,
    /// By channel.
    moments: Lanes,
    /// By sum. It is zero between calls.
    parts: Lanes,
}

impl<'a> Transfers<'a> {
    pub fn new(problem: &'a Multipole) -> Self {
        let polynomials = |count: usize| Lanes::zeros(count * problem.monomials.room());
        Self {
            problem,
            waiting: Vec::new(),
            small: FxHashMap::default(),
            table: polynomials(1),
            moments: polynomials(problem.sums.channels.len()),
            parts: polynomials(problem.sums.count()),
        }
    }

    /// Adds all the waiting boxes to `field`.
    #[inline(always)]
    pub fn empty_into<S: Simd>(
        &mut self,
        simd: S,
        translations: &[Arc<Translation>],
        field: &mut Field,
    ) {
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.sort_by_key(|transfer| Reverse(transfer.degree));
        for eight in waiting.chunks(LANES) {
            self.add(simd, eight, translations);
        }
        let (monomials, degree) =
            (&self.problem.monomials, waiting.first().map_or(0, |first| first.degree));
        for (sum, parts) in self.parts.chunks_exact_mut(monomials.room()).enumerate() {
            field.add(simd, self.problem, sum, degree, parts);
            parts[..monomials.count(degree)].fill([0.0; LANES]);
        }
        waiting.clear();
        self.waiting = waiting;
    }

    /// The first of `eight` has the highest degree.
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, eight: &[Transfer], translations: &[Arc<Translation>]) {
        let Multipole { lattice, tree, monomials, sums, .. } = self.problem;
        let (degree, room) = (eight[0].degree, monomials.room());
        let count = monomials.count(degree);
        let (mut tables, mut moments, mut mirrors) =
            ([&[][..]; LANES], [&[][..]; LANES], [[1.0; LANES]; 3]);
        let (mut counts, mut kept) = ([0; LANES], [0; LANES]);
        for (moments, transfer) in moments.iter_mut().zip(eight) {
            let node = &tree.nodes[transfer.node as usize];
            match tree.kept_moments(transfer.node, lattice, monomials, simd.level()) {
                Some(kept) => *moments = kept,
                None => {
                    _ = self
                        .small
                        .entry(transfer.node)
                        .or_insert_with(|| tree.moments(node, lattice, monomials, simd.level()))
                }
            }
        }
        for (lane, &Transfer { node, translation, degree, signs }) in eight.iter().enumerate() {
            tables[lane] = translations[translation]
                .table(degree, monomials, &self.problem.translations)
                .as_slice();
            if moments[lane].is_empty() {
                moments[lane] = &self.small[&node];
            }
            (counts[lane], kept[lane]) =
                (monomials.count(degree), monomials.count(tree.nodes[node as usize].degree));
            (0..3).for_each(|j| mirrors[j][lane] = signs[j]);
        }
        let mut signs = vec![all(simd, 0.0); count.max(sums.monomials)];
        monomials.evaluate(all(simd, 1.0), &get_each(simd, &mirrors), &mut signs);
        for (channel, out) in self.moments.chunks_exact_mut(room).enumerate() {
            interleave(
                |lane| &moments[lane][channel * kept[lane]..][..counts[lane]],
                &mut out[..count],
            );
        }
        for monomial in 0..sums.monomials {
            interleave(
                |lane| &tables[lane][monomial * counts[lane]..][..counts[lane]],
                &mut self.table[..=count],
            );
            for (lane, &sign) in self.table[..count].iter_mut().zip(&signs) {
                (get(simd, lane) * sign * signs[monomial]).store_array(lane);
            }
            let mut parts = &mut self.parts[..];
            let channels = sums.channels.iter().zip(self.moments.chunks_exact(room));
            let mut wanted = channels.map_while(|(&(degree, _), moments)| {
                let own = parts.split_off_mut(..monomials.count(degree) * room)?;
                Some((moments, own.chunks_exact_mut(room).nth(monomial)?))
            });
            while let Some((moments, out)) = wanted.next() {
                match wanted.next() {
                    Some((more, other)) => monomials.correlate(
                        simd,
                        degree,
                        &self.table,
                        [moments, more],
                        [out, other],
                    ),
                    None => monomials.correlate(simd, degree, &self.table, [moments], [out]),
                }
            }
        }
    }
}

/// Writes `series(lane)` down each lane of `out`, with zeros after it.
#[inline(always)]
fn interleave<'a>(series: impl Fn(usize) -> &'a [f64], out: &mut [Lane]) {
    let series: [&[f64]; LANES] = std::array::from_fn(series);
    let common = series.iter().map(|series| series.len()).min().unwrap_or(0);
    let (full, rest) = out.split_at_mut(common);
    let starts = series.map(|series| &series[..common]);
    for (i, out) in full.iter_mut().enumerate() {
        *out = std::array::from_fn(|lane| starts[lane][i]);
    }
    rest.fill([0.0; LANES]);
    for (lane, series) in series.iter().enumerate() {
        rest.iter_mut().zip(&series[common..]).for_each(|(out, value)| out[lane] = *value);
    }
}
