//! Fast, exact regression.

mod base;

pub use base::atomic_file::write_atomically;
pub use base::context::{Context, Progress};
pub use base::dataset::{Dataset, Source};
pub use base::error::{Error, ErrorKind, Result};
pub use base::matrix::{Matrix, MatrixView};
pub use base::notes::{Note, NoteKind};
pub use base::table::{Categories, Column, ColumnKind, Origin, Row, Table};
pub use base::text;
