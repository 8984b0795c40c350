//! What a worker does for `sweep`: it loads the target, settles its rule, and runs the engine on each of its outputs.

use super::resume;
use crate::judging::{Judging, case};
use crate::request::{Parsed, SweepRequest};
use crate::worker::{SurveyRow, SweepTask, Worker, WorkerMessage};
use lastbit_error::{Error, Result, message};
use lastbit_float::simd::Level;
use lastbit_schema::{AgainstReport, Criteria, SweepReport};
use lastbit_suite::Retried;
use lastbit_sweep::{Against, Inputs, Job, MAX_THREADS, Share};
use lastbit_system::all_cores;
use lastbit_targets::device::Backend;
use lastbit_targets::{Subject, TargetOptions, named, open};

/// The back end of a target such as `opencl:all`.
fn surveyed(target: &str) -> Option<Backend> {
    Backend::of(target)
        .filter(|(_, file, what)| file.is_none() && what.eq_ignore_ascii_case("all"))
        .map(|(backend, ..)| backend)
}

/// How to load one of the request's targets.
pub(super) fn loading(request: &SweepRequest, judging: &Judging, target: &str) -> TargetOptions {
    let mut loading = TargetOptions {
        function: request.function.clone(),
        format: Parsed::of(&request.format),
        from: Parsed::of(&request.from),
        abi: Parsed::of(&request.abi),
        call: request.call.clone(),
        half: Parsed::of(&request.half),
        cflags: request.cflags.join(" "),
        rounding: judging.given.mode.rounding,
        device: request.device.clone(),
    };
    judging.math.inspect(|&math| loading.relax(target, math));
    loading
}

pub(in crate::verbs) fn work(task: &SweepTask, worker: &Worker) -> Result<()> {
    let (request, mut target, level) = (&task.request, &task.target, Level::chosen()?);
    let takes_device = |target: &String| Backend::of(target).is_some() || target.starts_with("py:");
    if request.device.is_some() && !request.targets.iter().chain(&request.against).any(takes_device) {
        let cause = message!("it runs on no device; drop <device>, or name a device's function, as in cuda:exp");
        return Err(Error::usage(cause));
    }
    let survey = surveyed(target);
    let device_spec = survey.map(|backend| backend.specification(request.device.as_deref())).transpose()?;
    let mut judging = request.rule.judging(device_spec)?;
    let mut loading = loading(request, &judging, target);
    match (survey, &task.row) {
        (Some(_), _) if request.function.is_some() || request.call.is_some() || request.against.is_some() => {
            let cause = message!("a survey sweeps every built-in as it is; drop <fn>, <call> and <against>");
            return Err(Error::usage(cause));
        }
        (Some(backend), None) => {
            let rows = backend.survey(request.device.as_deref(), Parsed::of(&request.format))?;
            let rows = rows.into_iter().map(|(target, format)| SurveyRow { target, format: format.name().into() });
            return worker.send(WorkerMessage::Survey(rows.collect()));
        }
        (_, Some(row)) => (target, loading.format) = (&row.target, Some(row.format.parse()?)),
        (None, None) => {}
    }
    let Opened { mut subjects, stocks, knows_function } = match &request.against {
        Some(_) if judging.given.allow.ftz || judging.given.allow.non_finite => {
            return Err(Error::usage(message!(
                "<allow ftz>, <allow non-finite> and <math> need the exact value, so they cannot go with <against>"
            )));
        }
        Some(stock) => open_both(target, stock, loading.clone())?,
        None => Opened { subjects: open(target, &loading)?, stocks: Vec::new(), knows_function: true },
    };
    // The sign of a sum of zero depends on the rounding, which a specification may read off the symbol.
    let rounding = judging.rounding(lastbit_targets::published_name(target));
    for subject in subjects.iter_mut().filter(|_| rounding != loading.rounding) {
        subject.function = lastbit_oracle::Function::new(subject.function.name(), subject.signature.result, rounding)?;
    }
    for (output, subject) in subjects.iter().enumerate().skip(task.outputs_done) {
        let given_rounding = Parsed::of(&request.rule.rounding);
        judging.given.mode.rounding = given_rounding.or(subject.target.rounding()).unwrap_or_default();
        let rule = judging.rule(case(subject, &loading.cflags), survey.is_some())?;
        let shard = request.shard.as_ref().map_or([0, 1], |shard| [shard.index, shard.count]);
        let mut job = Job {
            subject,
            inputs: &Inputs::new(&subject.function, &subject.signature, &request.ranges)?,
            rule: &rule,
            budget: Parsed::of(&request.budget),
            quick: request.quick,
            share: Share { shard, ..Share::default() },
            seed: request.seed,
            threads: request.threads.unwrap_or_else(all_cores).min(MAX_THREADS),
            screen: request.oracle.as_ref().is_none_or(|oracle| oracle.uses_screen),
            level,
        };
        // What earlier workers died of is about the first output that is left.
        let fatal_call = task.fatal_call.clone().filter(|_| output == task.outputs_done);
        job.share.fatal_call = fatal_call.map(|call| (call.number, call.fate));
        job.share.suspects = task.probe.iter().flat_map(|probe| probe.blocks.clone()).collect();
        worker.send(WorkerMessage::SweepBegan(Criteria::new(&subject.function, &subject.signature, &rule).into()))?;
        let against = stocks.get(output).map(|stock| Against { stock, steps: request.steps, knows_function });
        sweep_output(&mut job, against, task, worker)?;
        if task.probe.is_some() {
            break;
        }
    }
    Ok(())
}

