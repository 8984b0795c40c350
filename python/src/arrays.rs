//! Python's arrays as the library's, without a copy.

use crate::errors::{call_package, extract, to_exception};
use lastbit::request::Source;
use lastbit_array::{Array, Bytes, Element, SharedMemory};
use lastbit_error::{Error, Result};
use lastbit_tensor::{Member, Tensors};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;
use std::path::{Path, PathBuf};

/// Keeps a Python buffer's memory alive, and with it the object that exports it.
struct PythonMemory {
    buffer: PyUntypedBuffer,
    /// In bytes, from the first element to the one with the lowest address. It is negative if some stride is.
    offset: isize,
    /// From there to the end of the element with the highest address.
    len: usize,
}

impl SharedMemory for PythonMemory {
    fn bytes(&self) -> &[u8] {
        // SAFETY: the exporter keeps its memory for as long as the buffer is held. The lowest and the highest element
        // are in one allocation, and so is all between them.
        unsafe { std::slice::from_raw_parts(self.buffer.buf_ptr().cast::<u8>().offset(self.offset), self.len) }
    }
}

fn array_of(buffer: PyUntypedBuffer, element: Element, is_scalar: bool) -> Result<Array<'static>> {
    let shape = if is_scalar { Vec::new() } else { buffer.shape().to_vec() };
    if buffer.item_count() == 0 {
        return Array::new(Bytes::shared(Vec::new()), element, &shape);
    }
    if buffer.is_c_contiguous() {
        return Array::new(Bytes::shared(PythonMemory { offset: 0, len: buffer.len_bytes(), buffer }), element, &shape);
    }
    let size = element.bytes() as isize;
    let has_whole_strides = buffer.strides().iter().all(|stride| stride % size == 0);
    if buffer.item_size() != element.bytes() || buffer.suboffsets().is_some() || !has_whole_strides {
        return Err(Error::input("its strides are not whole elements"));
    }
    // How far the last index of each dimension is from its first, in bytes.
    let extents = || shape.iter().zip(buffer.strides()).map(|(&len, &stride)| (len as isize - 1) * stride);
    let offset = extents().filter(|&extent| extent < 0).sum();
    let len = extents().map(isize::unsigned_abs).sum::<usize>() + element.bytes();
    let strides: Vec<isize> = buffer.strides().iter().map(|stride| stride / size).collect();
    Array::strided(Bytes::shared(PythonMemory { buffer, offset, len }), element, &shape, &strides)
}

/// A `lastbit._arrays.Buffer`.
#[derive(FromPyObject)]
pub struct Buffer<'py> {
    bits: Bound<'py, PyAny>,
    kind: String,
    is_scalar: bool,
}

impl Buffer<'_> {
    pub fn array(&self) -> Result<Array<'static>> {
        let buffer = PyUntypedBuffer::get(&self.bits).map_err(|cause| Error::input(cause.to_string()))?;
        let element =
            self.kind.parse().map_err(|_| Error::input(format!("lastbit has no format for {}", self.kind)))?;
        array_of(buffer, element, self.is_scalar)
    }

    /// The same, for a function that Python calls.
    pub fn array_or_raise(&self) -> PyResult<Array<'static>> {
        self.array().map_err(|error| to_exception(self.bits.py(), &error))
    }
}

/// A value in a dictionary: a tensor, or the `repr` of anything else.
#[derive(FromPyObject)]
pub enum DictionaryValue<'py> {
    Array(Buffer<'py>),
    Other(String),
}

/// One array, or the values of a dictionary with their names.
#[derive(FromPyObject)]
pub enum Buffers<'py> {
    One(Buffer<'py>),
    Named(Vec<(String, DictionaryValue<'py>)>),
}

impl Buffers<'_> {
    pub fn tensors(&self) -> Result<Tensors> {
        let member = |(name, value): &(String, DictionaryValue)| {
            let member = match value {
                DictionaryValue::Array(buffer) => Member::Array(buffer.array().map_err(|error| error.about(name))?),
                DictionaryValue::Other(text) => Member::Other(text.clone()),
            };
            Ok((name.clone(), member))
        };
        match self {
            Buffers::One(buffer) => buffer.array().map(Tensors::One),
            Buffers::Named(values) => values.iter().map(member).collect::<Result<_>>().map(Tensors::Named),
        }
    }
}

/// An input of a request: a value, or the path of a file that holds one.
#[derive(FromPyObject)]
pub enum ValueOrPath<T> {
    Value(T),
    Path(PathBuf),
}

impl<T> ValueOrPath<T> {
    /// `name` is what messages call a value.
    pub fn source<U>(self, name: &str, convert: impl Fn(&T) -> Result<U>) -> Result<Source<U>> {
        match self {
            ValueOrPath::Value(value) => Ok(Source::Memory { name: name.into(), value: convert(&value)? }),
            ValueOrPath::Path(path) => Ok(Source::File(path)),
        }
    }
}

/// Reads a `.pt` file through torch.
pub fn read_torch_file(path: &Path) -> Result<Tensors> {
    Python::attach(|py| extract::<Buffers>(&call_package(py, "_named_tensors", "read_torch_file", (path,))?)?.tensors())
}
