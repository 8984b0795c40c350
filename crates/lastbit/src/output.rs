//! Gathering what a run gives, and telling its observer as it comes.

use crate::context::{Context, Event};
use lastbit_error::{Error, Message, Result};
use lastbit_render::Page;
use lastbit_schema::{CheckReport, Document, Failure, Report};
use lastbit_system::files::atomic;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

/// The exit status for bad input, or for a run that could not finish.
pub(crate) const COULD_NOT_RUN: u8 = 2;

/// What a request makes for its `output` file. It is handed back if no file is named.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Product {
    /// The source that `compile` writes, or the Markdown of `report`.
    Text(String),
    /// The result of `replay`.
    Array(lastbit_array::Array<'static>),
}

/// All that a run gave. It displays as the text that the command prints.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The results and the failures. It displays as the command's JSON.
    pub document: Document<Report>,
    /// The errors behind the document's failures, each led by its target.
    pub errors: Vec<Error>,
    /// The command's: 0 if all passed or only measured, 1 if something failed, 2 if something could not run or finish.
    pub exit_status: u8,
    /// What was made, if the request named no file for it.
    pub product: Option<Product>,
    text: String,
}

impl Outcome {
    /// The results as a page, which is the one that `report` would make of their JSON.
    pub fn page(&self) -> Result<Page> {
        Ok(Page::new(&[Document::read(&self.document.to_string())?]))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// What results from this process depend on, beside their target.
fn environment() -> BTreeMap<String, String> {
    BTreeMap::from([
        ("lastbit".into(), env!("CARGO_PKG_VERSION").into()),
        ("mpfr".into(), lastbit_oracle::mpfr_version().to_string()),
        ("cpu".into(), lastbit_system::cpu()),
        ("arch".into(), std::env::consts::ARCH.into()),
        ("os".into(), std::env::consts::OS.into()),
    ])
}

/// An outcome in the making.
pub(crate) struct Output<'a> {
    pub context: &'a Context<'a>,
    pub outcome: Outcome,
}

impl<'a> Output<'a> {
    pub fn new(context: &'a Context<'a>, command: Option<String>) -> Output<'a> {
        let mut document = Document::new(Vec::new());
        document.command = command;
        document.environment = environment();
        let outcome = Outcome { document, errors: Vec::new(), exit_status: 0, product: None, text: String::new() };
        Output { context, outcome }
    }

    pub fn results(&self) -> &[Report] {
        &self.outcome.document.results
    }

    /// The results that are a suite's entries.
    pub fn checks(&self) -> Vec<CheckReport> {
        let check = |report: &Report| if let Report::Check(check) = report { Some((**check).clone()) } else { None };
        self.results().iter().filter_map(check).collect()
    }

    /// The worst exit status so far.
    pub fn status(&self) -> u8 {
        self.outcome.exit_status
    }

    /// Adds to the text for people.
    pub fn text(&mut self, text: impl Into<Message>) {
        let text = text.into().spelled(self.context.spelling);
        self.context.tell(Event::Text(&text));
        self.outcome.text += &text;
    }

    /// Takes a result, and adds its text as a paragraph.
    pub fn result(&mut self, report: impl Into<Report>) {
        let (report, gap) = (report.into(), if self.results().is_empty() { "" } else { "\n" });
        self.text(gap.to_owned() + &report.text(self.context.spelling));
        self.keep(report);
    }

    /// Takes a result whose text is given in another way, such as a table's row.
    pub fn keep(&mut self, report: impl Into<Report>) {
        let report = report.into();
        self.context.tell(Event::Report(&report));
        self.outcome.exit_status = self.status().max(report.exit_status());
        self.outcome.document.kind = Some(report.kind());
        self.outcome.document.results.push(report);
    }

    /// Records that something could not be run.
    pub fn failure(&mut self, target: Option<&str>, error: Error) {
        self.failure_with_status(target, error, COULD_NOT_RUN);
    }

    pub fn failure_with_status(&mut self, target: Option<&str>, error: Error, status: u8) {
        let message = error.message().spelled(self.context.spelling);
        let failure = Failure { kind: Some(error.kind()), target: target.map(String::from), message };
        self.context.tell(Event::Failure(&failure));
        self.outcome.document.errors.push(failure);
        self.outcome.errors.push(target.into_iter().fold(error, Error::about));
        self.outcome.exit_status = self.status().max(status);
    }

    /// Records the error of a step, if it has one.
    pub fn attempt(&mut self, target: Option<&str>, result: Result<()>) {
        result.unwrap_or_else(|error| self.failure(target, error));
    }

    /// Writes the suite's results and the failures so far as JUnit.
    pub fn write_junit(&self, path: &Path) -> Result<()> {
        atomic(path)?(lastbit_render::junit(&self.checks(), &self.outcome.document.errors).as_bytes()).map(drop)
    }
}
