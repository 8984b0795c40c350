//! The report of revealing or replaying a recipe.

use crate::common::Verdict;
use serde::{Deserialize, Serialize};

/// What `reveal` and `replay` print.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecipeReport {
    /// The kernel, or the recipe if there is none.
    pub target: String,
    /// As `MxNxK`.
    pub shape: String,
    /// The outcome.
    pub verdict: Verdict,
    /// What the recipe does, in words.
    pub explanation: Vec<String>,
    /// The values of K, the length of the sum, that the recipe holds for, in words.
    pub reach: Option<String>,
    /// Why the kernel and a recipe do not match.
    pub mismatch: Option<String>,
    /// How many of the kernel's results were compared with the recipe's.
    pub compared: u64,
    /// When kernels are compared: where this one's order of additions first differs from the previous kernel's.
    pub contrast: Option<String>,
    /// The file that was written.
    pub written: Option<String>,
    /// What was not verified.
    pub warning: Option<String>,
    /// The recipe, as TOML.
    pub recipe: Option<String>,
}

impl RecipeReport {
    /// Panics, with this report as the message, unless the kernel has the recipe's bits.
    #[track_caller]
    pub fn assert_pass(&self) {
        assert!(self.verdict == Verdict::Pass, "\n{self}");
    }
}
