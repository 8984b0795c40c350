//! The parts that several reports share.

use lastbit_error::{Error, Result};
use lastbit_float::Type;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// A bit pattern. It prints, and is stored in JSON, in hexadecimal at its format's width: `0x3fc00000`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Bits {
    value: u64,
    digits: usize,
}

impl Bits {
    /// A pattern of this type.
    pub fn new(kind: Type, value: u64) -> Bits {
        Bits::of_bytes(kind.bytes(), value)
    }

    /// A pattern that is this many bytes wide.
    pub fn of_bytes(bytes: usize, value: u64) -> Bits {
        Bits { value, digits: 2 * bytes }
    }

    /// The pattern as a number.
    pub fn get(self) -> u64 {
        self.value
    }
}

impl fmt::Display for Bits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "0x{:0digits$x}", self.value, digits = self.digits)
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<Bits> for String {
    fn from(bits: Bits) -> String {
        bits.to_string()
    }
}

impl TryFrom<String> for Bits {
    type Error = Error;

    fn try_from(text: String) -> Result<Bits> {
        let read = |digits: &str| Some(Bits { value: u64::from_str_radix(digits, 16).ok()?, digits: digits.len() });
        text.strip_prefix("0x").and_then(read).ok_or_else(|| Error::input(format!("`{text}` is not a bit pattern")))
    }
}

/// The outcome in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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

impl Verdict {
    /// The command's exit status for it.
    pub fn exit_status(self) -> u8 {
        match self {
            Verdict::Measured | Verdict::Pass => 0,
            Verdict::Fail => 1,
            Verdict::Incomplete => 2,
        }
    }
}

/// One argument of a function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    /// `x`, `y`, `z`, or `n` for an integer.
    pub name: String,
    /// A format's name, or `i32`.
    pub format: String,
}

/// The function and the rule that results were judged by.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Criteria {
    /// A name of the catalogue, or a formula.
    pub function: String,
    /// The results' format.
    pub format: String,
    /// The function's arguments.
    pub arguments: Vec<Argument>,
    /// `nearest`, `zero`, `up` or `down`.
    pub rounding: String,
    /// Whether overflow should give the largest finite value.
    pub saturate: bool,
    /// The definition of ulp.
    pub ulp_definition: String,
    /// A number of ULP, `cr`, or clauses, as it was written.
    pub limit: Option<String>,
    /// The absolute error that excuses a result, as it was written.
    pub abs_limit: Option<String>,
    /// What else is excused: `ftz`, `zero-sign`, `non-finite`, and a specification's own, such as `inexact-specials`.
    pub allow: Vec<String>,
    /// The specification that the limit is from.
    pub spec: Option<String>,
    /// For a limit that is inherited from a formula (`from`), the limit of each operation in it, such as `rsqrt: 2`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inherits: Vec<String>,
    /// The section or table of the specification that gives the limit.
    pub source: Option<String>,
}

/// Converts a target's facts, such as its library or compiler, into a report's `origin` field.
pub fn origin(origin: &[(&str, String)]) -> BTreeMap<String, String> {
    origin.iter().map(|(name, value)| (name.to_string(), value.clone())).collect()
}
