//! An input that shows a finding, and the call in which it did.

use crate::common::Bits;
use serde::{Deserialize, Serialize};

/// An input and what came of it, confirmed by MPFR.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    /// The arguments.
    pub args: Vec<Bits>,
    /// The target's result, if it wrote one.
    pub got: Option<Bits>,
    /// The correctly rounded result, if there is one and it is known.
    pub want: Option<Bits>,
    /// For a vector target, the arguments in every lane of that call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub vector: Vec<Vec<Bits>>,
    /// How that call was made, if it was one of the ragged, unaligned and mixed ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Call>,
}

/// How a witness's call was made. The witness's `vector` has that call's inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The result's place in the call, unless the fault is of the whole call.
    pub index: Option<usize>,
    /// For each array, the results last: how many values past a multiple of 64 bytes it starts. Empty for a vector.
    pub offsets: Vec<usize>,
    /// `before` or `after`, if a page that traps lay against each array on that side.
    pub guard: Option<String>,
}
