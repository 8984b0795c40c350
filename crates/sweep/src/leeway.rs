//! What a rule lets pass, judged with MPFR: its excuses and its limits.

use crate::facts::{Class, Facts, Kind};
use crate::findings::Witness;
use crate::judge::{Errors, Judge, Trial, agreed, reaches};
use crate::rule::{Clause, Limit, Measure, Rule};
use lastbit_float::{Args, Mode, Real, Rounding, pow2};
use lastbit_oracle::rug::Float;
use lastbit_oracle::{Interval, PRECISIONS};

/// Whether any answer is yes, if that is certain.
fn any(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut all = Some(false);
    for answer in answers {
        all = if answer == Some(true) { return answer } else { all.and(answer) };
    }
    all
}

/// Whether a result with these facts would do. Where `clause` only measures, it must be correctly rounded.
fn suits(clause: &Clause, facts: Facts) -> bool {
    match facts.kind().class() {
        Class::Special | Class::Undecided => false,
        Class::Misrounded if clause.limits.is_empty() => false,
        _ => !facts.is_over(),
    }
}

impl Judge<'_> {
    fn any_value(&self, args: &Args, test: fn(f64) -> bool) -> bool {
        self.values(args)[..self.signature.args.len()].iter().any(|&value| test(value))
    }

    /// The inputs that `args` may become, if its subnormal arguments among those in the mask `which` are flushed.
    pub(crate) fn flushings(&self, args: &Args, which: usize) -> impl Iterator<Item = Args> {
        let format =
            |place: usize| self.signature.args.get(place)?.format().filter(|format| format.is_subnormal(args[place]));
        let which =
            (0..args.len()).filter(|&place| format(place).is_some()).fold(0, |mask, place| mask | 1 << place) & which;
        let either_sign = self.rule.flushes_loosely || self.rule.ignores_zero_argument_sign;
        let flips = (0..=which).filter(move |flip| which != 0 && flip & !which == 0 && (*flip == 0 || either_sign));
        flips.map(move |flip| {
            std::array::from_fn(|place| match format(place).filter(|_| which >> place & 1 == 1) {
                Some(format) => {
                    let sign = format.value(args[place]) * if flip >> place & 1 == 1 { -1.0 } else { 1.0 };
                    format.encode(0f64.copysign(sign), self.rule.mode).unwrap_or_default()
                }
                None => args[place],
            })
        })
    }

    /// Whether `got` would do for one of those.
    pub(crate) fn suits_flushed(&self, clause: &Clause, args: &Args, got: u64, which: usize) -> bool {
        self.flushings(args, which).any(|flushed| suits(clause, self.classify(&flushed, got).0))
    }

    /// Whether `got` would do if some arguments that are zero had the other sign, and the rule lets them.
    pub(crate) fn suits_other_zeros(&self, clause: &Clause, args: &Args, got: u64) -> bool {
        let negated = |place: usize| {
            let format = self.signature.args.get(place)?.format()?;
            let value = format.value(args[place]);
            format.encode(-value, Mode::default()).filter(|&bits| value == 0.0 && bits != args[place])
        };
        if !self.rule.ignores_zero_argument_sign || (0..args.len()).all(|place| negated(place).is_none()) {
            return false;
        }
        let rule = &Rule { ignores_zero_argument_sign: false, ..self.rule.clone() };
        (1..1 << self.signature.args.len()).any(|which: usize| {
            let other: Args =
                std::array::from_fn(|place| negated(place).filter(|_| which >> place & 1 == 1).unwrap_or(args[place]));
            other != *args && suits(clause, Judge { rule, ..*self }.classify(&other, got).0)
        })
    }

    /// Whether the result is one that a limit gives outright: `nan`, `exactly` or `between`.
    fn is_named(&self, &Trial { clause, args, got, precision, .. }: &Trial) -> Option<bool> {
        let format = self.signature.result;
        let result = format.value(got);
        any(clause.limits.iter().map(|limit| match limit {
            Limit::Nan => Some(result.is_nan()),
            Limit::Between(ends) => {
                let holds = |end: usize, test: fn(&f64, &f64) -> bool| {
                    let roundings = self.roundings(&self.variables(args).enclose(&ends[end], precision)?);
                    agreed(roundings.map(|bits| bits.is_some_and(|bits| test(&result, &format.value(bits)))))
                };
                Some(holds(0, f64::ge)? && holds(1, f64::le)?)
            }
            _ => Some(false),
        }))
    }

    /// Whether a zero may stand for the exact value.
    fn may_flush(&self, &Trial { clause, exact, args, precision, .. }: &Trial) -> Option<bool> {
        let (format, size) = (self.signature.result, exact.clone().abs());
        let is_subnormal = reaches(&size, &Float::with_val(1, format.min_normal())).map(|is_normal| !is_normal);
        let amounts = clause
            .amounts()
            .filter(|(measure, _)| self.rule.flushes_loosely && matches!(measure, Measure::Ulp | Measure::Steps));
        any([is_subnormal].into_iter().chain(amounts.map(|(_, amount)| {
            let excess = size.sub(&Interval::exactly(format.min_normal()), precision);
            amount.strict().admits(
                &excess.scaled(format.fraction_bits() as i32 - format.min_exponent()),
                &self.variables(args),
                precision,
            )
        })))
    }

    /// Whether the exact value is a number that rounds to one.
    fn is_finite(&self, exact: &Interval, wants: [u64; 2]) -> Option<bool> {
        let is_held = agreed(wants.map(|want| self.signature.result.value(want).is_finite()))?;
        Some(is_held && exact.is_real() && !reaches(&exact.clone().abs(), &self.beyond())?)
    }

    /// The excuse that needs no measuring, if there is one. `wants` are what the ends of the exact value round to.
    pub(crate) fn waiver(&self, trial: &Trial, kind: Kind, wants: [u64; 2]) -> Option<Option<Kind>> {
        let (&Trial { clause, exact, args, got, .. }, format, allow) = (trial, self.signature.result, self.rule.allow);
        let has_finite_args = || !self.any_value(args, |value| !value.is_finite());
        let is_special = kind.class() == Class::Special;
        let reaches =
            || clause.inherited().map(|inherited| inherited.reach(format, &self.variables(args), exact.outer().0));
        let is_lawless = || Some(self.is_finite(exact, wants)? && reaches().any(|reach| reach.is_none()));
        Some(Some(match kind {
            Kind::Correct => return Some(None),
            Kind::NanForNumber if self.any_argument(args, |format, bits| format.is_signalling(bits)) => {
                Kind::Signalling
            }
            _ if allow.ftz
                && format.value(got) == 0.0
                && exact.is_real()
                && !exact.is_zero()
                && self.may_flush(trial)? =>
            {
                Kind::FlushedResult
            }
            Kind::ZeroSign
                if allow.zero_sign
                    || clause.bounds_magnitude()
                    || self.function.zero_sign_is_open(&self.values(args)) =>
            {
                Kind::EitherZero
            }
            _ if allow.non_finite && !(has_finite_args() && self.is_finite(exact, wants)?) => Kind::NotFinite,
            _ if is_special && has_finite_args() && (clause.is_undefined || (!clause.is_flat() && is_lawless()?)) => {
                Kind::OutsideDomain
            }
            _ if is_special && clause.allows_anything => Kind::OutsideDomain,
            Kind::ZeroSign if self.is_named(trial)? => Kind::EitherZero,
            // A formula's reach has no sign of zero, so it excuses none.
            Kind::ZeroSign => return Some(None),
            _ if is_special
                && (self.is_named(trial)? || reaches().flatten().any(|reach| reach.contains(format.value(got)))) =>
            {
                Kind::NotFinite
            }
            _ => return Some(None),
        }))
    }

    /// How much of a measure a result has.
    fn measured(&self, measure: Measure, got: u64, wants: [u64; 2], errors: &Errors) -> Option<Interval> {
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

    /// Whether a correct or misrounded result breaks its clause, and whether it is spared only because a formula has no bound.
    pub(crate) fn is_over(&self, trial: &Trial, kind: Kind, wants: [u64; 2], errors: &Errors) -> Option<(bool, bool)> {
        let is_lawless = std::cell::Cell::new(false);
        let (&Trial { clause, exact, args, got, precision }, format) = (trial, self.signature.result);
        let (result, is_correct, at) = (format.value(got), kind == Kind::Correct, self.variables(args));
        let is_prescribed = || {
            exact.as_point().is_some_and(|exact| *exact == format.value(wants[0]))
                && (exact.is_zero()
                    || self.any_value(args, f64::is_infinite)
                    || (self.any_value(args, |value| value == 0.0) && !self.rule.inexact_at_zero))
        };
        if !is_correct && self.is_named(trial)? {
            return Some((false, false));
        }
        if self.rule.exact_specials && !is_correct && !clause.is_undefined && is_prescribed() {
            return Some((true, false));
        }
        let passes = |limit: &Limit| match limit {
            Limit::Within(Measure::Ulp, amount) if self.rule.overflows_early && result.is_infinite() && !is_correct => {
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
            Limit::Inherited(inherited) if !errors.ulp.exceeds(&inherited.floor())? => Some(true),
            Limit::Inherited(inherited) => Some(match inherited.reach(format, &at, exact.outer().0) {
                Some(reach) => reach.contains(result),
                // A formula that has no bound excuses no miss of an infinity, nor of a value at one.
                None => {
                    is_lawless.set(self.is_finite(exact, wants)? && !self.any_value(args, |value| !value.is_finite()));
                    false
                }
            }),
        };
        let misses = !clause.limits.is_empty() && !any(clause.limits.iter().map(passes))?;
        Some((misses && !is_lawless.get(), misses && is_lawless.get()))
    }

    /// About the largest ULP error that the limit allows at a witness, if it can be put so. It is for pictures alone.
    pub fn ulp_limit(&self, &Witness { args, want, .. }: &Witness) -> Option<f64> {
        let (format, variables) = (self.signature.result, self.variables(&args));
        let size = format.value(want?).abs().min(format.max_finite());
        let ulp = pow2(self.rule.ulp.exponent(format, Real::new(size)) as i32);
        let rounding = if self.rule.mode.rounding == Rounding::Nearest { 0.5 } else { 1.0 };
        let in_ulp = |limit: &Limit| match limit {
            Limit::Within(measure, amount) => match (measure, amount.bracket(&variables)[1]) {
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

    /// The bound at a witness less what it uses of that, rounded down, if its clause is one such bound.
    pub fn margin(&self, &Witness { args, got, want, .. }: &Witness) -> Option<f64> {
        let [Limit::Within(measure, amount)] = self.rule.clauses()[self.clause(&args).0].limits.as_slice() else {
            return None;
        };
        let exact = self.enclose(&args, PRECISIONS[2])?;
        let is_measured = !(got == want && self.scores_zero(&exact, got?)?)
            && exact.is_real()
            && !self.any_value(&args, f64::is_infinite);
        let errors = is_measured.then(|| self.errors(&exact, got?, self.rule.ulp, PRECISIONS[2]))??;
        let used = self.measured(*measure, got?, [want?; 2], &errors)?;
        Some(Interval::exactly(amount.bracket(&self.variables(&args))[0]).sub(&used, 53).outer().0.max(-1e308))
    }
}
