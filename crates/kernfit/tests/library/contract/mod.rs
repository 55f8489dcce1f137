//! What every model in the catalogue must do. A new model inherits all of it.

mod bad_input;
mod invariance;
mod structure;

use crate::support::normal;
use kernfit::catalogue::{self, Entry};
use kernfit::{Categories, Context, Dataset, Model, Parameters, Quantity, Result, Table, Task};

/// Runs `check` on every model, and names each one that fails.
pub fn for_every_model(check: impl Fn(&'static Entry) + std::panic::RefUnwindSafe) {
    let fails = |entry: &&'static Entry| std::panic::catch_unwind(|| check(entry)).is_err();
    let failed: Vec<&str> = catalogue::models().iter().filter(fails).map(Entry::name).collect();
    assert!(failed.is_empty(), "failed for {failed:?}");
}

/// A small table with two numbers, one of them sometimes missing, and a category.
#[derive(Clone)]
pub struct Sample {
    pub a: Vec<f64>,
    pub b: Vec<f64>,
    pub kind: Vec<&'static str>,
    pub y: Vec<f64>,
    pub weights: Option<Vec<f64>>,
}

impl Sample {
    pub fn new(rows: usize, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        // On a binary grid, so that a change of units or offset is exact.
        let mut draw = || {
            (0..rows)
                .map(|_| (normal(&mut rng) * 1048576.0).round() / 1048576.0)
                .collect::<Vec<_>>()
        };
        let (a, mut b, noise) = (draw(), draw(), draw());
        let kind: Vec<_> = (0..rows).map(|i| ["ash", "oak", "yew"][i * i % 7 % 3]).collect();
        let y = (0..rows)
            .map(|i| (1.5 * a[i]).sin() + 0.5 * b[i] + f64::from(kind[i] == "oak") + 0.2 * noise[i])
            .collect();
        b.iter_mut().skip(5).step_by(11).for_each(|cell| *cell = f64::NAN);
        Self { a, b, kind, y, weights: None }
    }

    pub fn training() -> Self {
        Self::new(120, 1)
    }

    pub fn queries() -> Self {
        Self::new(30, 2)
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect::<Vec<_>>();
        let kind = rows.iter().map(|&row| self.kind[row]).collect();
        Self {
            a: pick(&self.a),
            b: pick(&self.b),
            kind,
            y: pick(&self.y),
            weights: self.weights.as_deref().map(pick),
        }
    }

    pub fn features(&self) -> Table<'_> {
        let columns =
            [("a", (&self.a).into()), ("b", (&self.b).into()), ("kind", self.kind.clone().into())];
        Table::from_columns(columns.map(|(name, column)| (name.to_owned(), column))).unwrap()
    }

    /// The rows, with the kind of target that `entry` takes.
    pub fn dataset(&self, entry: &Entry) -> Dataset<'_> {
        let class = |y: &f64| {
            (!y.is_nan()).then(|| {
                if *y < -0.3 {
                    "low"
                } else if *y < 0.8 {
                    "middle"
                } else {
                    "high"
                }
            })
        };
        let data = match entry.declaration().task {
            Task::Regression => {
                Dataset::new(self.features(), Table::new().with("y", &self.y).unwrap())
            }
            Task::Classification => Dataset::new(
                self.features(),
                Table::new().with("y", Categories::from_labels(self.y.iter().map(class))).unwrap(),
            ),
            Task::Transformation => Ok(Dataset::without_target(self.features())),
        };
        match &self.weights {
            Some(weights) => data.unwrap().with_weights(weights).unwrap(),
            None => data.unwrap(),
        }
    }

    pub fn fit_with(&self, entry: &Entry, parameters: Parameters) -> Result<Model> {
        entry.estimator(parameters)?.fit_with(&self.dataset(entry), &Context::new())
    }

    /// Fits with the default parameters.
    pub fn fit(&self, entry: &Entry) -> Model {
        self.fit_with(entry, Parameters::new()).unwrap()
    }

    pub fn predicted_by(&self, model: &Model) -> Vec<f64> {
        model.compute(Quantity::Prediction, &self.features(), &Context::new()).unwrap().to_vec()
    }
}
