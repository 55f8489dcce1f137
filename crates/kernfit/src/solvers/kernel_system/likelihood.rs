//! The marginal likelihood of a Gaussian process, with its gradient and curvature.
//!
//! With amplitude a, the targets have covariance aA, where A = K + λW⁻¹, and minus twice the log
//! likelihood is y'A⁻¹y / a + n log a + log |A| + a constant. The variables are the logarithms of each
//! group's bandwidth, of λ, and of a. The curvature is the *average information*, vᵢ'A⁻¹vⱼ / a with
//! vᵢ = (∂ᵢA) A⁻¹y (Gilmour, Thompson and Cullis): positive, near the Hessian, and only O(n²) more work.

use super::factor::{Factor, fill_columns, product};
use super::observations::Observations;
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::engine::gram::{Entry, Gram};
use crate::kernels::family::KernelFunction;
use crate::kernels::profile::Response;
use faer::{Mat, MatRef};
use std::ops::Range;

/// With more targets than this, the first ones stand for all.
const MOST_TARGETS: usize = 8;

/// The Laplace kernel's sensitivity grows as 1/r. For a pair so near that it passes this, the true
/// term is negligible, but the rounding of the expanded square would not be.
const LARGEST_SENSITIVITY: f64 = 1e6;

/// Sums from which the likelihood at any amplitude follows. Each target is in units of its deviation.
/// The sums of independent sets of rows add.
#[derive(Debug, Clone)]
pub struct Evidence {
    /// Observations times targets.
    pub count: f64,
    /// y'A⁻¹y.
    pub misfit: f64,
    /// |A⁻¹y|².
    pub coefficient_squares: f64,
    /// log |A|.
    pub log_determinant: f64,
    /// For each variable, the derivative of log |A|.
    pub traces: Vec<f64>,
    /// The average information at a = 1. Its last column, the amplitude's, is also minus the derivative
    /// of the misfit.
    pub information: Mat<f64>,
}

impl Evidence {
    pub fn add(mut self, other: Self) -> Self {
        self.count += other.count;
        self.misfit += other.misfit;
        self.coefficient_squares += other.coefficient_squares;
        self.log_determinant += other.log_determinant;
        self.traces.iter_mut().zip(other.traces).for_each(|(sum, trace)| *sum += trace);
        self.information += other.information;
        self
    }

    /// Minus the log likelihood.
    pub fn loss(&self, amplitude: f64) -> f64 {
        let normaliser = self.count * (std::f64::consts::TAU * amplitude).ln();
        0.5 * (self.misfit / amplitude + normaliser + self.log_determinant)
    }
}

/// The targets that the likelihood is taken over: those that vary.
pub fn informative_targets(data: &Observations) -> Vec<usize> {
    (0..data.outputs()).filter(|&j| data.targets.deviations[j] > 0.0).take(MOST_TARGETS).collect()
}

/// A factored system, from which derivatives can be had if they turn out to be wanted.
pub struct Factored<'a> {
    data: &'a Observations,
    kernel: KernelFunction,
    factor: Factor,
    /// y, and A⁻¹y.
    targets: Mat<f64>,
    coefficients: Mat<f64>,
    /// The part of the misfit that is due to observations differing at one site.
    scatter: f64,
}

impl<'a> Factored<'a> {
    pub fn new(
        data: &'a Observations,
        kernel: &KernelFunction,
        penalty: f64,
        context: &Context,
    ) -> Result<Self> {
        let factor = Factor::new(data.system(kernel, penalty), context)?;
        let (outputs, deviations) = (informative_targets(data), &data.targets.deviations);
        let targets = Mat::from_fn(data.sites(), outputs.len(), |site, j| {
            data.y[(site, outputs[j])] / deviations[outputs[j]]
        });
        let mut coefficients = targets.clone();
        factor.solve(coefficients.as_mut());
        let mut scatter = 0.0;
        for site in (0..data.sites()).filter(|&site| data.at(site).len() > 1) {
            for (observed, weight) in data.at(site).map(|index| data.observation(index)) {
                let square =
                    |&j: &usize| ((observed[j] - data.y[(site, j)]) / deviations[j]).powi(2);
                scatter += weight / factor.penalty * outputs.iter().map(square).sum::<f64>();
            }
        }
        Ok(Self { data, kernel: kernel.clone(), factor, targets, coefficients, scatter })
    }

