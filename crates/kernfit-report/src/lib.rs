//! Describes kernfit's models for people. The shell prints a [`Page`] as text, and a notebook shows
//! the same one as HTML. A [`Plot`] draws a model with its data, and [`report`] puts both in one file.
//!
//! ```
//! let model = kernfit::ConstantRegressor::new().fit(&[1.0, 2.0], &[10.0, 20.0])?;
//! assert!(kernfit_report::summary(&model).to_text(80).starts_with("constant model of y"));
//! # Ok::<(), kernfit::Error>(())
//! ```

mod columns;
mod comparison;
mod drawing;
mod explanation;
mod page;
mod plot;
mod report;
mod summary;
mod words;

pub use columns::{effect, importance};
pub use comparison::comparison;
pub use drawing::format::Format;
pub use drawing::paint::Theme;
pub use drawing::picture::{Frame, Picture};
pub use explanation::explanation;
pub use page::Page;
pub use plot::{Kind, Plot, descent_path};
pub use report::report;
pub use summary::{score, summary};
pub use words::printable;
