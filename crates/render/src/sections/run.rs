//! What a page says of the run that a result came from: its machine, its command and its errors.

use crate::block::{Block, Section, Tone};
use lastbit_schema::{Document, Report, SweepReport};

/// One run's results and errors, with its command and machine.
pub(crate) type SavedRun = Document<Report>;

/// A sweep, and the run that it is from.
#[derive(Clone, Copy)]
pub(crate) struct SavedSweep<'a> {
    pub run: &'a SavedRun,
    pub report: &'a SweepReport,
}

impl SavedSweep<'_> {
    pub fn is_from_same_run(&self, other: &SavedSweep) -> bool {
        std::ptr::eq(self.run, other.run)
    }
}

/// The machine and the versions, in one line.
pub(crate) fn machine(run: &SavedRun) -> String {
    let fact = |name: &str| run.environment.get(name).map_or("?", String::as_str);
    let [cpu, os, arch, lastbit, mpfr] = ["cpu", "os", "arch", "lastbit", "mpfr"].map(fact);
    format!("{cpu}, {os} on {arch}; lastbit {lastbit}, MPFR {mpfr}")
}

/// These rows of facts, followed by the machine and the command that reproduce them.
pub(crate) fn facts(run: &SavedRun, mut rows: Vec<Vec<String>>) -> Block {
    rows.extend((!run.environment.is_empty()).then(|| vec!["machine".into(), machine(run)]));
    rows.extend(run.command.iter().map(|command| vec!["command".into(), command.clone()]));
    Block::Facts(rows)
}

/// The section on what could not be run, or the one that says there are no results. None if all is well.
pub(crate) fn errors(run: &SavedRun) -> Option<Section> {
    if run.errors.is_empty() && !run.results.is_empty() {
        return None;
    }
    let mut blocks = Vec::new();
    for error in &run.errors {
        // Lines after the first are a log, such as a compiler's.
        let (cause, log) = error.message.split_once('\n').unwrap_or((&error.message, ""));
        blocks.push(Block::Text(Tone::Bad, format!("{}: {cause}", error.target.as_deref().unwrap_or("Error"))));
        blocks.extend((!log.is_empty()).then(|| Block::Code(log.into())));
    }
    blocks.push(facts(run, Vec::new()));
    let title = if run.errors.is_empty() { "No results" } else { "What could not be run" };
    Some(Section { title: title.into(), tone: Tone::Bad, blocks })
}
