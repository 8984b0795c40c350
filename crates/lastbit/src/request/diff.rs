//! The request to compare tensors.

use super::rules::conflicts;
use super::values::{Parsed, Source, TensorShape};
use clap::Args;
use lastbit_error::Result;
use lastbit_float::Format;
use lastbit_tensor::Tensors;
use serde::{Deserialize, Serialize};

/// Say whether two results agree, by how much, and what kind of difference it is
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct DiffRequest {
    /// The result under test: .npy, .npz, .safetensors, text, raw binary, a folder, or - for standard input
    pub actual: Source<Tensors>,
    /// The result that it should agree with
    pub expected: Source<Tensors>,
    /// Allow this absolute difference [default: torch.testing's for the format, times the expected RMS if that is under 1; 0 with --rtol]
    #[arg(long, value_name = "A", allow_negative_numbers = true, help_heading = "Tolerance")]
    pub atol: Option<f64>,
    /// Allow this much more, times the expected magnitude
    #[arg(long, value_name = "R", allow_negative_numbers = true, help_heading = "Tolerance")]
    pub rtol: Option<f64>,
    /// Allow this many representable values
    #[arg(long, value_name = "N", help_heading = "Tolerance")]
    pub steps: Option<u64>,
    /// Allow no difference in any bit
    #[arg(long, help_heading = "Tolerance")]
    pub exact: bool,
    /// The format of text, raw binary, and .npy files that do not record theirs
    #[arg(long)]
    pub format: Option<Parsed<Format>>,
    /// The shape of text, raw binary and flat arrays, such as 256x256
    #[arg(long)]
    pub shape: Option<Parsed<TensorShape>>,
    /// Compare only this tensor of an archive or a folder; repeatable
    #[arg(long = "name", value_name = "NAME")]
    #[serde(rename = "name")]
    pub names: Vec<String>,
    /// A more precise result, to say which side is nearer to
    #[arg(long, value_name = "FILE")]
    pub truth: Option<Source<Tensors>>,
}

impl DiffRequest {
    pub(super) const POSITIONAL: &[&str] = &["actual", "expected"];

    pub(super) fn validate(&self) -> Result<()> {
        let atol = ("atol", self.atol.is_some());
        let rtol = ("rtol", self.rtol.is_some());
        let steps = ("steps", self.steps.is_some());
        conflicts(steps, &[atol, rtol])?;
        conflicts(("exact", self.exact), &[atol, rtol, steps])
    }
}
