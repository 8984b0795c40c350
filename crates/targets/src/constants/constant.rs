//! A number found in code, and the inputs that it suggests.

use lastbit_float::Format;

/// A number as code holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Constant {
    Float(f64),
    /// It may be a count, or the bits of a float.
    Integer(u64),
}

impl Constant {
    /// The finite, positive values that it may stand for in a function of `format`, most likely first.
    pub(super) fn values(self, format: Format) -> impl Iterator<Item = f64> {
        let readings = match self {
            Constant::Float(value) => vec![value],
            Constant::Integer(word) => readings_of_integer(word, format),
        };
        readings.into_iter().map(f64::abs).filter(|value| value.is_finite() && *value != 0.0)
    }
}

/// The values that an integer in code may stand for, most likely first. It may always be a plain count. It may also be
/// the bits of a float, if its top bit is in or near that float's exponent field.
fn readings_of_integer(word: u64, format: Format) -> Vec<f64> {
    let as_bits = |format: Format| format.value(word & format.bits(format.last_code()));
    let as_count = word as f64;
    let top_bit = word.checked_ilog2().unwrap_or(0);
    match top_bit {
        32.. => vec![f64::from_bits(word), as_count],
        // Code for doubles often compares the high word alone, so the threshold is at one end of that word's range.
        20.. if format.bytes() == 8 => vec![f64::from_bits(word << 32), f64::from_bits((word + 1) << 32), as_count],
        20.. => vec![as_bits(Format::F32), as_count],
        8..16 if format.bytes() == 2 => vec![as_bits(format), as_count],
        _ => vec![as_count],
    }
}
