//! A fitted kernel regression.

use crate::base::archive::Archive;
use crate::base::context::Context;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::Tally;
use crate::estimator::explanation::{Influence, Parts};
use crate::estimator::memory::{InputRows, load_factors, load_memory, note_outcomes, save_memory};
use crate::estimator::predictor::{Dimensions, Predictor, Quantity};
use crate::estimator::spread::{Method, Smoothing, Spread};
use crate::smoothing::smoother::{Report, Smoother};
use crate::smoothing::terms::Terms;

#[derive(Debug)]
pub struct KernelFit {
    pub(super) smoother: Smoother,
    pub(super) input_rows: InputRows,
    pub(super) gives_slopes: bool,
}

impl KernelFit {
    fn smooth(
        &self,
        x: MatrixView<'_>,
        report: Report,
        context: &Context,
        tally: &mut Tally,
    ) -> Result<Matrix> {
        let smoothed = self.smoother.smooth(x, report, context)?;
        let count = |outcome| smoothed.with_outcome(outcome).len();
        note_outcomes(count, report, tally);
        Ok(smoothed.values)
    }
}

impl Predictor for KernelFit {
    fn predict(&self, x: MatrixView<'_>, context: &Context, tally: &mut Tally) -> Result<Matrix> {
        self.smooth(x, Report::Values, context, tally)
    }

    fn compute(
        &self,
        quantity: Quantity,
        x: MatrixView<'_>,
        context: &Context,
        tally: &mut Tally,
    ) -> Result<Matrix> {
        match quantity {
            Quantity::Slope if self.gives_slopes => self.smooth(x, Report::Slopes, context, tally),
            Quantity::Slope => {
                Err(Error::new(ErrorKind::Unsupported, "a local mean has no slopes")
                    .with_help("fit with `degree=1` or `degree=2`"))
            }
            _ => Err(quantity.unsupported()),
        }
    }

    fn explain(&self, query: &[f64], _: &[String], context: &Context) -> Result<Parts> {
        let weights = self
            .smoother
            .row_weights(query, context)?
            .into_iter()
            .enumerate()
            .filter(|(_, (weight, _))| *weight != 0.0);
        let influence = |(row, (weight, similarity))| Influence {
            row: self.input_rows.of(row),
            target: self.smoother.samples.y[(row, 0)],
            weight,
            similarity,
        };
        Ok(Parts { rows: weights.map(influence).collect(), ..Parts::default() })
    }

    fn without_rows(&self) -> Option<Spread> {
        let Smoother { ref factors, profile, ref terms, tolerance, .. } = self.smoother;
        let smoothing =
            Smoothing { profile, columns: terms.columns.clone(), degree: terms.degree, tolerance };
        Some(Spread { factors: factors.clone(), method: Method::Kernel(smoothing) })
    }

    fn save(&self, archive: &mut Archive) {
        let Smoother { samples, factors, profile, terms, tolerance, .. } = &self.smoother;
        save_memory(archive, samples, &self.input_rows);
        archive.put_vector("factors", factors);
        archive.put("profile", profile);
        archive.put("degree", &terms.degree);
        archive.put("polynomial_columns", &terms.columns);
        archive.put("tolerance", tolerance);
        archive.put("gives_slopes", &self.gives_slopes);
    }

    fn load(archive: &mut Archive, dimensions: Dimensions) -> Result<Self> {
        let (samples, input_rows) = load_memory(archive, dimensions)?;
        let smoothing = Smoothing {
            profile: archive.take("profile")?,
            columns: archive.take("polynomial_columns")?,
            degree: archive.take("degree")?,
            tolerance: archive.take("tolerance")?,
        };
        smoothing.check(dimensions)?;
        let Smoothing { profile, columns, degree, tolerance } = smoothing;
        let terms = Terms::new(columns, degree, dimensions.targets);
        let smoother =
            Smoother::new(samples, load_factors(archive, dimensions)?, profile, terms, tolerance);
        Ok(Self { smoother, input_rows, gives_slopes: archive.take("gives_slopes")? })
    }
}
