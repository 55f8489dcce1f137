//! Reads tables as people really save them, and writes them back.
//!
//! ```
//! use kernfit::{Column, Context};
//! use kernfit_io::{Input, ReadOptions, read_table};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("sales.csv");
//! std::fs::write(&path, "Sales in May\n\ntown;price\nEly;1.250,50 €\nWells;980 €\n").unwrap();
//! let sales = read_table(&Input::Path(path), &ReadOptions::default(), &Context::new())?;
//! assert_eq!(sales.table.column(1), Column::from(&[1250.5, 980.0]));
//! assert!(sales.notes[0].message.starts_with("skipped 1 line above the table"));
//! # Ok::<(), kernfit::Error>(())
//! ```
//!
//! Each module uses only those above it:
//!
//! | Module | Job |
//! |---|---|
//! | `input`, `options`, `habits`, `limits` | What is asked for, and what is refused |
//! | `bytes` | Files, pipes, gzip and encodings, as bytes that can be read again |
//! | `cells` | What one cell can mean |
//! | `formats` | Where the table is in a text file, a workbook or a Parquet file |
//! | `columns` | What each column holds, decided from counts of its cells |
//! | `file`, `planned` | A table's files, and the plans by which they give the same columns |
//! | `reader`, `strings`, `write` | The public API |

mod bytes;
mod cells;
mod columns;
mod file;
mod formats;
mod habits;
mod input;
mod limits;
mod options;
mod planned;
mod reader;
mod strings;
mod write;

pub use habits::Habits;
pub use input::Input;
pub use options::{BarePercent, DateOrder, Decimal, ReadOptions};
pub use reader::{Reading, TableReader, Visitor, read_table};
pub use strings::{TextSurvey, read_pairs, read_text_columns};
pub use write::{TableWriter, write_batches, write_csv, write_table};
