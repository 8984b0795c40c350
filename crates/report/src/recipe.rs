//! The report of revealing or replaying a recipe.

use crate::common::Verdict;
use lastbit_kernel::Checked;
use lastbit_targets::Shape;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};

/// What `reveal` and `replay` print.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
#[non_exhaustive]
pub struct RecipeReport {
    /// The kernel, or the recipe if there is none.
    pub target: String,
    pub shape: String,
    pub verdict: Verdict,
    /// What the recipe does, in words.
    pub explanation: Vec<String>,
    /// The K that it holds for, in words.
    pub reach: Option<String>,
    /// Why the kernel and a recipe do not match.
    pub mismatch: Option<String>,
    /// How many of the kernel's results were compared with the recipe's.
    pub compared: u64,
    /// Where this kernel's order first differs from that of the one before.
    pub contrast: Option<String>,
    /// The file that was written.
    pub written: Option<String>,
    pub warning: Option<String>,
}

impl RecipeReport {
    #[doc(hidden)]
    pub fn new(target: &str, shape: Shape, mismatch: Option<String>) -> RecipeReport {
        let verdict = if mismatch.is_some() { Verdict::Fail } else { Verdict::Pass };
        RecipeReport {
            target: target.into(),
            shape: shape.to_string(),
            verdict,
            explanation: Vec::new(),
            reach: None,
            mismatch,
            compared: 0,
            written: None,
            contrast: None,
            warning: None,
        }
    }

    /// Of a check that a kernel follows a recipe.
    #[doc(hidden)]
    pub fn of_check(target: &str, shape: Shape, Checked { compared, difference, warning }: Checked) -> RecipeReport {
        RecipeReport {
            compared,
            warning,
            ..RecipeReport::new(target, shape, difference.map(|difference| difference.to_string()))
        }
    }
}

impl Display for RecipeReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{} at {}", self.target, self.shape)?;
        self.explanation.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        self.reach.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        match (&self.mismatch, self.verdict) {
            (Some(mismatch), _) => writeln!(f, "NO MATCH: {mismatch}.")?,
            (_, Verdict::Pass | Verdict::Fail) => writeln!(
                f,
                "MATCH: no bit differs in any output, over {} sums of random, cancelling and special values.",
                crate::text::count(self.compared)
            )?,
            _ => {}
        }
        self.contrast.iter().try_for_each(|contrast| writeln!(f, "\nWhere the two first differ: {contrast}."))?;
        self.written.iter().try_for_each(|file| writeln!(f, "Wrote {file}."))
    }
}
