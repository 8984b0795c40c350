//! What a sweep's ragged, unaligned and mixed calls found. These are extra calls of a vector or array target: at
//! awkward lengths, on unaligned arrays, or with very different inputs side by side.

use super::witness::Witness;
use crate::common::Bits;
use serde::{Deserialize, Serialize};

/// What can go wrong in a call, from the mildest to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CallFindingKind {
    /// A result is not correctly rounded, but is within the limit.
    Misrounded,
    /// A result is not the stock's, but is within the limit.
    Differing,
    /// The highest precision cannot judge a result.
    Undecided,
    /// A result breaks the limit.
    OverLimit,
    /// A result is a special mismatch, or was not written.
    Special,
    /// The target wrote to an input.
    InputChanged,
    /// The target wrote outside a buffer.
    OutOfBounds,
    /// The target trapped, hung, panicked or raised an error.
    Crash,
}

impl CallFindingKind {
    /// Faults of a call as a whole. They fail a sweep even if it has no limit.
    pub const OF_WHOLE_CALLS: [Self; 3] = [Self::InputChanged, Self::OutOfBounds, Self::Crash];
    /// Faults of one result. They fail a sweep that has a limit.
    pub const OF_RESULTS: [Self; 2] = [Self::OverLimit, Self::Special];

    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Misrounded => "misrounded",
            Self::Differing => "differing",
            Self::Undecided => "undecided",
            Self::OverLimit => "over-limit",
            Self::Special => "special",
            Self::InputChanged => "input-changed",
            Self::OutOfBounds => "out-of-bounds",
            Self::Crash => "crash",
        }
    }
}

/// The findings of one kind in the ragged, unaligned and mixed calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallFinding {
    /// `over-limit`, `special`, `input-changed`, `out-of-bounds` or `crash`; or else `misrounded`, `differing` or
    /// `undecided`.
    pub kind: String,
    /// How many there were. An input counts once for each different result that it gave.
    pub count: u64,
    /// What was wrong in the first finding.
    pub cause: String,
    /// The input and the call of the first finding.
    pub witness: Witness,
    /// In a sweep against another target, the other target's result at the witness.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stock: Option<Bits>,
}

impl CallFinding {
    pub(crate) fn is(&self, kind: CallFindingKind) -> bool {
        self.kind == kind.name()
    }

    pub(crate) fn is_of_whole_call(&self) -> bool {
        CallFindingKind::OF_WHOLE_CALLS.into_iter().any(|kind| self.is(kind))
    }
}

/// The extra calls that a vector or array target gets: short, unaligned, or with very different inputs side by side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calls {
    /// How many were made.
    pub count: u64,
    /// The number of inputs in the longest call.
    pub longest: usize,
    /// Whether some input gave different bits in two calls.
    pub varies: bool,
    /// Whether time ran out, or the sweep was interrupted, before all the calls were made.
    pub unfinished: bool,
    /// One finding for each kind that occurred, worst first.
    pub findings: Vec<CallFinding>,
}

impl Calls {
    /// The findings that fail a sweep, if it has a limit.
    pub fn faults(&self) -> impl Iterator<Item = &CallFinding> {
        self.findings.iter().filter(|finding| {
            finding.is_of_whole_call() || CallFindingKind::OF_RESULTS.into_iter().any(|kind| finding.is(kind))
        })
    }
}
