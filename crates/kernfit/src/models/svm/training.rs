//! One fit of either machine: choose the parameters, solve, and report.

use super::fitted::{Support, SupportVectors};
use super::folds::LARGEST_ERROR;
use super::machine::{Formulation, Problem, Setting};
use super::tuning::{Axis, Space};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::MatrixView;
use crate::base::notes::NoteKind;
use crate::base::text::{counted, grouped, readable};
use crate::estimator::kernel_options::KernelOptions;
use crate::estimator::learner::Learned;
use crate::estimator::tunable::Tunable;
use crate::kernels::family::KernelFunction;
use crate::numeric::median::weighted_median;
use crate::prepare::merged::Merged;
use crate::prepare::training::{Block, Training};
use crate::solvers::svm::{Solution, Stopping, memory_needed};

/// The machines grow with the square of the classes.
const MOST_CLASSES: usize = 500;

/// The gap at which a solution is exact for all purposes, as a part of the target's spread.
const POLISHED: f64 = 1e-10;

/// A smaller `tol` could only chase rounding errors.
const LEAST_TOLERANCE: f64 = 1e-12;

/// The values tried for C, in its natural unit, and which of them comes first.
const COSTS: ([f64; 9], usize) =
    ([1.0 / 256.0, 1.0 / 64.0, 0.0625, 0.25, 1.0, 4.0, 16.0, 64.0, 256.0], 5);

/// The values tried for epsilon, in the target's spread, and which of them comes first.
const TUBES: ([f64; 6], usize) = ([0.003, 0.01, 0.03, 0.1, 0.25, 0.5], 3);

/// Targets far outside the bulk get a search of their own if they have this share of the weight, and it is
/// kept if it takes this part off the absolute error.
const FAR_SHARE: f64 = 0.009;
const FAR_GAIN: f64 = 0.03;

/// What the regressor and the classifier have in common.
pub struct Settings<'a> {
    pub kernel: &'a KernelOptions,
    pub c: &'a Tunable<f64>,
    /// The classifier has none.
    pub epsilon: Option<&'a Tunable<f64>>,
    pub tol: f64,
    pub max_iter: Option<usize>,
}

impl Settings<'_> {
    pub fn learn(&self, training: &Training<'_>) -> Result<Learned<SupportVectors>> {
        let (context, choice, rows) =
            (training.context, self.kernel.choice(training)?, training.rows()?);
        let count = rows.block().rows();
        let bytes = 32.0 * count as f64 * (training.width() + training.outputs()) as f64;
        context.check_memory(bytes + memory_needed(count), "fitting the support vector machine")?;
        let points = choice.points(&rows);
        let (formulation, targets, spreads) = match self.epsilon {
            Some(_) => numbers(rows.block()),
            None => classes(rows.block(), training)?,
        };
        let block =
            Block { x: points.view(), y: MatrixView::from_column(&targets), ..rows.block() };
        let problem = Problem::new(formulation, Merged::new(block));

        // With a free intercept, the origin of a linear kernel changes nothing but the rounding.
        let centre = problem.rows.centre();
        let recentred = |kernel: &KernelFunction| kernel.clone().recentred(centre.iter().copied());
        let kernels: Vec<_> = choice.candidates.iter().map(recentred).collect();
        let bound = typical_bound(&kernels[0], &problem.rows);
        let search = |spread: f64| {
            let kernels = Axis::of_kernels(kernels.clone(), choice.is_free());
            let tuned =
                self.space(kernels, spread, bound).search(&problem, block, spread, training);
            tuned.map(|tuned| (tuned, spread))
        };
        let mut chosen = search(spreads.bulk)?;
        if let Some(wider) = spreads.far.map(search).transpose()?
            && wider.0.absolute_error < (1.0 - FAR_GAIN) * chosen.0.absolute_error
        {
            chosen = wider;
        }
        let (tuned, spread) = chosen;

        context.stage("fitting the support vector machine");
        let iterations = self.max_iter.unwrap_or((200 * block.rows()).max(10_000_000));
        let stopping = Stopping {
            gap: self.tol.max(LEAST_TOLERANCE) * spread,
            polished_gap: POLISHED * spread,
            iterations,
        };
        let Setting { kernel, c, epsilon } = &tuned.setting;
        let solutions = problem.solve(&tuned.setting, None, stopping, context)?;
        let mut learned = Learned::new(SupportVectors {
            machine: problem.machine(kernel, &solutions),
            support: Support::new(&problem, &solutions, block, |row| rows.input_row(row)),
            iterations: solutions.iter().map(|solution| solution.iterations).collect(),
        });
        choice.resolve(kernel, &mut learned);
        learned.resolve("C", *c);
        if self.epsilon.is_some() {
            learned.resolve("epsilon", *epsilon);
        }
        (learned.tuning, learned.notes) = (tuned.curve, tuned.notes);
        note_trouble(&solutions, stopping, spread, &mut learned);
        Ok(learned)
    }

    /// The values to try. `bound` is the [`typical_bound`].
    fn space(&self, kernels: Axis<KernelFunction>, spread: f64, bound: f64) -> Space {
        let epsilon = self.epsilon.unwrap_or(&Tunable::Value(0.0));
        Space {
            kernels,
            costs: Axis::of(self.c, &COSTS.0.map(|c| c * (spread / bound)), COSTS.1),
            tubes: Axis::of(epsilon, &TUBES.0.map(|tube| tube * spread), TUBES.1),
        }
    }
}

