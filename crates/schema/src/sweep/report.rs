//! What a sweep found.

use super::calls::Calls;
use super::kinds::{ResultClass, ResultKind};
use super::part::SweepPart;
use super::witness::Witness;
use crate::common::{Bits, Criteria, Verdict};
use crate::map::Map;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The results of one kind, other than correct.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Category {
    /// Such as `nan-for-number`.
    pub kind: String,
    /// The count that it is part of: `misrounded`, `special`, `excused` or `undecided`.
    pub class: String,
    /// How many.
    pub count: u64,
    /// The input of this kind with the lowest bit pattern.
    pub witness: Option<Witness>,
}

impl Category {
    pub(crate) fn is_in(&self, class: ResultClass) -> bool {
        self.class == class.name()
    }

    /// None for a kind that this release does not know.
    pub(crate) fn result_kind(&self) -> Option<ResultKind> {
        ResultKind::ALL.iter().copied().find(|kind| kind.name() == self.kind)
    }
}

/// One bar of the histogram.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bin {
    /// It counts errors above the previous bin's edge, up to this one. The last edge is 1e308.
    pub up_to_ulp: f64,
    /// How many.
    pub count: u64,
}

/// The inputs whose main argument lies in one binade, or in a part of one if the range spans few binades.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Region {
    /// The main argument's lowest bit pattern in this region.
    pub first: Bits,
    /// Its highest.
    pub last: Bits,
    /// How many were judged.
    pub inputs: u64,
    /// How many of them were misrounded.
    pub misrounded: u64,
    /// How many were special mismatches.
    pub special: u64,
    /// How many broke the limit, apart from special mismatches.
    pub over_limit: u64,
    /// About what the limit allows at `worst`, if it can be put in ULP.
    pub limit_ulp: Option<f64>,
    /// The largest error, rounded up to 0.001 and to four digits.
    pub max_ulp: f64,
    /// An input that reaches it.
    pub worst: Option<Witness>,
}

/// The inputs that one clause of the limit judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clause {
    /// The condition that selects its inputs. None for the clause that takes all remaining inputs.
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
    /// An input that reaches the largest error, in the measure that the clause bounds, such as ULP or absolute error.
    pub worst: Option<Witness>,
    /// The least room that any witness leaves under its bound, which is negative if the bound was broken.
    /// None unless the clause is a single bound on one measure.
    pub margin: Option<f64>,
    /// The tightest constant limit that these results would pass, to four digits. None if there is a special mismatch,
    /// which passes no limit.
    pub tightest: Option<String>,
}

impl Clause {
    /// Whether the clause limits errors at all. The keywords `unbounded`, `undefined` and `anything` do not.
    pub(crate) fn is_bounded(&self) -> bool {
        !["unbounded", "undefined", "anything"].contains(&self.limit.as_str())
    }
}

/// How a sweep was run. Of these, only the seed affects its figures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The seed for sampling, and for choosing the results at which MPFR checks the fast oracle.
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
    /// Whether every input in the ranges was judged. If not, every maximum is a lower bound.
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
    /// Of the inputs that break the limit, the one with the lowest bit pattern.
    pub first_over: Option<Witness>,
    /// Results with no limit on them: their clause has none, or the formula that it inherits from has no bound there.
    pub unbounded: u64,
    /// Each clause of the limit, with its part of the results.
    pub clauses: Vec<Clause>,
    /// Misrounded, special, excused and undecided results by kind, with witnesses.
    pub categories: Vec<Category>,
    /// ULP errors, up to the last bin that has any.
    pub histogram: Vec<Bin>,
    /// The name of the argument that the regions divide.
    pub region_argument: String,
    /// The errors along `region_argument`, region by region.
    pub regions: Vec<Region>,
    /// The errors on a grid over the first two arguments, if there are two or more.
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
    /// For a shard or a paused sweep: what is needed to merge it with the rest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<SweepPart>,
}

impl SweepReport {
    /// An input that shows why it failed.
    pub fn culprit(&self) -> Option<&Witness> {
        let over = if self.worst_is_over() { &self.worst } else { &self.first_over };
        let special = self.categories.iter().find(|category| category.is_in(ResultClass::Special));
        over.as_ref()
            .or(special.and_then(|category| category.witness.as_ref()))
            .or_else(|| Some(&self.calls.as_ref()?.faults().next()?.witness))
    }

    /// Whether the limit is a number of ULP that the worst result breaks.
    pub(crate) fn worst_is_over(&self) -> bool {
        self.criteria.limit.as_ref().is_some_and(|limit| limit.parse::<f64>().is_ok_and(|limit| self.max_ulp > limit))
    }

    /// Whether the ordinary calls, without the ragged and mixed ones, gave a result over the limit or a special
    /// mismatch.
    pub(crate) fn is_wrong_in_plain_calls(&self) -> bool {
        self.regions.iter().any(|region| region.over_limit.max(region.special) > 0)
    }
}
