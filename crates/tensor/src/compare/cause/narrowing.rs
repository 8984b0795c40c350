//! Causes that lose bits: a narrower format, truncation, and flushed subnormals.

use super::observations::{LEAST_EVIDENCE, Observations, cause, is_same};
use crate::compare::chunks::{ArrayPair, Chunk};
use lastbit_float::{Format, Real, Rounding, Ulp, pow2, vectorised};
use lastbit_schema::Cause;

/// The formats that a result may have passed through. The narrowest is first, since the others hold its values too.
const NARROW_FORMATS: [Format; 6] = [Format::E5M2, Format::E4M3, Format::BF16, Format::F16, Format::TF32, Format::F32];

/// What became of the expected values that a narrow format cannot hold.
struct NarrowingTally {
    format: Format,
    /// How many expected values the format cannot hold. The counts below are among these.
    inexact: u64,
    /// How many became the nearest value of the format.
    rounded: u64,
    /// How many became the format's next value toward zero.
    truncated: u64,
    /// How many moved by at least a sixteenth of the format's spacing, which is more than small noise would do.
    clearly_moved: u64,
}

impl NarrowingTally {
    /// Tallies the pair against `format`. `None` unless every actual value is representable in `format` and within
    /// about one step of the expected value, and at least half of the inexact values clearly moved.
    fn of(pair: ArrayPair, format: Format, typical: f64) -> Option<NarrowingTally> {
        let mut tally = NarrowingTally { format, inexact: 0, rounded: 0, truncated: 0, clearly_moved: 0 };
        // A result near zero carries the rounding errors of the larger terms that it was summed from.
        let noise = typical * pow2(-6 - format.precision());
        let all_fit = pair.all(|actual, expected| {
            let rounded = format.through(expected, Rounding::Nearest);
            let distance = (actual - expected).abs();
            let step = pow2(Ulp::default().exponent(format, Real::new(expected)) as i32);
            if !is_same(rounded, expected) {
                tally.inexact += 1;
                tally.rounded += u64::from(is_same(actual, rounded));
                tally.truncated += u64::from(actual == format.through(expected, Rounding::Zero));
                tally.clearly_moved += u64::from(!(distance < step / 16.0));
            }
            is_same(actual, rounded)
                || (is_same(actual, format.through(actual, Rounding::Nearest)) && distance <= step + noise)
        });
        (all_fit && tally.clearly_moved >= LEAST_EVIDENCE && 2 * tally.clearly_moved >= tally.inexact).then_some(tally)
    }

    /// How many are explained by rounding or by truncation, whichever explains more.
    fn explained(&self) -> u64 {
        self.rounded.max(self.truncated)
    }
}

/// One side is the other, rounded or truncated to a narrower format.
pub(super) fn narrower_format(seen: &Observations) -> Option<Cause> {
    seen.comparator.format?;
    seen.suspecting_each_side(|pair, suspect, other| {
        let wide = pair.expected.element().format()?;
        let narrower = NARROW_FORMATS.into_iter().filter(|format| format.precision() < wide.precision());
        let tallies: Vec<_> =
            narrower.filter_map(|format| NarrowingTally::of(pair, format, seen.sample.typical)).collect();
        // `max_by_key` keeps the last of equals, so reversing keeps the narrowest.
        let best = tallies.iter().rev().max_by_key(|tally| tally.explained())?;
        // Rounding or truncation must account for at least 90% of the inexact values.
        if best.explained() * 10 < best.inexact * 9 {
            return None;
        }
        // Several formats may fit equally well: within f16's normal range, tf32 has the same values.
        let ties = tallies.iter().filter(|tally| tally.explained() == best.explained());
        let names = if pair.actual.element().format() == Some(best.format) {
            best.format.name().into()
        } else {
            ties.map(|tally| tally.format.name()).collect::<Vec<_>>().join(" or ")
        };
        let evidence = |count: u64, outcome: &str| {
            format!(
                "every value of {suspect} is one of {names}; of the {} in {other} that are not, {count} became their \
                 {outcome}",
                best.inexact
            )
        };
        Some(if best.truncated >= best.rounded + LEAST_EVIDENCE {
            let summary = format!("{suspect} was truncated to {names}, where rounding was due");
            cause("truncation", summary, evidence(best.truncated, "truncation"))
        } else {
            cause("rounded", format!("{suspect} was rounded through {names}"), evidence(best.rounded, "nearest"))
        })
    })
}

