//! The reducer for a local polynomial's normal equations.

use super::terms::Terms;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::engine::backend::{Line, Reduction, Term};

use crate::engine::offload::{ONE, weighted_sums};
use crate::engine::sweep::{Pairs, Reducer, Sweep, Swept};
use crate::numeric::lanes::{Lane, Lanes, all, get, is_wide};
use fearless_simd::{dispatch, prelude::*};

/// For each query of `sweep`, whose values are weights and weighted targets, the sums that `terms` lists.
pub fn local_sums(sweep: &Sweep<'_>, terms: &Terms, context: &Context) -> Result<Swept> {
    if terms.degree == 0 {
        weighted_sums(sweep, context)
    } else if let Some(device) = context.device() {
        let products: Vec<Term> = terms.factors().collect();
        let triangle = (1..).zip(&products).map(|(length, &term)| Line { value: 0, term, length });
        let targets =
            (1..=terms.outputs).map(|value| Line { value, term: ONE, length: products.len() });
        let lines: Vec<Line> = triangle.chain(targets).collect();
        sweep.reduce_on(device, Reduction::Lines { lines: &lines, terms: &products }, context)
    } else {
        sweep.reduce(&LocalSums { terms, factors: sweep.factors }, context)
    }
}

/// Differences are taken from each query itself: sums about any other point would cancel when moved.
struct LocalSums<'a> {
    terms: &'a Terms,
    factors: &'a [f64],
}

impl Reducer for LocalSums<'_> {
    fn sum_count(&self) -> usize {
        self.terms.sum_count()
    }

    fn absorb(&self, pairs: &Pairs<'_>, sums: &mut [f64], scratch: &mut Lanes) {
        dispatch!(pairs.level, simd => self.absorb_with(simd, pairs, sums, scratch));
    }
}

impl LocalSums<'_> {
    #[inline(always)]
    fn absorb_with<S: Simd>(
        &self,
        simd: S,
        pairs: &Pairs<'_>,
        sums: &mut [f64],
        scratch: &mut Lanes,
    ) {
        let (count, outputs, panels) =
            (self.terms.count(), self.terms.outputs, pairs.responses.len());
        // A row of `plain` for each term; of `weighted`, for each term and then each output.
        let (plain, weighted) =
            scratch.room((2 * count + outputs) * panels).split_at_mut(count * panels);
        for (panel, responses) in pairs.responses.iter().enumerate() {
            let (responses, values) = (get(simd, responses), pairs.values.panel(panel));
            self.terms.evaluate(
                simd,
                pairs.coordinates.panel(panel),
                pairs.query,
                self.factors,
                &mut plain[panel..],
                panels,
            );
            let weights = responses * get(simd, &values[0]);
            for term in 0..count {
                (weights * get(simd, &plain[term * panels + panel]))
                    .store_array(&mut weighted[term * panels + panel]);
            }
            for output in 0..outputs {
                (responses * get(simd, &values[1 + output]))
                    .store_array(&mut weighted[(count + output) * panels + panel]);
            }
        }
        if is_wide::<S>() {
            self.add_products::<S, 4>(simd, weighted, plain, panels, sums)
        } else {
            self.add_products::<S, 2>(simd, weighted, plain, panels, sums)
        }
    }

    /// Adds the dot products of rows of `weighted` with rows of `plain`, `N` by `N` at a time.
    #[inline(always)]
    fn add_products<S: Simd, const N: usize>(
        &self,
        simd: S,
        weighted: &[Lane],
        plain: &[Lane],
        panels: usize,
        sums: &mut [f64],
    ) {
        let (count, rows) = (self.terms.count(), self.terms.count() + self.terms.outputs);
        for top in (0..rows).step_by(N) {
            let lefts: [&[Lane]; N] =
                std::array::from_fn(|i| &weighted[(top + i).min(rows - 1) * panels..][..panels]);
            for side in (0..count.min(top + N)).step_by(N) {
                let rights: [&[Lane]; N] =
                    std::array::from_fn(|j| &plain[(side + j).min(count - 1) * panels..][..panels]);
                let mut products = [[all(simd, 0.0); N]; N];
                for panel in 0..panels {
                    for (products, left) in products.iter_mut().zip(lefts) {
                        for (product, right) in products.iter_mut().zip(rights) {
                            *product =
                                get(simd, &left[panel]).mul_add(get(simd, &right[panel]), *product);
                        }
                    }
                }
                for (s, products) in (top..rows).zip(products) {
                    let first = if s < count {
                        Terms::product_sum(s, 0)
                    } else {
                        self.terms.target_sum(s - count, 0)
                    };
                    for (t, product) in (side..count.min(s + 1)).zip(products) {
                        sums[first + t] += product.reduce_sum();
                    }
                }
            }
        }
    }
}
