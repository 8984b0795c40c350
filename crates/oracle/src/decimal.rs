//! Reading a decimal number exactly.

use crate::interval::Interval;
use lastbit_float::Real;
use rug::float::Round;
use rug::ops::Pow;
use rug::{Float, Integer, Rational};

/// The largest exponent that a decimal may have, which limits the memory that its exact value takes.
pub(crate) const MAX_DECIMAL_EXPONENT: u32 = 10_000;

/// The exact value of a decimal such as `-1.5e-3`.
pub fn parse_decimal(text: &str) -> Option<Rational> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent = exponent.parse::<i32>().ok().filter(|exponent| exponent.unsigned_abs() <= MAX_DECIMAL_EXPONENT)?;
    let unsigned = digits.strip_prefix(['-', '+']).unwrap_or(digits);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let all = format!("{whole}{fraction}");
    let integer: Integer = all.bytes().all(|byte| byte.is_ascii_digit()).then(|| all.parse().ok())??;
    let value = Rational::from(10).pow(exponent - i32::try_from(fraction.len()).ok()?) * integer;
    Some(if digits.starts_with('-') { -value } else { value })
}

/// A decimal in a form that rounds correctly into any format. It is `None` for bad text, and `Some(None)` for zero.
pub fn decimal_to_real(text: &str) -> Option<Option<Real>> {
    Some(Interval::rounded(Float::with_val_round(64, parse_decimal(text)?, Round::Nearest)).reals()[0])
}
