//! Rounding a real number into a format, once.

use crate::format::{Format, Specials};
use crate::names;
use lastbit_error::{Error, Result};
use std::str::FromStr;

/// The four rounding directions of IEEE 754.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    /// To nearest, ties to even.
    #[default]
    Nearest,
    /// Toward zero.
    Zero,
    /// Toward +infinity.
    Up,
    /// Toward -infinity.
    Down,
}

impl Rounding {
    /// Each mode with its name.
    pub const ALL: [(&str, Rounding); 4] =
        [("nearest", Rounding::Nearest), ("zero", Rounding::Zero), ("up", Rounding::Up), ("down", Rounding::Down)];

    /// The name that the command line takes.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }

    /// Whether an inexact value of this sign always moves away from zero.
    pub fn is_away(self, negative: bool) -> bool {
        self == if negative { Rounding::Down } else { Rounding::Up }
    }
}

impl FromStr for Rounding {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        names::choose("rounding mode", text, &Self::ALL)
    }
}

/// How a value is brought into a format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode {
    /// The direction.
    pub rounding: Rounding,
    /// Whether overflow gives the largest finite value.
    pub saturate: bool,
}

impl From<Rounding> for Mode {
    fn from(rounding: Rounding) -> Self {
        Mode { rounding, saturate: false }
    }
}

/// A finite, non-zero real number, rounded to odd at 64 bits: it rounds into any format as the number itself does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Real {
    /// Whether it is below zero.
    pub negative: bool,
    /// The top bit is set, and so is the bottom one if any bits were dropped.
    pub significand: u64,
    /// The floor of the base-2 logarithm of its magnitude.
    pub exponent: i64,
}

impl Real {
    /// `value`, unless it is zero, infinite or NaN.
    pub fn new(value: f64) -> Option<Real> {
        if value == 0.0 || !value.is_finite() {
            return None;
        }
        let field = (value.abs().to_bits() >> 52) as i64;
        let whole = value.to_bits() & ((1 << 52) - 1) | u64::from(field != 0) << 52;
        let shift = whole.leading_zeros();
        let exponent = field.max(1) - 1023 + 11 - i64::from(shift);
        Some(Real { negative: value < 0.0, significand: whole << shift, exponent })
    }
}

impl Format {
    /// The bits of `real`, rounded once. Overflow is judged after rounding.
    pub fn round(self, real: Real, mode: Mode) -> u64 {
        let min_exponent = i64::from(self.min_exponent());
        if real.exponent > i64::from(self.max_exponent()) {
            return self.overflow(real.negative, mode);
        }
        let binade = real.exponent.max(min_exponent);
        let dropped = (63 - i64::from(self.fraction_bits()) + (binade - real.exponent)).min(100) as u32;
        let significand = u128::from(real.significand);
        let (kept, rest, half) = (significand >> dropped, significand & ((1 << dropped) - 1), 1 << (dropped - 1));
        let up = match mode.rounding {
            Rounding::Nearest => rest > half || (rest == half && kept & 1 == 1),
            directed => rest != 0 && directed.is_away(real.negative),
        };
        // The hidden bit in `kept` adds the 1 by which a normal exponent field exceeds the subnormal one.
        let magnitude = (((binade - min_exponent) as u64) << self.fraction_bits()) + kept as u64 + u64::from(up);
        let magnitude = if self.is_signed() { magnitude } else { magnitude.saturating_sub(1) };
        if magnitude > self.max_code() {
            self.overflow(real.negative, mode)
        } else {
            self.signed(real.negative, magnitude)
        }
    }

    /// The bits of `value`, rounded once. None for a NaN in a format that has none.
    pub fn encode(self, value: f64, mode: Mode) -> Option<u64> {
        let negative = value.is_sign_negative();
        match Real::new(value) {
            Some(real) => Some(self.round(real, mode)),
            None if value.is_nan() || (value == 0.0 && !self.is_signed()) => self.nan(),
            None if value == 0.0 => Some(self.signed(negative, 0)),
            None => Some(self.beyond(negative, mode.saturate && self.specials() != Specials::NegativeZeroNan)),
        }
    }

    /// `value` after a trip through this format.
    #[inline]
    pub fn through(self, value: f64, rounding: Rounding) -> f64 {
        match (self.precision(), rounding) {
            (53, _) => value,
            (24, Rounding::Nearest) => f64::from(value as f32),
            _ => self.encode(value, rounding.into()).map_or(f64::NAN, |bits| self.value(bits)),
        }
    }

    /// The bits that a finite value past the largest one rounds to.
    pub fn overflow(self, negative: bool, mode: Mode) -> u64 {
        let inward = mode.rounding != Rounding::Nearest && !mode.rounding.is_away(negative);
        self.beyond(negative, mode.saturate || inward)
    }

    fn beyond(self, negative: bool, saturate: bool) -> u64 {
        match self.nan() {
            Some(_) if !saturate && self.has_infinity() => self.signed(negative, self.max_code() + 1),
            Some(nan) if !saturate => nan,
            _ => self.signed(negative, self.max_code()),
        }
    }

    fn signed(self, negative: bool, magnitude: u64) -> u64 {
        match self.nan() {
            Some(nan) if negative && !self.is_signed() => nan,
            _ if negative && (magnitude != 0 || self.has_negative_zero()) => self.bits(self.sign_code() | magnitude),
            _ => self.bits(magnitude),
        }
    }
}
