//! `merge`.

use super::load;
use super::suite::check::{has_unbounded, tally};
use crate::output::Output;
use crate::request::{MergeRequest, shell_line, without_options};
use lastbit_error::{Error, ErrorKind, Result, message};
use lastbit_schema::{Checked, Document, Kind, Report};

fn merge(first: Report, second: Report) -> Result<Report> {
    Ok(match (first, second) {
        (Report::Sweep(first), Report::Sweep(second)) => lastbit_sweep::join_parts(*first, *second)?.into(),
        (Report::Check(mut kept), Report::Check(mut other)) if kept.title() == other.title() => {
            // What a failed shard says is what is worth keeping.
            if other.verdict().exit_status() == 1 && kept.verdict().exit_status() != 1 {
                std::mem::swap(&mut kept, &mut other);
            }
            kept.checked = match (kept.checked, other.checked) {
                (Checked::Function(first), Checked::Function(second)) => {
                    Checked::Function(lastbit_sweep::join_parts(*first, *second)?.into())
                }
                (first, second) if std::mem::discriminant(&first) == std::mem::discriminant(&second) => first,
                _ => return Err(Error::input("they are of different suites")),
            };
            Report::Check(kept)
        }
        _ => return Err(Error::input("they are of different commands or suites")),
    })
}

fn merged(request: &MergeRequest, output: &mut Output) -> Result<Vec<Report>> {
    let mut all: Option<Vec<Report>> = None;
    for source in &request.files {
        let Document { results, errors, command, environment, .. } = load::results(source)?;
        if all.is_none() {
            // The whole is reproduced by a shard's command without its share, on such a machine.
            let args = command.as_deref().and_then(shlex::split);
            let whole = args.map(|args| shell_line(without_options(&["shard"], args.into_iter().skip(1))));
            (output.outcome.document.command, output.outcome.document.environment) = (whole, environment);
        }
        for failure in errors {
            let error = Error::new(failure.kind.unwrap_or(ErrorKind::Input), failure.message);
            output.failure(failure.target.as_deref(), error.about(format!("in {source}")));
        }
        if results.iter().any(|report| ![Kind::Sweep, Kind::Check].contains(&report.kind())) {
            return Err(Error::input("it is not the result of a sweep or a check").about(source));
        }
        let refusal =
            |cause: Error| cause.about(format!("{} and {source} are not shards of one run", request.files[0]));
        all = Some(match all {
            _ if results.is_empty() => {
                return Err(Error::input(format!("{source} has no results; run that shard again")));
            }
            None => results,
            Some(all) if all.len() != results.len() => {
                let counts = format!("one has {} results, and the other {}", all.len(), results.len());
                return Err(refusal(Error::input(counts)));
            }
            Some(all) => {
                let pairs = all.into_iter().zip(results);
                pairs.map(|(so_far, next)| merge(so_far, next)).collect::<Result<_>>().map_err(refusal)?
            }
        });
    }
    Ok(all.unwrap_or_default())
}

pub(super) fn run(request: &MergeRequest, output: &mut Output) -> Result<()> {
    for report in merged(request, output)? {
        match report {
            Report::Sweep(report) => output.result(lastbit_sweep::conclude(*report)),
            Report::Check(mut report) => {
                if let Checked::Function(sweep) = report.checked {
                    report.checked = Checked::Function(lastbit_sweep::conclude(*sweep).into());
                }
                report.classify();
                output.text(report.to_string());
                output.keep(*report);
            }
            _ => unreachable!("other kinds are refused as they are read"),
        }
    }
    let checks = output.checks();
    if let Some(tally) = tally(&checks).filter(|_| output.status() == 0) {
        let claim = if has_unbounded(&checks) { "nothing failed" } else { "every limit that was checked holds" };
        output.text(format!("\nPASS: {claim}: {tally}.\n"));
    }
    // A file with no test cases would read as a pass.
    if request.junit.is_some() && checks.is_empty() {
        return Err(Error::usage(message!("<junit> is for the shards of a check, and these are a sweep's; drop it")));
    }
    Ok(())
}
