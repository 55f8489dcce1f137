//! One model of a blend: a trend, perhaps with a kernel machine on what it leaves, on a warped target.

use super::inputs::Inputs;
use super::rows::Rows;
use super::trend::Trend;
use super::warp::Warp;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::solvers::kernel_system::cells::Cells;
use crate::solvers::kernel_system::exact::{ExactFit, solve};
use crate::solvers::kernel_system::local::{LocalFit, cell_size};
use crate::solvers::kernel_system::machine::Machine;
use crate::solvers::kernel_system::observations::{Observations, RowMap};
use crate::solvers::kernel_system::scales::Estimate;
use serde::{Deserialize, Serialize};

/// The way back from a warped prediction to the mean in the target's own units.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Target {
    pub warp: Warp,
    inflation: f64,
    /// Undoing a logarithm would blow up a prediction far beyond these.
    limits: Option<(f64, f64)>,
}

impl Target {
    /// `warped` holds out-of-sample predictions for `rows`.
    pub fn new(warp: Warp, rows: &Rows, warped: &[f64]) -> Self {
        let (low, high) = rows
            .y
            .iter()
            .map(|&y| warp.apply(y))
            .fold((f64::MAX, f64::MIN), |(low, high), y| (low.min(y), high.max(y)));
        let limits =
            warp.is_logarithmic().then_some((low - 0.1 * (high - low), high + 0.1 * (high - low)));
        let unadjusted = Self { warp, inflation: 1.0, limits };
        Self {
            inflation: warp.inflation(
                rows,
                &warped.iter().map(|&value| unadjusted.limited(value)).collect::<Vec<_>>(),
            ),
            ..unadjusted
        }
    }

    fn limited(&self, warped: f64) -> f64 {
        self.limits.map_or(warped, |(low, high)| warped.max(low).min(high))
    }

    pub fn mean(&self, warped: f64) -> f64 {
        self.warp.undo(self.limited(warped), self.inflation)
    }
}

/// What a kernel machine learns from: `inputs` of some rows, and what a trend left of their targets.
pub struct Problem {
    pub data: Observations,
    pub map: RowMap,
}

impl Problem {
    pub fn new(inputs: &Inputs, rows: &Rows, residuals: &[f64]) -> Self {
        let (x, y) = (inputs.apply(&rows.x), MatrixView::from_column(residuals));
        // Copies were merged when the rows were gathered.
        let (data, map) = Observations::new(x.view(), y, Some(&rows.weights), true, |_, _| None);
        Self { data, map }
    }

    /// The machine, exact if `work` operations allow and else local, and each row's leave-one-out residual.
    pub fn solve(
        &self,
        estimate: &Estimate,
        work: f64,
        seed: u64,
        context: &Context,
    ) -> Result<(Machine, Vec<f64>)> {
        let (data, kernel, sites) = (&self.data, &estimate.kernel, self.data.sites());
        let size = cell_size(sites, 0.75 * work);
        let fits_in_memory = 20.0 * (sites as f64).powi(2) < context.memory_budget() as f64;
        let (machine, residuals) = if sites <= 2 * size
            || (fits_in_memory && 2.0 / 3.0 * (sites as f64).powi(3) <= work)
        {
            let solved = solve(data, kernel, estimate.penalty, 0, context)?;
            (
                Machine::Exact(ExactFit::with_coefficients(
                    data,
                    kernel,
                    solved.factor.penalty,
                    solved.coefficients,
                )),
                solved.residuals,
            )
        } else {
            let cells = Cells::new(data.x.view(), kernel, size, seed, context)?;
            let (fit, residuals) =
                LocalFit::new(data, cells, (kernel, estimate.penalty), true, context)?;
            (Machine::Local(fit), residuals.expect("residuals were asked for"))
        };
        Ok((machine, self.map.observations.iter().map(|&i| residuals[(i, 0)]).collect()))
    }
}

/// The part of a member that is kept as JSON.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outline {
    /// What it is, in plain words.
    pub description: String,
    pub share: f64,
    pub target: Target,
    pub trend: Trend,
    pub inputs: Option<Inputs>,
}

#[derive(Debug)]
pub struct Member {
    pub outline: Outline,
    /// There is one if there are inputs.
    pub machine: Option<Machine>,
}

impl Member {
    /// Its own predictions, in the target's units, for rows in compact form.
    pub fn predict(&self, x: &Matrix, context: &Context) -> Result<Vec<f64>> {
        let Outline { target, trend, inputs, .. } = &self.outline;
        let detail = match self.machine.as_ref().zip(inputs.as_ref()) {
            Some((machine, inputs)) => machine.predict(inputs.apply(x).view(), context)?,
            None => Matrix::zeros(x.rows(), 1),
        };
        Ok((0..x.rows()).map(|i| target.mean(trend.at(x.row(i)) + detail[(i, 0)])).collect())
    }
}
