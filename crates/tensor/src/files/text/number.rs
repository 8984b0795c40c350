//! One number, in any of the usual spellings, rounded once.

use lastbit_array::Element;
use lastbit_float::{Format, Mode, Real, parse_hex_float};
use lastbit_oracle::{decimal_to_real, parse_decimal};
use std::borrow::Cow;

/// A token longer than this is not read as a number. The exact decimal expansion of any f64 is shorter.
const MAX_LENGTH: usize = 1200;

pub(super) struct Number<'a> {
    /// In the spelling that Rust reads, or as a hex float.
    pub text: Cow<'a, str>,
    /// Rounded to f64.
    pub value: f64,
    /// Its exact value, if it was written as a hex float other than zero.
    hex: Option<Real>,
}

/// Whether `whole` is an integer with its digits in groups of three, such as `1,234,567`.
pub(super) fn is_grouped(whole: &str, separator: impl Fn(char) -> bool) -> bool {
    let mut groups = whole.trim_start_matches(['-', '+', '−']).split(separator);
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3 && is_digits(group))
}

/// Rewrites a number as spreadsheets, Fortran, C or Python spell it, so that Rust reads it. `mark` is the decimal mark.
fn respell(token: &str, mark: char) -> Option<String> {
    let mut text =
        token.trim().trim_matches(['"', '\'']).trim().to_lowercase().replace(['−', '–'], "-").replace('∞', "inf");
    // Such as `np.float32(1.5)`, or C's `nan(ind)`.
    if let Some((wrapper, inner)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        let is_wrapper = ["np.", "numpy.", "tensor", "array"].iter().any(|name| wrapper.starts_with(name));
        text = (if is_wrapper { inner } else { wrapper.ends_with("nan").then_some(wrapper)? }).to_owned();
    }
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let word = match unsigned {
        "true" => "1",
        "false" => "0",
        // Older Microsoft C libraries print these.
        "1.#inf" | "1.#inf00" => "inf",
        "1.#qnan" | "1.#qnan0" | "1.#ind" | "1.#ind00" => "nan",
        "inf" | "infinity" | "nan" => unsigned,
        // After the exponent, an `f` is C's suffix and not a digit.
        _ if unsigned.starts_with("0x") => {
            unsigned.strip_suffix('f').filter(|_| unsigned.contains('p')).unwrap_or(unsigned)
        }
        _ => {
            let (whole, rest) = unsigned.split_at(unsigned.find([mark, 'e', 'd', 'f']).unwrap_or(unsigned.len()));
            let is_separator = |c: char| matches!(c, '.' | ',' | '\'' | '’' | '_') || c.is_whitespace();
            let is_badly_grouped = whole.contains(is_separator) && !is_grouped(whole, is_separator);
            if is_badly_grouped || (mark != '.' && rest.contains('.')) {
                return None;
            }
            // Fortran writes a double's exponent with a `d`.
            let rest = rest.strip_suffix('f').unwrap_or(rest).replace(mark, ".").replace('d', "e");
            return Some(format!("{sign}{}{rest}", whole.replace(is_separator, "")));
        }
    };
    Some(format!("{sign}{}", word.replace(mark, ".")))
}

impl<'a> Number<'a> {
    /// What an empty cell holds.
    pub const NAN: Number<'static> = Number { text: Cow::Borrowed("nan"), value: f64::NAN, hex: None };

    /// `mark` is the decimal mark.
    pub fn read(token: &'a str, mark: char) -> Option<Number<'a>> {
        if token.len() > MAX_LENGTH {
            return None;
        }
        if let Some(value) = (mark == '.').then(|| token.parse().ok()).flatten() {
            return Some(Number { text: token.into(), value, hex: None });
        }
        let text = respell(token, mark)?;
        let (value, hex) = match parse_hex_float(&text) {
            Some((_, Some(real))) => (f64::from_bits(Format::F64.round(real, Mode::default())), Some(real)),
            Some((negative, None)) => (if negative { -0.0 } else { 0.0 }, None),
            None => (text.parse().ok()?, None),
        };
        Some(Number { text: text.into(), value, hex })
    }

    /// How many significant digits were written. A hex float is exact, and gives `usize::MAX`.
    pub fn digits(&self) -> usize {
        let mantissa = self.text.bytes().take_while(|byte| !matches!(byte, b'e' | b'E')).filter(u8::is_ascii_digit);
        if self.hex.is_some() { usize::MAX } else { mantissa.skip_while(|&digit| digit == b'0').count() }
    }

    /// Its bits in this type, rounded once from the text. `None` if the type cannot hold it.
    pub fn bits(&self, element: Element) -> Option<u64> {
        let Element::Float(format) = element else {
            let exact = || parse_decimal(&self.text).filter(|exact| exact.is_integer())?.numer().to_i128();
            let integer = self.text.parse().ok().or_else(exact)?;
            let bits = integer as u64 & u64::MAX >> (64 - 8 * element.bytes());
            return (element.integer(bits) == Some(integer)).then_some(bits);
        };
        // Rounding twice, through f64, can be wrong only if the f64 is halfway between two values of the format. Such an
        // f64 ends in at least 28 zero bits, and then the text is rounded exactly instead.
        let may_be_tie = format != Format::F64 && self.value.is_normal() && self.value.to_bits() << 36 == 0;
        let mut bits = format.encode(self.value, Mode::default())?;
        if may_be_tie && format.value(bits) != self.value {
            bits = format.round(self.hex.or_else(|| decimal_to_real(&self.text)?)?, Mode::default());
        }
        // A number that overflows is refused. It would become an infinity, a NaN or the format's largest value, and so
        // would wrongly match one on the other side. A format that saturates gives no sign of overflow, so the number
        // is also compared with where overflow starts, which is half an ulp above the largest value.
        let half_ulp = lastbit_float::pow2(format.max_exponent() - format.precision());
        let is_written_finite = self.value.is_finite() || self.text.bytes().any(|byte| byte.is_ascii_digit());
        let held = format.value(bits);
        let is_lost = if is_written_finite {
            !held.is_finite() || self.value.abs() - half_ulp > format.max_finite()
        } else {
            self.value.is_infinite() && held != self.value
        };
        (!is_lost).then_some(bits)
    }
}
