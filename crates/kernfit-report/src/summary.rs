//! A fitted model: what it used, what it chose, and how wrong it is.

use crate::page::Page;
use crate::words::{abridged, figure, percent, setting};
use kernfit::text::{counted, grouped, readable};
use kernfit::{
    Coefficient, ColumnInfo, ColumnKind, Metrics, Model, NoteKind, RowCounts, Score, Task,
};

/// Longer tables of coefficients are cut here.
const MOST_TERMS: usize = 100;

/// The metrics that the table of errors shows, each with its `cv_` and `baseline_` forms.
const ERRORS: [&str; 4] = ["rmse", "mae", "r2", "accuracy"];

/// Everything about `model` but its notes, which [`Page::notes`] adds.
pub fn summary(model: &Model) -> Page {
    let metrics = model.metrics();
    let page = Page::new(title(model))
        .facts(facts(model))
        .figures(&["Predicting", "RMSE", "MAE", "R²", "Accuracy"], 1, errors(model, &metrics))
        .paragraphs(verdict(&metrics));
    coefficients(page, model).facts(other_metrics(&metrics))
}

/// How well `model` predicted some rows.
pub fn score(model: &Model, score: &Score) -> Page {
    let metrics = score.metrics.iter().map(|(name, value)| (label(name), metric(name, value)));
    Page::new(title(model))
        .facts([("Rows".to_owned(), rows(score.rows))].into_iter().chain(metrics))
}

pub fn title(model: &Model) -> String {
    let targets = abridged(model.targets().iter().map(|target| target.name.to_owned()));
    let of = if targets.is_empty() { "" } else { " of " };
    format!("{} model{of}{targets}", model.name())
}

fn rows(counts: RowCounts) -> String {
    if counts.used == counts.total() {
        grouped(counts.used)
    } else {
        format!("{} of {}", grouped(counts.used), grouped(counts.total()))
    }
}

fn facts(model: &Model) -> Vec<(String, String)> {
    let features = model.features();
    let count = match model.input_width() {
        all if all > features.len() => format!("{} of {}", grouped(features.len()), grouped(all)),
        all => grouped(all),
    };
    let mut facts = vec![
        ("Rows".to_owned(), rows(model.rows())),
        ("Columns".to_owned(), format!("{count}: {}", abridged(features.iter().map(column)))),
    ];
    let classes = model.classes().map(|classes| abridged(classes.iter().cloned()));
    facts.extend(classes.map(|classes| ("Classes".to_owned(), classes)));
    facts.extend(choice(model).map(|choice| ("Chosen".to_owned(), choice.to_owned())));
    facts.extend(settings(model));
    let calibrated = "calibrated on the errors on new rows".to_owned();
    facts.extend(model.is_calibrated().then(|| ("Intervals".to_owned(), calibrated)));
    facts
}

/// What `auto` settled on, which it tells in a note.
fn choice(model: &Model) -> Option<&str> {
    let mut notes = model.notes().iter().filter(|note| note.kind == NoteKind::Tuning);
    notes.find_map(|note| Some(note.message.split_once("auto chose ")?.1))
}

/// Whether `name` belongs to the polynomial kernel, and `model` has another.
fn is_idle(model: &Model, name: &str) -> bool {
    let parameters = model.parameters();
    matches!(name, "degree" | "coef0")
        && parameters.contains_key("coef0")
        && parameters.get("kernel").is_some_and(|kernel| kernel != "polynomial")
}

fn column(column: &ColumnInfo<'_>) -> String {
    match (column.levels, column.kind) {
        (Some(levels), _) => format!("{} ({})", column.name, counted(levels.len(), "level")),
        (None, ColumnKind::Date) => format!("{} (date)", column.name),
        (None, _) => column.name.to_owned(),
    }
}

/// A line for each parameter that was tuned or given, and one for the model's own that were not.
fn settings(model: &Model) -> Vec<(String, String)> {
    let (mut lines, mut defaults) = (Vec::new(), Vec::new());
    for parameter in &model.declaration().parameters {
        let name = &parameter.name;
        let Some(value) =
            model.parameters().get(name).filter(|value| !value.is_null() && !is_idle(model, name))
        else {
            continue;
        };
        if let Some(curve) = model.tuning_curve().filter(|curve| curve.parameter == *name) {
            lines.push((
                name.clone(),
                format!("{} (chosen by {})", setting(value), curve.criterion),
            ));
        } else if *value != parameter.default {
            lines.push((name.clone(), setting(value)));
        } else if !parameter.common {
            defaults.push(format!("{name}={}", setting(value)));
        }
    }
    lines.extend((!defaults.is_empty()).then(|| ("Defaults".to_owned(), defaults.join(", "))));
    lines
}

