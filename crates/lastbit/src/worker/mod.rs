//! Calling code under test in a worker process, so that its crash or hang is a result.
//!
//! The [`Supervisor`] starts a worker and writes an order to its standard input. The worker appends each message to a
//! file, which the supervisor reads as it grows, and keeps its status in shared memory, which outlasts a crash.

mod protocol;
mod serve;
mod status;
mod supervisor;

pub(crate) use protocol::{KernelTask, Probe, SurveyRow, SweepTask, Task, Worker, WorkerMessage};
pub(crate) use serve::serve_if_asked;
pub(crate) use supervisor::{Death, Ending, Launch, Supervisor};
