//! Questions about a file's path.

use std::path::Path;

pub(super) fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// What messages and reports call the file.
pub(super) fn label(path: &Path) -> String {
    if is_standard_input(path) { "standard input".into() } else { path.display().to_string() }
}

/// Whether the path has one of these extensions, in upper or lower case.
pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}
