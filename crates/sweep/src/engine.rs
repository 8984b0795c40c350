//! The sweep loop: every thread takes blocks, calls the target and judges the results.

use crate::block::Block;
use crate::checker::{Audit, Checked, Checker};
use crate::findings::Findings;
use crate::inputs::Inputs;
use crate::judge::Judge;
use crate::plan::{Budget, Plan};
use crate::recorder::{Recorder, Results};
use crate::rule::{Rule, Verdict};
use crate::value::describe_input;
use lastbit_float::simd::Level;
use lastbit_float::{Args, Type, vectorised};
use lastbit_oracle::Function;
use lastbit_oracle::screen::{Lanes, Screen, TILE};
use lastbit_targets::{Column, Instance, Subject, fenv, with_word};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Every run is audited in a small sweep, and one in this many in a large one.
const MAX_AUDIT_GAP: u64 = 128;
/// If the target takes more of the time than this, the clock that it runs at matters more than our vectors' width.
const SLOW_TARGET_SHARE: f64 = 0.83;
/// Put in the results before a call, to see whether they are written. Neither is a likely result.
const POISONS: [u64; 2] = [0xd5a5_5a6b_d5a5_5a6b, 0x2a5a_a594_2a5a_a594];

/// One sweep to run.
#[allow(missing_docs)]
pub struct Job<'a> {
    pub subject: &'a Subject<'a>,
    pub inputs: &'a Inputs,
    pub rule: &'a Rule,
    pub budget: Option<Budget>,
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

/// What came of a sweep.
#[allow(missing_docs)]
pub struct Outcome {
    pub findings: Findings,
    pub verdict: Verdict,
    /// Whether every input was judged.
    pub exhaustive: bool,
    pub interrupted: bool,
    /// Whether a screen was in use.
    pub screened: bool,
    /// How many results MPFR judged.
    pub confirmed: u64,
    pub threads: usize,
    pub elapsed: Duration,
    /// The target's mean time for one input.
    pub nanoseconds_per_call: f64,
}

/// What the threads share.
struct Shared<'a> {
    job: &'a Job<'a>,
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

/// One thread's instance of the target, with its buffers.
struct Caller<'a> {
    job: &'a Job<'a>,
    instance: Box<dyn Instance + 'a>,
    args: Vec<Column>,
    results: Column,
    /// The time in the target, and the inputs that it was given.
    spent: (Duration, u64),
    calls: u64,
}

impl<'a> Caller<'a> {
    fn new(job: &'a Job<'a>) -> Result<Caller<'a>, String> {
        let Subject { target, signature, .. } = job.subject;
        let column = |&kind: &Type| Column::new(kind, target.needs().block);
        let (args, results) = (signature.args.iter().map(column).collect(), column(&Type::Float(signature.result)));
        Ok(Caller { job, instance: target.instance()?, args, results, spent: Default::default(), calls: 0 })
    }

    fn call(&mut self, block: &Block, poison: Option<u64>) -> Result<(), String> {
        block.fill(self.job.level, &mut self.args);
        if let Some(poison) = poison {
            let results = &mut self.results;
            vectorised!(self.job.level, results.fill(0..block.len, poison));
        }
        // Reading the clock costs as much as judging a hundred results, so a long sweep times a sample of its calls.
        let start = (self.calls < 1000 || self.calls.is_multiple_of(7)).then(Instant::now);
        let outcome = self.instance.call(&mut self.args, &mut self.results, block.len);
        if let Some(start) = start {
            let weight = if self.calls < 1000 { 1 } else { 7 };
            self.spent = (self.spent.0 + weight * start.elapsed(), self.spent.1 + u64::from(weight) * block.len as u64);
        }
        self.calls += 1;
        outcome
    }

    /// The slots among `slots` that hold `poison`.
    #[allow(clippy::unnecessary_cast)]
    fn holding(&self, poison: u64, slots: Range<usize>) -> Vec<usize> {
        with_word!(self.results, Word => {
            let words = self.results.values::<Word>();
            let some = &words[slots.clone()];
            let any = vectorised!(self.job.level, some.iter().fold(Word::MAX, |least, &word| least.min(word ^ poison as Word)) == 0);
            if any { slots.filter(|&slot| words[slot] == poison as Word).collect() } else { Vec::new() }
        })
    }

    /// Calls the target, and gives the slots that it left unwritten.
    fn compute(&mut self, block: &Block, may_skip: bool) -> Result<Vec<usize>, String> {
        self.call(block, may_skip.then_some(POISONS[0]))?;
        if !may_skip || self.holding(POISONS[0], block.slots.clone()).is_empty() {
            return Ok(Vec::new());
        }
        // A result that really is a poison comes back when the other poison was there.
        let held = |caller: &Self| POISONS.map(|poison| caller.holding(poison, block.slots.clone()));
        let first = held(self);
        self.call(block, Some(POISONS[1]))?;
        let second = held(self);
        let only_in = |some: &[usize], others: &[usize], slot: &usize| {
            some.binary_search(slot).is_ok() && others.binary_search(slot).is_err()
        };
        Ok(block
            .slots
            .clone()
            .filter(|slot| only_in(&first[0], &second[0], slot) || only_in(&second[1], &first[1], slot))
            .collect())
    }

    /// Calls the target on each input of a block alone, and gives the first that fails.
    fn isolate(&mut self, block: &Block, before: impl Fn(&Args)) -> Option<(Args, String)> {
        let group = self.job.subject.target.needs().group;
        block.slots.clone().map(|slot| block.args(slot)).find_map(|args| {
            before(&args);
            Some((args, self.call(&Block::listed(vec![args], group), None).err()?))
        })
    }
}

