//! The hottest loops, which count ordinary results from the screen's estimates alone, when rounding to nearest.
//!
//! A result is *ordinary* if its error is clear of the edges of the histogram's bins, and is under both the limit and
//! the maxima so far. An ordinary result is misrounded exactly when its error is above 0.5 ULP. The others are *set
//! aside* for a closer look. Every comparison is written so that NaN is set aside.
//!
//! An estimate's *doubt* is the bound on its own error.

use super::assess::{Assessor, bin, ends, signs_differ};
use super::limit_bounds::Ceilings;
use crate::judging::grade::{BINS, Grade};
use lastbit_float::pow2;
use lastbit_float::simd::{Level, larger, pick, smaller};
use lastbit_float::vectorised;
use lastbit_oracle::screen::{Cubic, ErrorBound, Lanes, Range};

/// Estimates with more doubt than this, in ULP, would leave too many results to be set aside.
const MAX_DOUBT: f64 = pow2(-10);
/// An estimate with an absolute doubt is used only where that is at most this many ULP.
const ABSOLUTE_SHARE: f64 = pow2(-14);
/// Added to every doubt. It covers the screens' `TINY`, and keeps errors from being subnormal in f32, which is slow.
const LEAST_DOUBT: f64 = pow2(-40);

/// The filter's buffers, which hold what it found in the last run.
pub(crate) struct Filter {
    pub level: Level,
    /// For each result its ULP error plus the doubt, or 0 once it is set aside.
    errors: Box<Lanes<f32>>,
    /// The lanes that are not ordinary.
    pub aside: Vec<u16>,
    /// How many ordinary results are in each bin, up to the last bin that has any.
    pub histogram: Vec<u32>,
}

/// The least and greatest exact magnitudes in a run, if they all have one sign and one ulp, and none overflows.
fn within_binade(assessor: &Assessor, range: &Range, len: usize) -> Option<(f64, f64)> {
    let first = ends(range.first);
    let last = if range.slope == 0.0 { first } else { ends(range.at(len - 1)) };
    let (low, high) = (smaller(first.0, last.0), larger(first.1, last.1));
    let (least, most) = (smaller(low.abs(), high.abs()), larger(low.abs(), high.abs()));
    // Values under one ulp may round to zero, and then the sign of that zero matters.
    let is_plain = !signs_differ(low, high) && least >= assessor.least_plain() && most <= assessor.max_finite;
    (is_plain && assessor.inverse_ulp(least) == assessor.inverse_ulp(most)).then_some((least, most))
}