/// The scales of the targets, in which parameters are tried and tolerances are set.
struct Spreads {
    /// The deviation of normal targets, but measured by medians, so that an outlier loosens no tolerance.
    bulk: f64,
    /// That of the targets far outside the bulk, if they are more than a few. They may be wild, or they
    /// may be the very pattern, as when most targets are about 0: only a fit can tell.
    far: Option<f64>,
}

/// The formulation, the targets, and their spreads.
fn numbers(block: Block<'_>) -> (Formulation, Vec<f64>, Spreads) {
    let targets = block.y.to_matrix().into_vec();
    let mut items: Vec<_> =
        (0..block.rows()).map(|row| (targets[row], block.weight(row))).collect();
    let weight = |items: &[(f64, f64)]| items.iter().map(|item| item.1).sum::<f64>();
    let (total, centre) = (weight(&items), weighted_median(&mut items));
    // Most targets may be equal, as amounts that are usually 0 are.
    items.retain(|item| item.0 != centre);
    items.iter_mut().for_each(|item| item.0 = (item.0 - centre).abs());
    let bulk = if items.is_empty() { 1.0 } else { 1.4826 * weighted_median(&mut items) };
    items.retain(|item| item.0 > LARGEST_ERROR * bulk);
    let share = weight(&items) / total;
    let far = (share > FAR_SHARE).then(|| share.sqrt() * weighted_median(&mut items));
    (Formulation::Regression { centre }, targets, Spreads { bulk, far })
}

/// The formulation, each row's class, and the spread of targets that are ±1.
fn classes(block: Block<'_>, training: &Training<'_>) -> Result<(Formulation, Vec<f64>, Spreads)> {
    let (classes, name) = (block.y.cols(), &training.schema.targets.fields[0].name);
    if classes < 2 {
        return Err(Error::data(format!("the target {name:?} has only one class"))
            .with_help("a support vector classifier needs rows of at least two classes"));
    }
    if classes > MOST_CLASSES {
        let message = format!(
            "the target {name:?} has {} classes; the limit is {MOST_CLASSES}",
            grouped(classes)
        );
        return Err(Error::new(ErrorKind::Limit, message)
            .with_help("use the svr model for numbers, or knn-classifier for this many classes"));
    }
    let class =
        |row| (0..classes).position(|class| block.y.get(row, class) == 1.0).unwrap_or(0) as f64;
    Ok((
        Formulation::Classification { classes },
        (0..block.rows()).map(class).collect(),
        Spreads { bulk: 1.0, far: None },
    ))
}

/// How far a typical row, with its coefficient on the bound, moves the fit at itself when C is 1.
fn typical_bound(kernel: &KernelFunction, rows: &Merged) -> f64 {
    let Merged { x, weights, .. } = rows;
    let mut diagonal: Vec<_> =
        (0..x.rows()).map(|row| (kernel.diagonal(x.row(row)), weights[row])).collect();
    diagonal.retain(|item| item.0 > 1e-200);
    let typical = if diagonal.is_empty() { 1.0 } else { weighted_median(&mut diagonal) };
    typical * weights.iter().sum::<f64>() / weights.len() as f64
}

fn note_trouble(
    solutions: &[Solution],
    stopping: Stopping,
    spread: f64,
    learned: &mut Learned<SupportVectors>,
) {
    if solutions.iter().any(|solution| solution.indefinite) {
        let message = "the kernel is not positive semi-definite on these rows, so the fit may be far from them";
        learned.note(NoteKind::Convergence, message);
    }
    let worst = solutions.iter().max_by(|a, b| a.gap.total_cmp(&b.gap));
    let Some(worst) = worst.filter(|worst| worst.gap > stopping.gap) else { return };
    let (cause, remedy) = match worst.iterations >= stopping.iterations {
        true => (format!("after {}", counted(worst.iterations, "step")), "raise `max_iter`, "),
        false => ("at the limit of rounding".to_owned(), ""),
    };
    let reached = readable(worst.gap / spread);
    learned.note(
        NoteKind::Convergence,
        format!("the solver stopped {cause}, having reached {reached} in place of `tol`; {remedy}lower `C` or scale the columns"),
    );
}
