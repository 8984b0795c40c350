//! `diff`.

use crate::Diff;
use crate::output::Output;
use crate::request::DiffRequest;
use lastbit_error::Result;
use lastbit_schema::{DiffReport, Summary};

pub(super) fn run(request: &DiffRequest, output: &mut Output) -> Result<()> {
    let diff = Diff {
        atol: request.atol,
        rtol: request.rtol,
        steps: request.steps,
        exact: request.exact,
        format: request.format.as_ref().map(ToString::to_string),
        shape: request.shape.as_ref().map(|shape| shape.0.clone()),
        names: request.names.clone(),
        truth: request.truth.clone(),
    };
    let files = diff.open(&request.actual, &request.expected)?;
    let (mut reports, is_table): (Vec<DiffReport>, _) = (Vec::new(), files.names.len() > 1);
    for name in &files.names {
        output.context.go_on()?;
        match diff.compare_named(&files, name) {
            Ok(report) if is_table => {
                output.keep(report.clone());
                reports.push(report);
            }
            Ok(report) => output.result(report),
            Err(error) => output.failure(None, error),
        }
    }
    if is_table {
        let failures = output.outcome.errors.len();
        output.text(Summary { reports: &reports, failures, is_in_saved_order: files.is_in_saved_order }.to_string());
    }
    Ok(())
}
