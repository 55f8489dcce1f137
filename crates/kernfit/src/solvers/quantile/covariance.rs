//! Standard errors by Powell's kernel sandwich with Hall and Sheather's bandwidth, as quantreg's
//! `summary(fit, se = "ker")` gives them.

use super::rows::{Rows, WEIGHT, residuals};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::numeric::distributions::{normal_density, normal_quantile};
use crate::numeric::double::DoubleMatrix;
use crate::numeric::linalg::{cholesky, solve_with_cholesky};
use crate::numeric::moments::{Moments, absorb_columns};
use crate::numeric::panel::Panel;
use crate::numeric::products::add_products;
use crate::numeric::selection::select_by_weight;

/// What the residuals of a fit say about it.
pub struct Spread {
    /// `R`, with `R'R` the covariance of the coefficients. It has no rows if the residuals do not vary.
    pub root: Matrix,
    /// The weighted sums of the squared residuals and of their losses.
    pub squares: f64,
    pub loss: f64,
}

impl Rows {
    /// With `counts`, a weight is a number of repeats; without, it multiplies its row.
    pub fn spread(
        &self,
        context: &Context,
        quantile: f64,
        theta: &[f64],
        counts: bool,
    ) -> Result<Spread> {
        let rank = self.rank();
        let parts = context.map(self.blocks.len(), |index| {
            let block = &self.blocks[index];
            let (mut values, weights) = (residuals(block, theta, 0.0), block.column(rank + WEIGHT));
            let (mut squares, mut loss, mut moments) = (0.0, 0.0, [Moments::default()]);
            for (value, weight) in values.iter_mut().zip(weights) {
                squares += weight * *value * *value;
                loss += weight * (quantile * *value - value.min(0.0));
                *value *= if counts { 1.0 } else { *weight };
            }
            absorb_columns(
                block.level,
                MatrixView::from_column(&values),
                counts.then_some(weights),
                &mut moments,
            );
            Ok((values, (squares, loss, moments[0])))
        })?;
        let (values, sums): (Vec<Vec<f64>>, Vec<_>) = parts.into_iter().unzip();
        let (mut spread, mut moments) =
            (Spread { root: Matrix::zeros(0, rank), squares: 0.0, loss: 0.0 }, Moments::default());
        for (squares, loss, part) in sums {
            (spread.squares, spread.loss) = (spread.squares + squares, spread.loss + loss);
            moments.merge(&part);
        }
        let deviation = (moments.squares / (moments.weight - 1.0)).sqrt();
        let range = self.interquartile_range(&values, counts, moments.weight) / 1.34;
        // Where most residuals are zero but for rounding, their quartiles say nothing.
        let scale = if range > 1e-10 * deviation { range.min(deviation) } else { deviation };
        let width = scale * bandwidth(quantile, moments.weight);
        if width > 0.0 && width.is_finite() {
            spread.root = self.sandwich(context, &values, width, counts)?;
            let factor = (quantile * (1.0 - quantile)).sqrt();
            spread.root.as_mut_slice().iter_mut().for_each(|entry| *entry *= factor);
        }
        Ok(spread)
    }

    /// With quartiles interpolated between the ordered values, as is R's default.
    fn interquartile_range(&self, values: &[Vec<f64>], counts: bool, total: f64) -> f64 {
        let mut values = values.concat();
        let weights = self.blocks.iter().flat_map(|block| block.column(self.rank() + WEIGHT));
        let mut pairs: Vec<(f64, f64)> =
            values.iter().zip(weights).take_while(|_| counts).map(|(a, b)| (*a, *b)).collect();
        let mut quartile = |share: f64| {
            let place = (total - 1.0).max(0.0) * share;
            let (low, high) = if counts {
                let mut at = |place: f64| {
                    select_by_weight(&mut pairs, place, |pair| pair.0, |pair| pair.1)
                        .map(|at| pairs[at].0)
                };
                (at(place.floor() + 0.5).unwrap_or(f64::NAN), at(place.floor() + 1.5))
            } else {
                let (_, low, above) = values.select_nth_unstable_by(place as usize, f64::total_cmp);
                (
                    *low,
                    above
                        .iter()
                        .copied()
                        .reduce(|least, value| if value < least { value } else { least }),
                )
            };
            low + place.fract() * (high.unwrap_or(low) - low)
        };
        quartile(0.75) - quartile(0.25)
    }

    /// `J^½ H⁻¹`, where `J` sums the rows' products and `H` weighs them by a kernel at their `values`.
    fn sandwich(
        &self,
        context: &Context,
        values: &[Vec<f64>],
        width: f64,
        counts: bool,
    ) -> Result<Matrix> {
        let rank = self.rank();
        let step = self.blocks.len().div_ceil(if rank > 200 { 2 } else { 16 });
        let tasks = self.blocks.chunks(step).zip(values.chunks(step)).collect();
        let parts = context.map_items(tasks, |(blocks, values): (&[Panel], &[Vec<f64>])| {
            let mut sums = [(); 2].map(|()| DoubleMatrix::zeros(rank, rank));
            for (block, values) in blocks.iter().zip(values) {
                let mut scaled = Panel::new(block.level, block.rows(), rank);
                (0..rank).for_each(|j| scaled.column_mut(j).copy_from_slice(block.column(j)));
                let mut factors = block.column(rank + WEIGHT).to_vec();
                factors.iter_mut().filter(|_| counts).for_each(|weight| *weight = weight.sqrt());
                scaled.scale_rows(&factors);
                add_products(&scaled, &mut sums[0]);
                // The root of the kernel, cut off before it becomes a slow, subnormal number.
                factors.iter_mut().zip(values).for_each(|(root, value)| {
                    *root = (-0.25 * (value / width).powi(2).min(800.0)).exp()
                });
                scaled.scale_rows(&factors);
                add_products(&scaled, &mut sums[1]);
            }
            Ok(sums)
        })?;
        let total = |which: usize, factor: f64| {
            Matrix::from_fn(rank, rank, |i, j| {
                factor * parts.iter().map(|part| part[which].high[(i, j)]).sum::<f64>()
            })
        };
        let (mut root, density) =
            (cholesky(&total(0, 1.0)), cholesky(&total(1, normal_density(0.0) / width)));
        (0..rank).for_each(|k| solve_with_cholesky(&density, root.row_mut(k)));
        Ok(root)
    }
}

/// The kernel's width for residuals of unit spread.
fn bandwidth(quantile: f64, count: f64) -> f64 {
    let z = normal_quantile(quantile);
    let mut half = (normal_quantile(0.975).powi(2) * 1.5 * normal_density(z).powi(2)
        / (2.0 * z * z + 1.0)
        / count)
        .cbrt();
    while half >= quantile.min(1.0 - quantile) && half.is_finite() {
        half /= 2.0;
    }
    normal_quantile((quantile + half).min(1.0)) - normal_quantile((quantile - half).max(0.0))
}
