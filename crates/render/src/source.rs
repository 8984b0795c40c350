//! The run that a result came from, as a page tells of it.

use crate::block::Block;
use lastbit_schema::{Document, Report, SweepReport};

/// What one run gave.
pub(crate) type Source = Document<Report>;

/// A sweep, and where it was saved.
#[derive(Clone, Copy)]
pub(crate) struct SavedSweep<'a> {
    pub source: &'a Source,
    pub report: &'a SweepReport,
}

/// The machine and the versions, in one line.
pub(crate) fn machine(source: &Source) -> String {
    let fact = |name: &str| source.environment.get(name).map_or("?", String::as_str);
    let [cpu, os, arch, lastbit, mpfr] = ["cpu", "os", "arch", "lastbit", "mpfr"].map(fact);
    format!("{cpu}, {os} on {arch}; lastbit {lastbit}, MPFR {mpfr}")
}

/// Some facts, then the environment and the command that reproduces them.
pub(crate) fn facts(source: &Source, mut rows: Vec<Vec<String>>) -> Block {
    rows.extend((!source.environment.is_empty()).then(|| vec!["machine".into(), machine(source)]));
    rows.extend(source.command.iter().map(|command| vec!["command".into(), command.clone()]));
    Block::Facts(rows)
}
