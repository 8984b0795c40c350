//! Rounding noise, such as summing in another order gives.

use super::observations::{LEAST_EVIDENCE, Observations, cause};
use crate::compare::chunks::Sample;
use crate::side::BothSides;
use lastbit_float::{Format, pow2};
use lastbit_schema::Cause;

/// The largest difference that counts as noise, as a fraction of the values' size. It is capped for short formats, in
/// which a few epsilons are already a large error.
pub(super) fn noise_limit(format: Format) -> f64 {
    pow2(10 - format.precision()).min(1.0 / 32.0)
}

/// Whether elements with neighbouring expected values err in the same direction more often than chance, by four
/// standard deviations. The errors of a different formula do that, and rounding noise does not.
fn sign_depends_on_value(pairs: &[BothSides<f64>]) -> bool {
    let mut differing: Vec<_> = pairs.iter().filter(|pair| pair.actual != pair.expected).collect();
    differing.sort_by(|a, b| a.expected.total_cmp(&b.expected));
    // The sample may hold one element twice.
    differing.dedup_by_key(|pair| pair.expected);
    let is_above = |pair: &BothSides<f64>| pair.actual > pair.expected;
    let count = differing.len() as f64;
    let fraction_above = differing.iter().filter(|pair| is_above(pair)).count() as f64 / count;
    let alike = differing.array_windows().filter(|[a, b]| is_above(a) == is_above(b)).count() as f64;
    let alike_by_chance = count * (fraction_above.powi(2) + (1.0 - fraction_above).powi(2));
    alike > alike_by_chance + 2.0 * count.sqrt()
}

/// Differences that are small, widespread and unbiased.
///
/// The limits come from sums of 65,536 terms in two orders, which differ by about 30 epsilons of their typical size,
/// and by 10 times that at most.
pub(super) fn reordering(seen: &Observations) -> Option<Cause> {
    let found = seen.found;
    let Sample { pairs, typical } = seen.sample;
    let format = seen.comparator.format?;
    let epsilon = pow2(1 - format.precision());
    let scaled = pairs.iter().map(|pair| (pair.actual - pair.expected) / (pair.expected.abs() + typical));
    let scaled_rms = (scaled.map(|difference| difference.powi(2)).sum::<f64>() / pairs.len() as f64).sqrt();
    let is_small = found.max_scaled <= noise_limit(format) && scaled_rms <= (32.0 * epsilon).min(1.0 / 128.0);

    let differing = found.differing();
    // A few differences of many steps, among elements that are otherwise identical, are a fault and not noise.
    let is_widespread = differing * 20 >= found.elements || found.max_scaled <= 2.0 * epsilon;
    // Noise is above the expected value about half of the time, and nearer to zero about half of the time. The margin
    // is a quarter of the differences, plus two standard deviations.
    let is_about_half = |count: u64| {
        (count as f64 - 0.5 * differing as f64).abs() <= 0.25 * differing as f64 + (differing as f64).sqrt()
    };
    let is_unbiased =
        found.above.min(found.below) > 0 && is_about_half(found.above) && is_about_half(found.nearer_zero);
    let is_noise = found.special == 0
        && differing >= LEAST_EVIDENCE
        && is_small
        && is_widespread
        && is_unbiased
        && !sign_depends_on_value(pairs);
    is_noise.then(|| {
        let evidence = format!(
            "the differences go both ways, and none is over {:.0} epsilons of {format} times the values' size",
            (found.max_scaled / epsilon).ceil()
        );
        cause("reordering", "last-bit noise, of the size that a reordering of sums gives", evidence)
    })
}
