//! The likely cause of a difference. Each is a claim about every element, checked on all, or it is not made.

use super::gauge::Gauge;
use super::walk::{Pair, Sample};
use super::{Comparison, locate, narrowing};
use crate::tensor::Tensor;
use lastbit_float::pow2;
use lastbit_float::simd::{larger, smaller};

/// With fewer differing elements than this, most patterns could be chance.
pub(super) const LEAST_EVIDENCE: u64 = 4;
/// A factor, an offset or a transpose must leave no more than this share of each difference unexplained.
const UNEXPLAINED: f64 = 0.05;

/// A likely cause.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    /// Its name in JSON.
    pub kind: &'static str,
    /// What it is, in a few words.
    pub summary: String,
    /// What was seen.
    pub evidence: String,
}

/// What the search for a cause has to go on.
pub(super) struct Case<'a> {
    pub pair: Pair<'a>,
    pub gauge: &'a Gauge,
    pub sample: &'a Sample,
    pub found: &'a Comparison,
}

pub(super) fn cause(kind: &'static str, summary: impl Into<String>, evidence: String) -> Option<Cause> {
    Some(Cause { kind, summary: summary.into(), evidence })
}

pub(super) fn is_same(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}

/// The first cause that explains everything, or else those that explain a part.
pub(super) fn find(pair: &Pair, gauge: &Gauge, sample: &Sample, found: &Comparison) -> Vec<Cause> {
    let case = Case { pair: *pair, gauge, sample, found };
    let whole: [fn(&Case) -> Option<Cause>; 6] =
        [zeros, zero_signs, narrowing::rounded, narrowing::truncated, transposed, affine];
    if let Some(cause) = whole.into_iter().find_map(|test| test(&case)) {
        return vec![cause];
    }
    let partial = narrowing::flushed(&case).or_else(|| locate::confined(&case));
    let is_all = partial.as_ref().is_some_and(|cause| {
        cause.kind != "flushed-subnormals"
            || found.max_rel_away_from_zero == 0.0
            || found.max_abs.value < gauge.format.map_or(0.0, |format| format.min_normal())
    });
    partial.into_iter().chain((!is_all).then(|| noise(&case)).flatten()).collect()
}

impl<'a> Case<'a> {
    /// The pair with each side in turn as the suspect, and the names of the suspect and the other.
    pub fn each_way(&self, test: impl Fn(Pair<'a>, &str, &str) -> Option<Cause>) -> Option<Cause> {
        test(self.pair, "actual", "expected").or_else(|| test(self.pair.swapped(), "expected", "actual"))
    }

    /// How many elements differ in value.
    pub fn differing(&self) -> u64 {
        self.found.above + self.found.below
    }
}

fn zeros(case: &Case) -> Option<Cause> {
    let is_subnormal = case.gauge.format.is_some_and(|format| case.found.max_abs.value < format.min_normal());
    (case.found.elements > 1
        && !(is_subnormal && case.found.special == 0)
        && case.differing() + case.found.special > 1)
        .then_some(())?;
    case.each_way(|pair, suspect, other| {
        pair.all(|value, _| value == 0.0).then_some(())?;
        cause(
            "all-zeros",
            format!("{suspect} is all zeros"),
            format!("{other} is not; the output may never have been written, or copied back"),
        )
    })
}

fn zero_signs(case: &Case) -> Option<Cause> {
    (case.differing() + case.found.special == 0).then_some(())?;
    cause("zero-sign", "zeros of the other sign", "nothing else differs".into())
}

fn transposed(case: &Case) -> Option<Cause> {
    let (dimensions, typical) = (case.pair.expected.shape().len(), case.sample.typical);
    (dimensions >= 2 && case.found.mismatched >= LEAST_EVIDENCE.min(case.found.elements / 2).max(2)).then_some(())?;
    let allowed = UNEXPLAINED * case.found.rms.min(typical);
    let last_two: Vec<usize> = (0..dimensions - 2).chain([dimensions - 1, dimensions - 2]).collect();
    [(last_two, "its last two dimensions swapped"), ((0..dimensions).rev().collect(), "its dimensions reversed")]
        .into_iter()
        .find_map(|(order, words)| {
            case.each_way(|pair, suspect, other| {
                let turned: Tensor = pair.expected.permuted(order.iter().copied());
                let agrees = |a: f64, b: f64| is_same(a, b) || (a - b).abs() <= allowed;
                (case.found.special == 0 || allowed == 0.0 || case.differing() > 0).then_some(())?;
                Pair { expected: &turned, ..pair }.all(agrees).then_some(())?;
                cause(
                    "transpose",
                    "a transpose",
                    format!("in row-major order, every element of {suspect} agrees with {other} with {words}"),
                )
            })
        })
}

fn affine(case: &Case) -> Option<Cause> {
    let (pairs, typical) = (&case.sample.pairs, case.sample.typical);
    let varies = pairs.iter().any(|&(_, expected)| expected != pairs[0].1);
    (case.differing() >= LEAST_EVIDENCE && case.found.special == 0 && varies).then_some(())?;
    let median = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).copied()
    };
    // Rounding to the format adds up to a step, so a change of only a few steps proves nothing.
    let epsilon = case.gauge.format.map_or(0.0, |format| pow2(1 - format.precision()));
    let centre = median(pairs.iter().map(|&(_, expected)| expected).collect())?;
    let spread = pairs.iter().map(|(_, expected)| (expected - centre).abs() / pairs.len() as f64).sum::<f64>();
    // The actual values must also follow the expected ones. A constant, or faint noise, does not.
    let fits = |factor: f64, offset: f64| {
        let change = move |expected: f64| (factor - 1.0) * expected + offset;
        let explains = move |actual: f64, expected: f64| {
            let variation = factor.abs() * larger((expected - centre).abs(), spread);
            let unexplained = UNEXPLAINED * smaller(change(larger(expected.abs(), typical)).abs(), variation);
            // No element is special, so one that is not finite is the same on both sides.
            ((actual - expected - change(expected)).abs() <= unexplained + epsilon * actual.abs())
                | !expected.is_finite()
        };
        change(typical).abs() > 4.0 * epsilon * typical && case.pair.all_in_vectors(explains)
    };
    let offset = median(pairs.iter().map(|(actual, expected)| actual - expected).collect())?;
    let factor = median(
        pairs
            .iter()
            .filter(|(_, expected)| expected.abs() >= typical)
            .map(|(actual, expected)| actual / expected)
            .collect(),
    )?;
    let misfit = |change: &dyn Fn(f64) -> f64| {
        pairs.iter().map(|(actual, expected)| (actual - expected - change(*expected)).abs()).sum::<f64>()
    };
    let (shift, stretch) = (|_: f64| offset, |expected: f64| (factor - 1.0) * expected);
    let shown = |value: f64, digits: usize| format!("{value:.digits$e}").parse::<f64>().unwrap_or(value);
    if misfit(&shift) < misfit(&stretch) {
        fits(1.0, offset).then_some(())?;
        return cause(
            "offset",
            "a constant offset",
            format!("every element of actual is about expected {:+?}", shown(offset, 4)),
        );
    }
    fits(factor, 0.0).then_some(())?;
    let digits = (3.0 - (factor - 1.0).abs().log10()).clamp(4.0, 16.0) as usize;
    cause(
        "factor",
        "a constant factor",
        format!("every element of actual is about {:?} times expected", shown(factor, digits)),
    )
}

