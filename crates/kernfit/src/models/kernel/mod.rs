//! Kernel regression: the prediction at `x` is a mean of the training targets, each weighted by its
//! kernel similarity to `x` (Nadaraya-Watson), or the value at `x` of a line or a quadratic fitted with
//! those weights.
//!
//! Costs O(n·d) a query, and near O(1) in up to three columns; see [`crate::smoothing`].

mod fitted;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::notes::NoteKind;
use crate::base::text::{grouped, quoted_list};
use crate::estimator::bandwidth::{Bandwidth, Bandwidths, Request};
use crate::estimator::declaration::Capability;
use crate::estimator::learner::{Learned, Learner, declare_estimator};
use crate::estimator::memory::{memorise, note_sample};
use crate::estimator::tunable::{Tunable, TuningCurve};
use crate::kernels::profile::Profile;
use crate::neighbors::samples::Samples;
use crate::numeric::bulk::spread_of_the_bulk;
use crate::prepare::copies::find_copies;
use crate::prepare::options::Common;
use crate::prepare::scaling::Scale;
use crate::prepare::schema::{Coding, Role};
use crate::prepare::training::Training;
use crate::smoothing::bandwidth_search::{BandwidthSearch, ColumnGroup, Found};
use crate::smoothing::smoother::Smoother;
use crate::smoothing::terms::{MOST_TERMS, Terms};
use derive_setters::Setters;
use fitted::KernelFit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// How a row's weight falls with r, its distance from the query in bandwidths.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SmoothingKernel {
    /// exp(-r²/2).
    #[default]
    Gaussian,
    /// Another name for the Gaussian.
    Rbf,
    /// exp(-r).
    Laplace,
    /// (1 + s) exp(-s), with s = √3 r.
    Matern32,
    /// (1 + s + s²/3) exp(-s), with s = √5 r.
    Matern52,
    /// 1 - r², and 0 from r = 1.
    Epanechnikov,
    /// (1 - r³)³, and 0 from r = 1.
    Tricube,
    /// 1 up to r = 1, and 0 beyond.
    Uniform,
}

impl SmoothingKernel {
    fn profile(self) -> Profile {
        match self {
            Self::Gaussian | Self::Rbf => Profile::Gaussian,
            Self::Laplace => Profile::Laplace,
            Self::Matern32 => Profile::Matern32,
            Self::Matern52 => Profile::Matern52,
            Self::Epanechnikov => Profile::Epanechnikov,
            Self::Tricube => Profile::Tricube,
            Self::Uniform => Profile::Uniform,
        }
    }
}

/// Predicts a weighted mean of the training targets, near rows counting most, or a local line or quadratic.
///
/// Left to itself, it learns a bandwidth for each column by leave-one-out error, and so smooths away
/// columns that do not matter. The model stores its training rows.
///
/// ```
/// use kernfit::KernelRegression;
///
/// let sizes = [1000.0, 1200.0, 1500.0, 2000.0, 2200.0];
/// let prices = [200e3, 250e3, 320e3, 400e3, 450e3];
/// let model = KernelRegression::new().bandwidth(300.0).fit(&sizes, &prices)?;
/// assert_eq!(model.predict(&[1100.0])?[0].round(), 242_825.0);
/// # Ok::<(), kernfit::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, Setters)]
#[serde(default)]
pub struct KernelRegression {
    /// How far a row's weight reaches: the Gaussian's deviation, or a compact kernel's radius. One for each
    /// column is in that column's own units. So is a single number if there is one column; with several
    /// it needs an explicit scale.
    #[schemars(extend("exclusiveMinimum" = 0))]
    #[setters(into)]
    bandwidth: Bandwidth,
    /// The degree of the local polynomial: 0 for a weighted mean (Nadaraya-Watson), 1 for a line, which
    /// does better at edges, or 2 for a quadratic. Degrees 1 and 2 also give slopes.
    #[schemars(extend("maximum" = 2))]
    degree: usize,
    /// How a row's weight falls with its distance.
    kernel: SmoothingKernel,
    /// The most error that approximation may add to a prediction, as a part of the target's range. At 0,
    /// every sum is taken directly.
    #[schemars(extend("minimum" = 0, "exclusiveMaximum" = 1))]
    tol: f64,
    /// The Gaussian kernel's width as 1/(2 bandwidth²), after scaling, in place of a bandwidth.
    #[schemars(extend("exclusiveMinimum" = 0))]
    #[setters(into, strip_option)]
    gamma: Option<Tunable<f64>>,
    /// How columns are scaled before distances are taken. Indicators of categories are left as they are.
    scale: Scale,
    #[serde(flatten)]
    #[setters(skip)]
    common: Common,
}

impl Default for KernelRegression {
    fn default() -> Self {
        Self {
            bandwidth: Bandwidth::Auto,
            degree: 0,
            kernel: SmoothingKernel::Gaussian,
            tol: 1e-9,
            gamma: None,
            scale: Scale::Auto,
            common: Common::default(),
        }
    }
}

declare_estimator!(KernelRegression);

