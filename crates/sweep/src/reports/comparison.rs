//! What several finished sweeps show together: how a target has changed, and which limit they all pass.

use lastbit_schema::{Region, SweepReport};
use std::cmp::Ordering;

/// How a target's accuracy differs between two sweeps of the same function and ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccuracyChange {
    /// The sweeps excuse different things, or define an ulp differently, so their figures cannot be compared.
    OtherRules,
    /// At least one sweep is only a sample, and the later has a larger error, or has special mismatches where the
    /// earlier had none.
    WorseOnSample,
    /// At least one sweep is only a sample, and the later is not seen to be worse. A sample cannot show that it is
    /// better.
    NoWorseOnSample,
    /// Of the special mismatches, the largest error and the misrounded results, one rose and another fell.
    BetterAndWorse,
    /// One of those three rose, and none fell.
    Worse,
    /// None of the three rose, but more results are excused, which could hide a rise.
    MoreExcused,
    /// One of the three fell, and none rose.
    Better,
    /// The figures are the same, but some region's worst input or result is not.
    OtherResults,
    /// Nothing that the reports record differs.
    SameFigures,
}

impl AccuracyChange {
    /// The change from `before` to `after`.
    pub fn between(before: &SweepReport, after: &SweepReport) -> AccuracyChange {
        let has_same_rules = before.criteria.allow == after.criteria.allow
            && before.criteria.abs_limit == after.criteria.abs_limit
            && before.criteria.ulp_definition == after.criteria.ulp_definition;
        if !has_same_rules {
            return AccuracyChange::OtherRules;
        }
        // A search counts only the inputs that it chose, so counts are compared only if every input was judged.
        if [before, after].iter().any(|report| !report.exhaustive || report.undecided > 0) {
            let is_worse = after.max_ulp > before.max_ulp || (after.special > 0 && before.special == 0);
            return if is_worse { AccuracyChange::WorseOnSample } else { AccuracyChange::NoWorseOnSample };
        }
        let moves = [
            after.special.cmp(&before.special),
            after.max_ulp.total_cmp(&before.max_ulp),
            after.misrounded.cmp(&before.misrounded),
        ];
        let worst_cases: fn(&Region) -> _ = |region| region.worst.clone();
        match (moves.contains(&Ordering::Greater), moves.contains(&Ordering::Less)) {
            (true, true) => AccuracyChange::BetterAndWorse,
            (true, false) => AccuracyChange::Worse,
            _ if after.excused > before.excused => AccuracyChange::MoreExcused,
            (false, true) => AccuracyChange::Better,
            _ if before.regions.iter().map(worst_cases).ne(after.regions.iter().map(worst_cases)) => {
                AccuracyChange::OtherResults
            }
            _ => AccuracyChange::SameFigures,
        }
    }
}

/// The tightest limit, the same at every input, that several sweeps all pass on the inputs that they tried.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CommonLimit {
    /// Some sweep has special mismatches, which no limit allows.
    Impossible,
    /// Some sweep has undecided results, or only excused ones.
    Unknown,
    /// No sweep has a misrounded result.
    CorrectlyRounded,
    /// The largest ULP error in any of the sweeps.
    Ulp(f64),
}

impl CommonLimit {
    /// The tightest limit that all of `reports` pass.
    pub fn of(reports: &[&SweepReport]) -> CommonLimit {
        if reports.iter().any(|report| report.special > 0) {
            CommonLimit::Impossible
        } else if reports.iter().any(|report| report.undecided > 0 || report.inputs == report.excused) {
            CommonLimit::Unknown
        } else if reports.iter().all(|report| report.misrounded == 0) {
            CommonLimit::CorrectlyRounded
        } else {
            CommonLimit::Ulp(reports.iter().map(|report| report.max_ulp).fold(0.0, f64::max))
        }
    }
}
