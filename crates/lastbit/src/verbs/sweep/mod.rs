//! `sweep`: one worker for each target, or for each row of a survey.
//!
//! This file, `survey` and `supervise` run in the user's process. `work` and `open` run in the worker.

mod open;
mod supervise;
mod survey;
mod work;

use crate::output::Output;
use crate::request::SweepRequest;
use crate::worker::{Launch, Supervisor, SweepTask, WorkerMessage};
use lastbit_error::Result;
use lastbit_schema::SourceReport;

pub(super) use supervise::sweep_target;
pub(super) use work::work;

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
        if let Some(rows) = rows {
            survey::run(&task, &rows, supervisor, output);
        }
    }
    Ok(())
}

/// The source of the kernel that a device would run for a target, for `--show-source`.
fn source(request: &SweepRequest, target: &str) -> Result<SourceReport> {
    let options = open::target_options(request, &request.rule.judging(None)?, target);
    let source = lastbit_targets::device::sources(target, &options)?.join("\n");
    Ok(SourceReport { target: target.into(), source, flags: options.cflags.trim().into() })
}
