//! The array type: making one, its shape, and views of it.

use crate::element::Element;
use crate::layout::{Layout, element_count, too_large};
use crate::memory::Bytes;
use lastbit_error::{Error, Result};
use std::fmt;
use std::ops::Range;

/// The order of the bytes within an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    /// The least significant byte comes first.
    Little,
    /// The most significant byte comes first.
    Big,
}

impl ByteOrder {
    /// This machine's.
    pub const NATIVE: ByteOrder = if cfg!(target_endian = "big") { ByteOrder::Big } else { ByteOrder::Little };
}

/// Elements with a shape and strides, stored in memory of the type `M`.
///
/// Whatever the strides, an element's *flat* number counts in row-major order.
#[derive(Clone)]
pub struct ArrayBase<M> {
    pub(crate) memory: M,
    /// Bytes of `memory` before the element with the lowest address.
    pub(crate) offset: usize,
    pub(crate) element: Element,
    pub(crate) byte_order: ByteOrder,
    pub(crate) layout: Layout,
}

/// A read-only array. Cloning it never copies the elements, and an `Array<'static>` keeps its memory alive.
pub type Array<'a> = ArrayBase<Bytes<'a>>;

/// An array in borrowed memory that may be written.
pub type ArrayMut<'a> = ArrayBase<&'a mut [u8]>;

impl<M: AsRef<[u8]>> ArrayBase<M> {
    /// A row-major array in this machine's byte order, which must fill `memory` exactly.
    #[inline]
    pub fn new(memory: impl Into<M>, element: Element, shape: &[usize]) -> Result<Self> {
        let memory = memory.into();
        let whole = 0..memory.as_ref().len();
        Self::within(memory, whole, element, shape)
    }

    /// A row-major array in this machine's byte order, which must fill that `range` of `memory` exactly.
    #[inline]
    pub fn within(memory: M, range: Range<usize>, element: Element, shape: &[usize]) -> Result<Self> {
        let layout = Layout::row_major(shape)?;
        let data = memory.as_ref().get(range.clone()).ok_or_else(|| Error::input("its data runs past its end"))?;
        check_data_size(element, shape, data.len())?;
        Ok(ArrayBase { memory, offset: range.start, element, byte_order: ByteOrder::NATIVE, layout })
    }

    /// An array in this machine's byte order, with `strides` that count elements and may be zero or negative.
    ///
    /// `memory` starts at the element with the lowest address, and may go on past the one with the highest.
    #[inline]
    pub fn strided(memory: impl Into<M>, element: Element, shape: &[usize], strides: &[isize]) -> Result<Self> {
        let memory = memory.into();
        let layout = Layout::strided(shape, strides)?;
        let needed = layout.span().and_then(|span| span.checked_mul(element.bytes()));
        let needed = needed.ok_or_else(|| too_large(shape))?;
        if needed > memory.as_ref().len() {
            return Err(wrong_size(element, shape, needed, memory.as_ref().len()));
        }
        Ok(ArrayBase { memory, offset: 0, element, byte_order: ByteOrder::NATIVE, layout })
    }

    /// All the memory from the lowest-addressed element onwards, including any that follows the array.
    #[inline]
    pub fn memory(&self) -> &[u8] {
        &self.memory.as_ref()[self.offset..]
    }

    /// The memory from the element with the lowest address to the end of the one with the highest.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.memory()[..self.span_in_bytes()]
    }

    /// A read-only view of the same memory.
    #[inline]
    pub fn view(&self) -> Array<'_> {
        let ArrayBase { offset, element, byte_order, .. } = *self;
        let memory = Bytes::Borrowed(self.memory.as_ref());
        ArrayBase { memory, offset, element, byte_order, layout: self.layout.clone() }
    }
}

/// Refuses `held` bytes of data unless a row-major array of this type and shape takes exactly that many.
#[inline]
pub fn check_data_size(element: Element, shape: &[usize], held: usize) -> Result<()> {
    let needed = element_count(shape).and_then(|count| count.checked_mul(element.bytes()));
    let needed = needed.ok_or_else(|| too_large(shape))?;
    if needed == held { Ok(()) } else { Err(wrong_size(element, shape, needed, held)) }
}

