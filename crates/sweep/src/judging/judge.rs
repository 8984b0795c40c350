//! Judging one result with MPFR. This is the definition that every faster path must agree with.

use super::grade::{BINS, Grade};
use super::rounded_error::{Candidates, DecimalGrid, MAX_ERROR, Thresholds};
use crate::inputs::value::named_arguments;
use crate::rules::domain::ArgumentRange;
use crate::rules::rule::{LimitClause, Rule};
use lastbit_error::{Error, message};
use lastbit_float::{Args, MAX_ARGS, Mode, Ulp, pow2};
use lastbit_oracle::rug::Float;
use lastbit_oracle::{End, Function, Interval, PRECISIONS};
use lastbit_schema::text::describe_input;
use lastbit_schema::{ResultClass, ResultKind};
use lastbit_targets::Signature;

/// Everything that is needed to judge a result.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    /// The function that gives the exact value.
    pub function: &'a Function,
    /// The types of its arguments and its result.
    pub signature: &'a Signature,
    /// What a result must meet.
    pub rule: &'a Rule,
}

/// The outcome of judging one result with MPFR.
#[derive(Clone, Copy)]
pub(crate) struct Judgement {
    pub grade: Grade,
    /// The correctly rounded result, if there is one and it is known.
    pub want: Option<u64>,
    pub candidates: Candidates,
    pub sizes: ErrorSizes,
}

impl Judgement {
    /// For a result that has no error to measure.
    pub const fn unmeasured(kind: ResultKind, want: Option<u64>) -> Judgement {
        Judgement { grade: Grade::of(kind), want, candidates: Candidates::NONE, sizes: ErrorSizes::ZERO }
    }
}

/// Rough errors, to steer a search. They do not depend on the thresholds, so neither does the search.
#[derive(Clone, Copy)]
pub(crate) struct ErrorSizes {
    pub ulp: f64,
    pub absolute: f64,
    pub relative: f64,
}

impl ErrorSizes {
    const ZERO: ErrorSizes = ErrorSizes { ulp: 0.0, absolute: 0.0, relative: 0.0 };
}

/// How far a result is from the exact value.
pub(crate) struct ErrorIntervals {
    pub ulp: Interval,
    pub absolute: Interval,
    /// Relative to the exact magnitude, or to the least normal number if that is larger.
    pub relative: Interval,
}

impl ErrorIntervals {
    fn sizes(&self) -> ErrorSizes {
        let size = |error: &Interval| error.high.value.to_f64().min(MAX_ERROR);
        ErrorSizes { ulp: size(&self.ulp), absolute: size(&self.absolute), relative: size(&self.relative) }
    }

    /// Rounds up each error that may exceed its threshold, and says whether every interval was narrow enough to round
    /// to a single decimal. `is_scored` is false for a result that the absolute limit excuses, which counts only toward
    /// the largest absolute error.
    fn candidates(&self, thresholds: Thresholds, is_scored: bool) -> (Candidates, bool) {
        let mut are_sure = true;
        let mut round_up = |error: &Interval, grid: DecimalGrid, threshold: f64| {
            (error.high.value > threshold).then(|| {
                let (rounded, is_sure) = grid.round_up(error);
                are_sure &= is_sure;
                rounded
            })
        };
        let mut candidates = Candidates::NONE;
        candidates.absolute = round_up(&self.absolute, DecimalGrid::FINE, thresholds.absolute);
        if is_scored {
            candidates.ulp = round_up(&self.ulp, DecimalGrid::FINE, thresholds.ulp);
            candidates.relative = round_up(&self.relative, DecimalGrid::FINE, thresholds.relative);
            candidates.regional = round_up(&self.ulp, DecimalGrid::REGIONAL, thresholds.regional);
        }
        (candidates, are_sure)
    }
}

/// A result `got` at the input `args`, with its exact value enclosed at one precision.
pub(crate) struct EnclosedResult<'a> {
    pub clause: &'a LimitClause,
    pub exact: &'a Interval,
    pub args: &'a Args,
    pub got: u64,
    pub precision: u32,
}

