//! A table to learn from, and the part that each of its columns plays.

use crate::batches::Batches;
use crate::session::Session;
use crate::spelling::{split_names, typed};
use clap::{Args, ValueHint};
use kernfit::text::match_key;
use kernfit::{
    ColumnKind, Dataset, Declaration, Error, Parameters, Result, Split, Table, Task, Validation,
};
use kernfit_io::{Input, ReadOptions, TableReader};
use serde_json::Value;
use std::path::{Path, PathBuf};

#[derive(Debug, Args)]
#[command(about = None, long_about = None)]
pub struct TrainingData {
    /// The table to learn from, or - for standard input. Several files with the same columns are one table
    #[arg(value_name = "DATA", value_hint = ValueHint::FilePath, required = true)]
    paths: Vec<PathBuf>,
    /// The column to predict; repeat the flag for several
    #[arg(short, long, value_name = "COL")]
    target: Vec<String>,
    /// The only columns to predict from
    #[arg(long, value_name = "A,B", conflicts_with = "ignore")]
    features: Vec<String>,
    /// Columns to leave out
    #[arg(long, value_name = "A,B")]
    ignore: Vec<String>,
    /// The column of each row's weight
    #[arg(long, value_name = "COL")]
    sample_weight: Option<String>,
    /// The folds on which the error on new rows is measured; 0 skips the measuring
    #[arg(long, value_name = "N", default_value_t = Validation::default().folds)]
    folds: usize,
    /// Keep rows with the same value of this column in one fold. It is a feature only if --features names it
    #[arg(long, value_name = "COL", conflicts_with = "time")]
    group: Option<String>,
    /// Predict each fold from the rows before it in this column
    #[arg(long, value_name = "COL")]
    time: Option<String>,
    /// Do not calibrate prediction intervals on the folds; a model with a formula for them then uses it
    #[arg(long)]
    no_calibrate: bool,
    /// Calibrate prediction intervals on the folds, as is the default
    #[arg(long, hide = true, overrides_with = "no_calibrate")]
    calibrate: bool,
}

