//! One thread of a sweep: it takes turns, calls the targets on each block, and hands the results to its reviewer.

use super::pass::{Pass, Plan};
use super::ragged::run_ragged_calls;
use super::reviewer::Reviewer;
use crate::calling::call_id::{MAIN_PASS, block_id, is_ragged_call, turn_in};
use crate::calling::caller::{Caller, Timing};
use crate::calling::findings::CallFindings;
use crate::calling::patterns::needs_ragged_calls;
use crate::inputs::axis::Span;
use crate::inputs::block::Block;
use crate::search::feedback::{Evaluator, Feedback};
use crate::search::round::BlockSizes;
use lastbit_error::Result;
use lastbit_float::Args;

/// The widest vectors lower some CPUs' clock speed. If the target takes more than this share of the time, its speed
/// matters more than that of judging, so judging switches to narrower vectors.
const SLOW_TARGET_SHARE: f64 = 0.83;

/// The most inputs in one block of a search.
const SEARCH_BATCH: usize = 2048;

struct SweepThread<'a, R> {
    pass: &'a Pass<'a>,
    reviewer: &'a mut R,
    callers: Vec<Caller<'a>>,
    /// This thread's number.
    thread: usize,
    /// How many inputs it has judged.
    judged: u64,
    turn: u64,
    /// How many blocks of this turn are done.
    blocks_done: u64,
}

impl<R: Reviewer> SweepThread<'_, R> {
    fn next_block_id(&self) -> u64 {
        block_id(self.pass.mark, self.turn, self.blocks_done)
    }

    /// Calls the targets on a block, and has the results reviewed. False if it is time to stop.
    fn run(&mut self, block: &Block) -> Result<bool> {
        let Pass { job, watch, .. } = self.pass;
        let number = self.next_block_id();
        let turn = self.turn;
        self.blocks_done += 1;
        // A probe calls a suspect block one input at a time, so that the watch knows which input kills the worker.
        if job.share.suspects.contains(&number) {
            for (index, caller) in self.callers.iter_mut().enumerate() {
                caller.isolate(block, |args| watch.calling(index, number, args));
                watch.returned(index);
            }
            return Ok(false);
        } else if self.pass.must_stop(turn) {
            return Ok(false);
        } else if !job.share.is_probing() {
            watch.calling(self.thread, number, &block.args(0));
        }
        let computed = self.callers.iter_mut().try_for_each(|caller| caller.compute(block));
        watch.returned(self.thread);
        computed?;
        self.reviewer.review(block, &self.callers, &|| self.pass.must_stop(turn))?;
        self.judged += block.slots.len() as u64;
        watch.judged(self.thread, self.judged);
        Ok(true)
    }

    fn take_turn(&mut self, turn: u64) -> Result<()> {
        let &Pass { job, ref plan, needs, .. } = self.pass;
        (self.turn, self.blocks_done) = (turn, 0);
        match plan {
            Plan::Exhaustive(schedule) => {
                for number in schedule.blocks_of(turn) {
                    if job.share.is_probing() && !job.share.suspects.contains(&self.next_block_id()) {
                        self.blocks_done += 1;
                    } else if !self.run(&schedule.block(number))? {
                        break;
                    }
                }
                Ok(())
            }
            // A probe runs the round from its start, since each of a search's blocks depends on the results before it.
            Plan::Search(search) => {
                let batch = SEARCH_BATCH.min(needs.block).max(needs.group);
                // A device's calls all have one size, since a driver may compile its
                // kernel again for each size of launch.
                let group = if needs.is_remote && needs.group > 1 { batch } else { needs.group };
                search.run(turn, BlockSizes { batch, group }, self)
            }
        }
    }

    /// Whether enough inputs have been timed to say that nearly all of the time goes to the targets.
    fn has_slow_targets(&self) -> bool {
        let in_targets: f64 = self.callers.iter().map(|caller| caller.timing.time.as_secs_f64()).sum();
        self.judged >= 1 << 23
            && in_targets > SLOW_TARGET_SHARE * self.pass.watch.working(self.pass.start).as_secs_f64()
    }
}

impl<R: Reviewer> Evaluator for SweepThread<'_, R> {
    fn quick_span(&mut self, args: &Args, axis: usize) -> Option<Span> {
        self.reviewer.quick_span(args, axis)
    }

    fn try_block(&mut self, block: &Block) -> Result<Option<&[Feedback]>> {
        Ok(self.run(block)?.then(|| self.reviewer.feedback()))
    }
}

/// What a thread has to report, apart from its reviewer's findings.
pub(super) struct ThreadOutcome {
    /// For each target.
    pub timings: Vec<Timing>,
    /// What the ragged calls found, if this thread made them.
    pub calls: Option<CallFindings>,
}

/// Runs thread number `thread` until the pass has no more turns for it.
pub(super) fn run_thread(pass: &Pass, reviewer: &mut impl Reviewer, thread: usize) -> Result<ThreadOutcome> {
    let job = pass.job;
    let share = &job.share;
    let callers = pass.subjects.iter().map(|subject| Caller::new(subject, pass.needs.block, job.level));
    let mut state = SweepThread {
        pass,
        reviewer,
        callers: callers.collect::<Result<_>>()?,
        thread,
        judged: 0,
        turn: 0,
        blocks_done: 0,
    };
    // Only functions of one argument switch to narrower vectors. With several, the screens would lose more speed than
    // the target gains.
    let mut narrower = job.level.cooler().filter(|_| job.subject.signature.args.len() == 1);
    let mut suspect_turns = share.suspects.iter().filter_map(|&id| turn_in(pass.mark, id));
    // The ragged calls come at the very start of a sweep, so that little is lost if one of them kills the worker.
    let is_first = thread == 0 && pass.mark == MAIN_PASS && share.shard.number == 1 && share.done.turns == 0;
    let has_calls = is_first && needs_ragged_calls(job.subject.target.needs());
    let calls = (has_calls && !share.is_probing())
        .then(|| run_ragged_calls(pass, state.reviewer, &mut state.callers))
        .transpose()?;
    while let Some(turn) = if share.is_probing() { suspect_turns.next() } else { pass.next_turn() } {
        state.take_turn(turn)?;
        if let Some(level) = narrower.take_if(|_| state.has_slow_targets()) {
            state.reviewer.set_level(level);
        }
    }
    // A probe makes the ragged calls last, since an input that kills the target in a plain call is the simpler cause to
    // report.
    if has_calls && share.suspects.iter().any(|&id| is_ragged_call(id)) {
        run_ragged_calls(pass, state.reviewer, &mut state.callers)?;
    }
    Ok(ThreadOutcome { timings: state.callers.iter().map(|caller| caller.timing).collect(), calls })
}
