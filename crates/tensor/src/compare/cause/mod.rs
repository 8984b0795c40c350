//! The likely cause of a difference. A cause is a claim about every element, and is made only if all bear it out.

mod locate;
mod narrowing;
mod noise;
mod observations;
mod transforms;

use super::chunks::{ArrayPair, Sample};
use super::comparator::Comparator;
use super::comparison::Comparison;
use lastbit_schema::Cause;
use observations::Observations;

/// The causes that explain every difference, in the order in which they are tried.
const COMPLETE_CAUSES: [fn(&Observations) -> Option<Cause>; 6] = [
    transforms::all_zeros,
    transforms::zero_signs,
    narrowing::narrower_format,
    narrowing::truncated,
    transforms::transposed,
    transforms::factor_or_offset,
];

/// The first cause that explains every difference, or else those that each explain a part.
pub(super) fn find(pair: ArrayPair, comparator: &Comparator, sample: &Sample, found: &Comparison) -> Vec<Cause> {
    let seen = Observations { pair, comparator, sample, found };
    if let Some(cause) = COMPLETE_CAUSES.into_iter().find_map(|test| test(&seen)) {
        return vec![cause];
    }
    if let Some(flushed) = narrowing::flushed(&seen) {
        // Flushing accounts only for tiny values, so larger ones that differ need a second cause.
        let only_tiny_values_differ = found.max_rel_away_from_zero == 0.0 || seen.has_only_subnormal_differences();
        let noise = if only_tiny_values_differ { None } else { noise::reordering(&seen) };
        return [flushed].into_iter().chain(noise).collect();
    }
    locate::confined(&seen).or_else(|| noise::reordering(&seen)).into_iter().collect()
}
