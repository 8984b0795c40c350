//! What `check` and `lock` say of each entry.

use crate::common::Verdict;
use crate::sweep::SweepReport;
use crate::text::{count, figure};
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};

/// How an entry stands to its lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Status {
    Holds,
    Improved,
    Drifted,
    Broken,
    Raised,
    Stale,
    Incomplete,
}

/// Why an entry's figures are not the lock's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Cause {
    ResultsChanged,
    NewInput,
}

/// The lock's measurement that an entry is held against.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Baseline {
    pub max_ulp: f64,
    /// What the same search found then, if `lock` went on to look harder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub searched_max_ulp: Option<f64>,
    pub misrounded: u64,
    /// Whether it tried the same inputs, and whether it tried all of these.
    pub is_same_method: bool,
    pub covers_inputs: bool,
    pub is_same_platform: bool,
    /// Whether a stored witness, or the fixed sample, now has other results.
    pub has_changed: bool,
}

/// What was checked.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Checked {
    Function(Box<SweepReport>),
    Kernel { verdict: Verdict },
    Promise { verdict: Verdict },
    Table { verdict: Verdict },
}

/// One variant of one entry; or a raise, or the table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct CheckReport {
    pub name: String,
    pub variant: String,
    pub status: Status,
    cause: Option<Cause>,
    pub notes: Vec<String>,
    /// A command that shows the failure.
    pub reproduce: Option<String>,
    pub baseline: Option<Baseline>,
    /// The largest error at a stored witness, and whether one breaks the limit.
    pub witness_max_ulp: f64,
    pub witness_fails: bool,
    /// Whether `lock` gave up because longer searches kept finding larger errors.
    #[serde(default)]
    pub climbing: bool,
    #[serde(flatten)]
    pub checked: Checked,
}

impl CheckReport {
    /// With nothing to hold it against. `failure` is its status if it failed.
    pub fn new(name: &str, variant: &str, checked: Checked, failure: Status, notes: Vec<String>) -> CheckReport {
        let mut report = CheckReport {
            name: name.into(),
            variant: variant.into(),
            status: failure,
            cause: None,
            notes,
            reproduce: None,
            baseline: None,
            witness_max_ulp: 0.0,
            witness_fails: false,
            climbing: false,
            checked,
        };
        report.classify();
        report
    }

    /// The outcome.
    pub fn verdict(&self) -> Verdict {
        match &self.checked {
            Checked::Function(sweep) => sweep.verdict,
            Checked::Kernel { verdict } | Checked::Promise { verdict } | Checked::Table { verdict } => *verdict,
        }
    }

    /// Sets the status from the sweep, the witnesses and the baseline.
    pub fn classify(&mut self) {
        let mut moved = Status::Holds;
        if let Checked::Function(sweep) = &mut self.checked {
            sweep.verdict = match sweep.verdict {
                _ if self.witness_fails => Verdict::Fail,
                Verdict::Pass | Verdict::Measured if self.climbing => Verdict::Incomplete,
                verdict => verdict,
            };
            (self.status, self.cause) = (Status::Broken, None);
            if let Some(baseline) = &self.baseline {
                let largest = sweep.max_ulp.max(self.witness_max_ulp);
                let is_alike = baseline.is_same_method && sweep.part.is_none() && !sweep.interrupted;
                let is_worse = largest > baseline.max_ulp || sweep.verdict == Verdict::Fail;
                let has_changed = baseline.has_changed
                    || (is_alike && sweep.misrounded != baseline.misrounded)
                    || (is_alike && baseline.searched_max_ulp.is_some_and(|then| then != sweep.max_ulp))
                    || (is_worse
                        && largest > self.witness_max_ulp
                        && (baseline.is_same_method || baseline.covers_inputs)
                        && largest > baseline.max_ulp);
                self.cause = if has_changed {
                    Some(Cause::ResultsChanged)
                } else {
                    (largest > baseline.max_ulp).then_some(Cause::NewInput)
                };
                moved = match self.cause {
                    Some(_)
                        if is_alike
                            && largest < baseline.max_ulp
                            && baseline.searched_max_ulp.is_none_or(|then| sweep.max_ulp < then) =>
                    {
                        Status::Improved
                    }
                    Some(_) => Status::Drifted,
                    None => Status::Holds,
                };
            }
        }
        self.status = match self.verdict() {
            Verdict::Fail => self.status,
            Verdict::Incomplete => Status::Incomplete,
            Verdict::Pass | Verdict::Measured => moved,
        };
    }

    /// Its name, with its variant if it has one.
    pub fn title(&self) -> String {
        if self.variant.is_empty() { self.name.clone() } else { format!("{} [{}]", self.name, self.variant) }
    }

    pub fn status_word(&self) -> String {
        let status = format!("{:?}", self.status);
        if self.verdict().exit_status() > 0 { status.to_uppercase() } else { status.to_lowercase() }
    }

    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Checked::Function(sweep) = &self.checked {
            let extent = if sweep.exhaustive {
                format!("all {} inputs", count(sweep.inputs))
            } else {
                format!("a sample of {} inputs", count(sweep.inputs))
            };
            let before = self
                .baseline
                .as_ref()
                .filter(|_| self.cause.is_some())
                .map(|baseline| format!(", where the lock has {}", figure(baseline.max_ulp)));
            let limit = sweep.criteria.limit.as_ref().map(|_| format!("; held to {}", sweep.criteria.limit_in_words()));
            lines.push(format!(
                "{}{} ULP over {extent}{}{}",
                if sweep.exhaustive { "" } else { "at least " },
                figure(sweep.max_ulp.max(self.witness_max_ulp)),
                before.unwrap_or_default(),
                limit.unwrap_or_default()
            ));
            if sweep.verdict == Verdict::Measured && sweep.criteria.limit.is_some() {
                lines.push("That sets no bound on any of these inputs.".into());
            }
            if sweep.over_limit + sweep.special > 0 || (self.status == Status::Incomplete && !self.climbing) {
                lines.extend(
                    sweep
                        .conclusion()
                        .into_iter()
                        .chain(sweep.culprit().iter().flat_map(|witness| sweep.evidence(witness))),
                );
            }
        }
        let platform = if self.baseline.as_ref().is_some_and(|baseline| !baseline.is_same_platform) {
            " from those of the lock's platform"
        } else {
            ""
        };
        lines.extend(self.cause.map(|cause| match cause {
            Cause::ResultsChanged => format!("Its results have changed{platform}."),
            Cause::NewInput => "A worse input is newly found; the results that the lock records are unchanged.".into(),
        }));
        lines.extend(self.notes.iter().cloned());
        lines.extend(
            self.reproduce
                .iter()
                .filter(|_| self.status == Status::Broken)
                .map(|command| format!("To reproduce it: {command}")),
        );
        lines
    }
}

impl Display for CheckReport {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{:<10} {}: {}", self.status_word(), self.title(), self.lines().join("\n           "))
    }
}
