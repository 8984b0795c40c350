//! Everything that can be said about one input and its result.

use super::grade::Grade;
use super::judge::Judge;
use super::rounded_error::MAX_ERROR;
use lastbit_float::{Args, Ulp};
use lastbit_oracle::rug::Float;
use lastbit_oracle::{End, Interval, PRECISIONS, parse_decimal};
use lastbit_schema::{ResultClass, ResultKind, Verdict};

const DIGITS: usize = 40;

/// The exact value at one input, and the judgement of a result.
pub struct Explanation {
    /// The exact value in decimal, to 40 digits. None if even that is undecided.
    pub exact: Option<String>,
    /// `above` or `below`: which side of the printed digits the exact value is on. It is given if a run of zeros makes
    /// the digits look exact, or if they are only a bound.
    pub side: Option<&'static str>,
    /// The correctly rounded result, if there is one and it is known.
    pub want: Option<u64>,
    /// The base-2 logarithm of the exact value's ulp.
    pub ulp_exponent: Option<i64>,
    /// None if no result was given.
    pub scored: Option<ScoredResult>,
    /// Whether the result meets the rule.
    pub verdict: Verdict,
}

/// The judgement of a result.
pub struct ScoredResult {
    /// The result's bits.
    pub got: u64,
    /// How it is right or wrong.
    pub kind: ResultKind,
    /// Its ULP error, rounded up. None for a NaN mismatch, or if undecided.
    pub ulp: Option<f64>,
    /// The error by each other definition of ulp that gives a different figure.
    pub other_ulps: Vec<(Ulp, f64)>,
}

/// A value to 40 digits. Trailing zeros are dropped only if the shorter decimal is exactly right.
fn decimal(value: &Float, is_exact: bool) -> String {
    let (negative, digits, exponent) = value.to_sign_string_exp(10, Some(DIGITS));
    let sign = if negative && !value.is_nan() { "-" } else { "" };
    let Some(exponent) = exponent else { return format!("{sign}{}", digits.to_lowercase()) };
    let (digits, suffix) = match exponent {
        1..=21 => (format!("{}.{}", &digits[..exponent as usize], &digits[exponent as usize..]), String::new()),
        -4..=0 => (format!("0.{}{digits}", "0".repeat(-exponent as usize)), String::new()),
        _ => (format!("{}.{}", &digits[..1], &digits[1..]), format!("e{}", exponent - 1)),
    };
    let short = format!("{sign}{}{suffix}", digits.trim_end_matches('0').trim_end_matches('.'));
    if is_exact && parse_decimal(&short).is_some_and(|short| *value == short) {
        short
    } else {
        format!("{sign}{digits}{suffix}")
    }
}

/// The error rounded up to an f64 whose printed decimal is also no less than the error.
fn printable(error: &Interval) -> f64 {
    let value = error.outer().1.min(MAX_ERROR);
    let prints_less =
        value < MAX_ERROR && parse_decimal(&format!("{value:e}")).is_some_and(|printed| error.high.value > printed);
    if prints_less { value.next_up() } else { value }
}

/// The digits and the side of [`Explanation`], if the enclosure settles them.
fn exact_digits(exact: &Interval) -> (Option<String>, Option<&'static str>) {
    let [low, high] = [&exact.low, &exact.high].map(|end| decimal(&end.value, exact.as_point().is_some()));
    if low == high {
        let looks_exact = low.contains("000000") || low == "0" || low == "-0";
        let side = parse_decimal(&low)
            .filter(|_| looks_exact)
            .and_then(|shown| if exact.above(&shown) { Some("above") } else { exact.below(&shown).then_some("below") });
        return (Some(low), side);
    }
    // A value beyond MPFR's range of exponents is known from one side only.
    let is_only_end = |end: &End, other: &End| end.value.is_normal() && other.open && !other.value.is_normal();
    if is_only_end(&exact.low, &exact.high) {
        (Some(low), Some("above"))
    } else if is_only_end(&exact.high, &exact.low) {
        (Some(high), Some("below"))
    } else {
        (None, None)
    }
}

/// With only one input to judge, the highest precision is affordable from the start.
const PRECISION: u32 = PRECISIONS[PRECISIONS.len() - 1];

/// Measures a result of this kind by each definition of ulp. `want` is the correctly rounded result.
fn score(judge: Judge, exact: Option<&Interval>, want: Option<u64>, got: u64, kind: ResultKind) -> ScoredResult {
    let format = judge.signature.result;
    let error = |definition: Ulp| {
        let exact = exact.filter(|_| kind != ResultKind::Undecided)?;
        if want.is_some_and(|want| format.same(got, want)) && judge.scores_zero(exact, got)? {
            Some(0.0)
        } else if exact.is_nan() || [Some(got), want].into_iter().flatten().any(|bits| format.value(bits).is_nan()) {
            None
        } else if exact.is_real() {
            judge.errors(exact, got, definition, PRECISION).map(|errors| printable(&errors.ulp))
        } else {
            Some(MAX_ERROR)
        }
    };
    let ulp = error(judge.rule.ulp);
    let others = Ulp::ALL.into_iter().filter_map(|definition| Some((definition, error(definition)?)));
    ScoredResult { got, kind, ulp, other_ulps: others.filter(|&(_, other)| Some(other) != ulp).collect() }
}

fn verdict(judge: Judge, args: &Args, grade: Grade) -> Verdict {
    let class = grade.kind().class();
    let has_limit = !judge.rule.clauses()[judge.clause(args).0].limits.is_empty();
    if class == ResultClass::Undecided {
        Verdict::Incomplete
    } else if judge.rule.limit.is_some() && (grade.is_over() || class == ResultClass::Special) {
        Verdict::Fail
    } else if has_limit && !grade.is_unbounded() && grade.kind() != ResultKind::OutsideDomain {
        Verdict::Pass
    } else {
        Verdict::Measured
    }
}

/// Explains the function at `args`, and `got` as its result.
pub fn explain(judge: Judge, args: &Args, got: Option<u64>) -> Explanation {
    let format = judge.signature.result;
    let exact = judge.enclose(args, PRECISION);
    let roundings = exact.as_ref().map(|exact| judge.roundings(exact)).filter(|[low, high]| low == high);
    let want = roundings.and_then(|[want, _]| want);
    let (digits, side) = exact.as_ref().map_or((None, None), exact_digits);
    let grade = got.map(|got| judge.grade(args, got));
    let scored = got.zip(grade).map(|(got, grade)| score(judge, exact.as_ref(), want, got, grade.kind()));
    let verdict = match grade {
        Some(grade) => verdict(judge, args, grade),
        None if roundings.is_none() => Verdict::Incomplete,
        None => Verdict::Measured,
    };
    let ulp_exponent =
        exact.filter(Interval::is_real).map(|exact| judge.rule.ulp.exponent(format, exact.abs().reals()[0]));
    Explanation { exact: digits, side, want, ulp_exponent, scored, verdict }
}
