//! `tradeoff`.

use super::calling::{KernelWorker, declared};
use super::timed::{self, candidate, operation, timed_run};
use crate::output::Output;
use crate::request::TradeoffRequest;
use crate::worker::{Supervisor, WorkerMessage};
use lastbit_error::{Error, Result, message};
use lastbit_kernel::{Pace, Setup, Stop, climb};
use lastbit_schema::{Conditions, LADDER_KEY, LadderSummary, LadderText, Report, StepReport};
use lastbit_system::files::atomic;
use std::io::IsTerminal;
use std::time::Duration;

fn steps_of(reports: &[Report]) -> Vec<&StepReport> {
    reports.iter().filter_map(|report| if let Report::Step(step) = report { Some(&**step) } else { None }).collect()
}

pub(in crate::verbs) fn run(request: &TradeoffRequest, supervisor: &Supervisor, output: &mut Output) -> Result<()> {
    let kernels = (&request.target, &request.candidates[..]);
    let run = timed_run(request.clone(), (&request.kernel, &request.timing), kernels, supervisor)?;
    let mut shapes = 0;
    let result = run.supervise(supervisor, &mut |message| match message {
        WorkerMessage::Reports(steps) => {
            output.text(format!("{}\n", LadderText { steps: &steps_of(&steps), is_full: request.full }));
            steps.into_iter().for_each(|step| output.keep(step));
            shapes += 1;
        }
        // That is a finding about the kernel, and so a failed check.
        WorkerMessage::Unmatched(reason) => output.failure_with_status(Some(&request.target), reason, 1),
        WorkerMessage::Save { file, recipe } => {
            let written = atomic(&file).and_then(|write| write(recipe.as_bytes()));
            output.attempt(None, written.map(|name| supervisor.context.note(format!("Wrote {name}."))));
        }
        _ => {}
    });
    output.attempt(Some(&request.target), result);
    let summary = (shapes > 1).then(|| LadderSummary::new(&steps_of(output.results())));
    if shapes > 0 {
        output.text(summary.as_ref().map(|summary| format!("{summary}\n")).unwrap_or_default() + LADDER_KEY);
    }
    output.outcome.document.summary = summary.and_then(|summary| serde_json::to_value(summary).ok());
    Ok(())
}

pub(super) fn work(request: &TradeoffRequest, calling: &KernelWorker) -> Result<()> {
    let (mut stock, timing) = (calling.open(&request.target, &request.kernel, None)?, &request.timing);
    let candidates = request.candidates.iter().map(|name| candidate(name, &stock, &request.kernel));
    let mut candidates = candidates.collect::<Result<Vec<_>>>()?;
    let (shapes, data) = timed::inputs(timing, &stock, &candidates.iter().map(operation).collect::<Vec<_>>())?;
    let usual_budget = Duration::from_millis((2000 / shapes.len() as u64).clamp(40, 500));
    let budget = request.budget.as_ref().map_or(usual_budget, |time| time.0);
    let saved = request.saves.iter().map(|save| &save.step);
    let saved = saved.filter(|step| !request.steps.is_empty() && !request.candidates.contains(step));
    let steps: Vec<String> = request.steps.iter().chain(saved).cloned().collect();
    let pace = Pace { warmups: 0, least_pairs: 6, most_pairs: 100, budget };
    let (threads, seed) = (timed::threads(timing), timing.seed);
    let setup = Setup { data, threads, pace, seed, unmatched: request.unmatched, steps: &steps };
    let origin = stock.origin.iter().map(|(name, value)| (name.to_string(), value.clone())).collect();
    let conditions =
        Conditions { target: request.target.clone(), data: timed::data_name(timing).into(), seed, threads, origin };
    let (worker, mut known, mut rungs) = (calling.worker, Vec::new(), Vec::new());
    for (index, shape) in calling.shapes_left(&shapes) {
        if std::io::stderr().is_terminal() {
            worker.note(format!("measuring {shape} ({} of {})", index + 1, shapes.len()))?;
        }
        let ladder = calling.with_harness(declared(&request.declared, &request.kernel), |harness| {
            climb(&mut stock, &mut candidates, shape, &setup, &mut known, harness)
        });
        let ladder = match ladder {
            Ok(ladder) => ladder,
            Err(Stop::Failed(cause)) => return Err(cause),
            Err(Stop::Faulty(fault)) => {
                let cause = Error::unmatched(format!("it is wrong at {shape} ({fault})"));
                return worker.send(WorkerMessage::Unmatched(cause));
            }
            Err(Stop::Refused(reason)) => {
                let cause = message!(
                    "it cannot be matched at {}: {}. To go on without a match, add <unmatched>",
                    shape,
                    reason
                );
                return worker.send(WorkerMessage::Unmatched(Error::unmatched(cause)));
            }
        };
        worker.send(WorkerMessage::Reports(
            StepReport::all(&ladder, &conditions).into_iter().map(Into::into).collect(),
        ))?;
        rungs = ladder.rungs;
    }
    for save in &request.saves {
        let recipe = rungs.iter().find(|rung| rung.name == save.step).and_then(|rung| rung.recipe.clone());
        let mut recipe =
            recipe.ok_or_else(|| Error::usage(format!("there is no step `{}` with a recipe to save", save.step)))?;
        recipe.source.push(("step".into(), save.step.clone()));
        recipe.source.dedup_by(|a, b| a.0 == b.0);
        worker.send(WorkerMessage::Save { file: save.file.clone(), recipe: recipe.to_toml() })?;
    }
    Ok(())
}
