//! Running a request on a kernel in a worker. After a crash, a new worker goes on from that shape and reports it.

use crate::request::{KernelOptions, Request};
use crate::worker::{Death, Ending, KernelTask, Launch, Supervisor, Task, WorkerMessage};
use lastbit_error::{Error, Message, Result, message};
use lastbit_kernel::{CallId, Crash};
use std::time::Duration;

/// The help of the option `timeout` gives this too.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// A request that calls a kernel, and how its workers are started.
pub(in crate::verbs) struct KernelRun {
    pub request: Request,
    /// The other kernels that it calls, so that a crash in one is not blamed on the first.
    pub rivals: Vec<String>,
    pub launch: Launch,
}

impl KernelRun {
    pub fn new(request: impl Into<Request>, options: &KernelOptions) -> KernelRun {
        let timeout = options.timeout.as_ref().map_or(DEFAULT_TIMEOUT, |time| time.0);
        KernelRun { request: request.into(), rivals: Vec::new(), launch: Launch { timeout, ..Launch::default() } }
    }

    /// Hands each message about its results to `take` as it comes.
    pub fn supervise(&self, supervisor: &Supervisor, take: &mut dyn FnMut(WorkerMessage)) -> Result<()> {
        let mut task = KernelTask {
            request: self.request.clone(),
            spelling: supervisor.context.spelling,
            shapes_done: 0,
            fatal_phases: Vec::new(),
            crashes: Vec::new(),
        };
        loop {
            let mut phase = None;
            let ending = supervisor.run(&Task::Kernel(task.clone()), &self.launch, &mut |message| match message {
                WorkerMessage::RiskyPhase(begun) => phase = begun,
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
            let call = calls.first().map(|call| CallId { tag: call.block, sizes: call.args });
            let crash = call.filter(|call| call.is_judged()).map(|call| Crash { call, fate: fate.clone() });
            // Another worker can go on without a risky phase, or without a call whose crash is the kernel's fault.
            match (phase, crash) {
                (Some(phase), _) if !task.fatal_phases.contains(&phase) => task.fatal_phases.push(phase),
                (None, Some(crash)) if !task.crashes.contains(&crash) => task.crashes.push(crash),
                _ => return Err(Error::target(self.describe_death(call, fate))),
            }
        }
    }

    fn describe_death(&self, call: Option<CallId>, fate: Message) -> Message {
        let Some(call) = call else {
            return message!(
                "the worker {} outside any call: while loading, or after the kernel overwrote memory",
                fate
            );
        };
        let rival = self.rivals.iter().find(|name| call.is_of(name));
        message!(
            "{} {} at the shape {}; if it works elsewhere, check <abi>, <call> and <format>",
            rival.map_or("it".into(), |name| format!("its rival {name}")),
            fate,
            call.shape()
        )
    }
}
