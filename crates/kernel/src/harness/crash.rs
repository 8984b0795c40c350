//! Turning a crash into a fault.
//!
//! Before each call a worker tells its supervisor what the call tests. If the worker dies, the supervisor starts
//! another and gives it that call as a [`Crash`], which the new worker reports in place of calling the kernel again.

use super::fault::{Fault, alignment_hint};
use super::placement::{Buffer, Placement};
use lastbit_error::{Message, message};
use lastbit_schema::FaultKind;
use lastbit_targets::Shape;
use serde::{Deserialize, Serialize};
use std::hash::{DefaultHasher, Hash, Hasher};

/// What a call tests, and so what a crash in it shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stage {
    /// A first call, or a timed one. A crash here may only mean that the signature is wrong, so it is not blamed on the
    /// kernel.
    Unjudged,
    Aligned,
    Unaligned,
    AfterGuard(Buffer),
    BeforeGuard(Buffer),
}

impl Stage {
    /// A stage is encoded as its index here.
    const ALL: [Stage; 9] = [
        Stage::Unjudged,
        Stage::Aligned,
        Stage::Unaligned,
        Stage::AfterGuard(Buffer::A),
        Stage::AfterGuard(Buffer::B),
        Stage::AfterGuard(Buffer::Output),
        Stage::BeforeGuard(Buffer::A),
        Stage::BeforeGuard(Buffer::B),
        Stage::BeforeGuard(Buffer::Output),
    ];

    pub fn of(placement: Placement) -> Stage {
        match placement {
            Placement::ALIGNED => Stage::Aligned,
            Placement::Shifted { .. } => Stage::Unaligned,
            Placement::AfterGuard(buffer) => Stage::AfterGuard(buffer),
            Placement::BeforeGuard { buffer, .. } => Stage::BeforeGuard(buffer),
        }
    }
}

/// The bits of a call's tag that hold its stage.
const STAGE_BITS: u32 = 8;
const STAGE_MASK: u64 = (1 << STAGE_BITS) - 1;

/// Identifies a call in four integers, which fit the memory that a worker shares with its supervisor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallId {
    /// A hash of the kernel's name, with the stage in its lowest byte.
    pub tag: u64,
    /// M, N and K.
    pub sizes: [u64; 3],
}

fn name_tag(kernel: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    kernel.hash(&mut hasher);
    hasher.finish() << STAGE_BITS
}

impl CallId {
    pub(super) fn new(kernel: &str, Shape { m, n, k }: Shape) -> CallId {
        CallId { tag: name_tag(kernel), sizes: [m, n, k].map(|size| size as u64) }
    }

    pub(super) fn with_stage(self, stage: Stage) -> CallId {
        let index = Stage::ALL.iter().position(|&known| known == stage).unwrap_or(0);
        CallId { tag: self.tag & !STAGE_MASK | index as u64, ..self }
    }

    fn stage(self) -> Stage {
        Stage::ALL.get((self.tag & STAGE_MASK) as usize).copied().unwrap_or(Stage::Unjudged)
    }

    /// The shape that the kernel was called at.
    pub fn shape(self) -> Shape {
        let [m, n, k] = self.sizes.map(|size| size as usize);
        Shape { m, n, k }
    }

    /// Whether it is a call of the kernel with this name.
    pub fn is_of(self, kernel: &str) -> bool {
        self.tag & !STAGE_MASK == name_tag(kernel)
    }

    /// Whether a crash in it is the kernel's fault.
    pub fn is_judged(self) -> bool {
        self.stage() != Stage::Unjudged
    }
}

/// A call that killed a worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Crash {
    /// Which call it was.
    pub call: CallId,
    /// What happened, in words that follow "it".
    pub fate: Message,
}

impl Crash {
    pub(super) fn fault(&self) -> Fault {
        let fate = &self.fate;
        let out_of_bounds = |side: &str, buffer: Buffer| {
            let evidence = message!("it reads or writes {} of {}: with a guard page there, it {}", side, buffer, fate);
            Fault::new(FaultKind::OutOfBounds, evidence)
        };
        match self.call.stage() {
            Stage::Unjudged | Stage::Aligned => {
                Fault::new(FaultKind::Crash, message!("it {}, after other calls returned", fate))
            }
            Stage::Unaligned => Fault::new(
                FaultKind::NeedsAlignment,
                message!("it {} on buffers that were not aligned; {}", fate, alignment_hint()),
            ),
            Stage::AfterGuard(buffer) => out_of_bounds("before the start", buffer),
            Stage::BeforeGuard(buffer) => out_of_bounds("past the end", buffer),
        }
    }
}