fn wrong_size(element: Element, shape: &[usize], needed: usize, held: usize) -> Error {
    let cause = if needed > held { "it is truncated" } else { "it has extra data" };
    let name = element.name();
    Error::input(format!("{name} {shape:?} takes {needed} bytes, but it holds {held}: {cause}, or its shape is wrong"))
}

impl<M: AsMut<[u8]>> ArrayBase<M> {
    /// As [`memory`](Self::memory), for writing.
    #[inline]
    pub fn memory_mut(&mut self) -> &mut [u8] {
        &mut self.memory.as_mut()[self.offset..]
    }

    /// As [`bytes`](Self::bytes), for writing.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let span = self.span_in_bytes();
        &mut self.memory_mut()[..span]
    }

    /// A writable view of the same memory.
    #[inline]
    pub fn view_mut(&mut self) -> ArrayMut<'_> {
        let ArrayBase { offset, element, byte_order, .. } = *self;
        ArrayBase { memory: self.memory.as_mut(), offset, element, byte_order, layout: self.layout.clone() }
    }
}

impl<M> ArrayBase<M> {
    /// The type of its elements.
    #[inline]
    pub fn element(&self) -> Element {
        self.element
    }

    /// Its size in each dimension.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// How many elements apart two neighbours are stored, in each dimension.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        self.layout.strides()
    }

    /// Whether the elements lie side by side in row-major order.
    #[inline]
    pub fn is_row_major(&self) -> bool {
        self.layout.is_row_major()
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    fn span_in_bytes(&self) -> usize {
        self.layout.span().expect("the constructors refuse a span that overflows") * self.element.bytes()
    }

    /// Where element number `flat` is stored, in bytes from the element with the lowest address.
    #[inline]
    pub(crate) fn byte_range(&self, flat: usize) -> Range<usize> {
        assert!(flat < self.len(), "element {flat} is outside the array");
        let start = self.layout.position(flat) * self.element.bytes();
        start..start + self.element.bytes()
    }

    /// The index in each dimension of element number `flat`.
    pub fn index(&self, flat: usize) -> Vec<usize> {
        let mut index = vec![0; self.shape().len()];
        let mut outer = flat;
        for (index, &size) in index.iter_mut().zip(self.shape()).rev() {
            *index = outer % size;
            outer /= size;
        }
        index
    }

    /// The same memory, with each element read in this byte order.
    #[must_use]
    pub fn with_byte_order(self, byte_order: ByteOrder) -> Self {
        ArrayBase { byte_order, ..self }
    }

    /// The same memory, read as another type of the same size. `None` if the sizes differ.
    pub fn reinterpreted(self, element: Element) -> Option<Self> {
        (element.bytes() == self.element.bytes()).then_some(ArrayBase { element, ..self })
    }

    /// The same elements in another shape. `None` unless the array is row-major and `shape` has as many elements.
    pub fn reshaped(self, shape: &[usize]) -> Option<Self> {
        let layout = Layout::row_major(shape).ok()?;
        (self.is_row_major() && layout.len() == self.len()).then_some(ArrayBase { layout, ..self })
    }

    /// The same elements with the axes in this order, as `numpy.transpose` gives. Panics unless each is given once.
    #[inline]
    #[must_use]
    pub fn permuted(self, axes: impl Iterator<Item = usize> + Clone) -> Self {
        ArrayBase { layout: self.layout.permuted(axes), ..self }
    }

    /// The same elements with the axes reversed. Only the strides change.
    #[inline]
    #[must_use]
    pub fn transposed(self) -> Self {
        let rank = self.shape().len();
        self.permuted((0..rank).rev())
    }
}

impl Array<'_> {
    /// A hint that these elements will not be read again soon, which keeps a long scan's resident memory small.
    pub fn release(&self, elements: Range<usize>) {
        if self.is_row_major() {
            let address = |flat: usize| self.offset + flat * self.element.bytes();
            self.memory.release(address(elements.start)..address(elements.end));
        }
    }
}

/// Leaves out the elements, of which there may be billions.
impl<M> fmt::Debug for ArrayBase<M> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Array({} {:?})", self.element.name(), self.shape())
    }
}
