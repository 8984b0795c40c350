//! Grading one result from a screen's bounds, in f64 and without branches, so that a loop over a run vectorises.
//! It must agree with [`crate::judging::judge`], which does the same with MPFR.
//!
//! Each end of a bound is rounded to odd, so it falls on the same side of every float, tie and limit as the unrounded
//! end does. If the two ends would be graded differently, the result is left undecided, for MPFR.

use super::limit_bounds::LimitBounds;
use crate::judging::grade::{BINS, Grade};
use crate::judging::rounded_error::NO_ERROR;
use crate::rules::amount::{Bracket, Measure};
use crate::rules::rule::Rule;
use lastbit_float::simd::{larger, pick, smaller};
use lastbit_float::{Format, Rounding, Ulp, odd_sum, pow2, two_sum};
use lastbit_oracle::Interval;
use lastbit_oracle::screen::{Bound, HUGE};
use lastbit_schema::ResultKind;

/// A format and a rule as plain numbers. A field that shares its name with a field of [`Rule`] means the same.
#[derive(Clone, Copy)]
pub(crate) struct Assessor {
    pub min_normal: f64,
    pub max_finite: f64,
    /// 2^(emax + 1), the value that an infinite result is measured as.
    pub beyond: f64,
    /// Subtracting the bits of a binade's power of two from this gives the bits of 1/ulp for that binade.
    inverse_bits: u64,
    /// The ulp of 1.
    epsilon: f64,
    /// Added to each rounded value. It is normally -0, which changes nothing. For a format with no -0 it is +0, which
    /// turns -0 into +0.
    zero: f64,
    /// What overflow gives: for a positive value, then for a negative one.
    overflow: [f64; 2],
    /// The correct result for an exact +infinity, then for -infinity.
    infinity: [f64; 2],
    /// Whether rounding up or down stops at the largest finite value, so that infinity is no value's neighbour.
    saturates: bool,
    has_nan: bool,
    is_nearest: bool,
    /// Whether a directed rounding goes away from zero: for a positive value, then for a negative one.
    away: [bool; 2],
    /// A factor just under 1, if the definition of ulp gives a power of two the gap below it. Otherwise 1.
    nudge: f64,
    /// Whether the ulp goes on growing above the largest finite value.
    is_uncapped: bool,
    /// The limits for the current run.
    pub limits: LimitBounds,
    /// The absolute error that excuses a result.
    abs_limit: Bracket,
    has_abs_limit: bool,
    pub allow_ftz: bool,
    allow_zero_sign: bool,
    allow_non_finite: bool,
    flushes_loosely: bool,
    overflows_early: bool,
    pub exact_specials: bool,
}

/// A range that rules out no number.
pub(crate) const ANY_NUMBER: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];
/// An f64 bit pattern that no f32 widens to, so that it matches no result.
pub(crate) const NO_RESULT: u64 = 1;

/// Facts that hold for every input of a run.
#[derive(Clone, Copy)]
pub(crate) struct RunContext {
    /// The factor by which the screen understates the values, rounded up.
    pub magnifier: f64,
    /// Whether an argument is a signalling NaN.
    pub signalling: bool,
    /// Whether an argument is infinite or NaN.
    pub non_finite: bool,
    /// Whether an argument is zero.
    pub zero: bool,
    /// Whether a subnormal argument may have been flushed, or a zero taken to have the other sign.
    pub flushable: bool,
    /// The bits of a result, widened to f64, that is known to be acceptable for
    /// the flushed arguments; or [`NO_RESULT`].
    pub suits_flushed: u64,
    /// No number outside this range is an acceptable result for the flushed arguments.
    pub may_suit: [f64; 2],
    /// Whether every result is acceptable for the flushed arguments.
    pub all_suit: bool,
}

impl RunContext {
    /// See [`Assessor::plain`].
    #[inline(always)]
    pub fn plain(self) -> RunContext {
        RunContext { signalling: false, flushable: false, suits_flushed: NO_RESULT, ..self }
    }
}

/// The least and greatest values within a bound, rounded to odd.
#[inline(always)]
pub(crate) fn ends(Bound { anchor, below, above }: Bound) -> (f64, f64) {
    // Unless the bound is a single value its ends are excluded, so an end that is exactly an f64 leans inward.
    let lean = pick(below == above, 0.0, 1.0);
    let plain = ((below == 0.0) & (above == 0.0)) | !(anchor.abs() < f64::INFINITY);
    (pick(plain, anchor, odd_sum(anchor, below, lean)), pick(plain, anchor, odd_sum(anchor, above, -lean)))
}

