//! `lastbit sweep`: one worker for each target, and a second to find the input that killed the first.

use super::Output;
use super::args::SweepArgs;
use super::supervise::{Ending, Supervisor};
use super::sweeper::request;
use super::worker::{Message, Task};
use lastbit_report::{AgainstReport, Criteria, SweepReport, describe_input, survey_header};
use lastbit_targets::device::sources;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

#[derive(serde::Serialize)]
#[serde(untagged)]
pub(super) enum Report {
    Exact(Box<SweepReport>),
    Against(Box<AgainstReport>),
    Source { target: String, source: String, flags: String },
}

impl std::fmt::Display for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Report::Exact(report) => report.fmt(f),
            Report::Against(report) => report.fmt(f),
            Report::Source { source, .. } => f.write_str(source.trim_start()),
        }
    }
}

pub(super) fn run(options: &SweepArgs, supervisor: &Supervisor, mut output: Output<Report>) -> u8 {
    let mut pending: VecDeque<Task> =
        (0..options.targets.len()).map(|target| Task { target, ..Task::default() }).collect();
    while let Some(task) = pending.pop_front() {
        let target = task
            .row
            .as_ref()
            .map_or(options.targets[task.target].clone(), |(name, format)| format!("{name} in {format}"));
        let mut take = |message: Message| match message {
            Message::Rows(rows) => {
                output.text(&survey_header());
                rows.into_iter().rev().for_each(|row| pending.push_front(Task { row: Some(row), ..task.clone() }));
            }
            Message::Report(report) if task.row.is_some() => {
                output.text(&report.survey_rows());
                output.keep(report.verdict.exit_status(), Report::Exact(report));
            }
            Message::Report(report) => output.result(report.verdict.exit_status(), Report::Exact(report)),
            Message::Against(report) => output.result(report.verdict.exit_status(), Report::Against(report)),
            _ => {}
        };
        let swept = match supervisor.interrupted.load(Relaxed) {
            true => {
                pending.retain(|task| task.row.is_none());
                Err("interrupted before it was swept".into())
            }
            false if options.show_source => source(options, &target).map(|report| output.result(0, report)),
            false => sweep(supervisor, &target, &task, &mut take),
        };
        swept.unwrap_or_else(|message| output.failure(Some(&target), message));
    }
    output.finish()
}

fn source(options: &SweepArgs, target: &str) -> Result<Report, String> {
    let request = request(options, &options.rule.judging(None)?, target);
    Ok(Report::Source {
        target: target.into(),
        source: sources(target, &request)?.join("\n"),
        flags: request.cflags.trim().into(),
    })
}

/// Runs a worker, and gives `take` its results. An error says at which input it died.
pub(super) fn sweep(
    supervisor: &Supervisor,
    target: &str,
    task: &Task,
    take: &mut dyn FnMut(Message),
) -> Result<(), String> {
    let mut ending =
        supervisor.run(target, task.clone(), true).map_err(|error| format!("cannot run a worker process: {error}"))?;
    let mut begun: Vec<Criteria> = Vec::new();
    for message in std::mem::take(&mut ending.messages) {
        match message {
            Message::Began(criteria) => begun.push(*criteria),
            Message::Ended(result) => return result,
            other => take(other),
        }
    }
    let Ending { fate, calls, .. } = ending;
    let Some(criteria) = begun.last() else { return Err(format!("it {fate} while being built or loaded")) };
    if calls.is_empty() {
        return Err(format!(
            "the worker {fate} between calls; the target may have overwritten memory, so check --abi and --call"
        ));
    }
    let blocks = calls.iter().map(|&(block, _)| block).collect();
    let probe = (!supervisor.interrupted.load(Relaxed))
        .then(|| supervisor.run(target, Task { probe: Some((begun.len() - 1, blocks)), ..task.clone() }, false));
    Err(match probe.and_then(Result::ok).and_then(|probe| Some((probe.calls.first()?.1, probe.fate, probe.thread))) {
        Some((args, fate, which)) => format!(
            "{} {fate} at {}",
            if which == Some(0) { "it" } else { "the stock target" },
            describe_input(&criteria.arguments, args)
        ),
        None => {
            let firsts: Vec<String> =
                calls.iter().map(|&(_, args)| describe_input(&criteria.arguments, args)).collect();
            format!(
                "it {fate} in the block of inputs from {}; no one of them alone was seen to do that, so if it keeps state, try --threads 1",
                firsts.join(" or from ")
            )
        }
    })
}
