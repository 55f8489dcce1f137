//! HC3 standard errors (MacKinnon and White), which hold when the noise differs from row to row.

use super::fitted::LinearFit;
use super::inference::Covariance;
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::numeric::double::DoubleMatrix;
use crate::numeric::linalg::{cholesky, product, solve_with_cholesky};
use crate::numeric::products::add_products;
use crate::prepare::options::WeightType;
use crate::prepare::training::{Block, Training};
use crate::solvers::least_squares::SATURATED;

/// The sandwich covariance of `fit`, with the F test of its first target's `effects`. Takes one pass.
pub fn hc3(
    training: &Training<'_>,
    fit: &LinearFit,
    effects: Option<&[f64]>,
) -> Result<Covariance> {
    let (whitening, level) = (&fit.inference.whitening, training.context.simd_level());
    let rank = whitening.rows();
    let counts = training.options.weight_type == WeightType::Frequency;
    let absorb = |sums: &mut Vec<DoubleMatrix>, block: Block<'_>| {
        let panel = fit.form.panel(level, block.x);
        let fitted = fit.form.values(&panel);
        for (output, sums) in sums.iter_mut().enumerate() {
            let mut whitened = panel.mapped(whitening);
            let mut factors = whitened.row_squares();
            for (i, factor) in factors.iter_mut().enumerate() {
                let weight = block.weight(i);
                let (scale, leverage) =
                    if counts { (weight.sqrt(), *factor) } else { (weight, weight * *factor) };
                let residual = block.y.get(i, output) - fitted[(i, output)];
                *factor = if 1.0 - leverage > SATURATED {
                    scale * residual / (1.0 - leverage)
                } else {
                    // Its residual is 0/0: the pooled variance stands in.
                    (weight * fit.inference.goodness.variance(output).max(0.0)).sqrt()
                };
            }
            whitened.scale_rows(&factors);
            add_products(&whitened, sums);
        }
    };
    let merge = |sums: &mut Vec<DoubleMatrix>, later: Vec<DoubleMatrix>| {
        for (sums, later) in sums.iter_mut().zip(later) {
            (0..rank).for_each(|i| sums.add_to_row(i, 0, later.row(i).iter()));
        }
    };
    let sums = training.fold(
        whitening.cols(),
        || vec![DoubleMatrix::zeros(rank, rank); training.outputs()],
        absorb,
        merge,
    )?;
    let roots =
        sums.iter().map(|sums| product(cholesky(&sums.high).view(), whitening.view())).collect();
    Ok(Covariance::Sandwich {
        roots,
        wald: effects.and_then(|effects| wald(&sums[0].high, effects, fit.form.intercept.into())),
    })
}

/// The F statistic for the effects from `first` on being zero, given the upper triangle of their covariance.
fn wald(covariance: &Matrix, effects: &[f64], first: usize) -> Option<f64> {
    let mut scores = effects[first..].to_vec();
    let count = scores.len();
    let factor =
        cholesky(&Matrix::from_fn(count, count, |i, j| covariance[(first + i, first + j)]));
    solve_with_cholesky(&factor, &mut scores);
    let f = scores.iter().zip(&effects[first..]).map(|(score, effect)| score * effect).sum::<f64>()
        / count as f64;
    (f.is_finite() && (0..count).all(|i| factor[(i, i)] > 0.0)).then_some(f)
}
