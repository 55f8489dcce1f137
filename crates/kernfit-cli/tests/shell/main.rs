//! Drives the real binary, as a user's shell would.

mod assessing;
mod catalogue;
mod commands;
mod errors;
mod kernel;
mod pictures;
mod safety;
mod support;
