//! The hot loops, which count ordinary results from estimates alone when rounding to nearest.
//!
//! A result is ordinary if its error is clear of every bin's edge, the limit and the maxima so far. There, an error
//! above 0.5 ULP is the same as misrounded. Every comparison is written so that NaN is not ordinary.

use crate::assess::{Scale, bin, ends, signs_differ};
use crate::facts::{BINS, Facts};
use lastbit_float::pow2;
use lastbit_float::simd::{Level, larger, pick};
use lastbit_float::vectorised;
use lastbit_oracle::screen::{Bound, Doubt, Lanes};

/// Estimates that are less sure than this, in ULP, would leave too many results in doubt.
const MAX_DOUBT: f64 = pow2(-10);
/// Each absolute doubt is at most this many ULP in the lanes that it is used for.
const ABSOLUTE_SHARE: f64 = pow2(-16);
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
    level: Level,
    /// For each result its ULP error plus the doubt, or 0 once it is set aside.
    errors: Box<Lanes<f32>>,
    /// The lanes that are not ordinary.
    pub aside: Vec<u16>,
    /// How many of the others are in each bin, up to the last that has any.
    pub histogram: Vec<u32>,
}

/// Whether all of `values` have the same bits, or are all NaN.
pub(crate) fn is_uniform(level: Level, values: &[f32]) -> bool {
    let (first, last) = (values[0], values[values.len() - 1]);
    if first.is_nan() {
        return vectorised!(level, values.iter().fold(u32::MAX, |least, value| least.min(value.abs().to_bits())))
            > f32::INFINITY.to_bits();
    }
    first == last
        && vectorised!(level, values.iter().fold(0, |any, value| any | (value.to_bits() ^ first.to_bits()))) == 0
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

    /// Sorts a run's results. False if the estimates are too doubtful to help.
    pub fn sift(
        &mut self,
        scale: &Scale,
        got: &[f32],
        estimates: &[f64],
        doubt: Doubt,
        range: Option<Bound>,
        ceilings: Ceilings,
    ) -> bool {
        let measured = range.and_then(|range| self.measure_in_binade(scale, got, estimates, doubt, range, ceilings));
        let Some((doubt, ceiling)) = measured.or_else(|| self.measure(scale, got, estimates, doubt, ceilings)) else {
            return false;
        };
        self.count(got.len(), doubt, ceiling);
        true
    }

    /// The usual case: all the exact values share one ulp. Gives the doubt and the ceiling, in ULP.
    fn measure_in_binade(
        &mut self,
        scale: &Scale,
        got: &[f32],
        estimates: &[f64],
        doubt: Doubt,
        range: Bound,
        ceilings: Ceilings,
    ) -> Option<(f64, f64)> {
        let (low, high) = ends(range);
        let (least, most) = (low.abs().min(high.abs()), low.abs().max(high.abs()));
        let inverse = scale.inverse_ulp(least);
        // Under one ulp a zero may be due, whose sign counts.
        let floor = if scale.allow_ftz { scale.min_normal } else { scale.min_normal / scale.binade_len() };
        let doubt = (doubt.absolute + doubt.relative * 2.0 * most) * inverse + LEAST_DOUBT;
        let is_plain = !signs_differ(low, high) && least >= floor && most <= scale.max_finite;
        (is_plain && inverse == scale.inverse_ulp(most) && doubt < MAX_DOUBT).then_some(())?;
        let errors = &mut self.errors.0;
        vectorised!(self.level, {
            for ((error, &got), &estimate) in errors.iter_mut().zip(got).zip(estimates) {
                *error = ((f64::from(got) - estimate).abs() * inverse + doubt) as f32;
            }
        });
        let absolute = ceilings.absolute.min(ceilings.relative * least.max(scale.min_normal));
        Some((doubt, ceilings.ulp.min(absolute * inverse)))
    }

    /// The general case, in which each lane has its own ulp, and may overflow or be NaN.
    fn measure(
        &mut self,
        scale: &Scale,
        got: &[f32],
        estimates: &[f64],
        doubt: Doubt,
        ceilings: Ceilings,
    ) -> Option<(f64, f64)> {
        let (scale, units) = (*scale, 2.0 * scale.binade_len());
        let relative = doubt.relative + if doubt.absolute > 0.0 { ABSOLUTE_SHARE / units } else { 0.0 };
        let floor = (doubt.absolute * units / ABSOLUTE_SHARE).max(if scale.allow_ftz { scale.min_normal } else { 0.0 });
        let (doubt, shrink) = (1.01 * relative * units + LEAST_DOUBT, 1.0 - 2.0 * relative - pow2(-50));
        (doubt < MAX_DOUBT).then_some(())?;
        let near_next_binade = units * (1.0 - 5.0 * relative - pow2(-48));
        let (absolute, relative) = (ceilings.absolute, ceilings.relative * (1.0 - pow2(-50)));
        let errors = &mut self.errors.0;
        vectorised!(self.level, {
            for ((error, &got), &estimate) in errors.iter_mut().zip(got).zip(estimates) {
                let (got, size) = (f64::from(got), estimate.abs());
                // Beside a power of two this takes the finer ulp, which is safe for an error that stays small.
                let least = larger(size * shrink, scale.min_normal);
                let inverse = scale.inverse_ulp_of_normal(least);
                let (ulps, units) = ((got - estimate).abs() * inverse + doubt, least * inverse);
                let is_small = (ulps <= absolute * inverse) & (ulps <= relative * units);
                let in_range = (size >= floor) & (size < scale.max_finite);
                let is_ordinary = is_small & in_range & ((ulps < 0.4) | (units < near_next_binade));
                let overflows = (got.abs() == f64::INFINITY) & (least >= scale.beyond);
                let signed = pick(overflows, doubt, pick(is_ordinary, ulps, f64::INFINITY));
                let signed = pick(signs_differ(got, estimate), f64::INFINITY, signed);
                *error = pick(got.is_nan() & estimate.is_nan(), doubt, signed) as f32;
            }
        });
        Some((doubt, ceilings.ulp))
    }

    /// Works on the errors' bits, which order as the errors do, with NaN above all.
    fn count(&mut self, len: usize, doubt: f64, ceiling: f64) {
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
            let any_odd = |errors: &[f32]| errors.iter().map(|&error| u32::from(is_odd(error))).sum::<u32>() != 0;
            let largest = |errors: &[f32]| errors.iter().fold(0, |largest, error| largest.max(error.to_bits()));
            let mut top = largest(errors);
            if top >= ceiling.min(HALF - 2) && any_odd(errors) {
                let mut set_aside = |start: usize, errors: &mut [f32]| {
                    for (lane, error) in errors.iter_mut().enumerate().filter(|(_, error)| is_odd(**error)) {
                        aside.push((start + lane) as u16);
                        *error = 0.0;
                    }
                };
                let (groups, rest) = errors.as_chunks_mut::<32>();
                for (index, group) in groups.iter_mut().enumerate() {
                    if any_odd(group) {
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
        });
    }
}
