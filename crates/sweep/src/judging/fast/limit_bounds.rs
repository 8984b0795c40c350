//! A clause's limits over one run of inputs, as plain numbers that a vector loop can compare with.

use crate::rules::amount::{Bracket, Measure};
use crate::rules::domain::ArgumentRange;
use crate::rules::rule::{Limit, LimitClause};
use lastbit_oracle::Expression;

/// The bracket of a measure that the clause does not bound. It is negative, so no error is within it.
const ABSENT: Bracket = Bracket::at(-1.0);

/// A result whose errors are under all three of these needs no closer look.
#[derive(Clone, Copy)]
pub(crate) struct Ceilings {
    pub ulp: f64,
    pub absolute: f64,
    pub relative: f64,
}

/// A clause's limits. A result passes if it meets any one of them.
#[derive(Clone, Copy)]
pub(crate) struct LimitBounds {
    /// The bound on each [`Measure`].
    brackets: [Bracket; Measure::ALL.len()],
    /// False if errors are only measured.
    pub has_limit: bool,
    /// Whether a correctly rounded result passes, whatever its error.
    pub correct: bool,
    /// Whether either float beside the exact value passes.
    pub faithful: bool,
    /// Whether an infinity of the right sign passes.
    pub infinity: bool,
    /// Whether a zero may have either sign.
    pub either_zero: bool,
    /// A result that passes whatever the exact value is. NaN if there is none.
    pub value: f64,
    /// Whether some limit is not represented here, so that only MPFR can say that a result fails.
    pub needs_mpfr_to_fail: bool,
    /// Whether special mismatches are excused at finite arguments.
    pub is_undefined: bool,
    /// Whether there is any limit but a number of ULP or correct rounding.
    pub has_others: bool,
}

impl LimitBounds {
    /// No limit at all.
    pub const NONE: LimitBounds = LimitBounds {
        brackets: [Bracket::at(f64::INFINITY), ABSENT, ABSENT, ABSENT, ABSENT],
        has_limit: false,
        correct: false,
        faithful: false,
        infinity: false,
        either_zero: false,
        value: f64::NAN,
        needs_mpfr_to_fail: false,
        is_undefined: false,
        has_others: false,
    };

    pub fn new(clause: &LimitClause, variables: &ArgumentRange) -> LimitBounds {
        let mut bounds = LimitBounds {
            has_limit: !clause.limits.is_empty(),
            is_undefined: clause.is_undefined,
            ..LimitBounds::NONE
        };
        bounds.either_zero = clause.bounds_magnitude();
        if bounds.has_limit {
            bounds.brackets[Measure::Ulp as usize] = ABSENT;
        }
        for limit in &clause.limits {
            let mut widen = |measure: Measure, Bracket { low, high }: Bracket| {
                let bracket = &mut bounds.brackets[measure as usize];
                *bracket = Bracket { low: bracket.low.max(low), high: bracket.high.max(high) };
            };
            match limit {
                Limit::Within(measure, amount) => widen(*measure, amount.bracket(variables)),
                Limit::CorrectlyRounded => bounds.correct = true,
                Limit::Faithful => (bounds.correct, bounds.faithful) = (true, true),
                Limit::Infinity => bounds.infinity = true,
                Limit::Nan => (bounds.correct, bounds.needs_mpfr_to_fail) = (true, true),
                Limit::Between(ends) => {
                    // Only `exactly CONSTANT` is judged here, and only if an f64 holds the constant. A result that
                    // equals it is then also that constant rounded to the format.
                    let constant = |end: &Expression| {
                        let value = variables.enclose(end, 63).filter(|_| end.variables().is_empty())?.outer();
                        (value.0 == value.1 && value.0.is_finite()).then_some(value.0)
                    };
                    let value = constant(&ends[0]).filter(|&low| Some(low) == constant(&ends[1]));
                    (bounds.correct, bounds.needs_mpfr_to_fail, bounds.value) =
                        (true, true, value.unwrap_or(bounds.value));
                }
                Limit::Inherited(inherited) => {
                    widen(Measure::Ulp, Bracket::at(inherited.least_allowed_ulp()));
                    (bounds.correct, bounds.needs_mpfr_to_fail) = (true, true);
                }
            }
            bounds.has_others |= !matches!(limit, Limit::Within(Measure::Ulp, _) | Limit::CorrectlyRounded);
        }
        bounds
    }

    #[inline(always)]
    pub fn of(&self, measure: Measure) -> Bracket {
        self.brackets[measure as usize]
    }

    /// How many ULP above the least normal number a value can be, and still have a subnormal within its limit.
    #[inline(always)]
    pub fn flush_reach(&self) -> f64 {
        if self.has_limit { self.of(Measure::Ulp).high.max(self.of(Measure::Steps).high).max(0.0) } else { 0.0 }
    }

    /// Errors under which a result surely passes, when rounding to nearest in a format with `binade_len` values in a
    /// binade. Only one of the three is set, from the limit that is likely to pass the most results; the others are
    /// infinite.
    pub fn ceilings(&self, binade_len: f64) -> Ceilings {
        let [ulp, absolute, relative, steps, _] = self.brackets.map(|bracket| bracket.low);
        // Across one power of two, an error of e ULP is at most 2 e + 1/2 steps.
        let steps = if steps < 0.0 { steps } else { (steps.floor().min(binade_len / 4.0) / 2.0).max(0.5) };
        let ulp = ulp.max(steps).max(if self.correct { 0.5 } else { -1.0 });
        let any = Ceilings { ulp: f64::INFINITY, absolute: f64::INFINITY, relative: f64::INFINITY };
        match () {
            _ if ulp <= 0.5 && absolute > 0.0 => Ceilings { absolute, ..any },
            _ if ulp <= 0.5 && relative > 0.0 => Ceilings { relative, ..any },
            _ => Ceilings { ulp, ..any },
        }
    }
}
