//! `lastbit merge`.

use super::Output;
use super::files::read_result_text;
use super::resume::{IDENTITY, without_identity};
use super::suite::check::{has_unbounded, tally};
use super::words::{command_line, without};
use clap::Args;
use lastbit_schema::{CheckReport, Checked, Document, Saved, SweepReport};
use serde::Serialize;

use std::path::PathBuf;

#[derive(Args)]
pub(super) struct MergeArgs {
    /// The --json output of each shard of a sweep, or of a check
    #[arg(required = true, value_name = "RESULT.json")]
    files: Vec<PathBuf>,
    /// Also write a check's results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Merged {
    Sweep(Box<SweepReport>),
    Check(Box<CheckReport>),
}

fn joined(first: SweepReport, second: SweepReport) -> Result<SweepReport, String> {
    let names_code = |part: &SweepReport| part.origin.contains_key(IDENTITY[0]);
    match names_code(&first) == names_code(&second) {
        true => first.merge(second),
        false => Err("one is a whole sweep, or is from another release; run each with --shard I/N".into()),
    }
}

impl Merged {
    fn of(result: Saved) -> Option<Merged> {
        match result {
            Saved::Sweep(report) => Some(Merged::Sweep(report)),
            Saved::Check(report) => Some(Merged::Check(report)),
            _ => None,
        }
    }

    fn merge(self, other: Merged) -> Result<Merged, String> {
        Ok(match (self, other) {
            (Merged::Sweep(own), Merged::Sweep(other)) => Merged::Sweep(joined(*own, *other)?.into()),
            (Merged::Check(mut own), Merged::Check(mut other)) if own.title() == other.title() => {
                // What a failed shard says is what is worth keeping.
                if other.verdict().exit_status() == 1 && own.verdict().exit_status() != 1 {
                    std::mem::swap(&mut own, &mut other);
                }
                own.checked = match (own.checked, other.checked) {
                    (Checked::Function(first), Checked::Function(second)) => {
                        Checked::Function(joined(*first, *second)?.into())
                    }
                    (kept, dropped) if std::mem::discriminant(&kept) == std::mem::discriminant(&dropped) => kept,
                    _ => return Err("they are of different suites".into()),
                };
                Merged::Check(own)
            }
            _ => return Err("they are of different commands or suites".into()),
        })
    }
}

fn merged(options: &MergeArgs, output: &mut Output<Merged>) -> Result<Vec<Merged>, String> {
    let mut all: Option<Vec<Merged>> = None;
    for path in &options.files {
        let named = |cause: String| format!("{}: {cause}", path.display());
        let Document { results, errors, command, environment, .. } =
            Saved::read(&read_result_text(path)?).map_err(named)?;
        if all.is_none() {
            // The whole is reproduced by a shard's command without its share, on such a machine.
            let args = command.as_deref().and_then(shlex::split);
            output.document.command = args.map(|args| command_line(without(&["--shard"], args.into_iter().skip(1))));
            output.document.environment = environment;
        }
        errors.into_iter().for_each(|error| {
            output.failure(error.target.as_deref(), format!("in {}: {}", path.display(), error.message))
        });
        let own = results.into_iter().map(Merged::of).collect::<Option<Vec<_>>>();
        let own = own.ok_or_else(|| named("it is not the result of a sweep or a check".into()))?;
        let refusal = |cause: String| {
            format!("{} and {} are not shards of one run: {cause}", options.files[0].display(), path.display())
        };
        all = Some(match all {
            _ if own.is_empty() => return Err(format!("{} has no results; run that shard again", path.display())),
            None => own,
            Some(all) if all.len() != own.len() => {
                return Err(refusal(format!("one has {} results, and the other {}", all.len(), own.len())));
            }
            Some(all) => {
                all.into_iter().zip(own).map(|(all, own)| all.merge(own)).collect::<Result<_, _>>().map_err(refusal)?
            }
        });
    }
    Ok(all.unwrap_or_default())
}

pub(super) fn run(options: &MergeArgs, mut output: Output<Merged>) -> u8 {
    let mut checks = Vec::new();
    for result in merged(options, &mut output).unwrap_or_else(|message| {
        output.failure(None, message);
        Vec::new()
    }) {
        match result {
            Merged::Sweep(report) => {
                let report = without_identity(*report).conclude();
                output.text(&format!("{}{report}", if output.document.results.is_empty() { "" } else { "\n" }));
                output.keep(report.verdict.exit_status(), Merged::Sweep(report.into()));
            }
            Merged::Check(mut report) => {
                if let Checked::Function(sweep) = report.checked {
                    report.checked = Checked::Function(without_identity(*sweep).conclude().into());
                }
                report.classify();
                output.text(&report.to_string());
                checks.push(*report.clone());
                output.keep(report.verdict().exit_status(), Merged::Check(report));
            }
        }
    }
    if let Some(tally) = tally(&checks).filter(|_| output.status == 0) {
        let claim = if has_unbounded(&checks) { "nothing failed" } else { "every limit that was checked holds" };
        output.text(&format!("\nPASS: {claim}: {tally}.\n"));
    }
    // A file with no test cases would read as a pass.
    if options.junit.is_some() && checks.is_empty() && !output.document.results.is_empty() {
        output.failure(None, "--junit is for the shards of a check, and these are a sweep's; drop it".into());
    }
    output.junit(options.junit.as_deref(), &checks);
    output.finish()
}
