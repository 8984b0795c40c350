//! Judging one result with MPFR. This is the definition that every faster path must agree with.

use crate::facts::{BINS, Class, Facts, Kind};
use crate::figure::{CAP, Figure, Grid};
use crate::findings::MAXIMA;
use crate::rule::{Clause, Rule, Variables};
use lastbit_float::{Args, MAX_ARGS, Mode, Ulp, pow2};
use lastbit_oracle::rug::Float;
use lastbit_oracle::{End, Function, Interval, PRECISIONS};
use lastbit_targets::Signature;

/// A function, its types and a rule.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Judge<'a> {
    pub function: &'a Function,
    pub signature: &'a Signature,
    pub rule: &'a Rule,
}

pub(crate) struct Judgement {
    pub facts: Facts,
    pub want: Option<u64>,
    /// For each maximum whose bar the error may exceed.
    pub figures: [Option<Figure>; MAXIMA],
    pub sizes: Sizes,
}

/// A rough ULP, absolute and relative error, or zeros. They do not depend on the bars.
pub(crate) type Sizes = [f64; 3];

/// How far a result is from the exact value.
pub(crate) struct Errors {
    pub ulp: Interval,
    pub absolute: Interval,
    /// Against the exact magnitude, or the least normal one if that is larger.
    pub relative: Interval,
}

/// One result, with one enclosure of its exact value.
pub(crate) struct Trial<'a> {
    pub clause: &'a Clause,
    pub exact: &'a Interval,
    pub args: &'a Args,
    pub got: u64,
    pub precision: u32,
}

/// What one enclosure of the exact value settles.
struct Ruling {
    facts: Facts,
    want: Option<u64>,
    /// Absent where the result counts toward no maximum.
    errors: Option<Errors>,
}

