//! The built-in functions of each language: what each computes, and how it is written.

use super::Backend;
use lastbit_float::{Format, Rounding};
use lastbit_oracle::Function;

/// Each is its own kernel, so that a reciprocal is never compiled as a division of two unknowns.
const OPERATORS: [(&str, &str); 5] =
    [("add", "x + y"), ("sub", "x - y"), ("mul", "x * y"), ("div", "x / y"), ("recip", "ONE / x")];

/// Those with a second output, which goes to `spare` or to the integer `whole`: a name, a function, and how to get it.
const OUTPUTS: &[(&[Backend], &str, &str, &str)] = &[
    (&[Backend::OpenCl], "sincos", "sin", "F(x, &spare)"),
    (&[Backend::OpenCl], "sincos", "cos", "(F(x, &spare), spare)"),
    (&[Backend::OpenCl], "fract", "fract", "F(x, &spare)"),
    (&[Backend::Cuda], "sincos", "sin", "(F(x, &spare, &other), spare)"),
    (&[Backend::Cuda], "sincos", "cos", "(F(x, &other, &spare), spare)"),
    (&[Backend::OpenCl, Backend::Cuda], "modf", "modf", "F(x, &spare)"),
    (&[Backend::OpenCl, Backend::Cuda], "frexp", "frexp", "F(x, &whole)"),
    (&[Backend::OpenCl, Backend::Cuda], "remquo", "remainder", "F(x, y, &whole)"),
    (&[Backend::Wgsl], "modf", "modf", "F(x).fract"),
    (&[Backend::Wgsl], "frexp", "frexp", "F(x).fract"),
];

/// Names that differ from the catalogue's, after any prefix or suffix.
const RENAMED: &[(Backend, &str, &str)] = &[
    (Backend::Wgsl, "inverseSqrt", "rsqrt"),
    (Backend::Wgsl, "round", "roundeven"),
    (Backend::Cuda, "rcp", "recip"),
    (Backend::Cuda, "fdivide", "div"),
    (Backend::Cuda, "tanh_approx", "tanh"),
];

/// CUDA's casts, before any suffix: a name, the argument's format, and the result's.
const CUDA_CASTS: &[(&str, Format, Format)] = &[
    ("__float2half", Format::F32, Format::F16),
    ("__float2bfloat16", Format::F32, Format::BF16),
    ("__double2half", Format::F64, Format::F16),
    ("__double2bfloat16", Format::F64, Format::BF16),
    ("__double2float", Format::F64, Format::F32),
    ("__half2float", Format::F16, Format::F32),
    ("__bfloat162float", Format::BF16, Format::F32),
];

const OPENCL: &str = "add sub mul div recip fma sqrt rsqrt cbrt hypot exp exp2 exp10 expm1 log log2 log10 log1p pow pown powr rootn \
    sin cos sincos tan sinpi cospi tanpi asin acos atan asinpi acospi atanpi atan2 atan2pi sinh cosh tanh asinh acosh atanh erf erfc \
    tgamma lgamma degrees radians ceil floor trunc rint round fract fdim ldexp fabs copysign fmax fmin maxmag minmag fmod remainder \
    modf frexp logb nextafter";
const OPENCL_FAST: &str = "cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan";
const CUDA: &str = "add sub mul div recip fma sqrt rsqrt cbrt hypot exp exp2 exp10 expm1 log log2 log10 log1p pow sin cos sincos tan \
    sinpi cospi asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc tgamma lgamma j0 j1 y0 y1 ceil floor trunc rint round \
    fdim ldexp fmod remainder modf frexp logb";
const CUDA_FAST: &str = "__expf __exp10f __logf __log2f __log10f __sinf __cosf __tanf __powf __fdividef __frsqrt_rn";
const CUDA_HALF: &str =
    "add sub mul div hrcp hsqrt hrsqrt hexp hexp2 hexp10 hlog hlog2 hlog10 hsin hcos hceil hfloor htrunc hrint __hfma";
const WGSL: &str = "add sub mul div recip fma sqrt inverseSqrt exp exp2 log log2 pow sin cos tan asin acos atan atan2 sinh cosh tanh \
    asinh acosh atanh degrees radians ceil floor trunc round abs min max ldexp";

/// One output of a built-in.
pub(super) struct Builtin {
    pub function: String,
    /// On `x`, `y`, `z` and `n`. `ONE` is a 1 of their type.
    pub expression: String,
    /// If its name says so.
    pub format: Option<Format>,
    pub rounding: Option<Rounding>,
}

fn catalogued(backend: Backend, name: &str) -> Option<(&'static str, &'static str)> {
    let name = RENAMED.iter().find(|own| (own.0, own.1) == (backend, name)).map_or(name, |own| own.2);
    let name = OUTPUTS.iter().find(|own| own.0.contains(&backend) && own.1 == name).map_or(name, |own| own.2);
    Function::listings()
        .find(|listing| listing.names.contains(&name))
        .map(|listing| (listing.names[0], listing.arguments))
}

