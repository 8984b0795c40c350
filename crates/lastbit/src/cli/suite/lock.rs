//! `lastbit lock`.

use super::promise::{load, locked_limit};
use super::searches;
use super::trial::{Manner, Trial};
use super::{Place, chosen, refuse, show, table};
use crate::cli::Output;
use crate::cli::files::atomic;
use crate::cli::retried::Retried;
use crate::cli::supervise::Supervisor;
use clap::Args;
use lastbit_schema::{CheckReport, Checked, Verdict, round_up};
use lastbit_suite::{Entry, HEADROOM, LOCK, Lock, Locked, Measurement, Promise, Raise, SUITE};
use std::sync::atomic::Ordering::Relaxed;

#[derive(Args)]
pub(in crate::cli) struct LockArgs {
    /// The entries to measure [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Lower each limit that lastbit.toml does not state to what the measurements allow
    #[arg(long)]
    tighten: bool,
    /// Let this entry promise less than it did; repeatable
    #[arg(long, value_name = "NAME", requires = "reason")]
    raise: Vec<String>,
    /// Why, for the reviewers who will read the lock
    #[arg(long, value_name = "TEXT", requires = "raise")]
    reason: Option<String>,
    /// Drop the measurements from other platforms
    #[arg(long)]
    forget: bool,
    /// Keep progress in this file, and go on from it
    #[arg(long, value_name = "FILE")]
    resume: Option<String>,
    #[command(flatten)]
    pub place: Place,
}

struct Locker<'a> {
    options: &'a LockArgs,
    supervisor: &'a Supervisor<'a>,
    output: &'a mut Output<CheckReport>,
}

