//! Solving a large kernel system by preconditioned conjugate gradients, in O(n²) a step.
//!
//! For a residual r, no prediction is off by more than √(k(x, x) r'A⁻¹r), and the steps go on until that
//! bound is 1e-8 of the target's range. A cheap preconditioner is tried first, and a
//! single-precision factor next. Each is dropped once it is seen to be the slower way, and the caller
//! then factors the matrix in full.

use super::factor::System;

use super::preconditioner::Preconditioner;
use super::single::{SINGLE_ERROR, SingleFactor};
use super::stored::{ENTRY_ERROR, STRIP, StoredKernel};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::engine::gram::Gram;
use crate::engine::order::Order;
use crate::kernels::family::Form;
use crate::numeric::linalg::dot;

/// Below this many sites, and above this many targets, a factorisation is quicker.
const FEWEST_SITES: usize = 2500;
const MOST_TARGETS: usize = 4;

const TOLERANCE: f64 = 1e-8;

/// A penalty below this part of the kernel's size is near enough to rounding for the preconditioner's
/// own error to matter, and is left to the factorisation, which adds jitter.
const LEAST_PENALTY: f64 = 1e-10;

/// The size of the cheap preconditioner. Near these values, its cost and the steps that it saves balance.
const SITES_A_LANDMARK: usize = 14;
const NEIGHBOURS: usize = 128;

/// Multiplies a vector by an approximate inverse of A.
type Inverse<'a> = &'a dyn Fn(&[f64]) -> Result<Vec<f64>>;

/// The steps after which the rate of convergence is trusted.
const TRIAL_STEPS: usize = 5;

/// A⁻¹ times each column of `targets`, or `None` if a factorisation would be quicker. A column's range
/// counts as at least its entry of `least_ranges`.
pub fn solve(
    system: System<'_>,
    targets: &Matrix,
    least_ranges: &[f64],
    context: &Context,
) -> Result<Option<Matrix>> {
    let (size, kernel) = (system.size(), system.kernel);
    if size < FEWEST_SITES || targets.cols() > MOST_TARGETS || matches!(kernel.form, Form::Table(_))
    {
        return Ok(None);
    }
    let mean = |values: &[f64]| values.iter().sum::<f64>() / size as f64;
    if system.penalty < LEAST_PENALTY * mean(system.weights) * mean(&system.kernel_diagonal()) {
        return Ok(None);
    }
    let order =
        Order::spatial(system.x, (0..size as u32).collect(), &kernel.factors(), STRIP, context)?;
    let order: Vec<usize> = order.rows.into_iter().map(|site| site as usize).collect();
    let (x, weights): (_, Vec<f64>) =
        (system.x.select_rows(&order), order.iter().map(|&site| system.weights[site]).collect());
    let solver = Solver::new(System { x: x.view(), weights: &weights, ..system }, context)?;
    let start = |(j, &least_range)| {
        solver.start(order.iter().map(|&site| targets[(site, j)]).collect(), least_range)
    };
    let mut solutions: Vec<Solution> = least_ranges.iter().enumerate().map(start).collect();
    if !solver.run(&mut solutions)? {
        return Ok(None);
    }
    let mut coefficients = Matrix::zeros(size, targets.cols());
    for (j, solution) in solutions.iter().enumerate() {
        order
            .iter()
            .zip(&solution.coefficients)
            .for_each(|(&site, &value)| coefficients[(site, j)] = value);
    }
    Ok(Some(coefficients))
}

/// The progress on one target.
struct Solution {
    target: Vec<f64>,
    coefficients: Vec<f64>,
    residual: Vec<f64>,
    /// The r'A⁻¹r that is small enough.
    goal: f64,
    is_done: bool,
}

struct Solver<'a> {
    system: System<'a>,
    gram: Gram,
    stored: Option<StoredKernel>,
    /// Whether products come from the stored matrix: its rounding is small beside the penalty, and there
    /// is no device to compute them sooner.
    uses_stored: bool,
    least_ridge: f64,
    /// The greatest k(x, x).
    scale: f64,
    context: &'a Context,
}

impl<'a> Solver<'a> {
    fn new(system: System<'a>, context: &'a Context) -> Result<Self> {
        let gram = Gram::new(system.kernel, system.x, context)?;
        let least_ridge = (0..system.size()).map(|i| system.ridge(i)).fold(f64::INFINITY, f64::min);
        let uses_stored = context.device().is_none()
            && least_ridge > 100.0 * ENTRY_ERROR * (system.size() as f64).sqrt();
        let stored = system
            .kernel
            .profile()
            .map(|_| StoredKernel::new(&gram, system.x, uses_stored, context))
            .transpose()?;
        let scale = system.kernel_diagonal().into_iter().fold(0.0, f64::max);
        Ok(Self { system, gram, stored, uses_stored, least_ridge, scale, context })
    }

    fn start(&self, target: Vec<f64>, least_range: f64) -> Solution {
        let (low, high) =
            target.iter().fold((f64::MAX, f64::MIN), |(low, high), &y| (low.min(y), high.max(y)));
        let range = (high - low).max(least_range);
        let (coefficients, goal) =
            (vec![0.0; target.len()], (TOLERANCE * range).powi(2) / self.scale);
        Solution { residual: target.clone(), target, coefficients, goal, is_done: range == 0.0 }
    }

