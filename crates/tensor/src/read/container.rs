//! Files that wrap their numbers in a format which lastbit does not read. None may be taken for raw numbers.

use super::has_extension;
use lastbit_error::{Error, Result};
use std::path::Path;

/// A format's name, its extensions, and the bytes that it may have at an offset.
type Container = (&'static str, &'static [&'static str], usize, &'static [&'static [u8]]);

const HDF5_SIGNATURE: &[u8] = b"\x89HDF\r\n\x1a\n";
const CONTAINERS: &[Container] = &[
    ("a MAT file", &["mat"], 0, &[b"MATLAB ", b"Octave-1-"]),
    ("an HDF5 file", &["h5", "hdf5", "hdf", "he5"], 0, &[HDF5_SIGNATURE]),
    ("a GGUF file", &["gguf"], 0, &[b"GGUF"]),
    ("an ONNX model", &["onnx"], 0, &[]),
    ("a protocol buffer", &["pb"], 0, &[]),
    ("a TensorFlow Lite model", &["tflite"], 4, &[b"TFL3"]),
    ("a netCDF file", &["nc"], 0, &[b"CDF\x01", b"CDF\x02", b"CDF\x05"]),
    ("a Parquet file", &["parquet"], 0, &[b"PAR1"]),
    ("an Arrow file", &["arrow", "feather"], 0, &[b"ARROW1"]),
    ("a FITS file", &["fits"], 0, &[b"SIMPLE  ="]),
    ("an SQLite database", &[], 0, &[b"SQLite format 3\0"]),
    ("a PNG image", &[], 0, &[b"\x89PNG\r\n\x1a\n"]),
    ("a JPEG image", &["jpeg"], 0, &[b"\xff\xd8\xff\xe0", b"\xff\xd8\xff\xe1"]),
    ("a TIFF image", &["tif", "tiff"], 0, &[b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"]),
    ("an OpenEXR image", &["exr"], 0, &[b"v/1\x01"]),
    ("a NIfTI image", &["nii"], 344, &[b"n+1\0"]),
    ("a DICOM image", &["dcm"], 128, &[b"DICM"]),
    ("an audio or video file", &["wav", "flac", "ogg", "mp3", "mp4"], 0, &[b"RIFF", b"fLaC", b"OggS"]),
    ("a tar archive", &["tar"], 257, &[b"ustar"]),
    ("compressed", &["gz", "xz", "zst", "bz2"], 0, &[b"\x1f\x8b\x08", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd", b"BZh91AY"]),
];

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    let digits = bytes.split_off(..length)?;
    Some(digits.iter().rev().fold(0, |value, digit| value << 7 | u64::from(digit & 0x7f)))
}

/// ONNX has no signature. A model is a protocol buffer that starts with its IR version, field 1, and has a graph,
/// field 7. Its fields must end where the file does.
fn is_onnx(mut bytes: &[u8]) -> Option<()> {
    matches!(bytes, [0x08, 1..=31, ..]).then_some(())?;
    let mut has_graph = false;
    while !bytes.is_empty() {
        let (tag, value) = (varint(&mut bytes)?, varint(&mut bytes)?);
        match (tag >> 3, tag & 7) {
            (1 | 5, 0) => {}
            (2..=31, 2) => bytes = bytes.get(usize::try_from(value).ok()?..)?,
            _ => return None,
        }
        has_graph |= tag >> 3 == 7;
    }
    has_graph.then_some(())
}

/// A level 4 MAT file has no signature either. It is matrices to its end, each after five integers and a name.
fn is_level_4_mat(mut bytes: &[u8]) -> Option<()> {
    while !bytes.is_empty() {
        let header = bytes.split_off(..20)?.as_chunks::<4>().0;
        let [kind, rows, columns, imaginary, name] = [0, 1, 2, 3, 4].map(|at| u32::from_le_bytes(header[at]) as usize);
        let size = [8, 4, 4, 2, 2, 1].get(kind / 10).filter(|_| kind % 10 <= 2 && imaginary <= 1)?;
        matches!(bytes.split_off(..name)?, [first, .., 0] if first.is_ascii_alphabetic()).then_some(())?;
        bytes = bytes.get(rows.checked_mul(columns)?.checked_mul(size << imaginary)?..)?;
    }
    Some(())
}

/// Refuses a known container. A text may have any name, and start with any word.
pub(super) fn refuse(path: &Path, bytes: &[u8], is_text: bool) -> Result<()> {
    let has = |offset: usize, signature: &[u8]| bytes.get(offset..).is_some_and(|rest| rest.starts_with(signature));
    let signed = CONTAINERS.iter().find(|(_, _, offset, signatures)| signatures.iter().any(|own| has(*offset, own)));
    let named = || CONTAINERS.iter().find(|(_, extensions, ..)| has_extension(path, extensions));
    // HDF5 may follow a user block of 512 bytes, or of twice that, and so on.
    let name = (signed.or_else(named).filter(|_| !is_text).map(|(name, ..)| *name))
        .or_else(|| (9..usize::BITS).any(|power| has(1 << power, HDF5_SIGNATURE)).then_some("an HDF5 file"))
        .or_else(|| is_onnx(bytes).map(|()| "an ONNX model"))
        .or_else(|| is_level_4_mat(bytes).filter(|()| !bytes.is_empty()).map(|()| "a MAT file"));
    name.map_or(Ok(()), |name| {
        Err(Error::input(format!(
            "it is {name}, which lastbit does not read; save its tensors as .npy, .npz or .safetensors"
        )))
    })
}
