//! What a result must meet, and the verdict on a sweep.

use crate::engine::Course;
use lastbit_float::Mode;
use lastbit_oracle::parse_decimal;
use lastbit_oracle::rug::float::Round;
use lastbit_oracle::rug::{Float, Rational};
use std::{fmt, str::FromStr};

/// A limit as the user wrote it, exactly: 0.1 is one tenth.
#[derive(Clone, Debug, PartialEq)]
pub struct Decimal {
    text: String,
    pub(crate) exact: Rational,
}

impl FromStr for Decimal {
    type Err = String;

    fn from_str(text: &str) -> Result<Decimal, String> {
        let exact = parse_decimal(text.trim()).filter(|exact| *exact >= 0 && *exact <= 1e100);
        let exact = exact.ok_or_else(|| format!("`{text}` is not a decimal number from 0 to 1e100, such as 0.5"))?;
        Ok(Decimal { text: text.trim().to_owned(), exact })
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.text)
    }
}

/// The nearest f64 on one side whose last bit is 0. A number rounded to odd compares with that as the number does.
pub(crate) fn even_bound(exact: &Rational, round: Round) -> f64 {
    Float::with_val_round(52, exact, round).0.to_f64_round(round)
}

impl Decimal {
    pub(crate) fn bracket(&self) -> [f64; 2] {
        [Round::Down, Round::Up].map(|round| even_bound(&self.exact, round))
    }
}

/// The accuracy that is asked for.
#[derive(Clone, Debug, PartialEq)]
pub enum Limit {
    /// At most this many ULP.
    Ulp(Decimal),
    /// Equal in bits to the exact value rounded once.
    CorrectlyRounded,
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Limit, String> {
        match text.trim().eq_ignore_ascii_case("cr") {
            true => Ok(Limit::CorrectlyRounded),
            false => text.parse().map(Limit::Ulp).map_err(|error| format!("{error}, nor `cr`")),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Limit::Ulp(limit) => limit.fmt(f),
            Limit::CorrectlyRounded => f.pad("cr"),
        }
    }
}

/// How results are judged.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    /// How the exact value is rounded.
    pub mode: Mode,
    /// None only measures.
    pub limit: Option<Limit>,
    /// Excuses a result that misses the limit by no more than this in absolute terms.
    pub abs_limit: Option<Decimal>,
    /// Excuses subnormal results and inputs that are taken as zero.
    pub allow_ftz: bool,
    /// Excuses a zero of the wrong sign.
    pub allow_zero_sign: bool,
}

/// The outcome of a sweep in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// There was no limit.
    Measured,
    /// Every input that was to be tried met the limit.
    Pass,
    /// Some input did not.
    Fail,
    /// Nothing failed, but some inputs were left untried or undecided.
    Incomplete,
}

impl Rule {
    /// The limit in force. An absolute limit alone holds every result that is not correctly rounded.
    pub fn limit(&self) -> Option<&Limit> {
        self.limit.as_ref().or(self.abs_limit.as_ref().map(|_| &Limit::CorrectlyRounded))
    }
}

impl Verdict {
    /// `failures` is None if there is no limit.
    pub(crate) fn of(failures: Option<u64>, inputs: u64, undecided: u64, course: &Course) -> Verdict {
        match failures {
            Some(1..) => Verdict::Fail,
            _ if course.interrupted || inputs == 0 => Verdict::Incomplete,
            Some(0) if course.cut_short || undecided > 0 => Verdict::Incomplete,
            Some(0) => Verdict::Pass,
            None => Verdict::Measured,
        }
    }
}
