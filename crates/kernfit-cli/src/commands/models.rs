//! `kernfit models`

use super::fit::model_names;
use crate::flags::{describe, usage};
use crate::session::Session;
use crate::spelling::respell;
use clap::Args;
use kernfit::{Declaration, Result, catalogue};
use kernfit_report::Page;

#[derive(Debug, Args)]
pub struct Models {
    /// The model whose parameters to list
    #[arg(value_parser = model_names(), hide_possible_values = true)]
    name: Option<String>,
}

impl Models {
    pub fn run(&self, session: &Session) -> Result<()> {
        session.console.page(&match &self.name {
            Some(name) => one(catalogue::find(name)?.declaration()),
            None => all(),
        })
    }
}

fn all() -> Page {
    let models = catalogue::models().iter().map(catalogue::Entry::declaration);
    Page::new("Models")
        .facts(models.map(|model| (model.name.to_owned(), respell(&model.summary))))
        .paragraphs(["`kernfit models NAME` lists a model's parameters.".to_owned()])
}

fn one(model: &Declaration) -> Page {
    let prose = std::iter::once(&*model.summary).chain(model.details.split_terminator("\n\n"));
    Page::new(format!("{} ({} in Python and Rust)", model.name, model.class))
        .paragraphs(prose.map(respell))
        .facts(model.parameters.iter().map(|parameter| (usage(parameter), describe(parameter))))
}
