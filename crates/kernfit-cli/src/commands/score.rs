//! `kernfit score`

use crate::queries::options_for;
use crate::session::Session;
use clap::{Args, ValueHint};
use kernfit::{ColumnKind, Dataset, Model, Note, Result, Source};
use kernfit_io::{Input, ReadOptions, TableReader};
use serde_json::json;
use std::path::PathBuf;
use std::sync::OnceLock;

#[derive(Debug, Args)]
pub struct Score {
    /// A model file, from `kernfit fit -o`
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    /// A table with the model's columns and its target, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    data: PathBuf,
    /// The column of true values, if it is not named as in training; repeat the flag for several
    #[arg(short, long, value_name = "COL")]
    target: Vec<String>,
    /// The column of each row's weight
    #[arg(long, value_name = "COL")]
    sample_weight: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Score {
    pub fn run(&self, session: &Session) -> Result<()> {
        let model = Model::load(&self.model)?;
        let source = self.open(&model, session)?;
        session.context.stage("scoring");
        let score = model.score(&source, &session.context)?;
        let reading = source.notes.into_inner().unwrap_or_default();
        let notes = [reading, score.notes.clone()].concat();
        if self.json {
            let mut report = json!(score.metrics);
            report["rows"] = score.rows.used.into();
            report["notes"] = notes.iter().map(Note::to_string).collect();
            session.console.json(&report)?;
        } else {
            session.console.page(&kernfit_report::score(&model, &score))?;
        }
        session.console.notes(&notes);
        Ok(())
    }

    fn open(&self, model: &Model, session: &Session) -> Result<Batches> {
        let trained: Vec<String> =
            model.targets().iter().map(|target| target.name.to_owned()).collect();
        let targets = if self.target.is_empty() { trained.clone() } else { self.target.clone() };
        let mut options = options_for(model, &self.reading);
        let roles =
            targets.iter().cloned().zip(model.targets().into_iter().map(|target| target.kind));
        for (name, kind) in
            roles.chain(self.sample_weight.iter().map(|name| (name.clone(), ColumnKind::Number)))
        {
            options.only.iter_mut().for_each(|only| only.push(name.clone()));
            options.kinds.push((name, kind));
        }
        let reader =
            TableReader::open(&Input::from_argument(&self.data), &options, &session.context)?;
        Ok(Batches {
            reader,
            targets,
            trained,
            weights: self.sample_weight.clone(),
            notes: OnceLock::new(),
        })
    }
}

/// A file's rows with their targets, a batch at a time.
struct Batches {
    reader: TableReader,
    /// The targets' names in the file, and in the model.
    targets: Vec<String>,
    trained: Vec<String>,
    weights: Option<String>,
    notes: OnceLock<Vec<Note>>,
}

impl Source for Batches {
    fn scan(&self, visit: &mut dyn FnMut(&Dataset<'_>) -> Result<()>) -> Result<()> {
        self.reader.scan(&mut |reading| {
            let table = &reading.table;
            let (targets, weights) =
                (table.positions(&self.targets)?, table.positions(&self.weights)?);
            let others: Vec<usize> = (0..table.cols()).filter(|j| !targets.contains(j)).collect();
            let truth = table
                .select(&targets)
                .with_names(self.trained.clone())
                .map_err(|error| error.within("`target`"))?;
            let mut data = Dataset::new(table.select(&others), truth)?;
            if let [weights] = weights[..] {
                data = data.with_weights(table.column(weights))?;
            }
            if !reading.notes.is_empty() {
                self.notes.get_or_init(|| reading.notes.clone());
            }
            visit(&data)
        })
    }
}
