//! Checking a call of a library's symbol against the signature that its name implies.
//!
//! A library has no types. A function that is called wrongly reads registers that were never set, and the errors that
//! we measure then mean nothing.

use super::info::{Output, Returned, SymbolInfo};
use super::scalar::{self, REAL_SUFFIXES, is_listed};
use super::vector::{self, ABI_PREFIX, SLEEF_PREFIX};
use crate::options::{Abi, TargetOptions};
use lastbit_error::{Error, Message, Result, message};
use lastbit_float::Format;

/// The suffixes, from C23 and libquadmath, of the types that lastbit has no format for, each with the reason to give.
const OTHER_SUFFIXES: [(&str, &str); 8] = [
    ("l", "works on long double"),
    ("f64x", "works on _Float64x"),
    ("f128", "works on _Float128"),
    ("f128x", "works on _Float128x"),
    ("q", "works on __float128"),
    ("d32", "works on _Decimal32"),
    ("d64", "works on _Decimal64"),
    ("d128", "works on _Decimal128"),
];

/// Functions that take or return something other than real floats, whatever their suffix, with the reason to give.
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

/// One of C's less common functions on floats.
struct RareFunction {
    stem: &'static str,
    /// Its name in the catalogue, if it is there.
    function: Option<&'static str>,
    arguments: usize,
}

const RARE_FUNCTIONS: [RareFunction; 14] = [
    RareFunction { stem: "drem", function: Some("remainder"), arguments: 2 },
    RareFunction { stem: "pow10", function: Some("exp10"), arguments: 1 },
    RareFunction { stem: "scalbln", function: Some("ldexp"), arguments: 2 },
    RareFunction { stem: "scalb", function: None, arguments: 2 },
    RareFunction { stem: "gamma", function: None, arguments: 1 },
    RareFunction { stem: "significand", function: None, arguments: 1 },
    RareFunction { stem: "nextup", function: None, arguments: 1 },
    RareFunction { stem: "nextdown", function: None, arguments: 1 },
    RareFunction { stem: "fmaximum_num", function: None, arguments: 2 },
    RareFunction { stem: "fminimum_num", function: None, arguments: 2 },
    RareFunction { stem: "fmaximum_mag", function: None, arguments: 2 },
    RareFunction { stem: "fminimum_mag", function: None, arguments: 2 },
    RareFunction { stem: "fmaximum_mag_num", function: None, arguments: 2 },
    RareFunction { stem: "fminimum_mag_num", function: None, arguments: 2 },
];

/// C23 has forms of these that round to a narrower type. Their names are the result's type, the operation and the
/// arguments' type, as in `fadd` and `f32addf64`.
const NARROWING_OPERATIONS: &str = "add sub mul div fma sqrt";
/// The prefix for each type of result, with its format if lastbit has one.
const NARROWING_PREFIXES: [(&str, Option<Format>); 6] = [
    ("f", Some(Format::F32)),
    ("d", Some(Format::F64)),
    ("f32", Some(Format::F32)),
    ("f32x", Some(Format::F64)),
    ("f64", Some(Format::F64)),
    ("f64x", None),
];

/// In C these take a 64-bit integer, so we pass one. A function that takes OpenCL's `int` instead still works, since it
/// reads the low half of the same register.
const TAKING_LONG: [&str; 4] = ["scalbln", "pown", "rootn", "compoundn"];
/// Our `n` is an `int`, and this widens its two extremes to those of `long`. Scaling overflows or underflows long
/// before either, so the right results are the same; but a `scalbln` that cuts its exponent to 32 bits is caught.
const WIDEST_EXPONENT: &str = "n == __INT_MAX__ ? __LONG_MAX__ : n == -__INT_MAX__ - 1 ? -__LONG_MAX__ - 1 : (long)n";

const WRAP_IT: &str = "call it from a C function on float or double, and sweep that as FILE.c:FUNCTION";

/// The public name of one of glibc's aliases: `expf` for `__expf_finite`.
fn public_name(symbol: &str) -> &str {
    symbol.strip_prefix("__").map_or(symbol, |name| name.strip_suffix("_finite").unwrap_or(name))
}

