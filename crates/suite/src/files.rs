//! Finding and reading the suite, its lock and its published table.

use crate::config::{Entry, PytestEntry, Suite};
use crate::published::{Lock, LockedEntry, with_table};
use crate::runner::Runner;
use lastbit_error::{Error, ErrorKind, Result, Spelling, message};
use lastbit_system::read_text;
use std::path::{Path, PathBuf};

/// The name of the file that the user writes.
pub const SUITE: &str = "lastbit.toml";
/// The name of the file that `lock` writes.
pub const LOCK: &str = "lastbit.lock";
/// The most bytes in any file that is read here.
pub(crate) const MAX_BYTES: u64 = 16 << 20;

/// Where the entries and their lock are.
#[derive(Clone, Copy)]
pub struct SuiteFiles<'a> {
    /// The folder of the lock. `lastbit.toml` is always in the current one.
    pub folder: &'a Path,
    /// Entries from pytest, in place of those of `lastbit.toml`.
    pub pytest: Option<&'a [PytestEntry]>,
}

/// Adds the file's name to an error: `line 3: ...` becomes `lastbit.toml, line 3: ...`.
pub(crate) fn in_file(file: &str, cause: Error) -> Error {
    cause.reworded(|cause| message!("{}, {}", file, cause))
}

impl SuiteFiles<'_> {
    /// The entries, whose settings have not been validated.
    pub fn suite(&self) -> Result<Suite> {
        match self.pytest {
            Some(entries) => Suite::of_pytest(entries),
            None if Path::new(SUITE).exists() => {
                Suite::parse(&read_text(SUITE.as_ref(), MAX_BYTES)?).map_err(|cause| in_file(SUITE, cause))
            }
            // Every entry of the lock may belong to pytest.
            None if self.lock_path().exists() => Ok(Suite::default()),
            None => Err(Error::usage(format!("this folder has no {SUITE}; `lastbit init FILE` writes one"))),
        }
    }

    /// The entries, once the runner has accepted the settings of each.
    pub(crate) fn valid_suite(&self, runner: &dyn Runner) -> Result<Suite> {
        let suite = self.suite()?;
        suite.entries.iter().try_for_each(|entry| validate(entry, runner))?;
        Ok(suite)
    }

    /// Where the lock is, or will be.
    pub fn lock_path(&self) -> PathBuf {
        self.folder.join(LOCK)
    }

    /// The lock, or an empty one if there is none.
    pub fn lock(&self) -> Result<Lock> {
        let path = self.lock_path();
        if !path.exists() {
            return Ok(Lock::default());
        }
        Lock::parse(&read_text(&path, MAX_BYTES)?).map_err(|cause| in_file(LOCK, cause))
    }

    /// The Markdown file with the published table. If `table` is removed from `lastbit.toml`, the file recorded in the
    /// lock is still kept up to date, until its `lastbit:begin` and `lastbit:end` markers are removed too.
    pub fn table_path<'a>(&self, suite: &'a Suite, lock: &'a Lock) -> Option<&'a String> {
        let is_still_published = |path: &&String| self.pytest.is_none() && updated_table(path, lock).is_ok();
        suite.table.as_ref().or(lock.table.as_ref().filter(is_still_published))
    }

    /// The lock's entries that the suite no longer has. `lastbit.toml` is not expected to list pytest's entries. Pytest
    /// passes one test's entry at a time, so there a missing entry counts as dropped only if `raised` names it.
    pub(crate) fn dropped<'a>(
        &self,
        suite: &Suite,
        lock: &'a Lock,
        raised: &[String],
    ) -> Vec<(&'a String, &'a LockedEntry)> {
        let is_dropped = |&(name, locked): &(&String, &LockedEntry)| {
            let is_expected = if self.pytest.is_some() { raised.contains(name) } else { !locked.promise.pytest };
            is_expected && suite.entries.iter().all(|entry| entry.name != *name)
        };
        lock.entries.iter().filter(is_dropped).collect()
    }
}

/// Refuses an entry that could not be run, and names the first line at fault.
fn validate(entry: &Entry, runner: &dyn Runner) -> Result<()> {
    let Err(cause) = runner.validate(entry) else { return Ok(()) };
    if entry.is_pytest {
        return Err(cause);
    }
    // Two settings may be valid alone and yet conflict, so add them one at a time and blame the first to fail.
    let error_at = |last: usize| {
        let so_far = Entry { settings: entry.settings[..=last].to_vec(), ..entry.clone() };
        Some(runner.validate(&so_far).err()?.about(format!("line {}", entry.settings[last].line?)))
    };
    let first = (0..entry.settings.len()).find_map(error_at).unwrap_or(cause);
    Err(in_file(SUITE, with_suite_keys(entry, first).with_kind(ErrorKind::Input)))
}

/// Spells the options in an entry's error as keys of `lastbit.toml`, where the user will fix them. A pytest entry's
/// options are Python keywords, so its error is left for the front end to spell.
pub(crate) fn with_suite_keys(entry: &Entry, cause: Error) -> Error {
    if entry.is_pytest { cause } else { cause.reworded(|message| message.spelled(Spelling::Suite).into()) }
}

/// The text of a Markdown file with its table rewritten from the lock, or None if the file is already up to date.
pub(crate) fn updated_table(path: &str, lock: &Lock) -> Result<Option<String>> {
    let current = read_text(path.as_ref(), MAX_BYTES)?;
    let updated = with_table(&current, lock).map_err(|cause| cause.about(path))?;
    Ok((updated != current).then_some(updated))
}
