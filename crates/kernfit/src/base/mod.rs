//! Layer 1: errors, notes, matrices, tables and the execution context.

pub mod archive;
pub mod atomic_file;
pub mod context;
pub mod dataset;
pub mod error;
pub mod excerpt;
pub mod lazy;
pub mod matrix;
pub mod notes;
pub mod pages;
pub mod partitions;
pub mod table;
pub mod text;
pub mod wire;
