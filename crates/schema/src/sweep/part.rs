//! A part of a sweep, with what it takes to merge it with the other parts exactly.

use super::SweepReport;
use crate::common::Verdict;
use lastbit_error::{Error, Result};
use lastbit_float::{Mode, Ulp, names};
use lastbit_oracle::Function;
use lastbit_sweep::{Calls, Clauses, Course, Findings, Inputs, Job, Judge, Outcome, Rule};
use lastbit_targets::Signature;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A shard's turns from one number up to another, or to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Stretch {
    /// From 1, and of how many.
    shard: [u64; 2],
    from: u64,
    to: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    stretches: Vec<Stretch>,
    /// What the parts must share, beyond what the report says.
    settings: BTreeMap<String, String>,
    is_searched: bool,
    cut_short: bool,
    findings: Vec<Findings>,
    /// Only the first part of the first shard makes them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    calls: Option<Calls>,
}

impl SweepReport {
    /// Makes it a part. `fingerprint` is that of the target's results.
    #[doc(hidden)]
    pub fn into_part(self, job: &Job, outcome: &Outcome, fingerprint: u64) -> SweepReport {
        let ([shard, shards], needs, course) = (job.share.shard, job.subject.target.needs(), &outcome.course);
        let array = needs.array.map(|array| format!(" {} {}", array.multiple, array.alignment)).unwrap_or_default();
        let settings = [
            ("version of lastbit", env!("CARGO_PKG_VERSION").into()),
            (
                "budget",
                format!(
                    "{}{}",
                    job.budget.map(|budget| budget.to_string()).unwrap_or_default(),
                    if job.quick { " quick" } else { "" }
                ),
            ),
            ("way of calling", format!("{} {} {}{array}", needs.lanes, needs.group, needs.block)),
            ("code", job.subject.target.code()),
            ("results for a sample", format!("{fingerprint:016x}")),
        ];
        let part = Part {
            stretches: vec![Stretch { shard: [shard + 1, shards], from: job.share.done.0, to: course.paused_at }],
            settings: settings.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            is_searched: course.is_searched,
            cut_short: course.cut_short,
            findings: outcome.by_clause.clone(),
            calls: course.calls.clone(),
        };
        // A shard of a small sweep may have nothing to do.
        let is_idle = self.inputs == 0 && !self.interrupted && shards > 1 && self.verdict != Verdict::Fail;
        let is_idle = is_idle && (!course.cut_short || course.is_searched);
        SweepReport { part: Some(part), verdict: if is_idle { Verdict::Measured } else { self.verdict }, ..self }
    }

    /// For a part of one shard: that shard, and how many of its turns are done, unless all are.
    #[doc(hidden)]
    pub fn progress(&self) -> Option<([u64; 2], Option<u64>)> {
        let [Stretch { shard, from: 0, to }] = self.part.as_ref()?.stretches[..] else { return None };
        Some((shard, to))
    }

    /// What keeps a part from being the whole sweep.
    pub(super) fn shortfall(&self) -> Option<String> {
        let stretches = &self.part.as_ref()?.stretches;
        let shards = stretches.first().map_or(1, |first| first.shard[1]);
        let named = |shard: u64| stretches.iter().filter(|own| own.shard[0] == shard).collect::<Vec<_>>();
        if stretches.iter().any(|own| own.shard[1] != shards || !(1..=shards).contains(&own.shard[0])) {
            return Some("the shards are not all of the same number, so they may overlap".into());
        }
        (1..=shards).find_map(|shard| match named(shard)[..] {
            [Stretch { from: 0, to: None, .. }] => None,
            [] => Some(format!("shard {shard}/{shards} is missing")),
            [_] => Some(format!("shard {shard}/{shards} is unfinished")),
            _ => Some(format!("shard {shard}/{shards} is given more than once")),
        })
    }

    /// Takes it for all that there will be. A gap or an overlap is then no pass.
    #[doc(hidden)]
    pub fn conclude(mut self) -> SweepReport {
        match self.shortfall() {
            None => self.part = None,
            Some(_) if self.verdict == Verdict::Fail => self.exhaustive = false,
            Some(_) => (self.exhaustive, self.verdict) = (false, Verdict::Incomplete),
        }
        self
    }

