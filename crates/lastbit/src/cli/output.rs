//! Where a command's results go.

use super::{COULD_NOT_RUN, Session, files};
use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::AnsiColor;
use lastbit_schema::{Document, Failure, Page, Saved};
use serde::Serialize;
use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The words that start a verdict's line.
const COLOURS: [(AnsiColor, &str); 3] = [
    (AnsiColor::Green, "PASS MATCH FASTER identical equivalent"),
    (AnsiColor::Red, "FAIL NO WRONG BROKEN RAISED STALE divergent"),
    (AnsiColor::Yellow, "INCOMPLETE SLOWER"),
];

/// What the user asked for.
#[derive(Clone)]
pub(super) struct Destination {
    pub json: bool,
    pub html: Option<PathBuf>,
    /// It takes both the text and the JSON.
    pub session: Option<Arc<Session>>,
    pub command: String,
    /// Whether a file goes to standard output, and so the text to standard error.
    pub is_text_aside: bool,
}

/// Prints results as text when they come, or as one JSON object at the end, and keeps the worst status.
pub(super) struct Output<T> {
    pub json: bool,
    pub document: Document<T>,
    pub status: u8,
    destination: Destination,
}

/// Only for a terminal, and not under `NO_COLOR`.
fn coloured(text: &str) -> String {
    let line = |line: &str| {
        let (word, rest) = line.split_at(line.find([' ', ':', '\n']).unwrap_or(0));
        let style = COLOURS.iter().find(|(_, words)| words.split(' ').any(|own| own == word));
        style
            .map(|(colour, _)| colour.on_default().bold())
            .map_or(line.into(), |style| format!("{style}{word}{style:#}{rest}"))
    };
    match AutoStream::choice(&std::io::stdout()) {
        ColorChoice::Never => text.into(),
        _ => text.split_inclusive('\n').map(line).collect(),
    }
}

impl Destination {
    pub fn open<T>(&self) -> Output<T> {
        let mut document = Document::new(Vec::new());
        document.command = Some(self.command.clone());
        Output { json: self.json, document, status: 0, destination: self.clone() }
    }
}

impl<T: Serialize> Output<T> {
    /// Prints it as it is.
    pub fn print(&mut self, text: &str) {
        if let Some(session) = &self.destination.session {
            return session.add(false, text);
        }
        if self.destination.is_text_aside {
            return self.aside(text.strip_suffix('\n').unwrap_or(text));
        }
        if let Err(error) = files::write_standard_output(text.as_bytes()) {
            self.failure(None, format!("cannot write the results: {error}"))
        }
    }

    /// Prints it for people, unless JSON was asked for.
    pub fn text(&mut self, text: &str) {
        match self.destination.session {
            _ if self.json => {}
            Some(_) => self.print(text),
            None if self.destination.is_text_aside => self.print(text),
            None => self.print(&coloured(text)),
        }
    }

    pub fn result(&mut self, status: u8, result: T)
    where
        T: Display,
    {
        self.text(&format!("{}{result}", if self.document.results.is_empty() { "" } else { "\n" }));
        self.keep(status, result);
    }

    /// Takes a result without printing it as text.
    pub fn keep(&mut self, status: u8, result: T) {
        self.status = self.status.max(status);
        self.document.results.push(result);
    }

    pub fn failure(&mut self, target: Option<&str>, message: String) {
        let lead = target.map(|target| format!("{target}: ")).unwrap_or_default();
        self.aside(&format!("error: {lead}{message}"));
        self.document.errors.push(Failure { target: target.map(String::from), message });
        self.status = COULD_NOT_RUN;
    }

    fn aside(&self, line: &str) {
        if self.destination.session.is_none() {
            let _ = writeln!(anstream::stderr(), "{line}");
        }
    }

    /// Writes these reports and the failures so far as JUnit, if there is a path.
    pub fn junit(&mut self, path: Option<&Path>, reports: &[lastbit_schema::CheckReport]) {
        let written =
            path.map(|path| files::atomic(path)?(lastbit_schema::junit(reports, &self.document.errors).as_bytes()));
        written.and_then(Result::err).into_iter().for_each(|cause| self.failure(None, cause));
    }

    /// It goes through the JSON, so that it is the page that `report` would make.
    fn page(&self, path: &Path) -> Result<String, String> {
        files::atomic(path)?(Page::new(&[Saved::read(&self.document.to_string())?]).html().as_bytes())
    }

    pub fn finish(mut self) -> u8 {
        match self.destination.html.as_deref().map(|path| self.page(path)) {
            Some(Ok(written)) => self.aside(&format!("Wrote {written}.")),
            Some(Err(cause)) => self.failure(None, cause),
            None => {}
        }
        match &self.destination.session {
            Some(session) => session.add(true, &self.document.to_string()),
            None if self.json => self.print(&self.document.to_string()),
            None => {}
        }
        self.status
    }
}
