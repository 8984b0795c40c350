//! What can be wrong with a kernel, and why the work on one may end early.

use lastbit_error::{Error, Message, Result, message};
use lastbit_schema::FaultKind;

/// Advice for a kernel that fails only on unaligned buffers.
pub(crate) fn alignment_hint() -> Message {
    message!("if yours are always aligned to 64 bytes, add <aligned>")
}

/// One thing that is wrong with a kernel. Options named in its evidence are spelled for a front end when it is
/// reported.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// What sort of fault it is.
    pub kind: FaultKind,
    /// What was seen, in a sentence.
    pub evidence: Message,
    /// The row and column of an output that shows it.
    pub output: Option<(usize, usize)>,
    /// The term that shows it, from 0.
    pub term: Option<usize>,
}

impl Fault {
    pub(crate) fn new(kind: FaultKind, evidence: impl Into<Message>) -> Fault {
        Fault { kind, evidence: evidence.into(), output: None, term: None }
    }

    pub(crate) fn at(self, output: (usize, usize), term: Option<usize>) -> Fault {
        Fault { output: Some(output), term, ..self }
    }

    /// Its kind and its evidence, to quote in a longer sentence.
    pub fn summary(&self) -> Message {
        message!("{}: {}", self.kind, self.evidence)
    }
}

/// Why the work on a kernel ended early.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// The kernel is wrong.
    Faulty(Fault),
    /// It does something that no recipe describes.
    Unmatched(Message),
    /// It could not be run, or the run was cancelled.
    Failed(Error),
}

impl Stop {
    /// What happened, in words.
    pub fn reason(&self) -> Message {
        Error::from(self.clone()).message().clone()
    }
}

impl From<Error> for Stop {
    fn from(cause: Error) -> Stop {
        Stop::Failed(cause)
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Stop {
        Stop::Faulty(fault)
    }
}

impl From<Stop> for Error {
    fn from(stop: Stop) -> Error {
        match stop {
            Stop::Faulty(fault) => Error::target(fault.summary()),
            Stop::Unmatched(reason) => Error::unmatched(reason),
            Stop::Failed(error) => error,
        }
    }
}

/// Separates a fault, which is a finding to report, from a failure to run, which is an error.
pub(crate) fn catch_fault<T>(outcome: Result<T, Stop>) -> Result<Result<T, Fault>> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(Stop::Faulty(fault)) => Ok(Err(fault)),
        Err(stop) => Err(stop.into()),
    }
}
