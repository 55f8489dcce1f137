//! Layer 8: `auto`, which chooses a model for a table.
//!
//! 1. The [`rows`] are gathered, and some are set aside: they have no say in any choice.
//! 2. The [`search`] tries [`trend`]s and kernel machines, on [`warp`]ed targets and [`inputs`], within
//!    its [`budget`], and scores each by leave-one-out error.
//! 3. The best [`blend`] is kept, unless a simpler model is as good but for noise.
//! 4. The [`finish`] fits each [`member`] to all the rows. Their leave-one-out predictions for the rows that were
//!    set aside give the model's honest error, at no further cost.

mod blend;
mod budget;
mod finish;
mod fitted;
mod inputs;
mod member;
mod rows;
mod search;
mod trend;
mod warp;

use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::base::notes::NoteKind;
use crate::estimator::declaration::Capability;
use crate::estimator::held_out::HeldOut;
use crate::estimator::learner::{Estimator, Learned, Learner, declare_estimator};
use crate::insight::findings::{Finding, examine_columns};
use crate::models::constant::ConstantRegressor;
use crate::models::ridge::Ridge;
use crate::prepare::options::Common;
use crate::prepare::schema::Coding;
use crate::prepare::training::Training;
use crate::solvers::kernel_system::observations::random_subset;
use blend::Errors;
use budget::Budget;
use derive_setters::Setters;
use finish::Finish;
use fitted::{AutoFit, Traced};
use member::Member;
use rows::{Lineage, Rows, Source};
use schemars::JsonSchema;
use search::{Candidate, Search, TrendKind};
use serde::{Deserialize, Serialize};
use std::time::Instant;

/// With fewer rows than this none can be spared, and the error is measured by whole searches on folds.
const FEWEST_TO_SPARE: usize = 600;

/// One row in five is set aside, up to this many.
const MOST_SET_ASIDE: usize = 10_000;

/// Chooses, tunes and blends models by itself, and says what it chose.
///
/// It tries the mean, linear and additive models, and kernel models with a learned scale for each column,
/// with logarithms for skewed columns and for a skewed target. It keeps the blend with the lowest
/// leave-one-out error, or a simpler model if the difference is noise. The model may store its training rows.
///
/// ```
/// use kernfit::AutoRegressor;
///
/// let x: Vec<f64> = (0..100).map(|i| f64::from(i) / 10.0).collect();
/// let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
/// let model = AutoRegressor::new().fit(&x, &y)?;
/// assert!((model.predict(&[2.05])?[0] - 2.05_f64.sin()).abs() < 1e-3);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
pub struct AutoRegressor {
    /// The seconds that the fit may take. Without a budget, the result repeats exactly.
    #[schemars(extend("exclusiveMinimum" = 0))]
    #[setters(strip_option)]
    time_budget: Option<f64>,
    #[serde(flatten)]
    #[setters(skip)]
    common: Common,
}

declare_estimator!(AutoRegressor);

impl Learner for AutoRegressor {
    const NAME: &'static str = "auto";
    const CODING: Coding = Coding::OneHot;
    const CAPABILITIES: &'static [Capability] = &[];

    type Fitted = AutoFit;

