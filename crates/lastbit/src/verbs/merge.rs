//! `merge`: reading the shards' files, and pairing their results. `sweep` and `suite` say how each pair is joined.

use super::load;
use crate::output::Output;
use crate::request::{MergeRequest, shell_line, without_options};
use lastbit_error::{Error, ErrorKind, Result, message};
use lastbit_schema::{Document, Kind, Report};

fn merge_pair(first: Report, second: Report) -> Result<Report> {
    Ok(match (first, second) {
        (Report::Sweep(first), Report::Sweep(second)) => lastbit_sweep::join_parts(*first, *second)?.into(),
        (Report::Check(first), Report::Check(second)) => lastbit_suite::merge_shards(*first, *second)?.into(),
        _ => return Err(Error::input("they are of different commands or suites")),
    })
}

/// Merges two shards' results by position, since every shard of a run gives its results in the same order.
fn merge_lists(first: Vec<Report>, second: Vec<Report>) -> Result<Vec<Report>> {
    if first.len() != second.len() {
        return Err(Error::input(format!("one has {} results, and the other {}", first.len(), second.len())));
    }
    first.into_iter().zip(second).map(|(first, second)| merge_pair(first, second)).collect()
}

/// A shard's command without `--shard`, which runs the whole sweep or check.
fn whole_command(shard_command: &str) -> Option<String> {
    let arguments = shlex::split(shard_command)?.into_iter().skip(1);
    Some(shell_line(without_options(&["shard"], arguments)))
}

/// Reads and joins the files. The shards' errors, and the first one's command and machine, go to `output`.
fn merge_files(request: &MergeRequest, output: &mut Output) -> Result<Vec<Report>> {
    let mut merged = Vec::new();
    for (index, file) in request.files.iter().enumerate() {
        let Document { results, errors, command, environment, .. } = load::results(file)?;
        if index == 0 {
            output.outcome.document.command = command.as_deref().and_then(whole_command);
            output.outcome.document.environment = environment;
        }
        for failure in errors {
            let error = Error::new(failure.kind.unwrap_or(ErrorKind::Input), failure.message);
            output.failure(failure.target.as_deref(), error.about(format!("in {file}")));
        }
        if results.iter().any(|report| ![Kind::Sweep, Kind::Check].contains(&report.kind())) {
            return Err(Error::input("it is not the result of a sweep or a check").about(file));
        } else if results.is_empty() {
            return Err(Error::input(format!("{file} has no results; run that shard again")));
        }
        merged = match index {
            0 => results,
            _ => merge_lists(merged, results)
                .map_err(|cause| cause.about(format!("{} and {file} are not shards of one run", request.files[0])))?,
        };
    }
    Ok(merged)
}

pub(super) fn run(request: &MergeRequest, output: &mut Output) -> Result<()> {
    for report in merge_files(request, output)? {
        match report {
            Report::Sweep(sweep) => output.result(lastbit_sweep::conclude(*sweep)),
            Report::Check(check) => {
                let check = lastbit_suite::conclude_shards(*check);
                output.text(check.to_string());
                output.keep(check);
            }
            _ => unreachable!("other kinds are refused as they are read"),
        }
    }
    let checks = output.checks();
    if let Some(conclusion) = lastbit_suite::merged_conclusion(&checks).filter(|_| output.status() == 0) {
        output.text(format!("\n{conclusion}\n"));
    }
    // A file with no test cases would read as a pass.
    if request.junit.is_some() && checks.is_empty() {
        return Err(Error::usage(message!("<junit> is for the shards of a check, and these are a sweep's; drop it")));
    }
    Ok(())
}
