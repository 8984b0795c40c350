//! The report of an audit.

use crate::common::Verdict;
use crate::fault::Fault;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What an audit found at one shape. It displays as the command prints it, and serialises as the command's JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AuditReport {
    /// The kernel.
    pub target: String,
    /// As `MxNxK`.
    pub shape: String,
    /// Its calling convention, such as `mnk`.
    pub abi: String,
    /// `nn`, `nt`, `tn` or `tt`.
    pub layout: String,
    /// The inputs' format.
    pub format: String,
    /// The output's format.
    pub out_format: String,
    /// The format that the inputs were declared to pass through.
    pub narrowed_inputs: Option<String>,
    /// The format that the sums were declared to be in.
    pub accumulator: Option<String>,
    /// Whether the output was declared to start at zero.
    pub zeroed_output: bool,
    /// Whether products with zero were declared to be skipped.
    pub skips_zeros: bool,
    /// Whether subnormals were allowed to be flushed to zero.
    #[serde(default)]
    pub flushes: bool,
    /// Whether its buffers were declared to be aligned.
    #[serde(default)]
    pub aligned: bool,
    /// The outcome.
    pub verdict: Verdict,
    /// Empty if it passes.
    pub faults: Vec<Fault>,
    /// Its largest error on random data, as a fraction of the most that any order of summation could plausibly have.
    pub error_share: Option<f64>,
    /// An absolute tolerance within which, with `rtol`, any two correct kernels agree at this shape, for inputs of
    /// magnitude up to 1. It is NaN, or null in JSON, where the bound is too wide to be of use.
    #[serde(deserialize_with = "nan_if_null")]
    pub atol: f64,
    /// The relative tolerance that goes with `atol`.
    #[serde(deserialize_with = "nan_if_null")]
    pub rtol: f64,
    /// How often it was called, not counting `repeats`.
    pub calls: u64,
    /// How often it was called again to look for a race. That depends on its speed.
    #[serde(default)]
    pub repeats: u64,
    /// The seed for the probes' data.
    pub seed: u64,
    /// What its results depend on, such as its library or compiler.
    pub origin: BTreeMap<String, String>,
}

fn nan_if_null<'de, D: serde::Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or(f64::NAN))
}

impl AuditReport {
    /// Panics, with this report as the message, if there is a fault.
    #[track_caller]
    pub fn assert_pass(&self) {
        assert!(self.verdict == Verdict::Pass, "\n{self}");
    }
}
