//! `kernfit compare`

use super::fit::{model_names, read_whole};
use crate::batches::Batches;
use crate::flags::ParameterFlags;
use crate::session::{Session, check_output};
use crate::training::TrainingData;
use clap::{Args, ValueHint};
use kernfit::{Contest, Declaration, Error, Result, Task, catalogue};
use kernfit_io::ReadOptions;
use std::path::PathBuf;

#[derive(Debug, Args)]
pub struct Compare {
    #[command(flatten)]
    data: TrainingData,
    /// The only models to try, beside the constant and linear baselines [default: all that suit the target]
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = model_names())]
    models: Vec<String>,
    /// Fit the best model on all the rows, and save it to this file
    #[arg(short, long, value_name = "MODEL", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    parameters: ParameterFlags,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Compare {
    pub fn run(&self, session: &Session) -> Result<()> {
        let declarations = catalogue::models().iter().map(|entry| entry.declaration());
        let (named, others): (Vec<&Declaration>, Vec<_>) =
            declarations.partition(|model| self.models.iter().any(|name| name == model.name));
        let parameters = self.parameters.parse_among(&[&named[..], &others].concat())?;
        self.data.check(catalogue::find("constant")?.declaration())?;
        self.output.iter().try_for_each(|path| check_output(path, self.data.paths()))?;

        // Classes that are numbers keep their spelling if they are read as text.
        let classify =
            !named.is_empty() && named.iter().all(|model| model.task == Task::Classification);
        let task = if classify { Task::Classification } else { Task::Regression };
        let reader = self.data.open(&self.reading, task, &parameters, session)?;
        let reading = read_whole(&reader)?;
        let validation =
            self.data.validation(self.data.split(&reading.table)?).ok_or_else(|| {
                Error::parameter("`folds` cannot be 0 when comparing").with_help("give 2 or more")
            })?;
        let contest = Contest {
            models: self.models.clone(),
            parameters,
            validation,
            fit_best: self.output.is_some(),
        };
        let check = |batches: &Batches<'_>| {
            let baseline = catalogue::find("constant")?.estimator(Default::default())?;
            batches.fit(&*baseline, &session.context).map(drop)
        };
        let mut comparison =
            kernfit::compare(&self.data.dataset(&reading.table)?, &contest, &session.context)
                .map_err(|error| self.data.placed(error, &reader, check))?;
        comparison.notes.splice(..0, reading.notes.clone());

        // Saved before anything is printed, since a closed pipe ends the command.
        let mut saved = None;
        if let Some((path, best)) = self.output.as_ref().zip(comparison.best.take()) {
            session.defer_interrupts();
            saved = Some(format!(
                "Saved {}, fitted on all the rows, to {}",
                best.name(),
                path.display()
            ));
            reading.habits.attach_to(best.with_notes(reading.notes.clone())).save(path)?;
        }
        if self.json {
            session.console.json(&comparison)?;
        } else {
            session.console.page(&kernfit_report::comparison(&comparison).paragraphs(saved))?;
        }
        session.console.notes(&comparison.notes);
        Ok(())
    }
}
