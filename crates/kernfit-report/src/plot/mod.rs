//! Plots of a model and some rows. Each file draws the kinds that its first line names.

mod columns;
mod curve;
mod errors;
mod maps;
mod search;
mod variables;
mod weights;

pub use search::descent_path;

use crate::drawing::picture::Picture;
use kernfit::text::{counted, grouped, quoted_list};
use kernfit::{Context, Dataset, Error, ErrorKind, Importance, Model, Result, Task};
use std::sync::OnceLock;
use weights::Weights;

/// The width and height of a plot, in pixels.
const SIZE: (f64, f64) = (720.0, 460.0);

/// What a plot shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// The model over the data: a curve, a surface, regions, scores or effects, whichever suits it.
    Fit,
    /// The mean prediction along each of the most important columns.
    Effects,
    /// Predicted against actual; for a classifier, the counts of each pair.
    Predicted,
    /// Residuals against predictions.
    Residuals,
    /// The residuals' quantiles against a normal distribution's.
    Qq,
    /// The scores that tuning saw.
    Tuning,
    /// The loss after each iteration.
    Loss,
    /// How much the model needs each column.
    Importance,
    /// The class given to each point of two numeric columns.
    Regions,
    /// A transformer's first two components.
    Scores,
}

impl Kind {
    /// Every kind, with its name in the shell and Python.
    pub const ALL: [(Self, &str); 10] = [
        (Self::Fit, "fit"),
        (Self::Effects, "effects"),
        (Self::Predicted, "predicted"),
        (Self::Residuals, "residuals"),
        (Self::Qq, "qq"),
        (Self::Importance, "importance"),
        (Self::Tuning, "tuning"),
        (Self::Loss, "loss"),
        (Self::Regions, "regions"),
        (Self::Scores, "scores"),
    ];

    /// Its name in the shell and Python.
    pub fn name(self) -> &'static str {
        Self::ALL.iter().find(|(kind, _)| *kind == self).map_or("", |(_, name)| name)
    }
}

impl std::str::FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().find(|(_, known)| *known == name).map(|(kind, _)| *kind).ok_or_else(|| {
            let names = Self::ALL.map(|(_, name)| name).join(", ");
            Error::parameter(format!("`kind` cannot be {name:?}"))
                .with_help(format!("give one of {names}"))
        })
    }
}

/// Draws a model with the rows of a table. Of several targets, the first is shown. If the rows have
/// weights, they count by them.
///
/// ```
/// use kernfit::{Context, Dataset, LinearRegression};
/// use kernfit_report::{Kind, Plot, Theme};
///
/// let (x, y) = ([1.0, 2.0, 3.0, 4.0], [2.1, 3.9, 6.2, 7.8]);
/// let model = LinearRegression::new().fit(&x, &y)?;
/// let picture = Plot::new(&model, &Dataset::new(&x, &y)?, &Context::new()).draw(Kind::Fit)?;
/// assert!(picture.to_svg(Theme::Auto).contains("90% prediction interval"));
/// # Ok::<(), kernfit::Error>(())
/// ```
pub struct Plot<'a> {
    model: &'a Model,
    data: &'a Dataset<'a>,
    weights: Weights<'a>,
    context: &'a Context,
    rival: Option<&'a Model>,
    steady: bool,
    size: (f64, f64),
    // Several kinds need these, and they are the slow part.
    importance: OnceLock<Vec<Importance>>,
    outcomes: OnceLock<errors::Outcomes>,
}

impl<'a> Plot<'a> {
    /// For a transformer, a target of `data` only colours the rows.
    pub fn new(model: &'a Model, data: &'a Dataset<'a>, context: &'a Context) -> Self {
        let (importance, outcomes) = Default::default();
        let weights = Weights::of(data);
        Self {
            model,
            data,
            weights,
            context,
            rival: None,
            steady: false,
            size: SIZE,
            importance,
            outcomes,
        }
    }

    /// Adds a second model of the same columns and target to curves and effects.
    #[must_use]
    pub fn against(self, rival: Option<&'a Model>) -> Self {
        Self { rival, ..self }
    }

    /// Lets the data alone set a curve's axes, so that they keep still from one model to the next.
    #[must_use]
    pub fn steady(self) -> Self {
        Self { steady: true, ..self }
    }

    /// Sets the width and height in pixels. Effects and importance take the height that they need.
    #[must_use]
    pub fn sized(self, width: u16, height: u16) -> Self {
        Self { size: (width.max(320).into(), height.max(240).into()), ..self }
    }

