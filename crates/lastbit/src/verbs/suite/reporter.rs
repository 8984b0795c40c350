//! Passing on what `lock` and `check` find, and wording their advice.

use crate::output::Output;
use crate::request::quoted;
use lastbit_error::{Error, Message};
use lastbit_schema::CheckReport;
use lastbit_suite::{Advice, Reporter};

pub(super) struct SuiteOutput<'a, 'b> {
    pub output: &'a mut Output<'b>,
    /// Whether the user ran pytest, whose plugin has options of its own.
    pub is_pytest: bool,
}

impl Reporter for SuiteOutput<'_, '_> {
    fn report(&mut self, report: CheckReport) {
        self.output.text(report.to_string());
        self.output.keep(report);
    }

    fn failure(&mut self, name: &str, error: Error) {
        self.output.failure(Some(name), error);
    }

    fn text(&mut self, text: Message) {
        self.output.text(text);
    }

    fn note(&mut self, line: Message) {
        self.output.context.note(line);
    }

    fn words_for(&self, advice: Advice) -> String {
        let program = if self.is_pytest { "pytest" } else { "lastbit lock" };
        let prefix = if self.is_pytest { "--lastbit-" } else { "--" };
        match advice {
            Advice::Lock if self.is_pytest => format!("{program} {prefix}lock"),
            Advice::Lock => program.into(),
            Advice::Raise(None) => format!("{program} {prefix}raise"),
            Advice::Raise(Some(name)) => format!("{program} {prefix}raise {} {prefix}reason '...'", quoted(name)),
            Advice::Option(name) if self.is_pytest => format!("{prefix}{name}"),
            Advice::Option(name) => self.output.context.spelling.option(name, None),
        }
    }
}
