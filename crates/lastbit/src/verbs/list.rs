//! `list`. Drivers are loaded in a worker, since one may crash.

use super::catalogue::{backend_row, catalogue};
use crate::output::Output;
use crate::worker::{Ending, Launch, Supervisor, Task, Worker, WorkerMessage};
use lastbit_error::{Error, Result, message};
use lastbit_targets::device::Backend;

pub(super) fn run(supervisor: &Supervisor, output: &mut Output) -> Result<()> {
    let mut rows = Vec::new();
    for (number, (name, _)) in Backend::ALL.into_iter().enumerate() {
        let ending = supervisor.run(&Task::ListDevices(number), &Launch::default(), &mut |message| {
            if let WorkerMessage::Devices(row) = message {
                rows.push(row);
            }
        });
        let cause = match ending {
            Ending::Finished(result) => result.err(),
            Ending::Died(death) => Some(Error::device(message!("its driver {}", death.fate))),
        };
        // Add a row for the error only if the worker sent no row for this back end before it failed.
        rows.extend(cause.filter(|_| rows.len() == number).map(|cause| backend_row(name, Err(cause))));
    }
    output.result(catalogue(rows));
    Ok(())
}

pub(super) fn work(number: usize, worker: &Worker) -> Result<()> {
    let (name, backend) = Backend::ALL[number];
    worker.send(WorkerMessage::Devices(backend_row(name, backend.list())))
}
