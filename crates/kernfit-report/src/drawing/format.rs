//! Which format a file's name asks for.

use super::paint::Theme;
use super::picture::Picture;
use kernfit::{Error, Result};
use std::path::Path;

/// A format that a picture can be written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// See [`Picture::to_svg`].
    Svg,
    /// See [`Picture::to_png`].
    Png,
}

impl Format {
    /// The format that `path` ends with.
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().map(|ending| ending.to_ascii_lowercase()) {
            Some(ending) if ending == "svg" => Ok(Self::Svg),
            Some(ending) if ending == "png" => Ok(Self::Png),
            _ => Err(Error::parameter(format!(
                "cannot tell which format {} should have",
                path.display()
            ))
            .with_help("end its name with .svg or .png")),
        }
    }

    /// The contents of a file that shows `picture`.
    pub fn write(self, picture: &Picture, theme: Theme) -> Vec<u8> {
        match self {
            Self::Svg => picture.to_svg(theme).into_bytes(),
            Self::Png => picture.to_png(theme),
        }
    }
}
