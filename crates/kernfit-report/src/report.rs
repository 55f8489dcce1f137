//! One self-contained HTML file about a model and a table.

use crate::drawing::paint::Theme;
use crate::page::Page;
use crate::plot::{Kind, Plot};
use crate::summary::{metric, summary};
use crate::words::printable;
use askama::Template;
use kernfit::text::counted;
use kernfit::{
    Context, Dataset, ErrorKind, Metrics, Model, Note, Parameters, Result, Task, Validation,
    catalogue,
};

#[derive(Template)]
#[template(path = "report.html")]
struct Report {
    title: String,
    about: &'static str,
    summary: Page,
    scores: Option<Page>,
    /// Each plot's SVG, and how to read it.
    plots: Vec<(String, &'static str)>,
    notes: Vec<String>,
    version: &'static str,
}

/// A page with what was fitted, its error against the baselines on `data`, every plot that it has, and
/// the notes: the model's, those given, and what there is to say about `data`. It has no script and
/// loads nothing.
pub fn report(
    model: &Model,
    data: &Dataset<'_>,
    notes: &[Note],
    context: &Context,
) -> Result<String> {
    let mut remarks: Vec<String> = model.notes().iter().chain(notes).map(Note::to_string).collect();
    let has_target = model.declaration().task != Task::Transformation;
    let scores = has_target.then(|| scores(model, data, &mut remarks, context)).transpose()?;
    if has_target {
        remarks
            .extend(kernfit::examine(data, context)?.iter().map(|finding| finding.note().message));
    }

    let (plot, mut plots) = (Plot::new(model, data, context), Vec::new());
    for kind in plot.kinds() {
        if kind == Kind::Fit
            || model.features().len() > 1
            || !matches!(kind, Kind::Effects | Kind::Importance)
        {
            context.stage(&format!("drawing the {} plot", kind.name()));
            match plot.draw(kind) {
                Ok(picture) => plots.push((picture.to_svg(Theme::Auto), caption(kind))),
                Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
                Err(error) => {
                    remarks.push(format!("there is no {} plot: {}", kind.name(), error.message()))
                }
            }
        }
    }

    let mut seen = std::collections::HashSet::new();
    remarks.retain(|remark| seen.insert(remark.clone()));
    let report = Report {
        title: printable(&crate::summary::title(model)),
        about: &model.declaration().summary,
        summary: summary(model),
        scores,
        plots,
        notes: remarks.iter().map(|remark| printable(remark)).collect(),
        version: env!("CARGO_PKG_VERSION"),
    };
    Ok(report.to_string())
}

/// The model's error on `data`, beside that of the baselines when they are fitted on folds of it.
fn scores(
    model: &Model,
    data: &Dataset<'_>,
    remarks: &mut Vec<String>,
    context: &Context,
) -> Result<Page> {
    let row = |label: String, metrics: &Metrics, prefix: &str| -> Vec<String> {
        let cell =
            |name: &str| metrics.get(&format!("{prefix}{name}")).map(|value| metric(name, value));
        let cells = ["rmse", "mae", "r2", "accuracy"].map(|name| cell(name).unwrap_or_default());
        std::iter::once(label).chain(cells).collect()
    };
    context.stage("scoring");
    let score = model.score(data, context)?;
    remarks.extend(score.notes.iter().map(Note::to_string));
    let mut rows = vec![row(format!("this {} model, as saved", model.name()), &score.metrics, "")];
    let baselines = [
        ("linear", "a linear model, on shuffled folds"),
        ("constant", "the mean, on shuffled folds"),
    ];
    for (name, label) in baselines.into_iter().filter(|_| model.classes().is_none()) {
        let estimator = catalogue::find(name)?.estimator(Parameters::new())?;
        let validation = Validation { calibrate: false, ..Validation::default() };
        let fitted = estimator.fit_with(data, context);
        match fitted
            .and_then(|fitted| kernfit::assess(fitted, &*estimator, data, &validation, context))
        {
            Ok(assessed) => rows.push(row(label.to_owned(), &assessed.metrics(), "cv_")),
            Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
            Err(error) => remarks.push(format!("there is no {name} baseline: {}", error.message())),
        }
    }
    let source = data.features().origin().describe();
    let name = std::path::Path::new(source)
        .file_name()
        .map_or(source.into(), |name| name.to_string_lossy());
    let weighing = match data.weights() {
        Some(_) => "Rows count by their weights here",
        None => "Every row counts alike here, since no weights were given",
    };
    let cautions = [
        "If the model was fitted on these rows, its figures here and the plots below flatter it. \
         Judge it by its error on new rows."
            .to_owned(),
        format!(
            "{weighing}, and the baselines ignore any groups or time order. If the fit had those, \
             compare it only with the baseline in its summary."
        ),
    ];
    Ok(Page::new(format!("{name}, {}", counted(score.rows.used, "row")))
        .figures(&["Predicted by", "RMSE", "MAE", "R²", "Accuracy"], 1, rows)
        .paragraphs(cautions))
}

fn caption(kind: Kind) -> &'static str {
    match kind {
        Kind::Fit | Kind::Regions | Kind::Scores => {
            "What the model has learned. Trust it least where the rows are few."
        }
        Kind::Effects => {
            "One column is changed while the others stay as they are. This shows the model, not causes."
        }
        Kind::Predicted => "The nearer the rows lie to the diagonal, the better the predictions.",
        Kind::Residuals => {
            "A curve means a pattern that was missed. A funnel means that some predictions are less sure."
        }
        Kind::Qq => {
            "Ends that leave the line mean more large errors, or fewer, than a normal distribution has."
        }
        Kind::Importance => "Columns that carry the same information can each look small here.",
        Kind::Tuning => "Lower is better. Where the curve is flat, the choice matters little.",
        Kind::Loss => "A curve that is still falling at its end needs more iterations.",
    }
}
