//! The report on one input.

use super::common::{argument_bits, criteria, result_bits};
use crate::judging::explain::{Explanation, ScoredResult};
use crate::judging::judge::Judge;
use lastbit_float::{Args, Format};
use lastbit_schema::text::{count, figure};
use lastbit_schema::{ExplainReport, ExplainedResult, ResultClass, ResultKind};

/// The judgement in words that can be pasted into a bug report. `want` is the correctly rounded result.
fn sentence(scored: &ScoredResult, format: Format, want: Option<u64>) -> String {
    let error = scored.ulp.map(|ulp| match ulp {
        // So small a figure may only be the width of the enclosure.
        _ if ulp > 0.0 && ulp < 1e-300 => "under 1e-300 ULP from the exact value".into(),
        _ => format!("{} ULP from the exact value", figure(ulp)),
    });
    let away = want.and_then(|want| {
        let steps = format.steps(scored.got, want)?;
        let is_above = format.value(scored.got) > format.value(want);
        Some(format!(
            "{} step{} {} the correctly rounded one",
            count(steps),
            if steps == 1 { "" } else { "s" },
            if is_above { "above" } else { "below" }
        ))
    });
    let measures = |parts: &[Option<String>]| parts.iter().flatten().cloned().collect::<Vec<_>>().join(", and ");
    match (scored.kind, scored.kind.class()) {
        (ResultKind::Correct, _) => format!("The result is {}.", measures(&[Some("correctly rounded".into()), error])),
        (ResultKind::Misrounded, _)
            if scored.ulp == Some(0.5) && want.and_then(|want| format.steps(scored.got, want)) == Some(1) =>
        {
            format!(
                "The result is misrounded: it is {}. Half an ulp is not enough to be correct.",
                measures(&[error, away])
            )
        }
        (ResultKind::Misrounded, _) => format!("The result is misrounded: it is {}.", measures(&[error, away])),
        (kind, ResultClass::Special) => format!("The result is a special mismatch: {}.", kind.words()),
        (kind, ResultClass::Excused) => format!("The result is excused: {}.", kind.words()),
        (kind, _) => format!("The result is undecided: {}.", kind.words()),
    }
}

/// The report on the input `args`. `notes` say how the user's values were read.
pub fn explain_report(judge: Judge, args: &Args, explanation: Explanation, notes: Vec<String>) -> ExplainReport {
    let format = judge.signature.result;
    let want = explanation.want;
    let result = |bits: u64| result_bits(judge.signature, bits);
    let judged = explanation.scored.map(|scored| ExplainedResult {
        got: result(scored.got),
        ulp: scored.ulp,
        correctly_rounded: scored.kind == ResultKind::Correct,
        special: scored.kind.class() == ResultClass::Special,
        kind: scored.kind.name().into(),
        steps: want.and_then(|want| format.steps(scored.got, want)),
        other_ulp_definitions: scored
            .other_ulps
            .iter()
            .map(|&(definition, ulp)| (definition.name().into(), ulp))
            .collect(),
        sentence: sentence(&scored, format, want),
    });
    ExplainReport {
        criteria: criteria(judge),
        args: argument_bits(judge.signature, args),
        exact: explanation.exact,
        exact_side: explanation.side.map(String::from),
        want: want.map(result),
        judged,
        verdict: explanation.verdict,
        notes,
        ulp_exponent: explanation.ulp_exponent,
    }
}
