//! A starting `lastbit.toml`, from the functions of a source file or a library.

use lastbit_error::{Error, Result};
use lastbit_float::Format;
use lastbit_oracle::Function;
use lastbit_targets::Named;
use toml::Value;

/// Words that make a `float`, a `double` or an `int` into another type.
const OTHER_TYPES: [&str; 9] =
    ["long", "short", "unsigned", "complex", "_Complex", "__complex__", "imaginary", "_Imaginary", "vector"];
/// Only a C library defines one of these. It has hundreds of functions, and those on floats have standard names.
const OF_C_LIBRARIES: [&str; 2] = ["__libc_start_main", "fegetround"];
/// Names in the catalogue that programs use for other things too, as in `list_add` and `log_message`.
const EVERYDAY: &str = "add sub mul div divide mad abs min max maxmag minmag log ln exp pow round floor ceil trunc fract \
                        convert remainder degrees radians j0 j1 jn y0 y1 yn";
/// Words that show a library's function to be a scalar one on floats.
const OF_FLOATS: &str = "f32 f64 float double fast faster approx precise accurate math cr";
/// Words that show it to be on something else.
const OF_OTHERS: &str = "int uint i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 long ld f16 bf16 half f80 f128 complex fixed \
                         q15 q31 ps pd sse sse2 avx avx2 avx512 neon sve simd v vec vector array arr batch inplace \
                         init free new create destroy table kernel mpfr mpz mpf";

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

/// A function's name; and from its source, its format and a letter for each argument.
pub type Found = (String, Option<(Format, String)>);

