//! HC3 standard errors (MacKinnon and White), which hold when the noise differs from row to row.

use super::fitted::LinearFit;
use super::form::Form;
use super::inference::Covariance;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::numeric::double::DoubleMatrix;
use crate::numeric::linalg::{cholesky, product, solve_with_cholesky};
use crate::numeric::products::add_products;
use crate::prepare::options::WeightType;
use crate::prepare::pass::Pass;
use crate::prepare::training::{Block, Training};
use crate::solvers::least_squares::SATURATED;
use serde::{Deserialize, Serialize};

/// Sums for each target the products of the whitened rows, each times its leave-one-out residual.
#[derive(Serialize, Deserialize)]
pub struct Sandwich {
    form: Form,
    whitening: Matrix,
    /// Each target's pooled variance.
    variances: Vec<f64>,
    /// Whether weights count repeats.
    counts: bool,
}

impl Pass for Sandwich {
    const NAME: &'static str = "sandwich";
    type Sums = Vec<DoubleMatrix>;

    fn width(&self, _: usize) -> usize {
        self.whitening.cols()
    }

    fn start(&self) -> Self::Sums {
        let rank = self.whitening.rows();
        vec![DoubleMatrix::zeros(rank, rank); self.variances.len()]
    }

    fn absorb(&self, sums: &mut Self::Sums, block: Block<'_>, context: &Context) {
        let panel = self.form.panel(context.simd_level(), block.x);
        let fitted = self.form.values(&panel);
        for (output, sums) in sums.iter_mut().enumerate() {
            let mut whitened = panel.mapped(&self.whitening);
            let mut factors = whitened.row_squares();
            for (i, factor) in factors.iter_mut().enumerate() {
                let weight = block.weight(i);
                let (scale, leverage) =
                    if self.counts { (weight.sqrt(), *factor) } else { (weight, weight * *factor) };
                let residual = block.y.get(i, output) - fitted[(i, output)];
                *factor = if 1.0 - leverage > SATURATED {
                    scale * residual / (1.0 - leverage)
                } else {
                    // Its residual is 0/0: the pooled variance stands in.
                    (weight * self.variances[output].max(0.0)).sqrt()
                };
            }
            whitened.scale_rows(&factors);
            add_products(&whitened, sums);
        }
    }

    fn merge(sums: &mut Self::Sums, later: Self::Sums, _: &Context) {
        for (sums, later) in sums.iter_mut().zip(later) {
            (0..later.rows()).for_each(|i| sums.add_to_row(i, 0, later.row(i).iter()));
        }
    }
}

/// The sandwich covariance of `fit`, with the F test of its first target's `effects`. Takes one pass.
pub fn hc3(
    training: &Training<'_>,
    fit: &LinearFit,
    effects: Option<&[f64]>,
) -> Result<Covariance> {
    let (whitening, goodness) = (&fit.inference.whitening, &fit.inference.goodness);
    let sums = training.reduce(&Sandwich {
        form: fit.form.clone(),
        whitening: whitening.clone(),
        variances: (0..training.outputs()).map(|output| goodness.variance(output)).collect(),
        counts: training.options.weight_type == WeightType::Frequency,
    })?;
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
