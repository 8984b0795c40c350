//! What a check in which nothing failed may claim.

use crate::measure::is_proof;
use crate::published::Lock;
use lastbit_error::{Error, Result, message};
use lastbit_schema::{CheckReport, CheckSubject, Status, Verdict};
use std::collections::BTreeMap;

/// How strong a run's evidence for a limit is, from strongest to weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Proved,
    Searched,
    KernelTested,
    /// The limit sets no bound on any input that was tried, so nothing could have broken it.
    Unbounded,
}

const EVIDENCE_WORDS: [(Evidence, &str); 4] = [
    (Evidence::Proved, "over every input"),
    (Evidence::Searched, "only searched"),
    (Evidence::KernelTested, "on a kernel's test data"),
    (Evidence::Unbounded, "with no bound on any input that was tried"),
];

/// For each entry that was run, the weakest evidence among its variants.
struct Tally(Vec<Evidence>);

impl Tally {
    /// None if no limit was run.
    fn of(reports: &[CheckReport]) -> Option<Tally> {
        let mut weakest = BTreeMap::new();
        for report in reports {
            let evidence = match &report.subject {
                CheckSubject::Function(sweep) if sweep.verdict == Verdict::Measured => Evidence::Unbounded,
                CheckSubject::Function(sweep) if is_proof(sweep) => Evidence::Proved,
                CheckSubject::Function(_) => Evidence::Searched,
                CheckSubject::Kernel { .. } => Evidence::KernelTested,
                CheckSubject::Promise { .. } | CheckSubject::Table { .. } => continue,
            };
            weakest.entry(&report.name).and_modify(|so_far| *so_far = evidence.max(*so_far)).or_insert(evidence);
        }
        (!weakest.is_empty()).then(|| Tally(weakest.into_values().collect()))
    }

    fn has_unbounded(&self) -> bool {
        self.0.contains(&Evidence::Unbounded)
    }

    /// Such as `1 over every input, 0 only searched`. Those two counts are always given, and the others if not zero.
    fn words(&self) -> String {
        let counts = EVIDENCE_WORDS.into_iter().filter_map(|(evidence, words)| {
            let count = self.0.iter().filter(|&&weakest| weakest == evidence).count();
            (evidence <= Evidence::Searched || count > 0).then(|| format!("{count} {words}"))
        });
        counts.collect::<Vec<_>>().join(", ")
    }
}

/// How much of each sweep a check ran.
pub(super) enum Extent<'a> {
    Whole,
    /// A brief search. Holds the name of the `quick` option as this front end spells it.
    Quick(String),
    /// One shard, as `I/N`.
    Shard(&'a str),
}

/// The last line of a check in which nothing failed. One that checked nothing at all is an error, and never a pass.
pub(super) fn conclusion(reports: &[CheckReport], lock: &Lock, base: Option<&str>, extent: Extent) -> Result<String> {
    let published = lock.entries.len();
    let of_pytest = match lock.entries.values().filter(|locked| locked.promise.pytest).count() {
        0 => String::new(),
        count => format!(" Only pytest can run {count} of the lock's {published}."),
    };
    let Some(tally) = Tally::of(reports) else {
        return match base {
            Some(base) if reports.iter().any(|report| report.status == Status::Raised) => {
                Ok(format!("PASS: each raise since {base} is recorded. No limit was run.{of_pytest}"))
            }
            Some(base) => Ok(format!("PASS: nothing was raised since {base}. No limit was run.{of_pytest}")),
            None if published == 0 => Err(Error::usage("no limit was run, for none is published; run `lastbit lock`")),
            None => Err(Error::usage(message!(
                "no limit was run.{} Run pytest, or give <base> to look for raises",
                of_pytest
            ))),
        };
    };
    let claim = match tally.0.len() {
        ran if tally.has_unbounded() => format!("nothing failed in {ran} of {published} limits"),
        ran if ran == published => "every limit holds".into(),
        1 => format!("1 of {published} limits was run, and holds"),
        ran => format!("{ran} of {published} limits were run, and hold"),
    };
    let tally = tally.words();
    Ok(match extent {
        Extent::Whole => format!("PASS: {claim}: {tally}.{of_pytest}"),
        Extent::Quick(option) => {
            format!("PASS: {claim} on a sample: {tally}. Without {option}, more is tried.{of_pytest}")
        }
        Extent::Shard(shard) => format!("PASS: {claim} on shard {shard}.{of_pytest}"),
    })
}

/// The last line for merged shards in which nothing failed, or None if they ran no limit. Shards do not say how many
/// limits the lock has, so this claims less than a check does.
pub fn merged_conclusion(reports: &[CheckReport]) -> Option<String> {
    let tally = Tally::of(reports)?;
    let claim = if tally.has_unbounded() { "nothing failed" } else { "every limit that was checked holds" };
    Some(format!("PASS: {claim}: {}.", tally.words()))
}
