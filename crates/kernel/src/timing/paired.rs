//! Which of two things is faster, on a machine whose speed wanders.
//!
//! They run in pairs, each first in turn, so that drift falls on both alike. The estimate is the trimmed mean of the
//! pairs' log ratios, which a few interruptions do not move.

use lastbit_error::Result;
use lastbit_float::Random;
use lastbit_schema::SpeedVerdict;
use std::time::Duration;

/// The samples of the bootstrap.
const RESAMPLES: usize = 2000;
/// A speed-up is a tie unless its whole interval is beyond 1 by this factor. Memory layout alone can bias a timing that
/// much.
const TIE: f64 = 1.01;

/// How long to measure.
#[derive(Clone, Copy, Debug)]
pub struct TimingPlan {
    /// The pairs of runs before the timing starts.
    pub warmups: usize,
    /// The pairs that are timed however long they take. There must be at least three.
    pub least_pairs: usize,
    /// The most pairs that are timed.
    pub most_pairs: usize,
    /// Between those counts, it stops when the timed runs have taken this long.
    pub budget: Duration,
}

/// One of the two things that are timed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    /// The baseline.
    First,
    /// What is compared with it.
    Second,
}

/// The seconds of each side.
#[derive(Clone, Copy)]
pub(crate) struct Times {
    pub first: f64,
    pub second: f64,
}

/// The first side's time over the second's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Speedup {
    /// The estimate.
    pub ratio: f64,
    /// The low end of its 95% confidence interval.
    pub low: f64,
    /// The high end.
    pub high: f64,
    /// The first side's median time.
    pub first_seconds: f64,
    /// The second side's median time.
    pub second_seconds: f64,
    /// How many pairs were timed.
    pub pairs: usize,
}

/// The mean without the lowest fifth and the highest fifth.
fn trimmed_mean(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    let kept = &values[values.len() / 5..values.len() - values.len() / 5];
    kept.iter().sum::<f64>() / kept.len() as f64
}

fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

impl Speedup {
    /// From at least three pairs of times.
    fn estimate(pairs: &[Times]) -> Speedup {
        let mut logs: Vec<f64> = pairs.iter().map(|pair| (pair.first / pair.second).ln()).collect();
        let center = trimmed_mean(&mut logs);
        let random = &mut Random::new(0, 0);
        let resampled_mean =
            |_| trimmed_mean(&mut Vec::from_iter(logs.iter().map(|_| logs[random.below(logs.len() as u64) as usize])));
        let squares: f64 = (0..RESAMPLES).map(resampled_mean).map(|mean| (mean - center).powi(2)).sum();
        let variance = squares / RESAMPLES as f64;
        // With few pairs the bootstrap's own percentiles are too narrow, so its spread is scaled by Student's t.
        // This series approximates the 97.5% point of t.
        let freedom = (pairs.len() - 2 * (pairs.len() / 5) - 1) as f64;
        let t = 1.96 + 2.37 / freedom + 2.82 / freedom.powi(2) + 3.6 / freedom.powi(3);
        let count = pairs.len() as f64;
        let margin = t * (variance * count / (count - 1.0)).sqrt();
        Speedup {
            ratio: center.exp(),
            low: (center - margin).exp(),
            high: (center + margin).exp(),
            first_seconds: median(pairs.iter().map(|pair| pair.first).collect()),
            second_seconds: median(pairs.iter().map(|pair| pair.second).collect()),
            pairs: pairs.len(),
        }
    }

    /// The speed-up of something over itself: exactly 1.
    pub(crate) fn of_itself(seconds: f64) -> Speedup {
        Speedup { ratio: 1.0, low: 1.0, high: 1.0, first_seconds: seconds, second_seconds: seconds, pairs: 0 }
    }

    /// The speed-up of our second side over `other`'s second side, when each was timed against the same first side.
    pub(crate) fn over(self, other: Speedup) -> Speedup {
        let margin = |speedup: Speedup| (speedup.high / speedup.ratio).ln();
        let ratio = self.ratio / other.ratio;
        // The two timings are independent, so their margins add in quadrature.
        let spread = margin(self).hypot(margin(other)).exp();
        Speedup { ratio, low: ratio / spread, high: ratio * spread, first_seconds: other.second_seconds, ..self }
    }

    /// How the second side compares with the first, by the whole interval.
    pub fn verdict(self) -> SpeedVerdict {
        if self.low > TIE {
            SpeedVerdict::Faster
        } else if self.high < 1.0 / TIE {
            SpeedVerdict::Slower
        } else {
            SpeedVerdict::Tie
        }
    }
}

/// Times two things in turn. `run` runs one of them once, and returns its seconds.
pub fn time_pair(plan: TimingPlan, mut run: impl FnMut(Side) -> Result<f64>) -> Result<Speedup> {
    for _ in 0..plan.warmups {
        run(Side::First)?;
        run(Side::Second)?;
    }
    // A time of zero would have no logarithm.
    let mut time = |side: Side| run(side).map(|seconds| seconds.max(1e-9));
    let mut pairs: Vec<Times> = Vec::new();
    let mut spent = 0.0;
    loop {
        // Stop for the budget only after an even number of pairs, so that each side has gone first equally often.
        let is_even = pairs.len().is_multiple_of(2);
        let is_spent = spent >= plan.budget.as_secs_f64() && is_even;
        if pairs.len() >= plan.least_pairs && (pairs.len() >= plan.most_pairs || is_spent) {
            return Ok(Speedup::estimate(&pairs));
        }
        let pair = if is_even {
            Times { first: time(Side::First)?, second: time(Side::Second)? }
        } else {
            Times { second: time(Side::Second)?, first: time(Side::First)? }
        };
        spent += pair.first + pair.second;
        pairs.push(pair);
    }
}
