//! Checking NVIDIA's libraries before they are called. `cudarc` looks up each function at its first call, and panics if
//! the library or the function is missing.

use lastbit_error::{Error, Result};

/// Where NVIDIA's installer puts the toolkit. It is often not on the loader's search path.
pub(super) const TOOLKIT: &str = "/usr/local/cuda";

pub(super) fn not_found(library: &str) -> Error {
    Error::device(format!("{library} was not found"))
}

pub(super) fn too_old(library: &str, function: &str) -> Error {
    Error::device(format!("{library} is too old to have {function}"))
}

/// An error unless `has` accepts each of `functions`, which are separated by spaces.
pub(super) fn require(library: &str, functions: &str, has: impl Fn(&str) -> bool) -> Result<()> {
    functions
        .split_whitespace()
        .find(|function| !has(function))
        .map_or(Ok(()), |lacking| Err(too_old(library, lacking)))
}
