//! The type of an array's elements, and the values of their bits.

use lastbit_error::{Error, Result};
use lastbit_float::simd::Level;
use lastbit_float::{Format, Mode, vectorised};
use std::str::FromStr;

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Element {
    /// A floating-point number.
    Float(Format),
    /// An integer. A boolean is one unsigned byte.
    Int {
        /// Its size: 1, 2, 4 or 8.
        bytes: usize,
        /// Whether it is in two's complement.
        signed: bool,
    },
}

/// The number that up to eight little-endian bytes hold.
#[inline]
pub fn little_endian_bits(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// The bits of the value in `format` that is nearest to `value`. A NaN gives 0 in a format that has none.
#[inline]
pub fn nearest_bits(format: Format, value: f64) -> u64 {
    match format.precision() {
        53 => value.to_bits(),
        24 => (value as f32).to_bits().into(),
        _ => format.encode(value, Mode::default()).unwrap_or_default(),
    }
}

impl Element {
    /// The size of one element.
    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Element::Float(format) => format.bytes(),
            Element::Int { bytes, .. } => bytes,
        }
    }

    /// The format, if it is a floating-point type.
    #[inline]
    pub fn format(self) -> Option<Format> {
        if let Element::Float(format) = self { Some(format) } else { None }
    }

    /// Its name, such as `f32` or `u8`.
    pub fn name(self) -> String {
        match self {
            Element::Float(format) => format.name().into(),
            Element::Int { bytes, signed } => format!("{}{}", if signed { 'i' } else { 'u' }, 8 * bytes),
        }
    }

    /// The exact value of `bits`, if it is a whole number below 10^20, as every value of an integer type is.
    #[inline]
    pub fn integer(self, bits: u64) -> Option<i128> {
        match self {
            Element::Int { bytes, signed: true } => {
                let unused_bits = 64 - 8 * bytes;
                Some(((bits << unused_bits) as i64 >> unused_bits).into())
            }
            Element::Int { signed: false, .. } => Some(bits.into()),
            Element::Float(format) => Some(format.value(bits))
                .filter(|value| value.fract() == 0.0 && value.abs() < 1e20)
                .map(|value| value as i128),
        }
    }

    /// The value of `bits`. It is exact, unless it is an integer beyond 2^53.
    #[inline]
    pub fn value(self, bits: u64) -> f64 {
        self.format().map_or_else(|| self.integer(bits).unwrap_or_default() as f64, |format| format.value(bits))
    }

    /// The value of `bits` in decimal, with enough digits to read back the same bits.
    pub fn decimal(self, bits: u64) -> String {
        self.format().map_or_else(|| self.integer(bits).unwrap_or_default().to_string(), |format| format.decimal(bits))
    }

    /// Writes the values of little-endian elements to `values`. It is the vectorised form of [`Element::value`].
    pub fn decode(self, level: Level, bytes: &[u8], values: &mut [f64]) {
        match self.format().filter(|format| format.is_signed()).map(|format| (format, format.bytes())) {
            Some((_, 8)) => vectorised!(level, decode_each(bytes, values, f64::from_le_bytes)),
            Some((format, 4)) => {
                let mask = u32::MAX << format.padding();
                vectorised!(
                    level,
                    decode_each(bytes, values, |word| f32::from_bits(u32::from_le_bytes(word) & mask).into())
                );
            }
            Some((format, 2)) => {
                let widen = format.widener();
                vectorised!(level, decode_each(bytes, values, |word| widen(u16::from_le_bytes(word).into()).into()));
            }
            Some((format, _)) => {
                let widen = format.widener();
                vectorised!(level, decode_each(bytes, values, |[byte]| widen(byte.into()).into()));
            }
            None => {
                for (value, word) in values.iter_mut().zip(bytes.chunks_exact(self.bytes())) {
                    *value = self.value(little_endian_bits(word));
                }
            }
        }
    }
}

#[inline(always)]
fn decode_each<const SIZE: usize>(bytes: &[u8], values: &mut [f64], decode: impl Fn([u8; SIZE]) -> f64) {
    values.iter_mut().zip(bytes.as_chunks::<SIZE>().0).for_each(|(value, &word)| *value = decode(word));
}

impl From<Format> for Element {
    #[inline]
    fn from(format: Format) -> Element {
        Element::Float(format)
    }
}

/// Reads a format's name, or `i8` to `i64` or `u8` to `u64`.
impl FromStr for Element {
    type Err = Error;

    fn from_str(name: &str) -> Result<Element> {
        let sizes = [1, 2, 4, 8].into_iter();
        let mut integers = sizes.flat_map(|bytes| [true, false].map(|signed| Element::Int { bytes, signed }));
        integers.find(|integer| integer.name() == name).map_or_else(|| name.parse().map(Element::Float), Ok)
    }
}
