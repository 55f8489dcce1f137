//! Drives the real binary, as a user's shell would.

mod assessing;
mod catalogue;
mod commands;
mod device;
mod errors;
mod kernel;
mod pictures;
mod reading;
mod safety;
mod streaming;
mod support;