/// Both sides have one format, but one of them truncated. That gives the rounded result about half of the time, and
/// otherwise the next value toward zero.
pub(super) fn truncated(seen: &Observations) -> Option<Cause> {
    let found = seen.found;
    let differing = found.differing();
    let format = seen.comparator.format.filter(|_| seen.pair.actual.element() == seen.pair.expected.element())?;
    if differing < 12 || found.special > 0 || found.max_steps.value != 1 || differing * 4 > found.elements * 3 {
        return None;
    }
    let suspect = match found.nearer_zero {
        count if count == differing => "actual",
        0 => "expected",
        _ => return None,
    };
    half_of_any_size_moved(seen.pair, format).then(|| {
        let evidence = format!(
            "all {differing} differences are one step, with {suspect} nearer to zero, in about half of the values of \
             any size"
        );
        cause("truncation", format!("{suspect} was truncated, where rounding was due"), evidence)
    })
}

/// Whether about half of the normal values differ, whatever their significand.
///
/// A factor just under 1 also moves values one step toward zero, but more often the larger their significand is. So two
/// models are compared: every value is equally likely to move (truncation), or its chance is proportional to its
/// significand (a factor). The data must be 20 times likelier under the first.
fn half_of_any_size_moved(pair: ArrayPair, format: Format) -> bool {
    /// One for each value of the three leading fraction bits.
    const BINS: usize = 8;
    #[derive(Clone, Copy, Default)]
    struct Bin {
        count: f64,
        moved: f64,
    }
    let mut bins = [Bin::default(); BINS];
    let normal_range = format.min_normal()..f64::INFINITY;
    pair.all(|actual, expected| {
        let larger = actual.abs().max(expected.abs());
        if normal_range.contains(&larger) {
            // Subtracting 1 puts a power of two in the binade below, where its step toward zero lies.
            let bin = &mut bins[((larger.to_bits() - 1) >> 49) as usize % BINS];
            bin.count += 1.0;
            bin.moved += f64::from(actual != expected);
        }
        true
    });
    let significand = |index: usize| 1.0 + (index as f64 + 0.5) / BINS as f64;
    let count: f64 = bins.iter().map(|bin| bin.count).sum();
    let moved: f64 = bins.iter().map(|bin| bin.moved).sum();
    let total_significand: f64 = (0..BINS).map(|index| bins[index].count * significand(index)).sum();
    let log_likelihood = |chance: &dyn Fn(usize) -> f64| {
        let of_bin = |(index, bin): (usize, &Bin)| {
            bin.moved * chance(index).ln() + (bin.count - bin.moved) * (1.0 - chance(index)).ln()
        };
        bins.iter().enumerate().map(of_bin).sum::<f64>()
    };
    let as_truncation = log_likelihood(&|_| moved / count);
    let as_factor = log_likelihood(&|index| (moved / total_significand * significand(index)).min(0.99));
    let is_about_half = (moved - count / 2.0).abs() <= 0.05 * count + 2.0 * count.sqrt();
    is_about_half && as_truncation - as_factor >= 20f64.ln()
}

/// One side has no subnormals, and has zeros only where the other has zeros or tiny values.
pub(super) fn flushed(seen: &Observations) -> Option<Cause> {
    let least_evidence = LEAST_EVIDENCE.min(seen.found.differing()).max(1);
    if seen.found.zero_on_one_side < least_evidence {
        return None;
    }
    seen.suspecting_each_side(|pair, suspect, other| {
        let format = pair.actual.element().format()?;
        let min_positive = format.min_positive();
        let min_normal = format.min_normal();
        let is_subnormal = move |value: &f64| (value.abs() >= min_positive) & (value.abs() < min_normal);
        let mut flushed = 0;
        let mut unexplained_zeros = 0;
        let has_no_subnormals = pair.all_chunks(|&Chunk { actual, expected, .. }| {
            let subnormals =
                vectorised!(pair.level, actual.iter().map(|value| u64::from(is_subnormal(value))).sum::<u64>());
            let zeros = vectorised!(pair.level, actual.iter().map(|&value| u64::from(value == 0.0)).sum::<u64>());
            if zeros > 0 {
                for (_, expected) in actual.iter().zip(expected).filter(|(actual, _)| **actual == 0.0) {
                    flushed += u64::from(is_subnormal(expected));
                    // A value just over the least normal one may have been just under it on the suspect's side.
                    unexplained_zeros += u64::from(!(expected.abs() < 2.0 * min_normal));
                }
            }
            subnormals == 0
        });
        (has_no_subnormals && unexplained_zeros == 0 && flushed >= least_evidence).then(|| {
            let evidence = format!("{suspect} has none, and is zero at {flushed} of {other}'s");
            cause("flushed-subnormals", format!("{suspect} flushes subnormals to zero"), evidence)
        })
    })
}
