//! Merging what the shards of a check say of one entry.

use crate::measure::classify;
use lastbit_error::{Error, Result};
use lastbit_schema::{CheckReport, CheckSubject, Verdict};
use std::mem::{discriminant, swap};

/// Joins two shards' reports on the same entry. Call [`conclude_shards`] once all are joined.
pub fn merge_shards(mut kept: CheckReport, mut other: CheckReport) -> Result<CheckReport> {
    if kept.title() != other.title() {
        return Err(Error::input("they are of different commands or suites"));
    }
    // Only one shard's notes and reproducing command are kept, so prefer a shard that failed.
    if other.verdict() == Verdict::Fail && kept.verdict() != Verdict::Fail {
        swap(&mut kept, &mut other);
    }
    kept.subject = match (kept.subject, other.subject) {
        (CheckSubject::Function(first), CheckSubject::Function(second)) => {
            CheckSubject::Function(Box::new(lastbit_sweep::join_parts(*first, *second)?))
        }
        // Every shard checks the kernels, the promises and the table in full.
        (first, second) if discriminant(&first) == discriminant(&second) => first,
        _ => return Err(Error::input("they are of different suites")),
    };
    Ok(kept)
}

/// Decides the entry's final status once no more shards will come. If a shard is missing, the entry is incomplete.
pub fn conclude_shards(mut report: CheckReport) -> CheckReport {
    if let CheckSubject::Function(sweep) = report.subject {
        report.subject = CheckSubject::Function(Box::new(lastbit_sweep::conclude(*sweep)));
    }
    classify(&mut report);
    report
}
