//! `lastbit diff`.

use super::Output;
use crate::{Diff, DiffReport};
use clap::Args;
use lastbit_float::Format;
use lastbit_schema::Summary;
use std::path::PathBuf;

/// Named, so that the parser takes it for one value.
type Shape = Vec<usize>;

#[derive(Args)]
pub(super) struct DiffArgs {
    /// The result under test: .npy, .npz, .safetensors, text, raw binary, a folder, or - for standard input
    actual: PathBuf,
    /// The result that it should agree with
    expected: PathBuf,
    /// Allow this absolute difference [default: torch.testing's for the format, times the expected RMS if that is under 1; 0 with --rtol]
    #[arg(long, value_name = "A", allow_negative_numbers = true, help_heading = "Tolerance")]
    atol: Option<f64>,
    /// Allow this much more, times the expected magnitude
    #[arg(long, value_name = "R", allow_negative_numbers = true, help_heading = "Tolerance")]
    rtol: Option<f64>,
    /// Allow this many representable values
    #[arg(long, value_name = "N", conflicts_with_all = ["atol", "rtol"], help_heading = "Tolerance")]
    steps: Option<u64>,
    /// Allow no difference in any bit
    #[arg(long, conflicts_with_all = ["atol", "rtol", "steps"], help_heading = "Tolerance")]
    exact: bool,
    /// The format of text, raw binary, and .npy files that do not record theirs
    #[arg(long)]
    format: Option<Format>,
    /// The shape of text, raw binary and flat arrays, such as 256x256
    #[arg(long, value_parser = lastbit_tensor::parse_shape)]
    shape: Option<Shape>,
    /// Compare only this tensor of an archive or a folder; repeatable
    #[arg(long = "name", value_name = "NAME")]
    names: Vec<String>,
    /// A more precise result, to say which side is nearer to
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
}

pub(super) fn run(options: &DiffArgs, mut output: Output<DiffReport>) -> u8 {
    let &DiffArgs { atol, rtol, steps, exact, .. } = options;
    let (format, shape) = (options.format.map(|format| format.to_string()), options.shape.clone());
    let diff =
        Diff { atol, rtol, steps, exact, format, shape, names: options.names.clone(), truth: options.truth.clone() };
    let files = match diff.open(&options.actual, &options.expected) {
        Ok(files) => files,
        Err(message) => {
            output.failure(None, message);
            return output.finish();
        }
    };
    for name in &files.names {
        match diff.compare_named(&files, name) {
            Ok(report) if files.names.len() > 1 => output.keep(u8::from(!report.agrees()), report),
            Ok(report) => output.result(u8::from(!report.agrees()), report),
            Err(message) => output.failure(None, message),
        }
    }
    if files.names.len() > 1 && !output.json {
        let (reports, failures) = (&output.document.results, output.document.errors.len());
        output.text(&Summary { reports, failures, is_in_saved_order: files.is_in_saved_order }.to_string());
    }
    output.finish()
}
