//! What each training row did to a least-squares fit.

use super::fitted::LinearFit;
use crate::base::context::Context;
use crate::base::dataset::Dataset;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::counted;
use crate::estimator::declaration::Capability;
use crate::estimator::metrics::Metrics;
use crate::estimator::model::Model;
use crate::prepare::options::{Common, WeightType};
use crate::prepare::training::{Block, Training};
use crate::solvers::least_squares::SATURATED;

const COLUMNS: [&str; 7] = [
    "fitted",
    "residual",
    "leverage",
    "standardized_residual",
    "studentized_residual",
    "cooks_distance",
    "loo_residual",
];

/// Figures for each training row of a least-squares model, for its first target.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Diagnostics {
    /// `fitted`, `residual`, `leverage`, `standardized_residual`, `studentized_residual`, `cooks_distance`
    /// and `loo_residual`, each with an entry for every input row, in order. An entry is NaN if its row
    /// was left out of the fit, or if it is undefined, as most are for a row of leverage 1.
    pub columns: Vec<(&'static str, Vec<f64>)>,
    /// `loo_rmse`: the weighted root mean square of the leave-one-out residuals that are defined.
    pub metrics: Metrics,
}

impl Diagnostics {
    /// The column called `name`.
    pub fn column(&self, name: &str) -> Option<&[f64]> {
        self.columns.iter().find(|column| column.0 == name).map(|column| &column.1[..])
    }
}

impl Model {
    /// Leverage, influence and leave-one-out error for each row of `data`, which must be the rows and
    /// weights that the model was fitted on.
    ///
    /// ```
    /// use kernfit::{Context, Dataset, Estimator, LinearRegression};
    ///
    /// let data = Dataset::new(&[1.0, 2.0, 3.0, 10.0], &[1.0, 3.0, 2.0, 9.0])?;
    /// let model = LinearRegression::new().fit_with(&data, &Context::new())?;
    /// let diagnostics = model.diagnostics(&data, &Context::new())?;
    /// assert!((diagnostics.column("leverage").unwrap()[3] - 0.97).abs() < 1e-12);
    /// # Ok::<(), kernfit::Error>(())
    /// ```
    pub fn diagnostics(&self, data: &Dataset<'_>, context: &Context) -> Result<Diagnostics> {
        let fit = self
            .fitted::<LinearFit>()
            .filter(|_| self.declaration().offers(Capability::Diagnostics));
        let fit = fit.ok_or_else(|| {
            Error::new(
                ErrorKind::Unsupported,
                format!("the {} model gives no diagnostics", self.name()),
            )
            .with_help("fit a linear, ridge or polynomial model")
        })?;
        let options = Common::default();
        let training = Training::new(data, self.schema(), &options, context);
        let rows = training.fold(
            fit.form.terms.count(),
            Vec::new,
            |rows, block| fit.diagnose(context, block, rows),
            |rows, later| rows.extend(later),
        )?;
        self.check_same_rows(&training)?;
        let mut columns = COLUMNS.map(|name| (name, vec![f64::NAN; data.rows()]));
        let (mut squares, mut total) = (0.0, 0.0);
        for (row, (weight, figures)) in training.usable_rows()?.into_iter().zip(rows) {
            columns.iter_mut().zip(figures).for_each(|(column, figure)| column.1[row] = figure);
            let [.., held_out] = figures;
            if held_out.is_finite() {
                squares += weight * held_out * held_out;
                total += weight;
            }
        }
        let mut metrics = Metrics::default();
        metrics.set("loo_rmse", (squares / total).sqrt());
        Ok(Diagnostics { columns: columns.into(), metrics })
    }

    /// The formulas hold only for the rows of the fit: for others they give plausible nonsense.
    fn check_same_rows(&self, training: &Training<'_>) -> Result<()> {
        let (found, record) = (training.statistics()?, self.record());
        let mut pairs = found
            .features
            .iter()
            .zip(&record.columns)
            .chain(found.targets.iter().zip(&record.targets));
        let alike = pairs.all(|(found, fitted)| {
            (found.weight - fitted.weight).abs() <= 1e-6 * fitted.weight
                && (found.mean() - fitted.mean()).abs()
                    <= 1e-6 * (fitted.range() + fitted.mean().abs())
        });
        if alike && found.counts.used == record.counts.used {
            return Ok(());
        }
        let rows = counted(record.counts.used, "row");
        Err(Error::data(format!(
            "diagnostics need the {rows} that the model was fitted on, and these differ"
        ))
        .with_help("pass the training rows, with their weights if they had any"))
    }
}

impl LinearFit {
    /// Appends each row's weight and figures.
    fn diagnose(
        &self,
        context: &Context,
        block: Block<'_>,
        rows: &mut Vec<(f64, [f64; COLUMNS.len()])>,
    ) {
        let (panel, goodness) =
            (self.form.panel(context.simd_level(), block.x), &self.inference.goodness);
        let (fitted, freedom) = (self.form.values(&panel), goodness.freedom());
        for (i, squares) in
            panel.mapped(&self.inference.whitening).row_squares().into_iter().enumerate()
        {
            // A weight that counts repeats stands for that many rows, and the figures are those of one.
            let weight =
                if goodness.weight_type == WeightType::Frequency { 1.0 } else { block.weight(i) };
            let (residual, leverage) =
                (block.y.get(i, 0) - fitted[(i, 0)], (weight * squares).min(1.0));
            let rest = if 1.0 - leverage > SATURATED { 1.0 - leverage } else { f64::NAN };
            let standardized = residual * (weight / (goodness.variance(0) * rest)).sqrt();
            let studentized =
                standardized * ((freedom - 1.0) / (freedom - standardized.powi(2))).sqrt();
            let cook = standardized.powi(2) * leverage / (rest * goodness.degrees);
            let figures = [
                fitted[(i, 0)],
                residual,
                leverage,
                standardized,
                studentized,
                cook,
                residual / rest,
            ];
            rows.push((block.weight(i), figures));
        }
    }
}
