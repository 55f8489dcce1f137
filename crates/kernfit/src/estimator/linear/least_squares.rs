//! Driving the least-squares solver over the training rows, in as few passes as accuracy allows.

use super::wide::{Wide, is_wide};
use crate::base::context::Context;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::notes::{Note, NoteKind};
use crate::base::text::{counted, quoted_list};
use crate::numeric::moments::Moments;
use crate::prepare::pass::Pass;
use crate::prepare::scaling::{Scale, Scaling};
use crate::prepare::training::{Block, Training};
use crate::solvers::least_squares::{
    Accuracy, Correction, Gram, Precision, Problem, Solution, Terms,
};
use serde::{Deserialize, Serialize};

/// With at most this many products to sum, exact sums take under a millisecond.
const FEW_PRODUCTS: usize = 1 << 22;

/// Sums the products of the terms and the targets.
#[derive(Serialize, Deserialize)]
pub struct Products {
    terms: Terms,
    outputs: usize,
    precision: Precision,
}

impl Pass for Products {
    const NAME: &'static str = "products";
    type Sums = Gram;

    fn width(&self, _: usize) -> usize {
        self.terms.count()
    }

    fn start(&self) -> Gram {
        Gram::new(self.terms.count(), self.outputs)
    }

    fn absorb(&self, gram: &mut Gram, Block { x, y, weights }: Block<'_>, context: &Context) {
        gram.absorb(context.simd_level(), self.precision, &self.terms, (x, y), weights);
    }

    fn merge(gram: &mut Gram, later: Gram, context: &Context) {
        gram.merge(context.simd_level(), later);
    }
}

/// Sums the products of the terms and a fit's residuals.
#[derive(Serialize, Deserialize)]
pub struct Refinement {
    terms: Terms,
    origin: Vec<f64>,
    blank: Correction,
}

impl Pass for Refinement {
    const NAME: &'static str = "refinement";
    type Sums = Correction;

    fn width(&self, _: usize) -> usize {
        self.terms.count()
    }

    fn start(&self) -> Correction {
        self.blank.clone()
    }

    fn absorb(&self, sums: &mut Correction, Block { x, y, weights }: Block<'_>, context: &Context) {
        sums.absorb(context.simd_level(), &self.origin, &self.terms, (x, y), weights);
    }

    fn merge(sums: &mut Correction, later: Correction, _: &Context) {
        sums.merge(&later);
    }
}

/// One least-squares problem on the training rows, and on any that came before them.
#[derive(Clone, Copy)]
pub struct LeastSquares<'a> {
    pub training: &'a Training<'a>,
    pub terms: &'a Terms,
    pub earlier: Option<&'a Gram>,
}

impl LeastSquares<'_> {
    /// The sums over these rows alone, in the precision that their size suggests.
    pub fn gather(&self) -> Result<Gram> {
        let size = check_size(self.training, self.terms)?;
        let few = |rows: usize| rows.saturating_mul(size * size) <= FEW_PRODUCTS;
        if self.training.rows_in_memory().is_some_and(few) {
            return self.sum(Precision::Exact);
        }
        let gram = self.sum(Precision::Plain)?;
        // A stream's length is known only now, and only a very short one is worth reading again.
        if few(gram.rows.saturating_mul(4)) { self.sum(Precision::Exact) } else { Ok(gram) }
    }

    fn sum(&self, precision: Precision) -> Result<Gram> {
        let (terms, outputs) = (self.terms.clone(), self.training.outputs());
        self.training.reduce(&Products { terms, outputs, precision })
    }

    /// `gram`, from [`gather`](Self::gather), with the earlier rows' sums.
    pub fn total(&self, gram: Gram) -> Gram {
        let Some(mut total) = self.earlier.cloned() else { return gram };
        total.merge(self.training.context.simd_level(), gram);
        total
    }

    /// Solves from `gram`, from [`gather`](Self::gather), after another pass if it is too coarse. Gives
    /// the sums over all the rows too.
    pub fn solve(&self, mut gram: Gram, problem: Problem<'_>) -> Result<(Gram, Solution)> {
        let (context, terms) = (self.training.context, self.terms);
        let total = self.earlier.map(|_| self.total(gram.clone()));
        let solution = total.as_ref().unwrap_or(&gram).solve(context, problem)?;
        match solution.accuracy {
            Accuracy::Enough => return Ok((total.unwrap_or(gram), solution)),
            Accuracy::NeedsExactSums => gram = self.sum(Precision::Exact)?,
            Accuracy::NeedsCorrection => {
                let (origin, blank) = (gram.origin.clone(), gram.correction(&solution));
                let pass = Refinement { terms: terms.clone(), origin, blank };
                gram.correct(&self.training.reduce(&pass)?);
            }
        }
        let total = self.total(gram);
        let solution = total.solve(context, problem)?;
        Ok((total, solution))
    }
}

