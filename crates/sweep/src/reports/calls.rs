//! The ragged, unaligned and mixed calls in a report.

use super::common::{call_witness, result_bits};
use crate::calling::findings::{CallFindings, CallTally};
use lastbit_schema::{CallFinding, CallFindingKind, Calls, SweepReport};
use lastbit_targets::Signature;

/// One finding for each kind, whichever clause it was under, with the worst kind first.
pub(super) fn calls_section(signature: &Signature, calls: &CallFindings) -> Calls {
    let mut tallies: Vec<&CallTally> = calls.findings.iter().collect();
    tallies.sort_by_key(|tally| std::cmp::Reverse(tally.kind));
    tallies.dedup_by_key(|tally| tally.kind);
    let finding = |tally: &CallTally| CallFinding {
        kind: tally.kind.name().into(),
        count: calls.total(&[tally.kind]),
        cause: tally.cause.clone(),
        witness: call_witness(signature, &tally.first),
        stock: tally.first.stock.map(|bits| result_bits(signature, bits)),
    };
    Calls {
        count: calls.count,
        longest: calls.longest,
        varies: calls.varies,
        unfinished: calls.is_unfinished,
        findings: tallies.into_iter().map(finding).collect(),
    }
}

/// Raises the report's maxima to those of the ragged calls. A count in the report is replaced by the calls' count only
/// if it is 0. The two are never added, since they may count the same inputs.
pub(super) fn include_in_figures(report: &mut SweepReport, signature: &Signature, calls: &CallFindings) {
    let counts = [
        (&mut report.misrounded, &[CallFindingKind::Misrounded, CallFindingKind::OverLimit][..]),
        (&mut report.over_limit, &[CallFindingKind::OverLimit]),
        (&mut report.special, &[CallFindingKind::Special]),
        (&mut report.undecided, &[CallFindingKind::Undecided]),
    ];
    for (count, kinds) in counts {
        if *count == 0 {
            *count = calls.total(kinds);
        }
    }
    let over = calls.findings.iter().find(|tally| tally.kind == CallFindingKind::OverLimit);
    report.first_over = over.map(|tally| call_witness(signature, &tally.first));
    for clause in 0..report.clauses.len() {
        let maxima = [
            (&mut report.max_ulp, &mut report.worst),
            (&mut report.max_abs, &mut report.worst_abs),
            (&mut report.max_rel, &mut report.worst_rel),
        ];
        for ((maximum, worst), larger) in maxima.into_iter().zip(calls.maxima(clause)) {
            if let Some((error, witness)) = larger.filter(|(error, _)| error > maximum) {
                (*maximum, *worst) = (error, Some(call_witness(signature, witness)));
            }
        }
    }
}
