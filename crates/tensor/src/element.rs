//! What a tensor's elements are, and their values.

use lastbit_float::simd::Level;
use lastbit_float::{Format, vectorised};

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Element {
    Float(Format),
    /// A boolean is one unsigned byte.
    Int {
        bytes: usize,
        signed: bool,
    },
}

#[inline(always)]
fn each<const N: usize>(raw: &[u8], out: &mut [f64], value: impl Fn([u8; N]) -> f64) {
    out.iter_mut().zip(raw.as_chunks::<N>().0).for_each(|(out, &bytes)| *out = value(bytes));
}

/// The bits in up to eight little-endian bytes.
pub(crate) fn word(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

impl Element {
    /// Bytes of one element.
    pub fn bytes(self) -> usize {
        match self {
            Element::Float(format) => format.bytes(),
            Element::Int { bytes, .. } => bytes,
        }
    }

    /// The format, unless it is an integer.
    pub fn format(self) -> Option<Format> {
        if let Element::Float(format) = self { Some(format) } else { None }
    }

    /// Such as `f32` or `u8`.
    pub fn name(self) -> String {
        match self {
            Element::Float(format) => format.name().into(),
            Element::Int { bytes, signed } => format!("{}{}", if signed { 'i' } else { 'u' }, 8 * bytes),
        }
    }

    /// The value of `bits`, if it is a whole number that an integer type could hold.
    pub(crate) fn integer(self, bits: u64) -> Option<i128> {
        match self {
            Element::Int { bytes, signed: true } => {
                Some(((bits << (64 - 8 * bytes)) as i64 >> (64 - 8 * bytes)).into())
            }
            Element::Int { .. } => Some(bits.into()),
            Element::Float(format) => Some(format.value(bits))
                .filter(|value| value.fract() == 0.0 && value.abs() < 1e20)
                .map(|value| value as i128),
        }
    }

    /// The value of `bits`, rounded only if it is an integer past 2^53.
    pub(crate) fn value(self, bits: u64) -> f64 {
        self.format().map_or_else(|| self.integer(bits).unwrap_or_default() as f64, |format| format.value(bits))
    }

    /// The value in decimal, with enough digits to read back.
    pub fn decimal(self, bits: u64) -> String {
        self.format().map_or_else(|| self.integer(bits).unwrap_or_default().to_string(), |format| format.decimal(bits))
    }

    /// The values in a little-endian buffer. [`Element::value`] is the plain twin.
    pub(crate) fn decode(self, level: Level, raw: &[u8], out: &mut [f64]) {
        match self.format().filter(|format| format.is_signed()).map(|format| (format, format.bytes())) {
            Some((_, 8)) => vectorised!(level, each(raw, out, f64::from_le_bytes)),
            Some((format, 4)) => {
                let mask = u32::MAX << format.padding();
                vectorised!(level, each(raw, out, |bytes| f32::from_bits(u32::from_le_bytes(bytes) & mask).into()));
            }
            Some((format, 2)) => {
                let widen = format.widener();
                vectorised!(level, each(raw, out, |bytes| widen(u16::from_le_bytes(bytes).into()).into()));
            }
            Some((format, _)) => {
                let widen = format.widener();
                vectorised!(level, each(raw, out, |[byte]| widen(byte.into()).into()));
            }
            None => out
                .iter_mut()
                .zip(raw.chunks_exact(self.bytes()))
                .for_each(|(out, bytes)| *out = self.value(word(bytes))),
        }
    }
}
