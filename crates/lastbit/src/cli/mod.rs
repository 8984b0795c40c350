//! The command line, for programs that embed it.

mod args;
mod audit;
mod bench;
mod board;
mod compile;
mod diff;
mod explain;
mod files;
mod kernel;
mod list;
mod merge;
mod race;
mod replay;
mod resume;
mod retried;
mod reveal;
mod suite;
mod supervise;
mod sweep;
mod sweeper;
mod tradeoff;
mod worker;

use args::{Cli, Command};
use clap::Parser;
use lastbit_report::{Failure, document};
use serde::Serialize;
use std::ffi::OsString;
use std::fmt::Display;
use std::io::{ErrorKind, Write};
use supervise::{Supervisor, supervised};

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
    lastbit_targets::fenv::standard(|| match &cli.worker {
        Some(order) => worker::serve(order, |order, board| match &cli.command {
            Command::Sweep(sweep) => sweeper::work(sweep, order, board),
            Command::List => list::work(order),
            Command::Audit(audit) => audit::work(audit, order, board),
            Command::Reveal(reveal) => reveal::work(reveal, order, board),
            Command::Replay(replay) => replay::work(replay, order, board),
            Command::Tradeoff(tradeoff) => tradeoff::work(tradeoff, order, board),
            Command::Bench(bench) => bench::work(bench, order, board),
            _ => Err("this command has no worker".into()),
        }),
        None => start(&cli, host, &args),
    })
}

fn start(&Cli { ref command, json, .. }: &Cli, host: &Host, args: &[OsString]) -> u8 {
    let with = |timeout, body: &dyn Fn(&Supervisor) -> u8| {
        let settings = match command {
            Command::Tradeoff(tradeoff) => tradeoff.race.settings(),
            Command::Bench(bench) => bench.race.settings(),
            _ => Vec::new(),
        };
        supervised(host, args, timeout, settings, body)
    };
    match command {
        Command::Sweep(sweep) => with(sweep.timeout, &|own| sweep::run(sweep, own, Output::new(json))),
        Command::Audit(audit) => with(audit.kernel.timeout, &|own| audit::run(audit, own, Output::new(json))),
        Command::Reveal(reveal) => {
            with(reveal.kernel.timeout, &|own| kernel::supervise(&reveal.target, own, Output::new(json), reveal::show))
        }
        Command::Replay(replay) => with(replay.kernel.timeout, &|own| replay::run(replay, own, Output::new(json))),
        Command::Tradeoff(tradeoff) => {
            with(tradeoff.kernel.timeout, &|own| tradeoff::run(tradeoff, own, Output::new(json)))
        }
        Command::Bench(bench) => with(bench.kernel.timeout, &|own| bench::run(bench, own, Output::new(json))),
        Command::Init(init) => suite::init::run(init, Output::new(json)),
        Command::Lock(lock) => with(Default::default(), &|own| suite::lock::run(lock, own, Output::new(json))),
        Command::Check(check) => with(Default::default(), &|own| suite::check::run(check, own, Output::new(json))),
        Command::Merge(merge) => merge::run(merge, Output::new(json)),
        Command::Compile(compile) => compile::run(compile, Output::new(json)),
        Command::Explain(explain) => {
            let mut output = Output::new(json);
            match explain::run(explain) {
                Ok(report) => output.result(report.verdict.exit_status(), report),
                Err(message) => output.failure(None, message),
            }
            output.finish()
        }
        Command::Diff(diff) => diff::run(diff, Output::new(json)),
        Command::List => with(Default::default(), &|own| list::run(own, Output::new(json))),
    }
}

/// Prints results as text when they come, or as one JSON object at the end, and keeps the worst status.
struct Output<T> {
    json: bool,
    results: Vec<T>,
    summary: Option<serde_json::Value>,
    failures: Vec<Failure>,
    status: u8,
}

impl<T: Serialize> Output<T> {
    fn new(json: bool) -> Output<T> {
        Output { json, results: Vec::new(), summary: None, failures: Vec::new(), status: 0 }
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

    /// Prints it, unless JSON was asked for.
    fn text(&mut self, text: &str) {
        if !self.json {
            self.print(text);
        }
    }

    fn result(&mut self, status: u8, result: T)
    where
        T: Display,
    {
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

    /// Writes these reports and the failures so far as JUnit, if there is a path.
    fn junit(&mut self, path: Option<&std::path::Path>, reports: &[lastbit_report::CheckReport]) {
        let written = path.map(|path| files::atomic(path)?(lastbit_report::junit(reports, &self.failures).as_bytes()));
        written.and_then(Result::err).into_iter().for_each(|cause| self.failure(None, cause));
    }

    fn finish(mut self) -> u8 {
        if self.json {
            self.print(&(document(&self.results, self.summary.as_ref(), &self.failures) + "\n"));
        }
        self.status
    }
}
