//! The commands on `lastbit.toml` and its lock.

pub(super) mod check;
pub(super) mod init;
pub(super) mod lock;
mod promise;
mod searches;
mod trial;

use super::Output;
use super::outputs::RunFiles;
use lastbit_float::names;
use lastbit_schema::{CheckReport, Checked, Status, Verdict};
use lastbit_suite::{Entry, LOCK, Lock, Locked, MAX_BYTES, SUITE, Suite};
use lastbit_system::read_text;
use std::path::{Path, PathBuf};

/// Where the suite and its lock are. Only the Python package's pytest fixture sets these.
#[derive(clap::Args)]
pub(super) struct Place {
    #[arg(long, hide = true, default_value = ".")]
    folder: PathBuf,
    /// One test's entry, in place of the suite.
    #[arg(long, hide = true)]
    pytest: Option<String>,
}

impl Place {
    fn suite(&self) -> Result<Suite, String> {
        let text = match &self.pytest {
            Some(text) => text.clone(),
            None if Path::new(SUITE).exists() => read_text(SUITE.as_ref(), MAX_BYTES)?,
            // Tests may own all of a lock.
            None if Path::new(LOCK).exists() => String::new(),
            None => return Err(format!("this folder has no {SUITE}; `lastbit init FILE` writes one")),
        };
        let suite =
            Suite::parse(&text).and_then(|suite| suite.entries.iter().try_for_each(trial::validate).map(|()| suite));
        let mut suite =
            suite.map_err(|cause| if self.pytest.is_some() { cause } else { format!("{SUITE}, {cause}") })?;
        suite.entries.iter_mut().for_each(|entry| entry.is_pytest = self.pytest.is_some());
        Ok(suite)
    }

    /// An empty one if there is none.
    fn lock(&self) -> Result<Lock, String> {
        match self.folder.join(LOCK) {
            path if path.exists() => {
                Lock::parse(&read_text(&path, MAX_BYTES)?).map_err(|cause| format!("{LOCK}, {cause}"))
            }
            _ => Ok(Lock::default()),
        }
    }

    /// Adds all that the suite names. Only `lock` writes the lock and its table.
    pub fn add_files(&self, run: &mut RunFiles, is_locking: bool) {
        run.inputs.push(SUITE.into());
        let (suite, lock) = (self.suite().unwrap_or_default(), self.lock().unwrap_or_default());
        let table = self.table(&suite, &lock).map(|path| ("the table in", path.into()));
        for (what, path) in [("the lock", self.folder.join(LOCK))].into_iter().chain(table) {
            if is_locking { run.outputs.push((what, path)) } else { run.inputs.push(path) }
        }
        for entry in &suite.entries {
            run.inputs.extend(entry.recipe.iter().map(PathBuf::from));
            entry.get("spec").into_iter().for_each(|name| run.add_spec(name));
            for variant in &entry.variants {
                run.add_target(&entry.target, variant.cflags.as_deref().unwrap_or_default());
                variant.cc.iter().for_each(|line| run.add_command(line));
            }
        }
    }

    /// A table that was once published is kept true for as long as it is there.
    fn table<'a>(&self, suite: &'a Suite, lock: &'a Lock) -> Option<&'a String> {
        suite.table.as_ref().or(lock.table.as_ref().filter(|path| self.pytest.is_none() && table(path, lock).is_ok()))
    }

    /// The lock's entries that the suite no longer has. Only pytest knows which tests are gone, and names them in `raised`.
    fn dropped<'a>(&self, suite: &Suite, lock: &'a Lock, raised: &[String]) -> Vec<(&'a String, &'a Locked)> {
        let is_ours = |name: &String, locked: &Locked| {
            if self.pytest.is_some() { raised.contains(name) } else { !locked.promise.pytest }
        };
        lock.entries
            .iter()
            .filter(|(name, locked)| is_ours(name, locked) && suite.entries.iter().all(|entry| entry.name != **name))
            .collect()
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
    let advice = format!("Undo that, or run: lastbit lock --raise {} --reason '...'", crate::cli::words::quoted(name));
    let notes = vec![format!("{}.", changes.join("; ")), advice];
    show(output, CheckReport::new(name, "", Checked::Promise { verdict: Verdict::Fail }, Status::Raised, notes));
}
