//! How hard `lock` looks for the worst input of a function that `check` only searches.
//!
//! A limit is never raised, so it must hold for inputs that nobody has tried yet. `lock` runs the searches of a check
//! and of a quick check, and then ever longer ones with other seeds, until they agree on the largest error.

use super::limit::has_settled;
use crate::measure::{LoadedFunction, Swept};
use crate::published::{CheckSearch, LockedEntry, Measurement, Promise, Search};
use crate::runner::{Effort, SweepPlan};
use lastbit_error::Result;
use lastbit_schema::text::round_up;
use lastbit_schema::{CheckReport, Status};

/// The length of each search after the first two, as a multiple of the budget.
const MULTIPLES: [u64; 5] = [2, 4, 8, 16, 32];
/// The fewest searches after which a maximum may count as settled, including the first two.
const LEAST_SEARCHES: usize = 5;
/// Up to this multiple of the budget, trying every input costs no more than all the searches together.
const EXHAUSTIVE_MULTIPLE: f64 = 64.0;
/// Caps the budgets of the longer searches at a value that a sweep accepts.
const MAX_BUDGET: u64 = 10u64.pow(17);

/// Measures one variant well enough to publish a limit for it.
///
/// `plan` is the sweep that `check` will run. `published_limit` is None if the limit is to follow from the measurement.
pub(super) fn measure(
    function: &LoadedFunction,
    plan: SweepPlan,
    locked: Option<&LockedEntry>,
    promise: &Promise,
    published_limit: Option<&str>,
) -> Result<Swept> {
    let first = function.sweep(plan, locked)?;
    let Effort::Search(budget) = plan.effort else { return Ok(first) };
    if first.measurement.exhaustive || blocks_publishing(&first.report) {
        return Ok(first);
    }
    let check_search = check_search(function, &first);
    let inputs = promise.inputs()?;
    let mut swept = if inputs.are_few() && inputs.count() <= EXHAUSTIVE_MULTIPLE * budget as f64 {
        function.sweep(SweepPlan { effort: Effort::Exhaustive, search: 1, ..plan }, locked)?
    } else {
        let sweep = |search, effort| function.sweep(SweepPlan { effort, search, ..plan }, locked);
        search_until_settled(first, budget, published_limit, sweep)?
    };
    swept.measurement.check_search = Some(check_search);
    Ok(swept)
}

/// Runs a quick search and then ever longer ones, until the largest error settles. Returns the search that found the
/// largest error, with `inputs` and `misrounded` summed over all of them. If the error never settles, the report is
/// marked `climbing`. A search that is exhaustive or blocks publishing is returned at once, as it is.
fn search_until_settled(
    first: Swept,
    budget: u64,
    published_limit: Option<&str>,
    sweep: impl Fn(u64, Effort) -> Result<Swept>,
) -> Result<Swept> {
    let is_settled = |maxima: &[f64]| maxima.len() >= LEAST_SEARCHES && has_settled(maxima, published_limit);
    let mut maxima = vec![searched_maximum(&first)];
    let mut inputs = first.measurement.inputs;
    let mut misrounded = first.measurement.misrounded;
    let mut worst = first;
    let longer = MULTIPLES.map(|multiple| Effort::Search(budget.saturating_mul(multiple).min(MAX_BUDGET)));
    for (search, effort) in (1..).zip([Effort::Quick].into_iter().chain(longer)) {
        let next = sweep(search, effort)?;
        if next.measurement.exhaustive || blocks_publishing(&next.report) {
            return Ok(next);
        }
        maxima.push(searched_maximum(&next));
        inputs = inputs.saturating_add(next.measurement.inputs);
        misrounded = misrounded.saturating_add(next.measurement.misrounded);
        if searched_maximum(&next) > searched_maximum(&worst) {
            worst = next;
        }
        if is_settled(&maxima) {
            break;
        }
    }
    let Swept { mut report, measurement } = worst;
    let figures = maxima.iter().map(|&ulp| round_up(ulp, 4).to_string()).collect::<Vec<_>>().join(", ");
    if is_settled(&maxima) {
        report.notes.push(format!("{} searches, of {inputs} inputs in all, found {figures} ULP.", maxima.len()));
    } else {
        let advice = "raise its `budget`, narrow its `range`, or state a `limit` well above these";
        report.notes.push(format!("Its largest error is still climbing: ever longer searches found {figures} ULP."));
        report.notes.push(format!("No limit is published for it; {advice}."));
        report.climbing = true;
    }
    let method = measurement.method.searched(Search::WorstOf(maxima.len()));
    Ok(Swept { report, measurement: Measurement { method, inputs, misrounded, ..measurement } })
}

/// Runs `check`'s search under a limit that was just chosen, and adds what it finds to `measurement`. The limit affects
/// which inputs a search tries, so this search may find what the earlier ones missed. Returns the search's report only
/// if it blocks publishing.
pub(super) fn confirm(
    function: &LoadedFunction,
    plan: SweepPlan,
    measurement: &mut Measurement,
) -> Result<Option<CheckReport>> {
    let swept = function.sweep(plan, None)?;
    measurement.check_search = Some(check_search(function, &swept));
    if swept.measurement.max_ulp > measurement.max_ulp {
        measurement.max_ulp = swept.measurement.max_ulp;
        measurement.witnesses = swept.measurement.witnesses;
    }
    Ok(Some(swept.report).filter(blocks_publishing))
}

fn check_search(function: &LoadedFunction, swept: &Swept) -> CheckSearch {
    CheckSearch {
        method: swept.measurement.method.clone(),
        constants: function.retried.constants.clone(),
        max_ulp: searched_maximum(swept),
        misrounded: swept.measurement.misrounded,
    }
}

/// The largest error that the search itself found, ignoring the errors at stored witnesses.
fn searched_maximum(swept: &Swept) -> f64 {
    swept.report.sweep().map_or(0.0, |sweep| sweep.max_ulp)
}

/// Whether nothing can be published, whatever further searches find.
fn blocks_publishing(report: &CheckReport) -> bool {
    let is_flawed = report.sweep().is_some_and(|sweep| sweep.special + sweep.undecided > 0 || sweep.interrupted);
    is_flawed || matches!(report.status, Status::Broken | Status::Incomplete)
}
