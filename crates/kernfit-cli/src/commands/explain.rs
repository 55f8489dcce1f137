//! `kernfit explain`

use crate::queries::{Queries, options_for};
use crate::session::Session;
use clap::Args;
use kernfit::text::counted;
use kernfit::{Dataset, Error, Explanation, Model, Origin, Quantity, Result, Table};
use kernfit_io::{Input, ReadOptions};
use serde_json::{Value, json};
use std::num::NonZeroUsize;

/// The training rows that a person is shown, unless they ask for another number.
const USUAL_TOP: usize = 10;

/// The same for columns.
const USUAL_COLUMNS: usize = 30;

#[derive(Debug, Args)]
pub struct Explain {
    #[command(flatten)]
    queries: Queries,
    /// The row of DATA to explain, counting from 1; without it, each column's importance is shown
    #[arg(long, value_name = "N", conflicts_with = "at")]
    row: Option<NonZeroUsize>,
    /// Also show how the prediction changes along this column of DATA; may be repeated
    #[arg(long, value_name = "COL", conflicts_with_all = ["at", "row"])]
    effect: Vec<String>,
    /// Show only this many training rows or columns [default: 10 rows, 30 columns, or all in JSON]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Explain {
    pub fn run(&self, session: &Session) -> Result<()> {
        let model = Model::load(&self.queries.model)?;
        let Some(path) = self.queries.data.as_ref().filter(|_| self.row.is_none()) else {
            return self.explain_row(&model, &self.find_row(&model, session)?, session);
        };
        // All the columns are read, since the table need not have the target.
        let mut options = ReadOptions { only: None, ..options_for(&model, &self.reading) };
        options
            .kinds
            .extend(model.targets().iter().map(|target| (target.name.to_owned(), target.kind)));
        let reading =
            kernfit_io::read_table(&Input::from_argument(path), &options, &session.context)?;
        session.console.notes(&reading.notes);
        match reading.table.rows() {
            1 if self.effect.is_empty() => self.explain_row(&model, &reading.table, session),
            _ => self.explain_table(&model, &reading.table, session),
        }
    }

    fn explain_table(&self, model: &Model, table: &Table<'_>, session: &Session) -> Result<()> {
        let names: Vec<String> =
            model.targets().iter().map(|target| target.name.to_owned()).collect();
        let targets = table.positions(&names).unwrap_or_default();
        let others: Vec<usize> = (0..table.cols()).filter(|j| !targets.contains(j)).collect();
        let data = match targets[..] {
            [] => Dataset::without_target(table),
            _ => Dataset::new(table.select(&others), table.select(&targets).with_names(names)?)?,
        };
        let effect = |column: &String| model.effect(data.features(), column, &session.context);
        let effects = self.effect.iter().map(effect).collect::<Result<Vec<_>>>()?;
        let (mut importance, has_target) =
            (model.importance(&data, &session.context)?, !targets.is_empty());
        if self.json {
            importance.truncate(self.top.unwrap_or(usize::MAX));
            return session.console.json(
                &json!({"importance": importance, "has_target": has_target, "effects": effects}),
            );
        }
        let top = self.top.unwrap_or(USUAL_COLUMNS);
        session.console.page(&kernfit_report::importance(model, &importance, top, has_target))?;
        effects.iter().try_for_each(|effect| {
            session.console.bytes(b"\n")?;
            session.console.page(&kernfit_report::effect(effect))
        })
    }

    fn explain_row(&self, model: &Model, row: &Table<'_>, session: &Session) -> Result<()> {
        let reasons = model.explain_with(row, &session.context)?;
        if self.json {
            session.console.json(&to_json(model, reasons, self.top.unwrap_or(usize::MAX)))?;
        } else {
            session.console.page(&kernfit_report::explanation(
                model,
                &reasons,
                self.top.unwrap_or(USUAL_TOP),
                1,
            ))?;
        }
        session.console.notes(&model.compute(Quantity::Prediction, row, &session.context)?.notes);
        Ok(())
    }

    fn find_row(&self, model: &Model, session: &Session) -> Result<Table<'static>> {
        let wanted = self.row.map_or(1, NonZeroUsize::get);
        let (mut found, mut rows) = (None, 0);
        self.queries.open(model, &self.reading, Vec::new(), session)?.scan(&mut |batch| {
            if (rows + 1..=rows + batch.table.rows()).contains(&wanted) {
                let origin = Origin { first_row: wanted, ..batch.table.origin().clone() };
                found = Some(batch.table.select_rows(&[wanted - rows - 1]).with_origin(origin));
            }
            rows += batch.table.rows();
            session.console.notes(&batch.notes);
            Ok(())
        })?;
        let count = counted(rows, "row");
        if self.row.is_none() && rows > 1 {
            return Err(Error::parameter(format!("an explanation is of one row, but got {count}"))
                .with_help("give `at` once"));
        }
        found.ok_or_else(|| Error::data(format!("there is no row {wanted}: the table has {count}")))
    }
}

fn to_json(model: &Model, mut reasons: Explanation, top: usize) -> Value {
    reasons.rows.truncate(top);
    reasons.rows.iter_mut().for_each(|row| row.row += 1);
    let mut report = json!(reasons);
    if let Some(classes) = model.classes() {
        let label = |class: f64| json!(classes.get(class as usize));
        report["prediction"] = label(reasons.prediction);
        for (i, row) in reasons.rows.iter().enumerate() {
            report["rows"][i]["target"] = label(row.target);
        }
    }
    report
}
