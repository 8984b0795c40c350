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
mod outputs;
mod race;
mod replay;
mod report;
mod resume;
mod retried;
mod reveal;
mod suite;
mod supervise;
mod sweep;
mod sweeper;
mod tradeoff;
mod words;
mod worker;

use args::{Cli, Command};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use files::Sink;
use output::{Destination, Output};
use outputs::RunFiles;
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
    let matches = Cli::command().try_get_matches_from([OsString::from("lastbit")].iter().chain(&args));
    let (cli, matches) = match matches.and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches))) {
        Ok(parsed) => parsed,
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
        None => start(&cli, &matches, host, &args),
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

/// Refuses an `--html` that has no page, or would replace another sort of file.
fn check_page(Cli { command, html, .. }: &Cli) -> Result<(), String> {
    let Some(path) = html else { return Ok(()) };
    match command {
        Command::Report(_) => Err("`report` writes its page with -o FILE.html".into()),
        Command::Init(_) | Command::List | Command::Completions { .. } => {
            Err("this command has no page; drop --html".into())
        }
        Command::Sweep(sweep) if sweep.show_source => Err("--show-source has no page; drop --html".into()),
        _ if matches!(Sink::of(path), Sink::File) && !["html", "htm"].contains(&files::extension(path).as_str()) => {
            Err(format!("{} must end in .html; `lastbit report` writes the other kinds of page", path.display()))
        }
        _ => Ok(()),
    }
}

fn start(cli @ Cli { command, json, html, .. }: &Cli, matches: &ArgMatches, host: &Host, args: &[OsString]) -> u8 {
    let typed = args.iter().map(|arg| arg.to_string_lossy().into_owned());
    let line = words::command_line(words::without(&["--html", "--junit", "--resume"], typed));
    let files = RunFiles::of(cli, matches);
    let is_text_aside = files.takes_standard_output() && !json;
    let to =
        &Destination { json: *json, html: html.clone(), session: host.session.clone(), command: line, is_text_aside };
    let refuse = |message: String| {
        let mut output = Destination { html: None, ..to.clone() }.open::<()>();
        output.failure(None, message);
        output.finish()
    };
    if let Err(message) = check_page(cli).and_then(|()| files.check(*json)) {
        return refuse(message);
    }
    let with = |timeout, body: &dyn Fn(&Supervisor) -> u8| {
        let mut settings = match command {
            Command::Tradeoff(tradeoff) => tradeoff.race.settings(),
            Command::Bench(bench) => bench.race.settings(),
            _ => Vec::new(),
        };
        if !is_text_aside {
            return supervised(host, args, timeout, settings, body);
        }
        let spooled = tempfile::NamedTempFile::new().and_then(|spool| {
            settings.push((files::SPOOL, spool.path().display().to_string()));
            let status = supervised(host, args, timeout, settings, body);
            files::write_standard_output(&std::fs::read(spool.path())?).map(|()| status)
        });
        spooled.unwrap_or_else(|error| refuse(format!("cannot write to standard output: {error}")))
    };
    match command {
        Command::Sweep(sweep) => with(sweep.timeout, &|own| sweep::run(sweep, own, to.open())),
        Command::Audit(audit) => with(audit.kernel.timeout, &|own| audit::run(audit, own, to.open())),
        Command::Reveal(reveal) => {
            with(reveal.kernel.timeout, &|own| kernel::supervise(&reveal.target, own, to.open(), reveal::show))
        }
        Command::Replay(replay) => with(replay.kernel.timeout, &|own| replay::run(replay, own, to.open())),
        Command::Tradeoff(tradeoff) => with(tradeoff.kernel.timeout, &|own| tradeoff::run(tradeoff, own, to.open())),
        Command::Bench(bench) => with(bench.kernel.timeout, &|own| bench::run(bench, own, to.open())),
        Command::Init(init) => suite::init::run(init, to.open()),
        Command::Lock(lock) => with(Default::default(), &|own| suite::lock::run(lock, own, to.open())),
        Command::Check(check) => with(Default::default(), &|own| suite::check::run(check, own, to.open())),
        Command::Merge(merge) => merge::run(merge, to.open()),
        Command::Report(report) => report::run(report, to.open()),
        Command::Compile(compile) => compile::run(compile, to.open()),
        Command::Explain(explain) => explain::run(explain, to.open()),
        Command::Diff(diff) => diff::run(diff, to.open()),
        Command::List => with(Default::default(), &|own| list::run(own, to.open())),
        Command::Completions { shell } => {
            let (mut script, mut output) = (Vec::new(), to.open::<()>());
            clap_complete::generate(*shell, &mut Cli::command(), "lastbit", &mut script);
            output.print(&String::from_utf8_lossy(&script));
            output.status
        }
    }
}
