//! The `lastbit` command.

use lastbit::cli::{Host, run};

fn main() -> std::process::ExitCode {
    run(std::env::args_os().skip(1), &Host::default()).into()
}
