//! Nearest neighbours: the prediction at `x` is the mean or median of the targets of the k training rows
//! nearest to `x`. A classifier's probabilities are that mean, of an indicator for each class.
//!
//! The search is exact. It costs O(log n) a query in few columns and at worst O(n·d); see
//! [`crate::neighbors`].

mod fitted;

use crate::base::error::{Error, Result};
use crate::base::notes::NoteKind;
use crate::base::text::{counted, grouped};
use crate::estimator::declaration::{Capability, Task};
use crate::estimator::kernel_system::learned_scales::learned_factors;
use crate::estimator::learner::{Learned, Learner, declare_estimator};
use crate::estimator::memory::{memorise, note_sample};
use crate::estimator::ticks::DateColumns;
use crate::estimator::tunable::{Tunable, TuningCurve};
use crate::kernels::metric::Metric;
use crate::neighbors::index::{NeighborIndex, Rule};
use crate::neighbors::k_search::{Criterion, FARTHEST_REACH, KSearch};
use crate::neighbors::sites::Layout;
use crate::numeric::distinct::Distinct;
use crate::prepare::copies::find_copies;
use crate::prepare::options::Common;
use crate::prepare::scaling::{Scale, Scaling};
use crate::prepare::schema::Coding;
use crate::prepare::training::Training;
use derive_setters::Setters;
use fitted::{Neighbors, Output};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// How much each neighbour counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NeighborWeights {
    /// All alike.
    #[default]
    Uniform,
    /// By one over its distance. Rows at distance 0 leave nothing for the others.
    Distance,
    /// Whichever of the two has the lower leave-one-out error.
    Auto,
}

/// How the neighbours' targets become one prediction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Aggregate {
    /// Their weighted mean.
    #[default]
    Mean,
    /// Their weighted median, which resists outliers.
    Median,
}

/// How a neighbour model scales its columns. Setters also take a [`Scale`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NeighborScale {
    /// Standard.
    #[default]
    Auto,
    /// Divide by the weighted population deviation.
    Standard,
    /// Divide by the range.
    Minmax,
    /// Leave the columns as they are.
    None,
    /// Divide by the bandwidths that a Gaussian process learns, so that each column counts as much as it
    /// tells of the target.
    Learned,
}

impl From<Scale> for NeighborScale {
    fn from(scale: Scale) -> Self {
        match scale {
            Scale::Auto => Self::Auto,
            Scale::Standard => Self::Standard,
            Scale::Minmax => Self::Minmax,
            Scale::None => Self::None,
        }
    }
}

impl NeighborScale {
    /// What each encoded column is multiplied by.
    fn factors(self, training: &Training<'_>) -> Result<Vec<f64>> {
        let scale = match self {
            Self::Auto | Self::Standard => Scale::Standard,
            Self::Minmax => Scale::Minmax,
            Self::None => Scale::None,
            Self::Learned => return learned_factors(training),
        };
        Ok(Scaling::new(scale, training)?.factors())
    }
}

/// Predicts from the targets of the nearest training rows.
///
/// The search is exact. Rows tied at the k-th distance share the remaining weight, so their order
/// never matters. The model stores its training rows.
///
/// ```
/// use kernfit::KNeighborsRegressor;
///
/// let sizes = [1000.0, 1200.0, 1500.0, 2000.0, 2200.0];
/// let prices = [200e3, 250e3, 320e3, 400e3, 450e3];
/// let model = KNeighborsRegressor::new().n_neighbors(2).fit(&sizes, &prices)?;
/// assert_eq!(model.predict(&[1100.0])?[0], 225e3);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
pub struct KNeighborsRegressor {
    /// How many of the nearest rows make a prediction. Left to itself, or given candidates, the model
    /// takes the number with the lowest leave-one-out error.
    #[schemars(extend("minimum" = 1))]
    #[setters(into)]
    n_neighbors: Tunable<usize>,
    /// Whether neighbours count alike, or by one over their distance.
    weights: NeighborWeights,
    /// Whether the prediction is the neighbours' mean or their median.
    aggregate: Aggregate,
    /// How the distance between rows is measured.
    metric: Metric,
    /// How columns are scaled before distances are taken. Indicators of categories are left as they are,
    /// unless the scales are learned from the target.
    #[setters(into)]
    scale: NeighborScale,
    #[serde(flatten)]
    #[setters(skip)]
    common: Common,
}

/// Predicts the commonest class among the nearest training rows, and each class's probability.
///
/// The search is exact. Rows tied at the k-th distance share the remaining weight, and a tied vote goes
/// to the class that sorts first. The model stores its training rows.
///
/// ```
/// use kernfit::{KNeighborsClassifier, Table};
///
/// let sizes = Table::new().with("size", vec!["small", "small", "large", "large"])?;
/// let model = KNeighborsClassifier::new().n_neighbors(1).fit(&[1.0, 2.0, 8.0, 9.0], &sizes)?;
/// assert_eq!(model.predict_labels(&[7.0])?, [Some("large")]);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
pub struct KNeighborsClassifier {
    /// How many of the nearest rows vote. Left to itself, or given candidates, the model takes the number
    /// whose probabilities have the lowest leave-one-out squared error.
    #[schemars(extend("minimum" = 1))]
    #[setters(into)]
    n_neighbors: Tunable<usize>,
    /// Whether neighbours count alike, or by one over their distance.
    weights: NeighborWeights,
    /// How the distance between rows is measured.
    metric: Metric,
    /// How columns are scaled before distances are taken. Indicators of categories are left as they are,
    /// unless the scales are learned from the target.
    #[setters(into)]
    scale: NeighborScale,
    #[serde(flatten)]
    #[setters(skip)]
    common: Common,
}

