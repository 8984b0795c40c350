//! `check`: holding the code to the lock, and the lock to an earlier one.

mod conclusion;
mod history;
mod shards;

pub use conclusion::merged_conclusion;
pub use shards::{conclude_shards, merge_shards};

use crate::config::{Entry, Suite};
use crate::files::{LOCK, SUITE, SuiteFiles, updated_table};
use crate::measure::{LoadedEntry, LoadedFunction, LoadedVariant, check_kernel, load, overriding_limit};
use crate::published::{Lock, LockedEntry, RaisedEntry};
use crate::report::{Advice, ReportLog, Reporter, new_report};
use crate::runner::{Effort, Runner, SweepPlan};
use conclusion::{Extent, conclusion};
use lastbit_error::{Error, Result};
use lastbit_schema::{CheckSubject, Status, Verdict};

/// Errors are rounded up to nine digits, and this factor covers any difference that the rounding makes.
const ROUNDING_SLACK: f64 = 1.000001;

/// What the user asked of [`check`].
#[derive(Default)]
pub struct CheckOptions<'a> {
    /// The entries to check. With no names, it is all of them.
    pub names: &'a [String],
    /// Whether to search each function briefly, in place of its whole sweep.
    pub quick: bool,
    /// A git revision, since which no limit may have been raised.
    pub base: Option<&'a str>,
    /// Whether to accept the raises that `lock` has recorded since `base`.
    pub allow_raise: bool,
    /// The part of each sweep that the runner runs, as `I/N`, if it does not run all.
    pub shard: Option<&'a str>,
}

/// Runs the entries, reports each limit that is broken or raised, and ends with a line that sums up the run.
pub fn check(
    files: SuiteFiles,
    options: &CheckOptions,
    runner: &dyn Runner,
    reporter: &mut dyn Reporter,
) -> Result<()> {
    let suite = files.valid_suite(runner)?;
    let lock = files.lock()?;
    let entries = suite.chosen(options.names)?;
    let mut checker = Checker { options, runner, lock: &lock, log: ReportLog::new(reporter) };
    let base = options.base.map(|revision| checker.check_raises_since(revision)).transpose()?.unwrap_or_default();
    if !lock.entries.is_empty() || !lock.raises.is_empty() {
        for (name, locked) in files.dropped(&suite, &lock, &[]) {
            checker.log.refuse_raise(name, &locked.raises_to(None));
        }
        checker.check_table(files, &suite)?;
        checker.check_entries(&entries, &base)?;
    } else if checker.log.all_passed() {
        return Err(Error::usage(format!("nothing is published yet; {}", checker.run_lock())));
    }
    checker.conclude()
}

struct Checker<'a, 'r> {
    options: &'a CheckOptions<'a>,
    runner: &'a dyn Runner,
    lock: &'a Lock,
    log: ReportLog<'r>,
}

