//! What a model makes of its columns: how much it needs each, and the effect of one.

use crate::page::Page;
use crate::words::percent;
use kernfit::text::readable;
use kernfit::{ColumnKind, Effect, Importance, Model};

/// The length of the longest bar, in characters.
const BAR: f64 = 24.0;

/// The `top` most important columns. `has_target` says whether they were judged against true values.
pub fn importance(model: &Model, columns: &[Importance], top: usize, has_target: bool) -> Page {
    let classify = model.classes().is_some();
    let (heading, meaning) = match (has_target, classify) {
        (true, false) => {
            ("Rise in RMSE", "how much worse the predictions get, in the target's units,")
        }
        (true, true) => ("Fall in accuracy", "how much worse the predictions get"),
        (false, false) => {
            ("Typical change", "how far the predictions move, in the target's units,")
        }
        (false, true) => ("Classes changed", "the share of the predictions that change"),
    };
    let greatest = columns.first().map_or(0.0, |column| column.importance);
    let figure =
        |value: f64| if classify { percent(value) } else { readable(rounded(value, greatest)) };
    let row = |column: &Importance| {
        let bar = "█".repeat((BAR * column.importance / greatest).round().clamp(0.0, BAR) as usize);
        vec![column.column.clone(), bar, figure(column.importance), figure(column.std_error)]
    };
    let more = (columns.len() > top).then(|| format!("and {} more", columns.len() - top));
    Page::new("Importance of each column")
        .figures(&["Column", "", heading, "±"], 2, columns.iter().take(top).map(row).collect())
        .paragraphs(
            more.into_iter()
                .chain([format!("Each figure is {meaning} when that column is shuffled.")]),
        )
}

/// `value` to the place of the fourth digit of `scale`, so that noise does not show as digits.
fn rounded(value: f64, scale: f64) -> f64 {
    let unit = 10_f64.powf(scale.log10().floor() - 3.0);
    if unit > 0.0 { (value / unit).round() * unit } else { value }
}

/// The mean prediction at each point of `effect`.
pub fn effect(effect: &Effect) -> Page {
    let row = |point: usize| {
        let place = match (&effect.labels, effect.kind) {
            (Some(labels), _) => labels[point].clone(),
            (None, ColumnKind::Date) => date(effect.values[point]),
            (None, _) => readable(effect.values[point]),
        };
        let answers = effect.curves.iter().map(|curve| readable(curve[point]));
        std::iter::once(place).chain(answers).chain([percent(effect.shares[point])]).collect()
    };
    let names = std::iter::once(&effect.column).chain(&effect.outputs).map(String::as_str);
    let header: Vec<&str> = names.chain(["Rows near"]).collect();
    Page::new(format!("Effect of {}", effect.column))
        .figures(&header, 1, (0..effect.values.len()).map(row).collect())
        .paragraphs([
            "Each figure is the mean over the rows when all are given that value.".to_owned()
        ])
}

fn date(days: f64) -> String {
    let moment = jiff::Timestamp::from_second((days * 86_400.0).round() as i64);
    moment.map_or_else(|_| readable(days), |moment| moment.strftime("%F %R").to_string())
}
