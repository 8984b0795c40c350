//! The temporary folder.

use lastbit_error::{Error, Result};
use tempfile::TempDir;

/// A new folder, which is removed when it is dropped.
pub fn folder() -> Result<TempDir> {
    tempfile::Builder::new().prefix("lastbit").tempdir().map_err(unusable)
}

/// The error for anything that the temporary folder refused.
pub fn unusable(cause: impl std::fmt::Display) -> Error {
    let folder = std::env::temp_dir();
    Error::system(format!("cannot use the temporary folder {}: {cause}; set TMPDIR to another", folder.display()))
}