    /// The evidence without derivatives.
    pub fn evidence(&self) -> Evidence {
        let (data, outputs) = (self.data, self.targets.ncols());
        let fit = |j| self.targets.col(j).transpose() * self.coefficients.col(j);
        // Observations at one site are its mean, and independent differences from that.
        let differences = |site: usize| {
            let own =
                data.at(site).map(|index| (self.factor.penalty / data.observation(index).1).ln());
            own.sum::<f64>() - (self.factor.penalty / data.weights[site]).ln()
        };
        let shared = (0..data.sites()).filter(|&site| data.at(site).len() > 1);
        let log_determinant = self.factor.log_determinant() + shared.map(differences).sum::<f64>();
        Evidence {
            count: (data.count() * outputs) as f64,
            misfit: (0..outputs).map(fit).sum::<f64>() + self.scatter,
            coefficient_squares: self.coefficients.squared_norm_l2(),
            log_determinant: outputs as f64 * log_determinant,
            traces: Vec::new(),
            information: Mat::new(),
        }
    }

    /// The evidence with derivatives. Each of `groups` is the columns that share a bandwidth.
    pub fn derivatives(&self, groups: &[Range<usize>], context: &Context) -> Result<Evidence> {
        let (data, outputs, count) = (self.data, self.targets.ncols(), groups.len());
        let system = data.system(&self.kernel, self.factor.penalty);
        let slopes = Slopes::new(self, groups, context)?;
        let tasks = ranges(data.sites(), self.factor.task_width()).collect();
        let blocks = context.map_items(tasks, |columns: Range<usize>| {
            let inverse = self.factor.inverse_columns(columns.clone());
            let ridges =
                columns.clone().enumerate().map(|(j, i)| inverse[(j, j)] * system.ridge(i));
            Ok((ridges.sum::<f64>(), slopes.block(columns, inverse, context)))
        })?;
        let mut traces = vec![0.0; count + 2];
        traces[count] = (data.count() - data.sites()) as f64;
        traces[count + 1] = data.count() as f64;
        let mut smoothed = Mat::zeros(data.sites(), slopes.loads.ncols());
        for (ridges, (block_traces, block)) in blocks {
            traces[count] += ridges;
            traces.iter_mut().zip(block_traces).for_each(|(sum, trace)| *sum += trace);
            let mut rows = smoothed.get_mut(data.sites() - block.nrows().., ..);
            rows += block;
        }
        let mut information = Mat::zeros(count + 2, count + 2);
        for output in 0..outputs {
            let mut pulls = Mat::from_fn(data.sites(), count + 2, |i, variable| match variable {
                _ if variable < count => slopes.pull(smoothed.as_ref(), output, i, variable),
                _ if variable == count => system.ridge(i) * self.coefficients[(i, output)],
                _ => self.targets[(i, output)],
            });
            self.factor.whiten(pulls.as_mut());
            information += product(pulls.transpose(), pulls.as_ref());
        }
        let mut corner = information.get_mut(count.., count..);
        corner += Mat::full(2, 2, self.scatter);
        traces.iter_mut().for_each(|trace| *trace *= outputs as f64);
        Ok(Evidence { traces, information, ..self.evidence() })
    }
}

/// Products with ∂K, the derivative by a group's log bandwidth. Its entries are Sᵢⱼ |zᵢ - zⱼ|², for
/// the kernel's sensitivity S and the group's columns z in bandwidths. With the square expanded, all
/// groups together cost a few matrix products with S.
struct Slopes<'a> {
    factored: &'a Factored<'a>,
    groups: &'a [Range<usize>],
    sensitivity: Gram,
    /// For each site: z, then each group's |z|², then 1.
    moments: Mat<f64>,
    /// The moments times each target's coefficients.
    loads: Mat<f64>,
}

