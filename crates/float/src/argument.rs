//! The type of a function's argument or result: a float format, or an integer.

use crate::format::Format;
use crate::hex::hex_float;
use lastbit_error::{Error, Result};
use std::str::FromStr;

/// What an argument holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// A floating-point value.
    Float(Format),
    /// A 32-bit two's complement integer.
    Int,
}

impl Type {
    /// The format, unless it is an integer.
    #[inline]
    pub fn format(self) -> Option<Format> {
        match self {
            Type::Float(format) => Some(format),
            Type::Int => None,
        }
    }

    /// The name that reports use.
    pub fn name(self) -> &'static str {
        self.format().map_or("i32", Format::name)
    }

    /// Bytes of the stored word.
    #[inline]
    pub fn bytes(self) -> usize {
        self.format().map_or(4, Format::bytes)
    }

    /// Ignored low bits of the stored word.
    #[inline]
    pub fn padding(self) -> u32 {
        self.format().map_or(0, Format::padding)
    }

    /// The value of `bits`, exactly.
    pub fn value(self, bits: u64) -> f64 {
        self.format().map_or(f64::from(bits as i32), |format| format.value(bits))
    }

    /// The bit pattern, padded to the width of the stored word.
    pub fn pattern(self, bits: u64) -> String {
        format!("0x{bits:0digits$x}", digits = 2 * self.bytes())
    }

    /// The value for people: in decimal, as a hex float where that says more, and in bits.
    pub fn describe(self, bits: u64) -> String {
        let (value, pattern) = (self.value(bits), self.pattern(bits));
        match self {
            Type::Int => format!("{value} ({pattern})"),
            Type::Float(format) if value == 0.0 || !value.is_finite() => {
                format!("{} ({pattern})", format.decimal(bits))
            }
            Type::Float(format) => format!("{} ({}, {pattern})", format.decimal(bits), hex_float(value)),
        }
    }
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == Type::Int.name() { Ok(Type::Int) } else { text.parse().map(Type::Float) }
    }
}
