//! The reports of a trade-off: which steps win, and which are unbeaten.

use crate::timing::{InputData, Speedup};
use crate::tradeoff::{INFINITE_ERROR, MeasuredStep, Tradeoff, TradeoffOptions};
use lastbit_error::Spelling;
use lastbit_schema::{Conditions, SpeedVerdict, StepReport, StepSummary, TradeoffSummary};
use lastbit_targets::KernelSubject;
use std::collections::HashSet;

/// Whether `step` has no faults and is not beaten. Another step beats it if that step has no faults, is surely faster,
/// and has an RMS error of at most `tie` times `step`'s.
fn is_unbeaten(step: &MeasuredStep, all: &[MeasuredStep], tie: f64) -> bool {
    let beats = |other: &MeasuredStep| {
        other.description.faults.is_empty()
            && other.speedup.over(step.speedup).verdict() == SpeedVerdict::Faster
            && other.vs_exact.rms <= step.vs_exact.rms * tie
    };
    step.description.faults.is_empty() && !all.iter().any(beats)
}

/// A report for each step of a trade-off at one shape.
pub fn tradeoff_steps(
    stock: &KernelSubject,
    settings: &TradeoffOptions,
    Tradeoff { shape, unmatched, outputs, steps }: &Tradeoff,
    spelling: Spelling,
) -> Vec<StepReport> {
    let conditions = Conditions {
        target: stock.name.clone(),
        data: settings.data.name().into(),
        seed: settings.seed,
        threads: settings.threads,
        origin: stock.named_origin().collect(),
    };
    let tie = match settings.data {
        InputData::Given { .. } => 1.0,
        // Errors that differ by less than their sampling error are a tie, whatever the seed.
        InputData::Drawn { .. } => 1.0 + 2.0 / (*outputs as f64).sqrt(),
    };
    let report = |(index, step): (usize, &MeasuredStep)| {
        let description = &step.description;
        let previous = &steps[description.from];
        let verdict =
            |speedup: Speedup| if description.faults.is_empty() { speedup.verdict() } else { SpeedVerdict::Wrong };
        let gain = step.speedup.over(previous.speedup);
        // Both errors may be zero.
        let error_ratio = if step.vs_exact.rms == previous.vs_exact.rms {
            1.0
        } else {
            (step.vs_exact.rms / previous.vs_exact.rms).min(INFINITE_ERROR)
        };
        StepReport {
            shape: shape.to_string(),
            step: description.name.clone(),
            previous: (index > 0).then(|| previous.description.name.clone()),
            change: description.change.clone(),
            remedy: description.is_remedy,
            matched: unmatched.is_none(),
            unmatched: unmatched.as_ref().map(|reason| reason.spelled(spelling)),
            verdict: verdict(step.speedup),
            faults: description.faults.iter().map(|fault| fault.summary().spelled(spelling)).collect(),
            speedup: step.speedup.ratio,
            speedup_ci: [step.speedup.low, step.speedup.high],
            seconds: step.speedup.second_seconds,
            stock_seconds: step.speedup.first_seconds,
            speedup_vs_previous: gain.ratio,
            verdict_vs_previous: verdict(gain),
            unbeaten: is_unbeaten(step, steps, tie),
            outputs: *outputs,
            vs_previous: step.vs_previous,
            vs_stock: step.vs_stock,
            vs_baseline: step.vs_baseline,
            vs_exact: step.vs_exact,
            error_ratio,
            spread: step.spread,
            conditions: conditions.clone(),
        }
    };
    steps.iter().enumerate().map(report).collect()
}

fn geometric_mean(steps: &[&StepReport], figure: fn(&StepReport) -> f64) -> Option<f64> {
    let logs: f64 = steps.iter().map(|step| figure(step).ln()).sum();
    (!steps.is_empty()).then(|| (logs / steps.len() as f64).exp().min(INFINITE_ERROR))
}

fn step_summary(name: &str, all: &[&StepReport]) -> StepSummary {
    let measured: Vec<&StepReport> = all.iter().copied().filter(|step| step.step == name).collect();
    let right: Vec<&StepReport> = measured.iter().copied().filter(|step| step.verdict != SpeedVerdict::Wrong).collect();
    let beats_stock = |step: &StepReport| step.verdict == SpeedVerdict::Faster;
    let beats_previous = |step: &StepReport| step.verdict_vs_previous == SpeedVerdict::Faster;
    let won: Vec<&StepReport> =
        right.iter().copied().filter(|step| beats_stock(step) || beats_previous(step)).collect();
    StepSummary {
        step: name.into(),
        shapes: measured.len(),
        wins: right.iter().filter(|step| beats_stock(step)).count(),
        wins_over_previous: right.iter().filter(|step| beats_previous(step)).map(|step| step.shape.clone()).collect(),
        unbeaten: right.iter().filter(|step| step.unbeaten).count(),
        wrong: measured.len() - right.len(),
        speedup: geometric_mean(&right, |step| step.speedup),
        speedup_vs_previous: geometric_mean(&right, |step| step.speedup_vs_previous),
        error_ratio: geometric_mean(&right, |step| step.error_ratio),
        error_ratio_where_it_wins: geometric_mean(&won, |step| step.error_ratio),
        max_error_where_it_wins: won.iter().map(|step| step.vs_exact.max).reduce(f64::max),
    }
}

/// Summarises each named step across shapes, from the reports of all steps at all shapes.
pub fn tradeoff_summary(all: &[&StepReport]) -> TradeoffSummary {
    let mut seen = HashSet::new();
    let names = all.iter().map(|step| &step.step).filter(|&name| seen.insert(name));
    TradeoffSummary { steps: names.map(|name| step_summary(name, all)).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use lastbit_schema::ErrorProfile;

    #[test]
    fn only_a_step_that_is_surely_faster_beats_another() {
        let error = ErrorProfile { identical: 0.0, median: 1.0, p99: 1.0, max: 1.0, rms: 1.0 };
        let steps = [1.0, 2.0, 2.1].map(|ratio| MeasuredStep {
            description: Default::default(),
            speedup: Speedup { ratio, low: ratio / 1.1, high: ratio * 1.1, ..Speedup::of_itself(1.0) },
            vs_previous: error,
            vs_stock: error,
            vs_baseline: error,
            vs_exact: error,
            spread: None,
        });
        assert_eq!(steps.each_ref().map(|step| is_unbeaten(step, &steps, 1.0)), [false, true, true]);
    }
}
