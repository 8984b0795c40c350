//! The report of a sweep against another target, which is called the stock.

use crate::common::{Bits, Criteria, Verdict};
use crate::sweep::{Calls, Run};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// An input at which the two targets differ.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgainstWitness {
    /// The arguments.
    pub args: Vec<Bits>,
    /// The target's result, if it wrote one.
    pub got: Option<Bits>,
    /// The stock's result, if it wrote one.
    pub stock: Option<Bits>,
    /// The correctly rounded result, if it is known.
    pub want: Option<Bits>,
}

/// Of the inputs whose results differ, how often each result is nearer the exact value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NearerCounts {
    /// The target's is nearer.
    pub target: u64,
    /// The stock's is nearer.
    pub stock: u64,
    /// The exact value is midway between them.
    pub neither: u64,
    /// The highest precision could not tell.
    pub undecided: u64,
}

/// Where a target's results differ from the stock's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgainstReport {
    /// The code under test.
    pub target: String,
    /// The stock target.
    pub against: String,
    /// What both compute, and what is excused.
    #[serde(flatten)]
    pub criteria: Criteria,
    /// The ranges as they were written.
    pub ranges: Vec<String>,
    /// How many representable values apart two results may be, if there is a limit.
    pub steps_limit: Option<u64>,
    /// The outcome.
    pub verdict: Verdict,
    /// How many inputs were tried.
    pub inputs: u64,
    /// Whether every input in the ranges was tried.
    pub exhaustive: bool,
    /// Whether it was stopped by request.
    pub interrupted: bool,
    /// How many inputs gave different bits. Any NaN matches any NaN.
    pub differing: u64,
    /// How many of those differ by a NaN, a zero's sign or a missing result.
    pub special: u64,
    /// How many differ by a zero's sign, where that is allowed.
    pub excused: u64,
    /// How many are more steps apart than the limit.
    pub over_limit: u64,
    /// The most steps between two results.
    pub max_steps: u64,
    /// An input that reaches it.
    pub worst: Option<AgainstWitness>,
    /// The differing input with the lowest bit pattern.
    pub first: Option<AgainstWitness>,
    /// Of the inputs counted in `special`, the one with the lowest bit pattern.
    pub first_special: Option<AgainstWitness>,
    /// Which is nearer the exact value, if the function is known.
    pub nearer: Option<NearerCounts>,
    /// For a vector or array target: its ragged, unaligned and mixed calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<Calls>,
    /// The target's mean time for one input, in nanoseconds.
    pub ns_per_call: f64,
    /// The same for the stock.
    pub stock_ns_per_call: f64,
    /// What the target's results depend on, such as its library or compiler.
    pub origin: BTreeMap<String, String>,
    /// The same for the stock.
    pub stock_origin: BTreeMap<String, String>,
    /// How the sweep went.
    pub run: Run,
}
