//! The files of machine code that a process has mapped, as Linux lists them under `/proc`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::OnceLock;

/// The file name of every library that lastbit builds.
pub(crate) const SHIM_LIBRARY: &str = "lastbit-shim.so";

/// What this process had mapped before it loaded any target.
static HOST_FILES: OnceLock<BTreeSet<PathBuf>> = OnceLock::new();

/// The file name prefixes of the libraries that this process loads for itself, but that a target may call too.
const SHARED_RUNTIMES: [&str; 7] = ["libm.", "libm-", "libc.", "libc-", "ld-", "libgcc_s.", "libstdc++."];

/// The files that a process has mapped as code, or None if the system does not say. `process` is an id, or `self`.
///
/// A file that has since been replaced or removed has ` (deleted)` after its name. It then cannot be read, so its
/// replacement is never taken for the code that ran.
fn executable_files(process: &str) -> Option<BTreeSet<PathBuf>> {
    let listing = std::fs::read(format!("/proc/{process}/maps")).ok()?;
    let file = |line: &str| {
        let permissions = line.split(' ').nth(1)?;
        permissions.contains('x').then_some(PathBuf::from(&line[line.find('/')?..]))
    };
    Some(String::from_utf8_lossy(&listing).lines().filter_map(file).collect())
}

/// The files that a process and its descendants have mapped as code.
pub(crate) fn by_process_tree(id: u32) -> Vec<PathBuf> {
    let children = std::fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
    let of_children = children.split_whitespace().flat_map(str::parse).flat_map(by_process_tree);
    executable_files(&id.to_string()).unwrap_or_default().into_iter().chain(of_children).collect()
}

/// Call this before loading any library, so that [`by_targets`] can leave out the host program's own.
pub(super) fn remember_host_files() {
    HOST_FILES.get_or_init(|| executable_files("self").unwrap_or_default());
}

/// The libraries that targets have brought into this process or may call, whether linked, preloaded or opened later.
pub(crate) fn by_targets() -> Option<BTreeSet<PathBuf>> {
    let preload = std::env::var("LD_PRELOAD").unwrap_or_default();
    let preloaded = || preload.split([' ', ':']);
    let preloaded_names = preloaded().filter_map(|path| path.rsplit('/').next().filter(|name| !name.is_empty()));
    let shared_names: Vec<&str> = SHARED_RUNTIMES.into_iter().chain(preloaded_names).collect();
    // A preloaded symbolic link appears in `/proc` under the name of the file that it points to.
    let preloaded_files: Vec<PathBuf> = preloaded().filter_map(|path| std::fs::canonicalize(path).ok()).collect();
    let mut files = executable_files("self")?;
    files.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_hosts = HOST_FILES.get().is_some_and(|files| files.contains(path));
        let is_shared = preloaded_files.contains(path) || shared_names.iter().any(|start| name.starts_with(start));
        // A shim's file has been removed by now, and its digest is in `Target::code`.
        !name.starts_with(SHIM_LIBRARY) && (!is_hosts || is_shared)
    });
    Some(files)
}
