//! A fitted support vector machine.

use super::machine::{Machine, Problem, pairs};
use crate::base::archive::{Archive, require};
use crate::base::context::{Context, ranges};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, MatrixView};
use crate::base::notes::Tally;
use crate::engine::expansion::Expansion;
use crate::estimator::explanation::Parts;
use crate::estimator::predictor::{Attribute, Dimensions, Predictor, Quantity};
use crate::kernels::family::{Form, Power};
use crate::prepare::training::Block;
use crate::solvers::svm::Solution;
use std::ops::Range;

/// The most values of pairs of classes that are held at once.
const BATCH_VALUES: usize = 1 << 22;

/// The support rows as the input had them, class by class, with its copies apart.
#[derive(Debug)]
pub struct Support {
    pub(super) rows: Vec<usize>,
    /// For each of them: a row of coefficients, its target or class, and its place among the centres of
    /// its class's expansion.
    pub(super) coefficients: Matrix,
    pub(super) targets: Vec<f64>,
    pub(super) centres: Vec<usize>,
    /// How many each class has.
    pub(super) counts: Vec<usize>,
}

impl Support {
    /// Copies share their coefficient in proportion to their weights.
    pub fn new(
        problem: &Problem,
        solutions: &[Solution],
        block: Block<'_>,
        input_row: impl Fn(usize) -> usize,
    ) -> Self {
        let (merged, places) = (problem.coefficients(solutions), &problem.rows.places);
        let supports = |row: &usize| merged.row(places[*row]).iter().any(|&value| value != 0.0);
        let mut rows: Vec<usize> = (0..block.rows()).filter(supports).collect();
        rows.sort_by_key(|&row| problem.group_of(places[row]));
        let mut counts = vec![0; problem.group_count()];
        rows.iter().for_each(|&row| counts[problem.group_of(places[row])] += 1);
        let coefficients = Matrix::from_fn(rows.len(), merged.cols(), |i, j| {
            let place = places[rows[i]];
            merged[(place, j)] * (block.weight(rows[i]) / problem.rows.weights[place])
        });
        let mut ranks = vec![0; merged.rows()];
        for support in problem.support(&merged) {
            support.into_iter().enumerate().for_each(|(rank, place)| ranks[place] = rank);
        }
        Self {
            targets: rows.iter().map(|&row| block.y.get(row, 0)).collect(),
            centres: rows.iter().map(|&row| ranks[places[row]]).collect(),
            rows: rows.into_iter().map(input_row).collect(),
            coefficients,
            counts,
        }
    }

    /// The places here of the rows of class `group`.
    pub fn of_group(&self, group: usize) -> Range<usize> {
        let start = self.counts[..group].iter().sum();
        start..start + self.counts[group]
    }

    /// Whether these, read from a file, are rows of `machine`.
    fn suits(&self, machine: &Machine) -> bool {
        let total = self.counts.iter().try_fold(0usize, |total, &count| total.checked_add(count));
        let is_within = |(number, group): (usize, &Expansion)| {
            let is_own = |i: usize| self.counts.len() == 1 || self.targets[i] == number as f64;
            self.of_group(number).all(|i| self.centres[i] < group.centres().rows() && is_own(i))
        };
        total == Some(self.rows.len()) && machine.groups.iter().enumerate().all(is_within)
    }
}

#[derive(Debug)]
pub struct SupportVectors {
    pub(super) machine: Machine,
    pub(super) support: Support,
    /// For each dual problem.
    pub(super) iterations: Vec<usize>,
}

impl SupportVectors {
    pub(super) fn is_classifier(&self) -> bool {
        self.machine.groups.len() > 1
    }

    /// Each class's votes, plus `confidence` of the sum of the values in its favour.
    fn poll(
        &self,
        x: MatrixView<'_>,
        context: &Context,
        confidence: fn(f64) -> f64,
    ) -> Result<Matrix> {
        let classes = self.machine.groups.len();
        let (mut votes, mut sums) = (Matrix::zeros(x.rows(), classes), vec![0.0; classes]);
        for batch in ranges(x.rows(), BATCH_VALUES / classes.pow(2) + 1) {
            let values = self.machine.values(x.row_range(batch.clone()), context)?;
            for (i, row) in batch.enumerate() {
                let votes = votes.row_mut(row);
                sums.fill(0.0);
                for ((first, second), &value) in pairs(classes).zip(values.row(i)) {
                    // A row on the boundary goes to the first class, however its value was rounded.
                    votes[if value > -1e-11 { first } else { second }] += 1.0;
                    sums[first] += value;
                    sums[second] -= value;
                }
                votes.iter_mut().zip(&sums).for_each(|(votes, &sum)| *votes += confidence(sum));
            }
        }
        Ok(votes)
    }

