//! Listing the functions that a shared library exports.

use lastbit_error::{Error, Result};
use lastbit_system::process;
use std::process::Command;

/// The name in a line of `nm`'s output, if it is a function's: in the text section, weak, or indirect.
fn function_name(line: &str) -> Option<String> {
    let [_address, "T" | "W" | "i", name] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
    let name = if cfg!(target_os = "macos") { name.strip_prefix('_')? } else { name };
    // `@@` marks a symbol's default version. One with a single `@` is an old version, which cannot be loaded by name.
    name.split("@@").next().filter(|name| !name.contains('@')).map(String::from)
}

pub(super) fn exported_functions(path: &str) -> Result<Vec<String>> {
    let flags: &[&str] = if cfg!(target_os = "macos") { &["-gU"] } else { &["-D", "--defined-only"] };
    let output = process::output(Command::new("nm").args(flags).args(["--", path]))?
        .map_err(|error| Error::system(format!("cannot run nm: {error}; install binutils")))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(Error::input(format!("it is no source file or shared library: {}", complaint.trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).lines().filter_map(function_name).collect())
}
