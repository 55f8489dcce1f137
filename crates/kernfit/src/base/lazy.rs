//! Structures that are built when first needed.

use super::error::Result;
use std::sync::OnceLock;

/// The contents of `cell`, built now if it has none. A failure, such as a cancellation, is not kept.
/// No lock is held meanwhile, since `build` uses the thread pool and could deadlock under one.
pub fn get_or_build<T>(cell: &OnceLock<T>, build: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(built) => Ok(built),
        None => build().map(|built| cell.get_or_init(|| built)),
    }
}
