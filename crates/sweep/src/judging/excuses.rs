//! The wrong results that a rule excuses, judged with MPFR.
//!
//! As in `judge`, None means that the exact value's enclosure is too wide to tell.

use super::grade::Grade;
use super::judge::{EnclosedResult, Judge, agreed, reaches};
use crate::rules::amount::Measure;
use crate::rules::rule::{Limit, LimitClause, Rule};
use lastbit_float::{Args, Mode};
use lastbit_oracle::Interval;
use lastbit_oracle::rug::Float;
use lastbit_schema::{ResultClass, ResultKind};

/// True if any answer is true, false if all are false, and otherwise None.
pub(super) fn any(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut all = Some(false);
    for answer in answers {
        all = if answer == Some(true) { return answer } else { all.and(answer) };
    }
    all
}

/// Whether a result with this grade is acceptable. If `clause` has no limit, a misrounded one is not.
fn suits(clause: &LimitClause, grade: Grade) -> bool {
    match grade.kind().class() {
        ResultClass::Special | ResultClass::Undecided => false,
        ResultClass::Misrounded if clause.limits.is_empty() => false,
        _ => !grade.is_over(),
    }
}

impl Judge<'_> {
    /// The inputs that `args` may become if subnormal arguments are flushed to zero. Bit `i` of `mask` says whether
    /// argument `i` is flushed. The iterator is empty if none of the arguments in `mask` is subnormal.
    pub(crate) fn flushings(&self, args: &Args, mask: usize) -> impl Iterator<Item = Args> {
        let format =
            |place: usize| self.signature.args.get(place)?.format().filter(|format| format.is_subnormal(args[place]));
        let mask =
            (0..args.len()).filter(|&place| format(place).is_some()).fold(0, |mask, place| mask | 1 << place) & mask;
        let either_sign = self.rule.flushes_loosely || self.rule.ignores_zero_argument_sign;
        // Each subset of the flushed arguments that becomes a zero of the opposite sign.
        let flips = (0..=mask).filter(move |flip| mask != 0 && flip & !mask == 0 && (*flip == 0 || either_sign));
        flips.map(move |flip| {
            std::array::from_fn(|place| match format(place).filter(|_| mask >> place & 1 == 1) {
                Some(format) => {
                    let sign = format.value(args[place]) * if flip >> place & 1 == 1 { -1.0 } else { 1.0 };
                    format.encode(0f64.copysign(sign), self.rule.mode).unwrap_or_default()
                }
                None => args[place],
            })
        })
    }

    /// Whether `got` would be acceptable for one of the [`Judge::flushings`] of its input.
    pub(crate) fn suits_flushed(&self, clause: &LimitClause, args: &Args, got: u64, mask: usize) -> bool {
        self.flushings(args, mask).any(|flushed| suits(clause, self.grade(&flushed, got)))
    }

    /// Whether `got` would be acceptable if some zero arguments had the other sign, where the rule allows that.
    pub(crate) fn suits_other_zeros(&self, clause: &LimitClause, args: &Args, got: u64) -> bool {
        let negated = |place: usize| {
            let format = self.signature.args.get(place)?.format()?;
            let value = format.value(args[place]);
            format.encode(-value, Mode::default()).filter(|&bits| value == 0.0 && bits != args[place])
        };
        if !self.rule.ignores_zero_argument_sign || (0..args.len()).all(|place| negated(place).is_none()) {
            return false;
        }
        let rule = &Rule { ignores_zero_argument_sign: false, ..self.rule.clone() };
        (1..1 << self.signature.args.len()).any(|mask: usize| {
            let other: Args =
                std::array::from_fn(|place| negated(place).filter(|_| mask >> place & 1 == 1).unwrap_or(args[place]));
            other != *args && suits(clause, Judge { rule, ..*self }.grade(&other, got))
        })
    }

    /// Whether the result is one that a limit lists explicitly, with `nan`, `exactly` or `between`.
    pub(super) fn is_listed(
        &self,
        &EnclosedResult { clause, args, got, precision, .. }: &EnclosedResult,
    ) -> Option<bool> {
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

    /// Whether the exact value may be flushed to zero: it is subnormal,
    /// or for some rules within the limit of a subnormal.
    fn may_flush(&self, &EnclosedResult { clause, exact, args, precision, .. }: &EnclosedResult) -> Option<bool> {
        let format = self.signature.result;
        let size = exact.clone().abs();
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

    /// Whether the exact value is a real number within the format's range, and rounds to a finite value.
    pub(super) fn is_finite(&self, exact: &Interval, wants: [u64; 2]) -> Option<bool> {
        let is_held = agreed(wants.map(|want| self.signature.result.value(want).is_finite()))?;
        Some(is_held && exact.is_real() && !reaches(&exact.clone().abs(), &self.overflow_threshold())?)
    }

    /// Tries the excuses that do not depend on the size of the error, and gives the first that applies, or `Some(None)`
    /// if none does. `wants` are what the ends of the exact value round to.
    pub(crate) fn excuse(
        &self,
        enclosed: &EnclosedResult,
        kind: ResultKind,
        wants: [u64; 2],
    ) -> Option<Option<ResultKind>> {
        let &EnclosedResult { clause, exact, args, got, .. } = enclosed;
        let format = self.signature.result;
        let allow = self.rule.allow;
        let has_finite_args = || !self.any_value(args, |value| !value.is_finite());
        let is_special = kind.class() == ResultClass::Special;
        // For each inherited limit, the results that its formula can give here, or None if it has no bound.
        let reachable =
            || clause.inherited().map(|inherited| inherited.reach(format, &self.variables(args), exact.outer().0));
        let is_unbounded = || Some(self.is_finite(exact, wants)? && reachable().any(|reach| reach.is_none()));
        Some(Some(match kind {
            ResultKind::Correct => return Some(None),
            ResultKind::NanForNumber if self.any_argument(args, |format, bits| format.is_signalling(bits)) => {
                ResultKind::Signalling
            }
            _ if allow.ftz
                && format.value(got) == 0.0
                && exact.is_real()
                && !exact.is_zero()
                && self.may_flush(enclosed)? =>
            {
                ResultKind::FlushedResult
            }
            ResultKind::ZeroSign
                if allow.zero_sign
                    || clause.bounds_magnitude()
                    || self.function.zero_sign_is_open(&self.values(args)) =>
            {
                ResultKind::EitherZero
            }
            _ if allow.non_finite && !(has_finite_args() && self.is_finite(exact, wants)?) => ResultKind::NotFinite,
            _ if is_special && has_finite_args() && (clause.is_undefined || (!clause.is_flat() && is_unbounded()?)) => {
                ResultKind::OutsideDomain
            }
            _ if is_special && clause.allows_anything => ResultKind::OutsideDomain,
            ResultKind::ZeroSign if self.is_listed(enclosed)? => ResultKind::EitherZero,
            // The results that a formula can reach are known only as values, so they excuse no sign of zero.
            ResultKind::ZeroSign => return Some(None),
            _ if is_special
                && (self.is_listed(enclosed)?
                    || reachable().flatten().any(|reach| reach.contains(format.value(got)))) =>
            {
                ResultKind::NotFinite
            }
            _ => return Some(None),
        }))
    }
}
