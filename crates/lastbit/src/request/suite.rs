//! The requests on `lastbit.toml` and its lock, which are in the current folder.

use super::rules::{present, requires};
use super::values::{Parsed, Shard};
use clap::Args;
use lastbit_error::Result;
use lastbit_suite::{PytestEntry, SuiteFiles};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Write a starting lastbit.toml from a library or a source file
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct InitRequest {
    /// A shared library, or a source file in C, C++, OpenCL, CUDA or WGSL; or one function of it
    #[arg(value_name = "FILE[:FUNCTION]")]
    pub file: String,
    /// For each entry: LO..HI or x=LO..HI, with both ends; repeatable [default: every bit pattern]
    #[arg(long = "range", value_name = "RANGE", allow_hyphen_values = true)]
    #[serde(rename = "range")]
    pub ranges: Vec<String>,
    /// For each entry: excuse flushed subnormals, zeros of the wrong sign, or whatever involves infinity and NaN
    #[arg(long, value_name = "ftz,zero-sign,non-finite")]
    pub allow: Vec<String>,
}

impl InitRequest {
    pub(super) const POSITIONAL: &[&str] = &["file"];

    pub(super) fn validate(&self) -> Result<()> {
        present("a library or a source file", !self.file.is_empty())
    }
}

/// Measure each entry of lastbit.toml, and publish its limit in lastbit.lock
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct LockRequest {
    /// The entries to measure [default: all]
    #[arg(value_name = "NAME")]
    pub names: Vec<String>,
    /// Lower each limit that lastbit.toml does not state to what the measurements allow
    #[arg(long)]
    pub tighten: bool,
    /// Let this entry promise less than it did; repeatable
    #[arg(long, value_name = "NAME")]
    pub raise: Vec<String>,
    /// Why, for the reviewers who will read the lock
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
    /// Drop the measurements from other platforms
    #[arg(long)]
    pub forget: bool,
    /// Keep progress in this file, and go on from it
    #[arg(long, value_name = "FILE")]
    pub resume: Option<PathBuf>,
    /// Where the suite and its lock are.
    #[arg(skip)]
    pub place: SuitePlace,
}

impl LockRequest {
    pub(super) const POSITIONAL: &[&str] = &["names"];

    pub(super) fn validate(&self) -> Result<()> {
        let (raise, reason) = (("raise", !self.raise.is_empty()), ("reason", self.reason.is_some()));
        requires(&[raise], reason)?;
        requires(&[reason], raise)
    }
}

/// Fail if a published limit is broken or raised
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct CheckRequest {
    /// The entries to check [default: all]
    #[arg(value_name = "NAME")]
    pub names: Vec<String>,
    /// Search each function briefly, in place of its whole sweep
    #[arg(long)]
    pub quick: bool,
    /// Also fail if any limit was raised since this commit
    #[arg(long, value_name = "GIT_REV")]
    pub base: Option<String>,
    /// Accept raises that `lock --raise` has recorded since --base
    #[arg(long)]
    pub allow_raise: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Run this part of each sweep, counting from 1, for `merge`
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Parsed<Shard>>,
    /// Keep progress in this file, and go on from it
    #[arg(long, value_name = "FILE")]
    pub resume: Option<PathBuf>,
    /// Where the suite and its lock are.
    #[arg(skip)]
    pub place: SuitePlace,
}

impl CheckRequest {
    pub(super) const POSITIONAL: &[&str] = &["names"];

    pub(super) fn validate(&self) -> Result<()> {
        requires(&[("allow-raise", self.allow_raise)], ("base", self.base.is_some()))
    }
}

/// Where the suite and its lock are. Only the Python package's pytest fixture sets these.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SuitePlace {
    /// The folder of the lock, if it is not the current one.
    pub folder: Option<PathBuf>,
    /// One test's entry, in place of those of `lastbit.toml`. With none, `lock` only drops the entries that it raises.
    pub pytest: Option<Vec<PytestEntry>>,
}

impl SuitePlace {
    pub(crate) fn files(&self) -> SuiteFiles<'_> {
        SuiteFiles { folder: self.folder.as_deref().unwrap_or(Path::new(".")), pytest: self.pytest.as_deref() }
    }
}