/// Whether every result differs from its exact value just as the first one does, so that the first stands for all.
pub(crate) fn moves_with(level: Level, assessor: &Assessor, got: &[f32], range: &Range) -> bool {
    let (first, last) = (got[0], got[got.len() - 1]);
    let steps = got.len() as u32 - 1;
    if first.is_nan() {
        let least = || vectorised!(level, got.iter().fold(u32::MAX, |least, value| least.min(value.abs().to_bits())));
        return range.slope == 0.0 && least() > f32::INFINITY.to_bits();
    }
    let stride = last.to_bits().wrapping_sub(first.to_bits()) / steps.max(1);
    // First test the two ends of the run. The loop below then checks that the results' bits advance by `stride`.
    let in_step = if range.slope == 0.0 {
        // Two zeros may be equal and yet differ in their signs.
        first.to_bits() == last.to_bits()
    } else {
        // Moving by whole steps of the format leaves the rounding the same, unless the exact value is a tie.
        let is_whole = |ulps: f64| f64::from(ulps as i32) == ulps;
        first.to_bits() >> 23 == last.to_bits() >> 23
            && f64::from(last) - f64::from(first) == range.slope * f64::from(steps)
            && (range.first.below != range.first.above || range.first.below == 0.0)
            && within_binade(assessor, range, got.len())
                .is_some_and(|(least, _)| is_whole(range.slope * assessor.inverse_ulp(least)))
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

    /// The grade of a lane that was not set aside.
    pub fn grade(&self, lane: usize) -> Grade {
        Filter::grade_of_bin(bin(self.errors.0[lane].into()) as usize)
    }

    /// The grade of an ordinary result in this bin. Only bin 0, up to 0.5 ULP, is correctly rounded.
    pub fn grade_of_bin(bin: usize) -> Grade {
        Grade::scored(bin == 0, false, bin)
    }

    /// Filters a run in the usual case, where the estimates are a cubic and the exact values share one ulp. None if
    /// they do not share one, or if the cubic has too much doubt. Otherwise it answers as [`Filter::sift`] does.
    pub fn sift_smooth(
        &mut self,
        assessor: &Assessor,
        got: &[f32],
        (cubic, doubt): (Cubic, ErrorBound),
        range: &Range,
        ceilings: Ceilings,
    ) -> Option<bool> {
        let (least, most) = within_binade(assessor, range, got.len())?;
        let inverse = assessor.inverse_ulp(least);
        let doubt = (doubt.absolute + doubt.relative * 2.0 * most) * inverse + LEAST_DOUBT;
        (doubt < MAX_DOUBT).then_some(())?;
        let errors = &mut self.errors.0;
        vectorised!(self.level, |fused| {
            for (lane, (error, &got)) in errors.iter_mut().zip(got).enumerate() {
                *error = fused.mul_add((f64::from(got) - cubic.at(fused, lane as i32)).abs(), inverse, doubt) as f32;
            }
        });
        let absolute = smaller(ceilings.absolute, ceilings.relative * larger(least, assessor.min_normal));
        Some(self.count(got.len(), doubt, smaller(ceilings.ulp, absolute * inverse)))
    }

    /// Filters a run in which each result has its own ulp, and may overflow or be NaN. False if filtering did not help,
    /// because the estimates have too much doubt or most results were set aside.
    pub fn sift(
        &mut self,
        assessor: &Assessor,
        got: &[f32],
        estimates: &[f64],
        doubt: ErrorBound,
        ceilings: Ceilings,
    ) -> bool {
        let assessor = *assessor;
        // A value is less than this many of its own ulps, so this factor turns a relative doubt into ULP.
        let units = 2.0 * assessor.binade_len();
        let relative = doubt.relative + if doubt.absolute > 0.0 { ABSOLUTE_SHARE / units } else { 0.0 };
        // The loop has two versions. The shorter sets aside every zero, overflow and NaN, and is used unless the run
        // starts or ends with one of them.
        let is_plain = |estimate: f64| (assessor.least_plain()..assessor.max_finite).contains(&estimate.abs());
        let has_specials =
            doubt.absolute == 0.0 && !(is_plain(estimates[0]) && is_plain(estimates[estimates.len() - 1]));
        let is_exact_at_zero = has_specials && !assessor.allow_ftz && !assessor.exact_specials;
        // Results whose estimates are smaller than `floor` are set aside.
        let floor =
            if is_exact_at_zero { 0.0 } else { (doubt.absolute * units / ABSOLUTE_SHARE).max(assessor.least_plain()) };
        let doubt = 1.01 * relative * units + LEAST_DOUBT;
        // An estimate's magnitude times `shrink` is a lower bound on the exact magnitude.
        let shrink = 1.0 - 2.0 * relative - pow2(-50);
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
                        // Next to a power of two this may take the finer ulp and overstate the error. That is harmless
                        // under 0.4 ULP; a larger error there is set aside.
                        let least = larger(size * shrink, assessor.min_normal);
                        let inverse = assessor.inverse_ulp_of_normal(least);
                        let (ulps, units) = (fused.mul_add((got - estimate).abs(), inverse, doubt), least * inverse);
                        let is_small = ulps <= smaller(absolute * inverse, relative * units);
                        let in_range = (size >= floor) & (size < assessor.max_finite);
                        let mut ulps = pick(
                            is_small & in_range & ((ulps < 0.4) | (units < near_next_binade)),
                            ulps,
                            f64::INFINITY,
                        );
                        if $has_specials {
                            ulps = pick((got.abs() == f64::INFINITY) & (least >= assessor.beyond), doubt, ulps);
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

    /// Sets aside the errors that are not ordinary, and counts the rest into the histogram. False if more than half
    /// would be set aside.
    ///
    /// It works on the errors' bits, which are in the same order as the errors, with NaN above them all.
    fn count(&mut self, len: usize, doubt: f64, ceiling: f64) -> bool {
        const HALF: u32 = 0.5f32.to_bits();
        const BINADE: u32 = 1 << 23;
        let ceiling = ((ceiling.clamp(0.0, pow2(BINS as i32 - 3)) * (1.0 - pow2(-22))) as f32).to_bits();
        // The true error may be less than the stored one by twice the doubt. Just above 0.5 that is `steps` steps of
        // f32, and it is fewer above the edges of the later bins.
        let steps = (doubt * pow2(25)) as u32 + 6;
        // An error is unusual if it reaches the ceiling, or is so near a power of two from 0.5 up that its bin is in
        // doubt.
        let is_unusual = move |error: f32| {
            let bits = error.to_bits();
            (bits >= ceiling) | ((bits.wrapping_add(2) % BINADE < steps) & (bits >= HALF - 2))
        };
        let (errors, aside, histogram) = (&mut self.errors.0[..len], &mut self.aside, &mut self.histogram);
        aside.clear();
        histogram.clear();
        vectorised!(self.level, {
            let count_unusual =
                |errors: &[f32]| errors.iter().map(|&error| u32::from(is_unusual(error))).sum::<u32>() as usize;
            let largest = |errors: &[f32]| errors.iter().fold(0, |largest, error| largest.max(error.to_bits()));
            let mut top = largest(errors);
            let unusual_count = if top >= ceiling.min(HALF - 2) { count_unusual(errors) } else { 0 };
            if unusual_count > len / 2 {
                return false;
            } else if unusual_count > 0 {
                let mut set_aside = |start: usize, errors: &mut [f32]| {
                    for (lane, error) in errors.iter_mut().enumerate().filter(|(_, error)| is_unusual(**error)) {
                        aside.push((start + lane) as u16);
                        *error = 0.0;
                    }
                };
                let (groups, rest) = errors.as_chunks_mut::<32>();
                for (index, group) in groups.iter_mut().enumerate() {
                    if count_unusual(group) > 0 {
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
