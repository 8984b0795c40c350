//! A sweep against the exact value.

use super::drive::drive;
use super::reviewer::{Reviewed, Reviewer, ReviewerSettings};
use super::summary::RunSummary;
use crate::calling::caller::Caller;
use crate::calling::findings::{CallFindings, CallJudgement, ResultPair};
use crate::inputs::axis::Span;
use crate::inputs::block::Block;
use crate::job::Job;
use crate::judging::fast::checker::{CheckedResults, Checker};
use crate::judging::findings::Findings;
use crate::judging::judge::Judgement;
use crate::judging::recorder::{BlockResults, Recorder};
use crate::judging::spot_check::SpotCheck;
use crate::rules::rule::Rule;
use crate::search::feedback::Feedback;
use crate::search::patch_checker::PatchChecker;
use crate::watch::Watch;
use lastbit_error::Result;
use lastbit_float::Args;
use lastbit_float::simd::Level;
use lastbit_oracle::Function;
use lastbit_oracle::screen::{Lanes, Patches, Screen};
use lastbit_schema::{CallFindingKind, ResultClass, ResultKind, Verdict};
use lastbit_targets::fenv;

/// The findings and the verdict of a sweep.
pub struct SweepOutcome {
    /// The findings for all of its inputs.
    pub findings: Findings,
    /// The findings under each clause of the rule.
    pub by_clause: Vec<Findings>,
    /// Whether the target met the rule.
    pub verdict: Verdict,
    /// How the run went.
    pub summary: RunSummary,
}

impl SweepOutcome {
    /// Merges the findings under each clause of `rule`, and decides the verdict.
    pub fn new(rule: &Rule, by_clause: Vec<Findings>, summary: RunSummary) -> SweepOutcome {
        let mut findings = by_clause[0].clone();
        by_clause[1..].iter().for_each(|found| findings.merge(found.clone()));
        let failures = rule.limit.as_ref().map(|_| findings.over_limit + findings.count(ResultClass::Special));
        // If the limit bounded no result at all, then nothing has passed, and the sweep only measured.
        let is_bounded = rule.clauses().iter().zip(&by_clause).any(|(clause, found)| {
            !clause.limits.is_empty()
                && found.inputs() > found.unbounded + found.counts[ResultKind::OutsideDomain as usize]
        });
        let failures = failures.filter(|&failures| is_bounded || failures > 0);
        let verdict = summary.verdict(failures, findings.inputs(), findings.count(ResultClass::Undecided));
        SweepOutcome { verdict, findings, by_clause, summary }
    }
}

/// Judges one thread's results against the exact value.
struct AccuracyReviewer<'a> {
    recorder: Recorder<'a>,
    /// The fast path of an exhaustive pass, if the job can use a screen.
    checker: Option<Checker>,
    /// The fast path of a search, which also gives the feedback.
    patch_checker: Option<PatchChecker>,
    /// For results that are widened to f32.
    buffer: Box<Lanes<f32>>,
}

