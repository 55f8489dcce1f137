//! Polynomial regression: least squares on the powers and products of the columns.
//!
//! It is fitted and evaluated in the basis of [`crate::numeric::polynomial`], and only reported in plain
//! powers. Costs O(n·t²) for t terms, after a light pass that chooses the basis.

use crate::base::context::Context;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::notes::NoteKind;
use crate::base::text::{counted, grouped, quoted_list, readable};
use crate::estimator::declaration::Capability;
use crate::estimator::learner::{Learned, Learner, declare_estimator};
use crate::estimator::linear::fitted::LinearFit;
use crate::estimator::linear::inference::Covariance;
use crate::estimator::linear::least_squares::{LeastSquares, needs_earlier_rows, spreads};
use crate::estimator::linear::leave_one_out::choose;
use crate::estimator::linear::state::State;
use crate::estimator::tunable::Tunable;
use crate::numeric::double::DoubleMatrix;
use crate::numeric::moments::{Moments, absorb_columns};
use crate::numeric::polynomial::{Basis, Factor, Reach, count_terms, leja_factors, list_terms};
use crate::prepare::options::Common;
use crate::prepare::pass::Pass;
use crate::prepare::scaling::{Scale, Scaling};
use crate::prepare::schema::{Coding, Group, Role};
use crate::prepare::training::{Block, Training};
use crate::solvers::least_squares::{Candidates, Gram, Problem, Solution, Terms};
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MOST_TERMS: usize = 5000;

/// `"auto"` goes no further than this degree, this many terms, and this many products over all rows.
const AUTO_DEGREE: usize = 12;
const AUTO_TERMS: f64 = 600.0;
const AUTO_PRODUCTS: f64 = 2e10;

/// Fits a polynomial in one or more columns, choosing its degree by leave-one-out error.
///
/// It is fitted in a stable basis, so offsets and high degrees cost no accuracy, and reported as the
/// coefficients of plain powers. A polynomial may have at most 5,000 terms.
///
/// ```
/// let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0, 5.0], [1.0, 2.0, 5.0, 10.0, 17.0, 26.0]);
/// let model = kernfit::PolynomialRegression::new().fit(&x, &y)?;
/// assert_eq!(model.parameters()["degree"], 2);
/// assert!((model.predict(&[10.0])?[0] - 101.0).abs() < 1e-12);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
pub struct PolynomialRegression {
    /// The highest total power in a term, or candidates for it. "auto" takes the lowest degree whose
    /// leave-one-out error is within a standard error of the best.
    #[schemars(extend("minimum" = 1))]
    #[setters(into)]
    degree: Tunable<usize>,
    /// Whether terms may multiply different columns.
    interactions: bool,
    /// A ridge penalty on the coefficients of the scaled columns' powers. With one, there are no
    /// standard errors or intervals.
    #[schemars(extend("minimum" = 0))]
    alpha: f64,
    /// Whether to fit a constant term. Without one the fit passes through zero.
    fit_intercept: bool,
    /// How columns are scaled before their powers are penalised. It matters only with `alpha`.
    scale: Scale,
    #[serde(flatten)]
    #[setters(skip)]
    common: Common,
}

impl Default for PolynomialRegression {
    fn default() -> Self {
        let (degree, scale, common) = Default::default();
        Self { degree, interactions: true, alpha: 0.0, fit_intercept: true, scale, common }
    }
}

declare_estimator!(PolynomialRegression);

