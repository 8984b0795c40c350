//! The commands on `lastbit.toml` and its lock.

pub(super) mod check;
pub(super) mod init;
pub(super) mod lock;
mod promise;
mod searches;
mod trial;

use crate::output::Output;
use crate::request::SuitePlace;
use lastbit_error::{Error, Result, message};
use lastbit_float::names;
use lastbit_schema::{CheckReport, Checked, Status, Verdict};
use lastbit_suite::{Entry, LOCK, Lock, Locked, MAX_BYTES, SUITE, Suite};
use lastbit_system::read_text;
use std::path::Path;

/// A suite, its lock and its published table.
pub(crate) struct SuiteFiles<'a>(pub &'a SuitePlace);

impl SuiteFiles<'_> {
    /// The folder of the lock.
    pub fn folder(&self) -> &Path {
        self.0.folder.as_deref().unwrap_or(Path::new("."))
    }

    pub fn suite(&self) -> Result<Suite> {
        let text = match &self.0.pytest {
            Some(text) => text.clone(),
            None if Path::new(SUITE).exists() => read_text(SUITE.as_ref(), MAX_BYTES)?,
            // Tests may own all of a lock.
            None if Path::new(LOCK).exists() => String::new(),
            None => return Err(Error::usage(format!("this folder has no {SUITE}; `lastbit init FILE` writes one"))),
        };
        let suite =
            Suite::parse(&text).and_then(|suite| suite.entries.iter().try_for_each(trial::validate).map(|()| suite));
        let mut suite = suite.map_err(|cause| {
            if self.0.pytest.is_some() { cause } else { cause.reworded(|cause| message!("{}, {}", SUITE, cause)) }
        })?;
        suite.entries.iter_mut().for_each(|entry| entry.is_pytest = self.0.pytest.is_some());
        Ok(suite)
    }

    /// An empty one if there is none.
    pub fn lock(&self) -> Result<Lock> {
        match self.folder().join(LOCK) {
            path if path.exists() => Lock::parse(&read_text(&path, MAX_BYTES)?)
                .map_err(|cause| cause.reworded(|cause| message!("{}, {}", format!("{LOCK}"), cause))),
            _ => Ok(Lock::default()),
        }
    }

    /// A table that was once published is kept true for as long as it is there.
    pub fn table<'a>(&self, suite: &'a Suite, lock: &'a Lock) -> Option<&'a String> {
        suite.table.as_ref().or(lock.table.as_ref().filter(|path| self.0.pytest.is_none() && table(path, lock).is_ok()))
    }

    /// The lock's entries that the suite no longer has. Only pytest knows which tests are gone, and names them in `raised`.
    fn dropped<'a>(&self, suite: &Suite, lock: &'a Lock, raised: &[String]) -> Vec<(&'a String, &'a Locked)> {
        let is_ours = |name: &String, locked: &Locked| {
            if self.0.pytest.is_some() { raised.contains(name) } else { !locked.promise.pytest }
        };
        lock.entries
            .iter()
            .filter(|(name, locked)| is_ours(name, locked) && suite.entries.iter().all(|entry| entry.name != **name))
            .collect()
    }
}

/// The entries with these names, or all.
fn chosen<'a>(suite: &'a Suite, wanted: &[String]) -> Result<Vec<&'a Entry>> {
    let all: Vec<(&str, ())> = suite.entries.iter().map(|entry| (entry.name.as_str(), ())).collect();
    wanted.iter().try_for_each(|name| names::choose("entry", name, &all))?;
    let is_wanted =
        |entry: &&Entry| wanted.is_empty() || wanted.iter().any(|name| name.trim().eq_ignore_ascii_case(&entry.name));
    Ok(suite.entries.iter().filter(is_wanted).collect())
}

/// The user's Markdown as it is, and as the lock would have it.
fn table(path: &str, lock: &Lock) -> Result<[String; 2]> {
    let text = read_text(path.as_ref(), MAX_BYTES)?;
    lastbit_suite::with_table(&text, lock).map(|fresh| [text, fresh]).map_err(|cause| cause.about(path))
}

fn show(output: &mut Output, report: CheckReport) {
    output.text(report.to_string());
    output.keep(report);
}

/// Reports that an entry would promise less than the lock does.
fn refuse(output: &mut Output, name: &str, changes: &[String]) {
    let advice = format!("Undo that, or run: lastbit lock --raise {} --reason '...'", crate::request::quoted(name));
    let notes = vec![format!("{}.", changes.join("; ")), advice];
    show(output, CheckReport::new(name, "", Checked::Promise { verdict: Verdict::Fail }, Status::Raised, notes));
}
