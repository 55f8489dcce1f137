//! The sizes past which a file is refused. All lie far above real use; they keep a damaged or
//! hostile file from taking the machine's memory or disk.

use kernfit::{Error, ErrorKind};

pub const COLUMNS: usize = 200_000;
pub const CELL_BYTES: usize = 1_000_000;
pub const LINE_BYTES: usize = 16_000_000;

/// The most bytes that a compressed file of `packed` bytes may unpack to.
pub fn unpacked_bytes(packed: u64) -> u64 {
    packed.saturating_mul(200).max(256_000_000)
}

pub fn exceeded(message: String, help: &str) -> Error {
    Error::new(ErrorKind::Limit, message).with_help(help)
}

pub fn too_many_columns(file: &str) -> Error {
    let limit = kernfit::text::grouped(COLUMNS);
    exceeded(
        format!("{file} has more than {limit} columns, which is the limit"),
        "keep fewer columns, or check that each row is on a line of its own",
    )
}
