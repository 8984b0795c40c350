//! What a symbol's name says about it: C's conventions, the vector function ABI, and SLEEF's.

mod signatures;

pub(crate) use signatures::{obstacle, settle};

use lastbit_error::{Error, Result};
use lastbit_float::{Format, names};
use lastbit_oracle::Function;

/// Functions of the catalogue that C lacks, so that their bare names do not mean f64.
const NOT_IN_C: &[&str] = &[
    "add",
    "sub",
    "mul",
    "div",
    "divide",
    "convert",
    "recip",
    "degrees",
    "radians",
    "sigmoid",
    "softplus",
    "silu",
    "gelu",
    "gelu_tanh",
    "fract",
    "maxmag",
    "minmag",
];

/// A C function with several outputs: for each, the function that it is and a line of C that gives it.
/// `F` stands for the symbol.
const SEVERAL_OUTPUTS: &[(&str, &[(&str, &str)])] = &[
    ("sincos", &[("sin", "F(x, spare, spare + 1), spare[0]"), ("cos", "F(x, spare, spare + 1), spare[1]")]),
    ("sincospi", &[("sinpi", "F(x, spare, spare + 1), spare[0]"), ("cospi", "F(x, spare, spare + 1), spare[1]")]),
    ("modf", &[("modf", "F(x, spare)"), ("trunc", "F(x, spare), spare[0]")]),
    ("frexp", &[("frexp", "F(x, (int *)(void *)spare)")]),
    ("remquo", &[("remainder", "F(x, y, (int *)(void *)spare)")]),
    ("lgamma_r", &[("lgamma", "F(x, (int *)(void *)spare)")]),
];

/// How one result leaves a function.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Output {
    Returned,
    /// As the value of a line of C.
    Line(String),
    /// As one of the two members of a returned structure.
    Member(usize),
    /// Through one of two lists of pointers, which are passed in vectors of this many bytes.
    Pointers(usize, usize),
}

#[derive(Debug)]
pub(crate) struct Known {
    pub outputs: Vec<(&'static str, Output)>,
    /// None if the name does not say.
    pub format: Option<Format>,
    /// The arguments' format, if it is not the result's.
    pub from: Option<Format>,
    /// How many arguments it takes, if the name says that much without `outputs`.
    pub arguments: Option<usize>,
    /// Whether its lanes would fill only part of a register, were they f32.
    pub may_be_double: bool,
    pub lanes: usize,
    /// The CPU features that it needs.
    pub features: &'static [&'static str],
}

impl Default for Known {
    /// A scalar function of which nothing is known.
    fn default() -> Known {
        Known {
            outputs: Vec::new(),
            format: None,
            from: None,
            arguments: None,
            may_be_double: false,
            lanes: 1,
            features: &[],
        }
    }
}

impl Known {
    /// Before AVX2, eight integers are passed in two halves, and not as the one vector that a shim would pass.
    fn splits_integers(&self) -> bool {
        let takes_integer = |name: &str| {
            Function::listings().any(|listing| listing.names[0] == name && listing.arguments.contains('n'))
        };
        self.lanes > 4
            && matches!(self.features, ["avx" | "fma4"])
            && self.outputs.iter().any(|(name, _)| takes_integer(name))
    }
}

/// Reads `symbol`. An error says why a recognised name cannot be called.
pub(crate) fn read(symbol: &str) -> Result<Option<Known>> {
    if let Some(rest) = symbol.strip_prefix("_ZGV") {
        let unsupported = || {
            format!("`{symbol}` is not an unmasked vector function of fixed width; wrap it in a C file and sweep that")
        };
        return vector(rest).map(Some).ok_or_else(|| Error::usage(unsupported()));
    }
    Ok(match symbol.strip_prefix("Sleef_") {
        Some(rest) => sleef(rest),
        None => scalar(symbol, symbol),
    })
}

/// The library that holds a bare symbol.
pub(crate) fn home(symbol: &str) -> &'static str {
    match (symbol.starts_with("_ZGV"), symbol.starts_with("Sleef_"), cfg!(target_os = "macos")) {
        (true, _, _) => "libmvec.so.1",
        (_, true, false) => "libsleef.so.3",
        (_, true, true) => "libsleef.dylib",
        (_, _, false) => "libm.so.6",
        (_, _, true) => "libSystem.B.dylib",
    }
}

/// The C name nearest to `typed`.
pub(crate) fn nearest(typed: &str) -> Option<String> {
    let stems = Function::listings().map(|listing| listing.names[0]).chain(SEVERAL_OUTPUTS.iter().map(|entry| entry.0));
    let all: Vec<String> =
        stems.filter(|stem| !NOT_IN_C.contains(stem)).flat_map(|stem| [format!("{stem}f"), stem.to_owned()]).collect();
    names::nearest(typed, all.iter().map(String::as_str)).filter(|&name| name != typed).map(str::to_owned)
}

