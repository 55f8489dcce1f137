//! `kernfit predict`

use crate::queries::{Answers, Output, Queries};
use crate::session::Session;
use clap::Args;
use kernfit::{Categories, Column, Context, Error, Model, Note, Quantity, Result, Table, Task};
use kernfit_io::ReadOptions;
use std::num::NonZeroUsize;

#[derive(Debug, Args)]
pub struct Predict {
    #[command(flatten)]
    queries: Queries,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    extras: Extras,
    #[command(flatten)]
    reading: ReadOptions,
}

#[derive(Debug, Args)]
#[command(about = None, long_about = None, next_help_heading = "More columns, from models that give them")]
struct Extras {
    /// The ends of an interval that holds a new observation with this probability, such as 0.9
    #[arg(long, value_name = "LEVEL")]
    interval: Option<f64>,
    /// The same by the model's own formula, as R gives it, where --interval is calibrated
    #[arg(long, value_name = "LEVEL")]
    formula_interval: Option<f64>,
    /// The ends of a confidence interval for the mean, at this level
    #[arg(long, value_name = "LEVEL")]
    mean_interval: Option<f64>,
    /// The standard deviation of the predicted mean, without the noise
    #[arg(long)]
    std: bool,
    /// The probability of each class
    #[arg(long)]
    probabilities: bool,
    /// A classifier's signed scores
    #[arg(long)]
    decision: bool,
    /// The prediction's slope along each column
    #[arg(long)]
    slopes: bool,
    /// The distances to the K nearest training rows, and their row numbers
    #[arg(long, value_name = "K")]
    neighbors: Option<NonZeroUsize>,
}

impl Extras {
    fn quantities(&self) -> Vec<Quantity> {
        let asked = [
            Some(Quantity::Prediction),
            self.interval.map(Quantity::Interval),
            self.formula_interval.map(Quantity::FormulaInterval),
            self.mean_interval.map(Quantity::MeanInterval),
            self.std.then_some(Quantity::Deviation),
            self.probabilities.then_some(Quantity::Probability),
            self.decision.then_some(Quantity::Decision),
            self.slopes.then_some(Quantity::Slope),
            self.neighbors.map(|count| Quantity::Neighbors(count.get())),
        ];
        asked.into_iter().flatten().collect()
    }
}

impl Predict {
    pub fn run(&self, session: &Session) -> Result<()> {
        let model = Model::load(&self.queries.model)?;
        if model.declaration().task == Task::Transformation {
            return Err(Error::parameter(format!("the {} model predicts nothing", model.name()))
                .with_help("use `kernfit transform`"));
        }
        let quantities = self.extras.quantities();
        session.context.stage("predicting");
        self.queries.answer(&model, &self.reading, &self.output, session, &|rows| {
            columns(&model, &quantities, rows, &session.context)
        })
    }
}

/// Each of `quantities` for `rows`, as named columns, and what there is to say about them.
pub fn columns(
    model: &Model,
    quantities: &[Quantity],
    rows: &Table<'_>,
    context: &Context,
) -> Result<Answers> {
    let (mut columns, mut notes) = (Vec::new(), Vec::new());
    for &quantity in quantities {
        let answers = model.compute(quantity, rows, context)?;
        for (j, name) in names(model, quantity, answers.values.cols()).into_iter().enumerate() {
            let values = (0..rows.rows()).map(|i| answers.values[(i, j)]);
            let column = match (quantity, model.classes()) {
                (Quantity::Prediction, Some(classes)) => {
                    let code = |class: f64| {
                        if class.is_nan() { Categories::MISSING } else { class as u32 }
                    };
                    Categories::new(values.map(code).collect(), classes.to_vec())?.into()
                }
                (Quantity::Neighbors(count), _) if j >= count => {
                    Column::from(values.map(|row| row + 1.0).collect::<Vec<_>>())
                }
                _ => values.collect::<Vec<_>>().into(),
            };
            columns.push((name, column));
        }
        // Every quantity remarks on the same rows.
        let fresh: Vec<Note> =
            answers.notes.into_iter().filter(|note| !notes.contains(note)).collect();
        notes.extend(fresh);
    }
    Ok((columns, notes))
}

/// A name for each of the `width` columns of `quantity`.
fn names(model: &Model, quantity: Quantity, width: usize) -> Vec<String> {
    let words = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect();
    let indexed =
        |stem: &str, items: &[String]| items.iter().map(|item| format!("{stem}[{item}]")).collect();
    let numbered =
        |stem: &str, count: usize| (1..=count).map(|i| format!("{stem}{i}")).collect::<Vec<_>>();
    let classes = model.classes().unwrap_or_default();
    let parts: Vec<String> = match quantity {
        Quantity::Prediction if classes.is_empty() => model.output_names(),
        Quantity::Prediction => words(&["prediction"]),
        Quantity::Interval(_) => words(&["lower", "upper"]),
        Quantity::FormulaInterval(_) => words(&["formula_lower", "formula_upper"]),
        Quantity::MeanInterval(_) => words(&["mean_lower", "mean_upper"]),
        Quantity::Deviation => words(&["std"]),
        Quantity::Probability => indexed("probability", classes),
        Quantity::Decision if width == 1 => words(&["decision"]),
        Quantity::Decision => indexed("decision", classes),
        Quantity::Slope => indexed("slope", &model.terms()),
        Quantity::Neighbors(count) => {
            [numbered("distance", count), numbered("row", count)].concat()
        }
        _ => Vec::new(),
    };
    if parts.len() == width {
        return parts;
    }
    let outputs = model.output_names();
    if outputs.len() * parts.len() != width {
        return numbered("value", width);
    }
    outputs
        .iter()
        .flat_map(|output| parts.iter().map(move |part| format!("{output}_{part}")))
        .collect()
}