declare_estimator!(KNeighborsRegressor);
declare_estimator!(KNeighborsClassifier);

impl Learner for KNeighborsRegressor {
    const NAME: &'static str = "knn";
    const CODING: Coding = Coding::OneHot;
    const CAPABILITIES: &'static [Capability] =
        &[Capability::Neighbors, Capability::SeveralTargets];

    type Fitted = Neighbors;

    fn learn(&self, training: &Training<'_>) -> Result<Learned<Neighbors>> {
        let Self { n_neighbors, weights, metric, scale, .. } = self;
        let output = if self.aggregate == Aggregate::Mean { Output::Mean } else { Output::Median };
        Settings { n_neighbors, weights: *weights, metric: *metric, scale: *scale, output }
            .learn(training)
    }
}

impl Learner for KNeighborsClassifier {
    const NAME: &'static str = "knn-classifier";
    const TASK: Task = Task::Classification;
    const CODING: Coding = Coding::OneHot;
    const CAPABILITIES: &'static [Capability] = &[Capability::Probability, Capability::Neighbors];

    type Fitted = Neighbors;

    fn learn(&self, training: &Training<'_>) -> Result<Learned<Neighbors>> {
        let Self { n_neighbors, weights, metric, scale, .. } = self;
        Settings {
            n_neighbors,
            weights: *weights,
            metric: *metric,
            scale: *scale,
            output: Output::Probabilities,
        }
        .learn(training)
    }
}

/// What the regressor and the classifier have in common.
struct Settings<'a> {
    n_neighbors: &'a Tunable<usize>,
    weights: NeighborWeights,
    metric: Metric,
    scale: NeighborScale,
    output: Output,
}

impl Settings<'_> {
    fn learn(&self, training: &Training<'_>) -> Result<Learned<Neighbors>> {
        let context = training.context;
        let candidates = self.candidates(training.statistics()?.counts.used)?;
        let weightings: &[bool] = match self.weights {
            NeighborWeights::Uniform => &[false],
            NeighborWeights::Distance => &[true],
            NeighborWeights::Auto => &[false, true],
        };
        let tunes = !matches!((candidates.as_deref(), weightings), (Some([_]), [_]));
        let (mut samples, input_rows) = memorise(training, tunes)?;
        let tuned = samples.rows();
        let (mut factors, dates) =
            (self.scale.factors(training)?, DateColumns::of(&training.schema.features));
        samples.x = dates.in_ticks(samples.x.view()).unwrap_or(samples.x);
        dates.adjust(&mut factors);
        let (index, rule, choice) =
            if let (Some(&[k]), &[by_distance]) = (candidates.as_deref(), weightings) {
                (
                    NeighborIndex::new(&samples, factors, self.metric, Layout::Quick, context)?,
                    Rule { k, by_distance },
                    None,
                )
            } else {
                context.stage("choosing the number of neighbours");
                let positions = Distinct::rows_of(samples.x.view());
                let index = NeighborIndex::new(
                    &samples,
                    factors,
                    self.metric,
                    Layout::Merged(&positions),
                    context,
                )?;
                let copies = find_copies(&positions, samples.y.view());
                let search = KSearch::new(
                    &samples,
                    &index,
                    copies.as_ref(),
                    self.criterion().0,
                    weightings,
                    training.options.random_state,
                );
                let choice = search.choose(self.candidates(tuned)?.as_deref(), context)?;
                (index, choice.rule, Some(choice))
            };
        let mut learned =
            Learned::new(Neighbors::new(samples, input_rows, dates, index, rule, self.output));
        learned.resolve("n_neighbors", rule.k);
        learned.resolve(
            "weights",
            json!(if rule.by_distance {
                NeighborWeights::Distance
            } else {
                NeighborWeights::Uniform
            }),
        );
        learned.resolve(
            "scale",
            json!(if self.scale == NeighborScale::Auto {
                NeighborScale::Standard
            } else {
                self.scale
            }),
        );
        if let Some(choice) = choice {
            note_sample("n_neighbors", tuned, training, &mut learned)?;
            if choice.at_limit {
                learned.note(
                    NoteKind::Tuning,
                    format!(
                        "the error was still falling near {} neighbours, the most that are tried",
                        grouped(FARTHEST_REACH)
                    ),
                );
            }
            learned.tuning = Some(TuningCurve::new(
                "n_neighbors",
                self.criterion().1,
                choice.curve,
                rule.k as f64,
            ));
        }
        Ok(learned)
    }

    /// The values of k that were asked for and that `rows` rows allow, sorted; `None` for any.
    fn candidates(&self, rows: usize) -> Result<Option<Vec<usize>>> {
        let mut ks = match self.n_neighbors {
            Tunable::Auto => return Ok(None),
            Tunable::Value(k) => vec![*k],
            Tunable::Candidates(ks) => ks.clone(),
        };
        ks.sort_unstable();
        ks.dedup();
        if ks[0] > rows {
            return Err(Error::data(format!(
                "`n_neighbors` is {}, but there {} only {} to fit on",
                grouped(ks[0]),
                if rows == 1 { "is" } else { "are" },
                counted(rows, "row")
            ))
            .with_help("ask for fewer, or leave it to be chosen"));
        }
        ks.retain(|&k| k <= rows);
        Ok(Some(ks))
    }

    fn criterion(&self) -> (Criterion, &'static str) {
        match self.output {
            Output::Mean => (Criterion::Squared, "leave-one-out RMSE"),
            Output::Median => (Criterion::Absolute, "leave-one-out MAE"),
            Output::Probabilities => (Criterion::Brier, "leave-one-out Brier score"),
        }
    }
}
