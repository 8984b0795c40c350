//! What an audit can find wrong with a kernel.

use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};

/// One thing that an audit found wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    /// What sort of fault it is.
    pub kind: FaultKind,
    /// What was seen, in a sentence. It spells any option as the front end that ran the audit does.
    pub evidence: String,
    /// The row and column of an output that shows it.
    pub output: Option<(usize, usize)>,
    /// The term that shows it, from 0.
    pub term: Option<usize>,
}

macro_rules! fault_kinds {
    ($($(#[$doc:meta])* $kind:ident = $name:literal,)*) => {
        /// A sort of fault. It displays as its name in JSON, such as `dropped-term`, and compares equal to that name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum FaultKind {
            $($(#[$doc])* #[serde(rename = $name)] $kind,)*
        }

        impl FaultKind {
            /// Its name in JSON.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(FaultKind::$kind => $name,)*
                }
            }
        }
    };
}

fault_kinds! {
    /// It crashed or hung, after other calls had returned.
    Crash = "crash",
    /// It reads or writes outside its buffers.
    OutOfBounds = "out-of-bounds",
    /// It fails on buffers that are not aligned to 64 bytes.
    NeedsAlignment = "needs-alignment",
    /// It writes to an input.
    InputChanged = "input-changed",
    /// Its result depends on what the output held before the call.
    ReadsOutput = "reads-output",
    /// It leaves an output as it was.
    NotWritten = "not-written",
    /// It uses scratch memory that it has not set.
    UninitialisedMemory = "uninitialised-memory",
    /// Its result changes from call to call, on data that is exact in any order.
    NotDeterministic = "not-deterministic",
    /// A term is never added.
    DroppedTerm = "dropped-term",
    /// A term is added twice.
    DoubledTerm = "doubled-term",
    /// A term is made from the wrong elements.
    MisplacedTerm = "misplaced-term",
    /// The inputs lose precision before they are multiplied.
    NarrowedInputs = "narrowed-inputs",
    /// Products or partial sums lose precision.
    NarrowAccumulator = "narrow-accumulator",
    /// Very large or very small values are lost.
    NarrowRange = "narrow-range",
    /// A sum that overflows does not give infinity.
    WrongOverflow = "wrong-overflow",
    /// Subnormals are flushed to zero.
    Flushed = "flushed",
    /// Subnormals give another wrong result.
    WrongSubnormal = "wrong-subnormal",
    /// A result is close, but not rounded to nearest.
    WrongRounding = "wrong-rounding",
    /// Infinite inputs give a wrong result.
    WrongInfinity = "wrong-infinity",
    /// A result should be NaN, and is not.
    LostNan = "lost-nan",
    /// A NaN reaches an output that should be finite.
    StrayNan = "stray-nan",
    /// Alpha or beta is not applied as it should be.
    WrongScaling = "wrong-scaling",
    /// On random data it errs by more than any order of the sum plausibly could.
    LargeError = "large-error",
    /// A result is wrong in a way that no other kind describes.
    WrongResult = "wrong-result",
}

impl Display for FaultKind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl PartialEq<&str> for FaultKind {
    fn eq(&self, name: &&str) -> bool {
        self.as_str() == *name
    }
}
