//! The commands on `lastbit.toml` and its lock.

pub(super) mod check;
pub(super) mod init;
pub(super) mod lock;
mod trial;

use super::Output;
use lastbit_float::names;
use lastbit_report::{CheckReport, Checked, Status, Verdict};
use lastbit_suite::{Entry, LOCK, Lock, MAX_BYTES, SUITE, Suite};
use lastbit_targets::read_text;
use std::path::Path;

fn read_suite() -> Result<Suite, String> {
    if !Path::new(SUITE).exists() {
        return Err(format!("this folder has no {SUITE}; `lastbit init FILE` writes one"));
    }
    let suite = Suite::parse(&read_text(SUITE.as_ref(), MAX_BYTES)?)
        .and_then(|suite| suite.entries.iter().try_for_each(trial::validate).map(|()| suite));
    suite.map_err(|cause| format!("{SUITE}, {cause}"))
}

/// An empty one if there is none.
fn read_lock() -> Result<Lock, String> {
    match Path::new(LOCK).exists() {
        true => Lock::parse(&read_text(LOCK.as_ref(), MAX_BYTES)?).map_err(|cause| format!("{LOCK}, {cause}")),
        false => Ok(Lock::default()),
    }
}

/// The entries with these names, or all.
fn chosen<'a>(suite: &'a Suite, wanted: &[String]) -> Result<Vec<&'a Entry>, String> {
    let all: Vec<(&str, ())> = suite.entries.iter().map(|entry| (entry.name.as_str(), ())).collect();
    wanted.iter().try_for_each(|name| names::choose("entry", name, &all))?;
    let is_wanted =
        |entry: &&Entry| wanted.is_empty() || wanted.iter().any(|name| name.trim().eq_ignore_ascii_case(&entry.name));
    Ok(suite.entries.iter().filter(is_wanted).collect())
}

/// The user's Markdown as it is, and as the lock would have it.
fn table(path: &str, lock: &Lock) -> Result<[String; 2], String> {
    let text = read_text(path.as_ref(), MAX_BYTES)?;
    lastbit_suite::with_table(&text, lock).map(|fresh| [text, fresh]).map_err(|cause| format!("{path}: {cause}"))
}

fn show(output: &mut Output<CheckReport>, report: CheckReport) {
    output.text(&report.to_string());
    output.keep(report.verdict().exit_status(), report);
}

/// Reports that an entry would promise less than the lock does.
fn refuse(output: &mut Output<CheckReport>, name: &str, changes: &[String]) {
    let advice = format!("Undo that, or run: lastbit lock --raise {} --reason '...'", trial::quoted(name));
    let notes = vec![format!("{}.", changes.join("; ")), advice];
    show(output, CheckReport::new(name, "", Checked::Promise { verdict: Verdict::Fail }, Status::Raised, notes));
}