impl Learner for PolynomialRegression {
    const NAME: &'static str = "polynomial";
    const CODING: Coding = Coding::Contrasts;
    const CAPABILITIES: &'static [Capability] = &[
        Capability::Coefficients,
        Capability::Interval,
        Capability::MeanInterval,
        Capability::Diagnostics,
        Capability::PartialFit,
        Capability::SeveralTargets,
    ];

    type Fitted = LinearFit;

    fn learn(&self, training: &Training<'_>) -> Result<Learned<LinearFit>> {
        let reaches = self.reaches(training);
        let (samples, columns) =
            (training.reduce(&ColumnValues(training.width()))?, &training.statistics()?.features);
        let degrees = self.degrees(&reaches, training.statistics()?.counts.used);
        let highest = degrees[degrees.len() - 1];
        let mut terms = Terms::Polynomial(self.basis(&reaches, highest, &samples, columns)?);
        let (mut gram, mut solution) = self.solve(training, &terms, None, None, columns)?;
        let mut tuning = None;
        if !matches!(self.degree, Tunable::Value(_)) {
            let counts = count_terms(&reaches, highest);
            let counts: Vec<usize> = degrees
                .iter()
                .map(|&degree| counts[degree.min(counts.len() - 1)] as usize)
                .collect();
            let values: Vec<f64> = degrees.iter().map(|&degree| degree as f64).collect();
            tuning = Some(choose(
                training,
                &terms,
                Candidates::nested(&solution, &counts),
                ("degree", &values),
                self.degree == Tunable::Auto,
            )?);
        }
        let degree = tuning.as_ref().map_or(highest, |curve| curve.chosen as usize);
        if degree < highest {
            // A lower degree's basis is the beginning of a higher one's.
            terms = Terms::Polynomial(self.basis(&reaches, degree, &samples, columns)?);
            (gram, solution) =
                self.solve(training, &terms, Some(gram.first_terms(terms.count())), None, columns)?;
        }
        let mut learned = self.finish(training, terms, (gram, solution), columns.clone());
        learned.resolve("degree", degree);
        if degrees.len() > 2 && degree == highest {
            learned.note(NoteKind::Tuning, format!("degree {degree} was the highest tried; a higher one, or a kernel model, may do better"));
        }
        Ok(Learned { tuning, ..learned })
    }

    fn resume(&self, earlier: &LinearFit, training: &Training<'_>) -> Result<Learned<LinearFit>> {
        let Tunable::Value(degree) = self.degree else {
            return Err(needs_earlier_rows("tuning `degree`", "give `degree` one value"));
        };
        let changed =
            || needs_earlier_rows("changing `degree` or `interactions`", "keep them as they were");
        let (state, old) = (earlier.state()?, earlier.form.terms.basis().ok_or_else(changed)?);
        // The new rows may lie far from the old nodes, so the basis is chosen afresh.
        let mut samples = training.reduce(&ColumnValues(training.width()))?;
        let columns = State::columns_after(Some(state), training)?;
        for ((sample, factors), column) in samples.iter_mut().zip(&old.factors).zip(&columns) {
            sample.extend(factors.iter().map(|factor| factor.node).chain([column.min, column.max]));
        }
        let basis = self.basis(&self.reaches(training), degree, &samples, &columns)?;
        if basis.terms != old.terms {
            return Err(changed());
        }
        let sums = state
            .gram(training, &earlier.form.terms)?
            .rebased(training.context.simd_level(), &basis.expand_in(old));
        let terms = Terms::Polynomial(basis);
        let solved = self.solve(training, &terms, None, Some(&sums), &columns)?;
        Ok(self.finish(training, terms, solved, columns))
    }
}

impl PolynomialRegression {
    /// An indicator has no powers, and its products with others of its category are zero. The mark of a
    /// missing number only shifts the fit: its rows are too few to have a polynomial of their own.
    fn reaches(&self, training: &Training<'_>) -> Vec<Reach> {
        let reach = |group: &Group| {
            let interacts = self.interactions && group.role != Role::MissingMark;
            let partners_from = if interacts { group.columns.end } else { training.width() };
            Reach { powers: group.role == Role::Quantity, interacts, partners_from }
        };
        let groups = training.schema.features.groups();
        groups.iter().flat_map(|group| group.columns.clone().map(|_| reach(group))).collect()
    }

