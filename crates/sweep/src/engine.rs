//! The one sweep loop: every thread takes blocks, calls the targets and hands their results to a reviewer.

use crate::block::Block;
use crate::caller::Caller;
use crate::inputs::Inputs;
use crate::plan::{Budget, Plan};
use crate::rule::Rule;
use lastbit_float::simd::Level;
use lastbit_float::{Args, Ulp};
use lastbit_targets::{Needs, Subject};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// If the target takes more of the time than this, the clock that it runs at matters more than our vectors' width.
const SLOW_TARGET_SHARE: f64 = 0.83;

/// The most threads in a sweep.
pub const MAX_THREADS: usize = 1024;

/// One sweep to run.
#[allow(missing_docs)]
pub struct Job<'a> {
    pub subject: &'a Subject<'a>,
    pub inputs: &'a Inputs,
    pub rule: &'a Rule,
    pub budget: Option<Budget>,
    /// Whether to try a small sample, even if every input could be tried.
    pub quick: bool,
    pub seed: u64,
    pub threads: usize,
    /// False judges every result with MPFR.
    pub screen: bool,
    pub level: Level,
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
#[allow(missing_docs)]
pub struct Course {
    /// Whether every input was judged.
    pub exhaustive: bool,
    pub interrupted: bool,
    /// Whether a budget ended a sweep that could have been exhaustive.
    pub cut_short: bool,
    /// Whether a screen was in use.
    pub screened: bool,
    /// How many results MPFR judged.
    pub confirmed: u64,
    pub threads: usize,
    pub elapsed: Duration,
    /// Each target's mean time for one input.
    pub nanoseconds_per_call: Vec<f64>,
}

/// What a reviewer is told before it starts.
#[derive(Clone, Copy)]
pub(crate) struct Brief {
    pub may_screen: bool,
    /// About how many inputs there will be, or 0 if time decides.
    pub inputs: u64,
}

/// What one thread does with results.
pub(crate) trait Reviewer {
    type Found: Send;

    /// Takes each target's results for a block. It should ask `must_stop` before any slow step.
    fn review(&mut self, block: &Block, callers: &[Caller], must_stop: &dyn Fn() -> bool) -> Result<(), String>;
    fn set_level(&mut self, level: Level);
    /// What it found, in how many inputs, and how many of those MPFR judged.
    fn finish(self) -> (Self::Found, u64, u64);
}

/// What the threads share.
struct Shared<'a> {
    job: &'a Job<'a>,
    subjects: &'a [&'a Subject<'a>],
    needs: Needs,
    plan: Plan<'a>,
    watch: &'a dyn Watch,
    deadline: Option<Instant>,
    next_turn: AtomicU64,
    failed: AtomicBool,
    /// Whether any input of the plan was left out.
    stopped: AtomicBool,
}

