//! The one error type.
//!
//! A message says what is wrong and where; its help says what to do. Users' text is quoted with
//! `{:?}`, which escapes control characters. Parameters stand in backticks, as `name` or
//! `name=value`, so that the shell can respell them as flags.

use std::fmt;
use std::path::Path;

/// A result whose error is kernfit's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for callers that treat causes differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A parameter is unknown or has a value that it cannot take.
    Parameter,
    /// The data cannot be used as it stands.
    Data,
    /// A cell that must have a value has none.
    MissingValue,
    /// The work would pass a stated limit, or the memory limit.
    Limit,
    /// A solver failed.
    Numerical,
    /// The model does not offer what was asked of it.
    Unsupported,
    /// A model file is damaged, or is no model file.
    ModelFile,
    /// The operating system refused a read or a write.
    Io(std::io::ErrorKind),
    /// The work was stopped through its [`Context`](crate::Context).
    Cancelled,
}

/// An error that names its cause and, where there is one, the way out.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
}

impl Error {
    /// An error of the given kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), help: None }
    }

    /// An error in the data.
    pub fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    /// An error in a parameter.
    pub fn parameter(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Parameter, message)
    }

    /// A failure to `verb` ("read", "write") the file at `path`.
    pub fn io(verb: &str, path: &Path, cause: &std::io::Error) -> Self {
        Self::new(ErrorKind::Io(cause.kind()), format!("cannot {verb} {}: {cause}", path.display()))
    }

    /// Adds what the user can do about it.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Puts `place` (a file, a fold) before the message.
    #[must_use]
    pub fn within(mut self, place: impl fmt::Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    /// The kind of cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What is wrong, and where.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

impl std::error::Error for Error {}
