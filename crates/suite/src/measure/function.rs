//! Sweeping one variant of a function, and what is kept of that sweep.

use super::status::{baseline, classify};
use crate::config::EntryVariant;
use crate::files::with_suite_keys;
use crate::published::{LockedEntry, Measurement, Method, Search, StoredWitness};
use crate::report::new_report;
use crate::retried::Retried;
use crate::runner::{Effort, Runner, SweepPlan};
use lastbit_error::Result;
use lastbit_float::Type;
use lastbit_schema::{Argument, Bits, CheckReport, CheckSubject, Status, SweepReport};
use lastbit_system::cpu;
use std::collections::BTreeMap;

/// One variant of a function, whose stored witnesses have been tried again.
pub(crate) struct LoadedFunction<'a> {
    runner: &'a dyn Runner,
    pub function: EntryVariant<'a>,
    pub retried: Retried,
}

/// One sweep, as it is reported and as the lock would store it.
pub(crate) struct Swept {
    pub report: CheckReport,
    pub measurement: Measurement,
}

impl<'a> LoadedFunction<'a> {
    /// Loads the function, and retries each distinct witness in `measured`. `limit`, if given, overrides the entry's.
    pub(super) fn load(
        runner: &'a dyn Runner,
        function: EntryVariant<'a>,
        measured: &[&Measurement],
        limit: Option<&str>,
    ) -> Result<LoadedFunction<'a>> {
        let mut witnesses: Vec<StoredWitness> = Vec::new();
        for witness in measured.iter().flat_map(|one| &one.witnesses) {
            if !witnesses.iter().any(|kept| kept.is_same_call(witness)) {
                witnesses.push(witness.clone());
            }
        }
        let retried =
            runner.retry(function, limit, witnesses).map_err(|cause| with_suite_keys(function.entry, cause))?;
        Ok(LoadedFunction { runner, function, retried })
    }

    /// Sweeps the function, and compares it with the lock.
    pub fn sweep(&self, plan: SweepPlan, locked: Option<&LockedEntry>) -> Result<Swept> {
        let entry = self.function.entry;
        let sweep = self.runner.sweep(self.function, plan).map_err(|cause| with_suite_keys(entry, cause))?;
        let measurement = self.measurement(&sweep, plan.effort);
        let failed_witness = self.retried.first_failure();
        let culprit = sweep.culprit().and_then(StoredWitness::of);

        let mut notes = Vec::new();
        if let Some(witness) = failed_witness {
            notes.push(format!("A stored witness breaks the limit: {}.", String::from(witness.clone())));
        }
        if locked.is_some_and(|locked| locked.measured.iter().all(|old| old.variant != measurement.variant)) {
            notes.push("The lock has no measurement with this compiler, these flags and this device.".into());
        }
        let mut report = CheckReport {
            variant: measurement.variant.clone(),
            reproduce: Some(self.reproduction(plan, culprit.as_ref().or(failed_witness))?),
            baseline: locked.and_then(|locked| baseline(locked, &sweep, &measurement, &self.retried)),
            witness_max_ulp: self.retried.worst().map_or(0.0, |witness| witness.ulp),
            witness_fails: failed_witness.is_some(),
            ..new_report(&entry.name, CheckSubject::Function(Box::new(sweep)), Status::Incomplete, notes)
        };
        classify(&mut report);
        Ok(Swept { report, measurement })
    }

    /// The command that tries this witness alone, or else runs the whole sweep.
    pub fn reproduction(&self, plan: SweepPlan, witness: Option<&StoredWitness>) -> Result<String> {
        let ranges = witness.and_then(|witness| self.ranges_of(witness));
        let plan = match ranges {
            Some(_) => SweepPlan { limit: plan.limit, ..SweepPlan::default() },
            None => SweepPlan { may_shard_or_resume: false, ..plan },
        };
        self.runner.sweep_command(self.function, plan, ranges)
    }

    /// A single-value range for each argument of the witness. None if an argument is NaN, which no range holds, or if
    /// the witness came from a vector call and so needs its other lanes.
    fn ranges_of(&self, witness: &StoredWitness) -> Option<Vec<String>> {
        let range = |(argument, bits): (&Argument, &Bits)| {
            let value = argument.format.parse::<Type>().ok()?.value(bits.get());
            (!value.is_nan()).then(|| format!("{}={bits}..{bits}", argument.name))
        };
        let arguments = self.retried.criteria.arguments.iter().zip(&witness.args);
        if witness.vector.is_empty() { arguments.map(range).collect() } else { None }
    }

    fn measurement(&self, sweep: &SweepReport, effort: Effort) -> Measurement {
        // A stored witness that is worse than any that this sweep found is kept, so that no search forgets it.
        let worse_stored = self.retried.worst().filter(|witness| witness.ulp > sweep.max_ulp);
        let mut witnesses = Vec::from_iter(worse_stored.map(|witness| witness.now.clone()));
        let of_clauses = sweep.clauses.iter().map(|clause| &clause.worst);
        let found = [&sweep.worst, &sweep.worst_abs, &sweep.worst_rel].into_iter().chain(of_clauses);
        for witness in found.flatten().filter_map(StoredWitness::of) {
            if !witnesses.contains(&witness) {
                witnesses.push(witness);
            }
        }
        let ranges = Method::over(&sweep.ranges);
        let limit = sweep.criteria.limit.as_deref();
        Measurement {
            variant: self.function.variant.label(),
            max_ulp: worse_stored.map_or(sweep.max_ulp, |witness| witness.ulp),
            exhaustive: is_proof(sweep),
            inputs: sweep.inputs,
            misrounded: sweep.misrounded,
            method: match effort {
                Effort::Exhaustive => ranges,
                Effort::Quick => ranges.searched(Search::Quick),
                Effort::Search(budget) => ranges.searched(Search::Budgeted { budget, seed: sweep.run.seed, limit }),
            },
            results: self.retried.fingerprint.clone(),
            witnesses,
            environment: environment(sweep),
            check_search: None,
        }
    }
}

/// Whether a sweep proves its maximum: it tried every input, and the results did not depend on how the function was
/// called. If they do, only one way of calling it has been tried on every input.
pub(crate) fn is_proof(sweep: &SweepReport) -> bool {
    sweep.exhaustive && sweep.calls.as_ref().is_none_or(|calls| !calls.varies)
}

/// The platform that a sweep ran on. A library's folder is left out, so that the lock is the same in every checkout.
fn environment(sweep: &SweepReport) -> BTreeMap<String, String> {
    let mut facts = sweep.origin.clone();
    facts.retain(|name, _| !lastbit_sweep::IDENTITY.contains(&name.as_str()));
    facts.entry("library".into()).and_modify(|path| *path = path.rsplit('/').next().unwrap_or_default().into());
    facts.insert("cpu".into(), cpu());
    facts.insert("platform".into(), format!("{} {}", std::env::consts::ARCH, std::env::consts::OS));
    facts
}
