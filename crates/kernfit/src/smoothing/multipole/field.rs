//! What distant rows add to the sums, as polynomials over a box of queries.

use super::lattice::Cube;
use super::problem::Multipole;

use crate::numeric::lanes::{LANES, Lane, Lanes, Vector, all, get};
use fearless_simd::prelude::*;

/// For each vector of sums, a! times their coefficient of each monomial sᵃ, where s is the box's centre
/// less the query, in widths. Coefficients past `degree` are zero.
#[derive(Debug)]
pub struct Field {
    degree: usize,
    lanes: Lanes,
}

impl Field {
    pub fn zero(problem: &Multipole) -> Self {
        Self {
            degree: 0,
            lanes: Lanes::zeros(problem.sums.count().div_ceil(LANES) * problem.monomials.room()),
        }
    }

    /// Adds to sum `sum` the polynomial of `degree` whose coefficients are the totals of `parts`.
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        simd: S,
        problem: &Multipole,
        sum: usize,
        degree: usize,
        parts: &[Lane],
    ) {
        let out = &mut self.lanes[sum / LANES * problem.monomials.room()..]
            [..problem.monomials.count(degree)];
        for (out, parts) in out.iter_mut().zip(parts) {
            out[sum % LANES] += get(simd, parts).reduce_sum();
        }
        self.degree = self.degree.max(degree);
    }

    /// This field over `from`, as one over the smaller box `to`.
    #[inline(always)]
    pub fn moved<S: Simd>(&self, simd: S, problem: &Multipole, from: &Cube, to: &Cube) -> Self {
        let Multipole { lattice, monomials, .. } = problem;
        let [wide, narrow] = [from, to].map(|cube| lattice.levels[cube.level].widths);
        let (count, room) = (monomials.count(self.degree), monomials.room());
        let (mut shifts, mut scales) = (vec![0.0; count], vec![0.0; count]);
        let shift = std::array::from_fn(|j| (from.centre[j] - to.centre[j]) / wide[j]);
        monomials.evaluate(1.0, &shift, &mut shifts);
        let shifts: Vec<Lane> = shifts
            .iter()
            .zip(&monomials.factorials)
            .map(|(shift, factorial)| [shift / factorial; LANES])
            .collect();
        monomials.evaluate(1.0, &std::array::from_fn(|j| narrow[j] / wide[j]), &mut scales);
        let mut moved = Self { degree: self.degree, ..Self::zero(problem) };
        for (strand, out) in self.lanes.chunks_exact(room).zip(moved.lanes.chunks_exact_mut(room)) {
            monomials.correlate(simd, self.degree, strand, [&shifts], [out]);
            for (lane, &scale) in out.iter_mut().zip(&scales) {
                (get(simd, lane) * scale).store_array(lane);
            }
        }
        moved
    }

    /// Drops the highest degrees while they change no sum by more than `allowed`, and returns a bound
    /// on the change. Halving a box makes them small.
    #[inline(always)]
    pub fn trim<S: Simd>(&mut self, simd: S, problem: &Multipole, allowed: f64) -> f64 {
        let Multipole { monomials, sums, .. } = problem;
        let mut dropped = 0.0;
        while self.degree > 0 {
            let highest = monomials.count(self.degree - 1)..monomials.count(self.degree);
            let mut largest = 0.0_f64;
            for (strand, emphases) in
                self.lanes.chunks_exact(monomials.room()).zip(sums.emphases.chunks(LANES))
            {
                let mut sizes = all(simd, 0.0);
                for (lane, factorial) in
                    strand[highest.clone()].iter().zip(&monomials.factorials[highest.clone()])
                {
                    sizes = get(simd, lane).abs().mul_add(1.0 / factorial, sizes);
                }
                for (size, emphasis) in sizes.to_array().iter().zip(emphases) {
                    largest = largest.max(size * emphasis);
                }
            }
            let change = largest * 0.5005_f64.powi(self.degree as i32);
            if dropped + change > allowed {
                break;
            }
            for strand in self.lanes.chunks_exact_mut(monomials.room()) {
                strand[highest.clone()].fill([0.0; LANES]);
            }
            (self.degree, dropped) = (self.degree - 1, dropped + change);
        }
        dropped
    }

    /// Writes the sums at eight `queries` of `cube` to `out`.
    #[inline(always)]
    pub fn evaluate<S: Simd>(
        &self,
        simd: S,
        problem: &Multipole,
        cube: &Cube,
        queries: &[Vector<S>; 3],
        basis: &mut Vec<Vector<S>>,
        out: &mut [Lane],
    ) {
        let Multipole { lattice, monomials, .. } = problem;
        let mut places = *queries;
        for (j, place) in places.iter_mut().enumerate().take(monomials.cols) {
            *place = (*place - cube.centre[j]) * (-1.0 / lattice.levels[cube.level].widths[j]);
        }
        let count = monomials.count(self.degree);
        basis.clear();
        basis.resize(count.next_multiple_of(4), all(simd, 0.0));
        monomials.evaluate(all(simd, 1.0), &places, &mut basis[..count]);
        for (value, factorial) in basis.iter_mut().zip(&monomials.factorials) {
            *value *= 1.0 / factorial;
        }
        for (strand, out) in self.lanes.chunks_exact(monomials.room()).zip(out.chunks_mut(LANES)) {
            for (lane, out) in out.iter_mut().enumerate() {
                let mut parts = [all(simd, 0.0); 4];
                for (basis, coefficients) in
                    basis.as_chunks::<4>().0.iter().zip(strand.as_chunks::<4>().0)
                {
                    for i in 0..4 {
                        parts[i] = basis[i].mul_add(coefficients[i][lane % LANES], parts[i]);
                    }
                }
                ((parts[0] + parts[1]) + (parts[2] + parts[3])).store_array(out);
            }
        }
    }
}
