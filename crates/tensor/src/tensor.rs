//! A view of stored elements, which are always visited in row-major order.

use crate::element::{Element, word};
use crate::storage::Storage;
use lastbit_error::{Error, Result};
use std::ops::Range;

/// As in NumPy.
pub(crate) const MAX_DIMENSIONS: usize = 64;

/// Elements with a shape.
#[derive(Clone)]
pub struct Tensor<'a> {
    storage: Storage<'a>,
    offset: usize,
    pub(crate) element: Element,
    pub(crate) big_endian: bool,
    shape: Vec<usize>,
    /// In elements. None if they lie in row-major order. Along a negative one, the first element is the last stored.
    strides: Option<Vec<isize>>,
}

/// The number of elements, unless it overflows.
pub(crate) fn count(shape: &[usize]) -> Option<usize> {
    let nonzero = shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size.max(1)))?;
    Some(if shape.contains(&0) { 0 } else { nonzero })
}

impl<'a> Tensor<'a> {
    /// Elements in this machine's byte order, row by row.
    pub fn borrowed(bytes: &'a [u8], element: Element, shape: Vec<usize>) -> Result<Tensor<'a>> {
        let tensor = Tensor::new(Storage::Borrowed(bytes), 0..bytes.len(), element, shape)?;
        Ok(Tensor { big_endian: cfg!(target_endian = "big"), ..tensor })
    }

    /// The same, in memory of its own.
    pub fn owned(bytes: Vec<u8>, element: Element, shape: Vec<usize>) -> Result<Tensor<'static>> {
        let range = 0..bytes.len();
        Ok(Tensor {
            big_endian: cfg!(target_endian = "big"),
            ..Tensor::new(Storage::Owned(bytes.into()), range, element, shape)?
        })
    }

    /// Elements in this machine's byte order, `strides` of them apart. `bytes` go from the first stored to the last.
    pub fn strided(bytes: &'a [u8], element: Element, shape: Vec<usize>, strides: Vec<isize>) -> Tensor<'a> {
        let big_endian = cfg!(target_endian = "big");
        Tensor { storage: Storage::Borrowed(bytes), offset: 0, element, big_endian, shape, strides: Some(strides) }
    }

    /// Little-endian elements, row by row, which must fill `range` exactly.
    pub(crate) fn new(
        storage: Storage<'a>,
        range: Range<usize>,
        element: Element,
        shape: Vec<usize>,
    ) -> Result<Tensor<'a>> {
        if shape.len() > MAX_DIMENSIONS {
            return Err(Error::input(format!("it has {} dimensions, and the limit is {MAX_DIMENSIONS}", shape.len())));
        }
        let (held, name) = (range.len(), element.name());
        match count(&shape).and_then(|count| count.checked_mul(element.bytes())) {
            Some(needed) if needed == held => {
                Ok(Tensor { storage, offset: range.start, element, big_endian: false, shape, strides: None })
            }
            Some(needed) => {
                let cause = if needed > held {
                    "it is truncated, or its shape is wrong"
                } else {
                    "it has extra data, or its shape is wrong"
                };
                Err(Error::input(format!("{name} {shape:?} takes {needed} bytes, but it holds {held}: {cause}")))
            }
            None => Err(Error::input(format!("the shape {shape:?} is too large for any file"))),
        }
    }

    /// The type of its elements.
    pub fn element(&self) -> Element {
        self.element
    }

    /// Its size in each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The same elements in another shape, if they lie in row-major order and are as many.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Option<Tensor<'a>> {
        (self.strides.is_none() && count(shape) == Some(self.len()))
            .then(|| Tensor { shape: shape.to_vec(), ..self.clone() })
    }

    /// With its dimensions in the order given.
    pub(crate) fn permuted(&self, order: impl Iterator<Item = usize>) -> Tensor<'a> {
        let stride = |axis: usize| {
            self.strides
                .as_ref()
                .map_or_else(|| self.shape[axis + 1..].iter().product::<usize>() as isize, |strides| strides[axis])
        };
        let (shape, strides): (Vec<usize>, Vec<isize>) = order.map(|axis| (self.shape[axis], stride(axis))).unzip();
        let is_row_major = (0..shape.len())
            .all(|axis| shape[axis] == 1 || strides[axis] == shape[axis + 1..].iter().product::<usize>() as isize);
        Tensor { shape, strides: (!is_row_major).then_some(strides), ..self.clone() }
    }

    /// The index in each dimension of element number `flat`.
    pub fn index(&self, mut flat: usize) -> Vec<usize> {
        let mut index = self.shape.clone();
        for place in index.iter_mut().rev() {
            (*place, flat) = (flat % *place, flat / *place);
        }
        index
    }

    /// The little-endian bytes of some elements, in `buffer` unless they are stored so.
    pub(crate) fn raw<'b>(&'b self, range: Range<usize>, buffer: &'b mut Vec<u8>) -> &'b [u8] {
        let (size, bytes) = (self.element.bytes(), &self.storage[self.offset..]);
        buffer.clear();
        match &self.strides {
            None if !self.big_endian => return &bytes[range.start * size..range.end * size],
            None => buffer.extend_from_slice(&bytes[range.start * size..range.end * size]),
            Some(strides) => {
                let (last, mut flat) = (strides.len() - 1, range.start);
                while flat < range.end {
                    let index = self.index(flat);
                    let along = |((&index, &len), &stride): ((&usize, &usize), &isize)| {
                        stride.unsigned_abs() * if stride < 0 { len - 1 - index } else { index }
                    };
                    let first: usize = index.iter().zip(&self.shape).zip(strides).map(along).sum();
                    let places = (0..(self.shape[last] - index[last]).min(range.end - flat))
                        .map(|step| first.wrapping_add_signed(step as isize * strides[last]));
                    flat += places.len();
                    match size {
                        1 => gather::<1>(bytes, places, buffer),
                        2 => gather::<2>(bytes, places, buffer),
                        4 => gather::<4>(bytes, places, buffer),
                        _ => gather::<8>(bytes, places, buffer),
                    }
                }
            }
        }
        if self.big_endian {
            buffer.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        buffer
    }

    /// The bits of element number `flat`.
    pub fn bits(&self, flat: usize) -> u64 {
        word(self.raw(flat..flat + 1, &mut Vec::new()))
    }

    /// Every value, row by row.
    pub fn values(&self) -> Vec<f64> {
        self.raw(0..self.len(), &mut Vec::new())
            .chunks_exact(self.element.bytes())
            .map(|bytes| self.element.value(word(bytes)))
            .collect()
    }

    pub(crate) fn value(&self, flat: usize) -> f64 {
        self.element.value(self.bits(flat))
    }

    /// Says that a scan has passed these elements.
    pub(crate) fn release(&self, range: Range<usize>) {
        if self.strides.is_none() {
            self.storage.release(
                self.offset + range.start * self.element.bytes()..self.offset + range.end * self.element.bytes(),
            );
        }
    }
}

fn gather<const N: usize>(bytes: &[u8], places: impl Iterator<Item = usize>, buffer: &mut Vec<u8>) {
    let elements = bytes.as_chunks::<N>().0;
    places.for_each(|place| buffer.extend_from_slice(&elements[place]));
}
