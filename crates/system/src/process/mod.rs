//! The one owner of child processes. A child and its descendants end when its owner is dropped, when the run is
//! cancelled, and when this process dies, even by SIGKILL.
//!
//! Each child runs in a [`ProcessGroup`], which is what makes that so. Only a descendant that moves to a group of its
//! own, as a daemon does, is left running.

mod cancellation;
mod group;

pub use cancellation::Cancellation;
pub use group::ProcessGroup;

use cancellation::Monitor;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::time::Duration;

/// A child process, which is killed when this is dropped. So are its descendants, once nothing else holds its group.
pub struct Child {
    process: std::process::Child,
    group: Arc<ProcessGroup>,
    monitor: Option<Monitor>,
}

impl Child {
    /// Starts a command in a new group.
    pub fn spawn(command: &mut Command) -> io::Result<Child> {
        Child::spawn_in(&ProcessGroup::new()?, command)
    }

    /// Starts a command in a group that is already running, so that the command alone can be timed. A group is for one
    /// child at a time.
    pub fn spawn_in(group: &Arc<ProcessGroup>, command: &mut Command) -> io::Result<Child> {
        Ok(Child { process: group.start(command)?, group: group.clone(), monitor: None })
    }

    /// Kills the child and its group `grace` after the run is cancelled, which ends any wait for it or read from it.
    #[must_use]
    pub fn killed_on(mut self, cancellation: &Cancellation, grace: Duration) -> Child {
        let group = self.group.clone();
        let child = self.process.id();
        self.monitor = cancellation.monitor(grace, move || {
            group::kill_child(child);
            group.kill();
        });
        self
    }
}

impl std::ops::Deref for Child {
    type Target = std::process::Child;

    fn deref(&self) -> &std::process::Child {
        &self.process
    }
}

impl std::ops::DerefMut for Child {
    fn deref_mut(&mut self) -> &mut std::process::Child {
        &mut self.process
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // The monitor and the group must forget the child's id, since another process may get it next.
        self.monitor = None;
        if let Ok(None) = self.process.try_wait() {
            group::kill_child(self.process.id());
            _ = self.process.wait();
        }
        self.group.forget_child();
    }
}

/// Runs a command with no input, and collects what it prints, as [`Command::output`] does.
///
/// The outer error is that of a cancelled run (see [`Cancellation::current`]). The inner one says why the command
/// could not be run, and is the caller's to word.
pub fn output(command: &mut Command) -> lastbit_error::Result<io::Result<Output>> {
    let cancellation = Cancellation::current();
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let output = Child::spawn(command).and_then(|child| collect(child.killed_on(&cancellation, Duration::ZERO)));
    cancellation.check().map(|()| output)
}

fn collect(mut child: Child) -> io::Result<Output> {
    fn read_all(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        pipe.map(|mut pipe| pipe.read_to_end(&mut bytes)).transpose()?;
        Ok(bytes)
    }
    // Both pipes are read at once, or the child could block on the one that is full.
    let stderr = child.stderr.take();
    let stderr = std::thread::spawn(move || read_all(stderr));
    let stdout = read_all(child.stdout.take())?;
    let stderr = stderr.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    Ok(Output { status: child.wait()?, stdout, stderr })
}

/// Gives up this process's controlling terminal, for itself and its later children. A worker calls it, because its
/// group is never in the foreground: it can then print under `stty tostop`, and a program such as `ssh` that would ask
/// for a password fails at once with its own message.
pub fn leave_terminal() {
    if let Ok(terminal) = std::fs::File::open("/dev/tty") {
        // SAFETY: this request takes no argument.
        unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCNOTTY as _) };
    }
}
