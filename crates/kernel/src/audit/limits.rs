//! The values that pass unchanged through each of several formats.

use crate::harness::Declared;
use lastbit_float::{Format, pow2};

/// `value` times 2^`exponent`, for an exponent beyond f64's too.
pub(super) fn scaled(value: f64, exponent: i32) -> f64 {
    let exponent = exponent.clamp(-2044, 2044);
    value * pow2(exponent / 2) * pow2(exponent - exponent / 2)
}

/// The exponents of the lowest and the highest bit that are set in a finite value other than zero.
pub(super) fn bit_span(value: f64) -> (i32, i32) {
    let (field, fraction) = ((value.to_bits() >> 52 & 0x7ff) as i32, value.to_bits() & ((1 << 52) - 1));
    let (significand, unit) = if field == 0 { (fraction, -1074) } else { (fraction | 1 << 52, field - 1075) };
    (unit + significand.trailing_zeros() as i32, unit + 63 - significand.leading_zeros() as i32)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Limits {
    pub precision: i32,
    /// The exponent of the least subnormal number.
    pub least: i32,
    /// That of the least normal one.
    pub min_exponent: i32,
    pub max_exponent: i32,
}

impl Limits {
    pub fn of(format: Format) -> Limits {
        let (precision, min_exponent) = (format.precision(), format.min_exponent());
        Limits { precision, least: min_exponent - precision + 1, min_exponent, max_exponent: format.max_exponent() }
    }

    /// What both hold. Precision and range narrow apart: f16 has more of one than bf16, and less of the other.
    pub fn and(self, other: Limits) -> Limits {
        Limits {
            precision: self.precision.min(other.precision),
            least: self.least.max(other.least),
            min_exponent: self.min_exponent.max(other.min_exponent),
            max_exponent: self.max_exponent.min(other.max_exponent),
        }
    }

    /// The largest relative error of rounding to nearest.
    pub fn unit(self) -> f64 {
        pow2(-self.precision)
    }

    pub fn min_normal(self) -> f64 {
        pow2(self.min_exponent)
    }

    pub fn max_finite(self) -> f64 {
        scaled(2.0 - 2.0 * self.unit(), self.max_exponent)
    }

    /// The most that a value near zero can lose.
    pub fn underflow(self, flushes: bool) -> f64 {
        scaled(1.0, if flushes { self.min_exponent } else { self.least })
    }

    /// `value`, truncated until it is held.
    pub fn fit(self, value: f64) -> f64 {
        if value == 0.0 || !value.is_finite() {
            return value;
        }
        let (low, high) = bit_span(value);
        let unit = (high + 1 - self.precision).max(self.least);
        match high > self.max_exponent {
            true => self.max_finite().copysign(value),
            false if low >= unit => value,
            false => scaled(scaled(value, -unit).trunc(), unit),
        }
    }
}

/// What a right kernel must keep at each step.
#[derive(Clone, Copy)]
pub(super) struct Contract {
    pub inputs: Limits,
    /// Of products and partial sums.
    pub sums: Limits,
    pub output: Format,
    /// Whether the inputs may lose something before they are multiplied.
    pub narrows_inputs: bool,
    /// Whether products and sums may be truncated, as a matrix unit's are.
    pub may_truncate: bool,
    pub flushes: bool,
}

impl Contract {
    pub fn new([input, output]: [Format; 2], declared: Declared, is_on_device: bool) -> Contract {
        let within = |own: Format, other: Option<Format>| Limits::of(own).and(Limits::of(other.unwrap_or(own)));
        let inputs = within(input, declared.inputs);
        Contract {
            inputs,
            sums: within(if output == Format::F64 { output } else { Format::F32 }, declared.accumulator),
            output,
            narrows_inputs: inputs != Limits::of(input),
            may_truncate: declared.accumulator.is_some() || is_on_device && inputs.precision < 24,
            flushes: declared.flushes,
        }
    }

    /// What a term must fit to reach the output unchanged.
    pub fn results(&self) -> Limits {
        self.sums.and(Limits::of(self.output))
    }
}
