//! `bench`: timing two commands or two kernels in pairs, and checking that the second is still right.

use super::calling::{KernelWorker, audit_allowances};
use super::shell::{Execution, Shell};
use super::supervise::KernelRun;
use super::timed;
use crate::output::Output;
use crate::request::{BenchRequest, Source};
use crate::worker::{Supervisor, WorkerMessage};
use lastbit_error::{Error, Result};
use lastbit_kernel::report::{self, BenchChecks, BenchSubjects};
use lastbit_kernel::{
    Candidate, HarnessOptions, Side, TimingPlan, audit_candidate, audit_memory, time_kernels, time_pair,
};
use lastbit_schema::BenchReport;
use std::time::Duration;

fn timing_plan(request: &BenchRequest) -> TimingPlan {
    let (least_pairs, most_pairs) = request.runs.map_or((10, 200), |runs| (runs, runs));
    let budget = request.budget.as_ref().map_or(Duration::from_secs(3), |time| time.0);
    TimingPlan { warmups: request.warmup.unwrap_or(1).into(), least_pairs, most_pairs, budget }
}

/// Whether the request's check passes, or None if it has none. A failure's output is given to `show`.
fn run_check(request: &BenchRequest, shell: &Shell, show: impl FnOnce(String)) -> Result<Option<bool>> {
    let Some(line) = &request.check else { return Ok(None) };
    let Execution::Failed(failure) = shell.execute(line)? else { return Ok(Some(true)) };
    show(failure);
    Ok(Some(false))
}

fn time_commands(request: &BenchRequest, supervisor: &Supervisor) -> Result<BenchReport> {
    let shell = Shell::new()?;
    let speedup = time_pair(timing_plan(request), |side| {
        match shell.execute(if side == Side::First { &request.a } else { &request.b })? {
            Execution::Succeeded { seconds } => Ok(seconds),
            Execution::Failed(failure) => Err(Error::target(failure)),
        }
    })?;
    // The check comes last, so that it can read what the commands wrote.
    let check_passed = run_check(request, &shell, |failure| supervisor.context.note(failure))?;
    let subjects = BenchSubjects { a: &request.a, b: &request.b, shape: None };
    let checks = BenchChecks { check_passed, ..BenchChecks::default() };
    Ok(report::bench(subjects, speedup, checks, request.min_speedup, supervisor.context.spelling))
}

pub(in crate::verbs) fn run(request: &BenchRequest, supervisor: &Supervisor, output: &mut Output) -> Result<()> {
    if request.timing.shapes.is_empty() && request.timing.tensors.is_empty() {
        return time_commands(request, supervisor).map(|report| output.result(report));
    }
    let run = KernelRun::new(request.clone(), &request.kernel);
    let run = run.for_timing(&request.a, vec![request.b.clone()], &request.timing, supervisor)?;
    let result = run.supervise(supervisor, &mut |message| {
        if let WorkerMessage::Reports(reports) = message {
            reports.into_iter().for_each(|report| output.result(report));
        }
    });
    output.attempt(Some(&request.a), result);
    Ok(())
}

pub(super) fn work(request: &BenchRequest, kernel_worker: &KernelWorker) -> Result<()> {
    let declared = audit_allowances(&request.declared, &request.kernel);
    kernel_worker.with_harness(declared, |options| check_and_time_kernels(request, kernel_worker, options))
}

fn check_and_time_kernels(request: &BenchRequest, kernel_worker: &KernelWorker, options: HarnessOptions) -> Result<()> {
    let timing = &request.timing;
    let mut first = kernel_worker.open(&request.a, &request.kernel, None)?;
    let mut second = timed::candidate(&Source::File((&request.b).into()), &first, &request.kernel)?;
    let (shapes, data) = timed::inputs(timing, &first, std::slice::from_ref(&second))?;
    let check_passed = run_check(request, &Shell::new()?, |failure| _ = kernel_worker.worker.note(failure))?;
    for (_, shape) in kernel_worker.shapes_left(&shapes) {
        let baseline_fault = audit_memory(&mut first, shape, timing.seed, options)?;
        let mut checks = BenchChecks { check_passed, audit_faults: None, baseline_fault };
        let speedup = match &mut second {
            Candidate::Kernel(subject) => {
                checks.audit_faults = Some(audit_candidate(subject, shape, &data, timing.seed, options)?);
                time_kernels(&mut first, &mut *subject.kernel, shape, &data, timing_plan(request), options)?
            }
            Candidate::Recipe { recipe, .. } => {
                let mut replay = recipe.kernel_like(&first, timed::threads(timing))?;
                time_kernels(&mut first, &mut *replay, shape, &data, timing_plan(request), options)?
            }
        };
        let subjects = BenchSubjects { a: &request.a, b: &request.b, shape: Some(shape) };
        kernel_worker.worker.report(report::bench(
            subjects,
            speedup,
            checks,
            request.min_speedup,
            kernel_worker.task.spelling,
        ))?;
    }
    Ok(())
}
