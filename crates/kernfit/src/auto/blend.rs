//! Weighing candidates by their out-of-sample errors.

use crate::base::matrix::Matrix;
use crate::numeric::linalg::{cholesky, solve_with_cholesky};

/// A candidate joins a blend if it takes this part off the squared error.
const LEAST_GAIN: f64 = 3e-3;

/// The errors that some candidates made on the same rows.
pub struct Errors<'a> {
    /// A row for each candidate.
    errors: Matrix,
    weights: &'a [f64],
    products: Matrix,
}

/// Candidates, each with its share. Shares are positive and add up to 1.
pub type Blend = Vec<(usize, f64)>;

impl<'a> Errors<'a> {
    pub fn new(errors: Matrix, weights: &'a [f64]) -> Self {
        let total: f64 = weights.iter().sum();
        let product = |a: usize, b: usize| {
            errors
                .row(a)
                .iter()
                .zip(errors.row(b))
                .zip(weights)
                .map(|((a, b), weight)| a * b * weight)
                .sum::<f64>()
                / total
        };
        Self { products: Matrix::from_fn(errors.rows(), errors.rows(), product), errors, weights }
    }

    pub fn squared_error(&self, blend: &[(usize, f64)]) -> f64 {
        blend
            .iter()
            .map(|&(a, share)| {
                share * blend.iter().map(|&(b, other)| other * self.products[(a, b)]).sum::<f64>()
            })
            .sum()
    }

    /// The best blend of `candidates`, of which there is at least one. Like candidates are drawn toward
    /// equal shares, the more so the fewer rows there are to tell them apart.
    pub fn blend_of(&self, candidates: &[usize]) -> Blend {
        let least = candidates.iter().map(|&a| self.products[(a, a)]).fold(f64::INFINITY, f64::min);
        let ridge = least * (1e-4 + 3.0 / self.weights.len() as f64) + 1e-28;
        let mut kept = candidates.to_vec();
        loop {
            let entry = |a: usize, b: usize| {
                self.products[(kept[a], kept[b])] * if a == b { 1.0 + 1e-10 } else { 1.0 }
                    + if a == b { ridge } else { 0.0 }
            };
            let mut shares = vec![1.0; kept.len()];
            solve_with_cholesky(
                &cholesky(&Matrix::from_fn(kept.len(), kept.len(), entry)),
                &mut shares,
            );
            let total: f64 = shares.iter().sum();
            let smallest =
                (0..kept.len()).min_by(|&a, &b| shares[a].total_cmp(&shares[b])).unwrap_or(0);
            if kept.len() == 1 || shares[smallest] / total > 0.01 {
                return kept
                    .into_iter()
                    .zip(shares)
                    .map(|(candidate, share)| (candidate, share / total))
                    .collect();
            }
            kept.remove(smallest);
        }
    }

    /// Adds to a blend whichever candidate helps most, while one helps enough and `allowed` admits it.
    pub fn grow(&self, allowed: impl Fn(&[usize]) -> bool) -> Blend {
        let (mut best, mut error): (Blend, f64) = (Vec::new(), f64::INFINITY);
        loop {
            let members: Vec<usize> = best.iter().map(|member| member.0).collect();
            let sets = (0..self.errors.rows())
                .filter(|new| !members.contains(new))
                .map(|new| [&members[..], &[new]].concat());
            let blends = sets
                .filter(|set| allowed(set))
                .map(|set| self.blend_of(&set))
                .map(|blend| (self.squared_error(&blend), blend));
            match blends.reduce(|a, b| if b.0 < a.0 * (1.0 - 1e-7) { b } else { a }) {
                Some((lower, blend))
                    if best.is_empty() || lower < error * (1.0 - LEAST_GAIN) - 1e-24 =>
                {
                    (best, error) = (blend, lower)
                }
                _ => return best,
            }
        }
    }

    /// By how many standard errors `blend` beats the candidate `simple`, row against row.
    pub fn lead(&self, blend: &[(usize, f64)], simple: usize) -> f64 {
        let gain = |i: usize| {
            self.errors[(simple, i)].powi(2)
                - blend.iter().map(|&(a, share)| share * self.errors[(a, i)]).sum::<f64>().powi(2)
        };
        let total: f64 = self.weights.iter().sum();
        let mean = self.weights.iter().enumerate().map(|(i, weight)| weight * gain(i)).sum::<f64>()
            / total;
        let noise = self
            .weights
            .iter()
            .enumerate()
            .map(|(i, weight)| (weight * (gain(i) - mean) / total).powi(2))
            .sum::<f64>()
            .sqrt();
        // A few wild rows can make the noise look as large as any gain, but halving the error is no chance.
        if mean > self.squared_error(blend) + 1e-20 {
            f64::INFINITY
        } else {
            mean / (noise + 1e-20)
        }
    }
}