#[inline(always)]
pub(crate) fn signs_differ(a: f64, b: f64) -> bool {
    ((a.to_bits() ^ b.to_bits()) as i64) < 0
}

#[inline(always)]
fn same(a: f64, b: f64) -> bool {
    (a.to_bits() == b.to_bits()) | (a.is_nan() & b.is_nan())
}

/// The histogram's bin for an error that is not negative. It is read from the exponent of the f64 just below the error.
#[inline(always)]
pub(crate) fn bin(error: f64) -> u64 {
    let clamped = smaller(larger(error, 0.5), pow2(BINS as i32 - 2));
    ((clamped.to_bits() - 1) >> 52) - 1021
}

impl Assessor {
    /// For a signed format that fits f32, and any ulp but Kahan's.
    pub fn new(format: Format, rule: &Rule) -> Assessor {
        let infinity = |value: f64| format.encode(value, rule.mode).map_or(f64::NAN, |bits| format.value(bits));
        Assessor {
            min_normal: format.min_normal(),
            max_finite: format.max_finite(),
            beyond: pow2(format.max_exponent() + 1),
            inverse_bits: (2046 + u64::from(format.fraction_bits())) << 52,
            epsilon: pow2(1 - format.precision()),
            zero: if format.has_negative_zero() { -0.0 } else { 0.0 },
            overflow: [false, true].map(|negative| format.value(format.overflow(negative, rule.mode))),
            infinity: [f64::INFINITY, f64::NEG_INFINITY].map(infinity),
            saturates: rule.mode.saturate,
            has_nan: format.nan().is_some(),
            is_nearest: rule.mode.rounding == Rounding::Nearest,
            away: [false, true].map(|negative| rule.mode.rounding.is_away(negative)),
            nudge: if matches!(rule.ulp, Ulp::Muller | Ulp::Harrison) { 1f64.next_down() } else { 1.0 },
            is_uncapped: matches!(rule.ulp, Ulp::Classic | Ulp::Harrison),
            limits: LimitBounds::NONE,
            abs_limit: rule.abs_limit.as_ref().map_or(Bracket::at(0.0), |limit| limit.bracket()),
            has_abs_limit: rule.abs_limit.is_some(),
            allow_ftz: rule.allow.ftz,
            allow_zero_sign: rule.allow.zero_sign,
            allow_non_finite: rule.allow.non_finite,
            flushes_loosely: rule.flushes_loosely,
            overflows_early: rule.overflows_early,
            exact_specials: rule.exact_specials,
        }
    }

    /// Whether the rule has none of the rare features: early overflow, a faithful limit with saturation, a zero of
    /// either sign, or a constant that always passes.
    pub fn is_common(&self) -> bool {
        let LimitBounds { faithful, either_zero, value, .. } = self.limits;
        !(self.overflows_early || (self.saturates && faithful) || either_zero) && value.is_nan()
    }

    /// A copy with the rare features turned off as constants, so that the compiler drops their code. Valid only if
    /// `is_common`.
    #[inline(always)]
    pub fn common(mut self) -> Assessor {
        (self.limits.either_zero, self.limits.value) = (false, f64::NAN);
        Assessor { saturates: false, overflows_early: false, ..self }
    }

    /// Whether this is the simplest case: rounding to nearest, no excuses, and no limit other than ULP or correct
    /// rounding.
    pub fn is_plain(&self, context: &RunContext) -> bool {
        self.is_nearest
            && self.has_nan
            && !(self.has_abs_limit
                || self.allow_ftz
                || self.allow_zero_sign
                || context.signalling
                || context.flushable)
            && self.is_common()
            && !(self.allow_non_finite || self.limits.has_others || self.limits.is_undefined)
    }

    /// A copy in which the settings that `is_plain` tests are constants, so that the compiler drops the other cases.
    /// Valid only if `is_plain`.
    #[inline(always)]
    pub fn plain(mut self) -> Assessor {
        (self.limits.has_others, self.limits.is_undefined) = (false, false);
        Assessor {
            allow_non_finite: false,
            is_nearest: true,
            has_nan: true,
            has_abs_limit: false,
            allow_ftz: false,
            allow_zero_sign: false,
            ..self.common()
        }
    }

