//! `lastbit check`.

use super::promise::{load, locked_limit};
use super::trial::{Manner, Trial, is_proof};
use super::{SuiteFiles, chosen, refuse, show, table};
use crate::context::Context;
use crate::output::Output;
use crate::request::CheckRequest;
use crate::worker::Supervisor;
use lastbit_error::{Error, Result, message};
use lastbit_schema::{CheckReport, Checked, Status, Verdict};
use lastbit_suite::{LOCK, Lock, Locked, Measurement, SUITE};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

/// How much a run has shown of a limit, from most to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Proved,
    Searched,
    Probed,
    Unbounded,
}

const EVIDENCE: [(Evidence, &str); 4] = [
    (Evidence::Proved, "over every input"),
    (Evidence::Searched, "only searched"),
    (Evidence::Probed, "on a kernel's test data"),
    (Evidence::Unbounded, "with no bound on any input that was tried"),
];

fn git(arguments: &[&str]) -> Result<String> {
    let output = Command::new("git")
        .args(arguments)
        .output()
        .map_err(|error| Error::usage(format!("cannot run git: {error}")))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(Error::system(text(&output.stderr))) }
}

/// An empty one if that commit has none here.
fn lock_at(revision: &str, context: &Context) -> Result<Lock> {
    let commit = git(&["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]);
    let commit = commit.map_err(|cause| {
        Error::usage(format!("git has no commit `{revision}` ({cause}); in a shallow clone, fetch it first"))
    })?;
    let (top, here) =
        (PathBuf::from(git(&["rev-parse", "--show-toplevel"])?), git(&["rev-parse", "--show-prefix"])? + LOCK);
    let files = git(&["ls-tree", "-r", "-z", "--full-tree", "--name-only", &commit])?;
    let locks = || files.split('\0').filter(|path| path.rsplit('/').next() == Some(LOCK));
    // A lock that has left its folder may have come to this one.
    let moved: Vec<&str> = locks().filter(|path| !top.join(path).exists()).collect();
    let path = match (locks().find(|path| *path == here), moved.as_slice()) {
        (Some(path), _) | (None, &[path]) => path,
        (None, []) => {
            context.note(format!("warning: {revision} has no {LOCK} in this folder, so no limit was published then"));
            return Ok(Lock::default());
        }
        _ => {
            return Err(Error::usage(format!(
                "any of {} may have moved here since {revision}; move one at a time",
                moved.join(", ")
            )));
        }
    };
    Lock::parse(&git(&["show", &format!("{commit}:{path}")])?)
        .map_err(|cause| cause.reworded(|cause| message!("{}, {}", format!("{path} at {revision}"), cause)))
}

/// Gives the lock.
fn check(options: &CheckRequest, supervisor: &Supervisor, output: &mut Output) -> Result<Lock> {
    let (suite, lock) = (SuiteFiles(&options.place).suite()?, SuiteFiles(&options.place).lock()?);
    let (entries, base) = (
        chosen(&suite, &options.names)?,
        options.base.as_deref().map(|base| lock_at(base, supervisor.context)).transpose()?,
    );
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
        return if output.status() > 0 {
            Ok(lock)
        } else {
            Err(Error::usage("nothing is published yet; run `lastbit lock`"))
        };
    }
    for (name, locked) in SuiteFiles(&options.place).dropped(&suite, &lock, &[]) {
        refuse(output, name, &locked.raises_to(None));
    }
    if let Some(path) = SuiteFiles(&options.place).table(&suite, &lock) {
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
            .ok_or(Error::usage(unlocked))
            .and_then(|own| {
                // A lock that was made again has forgotten where the code was worst.
                let older =
                    base.iter().flat_map(|base| base.entries.get(&entry.name)).flat_map(|old| old.measured.clone());
                let both = Locked { measured: own.measured.iter().cloned().chain(older).collect(), ..own.clone() };
                Ok((own, load(entry, Some(&both), limit, supervisor)?))
            })
            .map_err(|cause| output.failure(Some(&entry.name), cause))
        else {
            continue;
        };
        let changes = locked.raises_to(Some(&promise));
        if !changes.is_empty() {
            refuse(output, &entry.name, &changes);
        }
        for (trial, retried) in Trial::all(entry, supervisor).zip(&loaded) {
            let is_above = |own: &Measurement| {
                retried
                    .witnesses
                    .iter()
                    .any(|again| own.witnesses.contains(&again.now) && again.ulp > own.max_ulp * 1.000001)
            };
            if locked.measured.iter().any(is_above) && changes.is_empty() {
                let note = "the lock's max_ulp is below the error at its own witness; run `lastbit lock`";
                show(
                    output,
                    CheckReport::new(
                        &entry.name,
                        "",
                        Checked::Promise { verdict: Verdict::Fail },
                        Status::Stale,
                        vec![note.into()],
                    ),
                );
            }
            if let Some(failed) = retried.witnesses.iter().find(|own| own.fails) {
                let command = trial.reproduction(Manner { limit, ..Manner::default() }, retried, Some(&failed.now))?;
                output
                    .context
                    .note(format!("{}: a stored witness breaks the limit, as this shows: {command}", trial.title()));
            }
        }
        ready.push((
            entry,
            locked,
            Manner { limit, budget: promise.budget, quick: options.quick, ..Manner::default() },
            loaded,
        ));
    }
    let (shard, resume) = (options.shard.as_ref(), options.resume.as_deref());
    for (entry, locked, manner, loaded) in ready {
        for (index, trial) in Trial::all(entry, supervisor).enumerate() {
            if supervisor.context.is_cancelled() {
                return Err(Error::interrupted());
            }
            let report = match loaded.get(index) {
                Some(retried) => {
                    trial.sweep(Manner { shard, resume, ..manner }, retried, Some(locked)).map(|(report, _)| report)
                }
                None => trial.follow(),
            };
            match report {
                Ok(report) => show(output, report),
                Err(cause) => output.failure(Some(&trial.title()), cause),
            }
        }
    }
    Ok(lock)
}

/// For each limit that was run, the weakest evidence among its variants.
fn evidence(reports: &[CheckReport]) -> BTreeMap<&str, Evidence> {
    let mut weakest = BTreeMap::new();
    for report in reports {
        let own = match &report.checked {
            Checked::Function(sweep) if sweep.verdict == Verdict::Measured => Evidence::Unbounded,
            Checked::Function(sweep) if is_proof(sweep) => Evidence::Proved,
            Checked::Function(_) => Evidence::Searched,
            Checked::Kernel { .. } => Evidence::Probed,
            Checked::Promise { .. } | Checked::Table { .. } => continue,
        };
        weakest.entry(report.name.as_str()).and_modify(|so_far| *so_far = own.max(*so_far)).or_insert(own);
    }
    weakest
}

/// How many limits were tried in each way, unless none was.
pub(in crate::verbs) fn tally(reports: &[CheckReport]) -> Option<String> {
    let evidence = evidence(reports);
    let ways = EVIDENCE.into_iter().filter_map(|(way, words)| {
        let count = evidence.values().filter(|&&weakest| weakest == way).count();
        (way <= Evidence::Searched || count > 0).then(|| format!("{count} {words}"))
    });
    (!evidence.is_empty()).then(|| ways.collect::<Vec<_>>().join(", "))
}

/// Whether some limit that was run said nothing of any result's error.
pub(in crate::verbs) fn has_unbounded(reports: &[CheckReport]) -> bool {
    evidence(reports).values().any(|&weakest| weakest == Evidence::Unbounded)
}

/// What a run in which nothing failed has shown.
fn conclusion(options: &CheckRequest, lock: &Lock, reports: &[CheckReport]) -> Result<String> {
    let (ran, published) = (evidence(reports).len(), lock.entries.len());
    let of_pytest = match lock.entries.values().filter(|locked| locked.promise.pytest).count() {
        0 => String::new(),
        count => format!(" Only pytest can run {count} of the lock's {published}."),
    };
    let Some(tally) = tally(reports) else {
        return match &options.base {
            Some(base) if reports.iter().any(|report| report.status == Status::Raised) => {
                Ok(format!("PASS: each raise since {base} is recorded. No limit was run.{of_pytest}"))
            }
            Some(base) => Ok(format!("PASS: nothing was raised since {base}. No limit was run.{of_pytest}")),
            None if published == 0 => Err(Error::usage("no limit was run, for none is published; run `lastbit lock`")),
            None => {
                Err(Error::usage(format!("no limit was run.{of_pytest} Run pytest, or give --base to look for raises")))
            }
        };
    };
    let which = match ran {
        _ if has_unbounded(reports) => format!("nothing failed in {ran} of {published} limits"),
        _ if ran == published => "every limit holds".into(),
        1 => format!("1 of {published} limits was run, and holds"),
        _ => format!("{ran} of {published} limits were run, and hold"),
    };
    Ok(match &options.shard {
        Some(shard) => format!("PASS: {which} on shard {shard}.{of_pytest}"),
        None if options.quick => {
            format!("PASS: {which} on a sample: {tally}. Without --quick, more is tried.{of_pytest}")
        }
        None => format!("PASS: {which}: {tally}.{of_pytest}"),
    })
}

pub(in crate::verbs) fn run(options: &CheckRequest, supervisor: &Supervisor, output: &mut Output) -> Result<()> {
    let lock = check(options, supervisor, output)?;
    match output.status() {
        0 => output.text(format!("\n{}\n", conclusion(options, &lock, &output.checks())?)),
        1 => output.text("\nFAIL\n"),
        _ => {}
    }
    Ok(())
}
