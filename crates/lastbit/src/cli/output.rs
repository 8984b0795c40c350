//! Where a command's results go.

use super::{COULD_NOT_RUN, Host, Session, files};
use lastbit_report::{Failure, document};
use serde::Serialize;
use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::sync::Arc;

/// Prints results as text when they come, or as one JSON object at the end, and keeps the worst status.
pub(super) struct Output<T> {
    pub json: bool,
    pub results: Vec<T>,
    pub summary: Option<serde_json::Value>,
    pub failures: Vec<Failure>,
    pub status: u8,
    /// It takes both the text and the JSON.
    session: Option<Arc<Session>>,
}

impl<T: Serialize> Output<T> {
    pub fn new(json: bool, host: &Host) -> Output<T> {
        Output {
            json,
            session: host.session.clone(),
            results: Vec::new(),
            summary: None,
            failures: Vec::new(),
            status: 0,
        }
    }

    pub fn print(&mut self, text: &str) {
        if let Some(session) = &self.session {
            return session.add(false, text);
        }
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
    pub fn text(&mut self, text: &str) {
        if !self.json {
            self.print(text);
        }
    }

    pub fn result(&mut self, status: u8, result: T)
    where
        T: Display,
    {
        if !self.json {
            self.print(&format!("{}{result}", if self.results.is_empty() { "" } else { "\n" }));
        }
        self.keep(status, result);
    }

    /// Takes a result without printing it as text.
    pub fn keep(&mut self, status: u8, result: T) {
        self.status = self.status.max(status);
        self.results.push(result);
    }

    pub fn failure(&mut self, target: Option<&str>, message: String) {
        if self.session.is_none() {
            let _ = writeln!(
                std::io::stderr(),
                "error: {}{message}",
                target.map(|target| format!("{target}: ")).unwrap_or_default()
            );
        }
        self.failures.push(Failure { target: target.map(String::from), message });
        self.status = COULD_NOT_RUN;
    }

    /// Writes these reports and the failures so far as JUnit, if there is a path.
    pub fn junit(&mut self, path: Option<&std::path::Path>, reports: &[lastbit_report::CheckReport]) {
        let written = path.map(|path| files::atomic(path)?(lastbit_report::junit(reports, &self.failures).as_bytes()));
        written.and_then(Result::err).into_iter().for_each(|cause| self.failure(None, cause));
    }

    pub fn finish(mut self) -> u8 {
        let json = || document(&self.results, self.summary.as_ref(), &self.failures) + "\n";
        match &self.session {
            Some(session) => session.add(true, &json()),
            None if self.json => self.print(&json()),
            None => {}
        }
        self.status
    }
}
