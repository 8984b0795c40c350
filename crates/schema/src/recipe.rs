//! The report of revealing or replaying a recipe.

use crate::common::Verdict;
use lastbit_kernel::{Checked, Recipe};
use lastbit_targets::Shape;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};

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
    /// What was not verified.
    pub warning: Option<String>,
    /// The recipe, as TOML.
    pub recipe: Option<String>,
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
            recipe: None,
        }
    }

    /// Of a check that a kernel follows a recipe.
    #[doc(hidden)]
    pub fn of_check(target: &str, shape: Shape, checked: Checked) -> RecipeReport {
        let report = RecipeReport::new(target, shape, checked.mismatch());
        RecipeReport { compared: checked.compared, warning: checked.warning, ..report }
    }

    /// Of a recipe alone.
    #[doc(hidden)]
    pub fn of_recipe(name: &str, recipe: &Recipe, shape: Shape) -> RecipeReport {
        RecipeReport { verdict: Verdict::Measured, ..RecipeReport::new(name, shape, None) }.with(recipe)
    }

    /// With the recipe, in words and as TOML.
    #[doc(hidden)]
    pub fn with(self, recipe: &Recipe) -> RecipeReport {
        RecipeReport { explanation: recipe.words(), recipe: Some(recipe.to_toml()), ..self }
    }

    /// Panics, with this report as the message, unless the kernel has the recipe's bits.
    #[track_caller]
    pub fn assert_pass(&self) {
        assert!(self.verdict == Verdict::Pass, "\n{self}");
    }

    pub fn conclusions(&self) -> Vec<String> {
        let matched = match (&self.mismatch, self.verdict) {
            (Some(mismatch), _) => Some(format!("NO MATCH: {mismatch}.")),
            (_, Verdict::Pass | Verdict::Fail) => Some(format!(
                "MATCH: no bit differs in any output, over {} sums of random, cancelling and special values.",
                crate::text::count(self.compared)
            )),
            _ => None,
        };
        matched
            .into_iter()
            .chain(self.contrast.iter().map(|contrast| format!("Where the two first differ: {contrast}.")))
            .collect()
    }
}

impl Display for RecipeReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{} at {}", self.target, self.shape)?;
        self.explanation.iter().chain(&self.reach).try_for_each(|line| writeln!(f, "  {line}"))?;
        self.conclusions().iter().try_for_each(|line| writeln!(f, "{line}"))?;
        self.written.iter().try_for_each(|file| writeln!(f, "Wrote {file}."))
    }
}