impl TrainingData {
    /// Refuses flags that cannot suit `model`, whatever the table holds.
    pub fn check(&self, model: &Declaration) -> Result<()> {
        if self.folds == 1 {
            return Err(Error::parameter("`folds` cannot be 1")
                .with_help("give 2 or more, or 0 to skip measuring the error"));
        }
        if self.folds == 0 && self.calibrate {
            return Err(Error::parameter("`calibrate` needs 2 or more `folds`"));
        }
        match (model.task, self.target.is_empty()) {
            (Task::Transformation, false) => {
                Err(Error::parameter(format!("the {} model takes no `target`", model.name))
                    .with_help("leave the column out with `ignore`"))
            }
            (Task::Regression | Task::Classification, true) => Err(Error::parameter(
                "name the column to predict with `target`",
            )
            .with_help(format!("`kernfit inspect {}` lists the columns", self.paths[0].display()))),
            _ => Ok(()),
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.paths.iter().map(AsRef::as_ref)
    }

    /// Opens the columns that have a part to play.
    pub fn open(
        &self,
        options: &ReadOptions,
        task: Task,
        parameters: &Parameters,
        session: &Session,
    ) -> Result<TableReader> {
        let mut options =
            ReadOptions { first_row: 1, kinds: self.kinds(task, parameters), ..options.clone() };
        let roles =
            || self.target.iter().chain(&self.sample_weight).chain(&self.group).chain(&self.time);
        if !self.features.is_empty() {
            options.only =
                Some(split_names(&self.features).into_iter().chain(roles().cloned()).collect());
        }
        options.ignore = split_names(&self.ignore);
        options.ignore.retain(|name| !roles().any(|role| match_key(role) == match_key(name)));
        session.context.stage("reading the table");
        let inputs: Vec<Input> = self.paths().map(Input::from_argument).collect();
        TableReader::open_all(&inputs, &options, &session.context)
    }

    /// `error`, which arose in all the rows of `reader` together; or, if it points at one of those, the
    /// error for that row in its own file, as `check` finds it batch by batch.
    pub fn placed(
        &self,
        error: Error,
        reader: &TableReader,
        check: impl Fn(&Batches<'_>) -> Result<()>,
    ) -> Error {
        let names_a_row = error.message().contains(&format!(" of {}", reader.name()));
        if self.paths.len() == 1 || !names_a_row {
            return error;
        }
        reader.with_scans(|scan| check(&Batches::new(self, scan))).err().unwrap_or(error)
    }

    fn kinds(&self, task: Task, parameters: &Parameters) -> Vec<(String, ColumnKind)> {
        let declared = |name| match parameters.get(name) {
            Some(Value::Array(columns)) => columns.iter().map(typed).collect(),
            Some(Value::Object(columns)) => columns.keys().cloned().collect(),
            _ => Vec::new(),
        };
        let classes = self.target.iter().filter(|_| task == Task::Classification).cloned();
        let categories =
            declared("categorical").into_iter().chain(declared("ordinal")).chain(classes);
        let weights = self.sample_weight.iter().map(|name| (name.clone(), ColumnKind::Number));
        categories.map(|name| (name, ColumnKind::Category)).chain(weights).collect()
    }

    pub fn dataset<'a>(&self, table: &'a Table<'_>) -> Result<Dataset<'a>> {
        let targets = table.positions(&self.target)?;
        let features = table.select(&self.feature_positions(table, &targets)?);
        let data = if targets.is_empty() {
            Dataset::without_target(features)
        } else {
            Dataset::new(features, table.select(&targets))?
        };
        match &self.sample_weight {
            Some(name) => data.with_weights(table.column(table.position(name)?)),
            None => Ok(data),
        }
    }

    fn feature_positions(&self, table: &Table<'_>, targets: &[usize]) -> Result<Vec<usize>> {
        if self.features.is_empty() {
            let mut others = table.positions(self.sample_weight.iter().chain(&self.group))?;
            // An ignored column was read only if it has another part, as `--time` may.
            others.extend(
                split_names(&self.ignore).iter().filter_map(|name| table.position(name).ok()),
            );
            return Ok((0..table.cols())
                .filter(|j| !targets.contains(j) && !others.contains(j))
                .collect());
        }
        let mut named = table.positions(split_names(&self.features))?;
        if let Some(&target) = named.iter().find(|j| targets.contains(j)) {
            return Err(Error::parameter(format!(
                "the target {:?} cannot be one of the `features`",
                table.name(target)
            )));
        }
        let mut seen = std::collections::HashSet::new();
        named.retain(|&j| seen.insert(j));
        Ok(named)
    }

    pub fn split<'a>(&self, table: &'a Table<'_>) -> Result<Split<'a>> {
        Ok(match (&self.group, &self.time) {
            (Some(name), _) => Split::Groups(table.column(table.position(name)?)),
            (_, Some(name)) => Split::Time(table.column(table.position(name)?)),
            _ => Split::Shuffled,
        })
    }

    /// The kind of [`split`](Self::split), for rows that have yet to come.
    pub fn split_of_no_rows(&self) -> Split<'static> {
        match (&self.group, &self.time) {
            (Some(_), _) => Split::Groups(Vec::<f64>::new().into()),
            (_, Some(_)) => Split::Time(Vec::<f64>::new().into()),
            _ => Split::Shuffled,
        }
    }

    /// How to measure the error on new rows, unless that is to be skipped.
    pub fn validation<'a>(&self, split: Split<'a>) -> Option<Validation<'a>> {
        (self.folds > 0).then(|| Validation {
            folds: self.folds,
            split,
            calibrate: !self.no_calibrate,
            ..Validation::default()
        })
    }
}
