//! The reports of a trade-off. Each step is the stock kernel's recipe, or an earlier step's, with one thing changed.

use crate::bench::SpeedVerdict;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The name of the step that is as accurate as the formats allow. It is the baseline of `vs_baseline`.
pub const MATCH_MATH_STEP: &str = "match-math";
/// The prefix of the names of the steps that split K.
pub const SPLIT_K_STEP: &str = "split-k";

/// How far one set of outputs is from another, in scaled ULP. That unit is the ulp of the exact value, or of the root
/// of the sum of its squared products if that is larger.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ErrorProfile {
    /// The share of outputs with the same bits.
    pub identical: f64,
    /// The median distance.
    pub median: f64,
    /// The distance that 99% of the outputs are within.
    pub p99: f64,
    /// The largest distance.
    pub max: f64,
    /// The root mean square of the distances.
    pub rms: f64,
}

/// What every step of one run shares.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conditions {
    /// The stock kernel.
    pub target: String,
    /// The distribution that the inputs were drawn from, or `given` for the user's own tensors.
    pub data: String,
    /// The seed for the data.
    pub seed: u64,
    /// The threads that each kernel had.
    pub threads: usize,
    /// What the stock kernel's results depend on, such as its library or compiler.
    pub origin: BTreeMap<String, String>,
}

/// One step at one shape.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepReport {
    /// As `MxNxK`.
    pub shape: String,
    /// Its name.
    pub step: String,
    /// The step that this one modifies. None for the first step at a shape.
    pub previous: Option<String>,
    /// What it changes, in words.
    pub change: String,
    /// Whether its change removes an avoidable loss of accuracy in the stock kernel.
    pub remedy: bool,
    /// Whether a recipe was found that reproduces the stock kernel bit for bit.
    pub matched: bool,
    /// Why no such recipe was found, if `matched` is false.
    pub unmatched: Option<String>,
    /// Its speed, compared with the stock kernel's.
    pub verdict: SpeedVerdict,
    /// For a candidate kernel: what its audit found wrong.
    pub faults: Vec<String>,
    /// The stock kernel's time divided by this step's.
    pub speedup: f64,
    /// The ends of the 95% confidence interval of `speedup`.
    pub speedup_ci: [f64; 2],
    /// Its median time for one call.
    pub seconds: f64,
    /// The stock kernel's median time, while the two were timed in turn.
    pub stock_seconds: f64,
    /// The previous step's time divided by this step's.
    pub speedup_vs_previous: f64,
    /// Its speed, compared with the previous step's.
    pub verdict_vs_previous: SpeedVerdict,
    /// Whether no other step is both surely faster and as accurate.
    pub unbeaten: bool,
    /// How many outputs the profiles cover. It is 0 in results that did not record it.
    #[serde(default)]
    pub outputs: usize,
    /// How far its results are from the previous step's.
    pub vs_previous: ErrorProfile,
    /// How far its results are from the stock kernel's.
    pub vs_stock: ErrorProfile,
    /// How far its results are from those of the step `match-math`.
    pub vs_baseline: ErrorProfile,
    /// How far its results are from the exact product.
    pub vs_exact: ErrorProfile,
    /// Its RMS error divided by the previous step's.
    pub error_ratio: f64,
    /// If its results change from run to run: the most that a later run differed from the first.
    pub spread: Option<ErrorProfile>,
    /// What it shares with the other steps.
    #[serde(flatten)]
    pub conditions: Conditions,
}

impl StepReport {
    /// The command's exit status for it.
    pub fn exit_status(&self) -> u8 {
        u8::from(self.verdict == SpeedVerdict::Wrong)
    }
}

/// One step over every shape. Each mean is geometric, and leaves out the shapes where the step is wrong.
#[derive(Debug, Serialize)]
pub struct StepSummary {
    /// Its name.
    pub step: String,
    /// How many shapes it was measured at.
    pub shapes: usize,
    /// At how many it is surely faster than the stock kernel.
    pub wins: usize,
    /// The shapes where it is surely faster than the step that it comes from.
    pub wins_over_previous: Vec<String>,
    /// At how many it is unbeaten.
    pub unbeaten: usize,
    /// At how many it is wrong.
    pub wrong: usize,
    /// Its mean speed-up over the stock kernel.
    pub speedup: Option<f64>,
    /// Its mean speed-up over the step that it comes from.
    pub speedup_vs_previous: Option<f64>,
    /// The mean of its error ratio.
    pub error_ratio: Option<f64>,
    /// The mean of its error ratio over the shapes where it beats the stock kernel or the previous step.
    pub error_ratio_where_it_wins: Option<f64>,
    /// Its largest error at those shapes.
    pub max_error_where_it_wins: Option<f64>,
}

/// Each step over every shape.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct TradeoffSummary {
    /// In the order that they were first measured.
    pub steps: Vec<StepSummary>,
}
