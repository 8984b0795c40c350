//! What the ragged, unaligned and mixed calls found, in words.

use crate::common::Criteria;
use crate::sweep::{CallFinding, CallFindingKind, Calls};
use crate::text::{count, describe};

/// The kinds that are reported by their count, with the words that follow it.
const COUNTED: [(CallFindingKind, &str); 4] = [
    (CallFindingKind::Differing, "unlike the stock's"),
    (CallFindingKind::Undecided, "undecided"),
    (CallFindingKind::OverLimit, "over the limit"),
    (CallFindingKind::Special, "special"),
];

impl CallFinding {
    fn headline(&self) -> String {
        match COUNTED.into_iter().find(|&(kind, _)| self.is(kind)) {
            Some((_, words)) => format!("{} {words}", count(self.count)),
            None => format!("it {}", self.cause),
        }
    }
}

impl Calls {
    /// The summary's lines on these calls. `is_wrong_anyway` says that the ordinary calls gave wrong results too; then
    /// only faults of a whole call, such as a crash, are shown.
    pub fn lines(&self, criteria: &Criteria, is_wrong_anyway: bool) -> Vec<String> {
        let varies = if self.varies { "some inputs then give other bits" } else { "no result changed" };
        let mut lines = vec![format!("{} more, of other shapes and with unlike lanes: {varies}", count(self.count))];
        let is_shown = |finding: &&CallFinding| {
            finding.is_of_whole_call() || !(is_wrong_anyway || finding.is(CallFindingKind::Misrounded))
        };
        for finding in self.findings.iter().filter(is_shown) {
            let cause =
                if finding.is(CallFindingKind::Special) { format!(", {}", finding.cause) } else { String::new() };
            lines.push(format!("{}{}{cause}:", finding.headline(), if finding.count > 1 { "; the first" } else { "" }));
            let mut evidence = finding.witness.lines(criteria);
            if let Some(stock) = finding.stock {
                evidence.insert(2, format!("  stock {}", describe(&criteria.format, stock.get())));
            }
            lines.extend(evidence);
        }
        lines
    }

    /// Why these calls fail a sweep, in words that follow `FAIL: `. None if they have no fault.
    pub fn failure(&self) -> Option<String> {
        let first = self.faults().next()?;
        let faults: Vec<String> = self.faults().map(CallFinding::headline).collect();
        // Ragged: an array call whose length is not a multiple of 64, or whose arrays are unaligned.
        let is_ragged = first.witness.call.as_ref().is_some_and(|call| {
            !call.offsets.is_empty()
                && (!first.witness.vector.len().is_multiple_of(64) || call.offsets.iter().any(|&offset| offset > 0))
        });
        Some(match is_ragged {
            true => format!(
                "in ragged or unaligned calls, {}. If it is only for whole or aligned blocks, declare whole(VALUES) or aligned(BYTES)",
                faults.join("; ")
            ),
            false => format!("in calls of other shapes or with unlike lanes, {}", faults.join("; ")),
        })
    }

    /// A sentence to add to a pass, if the target's results depend on how it is called.
    pub fn caveat(&self) -> &'static str {
        if self.varies { " Its results depend on how it is called, and the other ways were only sampled." } else { "" }
    }
}