/// Runs a sweep. An error is the target's failure, or ours.
pub fn run(job: &Job, watch: &dyn Watch) -> Result<Outcome, String> {
    fenv::standard(|| run_screening(job, &job.subject.function, watch))
}

/// `screened` is the function that the screen is for. Only a test of the audit makes that differ from the job's.
fn run_screening(job: &Job, screened: &Function, watch: &dyn Watch) -> Result<Outcome, String> {
    let (start, needs, signature) = (Instant::now(), job.subject.target.needs(), &job.subject.signature);
    let plan = Plan::new(job.inputs, needs, job.budget, job.seed);
    watch.begin(plan.expected, plan.time);
    let mut formats = signature.args.iter().filter_map(|kind| kind.format()).chain([signature.result]);
    let screened = Some(screened).filter(|_| {
        job.screen && plan.is_enumerable() && formats.all(|format| format.fits_f32() && format.is_signed())
    });
    let threads = job.threads.min(needs.threads).min(plan.turns.try_into().unwrap_or(usize::MAX)).max(1);
    let deadline = plan.time.map(|time| start + time);
    let shared =
        &Shared { job, plan, watch, deadline, next_turn: 0.into(), failed: false.into(), stopped: false.into() };
    let shares: Vec<_> = std::thread::scope(|scope| {
        let share = |thread: usize| {
            // Targets are written for a main thread's stack.
            let builder = std::thread::Builder::new().stack_size(8 << 20);
            let spawned = builder.spawn_scoped(scope, move || {
                work(shared, screened, thread).inspect_err(|_| shared.failed.store(true, Relaxed))
            });
            spawned.map_err(|error| format!("cannot start thread {}: {error}; lower --threads", thread + 1))
        };
        let handles: Vec<_> = (0..threads).map(share).collect();
        handles
            .into_iter()
            .map(|handle| handle?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    let (mut findings, mut confirmed, mut spent) = (Findings::new(job.inputs.main_axis().1), 0, (Duration::ZERO, 0));
    for share in shares {
        let (recorder, (time, calls)) = share?;
        findings.merge(recorder.findings);
        (confirmed, spent) = (confirmed + recorder.confirmed, (spent.0 + time, spent.1 + calls));
    }
    let exhaustive = shared.plan.is_enumerable() && findings.inputs() as f64 == job.inputs.count();
    let interrupted = shared.stopped.load(Relaxed) && watch.is_cancelled();
    Ok(Outcome {
        verdict: job.rule.verdict(
            &findings,
            interrupted || findings.inputs() == 0,
            shared.plan.is_enumerable() && !exhaustive,
        ),
        findings,
        exhaustive,
        interrupted,
        screened: screened.is_some(),
        confirmed,
        threads,
        elapsed: start.elapsed(),
        nanoseconds_per_call: spent.0.as_nanos() as f64 / spent.1.max(1) as f64,
    })
}

fn work<'a>(
    shared: &Shared<'a>,
    screened: Option<&Function>,
    thread: usize,
) -> Result<(Recorder<'a>, (Duration, u64)), String> {
    let Shared { job, plan, watch, .. } = shared;
    let Subject { function, signature, target, .. } = job.subject;
    let (judge, axis, needs) = (Judge { function, signature, rule: job.rule }, job.inputs.main_axis(), target.needs());
    let mut recorder = Recorder {
        judge,
        axis,
        lanes: needs.lanes,
        findings: Findings::new(axis.1),
        confirmed: 0,
        repeats: Default::default(),
    };
    let audit =
        Audit { seed: job.seed, one_in: (plan.expected.unwrap_or(0) / (64 * TILE as u64)).clamp(1, MAX_AUDIT_GAP) };
    let mut checker = screened.map(|function| Checker::new(Screen::new(function, job.level), judge, job.level, audit));
    let (mut caller, mut buffer, mut judged) = (Caller::new(job)?, Lanes::boxed(), 0);
    // Other screens lose more than they gain from narrower vectors.
    let (start, mut cooler) = (Instant::now(), job.level.cooler().filter(|_| signature.args.len() == 1));
    let turns = std::iter::repeat_with(|| shared.next_turn.fetch_add(1, Relaxed)).take_while(|&turn| turn < plan.turns);
    'sweep: for (turn, number) in turns.flat_map(|turn| plan.blocks_of(turn).map(move |number| (turn, number))) {
        if shared.must_stop(turn) {
            break;
        }
        let is_mostly_target = || caller.spent.0.as_secs_f64() > SLOW_TARGET_SHARE * watch.working(start).as_secs_f64();
        if let Some(level) = cooler.take_if(|_| caller.calls % 4096 == 4095 && is_mostly_target()) {
            checker.iter_mut().for_each(|checker| checker.set_level(level));
        }
        let block = plan.block(number);
        watch.calling(thread, number, &block.args(0));
        let computed = caller.compute(&block, needs.may_skip);
        watch.returned(thread);
        let unwritten = computed.map_err(|failure| {
            let (args, failure, place) = match caller.isolate(&block, |_| {}) {
                Some((args, failure)) => (args, failure, "at"),
                None => (block.args(0), failure, "in the block from"),
            };
            format!("it {failure} {place} {}", describe_input(function.arguments(), &signature.args, &args))
        })?;
        let (results, mut slot) = (Results { block: &block, column: &caller.results }, block.slots.start);
        for end in unwritten.into_iter().chain([block.slots.end]) {
            while slot < end {
                let checked =
                    checker.as_mut().map(|checker| checker.check(&mut recorder, results, slot..end, &mut buffer));
                match checked.transpose()?.unwrap_or(Checked::ForMpfr(end - slot)) {
                    Checked::Counted(len) => slot += len,
                    Checked::ForMpfr(len) => {
                        for _ in 0..len {
                            if shared.must_stop(turn) {
                                break 'sweep;
                            }
                            recorder.judge_one(results, slot);
                            slot += 1;
                        }
                    }
                }
            }
            if end < block.slots.end {
                recorder.not_written(&block, end);
                slot += 1;
            }
        }
        judged += block.slots.len() as u64;
        watch.judged(thread, judged);
    }
    Ok((recorder, caller.spent))
}

/// Calls the target on each input of some blocks alone, telling `watch` first, to find the one that crashes it.
pub fn probe(job: &Job, blocks: &[u64], watch: &dyn Watch) -> Result<(), String> {
    let (plan, mut caller) =
        (Plan::new(job.inputs, job.subject.target.needs(), job.budget, job.seed), Caller::new(job)?);
    for &number in blocks {
        caller.isolate(&plan.block(number), |args| watch.calling(0, number, args));
    }
    watch.returned(0);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use lastbit_float::{Format, Rounding};
    use lastbit_targets::{Closure, Needs, Signature};

    #[test]
    fn the_audit_catches_a_screen_that_is_slightly_wrong() {
        let read = |text| Function::new(text, Format::F32, Rounding::Nearest).unwrap();
        let target = Closure::new(Needs::default(), |args, results, len| {
            (0..len).for_each(|slot| results.values_mut::<f32>()[slot] = args[0].values::<f32>()[slot].sqrt());
        });
        let (function, signature) = (read("sqrt"), Signature::of(&read("sqrt"), Format::F32, None));
        let inputs = Inputs::new(&function, &signature, &["2..2.01".into()]).unwrap();
        let subject =
            Subject { name: "sqrt".into(), function, signature, target: Box::new(target), origin: Vec::new() };
        let (rule, level) = (Rule::default(), Level::chosen().unwrap());
        let job = Job {
            subject: &subject,
            inputs: &inputs,
            rule: &rule,
            budget: None,
            seed: 0,
            threads: 1,
            screen: true,
            level,
        };
        assert!(run_screening(&job, &read("sqrt(x)*1"), &Unwatched).is_ok());
        let error = run_screening(&job, &read("sqrt(x)*1.00000000001"), &Unwatched).err().unwrap();
        assert!(error.starts_with("internal error") && error.contains("0x400"), "{error}");
    }
}
