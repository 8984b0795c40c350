//! The life of a worker process.

use super::protocol::{Order, VERSION, Work, Worker, WorkerMessage, messages_file, started_by};
use super::status::SharedStatus;
use lastbit_error::{Error, Result};
use lastbit_system::temp;
use std::io::Write;
use std::os::unix::process::parent_id;
use std::path::Path;
use std::time::Duration;

/// In a worker process, does the ordered task and exits.
pub(crate) fn serve_if_asked(work: Work) {
    let Some((supervisor, version)) = started_by() else { return };
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: ignoring a signal has no preconditions. The supervisor passes these on through the status.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    lastbit_system::process::leave_terminal();
    // Its process group is killed when the supervisor dies, unless a fork of that still holds the group's pipe.
    std::thread::spawn(move || {
        while parent_id() == supervisor {
            std::thread::sleep(Duration::from_millis(200));
        }
        leave(0);
    });
    let served = match version == VERSION {
        true => lastbit_targets::fenv::standard(|| serve(work)),
        false => Err(Error::usage(format!("lastbit {VERSION} cannot be the worker of lastbit {version}"))),
    };
    // SAFETY: a null stream flushes them all, which shows whatever the target printed.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    leave(served.inspect_err(|error| eprintln!("error: {error}")).map_or(2, |()| 0))
}

fn serve(work: Work) -> Result<()> {
    let Order { folder, task } = rmp_serde::from_read(std::io::stdin().lock())
        .map_err(|cause| Error::internal(format!("a worker cannot read its order: {cause}")))?;
    let deliver = |message: WorkerMessage| append(&folder, &message);
    let status = SharedStatus::open(&folder)?;
    status.note_started();
    temp::nest_in(&folder);
    deliver(WorkerMessage::Ended(work(&task, &Worker { watch: &*status, is_isolated: true, deliver: &deliver })))
}

/// The file is opened each time, since a target may close or take over any descriptor.
fn append(folder: &Path, message: &WorkerMessage) -> Result<()> {
    let line = serde_json::to_string(message).map_err(|cause| Error::internal(cause.to_string()))? + "\n";
    let file = std::fs::File::options().append(true).open(messages_file(folder));
    file.and_then(|mut file| file.write_all(line.as_bytes())).map_err(temp::unusable)
}

/// Exits without running the target's exit handlers, which could hang.
fn leave(status: i32) -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(status) }
}
