//! Starts the threads of a sweep, and gathers what they found.

use super::pass::{Pass, Plan};
use super::reviewer::{Reviewed, Reviewer, ReviewerSettings};
use super::schedule::BlockSchedule;
use super::summary::RunSummary;
use super::thread::{ThreadOutcome, run_thread};
use crate::calling::call_id::{FALLBACK_SEARCH, MAIN_PASS, turn_in};
use crate::job::{Job, MAX_THREADS, Share, WorkDone};
use crate::search::plan::Search;
use crate::watch::Watch;
use lastbit_error::{Error, Result, message};
use lastbit_float::Ulp;
use lastbit_targets::{Needs, Subject};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// The least time that a fallback search gets, unless that is more than a quarter of the budget.
const MIN_FALLBACK_TIME: Duration = Duration::from_millis(500);

/// Runs the job's inputs through `subjects`, and gives what each thread's reviewer found.
///
/// If an exhaustive pass cannot finish within a time budget, a search takes over for the rest of the time.
pub(crate) fn drive<R: Reviewer>(
    job: &Job,
    subjects: &[&Subject],
    watch: &dyn Watch,
    reviewer: impl Fn(ReviewerSettings) -> R + Sync,
) -> Result<(Vec<R::Found>, RunSummary)> {
    let (mut found, mut summary) = run_pass(job, subjects, watch, &reviewer, MAIN_PASS)?;
    let (Some(time), false) = (job.time(), job.is_searched()) else { return Ok((found, summary)) };
    let suspects: Vec<u64> =
        job.share.suspects.iter().copied().filter(|&id| turn_in(FALLBACK_SEARCH, id).is_some()).collect();
    if (summary.cut_short && !summary.interrupted && !summary.exhaustive) || !suspects.is_empty() {
        let left = time.saturating_sub(job.share.done.time + summary.elapsed).max(MIN_FALLBACK_TIME.min(time / 4));
        // The budget decides which inputs the search tries, so it is left unchanged, and the time already spent is
        // passed as work done.
        let done = WorkDone { turns: 0, time: time - left };
        let share = Share { shard: job.share.shard, done, suspects, ..Share::default() };
        let (more, search) = run_pass(&Job { share, ..job.clone() }, subjects, watch, &reviewer, FALLBACK_SEARCH)?;
        found.extend(more);
        summary.is_searched = true;
        summary.interrupted = search.interrupted;
        summary.mpfr_calls += search.mpfr_calls;
        summary.elapsed += search.elapsed;
    }
    Ok((found, summary))
}

/// The block size, padding and thread limit that suit all of `subjects`.
fn common_needs(subjects: &[&Subject]) -> Needs {
    let each = subjects.iter().map(|subject| subject.target.needs());
    let both = |a: Needs, b: Needs| Needs {
        group: a.group.max(b.group),
        block: a.block.min(b.block).max(a.group).max(b.group),
        threads: a.threads.min(b.threads),
        ..a
    };
    each.reduce(both).unwrap_or_default()
}

/// Which fast paths suit the job. Screens work in f32 and on signed formats,
/// and neither they nor patches know Kahan's ulp.
fn reviewer_settings(job: &Job, is_searched: bool, expected_inputs: Option<u64>) -> ReviewerSettings {
    let signature = &job.subject.signature;
    let mut formats = signature.args.iter().filter_map(|kind| kind.format()).chain([signature.result]);
    let has_screen = job.screen && job.rule.ulp != Ulp::Kahan;
    ReviewerSettings {
        may_screen: has_screen && !is_searched && formats.all(|format| format.fits_f32() && format.is_signed()),
        may_use_patches: has_screen && is_searched,
        is_searched,
        inputs: expected_inputs.unwrap_or(u64::MAX),
    }
}

fn thread_count(pass: &Pass) -> usize {
    if pass.job.share.is_probing() {
        return 1;
    }
    // With twice the threads, some can judge while the others wait for a device.
    let wanted = if pass.needs.waits { 2 * pass.job.threads } else { pass.job.threads };
    let turns = pass.turns.try_into().unwrap_or(usize::MAX);
    wanted.min(pass.needs.threads).min(MAX_THREADS).min(turns).max(1)
}

