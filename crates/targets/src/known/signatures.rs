//! Holding a call of a library's symbol to the signature that its name implies.
//!
//! A library has no types. A function that is called wrongly reads registers that were never set, and its figures then
//! mean nothing.

use super::{Known, Output, outputs, scalar};
use crate::{Abi, TargetOptions};
use lastbit_error::{Error, Result};
use lastbit_float::Format;

/// The suffixes of C's types that are passed as `float` or `double`.
pub(super) const REAL_TYPES: [(&str, Format); 5] =
    [("", Format::F64), ("f", Format::F32), ("f32", Format::F32), ("f64", Format::F64), ("f32x", Format::F64)];
/// The suffixes of those that have none, from C23 and libquadmath.
const OTHER_TYPES: [(&str, &str); 8] = [
    ("l", "works on long double"),
    ("f64x", "works on _Float64x"),
    ("f128", "works on _Float128"),
    ("f128x", "works on _Float128x"),
    ("q", "works on __float128"),
    ("d32", "works on _Decimal32"),
    ("d64", "works on _Decimal64"),
    ("d128", "works on _Decimal128"),
];

/// Functions that take or give something other than real floats, whatever their suffix.
const NOT_ON_FLOATS: [(&str, &str); 5] = [
    (
        "cabs cacos cacosh carg casin casinh catan catanh ccos ccosh cexp cimag clog clog10 conj cpow cproj creal csin \
         csinh csqrt ctan ctanh",
        "works on complex numbers",
    ),
    (
        "ilogb llogb lrint llrint lround llround fromfp fromfpx ufromfp ufromfpx expfrexp finite isnan isinf isfinite \
         isnormal signbit fpclassify issignaling iscanonical iseqsig",
        "returns an integer",
    ),
    ("nan getpayload setpayload setpayloadsig canonicalize totalorder totalordermag gamma_r", "takes a pointer"),
    ("nexttoward", "takes a long double"),
    ("signgam", "is a variable"),
];
const ON_INTEGERS: &str = "abs labs llabs imaxabs div ldiv lldiv imaxdiv";

/// C's rarer functions on floats: each with its name in the catalogue, if it has one, and how many floats it takes.
const RARE: [(&str, Option<&str>, usize); 14] = [
    ("drem", Some("remainder"), 2),
    ("pow10", Some("exp10"), 1),
    ("scalbln", Some("ldexp"), 2),
    ("scalb", None, 2),
    ("gamma", None, 1),
    ("significand", None, 1),
    ("nextup", None, 1),
    ("nextdown", None, 1),
    ("fmaximum_num", None, 2),
    ("fminimum_num", None, 2),
    ("fmaximum_mag", None, 2),
    ("fminimum_mag", None, 2),
    ("fmaximum_mag_num", None, 2),
    ("fminimum_mag_num", None, 2),
];
/// C23 names one of these by the result's type, the operation and the arguments' type, as in `fadd` and `f32addf64`.
const NARROWING: [&str; 6] = ["add", "sub", "mul", "div", "fma", "sqrt"];
/// C gives these a 64-bit integer. Where OpenCL's `int` is meant, it is the low half of the same register.
const WIDE_INTEGER: [&str; 4] = ["scalbln", "pown", "rootn", "compoundn"];
/// Scaling has long since overflowed or underflowed at the ends of `int`, so those of `long` are due the same results.
/// They show an exponent that is cut to 32 bits.
const WIDEST_EXPONENT: &str = "n == __INT_MAX__ ? __LONG_MAX__ : n == -__INT_MAX__ - 1 ? -__LONG_MAX__ - 1 : (long)n";

const WRAP_IT: &str = "call it from a C function on float or double, and sweep that as FILE.c:FUNCTION";

fn lists(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|listed| listed == word)
}

/// Without the marks of glibc's inner names, such as `__expf_finite`.
fn plain(symbol: &str) -> &str {
    symbol.strip_prefix("__").map_or(symbol, |name| name.strip_suffix("_finite").unwrap_or(name))
}

/// The operation of a narrowing function, and the result's format if there is one.
fn narrowing(stem: &str) -> Option<(&str, Option<Format>)> {
    let (f32, f64) = (Some(Format::F32), Some(Format::F64));
    [("f", f32), ("d", f64), ("f32", f32), ("f32x", f64), ("f64", f64), ("f64x", None)]
        .into_iter()
        .find_map(|(prefix, format)| Some((stem.strip_prefix(prefix).filter(|rest| NARROWING.contains(rest))?, format)))
}

/// The letters for the parameters of a C++ function outside any namespace, such as `dd` in `_Z3powdd`.
fn mangled_parameters(symbol: &str) -> Option<&str> {
    let rest = symbol.strip_prefix("_Z")?;
    let name = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    name.get(rest[..rest.len() - name.len()].parse::<usize>().ok()?..).filter(|letters| !letters.is_empty())
}

