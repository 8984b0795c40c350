//! What a worker does for `sweep`: it opens the target, finds its rule, and runs the engine on each of its outputs.

use super::open::{Opened, open_outputs, target_options};
use crate::judging::case;
use crate::request::{Parsed, SweepRequest};
use crate::worker::{SurveyRow, SweepTask, Worker, WorkerMessage};
use lastbit_error::{Error, Result, message};
use lastbit_float::simd::Level;
use lastbit_schema::ShardId;
use lastbit_suite::Retried;
use lastbit_sweep::{Against, Inputs, Job, MAX_THREADS, ResumeFile, Share};
use lastbit_sweep::{against_report, compare, conclude, criteria, run, run_part, sweep_report};
use lastbit_system::all_cores;
use lastbit_targets::device::{Backend, DeviceTarget};
use lastbit_targets::published_name;

/// The back end of a target such as `opencl:all`.
fn surveyed(target: &str) -> Option<Backend> {
    DeviceTarget::parse(target)
        .filter(|DeviceTarget { file, what, .. }| file.is_none() && what.eq_ignore_ascii_case("all"))
        .map(|target| target.backend)
}

/// Refuses a device that none of the request's targets would use.
fn check_device(request: &SweepRequest) -> Result<()> {
    let takes_device = |target: &String| DeviceTarget::parse(target).is_some() || target.starts_with("py:");
    if request.device.is_some() && !request.targets.iter().chain(&request.against).any(takes_device) {
        let cause = message!("it runs on no device; drop <device>, or name a device's function, as in cuda:exp");
        return Err(Error::usage(cause));
    }
    Ok(())
}

pub(in crate::verbs) fn work(task: &SweepTask, worker: &Worker) -> Result<()> {
    let request = &task.request;
    let level = Level::chosen()?;
    check_device(request)?;
    let mut target = &task.target;
    let survey = surveyed(target);
    let device_spec = survey.map(|backend| backend.specification(request.device.as_deref())).transpose()?;
    let mut judging = request.rule.judging(device_spec)?;
    let mut options = target_options(request, &judging, target);
    match (survey, &task.row) {
        (Some(_), _) if request.function.is_some() || request.call.is_some() || request.against.is_some() => {
            let cause = message!("a survey sweeps every built-in as it is; drop <fn>, <call> and <against>");
            return Err(Error::usage(cause));
        }
        // The first worker of a survey only lists its rows. Each row then gets a worker of its own.
        (Some(backend), None) => {
            let rows = backend.survey(request.device.as_deref(), Parsed::value_of(&request.format))?;
            let rows = rows.into_iter().map(|(target, format)| SurveyRow { target, format: format.name().into() });
            return worker.send(WorkerMessage::Survey(rows.collect()));
        }
        (_, Some(row)) => (target, options.format) = (&row.target, Some(row.format.parse()?)),
        (None, None) => {}
    }
    if request.against.is_some() && (judging.given.allow.ftz || judging.given.allow.non_finite) {
        return Err(Error::usage(message!(
            "<allow ftz>, <allow non-finite> and <math> need the exact value, so they cannot go with <against>"
        )));
    }
    let Opened { mut subjects, stocks, knows_function } = open_outputs(target, request.against.as_deref(), &options)?;
    // A specification may take the rounding from the symbol's name. If so, rebuild the function with that rounding,
    // since the sign of a sum that is exactly zero depends on it.
    let rounding = judging.rounding(published_name(target));
    for subject in subjects.iter_mut().filter(|_| rounding != options.rounding) {
        subject.function = lastbit_oracle::Function::new(subject.function.name(), subject.signature.result, rounding)?;
    }
    for (output, subject) in subjects.iter().enumerate().skip(task.outputs_done) {
        let given_rounding = Parsed::value_of(&request.rule.rounding);
        judging.given.mode.rounding = given_rounding.or(subject.target.rounding()).unwrap_or_default();
        let rule = judging.rule(case(subject, &options.cflags), survey.is_some())?;
        let job = Job {
            subject,
            inputs: &Inputs::new(&subject.function, &subject.signature, &request.ranges)?,
            rule: &rule,
            budget: Parsed::value_of(&request.budget),
            quick: request.quick,
            share: share(task, output),
            seed: request.seed,
            threads: request.threads.unwrap_or_else(all_cores).min(MAX_THREADS),
            screen: request.oracle.as_ref().is_none_or(|oracle| oracle.uses_screen),
            level,
        };
        worker.send(WorkerMessage::SweepBegan(criteria(job.judge()).into()))?;
        let against = stocks.get(output).map(|stock| Against { stock, steps: request.steps, knows_function });
        sweep_output(&job, against, task, worker)?;
        if task.probe.is_some() {
            break;
        }
    }
    Ok(())
}

/// Which part of the sweep to run for output number `output`: the shard, a crashed call to skip, and blocks to probe.
fn share(task: &SweepTask, output: usize) -> Share {
    let shard = task.request.shard.as_ref();
    Share {
        shard: shard.map_or(ShardId::WHOLE, |shard| ShardId { number: shard.index + 1, count: shard.count }),
        // The fatal call belongs only to the output that the earlier worker died in: the first unfinished one.
        fatal_call: task.fatal_call.clone().filter(|_| output == task.outputs_done),
        suspects: task.probe.iter().flat_map(|probe| probe.blocks.clone()).collect(),
        ..Share::default()
    }
}

/// Runs the job and sends its result. By the task, that is a comparison with the stock, a retry of the lock's
/// witnesses, a shard or resumable sweep, or a plain sweep.
fn sweep_output(job: &Job, against: Option<Against>, task: &SweepTask, worker: &Worker) -> Result<()> {
    let SweepRequest { ranges, shard, resume, .. } = &task.request;
    if let Some(against) = against {
        worker.report(against_report(job, &against, ranges, &compare(job, &against, worker.watch)?))
    } else if let Some(stored) = &task.retry {
        worker.send(WorkerMessage::Retried(Retried::new(job, stored, worker.watch)?.into()))
    } else if shard.is_some() || resume.is_some() {
        let note = &|line| worker.note(line);
        let file = resume.as_deref().map(|path| ResumeFile { path, label: &task.label, note });
        let part = run_part(job, ranges, file, worker.watch)?;
        worker.report(if shard.is_some() { part } else { conclude(part) })
    } else {
        worker.report(sweep_report(job, ranges, &run(job, worker.watch)?))
    }
}
