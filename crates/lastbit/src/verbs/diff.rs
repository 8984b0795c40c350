//! `diff`: compares each tensor of two inputs.

use crate::builder::Diff;
use crate::output::Output;
use crate::request::{DiffRequest, Source, Tensors};
use lastbit_error::Result;
use lastbit_schema::text::Summary;
use lastbit_tensor::Input;

fn input(source: &Source<Tensors>) -> Input<'_> {
    match source {
        Source::File(path) => Input::Path(path),
        Source::Memory { name, value } => Input::Memory { label: name, tensors: value },
    }
}

fn settings(request: &DiffRequest) -> Diff {
    Diff {
        atol: request.atol,
        rtol: request.rtol,
        steps: request.steps,
        exact: request.exact,
        format: request.format.as_ref().map(ToString::to_string),
        shape: request.shape.as_ref().map(|shape| shape.0.clone()),
        names: request.names.clone(),
        truth: None,
    }
}

/// One tensor gets its full report, and several get a table. One that cannot be compared does not stop the rest.
pub(super) fn run(request: &DiffRequest, output: &mut Output) -> Result<()> {
    let diff = settings(request);
    let pairing = diff.open(input(&request.actual), input(&request.expected), request.truth.as_ref().map(input))?;
    let is_table = pairing.names.len() > 1;
    let mut rows = Vec::new();
    for name in &pairing.names {
        output.context.go_on()?;
        match diff.compare_named(&pairing, name) {
            Ok(report) if is_table => {
                output.keep(report.clone());
                rows.push(report);
            }
            Ok(report) => output.result(report),
            Err(error) => output.failure(None, error),
        }
    }
    if is_table {
        let summary = Summary {
            reports: &rows,
            failures: output.outcome.errors.len(),
            is_in_saved_order: pairing.is_in_saved_order,
            spelling: output.context.spelling,
        };
        output.text(summary.to_string());
    }
    Ok(())
}