fn outputs(stem: &str, symbol: &str) -> Option<Vec<(&'static str, Output)>> {
    if let Some((_, outputs)) = SEVERAL_OUTPUTS.iter().find(|(name, _)| *name == stem) {
        return Some(outputs.iter().map(|(name, line)| (*name, Output::Line(line.replace('F', symbol)))).collect());
    }
    // C's `abs` takes an integer.
    let listing = Function::listings().find(|listing| listing.names.contains(&stem) && stem != "abs")?;
    Some(vec![(listing.names[0], Output::Returned)])
}

fn scalar(name: &str, symbol: &str) -> Option<Known> {
    let mut suffixes = signatures::REAL_TYPES.into_iter().chain([("f16", Format::F16)]);
    let (name, reentrant) = name.strip_suffix("_r").map_or((name, ""), |name| (name, "_r"));
    suffixes.find_map(|(suffix, format)| {
        let outputs = outputs(&format!("{}{reentrant}", name.strip_suffix(suffix)?), symbol)?;
        let format = (!suffix.is_empty() || !NOT_IN_C.contains(&name)).then_some(format);
        Some(Known { outputs, format, ..Known::default() })
    })
}

/// Reads what follows `_ZGV`: the instruction set, `N`, the lanes, a `v` for each parameter, `_` and a C name.
fn vector(rest: &str) -> Option<Known> {
    let (head, name) = rest.split_once('_')?;
    let (features, float_bytes, pointer_bytes): (&[&str], usize, usize) = match head.get(..2)? {
        "bN" => (&["sse2"], 16, 16),
        "cN" => (&["avx"], 32, 16),
        "dN" => (&["avx2"], 32, 32),
        "eN" => (&["avx512f"], 64, 64),
        "nN" => (&["neon"], 16, 16),
        _ => return None,
    };
    let lanes: usize = head[2..].trim_end_matches('v').parse().ok()?;
    let mut known = scalar(name, name).unwrap_or_default();
    let has_two_outputs = known.outputs.len() == 2 && name.starts_with("sincos");
    for (index, (_, output)) in known.outputs.iter_mut().enumerate() {
        if *output != Output::Returned {
            (has_two_outputs && head.ends_with("vvv")).then_some(())?;
            *output = Output::Pointers(index, pointer_bytes);
        }
    }
    let arguments = known.outputs.is_empty().then(|| head.matches('v').count());
    Some(Known { lanes, features, arguments, may_be_double: lanes < float_bytes / 4, ..known })
        .filter(|known| !known.splits_integers())
}

/// Reads what follows `Sleef_`: a name, the type with its lanes, and `_` with a bound or an instruction set.
fn sleef(rest: &str) -> Option<Known> {
    const SETS: &[(&str, &[&str])] = &[
        ("sse4", &["sse4.1"]),
        ("avx", &["avx"]),
        ("fma4", &["fma4"]),
        ("avx2", &["avx2", "fma"]),
        ("avx2128", &["avx2", "fma"]),
        ("purecfma", if cfg!(target_arch = "x86_64") { &["fma"] } else { &[] }),
        ("avx512f", &["avx512f"]),
        ("avx512fnofma", &["avx512f"]),
        ("advsimd", &["neon"]),
    ];
    let rest = ["cinz_", "finz_"].into_iter().find_map(|prefix| rest.strip_prefix(prefix)).unwrap_or(rest);
    let (head, tail) = rest.split_once('_').unwrap_or((rest, ""));
    let head = head.strip_prefix("fast").unwrap_or(head);
    // SLEEF's `frfrexp` returns the fraction alone.
    let (head, is_fraction) = if head.starts_with("frfrexp") { (&head[2..], true) } else { (head, false) };
    let typed = head.trim_end_matches(|c: char| c.is_ascii_digit());
    let as_vector = head[typed.len()..].parse::<usize>().ok().and_then(|lanes| {
        let name = typed.strip_suffix('d').or(typed.ends_with('f').then_some(typed))?;
        Some(Known { lanes, ..scalar(name, name)? })
    });
    let mut known = as_vector.or_else(|| scalar(head, head))?;
    let several = known.outputs.len() > 1;
    for (index, (_, output)) in known.outputs.iter_mut().enumerate().filter(|(_, (_, out))| *out != Output::Returned) {
        *output = if is_fraction { Output::Returned } else { several.then_some(Output::Member(index))? };
    }
    known.features = SETS.iter().find(|(set, _)| tail.ends_with(set)).map_or(&[], |(_, features)| features);
    Some(known).filter(|known| !known.splits_integers())
}

/// Whether this CPU has a feature named above.
pub(crate) fn cpu_has(feature: &str) -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        match feature {
            "sse2" => true,
            "sse4.1" => has!("sse4.1"),
            "avx" => has!("avx"),
            "avx2" => has!("avx2"),
            "fma" => has!("fma"),
            "avx512f" => has!("avx512f"),
            "fma4" => std::arch::x86_64::__cpuid(0x8000_0001).ecx >> 16 & 1 == 1,
            _ => false,
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        feature == "neon"
    }
}
