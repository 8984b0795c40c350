//! `lock`: measuring the entries, and writing their limits to the lock and the table.

mod entry;
mod limit;
mod searches;

use crate::config::Suite;
use crate::files::{LOCK, SUITE, SuiteFiles, updated_table};
use crate::measure::{load, overriding_limit};
use crate::published::{Lock, LockedEntry, RaisedEntry, RecordedRaise};
use crate::report::{Advice, ReportLog, Reporter};
use crate::runner::Runner;
use entry::PendingEntry;
use lastbit_error::{Error, Result};
use lastbit_system::files::atomic;
use std::fs::File;

/// What the user asked of [`lock`].
#[derive(Default)]
pub struct LockOptions<'a> {
    /// The entries to measure. With no names, it is all of them.
    pub names: &'a [String],
    /// Whether to lower each limit that the suite does not state.
    pub tighten: bool,
    /// The entries that may promise less than they did.
    pub raise: &'a [String],
    /// The reason to record for those raises.
    pub reason: &'a str,
    /// Whether to drop the measurements from other platforms.
    pub forget: bool,
}

/// Measures the entries, and publishes their limits. If any fails, or would be raised unasked, nothing is written.
pub fn lock(files: SuiteFiles, options: &LockOptions, runner: &dyn Runner, reporter: &mut dyn Reporter) -> Result<()> {
    let mut log = ReportLog::new(reporter);
    let suite = files.valid_suite(runner)?;
    // A second `lock` waits here, and then starts from what the first wrote.
    let _folder_lock = File::open(files.folder)
        .and_then(|folder| folder.lock().map(|()| folder))
        .map_err(|error| Error::system(format!("cannot lock the folder: {error}")))?;
    let old = files.lock()?;
    let lock_path = files.lock_path();
    let write_lock = atomic(&lock_path)?;
    check_before_measuring(&suite, &old, options, &log)?;

    let mut new = old.clone();
    for (name, dropped) in files.dropped(&suite, &old, options.raise) {
        new.entries.remove(name);
        if !options.raise.contains(name) {
            log.refuse_raise(name, &dropped.raises_to(None));
        }
    }
    // Every entry is loaded before any is measured, so that a raise is refused before the long work.
    let pending = load_entries(&suite, &old, options, runner, &mut log)?;
    if log.all_passed() {
        for entry in pending {
            let name = &entry.loaded.entry.name;
            if let Some(locked) = entry.lock(&mut log).map_err(|cause| cause.about(name))? {
                new.entries.insert(name.clone(), locked);
            }
        }
    }
    if !log.all_passed() {
        log.reporter.text(format!("\n{LOCK} is as it was.\n").into());
        return Ok(());
    }
    for RaisedEntry { name, changes, .. } in new.raised_since(&old) {
        if !options.raise.contains(&name) {
            log.refuse_raise(&name, &changes);
            return Ok(());
        }
        let from = old.entries[&name].promise.clone();
        let to = new.entries.get(&name).map(|entry| entry.promise.clone());
        new.raises.push(RecordedRaise { name, reason: options.reason.trim().into(), changes, from, to });
    }

    let table_path = files.table_path(&suite, &old);
    // Under pytest the lock's `table` is left alone: `lastbit.toml` was not read, so the table may still be wanted.
    if files.pytest.is_none() {
        new.table = table_path.cloned();
    }
    write_lock(new.text().as_bytes())?;
    let limits: String = new.entries.iter().map(|(name, entry)| limit_line(name, entry)).collect();
    log.reporter.text(format!("\nWrote {LOCK}, with these limits:\n{limits}").into());
    if let Some(path) = table_path
        && let Some(text) = updated_table(path, &new)?
    {
        let written = atomic(path.as_ref())?(text.as_bytes())?;
        log.reporter.text(format!("Wrote the table in {written}.\n").into());
    }
    Ok(())
}

/// Catches mistakes before the slow sweeps: a raise with no reason or of an unknown entry, an empty suite, and a table
/// file that is unreadable or lacks its markers.
fn check_before_measuring(suite: &Suite, old: &Lock, options: &LockOptions, log: &ReportLog) -> Result<()> {
    let has_reason = !options.reason.trim().is_empty();
    if let Some(name) = options.raise.iter().find(|name| !has_reason || !old.entries.contains_key(*name)) {
        let reason = log.reporter.words_for(Advice::Option("reason"));
        return Err(Error::usage(format!("to raise `{name}`, it must be in {LOCK}, and {reason} must say why")));
    }
    if suite.entries.is_empty() && old.entries.is_empty() {
        return Err(Error::usage(format!("{SUITE} has no entries; add a [[function]] with a name and a target")));
    }
    suite.table.iter().try_for_each(|path| updated_table(path, old).map(drop))
}

/// Loads the chosen entries. One that promises less than its lock entry, and is not in `options.raise`, is reported and
/// left out.
fn load_entries<'a>(
    suite: &'a Suite,
    lock: &'a Lock,
    options: &LockOptions,
    runner: &'a dyn Runner,
    log: &mut ReportLog,
) -> Result<Vec<PendingEntry<'a>>> {
    let mut pending = Vec::new();
    for entry in suite.chosen(options.names)? {
        let old = lock.entries.get(&entry.name);
        let is_raising = options.raise.contains(&entry.name);
        // The old promise still binds the entry, unless the user is raising it.
        let binding = old.filter(|_| !is_raising);
        let measured: Vec<_> = old.iter().flat_map(|old| &old.measured).collect();
        let limit = binding.and_then(|old| overriding_limit(entry, old));
        let loaded = load(runner, entry, &measured, limit).map_err(|cause| cause.about(&entry.name))?;
        let changes = binding.map(|old| old.raises_to(Some(&loaded.promise))).unwrap_or_default();
        if !changes.is_empty() {
            log.refuse_raise(&entry.name, &changes);
            continue;
        }
        pending.push(PendingEntry {
            runner,
            loaded,
            old,
            is_raising,
            is_tightening: options.tighten,
            keeps_other_platforms: !options.forget,
        });
    }
    Ok(pending)
}

fn limit_line(name: &str, entry: &LockedEntry) -> String {
    let headroom = entry.headroom.as_ref().map(|share| format!(", with {share} of headroom")).unwrap_or_default();
    format!("  {name}: {}{headroom}\n", entry.promise.limit)
}
