//! Opening a file or a folder of tensors.

mod file;
mod folder;
mod formats;
mod host;
mod npy;
mod npz;
mod safetensors;
mod unsupported;

pub use host::add_reader;

use super::content::Opened;
use super::paths::label;
use lastbit_error::Result;
use std::path::Path;

/// Opens a file, a folder, a pipe, or `-` for standard input. An error names it.
///
/// `allows_raw` says that the user gave a format, so that bytes with no header have a meaning.
pub(super) fn open(path: &Path, allows_raw: bool) -> Result<Opened> {
    // A folder's errors already name the file within it that is at fault.
    let opened = if path.is_dir() { Ok(folder::read(path, allows_raw)?) } else { file::open(path, allows_raw) };
    opened.and_then(Opened::unless_empty).map_err(|cause| cause.about(label(path)))
}
