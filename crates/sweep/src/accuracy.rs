//! A sweep against the exact value.

use crate::audit::Audit;
use crate::block::Block;
use crate::caller::Caller;
use crate::calls::{self, CallKind, Calls, Ruling};
use crate::checker::{Checked, Checker};
use crate::engine::{Brief, Course, Job, Reviewer, Watch, drive};
use crate::facts::{Class, Facts, Kind};
use crate::findings::Findings;
use crate::judge::Judge;
use crate::recorder::{Recorder, Results};
use crate::rule::{Rule, Verdict};
use crate::search::Mark;
use crate::search::gauge::Gauge;
use lastbit_error::Result;
use lastbit_float::Args;
use lastbit_float::simd::Level;
use lastbit_oracle::Function;
use lastbit_oracle::screen::{Lanes, Patches, Screen};
use lastbit_targets::{Subject, fenv};

/// What came of a sweep.
#[allow(missing_docs)]
pub struct Outcome {
    pub findings: Findings,
    /// The same, for each clause of the rule.
    pub by_clause: Vec<Findings>,
    pub verdict: Verdict,
    pub course: Course,
}

impl Outcome {
    /// From the findings of each clause of `rule`.
    pub fn new(rule: &Rule, by_clause: Vec<Findings>, course: Course) -> Outcome {
        let mut findings = by_clause[0].clone();
        by_clause[1..].iter().for_each(|own| findings.merge(own.clone()));
        let failures = rule.limit.as_ref().map(|_| findings.over_limit + findings.count(Class::Special));
        // Where nothing was bounded, nothing has passed.
        let is_bounded = rule.clauses().iter().zip(&by_clause).any(|(clause, own)| {
            !clause.limits.is_empty() && own.inputs() > own.unbounded + own.counts[Kind::OutsideDomain as usize]
        });
        let failures = failures.filter(|&failures| is_bounded || failures > 0);
        let verdict = course.verdict(failures, findings.inputs(), findings.count(Class::Undecided));
        Outcome { verdict, findings, by_clause, course }
    }
}

struct Accuracy<'a> {
    recorder: Recorder<'a>,
    checker: Option<Checker>,
    gauge: Option<Gauge>,
    buffer: Box<Lanes<f32>>,
}

impl Reviewer for Accuracy<'_> {
    type Found = Vec<Findings>;

    fn review(&mut self, block: &Block, callers: &[Caller], must_stop: &dyn Fn() -> bool) -> Result<()> {
        let Accuracy { recorder, checker, gauge, buffer } = self;
        let (results, mut slot) = (Results { block, column: &callers[0].results }, block.slots.start);
        if let Some(gauge) = gauge {
            gauge.marks.clear();
            gauge.marks.resize(block.slots.len(), Mark::default());
            if callers[0].unwritten.is_empty() && gauge.check(recorder, results, must_stop)? {
                return Ok(());
            }
        }
        for end in callers[0].unwritten.iter().copied().chain([block.slots.end]) {
            while slot < end {
                let checked = checker.as_mut().map(|checker| checker.check(recorder, results, slot..end, buffer));
                match checked.transpose()?.unwrap_or(Checked::ForMpfr(end - slot)) {
                    Checked::Counted(len) => slot += len,
                    Checked::ForMpfr(len) => {
                        for _ in 0..len {
                            if must_stop() {
                                return Ok(());
                            }
                            match gauge {
                                Some(gauge) => gauge.judge_one(recorder, results, slot),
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

    fn rule_on(&self, args: &Args, [got, _]: calls::Results, so_far: &Calls) -> Ruling {
        let judge = self.recorder.judge;
        let (clause, is_sure) = judge.clause(args);
        let (facts, want, figures) = match got {
            None => (Facts::of(Kind::NotWritten), judge.classify(args, 0).1, Default::default()),
            Some(_) if !is_sure => (Facts::UNDECIDED, None, Default::default()),
            Some(got) => {
                let judgement = judge.judge(clause, args, got, so_far.bars(clause));
                (judgement.facts, judgement.want, judgement.figures)
            }
        };
        let kind = match facts.kind().class() {
            _ if facts.is_over() => Some(CallKind::OverLimit),
            Class::Misrounded => Some(CallKind::Misrounded),
            Class::Special => Some(CallKind::Special),
            Class::Undecided => Some(CallKind::Undecided),
            Class::Correct | Class::Excused => None,
        };
        Ruling { kind: kind.map(|kind| (kind, facts.kind().words())), clause, want, figures }
    }

    fn set_level(&mut self, level: Level) {
        self.checker.iter_mut().for_each(|checker| checker.set_level(level));
    }

    fn surroundings(&mut self, args: &Args, axis: usize) -> Option<[u64; 2]> {
        self.gauge.as_mut()?.surroundings(&self.recorder, args, axis)
    }

    fn marks(&self) -> &[Mark] {
        self.gauge.as_ref().map_or(&[], |gauge| &gauge.marks)
    }

    fn finish(self) -> (Vec<Findings>, u64, u64) {
        let Recorder { by_clause, confirmed, .. } = self.recorder;
        let inputs = by_clause.iter().map(Findings::inputs).sum();
        (by_clause, inputs, confirmed)
    }
}

/// Runs a sweep. An error is the target's failure, or ours.
pub fn run(job: &Job, watch: &dyn Watch) -> Result<Outcome> {
    fenv::standard(|| run_screening(job, &job.subject.function, watch))
}

/// `screened` is the function that the screen is for. Only a test of the audit makes that differ from the job's.
fn run_screening(job: &Job, screened: &Function, watch: &dyn Watch) -> Result<Outcome> {
    let Subject { function, signature, target, .. } = job.subject;
    let (judge, atlas, lanes) =
        (Judge { function, signature, rule: job.rule }, &job.inputs.atlas(), target.needs().lanes);
    let reviewer = |brief: Brief| Accuracy {
        recorder: Recorder::new(judge, atlas, lanes),
        checker: brief.may_screen.then(|| {
            Checker::new(Screen::new(screened, job.level), judge, job.level, Audit::new(job.seed, brief.inputs))
        }),
        gauge: brief.is_searched.then(|| {
            Gauge::new(
                Patches::new(screened, job.level),
                job.level,
                brief.may_gauge.then(|| Audit::new(job.seed, brief.inputs)),
            )
        }),
        buffer: Lanes::boxed(),
    };
    job.rule.suits(function)?;
    let (shares, course) = drive(job, &[job.subject], watch, reviewer)?;
    let mut by_clause = vec![Findings::new(atlas); job.rule.clauses().len()];
    shares.into_iter().for_each(|share| by_clause.iter_mut().zip(share).for_each(|(all, own)| all.merge(own)));
    Ok(Outcome::new(job.rule, by_clause, course))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Inputs, Unwatched};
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
            quick: false,
            share: Default::default(),
            screen: true,
            level,
        };
        assert!(run_screening(&job, &read("sqrt(x)*1"), &Unwatched).is_ok());
        let error = run_screening(&job, &read("sqrt(x)*1.00000000001"), &Unwatched).err().unwrap();
        assert!(error.to_string().starts_with("internal error") && error.to_string().contains("0x400"), "{error}");
    }
}
