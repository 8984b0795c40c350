//! The command line, for programs that embed it.

mod args;
mod audit;
mod board;
mod diff;
mod explain;
mod files;
mod kernel;
mod replay;
mod reveal;
mod supervise;
mod sweep;
mod worker;

use args::{Cli, Command};
use clap::Parser;
use lastbit_report::{Catalogue, Failure, document};
use serde::Serialize;
use std::ffi::OsString;
use std::fmt::Display;
use std::io::{ErrorKind, Write};
use supervise::supervised;

/// The status for bad input, or for a run that could not finish.
const COULD_NOT_RUN: u8 = 2;

/// What the embedding program provides.
#[derive(Clone, Debug, Default)]
pub struct Host {
    worker: Vec<OsString>,
}

impl Host {
    /// Sets the program, with its first arguments, that passes the rest of its arguments to [`run`]. Targets run in
    /// such a process, so that a crash is survived. The default is the running executable.
    pub fn worker(mut self, command: impl IntoIterator<Item = impl Into<OsString>>) -> Host {
        self.worker = command.into_iter().map(Into::into).collect();
        self
    }
}

/// Runs the command with `args`, which leave out the program's name, and gives its exit status.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>, host: &Host) -> u8 {
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    let cli = match Cli::try_parse_from([OsString::from("lastbit")].iter().chain(&args)) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    lastbit_targets::fenv::standard(|| match (&cli.command, &cli.worker) {
        (Command::Sweep(sweep), Some(order)) => worker::serve(order, |order, board| worker::sweep(sweep, order, board)),
        (Command::Sweep(sweep), None) => {
            supervised(host, &args, sweep.timeout, |supervisor| sweep::run(sweep, supervisor, Output::new(cli.json)))
        }
        (Command::Audit(audit), Some(order)) => worker::serve(order, |order, board| audit::work(audit, order, board)),
        (Command::Audit(audit), None) => supervised(host, &args, audit.kernel.timeout, |supervisor| {
            audit::run(audit, supervisor, Output::new(cli.json))
        }),
        (Command::Reveal(reveal), Some(order)) => {
            worker::serve(order, |order, board| reveal::work(reveal, order, board))
        }
        (Command::Reveal(reveal), None) => supervised(host, &args, reveal.kernel.timeout, |supervisor| {
            kernel::supervise(&reveal.target, supervisor, Output::new(cli.json), reveal::show)
        }),
        (Command::Replay(replay), Some(order)) => {
            worker::serve(order, |order, board| replay::work(replay, order, board))
        }
        (Command::Replay(replay), None) => supervised(host, &args, replay.kernel.timeout, |supervisor| {
            replay::run(replay, supervisor, Output::new(cli.json))
        }),
        (Command::Explain(explain), _) => {
            let mut output = Output::new(cli.json);
            match explain::run(explain) {
                Ok(report) => output.result(report.verdict.exit_status(), report),
                Err(message) => output.failure(None, message),
            }
            output.finish()
        }
        (Command::Diff(diff), _) => diff::run(diff, Output::new(cli.json)),
        (Command::List, _) => {
            let mut output = Output::new(cli.json);
            output.result(0, Catalogue::default());
            output.finish()
        }
    })
}

/// Prints results as text when they come, or as one JSON object at the end, and keeps the worst status.
struct Output<T> {
    json: bool,
    results: Vec<T>,
    failures: Vec<Failure>,
    status: u8,
}

impl<T: Display + Serialize> Output<T> {
    fn new(json: bool) -> Output<T> {
        Output { json, results: Vec::new(), failures: Vec::new(), status: 0 }
    }

    fn print(&mut self, text: &str) {
        let mut stdout = std::io::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            // A reader such as `head` has seen all that it wants.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                self.failure(None, format!("cannot write the results: {error}"))
            }
            _ => {}
        }
    }

    fn result(&mut self, status: u8, result: T) {
        if !self.json {
            self.print(&format!("{}{result}", if self.results.is_empty() { "" } else { "\n" }));
        }
        self.keep(status, result);
    }

    /// Takes a result without printing it as text.
    fn keep(&mut self, status: u8, result: T) {
        self.status = self.status.max(status);
        self.results.push(result);
    }

    fn failure(&mut self, target: Option<&str>, message: String) {
        let _ = writeln!(
            std::io::stderr(),
            "error: {}{message}",
            target.map(|target| format!("{target}: ")).unwrap_or_default()
        );
        self.failures.push(Failure { target: target.map(String::from), message });
        self.status = COULD_NOT_RUN;
    }

    fn finish(mut self) -> u8 {
        if self.json {
            self.print(&(document(&self.results, &self.failures) + "\n"));
        }
        self.status
    }
}
