//! `init`: a starting `lastbit.toml`, from the functions of a source file or a library.

mod library;
mod recognise;
mod source;

use crate::config::Suite;
use crate::files::{MAX_BYTES, SUITE};
use lastbit_error::{Error, Result};
use lastbit_float::names;
use lastbit_oracle::Function;
use lastbit_sweep::{Inputs, Waivers};
use lastbit_system::files::atomic;
use lastbit_system::read_text;
use lastbit_targets::device::DeviceTarget;
use lastbit_targets::{Signature, is_source};
use recognise::{Choice, Guess, choose_in_library, choose_in_source};
use std::collections::BTreeMap;
use std::path::Path;
use toml::Value;

const HEADING: &str = r#"# `lastbit lock` publishes a limit for each entry, and `lastbit check` holds it to that.
# An entry takes the options of `lastbit sweep`, such as range = ["-10..10"] and limit = 1.
# table = "README.md"
"#;
/// Symbols that identify the system's libc or libm. Of its hundreds of functions, only those with standard math names
/// get entries.
const C_LIBRARY_SYMBOLS: [&str; 2] = ["__libc_start_main", "fegetround"];

/// What the user asked of [`init`].
pub struct InitOptions<'a> {
    /// A source file or a shared library, or `FILE:FUNCTION` for one function of it.
    pub file: &'a str,
    /// The ranges of every entry.
    pub ranges: &'a [String],
    /// The excuses of every entry.
    pub allow: &'a [String],
}

/// Writes a `lastbit.toml` in the current folder. Gives how many functions were recognised by name.
pub fn init(options: &InitOptions) -> Result<usize> {
    if Path::new(SUITE).exists() {
        return Err(Error::usage(format!("{SUITE} is here already; add to it by hand, or move it away first")));
    }
    let (file, wanted) = match options.file.rsplit_once(':') {
        Some((file, name)) if !Path::new(options.file).exists() => (file, Some(name).filter(|name| !name.is_empty())),
        _ => (options.file, None),
    };
    let mut choices = choices(file, wanted)?;
    if let Some(wanted) = wanted {
        keep_only(&mut choices, file, wanted)?;
    } else if choices.is_empty() {
        let advice = format!("write {SUITE} by hand, with `abi` or `call`");
        return Err(Error::input(format!("{file} has no function on scalar floats; {advice}")));
    }
    options.allow.iter().try_for_each(|list| Waivers::default().add(list))?;
    let text = suite_text(file, &choices, options);
    check_ranges(&text, options.ranges)?;
    atomic(SUITE.as_ref())?(text.as_bytes())?;
    Ok(choices.values().filter(|choice| matches!(choice, Choice::Standard(_) | Choice::Entry(_))).count())
}

/// What to write for each function in a file, by its name.
fn choices(file: &str, wanted: Option<&str>) -> Result<BTreeMap<String, Choice>> {
    let mut choices = BTreeMap::new();
    if is_source(file) || DeviceTarget::parse(&format!("{file}:f")).is_some() {
        // Of several overloads, the first is taken.
        for (name, prototype) in source::defined_functions(&read_text(file.as_ref(), MAX_BYTES)?) {
            choices.entry(name).or_insert_with_key(|name| choose_in_source(name, &prototype));
        }
    } else {
        let names = library::exported_functions(file)?;
        let is_c_library = names.iter().any(|name| C_LIBRARY_SYMBOLS.contains(&name.as_str()));
        for name in names {
            let choice = choose_in_library(&format!("{file}:{name}"), &name, is_c_library, wanted.is_some());
            choices.insert(name, choice);
        }
    }
    Ok(choices)
}

/// Drops every function but `wanted`. It is an error if the file lacks `wanted`, or no entry can be written for it.
fn keep_only(choices: &mut BTreeMap<String, Choice>, file: &str, wanted: &str) -> Result<()> {
    match choices.get(wanted) {
        None => {
            let nearest = names::nearest(wanted, choices.keys().map(String::as_str));
            let hint = nearest.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
            Err(Error::usage(format!("{file} has no function `{wanted}` on scalar floats{hint}")))
        }
        Some(Choice::Nothing) => Err(Error::usage(format!(
            "by its name `{wanted}` is no known function from floats to floats; write {SUITE} by hand"
        ))),
        Some(_) => {
            choices.retain(|name, _| name == wanted);
            Ok(())
        }
    }
}

/// The lines of an entry that say what it computes.
fn guessed_lines(guess: &Guess) -> String {
    let function = guess.function.unwrap_or("a name from `lastbit list`, or a formula");
    match guess.format {
        Some(format) => format!("fn = \"{function}\"\nformat = \"{format}\"\n"),
        None => format!("fn = \"{function}\"\nformat = \"f32\"  # a guess: a library does not say\n"),
    }
}

fn suite_text(file: &str, choices: &BTreeMap<String, Choice>, options: &InitOptions) -> String {
    let given = [("range", options.ranges), ("allow", options.allow)].into_iter().filter(|(_, list)| !list.is_empty());
    let shared_lines: String = given.map(|(key, list)| format!("{key} = {}\n", Value::from(list.to_vec()))).collect();
    let mut text = String::from(HEADING);
    for (name, choice) in choices {
        let target = Value::from(format!("{file}:{name}"));
        let entry = |title: &str, lines: &str| {
            format!("[[function]]\nname = {}\ntarget = {target}\n{lines}{shared_lines}", Value::from(title))
        };
        match choice {
            Choice::Standard(functions) => {
                for function in functions {
                    let title = if functions.len() > 1 { format!("{name} {function}") } else { name.clone() };
                    text += &format!("\n{}", entry(&title, &format!("fn = \"{function}\"\n")));
                }
            }
            Choice::Entry(guess) => text += &format!("\n{}", entry(name, &guessed_lines(guess))),
            Choice::Comment(guess) => {
                text.push('\n');
                text.extend(entry(name, &guessed_lines(guess)).lines().map(|line| format!("# {line}\n")));
            }
            Choice::Nothing => {}
        }
    }
    text
}

/// Rejects, before the file is written, any range that `lock` would reject later.
fn check_ranges(suite_text: &str, ranges: &[String]) -> Result<()> {
    Suite::parse(suite_text)?.entries.iter().try_for_each(|entry| {
        let format = entry.get("format").unwrap_or("f64").parse()?;
        let function = Function::new(entry.get("fn").unwrap_or_default(), format, Default::default())?;
        Inputs::new(&function, &Signature::of(&function, format, None), ranges).map(drop)
    })
}