    fn learn(&self, training: &Training<'_>) -> Result<Learned<AutoFit>> {
        let (context, seed, clock) = (
            training.context,
            self.common.random_state,
            self.time_budget.map(|seconds| (Instant::now(), seconds)),
        );
        let sources: Vec<Source> =
            training.schema.features.groups().iter().map(Source::of).collect();
        let (all, lineage) = Rows::gather(&sources, training)?;
        let count = all.count();
        let set_aside = random_subset(
            count,
            if count < FEWEST_TO_SPARE { 0 } else { (count / 5).min(MOST_SET_ASIDE) },
            seed ^ 2,
        );
        let tuning: Vec<usize> =
            (0..count).filter(|row| set_aside.binary_search(row).is_err()).collect();

        let budget = Budget::new(count, clock, context.thread_count());
        let search = Search::run(&sources, &all, &tuning, budget, seed, context)?;
        let chosen = choose(&search, budget.affordable_machines(count));
        let finish =
            Finish { search: &search, tuning: &tuning, lineage: &lineage, budget, seed, training };
        let (members, mut predictions) = finish.fit(&chosen)?;
        let never_negative = all.y.iter().all(|&y| y >= 0.0);
        predictions
            .iter_mut()
            .filter(|value| never_negative && **value < 0.0)
            .for_each(|value| *value = 0.0);
        let held_out =
            (!set_aside.is_empty()).then(|| held_out(&lineage, &set_aside, &predictions));

        let choice = describe(&members, search.pool.len());
        let mut learned = Learned::new(AutoFit { sources, members, never_negative, held_out });
        learned.note(NoteKind::Tuning, choice);
        if let Some(data) = training.in_memory() {
            learned
                .notes
                .extend(examine_columns(data, training.schema, context)?.iter().map(Finding::note));
        }
        Ok(learned)
    }

    fn simpler_choices(&self) -> Vec<Box<dyn Estimator>> {
        // Every model takes the common parameters, under the same names.
        let common = || serde_json::json!(self.common);
        let constant = serde_json::from_value::<ConstantRegressor>(common())
            .map(|model| Box::new(model) as Box<dyn Estimator>);
        let ridge = serde_json::from_value::<Ridge>(common())
            .map(|model| Box::new(model) as Box<dyn Estimator>);
        constant.into_iter().chain(ridge).collect()
    }

    fn stand_in(&self) -> Option<Box<dyn Estimator>> {
        // Folds would otherwise each take the whole budget again.
        Some(Box::new(self.clone().time_budget(self.time_budget? / 10.0)))
    }
}

/// The blend of at most `machines` kernel machines with the least error, or a simpler model as good.
fn choose<'s>(search: &'s Search<'_>, machines: usize) -> Vec<&'s Candidate> {
    let pool = &search.pool;
    let errors = Errors::new(
        Matrix::from_fn(pool.len(), search.rows.count(), |a, i| pool[a].errors[i]),
        &search.rows.weights,
    );
    let mut blend =
        errors.grow(|set| set.iter().filter(|&&a| pool[a].detail.is_some()).count() <= machines);
    // Tuning flatters the blend, so it must lead the mean by the most.
    for (kind, margin) in [(TrendKind::Linear, 1.0), (TrendKind::Mean, 2.0)] {
        let simple = pool.iter().position(|candidate| {
            candidate.detail.is_none() && candidate.base.trend == kind && !candidate.base.log_target
        });
        if let Some(simple) = simple.filter(|&simple| errors.lead(&blend, simple) < margin) {
            blend = vec![(simple, 1.0)];
        }
    }
    blend.into_iter().map(|(candidate, _)| &pool[candidate]).collect()
}

/// The `predictions` for the training rows that were merged into the rows `set_aside`.
fn held_out(lineage: &Lineage, set_aside: &[usize], predictions: &[f64]) -> HeldOut {
    let rows: Vec<usize> = (0..lineage.merged.len())
        .filter(|&row| set_aside.binary_search(&lineage.merged[row]).is_ok())
        .collect();
    let predictions = Matrix::from_fn(rows.len(), 1, |i, _| predictions[lineage.merged[rows[i]]]);
    HeldOut {
        rows: rows.into_iter().map(|row| lineage.facts[(row, 0)] as usize).collect(),
        predictions,
        folds: 1,
    }
}

fn describe(members: &[Traced], tried: usize) -> String {
    let part = |(member, _): &(Member, _)| {
        format!("{:.0}% {}", 100.0 * member.outline.share, member.outline.description)
    };
    match members {
        [(only, _)] => format!(
            "of {tried} models, auto chose {}; no other was better beyond noise",
            only.outline.description
        ),
        _ => format!(
            "of {tried} models, auto chose a blend: {}",
            members.iter().map(part).collect::<Vec<_>>().join("; ")
        ),
    }
}
