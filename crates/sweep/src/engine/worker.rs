//! One thread of a sweep: it takes turns, calls the targets on each block, and hands the results to its reviewer.

use super::{Plan, Reviewer, Shared, TAKEN_OVER};
use crate::block::Block;
use crate::caller::Caller;
use crate::calls::{self, Calls, FIRST_CALL, Results, Ruling};
use crate::search::{Field, Mark};
use lastbit_error::Result;
use lastbit_float::Args;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// If the target takes more of the time than this, the clock that it runs at matters more than our vectors' width.
const SLOW_TARGET_SHARE: f64 = 0.83;

/// The most inputs in one block of a search.
const BATCH: usize = 2048;

/// How long past a time budget the ragged and mixed calls may go on. They take a few milliseconds for most targets.
const CALLS_GRACE: Duration = Duration::from_secs(1);
/// The fewest and the most inputs that those calls sample. Between them it is a sixteenth of the sweep's.
const SAMPLED_IN_CALLS: [u64; 2] = [1 << 16, 1 << 18];

struct Worker<'a, R> {
    shared: &'a Shared<'a>,
    reviewer: &'a mut R,
    callers: Vec<Caller<'a>>,
    thread: usize,
    judged: u64,
    /// The turn in hand, and how many of its blocks are done.
    place: [u64; 2],
}

impl<R: Reviewer> Worker<'_, R> {
    /// A number for the next block that tells its turn too.
    fn number(&self) -> u64 {
        self.shared.mark | self.place[0] << 32 | self.place[1]
    }

    /// False if it is time to stop.
    fn run(&mut self, block: &Block) -> Result<bool> {
        let (Shared { job, watch, .. }, number, [turn, _]) = (self.shared, self.number(), self.place);
        self.place[1] += 1;
        if job.share.suspects.contains(&number) {
            for (index, caller) in self.callers.iter_mut().enumerate() {
                caller.isolate(block, |args| watch.calling(index, number, args));
                watch.returned(index);
            }
            return Ok(false);
        } else if self.shared.must_stop(turn) {
            return Ok(false);
        } else if job.share.suspects.is_empty() {
            watch.calling(self.thread, number, &block.args(0));
        }
        let computed = self.callers.iter_mut().try_for_each(|caller| caller.compute(block));
        watch.returned(self.thread);
        computed?;
        self.reviewer.review(block, &self.callers, &|| self.shared.must_stop(turn))?;
        self.judged += block.slots.len() as u64;
        watch.judged(self.thread, self.judged);
        Ok(true)
    }
}

impl<R: Reviewer> Field for Worker<'_, R> {
    fn surroundings(&mut self, args: &Args, axis: usize) -> Option<[u64; 2]> {
        self.reviewer.surroundings(args, axis)
    }

    fn try_block(&mut self, block: &Block) -> Result<Option<&[Mark]>> {
        Ok(self.run(block)?.then(|| self.reviewer.marks()))
    }
}

/// The sweep, as the ragged and mixed calls see it. The first thread makes them.
struct CallsHost<'a, R>(&'a Shared<'a>, &'a R);

impl<R: Reviewer> calls::Host for CallsHost<'_, R> {
    fn rule_on(&self, args: &Args, results: Results, so_far: &Calls) -> Ruling {
        self.1.rule_on(args, results, so_far)
    }

    fn calling(&self, number: u64, first: &Args) -> bool {
        let Shared { job, watch, start, failed, .. } = self.0;
        let is_late = number.is_multiple_of(16) && job.time().is_some_and(|time| start.elapsed() > time + CALLS_GRACE);
        let goes_on = !(watch.is_cancelled() || failed.load(Relaxed) || is_late);
        if goes_on {
            watch.calling(0, number, first);
        }
        goes_on
    }

    fn calling_stock(&self, number: u64, first: &Args) {
        if !self.0.job.share.suspects.is_empty() {
            self.0.watch.returned(0);
            self.0.watch.calling(1, number, first);
        }
    }

    fn returned(&self) {
        let watched = if self.0.job.share.suspects.is_empty() { 1 } else { 2 };
        (0..watched).for_each(|thread| self.0.watch.returned(thread));
    }
}

impl<R: Reviewer> Worker<'_, R> {
    fn make_calls(&mut self) -> Result<Calls> {
        let (job, [least, most]) = (self.shared.job, SAMPLED_IN_CALLS);
        let inputs = match (&self.shared.plan, job.time()) {
            (Plan::Search(search), None) => search.expected().unwrap_or(0),
            // A search tries some millions of inputs a second.
            (Plan::Search(_), Some(time)) => time.as_secs() << 20,
            (Plan::Rows(_), _) => job.inputs.count() as u64,
        };
        let sample = (inputs / 16).clamp(least, most) as usize;
        calls::run(job, &mut self.callers, &CallsHost(self.shared, self.reviewer), sample)
    }
}

/// The time in each target, with the inputs that it was given; and the calls, if they fell to this thread.
pub(super) type Effort = (Vec<(Duration, u64)>, Option<Calls>);

pub(super) fn work(shared: &Shared, reviewer: &mut impl Reviewer, thread: usize) -> Result<Effort> {
    let &Shared { job, ref plan, watch, needs, start, .. } = shared;
    let callers = shared.subjects.iter().map(|subject| Caller::new(subject, needs.block, job.level));
    let mut worker =
        Worker { shared, reviewer, callers: callers.collect::<Result<_, _>>()?, thread, judged: 0, place: [0; 2] };
    // Other screens lose more than they gain from narrower vectors.
    let mut cooler = job.level.cooler().filter(|_| job.subject.signature.args.len() == 1);
    let is_own = |number: &&u64| *number & (FIRST_CALL | TAKEN_OVER) == shared.mark;
    let mut suspects = job.share.suspects.iter().filter(is_own).map(|number| (number ^ shared.mark) >> 32);
    let is_probing = !job.share.suspects.is_empty();
    // They go first, so that little is lost if one kills the worker.
    let is_first = (thread, shared.mark, job.share.shard[0], job.share.done.0) == (0, 0, 0, 0);
    let has_calls = is_first && calls::applies_to(job.subject.target.needs());
    let calls = (has_calls && !is_probing).then(|| worker.make_calls()).transpose()?;
    while let Some(turn) = if is_probing { suspects.next() } else { shared.next_turn() } {
        worker.place = [turn, 0];
        match plan {
            Plan::Rows(rows) => {
                for number in rows.blocks_of(turn) {
                    if is_probing && !job.share.suspects.contains(&worker.number()) {
                        worker.place[1] += 1;
                    } else if !worker.run(&rows.block(number))? {
                        break;
                    }
                }
            }
            Plan::Search(search) => {
                // A driver may compile its kernel again for each size of launch.
                let batch = BATCH.min(needs.block).max(needs.group);
                search.run(
                    turn,
                    [batch, if needs.is_remote && needs.group > 1 { batch } else { needs.group }],
                    &mut worker,
                )?
            }
        }
        let in_targets = worker.callers.iter().map(|caller| caller.spent.0.as_secs_f64()).sum::<f64>();
        if let Some(level) = cooler.take_if(|_| {
            worker.judged >= 1 << 23 && in_targets > SLOW_TARGET_SHARE * watch.working(start).as_secs_f64()
        }) {
            worker.reviewer.set_level(level);
        }
    }
    // An input that kills it in any call is the plainer cause, so blocks are probed first.
    if has_calls && job.share.suspects.iter().any(|&number| calls::is_ragged_call(number)) {
        worker.make_calls()?;
    }
    Ok((worker.callers.iter().map(|caller| caller.spent).collect(), calls))
}
