//! Sweeps one target in a worker. If the worker dies, a second one, the probe, finds the input that killed it.

use crate::worker::{Death, Ending, Launch, Probe, Supervisor, SweepTask, Task, WorkerMessage};
use lastbit_error::{Error, ErrorKind, Message, Result, message};
use lastbit_schema::Criteria;
use lastbit_schema::text::describe_input;
use lastbit_sweep::{FatalCall, is_ragged_call};

/// Sweeps one target, and passes each result to `take` as it arrives. If the target kills the worker, the error says at
/// which input.
pub(in crate::verbs) fn sweep_target(
    supervisor: &Supervisor,
    mut task: SweepTask,
    launch: &Launch,
    take: &mut dyn FnMut(WorkerMessage),
) -> Result<()> {
    loop {
        supervisor.context.go_on().map_err(|error| error.reworded(|_| "interrupted before it was swept".into()))?;
        let mut criteria = None;
        let ending = supervisor.run(&Task::Sweep(task.clone().into()), launch, &mut |message| match message {
            WorkerMessage::SweepBegan(begun) => criteria = Some(begun),
            result => {
                task.outputs_done += 1;
                task.fatal_call = None;
                take(result);
            }
        });
        match ending {
            Ending::Finished(result) => return result,
            // A crash in a ragged call is a finding, not an error: sweep again, reporting that call but skipping it.
            Ending::Died(death) => task.fatal_call = Some(diagnose(supervisor, &task, launch, criteria, death)?),
        }
    }
}

/// Finds why a worker died, by rerunning its blocks one input at a time in a probe. Returns the call if it was a ragged
/// or mixed one; any other cause is returned as the error. `criteria` is None if no sweep had begun.
fn diagnose(
    supervisor: &Supervisor,
    task: &SweepTask,
    launch: &Launch,
    criteria: Option<Box<Criteria>>,
    Death { fate, calls }: Death,
) -> Result<FatalCall> {
    let Some(criteria) = criteria else {
        supervisor.context.go_on()?;
        return Err(Error::build(message!("it {} while being built or loaded", fate)));
    };
    if calls.is_empty() {
        supervisor.context.go_on()?;
        return Err(Error::target(message!(
            "the worker {} between calls; the target may have overwritten memory, so check <abi> and <call>",
            fate
        )));
    }
    let probe = Some(Probe { blocks: calls.iter().map(|call| call.block).collect() });
    let probing = SweepTask { probe, ..task.clone() };
    let quietly = Launch { progress: None, ..launch.clone() };
    let probed =
        (!supervisor.context.is_cancelled()).then(|| supervisor.run(&Task::Sweep(probing.into()), &quietly, &mut drop));
    if let Some(Ending::Died(Death { fate, calls })) = probed
        && let Some(call) = calls.first()
    {
        // A probe calls the target as thread 0, and the stock target as thread 1.
        let is_stock = call.thread != 0;
        if is_ragged_call(call.block) && task.fatal_call.is_none() {
            let fate: Message = if is_stock { message!("has a stock target that {}", fate) } else { fate };
            return Ok(FatalCall { number: call.block, fate: fate.spelled(supervisor.context.spelling) });
        }
        let culprit = if is_stock { "the stock target" } else { "it" };
        let input = describe_input(&criteria.arguments, call.args);
        return Err(Error::target(message!("{} {} at {}", culprit, fate, input)));
    }
    let firsts: Vec<String> = calls.iter().map(|call| describe_input(&criteria.arguments, call.args)).collect();
    if supervisor.context.is_cancelled() {
        let cause = message!("it {} in the block of inputs from {}", fate, firsts.join(" or from "));
        return Err(Error::new(ErrorKind::Interrupted, cause));
    }
    Err(Error::target(message!(
        "it {} in the block of inputs from {}; no one of them alone was seen to do that, so if it keeps state, try <threads 1>",
        fate,
        firsts.join(" or from ")
    )))
}
