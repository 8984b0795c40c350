//! The precision and the range that a right kernel must keep, given its formats and what its user declares.

use crate::harness::Declared;
use lastbit_float::{Format, pow2};
use lastbit_targets::KernelFormats;

/// `value` times 2^`exponent`, for an exponent beyond f64's too.
pub(super) fn scaled(value: f64, exponent: i32) -> f64 {
    let exponent = exponent.clamp(-2044, 2044);
    value * pow2(exponent / 2) * pow2(exponent - exponent / 2)
}

/// The exponents of the lowest and the highest bit that are set in a value.
pub(super) struct BitSpan {
    pub lowest: i32,
    pub highest: i32,
}

impl BitSpan {
    /// `value` must be finite, and not zero.
    pub fn of(value: f64) -> BitSpan {
        let biased_exponent = (value.to_bits() >> 52 & 0x7ff) as i32;
        let fraction = value.to_bits() & ((1 << 52) - 1);
        let (significand, unit) =
            if biased_exponent == 0 { (fraction, -1074) } else { (fraction | 1 << 52, biased_exponent - 1075) };
        BitSpan {
            lowest: unit + significand.trailing_zeros() as i32,
            highest: unit + 63 - significand.leading_zeros() as i32,
        }
    }
}

/// A precision and a range: those of a format, or what several formats have in common.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Limits {
    pub precision: i32,
    /// The exponent of the least subnormal number.
    pub min_subnormal_exponent: i32,
    /// The exponent of the least normal number.
    pub min_exponent: i32,
    pub max_exponent: i32,
}

impl Limits {
    pub fn of(format: Format) -> Limits {
        let precision = format.precision();
        let min_exponent = format.min_exponent();
        Limits {
            precision,
            min_subnormal_exponent: min_exponent - precision + 1,
            min_exponent,
            max_exponent: format.max_exponent(),
        }
    }

    /// The limits of the values that fit both. Precision and range are narrowed separately: f16 has more precision than
    /// bf16, but less range.
    pub fn intersection(self, other: Limits) -> Limits {
        Limits {
            precision: self.precision.min(other.precision),
            min_subnormal_exponent: self.min_subnormal_exponent.max(other.min_subnormal_exponent),
            min_exponent: self.min_exponent.max(other.min_exponent),
            max_exponent: self.max_exponent.min(other.max_exponent),
        }
    }

    /// The largest relative error of rounding to nearest.
    pub fn unit_roundoff(self) -> f64 {
        pow2(-self.precision)
    }

    pub fn min_normal(self) -> f64 {
        pow2(self.min_exponent)
    }

    pub fn max_finite(self) -> f64 {
        scaled(2.0 - 2.0 * self.unit_roundoff(), self.max_exponent)
    }

    /// A bound on the absolute error from underflow: the least normal number if `flushes`, else the least subnormal.
    pub fn underflow(self, flushes: bool) -> f64 {
        scaled(1.0, if flushes { self.min_exponent } else { self.min_subnormal_exponent })
    }

    /// The nearest value towards zero that is within these limits.
    pub fn truncate(self, value: f64) -> f64 {
        if value == 0.0 || !value.is_finite() {
            return value;
        }
        let BitSpan { lowest, highest } = BitSpan::of(value);
        let unit = (highest + 1 - self.precision).max(self.min_subnormal_exponent);
        if highest > self.max_exponent {
            self.max_finite().copysign(value)
        } else if lowest >= unit {
            value
        } else {
            scaled(scaled(value, -unit).trunc(), unit)
        }
    }
}

/// What a right kernel must keep at each step.
#[derive(Clone, Copy)]
pub(super) struct Contract {
    /// The limits of the factors, after any declared narrowing.
    pub inputs: Limits,
    /// The limits of products and partial sums.
    pub sums: Limits,
    pub output: Format,
    /// Whether the inputs may lose something before they are multiplied.
    pub narrows_inputs: bool,
    /// Whether products and sums may be truncated, as a matrix unit's are.
    pub may_truncate: bool,
    /// Whether subnormals may be taken as zero.
    pub flushes: bool,
}

impl Contract {
    pub fn new(KernelFormats { input, output }: KernelFormats, declared: Declared, is_on_device: bool) -> Contract {
        let within = |usual: Format, declared: Option<Format>| {
            Limits::of(usual).intersection(Limits::of(declared.unwrap_or(usual)))
        };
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
        self.sums.intersection(Limits::of(self.output))
    }
}
