//! Values as users type and read them.

use lastbit_error::{Error, Result};
use lastbit_float::{Format, Real, Type, parse_hex_float};
use lastbit_oracle::{Function, decimal_to_real};
use lastbit_schema::Argument;
use lastbit_targets::Signature;

/// A value as it was written, before it is rounded to a format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParsedValue {
    /// A float's bit pattern, or an integer in 32-bit two's complement.
    Bits(u64),
    /// A zero, an infinity or NaN.
    Special(f64),
    /// Any other number, which may need rounding.
    Number(Real),
}

/// Reads a decimal, a hex float or a bit pattern.
pub fn read_value(text: &str, kind: Type) -> Result<ParsedValue> {
    let word = text.trim().to_lowercase().replace('\u{2212}', "-");
    if let Some(digits) = word.strip_prefix("0x").filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit())) {
        let last = kind.format().map_or(u32::MAX.into(), |format| format.bits(format.last_code()));
        let bits = u64::from_str_radix(digits, 16).ok().filter(|bits| bits & !last == 0);
        return bits.map(ParsedValue::Bits).ok_or_else(|| {
            Error::usage(format!("`{text}` is not a bit pattern of {}; a hex float needs a `p`", kind.name()))
        });
    }
    if kind == Type::Int {
        let integer = word
            .parse::<i32>()
            .map_err(|_| Error::usage(format!("`{text}` is not a whole number that fits 32 bits")))?;
        return Ok(ParsedValue::Bits(u64::from(integer as u32)));
    }
    let signed = |value: f64| ParsedValue::Special(if word.starts_with('-') { -value } else { value });
    let real = match word.strip_prefix(['-', '+']).unwrap_or(&word) {
        "inf" | "infinity" => return Ok(signed(f64::INFINITY)),
        "nan" => return Ok(signed(f64::NAN)),
        _ => parse_hex_float(&word).map(|(_, real)| real).or_else(|| decimal_to_real(&word)),
    };
    let real = real.ok_or_else(|| {
        Error::usage(format!("`{text}` is not a decimal (1.5), a hex float (0x1.8p0) or a bit pattern (0x3fc00000)"))
    })?;
    Ok(real.map_or(signed(0.0), ParsedValue::Number))
}

impl ParsedValue {
    /// The value's bits in `format`, rounded to nearest, and whether rounding changed the value. None if the format
    /// cannot hold it.
    pub fn nearest(self, format: Format) -> Option<(u64, bool)> {
        match self {
            ParsedValue::Bits(bits) => Some((bits, false)),
            ParsedValue::Special(value) => {
                let bits = format.encode(value, Default::default())?;
                let held = format.value(bits);
                let bits = if value.is_nan() && value.is_sign_negative() && format.is_signed() {
                    bits | format.bits(format.sign_code())
                } else {
                    bits
                };
                (held == value || (held.is_nan() && value.is_nan())).then_some((bits, false))
            }
            ParsedValue::Number(real) => {
                let bits = format.round(real, Default::default());
                let value = format.value(bits);
                (!value.is_nan()).then_some((bits, Real::new(value) != Some(real)))
            }
        }
    }
}

/// The name and the format of each argument, as reports and messages show them.
pub(crate) fn named_arguments(function: &Function, signature: &Signature) -> Vec<Argument> {
    let argument = |(name, kind): (char, &Type)| Argument { name: name.into(), format: kind.name().into() };
    function.arguments().chars().zip(&signature.args).map(argument).collect()
}
