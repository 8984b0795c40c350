//! A sweep of one target against another: where they differ, and which is then nearer the exact value.

use super::differences::{Difference, Differences, WorstDifference};
use super::drive::drive;
use super::nearer::DifferingResults;
use super::reviewer::{Reviewed, Reviewer, ReviewerSettings};
use super::summary::RunSummary;
use crate::calling::caller::Caller;
use crate::calling::findings::{CallFindings, CallJudgement, ResultPair};
use crate::inputs::axis::Span;
use crate::inputs::block::{Block, BlockInputs};
use crate::job::Job;
use crate::judging::fast::lanes::MAX_MPFR_CALLS;
use crate::judging::judge::Judge;
use crate::judging::rounded_error::Candidates;
use crate::judging::spot_check::SpotCheck;
use crate::search::feedback::{Feedback, value_class};
use crate::watch::Watch;
use lastbit_error::Result;
use lastbit_float::simd::Level;
use lastbit_float::{Args, vectorised};
use lastbit_oracle::PRECISIONS;
use lastbit_oracle::screen::{Bounds, Screen};
use lastbit_schema::{CallFindingKind, Verdict};
use lastbit_targets::{Column, Subject, fenv, with_word};
use std::cmp::Ordering;
use std::ops::Range;

/// What to compare a target with.
pub struct Against<'a> {
    /// The other target, such as the system's own library.
    pub stock: &'a Subject<'a>,
    /// How many representable values apart two results may be. If None, differences are only measured.
    pub steps: Option<u64>,
    /// False if the user did not say which function the two compute, so that neither can be called nearer.
    pub knows_function: bool,
}

/// How two results differ.
#[derive(Clone, Copy, PartialEq)]
enum Gap {
    /// They are numbers this many representable values apart.
    Steps(u64),
    /// One is NaN or was not written, or they are zeros of opposite signs.
    Special,
    /// They are zeros of opposite signs, and the rule allows that.
    Excused,
}

/// Compares one thread's results from the two targets.
struct AgainstReviewer<'a> {
    judge: Judge<'a>,
    against: &'a Against<'a>,
    level: Level,
    /// For saying which result is nearer the exact value, if the job can use a screen.
    screen: Option<(Screen, SpotCheck)>,
    found: Differences,
    mpfr_calls: u64,
    /// The slots of the current block whose two results differ, and are yet to be ranked by the exact value.
    to_rank: Vec<(usize, DifferingResults)>,
    bounds: Bounds,
    feedback: Vec<Feedback>,
}

/// Calls `visit` on each of `slots` whose two words differ.
fn each_difference(level: Level, columns: [&Column; 2], slots: Range<usize>, mut visit: impl FnMut(usize)) {
    with_word!(columns[0], Word => {
        let [first, second] = columns.map(|column| &column.values::<Word>()[slots.clone()]);
        if first != second {
            for (start, (first, second)) in slots.step_by(64).zip(first.chunks(64).zip(second.chunks(64))) {
                let mut mask = vectorised!(level, first.iter().zip(second).enumerate().fold(0, |mask, (lane, (a, b))| mask | u64::from(a != b) << lane));
                while mask != 0 {
                    visit(start + mask.trailing_zeros() as usize);
                    mask &= mask - 1;
                }
            }
        }
    })
}