/// Runs `threads` threads to their end. An error in one of them stops the others.
fn run_threads<R: Reviewer>(
    pass: &Pass,
    threads: usize,
    reviewer: &(impl Fn() -> R + Sync),
) -> Result<Vec<(Reviewed<R::Found>, ThreadOutcome)>> {
    std::thread::scope(|scope| {
        let start = |thread: usize| {
            // Give the thread 8 MiB, since targets may expect a main thread's stack.
            let builder = std::thread::Builder::new().stack_size(8 << 20);
            let spawned = builder.spawn_scoped(scope, move || {
                let mut reviewer = reviewer();
                let outcome = run_thread(pass, &mut reviewer, thread).inspect_err(|_| pass.failed.store(true, Relaxed));
                outcome.map(|outcome| (reviewer.finish(), outcome))
            });
            spawned.map_err(|error| {
                Error::system(message!("cannot start thread {}: {}; lower <threads>", thread + 1, error))
            })
        };
        let handles: Vec<_> = (0..threads).map(start).collect();
        let joined: Vec<Result<_>> = handles
            .into_iter()
            .map(|handle| handle?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect();
        joined.into_iter().collect()
    })
}

/// The mean time for one input in target number `subject`.
fn nanoseconds_per_call(outcomes: &[ThreadOutcome], subject: usize) -> f64 {
    let timings = || outcomes.iter().map(|outcome| outcome.timings[subject]);
    let time: Duration = timings().map(|timing| timing.time).sum();
    let inputs: u64 = timings().map(|timing| timing.inputs).sum();
    time.as_nanos() as f64 / inputs.max(1) as f64
}

/// One pass over the inputs, or one search. `mark` says whether it is the main pass or the fallback search.
fn run_pass<R: Reviewer>(
    job: &Job,
    subjects: &[&Subject],
    watch: &dyn Watch,
    reviewer: &(impl Fn(ReviewerSettings) -> R + Sync),
    mark: u64,
) -> Result<(Vec<R::Found>, RunSummary)> {
    let start = Instant::now();
    let needs = common_needs(subjects);
    let is_searched = job.is_searched() || mark == FALLBACK_SEARCH;
    let plan =
        if is_searched { Plan::Search(Search::new(job)) } else { Plan::Exhaustive(BlockSchedule::new(job, needs)) };
    let (turns, expected) = match &plan {
        Plan::Exhaustive(schedule) => (schedule.turns, Some(job.inputs.count() as u64)),
        Plan::Search(search) => (search.turns(), search.expected()),
    };
    watch.begin(expected.map(|inputs| inputs / job.share.shard.count), job.time());
    let settings = reviewer_settings(job, is_searched, expected);
    let pass = Pass {
        job,
        subjects,
        needs,
        plan,
        turns,
        mark,
        watch,
        start,
        taken: job.share.done.turns.into(),
        failed: false.into(),
        stopped: false.into(),
    };
    let threads = thread_count(&pass);
    let (reviewed, mut outcomes): (Vec<_>, Vec<_>) =
        run_threads(&pass, threads, &|| reviewer(settings))?.into_iter().unzip();
    let calls = outcomes[0].calls.take();
    let judged: u64 = reviewed.iter().map(|reviewed| reviewed.inputs).sum();
    let taken = pass.taken.load(Relaxed);
    let stopped = pass.stopped.load(Relaxed);
    let summary = RunSummary {
        exhaustive: !is_searched && judged as f64 == job.inputs.count(),
        interrupted: (stopped || calls.as_ref().is_some_and(|calls| calls.is_unfinished)) && watch.is_cancelled(),
        cut_short: if is_searched { !job.searches_by_choice() } else { stopped },
        is_searched,
        paused_at: pass.turn(taken).filter(|_| !stopped).map(|_| taken),
        screened: settings.may_screen || settings.may_use_patches,
        mpfr_calls: reviewed.iter().map(|reviewed| reviewed.mpfr_calls).sum(),
        threads,
        elapsed: start.elapsed(),
        nanoseconds_per_call: (0..subjects.len()).map(|subject| nanoseconds_per_call(&outcomes, subject)).collect(),
        calls,
    };
    Ok((reviewed.into_iter().map(|reviewed| reviewed.found).collect(), summary))
}
