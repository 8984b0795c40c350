//! The files of machine code that a process has mapped, as Linux lists them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::OnceLock;

/// What this process had mapped before it loaded any target.
static OUR_OWN: OnceLock<BTreeSet<PathBuf>> = OnceLock::new();

/// The libraries that a target shares with the program that loads it.
const SHARED: [&str; 7] = ["libm.", "libm-", "libc.", "libc-", "ld-", "libgcc_s.", "libstdc++."];

/// `process` is a number, or `self`. A file that was replaced or removed since has ` (deleted)` after its name, and so
/// cannot be read. None where the system does not say.
pub(crate) fn executable_files(process: &str) -> Option<BTreeSet<PathBuf>> {
    let listing = std::fs::read(format!("/proc/{process}/maps")).ok()?;
    let file = |line: &str| {
        let is_code = line.split(' ').nth(1)?.contains('x');
        is_code.then_some(PathBuf::from(&line[line.find('/')?..]))
    };
    Some(String::from_utf8_lossy(&listing).lines().filter_map(file).collect())
}

/// To be called before each library is loaded.
pub(super) fn note_our_own() {
    OUR_OWN.get_or_init(|| executable_files("self").unwrap_or_default());
}

/// The libraries that targets have brought into this process or may call, whether linked, preloaded or opened later.
pub(crate) fn of_targets() -> Option<BTreeSet<PathBuf>> {
    let preload = std::env::var("LD_PRELOAD").unwrap_or_default();
    let preloaded =
        preload.split([' ', ':']).filter_map(|path| path.rsplit('/').next().filter(|name| !name.is_empty()));
    let shared: Vec<&str> = SHARED.into_iter().chain(preloaded).collect();
    let linked: Vec<PathBuf> = preload.split([' ', ':']).filter_map(|path| std::fs::canonicalize(path).ok()).collect();
    let mut files = executable_files("self")?;
    files.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_ours = OUR_OWN.get().is_some_and(|ours| ours.contains(path));
        // What was built for this run is gone, and has its own digest.
        !name.starts_with(crate::compile::BUILT)
            && (!is_ours || linked.contains(path) || shared.iter().any(|start| name.starts_with(start)))
    });
    Some(files)
}