impl Reviewer for AccuracyReviewer<'_> {
    type Found = Vec<Findings>;

    fn review(&mut self, block: &Block, callers: &[Caller], must_stop: &dyn Fn() -> bool) -> Result<()> {
        let AccuracyReviewer { recorder, checker, patch_checker, buffer } = self;
        let results = BlockResults { block, column: &callers[0].results };
        let mut slot = block.slots.start;
        if let Some(patch_checker) = patch_checker {
            patch_checker.feedback.clear();
            patch_checker.feedback.resize(block.slots.len(), Feedback::default());
            if callers[0].unwritten.is_empty() && patch_checker.check(recorder, results, must_stop)? {
                return Ok(());
            }
        }
        // The results are judged in stretches, each of which ends at a slot that was not written, or with the block.
        for end in callers[0].unwritten.iter().copied().chain([block.slots.end]) {
            while slot < end {
                let checked = checker.as_mut().map(|checker| checker.check(recorder, results, slot..end, buffer));
                match checked.transpose()?.unwrap_or(CheckedResults::ForMpfr(end - slot)) {
                    CheckedResults::Counted(len) => slot += len,
                    CheckedResults::ForMpfr(len) => {
                        for _ in 0..len {
                            if must_stop() {
                                return Ok(());
                            }
                            match patch_checker {
                                Some(patch_checker) => patch_checker.judge_one(recorder, results, slot),
                                None => _ = recorder.judge_one(results, slot),
                            }
                            slot += 1;
                        }
                    }
                }
            }
            if end < block.slots.end {
                recorder.unjudged(block, end, None);
                slot += 1;
            }
        }
        Ok(())
    }

    fn judge_result(&self, args: &Args, results: ResultPair, so_far: &CallFindings) -> CallJudgement {
        let judge = self.recorder.judge;
        let (clause, is_sure) = judge.clause(args);
        let Judgement { grade, want, candidates, .. } = match results.target {
            None => Judgement::unmeasured(ResultKind::NotWritten, judge.correct_result(args)),
            Some(_) if !is_sure => Judgement::unmeasured(ResultKind::Undecided, None),
            Some(got) => judge.judge(clause, args, got, so_far.thresholds(clause)),
        };
        let kind = match grade.kind().class() {
            _ if grade.is_over() => Some(CallFindingKind::OverLimit),
            ResultClass::Misrounded => Some(CallFindingKind::Misrounded),
            ResultClass::Special => Some(CallFindingKind::Special),
            ResultClass::Undecided => Some(CallFindingKind::Undecided),
            ResultClass::Correct | ResultClass::Excused => None,
        };
        CallJudgement { kind: kind.map(|kind| (kind, grade.kind().words())), clause, want, candidates }
    }

    fn set_level(&mut self, level: Level) {
        self.checker.iter_mut().for_each(|checker| checker.set_level(level));
    }

    fn quick_span(&mut self, args: &Args, axis: usize) -> Option<Span> {
        self.patch_checker.as_mut()?.quick_span(&self.recorder, args, axis)
    }

    fn feedback(&self) -> &[Feedback] {
        self.patch_checker.as_ref().map_or(&[], |patch_checker| &patch_checker.feedback)
    }

    fn finish(self) -> Reviewed<Vec<Findings>> {
        let Recorder { by_clause, mpfr_calls, .. } = self.recorder;
        let inputs = by_clause.iter().map(Findings::inputs).sum();
        Reviewed { found: by_clause, inputs, mpfr_calls }
    }
}

/// Runs a sweep. Wrong results are findings; an error means that the target failed to run, or a self-check did.
pub fn run(job: &Job, watch: &dyn Watch) -> Result<SweepOutcome> {
    fenv::standard(|| run_screening(job, &job.subject.function, watch))
}

/// Runs a sweep with screens for `screened`. That is always the job's function, except in the test of the spot checks,
/// which needs a wrong screen.
fn run_screening(job: &Job, screened: &Function, watch: &dyn Watch) -> Result<SweepOutcome> {
    let judge = job.judge();
    let regions = &job.inputs.regions();
    let lanes = job.subject.target.needs().lanes;
    let reviewer = |settings: ReviewerSettings| AccuracyReviewer {
        recorder: Recorder::new(judge, regions, lanes),
        checker: settings.may_screen.then(|| {
            Checker::new(Screen::new(screened, job.level), judge, job.level, SpotCheck::new(job.seed, settings.inputs))
        }),
        patch_checker: settings.is_searched.then(|| {
            PatchChecker::new(
                Patches::new(screened, job.level),
                job.level,
                settings.may_use_patches.then(|| SpotCheck::new(job.seed, settings.inputs)),
            )
        }),
        buffer: Lanes::boxed(),
    };
    job.rule.suits(judge.function)?;
    let (by_thread, summary) = drive(job, &[job.subject], watch, reviewer)?;
    let mut by_clause = vec![Findings::new(regions); job.rule.clauses().len()];
    for found in by_thread {
        by_clause.iter_mut().zip(found).for_each(|(all, found)| all.merge(found));
    }
    Ok(SweepOutcome::new(job.rule, by_clause, summary))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inputs::set::Inputs;
    use crate::watch::Unwatched;
    use lastbit_float::{Format, Rounding};
    use lastbit_targets::{Closure, Needs, Signature, Subject};

    #[test]
    fn a_spot_check_catches_a_screen_that_is_slightly_wrong() {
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
            quick: false,
            share: Default::default(),
            screen: true,
            level,
        };
        assert!(run_screening(&job, &read("sqrt(x)*1"), &Unwatched).is_ok());
        let error = run_screening(&job, &read("sqrt(x)*1.00000000001"), &Unwatched).err().unwrap();
        assert_eq!(error.kind(), lastbit_error::ErrorKind::Internal);
        assert!(error.to_string().starts_with("internal error") && error.to_string().contains("0x400"), "{error}");
    }
}
