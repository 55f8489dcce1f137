//! A fitted kernel regression.

use crate::base::archive::{Archive, require};
use crate::base::context::Context;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::{NoteKind, Tally};
use crate::estimator::explanation::{Influence, Parts};
use crate::estimator::memory::{InputRows, load_factors, load_memory, save_memory};
use crate::estimator::predictor::{Dimensions, Predictor, Quantity};
use crate::smoothing::local_fit::Outcome;
use crate::smoothing::smoother::{Report, Smoother};
use crate::smoothing::terms::{MOST_TERMS, Terms};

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
        let (instead, lowered) = match report {
            Report::Values => ("the nearest one's target", "a lower degree"),
            Report::Slopes => ("slopes of 0", "a lower degree; at degree 0 slopes are 0"),
        };
        tally.add(NoteKind::Approximation, count(Outcome::Empty), || {
            format!("had no training row within the bandwidth, and got {instead}")
        });
        tally.add(NoteKind::Approximation, count(Outcome::Lowered), || format!("had too few distinct training rows nearby for the local polynomial, and got {lowered}"));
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
        let (columns, degree, tolerance): (Vec<usize>, usize, f64) = (
            archive.take("polynomial_columns")?,
            archive.take("degree")?,
            archive.take("tolerance")?,
        );
        let distinct = columns.is_sorted_by(|a, b| a < b)
            && columns.last().is_none_or(|&last| last < dimensions.features);
        let terms = Terms::new(columns, degree, dimensions.targets);
        require(
            distinct
                && degree <= 2
                && terms.count() <= MOST_TERMS
                && (0.0..1.0).contains(&tolerance),
            "local polynomial",
        )?;
        let smoother = Smoother::new(
            samples,
            load_factors(archive, dimensions)?,
            archive.take("profile")?,
            terms,
            tolerance,
        );
        Ok(Self { smoother, input_rows, gives_slopes: archive.take("gives_slopes")? })
    }
}
