//! Regression and classification as dual problems, and the machine that their solutions make.

use crate::base::archive::{Archive, require};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::engine::expansion::Expansion;
use crate::kernels::family::KernelFunction;
use crate::prepare::merged::Merged;
use crate::solvers::svm::kernel_matrix::kernel_matrix;
use crate::solvers::svm::{Dual, Solution, Stopping};

/// Far beyond any coefficient that a solution has, and far from overflow.
const LARGEST_BOUND: f64 = 1e150;

/// What is fitted. A row's one target is a number, or the index of its class.
#[derive(Debug, Clone, Copy)]
pub enum Formulation {
    /// Targets are taken about `centre`, so that an offset costs no digits.
    Regression { centre: f64 },
    /// Each of these many classes against each other.
    Classification { classes: usize },
}

/// A value for each parameter.
#[derive(Debug, Clone)]
pub struct Setting {
    pub kernel: KernelFunction,
    pub c: f64,
    pub epsilon: f64,
}

/// Each class with each later one, in libsvm's order.
pub fn pairs(classes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..classes).flat_map(move |first| (first + 1..classes).map(move |second| (first, second)))
}

/// Training rows in groups: one for each class, or one of all for regression.
pub struct Problem {
    pub formulation: Formulation,
    pub rows: Merged,
    groups: Vec<Vec<usize>>,
}

impl Problem {
    pub fn new(formulation: Formulation, rows: Merged) -> Self {
        let groups = match formulation {
            Formulation::Regression { .. } => vec![(0..rows.rows()).collect()],
            Formulation::Classification { classes } => {
                let mut groups = vec![Vec::new(); classes];
                (0..rows.rows()).for_each(|row| groups[rows.y[(row, 0)] as usize].push(row));
                groups
            }
        };
        Self { formulation, rows, groups }
    }

    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    pub fn group_of(&self, row: usize) -> usize {
        if self.groups.len() > 1 { self.rows.y[(row, 0)] as usize } else { 0 }
    }

    /// For each dual problem its first group, and its second if it is a pair of classes.
    fn duals(&self) -> Vec<(usize, Option<usize>)> {
        match self.formulation {
            Formulation::Regression { .. } => vec![(0, None)],
            Formulation::Classification { classes } => {
                pairs(classes).map(|(first, second)| (first, Some(second))).collect()
            }
        }
    }

    /// Solves each dual problem, starting from the solutions for another value of C if there are any.
    pub fn solve(
        &self,
        setting: &Setting,
        earlier: Option<(&[Solution], f64)>,
        stopping: Stopping,
        context: &Context,
    ) -> Result<Vec<Solution>> {
        let duals = self.duals();
        let side_by_side = context.thread_count().min(duals.len());
        context.map(duals.len(), |dual| {
            let (first, second) = (&self.groups[duals[dual].0], duals[dual].1);
            let second = second.map(|second| &self.groups[second][..]);
            if second.is_some_and(|second| first.is_empty() || second.is_empty()) {
                // A fold may lack a class, which then loses.
                let intercept = if first.is_empty() { -1.0 } else { 1.0 };
                let coefficients = vec![0.0; first.len() + second.map_or(0, <[usize]>::len)];
                return Ok(Solution { coefficients, intercept, ..Solution::default() });
            }
            let members = [first, second.unwrap_or_default()].concat();
            let describe = |(place, &row): (usize, &usize)| {
                let bound = (setting.c * self.rows.weights[row]).min(LARGEST_BOUND);
                match self.formulation {
                    Formulation::Regression { centre } => {
                        (self.rows.y[(row, 0)] - centre, (-bound, bound))
                    }
                    _ if place < first.len() => (1.0, (0.0, bound)),
                    _ => (-1.0, (-bound, 0.0)),
                }
            };
            let (targets, bounds): (Vec<_>, Vec<_>) =
                members.iter().enumerate().map(describe).unzip();
            let start = earlier.map(|(solutions, c)| {
                warm_start(&solutions[dual].coefficients, &bounds, setting.c / c)
            });
            let points = self.rows.x.view().select_rows(&members);
            let memory = context.memory_budget() / (4 * side_by_side as u64);
            let kernel = kernel_matrix(&setting.kernel, points.view(), memory);
            Dual { kernel: &*kernel, targets: &targets, bounds: &bounds, epsilon: setting.epsilon }
                .solve(start.as_deref(), stopping, context)
        })
    }

    /// Each row's coefficients as libsvm lays them out: one against each class but the row's own.
    pub fn coefficients(&self, solutions: &[Solution]) -> Matrix {
        let mut coefficients = Matrix::zeros(self.rows.rows(), outputs_of(self.groups.len()));
        for ((first, second), solution) in self.duals().into_iter().zip(solutions) {
            let sides = match second {
                None => vec![(first, 0)],
                Some(second) => vec![(first, second - 1), (second, first)],
            };
            let cells = sides.into_iter().flat_map(|(group, column)| {
                self.groups[group].iter().map(move |&row| (row, column))
            });
            cells.zip(&solution.coefficients).for_each(|(cell, &value)| coefficients[cell] = value);
        }
        coefficients
    }

