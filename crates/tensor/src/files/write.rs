//! Writing a `.npy` file.

use lastbit_array::{Array, Element};
use lastbit_float::Format;

/// The magic string and the version, 1.0. The header's length follows in two bytes.
const PREAMBLE: &[u8] = b"\x93NUMPY\x01\x00";
/// NumPy pads the header so that the data starts at a multiple of this.
const ALIGNMENT: usize = 64;

/// The bytes of a row-major `.npy` file, as NumPy and ml_dtypes would save the array.
pub fn npy_bytes(array: &Array) -> Vec<u8> {
    let kind = match array.element() {
        Element::Int { signed: true, .. } => 'i',
        Element::Int { signed: false, .. } => 'u',
        Element::Float(format) if [Format::F64, Format::F32, Format::TF32, Format::F16].contains(&format) => 'f',
        // NumPy has no code for the other formats, so they are saved as opaque bytes.
        _ => 'V',
    };
    let size = array.element().bytes();
    let shape: String = array.shape().iter().map(|size| format!("{size}, ")).collect();
    let dictionary = format!("{{'descr': '<{kind}{size}', 'fortran_order': False, 'shape': ({shape}), }}");
    let overhead = PREAMBLE.len() + size_of::<u16>() + "\n".len();
    let width = (dictionary.len() + overhead).next_multiple_of(ALIGNMENT) - overhead;
    let header = format!("{dictionary:width$}\n");
    let mut buffer = Vec::new();
    let data = array.little_endian_bytes(0..array.len(), &mut buffer);
    [PREAMBLE, &(header.len() as u16).to_le_bytes(), header.as_bytes(), data].concat()
}