/// A function such as `fadd`, without the suffix for its arguments' type.
struct Narrowing<'a> {
    operation: &'a str,
    result: Option<Format>,
}

fn narrowing(stem: &str) -> Option<Narrowing<'_>> {
    NARROWING_PREFIXES.into_iter().find_map(|(prefix, result)| {
        let operation = stem.strip_prefix(prefix).filter(|rest| is_listed(rest, NARROWING_OPERATIONS))?;
        Some(Narrowing { operation, result })
    })
}

/// The letters for the parameters of a C++ function outside any namespace, such as `dd` in `_Z3powdd`.
fn mangled_parameters(symbol: &str) -> Option<&str> {
    let counted = symbol.strip_prefix("_Z")?;
    let name_and_parameters = counted.trim_start_matches(|c: char| c.is_ascii_digit());
    let name_length: usize = counted[..counted.len() - name_and_parameters.len()].parse().ok()?;
    name_and_parameters.get(name_length..).filter(|letters| !letters.is_empty())
}

/// Why a function of this name cannot be called on floats, in words that follow the name. None if nothing says so.
pub(crate) fn why_not_on_floats(symbol: &str) -> Option<&'static str> {
    if let Some(name) = symbol.strip_prefix(SLEEF_PREFIX) {
        return vector::describe_sleef(name).is_none().then_some("takes or returns one of SLEEF's other types");
    } else if let Some(letters) = mangled_parameters(symbol) {
        // In a mangled name `e` is long double, `g` is __float128, and `C` is C's _Complex.
        let is_foreign = letters.starts_with(['e', 'g', 'C']) || letters.starts_with("St7complex");
        return is_foreign.then_some("works on complex numbers, or on floats wider than double");
    }
    let vectorised = symbol.strip_prefix(ABI_PREFIX).and_then(|rest| rest.split_once('_')).map(|(_, name)| name);
    let name = public_name(vectorised.unwrap_or(symbol));
    if is_listed(name, ON_INTEGERS) && vectorised.is_none() {
        return Some("works on integers");
    } else if scalar::describe(name, name).is_some() {
        return None;
    }
    let suffixes = REAL_SUFFIXES.iter().map(|(suffix, _)| *suffix).chain(OTHER_SUFFIXES.map(|(suffix, _)| suffix));
    let by_stem = suffixes
        .chain(["f16"])
        .filter_map(|suffix| scalar::stem(name, suffix))
        .find_map(|stem| NOT_ON_FLOATS.iter().find(|(stems, _)| is_listed(&stem, stems)).map(|(_, reason)| *reason));
    let is_c_function = |stem: &String| {
        scalar::outputs(stem, stem).is_some()
            || RARE_FUNCTIONS.iter().any(|rare| rare.stem == stem)
            || narrowing(stem).is_some()
    };
    let by_suffix = |(suffix, reason)| scalar::stem(name, suffix).filter(is_c_function).map(|_| reason);
    by_stem.or_else(|| OTHER_SUFFIXES.into_iter().find_map(by_suffix))
}

/// What C or C++ means by a name that other libraries often use for something else, such as `fsqrt` or `gamma`.
fn describe_rare(symbol: &str) -> Option<SymbolInfo> {
    let types_only =
        |format, arguments| SymbolInfo { format: Some(format), arguments: Some(arguments), ..SymbolInfo::default() };
    if let Some(letters) = mangled_parameters(symbol) {
        return letters.bytes().all(|letter| letter == b'd').then(|| types_only(Format::F64, letters.len()));
    }
    let name = public_name(symbol);
    let by_suffix = |(suffix, format): (&str, Format)| {
        let stem = name.strip_suffix(suffix)?;
        if let Some(Narrowing { operation, result }) = narrowing(stem).filter(|_| format == Format::F64) {
            let outputs = scalar::outputs(operation, symbol)?;
            return Some(SymbolInfo { outputs, format: Some(result?), from: Some(format), ..SymbolInfo::default() });
        }
        let rare = RARE_FUNCTIONS.iter().find(|rare| rare.stem == stem)?;
        let output = rare.function.map(|function| Output { function, returned: Returned::AsValue });
        Some(SymbolInfo { outputs: Vec::from_iter(output), ..types_only(format, rare.arguments) })
    };
    scalar::describe(name, symbol).or_else(|| REAL_SUFFIXES.into_iter().find_map(by_suffix))
}

