//! A sum of products of f64 with no rounding at all, in one long fixed-point number (a Kulisch accumulator).

use crate::{Format, Mode, Real};

/// The exponent of the lowest bit that a product can have.
const LOWEST_EXPONENT: i64 = -2 * 1074;
/// Enough 32-bit digits to span every product, and the carries from adding 2^31 of them.
const DIGITS: usize = (2 * (1074 + 1024) + 128) / 32 + 1;

/// An exact sum of up to 2^31 products.
#[derive(Clone)]
pub struct ExactSum {
    /// From the least significant. Each is held in 64 bits, so that carries need not be propagated until the end.
    digits: [i64; DIGITS],
    /// The sum of the products that have an infinite or NaN factor.
    special: f64,
}

impl Default for ExactSum {
    fn default() -> ExactSum {
        ExactSum { digits: [0; DIGITS], special: 0.0 }
    }
}

impl ExactSum {
    /// Adds `a * b`.
    pub fn add_product(&mut self, a: f64, b: f64) {
        if !a.is_finite() || !b.is_finite() {
            self.special += a * b;
            return;
        }
        // Each factor is an integer times 2^(place - 1074).
        let [(x, x_place), (y, y_place)] = [a, b].map(|value| {
            let exponent_field = value.abs().to_bits() >> 52;
            (
                value.to_bits() & ((1 << 52) - 1) | u64::from(exponent_field != 0) << 52,
                exponent_field.max(1) as usize - 1,
            )
        });
        let product = u128::from(x) * u128::from(y);
        let place = x_place + y_place;
        let sign = if (a < 0.0) == (b < 0.0) { 1 } else { -1 };
        // Aligned to a digit, the 106-bit product spans five digits: four in `low`, and one in `high`.
        let (low, high) = (product << (place % 32), (product >> 96) << (place % 32) >> 32);
        for (digit, part) in self.digits[place / 32..].iter_mut().zip([low, low >> 32, low >> 64, low >> 96, high]) {
            *digit += sign * i64::from(part as u32);
        }
    }

    /// The digits of `sign` times the sum, with the carries propagated. `None` if that is negative.
    fn carried(&self, sign: i64) -> Option<[u32; DIGITS]> {
        let mut carry = 0;
        let digits = self.digits.map(|digit| {
            let total = sign * digit + carry;
            carry = total >> 32;
            total as u32
        });
        (carry >= 0).then_some(digits)
    }

    /// The finite part of the sum, unless it is zero.
    fn real(&self) -> Option<Real> {
        let if_positive = self.carried(1);
        let negative = if_positive.is_none();
        let digits = if_positive.or_else(|| self.carried(-1))?;
        let top = digits.iter().rposition(|&digit| digit != 0)?;
        let top_four_digits = (0..4)
            .fold(0u128, |bits, below| bits << 32 | u128::from(top.checked_sub(below).map_or(0, |at| digits[at])));
        let shift = top_four_digits.leading_zeros();
        let normalised = top_four_digits << shift;
        let is_inexact = normalised as u64 != 0 || digits[..top.saturating_sub(3)].iter().any(|&digit| digit != 0);
        let significand = (normalised >> 64) as u64 | u64::from(is_inexact);
        Some(Real { negative, significand, exponent: LOWEST_EXPONENT + 32 * top as i64 + 31 - i64::from(shift) })
    }

    /// The value of the sum, rounded once to nearest. A sum that is exactly zero is +0.
    pub fn rounded(&self, format: Format) -> f64 {
        match self.real() {
            Some(real) if self.special == 0.0 => format.value(format.round(real, Mode::default())),
            _ => format.through(self.special, Default::default()),
        }
    }
}
