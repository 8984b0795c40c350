//! The one sweep loop: every thread takes blocks, calls the targets and hands their results to a reviewer.

mod worker;

use crate::block::Block;
use crate::caller::Caller;
use crate::calls::{Calls, FIRST_CALL, Results, Ruling};
use crate::inputs::Inputs;
use crate::plan::{Budget, Rows};
use crate::rule::{Rule, Verdict};
use crate::search::{Mark, Search};
use lastbit_error::{Error, Result};
use lastbit_float::simd::Level;
use lastbit_float::{Args, Ulp};
use lastbit_targets::{Needs, Subject};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The most threads in a sweep.
pub const MAX_THREADS: usize = 1024;

/// Marks the numbers of the blocks in a search that takes over from a pass that time would not let finish.
const TAKEN_OVER: u64 = 1 << 62;
/// The least time that such a search gets, unless it is over a quarter of the budget.
const LEAST_SEARCH: Duration = Duration::from_millis(500);
/// One sweep to run.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Job<'a> {
    pub subject: &'a Subject<'a>,
    pub inputs: &'a Inputs,
    pub rule: &'a Rule,
    pub budget: Option<Budget>,
    /// Whether to search briefly, even if every input could be tried.
    pub quick: bool,
    pub seed: u64,
    pub threads: usize,
    /// False judges every result with MPFR.
    pub screen: bool,
    pub level: Level,
    pub share: Share,
}

/// The part of a sweep to run now. A sweep is a row of turns, which shards take in rotation.
#[derive(Clone, Debug)]
pub struct Share {
    /// Which shard, from 0, and of how many.
    pub shard: [u64; 2],
    /// How many of the shard's turns were taken before, and in how long.
    pub done: (u64, Duration),
    /// No turn is started after this long.
    pub leg: Option<Duration>,
    /// If there are any, only these blocks are called, an input at a time, to find the one that crashes a target.
    /// The watch is told of each, with the target's number as the thread's.
    pub suspects: Vec<u64>,
    /// The ragged or mixed call that killed an earlier worker, and how. It is reported, and not made again.
    pub fatal_call: Option<(u64, String)>,
}

impl Default for Share {
    fn default() -> Share {
        Share { shard: [0, 1], done: Default::default(), leg: None, suspects: Vec::new(), fatal_call: None }
    }
}

/// A caller's view of a running sweep.
pub trait Watch: Sync {
    /// How many inputs or how much time it will take; whichever ends first.
    fn begin(&self, _inputs: Option<u64>, _time: Option<Duration>) {}
    /// A thread is about to call the target on a block, which starts with this input.
    fn calling(&self, _thread: usize, _block: u64, _first: &Args) {}
    /// The call has returned.
    fn returned(&self, _thread: usize) {}
    /// A thread has judged this many inputs in all.
    fn judged(&self, _thread: usize, _inputs: u64) {}
    /// The time since `start`, less any that this watch has itself taken up.
    fn working(&self, start: Instant) -> Duration {
        start.elapsed()
    }
    /// Whether to stop now, with what was found.
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// For a sweep that nobody watches.
pub struct Unwatched;

impl Watch for Unwatched {}

/// How a sweep went.
#[derive(Default)]
#[allow(missing_docs)]
pub struct Course {
    /// Whether every input was judged.
    pub exhaustive: bool,
    pub interrupted: bool,
    /// Whether a budget ended a sweep that could have been exhaustive.
    pub cut_short: bool,
    pub is_searched: bool,
    /// How many of the shard's turns have been taken, if the leg ended before the last.
    pub paused_at: Option<u64>,
    /// Whether a screen was in use.
    pub screened: bool,
    /// How many results MPFR judged.
    pub confirmed: u64,
    pub threads: usize,
    pub elapsed: Duration,
    /// Each target's mean time for one input.
    pub nanoseconds_per_call: Vec<f64>,
    /// The ragged, unaligned and mixed calls, if the target takes such and they fell to this part of the sweep.
    pub calls: Option<Calls>,
}

impl Course {
    /// The verdict on the pass over the inputs and the calls together. `failures` is None if there is no limit.
    pub(crate) fn verdict(&self, failures: Option<u64>, inputs: u64, undecided: u64) -> Verdict {
        let calls = self.calls.as_ref();
        let failures = calls.map_or(failures, |calls| calls.add_failures(failures));
        Verdict::of(failures, inputs, undecided + calls.map_or(0, Calls::doubts), self)
    }
}

/// What a reviewer is told before it starts.
#[derive(Clone, Copy)]
pub(crate) struct Brief {
    /// Whether runs of neighbouring inputs may be screened, and whether a search's scattered ones may.
    pub may_screen: bool,
    pub may_gauge: bool,
    pub is_searched: bool,
    /// About how many inputs there will be; very many if time decides.
    pub inputs: u64,
}

/// What one thread does with results.
pub(crate) trait Reviewer {
    type Found: Send;

