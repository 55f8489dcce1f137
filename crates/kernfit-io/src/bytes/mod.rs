//! From an input to bytes that can be read at any offset, any number of times.

mod store;
mod unpack;

pub use store::{Cursor, Spool, Store};
pub use unpack::{Search, WINDOW, decode, gunzip, unpacked_too_large};
