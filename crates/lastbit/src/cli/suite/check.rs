//! `lastbit check`.

use super::trial::{Manner, Trial, load, locked_limit};
use super::{chosen, read_lock, read_suite, refuse, show, table};
use crate::cli::Output;
use crate::cli::supervise::Supervisor;
use clap::Args;
use lastbit_report::{CheckReport, Checked, Status, Verdict};
use lastbit_suite::{LOCK, Lock, SUITE};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Args)]
pub(in crate::cli) struct CheckArgs {
    /// The entries to check [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Search each function briefly, in place of its whole sweep
    #[arg(long)]
    quick: bool,
    /// Also fail if any limit was raised since this commit
    #[arg(long, value_name = "GIT_REV")]
    base: Option<String>,
    /// Accept raises that `lock --raise` has recorded since --base
    #[arg(long, requires = "base")]
    allow_raise: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Run this part of each sweep, counting from 1, for `merge`
    #[arg(long, value_name = "I/N", value_parser = |text: &str| crate::cli::resume::shard(text).map(|_| text.to_owned()))]
    shard: Option<String>,
    /// Keep progress in this file, and go on from it
    #[arg(long, value_name = "FILE")]
    resume: Option<String>,
}

fn git(arguments: &[&str]) -> Result<String, String> {
    let output = Command::new("git").args(arguments).output().map_err(|error| format!("cannot run git: {error}"))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

/// An empty one if that commit has none here.
fn lock_at(revision: &str) -> Result<Lock, String> {
    let commit = git(&["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]);
    let commit = commit
        .map_err(|cause| format!("git has no commit `{revision}` ({cause}); in a shallow clone, fetch it first"))?;
    if git(&["ls-tree", "--name-only", &commit, "--", LOCK])?.is_empty() {
        eprintln!("warning: {revision} has no {LOCK} in this folder, so no limit was published then");
        return Ok(Lock::default());
    }
    Lock::parse(&git(&["show", &format!("{commit}:./{LOCK}")])?)
        .map_err(|cause| format!("{LOCK} at {revision}, {cause}"))
}

fn check(options: &CheckArgs, supervisor: &Supervisor, output: &mut Output<CheckReport>) -> Result<(), String> {
    let (suite, lock) = (read_suite()?, read_lock()?);
    let (entries, base) = (chosen(&suite, &options.names)?, options.base.as_deref().map(lock_at).transpose()?);
    for (name, changes, reason) in base.iter().flat_map(|base| lock.raised_since(base)) {
        let is_accepted = options.allow_raise && reason.is_some();
        let advice = match reason {
            Some(reason) => format!(
                "Its recorded reason: {reason}{}",
                if is_accepted { "" } else { "\n           --allow-raise accepts it." }
            ),
            None => "No raise is recorded for that: restore the lock, and use `lastbit lock --raise`.".into(),
        };
        let notes =
            vec![format!("since {}, {}.", options.base.as_deref().unwrap_or_default(), changes.join("; ")), advice];
        let mut report = CheckReport::new(
            &name,
            "",
            Checked::Promise { verdict: if is_accepted { Verdict::Pass } else { Verdict::Fail } },
            Status::Raised,
            notes,
        );
        report.status = Status::Raised;
        show(output, report);
    }
    if lock.entries.is_empty() && lock.raises.is_empty() {
        return if output.status > 0 { Ok(()) } else { Err("nothing is published yet; run `lastbit lock`".into()) };
    }
    for (name, locked) in lock.entries.iter().filter(|(name, _)| suite.entries.iter().all(|entry| entry.name != **name))
    {
        refuse(output, name, &locked.promise.raises_to(None));
    }
    if let Some(path) = &suite.table {
        let [text, fresh] = table(path, &lock)?;
        let (verdict, note) = if text == fresh {
            (Verdict::Pass, "its table is the lock's")
        } else {
            (Verdict::Fail, "its table is not the lock's; run `lastbit lock`")
        };
        show(output, CheckReport::new(path, "", Checked::Table { verdict }, Status::Stale, vec![note.into()]));
    }
    let mut ready = Vec::new();
    for entry in entries {
        let locked = lock.entries.get(&entry.name);
        let limit = locked_limit(entry, locked);
        let unlocked = format!("it is in {SUITE} but not in {LOCK}; run `lastbit lock`");
        let Ok((locked, (promise, loaded))) = locked
            .ok_or(unlocked)
            .and_then(|own| Ok((own, load(entry, locked, limit, supervisor)?)))
            .map_err(|cause| output.failure(Some(&entry.name), cause))
        else {
            continue;
        };
        let changes = locked.promise.raises_to(Some(&promise));
        if !changes.is_empty() {
            refuse(output, &entry.name, &changes);
        }
        for (trial, retried) in Trial::all(entry, supervisor).zip(&loaded) {
            if let Some(failed) = retried.witnesses.iter().find(|own| own.fails) {
                let command = trial.reproduction(Manner { limit, ..Manner::default() }, retried, Some(&failed.now));
                eprintln!("{}: a stored witness breaks the limit, as this shows: {command}", trial.title());
            }
        }
        ready.push((entry, locked, Manner { limit, budget: promise.budget, quick: options.quick, more: &[] }, loaded));
    }
    let more: Vec<(String, String)> = [("shard", &options.shard), ("resume", &options.resume)]
        .into_iter()
        .filter_map(|(key, value)| Some((key.into(), value.clone()?)))
        .collect();
    for (entry, locked, manner, loaded) in ready {
        for (index, trial) in Trial::all(entry, supervisor).enumerate() {
            if supervisor.interrupted.load(Relaxed) {
                return Err("interrupted".into());
            }
            let report = match loaded.get(index) {
                Some(retried) => {
                    trial.sweep(Manner { more: &more, ..manner }, retried, Some(locked)).map(|(report, _)| Some(report))
                }
                None => trial.follow(output),
            };
            match report {
                Ok(report) => report.into_iter().for_each(|report| show(output, report)),
                Err(cause) => output.failure(Some(&trial.title()), cause),
            }
        }
    }
    Ok(())
}

pub(in crate::cli) fn run(options: &CheckArgs, supervisor: &Supervisor, mut output: Output<CheckReport>) -> u8 {
    check(options, supervisor, &mut output).unwrap_or_else(|cause| output.failure(None, cause));
    let extent = match &options.shard {
        Some(shard) => format!(" on shard {shard}"),
        None if options.quick => " on a sample; without --quick, more is tried".into(),
        None => String::new(),
    };
    output.text(
        &[format!("\nPASS: every limit holds{extent}.\n"), "\nFAIL\n".into(), String::new()]
            [usize::from(output.status)],
    );
    let reports = output.results.clone();
    output.junit(options.junit.as_deref(), &reports);
    output.finish()
}
