//! The large integers that a text spells out. As f64, they would be rounded, or fall within its tolerance.

use crate::storage::{Spool, Storage, cannot_spool};
use lastbit_error::Result;
use std::io::Write;

/// Integers under this are further apart than f64's default tolerance, so they need no record.
pub(crate) const LARGE: f64 = (1 << 20) as f64;
/// A prime. With its nearest f64, the remainder by this gives any integer under 2^112 exactly. Larger ones that
/// differ still have different remainders, but for one pair in 2^61.
const MODULUS: i128 = (1 << 61) - 1;

/// For each, in order, its place in the tensor and its remainder, in eight bytes each.
#[derive(Clone)]
pub(crate) struct Integers(Storage<'static>);

#[derive(Default)]
pub(crate) struct IntegerRecorder(Option<Spool>);

impl IntegerRecorder {
    /// Keeps `text` if it is nothing but a sign and digits.
    pub fn offer(&mut self, flat: usize, text: &str) -> Result<()> {
        let mut digits = text.trim_start_matches(['-', '+']).chars().map(|digit| digit.to_digit(10));
        let Some(size) = digits.try_fold(0, |size, digit| Some((size * 10 + i128::from(digit?)) % MODULUS)) else {
            return Ok(());
        };
        let remainder = if text.starts_with('-') { -size } else { size } as i64;
        let record = [(flat as u64).to_le_bytes(), remainder.to_le_bytes()];
        self.0.get_or_insert_default().0.write_all(record.as_flattened()).map_err(cannot_spool)
    }

    pub fn finish(self) -> Result<Option<Integers>> {
        self.0.map(|spool| spool.finish().map(Integers)).transpose()
    }
}

/// The integer nearest to zero that has this remainder.
fn centred(remainder: i128) -> i128 {
    (remainder + MODULUS / 2).rem_euclid(MODULUS) - MODULUS / 2
}

impl Integers {
    fn remainder(&self, flat: usize) -> Option<i128> {
        let records = self.0.as_chunks::<8>().0.as_chunks::<2>().0;
        let found = records.binary_search_by_key(&(flat as u64), |[place, _]| u64::from_le_bytes(*place)).ok()?;
        Some(i64::from_le_bytes(records[found][1]).into())
    }

    /// The integer that was written at `flat` and read as `value`, if it is under 2^112.
    pub fn exact(&self, flat: usize, value: f64) -> Option<i128> {
        let remainder = self.remainder(flat).filter(|_| value.abs() < lastbit_float::pow2(112))?;
        Some(value as i128 + centred(remainder - value as i128))
    }
}

/// The first minus the second, if both were written as integers; or if one was, and f64 holds the other as one.
pub(crate) fn gap(sides: &[Option<Integers>; 2], flat: usize, values: [f64; 2]) -> Option<f64> {
    let difference = values[0] - values[1];
    match sides.each_ref().map(|side| side.as_ref()?.remainder(flat)) {
        [None, None] => None,
        [Some(first), Some(second)] if difference.abs() < lastbit_float::pow2(59) => {
            Some(centred(first - second) as f64)
        }
        [Some(_), Some(_)] => Some(difference),
        _ => values
            .iter()
            .all(|value| value.fract() == 0.0 && value.abs() < lastbit_float::pow2(53))
            .then_some(difference),
    }
}