/// A name without its suffix for a rounding, and that rounding.
fn without_rounding(name: &str) -> (&str, Option<Rounding>) {
    let suffixes =
        [("_rn", Rounding::Nearest), ("_rz", Rounding::Zero), ("_ru", Rounding::Up), ("_rd", Rounding::Down)];
    suffixes.iter().find_map(|&(suffix, own)| Some((name.strip_suffix(suffix)?, Some(own)))).unwrap_or((name, None))
}

/// The formats of a cast's argument and result.
fn cast(backend: Backend, name: &str) -> Option<(Format, Format)> {
    let found = CUDA_CASTS.iter().find(|cast| backend == Backend::Cuda && cast.0 == without_rounding(name).0);
    found.map(|&(_, from, to)| (from, to))
}

/// The stem of a name, with the format and the rounding that its affixes say.
fn stem(backend: Backend, name: &str) -> Option<(&str, Option<Format>, Option<Rounding>)> {
    let (name, rounding) = without_rounding(name);
    if let Some((_, format)) = cast(backend, name) {
        return Some(("convert", Some(format), rounding));
    }
    let affixes: &[(&str, &str, Option<Format>)] = match backend {
        Backend::Cuda if rounding.is_some() => &[
            ("__", "f", Some(Format::F32)),
            ("__f", "", Some(Format::F32)),
            ("__d", "", Some(Format::F64)),
            ("__", "", Some(Format::F64)),
            ("__h", "", Some(Format::F16)),
        ],
        Backend::Cuda => &[
            ("", "", None),
            ("", "f", Some(Format::F32)),
            ("__", "f", Some(Format::F32)),
            ("h", "", Some(Format::F16)),
            ("__h", "", Some(Format::F16)),
        ],
        Backend::OpenCl => &[("", "", None), ("native_", "", Some(Format::F32)), ("half_", "", Some(Format::F32))],
        Backend::Wgsl => &[("", "", None)],
    };
    affixes.iter().find_map(|&(prefix, suffix, format)| {
        let stem = name.strip_prefix(prefix)?.strip_suffix(suffix)?;
        catalogued(backend, stem).map(|_| (stem, format, rounding))
    })
}

/// Each output of the built-in or the operator that `text` is, in `format` unless its name says another.
pub(super) fn read(backend: Backend, text: &str, format: Format) -> Vec<Builtin> {
    let bare = |text: &str| text.replace(' ', "").replace("ONE", "1");
    if let Some((name, expression)) =
        OPERATORS.iter().find(|(name, expression)| *name == text || bare(expression) == bare(text))
    {
        return vec![Builtin {
            function: name.to_string(),
            expression: expression.to_string(),
            format: None,
            rounding: None,
        }];
    }
    let Some((stem, named, rounding)) = stem(backend, text) else { return Vec::new() };
    let (function, arguments) = catalogued(backend, stem).unwrap_or_default();
    let symbol = match (backend, named, format.bytes()) {
        (Backend::Cuda, None, 4) => format!("{text}f"),
        (Backend::Cuda, None, 2) => format!("{}h{text}", if text == "fma" { "__" } else { "" }),
        (Backend::Wgsl, ..) => {
            RENAMED.iter().find(|own| (own.0, own.2) == (backend, text)).map_or(text, |own| own.1).into()
        }
        _ => text.into(),
    };
    let plain = format!("F({})", arguments.chars().map(String::from).collect::<Vec<_>>().join(", "));
    let mut outputs: Vec<(&str, &str)> =
        OUTPUTS.iter().filter(|own| own.0.contains(&backend) && own.1 == stem).map(|own| (own.2, own.3)).collect();
    outputs.extend(outputs.is_empty().then_some((function, plain.as_str())));
    let builtin = |(function, line): (&str, &str)| Builtin {
        function: function.into(),
        expression: line.replace('F', &symbol),
        format: named,
        rounding,
    };
    outputs.into_iter().map(builtin).collect()
}

impl Backend {
    /// The format of a built-in's argument, if it is a cast.
    pub fn argument_format(self, name: &str) -> Option<Format> {
        cast(self, name).map(|(from, _)| from)
    }

    /// The built-ins to survey in `format`.
    pub fn builtins(self, format: Format) -> Vec<String> {
        let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<String>>();
        let fast = |prefix: &'static str| words(OPENCL_FAST).into_iter().map(move |name| format!("{prefix}{name}"));
        match (self, format.bytes()) {
            (Backend::OpenCl, 4) => words(OPENCL).into_iter().chain(fast("half_")).chain(fast("native_")).collect(),
            (Backend::OpenCl, _) => words(OPENCL),
            (Backend::Cuda, 2) => words(CUDA_HALF),
            (Backend::Cuda, 4) => [words(CUDA), words(CUDA_FAST)].concat(),
            (Backend::Cuda, _) => words(CUDA),
            (Backend::Wgsl, _) => words(WGSL),
        }
    }
}
