//! A sweep beside its limit: each clause's part, and one row of a survey.

use super::{SweepReport, Witness};
use crate::common::Verdict;
use crate::text::{count, figure, round_up};
use lastbit_sweep::{CallKind, Calls, Class, Findings, Judge, Limit, Measure};
use serde::{Deserialize, Serialize};

/// The inputs that one clause of the limit judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clause {
    /// Its condition, unless it holds for whatever inputs are left.
    pub domain: Option<String>,
    /// Such as `3 ulp`, `2^-11 absolute`, `unbounded` or `undefined`.
    pub limit: String,
    /// How many inputs it judged.
    pub inputs: u64,
    /// How many of them broke it, apart from special mismatches.
    pub over_limit: u64,
    /// How many were special mismatches.
    pub special: u64,
    /// The largest ULP error.
    pub max_ulp: f64,
    /// The largest absolute error.
    pub max_abs: f64,
    /// An input that reaches the largest error of the sort that it bounds.
    pub worst: Option<Witness>,
    /// Its bound less what a witness uses of it, at the least, if it is one such bound.
    pub margin: Option<f64>,
    /// The tightest flat limit that these results would pass, to four digits. A special mismatch passes none.
    pub tightest: Option<String>,
}

impl Clause {
    /// `calls` are those whose results count among its figures.
    pub(super) fn new(judge: Judge, number: usize, found: &Findings, calls: Option<&Calls>) -> Clause {
        let clause = &judge.rule.clauses()[number];
        let measure = match clause.limits.as_slice() {
            [Limit::Within(measure @ (Measure::Absolute | Measure::Relative), _)] => *measure,
            _ => Measure::Ulp,
        };
        let in_calls = calls.map_or([None; 3], |calls| calls.maxima(number));
        let largest = |measure: Measure| {
            let own = found.maxima[measure as usize].as_ref();
            match in_calls[measure as usize].filter(|(error, _)| *error > own.map_or(0.0, |own| own.value())) {
                Some((error, witness)) => Some((error, Witness::of_call(judge.signature, witness))),
                None => own.map(|own| (own.value(), Witness::new(judge.signature, &own.witness))),
            }
        };
        let maximum = |measure: Measure| largest(measure).map_or(0.0, |(error, _)| error);
        let findings = || calls.iter().flat_map(|calls| &calls.findings).filter(|own| own.clause == number);
        let or_in_calls = |count: u64, kinds: &[CallKind]| match count {
            0 => findings().filter(|own| kinds.contains(&own.kind)).map(|own| own.count).sum(),
            _ => count,
        };
        let maxima = found.maxima.iter().chain(found.regions.iter().map(|region| &region.max_ulp)).flatten();
        let witnesses = maxima.map(|held| &held.witness).chain(&found.first_over);
        let witnesses = witnesses.chain(in_calls.into_iter().flatten().map(|(_, own)| &own.witness));
        let margins = witnesses.filter_map(|own| judge.margin(own));
        let misrounded = or_in_calls(found.count(Class::Misrounded), &[CallKind::Misrounded, CallKind::OverLimit]);
        let special = or_in_calls(found.count(Class::Special), &[CallKind::Special]);
        let least = figure(round_up(maximum(measure), 4));
        Clause {
            domain: clause.domain().map(String::from),
            limit: clause.words(),
            inputs: found.inputs(),
            over_limit: or_in_calls(found.over_limit, &[CallKind::OverLimit]),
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

    fn is_bounded(&self) -> bool {
        !["unbounded", "undefined", "anything"].contains(&self.limit.as_str())
    }

    pub(super) const HEADER: [&str; 7] = ["where", "limit", "inputs", "max ULP", "over", "margin", "tightest"];

    pub(super) fn row(&self, is_alone: bool) -> Vec<String> {
        let domain = self.domain.clone().unwrap_or(if is_alone { "everywhere" } else { "elsewhere" }.into());
        let rest = [
            count(self.inputs),
            figure(self.max_ulp),
            count(self.over_limit + self.special),
            self.margin.map_or("-".into(), figure),
        ];
        [[domain, self.limit.clone()].as_slice(), &rest, &[self.tightest.clone().unwrap_or("none".into())]].concat()
    }
}

fn survey_line([target, format, maximum, margin, tightest, verdict, limit]: [&str; 7]) -> String {
    format!("{target:<22} {format:<6} {maximum:>13} {margin:>11} {tightest:>19}  {verdict:<10} {limit}\n")
}

/// The line above the rows of a survey.
pub fn survey_header() -> String {
    survey_line(["function", "format", "max ULP", "margin", "tightest", "verdict", "limit"])
}

impl SweepReport {
    /// A line for each clause that has a bound; or one line, if none has.
    #[doc(hidden)]
    pub fn survey_rows(&self) -> String {
        let name = self.target.split_once(':').map_or(self.target.as_str(), |(_, name)| name);
        let name = if name.contains("sincos") { format!("{name} ({})", self.criteria.function) } else { name.into() };
        let judged = || self.clauses.iter().filter(|clause| clause.inputs > 0);
        let has_bound = judged().any(Clause::is_bounded);
        let row = |clause: &Clause| {
            let verdict = match self.verdict {
                Verdict::Fail if clause.over_limit + clause.special > 0 || self.over_limit + self.special == 0 => {
                    "FAIL"
                }
                Verdict::Fail | Verdict::Pass => "pass",
                Verdict::Measured => "measured",
                Verdict::Incomplete => "INCOMPLETE",
            };
            let maximum =
                format!("{}{}", if self.exhaustive { "" } else { ">= " }, figure(round_up(clause.max_ulp, 4)));
            let tightest = clause.tightest.clone().unwrap_or(format!("{} special", count(clause.special)));
            let limit = clause.limit.clone()
                + &clause.domain.as_ref().map(|domain| format!(" where {domain}")).unwrap_or_default();
            survey_line([
                &name,
                &self.criteria.format,
                &maximum,
                &clause.margin.map_or("-".into(), figure),
                &tightest,
                verdict,
                &limit,
            ])
        };
        judged().filter(|clause| clause.is_bounded() || clause.special > 0 || !has_bound).map(row).collect()
    }
}
