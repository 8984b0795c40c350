//! Merging the parts of a sweep into the report that one run would have made.

use super::identity::{has_identity, without_identity};
use crate::inputs::set::Inputs;
use crate::judging::findings::Findings;
use crate::judging::judge::Judge;
use crate::reports::sweep::{ReportHeader, assemble};
use crate::rules::rule::{Clauses, Rule};
use crate::running::accuracy::SweepOutcome;
use crate::running::summary::RunSummary;
use lastbit_error::{Error, ErrorKind, Result, message};
use lastbit_float::{Mode, Ulp, names};
use lastbit_oracle::Function;
use lastbit_schema::{Criteria, Run, SweepPart, SweepReport, TurnRange, Verdict};
use lastbit_targets::Signature;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

fn part_of(report: &SweepReport) -> Result<&SweepPart> {
    let whole = || Error::input(message!("one is a whole sweep, not a part of one; run each with <shard I/N>"));
    report.part.as_ref().ok_or_else(whole)
}

/// Everything that must be the same in two parts of one sweep, by name.
fn shared_settings(report: &SweepReport) -> Result<Vec<(String, Value)>> {
    let mut settings: Vec<(String, Value)> = vec![
        ("target".into(), json!(report.target)),
        ("ranges".into(), json!(report.ranges)),
        ("seed".into(), json!(report.run.seed)),
    ];
    settings.extend(json!(report.criteria).as_object().cloned().unwrap_or_default());
    // The same library may be in another place on another machine.
    let origin = report.origin.iter().filter(|(name, _)| *name != "library");
    settings.extend(origin.chain(&part_of(report)?.settings).map(|(name, value)| (name.clone(), json!(value))));
    Ok(settings)
}

/// Refuses two parts that are not of one sweep, and names the first setting in which they differ.
pub(super) fn check_same_sweep(first: &SweepReport, second: &SweepReport) -> Result<()> {
    if has_identity(first) != has_identity(second) {
        let cause = message!("one is a whole sweep, or is from another release; run each with <shard I/N>");
        return Err(Error::input(cause));
    }
    let (first, second) = (shared_settings(first)?, shared_settings(second)?);
    match first.iter().zip(&second).find(|(a, b)| a != b) {
        Some(((name, a), (_, b))) => Err(Error::input(format!("they differ in the {name}: {a} and {b}"))),
        None if first.len() != second.len() => Err(Error::input("they differ in their origins or rules")),
        None => Ok(()),
    }
}

/// As much of a sweep's settings as its report needs, read back from a part.
struct SavedSweep {
    function: Function,
    signature: Signature,
    rule: Rule,
    inputs: Inputs,
}

impl SavedSweep {
    fn read(criteria: &Criteria, ranges: &[String]) -> Result<SavedSweep> {
        let mode = Mode { rounding: criteria.rounding.parse()?, saturate: criteria.saturate };
        let format = criteria.format.parse()?;
        let function = Function::new(&criteria.function, format, mode.rounding)?;
        let signature = Signature::of(&function, format, criteria.argument_format().map(str::parse).transpose()?);
        let ulp = names::choose("definition of ulp", &criteria.ulp_definition, &Ulp::ALL.map(|ulp| (ulp.name(), ulp)))?;
        let rule =
            Rule { mode, ulp, limit: criteria.limit.as_deref().map(Clauses::read).transpose()?, ..Rule::default() };
        let inputs = Inputs::new(&function, &signature, ranges)?;
        Ok(SavedSweep { function, signature, rule, inputs })
    }
}

fn damaged() -> Error {
    Error::input("a part is damaged; run it again")
}

fn decode<T: DeserializeOwned>(saved: &Value) -> Result<T> {
    T::deserialize(saved).map_err(|_| damaged())
}

/// The findings of both parts together, for each of `clauses` clauses.
fn merged_findings(first: &SweepPart, second: &SweepPart, clauses: usize) -> Result<Vec<Findings>> {
    let mut all: Vec<Findings> = decode(&first.findings)?;
    let more: Vec<Findings> = decode(&second.findings)?;
    if all.len() != clauses || more.len() != clauses {
        return Err(damaged());
    }
    all.iter_mut().zip(more).for_each(|(all, more)| all.merge(more));
    Ok(all)
}

/// The turn ranges of both parts in order, with adjacent ranges of one shard joined.
fn merged_turns(first: &SweepPart, second: &SweepPart) -> Vec<TurnRange> {
    let mut turns = [first.turns.as_slice(), &second.turns].concat();
    turns.sort_unstable();
    turns.dedup_by(|next, kept| {
        let continues = next.shard == kept.shard && kept.to == Some(next.from);
        if continues {
            kept.to = next.to;
        }
        continues
    });
    turns
}

/// Joins two parts of one sweep into a larger part. Once all are joined, [`conclude`] gives the verdict on the whole.
pub fn join_parts(first: SweepReport, second: SweepReport) -> Result<SweepReport> {
    check_same_sweep(&first, &second)?;
    let SavedSweep { function, signature, rule, inputs } =
        SavedSweep::read(&first.criteria, &first.ranges).map_err(|cause| cause.with_kind(ErrorKind::Input))?;
    let (a, b) = (part_of(&first)?, part_of(&second)?);
    let by_clause = merged_findings(a, b, rule.clauses().len())?;
    let part = SweepPart {
        turns: merged_turns(a, b),
        settings: a.settings.clone(),
        is_searched: a.is_searched || b.is_searched,
        cut_short: a.cut_short || b.cut_short,
        findings: json!(by_clause),
        calls: a.calls.as_ref().or(b.calls.as_ref()).cloned(),
    };
    let judged = first.inputs.saturating_add(second.inputs);
    let summary = RunSummary {
        exhaustive: !part.is_searched && judged as f64 == inputs.count(),
        interrupted: first.interrupted || second.interrupted,
        cut_short: part.cut_short,
        calls: part.calls.as_ref().map(decode).transpose()?,
        ..RunSummary::default()
    };
    let nanoseconds = first.ns_per_call * first.inputs as f64 + second.ns_per_call * second.inputs as f64;
    let header = ReportHeader {
        target: first.target,
        criteria: first.criteria,
        ranges: first.ranges,
        ns_per_call: nanoseconds / judged.max(1) as f64,
        origin: first.origin,
        run: Run {
            seconds: first.run.seconds + second.run.seconds,
            mpfr_calls: first.run.mpfr_calls.saturating_add(second.run.mpfr_calls),
            ..first.run
        },
    };
    let judge = Judge { function: &function, signature: &signature, rule: &rule };
    let outcome = SweepOutcome::new(&rule, by_clause, summary);
    Ok(SweepReport { part: Some(part), ..assemble(header, judge, &inputs, &outcome) })
}

/// Turns the joined parts into the sweep's final report. If shards are missing or overlap, it cannot pass.
pub fn conclude(part: SweepReport) -> SweepReport {
    let mut report = without_identity(part);
    if report.part.as_ref().and_then(SweepPart::shortfall).is_none() {
        report.part = None;
    } else {
        report.exhaustive = false;
        if report.verdict != Verdict::Fail {
            report.verdict = Verdict::Incomplete;
        }
    }
    report
}