impl AgainstReviewer<'_> {
    /// None if the two results are the same.
    fn gap(&self, results: ResultPair) -> Option<Gap> {
        let format = self.judge.signature.result;
        let (Some(target), Some(stock)) = (results.target, results.stock) else { return Some(Gap::Special) };
        if format.same(target, stock) {
            None
        } else if format.value(target) == 0.0 && format.value(stock) == 0.0 {
            Some(if self.judge.rule.allow.zero_sign { Gap::Excused } else { Gap::Special })
        } else {
            Some(format.steps(target, stock).map_or(Gap::Special, Gap::Steps))
        }
    }

    fn is_over(&self, gap: Gap) -> bool {
        matches!((gap, self.against.steps), (Gap::Steps(steps), Some(most)) if steps > most)
    }

    /// Counts the results in one slot, if they differ.
    fn count(&mut self, block: &Block, slot: usize, results: ResultPair) {
        let Some(gap) = self.gap(results) else { return };
        let difference = Difference { args: block.args(slot), results };
        self.found.differing += 1;
        self.found.special += u64::from(gap == Gap::Special);
        self.found.excused += u64::from(gap == Gap::Excused);
        self.found.over_limit += u64::from(self.is_over(gap));
        let worst = if let Gap::Steps(steps) = gap { Some(WorstDifference { steps, difference }) } else { None };
        self.found.offer(Some(difference), (gap == Gap::Special).then_some(difference), worst);
        if let (Some(target), Some(stock)) = (results.target, results.stock)
            && self.against.knows_function
        {
            let format = self.judge.signature.result;
            let (target, stock) = (format.value(target), format.value(stock));
            self.to_rank.push((slot, DifferingResults { target, stock, overflow_exponent: format.max_exponent() + 1 }));
        }
    }

    fn by_mpfr(&mut self, args: &Args, results: DifferingResults) -> Option<Ordering> {
        self.mpfr_calls += 1;
        PRECISIONS.into_iter().find_map(|precision| results.by_mpfr(&self.judge.enclose(args, precision)?, precision))
    }

    /// Which result the screen finds nearer, for the leading entries of `to_rank` that lie in one run. An answer is
    /// None where MPFR is needed.
    fn by_screen(&mut self, block: &Block, to_rank: &[(usize, DifferingResults)]) -> Vec<Option<Ordering>> {
        let start = to_rank[0].0;
        let args = block.args(start);
        let run = block.run(&args, self.judge.values(&args), block.slots.end - start);
        let Some(((screen, _), run)) = self.screen.as_mut().zip(run) else { return vec![None] };
        loop {
            let end = start + screen.enter(run).len;
            let lanes: Vec<u16> =
                to_rank.iter().take_while(|(slot, _)| *slot < end).map(|(slot, _)| (slot - start) as u16).collect();
            screen.bound(&lanes, &mut self.bounds);
            let answers: Vec<_> =
                (0..lanes.len()).map(|index| to_rank[index].1.by_screen(self.bounds.get(index))).collect();
            if answers.iter().filter(|answer| answer.is_none()).count() <= MAX_MPFR_CALLS || !screen.sharpen() {
                return answers;
            }
        }
    }

    /// Counts which result is nearer the exact value, for each slot of `to_rank`.
    fn rank(&mut self, block: &Block, must_stop: &dyn Fn() -> bool) -> Result<()> {
        let to_rank = std::mem::take(&mut self.to_rank);
        let mut done = 0;
        while done < to_rank.len() {
            let answers = self.by_screen(block, &to_rank[done..]);
            let checked_index = self
                .screen
                .as_ref()
                .and_then(|(_, spot_check)| spot_check.lane(&block.args(to_rank[done].0), answers.len()));
            for (index, (&answer, &(slot, results))) in answers.iter().zip(&to_rank[done..]).enumerate() {
                let nearer = match answer {
                    None if must_stop() => None,
                    None => self.by_mpfr(&block.args(slot), results),
                    Some(_) if checked_index == Some(index) && self.by_mpfr(&block.args(slot), results) != answer => {
                        return Err(self.judge.disagreement(&block.args(slot)));
                    }
                    Some(_) => answer,
                };
                let counts = &mut self.found.nearer;
                match nearer {
                    Some(Ordering::Less) => counts.target += 1,
                    Some(Ordering::Greater) => counts.stock += 1,
                    Some(Ordering::Equal) => counts.neither += 1,
                    None => counts.undecided += 1,
                }
            }
            done += answers.len();
        }
        Ok(())
    }

    /// Feedback that makes a search maximise the number of steps between the two results.
    fn feedback_for(&self, ResultPair { target, stock }: ResultPair) -> Feedback {
        let format = self.judge.signature.result;
        let steps = target.zip(stock).and_then(|(target, stock)| format.steps(target, stock)).unwrap_or(0);
        Feedback {
            ulp: steps as f64,
            limit_usage: steps as f64,
            class: value_class(format, target) + 10 * value_class(format, stock),
            needs_mpfr: target != stock,
        }
    }
}

