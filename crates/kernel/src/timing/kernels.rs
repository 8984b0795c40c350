//! Timing two kernels on the same buffers.

use super::data::InputData;
use super::paired::{Side, Speedup, Times, TimingPlan, time_pair};
use crate::harness::{HarnessOptions, KernelHarness};
use lastbit_error::Result;
use lastbit_targets::{Kernel, KernelSubject, Shape};

/// A quick kernel is called again and again, so that one sample lasts at least this many seconds.
const SHORTEST_SAMPLE: f64 = 5e-4;
/// Calls are not repeated so often that a sample of the slower kernel lasts longer than this.
const LONGEST_SAMPLE: f64 = 20.0 * SHORTEST_SAMPLE;

/// Times the harness's kernel, as the first side, against `other`. `known` has the time of a call of each, if they
/// have been run already.
pub(crate) fn time_against(
    harness: &mut KernelHarness,
    other: &mut dyn Kernel,
    mut plan: TimingPlan,
    known: Option<Times>,
) -> Result<Speedup> {
    let mut call = |side: Side, repeats: u32| harness.time((side == Side::Second).then_some(&mut *other), repeats);
    if known.is_none() {
        call(Side::First, 1)?;
        call(Side::Second, 1)?;
    }
    // A known time may come from a slow first call or a coarse clock, so trust it only if it is long. Otherwise take
    // the quicker of two new calls.
    let mut estimate = |side: Side, known: Option<f64>| -> Result<f64> {
        match known.filter(|&seconds| seconds >= LONGEST_SAMPLE) {
            Some(seconds) => Ok(seconds),
            None => Ok(call(side, 1)?.min(call(side, 1)?)),
        }
    };
    let first = estimate(Side::First, known.map(|times| times.first))?;
    let second = estimate(Side::Second, known.map(|times| times.second))?;
    let repeats = (SHORTEST_SAMPLE / first.min(second)).min(LONGEST_SAMPLE / first.max(second)).clamp(1.0, 1e5) as u32;
    // A kernel that is far slower takes long to time, and a few pairs are enough to show that it loses.
    if known.is_some() && second > 4.0 * first {
        plan.least_pairs = 3;
    }
    let mut speedup = time_pair(plan, |side| Ok(call(side, repeats)? * f64::from(repeats)))?;
    speedup.first_seconds /= f64::from(repeats);
    speedup.second_seconds /= f64::from(repeats);
    Ok(speedup)
}

/// Times two kernels of the same formats and layout.
pub fn time_kernels(
    first: &mut KernelSubject,
    second: &mut dyn Kernel,
    shape: Shape,
    data: &InputData,
    plan: TimingPlan,
    options: HarnessOptions,
) -> Result<Speedup> {
    // A kernel that trapped on a guard page can still be timed far from one.
    let harness = &mut KernelHarness::new(first, shape, HarnessOptions { crashes: &[], ..options })?;
    data.fill(harness);
    time_against(harness, second, plan, None)
}
