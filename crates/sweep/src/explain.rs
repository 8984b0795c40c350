//! Everything that can be said of one result.

use crate::facts::{Class, Facts, Kind};
use crate::figure::CAP;
use crate::judge::Judge;
use crate::rule::Verdict;
use lastbit_float::{Args, Ulp};
use lastbit_oracle::rug::Float;
use lastbit_oracle::{Interval, PRECISIONS, parse_decimal};

const DIGITS: usize = 40;

/// The exact value at one input, and the judgement of a result.
#[allow(missing_docs)]
pub struct Explanation {
    /// In decimal, to 40 digits. None if even that is undecided.
    pub exact: Option<String>,
    /// Whether the exact value is above those digits or below, where they end in zeros that might mislead.
    pub side: Option<&'static str>,
    pub want: Option<u64>,
    /// The base-2 logarithm of the exact value's ulp.
    pub ulp_exponent: Option<i64>,
    pub scored: Option<Scored>,
    pub verdict: Verdict,
}

/// The judgement of a result.
#[allow(missing_docs)]
pub struct Scored {
    pub got: u64,
    pub kind: Kind,
    /// Rounded up. None for a NaN mismatch, or if undecided.
    pub ulp: Option<f64>,
    /// The error by each other definition of ulp that gives another.
    pub other_ulps: Vec<(Ulp, f64)>,
}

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

/// The least f64 that prints as no less than the error.
fn printable(error: &Interval) -> f64 {
    let value = error.outer().1.min(CAP);
    let prints_less =
        value < CAP && parse_decimal(&format!("{value:e}")).is_some_and(|printed| error.high.value > printed);
    if prints_less { value.next_up() } else { value }
}

/// Explains the function at `args`, and `got` as its result.
pub fn explain(judge: Judge, args: &Args, got: Option<u64>) -> Explanation {
    // One input can afford the highest precision at once.
    let (format, precision) = (judge.signature.result, PRECISIONS[PRECISIONS.len() - 1]);
    let exact = judge.enclose(args, precision);
    let roundings = exact.as_ref().map(|exact| judge.roundings(exact)).filter(|[low, high]| low == high);
    let (text, side) = exact.as_ref().map_or((None, None), |exact| {
        let [low, high] = [&exact.low, &exact.high].map(|end| decimal(&end.value, exact.as_point().is_some()));
        let number =
            |text: &str| parse_decimal(text).filter(|_| text.contains("000000") || text == "0" || text == "-0");
        // Past MPFR's range only one end is known.
        let known = [(&exact.low, &exact.high), (&exact.high, &exact.low)]
            .into_iter()
            .position(|(end, other)| end.value.is_normal() && other.open && !other.value.is_normal());
        match known {
            _ if low == high => {
                let side = number(&low).and_then(|shown| {
                    if exact.above(&shown) { Some("above") } else { exact.below(&shown).then_some("below") }
                });
                (Some(low), side)
            }
            Some(0) => (Some(low), Some("above")),
            Some(_) => (Some(high), Some("below")),
            None => (None, None),
        }
    });
    let (scored, facts) = got.map_or((None, Facts::UNDECIDED), |got| {
        let facts = judge.classify(args, got).0;
        let kind = facts.kind();
        let error = |definition: Ulp| {
            let exact = exact.as_ref().filter(|_| kind != Kind::Undecided)?;
            let want = roundings.and_then(|[want, _]| want);
            if want.is_some_and(|want| format.same(got, want)) && judge.scores_zero(exact, got)? {
                Some(0.0)
            } else if exact.is_nan() || [Some(got), want].into_iter().flatten().any(|bits| format.value(bits).is_nan())
            {
                None
            } else if exact.is_real() {
                judge.errors(exact, got, definition, precision).map(|errors| printable(&errors.ulp))
            } else {
                Some(CAP)
            }
        };
        let ulp = error(judge.rule.ulp);
        let others = Ulp::ALL.into_iter().filter_map(|definition| Some((definition, error(definition)?)));
        (Some(Scored { got, kind, ulp, other_ulps: others.filter(|&(_, other)| Some(other) != ulp).collect() }), facts)
    });
    let verdict = match scored.as_ref().map(|scored| scored.kind.class()) {
        Some(Class::Undecided) => Verdict::Incomplete,
        None if roundings.is_none() => Verdict::Incomplete,
        Some(class) if judge.rule.limit.is_some() && (facts.is_over() || class == Class::Special) => Verdict::Fail,
        Some(_) if facts.0 & Facts::UNBOUNDED != 0 || facts.kind() == Kind::OutsideDomain => Verdict::Measured,
        Some(_) if !judge.rule.clauses()[judge.clause(args).0].limits.is_empty() => Verdict::Pass,
        _ => Verdict::Measured,
    };
    let ulp_exponent =
        exact.filter(Interval::is_real).map(|exact| judge.rule.ulp.exponent(format, exact.abs().reals()[0]));
    Explanation { exact: text, side, want: roundings.and_then(|[want, _]| want), ulp_exponent, scored, verdict }
}