impl<'a> Slopes<'a> {
    fn new(
        factored: &'a Factored<'a>,
        groups: &'a [Range<usize>],
        context: &Context,
    ) -> Result<Self> {
        let (x, kernel) = (&factored.data.x, &factored.kernel);
        let (sites, cols) = (x.rows(), if groups.is_empty() { 0 } else { x.cols() });
        let width = cols + groups.len() + 1;
        let mut moments = Mat::full(sites, width, 1.0);
        for j in 0..cols {
            let mean = (0..sites).map(|i| x[(i, j)]).sum::<f64>() / sites as f64;
            (0..sites).for_each(|i| moments[(i, j)] = (x[(i, j)] - mean) / kernel.spreads[j]);
        }
        for (group, columns) in groups.iter().enumerate() {
            for i in 0..sites {
                moments[(i, cols + group)] = columns.clone().map(|j| moments[(i, j)].powi(2)).sum();
            }
        }
        let coefficients = &factored.coefficients;
        let loads = Mat::from_fn(sites, width * coefficients.ncols(), |i, j| {
            moments[(i, j % width)] * coefficients[(i, j / width)]
        });
        let sensitivity =
            Gram::new(kernel, x.view(), context)?.of(Entry::Kernel(Response::Sensitivity));
        Ok(Self { factored, groups, sensitivity, moments, loads })
    }

    /// Σⱼ Mᵢⱼ |zᵢ - zⱼ|² for `group`, from `sums`, which is row `i` of M times the moments.
    fn expand(&self, i: usize, group: usize, sums: impl Fn(usize) -> f64) -> f64 {
        let ones = self.moments.ncols() - 1;
        let norm = ones - self.groups.len() + group;
        let cross: f64 = self.groups[group].clone().map(|j| self.moments[(i, j)] * sums(j)).sum();
        self.moments[(i, norm)] * sums(ones) - 2.0 * cross + sums(norm)
    }

    /// Entry `i` of ∂K α, from `smoothed`, which is S times the loads.
    fn pull(&self, smoothed: MatRef<'_, f64>, output: usize, i: usize, group: usize) -> f64 {
        self.expand(i, group, |j| smoothed[(i, output * self.moments.ncols() + j)])
    }

    /// What the given columns of the lower triangle, and their mirror image, add to each tr(A⁻¹ ∂K) and
    /// to the last rows of S times the loads. `inverse` is those columns of A⁻¹.
    fn block(
        &self,
        columns: Range<usize>,
        mut inverse: Mat<f64>,
        context: &Context,
    ) -> (Vec<f64>, Mat<f64>) {
        if self.groups.is_empty() {
            return (Vec::new(), Mat::zeros(0, self.loads.ncols()));
        }
        let (first, count) = (columns.start, columns.len());
        let mut block = Mat::zeros(inverse.nrows(), count);
        let queries = self.factored.data.x.view().row_range(columns);
        fill_columns(&self.sensitivity, queries, first, block.as_mut(), context);
        for j in 0..count {
            let column = block.col_as_slice_mut(j);
            column[..=j].fill(0.0);
            for (entry, inverse) in column.iter_mut().zip(inverse.col_as_slice_mut(j)) {
                *entry = if *entry < LARGEST_SENSITIVITY { *entry } else { LARGEST_SENSITIVITY };
                *inverse *= *entry;
            }
        }
        let sums = product(inverse.transpose(), self.moments.get(first.., ..));
        let trace = |group| {
            (0..count).map(|i| 2.0 * self.expand(first + i, group, |j| sums[(i, j)])).sum::<f64>()
        };
        let loads = self.loads.get(first.., ..);
        let mut smoothed = product(block.as_ref(), loads.get(..count, ..));
        let mut top = smoothed.get_mut(..count, ..);
        top += product(block.transpose(), loads);
        ((0..self.groups.len()).map(trace).collect(), smoothed)
    }
}
