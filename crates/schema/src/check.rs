//! What `check` and `lock` say of each entry.

use crate::{SweepReport, Verdict};
use serde::{Deserialize, Serialize};

/// How an entry compares with its lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// Nothing has changed, as far as this run can tell.
    Holds,
    /// The same inputs now give a smaller error.
    Improved,
    /// The figures have moved, but stay within the limit.
    Drifted,
    /// The limit does not hold, or a kernel has other bits than its recipe.
    Broken,
    /// The suite promises less than the lock, or the lock less than it did at an earlier commit.
    Raised,
    /// The published table, or a figure in the lock, is out of date.
    Stale,
    /// The run could not finish, or could not judge some results.
    Incomplete,
}

/// Why an entry's figures differ from the lock's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DriftCause {
    /// The code gives other results than it did.
    ResultsChanged,
    /// The recorded results are the same, but this run found a worse input.
    NewInput,
}

/// The lock's measurement that a run is compared with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// The largest error that `lock` found.
    pub max_ulp: f64,
    /// The largest error that `lock` found with the same search as this run's, if `lock` went on to run longer ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub searched_max_ulp: Option<f64>,
    /// How many misrounded results `lock` found: in the same search if there is one, and otherwise in all.
    pub misrounded: u64,
    /// Whether `lock` tried the same inputs as this run.
    pub is_same_method: bool,
    /// Whether `lock` tried every input of a range that holds this run's worst one.
    pub covers_inputs: bool,
    /// Whether it was measured with the same processor, compiler and libraries.
    pub is_same_platform: bool,
    /// Whether a stored witness, or the fixed sample of inputs, now has other results.
    pub has_changed: bool,
}

/// What was checked, with its outcome.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum CheckSubject {
    /// A function, against its limit.
    Function(Box<SweepReport>),
    /// A kernel, against its recipe.
    Kernel {
        /// Whether it gave the recipe's bits at every shape.
        verdict: Verdict,
    },
    /// What an entry promises, against what it promised before.
    Promise {
        /// Whether the change is accepted.
        verdict: Verdict,
    },
    /// The published table, against the lock.
    Table {
        /// Whether they agree.
        verdict: Verdict,
    },
}

/// The result for one variant of one entry, for a raised limit, or for the published table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckReport {
    /// The entry's name, or the table's file.
    pub name: String,
    /// Its compiler, flags and device. Empty if it has only the defaults.
    pub variant: String,
    /// How it compares with the lock.
    pub status: Status,
    /// Why its figures differ from the lock's, if they do.
    pub cause: Option<DriftCause>,
    /// Further sentences for the reader.
    pub notes: Vec<String>,
    /// A command that shows the failure.
    pub reproduce: Option<String>,
    /// The lock's measurement that it was compared with.
    pub baseline: Option<Baseline>,
    /// The largest error at a witness that the lock stores.
    pub witness_max_ulp: f64,
    /// Whether one of those witnesses breaks the limit.
    pub witness_fails: bool,
    /// Whether `lock` gave up because longer searches kept finding larger errors.
    #[serde(default)]
    pub climbing: bool,
    /// What was checked.
    #[serde(flatten)]
    pub subject: CheckSubject,
}

impl CheckReport {
    /// The outcome.
    pub fn verdict(&self) -> Verdict {
        match &self.subject {
            CheckSubject::Function(sweep) => sweep.verdict,
            CheckSubject::Kernel { verdict } | CheckSubject::Promise { verdict } | CheckSubject::Table { verdict } => {
                *verdict
            }
        }
    }

    /// Its sweep, if it is of a function.
    pub fn sweep(&self) -> Option<&SweepReport> {
        if let CheckSubject::Function(sweep) = &self.subject { Some(sweep) } else { None }
    }

    /// For a function: the largest error in its sweep or at a stored witness.
    pub fn max_ulp(&self) -> Option<f64> {
        self.sweep().map(|sweep| sweep.max_ulp.max(self.witness_max_ulp))
    }
}