    /// Says whether all of `solutions` were finished.
    fn run(&self, solutions: &mut [Solution]) -> Result<bool> {
        let (system, context) = (self.system, self.context);
        let (size, rank) = (system.size() as f64, system.size() / SITES_A_LANDMARK);
        // How many steps take as long as a factorisation.
        let factoring = size.powi(3) / 3.0 / self.step_work(rank) / solutions.len() as f64;
        let single_serves = self.least_ridge > 2.0 * SINGLE_ERROR * size.sqrt() * self.scale;
        let mut finish = |inverse: Inverse<'_>, patience: f64| -> Result<bool> {
            for solution in solutions.iter_mut().filter(|solution| !solution.is_done) {
                self.refine(solution, inverse, patience)?;
            }
            Ok(solutions.iter().all(|solution| solution.is_done))
        };
        let neighbours = |strip| {
            self.stored.as_ref().map_or(Vec::new(), |stored| stored.neighbours(strip, NEIGHBOURS))
        };
        if let Some(cheap) = Preconditioner::new(system, rank, &neighbours, context)? {
            let patience = if single_serves { 0.75 * factoring } else { factoring };
            if finish(&|vector| cheap.apply(vector, context), patience)? {
                return Ok(true);
            }
        }
        match single_serves.then(|| SingleFactor::new(system, &self.gram, self.scale, context)) {
            Some(Ok(Some(strong))) => {
                finish(&|vector| Ok(strong.apply(vector)), factoring.max(30.0))
            }
            Some(Err(error)) => Err(error),
            _ => Ok(false),
        }
    }

    /// The operations of a factorisation that take as long as one step, which is bound by memory.
    fn step_work(&self, rank: usize) -> f64 {
        let size = self.system.size() as f64;
        let a_pair = if self.context.device().is_some() {
            1.0
        } else if self.stored.is_some() && self.uses_stored {
            8.0
        } else {
            40.0 + 2.0 * self.system.x.cols() as f64
        };
        size * (a_pair * size + 64.0 * (rank + NEIGHBOURS + STRIP) as f64)
    }

    /// A times `vector`, from the stored matrix unless it must be `exact`.
    fn times(&self, vector: &[f64], exact: bool) -> Result<Vec<f64>> {
        let mut product = match &self.stored {
            Some(stored) if self.uses_stored && !exact => stored.times(vector, self.context)?,
            _ => self
                .gram
                .times(self.system.x, MatrixView::from_column(vector), self.context)?
                .into_vec(),
        };
        product
            .iter_mut()
            .enumerate()
            .for_each(|(i, sum)| *sum += self.system.ridge(i) * vector[i]);
        Ok(product)
    }

    /// Steps drift from the true residual, by rounding and by the stored matrix's error, so they start
    /// again from it until it is small too.
    fn refine(&self, solution: &mut Solution, inverse: Inverse<'_>, patience: f64) -> Result<()> {
        let level = self.context.simd_level();
        for _ in 0..4 {
            match self.descend(solution, inverse, patience)? {
                None => return Ok(()),
                Some(0) => solution.is_done = true,
                Some(_) => {
                    let fitted = self.times(&solution.coefficients, true)?;
                    solution.residual =
                        solution.target.iter().zip(fitted).map(|(y, fitted)| y - fitted).collect();
                    // What is left may be no more than the rounding of the product itself.
                    let rounding = 4e-15
                        * self.scale
                        * dot(level, &solution.coefficients, &solution.coefficients).sqrt();
                    solution.is_done =
                        solution.residual.iter().all(|residual| residual.abs() <= rounding);
                }
            }
            if solution.is_done {
                break;
            }
        }
        Ok(())
    }

    /// The number of steps that reached the goal; `None` once more than `patience` seem to remain.
    fn descend(
        &self,
        solution: &mut Solution,
        inverse: Inverse<'_>,
        patience: f64,
    ) -> Result<Option<usize>> {
        let level = self.context.simd_level();
        let (mut direction, mut sizes) = (vec![0.0; solution.target.len()], Vec::<f64>::new());
        loop {
            let preconditioned = inverse(&solution.residual)?;
            let (size, steps) = (dot(level, &solution.residual, &preconditioned), sizes.len());
            if (0.0..=solution.goal).contains(&size) {
                return Ok(Some(steps));
            }
            let rate = if steps < TRIAL_STEPS {
                f64::INFINITY
            } else {
                (sizes[steps / 2] / size).ln() / steps.div_ceil(2) as f64
            };
            let is_promising =
                (size / solution.goal).ln() < rate * patience && (steps as f64) < 2.0 * patience;
            if !is_promising {
                return Ok(None);
            }
            let kept = sizes.last().map_or(0.0, |last| size / last);
            direction
                .iter_mut()
                .zip(preconditioned)
                .for_each(|(entry, new)| *entry = new + kept * *entry);
            sizes.push(size);
            let image = self.times(&direction, false)?;
            let length = size / dot(level, &direction, &image);
            solution
                .coefficients
                .iter_mut()
                .zip(&direction)
                .for_each(|(entry, step)| *entry += length * step);
            solution
                .residual
                .iter_mut()
                .zip(image)
                .for_each(|(entry, step)| *entry -= length * step);
        }
    }
}
