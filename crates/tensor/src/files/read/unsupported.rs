//! Recognising files in formats that lastbit does not read, so that their headers are never taken for raw numbers.

use crate::files::paths::has_extension;
use lastbit_error::{Error, Result};
use std::path::Path;

struct KnownFormat {
    /// It completes the sentence "it is ...".
    description: &'static str,
    extensions: &'static [&'static str],
    /// Where in the file one of the signatures is.
    offset: usize,
    signatures: &'static [&'static [u8]],
}

const fn known(
    description: &'static str,
    extensions: &'static [&'static str],
    offset: usize,
    signatures: &'static [&'static [u8]],
) -> KnownFormat {
    KnownFormat { description, extensions, offset, signatures }
}

const HDF5_SIGNATURE: &[u8] = b"\x89HDF\r\n\x1a\n";
const KNOWN_FORMATS: &[KnownFormat] = &[
    known("a MAT file", &["mat"], 0, &[b"MATLAB ", b"Octave-1-"]),
    known("an HDF5 file", &["h5", "hdf5", "hdf", "he5"], 0, &[HDF5_SIGNATURE]),
    known("a GGUF file", &["gguf"], 0, &[b"GGUF"]),
    known("an ONNX model", &["onnx"], 0, &[]),
    known("a protocol buffer", &["pb"], 0, &[]),
    known("a TensorFlow Lite model", &["tflite"], 4, &[b"TFL3"]),
    known("a netCDF file", &["nc"], 0, &[b"CDF\x01", b"CDF\x02", b"CDF\x05"]),
    known("a Parquet file", &["parquet"], 0, &[b"PAR1"]),
    known("an Arrow file", &["arrow", "feather"], 0, &[b"ARROW1"]),
    known("a FITS file", &["fits"], 0, &[b"SIMPLE  ="]),
    known("an SQLite database", &[], 0, &[b"SQLite format 3\0"]),
    known("a PNG image", &[], 0, &[b"\x89PNG\r\n\x1a\n"]),
    known("a JPEG image", &["jpeg"], 0, &[b"\xff\xd8\xff\xe0", b"\xff\xd8\xff\xe1"]),
    known("a TIFF image", &["tif", "tiff"], 0, &[b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"]),
    known("an OpenEXR image", &["exr"], 0, &[b"v/1\x01"]),
    known("a NIfTI image", &["nii"], 344, &[b"n+1\0"]),
    known("a DICOM image", &["dcm"], 128, &[b"DICM"]),
    known("an audio or video file", &["wav", "flac", "ogg", "mp3", "mp4"], 0, &[b"RIFF", b"fLaC", b"OggS"]),
    known("a tar archive", &["tar"], 257, &[b"ustar"]),
    known(
        "compressed",
        &["gz", "xz", "zst", "bz2"],
        0,
        &[b"\x1f\x8b\x08", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd", b"BZh91AY"],
    ),
];

/// Takes one of Protocol Buffers' variable-length integers off the front of `bytes`.
fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    let digits = bytes.split_off(..length)?;
    Some(digits.iter().rev().fold(0, |value, digit| value << 7 | u64::from(digit & 0x7f)))
}

/// ONNX has no signature. A model is a protocol buffer that starts with its IR version, field 1, and has a graph,
/// field 7. Its last field must end where the file does.
fn is_onnx(mut bytes: &[u8]) -> bool {
    const GRAPH: u64 = 7;
    const INTEGER: u64 = 0;
    const LENGTH_PREFIXED: u64 = 2;
    // Gives the field's number.
    let take_field = |bytes: &mut &[u8]| {
        let tag = take_varint(bytes)?;
        let value = take_varint(bytes)?;
        let field = tag >> 3;
        match (field, tag & 7) {
            (1 | 5, INTEGER) => {}
            (2..=31, LENGTH_PREFIXED) => _ = bytes.split_off(..usize::try_from(value).ok()?)?,
            _ => return None,
        }
        Some(field)
    };
    if !matches!(bytes, [0x08, 1..=31, ..]) {
        return false;
    }
    let mut has_graph = false;
    while !bytes.is_empty() {
        let Some(field) = take_field(&mut bytes) else { return false };
        has_graph |= field == GRAPH;
    }
    has_graph
}

/// A level 4 MAT file has no signature either. It is a series of matrices, each after five integers and a name.
fn is_level_4_mat(mut bytes: &[u8]) -> bool {
    let take_matrix = |bytes: &mut &[u8]| {
        let header = bytes.split_off(..20)?.as_chunks::<4>().0;
        let [type_code, rows, columns, is_complex, name_length] =
            std::array::from_fn(|field| u32::from_le_bytes(header[field]) as usize);
        // The tens digit is the element type, and the units digit says whether it is full, text or sparse.
        let element_size = [8, 4, 4, 2, 2, 1].get(type_code / 10).filter(|_| type_code % 10 <= 2 && is_complex <= 1)?;
        let name = bytes.split_off(..name_length)?;
        bytes.split_off(..rows.checked_mul(columns)?.checked_mul(element_size << is_complex)?)?;
        matches!(name, [first, .., 0] if first.is_ascii_alphabetic()).then_some(())
    };
    while take_matrix(&mut bytes).is_some() {
        if bytes.is_empty() {
            return true;
        }
    }
    false
}

/// Refuses a file in a known format. Names and signatures are ignored for text, which may have any name and first word.
pub(super) fn refuse_known_format(path: &Path, bytes: &[u8], is_text: bool) -> Result<()> {
    let has = |offset: usize, signature: &[u8]| bytes.get(offset..).is_some_and(|rest| rest.starts_with(signature));
    let by_signature =
        KNOWN_FORMATS.iter().find(|format| format.signatures.iter().any(|signature| has(format.offset, signature)));
    let by_name = || KNOWN_FORMATS.iter().find(|format| has_extension(path, format.extensions));
    let description = match by_signature.or_else(by_name) {
        Some(format) if !is_text => format.description,
        // HDF5 may follow a user block of 512 bytes, or of twice that, and so on.
        _ if (9..usize::BITS).any(|power| has(1 << power, HDF5_SIGNATURE)) => "an HDF5 file",
        _ if is_onnx(bytes) => "an ONNX model",
        _ if is_level_4_mat(bytes) => "a MAT file",
        _ => return Ok(()),
    };
    Err(Error::input(format!(
        "it is {description}, which lastbit does not read; save its tensors as one of {}",
        super::formats::extensions(false)
    )))
}

/// Whether a file is surely a Python pickle: by its name, by the frame that protocols 4 and 5 start with, or by the
/// magic number of torch's older files.
pub(super) fn is_pickle(path: &Path, head: &[u8]) -> bool {
    has_extension(path, &["pt", "pth", "pkl", "pickle", "ckpt"])
        || matches!(head, [0x80, 4 | 5, 0x95, _, _, _, _, 0, 0, 0, 0, ..] | [0x80, 2, 0x8a, 0x0a, 0x6c, 0xfc, ..])
}

/// Whether a file starts with a pickle's protocol number. Raw numbers may happen to start so too.
pub(super) fn may_be_pickle(head: &[u8]) -> bool {
    matches!(head, [0x80, 2..=5, ..])
}

pub(super) fn pickle() -> Error {
    Error::input(
        "it is a pickle, which only the Python package's command reads, if torch saved it as a .pt file; or save the \
         tensors with numpy.save or safetensors.torch.save_file",
    )
}
