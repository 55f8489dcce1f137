//! The explorer: a local server, and the page in `page/` that it serves. The page computes no figure.
//!
//! | File | Job |
//! |---|---|
//! | `sheets` | The tables on offer: the examples, the command's own, and an upload |
//! | `recipe`, `fitting` | What the page asks to be fitted, as code; the fit, its plot and its reasons |
//! | `lessons` | The kernel trick and gradient descent |
//! | `workspace` | Each request by name, and what is remembered between them |
//! | `server` | HTTP, its guards, and cancellation |

mod fitting;
mod lessons;
mod recipe;
mod server;
mod sheets;
mod workspace;

pub use server::Server;
pub use sheets::Sheet;
pub use workspace::Workspace;