/// The same answer at both ends of an interval, or None.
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

    /// The exact value at `precision` bits.
    pub(crate) fn enclose(&self, args: &Args, precision: u32) -> Option<Interval> {
        self.function.enclose(&self.values(args)[..self.signature.args.len()], precision)
    }

    pub(crate) fn variables(&self, args: &Args) -> Variables {
        Variables::at(self.function.arguments(), self.values(args))
    }

    /// The number of the clause that judges this input, and whether it surely does.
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

    /// What the result is, and the correctly rounded one.
    pub(crate) fn classify(&self, args: &Args, got: u64) -> (Facts, Option<u64>) {
        let (clause, is_sure) = self.clause(args);
        let Judgement { facts, want, .. } = self.judge(clause, args, got, [f64::INFINITY; MAXIMA]);
        (if is_sure { facts } else { Facts::UNDECIDED }, want)
    }

    pub(crate) fn judge(&self, clause: usize, args: &Args, got: u64, bars: [f64; MAXIMA]) -> Judgement {
        let (clause, mut first_sizes) = (&self.rule.clauses()[clause], None);
        for (rung, &precision) in PRECISIONS.iter().enumerate() {
            let ruling = self
                .enclose(args, precision)
                .and_then(|exact| self.rule_on(&Trial { clause, exact: &exact, args, got, precision }));
            let Some(Ruling { facts, want, errors }) = ruling else { continue };
            let size = |errors: &Errors| {
                [&errors.ulp, &errors.absolute, &errors.relative].map(|error| error.high.value.to_f64().min(CAP))
            };
            let sizes = *first_sizes
                .get_or_insert_with(|| errors.as_ref().filter(|_| facts.bin().is_some()).map_or([0.0; 3], size));
            let (mut figures, mut settled) = ([None; MAXIMA], want.is_some() || facts.kind() == Kind::NoEncoding);
            if let Some(Errors { ulp, absolute, relative }) = &errors {
                let measures =
                    [(ulp, Grid::FINE), (absolute, Grid::FINE), (relative, Grid::FINE), (ulp, Grid::REGIONAL)];
                for (index, (error, grid)) in measures.into_iter().enumerate() {
                    // A result that the absolute limit excuses still has an absolute error.
                    if error.high.value > bars[index] && (facts.bin().is_some() || index == 1) {
                        let (figure, is_sure) = grid.figure(error);
                        (figures[index], settled) = (Some(figure), settled && is_sure);
                    }
                }
            }
            // An error that is exactly a decimal never settles; its upper figure is still a true bound.
            if settled || rung + 1 == PRECISIONS.len() {
                return Judgement { facts, want, figures, sizes };
            }
        }
        Judgement { facts: Facts::UNDECIDED, want: None, figures: [None; MAXIMA], sizes: [0.0; 3] }
    }

    /// The message for a screen that has been caught out.
    pub(crate) fn disagreement(&self, args: &Args) -> String {
        format!(
            "internal error: the screen and MPFR disagree about {} at {}; please report this, and use --oracle mpfr meanwhile",
            self.function.name(),
            crate::value::describe_input(self.function.arguments(), &self.signature.args, args)
        )
    }

    /// Whether some argument meets `test`.
    pub(crate) fn any_argument(&self, args: &Args, test: fn(lastbit_float::Format, u64) -> bool) -> bool {
        self.signature.args.iter().zip(args).any(|(kind, &bits)| kind.format().is_some_and(|format| test(format, bits)))
    }

    /// 2^(emax + 1), which an infinite result stands for.
    pub(crate) fn beyond(&self) -> Float {
        Float::with_val(1, 1) << (self.signature.result.max_exponent() + 1)
    }

    /// The errors of a result that is a number, against a real exact value.
    pub(crate) fn errors(&self, exact: &Interval, got: u64, definition: Ulp, precision: u32) -> Option<Errors> {
        let format = self.signature.result;
        let result = match format.value(got) {
            value if value.is_infinite() => Interval::exactly(value.signum()).scaled(format.max_exponent() + 1),
            value => Interval::exactly(value),
        };
        let (magnitude, absolute) = (exact.clone().abs(), exact.sub(&result, precision).abs());
        let units = magnitude.reals().map(|real| i32::try_from(-definition.exponent(format, real)).ok());
        let ulp = match (units[0]?, units[1]?) {
            (finest, coarsest) if finest == coarsest => absolute.scaled(finest),
            (finest, coarsest) => Interval { low: absolute.scaled(coarsest).low, high: absolute.scaled(finest).high },
        };
        let over_least_normal = || absolute.scaled(-format.min_exponent());
        let relative = match reaches(&magnitude, &Float::with_val(1, format.min_normal())) {
            Some(false) => over_least_normal(),
            // Far from the exact value this form is the tighter one: it gives a result of zero exactly 1.
            Some(true) if ulp.above(&pow2(format.precision() - 2)) => {
                Interval::exactly(1.0).sub(&result.div(exact, precision)?, precision).abs()
            }
            Some(true) => absolute.div(&magnitude, precision)?,
            None => {
                let low = absolute.div(&Interval::exactly(magnitude.outer().1), precision)?.low;
                Interval { low, high: over_least_normal().high }
            }
        };
        Some(Errors { ulp, absolute, relative })
    }

    /// Whether a correctly rounded result scores 0 by convention: it is no number, or the value is out of range.
    pub(crate) fn scores_zero(&self, exact: &Interval, got: u64) -> Option<bool> {
        match exact.is_real() && self.signature.result.value(got).is_finite() {
            true => reaches(&exact.clone().abs(), &self.beyond()),
            false => Some(true),
        }
    }

    /// The kind of a result before any excuse.
    fn compare(&self, exact: &Interval, got: u64, wants: [u64; 2]) -> Option<Kind> {
        let format = self.signature.result;
        let (result, [low, high]) = (format.value(got), wants.map(|want| format.value(want)));
        if wants[0] != wants[1] || (low.is_nan() && exact.is_negative().is_none()) {
            // The rounding is open, yet a result outside all that it could be is still wrong.
            (low <= high && !(low..=high).contains(&result)).then_some(())?;
        } else if format.same(got, wants[0]) {
            return Some(Kind::Correct);
        }
        Some(if result.is_nan() {
            Kind::NanForNumber
        } else if low.is_nan() {
            Kind::NumberForNan
        } else if !exact.is_real() || (result.is_infinite() && reaches(&exact.clone().abs(), &self.beyond())?) {
            Kind::Infinity
        } else if result == 0.0 && low == 0.0 {
            Kind::ZeroSign
        } else {
            Kind::Misrounded
        })
    }

    /// None if the enclosure is too wide to tell.
    fn rule_on(&self, trial: &Trial) -> Option<Ruling> {
        let &Trial { clause, exact, args, got, precision } = trial;
        let [Some(low), Some(high)] = self.roundings(exact) else {
            return Some(Ruling { facts: Facts::of(Kind::NoEncoding), want: None, errors: None });
        };
        let (kind, want) = (self.compare(exact, got, [low, high])?, agreed([low, high]));
        let unscored = |kind: Kind, errors: Option<Errors>| Some(Ruling { facts: Facts::of(kind), want, errors });
        if let Some(excuse) = self.waiver(trial, kind, [low, high])? {
            return unscored(excuse, None);
        }
        let errors = match kind {
            Kind::Correct if self.scores_zero(exact, got)? => {
                let zero = Interval::exactly(0.0);
                Some(Errors { ulp: zero.clone(), absolute: zero.clone(), relative: zero })
            }
            Kind::Correct | Kind::Misrounded => Some(self.errors(exact, got, self.rule.ulp, precision)?),
            _ => None,
        };
        let (over, is_lawless) =
            errors.as_ref().map_or(Some((false, false)), |errors| self.is_over(trial, kind, [low, high], errors))?;
        if over || kind.class() == Class::Special || (clause.limits.is_empty() && kind == Kind::Misrounded) {
            let subsets = 1..1 << self.signature.args.len();
            if self.rule.allow.ftz && subsets.into_iter().any(|which| self.suits_flushed(clause, args, got, which)) {
                return unscored(Kind::FlushedInput, None);
            }
            if self.suits_other_zeros(clause, args, got) {
                return unscored(Kind::EitherZero, None);
            }
            if let (Some(limit), Some(measured)) = (&self.rule.abs_limit, &errors)
                && over
                && !measured.absolute.exceeds(&limit.exact)?
            {
                return unscored(Kind::WithinAbsLimit, errors);
            }
        }
        let Some(errors) = errors else { return unscored(kind, None) };
        let mut bin = 0;
        while bin + 1 < BINS && errors.ulp.exceeds(&pow2(bin as i32 - 1))? {
            bin += 1;
        }
        let facts =
            Facts(Facts::scored(kind == Kind::Correct, over, bin).0 | if is_lawless { Facts::UNBOUNDED } else { 0 });
        Some(Ruling { facts, want, errors: Some(errors) })
    }
}
