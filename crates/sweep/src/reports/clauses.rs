//! One clause of the limit in a report: how its inputs fared, and how much room was left under its bound.

use super::common::{call_witness, witness};
use crate::calling::findings::CallFindings;
use crate::judging::findings::Findings;
use crate::judging::judge::Judge;
use crate::rules::amount::Measure;
use crate::rules::rule::Limit;
use lastbit_schema::text::{figure, round_up};
use lastbit_schema::{CallFindingKind, Clause, ResultClass};

/// The entry for clause `number`, whose findings are `found`. `calls` are given if they count toward the figures.
pub(super) fn clause_entry(judge: Judge, number: usize, found: &Findings, calls: Option<&CallFindings>) -> Clause {
    let clause = &judge.rule.clauses()[number];
    // The measure in which its worst input and its tightest limit are given.
    let measure = match clause.limits.as_slice() {
        [Limit::Within(measure @ (Measure::Absolute | Measure::Relative), _)] => *measure,
        _ => Measure::Ulp,
    };
    let in_calls = calls.map_or([None; 3], |calls| calls.maxima(number));
    let largest = |measure: Measure| {
        let in_blocks = found.maxima[measure as usize].as_ref();
        let to_beat = in_blocks.map_or(0.0, |maximum| maximum.value());
        match in_calls[measure as usize].filter(|&(error, _)| error > to_beat) {
            Some((error, raw)) => Some((error, call_witness(judge.signature, raw))),
            None => in_blocks.map(|maximum| (maximum.value(), witness(judge.signature, &maximum.witness))),
        }
    };
    let maximum = |measure: Measure| largest(measure).map_or(0.0, |(error, _)| error);
    let findings = || calls.iter().flat_map(|calls| &calls.findings).filter(|tally| tally.clause == number);
    // The ragged calls' count is used only if the plain calls' is 0, since both may count the same inputs.
    let or_in_calls = |count: u64, kinds: &[CallFindingKind]| match count {
        0 => findings().filter(|tally| kinds.contains(&tally.kind)).map(|tally| tally.count).sum(),
        _ => count,
    };
    let maxima = found.maxima.iter().chain(found.regions.iter().map(|region| &region.max_ulp)).flatten();
    let witnesses = maxima.map(|held| &held.witness).chain(&found.first_over);
    let witnesses = witnesses.chain(in_calls.into_iter().flatten().map(|(_, call)| &call.witness));
    let margins = witnesses.filter_map(|witness| judge.margin(witness));
    let misrounded =
        or_in_calls(found.count(ResultClass::Misrounded), &[CallFindingKind::Misrounded, CallFindingKind::OverLimit]);
    let special = or_in_calls(found.count(ResultClass::Special), &[CallFindingKind::Special]);
    let least = figure(round_up(maximum(measure), 4));
    Clause {
        domain: clause.domain().map(String::from),
        limit: clause.words(),
        inputs: found.inputs(),
        over_limit: or_in_calls(found.over_limit, &[CallFindingKind::OverLimit]),
        special,
        max_ulp: maximum(Measure::Ulp),
        max_abs: maximum(Measure::Absolute),
        worst: largest(measure).map(|(_, witness)| witness),
        margin: margins.reduce(f64::min).map(|margin| 0.0 - round_up(-margin, 4)),
        tightest: (special == 0 && found.inputs() > 0).then(|| match measure {
            _ if misrounded == 0 => "cr".into(),
            Measure::Ulp => least,
            other => format!("{least} {}", other.name()),
        }),
    }
}
