//! Hexadecimal floating-point text, as C's `%a` writes it.

use crate::real::Real;

/// `value` as a hex float with a leading 1, exactly: `0x1.8p+0`.
pub fn hex_float(value: f64) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    match Real::new(value) {
        None if value.is_nan() => "nan".into(),
        None if value == 0.0 => format!("{sign}0x0p+0"),
        None => format!("{sign}inf"),
        Some(real) => {
            let fraction = format!(".{:016x}", real.significand << 1);
            format!("{sign}0x1{}p{:+}", fraction.trim_end_matches('0').trim_end_matches('.'), real.exponent)
        }
    }
}

/// Reads a hex float of any length, to be rounded once. Gives whether it is negative, and its value, which is `None`
/// for zero.
pub fn parse_hex_float(text: &str) -> Option<(bool, Option<Real>)> {
    let text = text.to_ascii_lowercase();
    let negative = text.starts_with('-');
    let (digits, exponent) = text.strip_prefix(['-', '+']).unwrap_or(&text).strip_prefix("0x")?.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut scale = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut kept = 0u128;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(digit.to_digit(16)?);
        if kept >> 124 == 0 {
            kept = kept << 4 | digit;
        } else {
            // There is no room for more digits, so only note in the last bit whether any is not zero.
            kept |= u128::from(digit != 0);
            scale += 4;
        }
    }
    let real = (kept != 0).then(|| {
        let top = kept << kept.leading_zeros();
        let significand = (top >> 64) as u64 | u64::from(top as u64 != 0);
        Real { negative, significand, exponent: scale + i64::from(kept.ilog2()) }
    });
    Some((negative, real))
}
