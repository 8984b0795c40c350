//! Measuring one entry, and choosing the limit that it publishes.
//!
//! | The entry has | It is measured under | It publishes |
//! |---|---|---|
//! | A `limit`, `spec` or `recipe` in `lastbit.toml` | That, or the lock's limit if that is tighter | The stated one |
//! | Only a limit in the lock | The lock's | The same; or when tightening, the tightest that fits |
//! | Neither, or it is being raised with none stated | No limit | The tightest that fits the measurements |

use super::limit::{ChosenLimit, tightest_limit};
use super::searches;
use crate::measure::{LoadedEntry, LoadedVariant, check_kernel, classify};
use crate::published::{LockedEntry, Measurement, Promise};
use crate::report::{Advice, ReportLog};
use crate::runner::{Effort, Runner, SweepPlan};
use lastbit_error::{Error, Result};
use lastbit_schema::{CheckReport, CheckSubject, Verdict};

/// An entry that `lock` is about to measure.
pub(super) struct PendingEntry<'a> {
    pub runner: &'a dyn Runner,
    pub loaded: LoadedEntry<'a>,
    /// What the lock has for it so far.
    pub old: Option<&'a LockedEntry>,
    /// Whether the user has named it as a raise, so that its limit may loosen or its range shrink.
    pub is_raising: bool,
    /// Whether a limit that the entry does not state is to be lowered as far as the measurements allow.
    pub is_tightening: bool,
    /// False if the user asked to forget the measurements from other machines.
    pub keeps_other_platforms: bool,
}

