//! The lines that `check` and `lock` print for each entry.

use super::{count, figure};
use crate::{CheckReport, DriftCause, Status, SweepReport, Verdict};
use std::fmt::{self, Display, Formatter};

impl CheckReport {
    /// Its name, with its variant if it has one.
    pub fn title(&self) -> String {
        if self.variant.is_empty() { self.name.clone() } else { format!("{} [{}]", self.name, self.variant) }
    }

    /// Its status, in capitals if it fails the run.
    pub fn status_word(&self) -> String {
        let status = format!("{:?}", self.status);
        if self.verdict().exit_status() > 0 { status.to_uppercase() } else { status.to_lowercase() }
    }

    /// Such as `0.52 ULP over all 256 inputs; held to the limit of 1 ULP`.
    fn headline(&self, sweep: &SweepReport) -> String {
        let largest = figure(self.max_ulp().unwrap_or_default());
        let inputs = count(sweep.inputs);
        let mut line = match sweep.exhaustive {
            true => format!("{largest} ULP over all {inputs} inputs"),
            false => format!("at least {largest} ULP over a sample of {inputs} inputs"),
        };
        if let Some(baseline) = self.baseline.as_ref().filter(|_| self.cause.is_some()) {
            line += &format!(", where the lock has {}", figure(baseline.max_ulp));
        }
        if sweep.criteria.limit.is_some() {
            line += &format!("; held to {}", sweep.criteria.limit_in_words());
        }
        line
    }

    fn sweep_lines(&self, sweep: &SweepReport) -> Vec<String> {
        let mut lines = vec![self.headline(sweep)];
        if sweep.verdict == Verdict::Measured && sweep.criteria.limit.is_some() {
            lines.push("That sets no bound on any of these inputs.".into());
        }
        if sweep.over_limit.max(sweep.special) > 0 || (self.status == Status::Incomplete && !self.climbing) {
            lines.extend(sweep.conclusion());
            lines.extend(sweep.culprit().iter().flat_map(|witness| sweep.evidence(witness)));
        }
        lines
    }

    fn cause_line(&self, cause: DriftCause) -> &'static str {
        let is_other_platform = self.baseline.as_ref().is_some_and(|baseline| !baseline.is_same_platform);
        match cause {
            DriftCause::ResultsChanged if is_other_platform => {
                "Its results have changed from those of the lock's platform."
            }
            DriftCause::ResultsChanged => "Its results have changed.",
            DriftCause::NewInput => "A worse input is newly found; the results that the lock records are unchanged.",
        }
    }
}

impl Display for CheckReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut lines = self.sweep().map(|sweep| self.sweep_lines(sweep)).unwrap_or_default();
        lines.extend(self.cause.map(|cause| self.cause_line(cause).into()));
        lines.extend(self.notes.iter().cloned());
        if let Some(command) = self.reproduce.as_ref().filter(|_| self.status == Status::Broken) {
            lines.push(format!("To reproduce it: {command}"));
        }
        writeln!(f, "{:<10} {}: {}", self.status_word(), self.title(), lines.join("\n           "))
    }
}
