//! The hot loops, which count ordinary results from estimates alone when rounding to nearest.
//!
//! A result is ordinary if its error is clear of every bin's edge, the limit and the maxima so far. There, an error
//! above 0.5 ULP is the same as misrounded. Every comparison is written so that NaN is not ordinary.

use crate::assess::{Scale, bin, ends, signs_differ};
use crate::facts::{BINS, Facts};
use lastbit_float::pow2;
use lastbit_float::simd::{Level, larger, pick, smaller};
use lastbit_float::vectorised;
use lastbit_oracle::screen::{Cubic, Doubt, Lanes, Range};

/// Estimates that are less sure than this, in ULP, would leave too many results in doubt.
const MAX_DOUBT: f64 = pow2(-10);
/// Each absolute doubt is at most this many ULP in the lanes that it is used for.
const ABSOLUTE_SHARE: f64 = pow2(-14);
/// Covers the screens' `TINY`, and keeps the errors from being subnormal in f32, which is slow.
const LEAST_DOUBT: f64 = pow2(-40);

/// The largest errors that are ordinary.
#[derive(Clone, Copy)]
pub(crate) struct Ceilings {
    pub ulp: f64,
    pub absolute: f64,
    pub relative: f64,
}

pub(crate) struct Filter {
    pub level: Level,
    /// For each result its ULP error plus the doubt, or 0 once it is set aside.
    errors: Box<Lanes<f32>>,
    /// The lanes that are not ordinary.
    pub aside: Vec<u16>,
    /// How many of the others are in each bin, up to the last that has any.
    pub histogram: Vec<u32>,
}

/// The least and greatest magnitudes of a whole run, if they have one sign and one ulp, and the format holds them.
fn within_binade(scale: &Scale, range: &Range, len: usize) -> Option<(f64, f64)> {
    let first = ends(range.first);
    let last = if range.slope == 0.0 { first } else { ends(range.at(len - 1)) };
    let (low, high) = (smaller(first.0, last.0), larger(first.1, last.1));
    let (least, most) = (smaller(low.abs(), high.abs()), larger(low.abs(), high.abs()));
    // Under one ulp a zero may be due, whose sign counts.
    let is_plain = !signs_differ(low, high) && least >= scale.least_plain() && most <= scale.max_finite;
    (is_plain && scale.inverse_ulp(least) == scale.inverse_ulp(most)).then_some((least, most))
}

/// Whether every result stands to its bound as the first does to its own, so that judging the first judges all.
pub(crate) fn moves_with(level: Level, scale: &Scale, got: &[f32], range: &Range) -> bool {
    let (first, last, steps) = (got[0], got[got.len() - 1], got.len() as u32 - 1);
    if first.is_nan() {
        let least = || vectorised!(level, got.iter().fold(u32::MAX, |least, value| least.min(value.abs().to_bits())));
        return range.slope == 0.0 && least() > f32::INFINITY.to_bits();
    }
    let stride = last.to_bits().wrapping_sub(first.to_bits()) / steps.max(1);
    let in_step = if range.slope == 0.0 {
        // Two zeros may be equal and yet differ in their signs.
        first.to_bits() == last.to_bits()
    } else {
        // Whole steps of the format keep the rounding the same, unless it is an exact tie.
        let is_whole = |ulps: f64| f64::from(ulps as i32) == ulps;
        first.to_bits() >> 23 == last.to_bits() >> 23
            && f64::from(last) - f64::from(first) == range.slope * f64::from(steps)
            && (range.first.below != range.first.above || range.first.below == 0.0)
            && within_binade(scale, range, got.len())
                .is_some_and(|(least, _)| is_whole(range.slope * scale.inverse_ulp(least)))
    };
    in_step
        && vectorised!(level, {
            let (mut expected, mut differences) = (first.to_bits(), 0);
            for value in got {
                differences |= value.to_bits() ^ expected;
                expected = expected.wrapping_add(stride);
            }
            differences == 0
        })
}

/// Whether every result is its exact value.
pub(crate) fn is_exact(level: Level, got: &[f32], exact: &[f64]) -> bool {
    let differs = |(&got, &exact): (&f32, &f64)| {
        pick(got.is_nan() & exact.is_nan(), 0, f64::from(got).to_bits() ^ exact.to_bits())
    };
    vectorised!(level, got.iter().zip(exact).map(differs).fold(0, |any, bits| any | bits)) == 0
}

impl Filter {
    pub fn new(level: Level) -> Filter {
        Filter { level, errors: Lanes::boxed(), aside: Vec::new(), histogram: Vec::new() }
    }

    /// The facts of a lane that was not set aside.
    pub fn facts(&self, lane: usize) -> Facts {
        Filter::facts_of_bin(bin(self.errors.0[lane].into()) as usize)
    }

    pub fn facts_of_bin(bin: usize) -> Facts {
        Facts::scored(bin == 0, false, bin)
    }

    /// Sorts a run's results in the usual case, where the estimates are a cubic and the exact values share one ulp.
    /// None if they do not; otherwise as [`Filter::sift`].
    pub fn sift_smooth(
        &mut self,
        scale: &Scale,
        got: &[f32],
        (cubic, doubt): (Cubic, Doubt),
        range: &Range,
        ceilings: Ceilings,
    ) -> Option<bool> {
        let (least, most) = within_binade(scale, range, got.len())?;
        let inverse = scale.inverse_ulp(least);
        let doubt = (doubt.absolute + doubt.relative * 2.0 * most) * inverse + LEAST_DOUBT;
        (doubt < MAX_DOUBT).then_some(())?;
        let errors = &mut self.errors.0;
        vectorised!(self.level, |fused| {
            for (lane, (error, &got)) in errors.iter_mut().zip(got).enumerate() {
                *error = fused.mul_add((f64::from(got) - cubic.at(fused, lane as i32)).abs(), inverse, doubt) as f32;
            }
        });
        let absolute = smaller(ceilings.absolute, ceilings.relative * larger(least, scale.min_normal));
        Some(self.count(got.len(), doubt, smaller(ceilings.ulp, absolute * inverse)))
    }

