//! The table of binary file formats. To add one, write its reader in a file beside this one, and give it a row here.

use super::{npy, npz, safetensors};
use crate::files::content::Opened;
use crate::files::paths::has_extension;
use lastbit_array::Bytes;
use lastbit_error::{Error, Result};
use std::path::Path;

pub(super) struct FileFormat {
    pub extension: &'static str,
    /// Whether it holds named tensors. In a folder, those are listed one by one.
    pub is_archive: bool,
    /// Whether the first bytes of a file show this format, whatever the file is called.
    pub has_signature: fn(head: &[u8]) -> bool,
    /// The error for a file that has the extension but not the signature. With `None`, such a file is read anyway.
    pub wrong_signature: Option<fn(head: &[u8]) -> Error>,
    /// Reads a whole file. `label` is what messages call the file, and leads the labels of an archive's members.
    pub read: fn(bytes: Bytes<'static>, label: &str) -> Result<Opened>,
}

pub(super) const FORMATS: &[FileFormat] = &[
    FileFormat {
        extension: "npy",
        is_archive: false,
        has_signature: npy::has_signature,
        wrong_signature: Some(npy::wrong_signature),
        read: npy::read,
    },
    FileFormat {
        extension: "npz",
        is_archive: true,
        has_signature: npz::has_signature,
        wrong_signature: Some(npy::wrong_signature),
        read: npz::read,
    },
    FileFormat {
        extension: "safetensors",
        is_archive: true,
        has_signature: safetensors::has_signature,
        wrong_signature: None,
        read: safetensors::read,
    },
];

pub(super) fn by_extension(path: &Path) -> Option<&'static FileFormat> {
    FORMATS.iter().find(|format| has_extension(path, &[format.extension]))
}

/// The formats' extensions for a message, such as `.npy, .npz`, or only those of the archives.
pub(super) fn extensions(only_archives: bool) -> String {
    let listed = FORMATS.iter().filter(|format| format.is_archive || !only_archives);
    listed.map(|format| format!(".{}", format.extension)).collect::<Vec<_>>().join(", ")
}
