//! A sum of products of f64 with no rounding at all.

use crate::{Format, Mode, Real};

/// The weight of the lowest bit of the least product.
const LOWEST: i64 = -2 * 1074;
/// Digits of 32 bits for every product, and for the carries of 2^31 of them.
const DIGITS: usize = (2 * (1074 + 1024) + 128) / 32 + 1;

/// Up to 2^31 products. Each digit is kept apart with room for its carries.
#[derive(Clone)]
pub struct ExactSum {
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
        let [(x, x_place), (y, y_place)] = [a, b].map(|value| {
            let field = value.abs().to_bits() >> 52;
            (value.to_bits() & ((1 << 52) - 1) | u64::from(field != 0) << 52, field.max(1) as usize - 1)
        });
        let (product, place, sign) =
            (u128::from(x) * u128::from(y), x_place + y_place, if (a < 0.0) == (b < 0.0) { 1 } else { -1 });
        let (low, high) = (product << (place % 32), (product >> 96) << (place % 32) >> 32);
        for (digit, part) in self.digits[place / 32..].iter_mut().zip([low, low >> 32, low >> 64, low >> 96, high]) {
            *digit += sign * i64::from(part as u32);
        }
    }

    fn real(&self) -> Option<Real> {
        let carried = |sign: i64| {
            let mut carry = 0;
            let digits = self.digits.map(|digit| {
                let total = sign * digit + carry;
                carry = total >> 32;
                total as u32
            });
            (digits, carry < 0)
        };
        let negative = carried(1).1;
        let digits = carried(if negative { -1 } else { 1 }).0;
        let top = digits.iter().rposition(|&digit| digit != 0)?;
        let leading = (0..4)
            .fold(0u128, |bits, below| bits << 32 | u128::from(top.checked_sub(below).map_or(0, |at| digits[at])));
        let (shift, has_more) =
            (leading.leading_zeros(), digits[..top.saturating_sub(3)].iter().any(|&digit| digit != 0));
        let significand = (leading << shift >> 64) as u64 | u64::from(has_more || (leading << shift) as u64 != 0);
        Some(Real { negative, significand, exponent: LOWEST + 32 * top as i64 + 31 - i64::from(shift) })
    }

    /// The value of the sum, rounded once to nearest. A sum that is exactly zero is +0.
    pub fn rounded(&self, format: Format) -> f64 {
        match self.real() {
            Some(real) if self.special == 0.0 => format.value(format.round(real, Mode::default())),
            _ => format.through(self.special, Default::default()),
        }
    }
}
