//! A fit as the page shows it: its controls, its error, and the reasons for one prediction.

use super::recipe::Recipe;
use super::sheets::Sheet;
use kernfit::text::{grouped, readable};
use kernfit::{
    Column, ColumnKind, Context, Dataset, Error, Influence, Model, Parameter, Result, Shape, Table,
    Task, catalogue,
};
use serde_json::{Value, json};

/// The rows that are listed, and those that light up.
const LISTED_ROWS: usize = 8;
const LIT_ROWS: usize = 400;

/// Every model, with what the page needs to make its controls.
pub fn models() -> Value {
    let control = |parameter: &Parameter| {
        let has = |shape: Shape| parameter.shapes.contains(&shape);
        let words = parameter.shapes.iter().filter_map(|shape| match shape {
            Shape::Word(word) => Some(word),
            _ => None,
        });
        let limit = |limit: Option<kernfit::Limit>| {
            limit.map(|end| json!({ "value": end.value, "inclusive": end.inclusive }))
        };
        json!({
            "name": parameter.name,
            "help": parameter.help,
            "default": parameter.default,
            "words": words.collect::<Vec<_>>(),
            "switch": has(Shape::Boolean),
            "whole": has(Shape::Integer),
            "number": has(Shape::Integer) || has(Shape::Number),
            "minimum": limit(parameter.minimum),
            "maximum": limit(parameter.maximum),
        })
    };
    let describe = |entry: &catalogue::Entry| {
        let model = entry.declaration();
        let own = model.parameters.iter().filter(|parameter| !parameter.common);
        json!({
            "name": model.name,
            "summary": model.summary,
            "task": model.task,
            "parameters": own.map(control).collect::<Vec<_>>(),
        })
    };
    catalogue::models().iter().map(describe).collect()
}

/// The recipe's columns. With `coloured`, a transformer gets the target too, for its plot.
pub fn dataset<'a>(recipe: &Recipe, sheet: &'a Sheet, coloured: bool) -> Result<Dataset<'a>> {
    if recipe.features.is_empty() {
        return Err(Error::data("choose a column to predict from"));
    }
    let table = sheet.table();
    let features = table.select(&table.positions(&recipe.features)?);
    if catalogue::find(&recipe.model)?.declaration().task == Task::Transformation && !coloured {
        return Ok(Dataset::without_target(features));
    }
    Dataset::new(features, table.select(&[table.position(&recipe.target)?]))
}

/// What the fit chose and how wrong it is.
pub fn outcome(model: &Model) -> Value {
    let metrics = model.metrics();
    let figure = |prefix: &str, suffix: &str| match model.classes() {
        Some(_) => metrics
            .get(&format!("{prefix}accuracy{suffix}"))
            .map(|share| format!("{:.1}%", 100.0 * share)),
        None => metrics.get(&format!("{prefix}rmse{suffix}")).map(readable),
    };
    json!({
        "model": model.name(),
        "parameters": model.parameters(),
        "measure": if model.classes().is_some() { "Accuracy" } else { "RMSE" },
        "new": figure("cv_", ""),
        "spread": figure("cv_", "_se"),
        "training": figure("", ""),
        "baseline": figure("baseline_", ""),
        "notes": model.notes().iter().map(|note| &note.message).collect::<Vec<_>>(),
    })
}

/// The prediction `at` one value for each of the model's numeric columns, and the parts that add up to it.
pub fn reasons(model: &Model, sheet: &Sheet, at: &[f64], context: &Context) -> Result<Value> {
    let features = model.features();
    let cell = |(column, &value): (&kernfit::ColumnInfo<'_>, &f64)| {
        let cells = if column.kind == ColumnKind::Date { Column::Dates } else { Column::Numbers };
        (column.name.to_owned(), cells(vec![value].into()))
    };
    let query = Table::from_columns(features.iter().zip(at).map(cell))?;
    let outcome = |value: f64| {
        model
            .classes()
            .and_then(|classes| classes.get(value as usize))
            .cloned()
            .unwrap_or_else(|| readable(value))
    };
    let names: Vec<&str> = features.iter().map(|column| column.name).collect();
    let found = match model.explain_with(&query, context) {
        Err(error) if error.kind() == kernfit::ErrorKind::Unsupported => {
            let value = model.compute(kernfit::Quantity::Prediction, &query, context)?[0];
            return Ok(
                json!({ "value": value, "prediction": outcome(value), "header": [], "parts": [], "lit": [] }),
            );
        }
        found => found?,
    };

    // A median or a vote is not a sum of shares.
    let share = |row: &Influence| row.weight * row.target;
    let total: f64 =
        found.rows.iter().map(share).chain(found.terms.iter().map(|term| term.share)).sum();
    let size: f64 =
        found.rows.iter().map(|row| share(row).abs()).sum::<f64>() + found.prediction.abs();
    let adds_up = model.classes().is_none() && (total - found.prediction).abs() <= 1e-6 * size;
    let shown = |share: f64| if adds_up { readable(share) } else { String::new() };

    let (listed, rest) = found.rows.split_at(LISTED_ROWS.min(found.rows.len()));
    let row = |row: &Influence| {
        let label = format!("row {}", grouped(row.row + 1));
        vec![
            label,
            outcome(row.target),
            fraction(row.similarity),
            fraction(row.weight),
            shown(share(row)),
        ]
    };
    let mut parts: Vec<Vec<String>> = listed.iter().map(row).collect();
    if !rest.is_empty() {
        let weight: f64 = rest.iter().map(|row| row.weight).sum();
        let label = format!("{} more", grouped(rest.len()));
        parts.push(vec![
            label,
            String::new(),
            String::new(),
            fraction(weight),
            shown(rest.iter().map(share).sum()),
        ]);
    }
    for term in &found.terms {
        let figures = [term.value, term.coefficient, term.share].map(readable);
        let gap = (!listed.is_empty()).then(String::new);
        parts.push(std::iter::once(term.term.clone()).chain(gap).chain(figures).collect());
    }
    let header: &[&str] = match (listed.is_empty(), adds_up) {
        (true, _) => &["Term", "Value", "Coefficient", "Share"],
        (false, true) => &["Training row", "Target", "Similarity", "Weight", "Share"],
        (false, false) => &["Training row", "Target", "Similarity", "Weight"],
    };

    let columns: Vec<Column<'_>> =
        sheet.table().positions(names)?.into_iter().map(|j| sheet.table().column(j)).collect();
    // Of very many, an even sample shows how far the weights reach; the heaviest alone would not.
    let faintest = found.rows.first().map_or(0.0, |row| 1e-3 * row.weight.abs());
    let visible = &found.rows[..found.rows.partition_point(|row| row.weight.abs() >= faintest)];
    let lit = visible.iter().step_by(visible.len().div_ceil(LIT_ROWS).max(1)).map(|row| {
        let place = columns.iter().map(|column| match column {
            Column::Numbers(values) | Column::Dates(values) => values[row.row],
            Column::Categories(_) => f64::NAN,
        });
        json!({ "at": place.chain([row.target]).take(2).collect::<Vec<_>>(), "weight": row.weight })
    });
    Ok(json!({
        "value": found.prediction,
        "prediction": outcome(found.prediction),
        "header": header,
        "parts": parts,
        "lit": lit.collect::<Vec<_>>(),
    }))
}

/// Four decimals, unless they would all be zero.
fn fraction(value: f64) -> String {
    if value != 0.0 && value.abs() < 5e-5 { format!("{value:.1e}") } else { format!("{value:.4}") }
}