    /// If the kernel is of degree 1, each dual problem's slopes in the columns' own units, one row for
    /// each column.
    pub(super) fn slopes(&self) -> Option<Matrix> {
        let kernel = self.machine.groups[0].kernel();
        let Form::Product(Power { gamma, degree: 1, .. }) = kernel.form else { return None };
        let part = |group: &Expansion| {
            let (centres, coefficients) = (group.centres(), group.coefficients());
            Matrix::from_fn(kernel.spreads.len(), coefficients.cols(), |j, output| {
                let term = |i| kernel.scaled(j, centres[(i, j)]) * coefficients[(i, output)];
                gamma * (0..centres.rows()).map(term).sum::<f64>() / kernel.spreads[j]
            })
        };
        Some(self.machine.by_pair(&self.machine.groups.iter().map(part).collect::<Vec<_>>()))
    }

    /// The intercepts; those that go with `slopes` are the values where every column is 0.
    pub(super) fn intercepts(&self, slopes: Option<&Matrix>) -> Vec<f64> {
        let (mut intercepts, origin) =
            (self.machine.intercepts.clone(), &self.machine.groups[0].kernel().offsets);
        for (j, offset) in origin.iter().enumerate() {
            let slopes = slopes.map_or(&[][..], |slopes| slopes.row(j));
            intercepts
                .iter_mut()
                .zip(slopes)
                .for_each(|(intercept, slope)| *intercept -= slope * offset);
        }
        intercepts
    }
}

impl Predictor for SupportVectors {
    fn predict(&self, x: MatrixView<'_>, context: &Context, _: &mut Tally) -> Result<Matrix> {
        // Times 0, a value that overflowed is still NaN, and so gets its error.
        if self.is_classifier() {
            self.poll(x, context, |sum| 0.0 * sum)
        } else {
            self.machine.values(x, context)
        }
    }

    fn compute(
        &self,
        quantity: Quantity,
        x: MatrixView<'_>,
        context: &Context,
        _: &mut Tally,
    ) -> Result<Matrix> {
        match (quantity, self.machine.groups.len()) {
            (Quantity::Decision, 2) => {
                let mut values = self.machine.values(x, context)?;
                values.as_mut_slice().iter_mut().for_each(|value| *value = -*value);
                Ok(values)
            }
            // Within ±1/3, so that confidence never outweighs a vote.
            (Quantity::Decision, 3..) => {
                self.poll(x, context, |sum| sum / (3.0 * (sum.abs() + 1.0)))
            }
            _ => Err(quantity.unsupported()),
        }
    }

    fn explain(&self, query: &[f64], terms: &[String], context: &Context) -> Result<Parts> {
        self.parts(query, terms, context)
    }

    fn attributes(&self) -> Vec<(&'static str, Attribute)> {
        // With two classes, scikit-learn counts the second as positive.
        let sign = if self.machine.groups.len() == 2 { -1.0 } else { 1.0 };
        let by_output = |matrix: &Matrix| {
            Attribute::Matrix(Matrix::from_fn(matrix.cols(), matrix.rows(), |i, j| {
                sign * matrix[(j, i)]
            }))
        };
        let slopes = self.slopes();
        let intercepts = self.intercepts(slopes.as_ref()).into_iter().map(|value| sign * value);
        let iterations = match self.is_classifier() {
            true => Attribute::Indices(self.iterations.clone()),
            false => Attribute::Count(self.iterations[0]),
        };
        let mut attributes = vec![
            ("support", Attribute::Indices(self.support.rows.clone())),
            ("n_support", Attribute::Indices(self.support.counts.clone())),
            ("dual_coef", by_output(&self.support.coefficients)),
            ("intercept", Attribute::Vector(intercepts.collect())),
            ("n_iter", iterations),
        ];
        attributes.extend(slopes.map(|slopes| ("coef", by_output(&slopes))));
        attributes
    }

    fn save(&self, archive: &mut Archive) {
        self.machine.save(archive);
        archive.put_indices("support", &self.support.rows);
        archive.put_matrix("support_coefficients", self.support.coefficients.clone());
        archive.put_vector("support_targets", &self.support.targets);
        archive.put_indices("support_centres", &self.support.centres);
        archive.put_indices("support_counts", &self.support.counts);
        archive.put_indices("iterations", &self.iterations);
    }

    fn load(archive: &mut Archive, dimensions: Dimensions) -> Result<Self> {
        let machine = Machine::load(archive, dimensions.features, dimensions.targets)?;
        let (first, rows) = (&machine.groups[0], archive.take_indices("support", None)?);
        let same_shape = |group: &Expansion| group.centres().cols() == first.centres().cols();
        require(machine.groups.iter().all(same_shape), "support rows")?;
        let support = Support {
            coefficients: archive.take_matrix(
                "support_coefficients",
                Some(rows.len()),
                first.intercepts().len(),
            )?,
            targets: archive.take_vector("support_targets", Some(rows.len()))?,
            centres: archive.take_indices("support_centres", Some(rows.len()))?,
            counts: archive.take_indices("support_counts", Some(dimensions.targets))?,
            rows,
        };
        require(support.suits(&machine), "support rows")?;
        let iterations = archive.take_indices("iterations", Some(machine.intercepts.len()))?;
        Ok(Self { machine, support, iterations })
    }
}
