//! `sweep`: one worker for each target, or for each row of a survey.

mod resume;
mod supervise;
mod work;

use crate::output::Output;
use crate::request::SweepRequest;
use crate::worker::{Launch, Supervisor, SurveyRow, SweepTask, WorkerMessage};
use lastbit_error::Result;
use lastbit_schema::{Report, SourceReport, survey_header};
use lastbit_system::all_cores;
use std::collections::VecDeque;

pub(crate) use resume::check_resume_file;
pub(super) use resume::{IDENTITY, without_identity};
pub(super) use supervise::sweep_target;
pub(super) use work::work;

/// How many rows of a quick survey run at once. Most of their time goes to a compiler that uses one core.
const MAX_AT_ONCE: usize = 4;

pub(super) fn run(request: &SweepRequest, supervisor: &Supervisor, output: &mut Output) -> Result<()> {
    for target in &request.targets {
        if request.show_source {
            let shown = source(request, target).map(|report| output.result(report));
            output.attempt(Some(target), shown);
            continue;
        }
        let task = SweepTask { request: request.clone(), target: target.clone(), ..SweepTask::default() };
        let launch = Launch { timeout: request.timeout(), progress: Some(target.clone()), ..Launch::default() };
        let mut rows = None;
        let result = sweep_target(supervisor, task.clone(), &launch, &mut |message| match message {
            WorkerMessage::Reports(reports) => reports.into_iter().for_each(|report| output.result(report)),
            WorkerMessage::Survey(found) => rows = Some(found),
            _ => {}
        });
        output.attempt(Some(target), result);
        rows.iter().for_each(|rows| survey(&task, rows, supervisor, output));
    }
    Ok(())
}

/// Sweeps each row, a few at once, and reports them in order.
fn survey(task: &SweepTask, rows: &[SurveyRow], supervisor: &Supervisor, output: &mut Output) {
    let request = &task.request;
    let at_once = if request.quick && request.resume.is_none() { all_cores().min(MAX_AT_ONCE) } else { 1 };
    let sweep_row = |row: &SurveyRow| {
        let (name, mut reports) = (format!("{} in {}", row.target, row.format), Vec::new());
        let progress = (at_once == 1).then(|| name.clone());
        let launch = Launch { timeout: request.timeout(), progress, ..Launch::default() };
        let task = SweepTask { row: Some(row.clone()), ..task.clone() };
        let result = sweep_target(supervisor, task, &launch, &mut |message| {
            if let WorkerMessage::Reports(found) = message {
                reports.extend(found);
            }
        });
        (name, reports, result)
    };
    output.text(survey_header());
    std::thread::scope(|scope| {
        let mut waiting = rows.iter().map(|row| scope.spawn(|| sweep_row(row)));
        let mut running: VecDeque<_> = waiting.by_ref().take(at_once).collect();
        while let Some(row) = running.pop_front() {
            let (name, reports, result) = row.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            for report in reports {
                if let Report::Sweep(sweep) = &report {
                    output.text(sweep.survey_rows());
                }
                output.keep(report);
            }
            // After an interrupt, the error of one row that was not swept marks the survey as unfinished.
            if !(supervisor.context.is_cancelled() && result.is_err()) {
                running.extend(waiting.next());
            }
            output.attempt(Some(&name), result);
        }
    })
}

fn source(request: &SweepRequest, target: &str) -> Result<SourceReport> {
    let loading = work::loading(request, &request.rule.judging(None)?, target);
    let source = lastbit_targets::device::sources(target, &loading)?.join("\n");
    Ok(SourceReport { target: target.into(), source, flags: loading.cflags.trim().into() })
}
