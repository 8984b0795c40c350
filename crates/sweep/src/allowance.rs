//! A clause's limits over one run of inputs, as plain numbers for the screen.

use crate::filter::Ceilings;
use crate::rule::{Clause, Limit, Measure, Variables};
use lastbit_oracle::Expression;

/// No error is within it, and every error is above it.
const ABSENT: [f64; 2] = [-1.0; 2];

#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    /// For each [`Measure`]: up to the first figure a result passes, and only up to the second can it.
    brackets: [[f64; 2]; Measure::ALL.len()],
    pub has_limit: bool,
    /// Whether a correctly rounded result passes, whatever its error.
    pub correct: bool,
    pub faithful: bool,
    pub infinity: bool,
    /// Whether a zero may have either sign.
    pub either_zero: bool,
    /// A result that passes whatever the exact value is, or NaN.
    pub value: f64,
    /// Whether only MPFR can say that a result fails.
    pub inherits: bool,
    pub is_undefined: bool,
    /// Whether it has more than a limit in ULP, or correct rounding.
    pub has_others: bool,
}

impl Allowance {
    pub const NONE: Allowance = Allowance {
        brackets: [[f64::INFINITY; 2], ABSENT, ABSENT, ABSENT, ABSENT],
        has_limit: false,
        correct: false,
        faithful: false,
        infinity: false,
        either_zero: false,
        value: f64::NAN,
        inherits: false,
        is_undefined: false,
        has_others: false,
    };

    pub fn new(clause: &Clause, variables: &Variables) -> Allowance {
        let mut own =
            Allowance { has_limit: !clause.limits.is_empty(), is_undefined: clause.is_undefined, ..Allowance::NONE };
        own.either_zero = clause.bounds_magnitude();
        if own.has_limit {
            own.brackets[Measure::Ulp as usize] = ABSENT;
        }
        for limit in &clause.limits {
            let mut widen = |measure: Measure, [low, high]: [f64; 2]| {
                let held = &mut own.brackets[measure as usize];
                *held = [held[0].max(low), held[1].max(high)];
            };
            match limit {
                Limit::Within(measure, amount) => widen(*measure, amount.bracket(variables)),
                Limit::CorrectlyRounded => own.correct = true,
                Limit::Faithful => (own.correct, own.faithful) = (true, true),
                Limit::Infinity => own.infinity = true,
                Limit::Nan => (own.correct, own.inherits) = (true, true),
                Limit::Between(ends) => {
                    // A result that equals an end's exact value is that value rounded.
                    let constant = |end: &Expression| {
                        let value = variables.enclose(end, 63).filter(|_| end.variables().is_empty())?.outer();
                        (value.0 == value.1 && value.0.is_finite()).then_some(value.0)
                    };
                    let value = constant(&ends[0]).filter(|&low| Some(low) == constant(&ends[1]));
                    (own.correct, own.inherits, own.value) = (true, true, value.unwrap_or(own.value));
                }
                Limit::Inherited(inherited) => {
                    widen(Measure::Ulp, [inherited.floor(); 2]);
                    (own.correct, own.inherits) = (true, true);
                }
            }
            own.has_others |= !matches!(limit, Limit::Within(Measure::Ulp, _) | Limit::CorrectlyRounded);
        }
        own
    }

    #[inline(always)]
    pub fn of(&self, measure: Measure) -> [f64; 2] {
        self.brackets[measure as usize]
    }

    /// How many ULP above the least normal number a value may be, if a subnormal is within the limit of it.
    #[inline(always)]
    pub fn flush_reach(&self) -> f64 {
        if self.has_limit { self.of(Measure::Ulp)[1].max(self.of(Measure::Steps)[1]).max(0.0) } else { 0.0 }
    }

    /// Errors under which a result surely passes, when rounding to nearest in a format with `binade_len` values in a binade.
    pub fn ceilings(&self, binade_len: f64) -> Ceilings {
        let [ulp, absolute, relative, steps, _] = self.brackets.map(|[low, _]| low);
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
