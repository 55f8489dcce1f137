//! Describes kernfit's models for people. The shell prints a [`Page`] as text, and a notebook shows
//! the same one as HTML.
//!
//! ```
//! let model = kernfit::ConstantRegressor::new().fit(&[1.0, 2.0], &[10.0, 20.0])?;
//! assert!(kernfit_report::summary(&model).to_text(80).starts_with("constant model of y"));
//! # Ok::<(), kernfit::Error>(())
//! ```

mod columns;
mod comparison;
mod explanation;
mod page;
mod summary;
mod words;

pub use columns::{effect, importance};
pub use comparison::comparison;
pub use explanation::explanation;
pub use page::Page;
pub use summary::{score, summary};
pub use words::printable;