/// The plain least-squares fit, with notes on its rank, for a model that wants its whitening: coordinates
/// in which the columns are independent and alike. For a wide table, the sums are the targets' alone.
pub fn whitened(training: &Training<'_>, intercept: bool) -> Result<(Gram, Solution, Vec<Note>)> {
    if is_wide(training)? {
        let statistics = training.statistics()?;
        let dual =
            Wide::new(training, &deviations(&statistics.features, intercept), intercept)?.dual;
        let note =
            Note::new(NoteKind::Rank, too_few_rows(statistics.counts.used, training.width()));
        let solution = dual.solution(0.0);
        return Ok((dual.targets, solution, vec![note]));
    }
    let squares =
        LeastSquares { training, terms: &Terms::Columns(training.width()), earlier: None };
    let (gram, mut solution) =
        squares.solve(squares.gather()?, Problem { intercept, ..Problem::default() })?;
    let notes = share_among_dependent(training, &gram, &mut solution, intercept);
    Ok((gram, solution, notes))
}

/// The order of the matrix of sums, if the memory limit allows it.
pub fn check_size(training: &Training<'_>, terms: &Terms) -> Result<usize> {
    let size = 1 + terms.count() + training.outputs();
    // Two sums at work, their total, its elimination and the results, most in two parts.
    training
        .context
        .check_memory(80.0 * (size as f64).powi(2), "least squares on this many terms")?;
    Ok(size)
}

/// What each of `columns` is divided by under `scale`. One that never varies goes by its own size.
pub fn spreads(scale: Scale, training: &Training<'_>, columns: &[Moments]) -> Result<Vec<f64>> {
    let scaling = Scaling::new(scale, &training.with_features(columns)?)?;
    let finite = |(spread, column): (f64, &Moments)| match column.mean().abs() {
        _ if spread.is_finite() => spread,
        0.0 => 1.0,
        size => size,
    };
    Ok(scaling.spreads.into_iter().zip(columns).map(finite).collect())
}

/// The deviation of each column, about zero unless there is an intercept. One that has none gets 1.
pub fn deviations(columns: &[Moments], intercept: bool) -> Vec<f64> {
    let deviation = |column: &Moments| {
        let rounding = 2.0 * f64::EPSILON * column.mean().abs();
        let deviation = column.deviation().hypot(if intercept { 0.0 } else { column.mean() });
        if deviation > rounding { deviation } else { column.mean().abs().max(1.0) }
    };
    columns.iter().map(deviation).collect()
}

/// Shares each effect among the columns that could carry it, and gives notes that name them.
pub fn share_among_dependent(
    training: &Training<'_>,
    gram: &Gram,
    solution: &mut Solution,
    intercept: bool,
) -> Vec<Note> {
    if solution.dependencies.is_empty() {
        return Vec::new();
    }
    let (spreads, names) = (gram.spreads(intercept), training.schema.features.terms());
    solution.shorten(&spreads);
    let (constant, related): (Vec<_>, Vec<_>) = (solution.dependencies.iter())
        .map(|dependency| solution.partners(dependency, &spreads))
        .partition(|partners| partners.len() == 1);
    let list = |entries: &[usize]| quoted_list(entries.iter().map(|j| &names[j - 1]));
    let mut messages = Vec::new();
    if !constant.is_empty() {
        let (names, one) = (list(&constant.concat()), constant.len() == 1);
        let outcome = if one {
            "never varies, so its coefficient is 0"
        } else {
            "never vary, so their coefficients are 0"
        };
        messages.push(format!("{names} {outcome}"));
    }
    if !related.is_empty() && solution.kept.len() >= gram.rows {
        messages.push(too_few_rows(gram.rows, gram.terms));
    } else if related.len() <= 5 {
        messages.extend(related.iter().map(|partners| {
            format!("{} are linearly dependent, so they share one effect, and their separate coefficients mean little", list(partners))
        }));
    } else {
        let dependent: Vec<usize> =
            related.iter().filter_map(|partners| partners.last().copied()).collect();
        messages.push(format!(
            "{} are linearly dependent on earlier columns and share their effects, so separate coefficients mean little",
            list(&dependent)
        ));
    }
    messages.into_iter().map(|message| Note::new(NoteKind::Rank, message)).collect()
}

pub fn too_few_rows(rows: usize, columns: usize) -> String {
    format!(
        "{} cannot determine {}; of the many best fits, this has the smallest standardised coefficients (ridge may predict better)",
        counted(rows, "row"),
        counted(columns, "coefficient")
    )
}

/// The error for going on with a fit when `what` needs the earlier rows.
pub fn needs_earlier_rows(what: &str, help: &str) -> Error {
    Error::new(
        ErrorKind::Unsupported,
        format!("{what} needs the earlier rows again, so it cannot be done in parts"),
    )
    .with_help(format!("{help}, or fit all the rows at once"))
}
