//! Targets that the embedding program provides, which is how `py:` reaches Python.

use crate::{KernelSubject, KernelTargetOptions, Named, Subject, TargetOptions};
use lastbit_error::{Error, Result};
use std::sync::OnceLock;

/// Each method takes a target without its scheme.
#[allow(missing_docs)]
pub trait Scheme: Sync {
    fn named(&self, what: &str) -> Option<Named>;
    fn open(&self, what: &str, request: &TargetOptions) -> Result<Subject<'static>>;
    fn open_kernel(&self, what: &str, request: &KernelTargetOptions) -> Result<KernelSubject<'static>>;
}

/// Set once by the Python package.
pub static PYTHON: OnceLock<&'static dyn Scheme> = OnceLock::new();

/// If it is a `py:` target: its scheme, and the rest of it.
pub(crate) fn of(target: &str) -> Option<Result<(&'static dyn Scheme, &str)>> {
    let what = target.strip_prefix("py:")?;
    let missing =
        "a py: target needs the command that the Python package installs; run `pip install` on lastbit's source";
    Some(PYTHON.get().map(|&scheme| (scheme, what)).ok_or_else(|| Error::usage(missing)))
}
