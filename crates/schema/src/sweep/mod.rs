//! The report of a sweep.

pub mod calls;
mod clauses;
mod part;
mod regions;
mod text;

pub use calls::{Call, CallFinding, Calls};
pub use clauses::{Clause, survey_header};

use crate::Map;
use crate::common::{Bits, Criteria, Verdict, origin};
use lastbit_float::{Args, Type, pow2};
use lastbit_sweep::{Atlas, BINS, Class, Course, Inputs, Job, Judge, Kind, Maximum, Outcome};
use lastbit_targets::Signature;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// An input and what came of it, confirmed by MPFR.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    /// The arguments.
    pub args: Vec<Bits>,
    /// The target's result, if it wrote one.
    pub got: Option<Bits>,
    /// The correctly rounded result, if there is one and it is known.
    pub want: Option<Bits>,
    /// For a vector target, the arguments in every lane of that call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub vector: Vec<Vec<Bits>>,
    /// How that call was made, if it was one of the ragged, unaligned and mixed ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Call>,
}

impl Witness {
    fn new(signature: &Signature, witness: &lastbit_sweep::Witness) -> Witness {
        let args = |args: &Args| signature.args.iter().zip(args).map(|(&kind, &bits)| Bits::new(kind, bits)).collect();
        let result = |bits: u64| Bits::new(Type::Float(signature.result), bits);
        Witness {
            args: args(&witness.args),
            got: witness.got.map(result),
            want: witness.want.map(result),
            vector: witness.vector.iter().map(args).collect(),
            call: None,
        }
    }
}

/// The results of one kind, other than correct.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Category {
    /// Such as `nan-for-number`.
    pub kind: String,
    /// The count that it is part of: `misrounded`, `special`, `excused` or `undecided`.
    pub class: String,
    /// How many.
    pub count: u64,
    /// The one with the lowest bit pattern.
    pub witness: Option<Witness>,
}

/// One bar of the histogram.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bin {
    /// It counts errors above the previous bin's edge, up to this one. The last edge is 1e308.
    pub up_to_ulp: f64,
    /// How many.
    pub count: u64,
}

/// The inputs whose main argument lies in one binade; or in a part of one, if the range has few.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Region {
    /// That argument's lowest bit pattern here.
    pub first: Bits,
    /// Its highest.
    pub last: Bits,
    /// How many were judged.
    pub inputs: u64,
    /// How many of them were misrounded.
    pub misrounded: u64,
    /// How many were special mismatches.
    pub special: u64,
    /// How many of the others broke the limit.
    pub over_limit: u64,
    /// About what the limit allows at `worst`, if it can be put in ULP.
    pub limit_ulp: Option<f64>,
    /// The largest error, rounded up to 0.001 and to four digits.
    pub max_ulp: f64,
    /// An input that reaches it.
    pub worst: Option<Witness>,
}

/// How a sweep went. Nothing here but the seed bears on its figures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The seed for sampling and for the audit.
    pub seed: u64,
    /// Wall-clock time.
    pub seconds: f64,
    /// How many threads ran.
    pub threads: usize,
    /// `screen` or `mpfr`.
    pub oracle: String,
    /// The instructions that the screen used.
    pub simd: String,
    /// How many results MPFR judged.
    pub mpfr_calls: u64,
}

impl Run {
    pub fn new(job: &Job, course: &Course) -> Run {
        Run {
            seed: job.seed,
            seconds: course.elapsed.as_millis() as f64 / 1000.0,
            threads: course.threads,
            oracle: if course.screened { "screen" } else { "mpfr" }.into(),
            simd: job.level.name().into(),
            mpfr_calls: course.confirmed,
        }
    }
}

pub fn nanoseconds(course: &Course, target: usize) -> f64 {
    (course.nanoseconds_per_call[target] * 1000.0).round() / 1000.0
}

