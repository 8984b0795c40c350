//! Telling whether two parts of a sweep ran the same code.

use lastbit_schema::SweepReport;
use lastbit_system::digest;
use lastbit_targets::Subject;
use std::collections::BTreeMap;
use std::path::Path;

const CODE: &str = "code";
const DEPENDENCIES: &str = "dependencies";
/// The entries in a part's origin that hold digests of the target's own code, and of the files that it uses.
pub const IDENTITY: [&str; 2] = [CODE, DEPENDENCIES];

/// The digest of each file by its path, or None for one that cannot be read.
pub(super) type FileDigests = BTreeMap<String, Option<String>>;

pub(super) fn file_digest(path: impl AsRef<Path>) -> Option<String> {
    std::fs::read(path).ok().map(|bytes| digest(&bytes))
}

/// Adds the digests of the code files that the target has loaded so far. False if the digests may not cover all of its
/// code.
pub(super) fn add_code_files(subject: &Subject, digests: &mut FileDigests) -> bool {
    let files = subject.code_files();
    for path in &files.paths {
        digests.entry(path.display().to_string()).or_insert_with(|| file_digest(path));
    }
    !files.is_partial && digests.values().all(Option::is_some)
}

/// Digests that change whenever the target's code does.
pub(super) struct CodeIdentity {
    code: String,
    dependencies: String,
    /// The files that `dependencies` was made from.
    pub files: FileDigests,
    /// Whether the digests cover all of the code, so that no change can go unseen.
    pub is_complete: bool,
}

impl CodeIdentity {
    pub fn of(subject: &Subject) -> CodeIdentity {
        let code = subject.target.code();
        let mut files = FileDigests::new();
        let is_complete = add_code_files(subject, &mut files) && !code.is_empty();
        // Only the contents count, since another machine may keep the same files in other places.
        let mut contents: Vec<&str> = files.values().map(|digest| digest.as_deref().unwrap_or("unread")).collect();
        contents.sort_unstable();
        let dependencies = digest(contents.concat().as_bytes());
        CodeIdentity { code, dependencies, files, is_complete }
    }

    pub fn record_in(&self, part: &mut SweepReport) {
        part.origin.insert(CODE.into(), self.code.clone());
        part.origin.insert(DEPENDENCIES.into(), self.dependencies.clone());
    }

    /// Whether `part` records this same code.
    pub fn matches(&self, part: &SweepReport) -> bool {
        part.origin.get(CODE) == Some(&self.code) && part.origin.get(DEPENDENCIES) == Some(&self.dependencies)
    }
}

pub(super) fn has_identity(part: &SweepReport) -> bool {
    part.origin.contains_key(CODE)
}

/// Drops the digests from a report that will be merged with no other.
pub(super) fn without_identity(mut report: SweepReport) -> SweepReport {
    report.origin.retain(|name, _| !IDENTITY.contains(&name.as_str()));
    report
}