fn errors(model: &Model, metrics: &Metrics) -> Vec<Vec<String>> {
    let folds = match metrics.get("cv_folds").unwrap_or_default() as usize {
        1 => "held out once".to_owned(),
        folds => counted(folds, "fold"),
    };
    let baseline = match model.declaration().task {
        Task::Classification => "new rows by the commonest class",
        _ => "new rows by the mean",
    };
    let cases = [
        (format!("new rows ({folds})"), "cv_"),
        (baseline.to_owned(), "baseline_"),
        ("the training rows".to_owned(), ""),
    ];
    let row = |(case, prefix): (String, &str)| {
        let cells = ERRORS.map(|name| error_figure(metrics, prefix, name));
        let measured = cells.iter().any(|cell| !cell.is_empty());
        measured.then(|| std::iter::once(case).chain(cells).collect())
    };
    cases.into_iter().filter_map(row).collect()
}

/// The metric `name` after `prefix`, with its standard error if it has one; or nothing.
pub(crate) fn error_figure(metrics: &Metrics, prefix: &str, name: &str) -> String {
    let shown = |suffix| metrics.get(&format!("{prefix}{name}{suffix}"));
    match (shown(""), shown("_se")) {
        (Some(value), Some(spread)) => {
            format!("{} ± {}", metric(name, value), metric(name, two_digits(spread)))
        }
        (value, _) => value.map(|value| metric(name, value)).unwrap_or_default(),
    }
}

fn two_digits(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}

/// Whether the model has learned anything, in a sentence.
fn verdict(metrics: &Metrics) -> Option<String> {
    let (error, baseline, spread, rival) = match metrics.get("cv_rmse") {
        Some(error) => {
            (error, metrics.get("baseline_rmse")?, metrics.get("cv_rmse_se"), "the mean")
        }
        None => (
            1.0 - metrics.get("cv_accuracy")?,
            1.0 - metrics.get("baseline_accuracy")?,
            metrics.get("cv_accuracy_se"),
            "the commonest class",
        ),
    };
    Some(if baseline - error > spread.unwrap_or_default().max(0.001 * baseline) {
        // Rounded down, so that only a perfect model gains 100%.
        let gain = percent((1000.0 * (1.0 - error / baseline)).floor() / 1000.0);
        format!("On new rows, its error is {gain} lower than that of predicting {rival}.")
    } else {
        format!("On new rows, it does not clearly beat predicting {rival}.")
    })
}

fn coefficients(mut page: Page, model: &Model) -> Page {
    let outputs = model.output_names();
    for (output, name) in outputs.iter().enumerate() {
        let Some(terms) = model.coefficients_of(output, 0.95) else { break };
        let heading = if outputs.len() == 1 { "Term".to_owned() } else { format!("Term ({name})") };
        let header = [&*heading, "Estimate", "Std. error", "t", "p", "95% from", "to"];
        let more = terms.len().checked_sub(MOST_TERMS).filter(|&more| more > 0);
        page = page
            .figures(&header, 1, terms.into_iter().take(MOST_TERMS).map(coefficient).collect())
            .paragraphs(more.map(|more| format!("and {}", counted(more, "more term"))));
    }
    page
}

fn coefficient(term: Coefficient) -> Vec<String> {
    let t = term.t.filter(|t| !t.is_nan());
    vec![
        term.term,
        readable(term.estimate),
        figure(term.std_error),
        t.map(|t| if t.abs() < 1e4 { format!("{t:.2}") } else { readable(t) }).unwrap_or_default(),
        term.p_value.map(p_value).unwrap_or_default(),
        figure(term.lower),
        figure(term.upper),
    ]
}

fn p_value(p: f64) -> String {
    match p {
        1e-4.. => format!("{p:.4}"),
        ..1e-4 => "<0.0001".to_owned(),
        _ => String::new(),
    }
}

/// The figures that only some models give.
fn other_metrics(metrics: &Metrics) -> Vec<(String, String)> {
    let in_table = |name: &str| {
        ERRORS.contains(&name) || name.starts_with("cv_") || name.starts_with("baseline_")
    };
    let others = metrics.iter().filter(|(name, _)| !in_table(name));
    others.map(|(name, value)| (label(name), metric(name, value))).collect()
}

pub(crate) fn metric(name: &str, value: f64) -> String {
    match name {
        "accuracy" => percent(value),
        _ if name.ends_with("r2") && value > -100.0 => {
            format!("{value:.4}").replace("-0.0000", "0.0000")
        }
        _ if name.ends_with("p_value") => p_value(value),
        _ => readable(value),
    }
}

/// "Residual SD" for `residual_sd`.
fn label(name: &str) -> String {
    let word = |word: &str| match word {
        "r2" => "R²".to_owned(),
        "rmse" | "mae" | "sd" | "aic" | "bic" | "f" | "df" | "loo" => word.to_uppercase(),
        _ => word.to_owned(),
    };
    let mut label = name.split('_').map(word).collect::<Vec<_>>().join(" ");
    label.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    label
}
