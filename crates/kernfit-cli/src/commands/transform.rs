//! `kernfit transform`

use super::predict::columns;
use crate::queries::{Output, Queries};
use crate::session::Session;
use clap::Args;
use kernfit::{Error, Model, Quantity, Result, Task};
use kernfit_io::ReadOptions;

#[derive(Debug, Args)]
pub struct Transform {
    #[command(flatten)]
    queries: Queries,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Transform {
    pub fn run(&self, session: &Session) -> Result<()> {
        let model = Model::load(&self.queries.model)?;
        if model.declaration().task != Task::Transformation {
            return Err(Error::parameter(format!(
                "the {} model is not a transformer",
                model.name()
            ))
            .with_help("use `kernfit predict`"));
        }
        session.context.stage("transforming");
        self.queries.answer(&model, &self.reading, &self.output, session, &|rows| {
            columns(&model, &[Quantity::Prediction], rows, &session.context)
        })
    }
}
