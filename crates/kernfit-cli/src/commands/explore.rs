//! `kernfit explore`

use crate::explorer::{Server, Sheet, Workspace};
use crate::session::Session;
use clap::{Args, ValueHint};
use kernfit::Result;
use kernfit_io::{Input, ReadOptions};
use std::path::PathBuf;

#[derive(Debug, Args)]
pub struct Explore {
    /// A table to start with, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    data: Option<PathBuf>,
    /// The column to predict at first
    #[arg(short, long, value_name = "COL", requires = "data")]
    target: Option<String>,
    /// The port to listen on, at 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Print the page's address, but open no browser
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Explore {
    pub fn run(&self, session: &Session) -> Result<()> {
        let read = |path: &PathBuf| {
            let input = Input::from_argument(path);
            let sheet =
                Sheet::read(&input, &path.to_string_lossy(), &self.reading, &session.context)?;
            self.target.iter().try_fold(sheet, |sheet, target| sheet.aimed_at(target))
        };
        let workspace =
            Workspace::new(self.data.as_ref().map(read).transpose()?, &session.context)?;
        let server = Server::bind(self.port.unwrap_or(0))?;
        session.console.clear_progress();
        session
            .console
            .bytes(format!("Exploring at {}\nPress Ctrl-C to stop.\n", server.url()).as_bytes())?;
        if !self.no_open {
            // Without a browser, the printed address still serves.
            let _ = open::that_detached(server.url());
        }
        server.run(workspace, &session.context)
    }
}
