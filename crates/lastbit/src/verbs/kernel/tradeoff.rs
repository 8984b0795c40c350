//! `tradeoff`: what each change to a stock kernel buys in speed and costs in accuracy.

use super::calling::{KernelWorker, audit_allowances};
use super::supervise::KernelRun;
use super::timed;
use crate::output::Output;
use crate::request::{SavedStep, TradeoffRequest};
use crate::worker::{Supervisor, WorkerMessage};
use lastbit_error::{Error, Message, Result, message};
use lastbit_kernel::{MeasuredStep, Stop, TimingPlan, TradeoffOptions, measure_tradeoff, report};
use lastbit_schema::{Report, StepReport, TRADEOFF_LEGEND, TradeoffTable};
use lastbit_system::files::atomic;
use std::io::IsTerminal;
use std::time::Duration;

fn steps_of(reports: &[Report]) -> Vec<&StepReport> {
    reports.iter().filter_map(|report| if let Report::Step(step) = report { Some(&**step) } else { None }).collect()
}

pub(in crate::verbs) fn run(request: &TradeoffRequest, supervisor: &Supervisor, output: &mut Output) -> Result<()> {
    let rivals = request.candidates.iter().map(ToString::to_string).collect();
    let run = KernelRun::new(request.clone(), &request.kernel);
    let run = run.for_timing(&request.target, rivals, &request.timing, supervisor)?;
    let mut shapes = 0;
    let result = run.supervise(supervisor, &mut |message| match message {
        WorkerMessage::Reports(steps) => {
            output.text(format!("{}\n", TradeoffTable { steps: &steps_of(&steps), is_full: request.full }));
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
    let summary = (shapes > 1).then(|| report::tradeoff_summary(&steps_of(output.results())));
    if shapes > 0 {
        output.text(summary.as_ref().map(|summary| format!("{summary}\n")).unwrap_or_default() + TRADEOFF_LEGEND);
    }
    output.outcome.document.summary = summary.and_then(|summary| serde_json::to_value(summary).ok());
    Ok(())
}

/// The steps to make. If only some are asked for, those whose recipes are to be saved are made too.
fn wanted_steps(request: &TradeoffRequest) -> Vec<String> {
    let is_candidate = |step: &String| request.candidates.iter().any(|candidate| candidate.to_string() == *step);
    let saved = request.saves.iter().map(|save| &save.step);
    request.steps.iter().chain(saved.filter(|step| !request.steps.is_empty() && !is_candidate(step))).cloned().collect()
}

fn save_recipe(save: &SavedStep, steps: &[MeasuredStep]) -> Result<WorkerMessage> {
    let step = steps.iter().map(|step| &step.description).find(|step| step.name == save.step);
    let mut recipe = step
        .and_then(|step| step.recipe.clone())
        .ok_or_else(|| Error::usage(format!("there is no step `{}` with a recipe to save", save.step)))?;
    recipe.source.push(("step".into(), save.step.clone()));
    recipe.source.dedup_by(|(key, _), (earlier_key, _)| key == earlier_key);
    Ok(WorkerMessage::Save { file: save.file.clone(), recipe: recipe.to_toml() })
}

pub(super) fn work(request: &TradeoffRequest, kernel_worker: &KernelWorker) -> Result<()> {
    let worker = kernel_worker.worker;
    let timing = &request.timing;
    let mut stock = kernel_worker.open(&request.target, &request.kernel, None)?;
    let candidates = request.candidates.iter().map(|source| timed::candidate(source, &stock, &request.kernel));
    let mut candidates = candidates.collect::<Result<Vec<_>>>()?;
    let (shapes, data) = timed::inputs(timing, &stock, &candidates)?;
    // The help of the option `budget` gives this too.
    let default_budget = Duration::from_millis((2000 / shapes.len() as u64).clamp(40, 500));
    let budget = request.budget.as_ref().map_or(default_budget, |time| time.0);
    let settings = TradeoffOptions {
        data,
        threads: timed::threads(timing),
        plan: TimingPlan { warmups: 0, least_pairs: 6, most_pairs: 100, budget },
        seed: timing.seed,
        allows_unmatched: request.unmatched,
        steps: &wanted_steps(request),
    };
    let mut known_recipes = Vec::new();
    let mut last_steps = Vec::new();
    for (index, shape) in kernel_worker.shapes_left(&shapes) {
        if std::io::stderr().is_terminal() {
            worker.note(format!("measuring {shape} ({} of {})", index + 1, shapes.len()))?;
        }
        let measured = kernel_worker.with_harness(audit_allowances(&request.declared, &request.kernel), |options| {
            measure_tradeoff(&mut stock, &mut candidates, shape, &settings, &mut known_recipes, options)
        });
        let unmatched = |cause: Message| worker.send(WorkerMessage::Unmatched(Error::unmatched(cause)));
        let tradeoff = match measured {
            Ok(tradeoff) => tradeoff,
            Err(Stop::Failed(cause)) => return Err(cause),
            Err(Stop::Faulty(fault)) => return unmatched(message!("it is wrong at {} ({})", shape, fault.summary())),
            Err(Stop::Unmatched(reason)) => {
                return unmatched(message!(
                    "it cannot be matched at {}: {}. To go on without a match, add <unmatched>",
                    shape,
                    reason
                ));
            }
        };
        let steps = report::tradeoff_steps(&stock, &settings, &tradeoff, kernel_worker.task.spelling);
        worker.send(WorkerMessage::Reports(steps.into_iter().map(Into::into).collect()))?;
        last_steps = tradeoff.steps;
    }
    request.saves.iter().try_for_each(|save| worker.send(save_recipe(save, &last_steps)?))
}
