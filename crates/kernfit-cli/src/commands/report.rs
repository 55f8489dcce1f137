//! `kernfit report`

use crate::illustrated::Illustrated;
use crate::session::Session;
use clap::Args;
use kernfit::Result;
use kernfit_io::ReadOptions;

#[derive(Debug, Args)]
pub struct Report {
    #[command(flatten)]
    subject: Illustrated,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Report {
    pub fn run(&self, session: &Session) -> Result<()> {
        let (model, reading) = self.subject.read(&self.reading, session)?;
        let data = self.subject.dataset(&model, &reading.table)?;
        let page = kernfit_report::report(&model, &data, &reading.notes, &session.context)?;
        self.subject.write(page.as_bytes(), session)
    }
}