impl Learner for KernelRegression {
    const NAME: &'static str = "kernel";
    const CODING: Coding = Coding::OneHot;
    const CAPABILITIES: &'static [Capability] = &[Capability::Slope, Capability::SeveralTargets];

    type Fitted = KernelFit;

    fn learn(&self, training: &Training<'_>) -> Result<Learned<KernelFit>> {
        let profile = self.kernel.profile();
        if self.gamma.is_some() && profile != Profile::Gaussian {
            return Err(Error::parameter("`gamma` belongs to the Gaussian kernel")
                .with_help("give this kernel a `bandwidth`"));
        }
        let asked = Bandwidths::new(&self.bandwidth, self.gamma.as_ref(), self.scale, training)?;
        let terms = self.terms(&asked, training)?;
        let (samples, input_rows) =
            memorise(training, !matches!(asked.request, Request::Fixed(_)))?;
        let tuned = samples.rows();
        let (bandwidths, found) = match &asked.request {
            Request::Fixed(bandwidths) => (bandwidths.clone(), None),
            _ => self
                .search(&asked, &samples, &terms, training)
                .map(|found| (found.bandwidths.clone(), Some(found)))?,
        };
        let smoother = Smoother::new(samples, asked.factors(&bandwidths), profile, terms, self.tol);
        let mut learned =
            Learned::new(KernelFit { smoother, input_rows, gives_slopes: self.degree > 0 });
        learned.resolve("bandwidth", asked.as_parameter(&bandwidths));
        learned.resolve("gamma", Value::Null);
        learned.resolve("scale", json!(asked.scale));
        if let Some(found) = found {
            report(found, &asked, &mut learned);
            note_sample("bandwidth", tuned, training, &mut learned)?;
        }
        Ok(learned)
    }
}

impl KernelRegression {
    /// The polynomial is in the quantities that vary. Categories only weigh the rows.
    fn terms(&self, asked: &Bandwidths, training: &Training<'_>) -> Result<Terms> {
        let columns = &training.statistics()?.features;
        let quantities = asked
            .groups
            .iter()
            .filter(|group| group.role == Role::Quantity)
            .map(|group| group.columns.start);
        let terms = Terms::new(
            quantities.filter(|&column| columns[column].range() > 0.0).collect(),
            self.degree,
            training.outputs(),
        );
        if terms.count() > MOST_TERMS {
            let (degree, count) = (self.degree, grouped(terms.count()));
            return Err(Error::new(ErrorKind::Limit, format!("a local polynomial of degree {degree} in these columns has {count} terms; the limit is {MOST_TERMS}"))
                .with_help("lower `degree`, or use fewer columns"));
        }
        Ok(terms)
    }

    fn search(
        &self,
        asked: &Bandwidths,
        samples: &Samples,
        terms: &Terms,
        training: &Training<'_>,
    ) -> Result<Found> {
        training.context.stage("choosing the bandwidths");
        // A free search has a bandwidth for each column, so only its start could depend on a scale.
        let standard = Bandwidths::new(&Bandwidth::Auto, None, Scale::Standard, training)?;
        let spreads =
            if matches!(asked.request, Request::Auto) { &standard.spreads } else { &asked.spreads };
        let is_free = matches!(asked.request, Request::Auto);
        let groups = asked.groups.iter().zip(spreads).map(|(group, &spread)| ColumnGroup {
            columns: group.columns.clone(),
            spread: if is_free && group.role == Role::Quantity {
                spread_of_the_bulk(&samples.x, group.columns.start, spread)
            } else {
                spread
            },
            is_indicator: group.role != Role::Quantity,
            is_fixed: asked.keeps_its_own(group),
        });
        let search = BandwidthSearch {
            samples,
            terms,
            profile: self.kernel.profile(),
            groups: &groups.collect::<Vec<_>>(),
            find_copies: &|positions, samples| find_copies(positions, samples.y.view()),
            seed: training.options.random_state,
            context: training.context,
        };
        if let Request::Among(multiples) = &asked.request {
            search.among(multiples)
        } else {
            search.run()
        }
    }
}

fn report(
    Found { bandwidths, mut curve, flat_below, smoothed_away }: Found,
    asked: &Bandwidths,
    learned: &mut Learned<KernelFit>,
) {
    if flat_below {
        learned.note(NoteKind::Tuning, "the bandwidth ended at the narrow end of its range: no narrower one does worse, so each prediction rests on the very nearest rows");
    }
    let ignored = smoothed_away
        .iter()
        .map(|&group| &asked.groups[group])
        .filter(|group| group.role != Role::MissingMark);
    let names = quoted_list(ignored.map(|group| &group.name));
    if !names.is_empty() {
        learned.note(
            NoteKind::Tuning,
            format!("the bandwidth ended so wide that nearness hardly matters in {names}"),
        );
    }
    let (parameter, chosen) = if let [bandwidth] = bandwidths[..] {
        ("bandwidth", bandwidth)
    } else {
        ("multiple of the bandwidths", 1.0)
    };
    curve.iter_mut().for_each(|point| point.0 *= chosen);
    learned.tuning = chosen
        .is_finite()
        .then(|| TuningCurve::new(parameter, "leave-one-out RMSE", curve, chosen));
}
