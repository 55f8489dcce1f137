//! `kernfit fit`

use crate::batches::Batches;
use crate::flags::ParameterFlags;
use crate::session::{Session, check_output};
use crate::training::TrainingData;
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Args, ValueHint};
use kernfit::{Context, ErrorKind, Estimator, Model, Result, catalogue};
use kernfit_io::{ReadOptions, Reading, TableReader};
use std::path::PathBuf;

/// A table of more numbers than fill this is read again for each pass, if the model allows.
const HELD_BYTES: f64 = 32e6;

#[derive(Debug, Args)]
pub struct Fit {
    #[command(flatten)]
    data: TrainingData,
    /// The kind of model
    #[arg(short, long, value_name = "NAME", value_parser = model_names(), default_value = "auto")]
    model: String,
    /// Save the model to this file
    #[arg(short, long, value_name = "MODEL", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    parameters: ParameterFlags,
    #[command(flatten)]
    reading: ReadOptions,
}

pub fn model_names() -> PossibleValuesParser {
    let names = catalogue::models().iter();
    PossibleValuesParser::new(
        names.map(|entry| PossibleValue::new(entry.name()).help(&entry.declaration().summary)),
    )
}

impl Fit {
    pub fn run(&self, session: &Session) -> Result<()> {
        let entry = catalogue::find(&self.model)?;
        let declaration = entry.declaration();
        let parameters = self.parameters.parse(declaration)?;
        let estimator = entry.estimator(parameters.clone())?;
        self.data.check(declaration)?;
        self.output.iter().try_for_each(|path| check_output(path, self.data.paths()))?;

        let reader = self.data.open(&self.reading, declaration.task, &parameters, session)?;
        let (estimator, context) = (&*estimator, &session.context);
        let is_large = |bytes| bytes > HELD_BYTES || context.check_memory(8.0 * bytes, "").is_err();
        let in_batches = |batches: &Batches<'_>| batches.fit(estimator, context);
        let model = if kernfit::streams(estimator) && is_large(reader.expected_bytes()) {
            let rows = reader.expected_rows();
            reader.with_scans(|scan| {
                in_batches(&Batches::new(&self.data, scan).shown_on(&session.console, rows))
            })?
        } else {
            self.fit_in_memory(estimator, &reader, context).map_err(|error| {
                self.data.placed(error, &reader, |batches| in_batches(batches).map(drop))
            })?
        };

        // Saved before anything is printed, since a closed pipe ends the command.
        if let Some(path) = &self.output {
            session.defer_interrupts();
            model.save(path)?;
        }
        if self.json {
            session.console.json(&model.summary())?;
        } else {
            let saved = self.output.iter().map(|path| format!("Saved to {}", path.display()));
            session.console.page(&kernfit_report::summary(&model).paragraphs(saved))?;
        }
        session.console.notes(model.notes());
        Ok(())
    }

    fn fit_in_memory(
        &self,
        estimator: &dyn Estimator,
        reader: &TableReader,
        context: &Context,
    ) -> Result<Model> {
        let reading = read_whole(reader)?;
        let data = self.data.dataset(&reading.table)?;
        let validation = self.data.validation(self.data.split(&reading.table)?);
        context.stage("fitting");
        let mut model = estimator.fit_with(&data, context)?.with_notes(reading.notes.clone());
        model = model.with_findings(&data, context)?;
        if let Some(validation) = validation {
            model = kernfit::assess(model, estimator, &data, &validation, context)?;
        }
        Ok(reading.habits.attach_to(model))
    }
}

/// All the rows, for a model that needs them at once.
pub fn read_whole(reader: &TableReader) -> Result<Reading> {
    reader.read().map_err(|error| {
        if error.kind() != ErrorKind::Limit || !error.message().contains("of memory") {
            return error;
        }
        let streaming = catalogue::models().iter().filter(|entry| {
            entry.estimator(Default::default()).is_ok_and(|usual| kernfit::streams(&*usual))
        });
        let names: Vec<&str> = streaming.map(|entry| entry.name()).collect();
        error.with_help(format!(
            "this needs all the rows at once: use fewer, raise `memory_limit`, or fit a model that reads them in batches ({}, or one with `solver=\"nystrom\"`)",
            names.join(", ")
        ))
    })
}
