//! How a kernel is called: what its user declares, who watches each call, and which calls have crashed before.

use crate::matrix::{ALIGNMENT, Position};
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use lastbit_targets::Shape;
use serde::{Deserialize, Serialize};
use std::hash::{DefaultHasher, Hash, Hasher};

pub(crate) const OPERANDS: [&str; 3] = ["A", "B", "the output"];
pub(crate) const ALIGNMENT_HINT: &str = "if yours are always aligned to 64 bytes, add --aligned";

/// Departures that the user means, and so are accepted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Declared {
    /// The inputs may be rounded or truncated to this first.
    pub inputs: Option<Format>,
    /// Products and partial sums may be rounded or truncated to this.
    pub accumulator: Option<Format>,
    /// The output must be zero beforehand.
    pub zeroed_output: bool,
    /// A product with zero may be skipped, even if its other factor is NaN or infinite.
    pub skips_zeros: bool,
    /// Subnormal inputs, products and sums may be taken as zero.
    pub flushes: bool,
    /// Its buffers must be aligned to 64 bytes.
    pub aligned: bool,
}

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// Its name in JSON.
    pub kind: &'static str,
    /// What was seen, in a sentence.
    pub evidence: String,
    /// The row and column of an output that shows it.
    pub output: Option<(usize, usize)>,
    /// The term that shows it, from 0.
    pub term: Option<usize>,
}

impl Fault {
    pub(crate) fn new(kind: &'static str, evidence: String) -> Fault {
        Fault { kind, evidence, output: None, term: None }
    }

    pub(crate) fn at(self, output: (usize, usize), term: Option<usize>) -> Fault {
        Fault { output: Some(output), term, ..self }
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}: {}", self.kind, self.evidence)
    }
}

/// Why the work on a kernel ended early.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// It is wrong.
    Faulty(Fault),
    /// It does something that no recipe describes.
    Refused(String),
    /// It could not be run.
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(cause: Error) -> Stop {
        Stop::Failed(cause)
    }
}

impl From<Stop> for Error {
    fn from(stop: Stop) -> Error {
        match stop {
            Stop::Faulty(fault) => Error::target(fault.to_string()),
            Stop::Refused(reason) => Error::unmatched(reason),
            Stop::Failed(error) => error,
        }
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Stop {
        Stop::Faulty(fault)
    }
}

impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Stop::Faulty(fault) => fault.fmt(f),
            Stop::Refused(words) => f.write_str(words),
            Stop::Failed(error) => error.fmt(f),
        }
    }
}

/// Tells a fault, which is a verdict, from a failure to run.
pub(crate) fn verdict<T>(outcome: Result<T, Stop>) -> Result<Result<T, Fault>> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(Stop::Faulty(fault)) => Ok(Err(fault)),
        Err(stop) => Err(stop.into()),
    }
}

/// Where A, B and C lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Placement {
    /// Each this many elements past an aligned address.
    Shifted([usize; 3]),
    /// This one of them starts where a guard page ends.
    AfterGuard(usize),
    /// This one of them ends where a guard page starts; or as near as it can, if it is to stay aligned.
    BeforeGuard { operand: usize, is_aligned: bool },
}

impl Placement {
    pub const ALIGNED: Placement = Placement::Shifted([0; 3]);

    pub fn position(self, operand: usize) -> Position {
        match self {
            Placement::Shifted(shifts) => Position::Shifted(shifts[operand]),
            Placement::AfterGuard(own) if own == operand => Position::AfterGuard,
            Placement::BeforeGuard { operand: own, is_aligned } if own == operand => {
                Position::BeforeGuard(if is_aligned { ALIGNMENT } else { 1 })
            }
            _ => Position::Shifted(0),
        }
    }

    pub fn stage(self) -> Stage {
        match self {
            Placement::ALIGNED => Stage::Aligned,
            Placement::Shifted(_) => Stage::Unaligned,
            Placement::AfterGuard(operand) => Stage::AfterGuard(operand),
            Placement::BeforeGuard { operand, .. } => Stage::BeforeGuard(operand),
        }
    }
}

