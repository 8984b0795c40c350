//! A real number in a form that can be rounded into any format.

/// A finite, non-zero real number, *rounded to odd* at 64 bits: truncated, with the last bit set if that lost anything.
///
/// Rounding this into any format gives the same result as rounding the number itself, so nothing is rounded twice.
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
        let exponent_field = (value.abs().to_bits() >> 52) as i64;
        let significand = value.to_bits() & ((1 << 52) - 1) | u64::from(exponent_field != 0) << 52;
        let shift = significand.leading_zeros();
        let exponent = exponent_field.max(1) - 1023 + 11 - i64::from(shift);
        Some(Real { negative: value < 0.0, significand: significand << shift, exponent })
    }
}
