//! Reading an array's elements in row-major order, whatever its strides and byte order.

use crate::array::{Array, ArrayBase, ByteOrder};
use crate::element::little_endian_bits;
use crate::layout::Layout;
use crate::memory::Bytes;
use std::ops::Range;

impl<M: AsRef<[u8]>> ArrayBase<M> {
    /// The little-endian bytes of these elements. They are copied to `buffer` only if they are not stored that way.
    pub fn little_endian_bytes<'b>(&'b self, elements: Range<usize>, buffer: &'b mut Vec<u8>) -> &'b [u8] {
        assert!(elements.end <= self.len(), "element {} is outside the array", elements.end - 1);
        let size = self.element.bytes();
        buffer.clear();
        if self.is_row_major() {
            let stored = &self.memory()[elements.start * size..elements.end * size];
            if self.byte_order == ByteOrder::Little {
                return stored;
            }
            buffer.extend_from_slice(stored);
        } else {
            match size {
                1 => gather::<1>(self.memory(), &self.layout, elements, buffer),
                2 => gather::<2>(self.memory(), &self.layout, elements, buffer),
                4 => gather::<4>(self.memory(), &self.layout, elements, buffer),
                _ => gather::<8>(self.memory(), &self.layout, elements, buffer),
            }
        }
        if self.byte_order == ByteOrder::Big {
            buffer.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        buffer
    }

    /// The bits of element number `flat`.
    #[inline]
    pub fn bits(&self, flat: usize) -> u64 {
        let stored = &self.memory()[self.byte_range(flat)];
        match self.byte_order {
            ByteOrder::Little => little_endian_bits(stored),
            ByteOrder::Big => little_endian_bits(stored).swap_bytes() >> (64 - 8 * stored.len()),
        }
    }

    /// The value of element number `flat`. It is exact, unless it is an integer beyond 2^53.
    #[inline]
    pub fn value(&self, flat: usize) -> f64 {
        self.element.value(self.bits(flat))
    }

    /// Every value, in row-major order.
    pub fn values(&self) -> Vec<f64> {
        let mut buffer = Vec::new();
        let words = self.little_endian_bytes(0..self.len(), &mut buffer).chunks_exact(self.element.bytes());
        words.map(|word| self.element.value(little_endian_bits(word))).collect()
    }

    /// A row-major, little-endian copy in memory of its own.
    pub fn to_row_major(&self) -> Array<'static> {
        let memory = Bytes::from(self.little_endian_bytes(0..self.len(), &mut Vec::new()).to_vec());
        let layout = Layout::row_major(self.shape()).expect("the constructors have checked this shape");
        ArrayBase { memory, offset: 0, element: self.element, byte_order: ByteOrder::Little, layout }
    }
}

/// Appends these elements, of `SIZE` bytes each, to `buffer`. It finds each row's start, and then steps along the row.
fn gather<const SIZE: usize>(memory: &[u8], layout: &Layout, elements: Range<usize>, buffer: &mut Vec<u8>) {
    let stored = memory.as_chunks::<SIZE>().0;
    let last_axis = layout.shape().len() - 1;
    let row_length = layout.shape()[last_axis];
    let stride = layout.strides()[last_axis];
    buffer.reserve(elements.len() * SIZE);
    let mut flat = elements.start;
    while flat < elements.end {
        let start = layout.position(flat);
        let count = (row_length - flat % row_length).min(elements.end - flat);
        for step in 0..count {
            buffer.extend_from_slice(&stored[start.wrapping_add_signed(step as isize * stride)]);
        }
        flat += count;
    }
}
