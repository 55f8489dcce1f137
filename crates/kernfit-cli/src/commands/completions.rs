//! `kernfit completions`

use crate::session::Session;
use clap::{Args, CommandFactory};
use clap_complete::Shell;
use kernfit::Result;

#[derive(Debug, Args)]
pub struct Completions {
    /// The shell to complete in
    shell: Shell,
}

impl Completions {
    pub fn run(&self, session: &Session) -> Result<()> {
        // Gathered first, because the generator panics if it meets a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut crate::Arguments::command(),
            "kernfit",
            &mut script,
        );
        session.console.bytes(&script)
    }
}
