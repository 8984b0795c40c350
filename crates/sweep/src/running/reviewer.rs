//! What a thread does with the results of its calls.

use crate::calling::caller::Caller;
use crate::calling::findings::{CallFindings, CallJudgement, ResultPair};
use crate::inputs::axis::Span;
use crate::inputs::block::Block;
use crate::search::feedback::Feedback;
use lastbit_error::Result;
use lastbit_float::Args;
use lastbit_float::simd::Level;

/// What a reviewer is told before it starts.
#[derive(Clone, Copy)]
pub(crate) struct ReviewerSettings {
    /// Whether runs of consecutive inputs may be judged from a screen.
    pub may_screen: bool,
    /// Whether a search's scattered inputs may be judged from patches.
    pub may_use_patches: bool,
    pub is_searched: bool,
    /// About how many inputs there will be, or `u64::MAX` if that is not known in advance.
    pub inputs: u64,
}

/// What one thread's reviewer found.
pub(crate) struct Reviewed<Found> {
    pub found: Found,
    /// How many inputs it judged.
    pub inputs: u64,
    /// How many of those needed MPFR.
    pub mpfr_calls: u64,
}

/// Judges and counts one thread's results.
pub(crate) trait Reviewer {
    type Found: Send;

    /// Judges a block, whose results are in `callers`. It should ask `must_stop` before any slow step.
    fn review(&mut self, block: &Block, callers: &[Caller], must_stop: &dyn Fn() -> bool) -> Result<()>;
    /// Judges one result of a ragged or mixed call, without counting it.
    fn judge_result(&self, args: &Args, results: ResultPair, so_far: &CallFindings) -> CallJudgement;
    /// Switches to other vector instructions.
    fn set_level(&mut self, level: Level);
    /// As [`crate::search::feedback::Evaluator::quick_span`].
    fn quick_span(&mut self, args: &Args, axis: usize) -> Option<Span>;
    /// In a search, the feedback for each input of the last block.
    fn feedback(&self) -> &[Feedback];
    fn finish(self) -> Reviewed<Self::Found>;
}
