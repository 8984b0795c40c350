//! Deciding whether a function holds, has improved, has drifted or is broken.

use crate::published::{LockedEntry, Measurement, StoredWitness};
use crate::retried::{Retried, args_of};
use lastbit_schema::{Baseline, CheckReport, CheckSubject, DriftCause, Status, SweepReport, Verdict};

/// The lock's measurement that is most like `now`: of the same variant if it has one, and on the nearest platform.
fn nearest_measurement<'a>(locked: &'a LockedEntry, now: &Measurement) -> Option<&'a Measurement> {
    locked.measured.iter().max_by_key(|old| {
        let shared_facts = old.environment.iter().filter(|(name, value)| now.environment.get(*name) == Some(value));
        (old.variant == now.variant, shared_facts.count())
    })
}

/// Whether the sweep's worst input lies in the locked ranges. False if it came from a ragged or mixed call.
fn is_worst_in_locked_range(locked: &LockedEntry, sweep: &SweepReport) -> bool {
    let Some(worst) = sweep.worst.as_ref().filter(|worst| worst.call.is_none()) else { return false };
    locked.promise.inputs().is_ok_and(|inputs| inputs.contains(&args_of(&worst.args)))
}

/// What the lock says that a sweep should have found. `now` is that sweep's measurement.
pub(super) fn baseline(
    locked: &LockedEntry,
    sweep: &SweepReport,
    now: &Measurement,
    retried: &Retried,
) -> Option<Baseline> {
    let old = nearest_measurement(locked, now)?;
    let has_other_result = |stored: &StoredWitness| {
        retried.witnesses.iter().any(|again| again.now.is_same_call(stored) && again.now.got != stored.got)
    };
    // The fixed sample is drawn from the ranges, so two digests of its results are comparable only for equal ranges.
    let has_other_sample = old.method.has_same_ranges(&now.method) && old.results != now.results;
    let has_changed = has_other_sample || old.witnesses.iter().any(has_other_result);
    // Compare with `lock`'s run of this same search if possible. But a search tries the constants in the code as
    // inputs, so if those differ, different figures do not show that any result changed. The stored search is then used
    // only if `has_changed` has already shown a change.
    let same_search = old
        .check_search
        .as_ref()
        .filter(|search| search.method == now.method && (has_changed || search.constants == retried.constants));
    Some(Baseline {
        max_ulp: old.max_ulp,
        searched_max_ulp: same_search.map(|search| search.max_ulp),
        misrounded: same_search.map_or(old.misrounded, |search| search.misrounded),
        is_same_method: same_search.is_some() || old.method == now.method,
        covers_inputs: old.exhaustive && is_worst_in_locked_range(locked, sweep),
        is_same_platform: old.environment == now.environment,
        has_changed,
    })
}

/// How a function's figures differ from the lock's.
struct Drift {
    cause: DriftCause,
    is_improvement: bool,
}

/// How the sweep differs from the lock, or None if it shows no difference. `witness_max_ulp` is the largest error now
/// at a stored witness.
fn drift(baseline: &Baseline, sweep: &SweepReport, witness_max_ulp: f64) -> Option<Drift> {
    let largest = sweep.max_ulp.max(witness_max_ulp);
    let is_worse = largest > baseline.max_ulp;
    let tried_same_inputs = baseline.is_same_method && sweep.part.is_none() && !sweep.interrupted;
    let has_other_figures =
        sweep.misrounded != baseline.misrounded || baseline.searched_max_ulp.is_some_and(|then| then != sweep.max_ulp);
    // `lock` tried the input that is now the worst, and saw no error this large, so the result there has changed.
    let is_worse_where_tried =
        is_worse && largest > witness_max_ulp && (baseline.is_same_method || baseline.covers_inputs);
    // Results have changed if a stored result differs, the same inputs give other figures, or an input that `lock`
    // tried got worse. Failing those, a larger error is put down to an input that `lock` never tried.
    let cause = if baseline.has_changed || (tried_same_inputs && has_other_figures) || is_worse_where_tried {
        DriftCause::ResultsChanged
    } else if is_worse {
        DriftCause::NewInput
    } else {
        return None;
    };
    let is_smaller = largest < baseline.max_ulp && baseline.searched_max_ulp.is_none_or(|then| sweep.max_ulp < then);
    Some(Drift { cause, is_improvement: tried_same_inputs && is_smaller })
}

/// Sets a function's verdict, status and cause from its sweep, its stored witnesses and its baseline.
pub(crate) fn classify(report: &mut CheckReport) {
    let CheckSubject::Function(sweep) = &mut report.subject else { return };
    sweep.verdict = match sweep.verdict {
        _ if report.witness_fails => Verdict::Fail,
        Verdict::Pass | Verdict::Measured if report.climbing => Verdict::Incomplete,
        verdict => verdict,
    };
    let drift = report.baseline.as_ref().and_then(|baseline| drift(baseline, sweep, report.witness_max_ulp));
    report.cause = drift.as_ref().map(|drift| drift.cause);
    report.status = match (sweep.verdict, drift) {
        (Verdict::Fail, _) => Status::Broken,
        (Verdict::Incomplete, _) => Status::Incomplete,
        (Verdict::Pass | Verdict::Measured, None) => Status::Holds,
        (Verdict::Pass | Verdict::Measured, Some(Drift { is_improvement: true, .. })) => Status::Improved,
        (Verdict::Pass | Verdict::Measured, Some(_)) => Status::Drifted,
    };
}