impl Locker<'_> {
    /// Runs each variant. None if one fails.
    fn measure(
        &mut self,
        entry: &Entry,
        old: Option<&Locked>,
        manner: Manner,
        loaded: &[Retried],
        publishing: (&Promise, Option<&str>),
    ) -> Result<Option<Vec<Measurement>>, String> {
        let (mut measured, mut has_failed) = (Vec::new(), false);
        for (index, trial) in Trial::all(entry, self.supervisor).enumerate() {
            let mut report = match loaded.get(index) {
                _ if self.supervisor.interrupted.load(Relaxed) => return Err("interrupted".into()),
                Some(retried) => {
                    let (report, measurement) = searches::measure(&trial, manner, retried, old, publishing)?;
                    measured.push(measurement);
                    report
                }
                None => trial.follow(self.output)?.ok_or("it could not be run")?,
            };
            if let Checked::Function(sweep) = &mut report.checked {
                if sweep.special > 0 {
                    sweep.verdict = Verdict::Fail;
                    report.notes.push("No limit allows a special mismatch; mend it, or set `allow` or `range`.".into());
                } else if sweep.undecided > 0 {
                    sweep.verdict = Verdict::Incomplete;
                } else if sweep.verdict == Verdict::Fail && old.is_some() && manner.limit.is_some() {
                    report.notes.push(format!(
                        "To publish a looser limit: lastbit lock --raise {} --reason '...'",
                        crate::cli::words::quoted(&entry.name)
                    ));
                }
            }
            report.classify();
            has_failed |= report.verdict().exit_status() > 0;
            show(self.output, report);
        }
        Ok((!has_failed).then_some(measured))
    }

    fn lock(
        &mut self,
        entry: &Entry,
        old: Option<&Locked>,
        (mut promise, loaded): (Promise, Vec<Retried>),
        is_raising: bool,
    ) -> Result<Option<Locked>, String> {
        let more: Vec<_> = self.options.resume.iter().map(|file| ("resume".into(), file.clone())).collect();
        let manner = Manner {
            limit: locked_limit(entry, old).filter(|_| !is_raising),
            budget: promise.budget,
            more: &more,
            ..Manner::default()
        };
        let is_stated = ["limit", "spec"].iter().any(|key| entry.get(key).is_some()) || entry.recipe.is_some();
        let may_derive = promise.limit.is_empty() || (self.options.tighten && !is_stated);
        let publishing = (&promise, Some(promise.limit.as_str()).filter(|_| !may_derive));
        let Some(mut measured) = self.measure(entry, old, manner, &loaded, publishing)? else { return Ok(None) };
        let is_comparable = |old: &&Locked| {
            !self.options.forget && (&old.promise.function, &old.promise.format) == (&promise.function, &promise.format)
        };
        let is_other = |own: &&Measurement| {
            entry.variants.iter().any(|variant| variant.label() == own.variant)
                && measured.iter().all(|new| (&new.variant, &new.environment) != (&own.variant, &own.environment))
        };
        let others: Vec<Measurement> =
            old.filter(is_comparable).iter().flat_map(|old| &old.measured).filter(is_other).cloned().collect();
        let mut headroom = old.and_then(|old| old.headroom.clone()).filter(|_| !is_stated);
        let (least, has_headroom) =
            promise.least_limit(&[measured.as_slice(), &others].concat(), |ulp| round_up(ulp, 3));
        if promise.limit.is_empty() || (may_derive && promise.admits(&least)) {
            // A raise of something else leaves a limit that still holds as it was.
            let kept = old.filter(|old| is_raising && old.promise.admits(&least) && !self.options.tighten);
            (promise.limit, headroom) = kept.map_or((least, has_headroom.then(|| format!("{HEADROOM}%"))), |old| {
                (old.promise.limit.clone(), headroom)
            });
            // Which flushed inputs are excused depends on the limit.
            if promise.allow.iter().any(|waiver| waiver == "ftz") {
                let manner = Manner { limit: Some(&promise.limit), more: &[], ..manner };
                let Some(again) = self.measure(entry, None, manner, &loaded, (&promise, manner.limit))? else {
                    return Ok(None);
                };
                measured = again;
            } else if manner.budget.is_some() && manner.limit != Some(&promise.limit) {
                let manner = Manner { limit: Some(&promise.limit), ..manner };
                for ((trial, retried), one) in Trial::all(entry, self.supervisor).zip(&loaded).zip(&mut measured) {
                    if let Some(failure) = searches::confirm(&trial, manner, retried, one)? {
                        show(self.output, failure);
                        return Ok(None);
                    }
                }
            }
        }
        measured.extend(others);
        measured.sort_by(|a, b| (&a.variant, &a.environment).cmp(&(&b.variant, &b.environment)));
        Ok(Some(Locked { promise, headroom, measured, unknown: Default::default() }))
    }

    fn run(&mut self) -> Result<(), String> {
        let (options, suite) = (self.options, self.options.place.suite()?);
        // A second `lock` waits here, and then starts from what the first wrote.
        let _turn = std::fs::File::open(&options.place.folder)
            .and_then(|file| file.lock().map(|()| file))
            .map_err(|error| format!("cannot lock the folder: {error}"))?;
        let path = options.place.folder.join(LOCK);
        let (old, write) = (options.place.lock()?, atomic(&path)?);
        let reason = options.reason.as_deref().unwrap_or_default().trim();
        if let Some(name) = options.raise.iter().find(|name| !old.entries.contains_key(*name) || reason.is_empty()) {
            return Err(format!("to raise `{name}`, it must be in {LOCK}, and --reason must say why"));
        } else if suite.entries.is_empty() && old.entries.is_empty() {
            return Err(format!("{SUITE} has no entries; add a [[function]] with a name and a target"));
        }
        suite.table.as_ref().map(|path| table(path, &old)).transpose()?;
        let (mut new, mut ready): (Lock, _) = (old.clone(), Vec::new());
        for (name, dropped) in options.place.dropped(&suite, &old, &options.raise) {
            new.entries.remove(name);
            if !options.raise.contains(name) {
                refuse(self.output, name, &dropped.raises_to(None));
            }
        }
        for entry in chosen(&suite, &options.names)? {
            let (locked, is_raising) = (old.entries.get(&entry.name), options.raise.contains(&entry.name));
            let loaded = load(entry, locked, locked_limit(entry, locked).filter(|_| !is_raising), self.supervisor)
                .map_err(|cause| format!("{}: {cause}", entry.name))?;
            match locked
                .filter(|_| !is_raising)
                .map(|locked| locked.raises_to(Some(&loaded.0)))
                .filter(|changes| !changes.is_empty())
            {
                Some(changes) => refuse(self.output, &entry.name, &changes),
                None => ready.push((entry, locked, loaded, is_raising)),
            }
        }
        ready.retain(|_| self.output.status == 0);
        for (entry, locked, loaded, is_raising) in ready {
            let locked =
                self.lock(entry, locked, loaded, is_raising).map_err(|cause| format!("{}: {cause}", entry.name))?;
            new.entries.extend(locked.map(|locked| (entry.name.clone(), locked)));
        }
        if self.output.status > 0 {
            self.output.text(&format!("\n{LOCK} is as it was.\n"));
            return Ok(());
        }
        let raised = new.raised_since(&old).into_iter();
        let records: Vec<Raise> = raised
            .map(|(name, changes, _)| Raise {
                from: old.entries[&name].promise.clone(),
                to: new.entries.get(&name).map(|own| own.promise.clone()),
                name,
                reason: reason.into(),
                changes,
            })
            .collect();
        if let Some(record) = records.iter().find(|record| !options.raise.contains(&record.name)) {
            refuse(self.output, &record.name, &record.changes);
            return Ok(());
        }
        new.raises.extend(records);
        let table_path = options.place.table(&suite, &old);
        new.table = if options.place.pytest.is_some() { old.table.clone() } else { table_path.cloned() };
        let limits: String = new
            .entries
            .iter()
            .map(|(name, own)| {
                format!(
                    "  {name}: {}{}\n",
                    own.promise.limit,
                    own.headroom.as_ref().map(|share| format!(", with {share} of headroom")).unwrap_or_default()
                )
            })
            .collect();
        self.output
            .text(&write(new.text().as_bytes()).map(|_| format!("\nWrote {LOCK}, with these limits:\n{limits}"))?);
        if let Some(path) = table_path
            && let [text, fresh] = table(path, &new)?
            && text != fresh
        {
            self.output.text(&format!("Wrote the table in {}.\n", atomic(path.as_ref())?(fresh.as_bytes())?));
        }
        Ok(())
    }
}

pub(in crate::cli) fn run(options: &LockArgs, supervisor: &Supervisor, mut output: Output<CheckReport>) -> u8 {
    Locker { options, supervisor, output: &mut output }.run().unwrap_or_else(|cause| output.failure(None, cause));
    crate::cli::resume::finish(options.resume.as_ref(), output.finish())
}
