//! The report of a sweep against the exact value.

use super::calls::{calls_section, include_in_figures};
use super::clauses::clause_entry;
use super::common::{criteria, ns_per_call, run_details, witness};
use super::map::error_map;
use crate::inputs::regions::InputRegions;
use crate::inputs::set::Inputs;
use crate::job::Job;
use crate::judging::findings::{Findings, Maximum, RegionFindings};
use crate::judging::grade::BINS;
use crate::judging::judge::Judge;
use crate::running::accuracy::SweepOutcome;
use lastbit_float::pow2;
use lastbit_schema::{
    Bin, Bits, Category, Criteria, Region, ResultClass, ResultKind, Run, SweepReport, Witness, origin,
};
use lastbit_targets::Signature;
use std::collections::BTreeMap;

/// The fields of a report that do not come from its findings. Each is as in [`SweepReport`].
pub(crate) struct ReportHeader {
    pub target: String,
    pub criteria: Criteria,
    pub ranges: Vec<String>,
    pub ns_per_call: f64,
    pub origin: BTreeMap<String, String>,
    pub run: Run,
}

/// The report on a job that has run. `ranges` are as the user wrote them.
pub fn sweep_report(job: &Job, ranges: &[String], outcome: &SweepOutcome) -> SweepReport {
    let header = ReportHeader {
        target: job.subject.name.clone(),
        criteria: criteria(job.judge()),
        ranges: ranges.to_vec(),
        ns_per_call: ns_per_call(&outcome.summary, 0),
        origin: origin(&job.subject.origin),
        run: run_details(job, &outcome.summary),
    };
    assemble(header, job.judge(), job.inputs, outcome)
}

/// The report on the findings of one run, or of several that have been merged.
pub(crate) fn assemble(header: ReportHeader, judge: Judge, inputs: &Inputs, outcome: &SweepOutcome) -> SweepReport {
    let ReportHeader { target, criteria, ranges, ns_per_call, origin, run } = header;
    let SweepOutcome { findings, by_clause, verdict, summary } = outcome;
    let signature = judge.signature;
    // If plain calls have failed already, the ragged ones stay out of the figures: a plain witness is easier to retry.
    let has_failed = judge.rule.limit.is_some() && findings.over_limit + findings.count(ResultClass::Special) > 0;
    let counted_calls = summary.calls.as_ref().filter(|_| !has_failed);
    let [(max_ulp, worst), (max_abs, worst_abs), (max_rel, worst_rel)] =
        findings.maxima.each_ref().map(|maximum| error_and_witness(signature, maximum));
    let worst_args = findings.maxima[0].as_ref().map(|maximum| &maximum.witness.args);
    let regions = inputs.regions();
    let clause = |(number, found): (usize, &Findings)| clause_entry(judge, number, found, counted_calls);
    let mut report = SweepReport {
        target,
        criteria,
        ranges,
        verdict: *verdict,
        inputs: findings.inputs(),
        inputs_in_range: inputs.count(),
        exhaustive: summary.exhaustive,
        interrupted: summary.interrupted,
        max_ulp,
        worst,
        max_abs,
        worst_abs,
        max_rel,
        worst_rel,
        misrounded: findings.count(ResultClass::Misrounded),
        special: findings.count(ResultClass::Special),
        excused: findings.count(ResultClass::Excused),
        undecided: findings.count(ResultClass::Undecided),
        over_limit: findings.over_limit,
        unbounded: count_unbounded(judge, by_clause),
        first_over: findings.first_over.as_ref().map(|raw| witness(signature, raw)),
        clauses: by_clause.iter().enumerate().map(clause).collect(),
        categories: categories(signature, findings),
        histogram: histogram(findings),
        region_argument: judge.function.arguments()[regions.axis..=regions.axis].into(),
        regions: region_entries(judge, &regions, findings, max_ulp),
        map: regions.map.as_ref().map(|bands| error_map(judge, bands, &findings.cells, worst_args)),
        calls: summary.calls.as_ref().map(|calls| calls_section(signature, calls)),
        ns_per_call,
        origin,
        run,
        part: None,
    };
    if let Some(calls) = counted_calls {
        include_in_figures(&mut report, signature, calls);
    }
    report
}

fn error_and_witness(signature: &Signature, maximum: &Option<Maximum>) -> (f64, Option<Witness>) {
    maximum.as_ref().map_or((0.0, None), |maximum| (maximum.value(), Some(witness(signature, &maximum.witness))))
}

/// How many results the limit put no bound on. It is 0 for a sweep that has no limit.
fn count_unbounded(judge: Judge, by_clause: &[Findings]) -> u64 {
    if judge.rule.limit.is_none() {
        return 0;
    }
    let clauses = judge.rule.clauses().iter().zip(by_clause);
    clauses.map(|(clause, found)| if clause.limits.is_empty() { found.inputs() } else { found.unbounded }).sum()
}

fn categories(signature: &Signature, findings: &Findings) -> Vec<Category> {
    let category = |&kind: &ResultKind| Category {
        kind: kind.name().into(),
        class: kind.class().name().into(),
        count: findings.counts[kind as usize],
        witness: findings.witnesses[kind as usize].as_ref().map(|raw| witness(signature, raw)),
    };
    let not_correct = ResultKind::ALL.iter().filter(|&&kind| kind != ResultKind::Correct);
    not_correct.map(category).filter(|category| category.count > 0).collect()
}

fn histogram(findings: &Findings) -> Vec<Bin> {
    let bins = findings.histogram.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1);
    let bin = |bin: usize| Bin {
        up_to_ulp: if bin + 1 < BINS { pow2(bin as i32 - 1) } else { 1e308 },
        count: findings.histogram[bin],
    };
    (0..bins).map(bin).collect()
}

/// The entries for the regions that had any input. A region's maximum is rounded up more coarsely than the sweep's, so
/// it is capped at the sweep's `max_ulp`.
fn region_entries(judge: Judge, regions: &InputRegions, findings: &Findings, max_ulp: f64) -> Vec<Region> {
    let entry = |(ends, found): ([u64; 2], &RegionFindings)| {
        let [first, last] = ends.map(|bits| Bits::new(judge.signature.args[regions.axis], bits));
        let (error, worst) = error_and_witness(judge.signature, &found.max_ulp);
        let limit = found.max_ulp.as_ref().and_then(|maximum| judge.ulp_limit(&maximum.witness));
        Region {
            first,
            last,
            inputs: found.inputs,
            misrounded: found.misrounded,
            special: found.special,
            over_limit: found.over_limit,
            limit_ulp: limit.and_then(|limit| format!("{limit:.3e}").parse().ok()),
            max_ulp: error.min(max_ulp),
            worst,
        }
    };
    regions.bands.bounds().zip(&findings.regions).filter(|(_, found)| found.inputs > 0).map(entry).collect()
}
