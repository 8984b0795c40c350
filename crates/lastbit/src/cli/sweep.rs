//! `lastbit sweep`: one worker for each target, and a second to find the input that killed the first.

use super::Output;
use super::args::SweepArgs;
use super::supervise::{Ending, Supervisor};
use super::worker::{Message, Task};
use lastbit_report::{AgainstReport, Criteria, SweepReport, describe_input};
use std::sync::atomic::Ordering::Relaxed;

#[derive(serde::Serialize)]
#[serde(untagged)]
pub(super) enum Report {
    Exact(Box<SweepReport>),
    Against(Box<AgainstReport>),
}

impl std::fmt::Display for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Report::Exact(report) => report.fmt(f),
            Report::Against(report) => report.fmt(f),
        }
    }
}

pub(super) fn run(options: &SweepArgs, supervisor: &Supervisor, mut output: Output<Report>) -> u8 {
    for (index, target) in options.targets.iter().enumerate() {
        let swept = match supervisor.interrupted.load(Relaxed) {
            true => Err("interrupted before it was swept".into()),
            false => sweep(supervisor, target, index, &mut output),
        };
        swept.unwrap_or_else(|message| output.failure(Some(target), message));
    }
    output.finish()
}

fn sweep(supervisor: &Supervisor, target: &str, index: usize, output: &mut Output<Report>) -> Result<(), String> {
    let mut ending = supervisor
        .run(target, Task { target: index, ..Task::default() }, true)
        .map_err(|error| format!("cannot run a worker process: {error}"))?;
    let mut begun: Vec<Criteria> = Vec::new();
    for message in std::mem::take(&mut ending.messages) {
        match message {
            Message::Began(criteria) => begun.push(criteria),
            Message::Report(report) => output.result(report.verdict.exit_status(), Report::Exact(report)),
            Message::Against(report) => output.result(report.verdict.exit_status(), Report::Against(report)),
            Message::Ended(result) => return result,
            _ => {}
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
    let probe = (!supervisor.interrupted.load(Relaxed)).then(|| {
        supervisor.run(target, Task { target: index, probe: Some((begun.len() - 1, blocks)), ..Task::default() }, false)
    });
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
