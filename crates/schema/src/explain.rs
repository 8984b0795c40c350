//! The report on one input: its exact value, and the judgement of a result.

use crate::common::{Bits, Criteria, Verdict};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The judgement of the result that the user gave.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExplainedResult {
    /// The result.
    pub got: Bits,
    /// Its ULP error, rounded up. None for a NaN mismatch, or if undecided.
    pub ulp: Option<f64>,
    /// Whether it is the exact value rounded once.
    pub correctly_rounded: bool,
    /// Whether it is a wrong NaN, infinity or sign of zero.
    pub special: bool,
    /// Such as `misrounded` or `nan-for-number`.
    pub kind: String,
    /// How many representable values it is from the correctly rounded result.
    pub steps: Option<u64>,
    /// The error by each other definition of ulp that gives a different figure.
    pub other_ulp_definitions: BTreeMap<String, f64>,
    /// The judgement in words that can be pasted into a bug report.
    pub sentence: String,
}

/// What `explain` found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExplainReport {
    /// The function and the rule.
    #[serde(flatten)]
    pub criteria: Criteria,
    /// The arguments.
    pub args: Vec<Bits>,
    /// The exact value in decimal, to 40 digits, unless it is undecided.
    pub exact: Option<String>,
    /// `above` or `below`: which side of `exact` the value is on, where its digits cannot show that.
    pub exact_side: Option<String>,
    /// The correctly rounded result, if there is one and it is known.
    pub want: Option<Bits>,
    /// The judgement of a result, if one was given.
    #[serde(flatten)]
    pub judged: Option<ExplainedResult>,
    /// The outcome.
    pub verdict: Verdict,
    /// A note for each given value that had to be rounded to fit its format.
    pub notes: Vec<String>,
    /// The base-2 logarithm of the exact value's ulp.
    pub ulp_exponent: Option<i64>,
}
