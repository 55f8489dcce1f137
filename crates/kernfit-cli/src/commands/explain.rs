//! `kernfit explain`

use crate::queries::Queries;
use crate::session::Session;
use clap::Args;
use kernfit::text::counted;
use kernfit::{Error, Explanation, Model, Origin, Quantity, Result, Table};
use kernfit_io::ReadOptions;
use serde_json::{Value, json};
use std::num::NonZeroUsize;

/// The training rows that a person is shown, unless they ask for another number.
const USUAL_TOP: usize = 10;

#[derive(Debug, Args)]
pub struct Explain {
    #[command(flatten)]
    queries: Queries,
    /// The row of DATA to explain, counting from 1
    #[arg(long, value_name = "N", conflicts_with = "at")]
    row: Option<NonZeroUsize>,
    /// Show only this many training rows [default: 10, or all in JSON]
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
        let row = self.find_row(&model, session)?;
        let reasons = model.explain_with(&row, &session.context)?;
        if self.json {
            session.console.json(&to_json(&model, reasons, self.top.unwrap_or(usize::MAX)))?;
        } else {
            session.console.page(&kernfit_report::explanation(
                &model,
                &reasons,
                self.top.unwrap_or(USUAL_TOP),
                1,
            ))?;
        }
        session.console.notes(&model.compute(Quantity::Prediction, &row, &session.context)?.notes);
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
                .with_help("choose one with `row`"));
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
