//! Reads tables as people really save them, and writes them back.

mod input;
mod options;
mod reader;
mod write;

pub use input::Input;
pub use options::{DateOrder, Decimal, ReadOptions};
pub use reader::{Reading, TableReader, read_pairs, read_table};
pub use write::{TableWriter, write_batches, write_csv, write_table};
