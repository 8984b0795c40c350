//! The last line of a sweep's report: its verdict, and why.

use crate::common::Verdict;
use crate::sweep::{Calls, SweepPart, SweepReport};
use crate::text::{count, figure};

impl SweepReport {
    /// A line to show in place of a conclusion, where there is no limit.
    pub fn measured(&self) -> String {
        let (least, extent) = if self.exhaustive { ("", "all") } else { ("at least ", "a sample of") };
        let largest = self
            .worst
            .as_ref()
            .map_or("no error to measure".into(), |_| format!("{least}{} ULP", figure(self.max_ulp)));
        let special = if self.special > 0 { format!(", and {} special", count(self.special)) } else { String::new() };
        format!("MEASURED: {largest} over {extent} {} inputs{special}.", count(self.inputs))
    }

    /// The verdict as a sentence. None for a plain measurement.
    pub fn conclusion(&self) -> Option<String> {
        Some(match self.verdict {
            Verdict::Measured if self.inputs == 0 => "This shard has no inputs.".into(),
            Verdict::Measured if self.criteria.limit.is_some() => {
                "MEASURED: the rule sets no bound on these inputs.".into()
            }
            Verdict::Measured => return None,
            Verdict::Pass => self.pass_sentence(),
            Verdict::Fail => self.failure_sentence(),
            Verdict::Incomplete => format!("INCOMPLETE: {}.", self.why_incomplete()),
        })
    }

    fn pass_sentence(&self) -> String {
        let limit = self.criteria.limit_in_words();
        let spared = [(self.excused, "excused"), (self.unbounded, "with no bound")]
            .into_iter()
            .filter(|(number, _)| *number > 0);
        let spared: Vec<String> = spared.map(|(number, why)| format!("{} {why}", count(number))).collect();
        let excused = if spared.is_empty() { String::new() } else { format!(", apart from {}", spared.join(" and ")) };
        let caveat = self.calls.as_ref().map_or("", Calls::caveat);
        match self.part.as_ref().and_then(SweepPart::progress) {
            _ if self.exhaustive => format!("PASS: every result meets {limit}{excused}.{caveat}"),
            Some(turns) => format!(
                "PASS on shard {}: its results meet {limit}{excused}; `lastbit merge` judges the whole.",
                turns.shard
            ),
            None => format!("PASS on this sample: every result that was tried meets {limit}{excused}."),
        }
    }

    fn failure_sentence(&self) -> String {
        if let Some(failure) = self.calls.as_ref().and_then(Calls::failure)
            && (!self.is_wrong_in_plain_calls() || self.criteria.limit.is_none())
        {
            return format!("FAIL: {failure}.");
        }
        let limit = self.criteria.limit_in_words();
        let stopped = if self.interrupted { " (interrupted, so there may be more)" } else { "" };
        let counted = |number: u64, one: &str, many: &str| {
            (number > 0).then(|| format!("{} {}", count(number), if number == 1 { one } else { many }))
        };
        let over = counted(self.over_limit, "result misses", "results miss").map(|over| format!("{over} {limit}"));
        let faults: Vec<String> =
            over.into_iter().chain(counted(self.special, "special mismatch", "special mismatches")).collect();
        // If a clause failed although every error is under its bound, the failure must be at a value that the
        // specification requires to be exact, such as exp(0).
        let is_prescribed =
            self.clauses.iter().any(|clause| clause.over_limit > 0 && clause.margin.is_some_and(|margin| margin > 0.0));
        format!(
            "FAIL: {}{stopped}.{}",
            faults.join("; "),
            if is_prescribed { " A value that the specification prescribes must be exact." } else { "" }
        )
    }

    fn why_incomplete(&self) -> String {
        if self.interrupted {
            "the sweep was interrupted".into()
        } else if self.undecided > 0 {
            format!("{} undecided; rewrite the formula, or leave those inputs out of the range", count(self.undecided))
        } else if let Some(shortfall) = self.part.as_ref().and_then(SweepPart::shortfall) {
            shortfall
        } else if self.calls.as_ref().is_some_and(|calls| calls.unfinished) {
            "the budget ran out before the ragged and mixed calls were all made; raise it".into()
        } else {
            "the budget does not cover every input, and a search found no failure; raise it or drop it".into()
        }
    }
}