    /// Sorts a run's results, each of which has its own ulp and may overflow or be NaN. False if the estimates are too
    /// doubtful to help, or few results are ordinary.
    pub fn sift(&mut self, scale: &Scale, got: &[f32], estimates: &[f64], doubt: Doubt, ceilings: Ceilings) -> bool {
        let (scale, units) = (*scale, 2.0 * scale.binade_len());
        let relative = doubt.relative + if doubt.absolute > 0.0 { ABSOLUTE_SHARE / units } else { 0.0 };
        // A shorter loop sets aside whatever is zero, overflows or is NaN; it is used where both ends suggest none.
        let is_plain = |estimate: f64| (scale.least_plain()..scale.max_finite).contains(&estimate.abs());
        let has_specials =
            doubt.absolute == 0.0 && !(is_plain(estimates[0]) && is_plain(estimates[estimates.len() - 1]));
        let is_exact_at_zero = has_specials && !scale.allow_ftz && !scale.exact_specials;
        let floor =
            if is_exact_at_zero { 0.0 } else { (doubt.absolute * units / ABSOLUTE_SHARE).max(scale.least_plain()) };
        let (doubt, shrink) = (1.01 * relative * units + LEAST_DOUBT, 1.0 - 2.0 * relative - pow2(-50));
        if !(doubt < MAX_DOUBT) {
            return false;
        }
        let near_next_binade = units * (1.0 - 5.0 * relative - pow2(-48));
        let (absolute, relative) = (ceilings.absolute, ceilings.relative * (1.0 - pow2(-50)));
        let errors = &mut self.errors.0;
        macro_rules! measure {
            ($has_specials:literal) => {
                vectorised!(self.level, |fused| {
                    for ((error, &got), &estimate) in errors.iter_mut().zip(got).zip(estimates) {
                        let (got, size) = (f64::from(got), estimate.abs());
                        // Beside a power of two this takes the finer ulp, which is safe for an error that stays small.
                        let least = larger(size * shrink, scale.min_normal);
                        let inverse = scale.inverse_ulp_of_normal(least);
                        let (ulps, units) = (fused.mul_add((got - estimate).abs(), inverse, doubt), least * inverse);
                        let is_small = ulps <= smaller(absolute * inverse, relative * units);
                        let in_range = (size >= floor) & (size < scale.max_finite);
                        let mut ulps = pick(
                            is_small & in_range & ((ulps < 0.4) | (units < near_next_binade)),
                            ulps,
                            f64::INFINITY,
                        );
                        if $has_specials {
                            ulps = pick((got.abs() == f64::INFINITY) & (least >= scale.beyond), doubt, ulps);
                            ulps = pick(signs_differ(got, estimate), f64::INFINITY, ulps);
                            ulps = pick(got.is_nan() & estimate.is_nan(), doubt, ulps);
                        }
                        *error = ulps as f32;
                    }
                })
            };
        }
        if has_specials {
            measure!(true)
        } else {
            measure!(false)
        }
        self.count(got.len(), doubt, ceilings.ulp)
    }

    /// Works on the errors' bits, which order as the errors do, with NaN above all.
    fn count(&mut self, len: usize, doubt: f64, ceiling: f64) -> bool {
        const HALF: u32 = 0.5f32.to_bits();
        const BINADE: u32 = 1 << 23;
        let ceiling = ((ceiling.clamp(0.0, pow2(BINS as i32 - 3)) * (1.0 - pow2(-22))) as f32).to_bits();
        // The true error is less by up to twice the doubt: so many steps of f32 above 0.5, and fewer above the other edges.
        let steps = (doubt * pow2(25)) as u32 + 6;
        let is_odd = move |error: f32| {
            let bits = error.to_bits();
            (bits >= ceiling) | ((bits.wrapping_add(2) % BINADE < steps) & (bits >= HALF - 2))
        };
        let (errors, aside, histogram) = (&mut self.errors.0[..len], &mut self.aside, &mut self.histogram);
        aside.clear();
        histogram.clear();
        vectorised!(self.level, {
            let odd = |errors: &[f32]| errors.iter().map(|&error| u32::from(is_odd(error))).sum::<u32>() as usize;
            let largest = |errors: &[f32]| errors.iter().fold(0, |largest, error| largest.max(error.to_bits()));
            let mut top = largest(errors);
            let odd_count = if top >= ceiling.min(HALF - 2) { odd(errors) } else { 0 };
            if odd_count > len / 2 {
                return false;
            } else if odd_count > 0 {
                let mut set_aside = |start: usize, errors: &mut [f32]| {
                    for (lane, error) in errors.iter_mut().enumerate().filter(|(_, error)| is_odd(**error)) {
                        aside.push((start + lane) as u16);
                        *error = 0.0;
                    }
                };
                let (groups, rest) = errors.as_chunks_mut::<32>();
                for (index, group) in groups.iter_mut().enumerate() {
                    if odd(group) > 0 {
                        set_aside(32 * index, group);
                    }
                }
                set_aside(len - rest.len(), rest);
                top = largest(errors);
            }
            let (mut edge, mut remaining) = (HALF, (len - aside.len()) as u32);
            while top > edge {
                let above: u32 = errors.iter().map(|error| u32::from(error.to_bits() > edge)).sum();
                histogram.push(remaining - above);
                (edge, remaining) = (edge + BINADE, above);
            }
            histogram.push(remaining);
            true
        })
    }
}
