//! A starting `lastbit.toml`, from the functions of a source file or a library.

use lastbit_float::Format;
use lastbit_oracle::Function;
use toml::Value;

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
pub fn library_functions(path: &str) -> Result<Vec<Found>, String> {
    let flags: &[&str] = if cfg!(target_os = "macos") { &["-gU"] } else { &["-D", "--defined-only"] };
    let output = std::process::Command::new("nm")
        .args(flags)
        .arg("--")
        .arg(path)
        .output()
        .map_err(|error| format!("cannot run nm: {error}; install binutils"))?;
    if !output.status.success() {
        return Err(format!(
            "it is no source file or shared library: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        ));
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

/// The function that a name such as `my_expf`, `__pow_fast` or `fastLog2` speaks of, and whether it has C's `f`.
fn recognise(name: &str, letters: Option<&str>) -> Option<(&'static str, bool)> {
    let spaced: String = name
        .chars()
        .flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()]))
        .collect();
    let parts: Vec<&str> = spaced.split('_').filter(|part| !part.is_empty()).collect();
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
        find(&stem).map(|name| (name, false)).or_else(|| Some((find(stem.strip_suffix('f')?)?, true)))
    })
}

/// The text of a suite for functions in the file at `path`, and how many of them were recognised. Each entry gets `settings`.
pub fn starting_suite(path: &str, mut found: Vec<Found>, settings: &[(&str, &[String])]) -> (String, usize) {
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
    for (name, signature) in found {
        let target = format!("{path}:{name}");
        let entry = |name: &str, rest: String| {
            format!(
                "\n[[function]]\nname = {}\ntarget = {}\n{rest}{settings}",
                Value::from(name),
                Value::from(target.as_str())
            )
        };
        let standard = lastbit_targets::named(&target).filter(|named| named.is_standard);
        match (standard, recognise(&name, signature.as_ref().map(|(_, letters)| letters.as_str())), signature) {
            (Some(named), ..) => {
                for function in &named.functions {
                    text += &entry(
                        &if named.functions.len() > 1 { format!("{name} {function}") } else { name.clone() },
                        format!("fn = \"{function}\"\n"),
                    );
                }
            }
            (_, Some((function, _)), Some((format, _))) => {
                text += &entry(&name, format!("fn = \"{function}\"\nformat = \"{format}\"\n"))
            }
            (_, Some((function, has_f)), None) => {
                text += &entry(
                    &name,
                    format!(
                        "fn = \"{function}\"\nformat = \"f32\"{}\n",
                        if has_f { "" } else { "  # a guess: a library does not say" }
                    ),
                )
            }
            (_, None, Some((format, _))) => {
                let unknown =
                    entry(&name, format!("fn = \"a name from `lastbit list`, or a formula\"\nformat = \"{format}\"\n"));
                text.extend(
                    unknown.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("# {line}\n") }),
                );
                continue;
            }
            (_, None, None) => continue,
        }
        recognised += 1;
    }
    (text, recognised)
}
