//! The rules by which options go together. They are kept here, not in the parser, so that every front end has them.

use lastbit_error::{Error, Result, message};
use std::fmt::Display;
use std::ops::RangeInclusive;

/// An option's name, and whether it was given.
pub(super) type Given = (&'static str, bool);

/// Refuses an option that is given with any of `others`.
pub(super) fn conflicts((option, is_given): Given, others: &[Given]) -> Result<()> {
    match others.iter().find(|&&(_, is_other_given)| is_given && is_other_given) {
        Some((other, _)) => Err(Error::usage(message!("<{}> cannot be used with <{}>; drop one", option, other))),
        None => Ok(()),
    }
}

/// Refuses any of `options` that is given without the one that they need.
pub(super) fn requires(options: &[Given], (needed, is_there): Given) -> Result<()> {
    match options.iter().find(|&&(_, is_given)| is_given && !is_there) {
        Some((option, _)) => Err(Error::usage(message!("<{}> needs <{}>; add that too", option, needed))),
        None => Ok(()),
    }
}

/// Refuses a request that lacks `what`.
pub(super) fn present(what: &str, is_there: bool) -> Result<()> {
    if is_there { Ok(()) } else { Err(Error::usage(format!("name {what}"))) }
}

/// Refuses a number that is out of range.
pub(super) fn within<T: PartialOrd + Display>(option: &str, value: Option<T>, range: RangeInclusive<T>) -> Result<()> {
    match value.filter(|value| !range.contains(value)) {
        Some(value) => {
            Err(Error::usage(message!("<{}> is from {} to {}, not {}", option, range.start(), range.end(), value)))
        }
        None => Ok(()),
    }
}
