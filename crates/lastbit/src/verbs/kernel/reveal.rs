//! `reveal`: finding a kernel's recipe, or where the orders of two kernels differ.

use super::calling::{KernelWorker, THREAD_SETTINGS, buffer_needs};
use super::supervise::KernelRun;
use crate::output::Output;
use crate::request::RevealRequest;
use crate::worker::{Supervisor, WorkerMessage};
use lastbit_error::{Error, Result, message};
use lastbit_kernel::{Reach, Recipe, RevealOptions, Revealed, RiskyPhase, ShapeGrid, Stop, report, reveal};
use lastbit_schema::{RecipeReport, Report, Verdict};
use lastbit_system::files::atomic;
use lastbit_targets::Shape;

/// Shows the warning of a result, and then the result.
pub(super) fn show(report: RecipeReport, output: &mut Output) {
    report.warning.iter().for_each(|warning| output.context.note(format!("warning: {warning}")));
    output.result(report);
}

pub(in crate::verbs) fn run(request: &RevealRequest, supervisor: &Supervisor, output: &mut Output) -> Result<()> {
    let mut reports = Vec::new();
    let result = KernelRun::new(request.clone(), &request.kernel).supervise(supervisor, &mut |message| {
        if let WorkerMessage::Reports(found) = message {
            reports.extend(found);
        }
    });
    for report in reports {
        let Report::Recipe(mut report) = report else { continue };
        if let (Some(path), Some(recipe)) = (&request.output, &report.recipe) {
            report.written = Some(atomic(path)?(recipe.as_bytes())?);
        }
        show(*report, output);
    }
    output.attempt(Some(&request.target), result);
    Ok(())
}

/// This machine, and the settings that a BLAS chooses its kernel and its threads by.
fn machine() -> impl Iterator<Item = (String, String)> {
    let settings = ["OPENBLAS_CORETYPE"].into_iter().chain(THREAD_SETTINGS);
    let hardware = [("cpu".into(), lastbit_system::cpu()), ("cores".into(), lastbit_system::all_cores().to_string())];
    hardware.into_iter().chain(settings.filter_map(|name| Some((name.into(), std::env::var(name).ok()?))))
}

/// As far as the request asks, and no further than earlier workers have survived.
fn reach(request: &RevealRequest, kernel_worker: &KernelWorker) -> Reach {
    if request.trees || request.other.is_some() {
        Reach::Trees
    } else if request.one_shape || kernel_worker.has_died_in(RiskyPhase::OtherK) {
        Reach::OneShape
    } else if kernel_worker.has_died_in(RiskyPhase::FarK) {
        Reach::NearK
    } else {
        Reach::FarK
    }
}

/// Why the recipe holds for no more K than it does, as the end of a sentence. Empty if nothing stopped it.
fn limit_of_reach(revealed: &Revealed, shape: Shape, reach: Reach, kernel_worker: &KernelWorker) -> String {
    match revealed.defeated_at {
        Some(k) if k == shape.k => ", for no rule fits".into(),
        Some(k) => format!(", for no rule holds at K = {k} too"),
        None if kernel_worker.has_died_in(RiskyPhase::OtherK) => ", for the kernel crashed or hung at another K".into(),
        None if reach == Reach::NearK => "; the kernel crashed or hung at a larger K".into(),
        None => revealed.ends_before.map(|k| format!("; it fails at K = {k}, and so ends there")).unwrap_or_default(),
    }
}

pub(super) fn work(request: &RevealRequest, kernel_worker: &KernelWorker) -> Result<()> {
    let reach = reach(request, kernel_worker);
    let declared = buffer_needs(&request.kernel);
    let announce = |phase| kernel_worker.announce(phase);
    let settings =
        RevealOptions { seed: request.seed, reach, aligned: declared.aligned, on_risky_phase: Some(&announce) };
    let mut reports = Vec::new();
    let mut first: Option<Recipe> = None;
    for target in [&request.target].into_iter().chain(&request.other) {
        let mut subject = kernel_worker.open(target, &request.kernel, None)?;
        let [shape] = ShapeGrid::all(request.shape.as_deref(), subject.convention)?[..] else {
            return Err(Error::usage(message!("a recipe is for one shape; give <shape> without commas")));
        };
        let mut revealed =
            match kernel_worker.with_harness(declared, |options| reveal(&mut subject, shape, settings, options)) {
                Ok(revealed) => revealed,
                Err(Stop::Failed(cause)) => return Err(cause),
                Err(stop) => {
                    reports.push(report::unmatched(target, shape, &stop.reason(), kernel_worker.task.spelling).into());
                    continue;
                }
            };
        revealed.recipe.source.extend(machine());
        let mut report = RecipeReport {
            verdict: Verdict::Pass,
            compared: revealed.verified,
            reach: Some(revealed.recipe.reach() + &limit_of_reach(&revealed, shape, reach, kernel_worker)),
            ..report::recipe(target, shape, Some(&revealed.recipe))
        };
        if let Some(first) = &first {
            if let Some(other) = first.shape.filter(|&other| other != shape) {
                let cause = format!("the two kernels take that shape as {other} and as {shape}; write it as MxNxK");
                return Err(Error::usage(cause));
            }
            let contrast = first.contrast(&revealed.recipe);
            report.verdict = if contrast.is_some() { Verdict::Fail } else { Verdict::Pass };
            report.contrast = contrast.or(Some("nowhere, for they have the same recipe".into()));
        }
        first = Some(revealed.recipe);
        reports.push(report.into());
    }
    // Both go at once, since a worker that dies on the second kernel starts again from the first.
    kernel_worker.worker.send(WorkerMessage::Reports(reports))
}