/// Why a function of this name cannot be called on floats, in words that follow the name.
pub(crate) fn obstacle(symbol: &str) -> Option<&'static str> {
    if symbol.starts_with("Sleef_") {
        return super::read(symbol).ok()?.is_none().then_some("takes or returns one of SLEEF's other types");
    } else if let Some(letters) = mangled_parameters(symbol) {
        let is_foreign = letters.starts_with(['e', 'g', 'C']) || letters.starts_with("St7complex");
        return is_foreign.then_some("works on complex numbers, or on floats wider than double");
    }
    let inner = symbol.strip_prefix("_ZGV").and_then(|rest| rest.split_once('_'));
    let name = plain(inner.map_or(symbol, |(_, name)| name));
    if lists(ON_INTEGERS, name) && inner.is_none() {
        return Some("works on integers");
    } else if scalar(name, name).is_some() {
        return None;
    }
    let (name, reentrant) = name.strip_suffix("_r").map_or((name, ""), |name| (name, "_r"));
    let stem = |suffix: &str| Some(format!("{}{reentrant}", name.strip_suffix(suffix)?));
    let suffixes = REAL_TYPES.iter().map(|(suffix, _)| *suffix).chain(OTHER_TYPES.map(|(suffix, _)| suffix));
    let by_stem = suffixes
        .chain(["f16"])
        .filter_map(stem)
        .find_map(|stem| NOT_ON_FLOATS.iter().find(|(stems, _)| lists(stems, &stem)).map(|(_, obstacle)| *obstacle));
    let is_real = |stem: &String| {
        outputs(stem, stem).is_some() || RARE.iter().any(|(rare, ..)| rare == stem) || narrowing(stem).is_some()
    };
    by_stem.or_else(|| {
        OTHER_TYPES.into_iter().find_map(|(suffix, obstacle)| stem(suffix).filter(is_real).map(|_| obstacle))
    })
}

/// What C or C++ means by a name that other libraries use freely, such as `fsqrt` or `gamma`.
fn rare(symbol: &str) -> Option<Known> {
    let unnamed = |format, arguments| Known { format: Some(format), arguments: Some(arguments), ..Known::default() };
    if let Some(letters) = mangled_parameters(symbol) {
        return letters.bytes().all(|letter| letter == b'd').then(|| unnamed(Format::F64, letters.len()));
    }
    let name = plain(symbol);
    let by_suffix = |(suffix, format): (&str, Format)| {
        let stem = name.strip_suffix(suffix)?;
        if let Some((operation, result)) = narrowing(stem).filter(|_| format == Format::F64) {
            let outputs = outputs(operation, symbol)?;
            return Some(Known { outputs, format: Some(result?), from: Some(format), ..Known::default() });
        }
        let &(_, function, arguments) = RARE.iter().find(|(rare, ..)| *rare == stem)?;
        let outputs = function.map(|function| (function, Output::Returned)).into_iter().collect();
        Some(Known { outputs, ..unnamed(format, arguments) })
    };
    scalar(name, symbol).or_else(|| REAL_TYPES.into_iter().find_map(by_suffix))
}

/// Refuses a format or a way of calling that the name rules out.
fn check_request(symbol: &str, known: &Known, is_system: bool, request: &TargetOptions) -> Result<()> {
    if request.abi.is_some_and(|abi| abi != Abi::Lanes(known.lanes)) {
        return Err(Error::usage(format!("`{symbol}` takes {} value(s) at a time; drop --abi", known.lanes)));
    }
    let Some(result) = known.format else { return Ok(()) };
    // A line of C converts its own arguments, but its value is read from the register that the function set.
    let from = request.from.filter(|_| request.call.is_none());
    let is_explicit = request.abi.is_some() || request.call.is_some();
    for (given, named) in [(request.format, result), (from, known.from.unwrap_or(result))] {
        let is_passed_alike = |given: Format| is_explicit && (given, named) == (Format::TF32, Format::F32);
        if let Some(given) = given.filter(|&given| given != named && !is_passed_alike(given)) {
            let otherwise = if is_system { "" } else { ". If it is not C's function, --abi overrules its name" };
            return Err(Error::usage(format!(
                "by its name `{symbol}` is {named}, not {given}; drop the format{otherwise}"
            )));
        }
    }
    Ok(())
}

/// How to call a library's `symbol`, of which `known` is what `read` gave. The system's libraries follow C. In any
/// other, `--abi` or `--call` overrules a name.
pub(crate) fn settle(symbol: &str, known: Option<Known>, is_system: bool, request: &TargetOptions) -> Result<Known> {
    let is_explicit = request.abi.is_some() || request.call.is_some();
    if is_explicit && !is_system {
        return Ok(known.unwrap_or_default());
    } else if let Some(obstacle) = obstacle(symbol) {
        return Err(Error::usage(format!(
            "by its name `{symbol}` {obstacle}, so it cannot be called on floats; {WRAP_IT}"
        )));
    }
    let mut known = match (known, rare(symbol)) {
        (Some(known), _) => known,
        (None, Some(rare)) if is_system => rare,
        (None, Some(rare)) => {
            let [result, given] = [rare.format, request.format].map(|format| format.unwrap_or(Format::F32));
            if (given, request.from.unwrap_or(given)) == (result, rare.from.unwrap_or(result)) {
                rare
            } else if request.format.is_some() {
                Known::default()
            } else {
                let from = rare.from.map(|from| format!(" --from {from}")).unwrap_or_default();
                return Err(Error::usage(format!(
                    "by its name `{symbol}` needs --format {result}{from}; give that, or the --format that it really has"
                )));
            }
        }
        (None, None) if is_system && !is_explicit => {
            return Err(Error::usage(format!("`{symbol}` is none of C's functions from floats to floats; {WRAP_IT}")));
        }
        (None, None) => Known::default(),
    };
    if known.may_be_double && known.format.or(request.format).is_none() {
        return Err(Error::usage(format!(
            "{} lanes of f32 would not fill a vector of `{symbol}`; add its --format",
            known.lanes
        )));
    }
    check_request(symbol, &known, is_system, request)?;
    if known.lanes == 1 && WIDE_INTEGER.iter().any(|stem| symbol.starts_with(stem)) {
        let n = if symbol.starts_with("scalbln") { WIDEST_EXPONENT } else { "(long long)n" };
        known.outputs.iter_mut().for_each(|(_, output)| *output = Output::Line(format!("{symbol}(x, {n})")));
    }
    Ok(known)
}
