//! The reasons for one prediction.

use crate::page::Page;
use kernfit::text::{counted, readable};
use kernfit::{Explanation, Influence, Model};

/// The terms and the `top` weightiest training rows behind a prediction of `model`. Rows are numbered
/// from `first_row`.
pub fn explanation(model: &Model, reasons: &Explanation, top: usize, first_row: usize) -> Page {
    let outcome = |value: f64| {
        let class = model.classes().and_then(|classes| classes.get(value as usize));
        class.cloned().unwrap_or_else(|| readable(value))
    };
    // A support row's weight multiplies no target: it is what the row adds.
    let has_support = model.attributes().iter().any(|(name, _)| *name == "support");
    // A term that is no multiple of a value has 1 in its place, which tells nothing.
    let has_values = reasons.terms.iter().any(|term| term.value != 1.0);
    let terms = reasons.terms.iter().map(|term| {
        let factors = [term.value, term.coefficient]
            .map(|figure| if has_values { readable(figure) } else { String::new() });
        std::iter::once(term.term.clone()).chain(factors).chain([readable(term.share)]).collect()
    });
    let from_rows = (!reasons.terms.is_empty() && !reasons.rows.is_empty()).then(|| {
        let part = |row: &Influence| row.weight * if has_support { 1.0 } else { row.target };
        let sum = readable(reasons.rows.iter().map(part).sum());
        vec!["the training rows below".to_owned(), String::new(), String::new(), sum]
    });
    let (shown, rest) = reasons.rows.split_at(top.min(reasons.rows.len()));
    let rows = shown.iter().map(|row| {
        let number = (row.row + first_row).to_string();
        vec![number, outcome(row.target), readable(row.similarity), readable(row.weight)]
    });

    let (heading, whole) =
        if has_support { ("Adds", "adding") } else { ("Weight", "with a weight of") };
    let margin = (has_support && model.classes().is_some()).then(|| {
        "The figures add up to the margin by which this class beats its closest rival.".to_owned()
    });
    let remainder = (!rest.is_empty()).then(|| {
        let weight = readable(rest.iter().map(|row| row.weight).sum());
        format!("and {}, {whole} {weight} in all", counted(rest.len(), "more row"))
    });
    Page::new(format!("Prediction: {}", outcome(reasons.prediction)))
        .figures(&["Term", "Value", "Coefficient", "Adds"], 1, terms.chain(from_rows).collect())
        .figures(&["Training row", "Target", "Similarity", heading], 0, rows.collect())
        .paragraphs(remainder.into_iter().chain(margin))
}