    /// Refuses a part of another sweep.
    #[doc(hidden)]
    pub fn is_like(&self, other: &SweepReport) -> Result<()> {
        let facts = |own: &SweepReport| {
            let part = own
                .part
                .as_ref()
                .ok_or_else(|| Error::input("one is a whole sweep, not a part of one; run each with --shard I/N"))?;
            let mut facts: Vec<(String, Value)> = vec![
                ("target".into(), json!(own.target)),
                ("ranges".into(), json!(own.ranges)),
                ("seed".into(), json!(own.run.seed)),
            ];
            facts.extend(json!(own.criteria).as_object().cloned().unwrap_or_default());
            // The same library may be in another place.
            facts.extend(
                own.origin
                    .iter()
                    .filter(|(name, _)| *name != "library")
                    .chain(&part.settings)
                    .map(|(name, value)| (name.clone(), json!(value))),
            );
            Ok::<_, Error>(facts)
        };
        let (first, second) = (facts(self)?, facts(other)?);
        match first.iter().zip(&second).find(|(a, b)| a != b) {
            Some(((name, a), (_, b))) => Err(Error::input(format!("they differ in the {name}: {a} and {b}"))),
            None => (first.len() == second.len())
                .then_some(())
                .ok_or_else(|| Error::input("they differ in their origins or rules")),
        }
    }

    /// The report that one run of both parts would have made.
    #[doc(hidden)]
    pub fn merge(mut self, mut other: SweepReport) -> Result<SweepReport> {
        self.is_like(&other)?;
        let (Some(mut part), Some(more), criteria) = (self.part.take(), other.part.take(), &self.criteria) else {
            unreachable!("both are parts")
        };
        let mode = Mode { rounding: criteria.rounding.parse()?, saturate: criteria.saturate };
        let format = criteria.format.parse()?;
        let function = Function::new(&criteria.function, format, mode.rounding)?;
        let signature = Signature::of(&function, format, criteria.argument_format().map(str::parse).transpose()?);
        let ulp = names::choose("definition of ulp", &criteria.ulp_definition, &Ulp::ALL.map(|ulp| (ulp.name(), ulp)))?;
        let rule =
            Rule { mode, ulp, limit: criteria.limit.as_deref().map(Clauses::read).transpose()?, ..Rule::default() };
        let inputs = Inputs::new(&function, &signature, &self.ranges)?;
        if [&part, &more].iter().any(|own| own.findings.len() != rule.clauses().len()) {
            return Err(Error::input("a part is damaged; run it again"));
        }
        part.findings.iter_mut().zip(more.findings).for_each(|(all, own)| all.merge(own));
        part.cut_short |= more.cut_short;
        part.is_searched |= more.is_searched;
        part.calls = part.calls.or(more.calls);
        part.stretches.extend(more.stretches);
        part.stretches.sort_unstable();
        part.stretches.dedup_by(|next, kept| {
            (next.shard == kept.shard && kept.to == Some(next.from)).then(|| kept.to = next.to).is_some()
        });
        let judged = self.inputs.saturating_add(other.inputs);
        let course = Course {
            exhaustive: !part.is_searched && judged as f64 == inputs.count(),
            interrupted: self.interrupted || other.interrupted,
            cut_short: part.cut_short,
            calls: part.calls.clone(),
            ..Course::default()
        };
        let outcome = Outcome::new(&rule, part.findings.clone(), course);
        self.ns_per_call =
            (self.ns_per_call * self.inputs as f64 + other.ns_per_call * other.inputs as f64) / judged.max(1) as f64;
        (self.run.seconds, self.run.mpfr_calls) =
            (self.run.seconds + other.run.seconds, self.run.mpfr_calls.saturating_add(other.run.mpfr_calls));
        let judge = Judge { function: &function, signature: &signature, rule: &rule };
        let head = super::Head {
            target: self.target,
            criteria: self.criteria,
            ranges: self.ranges,
            ns_per_call: self.ns_per_call,
            origin: self.origin,
            run: self.run,
        };
        Ok(SweepReport { part: Some(part), ..SweepReport::assemble(head, judge, &inputs, &outcome) })
    }
}
