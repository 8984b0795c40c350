//! Shell commands for people: those that reports give to reproduce a result. lastbit itself never runs one.

use super::options::{defaults_of, places};
use serde::Serialize;
use serde_json::Value;

/// A word, so that a shell reads it back whole.
pub(crate) fn quoted(word: &str) -> String {
    match word.chars().all(|c| c.is_ascii_alphanumeric() || "_-=+.,:/@".contains(c)) && !word.is_empty() {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

/// `lastbit` with these arguments.
pub(crate) fn shell_line(args: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    args.into_iter().fold("lastbit".into(), |line, word| line + " " + &quoted(word.as_ref()))
}

/// Leaves out `--json`, and the options with these names with their values.
pub(crate) fn without_options(names: &[&str], args: impl IntoIterator<Item = String>) -> Vec<String> {
    let is_named = |option: &str| option.strip_prefix("--").is_some_and(|name| names.contains(&name));
    let (mut args, mut kept) = (args.into_iter(), Vec::new());
    while let Some(arg) = args.next() {
        match arg.split_once('=') {
            _ if is_named(&arg) => _ = args.next(),
            Some((option, _)) if is_named(option) => {}
            _ if arg == "--json" => {}
            _ => kept.push(arg),
        }
    }
    kept
}

/// Options that say only where progress or a copy of the results goes, and those that only pytest sets.
const UNRECORDED: [&str; 4] = ["junit", "resume", "folder", "pytest"];

/// The command for a request, whose `positional` options come first and have no flags.
pub(super) fn for_request<T: Default + Serialize>(verb: &str, request: &T, positional: &[&str]) -> Option<String> {
    let (defaults, given) = (defaults_of::<T>(), serde_json::to_value(request).ok()?);
    let mut changed = places(&defaults);
    changed.retain(|(name, place)| given.pointer(place) != defaults.pointer(place) && !UNRECORDED.contains(name));
    changed.sort_by_key(|(name, _)| positional.iter().position(|known| known == name).unwrap_or(usize::MAX));
    let mut words = vec![verb.to_owned()];
    for (name, place) in changed {
        let value = given.pointer(&place)?;
        for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            let text = value.as_str().map_or_else(|| value.to_string(), String::from);
            words.push(match value {
                Value::Object(_) => return None,
                Value::Bool(_) => format!("--{name}"),
                _ if !positional.contains(&name) => format!("--{name}={text}"),
                // Only `explain` takes numbers there. Anything else that starts so is a file.
                _ if text.len() > 1 && text.starts_with('-') && verb != "explain" => format!("./{text}"),
                _ => text,
            });
        }
    }
    Some(shell_line(words))
}
