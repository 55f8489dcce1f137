//! Files made by the tests, and real ones, read through the public API.

mod binary;
mod cells;
mod forms;
mod large;
mod layouts;
mod limits;
mod real;
mod support;
mod writing;