/// What a sweep found. It displays as the command prints it, and serialises as the command's JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SweepReport {
    /// The code under test.
    pub target: String,
    /// What it was judged by.
    #[serde(flatten)]
    pub criteria: Criteria,
    /// The ranges as they were written.
    pub ranges: Vec<String>,
    /// The outcome.
    pub verdict: Verdict,
    /// How many inputs were judged.
    pub inputs: u64,
    /// How many there are in the ranges.
    pub inputs_in_range: f64,
    /// Whether that was all of them. If not, every maximum is a lower bound.
    pub exhaustive: bool,
    /// Whether it was stopped by request.
    pub interrupted: bool,
    /// The largest ULP error, rounded up to nine digits. Special and excused results have none.
    pub max_ulp: f64,
    /// An input that reaches it, unless no result had an error to measure.
    pub worst: Option<Witness>,
    /// The largest absolute error.
    pub max_abs: f64,
    /// An input that reaches it.
    pub worst_abs: Option<Witness>,
    /// The largest error relative to the exact value, or to the least normal number if that is larger.
    pub max_rel: f64,
    /// An input that reaches it.
    pub worst_rel: Option<Witness>,
    /// Results that are not correctly rounded, apart from special and excused ones.
    pub misrounded: u64,
    /// Wrong NaNs, infinities and signs of zero, and results that were never written.
    pub special: u64,
    /// Results that the rule waives.
    pub excused: u64,
    /// Results that the highest precision could not judge.
    pub undecided: u64,
    /// Results that break the limit, apart from special ones.
    pub over_limit: u64,
    /// The one of those with the lowest bit pattern.
    pub first_over: Option<Witness>,
    /// Results that no limit held: their clause has none, or the formula that it inherits from has no bound there.
    pub unbounded: u64,
    /// Each clause of the limit, with its part of the results.
    pub clauses: Vec<Clause>,
    /// Misrounded, special, excused and undecided results by kind, with witnesses.
    pub categories: Vec<Category>,
    /// ULP errors, up to the last bin that has any.
    pub histogram: Vec<Bin>,
    /// The name of the argument that the regions divide.
    pub region_argument: String,
    /// Where the errors are.
    pub regions: Vec<Region>,
    /// The same over the first two arguments, if there are two.
    pub map: Option<Map>,
    /// For a vector or array target: its ragged, unaligned and mixed calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<Calls>,
    /// The target's mean time for one input, in nanoseconds.
    pub ns_per_call: f64,
    /// What the target's results depend on, such as its library or compiler.
    pub origin: BTreeMap<String, String>,
    /// How the sweep went.
    pub run: Run,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<part::Part>,
}

/// What a report says that its findings do not.
struct Head {
    target: String,
    criteria: Criteria,
    ranges: Vec<String>,
    ns_per_call: f64,
    origin: BTreeMap<String, String>,
    run: Run,
}

impl SweepReport {
    #[doc(hidden)]
    pub fn new(job: &Job, ranges: &[String], outcome: &Outcome) -> SweepReport {
        let lastbit_targets::Subject { name, function, signature, .. } = job.subject;
        let head = Head {
            target: name.clone(),
            criteria: Criteria::new(function, signature, job.rule),
            ranges: ranges.to_vec(),
            ns_per_call: nanoseconds(&outcome.course, 0),
            origin: origin(&job.subject.origin),
            run: Run::new(job, &outcome.course),
        };
        SweepReport::assemble(head, Judge { function, signature, rule: job.rule }, job.inputs, outcome)
    }

