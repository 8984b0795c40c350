//! One module for each verb. A verb's `run` gathers the results in the caller's process. A verb that calls code under
//! test also has a `work`, which the supervisor runs in a worker.

mod catalogue;
mod diff;
mod explain;
mod kernel;
mod list;
mod load;
mod merge;
mod report;
mod suite;
mod sweep;

use crate::output::Output;
use crate::request::Request;
use crate::worker::{Supervisor, Task, Worker};
use lastbit_error::Result;

pub(crate) use lastbit_sweep::check_resume_file;

/// Runs a request's verb. Returns an error only if it ended the whole run; a single target's error goes to `output`.
pub(crate) fn run(request: &Request, supervisor: &Supervisor, output: &mut Output) -> Result<()> {
    match request {
        Request::Sweep(request) => sweep::run(request, supervisor, output),
        Request::Explain(request) => explain::run(request, output),
        Request::Diff(request) => diff::run(request, output),
        Request::Audit(request) => kernel::audit::run(request, supervisor, output),
        Request::Reveal(request) => kernel::reveal::run(request, supervisor, output),
        Request::Replay(request) => kernel::replay::run(request, supervisor, output),
        Request::Compile(request) => kernel::compile::run(request, output),
        Request::Tradeoff(request) => kernel::tradeoff::run(request, supervisor, output),
        Request::Bench(request) => kernel::bench::run(request, supervisor, output),
        Request::Init(request) => suite::init(request, output),
        Request::Lock(request) => suite::lock(request, supervisor, output),
        Request::Check(request) => suite::check(request, supervisor, output),
        Request::Merge(request) => merge::run(request, output),
        Request::Report(request) => report::run(request, output),
        Request::List => list::run(supervisor, output),
    }
}

/// Runs a task inside the worker.
pub(crate) fn work(task: &Task, worker: &Worker) -> Result<()> {
    match task {
        Task::Sweep(task) => sweep::work(task, worker),
        Task::Kernel(task) => kernel::work(task, worker),
        Task::ListDevices(backend) => list::work(*backend, worker),
    }
}