impl Shared<'_> {
    fn must_stop(&self, turn: u64) -> bool {
        let is_late = |deadline: Instant| turn >= self.plan.required_turns && Instant::now() >= deadline;
        let stop = self.watch.is_cancelled() || self.failed.load(Relaxed) || self.deadline.is_some_and(is_late);
        if stop {
            self.stopped.store(true, Relaxed);
        }
        stop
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
) -> Result<(Vec<R::Found>, Course), String> {
    let (start, needs, signature) = (Instant::now(), needs(subjects), &job.subject.signature);
    let plan = Plan::new(job, needs);
    watch.begin(plan.expected, plan.time);
    let mut formats = signature.args.iter().filter_map(|kind| kind.format()).chain([signature.result]);
    let may_screen = job.screen
        && job.rule.ulp != Ulp::Kahan
        && plan.is_enumerable()
        && formats.all(|format| format.fits_f32() && format.is_signed());
    let (brief, reviewer) = (Brief { may_screen, inputs: plan.expected.unwrap_or(0) }, &reviewer);
    // While some threads wait for a device, the others judge.
    let threads = (job.threads << u8::from(needs.waits))
        .min(MAX_THREADS)
        .min(needs.threads)
        .min(plan.turns.try_into().unwrap_or(usize::MAX))
        .max(1);
    let (deadline, next_turn) = (plan.time.map(|time| start + time), 0.into());
    let shared =
        &Shared { job, subjects, needs, plan, watch, deadline, next_turn, failed: false.into(), stopped: false.into() };
    let shares: Vec<_> = std::thread::scope(|scope| {
        let share = |thread: usize| {
            // Targets are written for a main thread's stack.
            let builder = std::thread::Builder::new().stack_size(8 << 20);
            let spawned = builder.spawn_scoped(scope, move || {
                let mut reviewer = reviewer(brief);
                let spent = work(shared, &mut reviewer, thread).inspect_err(|_| shared.failed.store(true, Relaxed));
                spent.map(|spent| (reviewer.finish(), spent))
            });
            spawned.map_err(|error| format!("cannot start thread {}: {error}; lower --threads", thread + 1))
        };
        let handles: Vec<_> = (0..threads).map(share).collect();
        handles
            .into_iter()
            .map(|handle| handle?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    let shares = shares.into_iter().collect::<Result<Vec<_>, String>>()?;
    let per_call = |subject: usize| {
        let each = || shares.iter().map(|(_, spent)| spent[subject]);
        each().map(|(time, _)| time).sum::<Duration>().as_nanos() as f64
            / each().map(|(_, calls)| calls).sum::<u64>().max(1) as f64
    };
    let judged: u64 = shares.iter().map(|((_, judged, _), _)| judged).sum();
    let exhaustive = shared.plan.is_enumerable() && judged as f64 == job.inputs.count();
    let course = Course {
        exhaustive,
        interrupted: shared.stopped.load(Relaxed) && watch.is_cancelled(),
        cut_short: shared.plan.is_enumerable() && !exhaustive,
        screened: may_screen,
        confirmed: shares.iter().map(|((_, _, confirmed), _)| confirmed).sum(),
        threads,
        elapsed: start.elapsed(),
        nanoseconds_per_call: (0..subjects.len()).map(per_call).collect(),
    };
    Ok((shares.into_iter().map(|((found, ..), _)| found).collect(), course))
}

/// Gives the time in each target, and the inputs that it was given.
fn work(shared: &Shared, reviewer: &mut impl Reviewer, thread: usize) -> Result<Vec<(Duration, u64)>, String> {
    let Shared { job, plan, watch, .. } = shared;
    let callers = shared.subjects.iter().map(|subject| Caller::new(subject, shared.needs.block, job.level));
    let (mut callers, mut judged) = (callers.collect::<Result<Vec<_>, _>>()?, 0);
    // Other screens lose more than they gain from narrower vectors.
    let (start, mut cooler) = (Instant::now(), job.level.cooler().filter(|_| job.subject.signature.args.len() == 1));
    let turns = std::iter::repeat_with(|| shared.next_turn.fetch_add(1, Relaxed)).take_while(|&turn| turn < plan.turns);
    for (done, (turn, number)) in
        turns.flat_map(|turn| plan.blocks_of(turn).map(move |number| (turn, number))).enumerate()
    {
        if shared.must_stop(turn) {
            break;
        }
        let in_targets = || callers.iter().map(|caller| caller.spent.0.as_secs_f64()).sum::<f64>();
        let is_mostly_targets = || in_targets() > SLOW_TARGET_SHARE * watch.working(start).as_secs_f64();
        if let Some(level) = cooler.take_if(|_| done % 4096 == 4095 && is_mostly_targets()) {
            reviewer.set_level(level);
        }
        let block = plan.block(number);
        watch.calling(thread, number, &block.args(0));
        let computed = callers.iter_mut().try_for_each(|caller| caller.compute(&block));
        watch.returned(thread);
        computed?;
        reviewer.review(&block, &callers, &|| shared.must_stop(turn))?;
        judged += block.slots.len() as u64;
        watch.judged(thread, judged);
    }
    Ok(callers.iter().map(|caller| caller.spent).collect())
}

/// Calls the job's target, then `stock`, on each input of some blocks alone, to find the one that crashes it.
/// `watch` is told first, with the target's number as the thread's.
pub fn probe(job: &Job, stock: Option<&Subject>, blocks: &[u64], watch: &dyn Watch) -> Result<(), String> {
    let subjects: Vec<&Subject> = [job.subject].into_iter().chain(stock).collect();
    let plan = Plan::new(job, needs(&subjects));
    for (index, subject) in subjects.iter().enumerate() {
        let mut caller = Caller::new(subject, subject.target.needs().block, job.level)?;
        for &number in blocks {
            caller.isolate(&plan.block(number), |args| watch.calling(index, number, args));
        }
        watch.returned(index);
    }
    Ok(())
}