    fn assemble(head: Head, judge: Judge, swept: &Inputs, outcome: &Outcome) -> SweepReport {
        let (Head { target, criteria, ranges, ns_per_call, origin, run }, findings, signature) =
            (head, &outcome.findings, judge.signature);
        let witness = |witness: &lastbit_sweep::Witness| Witness::new(signature, witness);
        // Where the pass over the inputs has failed already, its own witnesses are the easier ones to try again.
        let has_failed = judge.rule.limit.is_some() && findings.over_limit + findings.count(Class::Special) > 0;
        let counted_calls = outcome.course.calls.as_ref().filter(|_| !has_failed);
        let maximum = |held: &Option<Maximum>| {
            held.as_ref().map_or((0.0, None), |held| (held.value(), Some(witness(&held.witness))))
        };
        let [(max_ulp, worst), (max_abs, worst_abs), (max_rel, worst_rel)] = findings.maxima.each_ref().map(maximum);
        let category = |&kind: &Kind| Category {
            kind: kind.name().into(),
            class: format!("{:?}", kind.class()).to_lowercase(),
            count: findings.counts[kind as usize],
            witness: findings.witnesses[kind as usize].as_ref().map(witness),
        };
        let bins = findings.histogram.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1);
        let bin = |bin: usize| Bin {
            up_to_ulp: if bin + 1 < BINS { pow2(bin as i32 - 1) } else { 1e308 },
            count: findings.histogram[bin],
        };
        let (atlas @ Atlas { axis, .. }, letters) = (&swept.atlas(), judge.function.arguments());
        let region = |(ends, region): ([u64; 2], &lastbit_sweep::Region)| {
            let [first, last] = ends.map(|bits| Bits::new(signature.args[*axis], bits));
            let ((coarse, worst), &lastbit_sweep::Region { inputs, misrounded, special, over_limit, .. }) =
                (maximum(&region.max_ulp), region);
            let limit = region.max_ulp.as_ref().and_then(|held| judge.ulp_limit(&held.witness));
            let limit_ulp = limit.and_then(|limit| format!("{limit:.3e}").parse().ok());
            Region {
                first,
                last,
                inputs,
                misrounded,
                special,
                over_limit,
                limit_ulp,
                max_ulp: coarse.min(max_ulp),
                worst,
            }
        };
        let worst_args = findings.maxima[0].as_ref().map(|held| held.witness.args.as_slice());
        let mut report = SweepReport {
            target,
            criteria,
            ranges,
            verdict: Verdict::of(outcome.verdict),
            inputs: findings.inputs(),
            inputs_in_range: swept.count(),
            exhaustive: outcome.course.exhaustive,
            interrupted: outcome.course.interrupted,
            max_ulp,
            worst,
            max_abs,
            worst_abs,
            max_rel,
            worst_rel,
            misrounded: findings.count(Class::Misrounded),
            special: findings.count(Class::Special),
            excused: findings.count(Class::Excused),
            undecided: findings.count(Class::Undecided),
            over_limit: findings.over_limit,
            unbounded: judge
                .rule
                .limit
                .iter()
                .flat_map(|_| judge.rule.clauses().iter().zip(&outcome.by_clause))
                .map(|(clause, found)| if clause.limits.is_empty() { found.inputs() } else { found.unbounded })
                .sum(),
            first_over: findings.first_over.as_ref().map(witness),
            clauses: outcome
                .by_clause
                .iter()
                .enumerate()
                .map(|(number, found)| Clause::new(judge, number, found, counted_calls))
                .collect(),
            categories: Kind::ALL[1..].iter().map(category).filter(|category| category.count > 0).collect(),
            histogram: (0..bins).map(bin).collect(),
            region_argument: letters[*axis..=*axis].into(),
            regions: atlas
                .regions
                .bounds()
                .zip(&findings.regions)
                .filter(|(_, own)| own.inputs > 0)
                .map(region)
                .collect(),
            map: atlas
                .map
                .as_ref()
                .map(|bands| Map::of_sweep(bands, letters, &signature.args, &findings.cells, worst_args)),
            calls: outcome.course.calls.as_ref().map(|calls| Calls::new(signature, calls)),
            ns_per_call,
            origin,
            run,
            part: None,
        };
        counted_calls.inspect(|calls| report.count_calls(signature, calls));
        report
    }

    /// An input that shows why it failed.
    #[doc(hidden)]
    pub fn culprit(&self) -> Option<&Witness> {
        let special = self.categories.iter().find(|own| own.class == "special").and_then(|own| own.witness.as_ref());
        let over = if self.worst_is_over() { &self.worst } else { &self.first_over };
        over.as_ref().or(special).or_else(|| Some(&self.calls.as_ref()?.faults().next()?.witness))
    }

    /// Panics, with this report as the message, unless there was a limit and it was met.
    #[track_caller]
    pub fn assert_pass(&self) {
        let hint =
            if self.verdict == Verdict::Measured { "No limit was set, so there is nothing to pass.\n" } else { "" };
        assert!(self.verdict == Verdict::Pass, "\n{self}{hint}");
    }
}
