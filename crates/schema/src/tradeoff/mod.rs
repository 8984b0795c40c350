//! The report of a ladder.

mod summary;
mod text;

pub use summary::LadderSummary;
pub use text::{LADDER_KEY, LadderText};

use crate::bench::Race;
use lastbit_kernel::{Ladder, Profile, Rung};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What every step of one run shares.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Conditions {
    pub target: String,
    pub data: String,
    pub seed: u64,
    pub threads: usize,
    pub origin: BTreeMap<String, String>,
}

/// One step at one shape.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepReport {
    pub shape: String,
    pub step: String,
    /// The step that it comes from.
    pub previous: Option<String>,
    pub change: String,
    /// Whether it removes a loss that the stock kernel need not have.
    pub remedy: bool,
    pub matched: bool,
    pub unmatched: Option<String>,
    pub verdict: Race,
    pub faults: Vec<String>,
    pub speedup: f64,
    pub speedup_ci: [f64; 2],
    pub seconds: f64,
    pub stock_seconds: f64,
    pub speedup_vs_previous: f64,
    pub verdict_vs_previous: Race,
    pub unbeaten: bool,
    /// How many outputs the profiles cover. It is 0 in results that did not record it.
    #[serde(default)]
    pub outputs: usize,
    pub vs_previous: Profile,
    pub vs_stock: Profile,
    pub vs_baseline: Profile,
    pub vs_exact: Profile,
    /// Its RMS error over that of the step that it comes from.
    pub error_ratio: f64,
    pub spread: Option<Profile>,
    #[serde(flatten)]
    pub conditions: Conditions,
}

impl StepReport {
    /// Each step of a ladder.
    pub fn all(Ladder { shape, unmatched, outputs, rungs }: &Ladder, conditions: &Conditions) -> Vec<StepReport> {
        // On drawn data, errors that differ by less than their sampling error are a tie, whatever the seed.
        let tie = if conditions.data == "given" { 1.0 } else { 1.0 + 2.0 / (*outputs as f64).sqrt() };
        let beats = |other: &Rung, own: &Rung| {
            other.faults.is_empty()
                && other.speedup.over(own.speedup).outcome().is_gt()
                && other.vs_exact.rms <= own.vs_exact.rms * tie
        };
        let report = |(place, rung): (usize, &Rung)| {
            let (previous, is_wrong) = (&rungs[rung.from], !rung.faults.is_empty());
            let gain = rung.speedup.over(previous.speedup);
            let error_ratio = if rung.vs_exact.rms == previous.vs_exact.rms {
                1.0
            } else {
                (rung.vs_exact.rms / previous.vs_exact.rms).min(1e308)
            };
            StepReport {
                shape: shape.to_string(),
                step: rung.name.clone(),
                previous: (place > 0).then(|| previous.name.clone()),
                change: rung.words.clone(),
                remedy: rung.is_remedy,
                matched: unmatched.is_none(),
                unmatched: unmatched.clone(),
                verdict: Race::of(rung.speedup, is_wrong),
                faults: rung.faults.iter().map(ToString::to_string).collect(),
                speedup: rung.speedup.ratio,
                speedup_ci: rung.speedup.interval,
                seconds: rung.speedup.seconds[1],
                stock_seconds: rung.speedup.seconds[0],
                speedup_vs_previous: gain.ratio,
                verdict_vs_previous: Race::of(gain, is_wrong),
                unbeaten: !is_wrong && !rungs.iter().any(|other| beats(other, rung)),
                outputs: *outputs,
                vs_previous: rung.vs_previous,
                vs_stock: rung.vs_stock,
                vs_baseline: rung.vs_baseline,
                vs_exact: rung.vs_exact,
                error_ratio,
                spread: rung.spread,
                conditions: conditions.clone(),
            }
        };
        rungs.iter().enumerate().map(report).collect()
    }

    /// The command's exit status for it.
    pub fn exit_status(&self) -> u8 {
        u8::from(self.verdict == Race::Wrong)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use lastbit_kernel::Speedup;
    use lastbit_targets::Shape;

    #[test]
    fn only_a_step_that_is_surely_faster_beats_another() {
        let error = Profile { identical: 0.0, median: 1.0, p99: 1.0, max: 1.0, rms: 1.0 };
        let rung = |ratio: f64| Rung {
            name: ratio.to_string(),
            from: 0,
            words: String::new(),
            is_remedy: false,
            recipe: None,
            speedup: Speedup { ratio, interval: [ratio / 1.1, ratio * 1.1], seconds: [ratio, 1.0], pairs: 6 },
            vs_previous: error,
            vs_stock: error,
            vs_baseline: error,
            vs_exact: error,
            spread: None,
            faults: Vec::new(),
        };
        let (shape, rungs) = (Shape { m: 1, n: 1, k: 8 }, [1.0, 2.0, 2.1].map(rung).into());
        let conditions =
            Conditions { target: "f".into(), data: "uniform".into(), seed: 0, threads: 1, origin: BTreeMap::new() };
        let steps = StepReport::all(&Ladder { shape, unmatched: None, outputs: 2048, rungs }, &conditions);
        assert_eq!(Vec::from_iter(steps.iter().map(|step| step.unbeaten)), [false, true, true]);
    }
}