/// For a rare C name in a library that is not the system's. It is C's function if the options agree with C, and another
/// if they give another format. If only the default of f32 disagrees, the user must say which.
fn confirm_rare(symbol: &str, in_c: SymbolInfo, options: &TargetOptions) -> Result<SymbolInfo> {
    let result = in_c.format.unwrap_or(Format::F32);
    let given = options.format.unwrap_or(Format::F32);
    if given == result && options.from.unwrap_or(given) == in_c.from.unwrap_or(result) {
        Ok(in_c)
    } else if options.format.is_some() {
        Ok(SymbolInfo::default())
    } else {
        let from = in_c.from.map(|from| message!(" <from {}>", from)).unwrap_or_default();
        Err(Error::usage(message!(
            "by its name `{}` needs <format {}>{}; give that, or the <format> that it really has",
            symbol,
            result,
            from
        )))
    }
}

/// Refuses a format or a way of calling that the name rules out.
fn check_options(symbol: &str, info: &SymbolInfo, is_system: bool, options: &TargetOptions) -> Result<()> {
    if options.abi.is_some_and(|abi| abi != Abi::Lanes(info.lanes)) {
        return Err(Error::usage(message!("`{}` takes {} value(s) at a time; drop <abi>", symbol, info.lanes)));
    }
    let Some(result) = info.format else { return Ok(()) };
    // A line of C converts its own arguments, but its value is read from the register that the function set.
    let from = options.from.filter(|_| options.call.is_none());
    for (given, named) in [(options.format, result), (from, info.from.unwrap_or(result))] {
        // A tf32 value is stored in a `float`.
        let is_passed_alike = |given| options.describes_call() && given == Format::TF32 && named == Format::F32;
        if let Some(given) = given.filter(|&given| given != named && !is_passed_alike(given)) {
            let otherwise = match is_system {
                true => Message::default(),
                false => message!(". If it is not C's function, <abi> overrules its name"),
            };
            let cause = message!("by its name `{}` is {}, not {}; drop the format{}", symbol, named, given, otherwise);
            return Err(Error::usage(cause));
        }
    }
    Ok(())
}

/// Decides how to call a library's `symbol`, given what [`super::describe`] said of it. The system's libraries are
/// known to follow C. In any other, an ABI or a line of C from the user overrules the name.
pub(crate) fn check_signature(
    symbol: &str,
    described: Option<SymbolInfo>,
    is_system: bool,
    options: &TargetOptions,
) -> Result<SymbolInfo> {
    if options.describes_call() && !is_system {
        return Ok(described.unwrap_or_default());
    } else if let Some(reason) = why_not_on_floats(symbol) {
        let cause = format!("by its name `{symbol}` {reason}, so it cannot be called on floats; {WRAP_IT}");
        return Err(Error::usage(cause));
    }
    let mut info = match (described, describe_rare(symbol)) {
        (Some(info), _) => info,
        (None, Some(rare)) if is_system => rare,
        (None, Some(rare)) => confirm_rare(symbol, rare, options)?,
        (None, None) if is_system && !options.describes_call() => {
            return Err(Error::usage(format!("`{symbol}` is none of C's functions from floats to floats; {WRAP_IT}")));
        }
        (None, None) => SymbolInfo::default(),
    };
    if info.may_be_double && info.format.or(options.format).is_none() {
        let cause = message!("{} lanes of f32 would not fill a vector of `{}`; add its <format>", info.lanes, symbol);
        return Err(Error::usage(cause));
    }
    check_options(symbol, &info, is_system, options)?;
    if info.lanes == 1 && TAKING_LONG.iter().any(|stem| symbol.starts_with(stem)) {
        let n = if symbol.starts_with("scalbln") { WIDEST_EXPONENT } else { "(long long)n" };
        info.outputs.iter_mut().for_each(|output| output.returned = Returned::ByLine(format!("{symbol}(x, {n})")));
    }
    Ok(info)
}