    /// Takes each target's results for a block. It should ask `must_stop` before any slow step.
    fn review(&mut self, block: &Block, callers: &[Caller], must_stop: &dyn Fn() -> bool) -> Result<()>;
    /// Judges one result of a ragged or mixed call, without counting it.
    fn rule_on(&self, args: &Args, results: Results, so_far: &Calls) -> Ruling;
    fn set_level(&mut self, level: Level);
    /// As [`Field::surroundings`].
    fn surroundings(&mut self, args: &Args, axis: usize) -> Option<[u64; 2]>;
    /// In a search, one for each input of the last block.
    fn marks(&self) -> &[Mark];
    /// What it found, in how many inputs, and how many of those MPFR judged.
    fn finish(self) -> (Self::Found, u64, u64);
}

enum Plan<'a> {
    Rows(Rows<'a>),
    Search(Search<'a>),
}

/// What the threads share.
struct Shared<'a> {
    job: &'a Job<'a>,
    subjects: &'a [&'a Subject<'a>],
    needs: Needs,
    plan: Plan<'a>,
    turns: u64,
    /// What is added to the number of each block.
    mark: u64,
    watch: &'a dyn Watch,
    start: Instant,
    /// Counts the shard's turns.
    taken: AtomicU64,
    failed: AtomicBool,
    /// Whether any input of the plan was left out.
    stopped: AtomicBool,
}

impl Shared<'_> {
    fn is_late(&self, turn: u64, time: Duration) -> bool {
        let spent = (self.start.elapsed() + self.job.share.done.1).div_duration_f64(time);
        match self.plan {
            // No time limit cuts the special values.
            Plan::Search(_) => turn > 0 && spent >= 1.0,
            // A pass that will not finish gives way to a search. Early estimates are poor, so they must be further off.
            Plan::Rows(_) => {
                let begun = (self.taken.load(Relaxed) * self.job.share.shard[1]) as f64 / self.turns as f64;
                spent >= 1.0 || (spent >= 0.125 && spent > begun * (2.0 - spent))
            }
        }
    }

    fn must_stop(&self, turn: u64) -> bool {
        let is_late = |time: Duration| self.is_late(turn, time);
        let stop = self.watch.is_cancelled() || self.failed.load(Relaxed) || self.job.time().is_some_and(is_late);
        if stop {
            self.stopped.store(true, Relaxed);
        }
        stop
    }

    fn turn(&self, taken: u64) -> Option<u64> {
        let [shard, shards] = self.job.share.shard;
        Some(taken.saturating_mul(shards).saturating_add(shard)).filter(|&turn| turn < self.turns)
    }

    fn next_turn(&self) -> Option<u64> {
        let Share { leg, done, .. } = self.job.share;
        let is_over = leg.is_some_and(|leg| self.start.elapsed() > leg && self.taken.load(Relaxed) > done.0);
        (!is_over && !self.stopped.load(Relaxed)).then(|| self.turn(self.taken.fetch_add(1, Relaxed)))?
    }
}

/// Blocks that suit all of `subjects`.
fn needs(subjects: &[&Subject]) -> Needs {
    let each = subjects.iter().map(|subject| subject.target.needs());
    let both = |a: Needs, b: Needs| Needs {
        group: a.group.max(b.group),
        block: a.block.min(b.block).max(a.group).max(b.group),
        threads: a.threads.min(b.threads),
        ..a
    };
    each.reduce(both).unwrap_or_default()
}

/// Runs the job's inputs through `subjects`, and gives what each thread's reviewer found.
pub(crate) fn drive<R: Reviewer>(
    job: &Job,
    subjects: &[&Subject],
    watch: &dyn Watch,
    reviewer: impl Fn(Brief) -> R + Sync,
) -> Result<(Vec<R::Found>, Course)> {
    let Share { shard, done, suspects, .. } = &job.share;
    let (mut found, mut course) = drive_plan(job, subjects, watch, &reviewer, job.is_searched(), 0)?;
    let (Some(time), false) = (job.time(), job.is_searched()) else { return Ok((found, course)) };
    let suspects: Vec<u64> =
        suspects.iter().copied().filter(|number| number & (FIRST_CALL | TAKEN_OVER) == TAKEN_OVER).collect();
    if (course.cut_short && !course.interrupted && !course.exhaustive) || !suspects.is_empty() {
        let left = time.saturating_sub(done.1 + course.elapsed).max(LEAST_SEARCH.min(time / 4));
        // The budget stays whole, since it sets the search's inputs, and the time that is gone counts as done.
        let share = Share { shard: *shard, done: (0, time - left), suspects, ..Share::default() };
        let (more, search) = drive_plan(&Job { share, ..job.clone() }, subjects, watch, &reviewer, true, TAKEN_OVER)?;
        found.extend(more);
        (course.is_searched, course.interrupted) = (true, search.interrupted);
        (course.confirmed, course.elapsed) = (course.confirmed + search.confirmed, course.elapsed + search.elapsed);
    }
    Ok((found, course))
}

