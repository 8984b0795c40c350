//! Writing an array's elements, and making an array from values.

use crate::array::{Array, ArrayBase, ByteOrder};
use crate::element::Element;
use lastbit_error::Result;
use lastbit_float::{Format, Mode};

impl<M: AsMut<[u8]>> ArrayBase<M> {
    /// Stores the low bytes of `bits` as element number `flat`.
    #[inline]
    pub fn set_bits(&mut self, flat: usize, bits: u64) {
        let range = self.byte_range(flat);
        let size = range.len();
        match self.byte_order {
            ByteOrder::Little => self.memory_mut()[range].copy_from_slice(&bits.to_le_bytes()[..size]),
            ByteOrder::Big => self.memory_mut()[range].copy_from_slice(&bits.to_be_bytes()[8 - size..]),
        }
    }
}

impl Array<'static> {
    /// A row-major array of `values`, each rounded to the nearest in `format`. Their number must match `shape`.
    pub fn from_values(format: Format, shape: &[usize], values: &[f64]) -> Result<Array<'static>> {
        let mut bytes = Vec::with_capacity(values.len() * format.bytes());
        for &value in values {
            // Unlike a cast, this gives one pattern for every NaN, and ignores the floating-point environment.
            let bits = format.encode(value, Mode::default()).unwrap_or_default();
            bytes.extend_from_slice(&bits.to_le_bytes()[..format.bytes()]);
        }
        Ok(Array::new(bytes, Element::Float(format), shape)?.with_byte_order(ByteOrder::Little))
    }
}
