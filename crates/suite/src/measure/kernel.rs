//! Checking that one variant of a kernel follows its recipe.

use crate::config::EntryVariant;
use crate::files::with_suite_keys;
use crate::report::new_report;
use crate::runner::{Replayed, Runner};
use lastbit_error::Result;
use lastbit_schema::{CheckReport, CheckSubject, RecipeReport, Status, Verdict};

/// A kernel holds if it gives its recipe's bits at every shape.
pub(crate) fn check_kernel(runner: &dyn Runner, kernel: EntryVariant) -> Result<CheckReport> {
    let Replayed { reports, command } = runner.replay(kernel).map_err(|cause| with_suite_keys(kernel.entry, cause))?;
    let mismatch = |report: &RecipeReport| Some(format!("at {}, {}.", report.shape, report.mismatch.as_ref()?));
    let mismatches: Vec<String> = reports.iter().filter_map(mismatch).collect();
    let name = &kernel.entry.name;
    let report = if mismatches.is_empty() {
        let note = format!("the bits of its recipe at {} shape(s)", reports.len());
        new_report(name, CheckSubject::Kernel { verdict: Verdict::Pass }, Status::Holds, vec![note])
    } else {
        new_report(name, CheckSubject::Kernel { verdict: Verdict::Fail }, Status::Broken, mismatches)
    };
    Ok(CheckReport { variant: kernel.variant.label(), reproduce: Some(command), ..report })
}
