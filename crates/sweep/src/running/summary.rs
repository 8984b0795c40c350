//! How a run went, apart from its findings, and the verdict that follows from both.

use crate::calling::findings::CallFindings;
use lastbit_schema::Verdict;
use std::time::Duration;

/// How much of a sweep was run, how it ended, and what it cost.
#[derive(Default)]
pub struct RunSummary {
    /// Whether every input was judged.
    pub exhaustive: bool,
    /// Whether it was cancelled before its end.
    pub interrupted: bool,
    /// Whether a budget ended a sweep that could have been exhaustive.
    pub cut_short: bool,
    /// Whether the run used a search, from the start or as a fallback when time ran short.
    pub is_searched: bool,
    /// How many of the shard's turns have been taken, if the leg ended before the last.
    pub paused_at: Option<u64>,
    /// Whether a screen was in use.
    pub screened: bool,
    /// How many results MPFR judged.
    pub mpfr_calls: u64,
    /// How many threads ran.
    pub threads: usize,
    /// Wall-clock time.
    pub elapsed: Duration,
    /// The mean time for one input: the target's, and then the stock's if there is one.
    pub nanoseconds_per_call: Vec<f64>,
    /// What the ragged calls found, if the target needs them and this part of the sweep made them.
    pub calls: Option<CallFindings>,
}

impl RunSummary {
    /// The verdict on the plain calls and the ragged ones together. The counts are those of the plain calls, and
    /// `failures` is None if there is no limit.
    pub(crate) fn verdict(&self, failures: Option<u64>, inputs: u64, undecided: u64) -> Verdict {
        let calls = self.calls.as_ref();
        let failures = calls.map_or(failures, |calls| calls.add_failures(failures));
        let undecided = undecided + calls.map_or(0, CallFindings::unresolved);
        match failures {
            Some(1..) => Verdict::Fail,
            _ if self.interrupted || inputs == 0 => Verdict::Incomplete,
            Some(0) if self.cut_short || undecided > 0 => Verdict::Incomplete,
            Some(0) => Verdict::Pass,
            None => Verdict::Measured,
        }
    }
}
