//! The one owner of child processes.

use std::process::Command;

/// A child process, which is killed when this is dropped.
pub struct Child(std::process::Child);

impl Child {
    /// Starts it.
    pub fn spawn(command: &mut Command) -> std::io::Result<Child> {
        command.spawn().map(Child)
    }
}

impl std::ops::Deref for Child {
    type Target = std::process::Child;

    fn deref(&self) -> &std::process::Child {
        &self.0
    }
}

impl std::ops::DerefMut for Child {
    fn deref_mut(&mut self) -> &mut std::process::Child {
        &mut self.0
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
