//! Models ranked on the same folds.

use crate::page::Page;
use crate::summary::{error_figure, metric};
use crate::words::setting;
use kernfit::text::{counted, grouped};
use kernfit::{Comparison, Standing, Task, catalogue};

/// A longer description of a model's settings is cut here, so that the table fits a terminal.
const LONGEST_SETTINGS: usize = 34;

/// Everything in `comparison` but its notes, which [`Page::notes`] adds.
pub fn comparison(comparison: &Comparison) -> Page {
    let best = &comparison.models[0];
    let count = |name| best.metrics.get(name).unwrap_or_default() as usize;
    let title = format!("Models of {}, on {}", comparison.target, counted(comparison.rows, "row"));
    let scored = format!(
        "{} in {}",
        counted(count("cv_rows"), "held-out row"),
        counted(count("cv_folds"), "fold")
    );
    let row = |(rank, standing): (usize, &Standing)| {
        let figures = ["rmse", "mae", "r2", "accuracy"]
            .map(|name| error_figure(&standing.metrics, "cv_", name));
        let words = [format!("{} {}", grouped(rank + 1), standing.model), chosen(standing)];
        words.into_iter().chain(figures).chain([format!("{:.2}", standing.seconds)]).collect()
    };
    let baseline =
        best.metrics.get("baseline_accuracy").filter(|_| comparison.task == Task::Classification);
    let baseline = baseline.map(|right| {
        format!("Always giving the commonest class is right for {}.", metric("accuracy", right))
    });
    let skipped = comparison
        .skipped
        .iter()
        .map(|skipped| (format!("Not {}:", skipped.model), skipped.reason.clone()));
    Page::new(title)
        .figures(
            &["Model", "Chose", "RMSE", "MAE", "R²", "Accuracy", "Seconds"],
            2,
            comparison.models.iter().enumerate().map(row).collect(),
        )
        .paragraphs(
            [format!("{} The figures are of {scored}.", verdict(&comparison.models))]
                .into_iter()
                .chain(baseline),
        )
        .facts(skipped)
}

fn verdict(models: &[Standing]) -> String {
    let rivals: Vec<&str> =
        models[1..].iter().filter(|other| other.as_good_as_best).map(|other| other.model).collect();
    match (models[0].model, &rivals[..]) {
        (best, []) if models.len() == 1 => format!("Only {best} took part."),
        (best, []) => format!("{best} is clearly the best."),
        (best, _) => {
            format!("{best} comes first, but its lead over {} may be chance.", rivals.join(", "))
        }
    }
}

/// The parameters that the model found for itself, or was given.
fn chosen(standing: &Standing) -> String {
    let declared = catalogue::find(standing.model)
        .into_iter()
        .flat_map(|entry| &entry.declaration().parameters);
    let settings = declared.filter(|parameter| !parameter.common).filter_map(|parameter| {
        let value = standing.parameters.get(&parameter.name)?;
        // Words such as a solver's name, and a value for each column, say little at a glance.
        let is_telling = value.is_number() || parameter.default != "auto";
        (is_telling && *value != parameter.default)
            .then(|| format!("{}={}", parameter.name, setting(value)))
    });
    let text = settings.collect::<Vec<_>>().join(", ");
    match text.char_indices().nth(LONGEST_SETTINGS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
