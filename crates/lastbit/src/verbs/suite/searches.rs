//! How hard `lock` looks for the worst input of a function that `check` only searches.
//!
//! A limit is never raised, so it must hold for inputs that nobody has tried yet. `lock` runs the searches of `check`
//! and `check --quick`, and then ever longer ones with other seeds, until they agree on the largest error.

use super::trial::{Manner, Trial};
use lastbit_error::Result;
use lastbit_schema::{CheckReport, Checked, Status};
use lastbit_suite::Retried;
use lastbit_suite::{CheckSearch, Locked, Measurement, Promise, has_settled};

/// Each search's multiple of the budget. `check --quick` has an effort of its own.
const SEARCHES: [Option<u64>; 7] = [Some(1), None, Some(2), Some(4), Some(8), Some(16), Some(32)];
/// So many are always run.
const LEAST_SEARCHES: usize = 5;
/// Up to this multiple of the budget, trying every input costs no more than the searches may.
const MOST_EFFORT: f64 = 64.0;

/// Measures one variant. `limit` is the one that is to be published, unless that is to follow from the measurement.
pub(super) fn measure(
    trial: &Trial,
    manner: Manner,
    retried: &Retried,
    old: Option<&Locked>,
    (promise, limit): (&Promise, Option<&str>),
) -> Result<(CheckReport, Measurement)> {
    let (mut report, mut measured) = trial.sweep(manner, retried, old)?;
    let Some(budget) = manner.budget.filter(|_| !measured.exhaustive && !is_final(&report)) else {
        return Ok((report, measured));
    };
    let check_search = Some(check_search(&report, &measured, retried));
    let inputs = promise.inputs()?;
    if inputs.are_few() && inputs.count() <= MOST_EFFORT * budget as f64 {
        let (report, whole) = trial.sweep(Manner { budget: None, search: 1, ..manner }, retried, old)?;
        return Ok((report, Measurement { check_search, ..whole }));
    }
    let mut maxima = vec![searched_maximum(&report)];
    let (mut tried, mut misrounded) = (measured.inputs, measured.misrounded);
    let is_settled = |maxima: &[f64]| maxima.len() >= LEAST_SEARCHES && has_settled(maxima, limit);
    for (search, multiple) in SEARCHES.into_iter().enumerate().skip(1) {
        let longer = multiple.map(|multiple| budget.saturating_mul(multiple).min(10u64.pow(17)));
        let manner = Manner { budget: longer, quick: longer.is_none(), search: search as u64, ..manner };
        let (next, found) = trial.sweep(manner, retried, old)?;
        if is_final(&next) {
            return Ok((next, found));
        }
        maxima.push(searched_maximum(&next));
        (tried, misrounded) = (tried.saturating_add(found.inputs), misrounded.saturating_add(found.misrounded));
        if searched_maximum(&next) > searched_maximum(&report) || found.exhaustive {
            (report, measured) = (next, found);
        }
        if measured.exhaustive {
            return Ok((report, Measurement { check_search, ..measured }));
        } else if is_settled(&maxima) {
            break;
        }
    }
    let figures =
        maxima.iter().map(|&ulp| format!("{}", lastbit_schema::text::round_up(ulp, 4))).collect::<Vec<_>>().join(", ");
    if is_settled(&maxima) {
        report.notes.push(format!("{} searches, of {tried} inputs in all, found {figures} ULP.", maxima.len()));
    } else {
        report.notes.push(format!("Its largest error is still climbing: ever longer searches found {figures} ULP."));
        report.notes.push("No limit is published for it; raise its `budget`, narrow its `range`, or state a `limit` well above these.".into());
        report.climbing = true;
    }
    let ranges = measured.method.split(';').next().unwrap_or_default();
    let method = format!("{ranges}; the worst of {} searches", maxima.len());
    Ok((report, Measurement { method, inputs: tried, misrounded, check_search, ..measured }))
}

fn check_search(report: &CheckReport, measured: &Measurement, retried: &Retried) -> CheckSearch {
    CheckSearch {
        method: measured.method.clone(),
        constants: retried.constants.clone(),
        max_ulp: searched_maximum(report),
        misrounded: measured.misrounded,
    }
}

/// Runs the search of `check` under a limit that was just chosen, by which it steers, and adds what it finds to
/// `measured`. Gives its report if it fails.
pub(super) fn confirm(
    trial: &Trial,
    manner: Manner,
    retried: &Retried,
    measured: &mut Measurement,
) -> Result<Option<CheckReport>> {
    let (report, found) = trial.sweep(Manner { shard: None, resume: None, ..manner }, retried, None)?;
    measured.check_search = Some(check_search(&report, &found, retried));
    if found.max_ulp > measured.max_ulp {
        (measured.max_ulp, measured.witnesses) = (found.max_ulp, found.witnesses);
    }
    Ok(is_final(&report).then_some(report))
}

/// Without what the stored witnesses give.
fn searched_maximum(report: &CheckReport) -> f64 {
    if let Checked::Function(sweep) = &report.checked { sweep.max_ulp } else { 0.0 }
}

/// Whether nothing can be published, whatever further searches find.
fn is_final(report: &CheckReport) -> bool {
    let is_flawed =
        matches!(&report.checked, Checked::Function(sweep) if sweep.special + sweep.undecided > 0 || sweep.interrupted);
    is_flawed || matches!(report.status, Status::Broken | Status::Incomplete)
}
