//! A saved model and a table to show it with, which `plot` and `report` take alike.

use crate::queries::options_for;
use crate::session::{Session, check_output};
use clap::{Args, ValueHint};
use kernfit::{ColumnKind, Dataset, Model, Result, Table, Task};
use kernfit_io::{Input, ReadOptions, Reading};
use std::path::{Path, PathBuf};

#[derive(Debug, Args)]
#[command(about = None, long_about = None)]
pub struct Illustrated {
    /// A model file, from `kernfit fit -o`
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    /// A table with the model's columns and its target, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    data: PathBuf,
    /// The column of true values, if it is not named as in training. For a transformer, a column to colour the rows by
    #[arg(short, long, value_name = "COL")]
    target: Vec<String>,
    /// The column of each row's weight
    #[arg(long, value_name = "COL")]
    sample_weight: Option<String>,
    /// Write to this file in place of standard output
    #[arg(short, long, value_name = "OUT", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
}

impl Illustrated {
    /// The file to write, unless it is standard output.
    pub fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| path.as_os_str() != "-")
    }

    pub fn read(&self, options: &ReadOptions, session: &Session) -> Result<(Model, Reading)> {
        self.file().iter().try_for_each(|path| check_output(path, [&*self.model, &*self.data]))?;
        let model = Model::load(&self.model)?;
        let (mut options, targets) = (options_for(&model, options), self.targets(&model));
        options.only.iter_mut().for_each(|only| only.extend(targets.iter().cloned()));
        options
            .kinds
            .extend(targets.into_iter().zip(model.targets().iter().map(|target| target.kind)));
        if let Some(name) = &self.sample_weight {
            options.only.iter_mut().for_each(|only| only.push(name.clone()));
            options.kinds.push((name.clone(), ColumnKind::Number));
        }
        session.context.stage("reading the table");
        let reading =
            kernfit_io::read_table(&Input::from_argument(&self.data), &options, &session.context)?;
        Ok((model, reading))
    }

    fn targets(&self, model: &Model) -> Vec<String> {
        if self.target.is_empty() { trained_targets(model) } else { self.target.clone() }
    }

    pub fn dataset<'a>(&self, model: &Model, table: &'a Table<'_>) -> Result<Dataset<'a>> {
        let data = self.unweighted(model, table)?;
        match &self.sample_weight {
            Some(name) => data.with_weights(table.column(table.position(name)?)),
            None => Ok(data),
        }
    }

    fn unweighted<'a>(&self, model: &Model, table: &'a Table<'_>) -> Result<Dataset<'a>> {
        let targets = table.positions(self.targets(model))?;
        if targets.is_empty() {
            return Ok(Dataset::without_target(table));
        }
        let features = if model.has_names() {
            table.positions(model.features().iter().map(|column| column.name))?
        } else {
            (0..table.cols()).filter(|j| !targets.contains(j)).collect()
        };
        let mut truth = table.select(&targets);
        if model.declaration().task != Task::Transformation {
            truth = truth
                .with_names(trained_targets(model))
                .map_err(|error| error.within("`target`"))?;
        }
        Dataset::new(table.select(&features), truth)
    }

    pub fn write(&self, contents: &[u8], session: &Session) -> Result<()> {
        let Some(path) = self.file() else { return session.console.bytes(contents) };
        session.defer_interrupts();
        kernfit::write_atomically(path, |file| file.write_all(contents))
    }
}

fn trained_targets(model: &Model) -> Vec<String> {
    model.targets().iter().map(|target| target.name.to_owned()).collect()
}
