//! Running and timing the shell commands that `bench` is given.

use lastbit_error::{Error, Result};
use lastbit_system::process::{Cancellation, Child, ProcessGroup};
use lastbit_system::temp;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How much of a failed command's output is shown, from its end.
const SHOWN_BYTES: u64 = 16 << 10;

/// How a shell command ended.
pub(super) enum Execution {
    Succeeded {
        seconds: f64,
    },
    /// With its status and the end of its output.
    Failed(String),
}

/// Runs commands one at a time. They share one process group, so that starting its watcher is never timed, and so that
/// whatever a command leaves running in the background lasts until this is dropped.
pub(super) struct Shell {
    group: Arc<ProcessGroup>,
    cancellation: Cancellation,
}

fn cannot_run(cause: io::Error) -> Error {
    Error::system(format!("cannot run sh: {cause}"))
}

impl Shell {
    pub fn new() -> Result<Shell> {
        Ok(Shell { group: ProcessGroup::new().map_err(cannot_run)?, cancellation: Cancellation::current() })
    }

    /// Runs a command to its end. If the run is cancelled, the command is killed and this is an error.
    pub fn execute(&self, line: &str) -> Result<Execution> {
        self.cancellation.check()?;
        let log = temp::file()?;
        let timed = self.time(line, &log);
        self.cancellation.check()?;
        let (status, elapsed) = timed.map_err(cannot_run)?;
        if status.success() {
            return Ok(Execution::Succeeded { seconds: elapsed.as_secs_f64() });
        }
        // It may have failed only because there was no room for its output.
        temp::check_room()?;
        let output = end_of(log).map_err(temp::unusable)?;
        Ok(Execution::Failed(format!("`{line}` failed, with {status}\n{output}").trim_end().into()))
    }

    fn time(&self, line: &str, log: &File) -> io::Result<(ExitStatus, Duration)> {
        let mut command = Command::new("sh");
        command.args(["-c", line]).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        let start = Instant::now();
        let mut child = Child::spawn_in(&self.group, &mut command)?.killed_on(&self.cancellation, Duration::ZERO);
        Ok((child.wait()?, start.elapsed()))
    }
}

fn end_of(mut log: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(SHOWN_BYTES)))?;
    log.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
