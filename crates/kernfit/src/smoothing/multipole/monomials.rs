//! Polynomials in up to three variables, and the vector code that sums and multiplies them.

use crate::numeric::lanes::{Lane, Vector, all, get};
use fearless_simd::prelude::*;

/// The vectors that [`Monomials::add_powers`] takes at a time.
pub const BUNCH: usize = 8;

/// The results that [`Monomials::correlate`] keeps in registers.
const BLOCK: usize = 4;

/// All monomials up to a degree, the lower degrees first, so that a lower degree is a prefix.
#[derive(Debug)]
pub struct Monomials {
    pub cols: usize,
    pub exponents: Vec<[usize; 3]>,
    /// For each monomial, the product of its exponents' factorials.
    pub factorials: Vec<f64>,
    /// For each monomial but the first, an earlier one and the variable that it lacks.
    parents: Vec<(usize, usize)>,
    /// By degree, how many there are up to it.
    counts: Vec<usize>,
    /// Each monomial's number by its exponents, the first varying fastest.
    numbers: Vec<u16>,
    /// For each block of monomials, the numbers of their products with each monomial.
    products: Vec<Vec<[u16; BLOCK]>>,
}

impl Monomials {
    pub fn new(cols: usize, most: usize) -> Self {
        let side = most + 1;
        let mut exponents: Vec<[usize; 3]> = (0..side.pow(cols as u32))
            .map(|place| [place % side, place / side % side, place / side / side])
            .filter(|exponents| degree(exponents) <= most)
            .collect();
        exponents.sort_by_key(degree);
        let counts: Vec<usize> =
            (0..side).map(|limit| exponents.partition_point(|e| degree(e) <= limit)).collect();
        let place = |e: [usize; 3]| (e[2] * side + e[1]) * side + e[0];
        let mut numbers = vec![0; side.pow(cols as u32)];
        exponents.iter().zip(0..).for_each(|(&e, number)| numbers[place(e)] = number);
        let parent = |&(mut e): &[usize; 3]| {
            let variable = e.iter().position(|&exponent| exponent > 0).unwrap_or(0);
            e[variable] = e[variable].saturating_sub(1);
            (usize::from(numbers[place(e)]), variable)
        };
        let product = |a: Option<&[usize; 3]>, b: &[usize; 3]| {
            a.filter(|a| degree(a) + degree(b) <= most)
                .map_or(u16::MAX, |&a| numbers[place(a) + place(*b)])
        };
        let products = exponents.chunks(BLOCK).map(|block| {
            let others = &exponents[..counts[most - degree(&block[0])]];
            others.iter().map(|b| std::array::from_fn(|i| product(block.get(i), b))).collect()
        });
        let factorials = |e: &[usize; 3]| e.iter().flat_map(|&n| 1..=n).map(|i| i as f64).product();
        Self {
            cols,
            factorials: exponents.iter().map(factorials).collect(),
            parents: exponents.iter().map(parent).collect(),
            products: products.collect(),
            exponents,
            counts,
            numbers,
        }
    }

    pub fn most(&self) -> usize {
        self.counts.len() - 1
    }

    /// How many there are of `degree` or less.
    #[inline(always)]
    pub fn count(&self, degree: usize) -> usize {
        self.counts[degree]
    }

    /// The room that a polynomial takes in [`correlate`](Self::correlate).
    #[inline(always)]
    pub fn room(&self) -> usize {
        (self.exponents.len() + 1).next_multiple_of(BLOCK)
    }

    #[inline(always)]
    pub fn number(&self, [a, b, c]: [usize; 3]) -> usize {
        usize::from(self.numbers[(c * self.counts.len() + b) * self.counts.len() + a])
    }

    /// The multiply-adds in a correlation of `degree`.
    pub fn correlation_work(&self, degree: usize) -> usize {
        let firsts = self.exponents[..self.count(degree)].iter().step_by(BLOCK);
        firsts.map(|first| BLOCK * self.count(degree - self::degree(first))).sum()
    }

    /// Fills `out` with the first monomials' values at `point`.
    #[inline(always)]
    pub fn evaluate<T: Copy + std::ops::Mul<Output = T>>(
        &self,
        one: T,
        point: &[T; 3],
        out: &mut [T],
    ) {
        out[0] = one;
        for (number, &(parent, variable)) in self.parents[..out.len()].iter().enumerate().skip(1) {
            out[number] = out[parent] * point[variable];
        }
    }

    /// Adds to `sums`, for each monomial up to `degree`, its weighted sum over a bunch of points.
    #[inline(always)]
    pub fn add_powers<S: Simd>(
        &self,
        simd: S,
        degree: usize,
        mut weights: [Vector<S>; BUNCH],
        points: &[[Lane; BUNCH]; 3],
        sums: &mut [Lane],
    ) {
        let limit = |variable: usize, left: usize| if variable < self.cols { left } else { 0 };
        for third in 0..limit(2, degree) + 1 {
            let mut plane = weights;
            for second in 0..limit(1, degree - third) + 1 {
                let mut line = plane;
                let last = degree - third - second;
                for first in 0..last + 1 {
                    add_total(simd, line, &mut sums[self.number([first, second, third])]);
                    if first == last {
                        break;
                    }
                    multiply(simd, &mut line, &points[0]);
                }
                if second == limit(1, degree - third) {
                    break;
                }
                multiply(simd, &mut plane, &points[1]);
            }
            if third == limit(2, degree) {
                break;
            }
            multiply(simd, &mut weights, &points[2]);
        }
    }

    /// Adds Σ `table[a·b]` `weights[n][b]` to `out[n]` at each monomial `a`, over the
    /// products up to `degree`. The entry of `table` after those is zero.
    #[inline(always)]
    pub fn correlate<S: Simd, const N: usize>(
        &self,
        simd: S,
        degree: usize,
        table: &[Lane],
        weights: [&[Lane]; N],
        out: [&mut [Lane]; N],
    ) {
        let (count, mut out) = (self.count(degree), out);
        let table = &table[..=count];
        for (block, products) in self.products[..count.div_ceil(BLOCK)].iter().enumerate() {
            let others = self.count(degree - self::degree(&self.exponents[BLOCK * block]));
            let (products, weights) = (&products[..others], weights.map(|all| &all[..others]));
            let mut sums = [[all(simd, 0.0); BLOCK]; N];
            for other in 0..others {
                for i in 0..BLOCK {
                    let entry = get(simd, &table[usize::from(products[other][i]).min(count)]);
                    for n in 0..N {
                        sums[n][i] = entry.mul_add(get(simd, &weights[n][other]), sums[n][i]);
                    }
                }
            }
            for (sums, out) in sums.into_iter().zip(&mut out) {
                for (sum, out) in sums.into_iter().zip(&mut out[BLOCK * block..][..BLOCK]) {
                    (sum + get(simd, out)).store_array(out);
                }
            }
        }
    }
}

#[inline(always)]
pub fn degree(exponents: &[usize; 3]) -> usize {
    exponents[0] + exponents[1] + exponents[2]
}

#[inline(always)]
fn multiply<S: Simd>(simd: S, values: &mut [Vector<S>; BUNCH], by: &[Lane; BUNCH]) {
    for (value, by) in values.iter_mut().zip(by) {
        *value *= get(simd, by);
    }
}

#[inline(always)]
pub fn add_total<S: Simd>(simd: S, [a, b, c, d, e, f, g, h]: [Vector<S>; BUNCH], sum: &mut Lane) {
    (((a + b) + (c + d)) + ((e + f) + (g + h)) + get(simd, sum)).store_array(sum);
}