impl PendingEntry<'_> {
    /// Its new entry in the lock. None if something failed, which `log` is then told.
    pub fn lock(&self, log: &mut ReportLog) -> Result<Option<LockedEntry>> {
        let LoadedEntry { entry, promise, overriding_limit, .. } = &self.loaded;
        let effort = Effort::of_budget(promise.budget);
        let plan = SweepPlan { limit: *overriding_limit, effort, search: 0, may_shard_or_resume: true };
        let toml_states_limit = entry.get("limit").is_some() || entry.get("spec").is_some() || entry.recipe.is_some();
        let may_choose = promise.limit.is_empty() || (self.is_tightening && !toml_states_limit);
        let fixed_limit = (!may_choose).then_some(promise.limit.as_str());
        let Some(mut measured) = self.measure(plan, self.old, fixed_limit, log)? else { return Ok(None) };

        let others = self.other_platforms(&measured);
        let mut promise = promise.clone();
        // How far above the measured error a searched limit was set, as text such as "20%".
        let mut headroom = self.old.filter(|_| !toml_states_limit).and_then(|old| old.headroom.clone());
        if may_choose && let Some(chosen) = self.choose_limit(&[measured.as_slice(), &others].concat()) {
            let Some(again) = self.measure_under(&chosen.limit, plan, measured, log)? else { return Ok(None) };
            measured = again;
            promise.limit = chosen.limit;
            headroom = chosen.headroom;
        }
        measured.extend(others);
        Ok(Some(LockedEntry::new(promise, headroom, measured)))
    }

    /// Runs and reports each variant. None if one fails. A kernel has no measurements.
    /// `fixed_limit` is the limit that will be published, if that does not depend on the measurements.
    fn measure(
        &self,
        plan: SweepPlan,
        old: Option<&LockedEntry>,
        fixed_limit: Option<&str>,
        log: &mut ReportLog,
    ) -> Result<Option<Vec<Measurement>>> {
        let mut measured = Vec::new();
        let mut has_failed = false;
        for variant in &self.loaded.variants {
            if self.runner.is_cancelled() {
                return Err(Error::interrupted());
            }
            let mut report = match variant {
                LoadedVariant::Kernel(kernel) => check_kernel(self.runner, *kernel)?,
                LoadedVariant::Function(function) => {
                    let swept = searches::measure(function, plan, old, &self.loaded.promise, fixed_limit)?;
                    measured.push(swept.measurement);
                    swept.report
                }
            };
            let is_judged_by_locked_limit = old.is_some() && plan.limit.is_some();
            judge_for_publishing(&mut report, is_judged_by_locked_limit, log);
            has_failed |= matches!(report.verdict(), Verdict::Fail | Verdict::Incomplete);
            log.report(report);
        }
        Ok((!has_failed).then_some(measured))
    }

    /// The lock's measurements of the entry's variants that `measured` does not replace, if they still apply.
    fn other_platforms(&self, measured: &[Measurement]) -> Vec<Measurement> {
        let LoadedEntry { entry, promise, .. } = &self.loaded;
        let is_same_function = |old: &Promise| old.function == promise.function && old.format == promise.format;
        let old = self.old.filter(|old| self.keeps_other_platforms && is_same_function(&old.promise));
        let is_kept = |old: &&Measurement| {
            entry.variants.iter().any(|variant| variant.label() == old.variant)
                && measured.iter().all(|new| new.key() != old.key())
        };
        old.iter().flat_map(|old| &old.measured).filter(is_kept).cloned().collect()
    }

    /// The tightest limit that fits these measurements. None, to keep the current limit, if that is tighter still.
    fn choose_limit(&self, measured: &[Measurement]) -> Option<ChosenLimit> {
        let promise = &self.loaded.promise;
        let tightest = tightest_limit(promise, measured);
        if !promise.limit.is_empty() && !promise.admits(&tightest.limit) {
            return None;
        }
        // If the raise was for something else, such as the range, the old limit is kept while it still holds.
        let kept = self.old.filter(|old| self.is_raising && !self.is_tightening && old.promise.admits(&tightest.limit));
        Some(
            kept.map_or(tightest, |old| ChosenLimit {
                limit: old.promise.limit.clone(),
                headroom: old.headroom.clone(),
            }),
        )
    }

    /// Repeats whatever depends on a limit that was just chosen, so that the lock has what `check` will find under it.
    /// `earlier` is the plan that gave `measured`. None if the limit fails.
    fn measure_under(
        &self,
        limit: &str,
        earlier: SweepPlan,
        mut measured: Vec<Measurement>,
        log: &mut ReportLog,
    ) -> Result<Option<Vec<Measurement>>> {
        let plan = SweepPlan { limit: Some(limit), may_shard_or_resume: false, ..earlier };
        // Which flushed results are excused depends on the limit, so every figure may change. Each variant is measured
        // and reported again, and not compared with the lock, whose figures were found under another limit.
        if self.loaded.promise.waivers().ftz {
            return self.measure(plan, None, plan.limit, log);
        }
        if plan.effort != Effort::Exhaustive && plan.limit != earlier.limit {
            for (function, measurement) in self.loaded.functions().zip(&mut measured) {
                if let Some(failure) = searches::confirm(function, plan, measurement)? {
                    log.report(failure);
                    return Ok(None);
                }
            }
        }
        Ok(Some(measured))
    }
}

/// Fails a sweep that has special mismatches, and marks one with undecided results as incomplete. A sweep with no limit
/// does not do so itself, but no limit could be published for either.
fn judge_for_publishing(report: &mut CheckReport, is_judged_by_locked_limit: bool, log: &ReportLog) {
    let CheckSubject::Function(sweep) = &mut report.subject else { return };
    if sweep.special > 0 {
        sweep.verdict = Verdict::Fail;
        report.notes.push("No limit allows a special mismatch; mend it, or set `allow` or `range`.".into());
    } else if sweep.undecided > 0 {
        sweep.verdict = Verdict::Incomplete;
    } else if sweep.verdict == Verdict::Fail && is_judged_by_locked_limit {
        let command = log.reporter.words_for(Advice::Raise(Some(&report.name)));
        report.notes.push(format!("To publish a looser limit: {command}"));
    }
    classify(report);
}
