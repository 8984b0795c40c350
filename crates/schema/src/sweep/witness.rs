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
    /// How the call was made, if it was a ragged, unaligned or mixed one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Call>,
}

/// How a witness's call was made. The witness's `vector` has that call's inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The result's place in the call, unless the fault is of the whole call.
    pub index: Option<usize>,
    /// For each argument's array and then the results' array: how many values past a 64-byte boundary it starts. Empty
    /// for a vector target.
    pub offsets: Vec<usize>,
    /// `before` or `after`, if each array had a guard page, which traps on any access, on that side.
    pub guard: Option<String>,
}
