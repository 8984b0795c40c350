//! Recognising the words that are data, and so must not differ between two texts: numbers, outcomes and units.

use super::number::Number;
use std::collections::HashSet;

/// The words with which programs say how a run went. They count in upper or lower case.
const OUTCOMES: &[&str] = &[
    "ok",
    "okay",
    "passed",
    "success",
    "successful",
    "successfully",
    "succeeded",
    "converge",
    "converged",
    "fail",
    "fails",
    "failed",
    "failure",
    "unsuccessful",
    "diverged",
    "unconverged",
    "unstable",
    "singular",
    "invalid",
    "incorrect",
    "wrong",
    "incomplete",
    "mismatch",
    "corrupt",
    "corrupted",
    "overflow",
    "underflow",
    "timeout",
    "crash",
    "crashed",
    "abort",
    "aborted",
    "killed",
    "interrupted",
    "cancelled",
    "canceled",
    "skipped",
    "segfault",
    "segmentation",
    "traceback",
    "panicked",
    "exception",
    "fatal",
    "warn",
    "warning",
];
/// These are outcomes only in capitals, since `forward pass` and `absolute error` are not outcomes.
const AMBIGUOUS_OUTCOMES: &[&str] = &["PASS", "ERROR", "BAD"];

/// Units, each of which may take one of the [`PREFIXES`]. Those in one list measure the same quantity.
const UNITS: &[&[&str]] = &[
    &["s", "sec", "secs", "seconds", "min", "minutes", "h", "hr", "hours", "days", "milliseconds", "microseconds"],
    &["m", "metres", "meters", "in", "inches", "ft", "feet", "mi", "miles"],
    &["g", "grams", "lb", "lbs", "oz"],
    &["rad", "radians", "deg", "degrees"],
    &["K", "kelvin", "degC", "celsius", "degF", "fahrenheit"],
    &["Pa", "bar", "atm", "psi"],
    &["J", "eV", "Wh", "cal"],
    &["B", "iB", "bytes", "bit", "bits"],
    &["Hz", "rpm"],
    &["V"],
    &["A"],
    &["W"],
    &["N"],
    &["L"],
    &["mol"],
];
const PREFIXES: [char; 12] = ['p', 'n', 'u', 'µ', 'μ', 'm', 'c', 'k', 'K', 'M', 'G', 'T'];

fn letter_runs(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
}

/// The words of a line, without the punctuation around them.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    let words = text.split(|c: char| c.is_whitespace() || ",;:=|\"'`*()[]{}".contains(c));
    words.map(|word| word.trim_end_matches(['.', '!'])).filter(|word| !word.is_empty())
}

/// The part of a word from its first digit on: `3b` of `run3b`. `None` if it has no digit, or is the name of a type,
/// such as `np.float32`.
pub(super) fn digit_suffix(word: &str) -> Option<&str> {
    let (letters, suffix) = word.split_at(word.find(char::is_numeric)?);
    let is_type = ["float", "int"].iter().any(|name| letters.ends_with(name))
        && ["8", "16", "32", "64"].contains(&suffix.trim_end_matches("_t"));
    (!is_type).then_some(suffix)
}

/// Whether a line holds a number or a NaN. In a line of `name: value` pairs, any word with a digit counts too, and so
/// do values such as `true` and `none`.
pub(super) fn has_number(text: &str) -> bool {
    let has_pairs = text.contains([':', '=']);
    words(text).any(|word| {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric() && c != '∞').to_lowercase();
        match word.as_str() {
            "true" | "false" | "none" | "null" | "na" | "n/a" => has_pairs,
            _ => {
                digit_suffix(&word).is_some_and(|suffix| has_pairs || suffix == word)
                    || Number::read(&word, '.').is_some()
            }
        }
    })
}

/// Whether some words tell how a run went, as `solver diverged`, `PASS` and `ValueError: no such file` do.
pub(super) fn has_outcome(text: &str) -> bool {
    let is_error_message = text.split_once(": ").is_some_and(|(name, _)| name == "error" || name.ends_with("Error"));
    let is_outcome = |word: &str| {
        AMBIGUOUS_OUTCOMES.contains(&word) || OUTCOMES.iter().any(|outcome| outcome.eq_ignore_ascii_case(word))
    };
    is_error_message || letter_runs(text).any(is_outcome)
}

/// Whether a line says something about the result, so that it must not be on one side only.
pub(crate) fn has_data(text: &str) -> bool {
    has_number(text) || has_outcome(text)
}

/// Whether a cell starts as a number does, like `12.5 kg` or `(1+2j)`, and is not a date or a time.
pub(super) fn is_quantity(cell: &str) -> bool {
    let unsigned = cell.trim_start_matches(['(', '[', '-', '+', '.', '<', '>', '~', '$', '€', '£', ' ']);
    let after_digits = unsigned.trim_start_matches(|c: char| c.is_ascii_digit());
    let repeats = |mark: char| after_digits.starts_with(mark) && after_digits.matches(mark).count() > 1;
    // A complex number such as `1.5-2.5j` repeats a mark too.
    let is_date = ['-', '/', '.'].into_iter().any(repeats) && !cell.contains(['j', 'i']);
    let is_time = after_digits.starts_with(':');
    after_digits.len() < unsigned.len() && !is_date && !is_time
}

/// A word that is followed by a unit, as in `time_ms` or `t / s`.
#[derive(PartialEq, Eq, Hash)]
struct NameWithUnit<'a> {
    name: String,
    /// Which list of [`UNITS`] has the unit.
    quantity: usize,
    unit: &'a str,
}

fn names_with_units(text: &str) -> HashSet<NameWithUnit<'_>> {
    let listed = |word: &str| UNITS.iter().position(|units| units.contains(&word));
    let quantity = |word: &str| listed(word).or_else(|| listed(word.strip_prefix(PREFIXES)?));
    (letter_runs(text).zip(letter_runs(text).skip(1)))
        .filter_map(|(name, unit)| Some(NameWithUnit { quantity: quantity(unit)?, name: name.to_lowercase(), unit }))
        .collect()
}

/// Whether two lines give one name different units of the same quantity.
pub(super) fn have_different_units(first: &str, second: &str) -> bool {
    let first = names_with_units(first);
    let second = names_with_units(second);
    let only_in_second: HashSet<_> = second.difference(&first).map(|found| (&found.name, found.quantity)).collect();
    first.difference(&second).any(|found| only_in_second.contains(&(&found.name, found.quantity)))
}