    /// 1/ulp for a magnitude from the least normal value to the top binade.
    #[inline(always)]
    pub fn inverse_ulp_of_normal(&self, magnitude: f64) -> f64 {
        f64::from_bits(self.inverse_bits.wrapping_sub(magnitude.to_bits() & f64::INFINITY.to_bits()))
    }

    /// 1/ulp for any magnitude.
    #[inline(always)]
    pub fn inverse_ulp(&self, magnitude: f64) -> f64 {
        self.inverse_ulp_of_normal(smaller(larger(magnitude * self.nudge, self.min_normal), self.max_finite))
    }

    /// How many steps a value of the format, or 2^(emax + 1), is from zero, with the value's sign.
    #[inline(always)]
    fn ordinal(&self, value: f64) -> f64 {
        let normal = smaller(larger(value.abs(), self.min_normal), self.max_finite);
        let field = (normal.to_bits() >> 52) - (self.min_normal.to_bits() >> 52);
        // Converts `field` to f64 by placing it in the low bits of 2^52, which vectorises.
        let binades = f64::from_bits(pow2(52).to_bits() | field) - pow2(52);
        (binades / self.epsilon + value.abs() * self.inverse_ulp_of_normal(normal)).copysign(value)
    }

    /// Under this magnitude, a zero may be excused as a flushed result.
    #[inline(always)]
    fn flush_ceiling(&self) -> f64 {
        self.min_normal
            * (1.0 + if self.flushes_loosely { 2.0 * self.limits.flush_reach() * self.epsilon } else { 0.0 })
    }

    /// For exact values of at least this magnitude, zero is neither the correct result nor excused as a flushed one.
    pub fn least_plain(&self) -> f64 {
        if self.allow_ftz { self.flush_ceiling() } else { 2.0 * self.min_normal * self.epsilon }
    }

    /// A generous range around the results that could be acceptable for an exact value. An infinite result counts as
    /// 2^(emax + 1).
    pub fn acceptable_for(&self, exact: &Interval) -> [f64; 2] {
        let (low, high) = exact.outer();
        let size = low.abs().max(high.abs());
        if self.limits.has_others {
            ANY_NUMBER
        } else if exact.is_nan() && self.has_nan {
            [f64::INFINITY, f64::NEG_INFINITY]
        } else if !exact.is_real() && self.infinity[0] == f64::INFINITY {
            [self.beyond.copysign(low); 2]
        } else if size < self.max_finite {
            let ulps = self.limits.flush_reach() + 1.0;
            let reach = 2.0 * (ulps / self.inverse_ulp(size) + self.abs_limit.high + self.min_normal);
            [low - reach, high + reach]
        } else {
            ANY_NUMBER
        }
    }

    /// How many values one binade has.
    pub fn binade_len(&self) -> f64 {
        1.0 / self.epsilon
    }

    /// Rounds a finite magnitude to a multiple of its ulp. The caller checks for overflow.
    #[inline(always)]
    fn round(&self, magnitude: f64, inverse_ulp: f64, away: bool) -> f64 {
        let units = magnitude * inverse_ulp;
        let whole = pick(self.is_nearest, units.round_ties_even(), pick(away, units.ceil(), units.floor()));
        // The factor is the ulp: negating the exponent inverts a power of two without a division.
        whole * f64::from_bits((2046 << 52) - inverse_ulp.to_bits())
    }

