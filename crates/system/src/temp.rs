//! The temporary folder. Whatever goes wrong with it is reported by its name, and not as a fault of the user's code.

use lastbit_error::{Error, Result};
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use tempfile::TempDir;

/// With less room than this, the folder counts as full. Compiling a small file takes about a tenth of it.
const LEAST_ROOM: usize = 1 << 20;

static PARENT: OnceLock<PathBuf> = OnceLock::new();

/// Makes all later folders inside this one. A worker names its supervisor's, which is removed even if it is killed.
pub fn nest_in(parent: &Path) {
    _ = PARENT.set(parent.to_owned());
}

/// A new folder, which is removed when it is dropped.
pub fn folder() -> Result<TempDir> {
    let parent = PARENT.get().cloned().unwrap_or_else(std::env::temp_dir);
    tempfile::Builder::new().prefix("lastbit").tempdir_in(parent).map_err(unusable)
}

/// A new file with no name, which goes away when it is closed.
pub fn file() -> Result<File> {
    tempfile::tempfile().map_err(unusable)
}

/// The error for anything that the temporary folder refused.
pub fn unusable(cause: impl std::fmt::Display) -> Error {
    let folder = std::env::temp_dir();
    Error::system(format!("cannot use the temporary folder {}: {cause}; set TMPDIR to another", folder.display()))
}

/// An error if the folder is full. Call it after a child process that writes there has failed: the child may not have
/// been able to say why, and has usually removed what it wrote.
pub fn check_room() -> Result<()> {
    file()?.write_all(&vec![0; LEAST_ROOM]).map_err(unusable)
}

/// An error if this temporary file cannot be mapped as code, as on a file system that is mounted `noexec`.
pub fn check_executable(path: &Path) -> Result<()> {
    // A file that is not there says nothing about the folder.
    let Ok(file) = File::open(path) else { return Ok(()) };
    let protection = libc::PROT_READ | libc::PROT_EXEC;
    // SAFETY: the mapping is new and private, and is removed without being touched.
    unsafe {
        let address = libc::mmap(std::ptr::null_mut(), 1, protection, libc::MAP_PRIVATE, file.as_raw_fd(), 0);
        if address == libc::MAP_FAILED {
            let cause = std::io::Error::last_os_error();
            return Err(unusable(format!("code cannot be run from it, as when it is mounted noexec ({cause})")));
        }
        libc::munmap(address, 1);
    }
    Ok(())
}
