//! Causes that lose bits: a narrower format, truncation, and flushed subnormals.

use super::cause::{Case, Cause, LEAST_EVIDENCE, cause, is_same};
use super::walk::{Chunk, Pair};
use lastbit_float::{Format, Rounding, Ulp, pow2, vectorised};

/// The narrowest first, since its values are also the others'.
const NARROW: [Format; 6] = [Format::E5M2, Format::E4M3, Format::BF16, Format::F16, Format::TF32, Format::F32];

/// Of the elements that a format cannot hold: how many, and how many became their rounding and their truncation.
#[derive(Default)]
struct Tally {
    inexact: u64,
    rounded: u64,
    truncated: u64,
    /// How many are far enough from any value of the format for the loss to be no small noise.
    telling: u64,
}

/// None unless every actual value is one of `format`, and about a step of it from the expected value at most.
fn tally(pair: Pair, format: Format, typical: f64) -> Option<Tally> {
    let mut tally = Tally::default();
    // Results near zero carry the noise of their larger terms.
    let noise = typical * pow2(-6 - format.precision());
    let holds = pair.all(|actual, expected| {
        let (rounded, distance) = (format.through(expected, Rounding::Nearest), (actual - expected).abs());
        let step = pow2(Ulp::default().exponent(format, lastbit_float::Real::new(expected)) as i32);
        if !is_same(rounded, expected) {
            tally.inexact += 1;
            tally.rounded += u64::from(is_same(actual, rounded));
            tally.truncated += u64::from(actual == format.through(expected, Rounding::Zero));
            tally.telling += u64::from(!(distance < step / 16.0));
        }
        is_same(actual, rounded)
            || (is_same(actual, format.through(actual, Rounding::Nearest)) && distance <= step + noise)
    });
    (holds && tally.telling >= LEAST_EVIDENCE && 2 * tally.telling >= tally.inexact).then_some(tally)
}

pub(super) fn rounded(case: &Case) -> Option<Cause> {
    case.gauge.format?;
    case.each_way(|pair, suspect, other| {
        let wide = pair.expected.element.format()?;
        let narrower = NARROW.into_iter().filter(|format| format.precision() < wide.precision());
        let tallies: Vec<(Format, Tally)> = narrower.filter_map(|format| Some((format, tally(pair, format, case.sample.typical)?))).collect();
        let best = |tally: &Tally| tally.rounded.max(tally.truncated);
        let (format, tally) = tallies.iter().rev().max_by_key(|(_, tally)| best(tally)).filter(|(_, tally)| best(tally) * 10 >= tally.inexact * 9)?;
        // Within f16's normal range, tf32 has the same values.
        let names: Vec<&str> = tallies.iter().filter(|(_, rival)| best(rival) == best(tally)).map(|(format, _)| format.name()).collect();
        let names = if pair.actual.element.format() == Some(*format) { format.name().into() } else { names.join(" or ") };
        let evidence = |count: u64, how: &str| {
            format!("every value of {suspect} is one of {names}; of the {} in {other} that are not, {count} became their {how}", tally.inexact)
        };
        if tally.truncated >= tally.rounded + LEAST_EVIDENCE {
            cause("truncation", format!("{suspect} was truncated to {names}, where rounding was due"), evidence(tally.truncated, "truncation"))
        } else {
            cause("rounded", format!("{suspect} was rounded through {names}"), evidence(tally.rounded, "nearest"))
        }
    })
}

/// In one format, truncating gives the rounded result about half of the time, and otherwise the next toward zero.
///
/// A factor just under 1 also moves values one step inward, but more often the larger their significand is. So the
/// steps must be 20 times likelier with one chance for all than with a chance in proportion to the significand.
pub(super) fn truncated(case: &Case) -> Option<Cause> {
    let (found, differing) = (case.found, case.differing());
    (case.gauge.format.is_some() && case.pair.actual.element == case.pair.expected.element).then_some(())?;
    (differing >= 12 && found.special == 0 && found.max_steps.value == 1 && differing * 4 <= found.elements * 3)
        .then_some(())?;
    let suspect = if found.inward == differing { "actual" } else { (found.inward == 0).then_some("expected")? };
    const BINS: usize = 8;
    // By the leading bits of the significand: how many values there are, and how many of them moved.
    let (mut bins, min_normal) = ([[0.0f64; 2]; BINS], case.gauge.format?.min_normal());
    case.pair.all(|actual, expected| {
        let outer = actual.abs().max(expected.abs());
        if (min_normal..f64::INFINITY).contains(&outer) {
            // A step down from a power of two is one of the binade below.
            let bin = &mut bins[((outer.to_bits() - 1) >> 49) as usize % BINS];
            *bin = [bin[0] + 1.0, bin[1] + f64::from(actual != expected)];
        }
        true
    });
    let significand = |bin: usize| 1.0 + (bin as f64 + 0.5) / BINS as f64;
    let [count, moved] = [0, 1].map(|which| bins.iter().map(|bin| bin[which]).sum::<f64>());
    let weight: f64 = (0..BINS).map(|bin| bins[bin][0] * significand(bin)).sum();
    let log_likelihood = |chance: &dyn Fn(usize) -> f64| {
        let of_bin = |(bin, [count, moved]): (usize, [f64; 2])| {
            moved * chance(bin).ln() + (count - moved) * (1.0 - chance(bin)).ln()
        };
        bins.into_iter().enumerate().map(of_bin).sum::<f64>()
    };
    let as_factor = log_likelihood(&|bin| (moved / weight * significand(bin)).min(0.99));
    let is_half = (moved - count / 2.0).abs() <= 0.05 * count + 2.0 * count.sqrt();
    (is_half && log_likelihood(&|_| moved / count) - as_factor >= 20f64.ln()).then_some(())?;
    let evidence = format!(
        "all {differing} differences are one step, with {suspect} nearer to zero, in about half of the values of any size"
    );
    cause("truncation", format!("{suspect} was truncated, where rounding was due"), evidence)
}

pub(super) fn flushed(case: &Case) -> Option<Cause> {
    let least = LEAST_EVIDENCE.min(case.differing()).max(1);
    (case.found.vanished >= least).then_some(())?;
    case.each_way(|pair, suspect, other| {
        let (min_normal, min_positive) =
            pair.actual.element.format().map(|format| (format.min_normal(), format.min_positive()))?;
        let (mut flushed, mut other_zeros) = (0, 0);
        let has_no_subnormals = pair.all_chunks(|&Chunk { actual, expected, .. }| {
            let is_tiny = move |value: &f64| (value.abs() >= min_positive) & (value.abs() < min_normal);
            let subnormals = vectorised!(pair.level, actual.iter().map(|value| u64::from(is_tiny(value))).sum::<u64>());
            if vectorised!(pair.level, actual.iter().map(|&value| u64::from(value == 0.0)).sum::<u64>()) > 0 {
                for (_, expected) in actual.iter().zip(expected).filter(|(actual, _)| **actual == 0.0) {
                    flushed += u64::from(is_tiny(expected));
                    // A value just over the least normal one may have been just under it on this side.
                    other_zeros += u64::from(!(expected.abs() < 2.0 * min_normal));
                }
            }
            subnormals == 0
        });
        (has_no_subnormals && other_zeros == 0 && flushed >= least).then_some(())?;
        let evidence = format!("{suspect} has none, and is zero at {flushed} of {other}'s");
        cause("flushed-subnormals", format!("{suspect} flushes subnormals to zero"), evidence)
    })
}
