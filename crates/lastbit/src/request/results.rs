//! The requests on saved results. One that is in memory is the text of its file.

use super::rules::present;
use super::values::Source;
use clap::Args;
use lastbit_error::Result;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Join the shards of a sweep or a check
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct MergeRequest {
    /// The --json output of each shard of a sweep, or of a check
    #[arg(required = true, value_name = "RESULT.json")]
    pub files: Vec<Source<String>>,
    /// Also write a check's results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

impl MergeRequest {
    pub(super) const POSITIONAL: &[&str] = &["files"];

    pub(super) fn validate(&self) -> Result<()> {
        present("the results of each shard", !self.files.is_empty())
    }
}

/// Turn saved results into a page with pictures, or into Markdown
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ReportRequest {
    /// What commands printed with --json, with - for standard input; or a recipe's file
    #[arg(required = true, value_name = "RESULT.json")]
    pub files: Vec<Source<String>>,
    /// FILE.html; FILE.md; or FILE.svg, for the first picture alone [default: Markdown, to standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl ReportRequest {
    pub(super) const POSITIONAL: &[&str] = &["files"];

    pub(super) fn validate(&self) -> Result<()> {
        present("the results to show", !self.files.is_empty())
    }
}