impl<'a> Checker<'a, '_> {
    /// The advice for anything that is out of date.
    fn run_lock(&self) -> String {
        format!("run `{}`", self.log.reporter.words_for(Advice::Lock))
    }

    /// Reports each raise since a revision. Returns the lock at that revision, or an empty lock if there was none.
    fn check_raises_since(&mut self, revision: &str) -> Result<Lock> {
        let Some(base) = history::lock_at(revision)? else {
            let warning = format!("warning: {revision} has no {LOCK} in this folder, so no limit was published then");
            self.log.reporter.note(warning.into());
            return Ok(Lock::default());
        };
        let mut raised = self.lock.raised_since(&base);
        if self.lock.records_since(&base).is_none() {
            let changes = vec!["the record of an earlier raise was changed or removed".into()];
            raised.push(RaisedEntry { name: LOCK.into(), changes, reason: None });
        }
        for RaisedEntry { name, changes, reason } in raised {
            let words_for = |advice| self.log.reporter.words_for(advice);
            let is_accepted = self.options.allow_raise && reason.is_some();
            let advice = match reason {
                Some(reason) if is_accepted => format!("Its recorded reason: {reason}"),
                Some(reason) => {
                    let option = words_for(Advice::Option("allow-raise"));
                    format!("Its recorded reason: {reason}\n           {option} accepts it.")
                }
                None => {
                    let command = words_for(Advice::Raise(None));
                    format!("No raise is recorded for that: restore the lock, and use `{command}`.")
                }
            };
            let notes = vec![format!("since {revision}, {}.", changes.join("; ")), advice];
            let verdict = if is_accepted { Verdict::Pass } else { Verdict::Fail };
            self.log.report(new_report(&name, CheckSubject::Promise { verdict }, Status::Raised, notes));
        }
        Ok(base)
    }

    fn check_table(&mut self, files: SuiteFiles, suite: &Suite) -> Result<()> {
        let Some(path) = files.table_path(suite, self.lock) else { return Ok(()) };
        let report = |verdict, status, note| new_report(path, CheckSubject::Table { verdict }, status, vec![note]);
        self.log.report(match updated_table(path, self.lock)? {
            None => report(Verdict::Pass, Status::Holds, "its table is the lock's".into()),
            Some(_) => {
                report(Verdict::Fail, Status::Stale, format!("its table is not the lock's; {}", self.run_lock()))
            }
        });
        Ok(())
    }

    /// Loads every entry and only then sweeps them, so that raises and failing witnesses show before the slow work.
    fn check_entries(&mut self, entries: &[&'a Entry], base: &Lock) -> Result<()> {
        let mut ready = Vec::new();
        for &entry in entries {
            match self.load_entry(entry, base) {
                Ok((loaded, locked)) => {
                    self.check_before_sweeping(&loaded, locked)?;
                    ready.push((loaded, locked));
                }
                Err(cause) => self.log.failure(&entry.name, cause),
            }
        }
        ready.iter().try_for_each(|(loaded, locked)| self.run_variants(loaded, locked))
    }

    fn load_entry(&self, entry: &'a Entry, base: &Lock) -> Result<(LoadedEntry<'a>, &'a LockedEntry)> {
        let Some(locked) = self.lock.entries.get(&entry.name) else {
            let source = if entry.is_pytest { "a test" } else { SUITE };
            return Err(Error::usage(format!("it is in {source} but not in {LOCK}; {}", self.run_lock())));
        };
        // Retry the base lock's witnesses too: a lock that was deleted and regenerated has lost its worst inputs.
        let both = [Some(locked), base.entries.get(&entry.name)];
        let measured: Vec<_> = both.into_iter().flatten().flat_map(|locked| &locked.measured).collect();
        Ok((load(self.runner, entry, &measured, overriding_limit(entry, locked))?, locked))
    }

    /// Reports what needs no sweep to find: a raise, a `max_ulp` edited down in the lock, or a witness that fails.
    fn check_before_sweeping(&mut self, loaded: &LoadedEntry, locked: &LockedEntry) -> Result<()> {
        let name = &loaded.entry.name;
        let changes = locked.raises_to(Some(&loaded.promise));
        if !changes.is_empty() {
            self.log.refuse_raise(name, &changes);
        }
        for function in loaded.functions() {
            if changes.is_empty() && understates_error(locked, function) {
                let note = format!("the lock's max_ulp is below the error at its own witness; {}", self.run_lock());
                let subject = CheckSubject::Promise { verdict: Verdict::Fail };
                self.log.report(new_report(name, subject, Status::Stale, vec![note]));
            }
            if let Some(witness) = function.retried.first_failure() {
                let plan = SweepPlan { limit: loaded.overriding_limit, ..SweepPlan::default() };
                let command = function.reproduction(plan, Some(witness))?;
                let title = function.function.title();
                let line = format!("{title}: a stored witness breaks the limit, as this shows: {command}");
                self.log.reporter.note(line.into());
            }
        }
        Ok(())
    }

    fn run_variants(&mut self, loaded: &LoadedEntry, locked: &LockedEntry) -> Result<()> {
        let effort = if self.options.quick { Effort::Quick } else { Effort::of_budget(loaded.promise.budget) };
        let plan = SweepPlan { limit: loaded.overriding_limit, effort, search: 0, may_shard_or_resume: true };
        for variant in &loaded.variants {
            if self.runner.is_cancelled() {
                return Err(Error::interrupted());
            }
            let report = match variant {
                LoadedVariant::Function(function) => function.sweep(plan, Some(locked)).map(|swept| swept.report),
                LoadedVariant::Kernel(kernel) => check_kernel(self.runner, *kernel),
            };
            match report {
                Ok(report) => self.log.report(report),
                Err(cause) => self.log.failure(&variant.title(), cause),
            }
        }
        Ok(())
    }

    fn conclude(self) -> Result<()> {
        let extent = match self.options.shard {
            Some(shard) => Extent::Shard(shard),
            None if self.options.quick => Extent::Quick(self.log.reporter.words_for(Advice::Option("quick"))),
            None => Extent::Whole,
        };
        let line = match self.log.verdict() {
            Verdict::Pass => conclusion(&self.log.reports, self.lock, self.options.base, extent)?,
            Verdict::Fail => "FAIL".into(),
            Verdict::Incomplete | Verdict::Measured => return Ok(()),
        };
        self.log.reporter.text(format!("\n{line}\n").into());
        Ok(())
    }
}

/// Whether the lock contradicts itself: a witness still gives its stored result, yet that result's error exceeds the
/// stored `max_ulp`.
fn understates_error(locked: &LockedEntry, function: &LoadedFunction) -> bool {
    locked.measured.iter().any(|old| {
        let mut unchanged = function.retried.witnesses.iter().filter(|again| old.witnesses.contains(&again.now));
        unchanged.any(|again| again.ulp > old.max_ulp * ROUNDING_SLACK)
    })
}
