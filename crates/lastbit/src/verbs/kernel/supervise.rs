//! Running a request on a kernel in a worker. After a crash, a new worker goes on from that shape and reports it.

use crate::request::{KernelOptions, Request};
use crate::worker::{Death, Ending, KernelTask, Launch, Supervisor, Task, WorkerMessage};
use lastbit_error::{Error, Result, message};
use lastbit_kernel::{Call, Crash, Venture};
use std::time::Duration;

/// A request that calls a kernel, and how its workers are started.
pub(in crate::verbs) struct KernelRun<'a> {
    pub request: Request,
    /// The other kernels that it calls, so that a crash in one is not blamed on the first.
    pub rivals: &'a [String],
    pub launch: Launch,
}

impl KernelRun<'_> {
    pub fn new(request: impl Into<Request>, options: &KernelOptions) -> KernelRun<'static> {
        let timeout = options.timeout.as_ref().map_or(Duration::from_secs(60), |time| time.0);
        KernelRun { request: request.into(), rivals: &[], launch: Launch { timeout, ..Launch::default() } }
    }

    /// Hands each message about its results to `take` as it comes.
    pub fn supervise(&self, supervisor: &Supervisor, take: &mut dyn FnMut(WorkerMessage)) -> Result<()> {
        let mut task = KernelTask { request: self.request.clone(), shapes_done: 0, fatal: Vec::new() };
        loop {
            let mut venture = None;
            let ending = supervisor.run(&Task::Kernel(task.clone()), &self.launch, &mut |message| match message {
                WorkerMessage::Venturing(begun) => venture = begun,
                other => {
                    task.shapes_done += usize::from(matches!(other, WorkerMessage::Reports(_)));
                    take(other);
                }
            });
            let Death { fate, calls } = match ending {
                Ending::Finished(result) => return result,
                Ending::Died(death) => death,
            };
            supervisor.context.go_on()?;
            let call = calls.first().map(|call| Call { tag: call.block, sizes: call.args });
            // Another worker can go on without a venture, or without a call whose crash is the kernel's fault.
            let crash = call.filter(|call| call.is_judged());
            let crash = crash.map(|call| Crash { call, fate: fate.spelled(supervisor.context.spelling) });
            if let Some(fatal) = venture.or(crash.map(Venture::Call)).filter(|fatal| !task.fatal.contains(fatal)) {
                task.fatal.push(fatal);
                continue;
            }
            return Err(Error::target(match call {
                Some(call @ Call { sizes: [m, n, k], .. }) => {
                    let rival = self.rivals.iter().find(|name| call.is_of(name));
                    message!(
                        "{} {} at the shape {}; if it works elsewhere, check <abi>, <call> and <format>",
                        rival.map_or("it".into(), |name| format!("its rival {name}")),
                        fate,
                        format!("{m}x{n}x{k}")
                    )
                }
                None => {
                    message!(
                        "the worker {} outside any call: while loading, or after the kernel overwrote memory",
                        fate
                    )
                }
            }));
        }
    }
}
