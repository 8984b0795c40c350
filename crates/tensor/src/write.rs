//! Writing a `.npy` file.

use lastbit_float::Format;

/// The bytes of a row-major array of floats, as NumPy and ml_dtypes would save it.
pub fn npy_bytes(format: Format, shape: &[usize], values: &[f64]) -> Vec<u8> {
    let kind = if [Format::F64, Format::F32, Format::TF32, Format::F16].contains(&format) { 'f' } else { 'V' };
    let sizes: String = shape.iter().map(|size| format!("{size}, ")).collect();
    let header = format!("{{'descr': '<{kind}{}', 'fortran_order': False, 'shape': ({sizes}), }}", format.bytes());
    let width = (header.len() + 11).next_multiple_of(64) - 11;
    let mut bytes =
        [b"\x93NUMPY\x01\x00", &(width as u16 + 1).to_le_bytes()[..], format!("{header:width$}\n").as_bytes()].concat();
    let bits = values.iter().map(|&value| format.encode(value, Default::default()).unwrap_or_default());
    bytes.extend(bits.flat_map(|bits| bits.to_le_bytes().into_iter().take(format.bytes())));
    bytes
}