impl Reviewer for AgainstReviewer<'_> {
    type Found = Differences;

    fn review(&mut self, block: &Block, callers: &[Caller], must_stop: &dyn Fn() -> bool) -> Result<()> {
        let results = |slot: usize| ResultPair { target: callers[0].result(slot), stock: callers[1].result(slot) };
        let level = self.level;
        let count = |slot: usize| self.count(block, slot, results(slot));
        if callers.iter().all(|caller| caller.unwritten.is_empty()) {
            each_difference(level, [&callers[0].results, &callers[1].results], block.slots.clone(), count);
        } else {
            block.slots.clone().for_each(count);
        }
        self.rank(block, must_stop)?;
        self.found.inputs += block.slots.len() as u64;
        // Only a search needs feedback, and only a search makes blocks that are not consecutive.
        if !matches!(block.source, BlockInputs::Consecutive { .. }) {
            self.feedback = block.slots.clone().map(|slot| self.feedback_for(results(slot))).collect();
        }
        Ok(())
    }

    fn judge_result(&self, _: &Args, results: ResultPair, _: &CallFindings) -> CallJudgement {
        let kind = self.gap(results).map(|gap| match gap {
            Gap::Special => (CallFindingKind::Special, "a NaN, a zero's sign or a missing result"),
            _ if self.is_over(gap) => (CallFindingKind::OverLimit, "too many steps from the stock's"),
            _ => (CallFindingKind::Differing, "not the stock's"),
        });
        CallJudgement { kind, clause: 0, want: None, candidates: Candidates::NONE }
    }

    fn set_level(&mut self, level: Level) {
        self.level = level;
        self.screen.iter_mut().for_each(|(screen, _)| screen.set_level(level));
    }

    fn quick_span(&mut self, _: &Args, _: usize) -> Option<Span> {
        Some(Span::ALL)
    }

    fn feedback(&self) -> &[Feedback] {
        &self.feedback
    }

    fn finish(self) -> Reviewed<Differences> {
        Reviewed { inputs: self.found.inputs, found: self.found, mpfr_calls: self.mpfr_calls }
    }
}

/// The differences and the verdict of a sweep against another target.
pub struct AgainstOutcome {
    /// Where the two differ.
    pub found: Differences,
    /// Whether they are within the limit of each other.
    pub verdict: Verdict,
    /// How the run went.
    pub summary: RunSummary,
}

/// Calls two targets on the job's inputs, and compares their results.
pub fn compare(job: &Job, against: &Against, watch: &dyn Watch) -> Result<AgainstOutcome> {
    let judge = job.judge();
    let reviewer = |settings: ReviewerSettings| AgainstReviewer {
        judge,
        against,
        level: job.level,
        screen: settings
            .may_screen
            .then(|| (Screen::new(judge.function, job.level), SpotCheck::new(job.seed, settings.inputs))),
        found: Differences::default(),
        mpfr_calls: 0,
        to_rank: Vec::new(),
        bounds: Bounds::default(),
        feedback: Vec::new(),
    };
    fenv::standard(|| {
        let (by_thread, summary) = drive(job, &[job.subject, against.stock], watch, reviewer)?;
        let found = by_thread.into_iter().fold(Differences::default(), Differences::merge);
        let verdict = summary.verdict(against.steps.map(|_| found.over_limit + found.special), found.inputs, 0);
        Ok(AgainstOutcome { found, verdict, summary })
    })
}
