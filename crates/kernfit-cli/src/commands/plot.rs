//! `kernfit plot`

use crate::illustrated::Illustrated;
use crate::session::Session;
use clap::Args;
use kernfit::Result;
use kernfit_io::ReadOptions;
use kernfit_report::{Format, Kind, Theme};

#[derive(Debug, Args)]
pub struct Plot {
    #[command(flatten)]
    subject: Illustrated,
    /// What to show
    #[arg(short, long, default_value = "fit", value_parser = Kind::ALL.map(|(_, name)| name))]
    kind: String,
    /// The background. With auto, an SVG follows its viewer and a PNG is light
    #[arg(long, default_value = "auto", value_parser = Theme::NAMES)]
    theme: String,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Plot {
    pub fn run(&self, session: &Session) -> Result<()> {
        let (kind, theme) = (self.kind.parse()?, self.theme.parse()?);
        let format = self.subject.file().map_or(Ok(Format::Svg), Format::of)?;
        let (model, reading) = self.subject.read(&self.reading, session)?;
        let data = self.subject.dataset(&model, &reading.table)?;
        session.context.stage("drawing");
        let picture = kernfit_report::Plot::new(&model, &data, &session.context).draw(kind)?;
        self.subject.write(&format.write(&picture, theme), session)?;
        session.console.notes(&reading.notes);
        Ok(())
    }
}
