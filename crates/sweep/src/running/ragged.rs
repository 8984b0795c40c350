//! Running the ragged calls as part of a pass. The pass's first thread makes them.

use super::pass::{Pass, Plan};
use super::reviewer::Reviewer;
use crate::calling::caller::Caller;
use crate::calling::findings::{CallFindings, CallJudgement, ResultPair};
use crate::calling::harness::CallHost;
use crate::calling::patterns::make_ragged_calls;
use lastbit_error::Result;
use lastbit_float::Args;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// How long past a time budget the calls may go on. They take a few milliseconds for most targets.
const GRACE: Duration = Duration::from_secs(1);
/// The ragged calls sample a sixteenth of the sweep's inputs, clamped to these limits.
const MIN_SAMPLE: u64 = 1 << 16;
const MAX_SAMPLE: u64 = 1 << 18;

struct PassHost<'a, R> {
    pass: &'a Pass<'a>,
    reviewer: &'a R,
}

impl<R: Reviewer> CallHost for PassHost<'_, R> {
    fn judge_result(&self, args: &Args, results: ResultPair, so_far: &CallFindings) -> CallJudgement {
        self.reviewer.judge_result(args, results, so_far)
    }

    fn calling(&self, number: u64, first: &Args) -> bool {
        let Pass { job, watch, start, failed, .. } = self.pass;
        let is_late = number.is_multiple_of(16) && job.time().is_some_and(|time| start.elapsed() > time + GRACE);
        let goes_on = !(watch.is_cancelled() || failed.load(Relaxed) || is_late);
        if goes_on {
            watch.calling(0, number, first);
        }
        goes_on
    }

    fn calling_stock(&self, number: u64, first: &Args) {
        // A probe tells the watch that the stock is thread 1, so that a crash is blamed on the right target.
        if self.pass.job.share.is_probing() {
            self.pass.watch.returned(0);
            self.pass.watch.calling(1, number, first);
        }
    }

    fn returned(&self) {
        let watched = if self.pass.job.share.is_probing() { 2 } else { 1 };
        (0..watched).for_each(|thread| self.pass.watch.returned(thread));
    }
}

pub(super) fn run_ragged_calls(pass: &Pass, reviewer: &impl Reviewer, callers: &mut [Caller]) -> Result<CallFindings> {
    let job = pass.job;
    let inputs = match (&pass.plan, job.time()) {
        (Plan::Search(search), None) => search.expected().unwrap_or(0),
        // A search tries some millions of inputs a second.
        (Plan::Search(_), Some(time)) => time.as_secs() << 20,
        (Plan::Exhaustive(_), _) => job.inputs.count() as u64,
    };
    let sample = (inputs / 16).clamp(MIN_SAMPLE, MAX_SAMPLE) as usize;
    make_ragged_calls(job, callers, &PassHost { pass, reviewer }, sample)
}