/// What a call tries, and so what a crash in it shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    /// A first call, or a timed one. A crash may only mean that the signature is wrong, so it is no verdict.
    Unjudged,
    Aligned,
    Unaligned,
    AfterGuard(usize),
    BeforeGuard(usize),
}

impl Stage {
    const ALL: [Stage; 9] = [
        Stage::Unjudged,
        Stage::Aligned,
        Stage::Unaligned,
        Stage::AfterGuard(0),
        Stage::AfterGuard(1),
        Stage::AfterGuard(2),
        Stage::BeforeGuard(0),
        Stage::BeforeGuard(1),
        Stage::BeforeGuard(2),
    ];

    /// `fate` follows "it".
    fn fault(self, fate: &str) -> Fault {
        let stray = |side: &str, operand: usize| {
            format!("it reads or writes {side} of {}: with a guard page there, it {fate}", OPERANDS[operand])
        };
        match self {
            Stage::Unjudged | Stage::Aligned => Fault::new("crash", format!("it {fate}, after other calls returned")),
            Stage::Unaligned => {
                Fault::new("needs-alignment", format!("it {fate} on buffers that were not aligned; {ALIGNMENT_HINT}"))
            }
            Stage::AfterGuard(operand) => Fault::new("out-of-bounds", stray("before the start", operand)),
            Stage::BeforeGuard(operand) => Fault::new("out-of-bounds", stray("past the end", operand)),
        }
    }
}

/// A call, in words that fit the memory that a worker shares with its supervisor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// A hash of the kernel's name, with the stage in its lowest byte.
    pub tag: u64,
    /// M, N and K.
    pub sizes: [u64; 3],
}

impl Call {
    pub(crate) fn new(kernel: &str, Shape { m, n, k }: Shape) -> Call {
        Call { tag: Call::tag_of(kernel), sizes: [m, n, k].map(|size| size as u64) }
    }

    fn tag_of(kernel: &str) -> u64 {
        let mut hasher = DefaultHasher::new();
        kernel.hash(&mut hasher);
        hasher.finish() << 8
    }

    /// Whether it is a call of the kernel with this name.
    pub fn is_of(self, kernel: &str) -> bool {
        self.at(Stage::Unjudged).tag == Call::tag_of(kernel)
    }

    pub(crate) fn at(self, stage: Stage) -> Call {
        let place = Stage::ALL.iter().position(|&own| own == stage).unwrap_or(0);
        Call { tag: self.tag & !0xff | place as u64, ..self }
    }

    fn stage(self) -> Stage {
        Stage::ALL.get(self.tag as usize & 0xff).copied().unwrap_or(Stage::Unjudged)
    }

    /// Whether a crash in it is the kernel's fault.
    pub fn is_judged(self) -> bool {
        self.stage() != Stage::Unjudged
    }
}

/// A call that killed a worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Crash {
    pub call: Call,
    /// What happened, in words that follow "it".
    pub fate: String,
}

/// What every command calls a kernel through.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Harness<'a> {
    pub declared: Declared,
    /// Told of each call before it, and None after it. It may stop the work with an error.
    pub watch: &'a dyn Fn(Option<Call>) -> Result<()>,
    /// Whether a supervisor survives a crash. If not, nothing is tried whose only sign would be one.
    pub is_supervised: bool,
    /// Each is reported in place of calling that kernel at that shape again.
    pub crashes: &'a [Crash],
}

impl Default for Harness<'_> {
    fn default() -> Self {
        Harness { declared: Declared::default(), watch: &|_| Ok(()), is_supervised: false, crashes: &[] }
    }
}

impl Harness<'_> {
    /// What an earlier worker's death showed of this kernel at this shape.
    pub(crate) fn known_fault(&self, call: Call) -> Option<Fault> {
        let crash = self.crashes.iter().find(|crash| crash.call.at(Stage::Unjudged) == call)?;
        Some(crash.call.stage().fault(&crash.fate))
    }
}
