//! The large integers that a text spells out, kept so that they can be compared exactly.
//!
//! Text is read as f64, which would round such integers, or let two of them pass as equal within its tolerance. So
//! each one's remainder by a large prime is kept beside its rounded value.

use lastbit_array::Bytes;
use lastbit_float::pow2;

/// The prime 2^61 - 1. An integer under 2^112 can be recovered from its nearest f64 and its remainder by this. Larger
/// integers that differ still have different remainders, except for one pair in 2^61.
pub(crate) const MODULUS: i128 = (1 << 61) - 1;

/// A record for each large integer, in order: its flat index and then its remainder, in eight little-endian bytes each.
#[derive(Clone)]
pub(crate) struct LargeIntegers {
    pub records: Bytes<'static>,
}

/// The integer nearest to zero that has this remainder.
fn centred(remainder: i128) -> i128 {
    (remainder + MODULUS / 2).rem_euclid(MODULUS) - MODULUS / 2
}

impl LargeIntegers {
    /// The remainder of element number `flat`, if it was written as a large integer.
    pub fn remainder(&self, flat: usize) -> Option<i128> {
        let records = self.records.as_chunks::<8>().0.as_chunks::<2>().0;
        let found = records.binary_search_by_key(&(flat as u64), |[index, _]| u64::from_le_bytes(*index)).ok()?;
        let [_, remainder] = records[found];
        Some(i64::from_le_bytes(remainder).into())
    }

    /// The integer that was written at `flat` and read as `value`, if it is under 2^112.
    pub fn exact(&self, flat: usize, value: f64) -> Option<i128> {
        let remainder = self.remainder(flat).filter(|_| value.abs() < pow2(112))?;
        Some(value as i128 + centred(remainder - value as i128))
    }
}

/// An element's value, with its remainder if it was written as a large integer.
#[derive(Clone, Copy)]
pub(crate) struct WrittenValue {
    pub value: f64,
    pub remainder: Option<i128>,
}

/// `actual - expected`, if the two are to be compared as integers: when both were written as large integers, or when
/// one was and f64 holds both as whole numbers exactly.
pub(crate) fn difference(actual: WrittenValue, expected: WrittenValue) -> Option<f64> {
    let rounded = actual.value - expected.value;
    let is_exact_integer = |value: f64| value.fract() == 0.0 && value.abs() < pow2(53);
    match (actual.remainder, expected.remainder) {
        (None, None) => None,
        // The remainders give the difference only while it is under half the modulus.
        (Some(actual), Some(expected)) if rounded.abs() < pow2(59) => Some(centred(actual - expected) as f64),
        (Some(_), Some(_)) => Some(rounded),
        _ => (is_exact_integer(actual.value) && is_exact_integer(expected.value)).then_some(rounded),
    }
}
