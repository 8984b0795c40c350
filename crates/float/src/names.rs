//! Names that a user typed: looking them up, and showing them.

use lastbit_error::{Error, Result};

/// The candidate nearest to `typed`, if any is near enough to be a likely typo.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    candidates
        .into_iter()
        .map(|name| (strsim::damerau_levenshtein(&typed, &name.to_lowercase()), name))
        .filter(|&(distance, name)| distance <= name.len().max(typed.len()).div_ceil(3))
        .min_by_key(|&(distance, name)| (distance, std::cmp::Reverse(common_prefix(&typed, name))))
        .map(|(_, name)| name)
}

fn common_prefix(a: &str, b: &str) -> usize {
    a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
}

/// The error for an unknown function or format, with the nearest known name.
pub fn unknown<'a>(what: &str, typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Error {
    Error::usage(match nearest(typed, candidates) {
        Some(name) => format!("unknown {what} `{typed}`; did you mean `{name}`?"),
        None => format!("unknown {what} `{typed}`; `lastbit list` shows them all"),
    })
}

/// Finds `typed` among a few named choices, in any letter case.
pub fn choose<T: Copy>(what: &str, typed: &str, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(typed.trim()));
    let names = || choices.iter().map(|&(name, _)| name).collect::<Vec<_>>();
    found.map(|&(_, choice)| choice).ok_or_else(|| unknown_choice(what, typed, &names()))
}

/// The error for a name that is not among a few choices. It lists them.
pub fn unknown_choice(what: &str, typed: &str, names: &[&str]) -> Error {
    let hint = nearest(typed, names.iter().copied()).map(|name| format!("did you mean `{name}`? "));
    Error::usage(format!("unknown {what} `{typed}`; {}choose from {}", hint.unwrap_or_default(), names.join(", ")))
}

/// Escapes a user's text, so that it stays one line of text in Markdown, even in a table.
pub fn markdown(text: &str) -> String {
    let escaped = |(at, c): (usize, char)| {
        let before = &text[..at];
        let after = &text[at + c.len_utf8()..];
        let may_mark_item = "-+.)".contains(c) && before.bytes().take(10).all(|byte| byte.is_ascii_digit());
        let starts_list = may_mark_item && (after.is_empty() || after.starts_with([' ', '-']));
        let starts_link = (c == ':' && after.starts_with("//")) || (c == '.' && before.ends_with("www"));
        // Markdown would start a list, a link or some markup here.
        let is_syntax = "\\`*_[]<>|&~$#!@".contains(c) || starts_list || starts_link;
        is_syntax.then_some('\\').into_iter().chain([if c.is_control() { ' ' } else { c }])
    };
    text.char_indices().flat_map(escaped).collect()
}
