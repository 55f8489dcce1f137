//! One file for each command: its flags, and what it does.

mod compare;
mod completions;
mod explain;
mod explore;
mod fit;
mod inspect;
mod kernel;
mod models;
mod plot;
mod predict;
mod report;
mod score;
mod show;
mod transform;

use crate::session::Session;
use clap::Subcommand;
use kernfit::Result;

// Deferred, so that only `fit` pays for the declarations of all the models.
#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Fit a model to a table, and measure its error on rows that it has not seen
    Fit(fit::Fit),
    /// Predict with a saved model, as CSV with one row for each input row
    Predict(predict::Predict),
    /// Measure a saved model's error on a table that has the target
    Score(score::Score),
    /// Rank models by their error on rows that they have not seen, all on the same folds
    Compare(compare::Compare),
    /// Show what is behind one prediction, or how much each column of a table matters
    Explain(explain::Explain),
    /// Draw a saved model with a table, as SVG or PNG
    Plot(plot::Plot),
    /// Write one HTML file about a saved model: its error, its plots and the notes on the data
    Report(report::Report),
    /// Open a local page on which to fit models by dragging their settings
    Explore(explore::Explore),
    /// Map rows to new columns with a saved transformer
    Transform(transform::Transform),
    /// Describe a saved model
    Show(show::Show),
    /// Show how a table is read: each column's type, missing cells and mean
    Inspect(inspect::Inspect),
    /// Evaluate a kernel, list its explicit features, or check that it is valid
    Kernel(kernel::KernelCommand),
    /// List the models, or the parameters of one
    Models(models::Models),
    /// Print a completion script for a shell
    Completions(completions::Completions),
}

impl Command {
    pub fn run(&self, session: &Session) -> Result<()> {
        match self {
            Self::Fit(command) => command.run(session),
            Self::Predict(command) => command.run(session),
            Self::Score(command) => command.run(session),
            Self::Compare(command) => command.run(session),
            Self::Explain(command) => command.run(session),
            Self::Plot(command) => command.run(session),
            Self::Report(command) => command.run(session),
            Self::Explore(command) => command.run(session),
            Self::Transform(command) => command.run(session),
            Self::Show(command) => command.run(session),
            Self::Inspect(command) => command.run(session),
            Self::Kernel(command) => command.run(session),
            Self::Models(command) => command.run(session),
            Self::Completions(command) => command.run(session),
        }
    }
}
