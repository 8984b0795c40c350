//! `bench`.

use super::calling::{KernelWorker, declared};
use super::timed::{self, candidate, operation, timed_run};
use crate::output::Output;
use crate::request::BenchRequest;
use crate::worker::{Supervisor, WorkerMessage};
use lastbit_error::{Error, Result};
use lastbit_kernel::{Candidate, Harness, Pace, audit, audit_memory, paired, time_kernels};
use lastbit_schema::BenchReport;
use lastbit_system::process::Child;
use lastbit_system::temp;
use std::io::{Read, Seek, SeekFrom};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// How much of a failed command's output is shown, from its end.
const SHOWN_BYTES: u64 = 16 << 10;

fn pace(request: &BenchRequest) -> Pace {
    let (least_pairs, most_pairs) = request.runs.map_or((10, 200), |runs| (runs, runs));
    let budget = request.budget.as_ref().map_or(Duration::from_secs(3), |time| time.0);
    Pace { warmups: request.warmup.unwrap_or(1).into(), least_pairs, most_pairs, budget }
}

/// How a shell command ended.
enum Execution {
    Succeeded {
        seconds: f64,
    },
    /// With its status and the end of its output.
    Failed(String),
}

fn execute(line: &str) -> Result<Execution> {
    let mut file = tempfile::tempfile().map_err(temp::unusable)?;
    let mut run = || {
        let mut command = Command::new("sh");
        command.args(["-c", line]).stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file.try_clone()?);
        let start = Instant::now();
        let (status, seconds) = (Child::spawn(&mut command)?.wait()?, start.elapsed().as_secs_f64());
        if status.success() {
            return Ok(Execution::Succeeded { seconds });
        }
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(SHOWN_BYTES)))?;
        file.read_to_end(&mut bytes)?;
        let log = String::from_utf8_lossy(&bytes);
        Ok(Execution::Failed(format!("`{line}` failed, with {status}\n{log}").trim_end().into()))
    };
    run().map_err(|cause: std::io::Error| Error::system(format!("cannot run sh: {cause}")))
}

/// A gate's name, and why B is wrong if it failed there.
type Gate = (&'static str, Option<String>);

/// Runs the request's check, if it has one, and gives a failure's output to `show`.
fn checked(request: &BenchRequest, show: impl FnOnce(String)) -> Result<Option<Gate>> {
    let Some(line) = &request.check else { return Ok(None) };
    let Execution::Failed(failure) = execute(line)? else { return Ok(Some(("check", None))) };
    show(failure);
    Ok(Some(("check", Some("B's check failed".into()))))
}

fn time_commands(request: &BenchRequest, supervisor: &Supervisor) -> Result<BenchReport> {
    let lines = [request.a.as_str(), &request.b];
    let found = paired(pace(request), |side| {
        let execution = execute(lines[side])?;
        supervisor.context.go_on()?;
        match execution {
            Execution::Succeeded { seconds } => Ok(seconds),
            Execution::Failed(failure) => Err(Error::target(failure)),
        }
    })?;
    // The check comes last, so that it can read what the commands wrote.
    let check = checked(request, |failure| supervisor.context.note(failure))?;
    Ok(BenchReport::new(lines, None, found, check.as_slice(), request.min_speedup))
}

pub(in crate::verbs) fn run(request: &BenchRequest, supervisor: &Supervisor, output: &mut Output) -> Result<()> {
    if request.timing.shapes.is_empty() && request.timing.tensors.is_empty() {
        return time_commands(request, supervisor).map(|report| output.result(report));
    }
    let kernels = (&request.a, std::slice::from_ref(&request.b));
    let run = timed_run(request.clone(), (&request.kernel, &request.timing), kernels, supervisor)?;
    let result = run.supervise(supervisor, &mut |message| {
        if let WorkerMessage::Reports(reports) = message {
            reports.into_iter().for_each(|report| output.result(report));
        }
    });
    output.attempt(Some(&request.a), result);
    Ok(())
}

pub(super) fn work(request: &BenchRequest, calling: &KernelWorker) -> Result<()> {
    calling.with_harness(declared(&request.declared, &request.kernel), |harness| time_pair(request, calling, harness))
}

fn time_pair(request: &BenchRequest, calling: &KernelWorker, harness: Harness) -> Result<()> {
    let (mut first, timing) = (calling.open(&request.a, &request.kernel, None)?, &request.timing);
    let mut second = candidate(&request.b, &first, &request.kernel)?;
    let (shapes, data) = timed::inputs(timing, &first, &[operation(&second)])?;
    let check = checked(request, |failure| _ = calling.worker.note(failure))?;
    for (_, shape) in calling.shapes_left(&shapes) {
        let misuse = audit_memory(&mut first, shape, timing.seed, harness)?;
        let misuse = misuse.map(|fault| ("memory", Some(format!("A is no sound baseline ({fault})"))));
        let (found, audited) = match &mut second {
            Candidate::Kernel(subject) => {
                let faults = audit(subject, shape, timing.seed, harness)?.faults;
                let fault = faults.first().map(|fault| format!("B fails its audit ({fault})"));
                (
                    time_kernels(&mut first, &mut *subject.kernel, shape, &data, pace(request), harness)?,
                    Some(("audit", fault)),
                )
            }
            Candidate::Recipe(_, recipe) => {
                let mut replay = recipe.beside(&first, timed::threads(timing))?;
                (time_kernels(&mut first, &mut *replay, shape, &data, pace(request), harness)?, None)
            }
        };
        let report = BenchReport::new(
            [&request.a, &request.b],
            Some(shape.to_string()),
            found,
            &Vec::from_iter(check.clone().into_iter().chain(audited).chain(misuse)),
            request.min_speedup,
        );
        calling.worker.report(report)?;
    }
    Ok(())
}