fn format_of(word: &str) -> Option<Format> {
    let formats = [
        ("float f32", Format::F32),
        ("double f64", Format::F64),
        ("half _Float16 __half f16", Format::F16),
        ("__bf16 __nv_bfloat16", Format::BF16),
    ];
    formats.into_iter().find(|(words, _)| words.split(' ').any(|own| own == word)).map(|(_, format)| format)
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The functions that C, or its kin or WGSL, defines on scalar floats.
pub fn source_functions(source: &str) -> Vec<Found> {
    let mut blocks = source.split("/*");
    let code: String = blocks
        .next()
        .into_iter()
        .chain(blocks.map(|block| block.split_once("*/").map_or("", |(_, rest)| rest)))
        .collect();
    let code: Vec<&str> = code
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .map(|line| line.split("//").next().unwrap_or_default())
        .collect();
    let code = code.join(" ");
    let definition = |text: &str| {
        let (head, after) = text.rsplit([';', '}']).next()?.rsplit_once(')')?;
        let (head, parameters) = head.rsplit_once('(')?;
        let name = words(head).next_back()?;
        let is_other = |text: &str| {
            text.contains("<f") || text.contains("<double") || words(text).any(|word| OTHER_TYPES.contains(&word))
        };
        if [head.trim_end().trim_end_matches(name), parameters, after].into_iter().any(is_other) {
            return None;
        }
        let format = words(head)
            .rev()
            .skip(1)
            .take(3)
            .chain(words(after))
            .find_map(format_of)
            .filter(|_| !head.trim_end_matches(name).trim_end().ends_with(['*', '=']))?;
        let letter = |parameter: &str| match words(parameter).find_map(format_of) {
            _ if parameter.contains(['*', '[', '&']) => None,
            Some(own) => (own == format).then_some('x'),
            None => words(parameter).any(|word| ["int", "int32_t", "i32"].contains(&word)).then_some('n'),
        };
        Some((name.to_owned(), Some((format, parameters.split(',').map(letter).collect::<Option<String>>()?))))
    };
    code.split_terminator('{').filter(|text| !text.trim_end().ends_with(';')).filter_map(definition).collect()
}

/// The functions that a shared library exports.
pub fn library_functions(path: &str) -> Result<Vec<Found>> {
    let flags: &[&str] = if cfg!(target_os = "macos") { &["-gU"] } else { &["-D", "--defined-only"] };
    let output = std::process::Command::new("nm")
        .args(flags)
        .arg("--")
        .arg(path)
        .output()
        .map_err(|error| Error::input(format!("cannot run nm: {error}; install binutils")))?;
    if !output.status.success() {
        return Err(Error::input(format!(
            "it is no source file or shared library: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    let listing = String::from_utf8_lossy(&output.stdout);
    let function = |line: &str| {
        let [_, "T" | "W" | "i", name] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        let name = if cfg!(target_os = "macos") { name.strip_prefix('_')? } else { name };
        // A symbol with one `@` is an old version, which cannot be loaded by name.
        Some((name.split("@@").next().filter(|name| !name.contains('@'))?.to_owned(), None))
    };
    Ok(listing.lines().filter_map(function).collect())
}

/// The words of a name such as `my_expf` or `fastLog2`, in lower case.
fn parts_of(name: &str) -> Vec<String> {
    let spaced: String = name
        .chars()
        .flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()]))
        .collect();
    spaced.split('_').filter(|part| !part.is_empty()).map(String::from).collect()
}

/// A function that a name speaks of.
struct Recognised {
    function: &'static str,
    /// Whether the name has C's `f` after it.
    has_suffix: bool,
    is_everyday: bool,
}

/// The function that a name such as `my_expf`, `__pow_fast` or `fastLog2` speaks of. One that speaks of two, such as
/// `log1p_exp`, may be neither.
fn recognise(name: &str, letters: Option<&str>) -> Option<Recognised> {
    let found = first_function(name, letters)?;
    let parts = parts_of(name);
    let each: Vec<&str> = parts.iter().filter_map(|part| Some(first_function(part, None)?.function)).collect();
    // Two words may be one function's name, as in `gelu_tanh`.
    let is_compound = each.contains(&found.function) && each.iter().any(|&other| other != found.function);
    (!is_compound).then_some(found)
}

fn first_function(name: &str, letters: Option<&str>) -> Option<Recognised> {
    let parts = parts_of(name);
    let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
    let pairs =
        parts.windows(2).flat_map(|pair| [pair.join("_"), pair.concat().replace("inverse", "r").replace("inv", "r")]);
    let stems = pairs.chain(parts.iter().flat_map(|part| [*part, part.trim_start_matches("fast")]).map(String::from));
    stems.into_iter().find_map(|stem| {
        let suits = |listing: &lastbit_oracle::Listing| {
            letters.is_none_or(|letters| listing.arguments.replace(['y', 'z'], "x") == letters)
        };
        let find = |stem: &str| {
            Function::listings()
                .filter(suits)
                .find(|listing| listing.names.contains(&stem))
                .map(|listing| listing.names[0])
        };
        let bare =
            find(&stem).map(|function| Recognised { function, has_suffix: false, is_everyday: lists(EVERYDAY, &stem) });
        bare.or_else(|| {
            Some(Recognised { function: find(stem.strip_suffix('f')?)?, has_suffix: true, is_everyday: false })
        })
    })
}

/// What to write for one function.
enum Choice {
    /// C's own, whose name gives its format.
    Standard(Vec<&'static str>),
    /// A function, and the line that gives its format.
    Taken(&'static str, String),
    /// The same, in comments.
    Offered(&'static str, String),
    Left,
}

/// A library has no types, so only a name that leaves little doubt is taken.
fn choose_in_library(target: &str, name: &str, is_c_library: bool) -> Choice {
    let standard = lastbit_targets::named(target).filter(|named| named.is_standard);
    // The catalogue has these as aliases, but C has not.
    let standard = standard.filter(|_| !lists("min max mad ln", name));
    let parts = parts_of(name);
    let has = |words: &str| parts.iter().any(|part| lists(words, part));
    match (standard, recognise(name, None)) {
        _ if Named::is_ruled_out(name) => Choice::Left,
        (Some(named), _) => Choice::Standard(named.functions),
        _ if is_c_library || name.starts_with("_Z") || has(OF_OTHERS) => Choice::Left,
        (_, None) => Choice::Left,
        (_, Some(Recognised { function, has_suffix, is_everyday })) => {
            let format = match (has("f64 double"), has_suffix || has("f32 float")) {
                (true, false) => "format = \"f64\"",
                (false, true) => "format = \"f32\"",
                _ => "format = \"f32\"  # a guess: a library does not say",
            };
            let is_marked = has(OF_FLOATS) || parts.iter().any(|part| part.starts_with("fast"));
            if is_everyday && !is_marked {
                Choice::Offered(function, format.into())
            } else {
                Choice::Taken(function, format.into())
            }
        }
    }
}

/// The text of a suite for the functions in the file at `path`, or for the `wanted` one, and how many were recognised.
/// Each entry gets `settings`.
pub fn starting_suite(
    path: &str,
    mut found: Vec<Found>,
    wanted: Option<&str>,
    settings: &[(&str, &[String])],
) -> (String, usize) {
    let given = settings.iter().filter(|(_, values)| !values.is_empty());
    let settings: String = given.map(|(key, values)| format!("{key} = {}\n", Value::from(values.to_vec()))).collect();
    found.sort_by(|a, b| a.0.cmp(&b.0));
    found.dedup_by(|a, b| a.0 == b.0);
    let (mut text, mut recognised) = (
        String::from(
            "# `lastbit lock` publishes a limit for each entry, and `lastbit check` holds it to that.\n# An entry takes the options of `lastbit sweep`, such as range = [\"-10..10\"] and limit = 1.\n# table = \"README.md\"\n",
        ),
        0,
    );
    let is_c_library = found.iter().any(|(name, _)| OF_C_LIBRARIES.contains(&name.as_str()));
    for (name, signature) in found.into_iter().filter(|(name, _)| wanted.is_none_or(|wanted| wanted == name)) {
        let target = format!("{path}:{name}");
        let entry = |name: &str, function: &str, format: &str| {
            let [name, target] = [name, &target].map(Value::from);
            let format = if format.is_empty() { String::new() } else { format!("{format}\n") };
            format!("\n[[function]]\nname = {name}\ntarget = {target}\nfn = \"{function}\"\n{format}{settings}")
        };
        let choice = match signature {
            None => match choose_in_library(&target, &name, is_c_library) {
                Choice::Offered(function, format) if wanted.is_some() => Choice::Taken(function, format),
                choice => choice,
            },
            Some((format, letters)) => match (recognise(&name, Some(&letters)), format!("format = \"{format}\"")) {
                (Some(recognised), format) => Choice::Taken(recognised.function, format),
                (None, format) => Choice::Offered("a name from `lastbit list`, or a formula", format),
            },
        };
        recognised += usize::from(matches!(choice, Choice::Standard(_) | Choice::Taken(..)));
        match choice {
            Choice::Standard(functions) => {
                for function in &functions {
                    let title = if functions.len() > 1 { format!("{name} {function}") } else { name.clone() };
                    text += &entry(&title, function, "");
                }
            }
            Choice::Taken(function, format) => text += &entry(&name, function, &format),
            Choice::Offered(function, format) => {
                let commented = |line: &str| if line.is_empty() { "\n".into() } else { format!("# {line}\n") };
                text.extend(entry(&name, function, &format).lines().map(commented));
            }
            Choice::Left => {}
        }
    }
    (text, recognised)
}
