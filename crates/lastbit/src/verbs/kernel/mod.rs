//! The verbs on kernels and their recipes.

pub(super) mod audit;
pub(super) mod bench;
pub(super) mod compile;
pub(super) mod replay;
pub(super) mod reveal;
pub(super) mod tradeoff;

mod calling;
mod shell;
mod supervise;
mod timed;

use crate::request::Request;
use crate::worker::{KernelTask, Worker};
use calling::KernelWorker;
use lastbit_error::{Error, Result};

pub(super) use supervise::KernelRun;

pub(super) fn work(task: &KernelTask, worker: &Worker) -> Result<()> {
    let worker = &KernelWorker { task, worker };
    match &task.request {
        Request::Audit(request) => audit::work(request, worker),
        Request::Reveal(request) => reveal::work(request, worker),
        Request::Replay(request) => replay::work(request, worker),
        Request::Tradeoff(request) => tradeoff::work(request, worker),
        Request::Bench(request) => bench::work(request, worker),
        _ => Err(Error::internal("this request calls no kernel")),
    }
}
