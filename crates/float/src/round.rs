//! Rounding a real number into a format, once.

use crate::format::{Format, Specials};
use crate::names;
use crate::real::Real;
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

    /// The name that options and reports use.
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

impl Format {
    /// The bits of `real`, rounded once. Overflow is judged after rounding.
    pub fn round(self, real: Real, mode: Mode) -> u64 {
        let min_exponent = i64::from(self.min_exponent());
        if real.exponent > i64::from(self.max_exponent()) {
            return self.overflow(real.negative, mode);
        }
        let binade = real.exponent.max(min_exponent);
        // How many low bits of the significand do not fit. Past 65, any count rounds alike.
        let dropped = (63 - i64::from(self.fraction_bits()) + (binade - real.exponent)).min(100) as u32;
        let significand = u128::from(real.significand);
        let kept = significand >> dropped;
        let rest = significand & ((1 << dropped) - 1);
        let half = 1 << (dropped - 1);
        let rounds_away = match mode.rounding {
            Rounding::Nearest => rest > half || (rest == half && kept & 1 == 1),
            directed => rest != 0 && directed.is_away(real.negative),
        };
        // The hidden bit in `kept` adds the 1 by which a normal exponent field exceeds the subnormal one.
        let magnitude =
            (((binade - min_exponent) as u64) << self.fraction_bits()) + kept as u64 + u64::from(rounds_away);
        // A format of powers of two has no zero, so its codes start one lower.
        let magnitude = if self.is_signed() { magnitude } else { magnitude.saturating_sub(1) };
        if magnitude > self.max_code() {
            self.overflow(real.negative, mode)
        } else {
            self.with_sign(real.negative, magnitude)
        }
    }

    /// The bits of `value`, rounded once. None for a NaN in a format that has none.
    pub fn encode(self, value: f64, mode: Mode) -> Option<u64> {
        let negative = value.is_sign_negative();
        match Real::new(value) {
            Some(real) => Some(self.round(real, mode)),
            None if value.is_nan() || (value == 0.0 && !self.is_signed()) => self.nan(),
            None if value == 0.0 => Some(self.with_sign(negative, 0)),
            None => Some(self.out_of_range(negative, mode.saturate && self.specials() != Specials::NegativeZeroNan)),
        }
    }

    /// `value` rounded to this format, as an f64.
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
        let rounds_toward_zero = mode.rounding != Rounding::Nearest && !mode.rounding.is_away(negative);
        self.out_of_range(negative, mode.saturate || rounds_toward_zero)
    }

    /// The bits for an overflow: infinity, or NaN if the format has no infinity, or else the largest finite value.
    fn out_of_range(self, negative: bool, saturate: bool) -> u64 {
        match self.nan() {
            Some(_) if !saturate && self.has_infinity() => self.with_sign(negative, self.max_code() + 1),
            Some(nan) if !saturate => nan,
            _ => self.with_sign(negative, self.max_code()),
        }
    }

    /// The bits of the code `magnitude` with a sign. A format with no sign gives NaN for a negative value.
    fn with_sign(self, negative: bool, magnitude: u64) -> u64 {
        match self.nan() {
            Some(nan) if negative && !self.is_signed() => nan,
            _ if negative && (magnitude != 0 || self.has_negative_zero()) => self.bits(self.sign_code() | magnitude),
            _ => self.bits(magnitude),
        }
    }
}
