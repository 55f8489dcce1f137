//! The `kernfit` command.

fn main() -> std::process::ExitCode {
    kernfit_cli::run(std::env::args_os()).into()
}
