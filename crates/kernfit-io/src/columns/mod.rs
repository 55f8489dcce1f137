//! What columns hold. Cells are counted into [`Tally`]s, the counts give a [`Plan`], and the plan
//! converts the cells. A plan depends on the counts alone, so the order of rows cannot change it.

mod complaint;
mod convert;
mod exhibits;
mod judge;
mod notes;
mod plan;
mod pool;
mod selection;
mod tally;

pub use complaint::Complaint;
pub use convert::{Converted, Gathered};
pub use exhibits::Exhibits;
pub use plan::Plan;
pub use pool::{Counted, Pool};
pub use selection::Selection;
pub use tally::{Survey, Tally, survey};
