//! The names of C's scalar functions, such as `expf` and `lgamma_r`.

use super::info::{Output, Returned, SymbolInfo};
use lastbit_float::{Format, names};
use lastbit_oracle::Function;

/// The suffixes of the C types that are passed as `float` or `double`.
pub(super) const REAL_SUFFIXES: [(&str, Format); 5] =
    [("", Format::F64), ("f", Format::F32), ("f32", Format::F32), ("f64", Format::F64), ("f32x", Format::F64)];

/// The names that C or its math libraries have, for which no suffix means `double`. Any other name of the catalogue,
/// such as `silu`, implies no format.
const IN_C: &str = "\
    fma mad sqrt rsqrt cbrt hypot pow powr pown rootn compoundn exp exp2 exp10 expm1 exp2m1 exp10m1 log ln log2 \
    log10 log1p logp1 log2p1 log10p1 sin cos tan sinpi cospi tanpi asin arcsin acos arccos atan arctan asinpi acospi \
    atanpi atan2 arctan2 atan2pi sinh cosh tanh asinh arcsinh acosh arccosh atanh arctanh erf erfc tgamma lgamma j0 \
    j1 y0 y1 jn yn floor ceil trunc round roundeven rint nearbyint modf frexp logb ldexp scalbn fmod remainder fabs \
    abs copysign nextafter fdim fmax max fmin min fmaximum fminimum fmaxmag fminmag sincos sincospi remquo lgamma_r";

/// One result of a C function that also writes through a pointer.
struct PointerOutput {
    /// The C function's name without its suffix.
    stem: &'static str,
    /// The result's name in the catalogue.
    function: &'static str,
    /// A line of C whose value is the result. `F` stands for the symbol, and `spare` is room for two results.
    line: &'static str,
}

const POINTER_OUTPUTS: &[PointerOutput] = &[
    PointerOutput { stem: "sincos", function: "sin", line: "F(x, spare, spare + 1), spare[0]" },
    PointerOutput { stem: "sincos", function: "cos", line: "F(x, spare, spare + 1), spare[1]" },
    PointerOutput { stem: "sincospi", function: "sinpi", line: "F(x, spare, spare + 1), spare[0]" },
    PointerOutput { stem: "sincospi", function: "cospi", line: "F(x, spare, spare + 1), spare[1]" },
    PointerOutput { stem: "modf", function: "modf", line: "F(x, spare)" },
    PointerOutput { stem: "modf", function: "trunc", line: "F(x, spare), spare[0]" },
    PointerOutput { stem: "frexp", function: "frexp", line: "F(x, (int *)(void *)spare)" },
    PointerOutput { stem: "remquo", function: "remainder", line: "F(x, y, (int *)(void *)spare)" },
    PointerOutput { stem: "lgamma_r", function: "lgamma", line: "F(x, (int *)(void *)spare)" },
];

/// Whether `word` is one of these words, which are separated by spaces.
pub(super) fn is_listed(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|listed| listed == word)
}

/// A name without a type's suffix, if it has that suffix. The suffix goes before any `_r`, as in `lgammaf_r`.
pub(super) fn stem(name: &str, suffix: &str) -> Option<String> {
    let (name, reentrant) = name.strip_suffix("_r").map_or((name, ""), |name| (name, "_r"));
    Some(format!("{}{reentrant}", name.strip_suffix(suffix)?))
}

/// The results of the function with this stem, when it is called as `symbol`. None if the catalogue lacks it.
pub(super) fn outputs(stem: &str, symbol: &str) -> Option<Vec<Output>> {
    let by_line = |output: &PointerOutput| Output {
        function: output.function,
        returned: Returned::ByLine(output.line.replace('F', symbol)),
    };
    let outputs: Vec<Output> = POINTER_OUTPUTS.iter().filter(|output| output.stem == stem).map(by_line).collect();
    if !outputs.is_empty() {
        return Some(outputs);
    }
    // C's `abs` takes an integer.
    let listing = Function::listings().find(|listing| listing.names.contains(&stem) && stem != "abs")?;
    Some(vec![Output { function: listing.names[0], returned: Returned::AsValue }])
}

/// What C means by `name`. The function is called as `symbol`, which differs for an alias such as `__expf_finite`.
pub(super) fn describe(name: &str, symbol: &str) -> Option<SymbolInfo> {
    REAL_SUFFIXES.into_iter().chain([("f16", Format::F16)]).find_map(|(suffix, format)| {
        let stem = stem(name, suffix)?;
        let format = (!suffix.is_empty() || is_listed(&stem, IN_C)).then_some(format);
        Some(SymbolInfo { outputs: outputs(&stem, symbol)?, format, ..SymbolInfo::default() })
    })
}

/// The C name that `typed` is most likely a misspelling of.
pub(crate) fn nearest_c_name(typed: &str) -> Option<String> {
    let catalogued = Function::listings().map(|listing| listing.names[0]);
    let stems = catalogued.chain(POINTER_OUTPUTS.iter().map(|output| output.stem));
    let in_c = stems.filter(|stem| is_listed(stem, IN_C));
    let all: Vec<String> = in_c.flat_map(|stem| [format!("{stem}f"), stem.to_owned()]).collect();
    names::nearest(typed, all.iter().map(String::as_str)).filter(|&name| name != typed).map(str::to_owned)
}
