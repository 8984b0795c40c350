//! Making reports, and handing them to the front end.

use lastbit_error::{Error, Message};
use lastbit_schema::{CheckReport, CheckSubject, Status, Verdict};

/// Something that the user is told to type. Its words depend on whether they ran the command, pytest or a program.
#[derive(Clone, Copy, Debug)]
pub enum Advice<'a> {
    /// The command that writes the lock.
    Lock,
    /// The command that records a raise: in full if an entry's name is given, and otherwise only its first words.
    Raise(Option<&'a str>),
    /// The option of `lock` or `check` with this name.
    Option(&'static str),
}

/// Takes what `lock` and `check` find, as they find it.
pub trait Reporter {
    /// A result.
    fn report(&mut self, report: CheckReport);

    /// An entry that could not be run. The others go on.
    fn failure(&mut self, name: &str, error: Error);

    /// Text that follows the results.
    fn text(&mut self, text: Message);

    /// A line that is no result, such as a warning.
    fn note(&mut self, line: Message);

    /// Spells the advice for this front end: as a command or flag, a pytest option, and so on.
    fn words_for(&self, advice: Advice) -> String;
}

/// A report with no baseline and no witnesses.
pub(crate) fn new_report(name: &str, subject: CheckSubject, status: Status, notes: Vec<String>) -> CheckReport {
    CheckReport {
        name: name.into(),
        variant: String::new(),
        status,
        cause: None,
        notes,
        reproduce: None,
        baseline: None,
        witness_max_ulp: 0.0,
        witness_fails: false,
        climbing: false,
        subject,
    }
}

/// A reporter, with a record of what it has been given.
pub(crate) struct ReportLog<'a> {
    pub reporter: &'a mut dyn Reporter,
    pub reports: Vec<CheckReport>,
    has_errors: bool,
}

impl<'a> ReportLog<'a> {
    pub fn new(reporter: &'a mut dyn Reporter) -> ReportLog<'a> {
        ReportLog { reporter, reports: Vec::new(), has_errors: false }
    }

    pub fn report(&mut self, report: CheckReport) {
        self.reports.push(report.clone());
        self.reporter.report(report);
    }

    pub fn failure(&mut self, name: &str, error: Error) {
        self.has_errors = true;
        self.reporter.failure(name, error);
    }

    /// Reports a failure: the entry would promise less than the lock does. `changes` describes each loosening.
    pub fn refuse_raise(&mut self, name: &str, changes: &[String]) {
        let advice = format!("Undo that, or run: {}", self.reporter.words_for(Advice::Raise(Some(name))));
        let notes = vec![format!("{}.", changes.join("; ")), advice];
        self.report(new_report(name, CheckSubject::Promise { verdict: Verdict::Fail }, Status::Raised, notes));
    }

    /// The overall verdict so far. Incomplete, for an entry that could not be run or finished, takes priority over
    /// Fail.
    pub fn verdict(&self) -> Verdict {
        let has = |verdict: Verdict| self.reports.iter().any(|report| report.verdict() == verdict);
        if self.has_errors || has(Verdict::Incomplete) {
            Verdict::Incomplete
        } else if has(Verdict::Fail) {
            Verdict::Fail
        } else {
            Verdict::Pass
        }
    }

    pub fn all_passed(&self) -> bool {
        self.verdict() == Verdict::Pass
    }
}
