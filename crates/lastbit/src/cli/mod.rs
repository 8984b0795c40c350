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
mod output;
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
use output::Output;
use std::ffi::OsString;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};
use supervise::{Supervisor, supervised};

/// The status for bad input, or for a run that could not finish.
const COULD_NOT_RUN: u8 = 2;

/// What the embedding program provides.
#[derive(Clone, Debug, Default)]
pub struct Host {
    worker: Vec<OsString>,
    session: Option<Arc<Session>>,
}

/// For the Python package: a run that keeps its output, and leaves signals alone.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Session {
    /// Whether targets run in this process.
    pub in_process: bool,
    pub cancelled: AtomicBool,
    /// The text, and the JSON.
    pub output: Mutex<[String; 2]>,
}

impl Session {
    pub fn take(&self) -> [String; 2] {
        std::mem::take(&mut self.output.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn add(&self, is_json: bool, text: &str) {
        self.output.lock().unwrap_or_else(PoisonError::into_inner)[usize::from(is_json)] += text;
    }
}

impl Host {
    /// Sets the program, with its first arguments, that passes the rest of its arguments to [`run`]. Targets run in
    /// such a process, so that a crash is survived. The default is the running executable.
    pub fn worker(mut self, command: impl IntoIterator<Item = impl Into<OsString>>) -> Host {
        self.worker = command.into_iter().map(Into::into).collect();
        self
    }

    #[doc(hidden)]
    pub fn session(self, session: Arc<Session>) -> Host {
        Host { session: Some(session), ..self }
    }
}

/// Runs the command with `args`, which leave out the program's name, and gives its exit status.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>, host: &Host) -> u8 {
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    let cli = match parse(&args) {
        Ok(cli) => cli,
        Err(error) => {
            match &host.session {
                Some(session) => session.add(false, &error.to_string()),
                None => _ = error.print(),
            }
            return error.exit_code() as u8;
        }
    };
    lastbit_targets::fenv::standard(|| match &cli.worker {
        Some(order) => worker::serve(order, |order, board| work(&cli.command, order, board)),
        None => start(&cli, host, &args),
    })
}

fn parse(args: &[OsString]) -> Result<Cli, clap::Error> {
    Cli::try_parse_from([OsString::from("lastbit")].iter().chain(args))
}

/// A worker's part of a command.
fn work(command: &Command, order: &worker::Order, board: &board::Board) -> Result<(), String> {
    match command {
        Command::Sweep(sweep) => sweeper::work(sweep, order, board),
        Command::List => list::work(order),
        Command::Audit(audit) => audit::work(audit, order, board),
        Command::Reveal(reveal) => reveal::work(reveal, order, board),
        Command::Replay(replay) => replay::work(replay, order, board),
        Command::Tradeoff(tradeoff) => tradeoff::work(tradeoff, order, board),
        Command::Bench(bench) => bench::work(bench, order, board),
        _ => Err("this command has no worker".into()),
    }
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
        Command::Sweep(sweep) => with(sweep.timeout, &|own| sweep::run(sweep, own, Output::new(json, host))),
        Command::Audit(audit) => with(audit.kernel.timeout, &|own| audit::run(audit, own, Output::new(json, host))),
        Command::Reveal(reveal) => with(reveal.kernel.timeout, &|own| {
            kernel::supervise(&reveal.target, own, Output::new(json, host), reveal::show)
        }),
        Command::Replay(replay) => {
            with(replay.kernel.timeout, &|own| replay::run(replay, own, Output::new(json, host)))
        }
        Command::Tradeoff(tradeoff) => {
            with(tradeoff.kernel.timeout, &|own| tradeoff::run(tradeoff, own, Output::new(json, host)))
        }
        Command::Bench(bench) => with(bench.kernel.timeout, &|own| bench::run(bench, own, Output::new(json, host))),
        Command::Init(init) => suite::init::run(init, Output::new(json, host)),
        Command::Lock(lock) => with(Default::default(), &|own| suite::lock::run(lock, own, Output::new(json, host))),
        Command::Check(check) => {
            with(Default::default(), &|own| suite::check::run(check, own, Output::new(json, host)))
        }
        Command::Merge(merge) => merge::run(merge, Output::new(json, host)),
        Command::Compile(compile) => compile::run(compile, Output::new(json, host)),
        Command::Explain(explain) => {
            let mut output = Output::new(json, host);
            match explain::run(explain) {
                Ok(report) => output.result(report.verdict.exit_status(), report),
                Err(message) => output.failure(None, message),
            }
            output.finish()
        }
        Command::Diff(diff) => diff::run(diff, Output::new(json, host)),
        Command::List => with(Default::default(), &|own| list::run(own, Output::new(json, host))),
    }
}
