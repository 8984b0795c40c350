//! The words that are data though they hold no digit: outcomes and units.

/// How programs say that a run went, in any case.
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
/// These are outcomes only in capitals, since `forward pass` and `absolute error` are none.
const AMBIGUOUS_OUTCOMES: &[&str] = &["PASS", "ERROR", "BAD"];

/// Units that take a prefix. Those in one list measure the same thing.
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

/// Whether some words tell how a run went, as `solver diverged`, `PASS` and `ValueError: no such file` do.
pub(super) fn has_outcome(text: &str) -> bool {
    let is_error_message = text.split_once(": ").is_some_and(|(name, _)| name == "error" || name.ends_with("Error"));
    is_error_message
        || letter_runs(text)
            .any(|word| AMBIGUOUS_OUTCOMES.contains(&word) || OUTCOMES.iter().any(|own| own.eq_ignore_ascii_case(word)))
}

/// Each unit in a line, as in `time_ms` or `t / s`: the word before it, what it measures, and the unit.
fn units(text: &str) -> Vec<(String, usize, &str)> {
    let listed = |word: &str| UNITS.iter().position(|units| units.contains(&word));
    let quantity = |word: &str| listed(word).or_else(|| listed(word.strip_prefix(PREFIXES)?));
    let pairs = letter_runs(text).zip(letter_runs(text).skip(1));
    pairs.filter_map(|(name, unit)| Some((name.to_lowercase(), quantity(unit)?, unit))).collect()
}

/// Whether two lines give one name different units.
pub(super) fn have_other_units(own: &str, other: &str) -> bool {
    let [own, other] = [own, other].map(units).map(std::collections::HashSet::<_>::from_iter);
    let named: std::collections::HashSet<_> =
        other.difference(&own).map(|(name, quantity, _)| (name, quantity)).collect();
    own.difference(&other).any(|(name, quantity, _)| named.contains(&(name, quantity)))
}
