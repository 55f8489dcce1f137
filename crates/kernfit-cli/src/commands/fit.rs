//! `kernfit fit`

use crate::flags::ParameterFlags;
use crate::session::{Session, check_output};
use crate::training::TrainingData;
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Args, ValueHint};
use kernfit::{Result, catalogue};
use kernfit_io::ReadOptions;
use std::path::PathBuf;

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
        self.output.iter().try_for_each(|path| check_output(path, [&*self.data.path]))?;

        let reading = self.data.read(&self.reading, declaration.task, &parameters, session)?;
        let data = self.data.dataset(&reading.table)?;
        let validation = self.data.validation(&reading.table)?;
        session.context.stage("fitting");
        let mut model =
            estimator.fit_with(&data, &session.context)?.with_notes(reading.notes.clone());
        model = model.with_findings(&data, &session.context)?;
        if let Some(validation) = validation {
            model = kernfit::assess(model, &*estimator, &data, &validation, &session.context)?;
        }
        model = reading.habits.attach_to(model);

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
}