    /// The kinds that this model has, each once: not the one that [`Kind::Fit`] stands for.
    pub fn kinds(&self) -> Vec<Kind> {
        let all = Kind::ALL.into_iter().map(|(kind, _)| kind);
        all.filter(|&kind| {
            self.lack(kind).is_none() && (kind == Kind::Fit || kind != self.fitting_kind())
        })
        .collect()
    }

    /// Draws one kind, or says why this model does not have it.
    pub fn draw(&self, kind: Kind) -> Result<Picture> {
        if let Some(need) = self.lack(kind) {
            let kinds = quoted_list(self.kinds().into_iter().map(Kind::name));
            let message = format!("the {} plot needs {need}", kind.name());
            return Err(Error::new(ErrorKind::Unsupported, message)
                .with_help(format!("this model has {kinds}")));
        }
        if self.data.rows() == 0 {
            return Err(Error::data("there are no rows to plot"));
        }
        self.weights.check(self.data)?;
        match if kind == Kind::Fit { self.fitting_kind() } else { kind } {
            Kind::Fit if self.model.features().len() == 1 => self.curve(),
            Kind::Fit => self.surface(),
            Kind::Effects => self.effects(),
            Kind::Predicted if self.model.classes().is_some() => self.confusion(),
            Kind::Predicted => self.predicted(),
            Kind::Residuals => self.residuals(),
            Kind::Qq => self.quantiles(),
            Kind::Tuning => Ok(self.tuning()),
            Kind::Loss => Ok(self.loss()),
            Kind::Importance => self.importance_bars(),
            Kind::Regions => self.regions(),
            Kind::Scores => self.scores(),
        }
    }

    /// The number of the model's columns, if none is a category.
    fn numeric_columns(&self) -> Option<usize> {
        let columns = self.model.features();
        columns.iter().all(|column| column.levels.is_none()).then_some(columns.len())
    }

    fn fitting_kind(&self) -> Kind {
        match (self.model.declaration().task, self.numeric_columns()) {
            (Task::Transformation, _) => Kind::Scores,
            (Task::Regression, Some(1)) => Kind::Fit,
            (Task::Regression, Some(2)) if self.rival.is_none() => Kind::Fit,
            (Task::Classification, Some(2)) => Kind::Regions,
            _ => Kind::Effects,
        }
    }

    /// What `kind` needs that is not here.
    fn lack(&self, kind: Kind) -> Option<&'static str> {
        let task = self.model.declaration().task;
        let (has, need) = match kind {
            Kind::Fit => return None,
            Kind::Effects | Kind::Predicted | Kind::Importance => {
                (task != Task::Transformation, "a model with a target")
            }
            Kind::Residuals | Kind::Qq => {
                (task == Task::Regression, "a model that predicts numbers")
            }
            Kind::Tuning => (self.model.tuning_curve().is_some(), "a model that tuned a parameter"),
            Kind::Loss => (!self.losses().is_empty(), "a model fitted by gradient descent"),
            Kind::Regions => (
                task == Task::Classification && self.numeric_columns() == Some(2),
                "a classifier of two numeric columns",
            ),
            Kind::Scores => (task == Task::Transformation, "a transformer, such as kernel-pca"),
        };
        (!has).then_some(need)
    }

    fn target_name(&self) -> &str {
        self.model.targets().first().map_or("", |target| target.name)
    }

    /// An empty picture, whose subtitle says which model and how many rows it shows.
    fn picture(&self, title: &str, shown: usize) -> Picture {
        Picture::new(self.size, title, &self.subtitle(shown))
    }

    fn subtitle(&self, shown: usize) -> String {
        let rows = match self.data.rows() {
            all if shown < all => format!("{} of {}", grouped(shown), counted(all, "row")),
            all => counted(all, "row"),
        };
        let models = match self.rival {
            Some(rival) => format!("{} and {} models", self.model.name(), rival.name()),
            None => format!("{} model", self.model.name()),
        };
        format!("{models}, {rows}{}", if self.weights.are_given() { ", weighted" } else { "" })
    }

    /// The names of the model and its rival in a legend.
    fn contenders(&self) -> [String; 2] {
        let (own, other) = (self.model.name(), self.rival.map_or("", Model::name));
        [own.to_owned(), if own == other { format!("second {other}") } else { other.to_owned() }]
    }
}
