//! The function, format and build that a rule is looked up for.

use lastbit_float::Format;
use lastbit_oracle::Function;
use lastbit_targets::device::Claims;
use std::collections::HashSet;

/// The facts about a target from which a specification chooses its rule.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    /// What it computes.
    pub function: &'a Function,
    /// Its results' format.
    pub format: Format,
    /// The name of a built-in or of a library's symbol.
    pub symbol: Option<&'a str>,
    /// The compiler flags that it was built with.
    pub flags: &'a str,
    /// Whether the user has asked for a mode of unsafe math.
    pub is_unsafe: bool,
    /// What its device claims to support, if it runs on one.
    pub claims: Option<Claims>,
}

/// Whether `text` is `pattern`, in which `*` stands for anything.
pub(super) fn matches_glob(pattern: &str, text: &str) -> bool {
    let (mut parts, mut rest) = (pattern.split('*').peekable(), Some(text));
    rest = rest.and_then(|rest| rest.strip_prefix(parts.next()?));
    while let Some(part) = parts.next() {
        rest = match parts.peek() {
            Some(_) => rest.and_then(|rest| Some(rest.split_once(part)?.1)),
            None => rest.filter(|rest| rest.ends_with(part)).map(|_| ""),
        };
    }
    rest == Some("")
}

impl Case<'_> {
    /// Whether any flag matches one of `patterns`. A switch may be written `-ftz true` or `-ftz=true`, and only its
    /// last setting counts.
    pub(super) fn has_flag(&self, patterns: &[String]) -> bool {
        let is_setting = |word: &&str| ["true", "false"].contains(word);
        let mut words = self.flags.split_whitespace().rev();
        let mut switches = HashSet::new();
        let flags = std::iter::from_fn(|| match words.next()? {
            setting if is_setting(&setting) => Some(format!("{}={setting}", words.next()?)),
            flag => Some(flag.to_owned()),
        });
        let mut in_force = flags.filter(|flag| match flag.rsplit_once('=').filter(|(_, value)| is_setting(value)) {
            Some((switch, _)) => switches.insert(switch.trim_start_matches('-').to_owned()),
            None => true,
        });
        in_force.any(|flag| patterns.iter().any(|pattern| matches_glob(pattern, &flag)))
    }
}
