//! Targets that the embedding program provides, which is how `py:` reaches Python.

use crate::kernel::subject::{KernelSubject, KernelTargetOptions};
use crate::options::TargetOptions;
use crate::target::{Named, Subject};
use lastbit_error::{Error, Result};
use std::sync::OnceLock;

/// Opens the targets that start with one prefix, such as `py:`. Each method is given what follows the prefix.
pub trait Scheme: Sync {
    /// What the name says, without loading anything.
    fn named(&self, what: &str) -> Option<Named>;
    /// Loads a function.
    fn open(&self, what: &str, options: &TargetOptions) -> Result<Subject<'static>>;
    /// Loads a sum or a matrix product.
    fn open_kernel(&self, what: &str, options: &KernelTargetOptions) -> Result<KernelSubject<'static>>;
}

/// Set once by the Python package.
pub static PYTHON: OnceLock<&'static dyn Scheme> = OnceLock::new();

/// For a `py:` target, the scheme that opens it and the text after the prefix. None for any other target.
pub(crate) fn of(target: &str) -> Option<Result<(&'static dyn Scheme, &str)>> {
    let what = target.strip_prefix("py:")?;
    let missing =
        "a py: target needs the command that the Python package installs; run `pip install` on lastbit's source";
    Some(PYTHON.get().map(|&scheme| (scheme, what)).ok_or_else(|| Error::usage(missing)))
}
