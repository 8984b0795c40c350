//! `lastbit lock`.

use super::promise::{load, locked_limit};
use super::searches;
use super::trial::{Manner, Trial};
use super::{SuiteFiles, chosen, refuse, show, table};
use crate::output::Output;
use crate::request::LockRequest;
use crate::worker::Supervisor;
use lastbit_error::{Error, Result, message};
use lastbit_schema::text::round_up;
use lastbit_schema::{Checked, Verdict};
use lastbit_suite::Retried;
use lastbit_suite::{Entry, HEADROOM, LOCK, Lock, Locked, Measurement, Promise, Raise, SUITE};
use lastbit_system::files::atomic;

struct Locker<'a, 'b> {
    options: &'a LockRequest,
    supervisor: &'a Supervisor<'a>,
    output: &'a mut Output<'b>,
}

impl Locker<'_, '_> {
    /// Runs each variant. None if one fails.
    fn measure(
        &mut self,
        entry: &Entry,
        old: Option<&Locked>,
        manner: Manner,
        loaded: &[Retried],
        publishing: (&Promise, Option<&str>),
    ) -> Result<Option<Vec<Measurement>>> {
        let (mut measured, mut has_failed) = (Vec::new(), false);
        for (index, trial) in Trial::all(entry, self.supervisor).enumerate() {
            let mut report = match loaded.get(index) {
                _ if self.supervisor.context.is_cancelled() => return Err(Error::interrupted()),
                Some(retried) => {
                    let (report, measurement) = searches::measure(&trial, manner, retried, old, publishing)?;
                    measured.push(measurement);
                    report
                }
                None => trial.follow()?,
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
                        crate::request::quoted(&entry.name)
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
    ) -> Result<Option<Locked>> {
        let manner = Manner {
            limit: locked_limit(entry, old).filter(|_| !is_raising),
            budget: promise.budget,
            resume: self.options.resume.as_deref(),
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
                let manner = Manner { limit: Some(&promise.limit), resume: None, ..manner };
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

    fn run(&mut self) -> Result<()> {
        let (options, suite) = (self.options, SuiteFiles(&self.options.place).suite()?);
        // A second `lock` waits here, and then starts from what the first wrote.
        let _turn = std::fs::File::open(SuiteFiles(&options.place).folder())
            .and_then(|file| file.lock().map(|()| file))
            .map_err(|error| Error::system(format!("cannot lock the folder: {error}")))?;
        let path = SuiteFiles(&options.place).folder().join(LOCK);
        let (old, write) = (SuiteFiles(&options.place).lock()?, atomic(&path)?);
        let reason = options.reason.as_deref().unwrap_or_default().trim();
        if let Some(name) = options.raise.iter().find(|name| !old.entries.contains_key(*name) || reason.is_empty()) {
            return Err(Error::usage(message!(
                "to raise `{}`, it must be in {}, and <reason> must say why",
                name,
                LOCK
            )));
        } else if suite.entries.is_empty() && old.entries.is_empty() {
            return Err(Error::usage(format!("{SUITE} has no entries; add a [[function]] with a name and a target")));
        }
        suite.table.as_ref().map(|path| table(path, &old)).transpose()?;
        let (mut new, mut ready): (Lock, _) = (old.clone(), Vec::new());
        for (name, dropped) in SuiteFiles(&options.place).dropped(&suite, &old, &options.raise) {
            new.entries.remove(name);
            if !options.raise.contains(name) {
                refuse(self.output, name, &dropped.raises_to(None));
            }
        }
        for entry in chosen(&suite, &options.names)? {
            let (locked, is_raising) = (old.entries.get(&entry.name), options.raise.contains(&entry.name));
            let loaded = load(entry, locked, locked_limit(entry, locked).filter(|_| !is_raising), self.supervisor)
                .map_err(|cause| cause.about(&entry.name))?;
            match locked
                .filter(|_| !is_raising)
                .map(|locked| locked.raises_to(Some(&loaded.0)))
                .filter(|changes| !changes.is_empty())
            {
                Some(changes) => refuse(self.output, &entry.name, &changes),
                None => ready.push((entry, locked, loaded, is_raising)),
            }
        }
        ready.retain(|_| self.output.status() == 0);
        for (entry, locked, loaded, is_raising) in ready {
            let locked = self.lock(entry, locked, loaded, is_raising).map_err(|cause| cause.about(&entry.name))?;
            new.entries.extend(locked.map(|locked| (entry.name.clone(), locked)));
        }
        if self.output.status() > 0 {
            self.output.text(format!("\n{LOCK} is as it was.\n"));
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
        let table_path = SuiteFiles(&options.place).table(&suite, &old);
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
            .text(write(new.text().as_bytes()).map(|_| format!("\nWrote {LOCK}, with these limits:\n{limits}"))?);
        if let Some(path) = table_path
            && let [text, fresh] = table(path, &new)?
            && text != fresh
        {
            self.output.text(format!("Wrote the table in {}.\n", atomic(path.as_ref())?(fresh.as_bytes())?));
        }
        Ok(())
    }
}

pub(in crate::verbs) fn run(options: &LockRequest, supervisor: &Supervisor, output: &mut Output) -> Result<()> {
    Locker { options, supervisor, output }.run()
}