/// Runs the job in the way that the task asks, and sends its result.
fn sweep_output(job: &mut Job, against: Option<Against>, task: &SweepTask, worker: &Worker) -> Result<()> {
    let SweepRequest { ranges, shard, resume, .. } = &task.request;
    if let Some(against) = against {
        let comparison = lastbit_sweep::compare(job, &against, worker.watch)?;
        worker.report(AgainstReport::new(job, &against, ranges, &comparison))
    } else if let Some(stored) = &task.retry {
        worker.send(WorkerMessage::Retried(Retried::new(job, stored, worker.watch)?.into()))
    } else if shard.is_some() || resume.is_some() {
        let part = resume::sweep(job, ranges, resume.as_deref(), &task.label, worker)?;
        worker.report(if shard.is_some() { part } else { part.conclude() })
    } else {
        worker.report(SweepReport::new(job, ranges, &lastbit_sweep::run(job, worker.watch)?))
    }
}

/// A target's outputs, each with the stock's that it is held against, if there is one.
struct Opened {
    subjects: Vec<Subject<'static>>,
    stocks: Vec<Subject<'static>>,
    knows_function: bool,
}

/// Either name may say what both compute. The calling options hold for the stock too, unless its name settles them.
fn open_both(target: &str, stock: &str, request: TargetOptions) -> Result<Opened> {
    let (first, second) = (named(target), named(stock));
    let format = request.format.or(first.iter().chain(&second).find_map(|named| named.format));
    let functions: Vec<String> = match (&request.function, &first, &second) {
        (Some(function), ..) => vec![function.clone()],
        (_, Some(first), Some(second)) => {
            first.functions.iter().filter(|name| second.functions.contains(name)).map(|&name| name.into()).collect()
        }
        _ => first.iter().chain(&second).flat_map(|named| &named.functions).map(|&name| name.into()).collect(),
    };
    if functions.is_empty() && first.is_some() {
        return Err(Error::usage(message!(
            "by their names it and {} compute different functions; add <fn> to compare them anyway",
            stock
        )));
    }
    let mut opened = Opened { subjects: Vec::new(), stocks: Vec::new(), knows_function: !functions.is_empty() };
    // Unnamed, they are taken to have one argument.
    for function in if functions.is_empty() { vec!["x".into()] } else { functions } {
        let request = TargetOptions { function: Some(function), format, ..request.clone() };
        opened.subjects.extend(open(target, &request)?);
        let abi = request.abi.filter(|_| second.as_ref().is_none_or(|named| !named.is_standard));
        opened.stocks.extend(
            open(stock, &TargetOptions { abi, call: None, ..request })
                .map_err(|cause| cause.about(format!("against {stock}")))?,
        );
    }
    Ok(opened)
}
