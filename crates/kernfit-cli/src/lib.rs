//! The `kernfit` command, as a library so that the Python package can ship it too.
//!
//! Each command has a file in `commands`. None names a model: flags and help come from the
//! declarations in [`kernfit::catalogue`].

mod batches;
mod commands;
mod console;
mod explorer;
mod flags;
mod illustrated;
mod queries;
mod session;
mod spelling;
mod training;

use clap::Parser;
use commands::Command;
use kernfit::ErrorKind;
use std::ffi::OsString;

/// Fast, exact regression on tables: fit a model, see its honest error, save it, and predict.
#[derive(Debug, Parser)]
#[command(name = "kernfit", bin_name = "kernfit", version, max_term_width = 100)]
#[command(after_help = "\
Examples:
  kernfit fit houses.csv --target price --model kernel -o houses.kf
  kernfit predict houses.kf --at size=1100,beds=3
  kernfit predict houses.kf new.csv --keep address -o prices.csv")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    resources: session::Resources,
}

/// Runs the command line `arguments`, which starts with the program's name, and gives the exit code:
/// 0 on success, 2 for a usage error, and 1 for any other.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { 2 } else { 0 };
        }
    };
    let mut session = session::Session::new(&arguments.resources);
    let outcome =
        session.open_device(&arguments.resources).and_then(|()| arguments.command.run(&session));
    session.finish();
    match outcome {
        Ok(()) => 0,
        Err(error) if error.kind() == ErrorKind::Io(std::io::ErrorKind::BrokenPipe) => 0,
        Err(error) => {
            session.console.error(&error);
            if error.kind() == ErrorKind::Parameter { 2 } else { 1 }
        }
    }
}
