//! `kernfit inspect`

use crate::session::Session;
use crate::spelling::respell;
use clap::{Args, ValueHint};
use kernfit::text::{counted, grouped, match_key, readable};
use kernfit::{Categories, Column, Result, Table};
use kernfit_io::{Input, ReadOptions};
use kernfit_report::Page;
use serde::Serialize;
use std::collections::HashSet;
use std::path::PathBuf;

#[derive(Debug, Args)]
pub struct Inspect {
    /// The table, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    data: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

/// One column. Dates are in days since 1970-01-01.
#[derive(Default, Serialize)]
struct Profile {
    name: String,
    #[serde(rename = "type")]
    kind: &'static str,
    missing: usize,
    mean: Option<f64>,
    min: Option<f64>,
    max: Option<f64>,
    levels: Option<usize>,
}

impl Inspect {
    pub fn run(&self, session: &Session) -> Result<()> {
        let (input, options) = (
            Input::from_argument(&self.data),
            ReadOptions { first_row: 1, ..self.reading.clone() },
        );
        session.context.stage("reading the table");
        let reading = kernfit_io::read_table(&input, &options, &session.context)?;
        let table = &reading.table;
        let columns = session.context.map(table.cols(), |j| Ok(profile(table, j)))?;
        let text = columns.iter().filter(|column| column.kind == "text").map(|column| {
            format!(
                "{:?} seldom repeats, so a fit leaves it out unless it is named in --categorical",
                column.name
            )
        });
        let notes: Vec<String> =
            reading.notes.iter().map(|note| respell(&note.message)).chain(text).collect();
        if self.json {
            return session.console.json(
                &serde_json::json!({"rows": table.rows(), "columns": columns, "notes": notes}),
            );
        }
        let (rows, cols) = (counted(table.rows(), "row"), counted(table.cols(), "column"));
        let header = ["Column", "Type", "Missing", "Levels", "Mean", "Min", "Max"];
        let lines = columns.iter().map(Profile::cells).collect::<Result<_>>()?;
        session.console.page(
            &Page::new(format!("{}: {rows}, {cols}", input.name()))
                .figures(&header, 2, lines)
                .notes(notes),
        )
    }
}

fn profile(table: &Table<'_>, j: usize) -> Profile {
    let profile = match table.column(j) {
        Column::Numbers(values) => of_values("number", &values),
        Column::Dates(days) => of_values("date", &days),
        Column::Categories(labels) => of_labels(&labels),
    };
    Profile { name: table.name(j).into_owned(), ..profile }
}

fn of_values(kind: &'static str, values: &[f64]) -> Profile {
    let present = || values.iter().copied().filter(|value| !value.is_nan());
    let (count, min) = (present().count(), present().reduce(f64::min));
    // A second pass takes up the rounding of the first.
    let rough = present().sum::<f64>() / count as f64;
    let mean = rough + present().map(|value| value - rough).sum::<f64>() / count as f64;
    let (missing, max) = (values.len() - count, present().reduce(f64::max));
    Profile { kind, missing, mean: min.map(|_| mean), min, max, ..Profile::default() }
}

fn of_labels(labels: &Categories) -> Profile {
    let keys: Vec<String> = labels.levels().iter().map(|level| match_key(level)).collect();
    let mut rows = vec![0; keys.len()];
    for &code in labels.codes().iter().filter(|&&code| code != Categories::MISSING) {
        rows[code as usize] += 1;
    }
    let used = || keys.iter().zip(&rows).filter(|(key, rows)| **rows > 0 && !key.is_empty());
    let present: usize = used().map(|(_, rows)| rows).sum();
    let levels = used().map(|(key, _)| key).collect::<HashSet<_>>().len();
    let kind = if kernfit::is_free_text(levels, present) { "text" } else { "category" };
    Profile {
        kind,
        missing: labels.codes().len() - present,
        levels: Some(levels),
        ..Profile::default()
    }
}

impl Profile {
    fn cells(&self) -> Result<Vec<String>> {
        let mut cells = vec![
            self.name.clone(),
            self.kind.to_owned(),
            grouped(self.missing),
            self.levels.map(grouped).unwrap_or_default(),
        ];
        for value in [self.mean, self.min, self.max] {
            cells.push(match value {
                Some(days) if self.kind == "date" => date(days)?,
                _ => value.map(readable).unwrap_or_default(),
            });
        }
        Ok(cells)
    }
}

/// The day as the table writer spells it.
fn date(days: f64) -> Result<String> {
    let mut line = Vec::new();
    kernfit_io::write_csv(&mut line, &Column::Dates(vec![days.floor()].into()).into(), false)?;
    Ok(String::from_utf8_lossy(&line).trim_end().to_owned())
}
