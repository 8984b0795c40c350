//! `audit`: telling a reordered kernel from a wrong one.

use super::calling::{KernelWorker, audit_allowances};
use super::supervise::KernelRun;
use crate::output::Output;
use crate::request::AuditRequest;
use crate::worker::{Supervisor, WorkerMessage};
use lastbit_error::Result;
use lastbit_kernel::{ShapeGrid, audit, report};

pub(in crate::verbs) fn run(request: &AuditRequest, supervisor: &Supervisor, output: &mut Output) -> Result<()> {
    let result = KernelRun::new(request.clone(), &request.kernel).supervise(supervisor, &mut |message| {
        if let WorkerMessage::Reports(reports) = message {
            reports.into_iter().for_each(|report| output.result(report));
        }
    });
    output.attempt(Some(&request.target), result);
    Ok(())
}

pub(super) fn work(request: &AuditRequest, kernel_worker: &KernelWorker) -> Result<()> {
    let declared = audit_allowances(&request.declared, &request.kernel);
    let mut subject = kernel_worker.open(&request.target, &request.kernel, None)?;
    let shapes = ShapeGrid::all(request.shapes.iter().map(|grid| &**grid), subject.convention)?;
    kernel_worker.prime_state(&mut subject, &shapes, declared);
    for (_, shape) in kernel_worker.shapes_left(&shapes) {
        let found =
            kernel_worker.with_harness(declared, |options| audit(&mut subject, shape, request.seed, options))?;
        kernel_worker.worker.report(report::audit(&subject, found, kernel_worker.task.spelling))?;
    }
    Ok(())
}