/// One pass over the inputs, or one search.
fn drive_plan<R: Reviewer>(
    job: &Job,
    subjects: &[&Subject],
    watch: &dyn Watch,
    reviewer: &(impl Fn(Brief) -> R + Sync),
    is_searched: bool,
    mark: u64,
) -> Result<(Vec<R::Found>, Course)> {
    let (start, needs, signature) = (Instant::now(), needs(subjects), &job.subject.signature);
    let plan = if is_searched { Plan::Search(Search::new(job)) } else { Plan::Rows(Rows::new(job, needs)) };
    let (turns, expected) = match &plan {
        Plan::Rows(rows) => (rows.turns, Some(job.inputs.count() as u64)),
        Plan::Search(search) => (search.turns(), search.expected()),
    };
    watch.begin(expected.map(|inputs| inputs / job.share.shard[1]), job.time());
    let mut formats = signature.args.iter().filter_map(|kind| kind.format()).chain([signature.result]);
    let has_screen = job.screen && job.rule.ulp != Ulp::Kahan;
    let may_screen = has_screen && !is_searched && formats.all(|format| format.fits_f32() && format.is_signed());
    let brief =
        Brief { may_screen, may_gauge: has_screen && is_searched, is_searched, inputs: expected.unwrap_or(u64::MAX) };
    // While some threads wait for a device, the others judge.
    let most = if job.share.suspects.is_empty() { MAX_THREADS.min(turns.try_into().unwrap_or(usize::MAX)) } else { 1 };
    let threads = (job.threads << u8::from(needs.waits)).min(needs.threads).min(most).max(1);
    let (taken, failed, stopped) = (job.share.done.0.into(), false.into(), false.into());
    let shared = &Shared { job, subjects, needs, plan, turns, mark, watch, start, taken, failed, stopped };
    let shares: Vec<_> = std::thread::scope(|scope| {
        let share = |thread: usize| {
            // Targets are written for a main thread's stack.
            let builder = std::thread::Builder::new().stack_size(8 << 20);
            let spawned = builder.spawn_scoped(scope, move || {
                let mut reviewer = reviewer(brief);
                let spent =
                    worker::work(shared, &mut reviewer, thread).inspect_err(|_| shared.failed.store(true, Relaxed));
                spent.map(|(spent, calls)| (reviewer.finish(), spent, calls))
            });
            spawned
                .map_err(|error| Error::usage(format!("cannot start thread {}: {error}; lower --threads", thread + 1)))
        };
        let handles: Vec<_> = (0..threads).map(share).collect();
        handles
            .into_iter()
            .map(|handle| handle?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    let mut shares = shares.into_iter().collect::<Result<Vec<_>>>()?;
    let calls = shares[0].2.take();
    let per_call = |subject: usize| {
        let each = || shares.iter().map(|(_, spent, _)| spent[subject]);
        each().map(|(time, _)| time).sum::<Duration>().as_nanos() as f64
            / each().map(|(_, calls)| calls).sum::<u64>().max(1) as f64
    };
    let judged: u64 = shares.iter().map(|((_, judged, _), ..)| judged).sum();
    let (taken, stopped) = (shared.taken.load(Relaxed), shared.stopped.load(Relaxed));
    let course = Course {
        exhaustive: !is_searched && judged as f64 == job.inputs.count(),
        interrupted: (stopped || calls.as_ref().is_some_and(|calls| calls.is_unfinished)) && watch.is_cancelled(),
        cut_short: if is_searched { !job.searches_by_choice() } else { stopped },
        is_searched,
        paused_at: shared.turn(taken).filter(|_| !stopped).map(|_| taken),
        screened: may_screen || brief.may_gauge,
        confirmed: shares.iter().map(|((_, _, confirmed), ..)| confirmed).sum(),
        threads,
        elapsed: start.elapsed(),
        nanoseconds_per_call: (0..subjects.len()).map(per_call).collect(),
        calls,
    };
    Ok((shares.into_iter().map(|((found, ..), ..)| found).collect(), course))
}
