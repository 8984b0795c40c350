//! A survey, such as `opencl:all`, which sweeps every built-in of a device in each of its formats.

use super::supervise::sweep_target;
use crate::output::Output;
use crate::worker::{Launch, Supervisor, SurveyRow, SweepTask, WorkerMessage};
use lastbit_schema::{Report, SweepReport};
use lastbit_system::all_cores;
use std::collections::VecDeque;

/// How many rows of a quick survey run at once. Most of their time goes to a compiler that uses one core.
const MAX_AT_ONCE: usize = 4;

/// Sweeps each row, a few at once, and reports them in order.
pub(super) fn run(task: &SweepTask, rows: &[SurveyRow], supervisor: &Supervisor, output: &mut Output) {
    let request = &task.request;
    let at_once = if request.quick && request.resume.is_none() { all_cores().min(MAX_AT_ONCE) } else { 1 };
    let sweep_row = |row: &SurveyRow| {
        let name = format!("{} in {}", row.target, row.format);
        let mut reports = Vec::new();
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
    output.text(SweepReport::survey_header());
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
            // After an interrupt, keep starting rows until one fails: that row's error is what marks the survey as
            // unfinished.
            if !(supervisor.context.is_cancelled() && result.is_err()) {
                running.extend(waiting.next());
            }
            output.attempt(Some(&name), result);
        }
    })
}
