//! Checking a result's errors against its clause's limits, with MPFR.
//!
//! As in `judge`, None means that the exact value's enclosure is too wide to tell.

use super::excuses::any;
use super::findings::RawWitness;
use super::judge::{EnclosedResult, ErrorIntervals, Judge, Standing, agreed};
use crate::rules::amount::Measure;
use crate::rules::rule::Limit;
use lastbit_float::{Mode, Real, Rounding, pow2};
use lastbit_oracle::{Interval, PRECISIONS};
use lastbit_schema::ResultKind;

impl Judge<'_> {
    /// The quantity that a limit on `measure` bounds. `wants` are what the ends of the exact value round to.
    fn measured(&self, measure: Measure, got: u64, wants: [u64; 2], errors: &ErrorIntervals) -> Option<Interval> {
        let format = self.signature.result;
        Some(match measure {
            Measure::Ulp => errors.ulp.clone(),
            Measure::Absolute => errors.absolute.clone(),
            Measure::Relative => errors.relative.clone(),
            Measure::Steps => {
                let steps = |want: u64| if format.same(got, want) { Some(0) } else { format.steps(got, want) };
                Interval::between(steps(wants[0])? as f64, steps(wants[1])? as f64)
            }
            // A correct infinity or NaN has no size to bound.
            Measure::Magnitude if errors.absolute.is_zero() && !format.value(got).is_finite() => Interval::exactly(0.0),
            Measure::Magnitude => Interval::exactly(format.value(got).abs()),
        })
    }

    /// Whether a correct or misrounded result meets any of its clause's limits.
    pub(super) fn standing(
        &self,
        enclosed: &EnclosedResult,
        kind: ResultKind,
        wants: [u64; 2],
        errors: &ErrorIntervals,
    ) -> Option<Standing> {
        let is_unbounded = std::cell::Cell::new(false);
        let &EnclosedResult { clause, exact, args, got, precision } = enclosed;
        let format = self.signature.result;
        let result = format.value(got);
        let is_correct = kind == ResultKind::Correct;
        let at = self.variables(args);
        // Specifications prescribe the exact result where that is zero, or where an argument is zero or infinite,
        // provided that the format can hold it.
        let is_prescribed = || {
            exact.as_point().is_some_and(|exact| *exact == format.value(wants[0]))
                && (exact.is_zero()
                    || self.any_value(args, f64::is_infinite)
                    || (self.any_value(args, |value| value == 0.0) && !self.rule.inexact_at_zero))
        };
        if !is_correct && self.is_listed(enclosed)? {
            return Some(Standing::Within);
        }
        if self.rule.exact_specials && !is_correct && !clause.is_undefined && is_prescribed() {
            return Some(Standing::Over);
        }
        let passes = |limit: &Limit| match limit {
            Limit::Within(Measure::Ulp, amount) if self.rule.overflows_early && result.is_infinite() && !is_correct => {
                // An early infinity also passes if the largest finite value would have been under the limit.
                let largest = format.encode(format.max_finite().copysign(result), Mode::default())?;
                let to_largest = self.errors(exact, largest, self.rule.ulp, precision)?.ulp;
                any([amount.admits(&errors.ulp, &at, precision), amount.strict().admits(&to_largest, &at, precision)]
                    .into_iter())
            }
            Limit::Within(measure, amount) => {
                amount.admits(&self.measured(*measure, got, wants, errors)?, &at, precision)
            }
            Limit::Infinity => Some(result.is_infinite() && (is_correct || exact.is_negative()? == (result < 0.0))),
            _ if is_correct => Some(true),
            Limit::CorrectlyRounded | Limit::Nan | Limit::Between(_) => Some(false),
            Limit::Faithful => any([Rounding::Down, Rounding::Up].into_iter().map(|rounding| {
                agreed(
                    self.roundings_in(exact, Mode { rounding, ..self.rule.mode })
                        .map(|bits| bits.is_some_and(|bits| format.value(bits) == result)),
                )
            })),
            Limit::Inherited(inherited) if !errors.ulp.exceeds(&inherited.least_allowed_ulp())? => Some(true),
            Limit::Inherited(inherited) => Some(match inherited.reach(format, &at, exact.outer().0) {
                Some(reach) => reach.contains(result),
                // A formula with no bound excuses nothing where an argument or the correct result is not finite.
                None => {
                    is_unbounded
                        .set(self.is_finite(exact, wants)? && !self.any_value(args, |value| !value.is_finite()));
                    false
                }
            }),
        };
        let misses = !clause.limits.is_empty() && !any(clause.limits.iter().map(passes))?;
        Some(match (misses, is_unbounded.get()) {
            (false, _) => Standing::Within,
            (true, false) => Standing::Over,
            (true, true) => Standing::Unbounded,
        })
    }

    /// Roughly the largest ULP error that the limit allows at a witness, if it can be put in ULP. Only plots use it.
    pub(crate) fn ulp_limit(&self, &RawWitness { args, want, .. }: &RawWitness) -> Option<f64> {
        let format = self.signature.result;
        let variables = self.variables(&args);
        let size = format.value(want?).abs().min(format.max_finite());
        let ulp = pow2(self.rule.ulp.exponent(format, Real::new(size)) as i32);
        let rounding = if self.rule.mode.rounding == Rounding::Nearest { 0.5 } else { 1.0 };
        let in_ulp = |limit: &Limit| match limit {
            Limit::Within(measure, amount) => match (measure, amount.bracket(&variables).high) {
                (Measure::Ulp, bound) => Some(bound),
                (Measure::Absolute, bound) => Some(bound / ulp),
                (Measure::Relative, bound) => Some(bound * (size.max(format.min_normal()) / ulp)),
                (Measure::Steps, bound) => Some(bound.floor() + rounding),
                (Measure::Magnitude, _) => None,
            },
            Limit::CorrectlyRounded => Some(rounding),
            Limit::Faithful => Some(1.0),
            Limit::Infinity | Limit::Nan => Some(0.0),
            Limit::Between(_) | Limit::Inherited(_) => None,
        };
        let each = self.rule.clauses()[self.clause(&args).0].limits.iter().map(in_ulp).collect::<Option<Vec<_>>>()?;
        each.into_iter().reduce(f64::max).filter(|&bound| bound > 0.0 && bound < 1e300)
    }

    /// The limit minus the witness's error, rounded down. None unless the witness's clause has a single numeric bound.
    pub(crate) fn margin(&self, &RawWitness { args, got, want, .. }: &RawWitness) -> Option<f64> {
        let [Limit::Within(measure, amount)] = self.rule.clauses()[self.clause(&args).0].limits.as_slice() else {
            return None;
        };
        let exact = self.enclose(&args, PRECISIONS[2])?;
        let is_measured = !(got == want && self.scores_zero(&exact, got?)?)
            && exact.is_real()
            && !self.any_value(&args, f64::is_infinite);
        let errors = is_measured.then(|| self.errors(&exact, got?, self.rule.ulp, PRECISIONS[2]))??;
        let used = self.measured(*measure, got?, [want?; 2], &errors)?;
        Some(Interval::exactly(amount.bracket(&self.variables(&args)).low).sub(&used, 53).outer().0.max(-1e308))
    }
}
