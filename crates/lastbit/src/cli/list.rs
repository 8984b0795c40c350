//! `lastbit list`. Drivers are loaded in a worker, since one may crash.

use super::Output;
use super::supervise::Supervisor;
use super::worker::{Message, Order, Task, send};
use lastbit_schema::{BackendRow, Catalogue};
use lastbit_targets::device::Backend;

pub(super) fn run(supervisor: &Supervisor, mut output: Output<Catalogue>) -> u8 {
    let row = |(number, (name, _)): (usize, (&str, Backend))| {
        let ending = supervisor.run(name, Task { target: number, ..Task::default() }, false);
        let found = ending.map_err(|error| format!("cannot run a worker process: {error}")).and_then(|ending| {
            let mut rows = ending
                .messages
                .into_iter()
                .filter_map(|message| if let Message::Backend(row) = message { Some(row) } else { None });
            rows.next().ok_or(format!("its driver {}", ending.fate))
        });
        found.unwrap_or_else(|cause| BackendRow::new(name, Err(cause)))
    };
    output.result(0, Catalogue::new(Backend::ALL.into_iter().enumerate().map(row).collect()));
    output.finish()
}

pub(super) fn work(order: &Order) -> Result<(), String> {
    let (name, backend) = Backend::ALL[order.task.target];
    send(&order.folder, &Message::Backend(BackendRow::new(name, backend.list())))
}
