//! Errors as data: a kind to branch on, and a message that each front end spells its own way.
//!
//! Internal to `lastbit`: only what that crate exports is a stable interface.

mod message;

pub use message::{Embed, Message, Spelling};

use serde::{Deserialize, Serialize};
use std::fmt;

/// A result whose error is lastbit's, unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for programs to branch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting is wrong, is missing, or does not go with another.
    Usage,
    /// A file or an array does not hold what it should, or is over a limit.
    Input,
    /// The operating system refused a file, a folder, memory or a process.
    System,
    /// The code under test could not be compiled, found or loaded.
    Build,
    /// A device or its driver is missing, or failed.
    Device,
    /// The code under test crashed, hung, raised an exception or broke its protocol.
    Target,
    /// A kernel ran, but no recipe gives its bits.
    Unmatched,
    /// The run was cancelled.
    Interrupted,
    /// One of lastbit's own checks on itself failed.
    Internal,
}

/// Why something could not be run. Its message names the cause and the next step.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    kind: ErrorKind,
    message: Message,
}

macro_rules! constructors {
    ($($name:ident: $kind:ident),*) => {$(
        #[doc = concat!("An error of the kind [`ErrorKind::", stringify!($kind), "`].")]
        pub fn $name(message: impl Into<Message>) -> Error {
            Error::new(ErrorKind::$kind, message)
        }
    )*};
}

impl Error {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl Into<Message>) -> Error {
        Error { kind, message: message.into() }
    }

    constructors!(usage: Usage, input: Input, system: System, build: Build, device: Device, target: Target);
    constructors!(unmatched: Unmatched, internal: Internal);

    /// The error of a run that was cancelled.
    pub fn interrupted() -> Error {
        Error::new(ErrorKind::Interrupted, "interrupted")
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The cause and the next step.
    pub fn message(&self) -> &Message {
        &self.message
    }

    /// The same error, led by what it is about: `SUBJECT: MESSAGE`.
    #[must_use]
    pub fn about(self, subject: impl Embed) -> Error {
        self.reworded(|cause| message!("{}: {}", subject, cause))
    }

    /// The same kind of error, with its message set into a longer one.
    #[must_use]
    pub fn reworded(self, reword: impl FnOnce(Message) -> Message) -> Error {
        Error { message: reword(self.message), ..self }
    }

    /// The same message, as another kind: a bad name is the user's slip as a setting, but bad input in a file.
    #[must_use]
    pub fn with_kind(self, kind: ErrorKind) -> Error {
        Error { kind, ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message.spelled(Spelling::Rust))
    }
}

/// `unwrap` and `?` in a test show the message as it was written.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
