//! What the user can say about a function under test, beside its name.

use lastbit_error::{Error, Result};
use lastbit_float::{Format, Rounding, names};
use std::str::FromStr;

const MAX_LANES: usize = 64;

/// How to build and call a function. Whatever is left out is taken from its name, or has a default.
#[derive(Clone, Debug, Default)]
pub struct TargetOptions {
    /// What it computes: a name from the catalogue, or a formula.
    pub function: Option<String>,
    /// The format of its result, and by default of its arguments.
    pub format: Option<Format>,
    /// The arguments' format, if it is not the result's.
    pub from: Option<Format>,
    /// How it takes its arguments.
    pub abi: Option<Abi>,
    /// A line of C that calls it, for any signature that `abi` cannot describe.
    pub call: Option<String>,
    /// How it passes 16-bit floats.
    pub half: Option<Half>,
    /// Flags for the compiler, quoted as for a shell.
    pub cflags: String,
    /// The rounding mode to call it in.
    pub rounding: Rounding,
    /// A device's number, or part of its name.
    pub device: Option<String>,
}

impl TargetOptions {
    /// Whether the user has said how to call the function, which can overrule what its name implies.
    pub(crate) fn describes_call(&self) -> bool {
        self.abi.is_some() || self.call.is_some()
    }
}

/// How a function takes its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    /// By value, this many lanes at a time; 1 is a scalar.
    Lanes(usize),
    /// `void f(const T *x, T *y, size_t n)`.
    Array,
}

impl FromStr for Abi {
    type Err = Error;

    fn from_str(text: &str) -> Result<Abi> {
        let lower = text.trim().to_lowercase();
        let lanes = lower.strip_prefix("vector:").and_then(|lanes| lanes.parse::<usize>().ok());
        match (lower.as_str(), lanes) {
            ("scalar", _) => Ok(Abi::Lanes(1)),
            ("array", _) => Ok(Abi::Array),
            // OpenCL and WGSL have vectors of three.
            (_, Some(lanes)) if (lanes.is_power_of_two() || lanes == 3) && lanes <= MAX_LANES => Ok(Abi::Lanes(lanes)),
            _ => Err(Error::usage(format!(
                "`{text}` is not scalar, array or vector:LANES, with a power of two up to {MAX_LANES}"
            ))),
        }
    }
}

/// How a 16-bit float is passed by value. The two ways use different registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// As `_Float16` or `__bf16`.
    Float,
    /// As its bits, in a `uint16_t`.
    Bits,
}

impl FromStr for Half {
    type Err = Error;

    fn from_str(text: &str) -> Result<Half> {
        names::choose("way of passing a half", text, &[("float", Half::Float), ("bits", Half::Bits)])
    }
}
