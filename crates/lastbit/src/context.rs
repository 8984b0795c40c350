//! How a request is run: where its targets are called, who hears of its progress, and how it is cancelled.

use lastbit_error::{Error, Result, Spelling};
use lastbit_schema::{Failure, Report};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Something that happened during a run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A result, as soon as it is known.
    Report(&'a Report),
    /// Something could not be run. The rest may go on.
    Failure(&'a Failure),
    /// The next part of what the command prints.
    Text(&'a str),
    /// A line that is no result, such as a warning.
    Note(&'a str),
    /// How far a sweep in a worker process has come.
    Progress {
        /// Its target.
        name: &'a str,
        /// From 0 to 1.
        share: f64,
        /// How many inputs have been judged.
        inputs: u64,
    },
    /// That sweep has given a result, or has ended.
    ProgressEnded,
}

/// Where the code under test runs.
#[derive(Clone, Debug)]
pub(crate) enum Isolation {
    InProcess,
    /// A program and its arguments. With none, it is the running executable.
    Worker(Vec<OsString>),
}

/// Everything about a run that is not its request.
#[derive(Clone)]
#[must_use]
pub struct Context<'a> {
    pub(crate) isolation: Isolation,
    pub(crate) cancelled: Arc<AtomicBool>,
    pub(crate) spelling: Spelling,
    pub(crate) page: Option<PathBuf>,
    /// The command that the results record, if it is not the request's own.
    pub(crate) command: Option<String>,
    /// Whether the caller will print the JSON, so that no file may go to standard output.
    pub(crate) prints_json: bool,
    observer: Option<&'a (dyn Fn(Event) + Sync)>,
}

impl<'a> Context<'a> {
    /// Calls targets in this process, where a crash ends the program and a hang is not noticed.
    pub fn in_process() -> Context<'a> {
        Context {
            isolation: Isolation::InProcess,
            cancelled: Arc::default(),
            spelling: Spelling::Rust,
            page: None,
            command: None,
            prints_json: false,
            observer: None,
        }
    }

    /// Calls targets in copies of the running program, so that a crash or a hang is a result with its input.
    /// The program's `main` must first call [`serve_if_worker`](crate::serve_if_worker).
    pub fn isolated() -> Context<'a> {
        Context::isolated_in::<OsString>([])
    }

    /// The same, in another program of the same version, with its arguments. From a test, `["lastbit"]` will do.
    pub fn isolated_in<S: Into<OsString>>(command: impl IntoIterator<Item = S>) -> Context<'a> {
        Context { isolation: Isolation::Worker(command.into_iter().map(Into::into).collect()), ..Context::in_process() }
    }

    /// Stops the run soon after this flag is set. A sweep then reports what it has found, as incomplete.
    pub fn cancelled_by(self, flag: Arc<AtomicBool>) -> Context<'a> {
        Context { cancelled: flag, ..self }
    }

    /// Calls `observer` with each event, possibly from other threads.
    pub fn observed_by(self, observer: &'a (dyn Fn(Event) + Sync)) -> Context<'a> {
        Context { observer: Some(observer), ..self }
    }

    /// How text and failures write the options that they name.
    pub fn spelling(self, spelling: Spelling) -> Context<'a> {
        Context { spelling, ..self }
    }

    /// Also writes the results as a page, to this `.html` file.
    pub fn html(self, path: impl Into<PathBuf>) -> Context<'a> {
        Context { page: Some(path.into()), ..self }
    }

    pub(crate) fn tell(&self, event: Event) {
        self.observer.inspect(|observer| observer(event));
    }

    pub(crate) fn note(&self, line: impl Into<lastbit_error::Message>) {
        self.tell(Event::Note(&line.into().spelled(self.spelling)));
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// An error once the run is cancelled.
    pub(crate) fn go_on(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::interrupted()) } else { Ok(()) }
    }
}