    /// The grade of one result, and upper bounds on its ULP, absolute and relative errors. An error that does not count
    /// toward its maximum is [`NO_ERROR`].
    #[inline(always)]
    pub fn assess(&self, context: &RunContext, bound: Bound, got: f64) -> (Grade, [f64; 3]) {
        // The exact value lies from `low` to `high`, and its magnitude from `least` to `most`. `finest` and `coarsest`
        // are 1/ulp at those two magnitudes.
        let (low, high) = ends(bound);
        let negative = low.is_sign_negative();
        let sided = |[positive_side, negative_side]: [f64; 2]| pick(negative, negative_side, positive_side);
        let (least, most) = (smaller(low.abs(), high.abs()), larger(low.abs(), high.abs()));
        let (finest, coarsest) = (self.inverse_ulp(least), self.inverse_ulp(most));
        let (exact_is_nan, is_real, is_beyond) = (bound.anchor.is_nan(), least < f64::INFINITY, least >= self.beyond);

        // The correctly rounded result, `want`, which both ends must give.
        let away = (negative & self.away[1]) | (!negative & self.away[0]);
        let (rounded, other) = (self.round(least, finest, away), self.round(most, coarsest, away));
        let overflows = rounded > self.max_finite;
        let want = pick(overflows, sided(self.overflow), rounded.copysign(low) + self.zero);
        let want = pick(is_real, want, pick(exact_is_nan, f64::NAN, sided(self.infinity)));
        // Undecided if the ends round differently, differ in sign or straddle 2^(emax + 1), or if there is no bound.
        let mut undecided =
            !overflows & (rounded != other) | signs_differ(low, high) | (is_beyond != (most >= self.beyond));
        undecided = (is_real & undecided) | (bound.below.is_nan() & !exact_is_nan);

        // The result's kind. Each line overrides those above it.
        let (correct, got_is_finite) = (same(got, want), got.abs() < f64::INFINITY);
        let mut kind = pick((got == 0.0) & (want == 0.0), ResultKind::ZeroSign as u64, ResultKind::Misrounded as u64);
        kind = pick(!is_real | (!got_is_finite & is_beyond), ResultKind::Infinity as u64, kind);
        kind = pick(want.is_nan(), ResultKind::NumberForNan as u64, kind);
        kind = pick(
            got.is_nan(),
            pick(context.signalling, ResultKind::Signalling as u64, ResultKind::NanForNumber as u64),
            kind,
        );
        let either_zero = self.allow_zero_sign | self.limits.either_zero;
        kind = pick(either_zero & (kind == ResultKind::ZeroSign as u64), ResultKind::EitherZero as u64, kind);
        // Under `ftz`, a zero is excused if the exact value is subnormal. MPFR decides for a value a little above that.
        let could_be_flushed = self.allow_ftz & (got == 0.0) & (least > 0.0) & (least < self.min_normal) & !correct;
        undecided |=
            self.allow_ftz & (got == 0.0) & !correct & (most >= self.min_normal) & (least < self.flush_ceiling());
        kind =
            pick(correct, ResultKind::Correct as u64, pick(could_be_flushed, ResultKind::FlushedResult as u64, kind));
        kind = pick(exact_is_nan & !self.has_nan, ResultKind::NoEncoding as u64, kind);
        // The order of `ResultKind` matters here: correct, misrounded, the special mismatches up to `NotWritten`, and
        // then the rest.
        let (limits, is_wrong) = (&self.limits, !correct & (kind <= ResultKind::NotWritten as u64));
        let is_finite = !context.non_finite & is_real & !is_beyond & (want.abs() < f64::INFINITY);
        let is_outside = limits.is_undefined & is_wrong & (kind > ResultKind::Misrounded as u64) & !context.non_finite;
        kind = pick(is_outside, ResultKind::OutsideDomain as u64, kind);
        kind = pick(self.allow_non_finite & is_wrong & !is_finite, ResultKind::NotFinite as u64, kind);
        let is_scored = kind <= ResultKind::Misrounded as u64;
        let is_special = !is_scored & (kind <= ResultKind::NotWritten as u64);

        // The absolute error lies from `nearest` to `farthest`. The subtraction's own rounding error is `lost`.
        let result = pick(got_is_finite, got, self.beyond.copysign(got));
        let (gap, lost) = two_sum(bound.anchor, -result);
        let (below, above, slack) = (bound.below + lost, bound.above + lost, pick(lost == 0.0, 0.0, pow2(-51)));
        let (below, above) = (below - below.abs() * slack, above + above.abs() * slack);
        let lean = pick((bound.below == bound.above) & (lost == 0.0), 0.0, 1.0);
        let (from, to) = (odd_sum(gap, below, lean), odd_sum(gap, above, -lean));
        let scores_zero = correct & (!got_is_finite | !is_real | is_beyond);
        let nearest = pick(scores_zero | signs_differ(from, to), 0.0, smaller(from.abs(), to.abs()));
        let stated = pick(scores_zero, 0.0, larger(from.abs(), to.abs()));
        let farthest = pick((most >= HUGE) & !scores_zero, f64::INFINITY, stated * context.magnifier);
        let (ulp_low, ulp_high) = (nearest * coarsest, farthest * finest);

        // |1 - got/exact| is at most 1 + |got/exact|, and at most 1 if got lies between zero and the exact value.
        let inverse = (1.0 + pow2(-50)) / larger(least, self.min_normal);
        let between = (result.abs() <= least) & ((result == 0.0) | !signs_differ(result, low));
        let ceiling = pick(between, 1.0, 1.0 + pow2(-50) + result.abs() * inverse);
        let relative = pick(scores_zero, 0.0, smaller(pick(most >= HUGE, f64::INFINITY, stated * inverse), ceiling));

        // The limits. A result that neither surely passes nor is surely over is undecided.
        let mut passes = (ulp_high <= limits.of(Measure::Ulp).low) | (limits.correct & correct);
        let mut over = ulp_low > limits.of(Measure::Ulp).high;
        if limits.has_others {
            let steps = (self.ordinal(result) - self.ordinal(smaller(want.abs(), self.beyond).copysign(want))).abs();
            let least_relative = pick(most >= HUGE, 0.0, nearest * (1.0 - pow2(-50)) / larger(most, self.min_normal));
            for (measure, low, high) in [
                (Measure::Absolute, nearest, farthest),
                (Measure::Relative, least_relative, relative),
                (Measure::Steps, pick(correct, 0.0, steps), pick(correct, 0.0, steps)),
                (
                    Measure::Magnitude,
                    pick(correct & !got_is_finite, 0.0, got.abs()),
                    pick(correct & !got_is_finite, 0.0, got.abs()),
                ),
            ] {
                passes |= high <= limits.of(measure).low;
                over &= low > limits.of(measure).high;
            }
            // A result one step from `want` is faithful if the exact value lies between the two.
            let is_beside = limits.faithful & (steps == 1.0) & (got_is_finite | !self.saturates);
            passes |= is_beside & pick(got > want, low > want, high < want);
            over &= !(is_beside & pick(got > want, high > want, low < want)) & !limits.needs_mpfr_to_fail;
            passes |= limits.infinity & (correct | !signs_differ(got, low)) & (got.abs() == f64::INFINITY);
            passes |= got == limits.value;
            undecided |= limits.needs_mpfr_to_fail & is_special;
        }
        over &= !passes & (got_is_finite | !self.overflows_early);
        // Two more cases for MPFR: a misrounded result where a specification may prescribe the exact one, and an
        // uncapped ulp beyond the format's range.
        let is_prescribed = self.exact_specials & ((want == 0.0) | context.zero | context.non_finite);
        undecided |= is_scored
            & !correct
            & ((is_prescribed & (low <= want) & (want <= high)) | (self.is_uncapped & (most >= self.beyond)));
        undecided |= is_scored & !over & !passes;

        // The excuses for a result that would count against the target: flushed arguments, and the absolute limit.
        let unacceptable = is_special | (is_scored & pick(limits.has_limit, over, !correct));
        let is_near_flushed = !((result < context.may_suit[0]) | (result > context.may_suit[1])) | got.is_nan();
        let flushed = unacceptable & context.flushable & is_near_flushed;
        undecided |= flushed & !context.all_suit & (context.suits_flushed != got.to_bits());
        let may_be_within = self.has_abs_limit & over & is_scored;
        let within = may_be_within & (farthest <= self.abs_limit.low);
        undecided |= may_be_within & !within & (nearest <= self.abs_limit.high);
        let counts = is_scored & !flushed & !within;
        undecided |= counts & (bin(ulp_low) != bin(ulp_high));

        kind = pick(flushed, ResultKind::FlushedInput as u64, pick(within, ResultKind::WithinAbsLimit as u64, kind));
        kind |= pick(counts, bin(ulp_high) << Grade::BIN_SHIFT | pick(over, Grade::OVER, 0), 0);

        let errors = [
            pick(counts, ulp_high, NO_ERROR),
            pick(is_scored & !flushed, farthest, NO_ERROR),
            pick(counts, relative, NO_ERROR),
        ];
        (Grade(pick(undecided, ResultKind::Undecided as u64, kind) as u16), errors)
    }
}
