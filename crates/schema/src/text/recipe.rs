//! The reports on recipes, for a terminal.

use super::count;
use crate::common::Verdict;
use crate::compile::CompileReport;
use crate::recipe::RecipeReport;
use std::fmt::{self, Display, Formatter};

impl RecipeReport {
    /// The sentences that say whether the kernel matches, and where it differs from another kernel.
    pub fn conclusions(&self) -> Vec<String> {
        let matched = match (&self.mismatch, self.verdict) {
            (Some(mismatch), _) => Some(format!("NO MATCH: {mismatch}.")),
            (None, Verdict::Pass | Verdict::Fail) => Some(format!(
                "MATCH: no bit differs in any output, over {} sums of random, cancelling and special values.",
                count(self.compared)
            )),
            (None, _) => None,
        };
        let contrast = self.contrast.iter().map(|contrast| format!("Where the two first differ: {contrast}."));
        matched.into_iter().chain(contrast).collect()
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

impl Display for CompileReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.notes.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        self.explanation.iter().chain([&self.reach]).try_for_each(|line| writeln!(f, "  {line}"))?;
        self.written.iter().try_for_each(|file| writeln!(f, "Wrote {file}."))
    }
}
