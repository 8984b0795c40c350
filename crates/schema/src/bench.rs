//! The report of a paired timing.

use serde::{Deserialize, Serialize};

/// How one thing's speed compares with another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SpeedVerdict {
    /// The whole confidence interval says that it is faster.
    Faster,
    /// The whole confidence interval says that it is slower.
    Slower,
    /// The timings do not tell them apart.
    Tie,
    /// It failed its audit or its check, so its speed does not count.
    Wrong,
}

/// A test that B, the command or kernel compared with the baseline, must pass for its speed to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Gate {
    /// lastbit's audit of a kernel.
    Audit,
    /// The user's own command.
    Check,
}

/// What `bench` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BenchReport {
    /// The baseline: a command or a kernel.
    pub a: String,
    /// The command or kernel that is compared with the baseline.
    pub b: String,
    /// As `MxNxK`, if they are kernels.
    pub shape: Option<String>,
    /// The median time of A, and of B.
    pub seconds: [f64; 2],
    /// How many pairs of runs were timed.
    pub pairs: usize,
    /// A's time over B's.
    pub speedup: f64,
    /// The ends of its 95% confidence interval.
    pub speedup_ci: [f64; 2],
    /// B, compared with A.
    pub verdict: SpeedVerdict,
    /// Why B's speed does not count.
    pub faults: Vec<String>,
    /// The tests that B passed.
    pub passed: Vec<Gate>,
    /// The speed-up that the whole interval had to exceed.
    pub min_speedup: Option<f64>,
}

impl BenchReport {
    /// The command's exit status for it.
    pub fn exit_status(&self) -> u8 {
        let is_too_slow = self.min_speedup.is_some_and(|least| !(self.speedup_ci[0] > least));
        u8::from(self.verdict == SpeedVerdict::Wrong || is_too_slow)
    }
}
