//! Causes in which one side is a simple function of the other: zeros, a transpose, a factor or an offset.

use super::observations::{LEAST_EVIDENCE, Observations, cause, is_same};
use crate::compare::chunks::{ArrayPair, Sample, median};
use lastbit_float::pow2;
use lastbit_float::simd::{larger, smaller};
use lastbit_schema::Cause;

/// A factor, an offset or a transpose may leave at most this fraction of each difference unexplained.
const UNEXPLAINED: f64 = 0.05;

pub(super) fn all_zeros(seen: &Observations) -> Option<Cause> {
    let found = seen.found;
    // Zeros in place of subnormals are reported as flushing.
    let may_be_flushed = seen.has_only_subnormal_differences() && found.special == 0;
    if found.elements <= 1 || may_be_flushed || found.differing() + found.special <= 1 {
        return None;
    }
    seen.suspecting_each_side(|pair, suspect, other| {
        pair.all(|value, _| value == 0.0).then(|| {
            let evidence = format!("{other} is not; the output may never have been written, or copied back");
            cause("all-zeros", format!("{suspect} is all zeros"), evidence)
        })
    })
}

/// The tensors are not identical, so if no value differs, only the signs of zeros can.
pub(super) fn zero_signs(seen: &Observations) -> Option<Cause> {
    (seen.found.differing() + seen.found.special == 0)
        .then(|| cause("zero-sign", "zeros of the other sign", "nothing else differs"))
}

pub(super) fn transposed(seen: &Observations) -> Option<Cause> {
    let found = seen.found;
    let rank = seen.pair.expected.shape().len();
    let allowed = UNEXPLAINED * found.rms.min(seen.sample.typical);
    let has_evidence = found.mismatched >= LEAST_EVIDENCE.min(found.elements / 2).max(2)
        && (found.special == 0 || allowed == 0.0 || found.differing() > 0);
    if rank < 2 || !has_evidence {
        return None;
    }
    let agrees = |a: f64, b: f64| is_same(a, b) || (a - b).abs() <= allowed;
    let try_order = |axes: Vec<usize>, description: &str| {
        seen.suspecting_each_side(|pair, suspect, other| {
            let permuted = pair.expected.clone().permuted(axes.iter().copied());
            ArrayPair { expected: &permuted, ..pair }.all(agrees).then(|| {
                let evidence =
                    format!("in row-major order, every element of {suspect} agrees with {other} with {description}");
                cause("transpose", "a transpose", evidence)
            })
        })
    };
    try_order((0..rank - 2).chain([rank - 1, rank - 2]).collect(), "its last two dimensions swapped")
        .or_else(|| try_order((0..rank).rev().collect(), "its dimensions reversed"))
}

/// Estimates a factor and an offset from the sample, and checks the one that fits it better on every element.
pub(super) fn factor_or_offset(seen: &Observations) -> Option<Cause> {
    let Sample { ref pairs, typical } = *seen.sample;
    // If all expected values are equal, a factor cannot be told from an offset.
    let expected_varies = pairs.iter().any(|pair| pair.expected != pairs[0].expected);
    if seen.found.differing() < LEAST_EVIDENCE || seen.found.special > 0 || !expected_varies {
        return None;
    }
    let offset = median(pairs.iter().map(|pair| pair.actual - pair.expected))?;
    let large_pairs = pairs.iter().filter(|pair| pair.expected.abs() >= typical);
    let factor = median(large_pairs.map(|pair| pair.actual / pair.expected))?;
    let residual = |change: &dyn Fn(f64) -> f64| {
        pairs.iter().map(|pair| (pair.actual - pair.expected - change(pair.expected)).abs()).sum::<f64>()
    };
    let rounded = |value: f64, decimals: usize| format!("{value:.decimals$e}").parse::<f64>().unwrap_or(value);
    if residual(&|_| offset) < residual(&|expected| (factor - 1.0) * expected) {
        let evidence = format!("every element of actual is about expected {:+?}", rounded(offset, 4));
        fits_every_element(seen, 1.0, offset).then(|| cause("offset", "a constant offset", evidence))
    } else {
        // A factor close to 1 needs more decimals to show that it is not 1.
        let decimals = (3.0 - (factor - 1.0).abs().log10()).clamp(4.0, 16.0) as usize;
        let evidence = format!("every element of actual is about {:?} times expected", rounded(factor, decimals));
        fits_every_element(seen, factor, 0.0).then(|| cause("factor", "a constant factor", evidence))
    }
}

/// Whether every actual value is about `factor * expected + offset`.
fn fits_every_element(seen: &Observations, factor: f64, offset: f64) -> bool {
    let Sample { ref pairs, typical } = *seen.sample;
    let epsilon = seen.comparator.format.map_or(0.0, |format| pow2(1 - format.precision()));
    let centre = median(pairs.iter().map(|pair| pair.expected)).unwrap_or(0.0);
    let spread = pairs.iter().map(|pair| (pair.expected - centre).abs() / pairs.len() as f64).sum::<f64>();
    let change = move |expected: f64| (factor - 1.0) * expected + offset;
    let explains = move |actual: f64, expected: f64| {
        // The residual must be small beside the change itself, and also beside the spread of the expected values.
        // Otherwise a constant, or faint noise, would pass for a scaled copy.
        let variation = factor.abs() * larger((expected - centre).abs(), spread);
        let unexplained = UNEXPLAINED * smaller(change(larger(expected.abs(), typical)).abs(), variation);
        // No element is special, so one that is not finite is the same on both sides.
        ((actual - expected - change(expected)).abs() <= unexplained + epsilon * actual.abs()) | !expected.is_finite()
    };
    // Rounding to the format adds up to one step, so a change of only a few steps proves nothing.
    change(typical).abs() > 4.0 * epsilon * typical && seen.pair.all_vectorised(explains)
}