/// The largest difference that is noise, as a share of the values' size. In a short format a few epsilons are a lot.
pub(super) fn noise_limit(format: lastbit_float::Format) -> f64 {
    pow2(10 - format.precision()).min(1.0 / 32.0)
}

/// Whether neighbouring expected values err in the same direction far more often than chance has it, by four standard
/// deviations. Another formula does that, and rounding noise does not.
fn follows_the_value(pairs: &[(f64, f64)]) -> bool {
    let mut errors: Vec<(f64, bool)> = pairs.iter().filter(|(a, e)| a != e).map(|&(a, e)| (e, a > e)).collect();
    errors.sort_by(|a, b| a.0.total_cmp(&b.0));
    // The sample may hold one element twice.
    errors.dedup_by_key(|(expected, _)| *expected);
    let count = errors.len() as f64;
    let above = errors.iter().filter(|(_, is_above)| *is_above).count() as f64 / count;
    let alike = errors.array_windows().filter(|[a, b]| a.1 == b.1).count() as f64;
    alike > count * (above.powi(2) + (1.0 - above).powi(2)) + 2.0 * count.sqrt()
}

/// Sums of 65,536 terms in two orders differ by about 30 epsilons of their typical size, and by 10 times that at most.
fn noise(case: &Case) -> Option<Cause> {
    let (found, format, Sample { pairs, typical }) = (case.found, case.gauge.format?, case.sample);
    let epsilon = pow2(1 - format.precision());
    let squares: f64 =
        pairs.iter().map(|(actual, expected)| ((actual - expected) / (expected.abs() + typical)).powi(2)).sum();
    let rms = (squares / pairs.len() as f64).sqrt();

    let is_small = found.max_scaled <= noise_limit(format) && rms <= (32.0 * epsilon).min(1.0 / 128.0);
    let differing = case.differing();
    let is_balanced = |count: u64| {
        (count as f64 - 0.5 * differing as f64).abs() <= 0.25 * differing as f64 + (differing as f64).sqrt()
    };
    // A lone difference of many steps among identical elements is a fault, not noise.
    let is_widespread = differing * 20 >= found.elements || found.max_scaled <= 2.0 * epsilon;
    (found.special == 0
        && is_small
        && is_widespread
        && differing >= LEAST_EVIDENCE
        && found.above.min(found.below) > 0
        && is_balanced(found.above)
        && is_balanced(found.inward)
        && !follows_the_value(pairs))
    .then_some(())?;
    let evidence = format!(
        "the differences go both ways, and none is over {:.0} epsilons of {format} times the values' size",
        (found.max_scaled / epsilon).ceil()
    );
    cause("reordering", "last-bit noise, of the size that a reordering of sums gives", evidence)
}
