//! `kernfit show`

use crate::session::Session;
use crate::spelling::respell;
use clap::{Args, ValueHint};
use kernfit::{Model, Result};
use std::path::PathBuf;

#[derive(Debug, Args)]
pub struct Show {
    /// A model file, from `kernfit fit -o`
    #[arg(value_hint = ValueHint::FilePath)]
    model: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Show {
    pub fn run(&self, session: &Session) -> Result<()> {
        let model = Model::load(&self.model)?;
        if self.json {
            return session.console.json(&model.summary());
        }
        let notes = model.notes().iter().map(|note| respell(&note.message));
        session.console.page(&kernfit_report::summary(&model).notes(notes))
    }
}
