//! Reading the lock of an earlier commit.

use crate::files::{LOCK, in_file};
use crate::published::Lock;
use lastbit_error::{Error, ErrorKind, Result, message};
use lastbit_system::process;
use std::path::PathBuf;
use std::process::Command;

/// What git prints with these arguments.
fn git(arguments: &[&str]) -> Result<String> {
    let output = process::output(Command::new("git").args(arguments))?
        .map_err(|error| Error::system(format!("cannot run git: {error}")))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(Error::usage(text(&output.stderr))) }
}

/// The hash of the commit that a revision names.
fn resolve(revision: &str) -> Result<String> {
    git(&["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]).map_err(|cause| {
        if cause.kind() != ErrorKind::Usage {
            return cause;
        }
        cause.reworded(|cause| {
            message!("git has no commit `{}` ({}); in a shallow clone, fetch it first", revision, cause)
        })
    })
}

/// The lock that the current folder had at a revision, if any. Moving a suite must not hide a raise. So if this folder
/// had no lock then, and another folder's lock has since disappeared, that lock is assumed to have moved here.
pub(super) fn lock_at(revision: &str) -> Result<Option<Lock>> {
    let commit = resolve(revision)?;
    let root = PathBuf::from(git(&["rev-parse", "--show-toplevel"])?);
    let here = git(&["rev-parse", "--show-prefix"])? + LOCK;
    let files = git(&["ls-tree", "-r", "-z", "--full-tree", "--name-only", &commit])?;
    let locks: Vec<&str> = files.split('\0').filter(|path| path.rsplit('/').next() == Some(LOCK)).collect();
    let gone: Vec<&str> = locks.iter().copied().filter(|path| !root.join(path).exists()).collect();
    let path = match gone[..] {
        _ if locks.contains(&here.as_str()) => &here,
        [moved] => moved,
        [] => return Ok(None),
        _ => {
            let all = gone.join(", ");
            return Err(Error::usage(format!("any of {all} may have moved here since {revision}; move one at a time")));
        }
    };
    let text = git(&["show", &format!("{commit}:{path}")])?;
    Lock::parse(&text).map(Some).map_err(|cause| in_file(&format!("{path} at {revision}"), cause))
}