/// Whether a correct or misrounded result meets its clause's limits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Within,
    Over,
    /// It meets no limit, but one of them is a formula that has no bound at this input.
    Unbounded,
}

/// What one enclosure of the exact value is enough to decide.
struct Decision {
    grade: Grade,
    want: Option<u64>,
    /// Absent where the result counts toward no maximum.
    errors: Option<ErrorIntervals>,
}

/// The answer, if it is the same at both ends of an interval.
pub(crate) fn agreed<T: PartialEq>([low, high]: [T; 2]) -> Option<T> {
    (low == high).then_some(low)
}

/// Whether a magnitude is at least `bound`, if that is certain.
pub(crate) fn reaches(magnitude: &Interval, bound: &Float) -> Option<bool> {
    if magnitude.low.value >= *bound { Some(true) } else { magnitude.below(bound).then_some(false) }
}

impl Judge<'_> {
    /// The arguments' values.
    pub(crate) fn values(&self, args: &Args) -> [f64; MAX_ARGS] {
        std::array::from_fn(|place| self.signature.args.get(place).map_or(0.0, |kind| kind.value(args[place])))
    }

    /// An interval around the exact value, computed with `precision` bits.
    pub(crate) fn enclose(&self, args: &Args, precision: u32) -> Option<Interval> {
        self.function.enclose(&self.values(args)[..self.signature.args.len()], precision)
    }

    /// One input as the variables of the rule's formulas.
    pub(crate) fn variables(&self, args: &Args) -> ArgumentRange {
        ArgumentRange::at(self.function.arguments(), self.values(args))
    }

    /// The number of the clause that judges this input, and whether its conditions could all be decided.
    pub(crate) fn clause(&self, args: &Args) -> (usize, bool) {
        let clause = if self.rule.clauses().len() == 1 { Ok(0) } else { self.rule.clause_at(&self.variables(args)) };
        (clause.unwrap_or_else(|open| open), clause.is_ok())
    }

    /// What each end of `exact` rounds to. None for a NaN that the format cannot hold.
    pub(crate) fn roundings(&self, exact: &Interval) -> [Option<u64>; 2] {
        self.roundings_in(exact, self.rule.mode)
    }

    pub(crate) fn roundings_in(&self, exact: &Interval, mode: Mode) -> [Option<u64>; 2] {
        let (format, [low, high]) = (self.signature.result, exact.reals());
        [(low, &exact.low, -0.0), (high, &exact.high, 0.0)].map(|(real, End { value, .. }, zero)| match real {
            Some(real) => Some(format.round(real, mode)),
            None if exact.as_point().is_some() => format.encode(value.to_f64(), mode),
            // A zero at the end of a range may have either sign.
            None => format.encode(zero, mode),
        })
    }

    /// Grades a result under whichever clause it falls in.
    pub(crate) fn grade(&self, args: &Args, got: u64) -> Grade {
        match self.clause(args) {
            (clause, true) => self.judge(clause, args, got, Thresholds::INFINITE).grade,
            (_, false) => Grade::UNDECIDED,
        }
    }

    /// The correctly rounded result, if there is one and it can be decided.
    pub(crate) fn correct_result(&self, args: &Args) -> Option<u64> {
        self.judge(self.clause(args).0, args, 0, Thresholds::INFINITE).want
    }

    /// Judges a result under clause number `clause`, at ever higher precisions until everything about it is certain.
    pub(crate) fn judge(&self, clause: usize, args: &Args, got: u64, thresholds: Thresholds) -> Judgement {
        let clause = &self.rule.clauses()[clause];
        let mut first_sizes = None;
        for (attempt, &precision) in PRECISIONS.iter().enumerate() {
            let decision = self
                .enclose(args, precision)
                .and_then(|exact| self.decide(&EnclosedResult { clause, exact: &exact, args, got, precision }));
            let Some(Decision { grade, want, errors }) = decision else { continue };
            let is_scored = grade.bin().is_some();
            let sizes = *first_sizes.get_or_insert_with(|| {
                errors.as_ref().filter(|_| is_scored).map_or(ErrorSizes::ZERO, ErrorIntervals::sizes)
            });
            let (candidates, are_sure) =
                errors.map_or((Candidates::NONE, true), |errors| errors.candidates(thresholds, is_scored));
            let is_settled = are_sure && (want.is_some() || grade.kind() == ResultKind::NoEncoding);
            // An error that is exactly one of the grid's decimals never settles. Rounded up, it is still a true bound.
            if is_settled || attempt + 1 == PRECISIONS.len() {
                return Judgement { grade, want, candidates, sizes };
            }
        }
        Judgement::unmeasured(ResultKind::Undecided, None)
    }

    /// The error for an input at which a screen's judgement is not MPFR's.
    pub(crate) fn disagreement(&self, args: &Args) -> Error {
        Error::internal(message!(
            "internal error: the screen and MPFR disagree about {} at {}; please report this, and use <oracle mpfr> meanwhile",
            self.function.name(),
            describe_input(&named_arguments(self.function, self.signature), *args)
        ))
    }

    /// Whether some float argument's bits meet `test`.
    pub(crate) fn any_argument(&self, args: &Args, test: fn(lastbit_float::Format, u64) -> bool) -> bool {
        self.signature.args.iter().zip(args).any(|(kind, &bits)| kind.format().is_some_and(|format| test(format, bits)))
    }

    /// Whether some argument's value meets `test`.
    pub(super) fn any_value(&self, args: &Args, test: fn(f64) -> bool) -> bool {
        self.values(args)[..self.signature.args.len()].iter().any(|&value| test(value))
    }

    /// 2^(emax + 1), the first power of two that the format cannot hold. An infinite result is measured as this value.
    pub(crate) fn overflow_threshold(&self) -> Float {
        Float::with_val(1, 1) << (self.signature.result.max_exponent() + 1)
    }

    /// The ULP, absolute and relative errors of a result that is not NaN, against a finite exact value.
    pub(crate) fn errors(&self, exact: &Interval, got: u64, definition: Ulp, precision: u32) -> Option<ErrorIntervals> {
        let format = self.signature.result;
        let result = match format.value(got) {
            value if value.is_infinite() => Interval::exactly(value.signum()).scaled(format.max_exponent() + 1),
            value => Interval::exactly(value),
        };
        let magnitude = exact.clone().abs();
        let absolute = exact.sub(&result, precision).abs();
        // The enclosure may straddle a power of two, where the ulp changes.
        let units = magnitude.reals().map(|real| i32::try_from(-definition.exponent(format, real)).ok());
        let ulp = match (units[0]?, units[1]?) {
            (finest, coarsest) if finest == coarsest => absolute.scaled(finest),
            (finest, coarsest) => Interval { low: absolute.scaled(coarsest).low, high: absolute.scaled(finest).high },
        };
        let over_least_normal = || absolute.scaled(-format.min_exponent());
        let relative = match reaches(&magnitude, &Float::with_val(1, format.min_normal())) {
            Some(false) => over_least_normal(),
            // For a result far from the exact value, |1 - result/exact| is the tighter form. It is exactly 1 for a
            // result of zero.
            Some(true) if ulp.above(&pow2(format.precision() - 2)) => {
                Interval::exactly(1.0).sub(&result.div(exact, precision)?, precision).abs()
            }
            Some(true) => absolute.div(&magnitude, precision)?,
            None => {
                // The enclosure straddles the least normal number, so allow for both divisors.
                let low = absolute.div(&Interval::exactly(magnitude.outer().1), precision)?.low;
                Interval { low, high: over_least_normal().high }
            }
        };
        Some(ErrorIntervals { ulp, absolute, relative })
    }

    /// Whether a correctly rounded result has an error of 0 by convention: it is infinite or NaN, or the exact value is
    /// beyond the format's range.
    pub(crate) fn scores_zero(&self, exact: &Interval, got: u64) -> Option<bool> {
        match exact.is_real() && self.signature.result.value(got).is_finite() {
            true => reaches(&exact.clone().abs(), &self.overflow_threshold()),
            false => Some(true),
        }
    }

    /// The kind of a result before any excuse, or None if the enclosure is too wide to tell. `wants` are what the two
    /// ends of `exact` round to.
    fn compare(&self, exact: &Interval, got: u64, wants: [u64; 2]) -> Option<ResultKind> {
        let format = self.signature.result;
        let result = format.value(got);
        let [low, high] = wants.map(|want| format.value(want));
        if wants[0] != wants[1] || (low.is_nan() && exact.is_negative().is_none()) {
            // The correct result is not known yet, but a result outside its possible range is surely wrong.
            (low <= high && !(low..=high).contains(&result)).then_some(())?;
        } else if format.same(got, wants[0]) {
            return Some(ResultKind::Correct);
        }
        Some(if result.is_nan() {
            ResultKind::NanForNumber
        } else if low.is_nan() {
            ResultKind::NumberForNan
        } else if !exact.is_real()
            || (result.is_infinite() && reaches(&exact.clone().abs(), &self.overflow_threshold())?)
        {
            ResultKind::Infinity
        } else if result == 0.0 && low == 0.0 {
            ResultKind::ZeroSign
        } else {
            ResultKind::Misrounded
        })
    }

    /// Grades a result from one enclosure of the exact value. None if the enclosure is too wide to tell.
    fn decide(&self, enclosed: &EnclosedResult) -> Option<Decision> {
        let &EnclosedResult { clause, exact, args, got, precision } = enclosed;
        let [Some(low), Some(high)] = self.roundings(exact) else {
            return Some(Decision { grade: Grade::of(ResultKind::NoEncoding), want: None, errors: None });
        };
        let kind = self.compare(exact, got, [low, high])?;
        let want = agreed([low, high]);
        let unscored =
            |kind: ResultKind, errors: Option<ErrorIntervals>| Some(Decision { grade: Grade::of(kind), want, errors });
        if let Some(excuse) = self.excuse(enclosed, kind, [low, high])? {
            return unscored(excuse, None);
        }
        let errors = match kind {
            ResultKind::Correct if self.scores_zero(exact, got)? => {
                let zero = Interval::exactly(0.0);
                Some(ErrorIntervals { ulp: zero.clone(), absolute: zero.clone(), relative: zero })
            }
            ResultKind::Correct | ResultKind::Misrounded => Some(self.errors(exact, got, self.rule.ulp, precision)?),
            _ => None,
        };
        let standing = match &errors {
            Some(errors) => self.standing(enclosed, kind, [low, high], errors)?,
            None => Standing::Within,
        };
        let over = standing == Standing::Over;
        // The remaining excuses are tried only for a result that would otherwise count against the target: one that is
        // over the limit, a special mismatch, or misrounded where there is no limit.
        if over || kind.class() == ResultClass::Special || (clause.limits.is_empty() && kind == ResultKind::Misrounded)
        {
            let subsets = 1..1 << self.signature.args.len();
            if self.rule.allow.ftz && subsets.into_iter().any(|which| self.suits_flushed(clause, args, got, which)) {
                return unscored(ResultKind::FlushedInput, None);
            }
            if self.suits_other_zeros(clause, args, got) {
                return unscored(ResultKind::EitherZero, None);
            }
            if let (Some(limit), Some(measured)) = (&self.rule.abs_limit, &errors)
                && over
                && !measured.absolute.exceeds(&limit.exact)?
            {
                return unscored(ResultKind::WithinAbsLimit, errors);
            }
        }
        let Some(errors) = errors else { return unscored(kind, None) };
        // Bin b holds errors up to 2^(b - 1) ULP.
        let mut bin = 0;
        while bin + 1 < BINS && errors.ulp.exceeds(&pow2(bin as i32 - 1))? {
            bin += 1;
        }
        let mut grade = Grade::scored(kind == ResultKind::Correct, over, bin);
        if standing == Standing::Unbounded {
            grade.0 |= Grade::UNBOUNDED;
        }
        Some(Decision { grade, want, errors: Some(errors) })
    }
}
