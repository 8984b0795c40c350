//! `lastbit sweep`: one worker for each target, and a second to find the input that killed the first.

use super::Output;
use super::args::SweepArgs;
use super::supervise::{Ending, Supervisor};
use super::sweeper::request;
use super::worker::{FatalCall, Message, Task};
use crate::sweep::all_cores;
use lastbit_schema::{AgainstReport, Criteria, SweepReport, describe_input, survey_header};
use lastbit_sweep::is_ragged_call;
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

/// How many rows of a quick survey run at once. Most of their time goes to a compiler that uses one core.
const MAX_AT_ONCE: usize = 4;

pub(super) fn run(options: &SweepArgs, supervisor: &Supervisor, mut output: Output<Report>) -> u8 {
    for (index, target) in options.targets.iter().enumerate() {
        if options.show_source {
            match source(options, target) {
                Ok(report) => output.result(0, report),
                Err(message) => output.failure(Some(target), message),
            }
            continue;
        }
        let task = Task { target: index, ..Task::default() };
        let (messages, ending) = sweep(supervisor, target, &task, true);
        for message in messages {
            match message {
                Message::Rows(rows) => survey(options, supervisor, &task, &rows, &mut output),
                Message::Report(report) => output.result(report.verdict.exit_status(), Report::Exact(report)),
                Message::Against(report) => output.result(report.verdict.exit_status(), Report::Against(report)),
                _ => {}
            }
        }
        ending.unwrap_or_else(|message| output.failure(Some(target), message));
    }
    super::resume::finish(options.resume.as_ref().filter(|_| !options.show_source), output.finish())
}

fn survey(
    options: &SweepArgs,
    supervisor: &Supervisor,
    task: &Task,
    rows: &[(String, String)],
    output: &mut Output<Report>,
) {
    let at_once = if options.quick && options.resume.is_none() { all_cores().min(MAX_AT_ONCE) } else { 1 };
    output.text(&survey_header());
    std::thread::scope(|scope| {
        let start = |row: &(String, String)| {
            let (name, task) = (format!("{} in {}", row.0, row.1), Task { row: Some(row.clone()), ..task.clone() });
            scope.spawn(move || (sweep(supervisor, &name, &task, at_once == 1), name))
        };
        let mut waiting = rows.iter();
        let mut running: VecDeque<_> = waiting.by_ref().take(at_once).map(start).collect();
        while let Some(row) = running.pop_front() {
            let ((messages, ending), name) = row.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            let has_stopped = supervisor.interrupted.load(Relaxed) && ending.is_err();
            for message in messages {
                let Message::Report(report) = message else { continue };
                output.text(&report.survey_rows());
                output.keep(report.verdict.exit_status(), Report::Exact(report));
            }
            ending.unwrap_or_else(|message| output.failure(Some(&name), message));
            running.extend(waiting.next().filter(|_| !has_stopped).map(start));
        }
    })
}

fn source(options: &SweepArgs, target: &str) -> Result<Report, String> {
    let request = request(options, &options.rule.judging(None)?, target);
    Ok(Report::Source {
        target: target.into(),
        source: sources(target, &request)?.join("\n"),
        flags: request.cflags.trim().into(),
    })
}

/// Runs a worker, and gives its results. An error says at which input it died.
pub(super) fn sweep(
    supervisor: &Supervisor,
    target: &str,
    task: &Task,
    shows_progress: bool,
) -> (Vec<Message>, Result<(), String>) {
    let mut task = task.clone();
    loop {
        let ending = match supervisor.interrupted.load(Relaxed) {
            true => Err("interrupted before it was swept".into()),
            false => supervisor
                .run(target, task.clone(), shows_progress)
                .map_err(|error| format!("cannot run a worker process: {error}")),
        };
        let mut results = Vec::new();
        match ending.and_then(|ending| diagnose(supervisor, target, &task, ending, &mut results)) {
            // A fatal call is part of the verdict, so the sweep is run again without it.
            Ok(Some(call)) => task.fatal_calls.push(call),
            ending => return (results, ending.map(drop)),
        }
    }
}

/// Takes a worker's results. If a ragged or mixed call killed it, gives that call.
fn diagnose(
    supervisor: &Supervisor,
    target: &str,
    task: &Task,
    mut ending: Ending,
    results: &mut Vec<Message>,
) -> Result<Option<FatalCall>, String> {
    let mut begun: Vec<Criteria> = Vec::new();
    for message in std::mem::take(&mut ending.messages) {
        match message {
            Message::Began(criteria) => begun.push(*criteria),
            Message::Ended(result) => return result.map(|()| None),
            other => results.push(other),
        }
    }
    let Ending { fate, calls, .. } = ending;
    let Some(criteria) = begun.last() else { return Err(format!("it {fate} while being built or loaded")) };
    if calls.is_empty() {
        return Err(format!(
            "the worker {fate} between calls; the target may have overwritten memory, so check --abi and --call"
        ));
    }
    let (output, blocks) = (begun.len() - 1, calls.iter().map(|&(block, _)| block).collect());
    let probe = (!supervisor.interrupted.load(Relaxed))
        .then(|| supervisor.run(target, Task { probe: Some((output, blocks)), ..task.clone() }, false));
    Err(match probe.and_then(Result::ok).and_then(|probe| Some((*probe.calls.first()?, probe.fate, probe.thread))) {
        Some(((number, _), fate, which))
            if is_ragged_call(number) && task.fatal_calls.iter().all(|call| call.output != output) =>
        {
            let fate = if which == Some(0) { fate } else { format!("has a stock target that {fate}") };
            return Ok(Some(FatalCall { output, number, fate }));
        }
        Some(((_, args), fate, which)) => format!(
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