    /// The degrees to try, rising.
    fn degrees(&self, reaches: &[Reach], rows: usize) -> Vec<usize> {
        let mut degrees = match &self.degree {
            Tunable::Value(degree) => vec![*degree],
            Tunable::Candidates(degrees) => degrees.clone(),
            Tunable::Auto => {
                let rows = rows as f64;
                let most =
                    AUTO_TERMS.min((AUTO_PRODUCTS / rows).sqrt()).min((rows * 0.7).min(rows - 2.0));
                let counts = count_terms(reaches, AUTO_DEGREE);
                (1..counts.len()).filter(|&degree| degree == 1 || counts[degree] <= most).collect()
            }
        };
        degrees.sort_unstable();
        degrees.dedup();
        degrees
    }

    fn basis(
        &self,
        reaches: &[Reach],
        degree: usize,
        samples: &[Vec<f64>],
        columns: &[Moments],
    ) -> Result<Basis> {
        let counts = count_terms(reaches, degree.min(100 * MOST_TERMS));
        let (highest, count) = (counts.len() - 1, counts[counts.len() - 1]);
        if count > MOST_TERMS as f64 {
            let count =
                format!("{}{}", if highest < degree { "more than " } else { "" }, readable(count));
            let (columns, limit) = (counted(reaches.len(), "column"), grouped(MOST_TERMS));
            return Err(Error::new(
                ErrorKind::Limit,
                format!("degree {degree} in {columns} makes {count} terms; the limit is {limit}"),
            )
            .with_help("lower `degree`, pass `interactions=false`, or use fewer columns"));
        }
        let factors = reaches.iter().zip(samples).zip(columns).map(|((reach, sample), column)| {
            let distance = |value: &f64| (value - column.mean()).abs();
            let central = sample.iter().copied().min_by(|a, b| distance(a).total_cmp(&distance(b)));
            // With every first node at zero, only the constant is not zero there.
            let first = central.filter(|_| self.fit_intercept).unwrap_or(0.0);
            leja_factors(sample, first, if reach.powers { highest } else { 1 })
        });
        Ok(Basis { factors: factors.collect(), terms: list_terms(reaches, highest) })
    }

    /// `gram` has the sums over these rows, if they are known already.
    fn solve(
        &self,
        training: &Training<'_>,
        terms: &Terms,
        gram: Option<Gram>,
        earlier: Option<&Gram>,
        columns: &[Moments],
    ) -> Result<(Gram, Solution)> {
        let squares = LeastSquares { training, terms, earlier };
        let gram = gram.map_or_else(|| squares.gather(), Ok)?;
        let penalised = terms.basis().filter(|_| self.alpha > 0.0);
        let penalty = penalised.map(|basis| self.penalty(training, basis, columns)).transpose()?;
        let magnification = terms.basis().map(|basis| magnification(basis, columns));
        let problem = Problem {
            intercept: self.fit_intercept,
            penalty: penalty.as_ref(),
            magnification: magnification.as_deref(),
        };
        squares.solve(gram, problem)
    }

    /// `alpha` times the sum of squares of the coefficients that the scaled columns' powers would have.
    fn penalty(
        &self,
        training: &Training<'_>,
        basis: &Basis,
        columns: &[Moments],
    ) -> Result<DoubleMatrix> {
        let (spreads, scaling) = (
            spreads(self.scale, training, columns)?,
            Scaling::new(self.scale, &training.with_features(columns)?)?,
        );
        let node = |j: usize| if self.fit_intercept { scaling.offsets[j] } else { 0.0 };
        let expansion = basis
            .expand_in(&basis.powers_of(|j| Factor { node: node(j), scale: 1.0 / spreads[j] }));
        let mut contributions = vec![Vec::new(); expansion.len()];
        for (term, parts) in expansion.iter().enumerate() {
            parts.iter().for_each(|&(power, multiple)| contributions[power].push((term, multiple)));
        }
        let mut penalty = DoubleMatrix::zeros(expansion.len(), expansion.len());
        for parts in &contributions[1..] {
            for (k, &(i, a)) in parts.iter().enumerate() {
                parts[k..].iter().for_each(|&(j, b)| penalty.add(i, j, a * b * self.alpha));
            }
        }
        if penalty.high.as_slice().iter().all(|entry| entry.is_finite()) {
            return Ok(penalty);
        }
        Err(Error::new(ErrorKind::Numerical, "the penalty on such high powers overflowed")
            .with_help("lower `degree`, or pass `scale=\"standard\"`"))
    }