    /// The rows of each group that have any of the `coefficients`.
    pub fn support(&self, coefficients: &Matrix) -> Vec<Vec<usize>> {
        let supports = |row: &usize| coefficients.row(*row).iter().any(|&value| value != 0.0);
        self.groups.iter().map(|group| group.iter().copied().filter(supports).collect()).collect()
    }

    pub fn machine(&self, kernel: &KernelFunction, solutions: &[Solution]) -> Machine {
        let coefficients = self.coefficients(solutions);
        let expansion = |support: Vec<usize>| {
            let [centres, values] =
                [&self.rows.x, &coefficients].map(|matrix| matrix.view().select_rows(&support));
            Expansion::new(kernel, centres, values, vec![0.0; coefficients.cols()])
        };
        let centre =
            if let Formulation::Regression { centre } = self.formulation { centre } else { 0.0 };
        Machine {
            groups: self.support(&coefficients).into_iter().map(expansion).collect(),
            intercepts: solutions.iter().map(|solution| solution.intercept + centre).collect(),
        }
    }
}

/// Coefficients for bounds that have grown by `ratio`. Those on a bound tend to stay on it, so all are
/// scaled along (DeCoste and Wagstaff, 2000), unless the bounds grew and held few of them.
fn warm_start(coefficients: &[f64], bounds: &[(f64, f64)], ratio: f64) -> Vec<f64> {
    let on_bound = |&(value, &(lower, upper)): &(&f64, &(f64, f64))| {
        (value * ratio).abs() >= (1.0 - 1e-12) * upper.max(-lower)
    };
    let bounded = coefficients.iter().zip(bounds).filter(on_bound).count();
    let support = coefficients.iter().filter(|&&value| value != 0.0).count();
    if ratio > 1.0 && 2 * bounded < support {
        return coefficients.to_vec();
    }
    let scaled = |pair: (&f64, &(f64, f64))| match *pair.0 {
        value if !on_bound(&pair) => value * ratio,
        value if value > 0.0 => pair.1.1,
        _ => pair.1.0,
    };
    coefficients.iter().zip(bounds).map(scaled).collect()
}

fn outputs_of(groups: usize) -> usize {
    groups.max(2) - 1
}

/// The support rows of each group, with their coefficients against every other group. A pair's value
/// takes one output from each of its classes, so a kernel value is computed once for all pairs.
#[derive(Debug)]
pub struct Machine {
    pub groups: Vec<Expansion>,
    pub intercepts: Vec<f64>,
}

impl Machine {
    /// The value of the regression, or of each pair of classes, positive for its first.
    pub fn values(&self, queries: MatrixView<'_>, context: &Context) -> Result<Matrix> {
        let parts = self.groups.iter().map(|group| group.predict(queries, context));
        let mut values = self.by_pair(&parts.collect::<Result<Vec<_>>>()?);
        for row in values.as_mut_slice().chunks_exact_mut(self.intercepts.len()) {
            row.iter_mut().zip(&self.intercepts).for_each(|(value, intercept)| *value += intercept);
        }
        Ok(values)
    }

    /// Adds up, for each pair, its columns of matrices that are laid out as the groups' coefficients.
    pub fn by_pair(&self, parts: &[Matrix]) -> Matrix {
        if let [only] = parts {
            return only.clone();
        }
        let pairs: Vec<_> = pairs(parts.len()).collect();
        Matrix::from_fn(parts[0].rows(), pairs.len(), |row, pair| {
            let (first, second) = pairs[pair];
            parts[first][(row, second - 1)] + parts[second][(row, first)]
        })
    }

    pub fn save(&self, archive: &mut Archive) {
        archive.put_vector("intercepts", &self.intercepts);
        for (number, group) in self.groups.iter().enumerate() {
            let mut inner = Archive::default();
            group.save(&mut inner);
            archive.put_nested(&format!("group{number}"), inner);
        }
    }

    pub fn load(archive: &mut Archive, columns: usize, groups: usize) -> Result<Self> {
        let intercepts = archive.take_vector("intercepts", Some(pairs(groups).count().max(1)))?;
        require(intercepts.iter().all(|intercept| intercept.is_finite()), "intercepts")?;
        let group = |number| {
            let mut inner = archive.take_nested(&format!("group{number}"))?;
            Expansion::load(&mut inner, columns, Some(outputs_of(groups)))
        };
        Ok(Self { groups: (0..groups).map(group).collect::<Result<_>>()?, intercepts })
    }
}
