//! `reveal`.

use super::calling::{KernelWorker, THREAD_SETTINGS, declared_needs};
use super::supervise::KernelRun;
use crate::output::Output;
use crate::request::RevealRequest;
use crate::worker::{Supervisor, WorkerMessage};
use lastbit_error::{Error, Result, message};
use lastbit_kernel::{Grid, Inquiry, Reach, Recipe, Revealed, Stop, Venture, reveal};
use lastbit_schema::{RecipeReport, Report, Verdict};
use lastbit_system::files::atomic;

/// Takes a result, after its warning.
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
    let hardware = [("cpu".into(), lastbit_schema::cpu()), ("cores".into(), lastbit_system::all_cores().to_string())];
    hardware.into_iter().chain(settings.filter_map(|name| Some((name.into(), std::env::var(name).ok()?))))
}

pub(super) fn work(request: &RevealRequest, calling: &KernelWorker) -> Result<()> {
    let has_died_at_other_k = calling.has_died_of(&Venture::OtherK);
    let reach = match request.one_shape || has_died_at_other_k {
        _ if request.trees || request.other.is_some() => Reach::Trees,
        true => Reach::OneShape,
        false if calling.has_died_of(&Venture::FarK) => Reach::NearK,
        false => Reach::FarK,
    };
    let (declared, venturing) = (declared_needs(&request.kernel), |venture| calling.venturing(venture));
    let inquiry = Inquiry { seed: request.seed, reach, aligned: declared.aligned, venturing: Some(&venturing) };
    let (mut reports, mut first) = (Vec::new(), None::<Recipe>);
    for target in [&request.target].into_iter().chain(&request.other) {
        let mut subject = calling.open(target, &request.kernel, None)?;
        let [shape] = Grid::all(request.shape.as_deref(), subject.operation)?[..] else {
            return Err(Error::usage(message!("a recipe is for one shape; give <shape> without commas")));
        };
        let Revealed { mut recipe, verified, defeated_at, ends_before } =
            match calling.with_harness(declared, |harness| reveal(&mut subject, shape, inquiry, harness)) {
                Ok(revealed) => revealed,
                Err(Stop::Failed(cause)) => return Err(cause),
                Err(reason) => {
                    reports.push(RecipeReport::new(target, shape, Some(reason.to_string())).into());
                    continue;
                }
            };
        recipe.source.extend(machine());
        let mut report = RecipeReport::new(target, shape, None).with(&recipe);
        let why = match defeated_at {
            Some(k) if k == shape.k => ", for no rule fits".into(),
            Some(k) => format!(", for no rule holds at K = {k} too"),
            None if has_died_at_other_k => ", for the kernel crashed or hung at another K".into(),
            None if reach == Reach::NearK => "; the kernel crashed or hung at a larger K".into(),
            None => ends_before.map(|k| format!("; it fails at K = {k}, and so ends there")).unwrap_or_default(),
        };
        (report.compared, report.reach) = (verified, Some(recipe.reach() + &why));
        if let Some(first) = &first {
            if let Some(other) = first.shape.filter(|&other| other != shape) {
                let cause = format!("the two kernels take that shape as {other} and as {shape}; write it as MxNxK");
                return Err(Error::usage(cause));
            }
            let contrast = first.contrast(&recipe);
            report.verdict = if contrast.is_some() { Verdict::Fail } else { Verdict::Pass };
            report.contrast = contrast.or(Some("nowhere, for they have the same recipe".into()));
        }
        first = Some(recipe);
        reports.push(report.into());
    }
    // Both go at once, since a worker that dies on the second kernel starts again from the first.
    calling.worker.send(WorkerMessage::Reports(reports))
}
