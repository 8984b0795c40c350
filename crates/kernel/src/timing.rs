//! Which of two things is faster, on a machine whose speed wanders.
//!
//! They run in pairs, each first in turn, so that drift falls on both alike. The estimate is the trimmed mean of the
//! pairs' log ratios, which shrugs off a few interruptions.

use crate::harness::Harness;
use crate::ladder::Data;
use crate::rig::Rig;
use lastbit_error::{Error, Result};
use lastbit_float::Random;
use lastbit_targets::{Kernel, KernelSubject, Shape};
use std::cmp::Ordering;
use std::time::Duration;

const RESAMPLES: usize = 2000;
/// An interval must clear 1 by this factor, since layout in memory alone can bias a program by as much.
const TIE: f64 = 1.01;
/// A quick kernel is called again and again, for at least this many seconds at a time.
const LEAST_SAMPLE: f64 = 5e-4;

/// How long to measure.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Pace {
    pub warmups: usize,
    pub least_pairs: usize,
    pub most_pairs: usize,
    /// Between those, it stops when the timed runs have taken this long.
    pub budget: Duration,
}

/// The first one's time over the second's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Speedup {
    /// The estimate.
    pub ratio: f64,
    /// At 95% confidence.
    pub interval: [f64; 2],
    /// Each one's median time.
    pub seconds: [f64; 2],
    /// How many were timed.
    pub pairs: usize,
}

fn trimmed_mean(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    let kept = &values[values.len() / 5..values.len() - values.len() / 5];
    kept.iter().sum::<f64>() / kept.len() as f64
}

impl Speedup {
    /// From at least three pairs of times.
    pub fn of(pairs: &[[f64; 2]]) -> Speedup {
        let (mut logs, random): (Vec<f64>, _) =
            (pairs.iter().map(|[a, b]| (a / b).ln()).collect(), &mut Random::new(0, 0));
        let (center, count) = (trimmed_mean(&mut logs), pairs.len() as f64);
        let resample =
            |_| trimmed_mean(&mut Vec::from_iter(logs.iter().map(|_| logs[random.below(logs.len() as u64) as usize])));
        let variance = (0..RESAMPLES).map(resample).map(|own| (own - center).powi(2)).sum::<f64>() / RESAMPLES as f64;
        // With few pairs the bootstrap's own percentiles are too narrow, so its spread is scaled by Student's t.
        let freedom = (pairs.len() - 2 * (pairs.len() / 5) - 1) as f64;
        let t = 1.96 + 2.37 / freedom + 2.82 / freedom.powi(2) + 3.6 / freedom.powi(3);
        let margin = t * (variance * count / (count - 1.0)).sqrt();
        let median = |side: usize| {
            *Vec::from_iter(pairs.iter().map(|pair| pair[side]))
                .select_nth_unstable_by(pairs.len() / 2, f64::total_cmp)
                .1
        };
        Speedup {
            ratio: center.exp(),
            interval: [center - margin, center + margin].map(f64::exp),
            seconds: [0, 1].map(median),
            pairs: pairs.len(),
        }
    }

    /// That of our second over `other`'s second, when both were timed apart against the same first.
    pub fn over(self, other: Speedup) -> Speedup {
        let margin = |own: Speedup| (own.interval[1] / own.ratio).ln();
        let (ratio, spread) = (self.ratio / other.ratio, margin(self).hypot(margin(other)).exp());
        Speedup {
            ratio,
            interval: [ratio / spread, ratio * spread],
            seconds: [other.seconds[1], self.seconds[1]],
            ..self
        }
    }

    /// Greater if the second is surely faster, and equal for a tie.
    pub fn outcome(self) -> Ordering {
        (self.interval[0] > TIE).cmp(&(self.interval[1] < 1.0 / TIE))
    }
}

/// `run` is told which of the two to run, and gives its seconds.
pub fn paired(pace: Pace, mut run: impl FnMut(usize) -> Result<f64>) -> Result<Speedup> {
    (0..2 * pace.warmups).try_for_each(|turn| run(turn % 2).map(drop))?;
    let (mut pairs, mut spent): (Vec<[f64; 2]>, f64) = (Vec::new(), 0.0);
    while pairs.len() < pace.least_pairs
        || pairs.len() < pace.most_pairs && (spent < pace.budget.as_secs_f64() || pairs.len() % 2 == 1)
    {
        let (mut pair, first) = ([0.0; 2], pairs.len() % 2);
        for side in [first, 1 - first] {
            pair[side] = run(side)?.max(1e-9);
        }
        spent += pair[0] + pair[1];
        pairs.push(pair);
    }
    Ok(Speedup::of(&pairs))
}

/// The rig's own kernel against another, on the same buffers. `seconds` are those of a call of each, if known.
pub(crate) fn race(rig: &mut Rig, other: &mut dyn Kernel, pace: Pace, seconds: Option<[f64; 2]>) -> Result<Speedup> {
    let mut call = |side: usize, repeats: u32| rig.time(if side == 1 { Some(&mut *other) } else { None }, repeats);
    let mut each = seconds.map_or_else(|| Ok::<_, Error>([call(0, 1)?, call(1, 1)?]), Ok)?;
    // A first call is slow, and a clock is coarse.
    for side in (0..2).filter(|&side| seconds.is_none_or(|seconds| seconds[side] < 20.0 * LEAST_SAMPLE)) {
        each[side] = call(side, 1)?.min(call(side, 1)?);
    }
    let repeats =
        (LEAST_SAMPLE / each[0].min(each[1])).min(20.0 * LEAST_SAMPLE / each[0].max(each[1])).clamp(1.0, 1e5) as u32;
    // A rout needs little timing, and is slow to time.
    let is_rout = seconds.is_some() && each[1] > 4.0 * each[0];
    let pace = if is_rout { Pace { least_pairs: 3, ..pace } } else { pace };
    let found = paired(pace, |side| Ok(call(side, repeats)? * f64::from(repeats)))?;
    Ok(Speedup { seconds: found.seconds.map(|seconds| seconds / f64::from(repeats)), ..found })
}

/// Times two kernels of the same formats and layout.
pub fn time_kernels(
    first: &mut KernelSubject,
    second: &mut dyn Kernel,
    shape: Shape,
    data: &Data,
    pace: Pace,
    harness: Harness,
) -> Result<Speedup> {
    // A kernel that trapped on a guard page can still be timed far from one.
    let rig = &mut Rig::new(first, shape, Harness { crashes: &[], ..harness })?;
    data.fill(rig);
    race(rig, second, pace, None)
}