    fn finish(
        &self,
        training: &Training<'_>,
        terms: Terms,
        solved: (Gram, Solution),
        columns: Vec<Moments>,
    ) -> Learned<LinearFit> {
        let dependent: Vec<usize> =
            solved.1.dependencies.iter().map(|dependency| dependency.len() - 1).collect();
        let covariance = if self.alpha > 0.0 { Covariance::Unknown } else { Covariance::Classical };
        let fit = LinearFit::new(training, terms, self.fit_intercept, solved, covariance);
        let mut learned = Learned::new(fit.remembering(columns));
        if self.scale == Scale::Auto {
            learned.resolve("scale", "standard");
        }
        if !dependent.is_empty() {
            let names = learned.predictor.form.names(&training.schema.features.terms());
            let (list, one) =
                (quoted_list(dependent.iter().map(|&term| &names[term])), dependent.len() == 1);
            let (verb, outcome) = if one { ("adds", "it was") } else { ("add", "they were") };
            learned.note(NoteKind::Rank, format!("on these rows {list} {verb} nothing to the earlier terms, so {outcome} left out"));
        }
        learned
    }
}

/// For each term, how much larger its relative error is than the data's: a column far from zero has
/// few digits left once it is centred.
fn magnification(basis: &Basis, columns: &[Moments]) -> Vec<f64> {
    let mut magnification = vec![0.0];
    for term in &basis.terms {
        let column = &columns[term.column];
        let own = if column.squares > 0.0 && term.power == 1 {
            column.mean().abs() / column.deviation()
        } else {
            0.0
        };
        magnification.push(f64::max(magnification[term.parent], own));
    }
    magnification.split_off(1)
}

/// Lists for each of this many columns a bounded number of its values, from all over its range and both
/// its tails.
#[derive(Serialize, Deserialize)]
pub struct ColumnValues(usize);

impl ColumnValues {
    const TAIL: usize = 64;

    fn thin(sample: &mut Vec<f64>) {
        let tail = Self::TAIL;
        if sample.len() > 64 * tail {
            sample.sort_unstable_by(f64::total_cmp);
            sample.dedup();
            let (count, mut index) = (sample.len(), 0);
            sample.retain(|_| {
                index += 1;
                index <= tail || index + tail > count || index % count.div_ceil(8 * tail) == 0
            });
        }
    }
}

impl Pass for ColumnValues {
    const NAME: &'static str = "column-values";
    type Sums = Vec<Vec<f64>>;

    fn start(&self) -> Self::Sums {
        vec![Vec::new(); self.0]
    }

    fn absorb(&self, samples: &mut Self::Sums, block: Block<'_>, context: &Context) {
        let mut columns = vec![Moments::default(); samples.len()];
        absorb_columns(context.simd_level(), block.x, None, &mut columns);
        for (j, (sample, column)) in samples.iter_mut().zip(columns).enumerate() {
            let count = if sample.is_empty() { 2 * Self::TAIL } else { 2 };
            let rows = (0..block.rows()).step_by(block.rows().div_ceil(count));
            sample.extend(rows.map(|i| block.x.get(i, j)).chain([column.min, column.max]));
            Self::thin(sample);
        }
    }

    fn merge(samples: &mut Self::Sums, later: Self::Sums, _: &Context) {
        for (sample, later) in samples.iter_mut().zip(later) {
            sample.extend(later);
            Self::thin(sample);
        }
    }
}
