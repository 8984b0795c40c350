//! The report on one result, in words that can be pasted into a bug report.

use crate::common::{Bits, Criteria, Verdict};
use crate::text::{count, describe, figure, table};
use lastbit_float::{Args, Format, Type};
use lastbit_sweep::{Class, Explanation, Judge, Kind, Scored};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Judged {
    got: Bits,
    ulp: Option<f64>,
    correctly_rounded: bool,
    special: bool,
    kind: String,
    steps: Option<u64>,
    other_ulp_definitions: BTreeMap<String, f64>,

    sentence: String,
}

/// What `explain` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExplainReport {
    #[serde(flatten)]
    criteria: Criteria,
    args: Vec<Bits>,
    exact: Option<String>,
    /// Which side of `exact` the value is on, where its digits cannot show that.
    exact_side: Option<String>,
    want: Option<Bits>,
    #[serde(flatten)]
    judged: Option<Judged>,
    /// The outcome.
    pub verdict: Verdict,
    notes: Vec<String>,

    ulp_exponent: Option<i64>,
}

fn sentence(scored: &Scored, format: Format, want: Option<u64>) -> String {
    let error = scored.ulp.map(|ulp| match ulp {
        // So small a figure may only be the width of the enclosure.
        _ if ulp > 0.0 && ulp < 1e-300 => "under 1e-300 ULP from the exact value".into(),
        _ => format!("{} ULP from the exact value", figure(ulp)),
    });
    let away = want.and_then(|want| {
        let (steps, side) = (format.steps(scored.got, want)?, format.value(scored.got) > format.value(want));
        Some(format!(
            "{} step{} {} the correctly rounded one",
            count(steps),
            if steps == 1 { "" } else { "s" },
            if side { "above" } else { "below" }
        ))
    });
    let measures = |parts: &[Option<String>]| parts.iter().flatten().cloned().collect::<Vec<_>>().join(", and ");
    match (scored.kind, scored.kind.class()) {
        (Kind::Correct, _) => format!("The result is {}.", measures(&[Some("correctly rounded".into()), error])),
        (Kind::Misrounded, _)
            if scored.ulp == Some(0.5) && want.and_then(|want| format.steps(scored.got, want)) == Some(1) =>
        {
            format!(
                "The result is misrounded: it is {}. Half an ulp is not enough to be correct.",
                measures(&[error, away])
            )
        }
        (Kind::Misrounded, _) => format!("The result is misrounded: it is {}.", measures(&[error, away])),
        (kind, Class::Special) => format!("The result is a special mismatch: {}.", kind.words()),
        (kind, Class::Excused) => format!("The result is excused: {}.", kind.words()),
        (kind, _) => format!("The result is undecided: {}.", kind.words()),
    }
}

impl ExplainReport {
    /// `notes` say how the user's values were read.
    pub fn new(judge: Judge, args: &Args, explanation: Explanation, notes: Vec<String>) -> ExplainReport {
        let (format, want) = (judge.signature.result, explanation.want);
        let result = |bits: u64| Bits::new(Type::Float(format), bits);
        let judged = explanation.scored.map(|scored| Judged {
            got: result(scored.got),
            ulp: scored.ulp,
            correctly_rounded: scored.kind == Kind::Correct,
            special: scored.kind.class() == Class::Special,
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
            criteria: Criteria::new(judge.function, judge.signature, judge.rule),
            args: judge.signature.args.iter().zip(args).map(|(&kind, &bits)| Bits::new(kind, bits)).collect(),
            exact: explanation.exact,
            exact_side: explanation.side.map(String::from),
            want: want.map(result),
            judged,
            verdict: Verdict::of(explanation.verdict),
            notes,
            ulp_exponent: explanation.ulp_exponent,
        }
    }
}

impl Display for ExplainReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let criteria = &self.criteria;
        let row = |label: &str, text: String| vec![label.to_owned(), text];
        let result = |bits: Bits| describe(&criteria.format, bits.get());
        let arguments = criteria.arguments.iter().zip(&self.args);
        let mut rows: Vec<_> =
            arguments.map(|(argument, bits)| row(&argument.name, describe(&argument.format, bits.get()))).collect();
        let side = self.exact_side.as_ref().map(|side| format!("{side} ")).unwrap_or_default();
        rows.push(row("exact", self.exact.as_ref().map_or("undecided".into(), |exact| format!("{side}{exact}"))));
        let none = if self.exact.as_deref() == Some("nan") { "NaN, which the format cannot hold" } else { "undecided" };
        rows.push(row("want", self.want.map_or(none.into(), result)));
        rows.extend(self.judged.iter().map(|judged| row("got", result(judged.got))));
        rows.extend(
            self.ulp_exponent.map(|exponent| row("ulp", format!("2^{exponent} ({})", criteria.ulp_definition))),
        );
        writeln!(f, "{}", criteria.heading())?;
        table(f, &rows, 2)?;
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        if let Some(judged) = &self.judged {
            writeln!(f, "{}", judged.sentence)?;
            let others: Vec<_> =
                judged.other_ulp_definitions.iter().map(|(name, &ulp)| format!("{} ({name})", figure(ulp))).collect();
            if !others.is_empty() {
                writeln!(f, "By other definitions of ulp the error is {}.", others.join(", "))?;
            }
        }
        match self.verdict {
            Verdict::Pass => writeln!(f, "PASS: it meets {}.", criteria.limit_in_words()),
            Verdict::Fail => writeln!(f, "FAIL: it does not meet {}.", criteria.limit_in_words()),
            Verdict::Incomplete => writeln!(f, "INCOMPLETE: the highest precision cannot decide; rewrite the formula."),
            Verdict::Measured if criteria.limit.is_some() => {
                writeln!(f, "MEASURED: the rule sets no bound on this input.")
            }
            Verdict::Measured => Ok(()),
        }
    }
}
